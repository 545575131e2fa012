//! The core's metrics, for the exporters, and its health check.

use std::sync::Arc;

use caudao::host::{self, Dialect, Engine, METRICS, MetricKind};
use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::circuit::Circuit;
use crate::shared_engine::SharedEngine;

type Row = (&'static str, &'static str, &'static str, Option<&'static str>, Vec<&'static str>);

/// Each metric's name, help, kind, second label and that label's values.
#[pyfunction]
pub fn metrics() -> Vec<Row> {
    Vec::from_iter(METRICS.iter().map(|metric| {
        let kind = match metric.kind {
            MetricKind::Counter => "counter",
            MetricKind::Census => "census",
            MetricKind::Seconds => "seconds",
        };
        (metric.name, metric.help, kind, metric.label, metric.label_values.to_vec())
    }))
}

/// It takes one breaker at a time, so that other threads get the interpreter in between.
#[pyclass(frozen, module = "caudao._native")]
#[derive(Default)]
pub struct Scrape(Mutex<host::Scrape>);

#[pymethods]
impl Scrape {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn add(&self, circuit: &Bound<'_, Circuit>) -> PyResult<()> {
        let stats = Circuit::operate(circuit, Engine::stats)?;
        self.0.lock().add(circuit.get().parts()?.engine.name(), &stats);
        Ok(())
    }

    /// Tuples of floats, because the garbage collector soon stops looking at those.
    fn readings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (scrape, readings) = (std::mem::take(&mut *self.0.lock()), PyDict::new(py));
        for (name, values) in scrape.into_readings() {
            readings.set_item(name, PyTuple::new(py, values)?)?;
        }
        Ok(readings)
    }
}

/// Reads a breaker's metrics, even after the breaker is gone. All those of one breaker are equal.
#[pyclass(frozen, module = "caudao._native")]
pub struct Meter(Arc<SharedEngine>);

#[pymethods]
impl Meter {
    #[new]
    fn new(circuit: &Circuit) -> PyResult<Self> {
        Ok(Self(circuit.parts()?.engine.clone()))
    }

    fn read(&self) -> (&str, host::Reading) {
        (self.0.name(), host::reading(&self.0.stats()))
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.0.id() == other.0.id()
    }

    fn __hash__(&self) -> u64 {
        self.0.id()
    }
}

/// Like a scrape, it takes one breaker at a time.
#[pyclass(frozen, module = "caudao._native")]
#[derive(Default)]
pub struct HealthCheck(Mutex<host::HealthCheck>);

#[pymethods]
impl HealthCheck {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn add(&self, circuit: &Bound<'_, Circuit>) -> PyResult<()> {
        Circuit::operate(circuit, |engine| self.0.lock().add(engine))
    }

    fn finish(&self) -> String {
        std::mem::take(&mut *self.0.lock()).finish().to_json(Dialect::Seconds)
    }
}
