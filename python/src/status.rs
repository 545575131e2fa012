//! Reading the HTTP status and the Retry-After header of any client's response or error.

use std::ptr;

use caudao::http;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyString};

use crate::upcall::{self, Arguments};

/// A status from 300 to 599, and the seconds of its Retry-After header.
pub type Status = (u16, Option<f64>);

/// It holds the names that it looks up, so that no read has to make them.
#[pyclass(frozen, module = "caudao._native")]
pub struct StatusReader {
    getattr: Py<PyAny>,
    statuses: [Py<PyString>; 3],
    spellings: [Py<PyString>; 2],
    others: [Py<PyString>; 3],
}

#[pymethods]
impl StatusReader {
    #[new]
    fn new(py: Python<'_>) -> PyResult<Self> {
        let name = |text| PyString::intern(py, text).unbind();
        Ok(Self {
            getattr: py.import("builtins")?.getattr("getattr")?.unbind(),
            statuses: ["status_code", "http_status", "status"].map(name),
            spellings: ["retry-after", "Retry-After"].map(name),
            others: ["response", "headers", "get"].map(name),
        })
    }

    /// `given` stands in for the carrier's own status.
    #[pyo3(signature = (carrier, given, /))]
    pub fn read<'py>(
        &self,
        carrier: &Bound<'py, PyAny>,
        given: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Option<Status>> {
        let ([status_code, http_status, plain], [_, headers, _]) = (&self.statuses, &self.others);
        let mut status = given;
        for name in [status_code, http_status] {
            if status.as_ref().is_none_or(|it| it.is_none() || matches!(number(it), Some(0))) {
                status = self.attribute(carrier, name)?;
            }
        }
        status = status.filter(|it| !it.is_none());
        let is_explicit = status.is_some();
        if !is_explicit {
            status = self.attribute(carrier, plain)?;
        }
        let Some(status @ 300..=599) = status.as_ref().and_then(number) else { return Ok(None) };
        let hint = match quietly(carrier.py(), self.attribute(carrier, headers))? {
            // aiohttp makes up a 400 for a reply that is not HTTP at all.
            Some(headers) if headers.is_none() && !is_explicit => return Ok(None),
            Some(headers) => quietly(carrier.py(), self.hint_in(&headers))?,
            None => None,
        };
        Ok(Some((status, hint)))
    }

    #[pyo3(signature = (headers, /))]
    fn hint_in(&self, headers: &Bound<'_, PyAny>) -> PyResult<Option<f64>> {
        let (py, [.., get]) = (headers.py(), &self.others);
        let Some(get) = self.attribute(headers, get)? else { return Ok(None) };
        // Only a plain dict minds the case of a name.
        let spellings = if headers.is_instance_of::<PyDict>() { 2 } else { 1 };
        for name in &self.spellings[..spellings] {
            let header = call(&get, [name.bind(py).as_any()])?;
            if !header.is_none() {
                let text = call(py.get_type::<PyString>().as_any(), [&header])?;
                // aiohttp keeps a header's stray bytes as surrogates.
                let hint = http::retry_after(&text.cast::<PyString>()?.to_string_lossy());
                return Ok(hint.map(|it| it.as_secs_f64()));
            }
        }
        Ok(None)
    }
}

impl StatusReader {
    /// The status of an error's response, or its own if it has no response.
    pub fn of_error(&self, error: &Bound<'_, PyAny>) -> PyResult<Option<Status>> {
        let [response, ..] = &self.others;
        let status = self.attribute(error, response).and_then(|response| {
            self.read(response.as_ref().filter(|it| !it.is_none()).unwrap_or(error), None)
        });
        quietly(error.py(), status)
    }

    /// With a default, `getattr` makes no `AttributeError`, which would cost more than all the rest.
    fn attribute<'py>(
        &self,
        object: &Bound<'py, PyAny>,
        name: &Py<PyString>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let getattr = self.getattr.bind(object.py());
        let found = call(getattr, [object, name.bind(object.py()).as_any(), getattr])?;
        Ok((!found.is(getattr)).then_some(found))
    }
}

fn number(status: &Bound<'_, PyAny>) -> Option<u16> {
    status.cast::<PyInt>().ok()?.extract().ok()
}

fn call<'py, const N: usize>(
    function: &Bound<'py, PyAny>,
    arguments: [&Bound<'py, PyAny>; N],
) -> PyResult<Bound<'py, PyAny>> {
    let values = arguments.map(Bound::as_ptr);
    Arguments::Vector { values: values.as_ptr(), count: N, names: ptr::null_mut() }
        .pass_to(function)
        .ok_or_else(|| PyErr::fetch(function.py()))
}

/// What a library's property does is beyond us, so an error in reading one only means "not found".
fn quietly<T>(py: Python<'_>, found: PyResult<Option<T>>) -> PyResult<Option<T>> {
    match found {
        Err(error) if error.is_instance_of::<PyException>(py) => {
            upcall::release(error.into_value(py).into_bound(py).into_any());
            Ok(None)
        }
        other => other,
    }
}
