//! The future of a guarded call.
//!
//! As an `async fn` it would hold three copies of the work's future, and spend most of its time
//! moving them.

use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::api::breaker::Breaker;
use crate::api::call::report;
use crate::api::call_error::CallError;
use crate::api::error::Error;
use crate::api::permit::Parked;
use crate::host::Policy;
use crate::state::Outcome;

pin_project! {
    pub(super) struct CallFuture<'a, W: IntoFuture, C, K> {
        #[pin]
        work: Work<W, W::IntoFuture>,
        permit: Parked<'a>,
        classifier: Option<C>,
        kind: PhantomData<fn() -> K>,
    }
}

pin_project! {
    #[project = WorkNow]
    #[project_replace = WorkBefore]
    enum Work<W, F> {
        // Making it a future may start it, so that waits until it is admitted.
        Given { work: W },
        Running { #[pin] future: F },
        Ended,
    }
}

impl<'a, W: IntoFuture, C, K> CallFuture<'a, W, C, K> {
    #[inline]
    pub fn new(breaker: &'a Breaker, classifier: C, work: W) -> Self {
        let (work, classifier) = (Work::Given { work }, Some(classifier));
        Self { work, permit: Parked::new(breaker), classifier, kind: PhantomData }
    }
}

impl<T, E: CallError<K>, K, W, C> Future for CallFuture<'_, W, C, K>
where
    W: IntoFuture<Output = Result<T, E>>,
    C: FnOnce(&Result<T, E>) -> Outcome,
{
    type Output = Result<T, Error<E>>;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        if let WorkNow::Given { .. } = this.work.as_mut().project() {
            this.permit.acquire()?;
        }
        let panicking = OnUnwind(this.permit);
        if let WorkNow::Given { .. } = this.work.as_mut().project()
            && let WorkBefore::Given { work } = this.work.as_mut().project_replace(Work::Ended)
        {
            this.work.set(Work::Running { future: work.into_future() });
        }
        let WorkNow::Running { future } = this.work.as_mut().project() else {
            panic!("polled after its end")
        };
        let progress = future.poll(context);
        std::mem::forget(panicking);
        let Poll::Ready(result) = progress else {
            this.permit.note_waiting();
            return Poll::Pending;
        };
        this.work.set(Work::Ended);
        let (Some(classifier), Some(permit)) = (this.classifier.take(), this.permit.take()) else {
            unreachable!("it was admitted, and ends once")
        };
        report(permit, &result, classifier, Policy::default(), 0);
        Poll::Ready(result.map_err(Error::Inner))
    }
}

/// Ends the call during a panic. If that waited for the future's drop, it could pass for a cancellation.
struct OnUnwind<'p, 'a>(&'p mut Parked<'a>);

impl Drop for OnUnwind<'_, '_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.abandon();
    }
}
