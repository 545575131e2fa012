//! Why a circuit opened, and what is said of a rejection.

use std::sync::Arc;
use std::time::Duration;

use caudao::host::{Dialect, Rejection};
use caudao::{Explanation, RejectReason};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert;

/// An explanation that has yet to be read. Most rejections never are, so they carry only this.
#[pyclass(frozen, module = "caudao._native")]
pub struct Evidence(pub Arc<Explanation>);

#[pymethods]
impl Evidence {
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        convert::dict(py, &self.0.fields(Dialect::Seconds))
    }
}

#[pyfunction]
pub fn rejection_message(
    name: &str,
    reason: &str,
    retry_after: Option<f64>,
    evidence: Option<&Evidence>,
) -> Option<String> {
    let reason = *RejectReason::ALL.iter().find(|known| known.as_str() == reason)?;
    let retry_after = retry_after.and_then(|wait| Duration::try_from_secs_f64(wait).ok());
    Some(Rejection::new(reason, retry_after).message(name, evidence.map(|it| &*it.0)))
}

#[pyfunction]
pub fn hidden_error_line(name: &str, flags: u32, error_type: &str) -> Option<String> {
    caudao::host::hidden_error_line(name, flags, error_type)
}

#[pyfunction]
pub fn forget_hidden_errors() {
    caudao::host::forget_hidden_errors();
}
