//! An explanation for each of a flood of rejections.
//!
//! Each thread counts references to a handle of its own. A Rust rejection then takes 54 ns on one
//! thread or two. With the lock and a shared count it takes 63 ns, and 292 ns on two.

use std::cell::RefCell;
use std::sync::Arc;

use super::Engine;
use crate::explanation::Explanation;
use crate::machine::FastMode;
use crate::ticket::Serial;

pub(crate) type Handle = Arc<Option<Arc<Explanation>>>;

thread_local! {
    /// The latest, with the engine and the open period that it holds for.
    static LATEST: RefCell<(Option<(u64, Serial)>, Handle)> = RefCell::default();
}

impl<C> Engine<C> {
    /// The same as [`explanation`](Self::explanation).
    pub(crate) fn explanation_handle(&self) -> Handle {
        let period = self.fast_path.rejecting().map(|generation| (self.id, generation));
        let handle = LATEST.try_with(|latest| {
            let (holds_for, handle) = &mut *latest.borrow_mut();
            if period.is_none() || period != *holds_for {
                let inner = self.inner.lock();
                // While an event waits, its failure may have yet to be described.
                *holds_for = match inner.machine.fast_mode() {
                    FastMode::Reject { generation, .. } if inner.events.is_empty() => {
                        Some((self.id, generation))
                    }
                    _ => None,
                };
                *Arc::make_mut(handle) = inner.machine.explanation();
            }
            handle.clone()
        });
        // The thread is ending.
        handle.unwrap_or_else(|_| Arc::new(self.explanation()))
    }
}
