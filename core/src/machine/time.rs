//! What the passing of time causes.

use super::adaptive::{self, Adaptive};
use super::{Generation, Machine, Phase, World};
use crate::clock::Nanos;
use crate::explanation::Failure;
use crate::ticket::Serial;

/// What happens at a deadline. Those of one moment happen in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Deadline {
    Rule,
    Slow(Serial),
    PeriodEnds,
    StreamPasses(Serial),
}

impl Machine {
    #[inline]
    pub fn catch_up(&mut self, world: &impl World) {
        let timeless = matches!(self.phase, Phase::Closed { ramp: None })
            && self.generation.running.is_empty()
            && self.generation.window.bucket_end().is_none()
            && self.adaptive.as_ref().is_none_or(|rule| rule.next_deadline().is_none());
        if !timeless {
            self.apply_deadlines(world);
        }
    }

    #[inline(never)]
    fn apply_deadlines(&mut self, world: &impl World) {
        while let Some((at, deadline)) = self.next_deadline().filter(|next| next.0 <= world.now()) {
            match deadline {
                Deadline::Rule => self.pass_rule_deadline(at, world),
                Deadline::Slow(serial) => {
                    self.generation.running.remove(serial);
                    self.totals.slow += 1;
                    self.last_failure = Some(Box::new(Failure::slow_call()));
                    self.generation.window.move_to(|| at);
                    self.judge_failure(|| at, true, 0, world);
                }
                Deadline::PeriodEnds => self.begin_trial(at),
                Deadline::StreamPasses(serial) => self.pass_probe(serial, false, at),
            }
        }
        match &mut self.phase {
            Phase::HalfOpen(trial) => while trial.slots.pop_due(|| world.now()).is_some() {},
            Phase::Closed { ramp } => {
                let length = self.config.ramp_up.map_or(0, Nanos::from);
                ramp.take_if(|ramp| world.now() >= ramp.start + length);
                self.generation.window.move_to(|| world.now());
            }
            _ => {}
        }
    }

    fn next_deadline(&self) -> Option<(Nanos, Deadline)> {
        let of_phase = match &self.phase {
            &Phase::Open { until } => Some((until, Deadline::PeriodEnds)),
            Phase::HalfOpen(trial) => {
                trial.streaming.earliest().map(|(at, call)| (at, Deadline::StreamPasses(call)))
            }
            _ => None,
        };
        let slow = self.generation.running.earliest().map(|(at, call)| (at, Deadline::Slow(call)));
        let of_rule = self.adaptive.as_ref().and_then(Adaptive::next_deadline);
        [of_rule.map(|at| (at, Deadline::Rule)), slow, of_phase].into_iter().flatten().min()
    }

    pub(super) fn next_deadline_at(&self) -> Option<Nanos> {
        self.next_deadline().map(|next| next.0)
    }

    fn pass_rule_deadline(&mut self, at: Nanos, world: &impl World) {
        let Generation { serial, streak, .. } = self.generation;
        let verdict =
            self.adaptive.as_mut().and_then(|rule| rule.pass_deadline(at, serial, streak));
        if let (Some(verdict), Phase::Closed { .. }) = (verdict, &self.phase) {
            self.open_on(verdict, at, 0, world);
        }
    }

    /// The soonest that time alone could change the state.
    pub fn next_change(&self, now: Nanos) -> Option<Nanos> {
        match self.phase {
            Phase::Open { until } => Some(until),
            Phase::Closed { .. } | Phase::HalfOpen(_) => {
                // A call that is yet to be made, or to fail, can bring a deadline this soon.
                let by_rule = self.adaptive.as_ref().map(|_| adaptive::LONGEST_DELAY);
                let soonest = [self.config.slow_call.map(Nanos::from), by_rule];
                let yet_to_come = soonest.into_iter().flatten().map(|wait| now + wait);
                yet_to_come.chain(self.next_deadline_at()).min()
            }
            Phase::ForcedOpen | Phase::ForcedClosed => None,
        }
    }
}
