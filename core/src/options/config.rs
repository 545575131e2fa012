//! Every default, limit and rule between options.

use std::num::NonZeroU64;
use std::time::Duration;

use super::{ConfigError, ConfigErrorKind, Dialect, Given, Options, Value};
use crate::clock::{Nanos, SECOND};

const MAX_NAME_BYTES: usize = 1024;
const MAX_WINDOW_CALLS: u32 = 1_000_000;
const MAX_PROBES: u32 = 10_000;
const DEFAULT_WINDOW: Nanos = 10 * SECOND;
const DEFAULT_OPEN_FOR: Nanos = 3 * SECOND;
const SHORTEST_ADAPTIVE_PERIOD: Nanos = SECOND / 4;
const LONGEST_ADAPTIVE_PERIOD: Nanos = 30 * SECOND;
const DEFAULT_MIN_CALLS: u32 = 10;
const DEFAULT_PROBE_TIMEOUT: Nanos = 10 * SECOND;
/// A breaker whose service hangs from the start never learns, and must still see a short deadline.
const LONGEST_UNLEARNT_CANCELLATION: Nanos = 3 * SECOND / 2;
const CLASSIC_STREAK: u32 = 5;

/// How an option's value is written as text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Count,
    /// A count, or `auto`.
    Limit,
    Share,
    Duration,
    Flag,
}

pub(crate) const OPTIONS: [(&str, Kind); 19] = [
    ("consecutive_failures", Kind::Count),
    ("failure_rate", Kind::Share),
    ("window", Kind::Duration),
    ("window_calls", Kind::Count),
    ("min_calls", Kind::Count),
    ("slow_call", Kind::Duration),
    ("cancel_counts_after", Kind::Duration),
    ("open_for", Kind::Duration),
    ("max_open_for", Kind::Duration),
    ("jitter", Kind::Share),
    ("max_retry_after", Kind::Duration),
    ("count_throttling", Kind::Flag),
    ("retry_budget", Kind::Share),
    ("probes", Kind::Count),
    ("probe_timeout", Kind::Duration),
    ("ramp_up", Kind::Duration),
    ("max_concurrent", Kind::Limit),
    ("shadow", Kind::Flag),
    ("adaptive", Kind::Flag),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WindowSize {
    Time(Nanos),
    Calls(u32),
}

/// A duration that is longer than zero, which leaves room for `None`.
type Span = NonZeroU64;

/// A breaker's settings, all valid. An option that is `None` is off, or is left to the rule.
#[derive(Clone, Debug)]
pub(crate) struct Config {
    consecutive_failures: Option<u32>,
    /// Whether the user has given `consecutive_failures`, if only as none, or has had it switched
    /// off by making the breaker with `failure_rate`.
    chose_rule: bool,
    adaptive: Option<bool>,
    pub failure_rate: Option<f64>,
    window: WindowSize,
    min_calls: Option<u32>,
    pub slow_call: Option<Span>,
    cancel_counts_after: Option<Span>,
    chose_cancel_counts_after: bool,
    open_for: Option<Span>,
    pub max_open_for: Option<Span>,
    pub jitter: f64,
    pub max_retry_after: Nanos,
    pub count_throttling: bool,
    pub retry_budget: Option<f32>,
    pub probes: Option<u32>,
    pub probe_timeout: Option<Span>,
    pub ramp_up: Option<Span>,
    /// It is the most that there can be if the limit is `auto`.
    pub max_concurrent: Option<u32>,
    pub finds_limit: bool,
    pub shadow: bool,
}

impl Config {
    const DEFAULT: Self = Self {
        consecutive_failures: None,
        chose_rule: false,
        adaptive: None,
        failure_rate: None,
        window: WindowSize::Time(DEFAULT_WINDOW),
        min_calls: None,
        slow_call: None,
        cancel_counts_after: Span::new(SECOND / 2),
        chose_cancel_counts_after: false,
        open_for: None,
        max_open_for: None,
        jitter: 0.0,
        max_retry_after: 60 * SECOND,
        count_throttling: false,
        retry_budget: Some(0.2),
        probes: None,
        probe_timeout: None,
        ramp_up: None,
        max_concurrent: None,
        finds_limit: false,
        shadow: false,
    };

    pub fn new(options: &Options) -> Result<Self, ConfigError> {
        let mut defaults = Self::DEFAULT;
        defaults.chose_rule = switched_on(options, "failure_rate").is_some();
        if options.dialect == Dialect::Mobile {
            defaults.cancel_counts_after = Span::new(5 * SECOND);
        }
        defaults.with(options)
    }

    /// These settings with the given options changed.
    pub fn with(&self, options: &Options) -> Result<Self, ConfigError> {
        if let Some(mistake) = &options.mistake {
            return Err(ConfigError::clone(mistake));
        }
        let mut config = self.clone();
        for given in options.given() {
            config.set(&given)?;
        }
        config.check_together(options)?;
        Ok(config)
    }

    /// Checks one option apart from the rest.
    #[cfg(feature = "parse")]
    pub(super) fn check(given: &Given<'_>) -> Result<(), ConfigError> {
        Self::DEFAULT.clone().set(given)
    }

    /// An option that is off, or is left to the rule, is not among these, unless its default is on.
    pub fn values(&self) -> impl Iterator<Item = (&'static str, Value)> {
        let count = |count: u32| Value::Int(count.into());
        let time = |span: Nanos| Value::Duration(Duration::from_nanos(span));
        let span = |span: Option<Span>| span.map(|span| time(span.get()));
        let window = self.window().map(|window| match window {
            WindowSize::Time(span) => ("window", time(span)),
            WindowSize::Calls(calls) => ("window_calls", count(calls)),
        });
        // A new breaker that was given `failure_rate` would drop the default rule.
        let is_added = self.failure_rate.is_some() && self.is_adaptive();
        let cancel = span(self.cancel_counts_after).unwrap_or(Value::None);
        // It has 7 digits, and widening it would show more.
        let budget = |share: f32| Value::Float((f64::from(share) * 1e7).round().max(1.0) / 1e7);
        let values = [
            ("consecutive_failures", self.consecutive_failures().map(count)),
            ("failure_rate", self.failure_rate.map(Value::Float)),
            ("min_calls", self.failure_rate.map(|_| count(self.min_calls()))),
            ("adaptive", self.adaptive.or(is_added.then_some(true)).map(Value::Bool)),
            ("slow_call", span(self.slow_call)),
            ("count_throttling", Some(Value::Bool(self.count_throttling))),
            ("cancel_counts_after", self.chose_cancel_counts_after.then_some(cancel)),
            ("open_for", span(self.open_for)),
            ("max_open_for", span(self.max_open_for)),
            ("jitter", Some(Value::Float(self.jitter))),
            ("max_retry_after", Some(time(self.max_retry_after))),
            ("probes", self.probes.map(count)),
            ("probe_timeout", span(self.probe_timeout)),
            ("ramp_up", span(self.ramp_up)),
            (
                "max_concurrent",
                self.max_concurrent
                    .map(|most| if self.finds_limit { Value::Auto } else { count(most) }),
            ),
            ("retry_budget", Some(self.retry_budget.map_or(Value::None, budget))),
            ("shadow", Some(Value::Bool(self.shadow))),
        ];
        values.into_iter().filter_map(|(name, value)| Some((name, value?))).chain(window)
    }

    /// The window that `failure_rate` looks at, if that rule is on.
    pub fn window(&self) -> Option<WindowSize> {
        self.failure_rate.map(|_| self.window)
    }

    pub fn min_calls(&self) -> u32 {
        self.min_calls.unwrap_or(match self.window {
            WindowSize::Time(_) => DEFAULT_MIN_CALLS,
            WindowSize::Calls(calls) => DEFAULT_MIN_CALLS.min(calls),
        })
    }

    /// Whether the default rule is on.
    #[inline]
    pub fn is_adaptive(&self) -> bool {
        self.adaptive.unwrap_or(!self.chose_rule)
    }

    #[inline]
    pub fn consecutive_failures(&self) -> Option<u32> {
        let is_classic = !self.chose_rule && self.adaptive == Some(false);
        if is_classic { Some(CLASSIC_STREAK) } else { self.consecutive_failures }
    }

    /// Whether each of one call's retries lengthens the streak.
    pub fn counts_retries(&self) -> bool {
        !self.is_adaptive() || self.consecutive_failures.is_some()
    }

    /// `learnt` is what the default rule would have, if the option is not given.
    pub fn cancel_counts_after(&self, learnt: impl FnOnce() -> Option<Nanos>) -> Option<Nanos> {
        let given = self.cancel_counts_after.map(Span::get);
        if self.chose_cancel_counts_after || !self.is_adaptive() {
            return given;
        }
        learnt().or(given.min(Some(LONGEST_UNLEARNT_CANCELLATION)))
    }

    pub fn open_for(&self) -> Nanos {
        self.open_for.map_or(DEFAULT_OPEN_FOR, Span::get)
    }

    pub fn probe_timeout(&self) -> Nanos {
        self.probe_timeout.map_or(DEFAULT_PROBE_TIMEOUT, Span::get)
    }

    /// Whether the default rule picks the period. `open_for` and `max_open_for` take that from it,
    /// but beside `adaptive` they are its bounds.
    pub fn fits_period(&self) -> bool {
        let is_left_open = self.open_for.is_none() && self.max_open_for.is_none();
        self.adaptive.unwrap_or(!self.chose_rule && is_left_open)
    }

    /// The shortest and the longest period for which a rule opens the circuit.
    pub fn periods(&self) -> (Nanos, Nanos) {
        let (shortest, longest) = match self.fits_period() {
            true => (SHORTEST_ADAPTIVE_PERIOD, LONGEST_ADAPTIVE_PERIOD),
            false => (DEFAULT_OPEN_FOR, 0),
        };
        let shortest = self.open_for.map_or(shortest, Span::get);
        (shortest, self.max_open_for.map_or(longest.max(shortest), Span::get))
    }

    fn set(&mut self, given: &Given<'_>) -> Result<(), ConfigError> {
        let default = Self::DEFAULT;
        let span = || Ok(given.optional(Given::span)?.and_then(Span::new));
        let count = |most| given.optional(|given| given.count(1, most));
        match given.among(&OPTIONS.map(|option| option.0))? {
            "consecutive_failures" => {
                (self.consecutive_failures, self.chose_rule) = (count(u32::MAX)?, true);
            }
            "failure_rate" => self.failure_rate = given.optional(Given::positive_share)?,
            // None resets a window of the same kind, and leaves one of the other kind alone.
            "window" => match (span()?, self.window) {
                (Some(span), _) => self.window = WindowSize::Time(span.get()),
                (None, WindowSize::Time(_)) => self.window = default.window,
                (None, WindowSize::Calls(_)) => {}
            },
            "window_calls" => match (count(MAX_WINDOW_CALLS)?, self.window) {
                (Some(calls), _) => self.window = WindowSize::Calls(calls),
                (None, WindowSize::Calls(_)) => self.window = default.window,
                (None, WindowSize::Time(_)) => {}
            },
            "min_calls" => self.min_calls = count(u32::MAX)?,
            "slow_call" => self.slow_call = span()?,
            "cancel_counts_after" => {
                (self.cancel_counts_after, self.chose_cancel_counts_after) = (span()?, true);
            }
            "open_for" => self.open_for = span()?,
            "max_open_for" => self.max_open_for = span()?,
            "jitter" => self.jitter = given.optional(Given::share)?.unwrap_or(default.jitter),
            "max_retry_after" => {
                self.max_retry_after = span()?.map_or(default.max_retry_after, Span::get)
            }
            "count_throttling" => {
                self.count_throttling = given.optional(Given::flag)? == Some(true)
            }
            "retry_budget" => {
                self.retry_budget = given.optional(Given::positive_share)?.map(|share| share as f32)
            }
            "probes" => self.probes = count(MAX_PROBES)?,
            "probe_timeout" => self.probe_timeout = span()?,
            "ramp_up" => self.ramp_up = span()?,
            "max_concurrent" => {
                self.finds_limit = *given.value == Value::Auto;
                self.max_concurrent = match given.value {
                    Value::Auto => Some(u32::MAX),
                    Value::Other(_) => {
                        let rule = "must be a whole number, or \"auto\"";
                        return Err(given.refuse(ConfigErrorKind::Type, rule));
                    }
                    _ => count(u32::MAX)?,
                }
            }
            "adaptive" => self.adaptive = given.optional(Given::flag)?,
            _shadow => self.shadow = given.optional(Given::flag)?.unwrap_or(default.shadow),
        }
        Ok(())
    }

    fn check_together(&self, options: &Options) -> Result<(), ConfigError> {
        let spell = |name| options.dialect.spell(name);
        let refuse = |message| Err(ConfigError::new(ConfigErrorKind::Range, message));
        let below = |low: &str, low_value: Value, high: &str, high_value: Value| {
            refuse(format!("{low} must not be below {high}, got {low_value} and {high_value}"))
        };

        if self.consecutive_failures().is_none()
            && self.failure_rate.is_none()
            && !self.is_adaptive()
        {
            let (streak, rate) = (spell("consecutive_failures"), spell("failure_rate"));
            return refuse(format!(
                "{streak}, {rate} and adaptive are all off, so it could never open"
            ));
        }
        let [time, calls, min_calls] =
            ["window", "window_calls", "min_calls"].map(|name| switched_on(options, name));
        if let (Some(time), Some(calls)) = (time, calls) {
            let rule = format!("cannot be given together with {}={}", calls.name, calls.value);
            return Err(time.refuse(ConfigErrorKind::Range, &rule));
        }
        if let (None, Some(given)) = (self.failure_rate, time.or(calls).or(min_calls)) {
            let rule = format!("has no effect without {}", spell("failure_rate"));
            return Err(given.refuse(ConfigErrorKind::Range, &rule));
        }
        if let Some(WindowSize::Calls(calls)) = self.window()
            && calls < self.min_calls()
        {
            let [calls, least] = [calls, self.min_calls()].map(|count| Value::Int(count.into()));
            return below(&spell("window_calls"), calls, &spell("min_calls"), least);
        }
        let (first, longest) = self.periods();
        if longest < first {
            let [longest, first] =
                [longest, first].map(|span| Value::Duration(Duration::from_nanos(span)));
            return below(&spell("max_open_for"), longest, &spell("open_for"), first);
        }
        Ok(())
    }
}

fn switched_on<'a>(options: &'a Options, name: &str) -> Option<Given<'a>> {
    let name = options.dialect.spell(name);
    options.given().find(|given| {
        given.name == name && !matches!(given.value, Value::None | Value::Bool(false))
    })
}

pub(crate) fn check_name(name: &str) -> Result<(), ConfigError> {
    if (1..=MAX_NAME_BYTES).contains(&name.len()) {
        return Ok(());
    }
    let message = format!("name must be 1 to {MAX_NAME_BYTES} bytes long, got {}", name.len());
    Err(ConfigError::new(ConfigErrorKind::Range, message))
}
