//! A call's way through the engine: by the fast lane if it can, and by the lock if not.

use std::num::NonZeroU64;
use std::time::Duration;

use super::outbox::Position;
use super::{Engine, Inner, Moment};
use crate::clock::{self, Stamp};
use crate::ending::{Ending, Recourse};
use crate::machine::{Rejection, Report, Routine, World};
use crate::ticket::Ticket;
use crate::{RejectReason, State};

const PLAIN_FAILURE: Ending = Ending::failure(None);

/// Leave for a single-threaded binding to admit calls and count their successes itself, without
/// crossing into the engine.
///
/// It ends at the engine's next operation of any kind, or when a manual clock moves. Before
/// either, hand the count to [`Engine::repay`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loan {
    /// The ticket of every call admitted under the loan. Such a call that does not succeed, or
    /// succeeds while no loan has this ticket, is finished like any other.
    pub ticket: Ticket,
    /// With a time window: for how long from now successes may be counted.
    pub lasts: Option<Duration>,
    /// With `adaptive`: for how long from now calls may be admitted.
    pub admits_for: Option<Duration>,
}

impl<C> Engine<C> {
    /// Decides whether a call may run.
    #[inline]
    pub fn admit(&self) -> Result<Ticket, Rejection> {
        if let Some(ticket) = self.admit_by_lane() {
            return Ok(ticket);
        }
        match self.reject_quickly() {
            Some(left) => {
                Err(Rejection { reason: RejectReason::Open, retry_after_nanos: Some(left.get()) })
            }
            None => self.admit_slowly(),
        }
    }

    /// Admits a call if that takes no lock. Then no notice can have come of it.
    #[inline]
    pub fn admit_quickly(&self) -> Option<Ticket> {
        self.lane.admit()
    }

    /// Also the adaptive rule's way, which reads the clock.
    #[inline]
    fn admit_by_lane(&self) -> Option<Ticket> {
        self.admit_quickly().or_else(|| self.lane.admit_in_time(|| self.now()))
    }

    #[inline(never)]
    fn reject_quickly(&self) -> Option<NonZeroU64> {
        self.lane.reject(|| self.now())
    }

    #[inline(never)]
    fn admit_slowly(&self) -> Result<Ticket, Rejection> {
        self.operate(|machine, moment| {
            let decision = machine.admit(moment);
            if matches!(decision, Err(Rejection { reason: RejectReason::Open, .. })) {
                self.lane.prepare(machine);
            }
            decision
        })
    }

    /// Finishes a call that succeeded.
    #[inline]
    pub fn succeed(&self, ticket: Ticket) {
        if !self.succeed_quickly(ticket) {
            self.succeed_slowly(ticket);
        }
    }

    /// Finishes a call that succeeded if that takes no lock, and says whether it did. Then no
    /// notice can have come of it.
    #[inline(always)]
    pub fn succeed_quickly(&self, ticket: Ticket) -> bool {
        !ticket.is_tracked() && self.lane.succeed(ticket, || self.now())
    }

    #[inline(never)]
    fn succeed_slowly(&self, ticket: Ticket) {
        self.operate(|machine, moment| {
            machine.report(ticket, Report::Success, moment);
            self.lane.prepare(machine);
        });
    }

    /// Finishes a call, however it ended. `cause` is called only if this changed the state.
    #[inline(always)]
    pub fn finish(
        &self,
        ticket: Ticket,
        ending: Ending,
        cause: impl FnOnce() -> Option<C>,
    ) -> Recourse {
        let (recourse, held) = match ending == PLAIN_FAILURE {
            true => self.lock_and_fail(ticket),
            false => self.lock_and_judge(ticket, ending),
        };
        if let Some(position) = held {
            self.release(position, cause);
        }
        recourse
    }

    #[cold]
    fn release(&self, position: Position, cause: impl FnOnce() -> Option<C>) {
        let mut release = Release { engine: self, position, cause: None };
        release.cause = cause();
    }

    /// Apart from `finish`, so that it is compiled once and not for each closure.
    #[inline(never)]
    fn lock_and_judge(&self, ticket: Ticket, ending: Ending) -> (Recourse, Option<Position>) {
        self.judge(&mut self.lock(), ticket, ending)
    }

    /// The commonest ending, for which the compiler can work out most of `judge` beforehand.
    #[inline(never)]
    fn lock_and_fail(&self, ticket: Ticket) -> (Recourse, Option<Position>) {
        self.judge(&mut self.lock(), ticket, PLAIN_FAILURE)
    }

    #[inline(always)]
    fn judge(
        &self,
        inner: &mut Inner<C>,
        ticket: Ticket,
        ending: Ending,
    ) -> (Recourse, Option<Position>) {
        let Inner { machine, clock, .. } = inner;
        let moment = Moment::new(clock);
        self.bring_up_to_date(machine, &moment);
        let patience = machine.config().cancel_counts_after;
        let report = ending
            .report(ticket, |since| patience.is_some_and(|least| clock.since(since) >= least));

        let news_before = machine.news.len();
        machine.report(ticket, report, &moment);
        let opened = machine.news.len() > news_before && machine.state() == State::Open;

        let recourse = ending.recourse(ticket, report, |hint| {
            let (state, config) = (machine.state(), machine.config());
            let admits = state.is_closed() || (config.shadow && state != State::ForcedOpen);
            admits.then(|| Duration::from_nanos(hint.min(config.max_retry_after)))
        });
        // With no change of state, a call's end can only widen what the lane may do, and the next
        // call that the lane turns away publishes that.
        (recourse, if machine.news.is_empty() { None } else { self.announce(inner, opened) })
    }

    /// If the call `opened` the circuit, this holds that notice back for its cause.
    #[cold]
    fn announce(&self, inner: &mut Inner<C>, opened: bool) -> Option<Position> {
        let held = opened.then(|| {
            inner.post_news();
            inner.outbox.hold_last()
        });
        self.publish(inner);
        held.flatten()
    }

    /// Notes that the service has begun to answer. Finish the call with the ticket returned.
    pub fn answered(&self, ticket: Ticket) -> Ticket {
        if ticket.has(Ticket::PROBE | Ticket::TIMED | Ticket::WATCHED)
            && !ticket.has(Ticket::ANSWERED)
        {
            self.operate(|machine, moment| machine.answered(ticket, moment));
        }
        ticket.with(Ticket::ANSWERED)
    }

    /// The moment that an async call begins to wait, for [`Ending::Cancelled`].
    #[inline]
    pub fn stamp(&self) -> Stamp {
        Stamp(self.manual_time().unwrap_or_else(clock::system::stamp))
    }

    /// Whether to ask for a [`Loan`]. This takes no lock.
    pub fn may_lend(&self) -> bool {
        self.admit_by_lane().is_some()
    }

    /// Whether the [`Loan`] that finishing a call has just ended may go on, on the same terms.
    pub fn renews(&self, loan: Ticket) -> bool {
        self.admit_quickly() == Some(loan)
    }

    /// Offers a [`Loan`], unless the state or an option needs the engine to see each call.
    pub fn lend(&self) -> Option<Loan> {
        self.operate(|machine, moment| match machine.routine() {
            Routine::Admit { generation, until } => Some(Loan {
                ticket: Ticket::new(generation, 0),
                lasts: until.map(|until| Duration::from_nanos(until - moment.now())),
                admits_for: None,
            }),
            Routine::AdmitBefore { generation, until } if until > moment.now() => Some(Loan {
                ticket: Ticket::new(generation, 0),
                lasts: None,
                admits_for: Some(Duration::from_nanos(until - moment.now())),
            }),
            _ => None,
        })
    }

    /// Takes the successes that were counted under a loan.
    pub fn repay(&self, ticket: Ticket, successes: u64) {
        self.locked(|inner| {
            inner.machine.add_successes(successes, |generation| generation == ticket.serial());
        });
    }
}

/// Lets a held notice go, even if making its cause panics.
struct Release<'a, C> {
    engine: &'a Engine<C>,
    position: Position,
    cause: Option<C>,
}

impl<C> Drop for Release<'_, C> {
    fn drop(&mut self) {
        self.engine.locked(|inner| inner.outbox.release(self.position, &mut self.cause));
    }
}
