//! The tower layers and the reqwest middleware.
#![cfg(feature = "tower")]

mod cases;
mod grpc;
mod guard;
#[cfg(feature = "reqwest-middleware")]
mod middleware;

use std::time::Duration;

use caudao::tower::BreakerLayer;
use caudao::{ManualClock, Options, Registry};
use http::{Request, Response};
use http_body_util::BodyExt;
use tower::{BoxError, Layer, ServiceBuilder, ServiceExt, service_fn};

async fn ok(_: Request<()>) -> Result<Response<String>, BoxError> {
    Ok(Response::new("hello".to_owned()))
}

#[tokio::test]
async fn a_key_chooses_the_breaker_or_none() {
    let layer = BreakerLayer::default().key(|request| request.uri.query().map(str::to_owned));
    for url in ["/?acme", "/?", "/"] {
        let request = Request::get(url).body(()).unwrap();
        layer.layer(service_fn(ok)).oneshot(request).await.unwrap();
    }
    assert_eq!(layer.registry().len(), 1);
    assert_eq!(layer.registry().get("acme").unwrap().stats().successes, 1);
}

#[tokio::test]
async fn a_rejection_from_beneath_is_ignored() {
    let [outer, inner] = [(); 2].map(|()| BreakerLayer::default());
    inner.registry().get("http://db:80").unwrap().trip();
    let stack =
        ServiceBuilder::new().layer(&outer).map_err(|error: caudao::Error<_>| error.flatten());
    let request = Request::get("http://db/").body(()).unwrap();
    assert!(stack.layer(inner).service_fn(ok).oneshot(request).await.is_err());
    assert_eq!(outer.registry().get("http://db:80").unwrap().stats().ignored, 1);
}

#[tokio::test]
async fn a_body_that_is_read_to_its_end_reports_while_it_is_still_held() {
    let layer = BreakerLayer::default();
    let request = Request::get("http://db/").body(()).unwrap();
    let mut response = layer.layer(service_fn(ok)).oneshot(request).await.unwrap();
    let successes = || layer.registry().get("http://db:80").unwrap().stats().successes;
    assert_eq!(successes(), 0);
    response.frame().await.unwrap().unwrap();
    assert_eq!(successes(), 1);
}

#[tokio::test]
async fn it_is_ready_only_when_the_inner_service_is() {
    let inner = tower::service_fn(ok);
    let mut waiting = tower::Layer::layer(&BreakerLayer::default(), Busy(inner));
    let mut context = std::task::Context::from_waker(std::task::Waker::noop());
    assert!(tower::Service::<Request<()>>::poll_ready(&mut waiting, &mut context).is_pending());
    assert!(format!("{:?}", BreakerLayer::default()).starts_with("BreakerLayer"));
}

#[derive(Clone)]
struct Busy<S>(S);

impl<S: tower::Service<Request<()>>> tower::Service<Request<()>> for Busy<S> {
    type Response = S::Response;
    type Error = S::Error;
    type Future = S::Future;

    fn poll_ready(
        &mut self,
        _: &mut std::task::Context<'_>,
    ) -> std::task::Poll<Result<(), S::Error>> {
        std::task::Poll::Pending
    }

    fn call(&mut self, request: Request<()>) -> S::Future {
        self.0.call(request)
    }
}

#[tokio::test]
async fn the_body_still_tells_its_length() {
    use http_body::Body;

    for text in ["", "tea"] {
        let answer = move |_| async move { Ok::<_, BoxError>(Response::new(text.to_owned())) };
        let request = Request::get("http://service/").body(()).unwrap();
        let response = BreakerLayer::default().layer(service_fn(answer)).oneshot(request).await;
        let body = response.unwrap().into_body();
        assert_eq!(body.size_hint().exact(), Some(text.len() as u64));
        assert_eq!(body.is_end_stream(), text.is_empty());
    }
}

fn request() -> Request<()> {
    Request::get("http://service/").body(()).unwrap()
}

#[tokio::test]
async fn a_rejection_by_a_layer_beneath_is_not_a_failure() {
    let clock = ManualClock::new();
    let [outer, inner] =
        [(); 2].map(|()| Registry::new(Options::new().clock(clock.clone())).unwrap());
    let breaker = |registry: &Registry| registry.get("http://service:80").unwrap();
    let stacked = |inner: &Registry| {
        let service =
            service_fn(|_| async { Ok::<_, std::io::Error>(Response::new(String::new())) });
        BreakerLayer::new(outer.clone()).layer(BreakerLayer::new(inner.clone()).layer(service))
    };
    breaker(&inner).trip();
    assert!(stacked(&inner).oneshot(request()).await.is_err());
    assert_eq!((breaker(&outer).stats().failures, breaker(&outer).stats().ignored), (0, 1));

    // With one breaker in both, its probe is rejected beneath, and passes.
    breaker(&outer).trip();
    clock.advance(Duration::from_secs(3));
    assert!(stacked(&outer).oneshot(request()).await.is_err());
    assert!(stacked(&outer).oneshot(request()).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn above_a_full_limit_an_open_circuit_rejects_at_once_and_a_closed_one_waits() {
    let layer = BreakerLayer::default();
    let breaker = layer.registry().get("http://service:80").unwrap();
    layer.registry().get("http://other:80").unwrap().force_open();
    let second = Duration::from_secs(1);
    let client =
        ServiceBuilder::new().layer(layer).concurrency_limit(1).service_fn(move |_| async move {
            tokio::time::sleep(second).await;
            Ok::<_, std::io::Error>(Response::new(String::new()))
        });
    let start = tokio::time::Instant::now();
    let get = || async { (client.clone().oneshot(request()).await.is_ok(), start.elapsed()) };
    assert_eq!(tokio::join!(get(), get()), ((true, second), (true, 2 * second)));

    let when_open = async { (breaker.trip(), get().await).1 };
    assert_eq!(tokio::join!(biased; get(), when_open), ((true, 3 * second), (false, 2 * second)));
}

#[tokio::test]
async fn requests_that_name_no_origin_share_a_breaker_for_each_service() {
    let layer = BreakerLayer::default();
    let dead = layer.layer(service_fn(|_| async { Err::<Response<String>, _>("down") }));
    let relative = || Request::get("/orders").body(()).unwrap();
    for attempt in 0..7 {
        let error = dead.clone().oneshot(relative()).await.unwrap_err();
        assert_eq!(error.is_rejected(), attempt >= 5);
    }
    assert!(layer.layer(service_fn(ok)).oneshot(relative()).await.is_ok());
    assert_eq!(layer.registry().len(), 2);
}

#[tokio::test]
async fn a_target_guards_every_request() {
    assert!(BreakerLayer::default().target("").is_err());
    let layer = BreakerLayer::default().target("orders").unwrap();
    layer.registry().get("orders").unwrap().trip();
    assert!(layer.layer(service_fn(ok)).oneshot(request()).await.unwrap_err().is_rejected());
    assert_eq!(layer.registry().len(), 1);
}
