//! Options that the core works out, as keyword arguments.

use caudao::host::{self, Dialect, RegistryOptions, Value};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::convert::{self, config_error};

type Dict<'py> = Bound<'py, PyDict>;

#[pyfunction]
pub fn parse_options<'py>(
    py: Python<'py>,
    entries: Vec<(Bound<'py, PyString>, Bound<'py, PyAny>)>,
    prefix: &str,
) -> PyResult<Dict<'py>> {
    let mut read = Vec::new();
    for (key, given) in &entries {
        // The environment keeps undecodable bytes as surrogates.
        let value = match given.cast::<PyString>() {
            Ok(text) => Value::Text(text.to_string_lossy().into_owned()),
            Err(_) => convert::value(given)?,
        };
        read.push((key.to_string_lossy(), value));
    }
    let options = host::parse_options(Dialect::Seconds, read, prefix).map_err(config_error)?;
    convert::dict(py, options.values())
}

/// The options that a registry's breakers share after `changes`, and those of each override's key.
#[pyfunction]
pub fn registry_options<'py>(
    shared: &Dict<'py>,
    overrides: Vec<(String, Dict<'py>)>,
    changes: &Dict<'py>,
) -> PyResult<(Dict<'py>, Vec<Dict<'py>>)> {
    let given = overrides.iter().map(|(key, own)| Ok((key.clone(), convert::options(own)?)));
    let given = given.collect::<PyResult<Vec<_>>>()?;
    let mut all = RegistryOptions::new(convert::options(shared)?, given).map_err(config_error)?;
    all.reconfigure(&convert::options(changes)?).map_err(config_error)?;
    let py = shared.py();
    let each = overrides.iter().map(|(key, _)| convert::dict(py, all.for_key(key).values()));
    Ok((convert::dict(py, all.shared().values())?, each.collect::<PyResult<_>>()?))
}
