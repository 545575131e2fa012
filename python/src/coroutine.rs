//! The two native calls of a healthy `async def`, which bypass pyo3 and make no `Permit`.
//!
//! With them its overhead is 160 ns, and without them 220, which misses its target of a third of
//! the fastest peer's 630. Only the fast path's tickets come here, and dropping one is harmless.

use std::ptr;

use caudao::host::{Stamp, Ticket};
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes};

use crate::call::may_be_stream;
use crate::circuit::Circuit;

pub fn add_methods(py: Python<'_>) -> PyResult<()> {
    let class = py.get_type::<Circuit>();
    let admit = ffi::PyMethodDefPointer { PyCFunction: admit_quickly };
    let succeed = ffi::PyMethodDefPointer { PyCFunctionFast: succeed_quickly };
    for (name, ml_meth, ml_flags) in [
        (c"_admit_quickly", admit, ffi::METH_NOARGS),
        (c"_succeed_quickly", succeed, ffi::METH_FASTCALL),
    ] {
        let ml_name = name.as_ptr();
        let definition =
            Box::new(ffi::PyMethodDef { ml_name, ml_meth, ml_flags, ml_doc: ptr::null() });
        // SAFETY: the thread is attached, the definition is never freed, and its flags fit.
        let method = unsafe {
            let method = ffi::PyDescr_NewMethod(class.as_type_ptr(), Box::into_raw(definition));
            Bound::from_owned_ptr_or_err(py, method)?
        };
        class.setattr(name.to_string_lossy(), method)?;
    }
    Ok(())
}

/// Gives a ticket and its stamp as bytes, or None if the fast path cannot admit the call.
unsafe extern "C" fn admit_quickly(circuit: *mut PyObject, _: *mut PyObject) -> *mut PyObject {
    // SAFETY: the interpreter calls this while attached, and has checked the receiver's type.
    unsafe {
        let py = Python::assume_attached();
        let circuit = Borrowed::from_ptr(py, circuit).cast_unchecked::<Circuit>();
        let Some((ticket, since)) = circuit.get().started().and_then(|it| it.admit_quickly())
        else {
            return py.None().into_ptr();
        };
        let bytes = (u128::from(ticket.to_bits()) << 64 | u128::from(since.0)).to_ne_bytes();
        ffi::PyBytes_FromStringAndSize(bytes.as_ptr().cast(), bytes.len() as isize)
    }
}

/// Takes those bytes and the call's value. Counts a success if the fast path can, and says whether
/// it did.
unsafe extern "C" fn succeed_quickly(
    circuit: *mut PyObject,
    arguments: *mut *mut PyObject,
    count: ffi::Py_ssize_t,
) -> *mut PyObject {
    // SAFETY: as above, and the arguments are read only if there are two.
    unsafe {
        let py = Python::assume_attached();
        let circuit = Borrowed::from_ptr(py, circuit).cast_unchecked::<Circuit>();
        let argument = |index| Borrowed::from_ptr(py, *arguments.add(index));
        let counted = count == 2
            && !may_be_stream(&argument(1))
            && circuit.get().started().zip(unpack(&argument(0))).is_some_and(
                |(parts, (ticket, _))| {
                    !parts.checks_results() && parts.engine.succeed_quickly(ticket)
                },
            );
        PyBool::new(py, counted).to_owned().into_ptr()
    }
}

pub fn unpack(admission: &Bound<'_, PyAny>) -> Option<(Ticket, Stamp)> {
    let bytes = admission.cast_exact::<PyBytes>().ok()?.as_bytes();
    let packed = u128::from_ne_bytes(bytes.try_into().ok()?);
    Some((Ticket::from_bits((packed >> 64) as u64)?, Stamp(packed as u64)))
}
