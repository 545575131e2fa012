use std::any::Any;
use std::cell::Cell;
use std::error::Error as StdError;
use std::fmt::{self, Display};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use http::{Request, Response};
use pin_project_lite::pin_project;
use tower_service::Service;

use super::Body;
use crate::api::breaker::Breaker;
use crate::api::call_error::CallError;
use crate::api::coded;
use crate::api::error::{Error, Rejected};
use crate::api::permit::OwnedPermit;
use crate::host::Policy;
use crate::state::{Outcome, State};

thread_local! {
    /// The id of the breaker whose rejection a future on this thread has just ended with. The
    /// error of one of our layers is generic, so the layer above it could not tell from its type.
    static JUST_REJECTED_BY: Cell<Option<u64>> = const { Cell::new(None) };
}

pin_project! {
    /// The response of a [`BreakerService`](super::BreakerService). Dropping it after it has
    /// waited `cancel_counts_after` is a failure.
    pub struct ResponseFuture<S, B> where S: Service<Request<B>> {
        // The request, until the inner service is ready for it.
        waiting: Option<Box<(S, Request<B>, Option<Breaker>)>>,
        #[pin]
        response: Option<S::Future>,
        admission: Result<Option<OwnedPermit>, Rejected>,
    }
}

fn admit(breaker: Option<Breaker>) -> Result<Option<OwnedPermit>, Rejected> {
    breaker.map(|breaker| breaker.acquire_owned()).transpose()
}

impl<S: Service<Request<B>>, B> ResponseFuture<S, B> {
    pub(super) fn now(inner: &mut S, request: Request<B>, breaker: Option<Breaker>) -> Self {
        let admission = admit(breaker);
        Self { waiting: None, response: admission.is_ok().then(|| inner.call(request)), admission }
    }

    /// A closed circuit admits the request only once it can be sent, since a wait on our own side
    /// says nothing about the service.
    pub(super) fn when_ready(inner: S, request: Request<B>, mut breaker: Option<Breaker>) -> Self {
        let admission = admit(breaker.take_if(|breaker| breaker.state() != State::Closed));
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
    S: Service<Request<B>, Response = Response<ResponseBody>, Error: Display + 'static>,
{
    type Output = Result<Response<Body<ResponseBody>>, Error<S::Error>>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        JUST_REJECTED_BY.set(None);
        if let Some(waiting) = this.waiting {
            ready!(waiting.0.poll_ready(context)).map_err(Error::Inner)?;
        }
        if let Some((mut inner, request, breaker)) = this.waiting.take().map(|boxed| *boxed) {
            if breaker.is_some() {
                *this.admission = admit(breaker);
            }
            this.response.set(this.admission.is_ok().then(|| inner.call(request)));
        }
        let permit = match this.admission {
            Ok(permit) => permit,
            Err(rejected) => {
                JUST_REJECTED_BY.set(Some(rejected.breaker_id));
                return Poll::Ready(Err(rejected.clone().into()));
            }
        };
        let response = this.response.as_pin_mut().expect("polled after its end");
        let Poll::Ready(result) = response.poll(context) else {
            permit.iter_mut().for_each(OwnedPermit::note_waiting);
            return Poll::Pending;
        };
        Poll::Ready(match result {
            Ok(response) => {
                let permit = permit.take().and_then(|permit| report_head(permit, &response));
                Ok(response.map(|body| Body::new(body, permit)))
            }
            Err(error) => {
                fail(permit, &error, JUST_REJECTED_BY.get());
                Err(Error::Inner(error))
            }
        })
    }
}

/// Gives the permit back if the body is still to decide.
fn report_head<B>(mut permit: OwnedPermit, response: &Response<B>) -> Option<OwnedPermit> {
    let status = response.status();
    match coded::facts(response).outcome() {
        Outcome::Success => {
            permit.answered();
            Some(permit)
        }
        other => {
            permit.finish(other.into(), Policy::default(), || Some(format!("HTTP {status}")));
            None
        }
    }
}

pub(super) fn fail(
    permit: &mut Option<OwnedPermit>,
    error: &(impl Display + 'static),
    rejected_by: Option<u64>,
) {
    let Some(permit) = permit.take() else { return };
    // Tower's own layers box their errors, which is how a rejection or a code from beneath arrives.
    let boxed = (error as &dyn Any).downcast_ref::<Box<dyn StdError + Send + Sync>>();
    let rejected_by = rejected_by.or_else(|| Some(boxed?.rejection()?.breaker_id));
    let facts = match rejected_by {
        Some(id) => permit.rejected_inside(id),
        None => boxed.map_or(Outcome::Failure, |error| error.outcome()).into(),
    };
    permit.finish(facts, Policy::default(), || Some(error.to_string()));
}
