//! Replays the shared HTTP cases with hyper.
#![cfg(feature = "tower")]

use std::sync::Arc;
use std::time::Duration;

use caudao::tower::BreakerLayer;
use caudao::{ManualClock, Options, Registry};
use http::{Request, Response};
use http_body_util::BodyExt;
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpSocket;
use tokio::sync::Notify;
use tower::{BoxError, Layer, ServiceBuilder, ServiceExt, service_fn};
use tower_http::{follow_redirect::FollowRedirectLayer, timeout::ResponseBodyTimeoutLayer};

/// Gives the server's address, and a signal for when it has a request.
fn serve(script: &Value, other: &str) -> (String, Arc<Notify>) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let (address, asked) = (socket.local_addr().unwrap().to_string(), Arc::new(Notify::new()));
    let answer = script["send"].as_str().unwrap_or("").replace("{other}", other);
    let (then, signal) = (script["then"].clone(), asked.clone());
    let listener = if then == "refuse" { Err(socket) } else { Ok(socket.listen(1).unwrap()) };
    tokio::spawn(async move {
        let Ok(listener) = &listener else { return std::future::pending().await };
        let (mut stream, _) = listener.accept().await.unwrap();
        let mut request = Vec::new();
        while !request.ends_with(b"\r\n\r\n") {
            request.push(stream.read_u8().await.unwrap());
        }
        signal.notify_one();
        stream.write_all(answer.as_bytes()).await.unwrap();
        match then.as_str() {
            Some("hang") => std::future::pending().await,
            Some("reset") => stream.set_zero_linger().unwrap(),
            _ => {}
        }
    });
    (address, asked)
}

fn outcome(registry: &Registry, address: &str) -> &'static str {
    let stats = registry.get(&format!("http://{address}")).unwrap().stats();
    match (stats.successes, stats.failures) {
        (0, 0) => "ignored",
        (1, 0) => "success",
        (0, 1) => "failure",
        _ => "more than one",
    }
}

async fn replay(case: &Value) -> Value {
    let clock = ManualClock::new();
    let options = Options::new().count_throttling(case["options"]["count_throttling"].as_bool());
    let registry = Registry::new(options.consecutive_failures(1).clock(clock.clone())).unwrap();
    let (other, _) = serve(&case["other_server"], "");
    let (address, asked) = serve(&case["server"], &format!("http://{other}"));
    let wish = &case["client"];
    let url = wish["url"].as_str().unwrap_or("http://{address}/").replace("{address}", &address);
    let timeout = Duration::from_secs_f64(wish["timeout"].as_f64().unwrap_or(60.0));
    let client = ServiceBuilder::new()
        .layer(FollowRedirectLayer::new())
        .layer(BreakerLayer::new(registry.clone()))
        .timeout(timeout)
        .layer(ResponseBodyTimeoutLayer::new(timeout))
        .service(Client::builder(TokioExecutor::new()).build_http());
    let get = || client.clone().oneshot(Request::get(&url).body(String::new()).unwrap());

    let mut seen = json!({});
    let cancel = async {
        let Some(seconds) = wish["cancel_after"].as_u64() else {
            return std::future::pending().await;
        };
        asked.notified().await;
        clock.advance(Duration::from_secs(seconds));
    };
    tokio::select! {
        () = cancel => seen["error"] = "cancelled".into(),
        response = get() => match response {
            Err(_) => seen["error"] = "request".into(),
            Ok(response) => {
                seen["status"] = response.status().as_u16().into();
                let mut body = Box::pin(response.into_body());
                match wish["read"].as_str() {
                    Some("nothing") => {}
                    Some("first_chunk") => drop(body.frame().await.unwrap().unwrap()),
                    _ => match body.collect().await {
                        Ok(all) => seen["body"] = str::from_utf8(&all.to_bytes()).unwrap().into(),
                        Err(_) => seen["error"] = "body".into(),
                    },
                }
            }
        },
    }

    assert!(registry.iter().all(|breaker| !breaker.name().contains("hunter2")));
    seen["outcome"] = outcome(&registry, &address).into();
    if case["other_server"].is_object() {
        seen["other_outcome"] = outcome(&registry, &other).into();
    }
    if let Some(left) = registry.get(&format!("http://{address}")).unwrap().stats().retry_after {
        seen["open_for"] = serde_json::from_str(&left.as_secs_f64().to_string()).unwrap();
        assert!(get().await.is_err_and(|error| error.is_rejected()));
    }
    seen
}

#[tokio::test]
async fn shared_cases() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/http/cases.json");
    let cases: Vec<Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert!(!cases.is_empty());
    for case in &cases {
        assert_eq!(replay(case).await, case["expect"], "{}", case["name"]);
    }
}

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
