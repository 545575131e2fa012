//! What a host knows about a call that has ended, and how the core ranks it.

use std::time::Duration;

use crate::clock::nanos;
use crate::machine::Report;
use crate::state::Outcome;

super::constants! {
    /// The call threw an error.
    THREW: u32 = 1 << 0;
    /// The user said on its permit that it failed.
    REPORTED_FAILURE: u32 = 1 << 1;
    /// The user said on its permit that it means nothing.
    REPORTED_IGNORED: u32 = 1 << 2;
    /// Its stream was closed early, or it was collected before it ended.
    ABANDONED: u32 = 1 << 3;
    /// The wrapper's own timeout expired, whatever the work then made of that.
    TIMED_OUT: u32 = 1 << 4;
    /// It was cancelled by a deadline of the caller's.
    DEADLINE_PASSED: u32 = 1 << 5;
    /// It was cancelled, and nothing says why. Give the time that it waited too.
    CANCELLED: u32 = 1 << 6;
    /// It was cancelled on purpose, or this process is exiting, offline or out of memory.
    INTERRUPTED: u32 = 1 << 7;
    /// Its error is a breaker's rejection, was caused by one, or is a group of only those.
    REJECTED_INSIDE: u32 = 1 << 8;
    /// That rejection came from the breaker that guards this call.
    REJECTED_BY_SELF: u32 = 1 << 9;
    /// The host knows the error for the caller's own doing, as when an upload's source fails.
    CALLERS_MISTAKE: u32 = 1 << 10;
    /// `ignore_on` matched the error.
    MATCHED_IGNORE_ON: u32 = 1 << 11;
    /// `success_on` matched the error.
    MATCHED_SUCCESS_ON: u32 = 1 << 12;
    /// `failure_on` matched the error.
    MATCHED_FAILURE_ON: u32 = 1 << 13;
    /// `failure_on` is given, and did not match the error.
    MISSED_FAILURE_ON: u32 = 1 << 14;
    /// One of the user's filters threw, or `failure_on_result` did.
    PREDICATE_THREW: u32 = 1 << 15;
    /// `failure_on_result` matched the result, for a reason other than its being throttled.
    MATCHED_FAILURE_ON_RESULT: u32 = 1 << 16;
    /// The tables call its response, its error or one of that error's causes an answer.
    FOUND_ANSWER: u32 = 1 << 17;
    /// They call one of those a failure.
    FOUND_FAILURE: u32 = 1 << 18;
    /// They call one of those throttling.
    FOUND_THROTTLED: u32 = 1 << 19;
    /// They, or the host, know that the client's own pool was full.
    FOUND_POOL_FULL: u32 = 1 << 20;
    /// The wrapper's own `deadline` expired before its `timeout`. Give the time that this attempt
    /// waited too.
    OUT_OF_TIME: u32 = 1 << 21;

    /// Once any of these is known, the user's filters are not asked.
    SKIPS_FILTERS: u32 = ABANDONED | TIMED_OUT | OUT_OF_TIME | DEADLINE_PASSED | CANCELLED | INTERRUPTED | REJECTED_INSIDE;
    /// Once any of these is known, the call needs no lookup and no hint.
    SKIPS_HINT: u32 = SKIPS_FILTERS | MATCHED_IGNORE_ON | MATCHED_SUCCESS_ON | MISSED_FAILURE_ON | PREDICATE_THREW;
    /// An error with none of these is a failure only because nothing recognised it.
    RECOGNISED: u32 = SKIPS_HINT | MATCHED_FAILURE_ON | MATCHED_FAILURE_ON_RESULT | FOUND_FAILURE | FOUND_THROTTLED | FOUND_POOL_FULL;
    /// How many errors to look at among an error's causes, itself included. They can form a ring.
    MOST_CAUSES: u32 = 100;
}

/// The user's error filters, in the order to ask them until one matches: each option's name, the
/// flag for a match, and the flag for none.
pub const FILTERS: [(&str, u32, u32); 3] = [
    ("ignore_on", MATCHED_IGNORE_ON, 0),
    ("success_on", MATCHED_SUCCESS_ON, 0),
    ("failure_on", MATCHED_FAILURE_ON, MISSED_FAILURE_ON),
];

/// Everything that is true of a call that has ended. With no flag, it is a success.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    /// This module's flags.
    pub flags: u32,
    /// The server's Retry-After hint, or zero.
    pub hint: Duration,
    /// How long it had waited, if it was [`CANCELLED`] or [`OUT_OF_TIME`].
    pub waited: Duration,
    /// How many retries have been made, counting this attempt.
    pub retried: u32,
}

/// What a wrapper may do about a call, besides handing over its result or its error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Recovery {
    None,
    Fallback,
    RetryOrFallback,
}

impl From<u32> for Facts {
    #[inline]
    fn from(flags: u32) -> Self {
        Self { flags, ..Self::default() }
    }
}

impl From<Outcome> for Facts {
    #[inline]
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Success => Self::default(),
            Outcome::Failure => REPORTED_FAILURE.into(),
            Outcome::RetryAfter(hint) => Self { hint, ..REPORTED_FAILURE.into() },
            Outcome::Throttled(hint) => {
                Self { hint: hint.unwrap_or_default(), ..FOUND_THROTTLED.into() }
            }
            Outcome::Ignore => REPORTED_IGNORED.into(),
        }
    }
}

impl Facts {
    /// Whether a call with these flags would count as a failure, unless throttling is counted.
    pub fn is_failure(flags: u32) -> bool {
        matches!(Self::from(flags).rank(false).0, Report::Failure { .. })
    }

    /// The same ranking, in the words of Rust's classifiers.
    pub(crate) fn outcome(self) -> Outcome {
        let hint = Some(self.hint).filter(|hint| !hint.is_zero());
        match self.rank(false).0 {
            Report::Success => Outcome::Success,
            Report::Failure { .. } => Outcome::failure(hint),
            Report::Throttled { .. } => Outcome::Throttled(hint),
            _ => Outcome::Ignore,
        }
    }

    /// The first line that applies decides. `answered` says that the service had begun to answer.
    #[inline(always)]
    pub(super) fn rank(self, answered: bool) -> (Report, Recovery) {
        let has = |flags| self.flags & flags != 0;
        let failure = Report::Failure { hint: nanos(self.hint) };
        let (report, recovery) = match () {
            () if has(TIMED_OUT) => (failure, Recovery::RetryOrFallback),
            () if has(OUT_OF_TIME) && self.retried == 0 => (failure, Recovery::Fallback),
            // A retry may have been left too little time to say anything about the service.
            () if has(OUT_OF_TIME) => {
                (Report::Cancelled { waited: nanos(self.waited) }, Recovery::Fallback)
            }
            () if has(DEADLINE_PASSED) => (failure, Recovery::None),
            () if has(INTERRUPTED) => (Report::Ignore, Recovery::None),
            // A task may be cancelled because its sibling was rejected.
            () if has(CANCELLED) && (answered || has(REJECTED_INSIDE)) => {
                (Report::Ignore, Recovery::None)
            }
            () if has(CANCELLED) => {
                (Report::Cancelled { waited: nanos(self.waited) }, Recovery::None)
            }
            () if has(REJECTED_BY_SELF) => (Report::RejectedBySelf, Recovery::Fallback),
            () if has(REJECTED_INSIDE) => (Report::Ignore, Recovery::Fallback),
            () if has(ABANDONED) && answered => (Report::Success, Recovery::None),
            () if has(ABANDONED | REPORTED_IGNORED | PREDICATE_THREW) => {
                (Report::Ignore, Recovery::None)
            }
            () if has(REPORTED_FAILURE) => (failure, Recovery::None),
            () if has(MATCHED_IGNORE_ON) => (Report::Ignore, Recovery::None),
            // A mistake proves nothing good of the service, so `success_on` cannot make it count.
            () if has(MATCHED_SUCCESS_ON) && !has(CALLERS_MISTAKE) => {
                (Report::Success, Recovery::None)
            }
            () if has(MATCHED_FAILURE_ON | MATCHED_FAILURE_ON_RESULT) => {
                (failure, Recovery::RetryOrFallback)
            }
            () if has(CALLERS_MISTAKE | MISSED_FAILURE_ON) => (Report::Ignore, Recovery::None),
            // A pool's timeout is often caused by a plain one, which the tables call a failure.
            () if has(FOUND_POOL_FULL) => (Report::PoolFull, Recovery::Fallback),
            // A 404 that was raised because a connection was refused must not hide that.
            () if has(FOUND_FAILURE) => (failure, Recovery::RetryOrFallback),
            () if has(FOUND_THROTTLED) => {
                (Report::Throttled { hint: nanos(self.hint) }, Recovery::RetryOrFallback)
            }
            () if has(THREW) && !has(FOUND_ANSWER) => (failure, Recovery::RetryOrFallback),
            () => (Report::Success, Recovery::None),
        };
        // Once the caller has had part of the answer, nothing can stand in for it.
        (report, if answered { Recovery::None } else { recovery })
    }
}
