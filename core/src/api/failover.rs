//! Trying a registry's keys in turn, until one answers.

use std::any::type_name;
use std::collections::HashSet;
use std::future::ready;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::{error, fmt};

use crate::api::breaker::Breaker;
use crate::api::call::{by_result, report, wait};
use crate::api::call_error::{CallError, is_rejection, kind};
use crate::api::error::Error;
use crate::api::error_types::{self, AnyError};
use crate::api::registry::Registry;
use crate::host::{Policy, Step};
use crate::machine::Command;
use crate::options::{ConfigError, ConfigErrorKind};

impl Registry {
    /// Calls `work` with each key in turn, under that key's breaker, until one answers.
    ///
    /// It moves on after a rejection, a failure or throttling. An error that is an answer, such as
    /// a 404, ends it. If every circuit rejects, those that are open are probed early. A key that
    /// is repeated is tried once.
    ///
    /// ```
    /// let replicas = caudao::Registry::default();
    /// let rows = replicas.failover(&["primary", "standby"], |host| match host {
    ///     "primary" => Err(std::io::Error::other("down")),
    ///     _ => Ok(7),
    /// })?;
    /// assert_eq!(rows, 7);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn failover<'k, T, E: CallError<K>, K>(
        &self,
        keys: &'k [impl AsRef<str>],
        mut work: impl FnMut(&'k str) -> Result<T, E>,
    ) -> Result<T, FailoverError<E>> {
        let failover = pin!(self.failover_async(keys, |key| ready(work(key))));
        match failover.poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => result,
            Poll::Pending => unreachable!("it waits only for work, which is ready"),
        }
    }

    /// Like [`failover`](Self::failover), for futures on any runtime. Dropping it is a
    /// cancellation of the running call, as in [`Breaker::call_async`].
    pub async fn failover_async<'k, T, E: CallError<K>, K, F: IntoFuture<Output = Result<T, E>>>(
        &self,
        keys: &'k [impl AsRef<str>],
        mut start: impl FnMut(&'k str) -> F,
    ) -> Result<T, FailoverError<E>> {
        let breakers = self.breakers_of(keys).map_err(FailoverError::InvalidKeys)?;
        let mut errors = Vec::new();
        for probes_early in [false, true] {
            errors.clear();
            for (key, breaker) in &breakers {
                if probes_early {
                    breaker.command(Command::EndOpenPeriod);
                }
                let error = match breaker.acquire() {
                    Err(rejected) => Error::Rejected(rejected),
                    Ok(mut permit) => {
                        let result = wait(&mut permit, start(key).into_future()).await;
                        match (report(permit, &result, by_result, Policy::default(), 0), result) {
                            (Step::FallBack, Err(error)) => Error::Inner(error),
                            (_, result) => return result.map_err(FailoverError::Inner),
                        }
                    }
                };
                errors.push(((*key).to_owned(), error));
            }
            if !errors.iter().all(|(_, error)| error.is_rejected()) {
                break;
            }
        }
        Err(FailoverError::Exhausted { errors })
    }

    /// All at once, so that a bad key is found before the outage in which it is needed.
    fn breakers_of<'k>(
        &self,
        keys: &'k [impl AsRef<str>],
    ) -> Result<Vec<(&'k str, Breaker)>, ConfigError> {
        if keys.is_empty() {
            let message = "keys must hold at least one key".into();
            return Err(ConfigError::new(ConfigErrorKind::Range, message));
        }
        let mut seen = HashSet::with_capacity(keys.len());
        let distinct = keys.iter().map(AsRef::as_ref).filter(|&key| seen.insert(key));
        distinct.map(|key| Ok((key, self.get(key)?))).collect()
    }
}

/// Why a [failover](Registry::failover) has no value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FailoverError<E> {
    /// No key answered. The source is the last error that is no rejection, if there is one. The
    /// message has none of the errors' own, which can hold secrets.
    Exhausted {
        /// Every key and its error, in the keys' order.
        errors: Vec<(String, Error<E>)>,
    },
    /// A call's own error, which another key would not mend, such as a 404.
    Inner(E),
    /// There were no keys, or one is no valid name. Nothing ran.
    InvalidKeys(ConfigError),
}

/// The error that stands for all, which is a rejection only if every one is.
pub(crate) fn cause<E: CallError<K>, K>(errors: &[(String, E)]) -> Option<&E> {
    let mut errors = errors.iter().map(|(_, error)| error);
    errors.clone().rfind(|&error| !is_rejection(error)).or_else(|| errors.next_back())
}

impl<E: fmt::Display> fmt::Display for FailoverError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exhausted { errors } => {
                let each = errors.iter().map(|(key, error)| {
                    let kind = if error.is_rejected() { "Rejected" } else { type_name::<E>() };
                    format!("{key:?} ({kind})")
                });
                write!(f, "no key answered: {}", Vec::from_iter(each).join(", "))
            }
            Self::Inner(error) => error.fmt(f),
            Self::InvalidKeys(error) => error.fmt(f),
        }
    }
}

impl<E: fmt::Debug + fmt::Display + 'static> error::Error for FailoverError<E> {
    fn source(&self) -> Option<&AnyError> {
        match self {
            Self::Exhausted { errors } => {
                let cause = cause::<_, kind::Std>(errors)?;
                Some(error_types::inside(cause).unwrap_or(cause))
            }
            Self::Inner(error) => error_types::as_std(error)?.source(),
            Self::InvalidKeys(_) => None,
        }
    }
}
