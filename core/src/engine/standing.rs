//! What a [`Roster`](crate::host::Roster) asks of an engine.

use std::sync::Weak;

use super::{Engine, Moment};
use crate::clock::Nanos;
use crate::roster::Review;
use crate::sync::Ordering;

/// Tells a roster, once, that a member which it set aside has changed state.
pub(crate) struct Alarm {
    pub inbox: Weak<parking_lot::Mutex<Vec<Review>>>,
    pub review: Review,
}

impl Alarm {
    pub(super) fn ring(self) {
        if let Some(inbox) = self.inbox.upgrade() {
            inbox.lock().push(self.review);
        }
    }
}

impl<C> Engine<C> {
    /// Notes that a registry has handed this breaker out again.
    #[inline]
    pub fn note_lookup(&self) {
        // Writing the same value would still take the cache line from every reader.
        if !self.looked_up.load(Ordering::Relaxed) {
            self.looked_up.store(true, Ordering::Relaxed);
        }
    }

    pub(crate) fn take_lookup(&self) -> bool {
        self.looked_up.swap(false, Ordering::Relaxed)
    }

    pub(crate) fn remember_trouble(&self) {
        self.locked(|inner| inner.machine.remember_trouble());
    }

    /// The count of calls so far. Unless the breaker is healthy, this also sets the `alarm` that
    /// is made from how long the trouble will last, and gives its review.
    pub(crate) fn standing(&self, alarm: impl FnOnce(Nanos) -> Alarm) -> (u64, Option<Review>) {
        self.locked(|inner| {
            // No catching up, which could leave notices that the roster has no way to deliver.
            self.lane.collect(&mut inner.machine);
            let troubled_for = inner.machine.troubled_for(&Moment::new(&inner.clock));
            inner.alarm = (troubled_for > 0).then(|| Box::new(alarm(troubled_for)));
            (inner.machine.calls(), inner.alarm.as_ref().map(|alarm| alarm.review))
        })
    }
}
