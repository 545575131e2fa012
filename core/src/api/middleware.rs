//! A breaker for each origin that a reqwest client calls.

use std::fmt;
use std::sync::Arc;

use reqwest::{Request, Response, ResponseBuilderExt, Url};
use reqwest_middleware::{Error, Middleware, Next, Result};

use crate::api::call::{by_result, report, wait};
use crate::api::permit::OwnedPermit;
use crate::api::registry::Registry;
use crate::api::tower::body::follow;
use crate::host::Policy;

type Key = dyn Fn(&Request) -> Option<String> + Send + Sync;

/// A middleware for `reqwest_middleware` that keeps a breaker for each origin. By default it has a
/// registry of its own.
///
/// It judges errors, statuses and bodies as [`BreakerLayer`](crate::tower::BreakerLayer) does. Add
/// it after a middleware that retries, so that it sees each attempt.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> anyhow::Result<()> {
/// use caudao::{BreakerMiddleware, is_rejection};
/// use reqwest_middleware::ClientBuilder;
///
/// # let reqwest = reqwest::Client::builder().no_proxy().build()?;
/// let client = ClientBuilder::new(reqwest).with(BreakerMiddleware::default()).build();
///
/// # let dead_service = format!("http://{}", std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?);
/// for attempt in 0..10 {
///     let error = client.get(&dead_service).send().await.unwrap_err();
///     assert_eq!(is_rejection(&error), attempt >= 5);
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Default)]
pub struct BreakerMiddleware {
    registry: Registry,
    key: Option<Arc<Key>>,
}

impl BreakerMiddleware {
    /// A middleware that keeps its breakers in `registry`, each named `scheme://host:port`.
    pub fn new(registry: Registry) -> Self {
        Self { registry, key: None }
    }

    /// Names each request's breaker by `key`. A request goes unguarded if that gives none.
    #[must_use]
    pub fn key(self, key: impl Fn(&Request) -> Option<String> + Send + Sync + 'static) -> Self {
        Self { key: Some(Arc::new(key)), ..self }
    }

    /// Where its breakers are.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }
}

impl fmt::Debug for BreakerMiddleware {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BreakerMiddleware")
            .field("registry", &self.registry)
            .finish_non_exhaustive()
    }
}

#[async_trait::async_trait]
impl Middleware for BreakerMiddleware {
    async fn handle(
        &self,
        request: Request,
        extensions: &mut http::Extensions,
        next: Next<'_>,
    ) -> Result<Response> {
        let asked = origin(request.url());
        let breaker = match &self.key {
            Some(key) => key(&request).and_then(|key| self.registry.get_or_warn(&key)),
            None => asked.as_ref().and_then(|origin| self.registry.get_or_warn(origin)),
        };
        let Some(breaker) = breaker else { return next.run(request, extensions).await };
        let mut permit = breaker.into_permit().map_err(Error::middleware)?;
        let result = wait(&mut permit, next.run(request, extensions)).await;
        match result {
            // reqwest follows redirects beneath this, and another origin's trouble is not this one's.
            Ok(response) if origin(response.url()) != asked => {
                permit.success();
                Ok(response)
            }
            Ok(response) => Ok(follow_body(response, permit)),
            Err(_) => {
                report(permit, &result, by_result, Policy::default(), 0);
                result
            }
        }
    }
}

fn origin(url: &Url) -> Option<String> {
    crate::http::origin(url.scheme(), url.host_str()?, url.port())
}

fn follow_body(response: Response, permit: OwnedPermit) -> Response {
    // The URL is lost on the way to an `http::Response`, and only this builder can put it back.
    let with_url = http::Response::builder().url(response.url().clone()).body(());
    let mut response =
        follow(http::Response::from(response), Some(permit)).map(reqwest::Body::wrap);
    let (with_url, ()) = with_url.expect("nothing in it can be invalid").into_parts();
    response.extensions_mut().extend(with_url.extensions);
    response.into()
}
