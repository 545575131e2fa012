//! A breaker's part in a fleet: what it has to tell the others, and how it follows them.
//!
//! Nothing is queued. The latest order and the latest finding wait here until Redis has them.
#![cfg_attr(not(feature = "redis"), allow(dead_code))]

use super::{Machine, Output, Phase, Ramp, World};
use crate::clock::Nanos;
use crate::state::{Reason, State};
use crate::ticket::Serial;

/// However many calls are rejected, the lease is asked for no more often than this.
const ASKING_GAP: Nanos = 50_000_000;

/// The shared circuit, as of now.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SharedState {
    pub epoch: u64,
    /// Never half-open: that is an open circuit with no time left.
    pub state: State,
    pub manual: bool,
    pub age: Nanos,
    pub time_left: Nanos,
    pub doublings: u32,
    pub lease: Lease,
    /// How long until members stop waiting for the lease, and probe for themselves.
    pub lapses_in: Nanos,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Lease {
    Free,
    Mine,
    Taken { time_left: Nanos, in_use: bool },
}

/// Something to tell Redis, by a member that knew of `epoch`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Update {
    pub epoch: u64,
    pub task: Task,
    /// The generation that it speaks of.
    pub generation: Serial,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Task {
    Order {
        state: State,
        period: Nanos,
        age: Nanos,
    },
    /// A vote while the shared circuit is closed, and a verdict while it is open.
    Failed {
        period: Nanos,
        vote_lasts: Nanos,
        doublings: u32,
    },
    Recovered,
    Claim {
        in_use: bool,
    },
}

/// One of the breaker's own transitions, which the fleet has yet to hear of.
#[derive(Clone, Copy, Debug)]
struct LocalChange {
    to: State,
    at: Nanos,
    generation: Serial,
}

#[derive(Debug, Default)]
pub(super) struct Share {
    /// Of the last shared state that was applied.
    epoch: u64,
    order: Option<LocalChange>,
    finding: Option<LocalChange>,
    /// The shared circuit is open, and Redis is there to hand out the lease.
    following: bool,
    /// It may not probe before `lapses_at`.
    barred: bool,
    lapses_at: Nanos,
    asks_from: Nanos,
    wants_lease: bool,
    /// It has held the lease in this epoch. The lease may have passed on before its next call,
    /// and quiet members that had to ask again would take it from each other for ever.
    granted: bool,
    renewing: bool,
    /// Saved state was loaded after its last change, so it is not in the state that it announces.
    restored: bool,
}

impl Share {
    pub fn may_probe(&self, world: &impl World) -> bool {
        !self.barred || world.now() >= self.lapses_at
    }

    /// In a forked child: the parent passes on its own changes, and keeps its own lease.
    pub fn disown(&mut self) {
        (self.order, self.finding, self.granted) = (None, None, false);
        self.barred = self.following;
    }

    fn begin_epoch(&mut self, epoch: u64) {
        *self = Self { epoch, order: self.order, finding: self.finding, ..Self::default() };
    }
}

impl Machine {
    pub fn join_fleet(&mut self) {
        self.share = Some(Box::default());
    }

    pub fn is_in_fleet(&self) -> bool {
        self.share.is_some()
    }

    /// Call after each transition.
    pub(super) fn share_change(&mut self, reason: Reason, at: Nanos) {
        let change = Some(LocalChange { to: self.state(), at, generation: self.generation.serial });
        let Some(share) = &mut self.share else { return };
        match reason {
            Reason::OpenElapsed | Reason::Fleet => return,
            Reason::Manual => (share.order, share.finding) = (change, None),
            // What the fleet has decided outranks a saved state, so it is applied afresh.
            Reason::Restored => **share = Share { order: share.order, ..Share::default() },
            _ if self.config.shadow => return,
            _ => share.finding = change,
        }
        share.restored = reason == Reason::Restored;
        self.outputs.push(Output::FleetUpdate);
    }

    /// Call when a call arrives in half-open.
    pub(super) fn share_demand(&mut self, admitted: bool, world: &impl World) {
        let Some(share) = self.share.as_mut().filter(|share| share.following) else { return };
        let asks = match admitted {
            true => !share.renewing,
            false => !share.may_probe(world) && world.now() >= share.asks_from,
        };
        if asks {
            share.wants_lease = true;
            share.asks_from = world.now() + ASKING_GAP;
            self.outputs.push(Output::FleetUpdate);
        }
    }

    /// Applies the shared state if it is new, and works out whether to wait for the lease.
    pub fn receive(
        &mut self,
        shared_state: Option<SharedState>,
        connected: bool,
        world: &impl World,
    ) {
        let Some(share) = &self.share else { return };
        // An order on its way will replace the shared state.
        let is_new =
            |shared_state: &SharedState| shared_state.epoch > share.epoch && share.order.is_none();
        if let Some(shared_state) = shared_state.filter(is_new) {
            self.apply(shared_state, world);
        }
        let Some(share) = &mut self.share else { return };
        let outage = shared_state.filter(|shared_state| {
            shared_state.epoch == share.epoch && shared_state.state == State::Open
        });
        let outage = outage.filter(|_| connected && !self.config.shadow);
        share.following = outage.is_some();
        share.renewing &= share.following;
        share.barred = false;
        let Some(SharedState { lease, time_left, lapses_in, .. }) = outage else { return };
        let (taken_for, in_use) = match lease {
            Lease::Taken { time_left, in_use } => (time_left, in_use),
            Lease::Free | Lease::Mine => (0, false),
        };
        share.granted |= matches!(lease, Lease::Mine);
        share.barred = in_use || !share.granted;
        share.lapses_at = world.now() + lapses_in;
        share.asks_from = share.asks_from.max(world.now() + time_left.max(taken_for));
    }

    fn apply(&mut self, shared_state: SharedState, world: &impl World) {
        let (now, state) = (world.now(), self.state());
        let Some(share) = &mut self.share else { return };
        let found_since =
            |change: LocalChange| !share.following && now - change.at < shared_state.age;
        let knows_better = share.finding.is_some_and(found_since);
        share.begin_epoch(shared_state.epoch);
        let phase = match shared_state.state {
            State::Closed if knows_better || (state == State::Closed && !shared_state.manual) => {
                return;
            }
            State::Closed if !shared_state.manual => {
                Phase::Closed { ramp: self.config.ramp_up.map(|_| Ramp::new(now)) }
            }
            ruled => Phase::resumed(ruled, shared_state.time_left, now),
        };
        share.finding = None;
        self.doublings = shared_state.doublings;
        self.enter(phase, Reason::Fleet, now);
    }

    /// What to tell Redis next. It is given again until it is [acknowledged](Self::acknowledge).
    /// With `renew`, a probe that is still running asks to keep the lease.
    pub fn update(&mut self, renew: bool, world: &impl World) -> Option<Update> {
        let period = self.time_left(world).unwrap_or(0);
        let share = self.share.as_mut()?;
        // The open period that it would have asked for is over.
        share.finding.take_if(|change| change.to == State::Open && period == 0);
        let (task, generation) = match (share.order, share.finding, &self.phase) {
            (Some(LocalChange { to, at, generation }), ..) => {
                (Task::Order { state: to, period, age: world.now() - at }, generation)
            }
            (_, Some(LocalChange { to: State::Open, generation, .. }), _) => {
                let vote_lasts = period + self.config.probe_timeout();
                (Task::Failed { period, vote_lasts, doublings: self.doublings }, generation)
            }
            (_, Some(change), _) => (Task::Recovered, change.generation),
            (_, _, Phase::HalfOpen(trial)) if share.following => {
                let in_use = !trial.slots.is_empty();
                let asks = share.wants_lease || (in_use && (renew || !share.renewing));
                share.renewing &= in_use || !renew;
                asks.then_some((Task::Claim { in_use }, 0))?
            }
            _ => return None,
        };
        Some(Update { epoch: share.epoch, task, generation })
    }

    /// Redis has the update. If that began an epoch, the breaker has applied it already.
    pub fn acknowledge(
        &mut self,
        update: Update,
        began: Option<u64>,
        shared_state: Option<SharedState>,
    ) {
        let Some(share) = &mut self.share else { return };
        let is_acknowledged = |change: &mut LocalChange| change.generation == update.generation;
        share.order.take_if(is_acknowledged);
        // A finding that was fenced off stays, for `apply` to weigh against the shared state.
        if began.is_some()
            || shared_state.is_none_or(|shared_state| shared_state.epoch <= share.epoch)
        {
            share.finding.take_if(is_acknowledged);
        }
        match (began, update.task) {
            (Some(epoch), _) if !share.restored => share.begin_epoch(epoch),
            // Whatever stands is applied afresh.
            (Some(_), _) | (None, Task::Order { .. }) => share.begin_epoch(0),
            (None, Task::Claim { in_use }) => (share.wants_lease, share.renewing) = (false, in_use),
            (None, _) => {}
        }
    }

    pub fn has_order(&self) -> bool {
        self.share.as_ref().is_some_and(|share| share.order.is_some())
    }
}

#[cfg(test)]
#[cfg(feature = "redis")]
mod tests;
