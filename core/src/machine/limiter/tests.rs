//! Worked examples of each rule, on both sides of its threshold. `tests/limiter.rs` shows what the
//! rules achieve together.

use super::End::{Failure, Success, Throttled};
use super::*;
use crate::clock::MILLISECOND as MS;

const NOW: Nanos = 100 * SECOND;

#[track_caller]
fn assert_near(actual: f64, expected: f64) {
    assert!((actual / expected - 1.0).abs() < 1e-9, "{actual} is not {expected}");
}

fn reading(latency: f64, in_flight: f64) -> Reading {
    let latency = Some(latency);
    Reading { latency, noise: 1.0, drops: 0.0, is_dropping: false, rate: 0.25, in_flight }
}

fn dropping(drops: f64, reading: Reading) -> Reading {
    Reading { drops, is_dropping: true, ..reading }
}

/// Its service takes 100 with no queue.
fn limiter() -> Limiter {
    Limiter { baseline: Some(100.0), ..Limiter::default() }
}

fn limit(calls: f64) -> Limit {
    Limit {
        has_helped: true,
        calls,
        settling: Settling::Until(0),
        rejected_at: NOW,
        before_fall: None,
        resumes: None,
        trial_in: (5, NOW),
    }
}

fn limited(calls: f64) -> Limiter {
    Limiter { limit: Some(limit(calls)), ended_at: NOW, ..limiter() }
}

/// Each of the `results` is an end, a latency and how many had those. Says if the last completed it.
fn window(results: &[(End, Nanos, u32)], baseline: Option<Nanos>, lasts: Nanos) -> (Window, bool) {
    let (mut window, mut is_complete) = (Window { began: NOW, ..Window::default() }, false);
    for &(end, latency, count) in results {
        for _ in 0..count {
            is_complete = window.add(end, latency, baseline.map(|it| it as f64), NOW + lasts);
        }
    }
    (window, is_complete)
}

#[test]
fn a_window_needs_enough_results() {
    for (drops, successes, is_enough) in
        [(0, 15, false), (0, 16, true), (1, 62, false), (1, 63, true), (7, 9, false), (8, 8, true)]
    {
        for end in [Throttled, Failure] {
            let results = [(end, SECOND, drops), (Success, MS, successes)];
            assert_eq!(window(&results, None, SECOND).1, is_enough, "{drops} {successes}");
        }
    }
}

#[test]
fn a_window_lasts_as_long_as_a_call() {
    for (latency, baseline, shortest) in
        [(1, None, 20), (300, None, 300), (300, Some(200), 200), (300, Some(50), 150)]
    {
        let (results, baseline) = ([(Success, latency * MS, 16)], baseline.map(|it| it * MS));
        assert!(window(&results, baseline, shortest * MS).1);
        assert!(!window(&results, baseline, shortest * MS - 1).1);
    }
}

#[test]
fn a_failure_is_a_timeout_if_it_took_twice_the_usual() {
    for (baseline, least) in [(None, 100 * MS), (Some(5 * MS), 10 * MS)] {
        let (window, _) = window(&[(Failure, least - 1, 2), (Failure, least, 3)], baseline, 0);
        assert_eq!((window.timeouts, window.timeout_sum), (3, 3.0 * least as f64));
    }
}

#[test]
fn a_reading_has_the_geometric_mean_and_twice_its_error() {
    let results =
        [(Success, 10 * MS, 8), (Success, 40 * MS, 8), (Throttled, MS, 3), (Failure, SECOND, 1)];
    let reading = window(&results, None, 0).0.reading(0.0, 7, NOW + 2 * SECOND);
    assert_near(reading.latency.unwrap(), 20e6);
    assert_near(reading.noise, 2_f64.sqrt());
    assert_near(reading.rate, 8e-9);
    assert_eq!((reading.drops, reading.in_flight), (0.2, 7.0));
    assert_eq!(window(&results[2..], None, 0).0.reading(0.0, 0, NOW + 1).latency, None);
}

#[test]
fn drops_must_be_more_than_luck_explains() {
    for (usual, results, fewest) in [(0.0, 20, 3), (0.0, 1000, 100), (0.25, 100, 38)] {
        for drops in [fewest - 1, fewest] {
            let (window, _) =
                window(&[(Throttled, MS, drops), (Success, MS, results - drops)], None, 0);
            assert_eq!(window.reading(usual, 0, NOW + 1).is_dropping, drops == fewest);
        }
    }
}

#[test]
fn calls_over_the_limit_are_rejected_and_noted() {
    let mut limiter = limited(3.4);
    assert!(limiter.admits(2, || NOW));
    assert_eq!((limiter.window.peak, limiter.window.has_rejected), (3, false));
    assert!(!limiter.admits(3, || NOW) && !limiter.admits(3, || NOW) && limiter.admits(0, || NOW));
    assert_eq!((limiter.window.peak, limiter.window.has_rejected), (3, true));
}

#[test]
fn a_limit_is_raised_if_no_call_ends_and_lifted_if_it_was_idle() {
    for (latency, timeout, stall) in
        [(Some(1e6), None, 2), (Some(2e9), None, 8), (None, Some(1e9), 4)]
    {
        let last = Some(Reading { latency, ..reading(0.0, 0.0) });
        let mut limiter = Limiter { last, timeout, ..limited(3.0) };
        assert!(!limiter.admits(4, || NOW + stall * SECOND - 1));
        assert!(limiter.admits(4, || NOW + stall * SECOND));
        assert_eq!(limiter.limit(), Some(7));
        assert!(!limiter.admits(7, || NOW + stall * SECOND));
    }
    let mut limiter = limited(3.0);
    assert!(limiter.admits(3, || NOW + 10 * SECOND));
    assert_eq!(limiter.limit(), None);
}

#[test]
fn results_count_only_once_a_lowered_limit_has_settled() {
    let mut limiter = limited(10.0);
    limiter.limit.as_mut().unwrap().settling = Settling::Draining;
    // When each call began and ended, the calls in flight, and the results that have counted.
    for (start, end, in_flight, counted) in [
        (0, 10, 12, 0),
        (10, 11, 12, 0),
        (12, 20, 11, 0),
        (19, 21, 11, 0),
        (20, 25, 11, 0),
        (22, 29, 11, 0),
        (22, 30, 11, 1),
    ] {
        limiter.record(Success, NOW + start, NOW + end, in_flight);
        assert_eq!(limiter.window.successes, counted, "{end}");
    }
    assert_near(limiter.window.latency_logs.exp(), 8.0);
    assert_eq!(limiter.window.began, NOW + 29);
}

#[test]
fn the_callers_timeout_is_learnt_from_a_window_of_them() {
    for (successes, timeouts, throttled, timeout) in
        [(0, 9, 8, Some(1e9)), (0, 8, 8, None), (0, 7, 8, None), (99, 1, 0, None)]
    {
        let results =
            [(Success, MS, successes), (Failure, SECOND, timeouts), (Throttled, MS, throttled)];
        let mut limiter = Limiter { window: window(&results, None, 0).0, ..limiter() };
        limiter.end_window(NOW + SECOND, 0);
        assert_eq!((limiter.timeout, limiter.window.began), (timeout, NOW + SECOND));
    }
}

#[test]
fn a_limit_that_has_rejected_nothing_for_ten_seconds_ends_with_its_window() {
    for (idle, lasts) in [(10 * SECOND - 1, true), (10 * SECOND, false)] {
        let window = Window { peak: 9, ..window(&[(Success, 100, 16)], None, 0).0 };
        let mut limiter = Limiter { window, ..limited(10.0) };
        limiter.end_window(NOW + idle, 2);
        assert_eq!((limiter.limit().is_some(), limiter.last.unwrap().in_flight), (lasts, 9.0));
    }
}

#[test]
fn the_baseline_falls_quickly_and_rises_slowly() {
    let slowly = |change: f64, power| 100.0 * change.powf(power);
    for (latency, noise, baseline) in [
        (49.0, 1.0, 49.0),
        (50.0, 1.0, slowly(0.5, 0.2)),
        (30.0, 2.0, slowly(0.3, 0.2)),
        (300.0, 1.0, slowly(3.0, 0.02)),
    ] {
        let mut limiter = Limiter { usual_drops: 0.25, ..limiter() };
        limiter.watch(Reading { noise, drops: 0.75, ..reading(latency, 1.0) }, NOW);
        assert_near(limiter.baseline.unwrap(), baseline);
        assert_near(limiter.usual_drops, 0.26);
    }
}

#[test]
fn the_first_limit_is_what_the_service_works_on_within_bounds() {
    for (rate, in_flight, calls) in
        [(0.4, 80.0, 48.0), (0.2, 80.0, 30.75), (0.4, 20.0, 15.0), (0.4, 1600.0, 102.0)]
    {
        let mut limiter = Limiter { last: Some(reading(100.0, 10.0)), ..limiter() };
        limiter.watch(Reading { rate, ..reading(200.0, in_flight) }, NOW);
        assert_near(limiter.limit.unwrap().calls, calls);
    }
}

#[test]
fn one_plain_rise_in_latency_and_calls_is_an_overload() {
    let (last, next) = (reading(200.0, 5.0), reading(300.0, 8.0));
    for (last, next, is_overloaded) in [
        (last, next, true),
        (last, reading(280.0, 8.0), false),
        (reading(200.0, 10.0), reading(300.0, 14.0), false),
        (last, reading(300.0, 7.5), false),
        (last, Reading { noise: 1.24, ..next }, true),
        (last, Reading { noise: 1.25, ..next }, false),
        (last, Reading { rate: 0.18, ..next }, true),
        (last, Reading { rate: 0.175, ..next }, false),
        (reading(100.0, 5.0), reading(200.0, 8.0), true),
        (reading(100.0, 5.0), Reading { noise: 1.1, ..reading(210.0, 8.0) }, false),
    ] {
        let mut limiter = Limiter { last: Some(last), ..limiter() };
        assert_eq!(limiter.is_overloaded(&next), is_overloaded, "{next:?}");
    }
}

#[test]
fn so_are_three_small_rises_in_a_row() {
    let mut limiter = limiter();
    let verdicts = [200.0, 220.0, 240.0, 245.0, 270.0, 300.0, 330.0].map(|latency| {
        let next = reading(latency, latency);
        (limiter.is_overloaded(&next), limiter.last = Some(next)).0
    });
    assert_eq!(verdicts, [false, false, false, false, false, false, true]);
}

#[test]
fn so_are_drops_that_go_on_or_come_with_a_queue() {
    let (calm, slow) = (reading(100.0, 8.0), reading(200.0, 8.0));
    for (last, next, is_overloaded) in [
        (dropping(0.5, calm), dropping(0.5, calm), true),
        (dropping(0.5, calm), slow, false),
        (calm, dropping(0.5, calm), false),
        (calm, dropping(0.5, slow), true),
        (calm, dropping(0.5, Reading { noise: 1.1, ..slow }), false),
    ] {
        let mut limiter = Limiter { last: Some(last), ..limiter() };
        assert_eq!(limiter.is_overloaded(&next), is_overloaded, "{next:?}");
    }
}

#[test]
fn the_baseline_is_taken_for_less_than_half_the_timeout() {
    let silent = Reading { latency: None, ..reading(0.0, 1.0) };
    assert_eq!(limiter().slowdown(&silent), 1.0);
    let limiter = Limiter { timeout: Some(200.0), ..limiter() };
    assert_near(limiter.slowdown(&reading(180.0, 1.0)), 2.0);
    assert_near(limiter.slowdown(&silent), 1.0 / 0.45);
}

#[test]
fn a_fall_has_helped_if_latency_or_drops_fell_with_it() {
    let before = reading(200.0, 20.0);
    let after = |latency, drops| Reading { drops, ..reading(latency, 10.0) };
    // The usual drops and the timeout; whether it helped; then the baseline and the usual drops.
    for (usual, timeout, before, after, expected) in [
        (0.0, None, before, after(164.0, 0.0), (true, 100.0, 0.0)),
        (0.0, None, before, after(80.0, 0.5), (true, 80.0, 0.0)),
        (0.0, None, before, after(165.0, 0.5), (false, 165.0, 0.5)),
        (0.25, None, dropping(0.875, before), after(200.0, 0.7), (true, 100.0, 0.25)),
        (0.25, None, dropping(0.875, before), after(200.0, 0.75), (false, 200.0, 0.75)),
        (0.75, None, before, after(200.0, 0.24), (true, 100.0, 0.24)),
        (0.75, None, before, after(200.0, 0.25), (false, 200.0, 0.75)),
        (0.2, None, before, after(200.0, 0.0), (false, 200.0, 0.2)),
        (0.0, Some(250.0), before, after(176.0, 0.0), (true, 100.0, 0.0)),
        (0.0, Some(250.0), before, after(175.0, 0.0), (false, 175.0, 0.0)),
    ] {
        let mut limiter = Limiter { usual_drops: usual, timeout, ..limiter() };
        let has_helped = limiter.learn(&before, &after, false);
        assert_eq!(
            (has_helped, limiter.baseline.unwrap(), limiter.usual_drops),
            expected,
            "{after:?}"
        );
    }
}

#[test]
fn trials_alone_raise_the_baseline_only_so_far() {
    let (mut limiter, slow) =
        (Limiter { trials_baseline: Some(100.0), ..limiter() }, reading(500.0, 9.0));
    for (is_trial, baseline) in [(true, 160.0), (true, 160.0), (false, 500.0), (true, 500.0)] {
        limiter.learn(&slow, &slow, is_trial);
        assert_eq!(limiter.baseline, Some(baseline));
    }
}

#[test]
fn the_next_limit_follows_the_latency_and_the_drops() {
    for (latency, drops, next) in [
        (115.0, 0.25, 101.0),
        (10.0, 0.0, 151.0),
        (230.0, 0.0, 52.0),
        (1e6, 0.0, 27.0),
        (10.0, 0.25, 151.0),
        (10.0, 0.5, 93.0),
        (10.0, 1.0, 36.0),
    ] {
        let limiter = Limiter { usual_drops: 0.25, ..limiter() };
        assert_near(limiter.next_limit(100.0, &Reading { drops, ..reading(latency, 1.0) }), next);
    }
}

#[test]
fn a_limit_rises_only_if_it_was_reached() {
    for (was_reached, calls) in [(true, 151.0), (false, 100.0)] {
        let next = limiter().adjust(limit(100.0), reading(10.0, 100.0), was_reached, NOW).unwrap();
        assert_eq!((next.calls, next.trial_in.0), (calls, 4));
        assert!(next.before_fall.is_none() && matches!(next.settling, Settling::Until(_)));
    }
}

#[test]
fn a_fall_is_judged_once_the_calls_have_fallen_by_three_tenths() {
    let falling =
        |has_helped| Limit { has_helped, before_fall: Some(reading(200.0, 100.0)), ..limit(60.0) };
    let adjust =
        |limit, latency, in_flight| limiter().adjust(limit, reading(latency, in_flight), true, NOW);
    let pending = adjust(falling(false), 230.0, 71.0).unwrap();
    assert_eq!(pending.before_fall.unwrap().in_flight, 100.0);
    assert!(!pending.has_helped && matches!(pending.settling, Settling::Draining));

    for has_helped in [false, true] {
        let helped = adjust(falling(has_helped), 115.0, 70.0).unwrap();
        assert!(helped.has_helped);
        assert_near(helped.calls, 61.0);
    }
    assert_eq!(adjust(falling(true), 200.0, 70.0).unwrap().calls, 100.0);
    assert!(adjust(falling(false), 200.0, 70.0).is_none());
}

#[test]
fn a_limit_that_never_helped_stays_while_the_calls_are_slow() {
    for (latency, stays) in [(149.0, false), (150.0, true), (160.0, true)] {
        let before_fall = Some(reading(latency, 100.0));
        let trial = Limit { has_helped: false, before_fall, resumes: Some(90.0), ..limit(60.0) };
        let mut limiter = Limiter { trials_baseline: Some(62.5), ..limiter() };
        assert_eq!(limiter.adjust(trial, reading(latency, 90.0), true, NOW).is_some(), stays);
    }
}

#[test]
fn a_trial_begins_when_it_is_due_and_the_limit_is_steady() {
    for (trial_in, latency, was_reached, begins) in [
        ((1, NOW), 115.0, true, true),
        ((2, NOW), 115.0, true, false),
        ((1, NOW + 1), 115.0, true, false),
        ((1, NOW), 115.0, false, false),
        ((1, NOW), 230.0, true, false),
    ] {
        let limit = Limit { trial_in, ..limit(100.0) };
        let next = limiter().adjust(limit, reading(latency, 100.0), was_reached, NOW).unwrap();
        assert_eq!(next.resumes.is_some(), begins);
        assert_eq!(next.calls == 65.0, begins);
    }
}

#[test]
fn a_trial_that_finds_a_hidden_queue_is_soon_repeated() {
    for (latency, expected) in [(84.0, (65.0, (2, NOW))), (85.0, (100.0, (20, NOW + 10 * SECOND)))]
    {
        let trial =
            Limit { before_fall: Some(reading(115.0, 70.0)), resumes: Some(100.0), ..limit(65.0) };
        let next = limiter().adjust(trial, reading(latency, 65.0), true, NOW).unwrap();
        assert_eq!((next.calls, next.trial_in), expected);
    }
}
