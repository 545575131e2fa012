//! What the stores keep and pass on. Moments are milliseconds on the store's clock.

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};

use crate::clock::MILLISECOND;
use crate::explanation::Explanation;
use crate::machine::Evidence;
use crate::state::State;

pub(crate) type Millis = u64;

/// How long a store remembers an order, and so how long a member that is cut off trusts one.
pub(super) const ORDER_MEMORY: Millis = 7 * 24 * 3_600_000;
/// How long after its period a report is kept.
pub(crate) const REPORT_MEMORY: Millis = 600_000;
/// How many ranks the orders of one millisecond can have.
pub(super) const RANKS: u64 = 8;
pub(super) const MAX_RECORD_BYTES: usize = 4 << 20;

/// An order by hand. These are the fields of a record in format 1 that still have a use.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Order {
    pub state: State,
    /// False once members of an older release have changed the state again.
    pub manual: bool,
    /// The latest order stands.
    #[serde(deserialize_with = "exact")]
    pub ordered_at: Millis,
    #[serde(deserialize_with = "exact")]
    pub since: Millis,
    #[serde(deserialize_with = "exact")]
    pub open_until: Millis,
}

/// Redis's scripts write numbers with 14 digits.
fn exact<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    let number = u64::deserialize(deserializer)?;
    (number < 10_u64.pow(14)).then_some(number).ok_or_else(|| D::Error::custom("too large"))
}

impl Order {
    pub fn new(state: State, at: Millis, period: Millis) -> Self {
        let open_until = if state == State::Open { at + period } else { 0 };
        Self { state, manual: true, ordered_at: at, since: at, open_until }
    }

    pub fn is_forced(&self) -> bool {
        matches!(self.state, State::ForcedOpen | State::ForcedClosed)
    }

    /// The highest stands. Files have no lock, so two orders can get the same time there.
    pub fn rank(&self) -> u64 {
        self.ordered_at * RANKS + if self.manual { self.state as u64 + 1 } else { 0 }
    }

    pub fn is_live(&self, now: Millis) -> bool {
        self.is_forced() || now < self.since.max(self.open_until) + ORDER_MEMORY
    }

    /// Whether a new order replaces this one. `order.lua` has the same rule.
    pub(super) fn yields_to(&self, new: &Self, now: Millis) -> bool {
        let clock_went_back = self.ordered_at > now + 1000;
        new.ordered_at >= self.ordered_at || clock_went_back
    }
}

/// One member's evidence about one circuit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Report {
    pub name: String,
    pub process: u64,
    pub breaker: u64,
    pub sequence: u64,
    #[serde(deserialize_with = "exact")]
    pub sent_at: Millis,
    /// That of the latest order that its sender knew.
    pub ordered_at: Millis,
    /// Its sender's, which only the command has a use for.
    pub quorum: u32,
    /// It opens or closes the circuit, so the store keeps it until the next that does.
    pub lasting: bool,
    pub evidence: Evidence,
    #[serde(default, deserialize_with = "printable", skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Box<Explanation>>,
}

/// One that cannot be read, as from a later release, must not cost the report that it explains.
fn printable<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Box<Explanation>>, D::Error> {
    let mut explanation =
        Explanation::deserialize(serde_json::Value::deserialize(deserializer)?).ok();
    explanation.iter_mut().for_each(Explanation::make_printable);
    Ok(explanation.map(Box::new))
}

/// With this process named as the one that saw it.
pub(super) fn signed(explanation: &Explanation) -> Explanation {
    let own = || format!("{}:{}", gethostname::gethostname().display(), std::process::id());
    let seen_by = Some(explanation.seen_by.clone().unwrap_or_else(own));
    Explanation { seen_by, ..explanation.clone() }
}

impl Report {
    pub fn lifetime(&self) -> Millis {
        let period = self.evidence.opening.map_or(0, |opening| opening.period / MILLISECOND);
        (period + REPORT_MEMORY).min(ORDER_MEMORY)
    }

    pub fn is_live(&self, now: Millis) -> bool {
        now < self.sent_at + self.lifetime()
    }

    /// Whether it is from before this order reached its sender. One from well after it can only
    /// mean that the store has lost the order.
    pub fn is_undone_by(&self, order: &Order) -> bool {
        self.ordered_at < order.ordered_at && self.sent_at < order.ordered_at + 5000
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Record {
    Order { name: String, order: Order },
    Report(Report),
}

impl Record {
    pub fn name(&self) -> &str {
        match self {
            Self::Order { name, .. } | Self::Report(Report { name, .. }) => name,
        }
    }

    pub fn is_live(&self, now: Millis) -> bool {
        match self {
            Self::Order { order, .. } => order.is_live(now),
            Self::Report(report) => report.is_live(now),
        }
    }
}

/// None for anything that a member did not write.
pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    (bytes.len() <= MAX_RECORD_BYTES).then(|| serde_json::from_slice(bytes).ok()).flatten()
}

pub(super) fn encode(value: &impl Serialize) -> String {
    // These types have no map, and so nothing that JSON cannot hold.
    serde_json::to_string(value).unwrap_or_default()
}
