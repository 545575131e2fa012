//! Running a closure or a future under a permit.

use std::future::poll_fn;
use std::pin::pin;

use crate::api::breaker::Breaker;
use crate::api::call_error::CallError;
use crate::api::call_future::CallFuture;
use crate::api::error::Error;
use crate::api::permit::Permit;
use crate::host::facts::{MATCHED_FAILURE_ON_RESULT, THREW};
use crate::host::{Facts, Policy, Step};
use crate::state::Outcome;

/// The default classifier.
#[inline]
pub(crate) fn by_result<T, E: CallError<K>, K>(result: &Result<T, E>) -> Outcome {
    result.as_ref().map_or_else(E::outcome, |_| Outcome::Success)
}

impl Breaker {
    /// Runs `work` if the circuit allows it. `Ok` is a success. `Err` is a failure, unless its
    /// [status or code](crate::Coded) says otherwise. Another breaker's rejection is ignored, and
    /// so is a panic.
    #[inline]
    pub fn call<T, E: CallError<K>, K>(
        &self,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, Error<E>> {
        self.call_with(by_result, work)
    }

    /// Like [`call`](Self::call), but `classifier` says what the result means for the service. The
    /// caller gets the result either way.
    ///
    /// ```
    /// use caudao::{Breaker, Outcome};
    /// use std::io::{self, ErrorKind};
    ///
    /// fn classifier(result: &io::Result<Vec<u8>>) -> Outcome {
    ///     match result {
    ///         Err(error) if error.kind() != ErrorKind::NotFound => Outcome::Failure,
    ///         _ => Outcome::Success,
    ///     }
    /// }
    ///
    /// let storage = Breaker::builder("storage").build()?;
    /// assert!(storage.call_with(classifier, || std::fs::read("no such file")).is_err());
    /// assert_eq!(storage.stats().successes, 1);
    /// # Ok::<(), caudao::ConfigError>(())
    /// ```
    #[inline(always)]
    pub fn call_with<T, E: CallError<K>, K>(
        &self,
        classifier: impl FnOnce(&Result<T, E>) -> Outcome,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, Error<E>> {
        let permit = self.acquire()?;
        let result = work();
        report(permit, &result, classifier, Policy::default(), 0);
        result.map_err(Error::Inner)
    }

    /// Like [`call`](Self::call), for a future on any runtime. It is admitted when first polled.
    ///
    /// Dropping it after it has waited `cancel_counts_after` is a failure, so a timeout around the
    /// call still opens the circuit. Dropping it sooner is ignored.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// async fn price(_item: &str) -> std::io::Result<u32> {
    ///     Ok(250)
    /// }
    ///
    /// let prices = caudao::Breaker::builder("prices").build()?;
    /// assert_eq!(prices.call_async(price("tea")).await?, 250);
    /// # Ok(())
    /// # }
    /// ```
    #[inline]
    pub fn call_async<T, E: CallError<K>, K>(
        &self,
        work: impl IntoFuture<Output = Result<T, E>>,
    ) -> impl Future<Output = Result<T, Error<E>>> {
        self.call_async_with(by_result, work)
    }

    /// [`call_async`](Self::call_async) with a `classifier`, as in [`call_with`](Self::call_with).
    #[inline]
    pub fn call_async_with<T, E: CallError<K>, K>(
        &self,
        classifier: impl FnOnce(&Result<T, E>) -> Outcome,
        work: impl IntoFuture<Output = Result<T, E>>,
    ) -> impl Future<Output = Result<T, Error<E>>> {
        CallFuture::new(self, classifier, work)
    }
}

/// Finishes an attempt that has a result.
#[inline(always)]
pub(crate) fn report<T, E: CallError<K>, K>(
    mut permit: Permit<'_>,
    result: &Result<T, E>,
    classifier: impl FnOnce(&Result<T, E>) -> Outcome,
    policy: Policy,
    retried: u32,
) -> Step {
    let facts = match result {
        Ok(_) => match classifier(result) {
            Outcome::Success => {
                permit.success();
                return Step::Deliver;
            }
            outcome => retryable(outcome, MATCHED_FAILURE_ON_RESULT),
        },
        Err(error) => {
            E::remember_type();
            match error.rejection() {
                Some(inner) => permit.rejected_inside(inner.breaker.id),
                None => retryable(classifier(result), THREW),
            }
        }
    };
    permit.finish(Facts { retried, ..facts }, policy, || {
        result.as_ref().err().map(|error| (error.describe(), error.failure()))
    })
}

/// A failure that is reported on a permit is never retried, so a classifier's has another flag.
#[inline(always)]
fn retryable(outcome: Outcome, failure: u32) -> Facts {
    match outcome {
        Outcome::Failure => failure.into(),
        Outcome::RetryAfter(hint) => Facts { hint, ..failure.into() },
        other => other.into(),
    }
}

/// Awaits `work`, reading the clock only if it has to wait.
#[inline]
pub(crate) async fn wait<T>(permit: &mut Permit<'_>, work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    poll_fn(|context| {
        let progress = work.as_mut().poll(context);
        if progress.is_pending() {
            permit.note_waiting();
        }
        progress
    })
    .await
}
