//! The typed way to give options in Rust.

use std::time::Duration;

use crate::api::breaker::Breaker;
use crate::api::listeners::Listeners;
use crate::clock::ManualClock;
use crate::options::{ConfigError, Options, Value};

/// Collects a breaker's options. Made by [`Breaker::builder`].
///
/// `None` switches off an option that can be off, and otherwise means the default. No duration
/// may be zero or longer than 365 days.
///
/// ```
/// use std::time::Duration;
///
/// let search = caudao::Breaker::builder("search")
///     .failure_rate(0.5)
///     .window(Duration::from_secs(30))
///     .open_for(Duration::from_secs(1))
///     .max_open_for(Duration::from_secs(60))
///     .build()?;
/// # Ok::<(), caudao::ConfigError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    pub(crate) name: String,
    pub(crate) options: Options,
}

impl Builder {
    /// Gives several options at once, such as those read from a file.
    pub fn options(mut self, options: Options) -> Self {
        self.options.merge(options);
        self
    }

    /// Makes the breaker, or says which option is wrong.
    pub fn build(self) -> Result<Breaker, ConfigError> {
        Breaker::new(&self.name, &self.options, Listeners::default())
    }

    fn options_mut(&mut self) -> &mut Options {
        &mut self.options
    }
}

impl Options {
    fn options_mut(&mut self) -> &mut Options {
        self
    }
}

/// What [`max_concurrent`](Builder::max_concurrent) takes. A number or `None` converts to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// No limit.
    Off,
    /// This many calls.
    Fixed(u32),
    /// The breaker finds the limit, and sets none on a service that keeps up.
    Auto,
}

impl Limit {
    fn value(self) -> Value {
        match self {
            Self::Off => Value::None,
            Self::Fixed(calls) => count(calls),
            Self::Auto => Value::Auto,
        }
    }
}

impl From<u32> for Limit {
    fn from(calls: u32) -> Self {
        Self::Fixed(calls)
    }
}

impl From<Option<u32>> for Limit {
    fn from(calls: Option<u32>) -> Self {
        calls.map_or(Self::Off, Self::Fixed)
    }
}

fn count(count: u32) -> Value {
    Value::Int(count.into())
}

/// Gives `Builder` and `Options` the same methods.
macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident: $type:ty => $value:expr,)+) => {
        setters!(@ Builder $($(#[$doc])* $name $type => $value,)+);
        setters!(@ Options $($(#[$doc])* $name $type => $value,)+);
    };
    (@ $owner:ident $($(#[$doc:meta])* $name:ident $type:ty => $value:expr,)+) => {
        impl $owner {
            $(
                $(#[$doc])*
                pub fn $name(mut self, value: impl Into<Option<$type>>) -> Self {
                    let value = value.into().map_or(Value::None, $value);
                    self.options_mut().set(stringify!($name), value);
                    self
                }
            )+

            /// The most calls in flight, probes aside: a number, [`Limit::Auto`], or `None`, which
            /// is the default.
            pub fn max_concurrent(mut self, limit: impl Into<Limit>) -> Self {
                self.options_mut().set("max_concurrent", limit.into().value());
                self
            }

            /// Uses a [`ManualClock`] in place of the system's.
            pub fn clock(mut self, clock: impl Into<Option<ManualClock>>) -> Self {
                self.options_mut().set_clock(clock.into());
                self
            }

            /// Shares the circuit with the fleet's other breakers of the same name.
            #[cfg(feature = "redis")]
            pub fn fleet(mut self, fleet: &crate::fleet::Fleet) -> Self {
                self.options_mut().fleet = Some(std::sync::Arc::new(fleet.clone()));
                self
            }
        }
    };
}

setters! {
    /// Opens on this many failures with no success between, in place of the default rule.
    consecutive_failures: u32 => count,
    /// Opens when this share of the window's results are failures, once the window holds
    /// `min_calls` results or that many failures came in a row. Off by default.
    failure_rate: f64 => Value::Float,
    /// The time that `failure_rate` looks back over, in ten buckets. The default is 10 s.
    window: Duration => Value::Duration,
    /// Makes `failure_rate` look at this many of the latest results, in place of `window`.
    /// At most 1,000,000.
    window_calls: u32 => count,
    /// The results that `failure_rate` needs. The default is 10, or `window_calls` if smaller.
    min_calls: u32 => count,
    /// A call that has run this long is a failure at that moment, even if it never returns.
    /// Off by default.
    slow_call: Duration => Value::Duration,
    /// A future that is dropped after waiting this long is a failure. The default is 0.5 s, or
    /// the usual latency once the default rule knows it.
    cancel_counts_after: Duration => Value::Duration,
    /// How long the circuit stays open. The default is 3 s, or what the default rule finds fitting.
    open_for: Duration => Value::Duration,
    /// Doubles the open period after each failed recovery, up to this. Off by default.
    max_open_for: Duration => Value::Duration,
    /// Shortens each open period by a random share of at most this. The default is 0.
    jitter: f64 => Value::Float,
    /// The cap on a server's Retry-After hint. The default is 60 s.
    max_retry_after: Duration => Value::Duration,
    /// The successes needed to close. The default is 1; at most 10,000.
    probes: u32 => count,
    /// An unreported probe gives up its slot after this. The default is 10 s.
    probe_timeout: Duration => Value::Duration,
    /// After probes close the circuit, the admitted share of calls rises from 10% to 100% over
    /// this time. Off by default.
    ramp_up: Duration => Value::Duration,
    /// Decides and reports as usual, but rejects nothing unless forced open.
    shadow: bool => Value::Bool,
    /// Counts throttling, such as an HTTP 429, as a failure. Off by default.
    count_throttling: bool => Value::Bool,
    /// Retries may be this share of the calls, after a reserve of 50. The default is 0.2, and
    /// `None` sets no limit.
    retry_budget: f64 => Value::Float,
    /// The default rule, which is on unless `consecutive_failures` or `failure_rate` is given.
    /// False means five failures in a row. With true, it works beside those rules, and `open_for`
    /// and `max_open_for` only bound its period.
    adaptive: bool => Value::Bool,
}
