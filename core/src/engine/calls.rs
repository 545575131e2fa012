//! A call's way through the engine: by the fast path if it can, and by the lock if not.

use std::num::NonZeroU64;
use std::time::Duration;

use super::events::{PendingEvent, Position};
use super::{Engine, Inner, Moment};
use crate::clock::{self, Nanos, Stamp};
use crate::machine::{Output, Rejection, Report, Retry};
use crate::state::{RejectReason, State};
use crate::ticket::Ticket;

impl<C> Engine<C> {
    /// Decides whether a call may run.
    #[inline]
    pub fn admit(&self) -> Result<Ticket, Rejection> {
        if let Some(ticket) = self.fast_path.admit_at(|| self.stamp().0) {
            return Ok(ticket);
        }
        match self.reject_quickly() {
            Some(left) => Err(Rejection { reason: RejectReason::Open, time_left: left.get() }),
            None => self.admit_slowly(),
        }
    }

    /// Admits a call if that takes neither the lock nor the clock. Then no event can have come of
    /// it. Otherwise ask [`admit`](Self::admit).
    #[inline(always)]
    pub fn admit_quickly(&self) -> Option<Ticket> {
        self.fast_path.admit()
    }

    /// The same for a caller that has a fresh stamp anyway, with which no sample comes late.
    #[inline(always)]
    pub fn admit_quickly_at(&self, stamp: Stamp) -> Option<Ticket> {
        self.fast_path.admit_at(move || stamp.0)
    }

    #[inline(never)]
    fn reject_quickly(&self) -> Option<NonZeroU64> {
        self.fast_path.reject(|| self.now())
    }

    #[inline(never)]
    fn admit_slowly(&self) -> Result<Ticket, Rejection> {
        let mut inner = self.lock();
        let Inner { machine, clock, .. } = &mut *inner;
        let moment = Moment::new(clock);
        self.bring_up_to_date(machine, &moment);
        let decision = machine.admit(&moment);
        if matches!(decision, Err(Rejection { reason: RejectReason::Open, .. })) {
            self.fast_path.prepare(machine);
        }
        let sample_due = machine.next_sample_in(&moment).map(|wait| clock.exact_stamp() + wait);
        self.publish(&mut inner);
        let Inner { machine, clock, events, .. } = &mut *inner;
        // Otherwise the probe's caller must first wait for the listeners.
        if !events.needs_dispatch() {
            machine.start_probe(&Moment::new(clock));
        }
        if let Some(due) = sample_due {
            self.fast_path.prepare_to_sample(machine, due);
        }
        decision
    }

    /// Finishes a call that succeeded.
    #[inline]
    pub fn succeed(&self, ticket: Ticket) {
        if !self.succeed_quickly(ticket) {
            self.succeed_slowly(ticket);
        }
    }

    /// Finishes a call that succeeded if the fast path can, and says whether it did. Then no event
    /// can have come of it.
    #[inline(always)]
    pub fn succeed_quickly(&self, ticket: Ticket) -> bool {
        !ticket.is_tracked() && self.fast_path.succeed(ticket, || self.now())
    }

    #[inline(never)]
    fn succeed_slowly(&self, ticket: Ticket) {
        self.operate(|machine, moment| {
            machine.report(ticket, Report::Success, moment);
            self.fast_path.prepare(machine);
        });
    }

    /// Finishes any call. If it may have the `retry`, this gives the wait before that.
    #[inline(always)]
    pub(crate) fn report(
        &self,
        ticket: Ticket,
        report: Report,
        retry: Option<&Retry>,
        cause: impl FnOnce() -> Option<C>,
    ) -> Option<Nanos> {
        let (wait, opening) = self.lock_and_report(ticket, report, retry);
        if let Some(position) = opening {
            self.attach_cause(position, cause);
        }
        wait
    }

    /// Apart from `report`, so that it is compiled once and not for each closure.
    #[inline(never)]
    fn lock_and_report(
        &self,
        ticket: Ticket,
        report: Report,
        retry: Option<&Retry>,
    ) -> (Option<Nanos>, Option<Position>) {
        let mut inner = self.lock();
        let Inner { machine, clock, .. } = &mut *inner;
        let moment = Moment::new(clock);
        self.bring_up_to_date(machine, &moment);
        let outputs_before = machine.outputs.len();
        machine.report(ticket, report, &moment);
        let changed = |output: &Output| matches!(output, Output::Changed(_));
        let opened =
            machine.outputs[outputs_before..].iter().any(changed) && machine.state() == State::Open;

        let wait = retry.and_then(|retry| machine.allow_retry(retry));
        // Otherwise a call's end can only widen what the fast path may do, and the next call that
        // it turns away publishes that.
        let narrows = !machine.outputs.is_empty() || machine.is_near_a_verdict();
        let may_open = machine.may_open_later() && matches!(report, Report::Failure { .. });
        let is_news = narrows || may_open;
        (wait, if is_news { self.announce(&mut inner, opened, may_open) } else { None })
    }

    /// If the call `opened` the circuit or `may_open` it, this keeps an event back for its cause.
    #[cold]
    fn announce(&self, inner: &mut Inner<C>, opened: bool, may_open: bool) -> Option<Position> {
        let position = (opened || may_open).then(|| {
            inner.queue_outputs();
            if may_open {
                inner.events.push(PendingEvent::Failed { cause: None });
            }
            inner.events.await_cause()
        });
        self.publish(inner);
        position.flatten()
    }

    #[cold]
    fn attach_cause(&self, position: Position, cause: impl FnOnce() -> Option<C>) {
        /// Lets the event go, even if making its cause panics.
        struct Attach<'a, C>(&'a Engine<C>, Position, Option<C>);
        impl<C> Drop for Attach<'_, C> {
            fn drop(&mut self) {
                self.0.locked(|inner| inner.events.attach_cause(self.1, &mut self.2));
            }
        }

        let mut attach = Attach(self, position, None);
        attach.2 = cause();
    }

    /// Notes that the service has begun to answer. Finish the call with the ticket returned.
    pub fn answered(&self, ticket: Ticket) -> Ticket {
        if ticket.has(Ticket::AWAITS_ANSWER) && !ticket.has(Ticket::ANSWERED) {
            self.operate(|machine, moment| machine.answered(ticket, moment));
        }
        ticket.with(Ticket::ANSWERED)
    }

    /// A cheap reading of the clock, for the moment that an async call begins to wait.
    #[inline]
    pub fn stamp(&self) -> Stamp {
        Stamp(self.manual_time().unwrap_or_else(clock::system::stamp))
    }

    /// The time since a stamp. A stamp is never later than the true time, and this reading is
    /// exact. So it is never too short, and may be a few milliseconds too long.
    pub fn since(&self, stamp: Stamp) -> Duration {
        let now = self.manual_time().unwrap_or_else(clock::system::stamp_exactly);
        Duration::from_nanos(now.saturating_sub(stamp.0))
    }
}
