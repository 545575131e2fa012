//! Real threads, and listeners that misbehave.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Mutex};
use std::thread;
use std::time::Duration;

use caudao::{Breaker, Builder, Event, ManualClock, State};

fn builder() -> Builder {
    Breaker::builder("service").clock(ManualClock::new())
}

fn on_threads(count: usize, work: impl Fn(usize) + Sync) {
    thread::scope(|scope| {
        for index in 0..count {
            let work = &work;
            scope.spawn(move || work(index));
        }
    });
}

fn record(breaker: &Breaker) -> Arc<Mutex<Vec<Event>>> {
    let events = Arc::new(Mutex::new(Vec::new()));
    let heard = events.clone();
    breaker.on_state_change(move |event| heard.lock().unwrap().push(event.clone()));
    events
}

#[test]
fn exactly_the_probes_run_when_a_crowd_arrives() {
    const CALLERS: usize = 100;
    let clock = ManualClock::new();
    let breaker = builder().probes(2).clock(clock.clone()).build().unwrap();
    for _ in 0..10 {
        breaker.trip();
        clock.advance(Duration::from_secs(3));
        let (ran, all_decided) = (AtomicUsize::new(0), Barrier::new(CALLERS));
        on_threads(CALLERS, |_| {
            let result = breaker.call(|| {
                ran.fetch_add(1, SeqCst);
                Ok::<_, ()>(all_decided.wait())
            });
            if result.is_err() {
                all_decided.wait();
            }
        });
        assert_eq!((ran.into_inner(), breaker.state()), (2, State::Closed));
    }
}

#[test]
fn guarded_calls_run_side_by_side() {
    let (breaker, inside) = (builder().build().unwrap(), Barrier::new(16));
    on_threads(16, |_| drop(breaker.call(|| Ok::<_, ()>(inside.wait()))));
    assert_eq!(breaker.stats().successes, 16);
}

#[test]
fn totals_are_exact_with_more_threads_than_stripes_or_indices() {
    const THREADS: usize = 100;
    let breaker =
        Breaker::builder("service").failure_rate(1.0).min_calls(u32::MAX).build().unwrap();
    let all_alive = Barrier::new(THREADS);
    for _ in 0..2 {
        on_threads(THREADS, |_| {
            for call in 0..2000 {
                let _ = breaker.call(|| if call % 100 == 0 { Err(()) } else { Ok(()) });
                if call == 100 {
                    all_alive.wait();
                }
            }
        });
    }
    let stats = breaker.stats();
    assert_eq!((stats.successes, stats.failures), (2 * 100 * 1980, 2 * 100 * 20));
}

#[test]
fn totals_are_exact_when_a_stripe_fills_up() {
    let breaker = builder().build().unwrap();
    let calls = (1 << 21) + 5;
    (0..calls).for_each(|_| breaker.acquire().unwrap().success());
    assert_eq!(breaker.stats().successes, calls);
}

#[test]
fn events_form_a_chain_under_contention() {
    let breaker = builder().build().unwrap();
    let events = record(&breaker);
    on_threads(4, |index| {
        for round in 0..10_000 {
            [Breaker::trip, Breaker::reset, Breaker::force_open][(index + round) % 3](&breaker);
        }
    });
    let events = events.lock().unwrap();
    assert!(events.len() >= 20_000);
    assert!(events.windows(2).all(|pair| pair[0].to == pair[1].from));
    assert_eq!(events.last().unwrap().to, breaker.state());
}

#[test]
fn a_listener_may_use_the_breaker() {
    let breaker = builder().build().unwrap();
    let inner = breaker.clone();
    let meddler = breaker.on_state_change(move |event| {
        if event.to == State::Open && inner.call(|| Ok::<_, ()>(inner.stats())).is_err() {
            inner.force_open();
        }
    });
    let events = record(&breaker);
    breaker.trip();
    meddler.unsubscribe();
    let states: Vec<_> = events.lock().unwrap().iter().map(|event| event.to).collect();
    assert_eq!(states, [State::Open, State::ForcedOpen]);
}

#[test]
fn a_panicking_listener_harms_nobody() {
    let breaker = builder().consecutive_failures(1).build().unwrap();
    breaker.on_state_change(|_| panic!("a listener's own fault"));
    let events = record(&breaker);
    assert_eq!(breaker.call(|| Err::<(), _>("down")), Err(caudao::Error::Inner("down")));
    breaker.reset();
    let errors: Vec<_> = events.lock().unwrap().iter().map(|event| event.error.clone()).collect();
    assert_eq!(errors, [Some("down".to_owned()), None]);
}

#[test]
fn an_error_that_panics_when_described_does_not_block_events() {
    #[derive(Debug)]
    struct Unspeakable;
    impl caudao::CallError for Unspeakable {
        fn describe(&self) -> String {
            panic!("an error's own fault")
        }
    }
    let breaker = builder().consecutive_failures(1).build().unwrap();
    let events = record(&breaker);
    assert!(std::panic::catch_unwind(|| breaker.call(|| Err::<(), _>(Unspeakable))).is_err());
    breaker.reset();
    assert_eq!(events.lock().unwrap().len(), 2);
}

#[test]
fn an_owner_that_listens_through_a_weak_reference_is_freed() {
    let owner = Arc::new(builder().build().unwrap());
    let (weak, witness) = (Arc::downgrade(&owner), Arc::new(()));
    let held = witness.clone();
    owner.on_state_change(move |_| drop((weak.upgrade(), &held)));
    drop(owner);
    assert_eq!(Arc::strong_count(&witness), 1);
}
