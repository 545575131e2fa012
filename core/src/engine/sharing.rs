//! What a fleet asks of an engine.

#[cfg(feature = "redis")]
use super::Engine;
#[cfg(feature = "redis")]
use crate::machine::{Message, Order, Update};

/// How an engine reaches its fleet.
pub(crate) trait FleetNotifier: Send + Sync {
    /// The engine wants to be polled. This is called under its lock.
    fn notify(&self, is_urgent: bool);
}

#[cfg(feature = "redis")]
impl<C> Engine<C> {
    pub(crate) fn join_fleet(&self, fleet: Box<dyn FleetNotifier>, quorum: u32) {
        let _replaced = self.locked(|inner| {
            inner.machine.join_fleet(quorum);
            inner.fleet.replace(fleet)
        });
    }

    /// One operation, so that no call slips through between the order and the message.
    pub(crate) fn receive(&self, order: Option<(Order, bool)>, message: Option<Message>) {
        self.operate(|machine, moment| {
            order.into_iter().for_each(|(order, is_own)| machine.obey(order, is_own, moment));
            message.into_iter().for_each(|message| machine.hear(message, moment));
        });
    }

    pub(crate) fn poll(&self, allows_routine: bool) -> Update {
        self.operate(|machine, moment| machine.poll(allows_routine, moment))
    }
}
