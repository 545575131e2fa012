//! An engine in the form that a fleet's thread can share.

use std::ops::Deref;

use caudao::FleetMember;
use caudao::host::{Engine, Member};
use pyo3::prelude::*;

use crate::event_queue;

pub struct SharedEngine(pub Engine<Py<PyAny>>);

impl Deref for SharedEngine {
    type Target = Engine<Py<PyAny>>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Member for SharedEngine {
    type Cause = Py<PyAny>;

    fn engine(&self) -> &Engine<Py<PyAny>> {
        self
    }
}

impl FleetMember for SharedEngine {
    fn wake(&self) {
        if self.has_events() {
            event_queue::push_engine(self.id());
        }
    }
}
