//! A dict that threads write, and that no fork leaves locked.
//!
//! Without the GIL each dict has a lock. A fork stops the other threads, and they give up their
//! locks, but one that was waiting may just have been handed its lock. CPython resets only its own
//! locks in the child, so these are reset here. That thread had not yet touched the dict.

use std::collections::BTreeSet;
use std::mem;
use std::ops::Deref;
use std::sync::Mutex;

use pyo3::prelude::*;
use pyo3::types::PyDict;

/// Nothing of Python's is called while this is locked, so Python's fork cannot find it so.
static ADDRESSES: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

pub struct SharedDict(Py<PyDict>);

impl SharedDict {
    pub fn new(py: Python<'_>) -> Self {
        let dict = PyDict::new(py).unbind();
        ADDRESSES.lock().unwrap().insert(dict.as_ptr() as usize);
        Self(dict)
    }
}

impl Deref for SharedDict {
    type Target = Py<PyDict>;

    fn deref(&self) -> &Py<PyDict> {
        &self.0
    }
}

impl Drop for SharedDict {
    fn drop(&mut self) {
        ADDRESSES.lock().unwrap().remove(&(self.as_ptr() as usize));
    }
}

/// One for a module's variable. It is never freed.
#[pyfunction]
pub fn shared_dict(py: Python<'_>) -> Py<PyDict> {
    mem::ManuallyDrop::new(SharedDict::new(py)).clone_ref(py)
}

/// Python's own hooks come too late: by then it has freed what the other threads held, and a
/// breaker that is freed leaves a dict.
pub fn unlock_after_forks() {
    #[cfg(all(unix, Py_GIL_DISABLED))]
    {
        extern "C" fn in_child() {
            for &address in ADDRESSES.try_lock().iter().flat_map(|it| it.iter()) {
                let dict = address as *mut pyo3::ffi::PyObject;
                // SAFETY: a listed dict is alive, this is the only thread, and zero is unlocked.
                unsafe { (&raw mut (*dict).ob_mutex).write_bytes(0, 1) };
            }
        }
        // SAFETY: the handler waits for no lock, and allocates nothing.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
}
