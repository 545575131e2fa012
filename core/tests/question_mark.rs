//! `?` with anyhow, thiserror and boxed errors.

use std::io;

use anyhow::Context;
use caudao::{Breaker, CallError, Coded, Error, Registry, Rejected, is_failure, is_rejection};

type BoxError = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
#[error("query failed")]
struct Query(#[source] io::Error);

#[derive(Debug, thiserror::Error)]
enum App {
    #[error(transparent)]
    Rejected(#[from] Rejected),
    #[error(transparent)]
    Query(#[from] Error<Query>),
    #[error("loading")]
    Any(#[from] Error<anyhow::Error>),
}

fn breaker() -> Breaker {
    Breaker::builder("db").build().unwrap()
}

fn forced_open() -> Breaker {
    let breaker = breaker();
    breaker.force_open();
    breaker
}

fn query() -> Result<(), Query> {
    Err(Query(io::Error::other("refused")))
}

fn printed(work: impl FnOnce() -> anyhow::Result<()>) -> String {
    format!("{:#}", work().unwrap_err())
}

#[test]
fn every_message_is_printed_once() {
    let (db, replicas) = (breaker(), Registry::default());
    let whole = "query failed: refused";
    assert_eq!(printed(|| Ok(db.call(query)?)), whole);
    assert_eq!(printed(|| Ok(db.call(|| anyhow::Ok(query()?))?)), whole);
    assert_eq!(printed(|| Ok(db.call(|| query().map_err(BoxError::from))?)), whole);
    assert_eq!(printed(|| Ok(breaker().call(|| breaker().call(query))?)), whole);
    assert_eq!(printed(|| Ok(breaker().call(query).map_err(App::from)?)), whole);
    assert_eq!(printed(|| Ok(db.call(|| Err("down".to_owned()))?)), "down");

    let loading = format!("loading: {whole}");
    assert_eq!(printed(|| breaker().call(query).context("loading")), loading);
    assert_eq!(printed(|| Ok(breaker().call(|| Ok(query()?)).map_err(App::Any)?)), loading);

    let exhausted = printed(|| Ok(replicas.failover(&["a"], |_| anyhow::Ok(query()?))?));
    assert_eq!(exhausted, format!(r#"no key answered: "a" (anyhow::Error): {whole}"#));
    let rejected = printed(|| Ok(forced_open().call(query)?));
    assert_eq!(
        rejected,
        r#"circuit "db" is forced open: it was opened by hand: the call was not made"#
    );
}

#[test]
fn a_box_and_an_io_error_take_it() {
    let boxed = || Ok::<_, BoxError>(breaker().call(|| query().map_err(BoxError::from))?);
    assert_eq!(boxed().unwrap_err().source().unwrap().to_string(), "refused");

    let read = |db: Breaker| io::Result::Ok(db.call(|| std::fs::read("no such file"))?);
    assert_eq!(read(breaker()).unwrap_err().kind(), io::ErrorKind::NotFound);
    assert!(is_rejection(&read(forced_open()).unwrap_err()));
}

#[test]
fn an_outer_breaker_ignores_a_rejection_however_it_is_wrapped() {
    fn check<Kind>(error: impl CallError<Kind>) {
        assert_eq!(error.rejection().unwrap().breaker_name(), "db");
        assert_eq!(error.outcome(), caudao::Outcome::Ignore);
        let outer = breaker();
        let error = outer.call(|| Err::<(), _>(error)).unwrap_err();
        assert_eq!((outer.stats().failures, outer.stats().ignored), (0, 1), "{error:?}");
    }
    let rejected = || forced_open().acquire().unwrap_err();
    check(rejected());
    check(App::from(rejected()));
    check(App::Query(rejected().into()));
    check(App::Any(breaker().call(|| Err::<(), _>(rejected().into())).unwrap_err()));
    check(anyhow::Error::from(App::from(rejected())));
    check(BoxError::from(anyhow::Error::from(rejected())));
    check(std::sync::Arc::new(io::Error::from(rejected())));
    check(forced_open().call(|| Err::<(), _>("down")).unwrap_err());
    check(forced_open().call(|| Err::<(), _>(())).unwrap_err());
}

#[test]
fn an_outer_breaker_sees_the_status_of_an_inner_call() {
    #[derive(Debug, thiserror::Error)]
    #[error("HTTP {0}")]
    struct Api(u16);

    impl Coded for Api {
        fn http_status(&self) -> Option<u16> {
            Some(self.0)
        }
    }

    caudao::register::<Api>();
    for (status, fails) in [(404, false), (503, true)] {
        let get = || Err::<(), _>(Api(status));
        let twice = breaker().call(|| breaker().call(|| anyhow::Ok(get()?))).unwrap_err();
        assert_eq!(is_failure(&anyhow::Error::from(twice)), fails);
        assert_eq!(
            is_failure(&Registry::default().failover(&["a"], |_| get()).unwrap_err()),
            fails
        );
    }
}
