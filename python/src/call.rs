//! `Breaker.call`, which takes any kind of function and passes its arguments on as they came.

use pyo3::exceptions::PyTypeError;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyDict, PyFunction};

use crate::circuit::Circuit;
use crate::lazy::intern;
use crate::upcall::{self, Arguments};
use crate::{edge, run};

pub fn add_call(py: Python<'_>) -> PyResult<()> {
    let doc = c"call($self, function, /, *args, **kwargs)\n--\n\n\
        Call `function` under the breaker, with every other argument.\n\n\
        The result is awaitable, or a generator, if the function's is.";
    let function = ffi::PyMethodDefPointer { PyCFunctionFastWithKeywords: call };
    let flags = ffi::METH_FASTCALL | ffi::METH_KEYWORDS;
    // SAFETY: `call` takes a circuit, a vector of arguments and their names.
    unsafe { edge::add_method(&py.get_type::<Circuit>(), (c"call", doc), function, flags) }
}

unsafe extern "C" fn call(
    circuit: *mut PyObject,
    values: *const *mut PyObject,
    count: ffi::Py_ssize_t,
    names: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: the interpreter calls this while attached, and has checked the receiver's type.
    let (py, circuit) = unsafe {
        let py = Python::assume_attached();
        (py, Borrowed::from_ptr(py, circuit).cast_unchecked::<Circuit>())
    };
    edge::enter(py, || {
        let missing = || PyTypeError::new_err("call() needs a function as its first argument");
        let count = (count as usize).checked_sub(1).ok_or_else(missing)?;
        // SAFETY: there is a first value, and the rest follow it.
        let (function, values) = unsafe { (Borrowed::from_ptr(py, *values), values.add(1)) };
        any_callable(&circuit, &function, Arguments::Vector { values, count, names })
    })
}

fn any_callable<'py>(
    circuit: &Bound<'py, Circuit>,
    function: &Bound<'py, PyAny>,
    arguments: Arguments<'_, 'py>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = circuit.py();
    let hook = match code_flags(function)? {
        Some(0) => {
            return run::attempt(circuit, function, arguments)?
                .or_else(|attempt| attempt.conclude(circuit, None));
        }
        Some(ffi::CO_COROUTINE) => intern!(py, "_call_async"),
        _ => intern!(py, "_call_wrapped"),
    };
    let (args, kwargs) = arguments.packed(py)?;
    let kwargs = kwargs.unwrap_or_else(|| PyDict::new(py));
    upcall::method(circuit, hook, [function, args.as_any(), kwargs.as_any()])
}

/// The flags that make a function or method other than plain. None for any other callable.
fn code_flags(function: &Bound<'_, PyAny>) -> PyResult<Option<i32>> {
    let py = function.py();
    if function.is_exact_instance(run::method_type(py)?) {
        return code_flags(&function.getattr(intern!(py, "__func__"))?);
    }
    if !function.is_exact_instance_of::<PyFunction>() {
        return Ok(function.is_instance_of::<PyCFunction>().then_some(0));
    }
    // SAFETY: it is a function, which keeps its code alive.
    let code = unsafe { Borrowed::from_ptr(py, ffi::PyFunction_GetCode(function.as_ptr())) };
    let flags: i32 = code.getattr(intern!(py, "co_flags"))?.extract()?;
    Ok(Some(flags & (ffi::CO_COROUTINE | ffi::CO_GENERATOR | ffi::CO_ASYNC_GENERATOR)))
}
