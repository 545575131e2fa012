//! Finding a rejection, a status or a code among a standard error's causes.
//!
//! The first step of each search is inlined, because there the compiler knows the error's type.

use std::any::type_name;
use std::error::Error;
use std::sync::Arc;
use std::{io, iter};

use crate::api::coded::{self, Coded};
use crate::api::error::Rejected;
use crate::api::error_types::{self, AnyError, ByType};
use crate::host::Facts;
use crate::host::facts::{MOST_CAUSES, THREW};
use crate::host::lookup::flags;
use crate::state::Outcome;
use crate::verdict::rust;

/// An error whose type is known to have a status or a code, with that type's name.
type Known<'a> = (&'static str, &'a dyn Coded);

static REGISTERED: ByType<fn(&AnyError) -> Option<Known<'_>>> = ByType::new();

/// Makes every breaker read the status or code of errors of this type, also where one is the source
/// of another error, or is in a `Box` or an `anyhow::Error`. Doing it again changes nothing.
///
/// Rust cannot ask whether an error implements [`Coded`], only whether it is of a given type.
pub fn register<E: Coded + Error + 'static>() {
    REGISTERED.add::<E>(|| read::<E>);
}

#[inline(always)]
pub(crate) fn rejection(error: &AnyError) -> Option<&Rejected> {
    fn search(cause: &AnyError) -> Option<&Rejected> {
        chain(cause).find_map(Rejected::of)
    }
    Rejected::of(error).or_else(|| search(cause_of(error)?))
}

#[inline(always)]
pub(crate) fn outcome(error: &AnyError) -> Outcome {
    fn search(own: Facts, cause: Option<&AnyError>) -> Outcome {
        if cause.is_some_and(|cause| chain(cause).any(|cause| Rejected::of(cause).is_some())) {
            return Outcome::Ignore;
        }
        let add = |all: Facts, one: Facts| Facts {
            hint: if all.hint.is_zero() { one.hint } else { all.hint },
            ..(all.flags | one.flags).into()
        };
        let causes = cause.into_iter().flat_map(chain);
        causes.map(facts).fold(add(THREW.into(), own), add).outcome()
    }
    match (cause_of(error), error.is::<io::Error>()) {
        // Whatever its kind, there is no answer for it to outweigh.
        (None, true) => Outcome::Failure,
        (cause, _) => search(facts(error), cause),
    }
}

#[inline(always)]
fn facts(error: &AnyError) -> Facts {
    if let Some(error) = error.downcast_ref() {
        return flags(rust::of_io(error)).into();
    }
    #[cfg(feature = "tower")]
    if let Some(error) = error.downcast_ref() {
        return flags(rust::of_hyper(error)).into();
    }
    #[cfg(feature = "reqwest")]
    if let Some(error) = cast::<reqwest::Error>(error) {
        return (coded::facts(error).flags | flags(rust::of_reqwest(error))).into();
    }
    match coded(error) {
        Some((_, coded)) => coded::facts(coded),
        #[cfg(any(feature = "reqwest", feature = "tonic"))]
        None => flags(rust::of_message(&error.to_string())).into(),
        #[cfg(not(any(feature = "reqwest", feature = "tonic")))]
        None => Facts::default(),
    }
}

#[inline(always)]
pub(crate) fn coded(error: &AnyError) -> Option<Known<'_>> {
    #[cfg(feature = "reqwest")]
    if let Some(known) = read::<reqwest::Error>(error) {
        return Some(known);
    }
    #[cfg(feature = "tonic")]
    if let Some(known) = read::<tonic::Status>(error) {
        return Some(known);
    }
    REGISTERED.iter().find_map(|read| read(error))
}

#[inline(always)]
fn read<E: Coded + Error + 'static>(error: &AnyError) -> Option<Known<'_>> {
    Some((type_name::<E>(), cast::<E>(error)?))
}

/// A `Box` or an `Arc` gives the source of the error that it holds, skipping that error itself.
#[inline(always)]
fn cast<E: Error + 'static>(error: &AnyError) -> Option<&E> {
    error
        .downcast_ref()
        .or_else(|| error.downcast_ref::<Box<E>>().map(Box::as_ref))
        .or_else(|| error.downcast_ref::<Arc<E>>().map(Arc::as_ref))
}

/// An error and its causes.
pub(crate) fn all(error: &AnyError) -> impl Iterator<Item = &AnyError> {
    iter::once(error).chain(cause_of(error).into_iter().flat_map(chain))
}

fn chain(first_cause: &AnyError) -> impl Iterator<Item = &AnyError> {
    iter::successors(Some(first_cause), |&error| cause_of(error)).take(MOST_CAUSES as usize - 1)
}

#[inline(always)]
fn cause_of(error: &AnyError) -> Option<&AnyError> {
    // The `source` of each of these skips the error that it holds.
    #[cfg(feature = "reqwest-middleware")]
    match error.downcast_ref() {
        Some(reqwest_middleware::Error::Reqwest(own)) => return Some(own),
        Some(reqwest_middleware::Error::Middleware(own)) => return Some(&**own),
        None => {}
    }
    match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|wrapped| wrapped as _),
        None => error_types::inside(error).or_else(|| error.source()),
    }
}
