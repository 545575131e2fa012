//! A layer that puts a breaker in front of each origin that an HTTP client calls.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use caudao::tower::BreakerLayer;
//! use hyper_util::{client::legacy::Client, rt::TokioExecutor};
//! use tower::{ServiceBuilder, ServiceExt};
//!
//! let hyper = Client::builder(TokioExecutor::new()).build_http();
//! let client = ServiceBuilder::new().layer(BreakerLayer::default()).service(hyper);
//!
//! # let dead_service = format!("http://{}", std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?);
//! for attempt in 0..10 {
//!     let request = http::Request::get(&dead_service).body(String::new())?;
//!     let error = client.clone().oneshot(request).await.unwrap_err();
//!     assert_eq!(error.is_rejected(), attempt >= 5);
//! }
//! # Ok(())
//! # }
//! ```
//!
//! The inner service's errors, an error in the response's body and the statuses of
//! [`http::is_failure`](crate::http::is_failure) are failures. A 429, or a 403 with `Retry-After`,
//! is [throttling](crate::Outcome::Throttled). The caller gets the response either way.
//! Put a timeout beneath this layer, and retries and redirects above it.

mod body;
mod future;

use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll};

use http::request::Parts;
use http::{Request, Response};
use tower_layer::Layer;
use tower_service::Service;

use crate::api::breaker::Breaker;
use crate::api::error::Error;
use crate::api::registry::Registry;
pub use body::Body;
pub use future::ResponseFuture;

type Key = dyn Fn(&Parts) -> Option<String> + Send + Sync;

/// Wraps a service in a [`BreakerService`]. By default it has a registry of its own.
#[derive(Clone)]
pub struct BreakerLayer {
    registry: Registry,
    key: Arc<Key>,
}

impl BreakerLayer {
    /// A layer that keeps its breakers in `registry`, each named `scheme://host:port`.
    pub fn new(registry: Registry) -> Self {
        let origin = |Parts { uri, .. }: &Parts| {
            crate::http::origin(uri.scheme_str()?, uri.host()?, uri.port_u16())
        };
        Self { registry, key: Arc::new(origin) }
    }

    /// Names each request's breaker by `key`. A request goes unguarded if that gives none, or no
    /// valid name.
    #[must_use]
    pub fn key(self, key: impl Fn(&Parts) -> Option<String> + Send + Sync + 'static) -> Self {
        Self { key: Arc::new(key), ..self }
    }

    /// Where its breakers are.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    fn breaker_for(&self, request: &Parts) -> Option<Breaker> {
        let breaker = self.registry.get(&(self.key)(request)?);
        #[cfg(feature = "tracing")]
        if let Err(error) = &breaker {
            tracing::warn!(target: "caudao", "a request goes unguarded: its key's {error}");
        }
        breaker.ok()
    }
}

impl Default for BreakerLayer {
    fn default() -> Self {
        Self::new(Registry::default())
    }
}

impl fmt::Debug for BreakerLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BreakerLayer").field("registry", &self.registry).finish_non_exhaustive()
    }
}

impl<S> Layer<S> for BreakerLayer {
    type Service = BreakerService<S>;

    fn layer(&self, inner: S) -> Self::Service {
        BreakerService { layer: self.clone(), inner, is_ready: false }
    }
}

/// An HTTP service whose requests are guarded. Made by [`BreakerLayer`].
///
/// It is ready when the inner service is, and also while any of its circuits is not closed: only
/// the request says which circuit applies, and an open one must reject at once. A request for
/// another circuit then waits for the inner service in its future.
#[derive(Debug)]
pub struct BreakerService<S> {
    layer: BreakerLayer,
    inner: S,
    is_ready: bool,
}

impl<S: Clone> Clone for BreakerService<S> {
    fn clone(&self) -> Self {
        self.layer.layer(self.inner.clone())
    }
}

impl<S, RequestBody, ResponseBody> Service<Request<RequestBody>> for BreakerService<S>
where
    S: Service<Request<RequestBody>, Response = Response<ResponseBody>> + Clone,
    S::Error: fmt::Display + 'static,
{
    type Response = Response<Body<ResponseBody>>;
    type Error = Error<S::Error>;
    type Future = ResponseFuture<S, RequestBody>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        self.is_ready = self.inner.poll_ready(context).map_err(Error::Inner)?.is_ready();
        let waits = !self.is_ready && self.layer.registry.all_are_closed();
        if waits { Poll::Pending } else { Poll::Ready(Ok(())) }
    }

    fn call(&mut self, request: Request<RequestBody>) -> Self::Future {
        let (parts, body) = request.into_parts();
        let breaker = self.layer.breaker_for(&parts);
        let request = Request::from_parts(parts, body);
        if std::mem::take(&mut self.is_ready) {
            return ResponseFuture::now(&mut self.inner, request, breaker);
        }
        // The one that was asked keeps its place in any queue.
        let fresh = self.inner.clone();
        ResponseFuture::when_ready(std::mem::replace(&mut self.inner, fresh), request, breaker)
    }
}
