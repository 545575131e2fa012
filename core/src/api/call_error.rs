//! Looking inside the caller's error for a rejection.

use std::error::Error as StdError;
use std::ops::Deref;
use std::{fmt, io, iter};

use crate::api::error::{Error, Rejected};
use crate::host::facts::MOST_CAUSES;

/// An error that a guarded call may return.
///
/// A breaker looks inside it for another breaker's rejection, which says nothing about this
/// service, and puts its text in the event if it opens the circuit. Every `std::error::Error` has
/// this trait, and so have boxed errors, `anyhow::Error`, strings and `()`. `Kind` only keeps
/// those implementations apart, and is always inferred. For any other type, one line does it:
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

    /// The text for an event.
    fn describe(&self) -> String {
        format!("{self:?}")
    }
}

mod kind {
    pub struct Std;
    pub struct Boxed;
    pub struct Other;
}

/// Whether an error is a breaker's rejection, or was caused by one.
pub fn is_rejection<Kind>(error: &impl CallError<Kind>) -> bool {
    error.rejection().is_some()
}

/// The first step is inlined, because there the compiler knows the error's type.
#[inline(always)]
fn find_rejection<'a>(error: &'a (dyn StdError + 'static)) -> Option<&'a Rejected> {
    error.downcast_ref().or_else(|| find_in_chain(cause_of(error)?))
}

fn find_in_chain<'a>(error: &'a (dyn StdError + 'static)) -> Option<&'a Rejected> {
    let causes = iter::successors(Some(error), |&error| cause_of(error));
    causes.take(MOST_CAUSES as usize - 1).find_map(|error| error.downcast_ref())
}

#[inline(always)]
fn cause_of<'a>(error: &'a (dyn StdError + 'static)) -> Option<&'a (dyn StdError + 'static)> {
    // An `io::Error` gives the source of the error that it wraps, skipping that error itself.
    match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|wrapped| wrapped as _),
        None => error.source(),
    }
}

impl<E: StdError + 'static> CallError<kind::Std> for E {
    #[inline]
    fn rejection(&self) -> Option<&Rejected> {
        find_rejection(self)
    }

    fn describe(&self) -> String {
        self.to_string()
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

impl<E: Deref<Target: DynError> + fmt::Debug> CallError<kind::Boxed> for E {
    fn rejection(&self) -> Option<&Rejected> {
        find_rejection(self.as_dyn())
    }

    fn describe(&self) -> String {
        self.as_dyn().to_string()
    }
}

impl CallError for () {}

impl CallError for &str {
    fn describe(&self) -> String {
        (*self).to_owned()
    }
}

impl CallError for String {
    fn describe(&self) -> String {
        self.clone()
    }
}

/// For nested breakers. With a standard error inside, [`Error`] is a standard error itself.
macro_rules! nested {
    ($($kind:ty),+) => {$(
        impl<E: CallError<$kind>> CallError<$kind> for Error<E> {
            fn rejection(&self) -> Option<&Rejected> {
                match self {
                    Self::Rejected(rejected) => Some(rejected),
                    Self::TimedOut(_) => None,
                    Self::Inner(error) => error.rejection(),
                }
            }
        }
    )+};
}

nested!(kind::Boxed, kind::Other);
