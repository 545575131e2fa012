//! What the other members have said, and what it adds up to.

use std::time::Duration;

use super::evidence::{Evidence, Failing, Moment, Successes};
use crate::clock::SECOND;
use crate::explanation::Explanation;
use crate::state::Rule;

/// The most members to remember, unless the quorum needs more.
const MOST_MEMBERS: usize = 64;
/// How long a member's word counts. It may have ended, and can then take nothing back.
const WORD_LASTS: Moment = 300 * SECOND as Moment;

/// A breaker in a fleet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MemberId {
    /// Zero for this process.
    pub process: u64,
    pub breaker: u64,
}

#[derive(Debug)]
pub(super) struct Other {
    pub id: MemberId,
    /// Rises with each of the member's messages.
    pub sequence: u64,
    pub sent: Moment,
    pub evidence: Evidence,
    /// When it first spoke of the probe that it is running.
    pub probing_since: Moment,
}

#[derive(Debug, Default)]
pub(super) struct Others {
    /// The one that spoke longest ago is first.
    members: Vec<Other>,
    /// Those that the whole fleet has been told of.
    pub successes: Successes,
}

/// The failures in a row, across members.
#[derive(Clone, Copy)]
pub(super) struct Pool {
    pub failing: Failing,
    pub processes: u32,
    pub hung_members: usize,
}

impl Pool {
    pub fn explanation(&self) -> Explanation {
        let Failing { first, last, calls, hung_after, .. } = self.failing;
        let rule = hung_after.map_or(Rule::ConsecutiveFailures, |_| Rule::Hang);
        let lasted = Duration::from_nanos(last.abs_diff(first).max(hung_after.unwrap_or(0) / 3));
        let explanation = Explanation::new(rule, calls.into(), calls.into(), lasted);
        Explanation { processes: self.processes, ..explanation }
    }
}

impl Others {
    pub fn iter(&self) -> impl Iterator<Item = &Other> {
        self.members.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// Gives what that member had said before, or none if this message is not the latest.
    pub fn record(&mut self, mut other: Other, quorum: u32) -> Option<Evidence> {
        let mut before = Evidence::default();
        if let Some(index) = self.members.iter().position(|known| known.id == other.id) {
            if self.members[index].sequence >= other.sequence {
                return None;
            }
            let known = self.members.remove(index);
            before = known.evidence;
            if before.probing {
                other.probing_since = known.probing_since;
            }
        }
        self.add_successes(&other.evidence);
        if self.members.len() >= MOST_MEMBERS.max(quorum as usize) {
            self.members.remove(0);
        }
        let Evidence { failing, opening, probing, probes_passed, .. } = other.evidence;
        if failing.is_some() || opening.is_some() || probing || probes_passed > 0 {
            self.members.push(other);
        }
        Some(before)
    }

    pub fn add_successes(&mut self, evidence: &Evidence) {
        // When an outage begins, each member's last success is so close to the others' first
        // failures that a slow message would put it after them.
        let began = evidence.successes.began.filter(|_| evidence.failing.is_none());
        self.successes = self.successes.latest(Successes { began, ..evidence.successes });
    }

    pub fn forget_old(&mut self, now: Moment) {
        self.members.retain(|other| now - other.sent < WORD_LASTS);
    }

    /// Adds up our own failures and the others', from after a success.
    pub fn pool(&self, own: Option<Failing>, success: Option<Moment>) -> Option<Pool> {
        let theirs = self.iter().map(|Other { id, evidence, .. }| {
            // One that is refuted only for failing again after a recovery may be right after all.
            let has_say = |it: &Failing| !evidence.refuted || Some(it.first) > success;
            (id.process, evidence.failing.filter(has_say))
        });
        let (mut processes, failures): (Vec<_>, Vec<_>) = theirs
            .chain([(0, own)])
            .filter_map(|(process, failing)| Some((process, failing?.after(success)?)))
            .unzip();
        processes.sort_unstable();
        processes.dedup();
        Some(Pool {
            hung_members: failures.iter().filter(|failing| failing.hung).count(),
            failing: failures.into_iter().reduce(Failing::and)?,
            processes: processes.len() as u32,
        })
    }
}
