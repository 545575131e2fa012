//! The outcome table: from how a call ended to what it says about the service.

use std::time::Duration;

use crate::clock::{Stamp, nanos};
use crate::machine::Report;
use crate::ticket::Ticket;
use crate::{Outcome, http};

/// How a call ended, as the language that ran it saw it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It returned a value that is judged so, or the user reported its permit so.
    Reported(Outcome),
    /// It raised an error that is not a rejection.
    Raised {
        /// What the user's filters said of the error.
        filtered: Filtered,
        /// The HTTP status that the error carries, if a server really sent one.
        status: Option<u16>,
        /// The server's hint.
        retry_after: Option<Duration>,
    },
    /// It raised a rejection, or an error caused by one. This comes before any filter.
    Rejected {
        /// Whether the breaker that rejected is the one that guards this call.
        by_this_breaker: bool,
    },
    /// The wrapper's own `timeout` expired.
    TimedOut,
    /// It was cancelled by a deadline of the caller's.
    DeadlinePassed,
    /// It was cancelled on purpose, or the process is exiting.
    Withdrawn,
    /// It was cancelled, and nothing says why.
    Cancelled {
        /// When it began to wait.
        since: Stamp,
    },
    /// A user's predicate raised while judging it.
    PredicateRaised,
    /// Its stream was closed early, or its permit was collected unreported.
    Abandoned,
}

/// One of the user's error filters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    /// `ignore_on`
    Ignore,
    /// `success_on`
    Success,
    /// `failure_on`
    Failure,
}

impl Filter {
    /// The filters with their option names, in the order to try them. The first match decides.
    pub const ORDER: [(Self, &str); 3] =
        [(Self::Ignore, "ignore_on"), (Self::Success, "success_on"), (Self::Failure, "failure_on")];
}

/// The result of trying the filters on an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filtered {
    /// This was the first to match.
    Matched(Filter),
    /// None matched.
    Unmatched {
        /// Whether the user gave `failure_on`.
        has_failure_on: bool,
    },
    /// An HTTP adapter knows the error for the caller's own mistake.
    Mistake,
}

impl Filtered {
    /// `matched` is the first filter to match. A mistake proves nothing good of the service, so
    /// only `failure_on` can make it count.
    pub fn new(matched: Option<Filter>, has_failure_on: bool, is_mistake: bool) -> Self {
        match matched {
            Some(filter) if filter == Filter::Failure || !is_mistake => Self::Matched(filter),
            _ if is_mistake => Self::Mistake,
            _ => Self::Unmatched { has_failure_on },
        }
    }
}

/// What a wrapper may do about a finished call, other than hand over its result or error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recourse {
    /// Nothing.
    None,
    /// Run the fallback.
    Fallback,
    /// Try again, or else run the fallback.
    Retry {
        /// The least time to wait first.
        not_before: Duration,
    },
}

impl Ending {
    /// It raised an error that is known to be a failure.
    pub(crate) const fn failure(retry_after: Option<Duration>) -> Self {
        Self::Raised { filtered: Filtered::Matched(Filter::Failure), status: None, retry_after }
    }

    /// `waited_long` says whether a call that began to wait at a stamp has waited
    /// `cancel_counts_after`.
    #[inline(always)]
    pub(crate) fn report(self, ticket: Ticket, waited_long: impl FnOnce(Stamp) -> bool) -> Report {
        let answered = ticket.has(Ticket::ANSWERED);
        let failure = |hint: Option<Duration>| Report::Failure { hint: hint.map_or(0, nanos) };
        match self {
            Self::Reported(Outcome::Success) => Report::Success,
            Self::Reported(Outcome::Failure) | Self::TimedOut | Self::DeadlinePassed => {
                failure(None)
            }
            Self::Reported(Outcome::RetryAfter(hint)) => failure(Some(hint)),
            Self::Raised { filtered, status, retry_after } => match filtered {
                Filtered::Matched(Filter::Ignore) => Report::Ignore,
                Filtered::Matched(Filter::Success) => Report::Success,
                Filtered::Matched(Filter::Failure) => failure(retry_after),
                Filtered::Unmatched { has_failure_on: true } | Filtered::Mistake => Report::Ignore,
                // Below 300 the status cannot be what was wrong.
                Filtered::Unmatched { has_failure_on: false } => match status {
                    Some(status @ 300..) if !http::is_failure(status) => Report::Success,
                    _ => failure(retry_after),
                },
            },
            Self::Rejected { by_this_breaker: true } => Report::RefusedByItself,
            Self::Cancelled { since } if !answered && waited_long(since) => Report::Cancelled,
            Self::Abandoned if answered => Report::Success,
            Self::Reported(Outcome::Ignore)
            | Self::Rejected { by_this_breaker: false }
            | Self::Withdrawn
            | Self::Cancelled { .. }
            | Self::PredicateRaised
            | Self::Abandoned => Report::Ignore,
        }
    }

    /// `retry` says how long to wait for a given hint, or none if the circuit would reject.
    #[inline]
    pub(crate) fn recourse(
        self,
        ticket: Ticket,
        report: Report,
        retry: impl FnOnce(u64) -> Option<Duration>,
    ) -> Recourse {
        match (self, report) {
            // The caller has had part of the answer, so nothing can stand in for it.
            _ if ticket.has(Ticket::ANSWERED) => Recourse::None,
            (Self::Raised { .. } | Self::TimedOut, Report::Failure { hint }) => {
                retry(hint).map_or(Recourse::Fallback, |not_before| Recourse::Retry { not_before })
            }
            (Self::Rejected { .. }, _) => Recourse::Fallback,
            _ => Recourse::None,
        }
    }
}
