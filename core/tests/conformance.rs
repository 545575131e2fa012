//! Replays `tests/scenarios` through the public API.
#![cfg(feature = "serde")]

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::mpsc;
use std::task::{Context, Waker};
use std::time::Duration;

use caudao::{
    Breaker, ConfigError, ManualClock, Options, Outcome, OwnedPermit, RejectReason, Stats,
};
use serde_json::{Value, json};

#[test]
fn every_scenario_holds() {
    let written = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/scenarios");
    let folder = &std::env::var("CAUDAO_SCENARIOS").unwrap_or(written.into());
    let mut replayed = 0;
    for file in std::fs::read_dir(folder).unwrap() {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        for scenario in serde_json::from_str::<Vec<Value>>(&text).unwrap() {
            if scenario["only"].as_array().is_none_or(|only| only.contains(&json!("rust"))) {
                println!("{}", scenario["name"]);
                replay(&scenario);
                replayed += 1;
            }
        }
    }
    assert!(replayed > 0, "no scenarios in {folder}");
}

fn replay(scenario: &Value) {
    let clock = ManualClock::new();
    let name = scenario["breaker_name"].as_str().unwrap_or("service");
    let built = build(name, &scenario["options"], &clock);
    let Some(breaker) = check_refusal(built, &scenario["refused"]) else { return };
    let mut run = Run {
        events: listen(&breaker),
        breaker,
        clock,
        permits: HashMap::new(),
        futures: HashMap::new(),
        exported: String::new(),
    };
    for step in scenario["steps"].as_array().unwrap() {
        println!("  {step}");
        (0..step["times"].as_u64().unwrap_or(1)).for_each(|_| run.step(step, name));
    }
}

struct Run {
    breaker: Breaker,
    clock: ManualClock,
    events: mpsc::Receiver<Value>,
    permits: HashMap<String, OwnedPermit>,
    futures: HashMap<String, Pin<Box<dyn Future<Output = ()>>>>,
    exported: String,
}

impl Run {
    fn step(&mut self, step: &Value, name: &str) {
        let breaker = self.breaker.clone();
        let id = step["permit"].as_str().unwrap_or_default().to_owned();
        let mut permit = || self.permits.remove(&id).unwrap();
        match step["do"].as_str().unwrap() {
            "calls" => match step["outcome"].as_str().unwrap() {
                "success" => breaker.call(|| Ok::<_, ()>(())).unwrap(),
                "failure" => assert!(!breaker.call(|| Err::<(), _>(())).unwrap_err().is_rejected()),
                _ => breaker.call_with(|_| Outcome::Ignore, || Ok::<_, ()>(())).unwrap(),
            },
            "acquire" => drop(self.permits.insert(id, breaker.acquire_owned().unwrap())),
            "rejected" => {
                let rejected = breaker.acquire().unwrap_err();
                assert_eq!(rejected.breaker_name(), name);
                assert_eq!(rejected.reason().as_str(), step["reason"]);
                assert_eq!(rejected.retry_after(), duration(&step["retry_after"]));
            }
            "success" => permit().success(),
            "failure" => permit().report(Outcome::failure(duration(&step["retry_after"]))),
            "ignore" => permit().ignore(),
            "drop" => drop(permit()),
            "answered" => self.permits.get_mut(&id).unwrap().answered(),
            "start" => {
                let mut call = Box::pin(async move {
                    breaker.call_async(std::future::pending::<Result<(), ()>>()).await.unwrap()
                });
                assert!(call.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
                self.futures.insert(id, call);
            }
            "cancel" => drop(self.futures.remove(&id).unwrap()),
            "advance" => self.clock.advance(duration(&step["seconds"]).unwrap()),
            "trip" => breaker.trip(),
            "force_open" => breaker.force_open(),
            "force_closed" => breaker.force_closed(),
            "reset" => breaker.reset(),
            "reconfigure" => {
                check_refusal(breaker.reconfigure(&options(&step["options"])), &step["refused"]);
            }
            "new_clock" => {
                self.clock = ManualClock::new();
                breaker.reconfigure(&Options::new().clock(self.clock.clone())).unwrap();
            }
            "new_breaker" => {
                self.breaker = build(name, &step["options"], &self.clock).unwrap();
                self.events = listen(&self.breaker);
            }
            "export" => {
                self.exported = breaker.export_state();
                assert!(self.exported.starts_with(step["starts_with"].as_str().unwrap_or("{")));
            }
            "restore" => {
                let restored =
                    breaker.restore_state(step["text"].as_str().unwrap_or(&self.exported));
                assert_eq!(restored.is_err(), step["refused"] == true, "{restored:?}");
            }
            "events" => assert_eq!(Value::from_iter(self.events.try_iter()), step["events"]),
            "expect" => expect(&breaker.stats(), step),
            unknown => panic!("unknown step {unknown}"),
        }
    }
}

fn expect(stats: &Stats, step: &Value) {
    let plain = json!({
        "do": "expect", "state": stats.state, "streak": stats.streak,
        "successes": stats.successes, "failures": stats.failures, "ignored": stats.ignored,
        "rejected": stats.rejected, "slow": stats.slow, "opened": stats.opened,
        "window_calls": stats.window_calls, "window_failures": stats.window_failures,
    });
    for (key, expected) in step.as_object().unwrap() {
        match key.as_str() {
            "retry_after" => assert_eq!(stats.retry_after, duration(expected)),
            "unhealthy_for" => assert_eq!(Some(stats.unhealthy_for), duration(expected)),
            "rejected_by_reason" => {
                let expected: HashMap<RejectReason, u64> =
                    serde_json::from_value(expected.clone()).unwrap();
                for (reason, count) in expected {
                    assert_eq!(stats.rejected_by_reason(reason), count, "{reason}");
                }
            }
            _ => assert_eq!(&plain[key], expected, "{key}"),
        }
    }
}

fn build(name: &str, given: &Value, clock: &ManualClock) -> Result<Breaker, ConfigError> {
    Breaker::builder(name).options(options(given)).clock(clock.clone()).build()
}

/// Goes by way of TOML, which can hold NaN and infinity.
fn options(given: &Value) -> Options {
    let lines = given.as_object().unwrap().iter().map(|(name, value)| match value.as_str() {
        Some("NaN") => format!("{name} = nan\n"),
        Some("Infinity") => format!("{name} = inf\n"),
        // A file's text is parsed, so another wrong type stands in for it.
        Some(text) if text != "auto" => format!("{name} = [{value}]\n"),
        _ if value.is_null() => format!("{name} = 'none'\n"),
        _ => format!("{name} = {value}\n"),
    });
    toml::from_str(&lines.collect::<String>()).unwrap()
}

fn check_refusal<T>(result: Result<T, ConfigError>, refused: &Value) -> Option<T> {
    if refused.is_null() {
        return Some(result.unwrap());
    }
    let error = result.err().expect("a refusal");
    assert_eq!(format!("{:?}", error.kind()).to_lowercase(), refused["kind"], "{error}");
    for option in refused["mentions"].as_array().unwrap() {
        assert!(error.to_string().contains(option.as_str().unwrap()), "{error}");
    }
    None
}

fn listen(breaker: &Breaker) -> mpsc::Receiver<Value> {
    let (send, events) = mpsc::channel();
    let name = breaker.name().to_owned();
    breaker.on_state_change(move |event| {
        assert_eq!(event.name, name);
        let _ = send.send(json!({ "from": event.from, "to": event.to, "reason": event.reason }));
    });
    events
}

fn duration(seconds: &Value) -> Option<Duration> {
    seconds.as_f64().map(Duration::from_secs_f64)
}
