//! For functions that the interpreter calls without pyo3 between them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use pyo3::exceptions::PySystemError;
use pyo3::ffi::PyObject;
use pyo3::prelude::*;

/// Does what pyo3 does around a method, which a healthy path has no need of.
#[inline(never)]
pub fn enter<'py>(
    py: Python<'py>,
    work: impl FnOnce() -> PyResult<Bound<'py, PyAny>>,
) -> *mut PyObject {
    let guarded = |_: Python<'_>| {
        catch_unwind(AssertUnwindSafe(work))
            .unwrap_or_else(|_| Err(PySystemError::new_err("caudao panicked")))
            .map_or_else(|error| (error.restore(py), ptr::null_mut()).1, Bound::into_ptr)
    };
    // SAFETY: the thread is attached already; this only lets pyo3 know.
    unsafe { Python::attach_unchecked(guarded) }
}
