//! An engine in the form that a fleet's thread can share.

use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use caudao::host::{Engine, FleetMember, Member};
use pyo3::prelude::*;

use crate::mailbox;

/// Also all that a healthy call reads, in one piece.
#[repr(C)]
pub struct Seat {
    /// Whether Python must see each returned value, for `failure_on_result`.
    judges_results: AtomicBool,
    engine: Engine<Py<PyAny>>,
}

impl Seat {
    pub fn new(engine: Engine<Py<PyAny>>) -> Self {
        Self { judges_results: AtomicBool::new(false), engine }
    }

    #[inline]
    pub fn judges_results(&self) -> bool {
        self.judges_results.load(Relaxed)
    }

    pub fn judge_results(&self, judges: bool) {
        self.judges_results.store(judges, Relaxed);
    }
}

impl Deref for Seat {
    type Target = Engine<Py<PyAny>>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.engine
    }
}

impl Member for Seat {
    type Cause = Py<PyAny>;

    fn engine(&self) -> &Engine<Py<PyAny>> {
        self
    }
}

impl FleetMember for Seat {
    fn stir(&self) {
        if self.has_notices() {
            mailbox::post_notices(self.id());
        }
    }
}
