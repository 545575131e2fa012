//! Replays `tests/failover`, and checks what those cases cannot say.

use std::error::Error as _;
use std::future::pending;
use std::io;
use std::time::Duration;

use caudao::{Error, FailoverError, ManualClock, Options, Registry, is_failure, is_rejection};
use serde_json::Value;

use super::{Tagged, split};

fn describe(result: Result<String, FailoverError<Tagged>>) -> String {
    let tag = |(_, error): (String, Error<Tagged>)| {
        error.into_inner().map_or("rejection".into(), |error| error.0)
    };
    match result {
        Ok(value) => value,
        Err(FailoverError::Exhausted { errors }) => {
            assert!(errors.iter().map(|(key, _)| key).eq(["a", "b", "c"]));
            format!("all:{}", Vec::from_iter(errors.into_iter().map(tag)).join(","))
        }
        Err(error) => error.to_string(),
    }
}

#[tokio::test]
async fn every_case_holds() {
    caudao::register::<Tagged>();
    let cases: Vec<Value> =
        serde_json::from_str(include_str!("../../../tests/failover/cases.json")).unwrap();
    assert!(!cases.is_empty());
    for (case, blocks) in cases.iter().flat_map(|case| [(case, true), (case, false)]) {
        let (clock, period) = (ManualClock::new(), Duration::from_secs(10));
        let options = Options::new().consecutive_failures(1).open_for(period).clock(clock.clone());
        let registry = Registry::new(options).unwrap();
        let made = |state: &'static str| {
            let keys = case["before"].as_object().unwrap().iter().filter(move |it| it.1 == state);
            keys.map(|(key, _)| registry.get(key).unwrap())
        };
        let _probes = Vec::from_iter(made("probing").map(|breaker| {
            breaker.trip();
            clock.advance(period);
            breaker.acquire_owned().unwrap()
        }));
        made("open").for_each(|breaker| breaker.trip());
        made("forced_open").for_each(|breaker| breaker.force_open());

        let (keys, mut tries) = (["a", "b", "c"], Vec::new());
        let mut work = |key| {
            tries.push(key);
            match split(case["does"][key].as_str().unwrap()) {
                ("returns", tag) => Ok(format!("value:{tag}")),
                (_, tag) => Err(Tagged::new(tag)),
            }
        };
        let result = if blocks {
            registry.failover(&keys, work)
        } else {
            let start = |key| {
                let result = work(key);
                async { (tokio::task::yield_now().await, result).1 }
            };
            registry.failover_async(&keys, start).await
        };
        assert_eq!(case["gives"], describe(result), "{case}");
        assert_eq!(case["tries"], Value::from(tries), "{case}");
        for (key, state) in case["after"].as_object().unwrap() {
            assert_eq!(*state, registry.get(key).unwrap().state().to_string(), "{case}");
        }
    }
}

#[test]
fn the_error_hides_messages_and_is_a_rejection_only_if_all_are() {
    let registry = Registry::default();
    let forced = registry.get("forced").unwrap();
    forced.force_open();
    let work = |key| match key {
        "nested" => Err::<(), _>(io::Error::from(forced.acquire().unwrap_err())),
        _ => Err(io::Error::other(format!("secret of {key}"))),
    };
    let error = registry.failover(&["a", "b", "nested", "forced"], work).unwrap_err();
    let message = error.to_string();
    assert!(message.starts_with(r#"no key answered: "a" (std::io::"#), "{message}");
    assert!(message.ends_with(r#""forced" (Rejected)"#) && !message.contains("secret"));
    assert_eq!(error.source().unwrap().to_string(), "secret of b");
    assert!(!is_rejection(&error) && is_failure(&error));
    assert!(is_rejection(&registry.failover(&["forced", "nested"], work).unwrap_err()));

    let boxed = |key| work(key).map_err(anyhow::Error::from);
    assert!(is_failure(&registry.failover(&["a", "forced"], boxed).unwrap_err()));
    assert!(is_rejection(&registry.failover(&["nested", "forced"], boxed).unwrap_err()));
}

#[test]
fn another_breaker_s_rejection_causes_no_early_probe() {
    let registry = Registry::default();
    let open = registry.get("open").unwrap();
    open.trip();
    assert!(registry.failover(&["open", "nested"], |_| open.acquire().map(drop)).is_err());
    assert_eq!(open.state(), caudao::State::Open);
}

#[test]
fn keys_are_checked_first_and_tried_once() {
    let (registry, mut tries) = (Registry::default(), 0);
    let mut fail = |keys: &[&str]| {
        let work = |_| {
            tries += 1;
            Err::<(), _>("down")
        };
        registry.failover(keys, work).unwrap_err()
    };
    assert_eq!(fail(&[]).to_string(), "keys must hold at least one key");
    assert!(matches!(fail(&["a", ""]), FailoverError::InvalidKeys(_)));
    assert!(
        matches!(fail(&["a", "b", "a"]), FailoverError::Exhausted { errors } if errors.len() == 2)
    );
    assert_eq!(tries, 2);
}

#[tokio::test(start_paused = true)]
async fn it_can_be_spawned_and_a_cancellation_tries_no_other_key() {
    let registry = Registry::new(Options::new().clock(ManualClock::new())).unwrap();
    let (shared, keys) = (registry.clone(), vec!["a".to_owned(), "b".to_owned()]);
    let task = tokio::spawn(async move {
        let failover = shared.failover_async(&keys, |_| pending::<io::Result<()>>());
        tokio::time::timeout(Duration::from_secs(1), failover).await.is_err()
    });
    assert!(task.await.unwrap());
    assert_eq!(["a", "b"].map(|key| registry.get(key).unwrap().stats().ignored), [1, 0]);
}
