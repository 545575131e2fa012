//! What errors and events say.

use std::io;
use std::sync::mpsc;
use std::time::Duration;

use caudao::{Breaker, CallError, Error, ManualClock, Registry};

fn breaker() -> Breaker {
    Breaker::builder("db").consecutive_failures(1).clock(ManualClock::new()).build().unwrap()
}

#[test]
fn a_rejection_says_why() {
    let breaker = breaker();
    let error = breaker.call(|| Err::<(), _>(io::Error::other("down"))).unwrap_err();
    assert_eq!((error.to_string(), error.is_rejected()), ("down".into(), false));
    assert_eq!(error.into_inner().unwrap().to_string(), "down");

    let error = breaker.call(|| io::Result::Ok(())).unwrap_err();
    assert_eq!(
        error.to_string(),
        r#"circuit "db" is open: 1 call failed, the last with io::Error; retry in 3 s"#
    );
    assert!(error.is_rejected() && caudao::is_rejection(&error));
    assert!(caudao::is_rejection(&error.flatten()));
    assert!(breaker.try_acquire().is_none());

    breaker.force_open();
    let error = Error::<()>::from(breaker.acquire().unwrap_err());
    assert_eq!(
        error.rejection().unwrap().to_string(),
        r#"circuit "db" is forced open: it was opened by hand"#
    );
    assert_eq!(error.into_inner(), None);
}

#[test]
fn an_event_has_the_text_of_any_kind_of_error() {
    fn text<Kind>(error: impl CallError<Kind>) -> String {
        let (breaker, (send, texts)) = (breaker(), mpsc::channel());
        breaker.on_state_change(move |event| send.send(event.error.clone()).unwrap());
        let _ = breaker.call(|| Err::<(), _>(error));
        texts.try_recv().unwrap().unwrap()
    }
    assert_eq!(text(io::Error::other("down")), "down");
    assert_eq!(text(anyhow::anyhow!("down")), "down");
    assert_eq!([text("down"), text("down".to_owned()), text(())], ["down", "down", "()"]);
}

#[test]
fn a_listener_hears_until_it_unsubscribes() {
    let (breaker, (send, heard)) = (breaker(), mpsc::channel());
    let [first, _second] = [1, 2].map(|listener| {
        let send = send.clone();
        breaker.on_state_change(move |_| send.send(listener).unwrap())
    });
    breaker.trip();
    first.unsubscribe();
    breaker.reset();
    assert_eq!(Vec::from_iter(heard.try_iter()), [1, 2, 2]);
}

#[test]
fn debug_output_names_the_thing() {
    assert_eq!(format!("{:?}", breaker()), r#"Breaker { name: "db", .. }"#);
    assert_eq!(format!("{:?}", Registry::default()), "Registry { len: 0, .. }");
}

#[test]
fn options_merge_with_the_later_winning() {
    let clock = ManualClock::new();
    let later = caudao::Options::new().open_for(Duration::from_secs(7));
    let builder = Breaker::builder("db").clock(clock).open_for(Duration::from_secs(1));
    let breaker = builder.options(later).build().unwrap();
    breaker.trip();
    assert_eq!(breaker.stats().retry_after, Some(Duration::from_secs(7)));
}

#[cfg(feature = "saved-state")]
#[test]
fn saved_state_is_taken_right_up_to_its_limits() {
    let breaker = Breaker::builder("db").open_for(Duration::from_secs(365 * 86_400));
    let breaker = breaker.clock(ManualClock::new()).build().unwrap();
    breaker.trip();
    let text = breaker.export_state();
    assert_eq!(breaker.restore_state(&format!("{text:4096}")), Ok(()));
    assert!(breaker.restore_state(&format!("{text:4097}")).is_err());
}

#[test]
fn each_rejection_keeps_the_explanation_of_its_own_breaker_and_time() {
    let [a, b] =
        ["a", "b"].map(|name| Breaker::builder(name).consecutive_failures(1).build().unwrap());
    a.trip();
    b.acquire().unwrap().failure();
    let mut rejections = Vec::from_iter([&a, &a, &b, &b, &a].map(|it| it.acquire().unwrap_err()));
    a.reset();
    a.acquire().unwrap().failure();
    rejections.push(a.acquire().unwrap_err());
    let counts = rejections.iter().map(|rejection| rejection.explanation().unwrap().failures);
    assert_eq!(Vec::from_iter(counts), [0, 0, 1, 1, 0, 1]);
}
