//! Moving from one state to another, and how long the circuit stays open.

use std::time::Duration;

use super::adaptive::Verdict;
use super::{Generation, Machine, Output, Phase, Ramp, Transition, World};
use crate::clock::Nanos;
use crate::state::{Reason, State};

impl Machine {
    /// Starts a new generation in `phase`, as of the moment `at`.
    pub(super) fn enter(&mut self, phase: Phase, reason: Reason, at: Nanos) {
        let from = self.state();
        self.phase = phase;
        let to = self.state();
        self.explain_transition(to, reason, at);
        self.generation = Generation::new(self.next_serial(), &self.config);
        self.generation.window.move_to(|| at);
        let calls = self.calls();
        if let Some(rule) = &mut self.adaptive {
            use Reason::{Adaptive, OpenElapsed, ProbeFailed, ProbesPassed};
            let keeps_verdict =
                matches!(reason, Adaptive | OpenElapsed | ProbeFailed | ProbesPassed);
            rule.enter(to.is_closed(), keeps_verdict, at, calls);
        }
        if to == State::Open {
            self.protect(|| at);
        }
        if to.is_closed() {
            self.doublings = 0;
            self.unhealthy_since = None;
        } else {
            self.unhealthy_since.get_or_insert(at);
        }
        if from != to {
            self.totals.opened += u64::from(to == State::Open);
            let retry_after = match self.phase {
                Phase::Open { until } => Some(Duration::from_nanos(until.saturating_sub(at))),
                _ => None,
            };
            let (explanation, shadow) = (self.explanation(), self.config.shadow);
            let transition = Transition { from, to, reason, explanation, retry_after, shadow };
            self.outputs.push(Output::Changed(transition));
        }
        self.share_change(from, reason, at);
    }

    pub(super) fn open_on(&mut self, verdict: Verdict, at: Nanos, hint: Nanos, world: &impl World) {
        self.explain_verdict(verdict, at);
        let calls = self.calls();
        if let Some(rule) = &mut self.adaptive {
            rule.begin_outage(verdict, self.generation.serial, at, calls);
        }
        let reason = match verdict {
            Verdict::FiveInARow => Reason::ConsecutiveFailures,
            _ => Reason::Adaptive,
        };
        self.open(reason, at, hint, world);
    }

    /// Opens for the current period, or for as long as the server's `hint` asks.
    pub(super) fn open(&mut self, reason: Reason, at: Nanos, hint: Nanos, world: &impl World) {
        let mut period = match reason {
            Reason::Manual => self.config.open_for(),
            _ => self.period(at),
        };
        if self.config.jitter > 0.0 {
            let cut = period as f64 * self.config.jitter * world.random();
            period = period.saturating_sub(cut as Nanos);
        }
        let until = at + period.max(hint.min(self.config.max_retry_after));
        self.enter(Phase::Open { until }, reason, at);
    }

    pub(super) fn period(&self, at: Nanos) -> Nanos {
        let (shortest, longest) = self.config.periods();
        let wanted = match self.adaptive.as_ref().filter(|_| self.config.fits_period()) {
            Some(rule) => {
                let lone = matches!(&self.phase, Phase::HalfOpen(trial) if !trial.has_rejected);
                let fitted =
                    rule.period(at, self.calls(), lone, self.config.max_open_for.is_some());
                fitted.unwrap_or(self.config.open_for())
            }
            None => shortest.saturating_mul(2_u64.saturating_pow(self.doublings)),
        };
        wanted.clamp(shortest, longest)
    }

    pub(super) fn begin_trial(&mut self, at: Nanos) {
        self.enter(Phase::HalfOpen(Box::default()), Reason::OpenElapsed, at);
    }

    pub(super) fn probes_needed(&self) -> usize {
        let by_rule = || self.adaptive.as_ref()?.probes();
        self.config.probes.or_else(by_rule).unwrap_or(1) as usize
    }

    pub(super) fn close_if_probes_passed(&mut self, at: Nanos) {
        let Phase::HalfOpen(trial) = &self.phase else { return };
        if trial.passed.len() >= self.probes_needed() {
            let still_unhealthy_since = self.unhealthy_since.filter(|_| trial.unproven);
            self.recover(Reason::ProbesPassed, at);
            self.unhealthy_since = still_unhealthy_since;
        }
    }

    pub(super) fn recover(&mut self, reason: Reason, at: Nanos) {
        let ramp = self.config.ramp_up.map(|_| Ramp::new(at));
        self.enter(Phase::Closed { ramp }, reason, at);
    }
}
