use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use crate::api::breaker::Breaker;
use crate::api::call::{by_result, report, wait};
use crate::api::call_error::CallError;
use crate::api::error::{Error, TimedOut};
use crate::host::facts::{OUT_OF_TIME, TIMED_OUT};
use crate::host::{Facts, Policy, Shape, Step};
use crate::options::{ConfigError, Dialect, Value};
use crate::state::Outcome;

/// A breaker with a timeout, a deadline and retries around each call. Made by [`Breaker::attempts`].
///
/// ```
/// # #[tokio::main(flavor = "current_thread", start_paused = true)]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// use std::time::Duration;
///
/// async fn price(_item: &str) -> std::io::Result<u32> {
///     std::future::pending().await
/// }
///
/// let prices = caudao::Breaker::builder("prices").build()?;
/// let patient = prices.attempts().timeout(Duration::from_secs(1))?.retries(2);
///
/// let cents = patient.call(|| price("tea")).await.unwrap_or(250);
/// assert_eq!((cents, prices.stats().failures), (250, 3));
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Attempts {
    breaker: Breaker,
    policy: Policy,
}

impl Breaker {
    /// Begins a way to call with a timeout and retries. Make it once and keep it.
    pub fn attempts(&self) -> Attempts {
        Attempts { breaker: self.clone(), policy: Policy::default() }
    }
}

impl Attempts {
    /// Cancels an attempt that runs this long. That is a failure, whatever the classifier would say.
    /// It must be longer than zero and at most 365 days.
    pub fn timeout(self, timeout: Duration) -> Result<Self, ConfigError> {
        Self { policy: Policy { timeout: Some(timeout), ..self.policy }, ..self }.checked()
    }

    /// Bounds all of a call's attempts and waits together. No wait begins that would pass it, and
    /// an attempt that reaches it is cancelled. It has the same range as the timeout.
    pub fn deadline(self, deadline: Duration) -> Result<Self, ConfigError> {
        Self { policy: Policy { deadline: Some(deadline), ..self.policy }, ..self }.checked()
    }

    /// Tries a failed or throttled call again, up to this many times. Retrying stops as soon as the circuit
    /// opens or `retry_budget` is spent, with the last real error. The default is 0.
    pub fn retries(self, retries: u32) -> Self {
        Self { policy: Policy { retries, ..self.policy }, ..self }
    }

    /// The longest wait before the first retry, at most 365 days; the default is 0.1 s. It
    /// doubles up to 30 s. Each wait is a random share of that, and at least the server's hint.
    pub fn retry_delay(self, delay: Duration) -> Result<Self, ConfigError> {
        Self { policy: Policy { retry_delay: Some(delay), ..self.policy }, ..self }.checked()
    }

    fn checked(self) -> Result<Self, ConfigError> {
        let Policy { timeout, retries, retry_delay, deadline } = self.policy;
        let [timeout, delay, deadline] = [timeout, retry_delay, deadline]
            .map(|given| given.map_or(Value::None, Value::Duration));
        let values = [&timeout, &Value::Int(retries.into()), &delay, &deadline];
        Ok(Self { policy: Policy::new(Dialect::Seconds, Shape::Cancellable, values)?, ..self })
    }

    /// Runs the future that `start` makes, once for each attempt.
    pub fn call<T, E: CallError<K>, K, F: IntoFuture<Output = Result<T, E>>>(
        &self,
        start: impl FnMut() -> F,
    ) -> impl Future<Output = Result<T, Error<E>>> {
        self.call_with(by_result, start)
    }

    /// [`call`](Self::call) with a `classifier`, as in [`Breaker::call_with`]. Whatever it
    /// calls a failure or throttled is retried, `Ok` or not, and the caller gets the last result.
    pub async fn call_with<T, E: CallError<K>, K, F: IntoFuture<Output = Result<T, E>>>(
        &self,
        mut classifier: impl FnMut(&Result<T, E>) -> Outcome,
        mut start: impl FnMut() -> F,
    ) -> Result<T, Error<E>> {
        let ends = self.policy.deadline.map(|deadline| Instant::now() + deadline);
        let time_left = || ends.map(|ends| ends.saturating_duration_since(Instant::now()));
        let mut permit = self.breaker.acquire()?;
        let mut retried = 0;
        loop {
            let work = wait(&mut permit, start().into_future());
            let finished = match self.timer(time_left()) {
                Some((time, expiry)) => timeout(time, work).await.or(Err(expiry)),
                None => Ok(work.await),
            };
            let policy = Policy { deadline: time_left(), ..self.policy };
            let (step, result) = match finished {
                Ok(result) => {
                    let step = report(permit, &result, &mut classifier, policy, retried);
                    (step, result.map_err(Error::Inner))
                }
                Err((flag, timed_out)) => {
                    let facts = Facts { retried, waited: permit.waited(), ..flag.into() };
                    let cause = || Some((timed_out.to_string(), timed_out.failure()));
                    let step = permit.finish(facts, policy, cause);
                    (step, Err(Error::TimedOut(timed_out)))
                }
            };
            let Step::Retry(delay) = step else { return result };
            sleep(delay).await;
            // A busy runtime can wake this later than it asked.
            if time_left() == Some(Duration::ZERO) {
                return result;
            }
            let Some(next) = self.breaker.try_acquire() else { return result };
            (permit, retried) = (next, retried + 1);
        }
    }

    /// How long an attempt may run, with the flag and the error of one that runs longer.
    #[inline]
    fn timer(&self, time_left: Option<Duration>) -> Option<(Duration, (u32, TimedOut))> {
        let Policy { timeout, deadline, .. } = self.policy;
        match time_left.zip(deadline) {
            Some((left, after)) if timeout.is_none_or(|timeout| left < timeout) => {
                Some((left, (OUT_OF_TIME, TimedOut { after })))
            }
            _ => timeout.map(|after| (after, (TIMED_OUT, TimedOut { after }))),
        }
    }
}
