//! What is known of each error type that a guarded call has ended with.
//!
//! `?` needs `Error<E>` to be a standard error both when `E` is one and when it only points to one,
//! as a `Box` or an `anyhow::Error` does. Rust allows one implementation for the two, which then
//! cannot reach the source of either. The call that made the error could, so it leaves the way here.

use std::any::{Any, TypeId};
use std::error::Error as StdError;
use std::fmt::{Debug, Display};
use std::iter;
use std::sync::OnceLock;

use crate::api::error::Error;
use crate::api::failover::FailoverError;

pub(crate) type AnyError = dyn StdError + 'static;

/// An entry for each type. It only grows, so that a failure reads it with no lock.
pub(crate) struct ByType<T>(OnceLock<Box<(TypeId, T, ByType<T>)>>);

impl<T> ByType<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    #[inline]
    pub fn add<E: 'static>(&self, entry: impl Fn() -> T) {
        let (id, mut rest) = (TypeId::of::<E>(), self);
        loop {
            let (found, _, next) = &**rest.0.get_or_init(|| Box::new((id, entry(), Self::new())));
            if *found == id {
                return;
            }
            rest = next;
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        iter::successors(self.0.get(), |link| link.2.0.get()).map(|link| &link.1)
    }
}

pub(crate) type AsStd = fn(&dyn Any) -> Option<&AnyError>;

struct Seen {
    as_std: AsStd,
    own_error: fn(&AnyError) -> Option<&dyn Any>,
}

static SEEN: ByType<Seen> = ByType::new();

/// `as_std` gives an `E` as a standard error, and none for any other type.
#[inline]
pub(crate) fn remember<E: Debug + Display + 'static>(as_std: AsStd) {
    SEEN.add::<E>(|| Seen { as_std, own_error: own_error::<E> });
}

fn own_error<E: Debug + Display + 'static>(error: &AnyError) -> Option<&dyn Any> {
    match (error.downcast_ref::<Error<E>>(), error.downcast_ref::<FailoverError<E>>()) {
        (Some(Error::Inner(own)), _) | (_, Some(FailoverError::Inner(own))) => Some(own),
        _ => None,
    }
}

/// A call's own error as a standard error, if it is one or points to one.
pub(crate) fn as_std(own: &dyn Any) -> Option<&AnyError> {
    SEEN.iter().find_map(|seen| (seen.as_std)(own))
}

/// The call's own error, if this is one of ours that holds it.
pub(crate) fn inside(error: &AnyError) -> Option<&AnyError> {
    SEEN.iter().find_map(|seen| (seen.as_std)((seen.own_error)(error)?))
}
