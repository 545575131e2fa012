//! A wrapper's own options, and what it does after each attempt.

use std::time::Duration;

use super::facts::{Facts, Recovery};
use crate::clock::{Nanos, nanos};
use crate::engine::{Engine, random_share};
use crate::machine::Retry;
use crate::options::{ConfigError, ConfigErrorKind, Dialect, Given, Options, Value};
use crate::ticket::Ticket;

const DEFAULT_RETRY_DELAY: Duration = Duration::from_millis(100);
/// The delay stops doubling here.
const MAX_RETRY_DELAY: Duration = Duration::from_secs(30);
const NAMES: [&str; 4] = ["timeout", "retries", "retry_delay", "deadline"];

/// The kind of work that a wrapper runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A function that cannot be stopped once it runs.
    Blocking,
    /// Work that can be cancelled.
    Cancellable,
    /// A generator or other stream. It is never retried.
    Stream,
}

/// What a wrapper does after an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Give the caller the attempt's result or error.
    Deliver,
    /// Run the fallback if there is one, and otherwise give the caller the error.
    FallBack,
    /// Wait this long and try again. If that attempt is rejected, fall back with this error.
    Retry(Duration),
}

/// The options of one wrapper or call. It is a plain value, and is quick to check.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Policy {
    /// The time that each attempt has. The host keeps the timer.
    pub timeout: Option<Duration>,
    /// The most attempts after the first.
    pub retries: u32,
    /// The longest wait before the first retry. None means the default.
    pub retry_delay: Option<Duration>,
    /// The time that all attempts and waits have together. The host keeps the timer, and gives
    /// [`Engine::finish`] what is left of it.
    pub deadline: Option<Duration>,
}

impl Policy {
    /// Checks a wrapper's options by their names.
    pub fn from_options(options: &Options, shape: Shape) -> Result<Self, ConfigError> {
        let mut values = [&Value::None; 4];
        for given in options.given() {
            let name = given.among(&NAMES)?;
            values[NAMES.iter().take_while(|&&other| other != name).count()] = given.value;
        }
        Self::new(options.dialect(), shape, values)
    }

    /// Checks the values of `timeout`, `retries`, `retry_delay` and `deadline`. It allocates only
    /// to refuse.
    pub fn new(dialect: Dialect, shape: Shape, values: [&Value; 4]) -> Result<Self, ConfigError> {
        let [timeout, retries, delay, deadline] =
            [0, 1, 2, 3].map(|at| Given { name: NAMES[at], value: values[at], dialect });
        let retries = retries.optional(|given| given.count(0, u32::MAX))?;
        Ok(Self {
            timeout: timeout
                .optional(|given| check_timeout(given, shape))?
                .map(Duration::from_nanos),
            retries: retries.filter(|_| shape != Shape::Stream).unwrap_or(0),
            retry_delay: delay.optional(Given::span_or_zero)?.map(Duration::from_nanos),
            deadline: deadline
                .optional(|given| check_deadline(given, shape))?
                .map(Duration::from_nanos),
        })
    }

    #[cold]
    fn delay(self, retried: u32) -> Duration {
        let first = self.retry_delay.unwrap_or(DEFAULT_RETRY_DELAY);
        let doubled =
            (first.as_nanos() << retried.min(64)).min(MAX_RETRY_DELAY.max(first).as_nanos());
        Duration::from_nanos(doubled as u64).mul_f64(random_share())
    }
}

fn check_timeout(given: &Given<'_>, shape: Shape) -> Result<u64, ConfigError> {
    let work = match shape {
        Shape::Cancellable => return given.span(),
        Shape::Blocking => "a plain function",
        Shape::Stream => "a stream",
    };
    let (value, slow_call) = (given.value, given.dialect.spell("slow_call"));
    let message = format!(
        "timeout={value} cannot stop {work}: set the client's own timeout, \
         and give the breaker {slow_call} to count calls that hang"
    );
    Err(ConfigError::new(ConfigErrorKind::Type, message))
}

/// A function that cannot be stopped can still be spared the waits and retries.
fn check_deadline(given: &Given<'_>, shape: Shape) -> Result<u64, ConfigError> {
    match shape {
        Shape::Stream => Err(given.refuse(ConfigErrorKind::Type, "cannot be given for a stream")),
        _ => given.span(),
    }
}

impl<C> Engine<C> {
    /// Finishes a call, however it ended. `cause` is called only if this opened the circuit or may
    /// yet, on this thread and with no lock held. What it gives comes back on an event.
    #[inline(always)]
    pub fn finish(
        &self,
        ticket: Ticket,
        facts: Facts,
        policy: Policy,
        cause: impl FnOnce() -> Option<C>,
    ) -> Step {
        let (report, recovery) = facts.rank(ticket.has(Ticket::ANSWERED));
        let ticket = if facts.retried > 0 { ticket.with(Ticket::RETRY) } else { ticket };
        let wants_retry = recovery == Recovery::RetryOrFallback && facts.retried < policy.retries;
        let retry = wants_retry.then(|| Retry {
            delay: nanos(policy.delay(facts.retried)),
            hint: nanos(facts.hint),
            time_left: policy.deadline.map_or(Nanos::MAX, nanos),
        });
        match (recovery, self.report(ticket, report, retry.as_ref(), cause)) {
            (Recovery::None, _) => Step::Deliver,
            (_, Some(wait)) => Step::Retry(Duration::from_nanos(wait)),
            _ => Step::FallBack,
        }
    }
}
