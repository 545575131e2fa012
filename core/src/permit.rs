use std::borrow::Cow;

use crate::clock::Stamp;
use crate::ending::{Ending, Recourse};
use crate::ticket::Ticket;
use crate::{Breaker, Outcome};

/// Leave to make one call. Report how it went; a permit that is dropped unreported is ignored.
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
    pub fn report(self, outcome: Outcome) {
        match outcome {
            Outcome::Success => self.success(),
            _ => drop(self.finish(Ending::Reported(outcome), || None)),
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

    #[cfg(feature = "tokio")]
    pub(crate) fn after_retries(mut self, retried: u32) -> Self {
        self.ticket = self.ticket.map(|ticket| ticket.after_retries(retried));
        self
    }

    #[inline]
    pub(crate) fn note_waiting(&mut self) {
        self.waiting_since.get_or_insert_with(|| self.breaker.engine().stamp());
    }

    #[inline(always)]
    pub(crate) fn finish(
        mut self,
        ending: Ending,
        cause: impl FnOnce() -> Option<String>,
    ) -> Recourse {
        let Some(ticket) = self.ticket.take() else { return Recourse::None };
        let recourse = self.breaker.engine().finish(ticket, ending, cause);
        self.breaker.deliver();
        self.discard();
        recourse
    }

    /// Drops a permit that has been reported. A borrowed one has nothing to free, but the compiler
    /// would still write it to memory and call its destructor.
    #[inline(always)]
    fn discard(self) {
        if let Cow::Borrowed(_) = self.breaker {
            std::mem::forget(self);
        }
    }
}

// The slow paths take the permit's parts and not the permit, which can then stay in registers.
#[inline(never)]
fn succeed_slowly(breaker: &Breaker, ticket: Ticket) {
    breaker.operate(|engine| engine.succeed(ticket));
}

#[inline(never)]
fn finish_unreported(breaker: &Breaker, ticket: Ticket, waiting_since: Option<Stamp>) {
    let ending = match waiting_since {
        _ if std::thread::panicking() => Ending::Withdrawn,
        Some(since) => Ending::Cancelled { since },
        None => Ending::Abandoned,
    };
    breaker.operate(|engine| engine.finish(ticket, ending, || None));
}

impl Drop for Permit<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket {
            finish_unreported(&self.breaker, ticket, self.waiting_since);
        }
    }
}
