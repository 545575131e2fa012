//! A Rust process for `tests/fleet`, whose README gives the commands.

use std::time::{Duration, Instant};

use caudao::{Breaker, Fleet};
use serde_json::{Value, json};

fn main() {
    let [url, quorum] = [1, 2].map(|index| std::env::args().nth(index).unwrap());
    let fleet = Fleet::builder(&url).quorum(quorum.parse().unwrap()).build().unwrap();
    let builder = Breaker::builder("db").consecutive_failures(3).open_for(Duration::from_secs(1));
    let breaker = builder.probe_timeout(Duration::from_secs(600)).fleet(&fleet).build().unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let mut held = Vec::new();

    for line in std::io::stdin().lines() {
        let line = line.unwrap();
        let (command, argument) = line.split_once(' ').unwrap_or((&line, ""));
        let answer: Value = match command {
            "ready" => runtime.block_on(fleet.ready(Duration::from_secs(30))).into(),
            "state" => breaker.state().as_str().into(),
            "export" => breaker.export_state().into(),
            "restore" => breaker.restore_state(argument).is_ok().into(),
            "order" => {
                match argument {
                    "trip" => breaker.trip(),
                    "force_open" => breaker.force_open(),
                    "force_closed" => breaker.force_closed(),
                    _ => breaker.reset(),
                }
                Value::Null
            }
            "hold" => {
                held.extend((0..50).filter_map(|_| breaker.try_acquire()));
                held.len().into()
            }
            "release" => held.drain(..).map(|permit| permit.success()).count().into(),
            "fail" => breaker.try_acquire().map(|permit| permit.failure()).is_some().into(),
            _traffic => {
                let mut ran = 0;
                let mut work = || {
                    ran += 1;
                    if argument == "up" { Ok(()) } else { Err(()) }
                };
                let start = Instant::now();
                (0..20).for_each(|_| drop(breaker.call(&mut work)));
                json!({ "ran": ran, "seconds": start.elapsed().as_secs_f64() })
            }
        };
        println!("{answer}");
    }
    fleet.close();
}
