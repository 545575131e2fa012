//! What a fleet asks of an engine.
#![cfg_attr(not(feature = "redis"), allow(dead_code))]

use super::Engine;
use crate::machine::{SharedState, Update};

/// How an engine wakes its fleet.
pub(crate) trait FleetNotifier: Send + Sync {
    /// The engine has an update. This is called under its lock.
    fn notify(&self);
}

impl<C> Engine<C> {
    pub(crate) fn join_fleet(&self, fleet: Box<dyn FleetNotifier>) {
        let _replaced = self.locked(|inner| {
            inner.machine.join_fleet();
            inner.fleet.replace(fleet)
        });
    }

    pub(crate) fn receive(&self, shared_state: Option<SharedState>, connected: bool) {
        self.operate(|machine, moment| machine.receive(shared_state, connected, moment));
    }

    pub(crate) fn update(&self, renew: bool) -> Option<Update> {
        self.operate(|machine, moment| machine.update(renew, moment))
    }

    pub(crate) fn acknowledge(
        &self,
        update: Update,
        began: Option<u64>,
        shared_state: Option<SharedState>,
    ) {
        // One operation, so that no call slips through between the two.
        self.operate(|machine, moment| {
            machine.acknowledge(update, began, shared_state);
            machine.receive(shared_state, true, moment);
        });
    }

    pub(crate) fn has_order(&self) -> bool {
        self.locked(|inner| inner.machine.has_order())
    }
}
