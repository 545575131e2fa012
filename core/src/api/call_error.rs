//! The types that a guarded call may have as its error.

use std::error::Error as StdError;
use std::fmt;
use std::ops::Deref;

use crate::api::error::{Error, Rejected};
use crate::api::failover::{FailoverError, cause};
use crate::api::{causes, error_types, failure};
use crate::explanation::Failure;
use crate::state::Outcome;

/// An error that a guarded call may return.
///
/// A breaker looks inside it for a [status or a code](crate::Coded), and for another breaker's
/// rejection, which says nothing about this service. Its text goes in the event if it opens the
/// circuit. Every `std::error::Error` has this trait, and so have boxed errors, `anyhow::Error`,
/// strings and `()`. `Kind` only keeps those implementations apart, and is always inferred. For
/// any other type, one line does it:
///
/// ```
/// #[derive(Debug)]
/// struct Down;
/// impl caudao::CallError for Down {}
///
/// let breaker = caudao::Breaker::builder("db").build()?;
/// assert!(breaker.call(|| Err::<(), _>(Down)).is_err());
/// # Ok::<(), caudao::ConfigError>(())
/// ```
#[diagnostic::on_unimplemented(
    note = "implement `std::error::Error`, or add `impl caudao::CallError for {Self} {{}}`"
)]
pub trait CallError<Kind = kind::Other>: fmt::Debug {
    /// The rejection that this error is, or that caused it.
    fn rejection(&self) -> Option<&Rejected> {
        None
    }

    /// What this error says about the service. One that is not known is a failure.
    fn outcome(&self) -> Outcome {
        Outcome::Failure
    }

    /// The text for an event.
    fn describe(&self) -> String {
        format!("{self:?}")
    }

    /// What an explanation says of it.
    #[doc(hidden)]
    fn failure(&self) -> Failure {
        failure::of_type::<Self>()
    }

    /// Lets an [`Error`] of this type find its source.
    #[doc(hidden)]
    fn remember_type() {}
}

pub(crate) mod kind {
    pub struct Std;
    pub struct Boxed;
    pub struct Text;
    pub struct Other;
}

/// Whether an error is a breaker's rejection, or was caused by one.
pub fn is_rejection<Kind>(error: &impl CallError<Kind>) -> bool {
    error.rejection().is_some()
}

/// Whether a plain call would count an error as a failure. That is false of an answer such as a
/// 404, of throttling and of a rejection. [`CallError::outcome`] tells those apart.
pub fn is_failure<Kind>(error: &impl CallError<Kind>) -> bool {
    !is_rejection(error) && matches!(error.outcome(), Outcome::Failure | Outcome::RetryAfter(_))
}

impl<E: StdError + 'static> CallError<kind::Std> for E {
    #[inline]
    fn rejection(&self) -> Option<&Rejected> {
        causes::rejection(self)
    }

    #[inline]
    fn outcome(&self) -> Outcome {
        causes::outcome(self)
    }

    fn describe(&self) -> String {
        self.to_string()
    }

    fn failure(&self) -> Failure {
        failure::of_error::<E>(self)
    }

    #[inline]
    fn remember_type() {
        error_types::remember::<E>(|own| Some(own.downcast_ref::<E>()?));
    }
}

/// The unsized error types that boxes and `anyhow` point to.
pub trait DynError: StdError {
    fn as_dyn(&self) -> &(dyn StdError + 'static);
}

impl DynError for dyn StdError {
    fn as_dyn(&self) -> &(dyn StdError + 'static) {
        self
    }
}

impl DynError for dyn StdError + Send + Sync {
    fn as_dyn(&self) -> &(dyn StdError + 'static) {
        self
    }
}

impl<E> CallError<kind::Boxed> for E
where
    E: Deref<Target: DynError> + fmt::Debug + fmt::Display + 'static,
{
    fn rejection(&self) -> Option<&Rejected> {
        causes::rejection(self.as_dyn())
    }

    fn outcome(&self) -> Outcome {
        causes::outcome(self.as_dyn())
    }

    fn describe(&self) -> String {
        self.as_dyn().to_string()
    }

    fn failure(&self) -> Failure {
        failure::of_boxed::<E>(self.as_dyn())
    }

    fn remember_type() {
        error_types::remember::<E>(|own| Some(own.downcast_ref::<E>()?.as_dyn()));
    }
}

impl CallError for () {
    fn failure(&self) -> Failure {
        Failure::default()
    }
}

impl CallError<kind::Text> for &str {
    fn describe(&self) -> String {
        (*self).to_owned()
    }
}

impl CallError<kind::Text> for String {
    fn describe(&self) -> String {
        self.clone()
    }
}

/// For nested breakers whose error has no message. With any other, this is a standard error.
impl<E: CallError> CallError for Error<E> {
    fn rejection(&self) -> Option<&Rejected> {
        match self {
            Self::Rejected(rejected) => Some(rejected),
            Self::TimedOut(_) => None,
            Self::Inner(error) => error.rejection(),
        }
    }

    fn outcome(&self) -> Outcome {
        match self {
            Self::Rejected(_) => Outcome::Ignore,
            Self::TimedOut(_) => Outcome::Failure,
            Self::Inner(error) => error.outcome(),
        }
    }
}

impl<E: CallError> CallError for FailoverError<E> {
    fn rejection(&self) -> Option<&Rejected> {
        match self {
            Self::Exhausted { errors } => cause(errors)?.rejection(),
            Self::Inner(error) => error.rejection(),
            Self::InvalidKeys(_) => None,
        }
    }

    fn outcome(&self) -> Outcome {
        match self {
            Self::Exhausted { errors } => cause(errors).map_or(Outcome::Failure, Error::outcome),
            Self::Inner(error) => error.outcome(),
            Self::InvalidKeys(_) => Outcome::Failure,
        }
    }
}
