//! The words that every language shares: states, reasons and outcomes.

use std::fmt;
use std::time::Duration;

/// Defines an enum whose variants have the same spelling in every language.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[cfg_attr(feature = "saved-state", derive(serde::Serialize, serde::Deserialize))]
        pub enum $name {
            $($(#[$doc])* #[cfg_attr(feature = "saved-state", serde(rename = $text))] $variant,)+
        }

        impl $name {
            /// Every variant, in the order of declaration.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The spelling used in every language, in logs and in exported state.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

words! {
    /// Where a circuit stands.
    State {
        /// Calls run, and their results are judged.
        Closed = "closed",
        /// Calls are rejected until the open period is over.
        Open = "open",
        /// A few calls run as probes; the rest are rejected.
        HalfOpen = "half_open",
        /// Calls are rejected until someone says otherwise.
        ForcedOpen = "forced_open",
        /// Calls run, and nothing is judged.
        ForcedClosed = "forced_closed",
    }
}

impl State {
    pub(crate) fn is_closed(self) -> bool {
        matches!(self, Self::Closed | Self::ForcedClosed)
    }
}

words! {
    /// Why a circuit changed state.
    #[non_exhaustive]
    Reason {
        /// The streak of failures reached its threshold.
        ConsecutiveFailures = "consecutive_failures",
        /// The share of failures in the window reached its threshold.
        FailureRate = "failure_rate",
        /// The open period ended.
        OpenElapsed = "open_elapsed",
        /// A probe failed.
        ProbeFailed = "probe_failed",
        /// Enough probes succeeded.
        ProbesPassed = "probes_passed",
        /// Someone tripped, forced or reset the breaker.
        Manual = "manual",
        /// Exported state was loaded.
        Restored = "restored",
        /// The default rule saw an outage, or took that back.
        Adaptive = "adaptive",
        /// The circuit that the fleet shares changed.
        Fleet = "fleet",
    }
}

words! {
    /// The kind of evidence on which a circuit opened.
    #[non_exhaustive]
    Rule {
        /// Calls failed with no success between them.
        ConsecutiveFailures = "consecutive_failures",
        /// Too large a share of the calls failed.
        FailureRate = "failure_rate",
        /// Calls went unanswered for far longer than usual.
        Hang = "hang",
        /// Someone tripped or forced it, here or elsewhere in its fleet.
        Manual = "manual",
        /// It was open in exported state that was loaded.
        Restored = "restored",
    }
}

words! {
    /// Why a call did not run.
    #[non_exhaustive]
    RejectReason {
        /// The circuit is open.
        Open = "open",
        /// The circuit is half-open, and has all the probes it needs.
        HalfOpen = "half_open",
        /// The circuit is forced open.
        ForcedOpen = "forced_open",
        /// The circuit has just closed, and admits only a share of the calls.
        RampUp = "ramp_up",
        /// `max_concurrent` calls are already in flight.
        Full = "full",
    }
}

/// What a finished call says about the service.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// The service answered.
    Success,
    /// The service is in trouble.
    Failure,
    /// A failure, where the service said how long to stay away. If it opens the circuit, the
    /// open period is at least this long, up to `max_retry_after`.
    RetryAfter(Duration),
    /// The service wants fewer calls from this account, and may have said how long to wait. It is
    /// retried, but says nothing about the service unless `count_throttling` is on.
    Throttled(Option<Duration>),
    /// The call says nothing about the service.
    Ignore,
}

impl Outcome {
    /// A failure, with the server's Retry-After hint if it sent one.
    pub fn failure(retry_after: Option<Duration>) -> Self {
        retry_after.map_or(Self::Failure, Self::RetryAfter)
    }
}
