//! What one member tells the others about a circuit.

use crate::clock::Nanos;
use crate::options::MAX_SPAN;

/// A time on a breaker's clock, which may be from before that clock began. In a message it
/// counts from when the message was sent, so that no two clocks need agree.
pub(crate) type Moment = i64;

/// Everything that a member has to say now. It replaces whatever that member said before.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "redis", derive(serde::Serialize, serde::Deserialize), serde(default))]
pub(crate) struct Evidence {
    pub successes: Successes,
    pub failing: Option<Failing>,
    /// It is open on a verdict of its own, and not on another's word.
    pub opening: Option<Opening>,
    /// It keeps failing where others succeed, so it has no say.
    pub refuted: bool,
    pub probing: bool,
    /// If it had no failure of its own before its latest probe: its calls since the circuit opened.
    pub first_probe: Option<u64>,
    pub probes_passed: u32,
}

/// The latest of each kind.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "redis", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Successes {
    /// When a call that succeeded began.
    pub began: Option<Moment>,
    /// When one ended.
    pub ended: Option<Moment>,
    /// When successes closed an open circuit.
    pub recovered: Option<Moment>,
}

/// A member's failures in a row, and its overdue calls.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "redis", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Failing {
    /// A failure counts from when it ended, and an overdue call from when it became so.
    pub first: Moment,
    pub last: Moment,
    pub calls: u32,
    /// If some of them are overdue: how long a call must wait to be taken for a hung one.
    pub hung_after: Option<Nanos>,
    /// One has waited that long.
    pub hung: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "redis", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Opening {
    /// Tells this opening from the member's others.
    pub number: u64,
    pub at: Moment,
    /// When the member's first failure was.
    pub since: Moment,
    pub period: Nanos,
    pub doublings: u32,
    /// How many processes are failing.
    pub votes: u32,
    /// It took other members' failures to reach the verdict.
    pub pooled: bool,
    /// A probe failed.
    pub probed: bool,
}

impl Evidence {
    /// The same on another clock, on which the time `from` is `to`. Nothing can be later than that.
    pub fn moved(mut self, from: Moment, to: Moment) -> Self {
        let Successes { began, ended, recovered } = &mut self.successes;
        let successes = [began, ended, recovered].into_iter().flatten();
        let failures = self.failing.iter_mut().flat_map(|it| [&mut it.first, &mut it.last]);
        let openings = self.opening.iter_mut().flat_map(|it| [&mut it.at, &mut it.since]);
        for moment in successes.chain(failures).chain(openings) {
            *moment = to + moment.saturating_sub(from).clamp(-(MAX_SPAN as Moment), 0);
        }
        self
    }

    /// Its failures, if it has a say.
    pub fn accusation(&self) -> Option<Failing> {
        self.failing.filter(|_| !self.refuted)
    }
}

impl Successes {
    pub fn latest(self, other: Self) -> Self {
        Self {
            began: self.began.max(other.began),
            ended: self.ended.max(other.ended),
            recovered: self.recovered.max(other.recovered),
        }
    }
}

impl Failing {
    pub fn at(at: Moment) -> Self {
        Self { first: at, last: at, calls: 1, hung_after: None, hung: false }
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            first: self.first.min(other.first),
            last: self.last.max(other.last),
            calls: self.calls.saturating_add(other.calls),
            hung_after: self.hung_after.max(other.hung_after),
            hung: self.hung || other.hung,
        }
    }

    /// The calls that are known to have come after a success.
    pub fn after(self, success: Option<Moment>) -> Option<Self> {
        match () {
            () if Some(self.first) > success => Some(self),
            () if Some(self.last) > success => Some(Self { first: self.last, calls: 1, ..self }),
            () => None,
        }
    }
}
