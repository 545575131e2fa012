//! A fleet, and the process's list of those that have yet to be flushed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use caudao::Fleet;
use caudao::host::Dialect;
use parking_lot::Mutex;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::circuit::Circuit;
use crate::convert::{self, MAX_TEXT_BYTES};
use crate::mailbox::{self, Bell, Handle};

/// A fleet stays here until it has closed, so that the exit waits even for one that was dropped.
static UNFLUSHED: Mutex<BTreeMap<u64, Fleet>> = Mutex::new(BTreeMap::new());

#[pyclass(frozen, module = "caudao._native")]
pub struct Membership {
    fleet: Fleet,
    id: u64,
}

impl Membership {
    fn close_then(&self, then: impl FnOnce() + Send + 'static) {
        let id = self.id;
        self.fleet.when_closed(move || {
            let _flushed = UNFLUSHED.lock().remove(&id);
            then();
        });
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        self.close_then(|| ());
    }
}

#[pymethods]
impl Membership {
    #[new]
    fn new(url: &str, quorum: &Bound<'_, PyAny>, prefix: Option<&str>) -> PyResult<Self> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        // Clipped, a URL could still be valid, and mean something else.
        if url.len() > MAX_TEXT_BYTES {
            let message = format!("the fleet's URL must be at most {MAX_TEXT_BYTES} bytes long");
            return Err(PyValueError::new_err(message));
        }
        let mut builder = Fleet::builder(url)
            .given_quorum(convert::value(quorum)?, Dialect::Seconds)
            .log_to(mailbox::post_line);
        if let Some(prefix) = prefix {
            builder = builder.prefix(convert::clipped(prefix));
        }
        let (fleet, id) = (builder.build().map_err(convert::refusal)?, MADE.fetch_add(1, Relaxed));
        UNFLUSHED.lock().insert(id, fleet.clone());
        Ok(Self { fleet, id })
    }

    fn enlist(&self, circuit: &Circuit) -> PyResult<()> {
        circuit.parts().map(|parts| self.fleet.enlist(&parts.engine))
    }

    fn when_ready(&self, timeout: f64, socket: Handle) {
        let bell = Bell::new(socket);
        let timeout = Duration::try_from_secs_f64(timeout).unwrap_or(Duration::MAX);
        self.fleet.when_ready(timeout, move |ready| bell.ring(ready));
    }

    fn when_closed(&self, socket: Handle) {
        let bell = Bell::new(socket);
        self.close_then(move || bell.ring(true));
    }

    fn __str__(&self) -> String {
        self.fleet.to_string()
    }
}

#[pyfunction]
pub fn when_all_closed(socket: Handle) {
    let ring_if_last = |bell| Arc::into_inner(bell).into_iter().for_each(|it: Bell| it.ring(true));
    let bell = Arc::new(Bell::new(socket));
    let fleets = std::mem::take(&mut *UNFLUSHED.lock());
    for fleet in fleets.values() {
        let bell = bell.clone();
        fleet.when_closed(move || ring_if_last(bell));
    }
    ring_if_last(bell);
}

#[pyfunction]
pub fn pause_fleets() {
    Fleet::before_fork();
}

#[pyfunction]
pub fn resume_fleets() {
    Fleet::after_fork_in_parent();
}

#[pyfunction]
pub fn restart_fleets() {
    Fleet::after_fork_in_child();
}
