//! What a registry asks of an engine, to pick the breaker that it evicts.

use std::sync::{Arc, Weak};

use super::{Engine, Moment};
use crate::clock::Nanos;
use crate::sync::Ordering;

/// A host's handle on a breaker that is in a registry or a fleet.
pub trait Member {
    /// The engine's stand-in for an error of the host's language.
    type Cause;

    /// The breaker's engine.
    fn engine(&self) -> &Engine<Self::Cause>;
}

impl<C> Member for Arc<Engine<C>> {
    type Cause = C;

    fn engine(&self) -> &Engine<C> {
        self
    }
}

/// When a protected breaker may be healthy again, and its engine's id.
pub(crate) type Review = (Nanos, u64);

/// Tells a registry, once, that a protected breaker has changed state.
pub(crate) struct ChangeNotifier {
    pub changed: Weak<parking_lot::Mutex<Vec<Review>>>,
    pub review: Review,
}

impl ChangeNotifier {
    pub(super) fn notify(self) {
        if let Some(changed) = self.changed.upgrade() {
            changed.lock().push(self.review);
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

    pub(crate) fn track_failures(&self) {
        self.locked(|inner| inner.machine.track_failures());
    }

    /// The count of calls so far. Unless the breaker is healthy, this also keeps the notifier that
    /// is made from how long it is protected, and gives its review.
    pub(crate) fn protection(
        &self,
        notifier: impl FnOnce(Nanos) -> ChangeNotifier,
    ) -> (u64, Option<Review>) {
        self.locked(|inner| {
            // No catching up, which could leave events that a registry has no way to dispatch.
            self.fast_path.collect(&mut inner.machine);
            let protected_for = inner.machine.protected_for(&Moment::new(&inner.clock));
            inner.on_change = (protected_for > 0).then(|| Box::new(notifier(protected_for)));
            (inner.machine.calls(), inner.on_change.as_ref().map(|notifier| notifier.review))
        })
    }
}
