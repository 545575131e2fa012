//! How long the rule keeps the circuit open, and what closes it again.

use crate::clock::{MILLISECOND, Nanos, SECOND};

const SHORTEST_AFTER_A_HANG: Nanos = SECOND;
/// The period stops growing here, unless `max_open_for` says otherwise.
pub(super) const LONGEST_GROWTH: Nanos = 10 * SECOND;
/// The period is never more than this share of the outage so far.
const LARGEST_SHARE: f64 = 1.0 / 6.0;
/// A probe costs as much as two lost calls for each second that it waits, within these bounds.
const CHEAPEST_PROBE: f64 = 0.7;
const DEAREST_PROBE: f64 = 20.0;

/// Why the rule opened the circuit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::machine) enum Verdict {
    /// A new breaker's fifth failure.
    FiveInARow,
    /// Failures that went on.
    Failing,
    /// Calls are overdue, and none answers.
    Hung,
    /// Most calls are overdue, though some answer.
    MostlyHung,
}

/// From an opening until the circuit closes, for a breaker that knows its service.
#[derive(Debug)]
pub(super) struct Outage {
    /// None if another rule, or the fleet, opened the circuit.
    pub verdict: Option<Verdict>,
    pub began: Nanos,
    /// The breaker's count of calls, rejected ones too, when it began.
    pub calls_before: u64,
    /// The latest failure was of a call that had begun to answer.
    pub streams_break: bool,
}

impl Outage {
    /// The period that costs least in probes sent and in calls rejected after the recovery:
    /// √(2 × the outage's length × the gap between calls × a probe's cost).
    pub fn period(&self, now: Nanos, calls: u64, longest_wait: Nanos) -> Nanos {
        let length = now.saturating_sub(self.began) as f64;
        let calls = calls.saturating_sub(self.calls_before).max(1) as f64;
        let cost = (2.0 * longest_wait as f64 / SECOND as f64).clamp(CHEAPEST_PROBE, DEAREST_PROBE);
        let period = (length * (2.0 * cost / calls).sqrt().min(LARGEST_SHARE)) as Nanos;
        (period - period % MILLISECOND).max(longest_wait.min(SHORTEST_AFTER_A_HANG))
    }
}
