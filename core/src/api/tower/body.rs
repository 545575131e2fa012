use std::fmt::Display;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use http_body::{Frame, SizeHint};
use pin_project_lite::pin_project;

use super::future::fail;
use crate::api::permit::OwnedPermit;

pin_project! {
    /// A response's body. An error while reading it is a failure; reaching its end or dropping it
    /// is a success.
    #[derive(Debug, Default)]
    pub struct Body<B> {
        #[pin]
        inner: B,
        permit: Option<OwnedPermit>,
    }
}

impl<B> Body<B> {
    pub(super) fn new(inner: B, permit: Option<OwnedPermit>) -> Self {
        Self { inner, permit }
    }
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
        match &frame {
            Some(Err(error)) => fail(this.permit, error, None),
            Some(Ok(_)) if !this.inner.is_end_stream() => {}
            _ => this.permit.take().into_iter().for_each(OwnedPermit::success),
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
