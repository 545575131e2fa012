//! The fast path for a single-threaded host, to which even crossing into the engine is costly.

use std::time::Duration;

use super::Engine;
use crate::clock::{MILLISECOND, Nanos};
use crate::machine::{FastMode, World};
use crate::ticket::Ticket;

/// A fleet's thread may open the circuit while the host is too busy to be told.
const LONGEST_IN_A_FLEET: Nanos = 100 * MILLISECOND;

/// Permission for a host to admit calls and count them and their successes by itself.
///
/// It ends at the engine's next operation of any kind, or when a manual clock moves. Before
/// either, hand the counts to [`Engine::flush`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalCount {
    /// The ticket of every call admitted so. Such a call that does not succeed, or succeeds while
    /// no local count has this ticket, is finished like any other.
    pub ticket: Ticket,
    /// With a time window: for how long from now successes may be counted.
    pub lasts: Option<Duration>,
    /// Under the default rule, or in a fleet: for how long from now calls may be admitted.
    pub admits_for: Option<Duration>,
}

impl<C> Engine<C> {
    /// The ticket that a [`LocalCount`] would have, if one is on offer. This takes no lock. If it
    /// is that of the count which finishing a call has just ended, the count may go on as it was.
    pub fn local_ticket(&self) -> Option<Ticket> {
        self.fast_path.ticket()
    }

    /// Offers a [`LocalCount`], unless the state or an option needs the engine to see each call.
    pub fn local_count(&self) -> Option<LocalCount> {
        self.operate(|machine, moment| {
            let (generation, until) = match machine.fast_mode() {
                FastMode::Admit { generation, until } => (generation, until),
                FastMode::Sample { generation, .. } => (generation, None),
                FastMode::Reject { .. } | FastMode::Nothing => return None,
            };
            machine.share_counts_late();
            let in_fleet = machine.is_in_fleet().then_some(LONGEST_IN_A_FLEET);
            Some(LocalCount {
                ticket: Ticket::new(generation, 0),
                lasts: until.map(|until| Duration::from_nanos(until - moment.now())),
                admits_for: machine.next_sample_in(moment).or(in_fleet).map(Duration::from_nanos),
            })
        })
    }

    /// Takes the calls and the successes that the host has counted.
    pub fn flush(&self, ticket: Ticket, admitted: u64, successes: u64) {
        self.locked(|inner| {
            let is_from = |generation| generation == ticket.serial();
            inner.machine.add_admitted(admitted, is_from);
            inner.machine.add_successes(successes, is_from);
        });
    }
}
