//! `max_concurrent="auto"` against simulated services. Run with --nocapture to see the figures.
#![cfg(feature = "host")]

use std::collections::BTreeMap;
use std::time::Duration;

use caudao::host::facts::{FOUND_THROTTLED, THREW};
use caudao::host::{Engine, Policy, Ticket, Value};
use caudao::{ManualClock, Options};
use fastrand::Rng;

/// What became of the calls after the first ten seconds.
#[derive(Debug, Default)]
struct Score {
    calls: f64,
    rejected: f64,
    successes: f64,
    waited: f64,
}

/// `service` gives how long a call that is sent now takes, and its flags.
fn run(
    (seed, clients, seconds): (u64, usize, f64),
    mut gap: impl FnMut(f64, &mut Rng) -> f64,
    mut service: impl FnMut(f64, &mut Rng) -> (f64, u32),
) -> Score {
    let (clock, mut rng) = (ManualClock::new(), Rng::with_seed(seed));
    let mut options = Options::new().clock(clock.clone());
    options.set("max_concurrent", Value::Auto);
    let engines = Vec::from_iter((0..clients).map(|_| Engine::<()>::new("db", &options).unwrap()));
    let mut running = BTreeMap::<(Duration, u64), (usize, Ticket, u32)>::new();
    let (mut score, mut now) = (Score::default(), 0.0);
    for number in 0.. {
        now += gap(now, &mut rng);
        let at = Duration::from_secs_f64(now);
        while let Some(next) = running.first_entry().filter(|next| next.key().0 <= at) {
            let ((end, _), (client, ticket, flags)) = next.remove_entry();
            clock.advance(end.saturating_sub(clock.now()));
            engines[client].finish(ticket, flags.into(), Policy::default(), || None);
        }
        if now > seconds {
            break;
        }
        clock.advance(at.saturating_sub(clock.now()));
        let (client, counts) = (rng.usize(..clients), f64::from(now > 10.0));
        score.calls += counts;
        engines[client].dispatch(drop);
        let Ok(ticket) = engines[client].admit() else {
            score.rejected += counts;
            continue;
        };
        let (takes, flags) = service(now, &mut rng);
        running.insert((Duration::from_secs_f64(now + takes), number), (client, ticket, flags));
        score.successes += counts * f64::from(flags == 0);
        score.waited += counts * f64::from(flags == 0) * takes;
    }
    score
}

fn poisson(rate: f64, rng: &mut Rng) -> f64 {
    -(1.0 - rng.f64()).ln() / rate
}

fn lognormal(median: f64, spread: f64, rng: &mut Rng) -> f64 {
    let normal = (2.0 * poisson(1.0, rng)).sqrt() * (std::f64::consts::TAU * rng.f64()).cos();
    median * (spread * normal).exp()
}

/// It works through its queue, even for callers who have left.
fn queue(
    workers: usize,
    backlog: f64,
    timeout: f64,
    takes: impl Fn(f64) -> f64,
) -> impl FnMut(f64, &mut Rng) -> (f64, u32) {
    let mut free = vec![backlog; workers];
    move |now, rng| {
        let worker = free.iter_mut().min_by(|a, b| a.total_cmp(b)).unwrap();
        *worker = worker.max(now) + takes(now) * (0.5 + rng.f64());
        if *worker - now < timeout { (*worker - now, 0) } else { (timeout, THREW) }
    }
}

fn seeds() -> std::ops::Range<u64> {
    0..if std::env::var_os("CAUDAO_STRESS").is_some() { 20 } else { 2 }
}

#[test]
fn an_overloaded_service_does_nine_tenths_of_what_it_can() {
    let mut missed = Vec::new();
    for (workers, takes, times, timeout) in [
        (20, 0.05, 2.0, 1.0),
        (4, 0.02, 3.0, 1.0),
        (100, 0.2, 1.5, 2.0),
        (1, 0.01, 2.0, 0.5),
        (40, 1.0, 2.0, 8.0),
    ] {
        // The clients, when the overload begins, the backlog at the start, and how much slower it gets.
        for (name, clients, from, backlog, slower) in [
            ("sudden", 1, 10.0, 0.0, 1.0),
            ("from the start", 1, 0.0, 0.0, 1.0),
            ("with a backlog", 1, 0.0, timeout * 0.7, 1.0),
            ("ten clients", 10, 10.0, 0.0, 1.0),
            ("slower for good", 1, 10.0, 0.0, 2.5),
        ] {
            for seed in seeds() {
                let (capacity, seconds) =
                    (workers as f64 / takes, 10.0 + 60.0 * f64::max(1.0, takes * 4.0));
                let slows_at = 10.0 + (seconds - 10.0) / 3.0;
                let gap = |now, rng: &mut _| {
                    poisson(capacity * if now < from { 0.6 } else { times }, rng)
                };
                let service = queue(workers, backlog, timeout, |now| {
                    if now < slows_at { takes } else { takes * slower }
                });
                let score = run((seed, clients, seconds), gap, service);
                let goodput = score.successes
                    / (capacity * (slows_at - 10.0 + (seconds - slows_at) / slower));
                let latency = score.waited / score.successes / takes;
                let line = format!(
                    "{workers} workers, {name}, seed {seed}: goodput {goodput:.3}, latency {latency:.2}x"
                );
                println!("{line}");
                // With no calm to learn from, the circuit may open once before there is a limit.
                missed.extend((goodput < if backlog > 0.0 { 0.75 } else { 0.9 }).then_some(line));
            }
        }
    }
    assert_eq!(missed, [""; 0]);
}

#[test]
fn a_service_that_throttles_is_not_sent_much_more_than_it_takes() {
    for seed in seeds() {
        let mut ends = Vec::new();
        let score = run(
            (seed, 1, 70.0),
            |_, rng| poisson(1200.0, rng),
            |now, rng| {
                ends.retain(|&end| end > now);
                let takes = lognormal(0.05, 0.3, rng);
                if ends.len() == 20 {
                    return (0.02, THREW | FOUND_THROTTLED);
                }
                ends.push(now + takes);
                (takes, 0)
            },
        );
        let (goodput, sent) =
            (score.successes / (60.0 * 20.0 / 0.0523), score.calls - score.rejected);
        println!(
            "throttling: goodput {goodput:.3}, {:.3} of those sent succeed",
            score.successes / sent
        );
        assert!(goodput >= 0.9 && score.successes >= 0.7 * sent, "{score:?}");
    }
}

#[test]
fn a_service_that_keeps_up_is_not_limited() {
    type Shape = (&'static str, f64, fn(f64, &mut Rng) -> f64, fn(f64, &mut Rng) -> (f64, u32));
    fn mostly(errors: f64, error: (f64, u32), rng: &mut Rng) -> (f64, u32) {
        if rng.f64() < errors { error } else { (lognormal(0.05, 0.4, rng), 0) }
    }
    let shapes: [Shape; 10] = [
        (
            "bursts",
            200.0,
            |_, rng| if rng.u8(..100) == 0 { 2.0 } else { 0.0 },
            |_, rng| mostly(0.1, (0.01, THREW), rng),
        ),
        (
            "errors",
            60.0,
            |_, rng| poisson(300.0, rng),
            |now, rng| mostly(now.min(20.0) / 100.0, (0.01, THREW), rng),
        ),
        (
            "some timeouts",
            100.0,
            |_, rng| poisson(200.0, rng),
            |_, rng| mostly(0.05, (1.0, THREW), rng),
        ),
        (
            "one tenant is throttled",
            200.0,
            |_, rng| poisson(200.0, rng),
            |_, rng| mostly(0.2, (0.01, THREW | FOUND_THROTTLED), rng),
        ),
        (
            "a language model",
            5000.0,
            |_, rng| poisson(2.0, rng),
            |_, rng| (lognormal(4.0, 1.2, rng), 0),
        ),
        (
            "a busy language model",
            500.0,
            |_, rng| poisson(30.0, rng),
            |_, rng| (lognormal(4.0, 1.2, rng), 0),
        ),
        (
            "slow at times",
            300.0,
            |_, rng| poisson(50.0, rng),
            |now, rng| (lognormal(if now % 60.0 > 40.0 { 0.6 } else { 0.02 }, 0.2, rng), 0),
        ),
        (
            "slower bit by bit",
            100.0,
            |_, rng| poisson(200.0, rng),
            |now, rng| (lognormal(0.02 + now / 200.0, 0.3, rng), 0),
        ),
        (
            "pauses",
            200.0,
            |_, rng| poisson(100.0, rng),
            |now, rng| (lognormal(0.01, 0.4, rng) + (0.8 - now % 15.0).max(0.0), 0),
        ),
        (
            "ten times the traffic",
            40.0,
            |now, rng| poisson(if now < 25.0 { 100.0 } else { 1000.0 }, rng),
            |_, rng| mostly(0.0, (0.0, 0), rng),
        ),
    ];
    let mut missed = Vec::new();
    for (name, seconds, gap, service) in shapes {
        let scores = Vec::from_iter(seeds().map(|seed| run((seed, 1, seconds), gap, service)));
        let lost = scores.iter().map(|score| score.rejected / score.calls).sum::<f64>()
            / scores.len() as f64;
        println!("{name}: {:.2}% lost", 100.0 * lost);
        missed.extend((lost >= 0.01).then_some(name));
    }
    assert_eq!(missed, [""; 0]);
}

#[test]
fn the_limit_outlasts_neither_the_overload_nor_calls_that_fill_it() {
    for (streams, most_lost) in [(0, 0.12), (200, 0.25)] {
        let gap = |now, rng: &mut _| {
            poisson(if (15.0..20.0).contains(&now) { 800.0 } else { 200.0 }, rng)
        };
        let (mut service, mut calls) = (queue(20, 0.0, 1.0, |_| 0.05), 0);
        let score = run((0, 1, 100.0), gap, |now, rng| {
            calls += 1;
            if calls % 10 == 0 && calls <= 10 * streams { (1000.0, 0) } else { service(now, rng) }
        });
        println!("{streams} streams: {:.3} lost", score.rejected / score.calls);
        assert!((0.05..most_lost).contains(&(score.rejected / score.calls)), "{score:?}");
    }
}
