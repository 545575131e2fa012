use std::time::Duration;

use caudao::host::{self, Shape, Step};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert;
use crate::lazy::Lazy;

/// What may be done about a failed call. Python only carries it from a permit to a plan.
#[pyclass(frozen, module = "caudao._native")]
pub struct Recourse(host::Recourse);

impl Recourse {
    /// None if there is nothing to be done. Most failures share one object.
    pub fn of(py: Python<'_>, recourse: host::Recourse) -> PyResult<Option<Py<Self>>> {
        static USUAL: Lazy<Recourse> = Lazy::new();
        let make = || Bound::new(py, Self(recourse));
        match recourse {
            host::Recourse::None => Ok(None),
            host::Recourse::Retry { not_before: Duration::ZERO } => {
                Ok(Some(USUAL.get(py, make)?.clone().unbind()))
            }
            _ => Ok(Some(make()?.unbind())),
        }
    }
}

/// A wrapper's checked `timeout`, `retries` and `retry_delay`.
#[pyclass(frozen, module = "caudao._native")]
pub struct Plan(host::Plan);

#[pymethods]
impl Plan {
    #[new]
    fn new(kind: &str, options: &Bound<'_, PyDict>) -> PyResult<Self> {
        let shape = match kind {
            "plain" => Shape::Blocking,
            "coroutine" => Shape::Cancellable,
            _ => Shape::Stream,
        };
        host::Plan::new(&convert::options(options)?, shape).map(Self).map_err(convert::refusal)
    }

    #[getter]
    fn timeout(&self) -> Option<f64> {
        self.0.timeout().map(|timeout| timeout.as_secs_f64())
    }

    #[getter]
    fn retries(&self) -> u32 {
        self.0.retries()
    }

    /// `"deliver"`, `"fall_back"`, or the seconds to wait before a retry.
    fn step(
        &self,
        py: Python<'_>,
        recourse: Option<&Recourse>,
        retried: u32,
    ) -> PyResult<Py<PyAny>> {
        match self.0.step(recourse.map_or(host::Recourse::None, |recourse| recourse.0), retried) {
            Step::Deliver => "deliver".into_py_any(py),
            Step::FallBack => "fall_back".into_py_any(py),
            Step::Retry(delay) => delay.as_secs_f64().into_py_any(py),
        }
    }
}
