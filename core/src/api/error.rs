//! The errors that a guarded call can end with.

use std::sync::Arc;
use std::time::Duration;
use std::{error, fmt, io};

use crate::api::error_types::{self, AnyError};
use crate::engine::Rejecter;
use crate::explanation::Explanation;
use crate::machine::Rejection;
use crate::state::RejectReason;

/// Why a guarded call has no value.
///
/// It has the message and the source of what it holds. It is a standard error even if `E` is a
/// boxed error, an `anyhow::Error` or a string, so `?` passes it on.
///
/// ```
/// fn load(breaker: &caudao::Breaker) -> anyhow::Result<u32> {
///     Ok(breaker.call(|| anyhow::Ok("7".parse()?))?)
/// }
/// # assert_eq!(load(&caudao::Breaker::builder("db").build()?)?, 7);
/// # anyhow::Ok(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error<E> {
    /// The call did not run.
    Rejected(Rejected),
    /// The call ran out of time. Only a call that was given a timeout or a deadline ends so.
    TimedOut(TimedOut),
    /// The call ran, and this is its own error.
    Inner(E),
}

impl<E> Error<E> {
    /// Whether the call did not run.
    pub fn is_rejected(&self) -> bool {
        matches!(self, Self::Rejected(_))
    }

    /// The call's own error, if it has one.
    pub fn into_inner(self) -> Option<E> {
        match self {
            Self::Inner(error) => Some(error),
            _ => None,
        }
    }

    /// Folds every case into the call's own error type, such as `anyhow::Error`, so that the call's
    /// own error can still be downcast.
    pub fn flatten(self) -> E
    where
        E: From<Rejected> + From<TimedOut>,
    {
        match self {
            Self::Rejected(rejected) => rejected.into(),
            Self::TimedOut(timed_out) => timed_out.into(),
            Self::Inner(error) => error,
        }
    }
}

impl<E> From<Rejected> for Error<E> {
    fn from(rejected: Rejected) -> Self {
        Self::Rejected(rejected)
    }
}

impl<E: fmt::Display> fmt::Display for Error<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rejected(rejected) => rejected.fmt(f),
            Self::TimedOut(timed_out) => timed_out.fmt(f),
            Self::Inner(error) => error.fmt(f),
        }
    }
}

impl<E: fmt::Debug + fmt::Display + 'static> error::Error for Error<E> {
    fn source(&self) -> Option<&AnyError> {
        match self {
            Self::Rejected(rejected) => rejected.source(),
            Self::TimedOut(_) => None,
            Self::Inner(error) => error_types::as_std(error)?.source(),
        }
    }
}

impl From<Error<Self>> for io::Error {
    fn from(error: Error<Self>) -> Self {
        error.flatten()
    }
}

#[cfg(feature = "tonic")]
impl From<Error<Self>> for tonic::Status {
    fn from(error: Error<Self>) -> Self {
        error.flatten()
    }
}

/// A call that did not run. It is neither a failure nor a success.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejected {
    pub(crate) breaker: Arc<Rejecter>,
    pub(crate) rejection: Rejection,
}

impl Rejected {
    /// The name of the breaker that rejected the call.
    pub fn breaker_name(&self) -> &str {
        &self.breaker.name
    }

    /// Why it did.
    pub fn reason(&self) -> RejectReason {
        self.rejection.reason
    }

    /// The time until half-open, when the reason is [`Open`](RejectReason::Open).
    pub fn retry_after(&self) -> Option<Duration> {
        self.rejection.retry_after()
    }

    /// Why the circuit opened, unless it is closed and the call was rejected for another reason.
    pub fn explanation(&self) -> Option<&Explanation> {
        self.breaker.explanation.as_deref()
    }

    /// The rejection that this very error is, or is the source of.
    #[inline(always)]
    pub(crate) fn of(error: &AnyError) -> Option<&Self> {
        error.downcast_ref().or_else(|| error.downcast_ref().map(|NotMade(rejected)| rejected))
    }
}

impl fmt::Display for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.rejection.message(self.breaker_name(), self.explanation()))
    }
}

impl error::Error for Rejected {
    #[allow(unsafe_code)]
    fn source(&self) -> Option<&AnyError> {
        // SAFETY: `NotMade` is a transparent wrapper of this type.
        Some(unsafe { &*std::ptr::from_ref(self).cast::<NotMade>() })
    }
}

/// A rejection's source. A wrapper such as thiserror's `#[error(transparent)]` hides the rejection
/// itself, but passes this on.
#[derive(Debug)]
#[repr(transparent)]
struct NotMade(Rejected);

impl fmt::Display for NotMade {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the call was not made")
    }
}

impl error::Error for NotMade {}

impl From<Rejected> for io::Error {
    fn from(rejected: Rejected) -> Self {
        Self::other(rejected)
    }
}

/// It is `UNAVAILABLE`, and still a rejection to [`is_rejection`](crate::is_rejection).
#[cfg(feature = "tonic")]
impl From<Rejected> for tonic::Status {
    fn from(rejected: Rejected) -> Self {
        let mut status = Self::unavailable(rejected.to_string());
        status.set_source(Arc::new(NotMade(rejected)));
        status
    }
}

/// An attempt that was cancelled for outlasting its timeout, or the call's deadline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TimedOut {
    /// The timeout or the deadline.
    pub after: Duration,
}

impl fmt::Display for TimedOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the call timed out after {:?}", self.after)
    }
}

impl error::Error for TimedOut {}

impl From<TimedOut> for io::Error {
    fn from(timed_out: TimedOut) -> Self {
        Self::new(io::ErrorKind::TimedOut, timed_out)
    }
}

#[cfg(feature = "tonic")]
impl From<TimedOut> for tonic::Status {
    fn from(timed_out: TimedOut) -> Self {
        Self::deadline_exceeded(timed_out.to_string())
    }
}
