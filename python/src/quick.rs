//! The methods of a healthy call. Each has a way that pyo3 never sees, since its handling of a
//! call would cost more than the method.

use std::ffi::CStr;

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;

use crate::circuit::Circuit;
use crate::permit::Permit;
use crate::{admission, edge};

/// Adds a method that takes just the named arguments, by position. `quickly` must not panic or
/// drop a `Py`. If it gives none it has changed nothing, and `slowly` runs.
macro_rules! method {
    ($py:ident, $name:literal, $doc:expr, |$this:ident: $class:ty $(, $argument:ident)*| {
        quickly: $quickly:expr,
        slowly: $slowly:expr,
    }) => {{
        unsafe extern "C" fn entry(
            this: *mut PyObject,
            values: *mut *mut PyObject,
            count: ffi::Py_ssize_t,
        ) -> *mut PyObject {
            // SAFETY: the interpreter calls this while attached, with `count` values, and has
            // checked the receiver's type.
            let ($py, $this, given) = unsafe {
                let py = Python::assume_attached();
                let this = Borrowed::from_ptr(py, this).cast_unchecked::<$class>();
                (py, this, arguments(py, values, count))
            };
            let Some([$($argument),*]) = given else { return refuse($py, $name, count) };
            match $quickly {
                Some(result) => Bound::into_ptr(result),
                None => edge::enter($py, || $slowly?.into_bound_py_any($py)),
            }
        }
        let entry = ffi::PyMethodDefPointer { PyCFunctionFast: entry };
        // SAFETY: `entry` takes this class and a vector of arguments.
        unsafe {
            edge::add_method(&$py.get_type::<$class>(), ($name, $doc), entry, ffi::METH_FASTCALL)?
        }
    }};
}

const ACQUIRE: &CStr =
    c"acquire($self, /)\n--\n\nTake a permit for one call, or raise `RejectedError`.";
const SUCCESS: &CStr = c"success($self, /)\n--\n\nThe service answered.";
const EXIT: &CStr = c"__exit__($self, kind, error, traceback, /)\n--\n\n";

pub fn add_methods(py: Python<'_>) -> PyResult<()> {
    method!(py, c"_admit", c"", |circuit: Circuit| {
        quickly: admission::admit_quickly(&circuit),
        slowly: Circuit::acquire(&circuit),
    });
    method!(py, c"_permit", c"", |circuit: Circuit, admission| {
        quickly: admission::permit(&circuit, &admission).ok(),
        slowly: admission::permit(&circuit, &admission),
    });
    method!(py, c"_returned", c"", |circuit: Circuit, admission, value| {
        quickly: none_if(py, admission::succeed_quickly(&circuit, &admission, true)),
        slowly: admission::returned(&circuit, &admission, &value).map(|()| py.None()),
    });
    method!(py, c"_answered", c"", |circuit: Circuit, admission| {
        quickly: admission::answer_quickly(&circuit, &admission),
        slowly: admission::answered(&circuit, &admission),
    });
    method!(py, c"_drained", c"", |circuit: Circuit, admission| {
        quickly: none_if(py, admission::succeed_quickly(&circuit, &admission, false)),
        slowly: admission::permit(&circuit, &admission)?.get().success(py).map(|()| py.None()),
    });
    method!(py, c"acquire", ACQUIRE, |circuit: Circuit| {
        quickly: Circuit::acquire_quickly(&circuit),
        slowly: Circuit::acquire(&circuit),
    });
    method!(py, c"success", SUCCESS, |permit: Permit| {
        quickly: none_if(py, permit.get().succeed_quickly()),
        slowly: permit.get().success(py).map(|()| py.None()),
    });
    method!(py, c"__exit__", EXIT, |permit: Permit, _kind, error, _traceback| {
        quickly: none_if(py, error.is_none() && permit.get().succeed_quickly()),
        slowly: Permit::exit(&permit, &error).map(|()| py.None()),
    });
    Ok(())
}

#[inline]
fn none_if(py: Python<'_>, is_done: bool) -> Option<Bound<'_, PyAny>> {
    is_done.then(|| py.None().into_bound(py))
}

/// # Safety
///
/// There are `count` values, which outlive the result.
#[inline]
unsafe fn arguments<'a, 'py, const N: usize>(
    py: Python<'py>,
    values: *mut *mut PyObject,
    count: ffi::Py_ssize_t,
) -> Option<[Borrowed<'a, 'py, PyAny>; N]> {
    // SAFETY: the caller's promise.
    let value = |index| unsafe { Borrowed::from_ptr(py, *values.add(index)) };
    (count as usize == N).then(|| std::array::from_fn(value))
}

#[cold]
fn refuse(py: Python<'_>, name: &CStr, count: ffi::Py_ssize_t) -> *mut PyObject {
    let message = format!("{}() cannot take {count} argument(s)", name.to_string_lossy());
    edge::enter(py, || Err(PyTypeError::new_err(message)))
}
