//! Noting this member's own calls and transitions. The rest of the machine calls these.

use super::own::Stretch;
use super::tell::{GATHERING, GivenOrder};
use super::{Cause, Machine, Moment, Opening, Priority, Turn};
use crate::clock::Nanos;
use crate::machine::{Phase, Report, World};
use crate::state::{Reason, State};
use crate::ticket::Ticket;

impl Machine {
    /// A call with a ticket of its own has been admitted.
    #[inline(never)]
    pub(in crate::machine) fn share_start(&mut self, ticket: Ticket, world: &impl World) {
        let now = world.now() as Moment;
        let (patience, failing) = (self.patience(), self.own_failing(now));
        let calls = self.calls_while_open();
        let Some(share) = &mut self.share else { return };
        share.own.start(ticket.serial(), now);
        if ticket.has(Ticket::PROBE) {
            share.turn.first_probe = failing.is_none().then_some(calls);
            return self.request_poll(now, now);
        }
        if let (Some(rule), true) = (&self.adaptive, ticket.has(Ticket::SAMPLED)) {
            let (sample, ends) = (ticket.serial(), rule.next_sample_at() as Moment);
            let stretch = Stretch { sample, ends, others_in_flight: rule.in_flight() };
            share.own.stretch = (!share.is_counted_late).then_some(stretch);
        }
        // If it hangs, its thread may be the only one, and nothing else would notice.
        let slow_call = self.config.slow_call.map(|limit| limit.get() as Moment);
        if let Some(wait) = patience.map(|it| it.overdue_after).into_iter().chain(slow_call).min() {
            self.request_poll(now + wait, now);
        }
    }

    pub(in crate::machine) fn share_answer(&mut self, ticket: Ticket, world: &impl World) {
        let Some(share) = &mut self.share else { return };
        share.own.answer(ticket.serial());
        if !ticket.has(Ticket::PROBE) {
            self.note_success_ended(world.now() as Moment);
        }
    }

    fn note_success_ended(&mut self, now: Moment) {
        let Some(share) = &mut self.share else { return };
        share.own.successes.ended = Some(now);
        if share.awaits_a_success() {
            self.request_poll(now, now);
        }
    }

    /// The host counts calls by itself, and hands the counts over only at its next operation.
    pub fn share_counts_late(&mut self) {
        if let Some(share) = &mut self.share {
            (share.is_counted_late, share.own.stretch) = (true, None);
        }
    }

    /// A call has ended, and is about to be judged.
    #[inline(never)]
    pub(in crate::machine) fn share_end(
        &mut self,
        ticket: Ticket,
        how: Report,
        world: &impl World,
    ) {
        let is_current = ticket.serial() >= self.generation.serial;
        let Some(share) = &mut self.share else { return };
        // Probes prove nothing until enough have passed, nor does the end of an old stream.
        let proves_nothing = if is_current { Ticket::PROBE } else { Ticket::ANSWERED };
        let succeeded = how == Report::Success && !ticket.has(proves_nothing);
        if ticket.is_tracked() {
            share.own.end(ticket.serial(), succeeded);
        }
        if succeeded {
            self.note_success_ended(world.now() as Moment);
        }
        if ticket.has(Ticket::PROBE) {
            self.request_poll(world.now() as Moment, world.now() as Moment);
        }
    }

    pub(in crate::machine) fn share_passed_probe(&mut self, at: Nanos) {
        self.request_poll(at as Moment, at as Moment);
    }

    /// Successes have ended the streak of a closed circuit.
    #[inline]
    pub(in crate::machine) fn share_success(&mut self) {
        if let Some(share) = &mut self.share {
            (share.own.failures, share.standing.unproven_until, share.hint) = (None, None, 0);
            share.standing.refuted = false;
        }
    }

    /// A failure is about to be judged.
    #[inline(never)]
    pub(in crate::machine) fn share_failure(&mut self, at: Nanos, lengthens: bool, hint: Nanos) {
        let is_judged = matches!(self.phase, Phase::Closed { .. } | Phase::HalfOpen(_));
        let Some(share) = self.share.as_mut().filter(|_| is_judged) else { return };
        let at = at as Moment;
        share.own.fail(at, lengthens);
        share.hint = hint;
        share.standing.refuted |= Some(at) < share.standing.unproven_until;
        self.request_poll(at + GATHERING, at);
    }

    /// The state has been entered, perhaps afresh.
    pub(in crate::machine) fn share_change(&mut self, from: State, reason: Reason, at: Nanos) {
        let (state, at, calls) = (self.state(), at as Moment, self.calls());
        let period = match self.phase {
            Phase::Open { until } => until.saturating_sub(at as Nanos),
            _ => 0,
        };
        let Some(share) = &mut self.share else { return };
        if from.is_closed() {
            share.calls_before = calls;
        }
        match (reason, state) {
            (Reason::OpenElapsed | Reason::Fleet, _) => return,
            (Reason::Manual | Reason::Restored, _) => {
                share.start_afresh();
                share.cause = (!state.is_closed()).then_some(Cause::Outside(at));
                // What the fleet knows outranks a saved state, so it is all heard again.
                share.wants_replay |= reason == Reason::Restored;
                share.order.1 = false;
                if reason == Reason::Manual {
                    let after = share.order.0;
                    share.given_order = Some(GivenOrder { state, period, at, age: 0, after });
                }
            }
            (_, State::Open) => self.note_opening(period, at, reason == Reason::ProbeFailed),
            _ => self.note_recovery(at),
        }
        self.request_poll(at, at);
    }

    /// The explanation has changed, and the others may have been given it already.
    pub(in crate::machine) fn share_explanation(&mut self, world: &impl World) {
        let Some(share) = &mut self.share else { return };
        if share.opening.is_some() && !share.standing.refuted {
            share.due = Some(Priority::Lasting);
            self.request_poll(world.now() as Moment, world.now() as Moment);
        }
    }

    pub(super) fn note_opening(&mut self, period: Nanos, at: Moment, probed: bool) {
        let since = self.own_failing(at).map_or(at, |failing| failing.first);
        let Some(share) = &mut self.share else { return };
        share.standing.note_opening(at);
        share.standing.refuted |= share.is_refuted_elsewhere(since);
        share.cause = Some(Cause::Own(since));
        share.opening = Some(Opening {
            number: self.generation.serial,
            at,
            since,
            period,
            doublings: self.doublings,
            votes: 0,
            pooled: false,
            probed,
        });
        share.turn = Turn { first_probe: share.turn.first_probe, ..Turn::default() };
        share.due = (!share.standing.refuted).then_some(Priority::Lasting);
    }

    pub(super) fn note_recovery(&mut self, at: Moment) {
        let Some(share) = &mut self.share else { return };
        (share.standing.refuted, share.standing.unproven_until) = (false, None);
        let successes = &mut share.own.successes;
        [successes.began, successes.ended, successes.recovered] = [Some(at); 3];
        share.note_closed(at);
        share.due = Some(Priority::Lasting);
    }
}
