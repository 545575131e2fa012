//! Drives the breaker and a naive model through the same seeded traces.
//!
//! The model sees every tick, while the breaker is looked at only now and then. So this also
//! shows that what time causes does not depend on when it is noticed.

mod default_rule;
mod naive;

use std::collections::HashSet;
use std::sync::mpsc;
use std::time::Duration;

use caudao::{Breaker, ManualClock, Options, Outcome, Reason, State};
use fastrand::Rng;
use naive::{Naive, Report, Settings, Span, Totals};

const TRACES: u64 = 1500;
const STEPS: usize = 200;

fn ticks(count: u32) -> Duration {
    Duration::from_millis(100) * count
}

fn random_settings(rng: &mut Rng) -> Settings {
    let mut one_in = |odds: u32, most: u32| (rng.u32(0..odds) == 0).then(|| rng.u32(1..=most));
    let failure_rate = one_in(2, 10);
    let consecutive_failures = one_in(if failure_rate.is_some() { 2 } else { 1 }, 5);
    let (slow_call, ramp_up, max_concurrent) = (one_in(4, 12), one_in(4, 30), one_in(4, 4));
    let (longer, window_calls) = (one_in(2, 40), one_in(2, 12));
    let open_for = rng.u32(1..=10);
    Settings {
        consecutive_failures,
        failure_rate,
        window: window_calls.map_or(Span::Ticks(rng.u32(1..=45)), Span::Calls),
        min_calls: rng.u32(1..=window_calls.unwrap_or(8)),
        slow_call,
        open_for,
        max_open_for: longer.map(|longer| open_for + longer),
        max_retry_after: rng.u32(1..=20),
        probes: rng.u32(1..=3),
        probe_timeout: rng.u32(1..=10),
        ramp_up,
        max_concurrent,
        shadow: rng.u32(0..8) == 0,
    }
}

fn options(settings: &Settings) -> Options {
    let options = Options::new()
        .consecutive_failures(settings.consecutive_failures)
        .failure_rate(settings.failure_rate.map(|tenths| f64::from(tenths) / 10.0))
        .slow_call(settings.slow_call.map(ticks))
        .open_for(ticks(settings.open_for))
        .max_open_for(settings.max_open_for.map(ticks))
        .max_retry_after(ticks(settings.max_retry_after))
        .probes(settings.probes)
        .probe_timeout(ticks(settings.probe_timeout))
        .ramp_up(settings.ramp_up.map(ticks))
        .max_concurrent(settings.max_concurrent)
        .shadow(settings.shadow);
    match settings.window {
        _ if settings.failure_rate.is_none() => options,
        Span::Ticks(span) => options.window(ticks(span)).min_calls(settings.min_calls),
        Span::Calls(calls) => options.window_calls(calls).min_calls(settings.min_calls),
    }
}

fn compare(breaker: &Breaker, naive: &Naive, seed: u64) {
    let stats = breaker.stats();
    let caudao::Stats { successes, failures, ignored, rejected, slow, opened, .. } = stats;
    assert_eq!(
        (
            (stats.state, Totals { successes, failures, ignored, rejected, slow, opened }),
            (stats.streak as u32, (stats.window_calls as u32, stats.window_failures as u32)),
            (stats.retry_after, stats.unhealthy_for),
        ),
        (
            (naive.state, Totals { ..naive.totals }),
            (naive.streak, naive.window()),
            (naive.retry_after().map(ticks), ticks(naive.unhealthy_for())),
        ),
        "seed {seed}"
    );
}

/// Returns the reasons of the trace's events.
fn run_trace(seed: u64) -> Vec<Reason> {
    let mut rng = Rng::with_seed(seed);
    let mut naive = Naive::new(random_settings(&mut rng));
    let clock = ManualClock::new();
    let builder = Breaker::builder("model").options(options(&naive.settings));
    let breaker = builder.clock(clock.clone()).build().unwrap();
    let (send, events) = mpsc::channel();
    breaker.on_state_change(move |event| send.send((event.from, event.to, event.reason)).unwrap());
    let failure_share = rng.f64();
    let mut permits = Vec::new();

    for _ in 0..STEPS {
        match rng.u32(0..100) {
            0..38 => match (breaker.acquire(), naive.acquire()) {
                (Ok(permit), Ok(call)) => permits.push((permit, call)),
                (real, expected) => assert_eq!(
                    real.err().map(|rejected| (rejected.reason(), rejected.retry_after())),
                    expected.err().map(|reason| (reason, naive.retry_after().map(ticks))),
                    "seed {seed}"
                ),
            },
            38..76 if !permits.is_empty() => {
                let (mut permit, call) = permits.swap_remove(rng.usize(..permits.len()));
                let (outcome, report) = match rng.u32(0..12) {
                    0 => {
                        permit.answered();
                        naive.answered(call);
                        permits.push((permit, call));
                        continue;
                    }
                    1 => {
                        naive.abandon(call);
                        continue;
                    }
                    2 => (Outcome::Ignore, Report::Ignore),
                    3 => {
                        let hint = rng.u32(0..30);
                        (Outcome::RetryAfter(ticks(hint)), Report::Failure { hint })
                    }
                    _ if rng.f64() < failure_share => {
                        (Outcome::Failure, Report::Failure { hint: 0 })
                    }
                    _ => (Outcome::Success, Report::Success),
                };
                permit.report(outcome);
                naive.report(call, report);
            }
            76..92 => {
                let most = if rng.bool() { 2 } else { 15 };
                let count = rng.u32(1..=most);
                clock.advance(ticks(count));
                (0..count).for_each(|_| naive.tick());
            }
            92 => match rng.u32(0..6) {
                0 => (breaker.force_open(), naive.go(State::ForcedOpen, Reason::Manual)).0,
                1 => (breaker.force_closed(), naive.go(State::ForcedClosed, Reason::Manual)).0,
                2 | 3 => (breaker.trip(), naive.trip()).0,
                _ => (breaker.reset(), naive.reset()).0,
            },
            93 | 94 => {
                naive.reconfigure(random_settings(&mut rng));
                breaker.reconfigure(&options(&naive.settings)).unwrap();
            }
            95..100 => compare(&breaker, &naive, seed),
            _ => {}
        }
    }
    compare(&breaker, &naive, seed);
    assert_eq!(Vec::from_iter(events.try_iter()), naive.events, "seed {seed}");
    naive.events.iter().map(|&(_, _, reason)| reason).collect()
}

#[test]
fn the_breaker_agrees_with_the_naive_model() {
    let reasons: HashSet<_> = (0..TRACES).flat_map(run_trace).collect();
    // The traces prove little unless they reach every kind of transition that they could.
    let unreached: Vec<_> = Reason::ALL.iter().filter(|reason| !reasons.contains(reason)).collect();
    assert_eq!(unreached, [&Reason::Restored, &Reason::Adaptive, &Reason::Fleet]);
}
