//! Replays `tests/clients` with reqwest, tonic, and redis as a client that a user registers.

mod grpc;
mod operating;

use std::fmt;
use std::time::Duration;

use bytes::{Buf, BufMut, Bytes};
use caudao::{Breaker, CallError, Code, Coded, Outcome};
use serde_json::Value;
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::transport::{Channel, Endpoint};
use tonic::{Request, Status};

fn cases(protocol: &str) -> Vec<Value> {
    let path = std::env::var("CAUDAO_CLIENTS").expect("run `make test-clients-core`");
    let mut cases: Vec<Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    cases.retain(|case| case["protocol"] == protocol);
    assert!(!cases.is_empty());
    cases
}

fn url(case: &Value) -> String {
    format!("http://127.0.0.1:{}/", case["port"])
}

/// Only a call that hangs is given little time, so that a busy machine fails no other.
fn timeout(case: &Value) -> Duration {
    Duration::from_millis(if case["situation"] == "hung" { 200 } else { 20_000 })
}

type Classifier<T, E> = fn(&Result<T, E>) -> Outcome;

async fn check_with<T, E: CallError<K>, K, F: Future<Output = Result<T, E>>>(
    case: &Value,
    classifier: Option<Classifier<T, E>>,
    call: impl FnMut() -> F,
) -> Result<T, caudao::Error<E>> {
    let breaker = Breaker::builder("service").build().unwrap();
    let attempts = breaker.attempts().retries(1).retry_delay(Duration::ZERO).unwrap();
    let result = match classifier {
        Some(classifier) => attempts.call_with(classifier, call).await,
        None => attempts.call(call).await,
    };
    let expected = match case["verdict"].as_str().unwrap() {
        "success" | "answer" => (1, 0, 0),
        "failure" => (0, 2, 0),
        _ => (0, 0, 2),
    };
    let (stats, error) = (breaker.stats(), result.as_ref().err());
    assert_eq!((stats.successes, stats.failures, stats.ignored), expected, "{case}: {error:?}");
    result
}

async fn check<T, E: CallError<K>, K, F: Future<Output = Result<T, E>>>(
    case: &Value,
    call: impl FnMut() -> F,
) {
    let result = check_with(case, None, call).await;
    assert_eq!(result.is_ok(), case["verdict"] == "success", "{case}");
}

#[tokio::test]
async fn reqwest_errors_and_responses() {
    for case in &cases("http") {
        let client = reqwest::Client::builder().no_proxy().timeout(timeout(case)).build().unwrap();
        let send = || client.get(url(case)).send();
        let read = || async { send().await?.error_for_status()?.bytes().await };
        check(case, read).await;
        check(case, || async { anyhow::Context::context(read().await, "loading") }).await;
        // A response is judged at its headers.
        if case["situation"] != "cut off midway" {
            let result = check_with(case, Some(caudao::by_status), send).await;
            let is_silent = case["situation"] == "refused" || case["situation"] == "hung";
            assert_eq!(result.is_err(), is_silent, "{case}");
        }
    }
}

#[tokio::test]
async fn blocking_reqwest() {
    for case in &cases("http") {
        let read = || {
            let client = reqwest::blocking::Client::builder().no_proxy().timeout(timeout(case));
            client.build()?.get(url(case)).send()?.error_for_status()?.bytes()
        };
        // That client refuses to run on an async thread.
        check(case, || async { std::thread::scope(|scope| scope.spawn(read).join().unwrap()) })
            .await;
    }
}

#[test]
fn a_blocking_upload_whose_source_fails_is_ignored() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let client = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
    // A folder opens, and then cannot be read.
    let body = reqwest::blocking::Body::new(std::fs::File::open(".").unwrap());
    let request = client.post(format!("http://{}", silent.local_addr().unwrap())).body(body);
    let error = request.send().unwrap_err();
    assert_eq!(error.outcome(), Outcome::Ignore, "{error:?}");
}

/// Messages are plain bytes.
struct Raw;

impl Codec for Raw {
    type Encode = String;
    type Decode = Bytes;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for Raw {
    type Item = String;
    type Error = Status;

    fn encode(&mut self, message: String, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        buffer.put_slice(message.as_bytes());
        Ok(())
    }
}

impl Decoder for Raw {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining())))
    }
}

async fn connect(case: &Value) -> (tonic::client::Grpc<Channel>, Request<String>) {
    let mut client =
        tonic::client::Grpc::new(Endpoint::try_from(url(case)).unwrap().connect_lazy());
    client.ready().await.unwrap();
    let mut request = Request::new(case["request"].as_str().unwrap().to_owned());
    request.set_timeout(timeout(case));
    (client, request)
}

#[tokio::test]
async fn tonic_calls_and_streams() {
    for case in &cases("grpc") {
        let get = || async {
            let (mut client, request) = connect(case).await;
            client.unary(request, "/s/Get".parse().unwrap(), Raw).await
        };
        check(case, get).await;
        let watch = || async {
            let (mut client, request) = connect(case).await;
            let reply = client.server_streaming(request, "/s/Watch".parse()?, Raw).await?;
            let mut messages = reply.into_inner();
            while messages.message().await?.is_some() {}
            Ok::<_, Box<dyn std::error::Error>>(())
        };
        check(case, watch).await;
    }
}

#[derive(Debug)]
struct CacheError(redis::RedisError);

impl fmt::Display for CacheError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for CacheError {}

impl Coded for CacheError {
    fn error_code(&self) -> Option<Code<'_>> {
        self.0.code().map(Code::Redis)
    }
}

#[tokio::test]
async fn redis_through_a_registered_error() {
    caudao::register::<CacheError>();
    for case in &cases("redis") {
        let words: Vec<String> = serde_json::from_value(case["request"].clone()).unwrap();
        let send = || {
            let client = redis::Client::open(url(case).replace("http", "redis"))?;
            let mut connection = client.get_connection_with_timeout(timeout(case))?;
            connection.set_read_timeout(Some(timeout(case)))?;
            redis::Cmd::new().arg(&words).query::<redis::Value>(&mut connection)
        };
        check(case, || async { send().map_err(CacheError) }).await;
    }
}
