//! For functions that the interpreter calls without pyo3 between them.

use std::ffi::{CStr, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use pyo3::exceptions::PySystemError;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::PyType;

/// Adds a method by hand, where pyo3's handling of a call would be much of its cost.
///
/// # Safety
///
/// `function` has the signature that `flags` says, and takes a `class` as its receiver.
pub unsafe fn add_method(
    class: &Bound<'_, PyType>,
    (name, doc): (&'static CStr, &'static CStr),
    function: ffi::PyMethodDefPointer,
    flags: c_int,
) -> PyResult<()> {
    let (ml_name, ml_doc) = (name.as_ptr(), doc.as_ptr());
    let definition =
        Box::new(ffi::PyMethodDef { ml_name, ml_meth: function, ml_flags: flags, ml_doc });
    // SAFETY: the thread is attached, the definition is never freed, and no other thread has the
    // class yet. Its dict is written directly, since the class may be immutable.
    unsafe {
        let (py, class) = (class.py(), class.as_type_ptr());
        let method = ffi::PyDescr_NewMethod(class, Box::into_raw(definition));
        let method = Bound::from_owned_ptr_or_err(py, method)?;
        Borrowed::from_ptr(py, (*class).tp_dict).set_item(name.to_string_lossy(), method)?;
        ffi::PyType_Modified(class);
    }
    Ok(())
}

/// Does what pyo3 does around a method: notes the attachment, and raises an error or a panic.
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
