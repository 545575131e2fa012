//! Judging the result of a call.

use super::adaptive::SampleEnd;
use super::limiter::End;
use super::{Machine, Output, Phase, World};
use crate::clock::{Nanos, SECOND};
use crate::state::{Reason, State};
use crate::ticket::{Serial, Ticket};

/// Unexplained cancellations this close together are taken for one cancelled fan-out.
const CANCEL_BURST: Nanos = 50_000_000;
/// Where streams break midway, a probe's stream passes by ending well, or by lasting this long.
const LASTING_STREAM: Nanos = 30 * SECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Report {
    Success,
    /// `hint` is the server's Retry-After, or zero.
    Failure {
        hint: Nanos,
    },
    /// An unexplained cancellation. It is a failure if it waited long enough, and otherwise ignored.
    Cancelled {
        waited: Nanos,
    },
    /// A failure with this hint under `count_throttling`, and otherwise ignored.
    Throttled {
        hint: Nanos,
    },
    /// It got no connection from the client's own pool. It is ignored, unless hung calls hold them.
    PoolFull,
    Ignore,
    /// Ignored, because this same breaker rejected a call inside the call.
    RejectedBySelf,
}

impl Machine {
    #[inline(always)]
    pub fn report(&mut self, ticket: Ticket, report: Report, world: &impl World) {
        if ticket.has(Ticket::UNRECORDED) {
            return;
        }
        let is_throttled = matches!(report, Report::Throttled { .. });
        let report = match report {
            Report::Cancelled { waited } if !self.cancellation_counts(waited) => Report::Ignore,
            Report::Throttled { hint } if self.config.count_throttling => Report::Failure { hint },
            Report::PoolFull if self.is_behind_hung_calls(ticket, world) => {
                Report::Failure { hint: 0 }
            }
            _ => report,
        };
        if ticket.has(Ticket::PROBE) {
            self.start_probe(world);
        }
        *match report {
            Report::Success => &mut self.totals.successes,
            Report::Failure { .. } | Report::Cancelled { .. } => &mut self.totals.failures,
            _ => &mut self.totals.ignored,
        } += 1;
        let serial = ticket.serial();
        if self.share.is_some() {
            self.share_end(ticket, report, world);
        }
        if ticket.has(Ticket::SLOT) {
            self.free_slot(ticket, report, is_throttled, world);
        }
        if ticket.has(Ticket::SAMPLED) || serial < self.generation.serial {
            let end = match report {
                Report::Success => SampleEnd::Answered,
                Report::Failure { .. } | Report::Cancelled { .. } => SampleEnd::Failed,
                _ => SampleEnd::Ignored,
            };
            self.update_rule(ticket, end, world);
        }
        if serial < self.generation.serial {
            return;
        }
        if let Some(rule) = &mut self.adaptive {
            rule.add_ended(1);
        }
        if ticket.is_tracked() && !self.untrack(ticket) {
            return;
        }
        let is_first = !ticket.has(Ticket::RETRY) || self.config.counts_retries();
        match (report, &self.phase) {
            (Report::Success, Phase::HalfOpen(_)) => self.pass_probe(serial, false, world.now()),
            (Report::RejectedBySelf, Phase::HalfOpen(_)) => {
                self.pass_probe(serial, true, world.now());
            }
            (Report::Success, _) => self.judge_successes(1),
            (Report::Failure { hint }, _) => {
                self.judge_failure(|| world.now(), is_first, hint, world);
            }
            (Report::Cancelled { .. }, _) => {
                let now = world.now();
                let last = &mut self.generation.last_cancel;
                let lengthens = is_first && last.is_none_or(|last| now - last > CANCEL_BURST);
                if lengthens {
                    *last = Some(now);
                }
                self.judge_failure(|| now, lengthens, 0, world);
            }
            (
                Report::Ignore
                | Report::Throttled { .. }
                | Report::PoolFull
                | Report::RejectedBySelf,
                _,
            ) => {
                self.adaptive.iter_mut().for_each(|rule| rule.discount());
            }
        }
        if let (true, Some(rule)) = (serial < self.generation.serial, &mut self.adaptive) {
            rule.note_cause(ticket.has(Ticket::ANSWERED));
        }
    }

    #[inline(never)]
    fn free_slot(
        &mut self,
        ticket: Ticket,
        report: Report,
        is_throttled: bool,
        world: &impl World,
    ) {
        let (in_flight, start) = (self.slots.len(), self.slots.remove(&ticket.serial()));
        let (Some(limiter), Some(start)) = (&mut self.limiter, start) else { return };
        let end = match report {
            _ if is_throttled => End::Throttled,
            Report::Success => End::Success,
            Report::Failure { .. } | Report::Cancelled { .. } => End::Failure,
            _ => return,
        };
        limiter.record(end, start, world.now(), in_flight);
    }

    fn is_behind_hung_calls(&self, ticket: Ticket, world: &impl World) -> bool {
        let rule = self.adaptive.as_ref().filter(|_| ticket.has(Ticket::SAMPLED));
        rule.is_some_and(|rule| rule.is_behind_hung_calls(ticket.serial(), world.now()))
    }

    fn cancellation_counts(&self, waited: Nanos) -> bool {
        let learnt = || self.adaptive.as_ref()?.cancel_counts_after();
        self.config.cancel_counts_after(learnt).is_some_and(|least| waited >= least)
    }

    /// Successes that were counted under [`FastMode::Admit`](super::FastMode). They came before
    /// anything that time has caused since, so add them before catching up.
    #[inline]
    pub fn add_successes(&mut self, count: u64, is_from: impl FnOnce(Serial) -> bool) {
        self.totals.successes += count;
        if count > 0 && is_from(self.generation.serial) {
            if let Some(rule) = &mut self.adaptive {
                rule.add_ended(count);
            }
            self.judge_successes(count);
        }
    }

    pub fn answered(&mut self, ticket: Ticket, world: &impl World) {
        self.start_probe(world);
        let serial = ticket.serial();
        self.share_answer(ticket, world);
        self.update_rule(ticket.with(Ticket::ANSWERED), SampleEnd::Answered, world);
        if serial < self.generation.serial {
            return;
        }
        if self.generation.running.remove(serial) {
            self.generation.answering.insert(serial);
        }
        let Phase::HalfOpen(trial) = &mut self.phase else { return };
        if self.adaptive.as_ref().is_some_and(|rule| rule.streams_break()) {
            trial.streaming.insert(serial, world.now() + LASTING_STREAM);
        } else {
            self.pass_probe(serial, false, world.now());
        }
    }

    /// Tells the default rule of a sampled call, or of one from before the circuit opened.
    #[inline(never)]
    fn update_rule(&mut self, ticket: Ticket, end: SampleEnd, world: &impl World) {
        let Some(rule) = &mut self.adaptive else { return };
        let serial = ticket.serial();
        let is_false_alarm = ticket.has(Ticket::SAMPLED)
            && rule.end_sample(serial, end, self.generation.serial, world.now());
        // The end of a stream that began to answer long ago says nothing of the service now.
        let is_fresh = end == SampleEnd::Answered && !ticket.has(Ticket::PROBE | Ticket::ANSWERED);
        let refutes = is_false_alarm || (is_fresh && rule.is_refuted_by(serial));
        if refutes && matches!(self.state(), State::Open | State::HalfOpen) {
            self.recover(Reason::Adaptive, world.now());
        }
    }

    /// Forgets a call, and says whether its report is still awaited. It is not if the call was
    /// judged already, as slow or as an answered probe.
    fn untrack(&mut self, ticket: Ticket) -> bool {
        let serial = ticket.serial();
        let in_time = !ticket.has(Ticket::TIMED)
            || self.generation.running.remove(serial)
            || self.generation.answering.remove(&serial);
        match &mut self.phase {
            Phase::HalfOpen(trial) => {
                trial.slots.remove(serial);
                trial.streaming.remove(serial);
                in_time && !trial.passed.contains(&serial)
            }
            _ => in_time,
        }
    }

    pub(super) fn pass_probe(&mut self, serial: Serial, guarded_twice: bool, at: Nanos) {
        let Phase::HalfOpen(trial) = &mut self.phase else { return };
        trial.slots.remove(serial);
        trial.streaming.remove(serial);
        trial.passed.insert(serial);
        trial.unproven = guarded_twice;
        if guarded_twice && !std::mem::replace(&mut self.warned_guarded_twice, true) {
            self.outputs.push(Output::GuardedTwice);
        }
        self.share_passed_probe(at);
        self.close_if_probes_passed(at);
    }

    #[inline]
    fn judge_successes(&mut self, count: u64) {
        if let Phase::Closed { .. } = self.phase {
            if let Some(rule) = &mut self.adaptive {
                rule.add_successes(count, self.generation.streak);
            }
            (self.generation.streak, self.last_failure) = (0, None);
            self.generation.window.add_successes(count);
            self.unhealthy_since = None;
            self.share_success();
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
        self.protect(&at);
        if self.share.is_some() {
            self.share_failure(at(), lengthens_streak, hint);
        }
        match self.phase {
            Phase::Closed { .. } => {
                if self.generation.streak == 0 {
                    self.generation.streak_began = match &self.adaptive {
                        Some(rule) => rule.recent_time(),
                        None if self.config.consecutive_failures().is_some() => at(),
                        None => Nanos::MAX,
                    };
                }
                self.generation.streak += u64::from(lengthens_streak);
                self.generation.window.add_failure();
                if let Some(reason) = self.rule_that_is_met() {
                    self.open(reason, at(), hint, world);
                } else if let Some(rule) = &mut self.adaptive {
                    if !lengthens_streak {
                        rule.discount();
                    }
                    if let Some(verdict) = rule.judge_failure(self.generation.streak, &at) {
                        self.open_on(verdict, at(), hint, world);
                    }
                }
            }
            Phase::HalfOpen(_) => {
                let may_double =
                    !self.config.fits_period() && self.period(at()) < self.config.periods().1;
                self.doublings += u32::from(may_double);
                self.open(Reason::ProbeFailed, at(), hint, world);
            }
            _ => {}
        }
    }

    #[inline]
    fn rule_that_is_met(&self) -> Option<Reason> {
        let streak = self.generation.streak;
        if self.config.consecutive_failures().is_some_and(|limit| streak >= limit.into()) {
            return Some(Reason::ConsecutiveFailures);
        }
        let limit = self.config.failure_rate?;
        let window = self.generation.window.tally();
        // The streak stands in for a full window, which a rarely called service never has.
        let enough = || window.calls.max(streak) >= self.config.min_calls().into();
        (window.failure_rate() >= limit && enough()).then_some(Reason::FailureRate)
    }
}
