//! Replays the shared HTTP cases, here with hyper.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use caudao::tower::BreakerLayer;
use caudao::{CallError, ManualClock, Options, Registry};
use http::{Request, Response};
use http_body_util::BodyExt;
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpSocket;
use tokio::sync::Notify;
use tower::{ServiceBuilder, ServiceExt};
use tower_http::{follow_redirect::FollowRedirectLayer, timeout::ResponseBodyTimeoutLayer};

/// Gives the server's address, and a signal for when it has a request.
pub fn serve(script: &Value, other: &str) -> (String, Arc<Notify>) {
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

/// `send` makes one request through a client that is guarded by the registry and has the timeout.
pub async fn replay<B: http_body::Body<Error: std::fmt::Debug>, E: CallError<K>, K>(
    case: &Value,
    send: impl AsyncFn(Registry, &str, Duration) -> Result<Response<B>, E>,
) -> Value {
    let clock = ManualClock::new();
    let options = Options::new().count_throttling(case["options"]["count_throttling"].as_bool());
    let registry = Registry::new(options.consecutive_failures(1).clock(clock.clone())).unwrap();
    let (other, _) = serve(&case["other_server"], "");
    let (address, asked) = serve(&case["server"], &format!("http://{other}"));
    let wish = &case["client"];
    let url = wish["url"].as_str().unwrap_or("http://{address}/").replace("{address}", &address);
    let timeout = Duration::from_secs_f64(wish["timeout"].as_f64().unwrap_or(60.0));
    let get = || send(registry.clone(), &url, timeout);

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
        let rejected = get().await.err().unwrap().rejection().unwrap().to_string();
        assert!(!rejected.contains("hunter2"), "{rejected}");
        if seen["status"].is_number() && seen["status"] != 200 {
            assert!(rejected.contains(&format!("with HTTP {};", seen["status"])), "{rejected}");
        }
    }
    seen
}

pub fn cases() -> Vec<Value> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/http/cases.json");
    let cases: Vec<Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert!(!cases.is_empty());
    cases
}

#[tokio::test]
async fn shared_cases() {
    let send = async |registry, url: &str, timeout| {
        let client = ServiceBuilder::new()
            .layer(FollowRedirectLayer::new())
            .layer(BreakerLayer::new(registry))
            .timeout(timeout)
            .layer(ResponseBodyTimeoutLayer::new(timeout))
            .service(Client::builder(TokioExecutor::new()).build_http());
        client.oneshot(Request::get(url).body(String::new()).unwrap()).await
    };
    for case in &cases() {
        assert_eq!(replay(case, &send).await, case["expect"], "{}", case["name"]);
    }
}

/// A body whose source fails with the error of a dead service.
pub struct BrokenUpload;

impl http_body::Body for BrokenUpload {
    type Data = &'static [u8];
    type Error = io::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<io::Result<http_body::Frame<Self::Data>>>> {
        Poll::Ready(Some(Err(io::ErrorKind::ConnectionReset.into())))
    }
}

#[tokio::test]
async fn an_upload_whose_source_fails_is_ignored() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (origin, layer) =
        (format!("http://{}", silent.local_addr().unwrap()), BreakerLayer::default());
    let hyper = Client::builder(TokioExecutor::new()).build_http();
    let client = ServiceBuilder::new().layer(&layer).service(hyper);
    assert!(client.oneshot(Request::post(&origin).body(BrokenUpload).unwrap()).await.is_err());
    assert_eq!(layer.registry().get(&origin).unwrap().stats().ignored, 1);
}
