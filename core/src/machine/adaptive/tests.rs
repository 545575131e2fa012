//! Worked examples of what the naive model in `tests/model` does not see: what the rule tells the
//! fast path, a fleet and an explanation, and its bounds.

use super::SampleEnd::{Answered, Failed, Ignored};
use super::*;
use crate::clock::MILLISECOND as MS;

const NOW: Nanos = 100 * SECOND;

/// It has had `successes`, of calls that take `latency`, for long.
fn rule(successes: u64, latency: Nanos) -> Adaptive {
    let (admitted, ended) = (successes, successes);
    let mut rule =
        Adaptive { successes, admitted, ended, has_learnt_for_long: true, ..Adaptive::default() };
    rule.samples.usual_latency = latency;
    rule
}

/// Admits a timed call in each tenth of a second from `NOW` on, with serials from 10.
fn send(rule: &mut Adaptive, calls: u64) {
    for call in 0..calls {
        rule.sample(10 + call, 0, NOW + call * 100 * MS);
        rule.add_admitted(1);
    }
}

/// Lets time pass until a verdict.
fn wait(rule: &mut Adaptive) -> Option<(Verdict, Nanos)> {
    for _ in 0..300 {
        let at = rule.next_deadline()?;
        if let Some(verdict) = rule.pass_deadline(at, 1, 0) {
            return Some((verdict, at));
        }
    }
    panic!("time does not move on")
}

#[test]
fn it_sees_each_call_only_when_time_alone_could_open_the_circuit() {
    let mut rule = rule(20, MS);
    assert!(!rule.must_see_each_call(9));
    send(&mut rule, 4);
    assert!(!rule.must_see_each_call(4) && rule.must_see_each_call(5));
    rule.sample(20, 0, NOW + SECOND);
    assert!(rule.must_see_each_call(0));

    let mut new = Adaptive { admitted: 6, ..Adaptive::default() };
    assert!(!new.waits_to_open());
    assert_eq!(new.judge_failure(5, || NOW), None);
    assert!(new.waits_to_open() && new.must_see_each_call(0));
    assert_eq!(wait(&mut new), Some((Verdict::FiveInARow, NOW + SECOND)));
}

#[test]
fn the_stride_follows_the_call_rate_until_there_is_trouble() {
    for (calls, after, stride) in
        [(19, 100, 1), (20, 100, 2), (40, 50, 4), (40, 200, 2), (9999, 100, 16)]
    {
        let mut rule = rule(20, MS);
        send(&mut rule, 1);
        rule.add_admitted(calls - 1);
        rule.sample(11, 0, NOW + after * MS);
        assert_eq!((rule.stride(), rule.recent_time()), (1, NOW + after * MS));
        assert_eq!(rule.next_sample_at(), NOW + (after + 100) * MS);
        rule.end_sample(11, Answered, 1, NOW + after * MS);
        for (streak, stride) in [(3, stride), (4, 1)] {
            rule.judge_failure(streak, || NOW);
            assert_eq!(rule.stride(), stride, "{calls} {after}");
        }
    }
}

#[test]
fn a_fleet_waits_longer_for_a_member_that_has_seen_less() {
    let seconds = |waits: [u64; 2]| Some(waits.map(|wait| wait * SECOND));
    for (successes, others, waits) in [
        (20, Some(99), seconds([6, 18])),
        (19, None, seconds([18, 18])),
        (5, Some(99), seconds([18, 18])),
        (4, Some(99), seconds([99, 99])),
        (0, Some(1), seconds([18, 18])),
        (1, None, seconds([60, 60])),
        (0, None, None),
    ] {
        assert_eq!(rule(successes, 2 * SECOND).patience(others.map(|it| it * SECOND)), waits);
    }
}

#[test]
fn the_streak_that_is_needed_is_three_times_a_record_that_fades() {
    assert_eq!(Adaptive { record_streak: 9, ..Adaptive::default() }.failures_needed(), 5);
    let mut rule = rule(150, MS);
    for (successes, ended_streak, needed) in [
        (1, 8, 24),
        (98, 7, 24),
        (1, 0, 12),
        (50, 4, 12),
        (49, 0, 12),
        (1, 0, 6),
        (100, 0, 5),
        (1, 256, 50),
    ] {
        rule.add_successes(successes, ended_streak);
        assert_eq!(rule.failures_needed(), needed, "{}", rule.successes);
    }
}

#[test]
fn a_full_pool_is_a_failure_only_behind_calls_that_have_long_hung() {
    for (successes, after) in [(20, 3 * SECOND), (0, 10 * SECOND)] {
        let mut rule = rule(successes, MS);
        send(&mut rule, 2);
        assert!(rule.is_behind_hung_calls(11, NOW + after));
        assert!(!rule.is_behind_hung_calls(11, NOW + after - 1));
        assert!(
            !rule.is_behind_hung_calls(10, NOW + after)
                && !rule.is_behind_hung_calls(12, NOW + after)
        );
        rule.add_ended(1);
        assert!(!rule.is_behind_hung_calls(11, NOW + after));
    }
}

#[test]
fn a_hang_is_explained_and_a_late_answer_takes_it_back() {
    let mut rule = rule(20, MS);
    send(&mut rule, 12);
    rule.discount();
    assert_eq!(wait(&mut rule), Some((Verdict::Hung, NOW + 1400 * MS)));
    let why = rule.hang_evidence(Verdict::Hung, NOW + 1400 * MS).unwrap();
    assert_eq!(why.to_string(), "11 calls in a row got no answer over 1.4 s");
    assert_eq!(rule.hang_evidence(Verdict::Failing, NOW), None);

    rule.begin_outage(Verdict::Hung, 1, NOW + 1400 * MS, 32);
    rule.enter(false, true, NOW + 1400 * MS, 32);
    assert!(rule.is_refuted_by(1) && !rule.is_refuted_by(0) && rule.probes().is_none());
    assert_eq!(rule.period(NOW + 1400 * MS, 32, false, false), Some(SECOND));
    assert!(rule.end_sample(10, Answered, 30, NOW + 8 * SECOND));

    rule.samples.usual_latency = MS;
    let forgotten = NOW + 908 * SECOND;
    assert_eq!(
        [forgotten - 1, forgotten].map(|at| rule.samples.patience(at)),
        [12 * SECOND, SECOND]
    );
}

#[test]
fn a_hang_among_successes_needs_two_thirds_of_the_calls_and_ten_more() {
    for (admitted, successes, verdict, goes_on) in [
        (22, 4, Some(Verdict::MostlyHung), true),
        (21, 4, None, true),
        (12, 4, None, true),
        (11, 4, None, false),
    ] {
        let mut rule = rule(20, MS);
        send(&mut rule, 8);
        rule.add_admitted(admitted - 8);
        rule.add_successes(successes, 0);
        assert_eq!(wait(&mut rule), None);
        assert_eq!((rule.judge_backlog(), rule.backlog.is_some()), (verdict, goes_on));
        if let Some(verdict) = verdict {
            let why = rule.hang_evidence(verdict, NOW + 2 * SECOND).unwrap();
            assert_eq!(why.to_string(), "18 of the last 22 calls got no answer over 2 s");
            rule.begin_outage(verdict, 1, NOW, 0);
            assert!(rule.probes() == Some(3) && !rule.is_refuted_by(10));
        }
    }
}

#[test]
fn an_ignored_call_takes_back_its_being_overdue() {
    let mut rule = rule(20, MS);
    send(&mut rule, 4);
    assert_eq!(wait(&mut rule), None);
    rule.sample(14, 0, NOW + SECOND);
    let counts = |rule: &Adaptive| {
        (rule.backlog.as_ref().unwrap().lead, rule.silence.as_ref().unwrap().overdue)
    };
    for (serial, end, expected) in
        [(10, Ignored, (3, 3)), (11, Failed, (3, 3)), (14, Failed, (2, 3))]
    {
        assert!(!rule.end_sample(serial, end, 1, NOW + 2 * SECOND));
        assert_eq!(counts(&rule), expected);
    }
    assert_eq!(rule.longest_wait, 1900 * MS);
}

#[test]
fn the_oldest_overdue_sample_makes_room_and_no_other() {
    let mut rule = rule(0, MS);
    send(&mut rule, 257);
    assert!(rule.samples.get(265).is_some() && rule.samples.get(266).is_none());
    rule.samples.mark_next_overdue();
    rule.sample(300, 0, 2 * NOW);
    assert!(rule.samples.get(10).is_none() && rule.samples.get(300).is_some());
    assert_eq!(rule.samples.next_due().unwrap().serial, 11);

    rule.forget_calls_in_flight();
    assert_eq!((rule.in_flight(), rule.next_deadline()), (0, None));
}

#[test]
fn the_usual_latency_rises_at_once_within_bounds_and_fades() {
    for (usual, latency, learnt) in
        [(3200, 1, 3100), (3200, 5000, 5000), (1, 900_000, 600_000), (400_000, 900_000, 800_000)]
    {
        let mut rule = rule(20, usual * MS);
        send(&mut rule, 1);
        rule.end_sample(10, Answered, 1, NOW + latency * MS);
        assert_eq!(rule.cancel_counts_after(), Some(learnt * MS));
    }
    assert_eq!(rule(20, MS).cancel_counts_after(), Some(100 * MS));
    assert_eq!(rule(19, MS).cancel_counts_after(), None);
    assert_eq!(rule(20, SECOND + 400_000).samples.patience(NOW), 3001 * MS);
}

#[test]
fn it_knows_its_service_ten_seconds_after_the_first_answered_call_began() {
    let mut rule = Adaptive { successes: 20, ..Adaptive::default() };
    send(&mut rule, 3);
    for (serial, after, knows) in
        [(10, MS, false), (11, 10 * SECOND - 1, false), (12, 10 * SECOND, true)]
    {
        rule.end_sample(serial, Answered, 1, NOW + after);
        assert_eq!(rule.knows_its_service(), knows);
    }
}

#[test]
fn the_period_grows_with_the_outage_and_with_a_probe_s_wait() {
    // The outage's seconds and calls, a failure's wait in seconds, and the period in milliseconds.
    for (length, calls, wait, is_lone, may_grow_on, period) in [
        (6, 1, 0, false, false, 1000),
        (7, 1, 0, false, false, 1166),
        (10, 1000, 0, false, false, 374),
        (40, 1024, 4, false, false, 5000),
        (40, 640_000, 4, false, false, 1000),
        (40, 2560, 50, false, false, 5000),
        (40, 1024, 4, true, false, 12_000),
        (600, 1, 0, false, false, 10_000),
        (600, 1, 0, false, true, 100_000),
    ] {
        let mut rule = Adaptive { longest_wait: wait * SECOND, ..rule(20, MS) };
        rule.enter(false, false, NOW, 50);
        let fitted = rule.period(NOW + length * SECOND, 50 + calls, is_lone, may_grow_on);
        assert_eq!(fitted, Some(period * MS), "{length} {calls} {wait}");
    }
    assert_eq!(rule(19, MS).period(NOW, 0, false, false), None);
}
