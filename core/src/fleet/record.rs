//! One shared circuit as Redis stores it. Moments are milliseconds on Redis's clock.

use std::collections::BTreeMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use crate::clock::Nanos;
use crate::machine::{Lease, SharedState};
use crate::options::MAX_SPAN;
use crate::state::State;

pub(crate) type Millis = u64;

/// This long after the period, with no verdict, each member probes for itself. Otherwise
/// processes that live for one call each would only ever ask for the lease.
const LAPSE: Millis = 60_000;
/// How long Redis remembers an order, and so how long a member that is cut off trusts one.
pub(super) const ORDER_MEMORY: Millis = 7 * 24 * 3_600_000;
const MAX_RECORD_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub state: State,
    /// Rises with each change of state, and fences off what was decided before that.
    #[serde(deserialize_with = "exact")]
    pub epoch: u64,
    /// Orders the changes of lease within an epoch.
    #[serde(deserialize_with = "exact")]
    pub revision: u64,
    #[serde(deserialize_with = "exact")]
    pub since: Millis,
    #[serde(deserialize_with = "exact")]
    pub expires: Millis,
    pub manual: bool,
    #[serde(deserialize_with = "exact")]
    pub ordered_at: Millis,
    #[serde(deserialize_with = "exact")]
    pub open_until: Millis,
    pub doublings: u32,
    pub holder: String,
    #[serde(deserialize_with = "exact")]
    pub lease_until: Millis,
    pub lease_in_use: bool,
    /// When each member's vote ends.
    pub votes: BTreeMap<String, Millis>,
}

/// The scripts write numbers with 14 digits.
fn exact<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    let number = u64::deserialize(deserializer)?;
    (number < 10_u64.pow(14)).then_some(number).ok_or_else(|| D::Error::custom("too large"))
}

/// What is published when a record changes.
#[derive(Deserialize)]
pub(super) struct Notification {
    /// The fleet's revision before, so that a member can tell that it missed one.
    pub previous: u64,
    pub name: String,
    pub record: Record,
}

/// None for anything that a member of this format did not write.
pub(super) fn decode<T: for<'a> Deserialize<'a>>(bytes: &[u8]) -> Option<T> {
    (bytes.len() <= MAX_RECORD_BYTES).then(|| serde_json::from_slice(bytes).ok()).flatten()
}

fn span(from: Millis, to: Millis) -> Nanos {
    to.saturating_sub(from).saturating_mul(1_000_000).min(MAX_SPAN)
}

impl Record {
    pub fn is_forced(&self) -> bool {
        matches!(self.state, State::ForcedOpen | State::ForcedClosed)
    }

    /// Whether Redis must have lost this record, if it holds `stored`. Only a later order begins
    /// or ends a forced state, so a trip in an emptied Redis does not.
    pub(super) fn outranks(&self, stored: &Self) -> bool {
        if self.is_forced() || stored.is_forced() {
            (self.ordered_at, self.epoch) > (stored.ordered_at, stored.epoch)
        } else {
            self.epoch > stored.epoch
        }
    }

    pub fn is_live(&self, now: Millis) -> bool {
        self.is_forced() || self.expires > now
    }

    pub(super) fn shared_state(&self, now: Millis, asker: &str) -> SharedState {
        let lease = match span(now, self.lease_until) {
            _ if self.holder == asker => Lease::Mine,
            0 => Lease::Free,
            time_left => Lease::Taken { time_left, in_use: self.lease_in_use },
        };
        SharedState {
            epoch: self.epoch,
            state: self.state,
            manual: self.manual,
            age: span(self.since, now),
            time_left: span(now, self.open_until),
            doublings: self.doublings,
            lease,
            lapses_in: span(now, self.open_until.saturating_add(LAPSE)),
        }
    }
}
