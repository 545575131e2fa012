//! Judging the result of a call.

use super::{Machine, News, Phase, World};
use crate::Reason;
use crate::clock::Nanos;
use crate::ticket::{Serial, Ticket};

/// Unexplained cancellations this close together are taken for one cancelled fan-out.
const CANCEL_BURST: Nanos = 50_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Report {
    Success,
    /// `hint` is the server's Retry-After, or zero.
    Failure {
        hint: Nanos,
    },
    /// A failure that is an unexplained cancellation.
    Cancelled,
    Ignore,
    /// Ignored, because this same breaker rejected a call inside the call.
    RefusedByItself,
}

impl Machine {
    #[inline(always)]
    pub fn report(&mut self, ticket: Ticket, report: Report, world: &impl World) {
        if ticket.has(Ticket::UNRECORDED) {
            return;
        }
        *match report {
            Report::Success => &mut self.totals.successes,
            Report::Failure { .. } | Report::Cancelled => &mut self.totals.failures,
            Report::Ignore | Report::RefusedByItself => &mut self.totals.ignored,
        } += 1;
        let serial = ticket.serial();
        if ticket.has(Ticket::SLOT) && serial > self.forked_at {
            self.slots_taken = self.slots_taken.saturating_sub(1);
        }
        if serial < self.generation.serial
            || (ticket.is_tracked() && !self.untrack(ticket, report, world))
        {
            return;
        }
        match (report, &self.phase) {
            (Report::Success, Phase::HalfOpen(_)) => self.pass_probe(serial, false, world),
            (Report::RefusedByItself, Phase::HalfOpen(_)) => self.pass_probe(serial, true, world),
            (Report::Success, _) => self.judge_successes(1),
            (Report::Failure { hint }, _) => self.judge_failure(|| world.now(), true, hint, world),
            (Report::Cancelled, _) => {
                let now = world.now();
                let last = &mut self.generation.last_cancel;
                let lengthens = last.is_none_or(|last| now - last > CANCEL_BURST);
                if lengthens {
                    *last = Some(now);
                }
                self.judge_failure(|| now, lengthens, 0, world);
            }
            (Report::Ignore | Report::RefusedByItself, _) => {}
        }
    }

    /// Successes that were counted under [`Routine::Admit`](super::Routine). They came before
    /// anything that time has caused since, so add them before catching up.
    #[inline]
    pub fn add_successes(&mut self, count: u64, is_from: impl FnOnce(Serial) -> bool) {
        self.totals.successes += count;
        if count > 0 && is_from(self.generation.serial) {
            self.judge_successes(count);
        }
    }

    pub fn answered(&mut self, ticket: Ticket, world: &impl World) {
        let serial = ticket.serial();
        if serial < self.generation.serial {
            return;
        }
        if self.generation.running.remove(serial) {
            self.generation.answering.insert(serial);
        }
        if let (true, Some(rule)) = (ticket.has(Ticket::WATCHED), &mut self.adaptive) {
            rule.note_answer(serial, world.now(), self.last_serial);
        }
        if ticket.has(Ticket::PROBE) {
            self.pass_probe(serial, false, world);
        }
    }

    /// Forgets a call, and says whether its report is still awaited. It is not if the call was
    /// judged already, as slow or as an answered probe.
    fn untrack(&mut self, ticket: Ticket, report: Report, world: &impl World) -> bool {
        let serial = ticket.serial();
        match (&mut self.adaptive, report) {
            (Some(rule), Report::Success) => {
                rule.note_answer(serial, world.now(), self.last_serial)
            }
            (Some(rule), _) => drop(rule.unwatch(serial)),
            (None, _) => {}
        }
        let in_time = !ticket.has(Ticket::TIMED)
            || self.generation.running.remove(serial)
            || self.generation.answering.remove(&serial);
        match &mut self.phase {
            Phase::HalfOpen(trial) => {
                trial.slots.remove(serial);
                in_time && !trial.passed.contains(&serial)
            }
            _ => in_time,
        }
    }

    fn pass_probe(&mut self, serial: Serial, guarded_twice: bool, world: &impl World) {
        let Phase::HalfOpen(trial) = &mut self.phase else { return };
        trial.slots.remove(serial);
        trial.passed.insert(serial);
        trial.unproven = guarded_twice;
        if guarded_twice && !std::mem::replace(&mut self.warned_guarded_twice, true) {
            self.news.push(News::GuardedTwice);
        }
        self.close_if_probes_passed(world);
    }

    #[inline]
    fn judge_successes(&mut self, count: u64) {
        if let Phase::Closed { .. } = self.phase {
            if let Some(rule) = &mut self.adaptive {
                rule.add_successes(count, self.generation.streak, self.last_serial);
            }
            self.generation.streak = 0;
            self.generation.window.add_successes(count);
            self.unhealthy_since = None;
        }
    }

    #[inline(always)]
    pub(super) fn judge_failure(
        &mut self,
        at: impl Fn() -> Nanos,
        lengthens_streak: bool,
        hint: Nanos,
        world: &impl World,
    ) {
        self.note_trouble(&at);
        let reason = match self.phase {
            Phase::Closed { .. } => {
                self.generation.streak += u64::from(lengthens_streak);
                self.generation.window.add_failure();
                self.rule_that_is_met().or_else(|| {
                    let rule = self.adaptive.as_mut()?;
                    rule.add_failure();
                    rule.sees_an_outage(self.generation.streak, at()).then_some(Reason::Adaptive)
                })
            }
            Phase::HalfOpen(_) => {
                let may_grow =
                    self.adaptive.is_none() && self.period(at()) < self.config.periods().1;
                self.doublings += u32::from(may_grow);
                Some(Reason::ProbeFailed)
            }
            _ => None,
        };
        if let Some(reason) = reason {
            self.open(reason, at(), hint, world);
        }
    }

    #[inline]
    fn rule_that_is_met(&self) -> Option<Reason> {
        let streak = self.generation.streak;
        if self.config.consecutive_failures.is_some_and(|limit| streak >= limit.into()) {
            return Some(Reason::ConsecutiveFailures);
        }
        let limit = self.config.failure_rate?;
        let window = self.generation.window.tally();
        // The streak stands in for a full window, which a rarely called service never has.
        let enough = || window.calls.max(streak) >= self.config.min_calls().into();
        (window.failure_rate() >= limit && enough()).then_some(Reason::FailureRate)
    }
}
