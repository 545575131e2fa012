//! Where members meet. A store decides nothing: it keeps small records, and passes them on.

mod files;
mod redis;

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use tokio::sync::Notify;

use super::record::{Millis, Order, Record, Report};
use crate::options::{ConfigError, ConfigErrorKind, SHOWN_CHARS};

pub(crate) const DEFAULT_PREFIX: &str = "caudao";
const MAX_PREFIX_BYTES: usize = 128;
pub(super) const MAX_URL_BYTES: usize = 65_536;
/// The longest that a store may take to connect or to answer.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);
/// The most circuits in one request.
pub(super) const BATCH: usize = 64;

/// It prints as a host and port or as a folder, and so never shows a password.
#[derive(Clone)]
pub(crate) enum Address {
    Redis(Box<redis::Address>),
    Files(files::Address),
}

impl Address {
    pub fn new(url: &str, prefix: &str) -> Result<Self, ConfigError> {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.:".contains(&byte);
        let address = if !(1..=MAX_PREFIX_BYTES).contains(&prefix.len())
            || !prefix.bytes().all(plain)
        {
            let prefix = String::from_iter(prefix.chars().take(SHOWN_CHARS));
            Err(format!(
                "prefix must be 1 to {MAX_PREFIX_BYTES} letters, digits or any of _-.:, got {prefix:?}"
            ))
        } else if url.len() > MAX_URL_BYTES {
            Err(format!("the fleet's URL must be at most {MAX_URL_BYTES} bytes long"))
        } else if url.trim().to_ascii_lowercase().starts_with("file:") {
            files::Address::new(url.trim(), prefix).map(Self::Files)
        } else {
            redis::Address::new(url.trim(), prefix).map(|address| Self::Redis(address.into()))
        };
        address.map_err(|message| ConfigError::new(ConfigErrorKind::Range, message))
    }

    /// Whether it names a folder that connecting would make.
    #[cfg(feature = "cli")]
    pub fn is_unused(&self) -> bool {
        matches!(self, Self::Files(address) if address.folder.try_exists().is_ok_and(|is| !is))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Redis(address) => address.fmt(f),
            Self::Files(address) => address.fmt(f),
        }
    }
}

/// Why an order is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Writing {
    /// It has just been given.
    Given,
    /// The store has lost it.
    Lost,
}

pub(crate) struct Listing {
    pub records: Vec<Record>,
    /// No record was left out for there being too many.
    pub is_complete: bool,
}

/// An error's text is fit for a log.
pub(crate) enum Store {
    Redis(Box<redis::Store>),
    Files(Box<files::Store>),
}

impl Store {
    /// `wake` is woken when there may be something to [`receive`](Self::receive).
    pub async fn connect(address: &Address, wake: Arc<Notify>) -> io::Result<Self> {
        Ok(match address {
            Address::Redis(address) => {
                Self::Redis(redis::Store::connect(address, wake).await?.into())
            }
            Address::Files(address) => Self::Files(files::Store::open(address)?.into()),
        })
    }

    /// The time on the store's clock, which is the same for every member.
    pub fn now(&self) -> Millis {
        match self {
            Self::Redis(store) => store.now(),
            Self::Files(_) => files::now(),
        }
    }

    /// Sets [`now`](Self::now) right, in case that clock has been changed.
    pub async fn read_clock(&mut self) -> io::Result<()> {
        match self {
            Self::Redis(store) => store.read_clock().await,
            Self::Files(_) => Ok(()),
        }
    }

    /// How often to call [`receive`](Self::receive) without being woken.
    pub fn polling(&self) -> Option<Duration> {
        matches!(self, Self::Files(_)).then_some(files::POLLING)
    }

    /// What has been written since the last time, or none if some of that was missed.
    pub fn receive(&mut self) -> io::Result<Option<Vec<Record>>> {
        match self {
            Self::Redis(store) => Ok(store.receive()),
            Self::Files(store) => store.receive().map(Some),
        }
    }

    /// The records of each kind of which there are few, or with `whole` of every kind.
    pub async fn list(&mut self, whole: bool) -> io::Result<Listing> {
        match self {
            Self::Redis(store) => store.list(whole).await,
            Self::Files(store) => store.list(whole),
        }
    }

    /// The records of up to [`BATCH`] circuits.
    pub async fn read(&mut self, names: &[String]) -> io::Result<Vec<Record>> {
        match self {
            Self::Redis(store) => store.read(names).await,
            Self::Files(store) => store.read(names),
        }
    }

    /// Writes each order unless a later one stands, and gives the one that does, with whether that
    /// is the one that was written.
    pub async fn order(
        &mut self,
        orders: &[(String, Order, Writing)],
    ) -> io::Result<Vec<(Order, bool)>> {
        match self {
            Self::Redis(store) => store.order(orders).await,
            Self::Files(store) => orders.iter().map(|it| store.order(&it.0, it.1, it.2)).collect(),
        }
    }

    pub async fn publish(&mut self, reports: &[Report]) -> io::Result<()> {
        match self {
            Self::Redis(store) => store.publish(reports).await,
            Self::Files(store) => store.publish(reports),
        }
    }

    /// Whether there is reason to ask [`is_intact`](Self::is_intact) at once.
    pub fn is_in_doubt(&self) -> bool {
        matches!(self, Self::Redis(store) if store.is_in_doubt())
    }

    /// Whether the store still has these forced circuits, and no order has gone unheard.
    pub async fn is_intact(&mut self, forced: &[String]) -> io::Result<bool> {
        match self {
            Self::Redis(store) => store.is_intact(forced.len()).await,
            Self::Files(store) => store.is_intact(forced),
        }
    }
}

/// A member reads all the records of a kind if there are at most this many, so that a new breaker
/// can obey them at once. Otherwise it reads only those of its own breakers.
const FEW: usize = 1000;
