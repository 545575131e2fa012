//! Replays `tests/calls` on a plain reading of the protocol, and through Rust's own API.
#![cfg(all(feature = "host", feature = "serde", feature = "tokio"))]

mod failover;
mod reference;

use std::collections::HashMap;
use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, io};

use caudao::{Breaker, Coded, Error, ManualClock, State, Subscription};
use reference::{Reference, expectation, split};
use serde_json::Value;
use tokio::time::timeout;

fn cases() -> Vec<Value> {
    let written = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/calls");
    let files = std::fs::read_dir(std::env::var("CAUDAO_CALLS").unwrap_or(written.into())).unwrap();
    let paths = files.map(|file| file.unwrap().path()).filter(|path| !path.ends_with("README.md"));
    let read = |path| serde_json::from_slice::<Vec<Value>>(&std::fs::read(path).unwrap()).unwrap();
    let cases = Vec::from_iter(paths.flat_map(read));
    assert!(!cases.is_empty());
    cases
}

#[track_caller]
fn assert_holds(case: &Value, step: &Value, seen: &Value) {
    for (field, expected) in step.as_object().unwrap() {
        let same_number = expected.is_number() && expected.as_f64() == seen[field].as_f64();
        assert!(same_number || seen[field] == *expected, "{}: {step}, but {seen}", case["name"]);
    }
}

#[test]
fn every_case_follows_from_the_protocol() {
    for case in cases() {
        let mut host = Reference::new(&case);
        for step in case["steps"].as_array().unwrap() {
            assert_holds(&case, step, &host.run(step));
        }
    }
}

/// The error `404<a` has the status 404, and is caused by the error `a`.
#[derive(Debug)]
struct Tagged(String, Option<Box<Tagged>>);

impl Tagged {
    fn new(tag: &str) -> Self {
        Self(tag.into(), tag.split_once('<').map(|(_, cause)| Box::new(Self::new(cause))))
    }
}

impl fmt::Display for Tagged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "error:{}", self.0)
    }
}

impl std::error::Error for Tagged {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.1.as_ref().map(|cause| cause as _)
    }
}

impl Coded for Tagged {
    fn http_status(&self) -> Option<u16> {
        self.0.split('<').next()?.parse().ok()
    }
}

#[derive(Clone)]
struct Run {
    breaker: Breaker,
    clock: ManualClock,
    listeners: Arc<Mutex<HashMap<String, Subscription>>>,
    heard: Arc<Mutex<Vec<String>>>,
}

impl Run {
    fn listen(&self, name: &str, then: &str) {
        let (run, own_name, then) = (self.clone(), name.to_owned(), then.to_owned());
        let subscription = self.breaker.on_state_change(move |event| {
            run.heard.lock().unwrap().push(format!("{own_name}:{}", event.to));
            let is_listening = |name| run.listeners.lock().unwrap().contains_key(name);
            match split(&then) {
                ("throws", _) => std::panic::resume_unwind(Box::new(())),
                ("removes", other) => run.unlisten(other),
                ("adds", other) if !is_listening(other) => run.listen(other, ""),
                ("resets", _) if event.to == State::Open => run.breaker.reset(),
                _ => {}
            }
        });
        self.listeners.lock().unwrap().insert(name.into(), subscription);
    }

    fn unlisten(&self, name: &str) {
        self.listeners.lock().unwrap().remove(name).iter().for_each(Subscription::unsubscribe);
    }

    async fn attempt(&self, script: &str) -> io::Result<String> {
        let other = Breaker::builder("other").build().unwrap();
        other.trip();
        match split(script) {
            ("returns", tag) => Ok(format!("value:{tag}")),
            ("throws", tag) => Err(io::Error::other(Tagged::new(tag))),
            ("rejected", "0") => Err(other.acquire().unwrap_err().into()),
            ("rejected", depth) => {
                let first = io::Error::from(other.acquire().unwrap_err());
                Err((1..depth.parse().unwrap())
                    .fold(first, |cause, _: u32| io::Error::other(cause)))
            }
            ("rejected by self", _) => Err(self.breaker.acquire().unwrap_err().into()),
            (_, seconds) => {
                tokio::task::yield_now().await;
                self.clock.advance(Duration::from_secs_f64(seconds.parse().unwrap_or(0.0)));
                pending().await
            }
        }
    }

    /// Rust has no fallback, since its caller has the error as a value.
    async fn call(&self, step: &Value) {
        let retries = step["retries"].as_u64().unwrap_or(0) as u32;
        let mut attempts =
            self.breaker.attempts().retries(retries).retry_delay(Duration::ZERO).unwrap();
        if let Some(seconds) = step["deadline"].as_f64() {
            attempts = attempts.deadline(Duration::from_secs_f64(seconds)).unwrap();
        }
        if step["timeout"] == true {
            attempts = attempts.timeout(Duration::from_secs(1)).unwrap();
        }
        let mut scripts =
            step["attempts"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
        let mut last = "";
        let call = attempts.call(|| {
            last = scripts.next().unwrap();
            self.attempt(last)
        });
        let gives = match timeout(Duration::from_secs(3600), call).await {
            Err(_) => "cancellation".into(),
            Ok(Ok(value)) => value,
            Ok(Err(Error::TimedOut(_))) => "timeout".into(),
            Ok(Err(Error::Inner(error))) if last.starts_with("throws") => error.to_string(),
            Ok(Err(Error::Inner(_))) if !matches!(split(last).1, "" | "0") => "error:outer".into(),
            Ok(Err(_)) => "rejection".into(),
        };
        assert_eq!(gives, step["gives"].as_str().unwrap().trim_start_matches("fallback:"));
        assert_eq!(scripts.next(), None, "{step}");
    }
}

#[tokio::test(start_paused = true)]
async fn every_case_that_rust_can_express_holds() {
    caudao::register::<Tagged>();
    let is_for_rust =
        |case: &Value| case["only"].as_array().is_none_or(|only| only.contains(&"rust".into()));
    for case in cases().into_iter().filter(is_for_rust) {
        let (options, clock) =
            (serde_json::from_value(case["options"].clone()), ManualClock::new());
        let builder = Breaker::builder("service").options(options.unwrap()).clock(clock.clone());
        let (listeners, heard) = Default::default();
        let run = Run { breaker: builder.build().unwrap(), clock, listeners, heard };
        for step in case["steps"].as_array().unwrap() {
            let text = |field: &str| step[field].as_str().unwrap_or_default();
            match text("do") {
                "call" => run.call(step).await,
                "listen" => run.listen(text("listener"), text("then")),
                "unlisten" => run.unlisten(text("listener")),
                "heard" => {
                    let heard = std::mem::take(&mut *run.heard.lock().unwrap());
                    assert_eq!(Value::from(heard), step["events"], "{}", case["name"]);
                }
                "trip" => run.breaker.trip(),
                "reset" => run.breaker.reset(),
                "advance" => {
                    run.clock.advance(Duration::from_secs_f64(step["seconds"].as_f64().unwrap()))
                }
                _ => assert_holds(&case, step, &expectation(&run.breaker.stats())),
            }
        }
    }
}
