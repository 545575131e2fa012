//! The middleware, with reqwest.

use std::time::Duration;

use caudao::{Breaker, BreakerMiddleware};
use reqwest_middleware::{ClientBuilder, ClientWithMiddleware};
use serde_json::json;

use crate::cases::{BrokenUpload, cases, replay, serve};

fn client(middleware: BreakerMiddleware) -> ClientWithMiddleware {
    let reqwest = reqwest::Client::builder().no_proxy().build().unwrap();
    ClientBuilder::new(reqwest).with(middleware).build()
}

fn answering(answer: &str, then: &str) -> String {
    format!("http://{}/tea?cups=2", serve(&json!({"send": answer, "then": then}), "").0)
}

#[tokio::test]
async fn shared_cases() {
    let send = async |registry, url: &str, timeout| {
        let request = client(BreakerMiddleware::new(registry)).get(url).timeout(timeout);
        request.send().await.map(http::Response::from)
    };
    for mut case in cases() {
        // It does not see each hop of a redirect.
        if case["other_server"].is_object() {
            case["expect"]["other_outcome"] = "ignored".into();
        }
        assert_eq!(replay(&case, &send).await, case["expect"], "{}", case["name"]);
    }
}

#[tokio::test]
async fn a_response_and_its_errors_stay_as_they_were() {
    let url = answering("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ntea", "hang");
    let request = client(BreakerMiddleware::default()).get(&url).timeout(Duration::from_secs(2));
    let response = request.send().await.unwrap();
    assert_eq!((response.url().as_str(), response.content_length()), (&*url, Some(9)));
    assert!(response.remote_addr().is_some());

    tokio::time::pause();
    let error = response.bytes().await.unwrap_err();
    assert!(error.is_timeout() && caudao::is_failure(&error), "{error:?}");
}

#[tokio::test]
async fn a_key_chooses_the_breaker_and_an_outer_one_reads_the_errors() {
    let middleware = BreakerMiddleware::default().key(|it| it.url().query().map(str::to_owned));
    let (client, outer) = (client(middleware.clone()), Breaker::builder("outer").build().unwrap());
    let url = answering("HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n", "close");
    let get = || async {
        reqwest_middleware::Result::Ok(client.get(&url).send().await?.error_for_status()?)
    };
    assert!(outer.call_async(get()).await.is_err());

    middleware.registry().get("cups=2").unwrap().trip();
    assert!(outer.call_async(get()).await.is_err());
    assert_eq!((outer.stats().successes, outer.stats().ignored), (1, 1));
}

#[tokio::test]
async fn an_upload_whose_source_fails_is_ignored() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (origin, middleware) =
        (format!("http://{}", silent.local_addr().unwrap()), BreakerMiddleware::default());
    let request = client(middleware.clone()).post(&origin).body(reqwest::Body::wrap(BrokenUpload));
    assert!(request.send().await.is_err());
    assert_eq!(middleware.registry().get(&origin).unwrap().stats().ignored, 1);
}
