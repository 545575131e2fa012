//! Deciding whether a call may run.

use std::time::Duration;

use super::{FastMode, Machine, Phase, World};
use crate::clock::{Nanos, nanos};
use crate::explanation::{Explanation, Span};
use crate::state::RejectReason;
use crate::ticket::{Serial, Ticket};

/// A call that may not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rejection {
    /// Why not.
    pub reason: RejectReason,
    /// Not a `Duration`, which takes a division that most callers have no use for. It is zero for
    /// any reason but `open`.
    pub(crate) time_left: Nanos,
}

impl Rejection {
    /// For a binding that has kept only the parts.
    pub fn new(reason: RejectReason, retry_after: Option<Duration>) -> Self {
        Self { reason, time_left: retry_after.map_or(0, nanos) }
    }

    /// The time until half-open, when the reason is `open`.
    #[inline]
    pub fn retry_after(self) -> Option<Duration> {
        (self.time_left > 0).then(|| Duration::from_nanos(self.time_left))
    }

    /// The error message for this rejection by the breaker called `name`.
    pub fn message(&self, name: &str, explanation: Option<&Explanation>) -> String {
        self.message_with(name, explanation.map(ToString::to_string).as_deref())
    }

    /// The same, for a binding that has kept only the explanation's sentence.
    pub fn message_with(&self, name: &str, explanation: Option<&str>) -> String {
        let why = match self.reason {
            RejectReason::Open => "is open",
            RejectReason::HalfOpen => "is half-open and waiting for its probes",
            RejectReason::ForcedOpen => "is forced open",
            RejectReason::RampUp => "is ramping up after an outage",
            RejectReason::Full => "has its most calls in flight",
        };
        let evidence = explanation.map_or(String::new(), |it| format!(": {it}"));
        match self.retry_after() {
            Some(wait) => format!("circuit {name:?} {why}{evidence}; retry in {}", Span(wait)),
            None => format!("circuit {name:?} {why}{evidence}"),
        }
    }
}

impl Machine {
    pub fn admit(&mut self, world: &impl World) -> Result<Ticket, Rejection> {
        self.start_probe(world);
        let sampled = self.look_for_a_hang(world);
        let decision = self.decide(world);
        if let Phase::HalfOpen(trial) = &mut self.phase {
            trial.has_rejected |= decision.is_err();
        }
        let reason = match decision {
            Ok(flags) => return Ok(self.issue(flags | sampled, world)),
            Err(reason) => reason,
        };
        self.add_rejections(reason, 1);
        if self.config.shadow && reason != RejectReason::ForcedOpen {
            return Ok(Ticket::new(self.generation.serial, Ticket::UNRECORDED));
        }
        Err(Rejection { reason, time_left: self.time_left(world).unwrap_or(0) })
    }

    pub fn add_rejections(&mut self, reason: RejectReason, count: u64) {
        self.totals.rejections[reason as usize] += count;
    }

    /// Calls that were admitted under [`FastMode::Sample`].
    #[inline]
    pub fn add_admitted(&mut self, count: u64, is_from: impl FnOnce(Serial) -> bool) {
        if let (Some(rule), true) = (&mut self.adaptive, is_from(self.generation.serial)) {
            rule.add_admitted(count);
        }
    }

    /// Under [`FastMode::Sample`]: how long until the default rule wants to time a call.
    pub fn next_sample_in(&self, world: &impl World) -> Option<Nanos> {
        let rule =
            self.adaptive.as_ref().filter(|_| matches!(self.fast_mode(), FastMode::Sample { .. }));
        Some(rule?.next_sample_at().saturating_sub(world.now()))
    }

    /// Gives the flag for a call that will be timed, if it is admitted.
    fn look_for_a_hang(&mut self, world: &impl World) -> u64 {
        let Some(rule) = &mut self.adaptive else {
            return if self.wants_timed_call() { Ticket::SAMPLED } else { 0 };
        };
        match &mut self.phase {
            Phase::Closed { .. } if world.now() >= rule.next_sample_at() => {
                if let Some(verdict) = rule.judge_backlog() {
                    self.open_on(verdict, world.now(), 0, world);
                }
                Ticket::SAMPLED
            }
            // An overdue probe fails only once another call wants its place. A lone caller makes
            // none, and so gets the whole period after its probe has ended.
            Phase::HalfOpen(trial) => {
                if self.config.probe_timeout.is_none()
                    && let Some(deadline) = rule.overdue_probe(self.generation.serial)
                {
                    (trial.has_rejected, self.last_failure) = (true, None);
                    self.judge_failure(|| deadline, true, 0, world);
                    self.catch_up(world);
                }
                Ticket::SAMPLED
            }
            _ => 0,
        }
    }

    /// The flags of the call's ticket, or why it gets none.
    fn decide(&mut self, world: &impl World) -> Result<u64, RejectReason> {
        let (config, probes) = (&self.config, self.probes_needed());
        let timed = config.slow_call.map_or(0, |_| Ticket::TIMED);
        match &mut self.phase {
            Phase::Closed { ramp } => {
                // The bulkhead goes first, so that a call it refuses uses up no ramp credit.
                let has_room = match config.finds_limit {
                    true => self
                        .limiter
                        .get_or_insert_default()
                        .admits(self.slots.len(), || world.now()),
                    false => {
                        config.max_concurrent.is_none_or(|most| self.slots.len() < most as usize)
                    }
                };
                if !has_room {
                    return Err(RejectReason::Full);
                }
                if let (Some(ramp), Some(length)) = (ramp, config.ramp_up)
                    && !ramp.admits(world.now(), length.get())
                {
                    return Err(RejectReason::RampUp);
                }
                Ok(timed | config.max_concurrent.map_or(0, |_| Ticket::SLOT))
            }
            Phase::HalfOpen(trial)
                if trial.slots.len() + trial.passed.len() < probes
                    && self.share.as_ref().is_none_or(|share| share.may_probe(|| world.now())) =>
            {
                Ok(timed | Ticket::PROBE)
            }
            Phase::HalfOpen(_) => Err(RejectReason::HalfOpen),
            Phase::Open { .. } => Err(RejectReason::Open),
            Phase::ForcedOpen => Err(RejectReason::ForcedOpen),
            Phase::ForcedClosed => Ok(0),
        }
    }

    fn issue(&mut self, flags: u64, world: &impl World) -> Ticket {
        let serial = if flags == 0 { self.generation.serial } else { self.next_serial() };
        let ticket = Ticket::new(serial, flags);
        if ticket.has(Ticket::SLOT) {
            self.slots.insert(serial, if self.config.finds_limit { world.now() } else { 0 });
        }
        match &mut self.phase {
            Phase::HalfOpen(trial) => {
                trial.slots.insert(serial, world.now() + self.config.probe_timeout());
                trial.unstarted = Some(ticket);
            }
            _ => self.start(ticket, world),
        }
        if self.share.is_some() && ticket.has(Ticket::SAMPLED | Ticket::PROBE | Ticket::TIMED) {
            self.share_start(ticket, world);
        }
        ticket
    }

    /// Starts to time the probe that was last admitted, unless that has begun. Its caller may first
    /// have to tell slow listeners that the circuit is half-open.
    #[inline]
    pub fn start_probe(&mut self, world: &impl World) {
        if let Phase::HalfOpen(trial) = &mut self.phase
            && let Some(probe) = trial.unstarted.take()
        {
            self.start(probe, world);
        }
    }

    fn start(&mut self, ticket: Ticket, world: &impl World) {
        if let (true, Some(limit)) = (ticket.has(Ticket::TIMED), self.config.slow_call) {
            self.generation.running.insert(ticket.serial(), world.now() + limit.get());
        }
        if let Some(rule) = &mut self.adaptive {
            if ticket.has(Ticket::SAMPLED) {
                rule.sample(ticket.serial(), self.generation.streak, world.now());
            }
            rule.add_admitted(1);
        }
    }
}
