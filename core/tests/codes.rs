//! How a plain breaker finds a status or a code in an error. `clients` has the slower cases.

use std::error::Error as StdError;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use caudao::Outcome::{Failure, Ignore, RetryAfter, Success, Throttled};
use caudao::{Breaker, CallError, Code, Coded, ManualClock, Outcome, is_failure};

const HINT: Duration = Duration::from_secs(20);

#[derive(Debug, Default)]
struct Reply {
    status: Option<u16>,
    code: Option<Code<'static>>,
    hint: Option<Duration>,
    cause: Option<Box<dyn StdError + Send + Sync>>,
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

impl StdError for Reply {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        self.cause.as_deref().map(|cause| cause as _)
    }
}

impl Coded for Reply {
    fn http_status(&self) -> Option<u16> {
        self.status
    }

    fn error_code(&self) -> Option<Code<'_>> {
        self.code
    }

    fn retry_after(&self) -> Option<Duration> {
        self.hint
    }
}

fn status(status: u16) -> Reply {
    caudao::register::<Reply>();
    Reply { status: Some(status), ..Reply::default() }
}

fn breaker() -> Breaker {
    Breaker::builder("service").consecutive_failures(1).clock(ManualClock::new()).build().unwrap()
}

#[track_caller]
fn assert_counts<Kind>(error: impl CallError<Kind>, outcome: Outcome) {
    assert_eq!(error.outcome(), outcome, "{error:?}");
    let (breaker, is_failure) = (breaker(), is_failure(&error));
    assert!(breaker.call(|| Err::<(), _>(error)).is_err());
    let stats = breaker.stats();
    assert_eq!((stats.successes == 1, stats.failures == 1), (outcome == Success, is_failure));
    assert_eq!(stats.retry_after == Some(HINT), outcome == RetryAfter(HINT));
}

#[track_caller]
fn assert_counts_in_any_wrapping<E>(error: impl Fn() -> E, outcome: Outcome)
where
    E: StdError + Send + Sync + 'static,
{
    assert_counts(error(), outcome);
    assert_counts(Box::new(error()), outcome);
    assert_counts(Arc::new(error()), outcome);
    assert_counts(Box::<dyn StdError>::from(error()), outcome);
    assert_counts(io::Error::other(error()), outcome);
    assert_counts(anyhow::Error::from(error()).context("loading"), outcome);
    assert_counts(Reply { cause: Some(error().into()), ..Reply::default() }, outcome);
    assert_counts(caudao::Error::Inner(error()), outcome);
    assert_counts(caudao::Error::Inner(anyhow::Error::from(error())), outcome);
}

#[cfg(feature = "tower")]
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct Transparent<E>(E);

#[test]
fn a_registered_error_is_judged_by_its_status_and_gives_its_hint() {
    for (number, hint, outcome) in [
        (200, None, Failure),
        (403, None, Success),
        (403, Some(HINT), Throttled(Some(HINT))),
        (429, None, Throttled(None)),
        (503, Some(HINT), RetryAfter(HINT)),
    ] {
        assert_counts_in_any_wrapping(|| Reply { hint, ..status(number) }, outcome);
    }
}

#[test]
fn a_known_code_says_more_than_a_status() {
    for (code, number, outcome) in [
        (Code::Grpc(5), 500, Success),
        (Code::Grpc(1), 500, Ignore),
        (Code::Grpc(-1), 500, Failure),
        (Code::SqlState("23505"), 500, Success),
        (Code::MySql(1062), 500, Success),
        (Code::Sqlite(2067), 500, Success),
        (Code::Redis("WRONGTYPE"), 500, Success),
        (Code::Aws("SlowDown"), 503, Throttled(None)),
        (Code::Aws("NoSuchKey"), 404, Success),
    ] {
        assert_counts(Reply { code: Some(code), ..status(number) }, outcome);
    }
    assert_eq!(Code::Aws("NoSuchKey").outcome(), Failure);
}

#[test]
fn an_answer_does_not_hide_the_network() {
    let caused_by = |kind| Reply { cause: Some(io::Error::from(kind).into()), ..status(404) };
    assert_counts(caused_by(io::ErrorKind::ConnectionRefused), Failure);
    assert_counts(caused_by(io::ErrorKind::NotFound), Success);
    assert_counts(io::Error::new(io::ErrorKind::TimedOut, status(404)), Failure);
}

#[test]
fn a_rejection_is_no_failure_and_an_unknown_error_is() {
    let open = breaker();
    open.trip();
    assert_counts(open.acquire().unwrap_err(), Ignore);
    assert_counts(io::Error::from(open.acquire().unwrap_err()), Ignore);
    assert_counts(open.call(|| anyhow::Ok(())).unwrap_err(), Ignore);
    assert_counts_in_any_wrapping(|| fmt::Error, Failure);
    assert_counts("404", Failure);
}

#[test]
fn a_classifier_comes_before_the_tables() {
    let breaker = breaker();
    assert!(breaker.call_with(|_| Failure, || Err::<(), _>(status(404))).is_err());
    assert_eq!(breaker.stats().failures, 1);
}

#[cfg(feature = "tokio")]
#[tokio::test(start_paused = true)]
async fn a_failing_or_throttled_value_is_retried_after_its_hint() {
    let breaker = Breaker::builder("service").build().unwrap();
    let attempts = breaker.attempts().retries(2).retry_delay(Duration::ZERO).unwrap();
    for (statuses, waits) in [([503, 429, 200], 2), ([429, 503, 502], 2), ([404, 0, 0], 0)] {
        let (start, mut next) = (tokio::time::Instant::now(), statuses.into_iter());
        let get = || {
            let reply = Reply { hint: Some(HINT), ..status(next.next().unwrap()) };
            async { io::Result::Ok(reply) }
        };
        let last = attempts.call_with(caudao::by_status, get).await.unwrap();
        assert_eq!((last.status, start.elapsed()), (Some(statuses[waits]), HINT * waits as u32));
    }
    let stats = breaker.stats();
    assert_eq!((stats.successes, stats.failures, stats.ignored), (2, 3, 2));
}

#[cfg(feature = "tonic")]
#[test]
fn tonic_statuses() {
    use tonic::Status;

    assert_counts_in_any_wrapping(|| Status::not_found(""), Success);
    assert_counts(Status::unavailable(""), Failure);
    assert_counts(Status::cancelled(""), Ignore);
    assert_counts(Status::from_error(tonic::TimeoutExpired(()).into()), Failure);

    let mut lost = Status::cancelled("operation was canceled");
    lost.set_source(Arc::new(fmt::Error));
    assert_counts(lost.clone(), Failure);
    assert_counts(Transparent(lost), Failure);
    assert_counts(Transparent(Status::cancelled("Timeout expired")), Failure);
    for code in (2..=16).map(tonic::Code::from) {
        for message in ["", "one, two"] {
            let status = || Status::new(code, message);
            assert_counts_in_any_wrapping(|| Transparent(status()), status().outcome());
        }
    }

    for (pushback, hint) in [("20000", Some(HINT)), ("-1", None)] {
        let mut full = Status::resource_exhausted("");
        full.metadata_mut().insert("grpc-retry-pushback-ms", pushback.parse().unwrap());
        assert_counts(full, Throttled(hint));
    }
}

#[cfg(all(feature = "reqwest", feature = "tower"))]
#[test]
fn reqwest_statuses_and_responses() {
    let response = |status: u16| {
        http::Response::builder().status(status).header("Retry-After", "20").body("").unwrap()
    };
    for (status, as_error, as_response) in [
        (404, Success, Success),
        (429, Throttled(None), Throttled(Some(HINT))),
        (503, Failure, RetryAfter(HINT)),
    ] {
        let theirs = || reqwest::Response::from(response(status));
        assert_counts_in_any_wrapping(|| theirs().error_for_status().unwrap_err(), as_error);
        let hidden = || Transparent(theirs().error_for_status().unwrap_err());
        assert_counts_in_any_wrapping(hidden, as_error);
        assert_eq!(caudao::by_status(&io::Result::Ok(theirs())), as_response);
        assert_eq!(caudao::by_status(&io::Result::Ok(response(status))), as_response);
    }
}

#[cfg(all(feature = "reqwest", feature = "tower"))]
#[tokio::test]
async fn reqwest_tells_the_callers_own_doing_from_a_dead_service() {
    use http_body_util::Limited;

    let client = reqwest::Client::builder().no_proxy().timeout(HINT).build().unwrap();
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap());
    let broken = Limited::new("tea".to_owned(), 1);
    for (request, outcome) in [
        (client.get("no URL"), Ignore),
        (client.get(url.replace("http", "htp")), Ignore),
        (client.get(&url).header("line\nbreak", ""), Ignore),
        (client.post(&url).body(reqwest::Body::wrap(broken)), Ignore),
        (client.get(&url).timeout(Duration::from_millis(1)), Failure),
    ] {
        let error = request.send().await.unwrap_err();
        assert_eq!(error.outcome(), outcome, "{error:?}");
        assert_counts(Transparent(error), outcome);
    }
}
