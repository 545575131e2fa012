//! One HTTP request's way through the layer.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use http::{Request, Response};
use pin_project_lite::pin_project;
use tower_service::Service;

use super::body::{Body, follow};
use super::{BoxError, grpc, inner_error};
use crate::api::breaker::Breaker;
use crate::api::call::{by_result, report};
use crate::api::error::Error;
use crate::api::permit::OwnedPermit;
use crate::host::Policy;
use crate::state::State;

/// A request that goes unguarded has no permit.
type Admission = Result<Option<OwnedPermit>, Error<BoxError>>;

pin_project! {
    /// The response of a [`BreakerService`](super::BreakerService). Dropping it after it has
    /// waited `cancel_counts_after` is a failure.
    pub struct ResponseFuture<S, B> where S: Service<Request<B>> {
        // The request, until the inner service is ready for it.
        waiting: Option<Box<(S, Request<B>, Option<Breaker>)>>,
        #[pin]
        response: Option<S::Future>,
        admission: Admission,
    }
}

fn admit<B>(breaker: Option<Breaker>, request: &Request<B>) -> Admission {
    let admission = breaker.map(Breaker::into_permit).transpose();
    admission.map_err(|rejected| grpc::rejection(rejected, request.headers()))
}

impl<S: Service<Request<B>>, B> ResponseFuture<S, B> {
    pub(super) fn now(inner: &mut S, request: Request<B>, breaker: Option<Breaker>) -> Self {
        let admission = admit(breaker, &request);
        Self { waiting: None, response: admission.is_ok().then(|| inner.call(request)), admission }
    }

    /// A closed circuit admits the request only once it can be sent, since a wait on our own side
    /// says nothing about the service.
    pub(super) fn when_ready(inner: S, request: Request<B>, mut breaker: Option<Breaker>) -> Self {
        let admission =
            admit(breaker.take_if(|breaker| breaker.state() != State::Closed), &request);
        let waiting = admission.is_ok().then(|| Box::new((inner, request, breaker)));
        Self { waiting, response: None, admission }
    }
}

impl<S: Service<Request<B>>, B> fmt::Debug for ResponseFuture<S, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseFuture").finish_non_exhaustive()
    }
}

impl<S, B, ResponseBody> Future for ResponseFuture<S, B>
where
    S: Service<Request<B>, Response = Response<ResponseBody>, Error: Into<BoxError>>,
{
    type Output = Result<Response<Body<ResponseBody>>, Error<BoxError>>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        if let Some(waiting) = this.waiting {
            ready!(waiting.0.poll_ready(context)).map_err(inner_error)?;
        }
        if let Some((mut inner, request, breaker)) = this.waiting.take().map(|boxed| *boxed) {
            if breaker.is_some() {
                *this.admission = admit(breaker, &request);
            }
            this.response.set(this.admission.is_ok().then(|| inner.call(request)));
        }
        let progress = this.response.as_pin_mut().map(|response| response.poll(context));
        if let (Some(Poll::Pending), Ok(permit)) = (&progress, &mut *this.admission) {
            permit.iter_mut().for_each(OwnedPermit::note_waiting);
            return Poll::Pending;
        }
        let permit = std::mem::replace(this.admission, Ok(None))?;
        let Some(Poll::Ready(result)) = progress else { panic!("polled after its end") };
        let result = result.map_err(Into::into);
        Poll::Ready(match (result, permit) {
            (Ok(response), permit) => Ok(follow(response, permit)),
            (Err(error), None) => Err(inner_error(error)),
            (Err(error), Some(permit)) => {
                let failed = Err(error);
                report(permit, &failed, by_result, Policy::default(), 0);
                failed.map_err(Error::Inner)
            }
        })
    }
}
