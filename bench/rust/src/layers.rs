//! The tower layers and the reqwest middleware, beside tower-resilience's layer. No network is
//! used: the service beneath has its answer ready after one wait.

use std::future::{Ready, poll_fn, ready};
use std::io;

use caudao::tower::{BreakerLayer, GuardLayer};
use caudao::{BreakerMiddleware, Options, Registry};
use http::{HeaderMap, HeaderValue, Request, Response, StatusCode, Uri};
use http_body_util::BodyExt;
use reqwest_middleware::{ClientBuilder, Middleware, Next};
use tower::{Layer, Service, service_fn};
use tower_resilience_circuitbreaker::CircuitBreakerLayer;

use crate::timing::{
    Batch, HOUR, batch, batch_with, fail, finish, learn, row, succeed, waiting, wants_group,
};

const ORIGIN: &str = "https://service.internal:443";
const URL: &str = "https://service.internal/items";
const PEER: &str = "tower-resilience";

/// Waits until the service is ready, calls it, and passes its response to `read`.
fn calling<S: Service<R> + Clone + Sync + 'static, R>(
    service: S,
    request: impl Fn(usize) -> R + Sync + 'static,
    read: impl Fn(S::Response) + Sync + 'static,
) -> Batch {
    batch_with(service, move |service, index| {
        finish(poll_fn(|context| service.poll_ready(context)))?;
        finish(service.call(request(index))).map(&read)
    })
}

fn peer() -> CircuitBreakerLayer {
    let builder = CircuitBreakerLayer::builder().failure_rate_threshold(0.99);
    builder.wait_duration_in_open(HOUR).build().unwrap()
}

/// The work fails except on every `period`th call.
fn any_service(path: &str, target: f64, breaker: caudao::Breaker, period: usize) {
    let work = move |index: usize| if index % period == period - 1 { succeed() } else { fail() };
    let bare = service_fn(move |index| waiting(true, move || work(index)));
    let ours = calling(GuardLayer::new(breaker.clone()).layer(bare), |index| index, drop);
    let peers = vec![(PEER, calling(peer().layer(bare), |index| index, drop))];
    row(path, 1, target, calling(bare, |index| index, drop), ours, peers);
    assert!(breaker.stats().rejected == 0 || path.contains("rejection"), "{path} was rejected");
}

fn read(response: Response<impl http_body::Body>) {
    let mut body = std::pin::pin!(response.into_body());
    while finish(body.frame()).is_some() {}
}

/// The peer has one breaker, and looks at neither a status nor a body, so it sets no target.
fn http<B: http_body::Body<Error: std::fmt::Display> + Send + 'static>(
    path: &str,
    layer: &BreakerLayer,
    respond: fn() -> Response<B>,
) {
    let bare = service_fn(move |_| waiting(true, move || io::Result::Ok(respond())));
    let uri = Uri::from_static(URL);
    let request = move |_| Request::get(uri.clone()).body(()).unwrap();
    let ours = calling(layer.layer(bare), request.clone(), read);
    let peers = vec![(PEER, calling(peer().layer(bare), request.clone(), read))];
    row(path, 1, 0.0, calling(bare, request, read), ours, peers);
}

fn text(status: StatusCode) -> Response<String> {
    Response::builder().status(status).body("item".to_owned()).unwrap()
}

type Trailers = Ready<Option<Result<HeaderMap, std::convert::Infallible>>>;

fn grpc_reply() -> Response<http_body_util::combinators::WithTrailers<String, Trailers>> {
    let mut trailers = HeaderMap::new();
    trailers.insert("grpc-status", HeaderValue::from_static("0"));
    let body = "item".to_owned().with_trailers(ready(Some(Ok(trailers))));
    Response::builder().header("content-type", "application/grpc").body(body).unwrap()
}

/// It stands for the network, as the last middleware.
struct Answer;

#[async_trait::async_trait]
impl Middleware for Answer {
    async fn handle(
        &self,
        request: reqwest::Request,
        _: &mut http::Extensions,
        _: Next<'_>,
    ) -> reqwest_middleware::Result<reqwest::Response> {
        use reqwest::ResponseBuilderExt;

        let response = Response::builder().url(request.url().clone()).body("item").unwrap();
        waiting(true, succeed).await.unwrap();
        Ok(response.into())
    }
}

fn middleware(registry: &Registry) {
    let fetching = |client: ClientBuilder| {
        let (client, url) = (client.with(Answer).build(), reqwest::Url::parse(URL).unwrap());
        batch(move |_| {
            let response = client.execute(reqwest::Request::new(http::Method::GET, url.clone()));
            finish(finish(response).unwrap().bytes())
        })
    };
    let client = || ClientBuilder::new(reqwest::Client::new());
    let ours = fetching(client().with(BreakerMiddleware::new(registry.clone())));
    row("layer for reqwest", 1, 0.0, fetching(client()), ours, Vec::new());
}

pub fn run() {
    if !wants_group("layer") {
        return;
    }
    let registry = Registry::default();
    let all = [ORIGIN, "healthy", "failing", "open"].map(|name| registry.get(name).unwrap());
    learn(&all);
    let [origin, healthy, failing, open] = all;
    open.reconfigure(&Options::new().open_for(HOUR)).unwrap();
    open.trip();
    any_service("layer", 2.0, healthy, 1);
    any_service("layer, 3 in 4 fail", 1.0, failing, 4);
    any_service("layer, rejection", 1.0, open, usize::MAX);

    let by_origin = BreakerLayer::new(registry.clone());
    let by_target = by_origin.clone().target(ORIGIN).unwrap();
    http("layer for HTTP", &by_origin, || text(StatusCode::OK));
    http("layer for HTTP, one target", &by_target, || text(StatusCode::OK));
    http("layer for gRPC", &by_target, grpc_reply);
    middleware(&registry);
    assert_eq!((origin.stats().failures, origin.stats().ignored, registry.len()), (0, 0, 4));
}
