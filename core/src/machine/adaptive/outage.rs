//! How long the rule keeps the circuit open, and what closes it again.

use super::Adaptive;
use super::verdict::{FAILING_FOR, Verdict};
use crate::clock::{MILLISECOND, Nanos, SECOND};
use crate::ticket::Serial;

const SHORTEST_AFTER_A_HANG: Nanos = SECOND;
/// The period stops growing here, unless `max_open_for` says otherwise.
const LONGEST_GROWTH: Nanos = 10 * SECOND;
/// The period is never more than this share of the outage so far.
const LARGEST_SHARE: f64 = 1.0 / 6.0;
/// A probe costs as much as two lost calls for each second that it waits, within these bounds.
const CHEAPEST_PROBE: f64 = 0.7;
const DEAREST_PROBE: f64 = 20.0;
/// The probes that must pass after such a hang, since one may well pass by luck.
const PROBES_AMONG_SUCCESSES: u32 = 3;
/// A probe that blocked the only caller keeps the circuit open for this many times as long.
const LONE_CALLER_REST: u64 = 3;

/// From an opening until the circuit closes, for a breaker that knows its service.
#[derive(Debug)]
pub(super) struct Outage {
    /// None if another rule, or the fleet, opened the circuit.
    verdict: Option<Verdict>,
    /// The generation that it ended, if the verdict was that no call of that one would answer.
    silent_generation: Option<Serial>,
    began: Nanos,
    /// The breaker's count of calls, rejected ones too, when it began.
    calls_before: u64,
    /// The latest failure was of a call that had begun to answer.
    streams_break: bool,
}

impl Outage {
    fn new(began: Nanos, calls_before: u64) -> Self {
        Self { verdict: None, silent_generation: None, began, calls_before, streams_break: false }
    }

    /// The period that costs least in probes sent and in calls rejected after the recovery:
    /// √(2 × the outage's length × the gap between calls × a probe's cost).
    fn period(&self, now: Nanos, calls: u64, longest_wait: Nanos) -> Nanos {
        let length = now.saturating_sub(self.began) as f64;
        let calls = calls.saturating_sub(self.calls_before).max(1) as f64;
        let cost = (2.0 * longest_wait as f64 / SECOND as f64).clamp(CHEAPEST_PROBE, DEAREST_PROBE);
        let period = (length * (2.0 * cost / calls).sqrt().min(LARGEST_SHARE)) as Nanos;
        (period - period % MILLISECOND).max(longest_wait.min(SHORTEST_AFTER_A_HANG))
    }
}

impl Adaptive {
    /// Before the circuit opens on a verdict. `calls` is the breaker's count of all calls.
    pub fn begin_outage(&mut self, verdict: Verdict, generation: Serial, at: Nanos, calls: u64) {
        let silence = self.silence.as_ref().map(|silence| (silence.first, silence.since));
        let (first, began) = match verdict {
            Verdict::FiveInARow => (None, at),
            Verdict::Failing => (silence.map(|it| it.0), at.saturating_sub(FAILING_FOR)),
            Verdict::Hung => silence.map_or((None, at), |(first, since)| (Some(first), since)),
            Verdict::MostlyHung => self
                .backlog
                .as_ref()
                .map_or((None, at), |it| (Some(it.first.serial), it.first.start)),
        };
        self.evidence_from = first;
        let silent_generation = (verdict != Verdict::MostlyHung).then_some(generation);
        let calls_before =
            calls.saturating_sub(self.silence.as_ref().map_or(0, |it| self.calls_in(it)));
        let outage = Outage {
            verdict: Some(verdict),
            silent_generation,
            ..Outage::new(began, calls_before)
        };
        self.outage = self.knows_its_service().then(|| Box::new(outage));
    }

    /// After any transition. `keeps_verdict` is false if something else than the rule or its
    /// probes caused it.
    pub fn enter(&mut self, is_closed: bool, keeps_verdict: bool, at: Nanos, calls: u64) {
        (self.ended, self.opens_at) = (self.admitted, 0);
        (self.failing, self.silence, self.backlog) = (None, None, None);
        if !keeps_verdict {
            self.evidence_from = None;
            self.outage.iter_mut().for_each(|outage| outage.silent_generation = None);
        }
        if is_closed {
            (self.outage, self.longest_wait) = (None, 0);
        } else if self.outage.is_none() && self.knows_its_service() {
            self.outage = Some(Box::new(Outage::new(at, calls)));
        }
    }

    /// Whether the success of a call that is no probe shows the verdict to have been wrong.
    pub fn is_refuted_by(&self, call: Serial) -> bool {
        self.outage
            .as_ref()
            .and_then(|outage| outage.silent_generation)
            .is_some_and(|silent| call >= silent)
    }

    /// After a failure has opened the circuit.
    pub fn note_cause(&mut self, had_answered: bool) {
        if let Some(outage) = &mut self.outage {
            outage.streams_break = had_answered;
        }
    }

    /// Whether a probe's first item proves nothing, since the last stream broke after its own.
    pub fn streams_break(&self) -> bool {
        self.outage.as_ref().is_some_and(|outage| outage.streams_break)
    }

    pub fn probes(&self) -> Option<u32> {
        (self.verdict() == Some(Verdict::MostlyHung)).then_some(PROBES_AMONG_SUCCESSES)
    }

    /// When a probe of this generation became overdue, if one has. It is then evidence too.
    pub fn overdue_probe(&mut self, generation: Serial) -> Option<Nanos> {
        let probe = self.samples.overdue_from(generation).filter(|_| self.outage.is_some())?;
        self.evidence_from.get_or_insert(probe.serial);
        Some(self.samples.deadline(probe))
    }

    /// None for a new breaker. `may_grow_on` lifts the usual limit on its growth.
    pub fn period(
        &self,
        at: Nanos,
        calls: u64,
        lone_caller: bool,
        may_grow_on: bool,
    ) -> Option<Nanos> {
        if !self.knows_its_service() {
            return None;
        }
        let hung = self.evidence_from.and_then(|first| self.samples.overdue_from(first));
        let wait = self.longest_wait.max(hung.map_or(0, |call| at.saturating_sub(call.start)));
        let period = self.outage.as_ref().map_or(0, |outage| outage.period(at, calls, wait));
        let period = if may_grow_on { period } else { period.min(LONGEST_GROWTH) };
        let rest = LONE_CALLER_REST.saturating_mul(self.longest_wait) * u64::from(lone_caller);
        Some(period.max(rest))
    }

    fn verdict(&self) -> Option<Verdict> {
        self.outage.as_ref()?.verdict
    }
}
