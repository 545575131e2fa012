//! Telling Rust code about changes of state.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

use crate::engine::{PendingEvent, log};
use crate::explanation::Explanation;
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
    /// Why the circuit opened, unless it is now closed.
    pub explanation: Option<Arc<Explanation>>,
    /// The text of the error that caused it, if any. The error itself goes to its caller.
    pub error: Option<String>,
}

type Listener = dyn Fn(&Event) + Send + Sync;
type List = Mutex<Vec<Arc<Listener>>>;

#[derive(Default)]
pub(crate) struct Listeners {
    /// Made on first use, since most breakers have no listener.
    own: OnceLock<Arc<List>>,
    /// A registry's, which hear after the breaker's own.
    inherited: Option<Arc<List>>,
}

impl Listeners {
    pub fn child(&self) -> Self {
        Self { own: OnceLock::new(), inherited: Some(self.own().clone()) }
    }

    fn own(&self) -> &Arc<List> {
        self.own.get_or_init(Arc::default)
    }

    pub fn add(&self, listener: Arc<Listener>) -> Subscription {
        let subscription =
            Subscription { list: Arc::downgrade(self.own()), listener: Arc::downgrade(&listener) };
        self.own().lock().push(listener);
        subscription
    }

    pub fn dispatch(&self, name: &str, pending: PendingEvent<String>) {
        let line = pending.log_line(name);
        let PendingEvent::Changed { transition, cause: error } = pending else {
            return line.into_iter().for_each(|(level, line)| log(level, Some(name), &line));
        };
        #[cfg(feature = "tracing")]
        crate::api::trace::changed(name, &transition, line);
        let Transition { from, to, reason, explanation, .. } = transition;
        let event = Event { name: name.to_owned(), from, to, reason, explanation, error };
        for list in self.own.get().into_iter().chain(&self.inherited) {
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
