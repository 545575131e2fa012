use std::borrow::Cow;

use crate::api::breaker::Breaker;
use crate::api::error::Rejected;
use crate::clock::Stamp;
use crate::explanation::Failure;
use crate::host::facts::{
    ABANDONED, CANCELLED, INTERRUPTED, REJECTED_BY_SELF, REJECTED_INSIDE, THREW,
};
use crate::host::{Facts, Policy, Step};
use crate::state::Outcome;
use crate::ticket::Ticket;

/// Permission to make one call. Report how it went; a permit that is dropped unreported is ignored.
///
/// ```
/// let breaker = caudao::Breaker::builder("db").build()?;
///
/// let permit = breaker.acquire()?;
/// match "42".parse::<u32>() {
///     Ok(_) => permit.success(),
///     Err(_) => permit.failure(),
/// }
/// assert_eq!(breaker.stats().successes, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
#[must_use = "a permit that is dropped unreported is ignored"]
pub struct Permit<'a> {
    breaker: Cow<'a, Breaker>,
    /// None once it has been reported.
    ticket: Option<Ticket>,
    /// Set when a future holds the permit and has begun to wait; a drop is then a cancellation.
    waiting_since: Option<Stamp>,
}

/// A permit that keeps its breaker alive. Made by [`Breaker::acquire_owned`].
pub type OwnedPermit = Permit<'static>;

impl<'a> Permit<'a> {
    #[inline]
    pub(crate) fn new(breaker: Cow<'a, Breaker>, ticket: Ticket) -> Self {
        Self { breaker, ticket: Some(ticket), waiting_since: None }
    }

    /// The service answered.
    #[inline(always)]
    pub fn success(mut self) {
        if let Some(ticket) = self.ticket.take()
            && !self.breaker.engine().succeed_quickly(ticket)
        {
            succeed_slowly(&self.breaker, ticket);
        }
        self.discard();
    }

    /// The service is in trouble.
    pub fn failure(self) {
        self.report(Outcome::Failure);
    }

    /// The call says nothing about the service.
    pub fn ignore(self) {
        self.report(Outcome::Ignore);
    }

    /// Reports any outcome, such as a failure with the server's Retry-After hint.
    #[inline(always)]
    pub fn report(mut self, outcome: Outcome) {
        match outcome {
            Outcome::Success => self.success(),
            _ => drop(self.finish(outcome.into(), Policy::default(), || None)),
        }
    }

    /// The service has begun to answer, with headers or a first item.
    ///
    /// This stops the `slow_call` clock, and passes a probe at once. For any other call the later
    /// report decides; if none comes, it is a success.
    pub fn answered(&mut self) {
        self.waiting_since = None;
        self.ticket =
            self.ticket.map(|ticket| self.breaker.operate(|engine| engine.answered(ticket)));
    }

    /// The facts of an error that is a rejection by the engine with this id, or was caused by one.
    pub(crate) fn rejected_inside(&self, breaker_id: u64) -> Facts {
        let by_self = if breaker_id == self.breaker.engine().id() { REJECTED_BY_SELF } else { 0 };
        (THREW | REJECTED_INSIDE | by_self).into()
    }

    #[inline]
    pub(crate) fn note_waiting(&mut self) {
        self.waiting_since.get_or_insert_with(|| self.breaker.engine().stamp());
    }

    #[cfg(feature = "tokio")]
    pub(crate) fn waited(&self) -> std::time::Duration {
        self.waiting_since.map(|stamp| self.breaker.engine().since(stamp)).unwrap_or_default()
    }

    /// `cause` gives the error's text for an event, and what an explanation says of it.
    #[inline(always)]
    pub(crate) fn finish(
        &mut self,
        facts: Facts,
        policy: Policy,
        cause: impl FnOnce() -> Option<(String, Failure)>,
    ) -> Step {
        let Some(ticket) = self.ticket.take() else { return Step::Deliver };
        let engine = self.breaker.engine();
        let step = engine.finish(ticket, facts, policy, || {
            let (text, failure) = cause()?;
            engine.describe_failure(&failure);
            Some(text)
        });
        self.breaker.dispatch();
        step
    }

    /// Drops a permit that has been reported. A borrowed one has nothing to free, but the compiler
    /// would still write it to memory and call its destructor: 2.0 ns a call with this, 3.2 without.
    #[inline(always)]
    fn discard(self) {
        if let Cow::Borrowed(_) = self.breaker {
            std::mem::forget(self);
        }
    }
}

/// A borrowed permit's parts, kept in a future between its polls. A whole [`Permit`] would be copied
/// in and out, and the processor stalls on such a copy of what it has just written.
pub(super) struct Parked<'a> {
    breaker: &'a Breaker,
    ticket: Option<Ticket>,
    waiting_since: Option<Stamp>,
}

impl<'a> Parked<'a> {
    #[inline(always)]
    pub fn new(breaker: &'a Breaker) -> Self {
        Self { breaker, ticket: None, waiting_since: None }
    }

    #[inline(always)]
    pub fn acquire(&mut self) -> Result<(), Rejected> {
        self.ticket = Some(self.breaker.admit()?);
        Ok(())
    }

    #[inline(always)]
    pub fn note_waiting(&mut self) {
        self.waiting_since.get_or_insert_with(|| self.breaker.engine().stamp());
    }

    #[inline(always)]
    pub fn take(&mut self) -> Option<Permit<'a>> {
        Some(Permit::new(Cow::Borrowed(self.breaker), self.ticket.take()?))
    }

    #[inline(always)]
    pub fn abandon(&mut self) {
        if let Some(ticket) = self.ticket.take() {
            finish_unreported(self.breaker, ticket, self.waiting_since);
        }
    }
}

impl Drop for Parked<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.abandon();
    }
}

// The slow paths take the permit's parts and not the permit, which can then stay in registers.
#[inline(never)]
fn succeed_slowly(breaker: &Breaker, ticket: Ticket) {
    breaker.operate(|engine| engine.succeed(ticket));
}

#[inline(never)]
fn finish_unreported(breaker: &Breaker, ticket: Ticket, waiting_since: Option<Stamp>) {
    let facts = match waiting_since {
        _ if std::thread::panicking() => INTERRUPTED.into(),
        Some(stamp) => Facts { waited: breaker.engine().since(stamp), ..CANCELLED.into() },
        None => ABANDONED.into(),
    };
    breaker.operate(|engine| engine.finish(ticket, facts, Policy::default(), || None));
}

impl Drop for Permit<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket {
            finish_unreported(&self.breaker, ticket, self.waiting_since);
        }
    }
}
