//! How a fleet's thread reaches the JavaScript thread, which may be busy or gone.

use std::collections::HashSet;
use std::sync::Arc;

use napi::bindgen_prelude::{External, Function};
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use napi::{Env, Status};
use napi_derive::napi;
use parking_lot::Mutex;

pub(crate) struct Pending {
    /// It does not keep the event loop alive.
    wake: ThreadsafeFunction<(), (), (), Status, false, true>,
    /// Those with events. It is a set, so that it stays small while the event loop is starved.
    pub engine_ids: HashSet<u64>,
    /// Log lines, with whether each is a warning.
    pub lines: Vec<(bool, String)>,
}

/// Empty once the JavaScript thread has begun to exit.
pub struct Waker(Mutex<Option<Pending>>);

impl Waker {
    pub(crate) fn wake(&self, add: impl FnOnce(&mut Pending)) {
        let Some(pending) = &mut *self.0.lock() else { return };
        if pending.engine_ids.is_empty() && pending.lines.is_empty() {
            pending.wake.call((), ThreadsafeFunctionCallMode::NonBlocking);
        }
        add(pending);
    }
}

#[napi(catch_unwind)]
pub fn create_waker(env: &Env, wake: Function<'_, (), ()>) -> napi::Result<External<Arc<Waker>>> {
    let wake = wake.build_threadsafe_function().weak().build()?;
    let pending = Pending { wake, engine_ids: HashSet::new(), lines: Vec::new() };
    let waker = Arc::new(Waker(Mutex::new(Some(pending))));
    // Hooks run last to first, so this comes before Node's own for `wake`.
    env.add_env_cleanup_hook(Arc::clone(&waker), |waker| {
        let _closed = waker.0.lock().take();
    })?;
    Ok(External::new(waker))
}

#[napi(catch_unwind)]
pub fn take_pending(waker: &External<Arc<Waker>>) -> (Vec<f64>, Vec<(bool, String)>) {
    let Some(pending) = &mut *waker.0.lock() else { return Default::default() };
    (pending.engine_ids.drain().map(|id| id as f64).collect(), std::mem::take(&mut pending.lines))
}
