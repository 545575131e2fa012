//! Telling Rust code about changes of state.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::engine::{PendingEvent, log};
use crate::machine::Transition;
use crate::state::{Reason, State};

/// A change of a breaker's state.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// The breaker's name.
    pub name: String,
    /// The state before.
    pub from: State,
    /// The state after.
    pub to: State,
    /// Why it changed.
    pub reason: Reason,
    /// The text of the error that caused it, if any. The error itself goes to its caller.
    pub error: Option<String>,
}

type Listener = dyn Fn(&Event) + Send + Sync;
type List = Mutex<Vec<Arc<Listener>>>;

#[derive(Default)]
pub(crate) struct Listeners {
    own: Arc<List>,
    /// A registry's, which hear after the breaker's own.
    inherited: Option<Arc<List>>,
}

impl Listeners {
    pub fn child(&self) -> Self {
        Self { own: Arc::default(), inherited: Some(self.own.clone()) }
    }

    pub fn add(&self, listener: Arc<Listener>) -> Subscription {
        let subscription =
            Subscription { list: Arc::downgrade(&self.own), listener: Arc::downgrade(&listener) };
        self.own.lock().push(listener);
        subscription
    }

    pub fn dispatch(&self, name: &str, pending: PendingEvent<String>) {
        if let Some((level, line)) = pending.log_line(name) {
            log(level, Some(name), &line);
        }
        let PendingEvent::Changed { transition: Transition { from, to, reason, .. }, cause } =
            pending
        else {
            return;
        };
        let event = Event { name: name.to_owned(), from, to, reason, error: cause };
        for list in [&self.own].into_iter().chain(&self.inherited) {
            let listeners = list.lock().clone();
            for listener in listeners {
                // An earlier listener may have removed it.
                if list.lock().iter().any(|other| Arc::ptr_eq(other, &listener)) {
                    // The panic hook has reported it; the call and the other listeners go on.
                    let _ = catch_unwind(AssertUnwindSafe(|| listener(&event)));
                }
            }
        }
    }
}

/// A way to remove a listener. Dropping it leaves the listener in place.
#[derive(Debug)]
pub struct Subscription {
    list: Weak<List>,
    listener: Weak<Listener>,
}

impl Subscription {
    /// Removes the listener. An event that another thread is dispatching may still reach it.
    pub fn unsubscribe(&self) {
        // Holding the listener here means that it is dropped after the lock is released.
        if let (Some(listener), Some(list)) = (self.listener.upgrade(), self.list.upgrade()) {
            list.lock().retain(|other| !Arc::ptr_eq(other, &listener));
        }
    }
}
