//! A fleet, and the process's list of those that have yet to be flushed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use caudao::Fleet;
use caudao::host::Dialect;
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::circuit::Circuit;
use crate::convert;
use crate::event_queue::{self, Handle, Waker};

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
        let mut builder = Fleet::builder(url)
            .given_quorum(convert::value(quorum)?, Dialect::Seconds)
            .log_to(event_queue::push_line);
        if let Some(prefix) = prefix {
            builder = builder.prefix(prefix);
        }
        let (fleet, id) =
            (builder.build().map_err(convert::config_error)?, MADE.fetch_add(1, Relaxed));
        UNFLUSHED.lock().insert(id, fleet.clone());
        Ok(Self { fleet, id })
    }

    fn join(&self, circuit: &Circuit) -> PyResult<()> {
        circuit.parts().map(|parts| self.fleet.join(&parts.engine))
    }

    fn when_ready(&self, timeout: f64, socket: Handle) {
        let waker = Waker::new(socket);
        self.fleet.when_ready(convert::seconds(timeout), move |ready| waker.wake(ready));
    }

    fn when_closed(&self, socket: Handle) {
        let waker = Waker::new(socket);
        self.close_then(move || waker.wake(true));
    }

    fn __str__(&self) -> String {
        self.fleet.to_string()
    }
}

#[pyfunction]
pub fn when_all_closed(socket: Handle) {
    let wake_if_last =
        |waker| Arc::into_inner(waker).into_iter().for_each(|it: Waker| it.wake(true));
    let waker = Arc::new(Waker::new(socket));
    let fleets = std::mem::take(&mut *UNFLUSHED.lock());
    for fleet in fleets.values() {
        let waker = waker.clone();
        fleet.when_closed(move || wake_if_last(waker));
    }
    wake_if_last(waker);
}
