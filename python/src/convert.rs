//! Python values as the core's, and the core's errors as Python's.

use std::time::Duration;

use caudao::host::{Dialect, Policy, Value};
use caudao::{ConfigError, ConfigErrorKind, Options};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDelta, PyDict, PyInt, PyString};

use crate::{ManualClock, upcall};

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
    } else if given.cast::<PyString>().is_ok_and(|word| word == "auto") {
        Value::Auto
    } else {
        // The value may be huge, and is only there to be quoted in an error.
        let repr = given.py().import("reprlib")?.getattr("repr")?.unbind();
        Value::Other(upcall::call(given.py(), &repr, (given,))?.to_string())
    })
}

/// Durations become seconds.
pub fn dict<'py>(py: Python<'py>, values: &[(String, Value)]) -> PyResult<Bound<'py, PyDict>> {
    let dict = PyDict::new(py);
    for (name, value) in values {
        match value {
            Value::None => dict.set_item(name, py.None()),
            Value::Bool(flag) => dict.set_item(name, flag),
            Value::Int(whole) => dict.set_item(name, whole),
            Value::Float(number) => dict.set_item(name, number),
            Value::Duration(span) => dict.set_item(name, Dialect::Seconds.number(*span)),
            Value::Auto => dict.set_item(name, "auto"),
            Value::Text(text) | Value::Other(text) => dict.set_item(name, text),
        }?;
    }
    Ok(dict)
}

pub fn duration(name: &str, given: &Bound<'_, PyAny>) -> PyResult<Duration> {
    Dialect::Seconds.duration(name, &value(given)?).map_err(config_error)
}

/// Seconds that the package has already checked.
pub fn seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
}

/// A checked policy as Python keeps it: `timeout`, `retries`, `retry_delay` and `deadline`.
pub type PolicyFields = (Option<f64>, u32, Option<f64>, Option<f64>);

pub fn policy((timeout, retries, delay, deadline): PolicyFields) -> Policy {
    let [timeout, retry_delay, deadline] = [timeout, delay, deadline].map(|it| it.map(seconds));
    Policy { timeout, retries, retry_delay, deadline }
}

pub fn options(given: &Bound<'_, PyDict>) -> PyResult<Options> {
    let mut options = Options::new();
    for (name, given) in given {
        match name.extract::<&str>()? {
            "clock" => options.set_clock(clock(&given)?),
            name => options.set(name, value(&given)?),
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

pub fn config_error(error: ConfigError) -> PyErr {
    match error.kind() {
        ConfigErrorKind::Type => PyTypeError::new_err(error.to_string()),
        _ => PyValueError::new_err(error.to_string()),
    }
}
