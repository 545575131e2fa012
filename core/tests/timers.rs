//! Timeouts, retries and the state stream, on tokio's paused clock.
#![cfg(feature = "tokio")]

use std::cell::RefCell;
use std::future::{pending, ready};
use std::pin::pin;
use std::time::Duration;

use caudao::{Breaker, Error, ManualClock, Outcome, State};
use futures_util::StreamExt;
use tokio::time::{Instant, sleep, timeout};

const SECOND: Duration = Duration::from_secs(1);

fn breaker(failures: u32) -> (Breaker, ManualClock) {
    let clock = ManualClock::new();
    let builder = Breaker::builder("service").consecutive_failures(failures);
    (builder.clock(clock.clone()).build().unwrap(), clock)
}

#[tokio::test(start_paused = true)]
async fn a_clock_follows_tokio_s_paused_time_from_any_thread() {
    let breaker = Breaker::builder("db").clock(caudao::ManualClock::tokio()).build().unwrap();
    breaker.trip();
    tokio::time::advance(Duration::from_secs(1)).await;
    let elsewhere = std::thread::spawn(move || breaker.stats().retry_after);
    assert_eq!(elsewhere.join().unwrap(), Some(Duration::from_secs(2)));
}

#[tokio::test(start_paused = true)]
async fn a_timeout_is_a_failure_whatever_the_judge_says() {
    let (breaker, _) = breaker(1);
    let attempts = breaker.attempts().timeout(SECOND).unwrap();
    let result = attempts.call_with(|_| Outcome::Ignore, pending::<Result<(), ()>>).await;
    let Err(Error::TimedOut(timed_out)) = result else { panic!("{result:?}") };
    assert_eq!(timed_out.after, SECOND);
    assert_eq!(timed_out.to_string(), "the call timed out after 1s");
    assert_eq!((breaker.state(), breaker.stats().ignored), (State::Open, 0));
    assert!(breaker.attempts().timeout(Duration::ZERO).is_err());
}

#[tokio::test(start_paused = true)]
async fn retrying_stops_when_the_circuit_opens() {
    let (breaker, _) = breaker(3);
    let mut errors = ["first", "second", "third", "fourth"].into_iter();
    let attempts = breaker.attempts().retries(10);
    let result = attempts.call(|| ready(Err::<(), _>(errors.next().unwrap()))).await;
    assert_eq!((result, breaker.stats().rejected), (Err(Error::Inner("third")), 0));
}

#[tokio::test(start_paused = true)]
async fn one_call_s_retries_lengthen_the_default_rule_s_streak_once() {
    let breaker = Breaker::builder("service").build().unwrap();
    assert!(breaker.attempts().retries(6).call(|| ready(Err::<(), _>("down"))).await.is_err());
    assert_eq!((breaker.stats().failures, breaker.stats().streak), (7, 1));
}

#[tokio::test(start_paused = true)]
async fn a_circuit_that_opens_during_the_wait_leaves_the_real_error() {
    let (breaker, _) = breaker(3);
    let attempts = breaker.attempts().retries(1);
    let call = attempts.call_with(|_| Outcome::RetryAfter(SECOND), || ready(Err::<(), _>("real")));
    let (result, ()) = tokio::join!(call, async {
        sleep(SECOND / 2).await;
        breaker.trip();
    });
    assert_eq!(result, Err(Error::Inner("real")));
}

/// The waits between the attempts of one call that always ends with `outcome`.
async fn waits(retries: u32, outcome: Outcome) -> Vec<Duration> {
    let starts = RefCell::new(Vec::new());
    let attempts = breaker(u32::MAX).0.attempts().retries(retries);
    let start = || (starts.borrow_mut().push(Instant::now()), ready(Err::<(), _>(()))).1;
    attempts.call_with(|_| outcome, start).await.unwrap_err();
    starts.take().windows(2).map(|pair| pair[1] - pair[0]).collect()
}

#[tokio::test(start_paused = true)]
async fn delays_double_up_to_thirty_seconds_with_full_jitter() {
    let mut runs = Vec::new();
    for _ in 0..100 {
        runs.push(waits(12, Outcome::Failure).await);
    }
    for retry in 0..12 {
        let ceiling = (SECOND / 10 * (1 << retry)).min(30 * SECOND);
        let drawn = || runs.iter().map(|waits| waits[retry]);
        // Tokio rounds a sleep up to the millisecond.
        assert!(drawn().all(|wait| wait <= ceiling + SECOND / 500));
        assert!(
            drawn().any(|wait| wait > ceiling * 2 / 3) && drawn().any(|wait| wait < ceiling / 3)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_retry_waits_for_the_hint_up_to_its_cap_and_excused_errors_are_final() {
    assert_eq!(waits(1, Outcome::RetryAfter(7 * SECOND)).await, [7 * SECOND]);
    assert_eq!(waits(1, Outcome::RetryAfter(Duration::MAX)).await, [60 * SECOND]);
    assert_eq!(waits(5, Outcome::Success).await, []);
    assert_eq!(waits(5, Outcome::Ignore).await, []);
}

#[tokio::test(start_paused = true)]
async fn the_deadline_cuts_the_last_attempt_short_and_each_call_has_its_own() {
    let (breaker, _) = breaker(100);
    let attempts = breaker.attempts().retries(9).retry_delay(Duration::ZERO).unwrap();
    let attempts = attempts.deadline(5 * SECOND).unwrap().timeout(2 * SECOND).unwrap();
    for calls in 1..=2 {
        let began = Instant::now();
        let result = attempts.call(pending::<Result<(), ()>>).await;
        assert!(matches!(result, Err(Error::TimedOut(error)) if error.after == 5 * SECOND));
        assert_eq!(began.elapsed(), 5 * SECOND);
        assert_eq!((breaker.stats().failures, breaker.stats().ignored), (2 * calls, calls));
    }
    assert!(attempts.deadline(Duration::ZERO).unwrap_err().to_string().starts_with("deadline"));
}

#[tokio::test(start_paused = true)]
async fn a_retry_that_waited_long_for_the_deadline_is_a_failure() {
    let (breaker, clock) = breaker(100);
    let attempts = breaker.attempts().retries(1).deadline(20 * SECOND).unwrap();
    let call = attempts.call(|| async {
        if breaker.stats().failures > 0 {
            sleep(SECOND).await;
            clock.advance(19 * SECOND);
            pending::<()>().await;
        }
        Err::<(), _>("down")
    });
    assert!(matches!(call.await, Err(Error::TimedOut(_))));
    assert_eq!(breaker.stats().failures, 2);
}

#[tokio::test(start_paused = true)]
async fn no_wait_begins_that_would_pass_what_is_left_of_the_deadline() {
    let (breaker, _) = breaker(100);
    let attempts = breaker.attempts().retries(9).deadline(5 * SECOND).unwrap();
    let began = Instant::now();
    let call =
        attempts.call_with(|_| Outcome::RetryAfter(2 * SECOND), || ready(Err::<(), _>("real")));
    assert_eq!(call.await, Err(Error::Inner("real")));
    assert_eq!((began.elapsed(), breaker.stats().failures), (4 * SECOND, 3));
}

#[tokio::test(start_paused = true)]
async fn a_wait_that_ends_after_the_deadline_starts_no_attempt() {
    let (breaker, _) = breaker(100);
    let attempts = breaker.attempts().retries(1).deadline(2 * SECOND).unwrap();
    let call = attempts.call_with(|_| Outcome::RetryAfter(SECOND), || ready(Err::<(), _>("real")));
    let (result, ()) = tokio::join!(call, tokio::time::advance(3 * SECOND));
    assert_eq!((result, breaker.stats().failures), (Err(Error::Inner("real")), 1));
}

#[tokio::test]
async fn an_outer_timeout_opens_it_on_the_system_clock() {
    let patience = SECOND / 100;
    let builder = Breaker::builder("service").consecutive_failures(1);
    let breaker = builder.cancel_counts_after(patience).build().unwrap();
    let mut call = Box::pin(breaker.call_async(pending::<Result<(), ()>>()));
    assert!(timeout(Duration::ZERO, &mut call).await.is_err());
    assert!(timeout(patience, call).await.is_err());
    assert_eq!(breaker.state(), State::Open);
}

#[tokio::test(start_paused = true)]
async fn the_stream_shows_half_open_without_traffic() {
    let (breaker, clock) = breaker(1);
    let mut states = pin!(breaker.states());
    assert_eq!(states.next().await, Some(State::Closed));
    let (open, ()) = tokio::join!(states.next(), async { breaker.trip() });
    assert_eq!(open, Some(State::Open));
    assert!(timeout(SECOND, states.next()).await.is_err());
    let (half_open, ()) = tokio::join!(states.next(), async { clock.advance(3 * SECOND) });
    assert_eq!(half_open, Some(State::HalfOpen));
}

#[tokio::test]
async fn calls_can_be_spawned() {
    let (breaker, _) = breaker(1);
    let task = tokio::spawn(async move {
        let first = breaker.call_async(async { anyhow::Ok(1) }).await;
        let second = breaker.attempts().call(|| async { std::io::Result::Ok(2) }).await;
        first.unwrap() + second.unwrap()
    });
    assert_eq!(task.await.unwrap(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_panic_after_a_long_wait_is_ignored_though_the_future_is_dropped_later() {
    use futures_util::FutureExt;

    async fn work() -> Result<(), ()> {
        tokio::time::sleep(Duration::from_secs(60)).await;
        panic!("a bug");
    }
    let breaker = Breaker::builder("db").clock(caudao::ManualClock::tokio()).build().unwrap();
    let mut call = Box::pin(breaker.call_async(work()));
    assert!(std::panic::AssertUnwindSafe(&mut call).catch_unwind().await.is_err());
    drop(call);
    assert_eq!((breaker.stats().ignored, breaker.stats().failures), (1, 0));
}

#[tokio::test]
async fn rejected_work_is_never_started_and_a_future_is_held_once() {
    struct Eager;

    impl IntoFuture for Eager {
        type Output = Result<(), ()>;
        type IntoFuture = std::future::Ready<Self::Output>;

        fn into_future(self) -> Self::IntoFuture {
            panic!("it was started")
        }
    }
    let breaker = Breaker::builder("db").build().unwrap();
    breaker.force_open();
    assert!(breaker.call_async(Eager).await.unwrap_err().is_rejected());

    let large = std::future::ready(Ok::<_, ()>([0_u8; 1000]));
    assert!(size_of_val(&breaker.call_async(large)) < 1100);
}
