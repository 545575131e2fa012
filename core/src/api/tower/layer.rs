//! A breaker for each origin that an HTTP or gRPC client calls.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use http::request::Parts;
use http::{Request, Response};
use tower_layer::Layer;
use tower_service::Service;

use super::{Body, BoxError, ResponseFuture, inner_error};
use crate::api::breaker::Breaker;
use crate::api::error::Error;
use crate::api::registry::Registry;
use crate::engine::{LogLevel, log, random_share};
use crate::options::ConfigError;

type Key = dyn Fn(&Parts) -> Option<String> + Send + Sync;

/// Puts a breaker in front of each origin that an HTTP or gRPC client calls. By default it has a
/// registry of its own.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// use caudao::tower::BreakerLayer;
/// use hyper_util::{client::legacy::Client, rt::TokioExecutor};
/// use tower::{ServiceBuilder, ServiceExt};
///
/// let hyper = Client::builder(TokioExecutor::new()).build_http();
/// let client = ServiceBuilder::new().layer(BreakerLayer::default()).service(hyper);
///
/// # let dead_service = format!("http://{}", std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?);
/// for attempt in 0..10 {
///     let request = http::Request::get(&dead_service).body(String::new())?;
///     let error = client.clone().oneshot(request).await.unwrap_err();
///     assert_eq!(error.is_rejected(), attempt >= 5);
/// }
/// # Ok(())
/// # }
/// ```
///
/// The inner service's errors, an error in the response's body and the statuses of
/// [`http::is_failure`](crate::http::is_failure) are failures. A 429, or a 403 with `Retry-After`,
/// is [throttling](crate::Outcome::Throttled). A gRPC reply is judged by the code in its headers or
/// its trailers. The caller gets the response either way.
///
/// With the feature `tonic`, a rejected gRPC call ends with `UNAVAILABLE`, and
/// [`is_rejection`](crate::is_rejection) tells that status from a server's.
#[derive(Clone)]
pub struct BreakerLayer {
    registry: Registry,
    choice: Choice,
}

/// How a request's breaker is found.
#[derive(Clone)]
enum Choice {
    /// With one more for the requests that name no origin.
    Origin(Arc<OnceLock<Breaker>>),
    Key(Arc<Key>),
    Target(Breaker),
}

impl BreakerLayer {
    /// A layer that keeps its breakers in `registry`, each named `scheme://host:port`.
    ///
    /// A service's requests that name no such origin share one breaker, and a warning asks for a
    /// [`target`](Self::target) to name it by.
    pub fn new(registry: Registry) -> Self {
        Self { registry, choice: Choice::Origin(Arc::default()) }
    }

    /// Guards every request with the registry's breaker of this name. Use it for a service that has
    /// one destination and keeps that to itself, as tonic's `Channel` does.
    pub fn target(self, name: &str) -> Result<Self, ConfigError> {
        Ok(Self { choice: Choice::Target(self.registry.get(name)?), ..self })
    }

    /// Names each request's breaker by `key`. A request goes unguarded if that gives none.
    #[must_use]
    pub fn key(self, key: impl Fn(&Parts) -> Option<String> + Send + Sync + 'static) -> Self {
        Self { choice: Choice::Key(Arc::new(key)), ..self }
    }

    /// Where its breakers are.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    fn breaker_for(&self, request: &Parts) -> Option<Breaker> {
        let uri = &request.uri;
        let origin = || crate::http::origin(uri.scheme_str()?, uri.host()?, uri.port_u16());
        match &self.choice {
            Choice::Target(breaker) => Some(breaker.clone()),
            Choice::Key(key) => self.registry.get_or_warn(&key(request)?),
            Choice::Origin(unnamed) => match origin() {
                Some(origin) => self.registry.get_or_warn(&origin),
                None => Some(unnamed.get_or_init(|| self.unnamed_breaker()).clone()),
            },
        }
    }

    #[cold]
    fn unnamed_breaker(&self) -> Breaker {
        // Counting them would give unrelated services one name, and so one circuit, across a fleet.
        let name = format!("unnamed service {:08x}", (random_share() * f64::from(u32::MAX)) as u32);
        let line = format!(
            "a service's requests name no HTTP origin, so they share the circuit {name:?}: \
             give its BreakerLayer a target or a key"
        );
        log(LogLevel::Warning, Some(&name), &line);
        self.registry.get(&name).expect("the name is valid")
    }

    fn all_are_closed(&self) -> bool {
        match &self.choice {
            Choice::Target(breaker) => breaker.state().is_closed(),
            _ => self.registry.all_are_closed(),
        }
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
        let layer = match self.choice {
            // Two channels lead to two services, though their requests look the same.
            Choice::Origin(_) => Self::new(self.registry.clone()),
            _ => self.clone(),
        };
        BreakerService { layer, inner, is_ready: false }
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
        Self { layer: self.layer.clone(), inner: self.inner.clone(), is_ready: false }
    }
}

impl<S, RequestBody, ResponseBody> Service<Request<RequestBody>> for BreakerService<S>
where
    S: Service<Request<RequestBody>, Response = Response<ResponseBody>> + Clone,
    S::Error: Into<BoxError>,
{
    type Response = Response<Body<ResponseBody>>;
    type Error = Error<BoxError>;
    type Future = ResponseFuture<S, RequestBody>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        self.is_ready = self.inner.poll_ready(context).map_err(inner_error)?.is_ready();
        let waits = !self.is_ready && self.layer.all_are_closed();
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
