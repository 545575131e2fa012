use std::time::Duration;

use crate::api::breaker::Breaker;
use crate::api::call::{by_result, report, wait};
use crate::api::call_error::CallError;
use crate::api::error::{Error, TimedOut};
use crate::host::facts::TIMED_OUT;
use crate::host::{Facts, Policy, Shape, Step};
use crate::options::{ConfigError, Dialect, Value};
use crate::state::Outcome;

/// A breaker with a timeout and retries around each call. Made by [`Breaker::attempts`].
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
        self.with(Some(timeout), None)
    }

    /// Tries a failed or throttled call again, up to this many times. Retrying stops as soon as the circuit
    /// opens, with the last real error. The default is 0.
    pub fn retries(self, retries: u32) -> Self {
        Self { policy: Policy { retries, ..self.policy }, ..self }
    }

    /// The longest wait before the first retry, at most 365 days; the default is 0.1 s. It
    /// doubles up to 30 s. Each wait is a random share of that, and at least the server's hint.
    pub fn retry_delay(self, delay: Duration) -> Result<Self, ConfigError> {
        self.with(None, Some(delay))
    }

    fn with(self, timeout: Option<Duration>, delay: Option<Duration>) -> Result<Self, ConfigError> {
        let given = [timeout.or(self.policy.timeout), delay.or(self.policy.retry_delay)];
        let [timeout, delay] = given.map(|given| given.map_or(Value::None, Value::Duration));
        let values = [&timeout, &Value::Int(self.policy.retries.into()), &delay];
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
        let mut permit = self.breaker.acquire()?;
        let mut retried = 0;
        loop {
            let work = wait(&mut permit, start().into_future());
            let finished = match self.policy.timeout {
                Some(after) => tokio::time::timeout(after, work).await.or(Err(TimedOut { after })),
                None => Ok(work.await),
            };
            let (step, result) = match finished {
                Ok(result) => {
                    let step = report(permit, &result, &mut classifier, self.policy, retried);
                    (step, result.map_err(Error::Inner))
                }
                Err(timed_out) => {
                    let facts = Facts { retried, ..TIMED_OUT.into() };
                    let step = permit.finish(facts, self.policy, || Some(timed_out.to_string()));
                    (step, Err(Error::TimedOut(timed_out)))
                }
            };
            let Step::Retry(delay) = step else { return result };
            tokio::time::sleep(delay).await;
            let Some(next) = self.breaker.try_acquire() else { return result };
            (permit, retried) = (next, retried + 1);
        }
    }
}
