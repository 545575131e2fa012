//! Python values as the core's, and the core's refusals as Python errors.

use std::time::Duration;

use caudao::host::{Dialect, Value};
use caudao::{ConfigError, ConfigErrorKind, Options};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDelta, PyDict, PyInt};

use crate::lazy::intern;
use crate::{ManualClock, upcall};

/// Far more than any text that the core accepts. The core copies some text before it checks it,
/// and Rust aborts if there is no memory for a copy.
pub const MAX_TEXT_BYTES: usize = 1 << 16;

/// As much of the text as the core needs in order to refuse it.
pub fn clipped(text: &str) -> &str {
    let end = (0..=text.len().min(MAX_TEXT_BYTES)).rfind(|&end| text.is_char_boundary(end));
    &text[..end.unwrap_or(0)]
}

pub fn value(given: &Bound<'_, PyAny>) -> PyResult<Value> {
    Ok(if given.is_none() {
        Value::None
    } else if let Ok(flag) = given.cast::<PyBool>() {
        Value::Bool(flag.is_true())
    } else if let Ok(whole) = given.extract() {
        Value::Int(whole)
    } else if let Ok(number) = given.extract() {
        Value::Float(number)
    } else if given.is_instance_of::<PyInt>() {
        // Too large even for a float.
        Value::Float(f64::INFINITY)
    } else if given.is_instance_of::<PyDelta>() {
        match given.extract() {
            Ok(duration) => Value::Duration(duration),
            Err(_negative) => Value::Float(given.call_method0("total_seconds")?.extract()?),
        }
    } else {
        // The value may be huge, and is only there to be quoted in an error.
        let (py, reprlib) = (given.py(), given.py().import("reprlib")?);
        Value::Other(upcall::method(&reprlib, intern!(py, "repr"), [given])?.to_string())
    })
}

pub fn duration(name: &str, given: &Bound<'_, PyAny>) -> PyResult<Duration> {
    Dialect::Seconds.duration(name, &value(given)?).map_err(refusal)
}

pub fn options(given: &Bound<'_, PyDict>) -> PyResult<Options> {
    let mut options = Options::new();
    for (name, given) in given {
        match name.extract::<&str>()? {
            "clock" => options.set_clock(clock(&given)?),
            name => options.set(clipped(name), value(&given)?),
        }
    }
    Ok(options)
}

fn clock(given: &Bound<'_, PyAny>) -> PyResult<Option<caudao::ManualClock>> {
    match given.cast::<ManualClock>() {
        Ok(clock) => Ok(Some(clock.get().0.clone())),
        Err(_) if given.is_none() => Ok(None),
        Err(_) => Err(PyTypeError::new_err(format!(
            "clock must be a caudao.testing.ManualClock, got {}",
            value(given)?
        ))),
    }
}

pub fn refusal(error: ConfigError) -> PyErr {
    match error.kind() {
        ConfigErrorKind::Type => PyTypeError::new_err(error.to_string()),
        ConfigErrorKind::Range => PyValueError::new_err(error.to_string()),
    }
}
