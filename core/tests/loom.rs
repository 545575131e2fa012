//! Loom runs the real engine through every interleaving, up to a bound on preemptions.
#![cfg(caudao_loom)]

use std::sync::{Arc, Mutex};
use std::time::Duration;

use caudao::{Breaker, Builder, ManualClock, State};
use loom::thread;

const OPEN_FOR: Duration = Duration::from_secs(3);

fn model(check: impl Fn(Builder, ManualClock) + Send + Sync + 'static) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.max_branches = 10_000;
    model.check(move || {
        let clock = ManualClock::new();
        check(Breaker::builder("loom").clock(clock.clone()), clock);
    });
}

fn spawn<T: 'static>(
    breaker: &Breaker,
    work: impl FnOnce(Breaker) -> T + 'static,
) -> thread::JoinHandle<T> {
    let breaker = breaker.clone();
    thread::spawn(move || work(breaker))
}

fn succeed(breaker: &Breaker) {
    breaker.acquire().unwrap().success();
}

#[test]
fn probes_never_exceed_their_limit() {
    model(|builder, clock| {
        let breaker = builder.probes(2).build().unwrap();
        breaker.trip();
        clock.advance(OPEN_FOR);
        let other = spawn(&breaker, |breaker| breaker.acquire_owned());
        let mine = [breaker.acquire_owned(), breaker.acquire_owned()];
        let theirs = other.join().unwrap();
        assert_eq!(mine.iter().chain([&theirs]).flatten().count(), 2);
    });
}

#[test]
fn racing_failures_make_one_event_with_its_cause() {
    model(|builder, _| {
        let breaker = builder.consecutive_failures(1).build().unwrap();
        let events = Arc::new(Mutex::new(Vec::new()));
        let heard = events.clone();
        breaker.on_state_change(move |event| {
            heard.lock().unwrap().push((event.to, event.error.clone()))
        });
        let fail = |breaker: Breaker| drop(breaker.call(|| Err::<(), _>("down")));
        let other = spawn(&breaker, fail);
        fail(breaker.clone());
        other.join().unwrap();
        assert_eq!(*events.lock().unwrap(), [(State::Open, Some("down".to_owned()))]);
    });
}

#[test]
fn events_arrive_in_order_and_none_is_left_waiting() {
    model(|builder, _| {
        let breaker = builder.consecutive_failures(1).build().unwrap();
        let last = Arc::new(Mutex::new(State::Closed));
        let (heard, in_order) = (last.clone(), Arc::new(Mutex::new(true)));
        let still_in_order = in_order.clone();
        breaker.on_state_change(move |event| {
            let before = std::mem::replace(&mut *heard.lock().unwrap(), event.to);
            *still_in_order.lock().unwrap() &= before == event.from;
        });
        let other = spawn(&breaker, |breaker| drop(breaker.call(|| Err::<(), _>("down"))));
        breaker.force_open();
        breaker.reset();
        other.join().unwrap();
        let told = *last.lock().unwrap();
        assert_eq!(told, breaker.state());
        assert!(*in_order.lock().unwrap());
    });
}

#[test]
fn a_stale_success_does_not_end_a_later_streak() {
    model(|builder, _| {
        let breaker = builder.build().unwrap();
        succeed(&breaker); // The next success on this thread takes the fast path.
        let stale = breaker.acquire().unwrap();
        let other = spawn(&breaker, |breaker| {
            breaker.reset();
            breaker.acquire().unwrap().failure();
        });
        stale.success();
        other.join().unwrap();
        let stats = breaker.stats();
        assert_eq!((stats.streak, stats.successes), (1, 2));
    });
}

#[test]
fn totals_are_exact_on_own_and_shared_stripes() {
    model(|builder, _| {
        let breaker = builder.build().unwrap();
        succeed(&breaker);
        // Loom cannot see the stripes being published, so they are made before the race. There
        // are two, so the third thread counts in a shared cell.
        let succeed_once = |breaker: Breaker| succeed(&breaker);
        spawn(&breaker, succeed_once).join().unwrap();
        let succeed_twice = |breaker: Breaker| (0..2).for_each(|_| succeed(&breaker));
        let other = spawn(&breaker, succeed_twice);
        succeed_twice(breaker.clone());
        breaker.reset();
        other.join().unwrap();
        assert_eq!(breaker.stats().successes, 6);
    });
}

#[test]
fn a_rejection_is_counted_once_and_has_its_own_deadline() {
    model(|builder, _| {
        let breaker = builder.build().unwrap();
        breaker.trip();
        drop(breaker.acquire()); // The next rejection on this thread takes the fast path.
        let other = spawn(&breaker, |breaker| {
            breaker.reconfigure(&caudao::Options::new().failure_rate(0.5)).unwrap();
            breaker.reset();
        });
        let rejected = breaker.acquire().err();
        other.join().unwrap();
        assert!(rejected.iter().all(|rejected| rejected.retry_after() == Some(OPEN_FOR)));
        assert_eq!(breaker.stats().rejected, 1 + rejected.iter().count() as u64);
    });
}

#[test]
fn calls_in_flight_are_counted_exactly_around_a_sample() {
    model(|builder, clock| {
        let breaker = builder.build().unwrap();
        succeed(&breaker);
        spawn(&breaker, |breaker| succeed(&breaker)).join().unwrap();
        let acquire_two = |breaker: Breaker| [(); 2].map(|()| breaker.acquire_owned().unwrap());
        let other = spawn(&breaker, acquire_two);
        clock.advance(Duration::from_millis(100));
        let mine = [(); 2].map(|()| acquire_two(breaker.clone()));
        let in_flight = (mine, other.join().unwrap());
        // A new breaker waits while more calls are in flight than have failed, and these are six.
        let fail = |_| (breaker.acquire().unwrap().failure(), breaker.state()).1;
        assert_eq!(Vec::from_iter((0..6).map(fail))[4..], [State::Closed, State::Open]);
        drop(in_flight);
    });
}

#[test]
fn a_success_is_counted_once_as_its_bucket_of_the_window_ends() {
    model(|builder, clock| {
        let breaker = builder.failure_rate(0.5).build().unwrap();
        succeed(&breaker);
        let other = spawn(&breaker, move |breaker| {
            clock.advance(Duration::from_secs(1));
            breaker.stats();
        });
        succeed(&breaker);
        other.join().unwrap();
        assert_eq!((breaker.stats().successes, breaker.stats().window_calls), (2, 2));
    });
}
