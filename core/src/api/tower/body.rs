//! Judging an HTTP response: first its head, and then its body.

use std::any::Any;
use std::fmt::Display;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use http::Response;
use http_body::{Frame, SizeHint};
use pin_project_lite::pin_project;

use super::{BoxError, grpc};
use crate::api::coded::{self, Coded};
use crate::api::error_types::AnyError;
use crate::api::permit::OwnedPermit;
use crate::api::{causes, failure};
use crate::explanation::Failure;
use crate::host::facts::THREW;
use crate::host::{Facts, Policy};
use crate::state::Outcome;

pin_project! {
    /// A response's body. An error while reading it is a failure; reaching its end or dropping it
    /// is a success. At the end of a gRPC reply, its status decides.
    #[derive(Debug, Default)]
    pub struct Body<B> {
        #[pin]
        inner: B,
        permit: Option<OwnedPermit>,
        is_grpc: bool,
    }
}

/// Reports the call now if the head decides it, and otherwise leaves that to the body.
pub(crate) fn follow<B>(response: Response<B>, permit: Option<OwnedPermit>) -> Response<Body<B>> {
    let is_grpc = grpc::is_grpc(response.headers());
    let permit = permit.and_then(|mut permit| {
        if let Some(status) =
            is_grpc.then(|| grpc::Status::from_headers(response.headers())).flatten()
        {
            report_grpc(permit, &status);
            return None;
        }
        match coded::facts(&response).outcome() {
            Outcome::Success => {
                permit.answered();
                Some(permit)
            }
            other => {
                permit.finish(other.into(), Policy::default(), || describe(&response));
                None
            }
        }
    });
    response.map(|inner| Body { inner, permit, is_grpc })
}

fn report_grpc(mut permit: OwnedPermit, status: &grpc::Status) {
    if status.is_ok() {
        return permit.success();
    }
    let found = coded::facts(status);
    permit.finish(Facts { flags: found.flags | THREW, ..found }, Policy::default(), || {
        describe(status)
    });
}

fn describe(reply: &dyn Coded) -> Option<(String, Failure)> {
    let failure = coded::failure("", reply);
    Some((failure.to_string(), failure))
}

fn report_error<E: Display + 'static>(mut permit: OwnedPermit, error: &E) {
    let facts = match as_std(error).map(|error| (error, causes::rejection(error))) {
        Some((_, Some(rejected))) => permit.rejected_inside(rejected.breaker.id),
        Some((error, None)) => causes::outcome(error).into(),
        None => Outcome::Failure.into(),
    };
    let failure = || as_std(error).map_or_else(failure::of_type::<E>, failure::of_boxed::<E>);
    permit.finish(facts, Policy::default(), || Some((error.to_string(), failure())));
}

/// A body keeps its own error type. These are the ones that can mean something other than a failure.
fn as_std(error: &dyn Any) -> Option<&AnyError> {
    #[cfg(feature = "tonic")]
    if let Some(status) = error.downcast_ref::<tonic::Status>() {
        return Some(status);
    }
    Some(&**error.downcast_ref::<BoxError>()?)
}

impl<B: http_body::Body<Error: Display + 'static>> http_body::Body for Body<B> {
    type Data = B::Data;
    type Error = B::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<B::Data>, B::Error>>> {
        let mut this = self.project();
        let frame = ready!(this.inner.as_mut().poll_frame(context));
        let goes_on = matches!(&frame, Some(Ok(it)) if it.is_data() && !this.inner.is_end_stream());
        if let Some(permit) = this.permit.take_if(|_| !goes_on) {
            match &frame {
                Some(Err(error)) => report_error(permit, error),
                _ if !*this.is_grpc => permit.success(),
                last => {
                    let trailers = last.iter().flatten().find_map(Frame::trailers_ref);
                    let status = trailers.and_then(grpc::Status::from_headers);
                    report_grpc(permit, &status.unwrap_or(grpc::Status::MISSING));
                }
            }
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.inner.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.inner.size_hint()
    }
}
