//! One breaker in front of any service.

use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;
use tower_layer::Layer;
use tower_service::Service;

use super::{BoxError, inner_error};
use crate::api::breaker::Breaker;
use crate::api::call::{by_result, report};
use crate::api::error::{Error, Rejected};
use crate::api::permit::OwnedPermit;
use crate::host::Policy;
use crate::state::Outcome;

/// Guards every request of any service with one breaker, as [`Breaker::call_async`] would.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> anyhow::Result<()> {
/// use caudao::{Breaker, Outcome, tower::GuardLayer};
/// use tower::{BoxError, ServiceBuilder, ServiceExt};
///
/// let queue = Breaker::builder("queue").build()?;
/// let layer = GuardLayer::new(queue.clone()).classifier(|result| match result {
///     Ok("busy") | Err(_) => Outcome::Failure,
///     Ok(_) => Outcome::Success,
/// });
/// let send = |_job: u32| async { Ok::<_, BoxError>("busy") };
///
/// let reply = ServiceBuilder::new().layer(layer).service_fn(send).oneshot(7).await?;
/// assert_eq!((reply, queue.stats().failures), ("busy", 1));
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct GuardLayer<C = Plain> {
    breaker: Breaker,
    classifier: C,
}

impl GuardLayer {
    /// A layer whose services all share `breaker`.
    pub fn new(breaker: Breaker) -> Self {
        Self { breaker, classifier: Plain }
    }

    /// Lets `classifier` say what each result means, as in [`Breaker::call_with`].
    pub fn classifier<T, C>(self, classifier: C) -> GuardLayer<C>
    where
        C: Fn(&Result<T, BoxError>) -> Outcome + Clone,
    {
        GuardLayer { breaker: self.breaker, classifier }
    }
}

/// Says what a service's result means. Any function of a result to an [`Outcome`] is one.
pub trait Classifier<T>: Clone {
    /// The outcome of one call.
    fn classify(&self, result: &Result<T, BoxError>) -> Outcome;
}

impl<T, F: Fn(&Result<T, BoxError>) -> Outcome + Clone> Classifier<T> for F {
    fn classify(&self, result: &Result<T, BoxError>) -> Outcome {
        self(result)
    }
}

/// The default [`Classifier`], which judges as [`Breaker::call`] does.
#[derive(Clone, Copy, Debug)]
pub struct Plain;

impl<T> Classifier<T> for Plain {
    fn classify(&self, result: &Result<T, BoxError>) -> Outcome {
        by_result(result)
    }
}

impl<S, C: Clone> Layer<S> for GuardLayer<C> {
    type Service = GuardService<S, C>;

    fn layer(&self, inner: S) -> Self::Service {
        GuardService { layer: self.clone(), inner, decided: None }
    }
}

/// A service whose requests are guarded. Made by [`GuardLayer`].
///
/// It is ready when the inner service is, and also when the next request would be rejected.
#[derive(Debug)]
pub struct GuardService<S, C = Plain> {
    layer: GuardLayer<C>,
    inner: S,
    /// The next request's admission, if that was asked while the inner service was not ready.
    decided: Option<Result<OwnedPermit, Rejected>>,
}

impl<S: Clone, C: Clone> Clone for GuardService<S, C> {
    fn clone(&self) -> Self {
        self.layer.layer(self.inner.clone())
    }
}

impl<S, C, Request> Service<Request> for GuardService<S, C>
where
    S: Service<Request, Error: Into<BoxError>>,
    C: Classifier<S::Response>,
{
    type Response = S::Response;
    type Error = Error<BoxError>;
    type Future = GuardFuture<S::Future, C>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        let is_rejected = |decided: &Option<_>| matches!(decided, Some(Err(_)));
        if is_rejected(&self.decided)
            || self.inner.poll_ready(context).map_err(inner_error)?.is_ready()
        {
            return Poll::Ready(Ok(()));
        }
        // A closed circuit is not asked yet, since a wait on our side says nothing of the service.
        let breaker = &self.layer.breaker;
        if self.decided.is_none() && !breaker.state().is_closed() {
            self.decided = Some(breaker.acquire_owned());
        }
        if is_rejected(&self.decided) { Poll::Ready(Ok(())) } else { Poll::Pending }
    }

    fn call(&mut self, request: Request) -> Self::Future {
        let admission = self.decided.take().unwrap_or_else(|| self.layer.breaker.acquire_owned());
        GuardFuture {
            response: admission.is_ok().then(|| self.inner.call(request)),
            admission: Some(admission),
            classifier: self.layer.classifier.clone(),
        }
    }
}

pin_project! {
    /// The response of a [`GuardService`]. Dropping it after it has waited `cancel_counts_after` is
    /// a failure.
    #[derive(Debug)]
    pub struct GuardFuture<F, C> {
        #[pin]
        response: Option<F>,
        admission: Option<Result<OwnedPermit, Rejected>>,
        classifier: C,
    }
}

impl<F, C, T, E> Future for GuardFuture<F, C>
where
    F: Future<Output = Result<T, E>>,
    E: Into<BoxError>,
    C: Classifier<T>,
{
    type Output = Result<T, Error<BoxError>>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let progress = this.response.as_pin_mut().map(|response| response.poll(context));
        if let (Some(Poll::Pending), Some(Ok(permit))) = (&progress, &mut *this.admission) {
            permit.note_waiting();
            return Poll::Pending;
        }
        let permit = this.admission.take().expect("polled after its end")?;
        let Some(Poll::Ready(result)) = progress else { unreachable!("it was admitted, and sent") };
        let result = result.map_err(Into::into);
        report(permit, &result, |result| this.classifier.classify(result), Policy::default(), 0);
        Poll::Ready(result.map_err(Error::Inner))
    }
}
