//! Threads, memory and bad input. `CAUDAO_STRESS=1` makes each run long.
#![cfg(feature = "host")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use caudao::host::{Dialect, Engine, Value};
use caudao::{Breaker, ManualClock, Options, Outcome, Registry, State, http};
use fastrand::Rng;

const YEAR: Duration = Duration::from_secs(365 * 86_400);

fn sized(quick: u64, long: u64) -> u64 {
    if std::env::var_os("CAUDAO_STRESS").is_some() { long } else { quick }
}

struct Counting;

thread_local!(static HELD_AND_PEAK: Cell<(isize, isize)> = const { Cell::new((0, 0)) });

fn count(bytes: isize) {
    let (held, peak) = HELD_AND_PEAK.get();
    HELD_AND_PEAK.set((held + bytes, peak.max(held + bytes)));
}

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// All breakers are in one list, so one test could free memory that another is counted as holding.
fn turn() -> std::sync::MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

/// The bytes that this thread holds after `work`, and at its peak, beyond what it held before.
fn growth(work: impl FnOnce()) -> (isize, isize) {
    let (before, _) = HELD_AND_PEAK.get();
    HELD_AND_PEAK.set((before, before));
    work();
    let (after, peak) = HELD_AND_PEAK.get();
    (after - before, peak - before)
}

fn every_rule() -> [Options; 5] {
    let second = Duration::from_secs(1);
    [
        Options::new(),
        Options::new().adaptive(true),
        Options::new().failure_rate(0.5).ramp_up(second),
        Options::new().failure_rate(0.5).window_calls(100),
        Options::new().slow_call(second).max_concurrent(40),
    ]
}

fn on_clock(options: Options, clock: &ManualClock) -> Breaker {
    Breaker::builder("db").options(options).clock(clock.clone()).build().unwrap()
}

#[test]
fn an_idle_breaker_takes_at_most_a_kibibyte() {
    let _turn = turn();
    let mut kept = Vec::with_capacity(1000);
    let (held, _) = growth(|| {
        for _ in 0..1000 {
            let breaker = Breaker::builder("payments").build().unwrap();
            (0..100).for_each(|_| breaker.acquire().unwrap().success());
            kept.push(breaker);
        }
    });
    let held = held / 1000;
    println!("an idle breaker takes {held} bytes");
    assert!(held <= 1024, "{held}");
}

#[test]
fn memory_is_flat_under_every_rule() {
    let _turn = turn();
    for options in every_rule() {
        let clock = ManualClock::new();
        let breaker = on_clock(options, &clock);
        let call = |index: u64| {
            clock.advance(Duration::from_millis(1));
            let _ = breaker.call(|| if index % 20_000 < 12_000 { Err(()) } else { Ok(()) });
        };
        (0..40_000).for_each(call);
        let (_, peak) = growth(|| (0..sized(100_000, 100_000_000)).for_each(call));
        assert!(peak < 4096, "{peak}");
        assert!(breaker.stats().opened > 10);
    }
}

#[test]
fn calls_that_never_end_do_not_pile_up_in_an_adaptive_breaker() {
    let _turn = turn();
    let clock = ManualClock::new();
    let breaker = on_clock(Options::new().adaptive(true), &clock);
    let lose_one_in_two = |_| {
        clock.advance(Duration::from_millis(20));
        std::mem::forget(breaker.acquire().unwrap());
        breaker.acquire().unwrap().success();
    };
    (0..1000).for_each(lose_one_in_two);
    assert_eq!(growth(|| (0..10_000).for_each(lose_one_in_two)).1, 0);
}

#[test]
fn dropped_breakers_are_freed() {
    let _turn = turn();
    let make = |index: u64| {
        let breaker = on_clock(every_rule()[index as usize % 5].clone(), &ManualClock::new());
        breaker.on_state_change(|_| {});
        (0..12).for_each(|_| drop(breaker.call(|| Err::<(), _>(()))));
    };
    (0..5).for_each(make);
    assert_eq!(growth(|| (0..sized(2000, 100_000)).for_each(make)).0, 0);
}

#[cfg(all(unix, feature = "redis"))]
#[test]
fn a_fleet_keeps_nothing_of_dropped_breakers() {
    let _turn = turn();
    let url = concat!("redis+unix://", env!("CARGO_TARGET_TMPDIR"), "/missing");
    let fleet = caudao::Fleet::new(url).unwrap();
    let make = |key: u32| drop(Breaker::builder(key.to_string()).fleet(&fleet).build().unwrap());
    make(0);
    let (held, _) = growth(|| (1..1000).for_each(make));
    assert!(held < 4096, "{held}");
}

#[test]
fn a_registry_is_bounded_whatever_its_keys_do() {
    let _turn = turn();
    let registry = Registry::with_max_size(1000, Options::new()).unwrap();
    let visit = |key: u64| {
        let breaker = registry.get(&key.to_string()).unwrap();
        breaker.acquire().unwrap().report(if key.is_multiple_of(3) {
            Outcome::Failure
        } else {
            Outcome::Success
        });
    };
    (0..10_000).for_each(visit);
    let (_, peak) = growth(|| (10_000..sized(40_000, 1_010_000)).for_each(visit));
    assert!(peak < 300_000, "{peak}");
    assert_eq!(registry.len(), 1000);
}

#[test]
fn sixty_four_threads_on_a_flapping_service() {
    let _turn = turn();
    for options in every_rule() {
        let clock = ManualClock::new();
        let breaker = on_clock(
            options.probes(2).probe_timeout(YEAR).open_for(Duration::from_millis(20)),
            &clock,
        );
        let last = Arc::new(Mutex::new((State::Closed, true)));
        let chain = last.clone();
        breaker.on_state_change(move |event| {
            let mut chain = chain.lock().unwrap();
            *chain = (event.to, chain.1 && chain.0 == event.from);
        });
        let (millis, probes) = (AtomicU64::new(0), Mutex::new(HashMap::new()));
        let seen = [(); 3].map(|()| AtomicU64::new(0));
        let call = |index: u64| {
            if index % 100 == 99 {
                std::thread::yield_now();
            }
            clock.advance(Duration::from_millis(1));
            // It flaps ten times a second, and has long outages for the default rule to open on.
            let now = millis.fetch_add(1, SeqCst);
            let is_down = now % 200 >= 100 || now % 8000 >= 5000;
            // Reading takes the lock, so most calls leave it out and keep to the fast path.
            let trial = || Some(breaker.stats()).filter(|stats| stats.state == State::HalfOpen);
            let before = index.is_multiple_of(4).then(trial).flatten().map(|stats| stats.opened);
            let result = breaker.call(|| {
                if let Some(opened) = before.filter(|_| trial().map(|stats| stats.opened) == before)
                {
                    *probes.lock().unwrap().entry(opened).or_insert(0) += 1;
                    std::thread::yield_now();
                }
                if is_down { Err(()) } else { Ok(()) }
            });
            seen[result.map_or_else(|error| 1 + usize::from(error.is_rejected()), |()| 0)]
                .fetch_add(1, SeqCst);
        };
        std::thread::scope(|scope| {
            for _ in 0..64 {
                scope.spawn(|| (0..sized(1000, 200_000)).for_each(call));
            }
        });

        let stats = breaker.stats();
        assert_eq!(
            [stats.successes, stats.failures, stats.rejected],
            seen.map(AtomicU64::into_inner)
        );
        assert!(stats.opened > 1);
        assert!(matches!(probes.into_inner().unwrap().into_values().max(), Some(1..=2)));
        for _ in 0..3 {
            clock.advance(Duration::from_secs(60));
            breaker.acquire().unwrap().success();
        }
        assert_eq!(*last.lock().unwrap(), (State::Closed, true));
    }
}

/// The adaptive rule counts successes in batches, whose size depends on when someone looks.
#[test]
fn looking_never_changes_an_adaptive_breaker() {
    let _turn = turn();
    let mut opened = 0;
    for seed in 0..sized(40, 5000) {
        let run = |looks: bool| {
            let (mut rng, clock) = (Rng::with_seed(seed), ManualClock::new());
            let breaker = on_clock(Options::new().adaptive(true), &clock);
            let mut in_flight = Vec::new();
            for step in 0..4000 {
                let (hangs, errors) =
                    (step % 1500 > 1300, if step % 700 > 650 { 1.0 } else { 0.1 });
                clock.advance(Duration::from_millis(rng.u64(..6)));
                in_flight.extend(breaker.try_acquire());
                while !hangs && in_flight.len() > rng.usize(..8) {
                    let permit = in_flight.swap_remove(rng.usize(..in_flight.len()));
                    permit.report(if rng.f64() < errors {
                        Outcome::Failure
                    } else {
                        Outcome::Success
                    });
                }
                looks.then(|| breaker.state());
            }
            breaker.stats()
        };
        let unseen = run(false);
        assert_eq!(unseen, run(true), "seed {seed}");
        opened += unseen.opened;
    }
    assert!(opened > 40);
}

fn mangled(rng: &mut Rng, text: &str) -> String {
    const SCRAPS: &[&str] = &[
        "",
        "-",
        "9",
        "18446744073709551615",
        "4294967295",
        "1e999",
        ".",
        "\"",
        "[[[[",
        "null",
        "é",
        "\0",
        " ",
        "open",
    ];
    let mut letters = Vec::from_iter(text.chars().map(String::from));
    for _ in 0..rng.usize(1..4) {
        let start = rng.usize(..letters.len());
        let end = letters.len().min(start + rng.usize(..4));
        letters.splice(start..end, [rng.choice(SCRAPS).unwrap().to_string()]);
    }
    letters.concat()
}

/// Takes a breaker through every state, where an overflow would panic.
fn exercise(engine: &Engine<()>, clock: &ManualClock, rng: &mut Rng) {
    for _ in 0..12 {
        if let Ok(ticket) = engine.admit() {
            let outcome = [Outcome::Success, Outcome::Failure, Outcome::RetryAfter(Duration::MAX)];
            engine.finish(ticket, outcome[rng.usize(..3)].into(), Default::default(), || None);
        }
        clock.advance(Duration::from_nanos(rng.u64(..) >> rng.u32(4..64)));
        assert!(engine.stats().retry_after.unwrap_or_default() <= YEAR);
    }
}

#[test]
fn mangled_saved_state_is_loaded_or_changes_nothing() {
    let _turn = turn();
    let (mut rng, mut loaded) = (Rng::with_seed(1), 0);
    for _ in 0..sized(3000, 1_000_000) {
        let clock = ManualClock::new();
        let options = Options::new().max_open_for(Duration::from_secs(60)).clock(clock.clone());
        let engine = Engine::<()>::new("db", &options).unwrap();
        exercise(&engine, &clock, &mut rng);
        let (before, text) = (engine.stats(), mangled(&mut rng, &engine.export_state()));
        match engine.restore_state(&text) {
            Ok(()) => loaded += 1,
            Err(_) => assert_eq!(engine.stats(), before, "{text}"),
        }
        exercise(&engine, &clock, &mut rng);
    }
    assert!(loaded > 20);
}

#[test]
fn any_options_are_refused_or_work() {
    let _turn = turn();
    let names = "consecutive_failures failure_rate window window_calls min_calls slow_call open_for \
        cancel_counts_after max_open_for jitter max_retry_after probes probe_timeout ramp_up max_concurrent shadow adaptive é";
    let names = Vec::from_iter(names.split(' '));
    let floats = [f64::NAN, f64::INFINITY, -0.0, 1e-300, 1e-9, 0.5, 1.0, 31_536_000.0, 1e300];
    let integers = [i64::MIN, -1, 0, 1, 2, 10_000, 1_000_000, u32::MAX.into(), i64::MAX];
    let mut values = vec![Value::None, Value::Bool(true), Value::Other("é".repeat(99))];
    values.extend(floats.map(Value::Float).into_iter().chain(integers.map(Value::Int)));
    values.extend([Duration::from_nanos(1), Duration::MAX].map(Value::Duration));

    let (mut rng, mut taken) = (Rng::with_seed(2), 0);
    for _ in 0..sized(300, 100_000) {
        let clock = ManualClock::new();
        let engine = Engine::<()>::new("db", &Options::new().clock(clock.clone())).unwrap();
        for _ in 0..40 {
            let dialects = [Dialect::Seconds, Dialect::C, Dialect::JavaScript];
            let mut options = Options::in_dialect(dialects[rng.usize(..3)]);
            options.set(rng.choice(&names).unwrap(), rng.choice(&values).unwrap().clone());
            if engine.reconfigure(&options).is_ok() {
                taken += 1;
                exercise(&engine, &clock, &mut rng);
            }
        }
    }
    assert!(taken > 300);
}

#[test]
fn a_mangled_retry_after_is_a_hint_or_none() {
    let _turn = turn();
    let headers = [
        "120",
        "1.5",
        "Wed, 21 Oct 2099 07:28:00 GMT",
        "Sunday, 06-Nov-94 08:49:37 GMT",
        "Sun Nov  6 08:49:37 1994",
    ];
    let mut rng = Rng::with_seed(3);
    let hints = (0..sized(20_000, 10_000_000)).filter_map(|_| {
        let header = rng.choice(headers).unwrap();
        http::retry_after(&mangled(&mut rng, header))
    });
    assert!(hints.count() > 100);
}

#[test]
fn oversized_input_is_refused_without_a_copy() {
    let _turn = turn();
    let breaker = Breaker::builder("db").build().unwrap();
    let (registry, huge) = (Registry::default(), "[".repeat(50 << 20));
    let (_, peak) = growth(|| {
        assert!(breaker.restore_state(&huge).is_err());
        assert!(registry.get(&huge).is_err());
        assert_eq!(http::retry_after(&huge), None);
    });
    assert!(peak < 4096, "{peak}");
}

#[cfg(feature = "tokio")]
#[test]
fn dropped_state_streams_leave_no_listener() {
    let _turn = turn();
    let breaker = Breaker::builder("db").build().unwrap();
    drop(breaker.states());
    assert_eq!(growth(|| (0..100).for_each(|_| drop(breaker.states()))).0, 0);
}

#[test]
fn a_timed_call_allocates_nothing_after_the_first() {
    let _turn = turn();
    let breaker = Breaker::builder("db").slow_call(Duration::from_secs(60)).build().unwrap();
    let overlapping =
        || [(); 3].map(|()| breaker.acquire().unwrap()).map(|permit| permit.success());
    overlapping();
    assert_eq!(growth(|| _ = overlapping()), (0, 0));
}
