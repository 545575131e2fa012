//! The incidents are what their descriptions say, and scores are counted as the manual says.

use std::ops::Range;

use super::play::Decisions;
use super::traffic::{Call, Fate};
use super::{Incident, Score, Traffic, play};
use crate::options::Options;

#[track_caller]
fn assert_near(value: f64, expected: f64, share: f64) {
    assert!((value - expected).abs() <= share * expected, "{value} is not near {expected}");
}

/// Whether the values lie in the range, and reach the tenth of it at each end.
fn fill(values: &[f64], Range { start, end }: Range<f64>) -> bool {
    let (least, most) = values
        .iter()
        .fold((end, start), |(least, most), &value| (least.min(value), most.max(value)));
    let near = 0.0..(end - start) / 10.0;
    near.contains(&(least - start)) && near.contains(&(end - most))
}

/// How long the calls of one fate take, in order.
fn latencies(traffic: &Traffic, fate: Fate) -> Vec<f64> {
    let calls = traffic.calls.iter().filter(|call| call.fate == fate);
    let mut times = Vec::from_iter(calls.map(|call| call.takes));
    times.sort_by(f64::total_cmp);
    times
}

fn quantile(sorted: &[f64], share: f64) -> f64 {
    sorted[(sorted.len() as f64 * share) as usize]
}

#[test]
fn troubles_begin_after_30_s_last_as_described_and_leave_90_s() {
    for (incident, lengths) in [
        (Incident::Crash, 20.0..40.0),
        (Incident::Hang, 20.0..40.0),
        (Incident::Outage, 180.0..360.0),
        (Incident::Flapping, 3.0..9.0),
        (Incident::SlowRecovery, 30.0..60.0),
    ] {
        let mut spans = Vec::new();
        for seed in 0..60 {
            let Traffic { troubles, length, .. } = Traffic::new(incident, 1, seed);
            assert_eq!((troubles[0].start, troubles.last().unwrap().end + 90.0), (30.0, length));
            spans.extend(troubles.iter().map(|down| down.end - down.start));
            spans.extend(troubles.windows(2).map(|pair| pair[1].start - pair[0].end));
        }
        assert!(fill(&spans, lengths), "{incident:?}: {spans:?}");
    }
}

#[test]
fn a_service_that_is_up_fails_its_share_of_calls_and_does_so_quickly() {
    for (incident, share) in [(Incident::Errors5, 0.05), (Incident::Errors20, 0.2)] {
        let traffic = Traffic::new(incident, 200, 1);
        assert_near(traffic.calls.len() as f64, 200.0 * 240.0, 0.02);
        let [answers, errors] =
            [Fate::Succeeds, Fate::Unlucky].map(|fate| latencies(&traffic, fate));
        assert_near(errors.len() as f64 / traffic.calls.len() as f64, share, 0.1);
        assert_near(quantile(&answers, 0.5) / quantile(&errors, 0.5), 4.0, 0.05);
    }
}

#[test]
fn the_long_tail_s_slowest_take_twenty_times_the_median() {
    let runs =
        (0..60).map(|seed| latencies(&Traffic::new(Incident::LongTail, 5, seed), Fate::Succeeds));
    let medians = Vec::from_iter(runs.map(|times| quantile(&times, 0.5)));
    assert!(fill(&medians, 0.008..0.108), "{medians:?}");

    let quickest = (0..60).min_by(|&a, &b| medians[a].total_cmp(&medians[b])).unwrap();
    let times = latencies(&Traffic::new(Incident::LongTail, 200, quickest as u64), Fate::Succeeds);
    assert_near(quantile(&times, 0.999) / quantile(&times, 0.5), 20.0, 0.25);
}

#[test]
fn a_slow_recovery_is_dead_for_a_third_and_then_mends_evenly() {
    let Traffic { calls, troubles, .. } = Traffic::new(Incident::SlowRecovery, 500, 1);
    let Range { start, end } = troubles[0];
    let third = |call: &Call| (3.0 * (call.at - start) / (end - start)).floor();
    for (index, down) in [(0.0, 1.0), (1.0, 0.75), (2.0, 0.25), (3.0, 0.0)] {
        let during = Vec::from_iter(calls.iter().filter(|call| third(call) == index));
        let doomed = during.iter().filter(|call| call.fate == Fate::Doomed).count();
        assert_near(doomed as f64 / during.len() as f64, down, 0.1);
    }
}

fn traffic(calls: &[(f64, Fate)], troubles: &[Range<f64>]) -> Traffic {
    let mut traffic = Traffic::new(Incident::Crash, 1, 0);
    traffic.calls = calls.iter().map(|&(at, fate)| Call { at, takes: 0.5, fate }).collect();
    (traffic.troubles, traffic.length) = (troubles.into(), 100.0);
    traffic
}

#[test]
fn an_outage_runs_from_the_opening_to_the_closing_through_failed_probes() {
    let (good, bad) = (Fate::Succeeds, Fate::Doomed);
    let calls = [(1.0, bad), (1.5, good), (5.0, bad), (9.0, good), (20.0, bad), (21.0, bad)];
    let decisions = play(&traffic(&calls, &[]), &Options::new().consecutive_failures(1)).unwrap();
    let sent = Vec::from_iter(decisions.calls.iter().map(|call| call.1));
    assert_eq!(sent, [true, false, true, true, true, false]);
    assert_eq!(decisions.outages, [1.5..9.5, 20.5..100.0]);
}

#[test]
fn only_a_doomed_call_that_is_sent_or_a_good_one_that_is_rejected_is_wrong() {
    for (fate, sent, expected) in [
        (Fate::Succeeds, true, [0.0, 0.0, 0.0, 0.0]),
        (Fate::Succeeds, false, [1.0, 1.0, 1.0, 0.0]),
        (Fate::Unlucky, true, [0.0, 0.0, 0.0, 0.0]),
        (Fate::Unlucky, false, [0.0, 0.0, 1.0, 0.0]),
        (Fate::Doomed, true, [0.0, 1.0, 0.0, 1.0]),
        (Fate::Doomed, false, [0.0, 0.0, 1.0, 0.0]),
    ] {
        let decisions = Decisions {
            calls: vec![(Call { at: 1.0, takes: 0.5, fate }, sent); 2],
            outages: Vec::new(),
        };
        let score = Score::new(&traffic(&[], &[]), &decisions);
        assert_eq!([score.lost, score.wrong, score.rejected, score.wasted], expected);
    }
}

fn unguarded(incident: Incident, rate: u32) -> Vec<Call> {
    let decisions = play(&Traffic::new(incident, rate, 1), &Options::new().shadow(true)).unwrap();
    decisions.calls.into_iter().map(|(call, _)| call).collect()
}

#[test]
fn workers_make_the_rate_until_they_are_all_stuck() {
    let (traffic, calls) =
        (Traffic::new(Incident::Workers, 100, 1), unguarded(Incident::Workers, 100));
    let during = |time: Range<f64>| calls.iter().filter(|call| time.contains(&call.at)).count();
    assert_near(during(0.0..30.0) as f64, 3000.0, 0.1);
    assert_eq!(during(30.0..40.0), traffic.workers().0);
}

#[test]
fn each_incident_of_a_live_service_happens_when_it_should() {
    let within = |incident, time: Range<f64>, wanted: &dyn Fn(&Call) -> bool| {
        let calls = unguarded(incident, 100).into_iter();
        calls.filter(|call| time.contains(&call.at) && wanted(call)).count() as f64
    };
    let failed = &|call: &Call| call.fate == Fate::Unlucky;
    assert_near(within(Incident::DeadBackend, 0.0..240.0, failed), 2000.0, 0.1);
    assert_near(within(Incident::LoadShedding, 0.0..240.0, failed), 4500.0, 0.1);
    assert_near(within(Incident::StalePool, 60.0..61.0, failed), 50.0, 0.03);
    assert_eq!(within(Incident::PoisonMessage, 60.0..60.1, failed), 6.0);
    assert_eq!(within(Incident::Reports, 60.0..63.0, &|call| call.takes == 8.0), 6.0);
    assert_near(within(Incident::FanOut, 59.0..61.0, &|call| call.at == 60.0), 200.0, 0.2);
    assert_near(within(Incident::ColdCache, 30.0..60.0, &|call| call.takes > 0.3), 1000.0, 0.1);
    assert_eq!(within(Incident::PausedCaller, 60.0..62.0, &|_| true), 0.0);
    for (incident, end) in [(Incident::DroppedConnection, 60.0), (Incident::PausedCaller, 62.0)] {
        let ends_then = |call: &Call| failed(call) && (call.at + call.takes - end).abs() < 1e-9;
        assert!(within(incident, 59.0..60.0, &ends_then) >= 2.0, "{incident:?}");
    }
}

#[test]
fn an_opening_belongs_to_a_trouble_until_its_last_call_has_timed_out() {
    for (outage, to_open, to_close) in [
        (5.0..10.0, None, None),
        (5.0..11.0, Some(0.0), None),
        (20.5..25.0, Some(10.5), None),
        (21.0..25.0, None, None),
        (12.0..43.0, Some(2.0), Some(3.0)),
    ] {
        let decisions = Decisions { calls: Vec::new(), outages: vec![outage] };
        let score = Score::new(&traffic(&[], &[10.0..20.0, 30.0..40.0]), &decisions);
        assert_eq!((score.to_open, score.to_close), (to_open, to_close));
    }
}
