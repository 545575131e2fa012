//! What the default rule does over more calls than a scenario can list, and on the real clock.

use std::time::{Duration, Instant};

use caudao::{Breaker, ManualClock, Permit, State};

const MILLISECOND: Duration = Duration::from_millis(1);
const SECOND: Duration = Duration::from_secs(1);

/// A breaker that knows its service to answer at once.
fn learnt() -> (Breaker, ManualClock) {
    let clock = ManualClock::new();
    let breaker = Breaker::builder("db").clock(clock.clone()).build().unwrap();
    (0..20).for_each(|_| succeed_after(&breaker, &clock, Duration::ZERO));
    (breaker, clock)
}

fn succeed_after(breaker: &Breaker, clock: &ManualClock, latency: Duration) {
    let permit = breaker.acquire().unwrap();
    clock.advance(latency);
    permit.success();
    clock.advance(SECOND);
}

/// Lets a call hang each millisecond until one is rejected, and gives them all.
fn hang<'a>(breaker: &'a Breaker, clock: &ManualClock) -> Vec<Permit<'a>> {
    let next = || breaker.try_acquire().inspect(|_| clock.advance(MILLISECOND));
    std::iter::from_fn(next).take(100_000).collect()
}

#[test]
fn a_hang_is_noticed_at_three_times_the_usual_latency_which_fades() {
    for (quick_ones, usual) in [(0, 1024.0), (22, 1024.0 * (31.0_f64 / 32.0).powi(22))] {
        let (breaker, clock) = learnt();
        succeed_after(&breaker, &clock, 1024 * MILLISECOND);
        (0..quick_ones).for_each(|_| succeed_after(&breaker, &clock, MILLISECOND));
        // The fifth sample begins 400 ms after the first.
        assert_eq!(hang(&breaker, &clock).len() as f64, (400.0 + 3.0 * usual).floor());
    }
}

#[test]
fn calls_that_were_lost_long_ago_leave_room_to_see_a_hang() {
    let (breaker, clock) = learnt();
    for _ in 0..1000 {
        std::mem::forget(breaker.acquire().unwrap());
        clock.advance(SECOND);
        (0..2).for_each(|_| succeed_after(&breaker, &clock, Duration::ZERO));
    }
    assert_eq!(hang(&breaker, &clock).len(), 1400);
}

#[test]
fn a_flood_of_hung_calls_leaves_early_ones_to_take_the_verdict_back() {
    let (breaker, clock) = learnt();
    succeed_after(&breaker, &clock, 20 * SECOND);
    let mut hung = hang(&breaker, &clock);
    assert_eq!(hung.len(), 60_400);
    clock.advance(SECOND);
    hung.swap_remove(1000).success();
    assert_eq!(breaker.state(), State::Closed);
}

#[test]
fn a_false_alarm_is_forgotten_after_a_quarter_of_an_hour() {
    for (seconds, overdue_after) in [(890, 2100), (900, 1000)] {
        let (breaker, clock) = learnt();
        hang(&breaker, &clock).swap_remove(0).success();
        (0..seconds).for_each(|_| succeed_after(&breaker, &clock, Duration::ZERO));
        assert_eq!(hang(&breaker, &clock).len(), 400 + overdue_after);
    }
}

#[test]
fn a_call_that_the_machine_slept_through_does_not_blind_it_for_long() {
    let (breaker, clock) = learnt();
    succeed_after(&breaker, &clock, 100_000 * SECOND);
    (0..250).for_each(|_| succeed_after(&breaker, &clock, Duration::ZERO));
    assert_eq!(hang(&breaker, &clock).len(), 1400);
}

/// On the system's clock a busy thread reads the time only once in a stride of calls. A manual
/// clock is read by every call, so it cannot show that no sample is missed for that.
#[test]
fn a_hang_is_seen_after_a_tight_loop_on_the_real_clock() {
    let (breaker, start) = (Breaker::builder("db").build().unwrap(), Instant::now());
    while start.elapsed() < 10_500 * MILLISECOND {
        (0..1000).for_each(|_| breaker.acquire().unwrap().success());
        std::thread::sleep(5 * MILLISECOND);
    }
    let next = || breaker.try_acquire().inspect(|_| std::thread::sleep(20 * MILLISECOND));
    // At most a stride of 16, and 1.4 s of calls.
    let hung = Vec::from_iter(std::iter::from_fn(next).take(1000));
    assert!(hung.len() <= 16 + 75, "{}", hung.len());
}
