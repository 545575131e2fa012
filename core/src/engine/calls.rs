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
    /// Under the default rule: for how long from now calls may be admitted. They must be counted.
    pub admits_for: Option<Duration>,
}

impl<C> Engine<C> {
    /// Decides whether a call may run.
    #[inline]
    pub fn admit(&self) -> Result<Ticket, Rejection> {
        if let Some(ticket) = self.lane.admit(true, || self.stamp().0) {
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
    #[inline(always)]
    pub fn admit_quickly(&self) -> Option<Ticket> {
        self.lane.admit(false, || self.stamp().0)
    }

    /// The same for a caller that has a fresh stamp anyway, so that no sample need come late.
    #[inline(always)]
    pub fn admit_quickly_at(&self, stamp: Stamp) -> Option<Ticket> {
        self.lane.admit(true, || stamp.0)
    }

    #[inline(never)]
    fn reject_quickly(&self) -> Option<NonZeroU64> {
        self.lane.reject(|| self.now())
    }

    #[inline(never)]
    fn admit_slowly(&self) -> Result<Ticket, Rejection> {
        let mut inner = self.lock();
        let Inner { machine, clock, .. } = &mut *inner;
        let moment = Moment::new(clock);
        self.bring_up_to_date(machine, &moment);
        let decision = machine.admit(&moment);
        if matches!(decision, Err(Rejection { reason: RejectReason::Open, .. })) {
            self.lane.prepare(machine);
        }
        let sample_due = machine.next_sample_in(&moment).map(|wait| clock.exact_stamp() + wait);
        self.publish(&mut inner);
        if let Some(due) = sample_due {
            self.lane.prepare_to_sample(&mut inner.machine, due);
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
        let waited_long =
            |since| machine.cancel_counts_after().is_some_and(|least| clock.since(since) >= least);
        let report = ending.report(ticket, waited_long);

        let news_before = machine.news.len();
        machine.report(ticket, report, &moment);
        let opened = machine.news.len() > news_before && machine.state() == State::Open;

        let recourse = ending.recourse(ticket, report, |hint| {
            let (state, config) = (machine.state(), machine.config());
            let admits = state.is_closed() || (config.shadow && state != State::ForcedOpen);
            admits.then(|| Duration::from_nanos(hint.min(config.max_retry_after)))
        });
        // Otherwise a call's end can only widen what the lane may do, and the next call that the
        // lane turns away publishes that.
        let narrows = !machine.news.is_empty() || machine.is_near_a_verdict();
        (recourse, if narrows { self.announce(inner, opened) } else { None })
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
        if ticket.has(Ticket::PROBE | Ticket::TIMED | Ticket::SAMPLED)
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
        self.lane.is_admitting()
    }

    /// Whether the [`Loan`] that finishing a call has just ended may go on, on the same terms.
    pub fn renews(&self, loan: Ticket) -> bool {
        self.lane.admits_into(loan)
    }

    /// Offers a [`Loan`], unless the state or an option needs the engine to see each call.
    pub fn lend(&self) -> Option<Loan> {
        self.operate(|machine, moment| match machine.routine() {
            Routine::Admit { generation, until } => Some(Loan {
                ticket: Ticket::new(generation, 0),
                lasts: until.map(|until| Duration::from_nanos(until - moment.now())),
                admits_for: None,
            }),
            Routine::Sample { generation, .. } => Some(Loan {
                ticket: Ticket::new(generation, 0),
                lasts: None,
                admits_for: machine.next_sample_in(moment).map(Duration::from_nanos),
            }),
            _ => None,
        })
    }

    /// Takes the calls and the successes that were counted under a loan.
    pub fn repay(&self, ticket: Ticket, admitted: u64, successes: u64) {
        self.locked(|inner| {
            let is_from = |generation| generation == ticket.serial();
            inner.machine.add_admitted(admitted, is_from);
            inner.machine.add_successes(successes, is_from);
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
