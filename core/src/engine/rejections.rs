//! What each of a flood of rejections says of its breaker.
//!
//! Each thread counts references to a copy of its own. A Rust rejection then takes 35 ns on one
//! thread or two. With the lock and a shared count it takes 63 ns, and 292 ns on two.

use std::cell::RefCell;
use std::sync::Arc;

use smol_str::SmolStr;

use super::Engine;
use crate::explanation::Explanation;
use crate::machine::FastMode;
use crate::ticket::Serial;

/// A breaker as it was when it rejected a call.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Rejecter {
    pub id: u64,
    pub name: SmolStr,
    pub explanation: Option<Arc<Explanation>>,
}

thread_local! {
    /// The latest, with the open period that it holds for.
    static LATEST: RefCell<(Option<Serial>, Arc<Rejecter>)> = RefCell::default();
}

impl<C> Engine<C> {
    #[inline]
    pub(crate) fn rejecter(&self) -> Arc<Rejecter> {
        let period = self.fast_path.rejecting();
        let rejecter = LATEST.try_with(|latest| {
            let (holds_for, rejecter) = &mut *latest.borrow_mut();
            if period.is_none() || period != *holds_for || rejecter.id != self.id {
                *holds_for = self.describe(Arc::make_mut(rejecter));
            }
            rejecter.clone()
        });
        // The thread is ending.
        rejecter.unwrap_or_else(|_| {
            let mut rejecter = Rejecter::default();
            self.describe(&mut rejecter);
            Arc::new(rejecter)
        })
    }

    /// Gives the open period for which it will stay true, if any.
    #[inline(never)]
    fn describe(&self, rejecter: &mut Rejecter) -> Option<Serial> {
        if rejecter.id != self.id {
            (rejecter.id, rejecter.name) = (self.id, self.name.clone());
        }
        let inner = self.inner.lock();
        rejecter.explanation = inner.machine.explanation();
        // While an event waits, its failure may have yet to be described.
        match inner.machine.fast_mode() {
            FastMode::Reject { generation, .. } if inner.events.is_empty() => Some(generation),
            _ => None,
        }
    }
}
