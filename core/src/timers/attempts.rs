use std::time::Duration;

use crate::call::{by_result, wait};
use crate::ending::{Ending, Recourse};
use crate::options::Value;
use crate::plan::{Plan, Shape, Step};
use crate::{Breaker, CallError, ConfigError, Error, Options, Outcome, Permit, TimedOut};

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
    plan: Plan,
}

impl Breaker {
    /// Begins a way to call with a timeout and retries. Make it once and keep it.
    pub fn attempts(&self) -> Attempts {
        Attempts { breaker: self.clone(), plan: Plan::default() }
    }
}

impl Attempts {
    /// Cancels an attempt that runs this long. That is a failure, whatever the judge would say.
    /// It must be longer than zero and at most 365 days.
    pub fn timeout(self, timeout: Duration) -> Result<Self, ConfigError> {
        self.with("timeout", timeout)
    }

    /// Tries a failed call again, up to this many times. Retrying stops as soon as the circuit
    /// opens, with the last real error. The default is 0.
    pub fn retries(self, retries: u32) -> Self {
        Self { plan: self.plan.with_retries(retries), ..self }
    }

    /// The longest wait before the first retry, at most 365 days; the default is 0.1 s. It
    /// doubles up to 30 s. Each wait is a random share of that, and at least the server's hint.
    pub fn retry_delay(self, delay: Duration) -> Result<Self, ConfigError> {
        self.with("retry_delay", delay)
    }

    fn with(self, name: &str, duration: Duration) -> Result<Self, ConfigError> {
        let mut options = Options::new();
        options.set(name, Value::Duration(duration));
        Ok(Self { plan: self.plan.with(&options, Shape::Cancellable)?, ..self })
    }

    /// Runs the future that `start` makes, once for each attempt.
    pub fn call<T, E: CallError<K>, K, F: IntoFuture<Output = Result<T, E>>>(
        &self,
        start: impl FnMut() -> F,
    ) -> impl Future<Output = Result<T, Error<E>>> {
        self.call_with(by_result, start)
    }

    /// [`call`](Self::call) with a `judge`, as in [`Breaker::call_with`]. Only an `Err` that it
    /// judges a failure is retried.
    pub async fn call_with<T, E: CallError<K>, K, F: IntoFuture<Output = Result<T, E>>>(
        &self,
        mut judge: impl FnMut(&Result<T, E>) -> Outcome,
        mut start: impl FnMut() -> F,
    ) -> Result<T, Error<E>> {
        let mut permit = self.breaker.acquire()?;
        let mut retried = 0;
        loop {
            let (result, recourse) = self.attempt(permit, &mut judge, start().into_future()).await;
            let Step::Retry(delay) = self.plan.step(recourse, retried) else { return result };
            tokio::time::sleep(delay).await;
            let Some(next) = self.breaker.try_acquire() else { return result };
            retried += 1;
            permit = next.after_retries(retried);
        }
    }

    async fn attempt<T, E: CallError<K>, K>(
        &self,
        mut permit: Permit<'_>,
        judge: impl FnOnce(&Result<T, E>) -> Outcome,
        work: impl Future<Output = Result<T, E>>,
    ) -> (Result<T, Error<E>>, Recourse) {
        let work = wait(&mut permit, work);
        let finished = match self.plan.timeout() {
            Some(after) => tokio::time::timeout(after, work).await.or(Err(TimedOut { after })),
            None => Ok(work.await),
        };
        match finished {
            Ok(result) => {
                let recourse = self.breaker.settle(permit, &result, judge);
                (result.map_err(Error::Inner), recourse)
            }
            Err(timed_out) => {
                let recourse = permit.finish(Ending::TimedOut, || Some(timed_out.to_string()));
                (Err(Error::TimedOut(timed_out)), recourse)
            }
        }
    }
}
