use std::time::Duration;

use caudao::host::facts::THREW;
use caudao::host::{Command, Dialect, Engine, HealthCheck, Policy};
use caudao::{Health, ManualClock, Options, State};
use serde_json::json;

fn engine(name: &str, options: Options) -> Engine<()> {
    Engine::new(name, &options.clock(ManualClock::new())).unwrap()
}

fn health<'a>(engines: impl IntoIterator<Item = &'a Engine<()>>) -> Health {
    let mut check = HealthCheck::default();
    engines.into_iter().for_each(|engine| check.add(engine));
    check.finish()
}

#[test]
fn open_circuits_come_first_and_the_list_is_bounded() {
    let engines = Vec::from_iter((0..300).map(|key| engine(&key.to_string(), Options::new())));
    assert!(health(&engines).healthy);
    engines[299].command(Command::Trip);
    let json: serde_json::Value =
        serde_json::from_str(&health(&engines).to_json(Dialect::JavaScript)).unwrap();
    assert_eq!(
        [&json["healthy"], &json["total"], &json["open"]],
        [&json!(false), &json!(300), &json!(1)]
    );
    assert_eq!(json["breakers"].as_array().unwrap().len(), 200);
    let first = json!({
        "name": "299", "state": "open", "shadow": false, "retryAfter": 3000.0,
        "unhealthyFor": 0.0, "explanation": "it was opened by hand",
    });
    assert_eq!(json["breakers"][0], first);
}

#[test]
fn a_shadow_breaker_is_unhealthy_only_if_it_rejects() {
    let shadow = engine("db", Options::new().shadow(true));
    shadow.command(Command::Trip);
    assert!(health([&shadow]).healthy);
    shadow.command(Command::ForceOpen);
    assert!(!health([&shadow]).healthy);
}

#[test]
fn a_renewed_breaker_is_like_a_new_one() {
    let used = engine("db", Options::new().max_concurrent(2));
    let late = used.admit().unwrap();
    while let Ok(ticket) = used.admit() {
        used.finish(ticket, THREW.into(), Policy::default(), || None);
    }
    used.command(Command::Renew);
    assert_eq!(used.stats(), engine("db", Options::new().max_concurrent(2)).stats());
    used.finish(late, THREW.into(), Policy::default(), || None);
    assert_eq!(used.stats().streak, 0);
}

#[test]
fn a_detached_clock_keeps_the_state() {
    let engine =
        Engine::<()>::new("db", &Options::new().open_for(Duration::from_secs(600))).unwrap();
    engine.command(Command::Trip);
    let clock = engine.detach_clock();
    clock.advance(Duration::from_secs(300));
    assert_eq!(engine.state(), State::Open);
    clock.advance(Duration::from_secs(300));
    assert_eq!(engine.state(), State::HalfOpen);
}
