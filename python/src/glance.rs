//! Quick looks at an error, which spare most failures the slower ones that Python takes.

use pyo3::exceptions::{PyBaseException, PyException};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyTuple, PyType};

use crate::lazy::Lazy;
use crate::upcall;

/// A chain of causes can be a loop.
const MOST_CAUSES: usize = 16;

/// False only if neither the error nor any of its causes is of one of the `types`.
#[pyfunction]
#[pyo3(signature = (error, types, /))]
pub fn may_stem_from(error: &Bound<'_, PyBaseException>, types: &Bound<'_, PyTuple>) -> bool {
    let mut link = error.clone().into_any();
    for _ in 0..MOST_CAUSES {
        // SAFETY: the thread is attached, and `link` is an exception. No Python code runs.
        let cause = unsafe {
            let is_of = |class: Borrowed<'_, '_, PyType>| {
                ffi::PyObject_TypeCheck(link.as_ptr(), class.as_type_ptr()) != 0
            };
            if types.iter_borrowed().filter_map(|class| class.cast().ok()).any(is_of) {
                return true;
            }
            Bound::from_owned_ptr_or_opt(error.py(), ffi::PyException_GetCause(link.as_ptr()))
        };
        match cause.filter(|cause| cause.is_instance_of::<PyBaseException>()) {
            Some(cause) => link = cause,
            None => return false,
        }
    }
    true
}

/// False only if each of the named attributes is missing or None.
#[pyfunction]
#[pyo3(signature = (source, names, /))]
pub fn may_have_any(source: &Bound<'_, PyAny>, names: &Bound<'_, PyTuple>) -> PyResult<bool> {
    // The builtin, since a property is the user's code, and since it makes no `AttributeError`.
    static GETATTR: Lazy<PyAny> = Lazy::new();
    let py = source.py();
    let (getattr, none) = (GETATTR.import(py, "builtins", "getattr")?, py.None().into_bound(py));
    for name in names.iter_borrowed() {
        match upcall::function(getattr, [source, &name, &none]) {
            Ok(value) if value.is_none() => {}
            Ok(value) => {
                upcall::release(value);
                return Ok(true);
            }
            Err(error) if error.is_instance_of::<PyException>(py) => return Ok(true),
            Err(interruption) => return Err(interruption),
        }
    }
    Ok(false)
}
