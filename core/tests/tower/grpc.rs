//! gRPC's replies, frame by frame. `clients/grpc.rs` has tonic's client and a real server.

use caudao::tower::BreakerLayer;
use caudao::{ManualClock, Options, Registry, Stats};
use http::{HeaderMap, Request, Response};
use http_body_util::BodyExt;
use tower::{BoxError, Layer, ServiceExt, service_fn};

type Headers = &'static [(&'static str, &'static str)];

fn map(headers: Headers) -> HeaderMap {
    headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
}

fn layer() -> BreakerLayer {
    let options = Options::new().consecutive_failures(1).clock(ManualClock::new());
    BreakerLayer::new(Registry::new(options).unwrap()).target("orders").unwrap()
}

fn request() -> Request<()> {
    Request::post("/orders/Get").header("content-type", "application/grpc").body(()).unwrap()
}

async fn after(headers: Headers, trailers: Option<Headers>) -> Stats {
    let reply = |_| async {
        let trailers = std::future::ready(trailers.map(map).map(Ok));
        let mut response = Response::new("item".to_owned().with_trailers(trailers));
        *response.headers_mut() = map(&[("content-type", "application/grpc+proto")]);
        response.headers_mut().extend(map(headers));
        Ok::<_, BoxError>(response)
    };
    let layer = layer();
    layer.layer(service_fn(reply)).oneshot(request()).await.unwrap().collect().await.unwrap();
    layer.registry().get("orders").unwrap().stats()
}

#[tokio::test]
async fn the_status_decides_in_the_headers_or_the_trailers() {
    let cases: [(Headers, _); 7] = [
        (&[("grpc-status", "0")], (1, 0)),
        (&[("grpc-status", "5")], (1, 0)),
        (&[("grpc-status", "14")], (0, 1)),
        (&[("grpc-status", "99")], (0, 1)),
        (&[("grpc-status", "fine")], (0, 1)),
        (&[("grpc-status", "1")], (0, 0)),
        (&[("grpc-status", "1"), ("grpc-message", "Timeout%20expired")], (0, 1)),
    ];
    for (status, counts) in cases {
        for stats in [after(status, None).await, after(&[], Some(status)).await] {
            assert_eq!((stats.successes, stats.failures), counts, "{status:?}");
        }
    }
}

#[tokio::test]
async fn no_status_is_a_failure_and_a_pushback_is_a_hint() {
    assert_eq!([after(&[], None).await.failures, after(&[], Some(&[])).await.failures], [1, 1]);
    let stats = after(&[("grpc-status", "14"), ("grpc-retry-pushback-ms", "20000")], None).await;
    assert!(stats.explanation.unwrap().to_string().ends_with("with gRPC UNAVAILABLE"));
    assert_eq!(stats.retry_after.unwrap().as_secs(), 20);
}

#[cfg(feature = "tonic")]
#[tokio::test]
async fn a_rejection_is_unavailable_to_tonic() {
    let layer = layer();
    let breaker = layer.registry().get("orders").unwrap();
    breaker.force_open();
    let error = layer.layer(service_fn(crate::ok)).oneshot(request()).await.unwrap_err();
    let by_call = breaker.call(|| tonic::Result::<()>::Ok(())).unwrap_err();
    for status in [tonic::Status::from_error(error.into()), by_call.into()] {
        assert_eq!(status.code(), tonic::Code::Unavailable);
        assert!(status.message().starts_with(r#"circuit "orders" is forced open"#));
        assert!(caudao::is_rejection(&status));
    }
}
