//! A breaker's part in a fleet: what it has to tell the others, and how it obeys them.
//!
//! Nothing is queued. The latest order and the latest finding wait here until Redis has them.
#![cfg_attr(not(feature = "redis"), allow(dead_code))]

use super::{Machine, News, Phase, Ramp, World};
use crate::clock::Nanos;
use crate::ticket::Serial;
use crate::{Reason, State};

/// However many calls are rejected, the lease is asked for no more often than this.
const ASKING_GAP: Nanos = 50_000_000;

/// The shared circuit, as of now.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ruling {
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
pub(crate) struct Errand {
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
struct Deed {
    to: State,
    at: Nanos,
    generation: Serial,
}

#[derive(Debug, Default)]
pub(super) struct Share {
    /// Of the last ruling that was obeyed.
    epoch: u64,
    order: Option<Deed>,
    finding: Option<Deed>,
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
    /// Saved state was loaded after its last deed, so it is not in the state that it announces.
    restored: bool,
}

impl Share {
    pub fn may_probe(&self, world: &impl World) -> bool {
        !self.barred || world.now() >= self.lapses_at
    }

    /// In a forked child: the parent passes on its own deeds, and keeps its own lease.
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
        let deed = Some(Deed { to: self.state(), at, generation: self.generation.serial });
        let Some(share) = &mut self.share else { return };
        match reason {
            Reason::OpenElapsed | Reason::Fleet => return,
            Reason::Manual => (share.order, share.finding) = (deed, None),
            // What the fleet has ruled outranks a saved state, so it is obeyed afresh.
            Reason::Restored => **share = Share { order: share.order, ..Share::default() },
            _ if self.config.shadow => return,
            _ => share.finding = deed,
        }
        share.restored = reason == Reason::Restored;
        self.news.push(News::Errand);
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
            self.news.push(News::Errand);
        }
    }

    /// Obeys the ruling if it is new, and works out whether to wait for the lease.
    pub fn hear(&mut self, ruling: Option<Ruling>, connected: bool, world: &impl World) {
        let Some(share) = &self.share else { return };
        // An order on its way will replace the ruling.
        let is_new = |ruling: &Ruling| ruling.epoch > share.epoch && share.order.is_none();
        if let Some(ruling) = ruling.filter(is_new) {
            self.obey(ruling, world);
        }
        let Some(share) = &mut self.share else { return };
        let outage =
            ruling.filter(|ruling| ruling.epoch == share.epoch && ruling.state == State::Open);
        let outage = outage.filter(|_| connected && !self.config.shadow);
        share.following = outage.is_some();
        share.renewing &= share.following;
        share.barred = false;
        let Some(Ruling { lease, time_left, lapses_in, .. }) = outage else { return };
        let (taken_for, in_use) = match lease {
            Lease::Taken { time_left, in_use } => (time_left, in_use),
            Lease::Free | Lease::Mine => (0, false),
        };
        share.granted |= matches!(lease, Lease::Mine);
        share.barred = in_use || !share.granted;
        share.lapses_at = world.now() + lapses_in;
        share.asks_from = share.asks_from.max(world.now() + time_left.max(taken_for));
    }

    fn obey(&mut self, ruling: Ruling, world: &impl World) {
        let (now, state) = (world.now(), self.state());
        let Some(share) = &mut self.share else { return };
        let found_since = |deed: Deed| !share.following && now - deed.at < ruling.age;
        let knows_better = share.finding.is_some_and(found_since);
        share.begin_epoch(ruling.epoch);
        let phase = match ruling.state {
            State::Closed if knows_better || (state == State::Closed && !ruling.manual) => return,
            State::Closed if !ruling.manual => {
                Phase::Closed { ramp: self.config.ramp_up.map(|_| Ramp::new(now)) }
            }
            ruled => Phase::resumed(ruled, ruling.time_left, now),
        };
        share.finding = None;
        self.doublings = ruling.doublings;
        self.enter(phase, Reason::Fleet, now);
    }

    /// What to tell Redis next. It is given again until it is [settled](Self::settle).
    /// With `renew`, a probe that is still running asks to keep the lease.
    pub fn errand(&mut self, renew: bool, world: &impl World) -> Option<Errand> {
        let period = self.time_left(world).unwrap_or(0);
        let share = self.share.as_mut()?;
        // The open period that it would have asked for is over.
        share.finding.take_if(|deed| deed.to == State::Open && period == 0);
        let (task, generation) = match (share.order, share.finding, &self.phase) {
            (Some(Deed { to, at, generation }), ..) => {
                (Task::Order { state: to, period, age: world.now() - at }, generation)
            }
            (_, Some(Deed { to: State::Open, generation, .. }), _) => {
                let vote_lasts = period + self.config.probe_timeout();
                (Task::Failed { period, vote_lasts, doublings: self.doublings }, generation)
            }
            (_, Some(deed), _) => (Task::Recovered, deed.generation),
            (_, _, Phase::HalfOpen(trial)) if share.following => {
                let in_use = !trial.slots.is_empty();
                let asks = share.wants_lease || (in_use && (renew || !share.renewing));
                share.renewing &= in_use || !renew;
                asks.then_some((Task::Claim { in_use }, 0))?
            }
            _ => return None,
        };
        Some(Errand { epoch: share.epoch, task, generation })
    }

    /// Redis has the errand. If that began an epoch, the breaker has obeyed it already.
    pub fn settle(&mut self, errand: Errand, began: Option<u64>, ruling: Option<Ruling>) {
        let Some(share) = &mut self.share else { return };
        let is_settled = |deed: &mut Deed| deed.generation == errand.generation;
        share.order.take_if(is_settled);
        // A finding that was fenced off stays, for `obey` to weigh against the ruling.
        if began.is_some() || ruling.is_none_or(|ruling| ruling.epoch <= share.epoch) {
            share.finding.take_if(is_settled);
        }
        match (began, errand.task) {
            (Some(epoch), _) if !share.restored => share.begin_epoch(epoch),
            // Whatever stands is obeyed afresh.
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
