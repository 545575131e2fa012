//! Listeners for changes of state.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use caudao::host::{Engine, PendingEvent};
use parking_lot::Mutex;

use crate::boundary::{c_string, guard};
use crate::breaker::Breaker;
use crate::state::State;
use crate::status::Status;

/// A change of state. It and its text are valid until the listener returns. Later releases add
/// fields at the end.
#[repr(C)]
pub struct Event {
    /// The breaker's name.
    pub name: *const c_char,
    /// The state before.
    pub from: State,
    /// The state after.
    pub to: State,
    /// Why: "consecutive_failures", "failure_rate", "adaptive", "open_elapsed", "probe_failed",
    /// "probes_passed", "manual" or "restored".
    pub reason: *const c_char,
    /// The text of the failure that caused the change, if it has one. Otherwise NULL.
    pub error: *const c_char,
    /// Why the circuit opened, as `caudao_explain` says it. NULL if it has closed.
    pub explanation: *const c_char,
    /// A line for the log, which never has `error`. NULL for the changes that probes make
    /// during an outage.
    pub message: *const c_char,
}

/// Hears of a change of state. It may use the breaker. It must return: no `longjmp`, no exception.
pub type ListenerFn = Option<unsafe extern "C" fn(event: *const Event, context: *mut c_void)>;

/// Frees a listener's context.
pub type DestroyFn = Option<unsafe extern "C" fn(context: *mut c_void)>;

/// Names a listener. Never zero.
pub type Subscription = u64;

struct Listener {
    subscription: Subscription,
    call: unsafe extern "C" fn(*const Event, *mut c_void),
    context: *mut c_void,
    destroy: DestroyFn,
}

// SAFETY: the header says that both functions get the context on any thread, one at a time.
unsafe impl Send for Listener {}
// SAFETY: the same.
unsafe impl Sync for Listener {}

impl Drop for Listener {
    fn drop(&mut self) {
        if let Some(destroy) = self.destroy {
            // SAFETY: the user gave it for this context, and no call is running or can begin.
            unsafe { destroy(self.context) };
        }
    }
}

/// Calling or dropping a listener runs the user's code, so neither happens under the lock.
#[derive(Default)]
pub struct Listeners {
    list: Mutex<Vec<Arc<Listener>>>,
}

impl Listeners {
    pub fn clear(&self) {
        let removed = std::mem::take(&mut *self.list.lock());
        drop(removed);
    }

    fn remove(&self, subscription: Subscription) -> Option<Arc<Listener>> {
        let mut list = self.list.lock();
        let index = list.iter().position(|listener| listener.subscription == subscription)?;
        Some(list.remove(index))
    }

    fn contains(&self, wanted: &Arc<Listener>) -> bool {
        self.list.lock().iter().any(|listener| Arc::ptr_eq(listener, wanted))
    }

    pub fn notify(&self, name: &CStr, event: PendingEvent<CString>) {
        let PendingEvent::Changed { transition, cause } = &event else { return };
        let message = event.log_line(&name.to_string_lossy()).map(|(_, line)| c_string(&line));
        let explanation = transition.explanation.as_ref().map(|why| c_string(&why.to_string()));
        let or_null = |text: &Option<CString>| text.as_deref().map_or(ptr::null(), CStr::as_ptr);
        let reason = c_string(transition.reason.as_str());
        let event = Event {
            name: name.as_ptr(),
            from: transition.from.into(),
            to: transition.to.into(),
            reason: reason.as_ptr(),
            error: or_null(cause),
            explanation: or_null(&explanation),
            message: or_null(&message),
        };
        let listeners = self.list.lock().clone();
        // An earlier listener may remove a later one, and free its context.
        for listener in listeners.into_iter().filter(|listener| self.contains(listener)) {
            // SAFETY: the user gave it for this context, and the event outlives the call.
            unsafe { (listener.call)(&event, listener.context) };
        }
    }
}

/// Calls `listener` for each change of state: in order, one at a time, with no lock held, and on
/// a thread that is using the breaker. `context`, `destroy` and `subscription` may be NULL.
///
/// `destroy` is called once, when the listener has been removed and is no longer running. It is
/// not called if this function fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_on_state_change(
    breaker: *mut Breaker,
    listener: ListenerFn,
    context: *mut c_void,
    destroy: DestroyFn,
    subscription: *mut Subscription,
) -> Status {
    // One sequence for all breakers, so that a number given to the wrong one removes nothing.
    static NEXT: AtomicU64 = AtomicU64::new(1);

    guard(|| {
        // SAFETY: the header's rule for pointers.
        let circuit = unsafe { Breaker::circuit(breaker) }?;
        let call =
            listener.ok_or_else(|| Status::CAUDAO_NULL_POINTER.because("listener is NULL"))?;
        // Catching up first, so that the listener does not hear of changes from before its time.
        circuit.operate(Engine::state);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        if !subscription.is_null() {
            // SAFETY: the header's rule for pointers.
            unsafe { subscription.write(number) };
        }
        let listener = Arc::new(Listener { subscription: number, call, context, destroy });
        circuit.listeners.list.lock().push(listener);
        Ok(())
    })
}

/// Removes a listener, unless it is gone already. It does not wait for a call that another thread
/// is making, so with threads leave the context for `destroy` to free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_unsubscribe(
    breaker: *mut Breaker,
    subscription: Subscription,
) -> Status {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        drop(unsafe { Breaker::circuit(breaker) }?.listeners.remove(subscription));
        Ok(())
    })
}
