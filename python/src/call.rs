//! Calling a plain function. A healthy call ends here, and anything else is handed to Python.

use std::sync::OnceLock;

use caudao::host::{Rejection, Stamp, Ticket};
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyFunction, PyString, PyType};
use pyo3::{IntoPyObjectExt, ffi};

use crate::circuit::{Circuit, Parts};
use crate::permit::Permit;
use crate::upcall::{self, Arguments};

/// How a call's first attempt went.
pub enum Attempt<'py> {
    /// It is counted, and there is no more to do.
    Succeeded(Bound<'py, PyAny>),
    Rejected(Rejection),
    Returned(Permit, Bound<'py, PyAny>),
    /// The error is still set in the interpreter.
    Raised(Permit),
}

impl<'py> Attempt<'py> {
    /// Runs a call if the fast path admits it. This never panics or drops a `Py`.
    #[inline]
    pub fn run_quickly(
        circuit: &Bound<'py, Circuit>,
        function: &Bound<'py, PyAny>,
        arguments: Arguments<'_, 'py>,
    ) -> Option<Self> {
        let parts = circuit.get().started()?;
        Some(Self::run_admitted(circuit, parts, parts.admit_quickly()?, function, arguments))
    }

    /// Runs a call unless it is rejected.
    pub fn run(
        circuit: &Bound<'py, Circuit>,
        function: &Bound<'py, PyAny>,
        arguments: Arguments<'_, 'py>,
    ) -> PyResult<Self> {
        let parts = circuit.get().parts()?;
        Ok(Circuit::admit(circuit)?.map_or_else(Self::Rejected, |permit| {
            Self::run_admitted(circuit, parts, permit.into_admission(), function, arguments)
        }))
    }

    #[inline]
    fn run_admitted(
        circuit: &Bound<'py, Circuit>,
        parts: &Parts,
        (ticket, since): (Ticket, Stamp),
        function: &Bound<'py, PyAny>,
        arguments: Arguments<'_, 'py>,
    ) -> Self {
        match arguments.pass_to(function) {
            Some(value) if is_plain(parts, &value) && parts.engine.succeed_quickly(ticket) => {
                Self::Succeeded(value)
            }
            Some(value) => Self::Returned(Permit::new(circuit, ticket, since), value),
            None => Self::Raised(Permit::new(circuit, ticket, since)),
        }
    }

    /// Ends the call. `recover` takes it over, if the wrapper has retries or a fallback.
    pub fn finish(
        self,
        circuit: &Bound<'py, Circuit>,
        recover: Option<&Py<PyAny>>,
        arguments: Arguments<'_, 'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, parts) = (circuit.py(), circuit.get().parts()?);
        let (permit, result) = match self {
            Self::Succeeded(value) => return Ok(value),
            Self::Returned(permit, value) if is_plain(parts, &value) => {
                return permit.success(py).map(|()| value);
            }
            Self::Returned(permit, value) => (Some(permit), Ok(value)),
            Self::Raised(permit) => (Some(permit), Err(PyErr::fetch(py).into_bound_py_any(py)?)),
            Self::Rejected(rejection) => (None, Err(parts.error_for(py, rejection)?)),
        };
        let permit = permit.into_bound_py_any(py)?;
        if let Some(recover) = recover {
            let ((args, kwargs), none) = (arguments.packed(py)?, py.None().into_bound(py));
            let (value, error) = result.as_ref().map_or_else(|it| (&none, it), |it| (it, &none));
            return upcall::call(recover, [&permit, value, error, &args, &kwargs]);
        }
        match result {
            Ok(value) => upcall::call(&parts.callbacks.follow, [circuit, &permit, &value]),
            Err(error) => {
                if !permit.is_none() {
                    upcall::call(&parts.callbacks.raised, [circuit, &permit, &error])?;
                }
                Err(PyErr::from_value(error))
            }
        }
    }
}

/// Whether a returned value is a success with no more to be said.
#[inline]
fn is_plain(parts: &Parts, value: &Bound<'_, PyAny>) -> bool {
    // SAFETY: these only read the type of a live object.
    let is_pending = unsafe {
        let class = ffi::Py_TYPE(value.as_ptr());
        (*class).tp_as_async.as_ref().is_some_and(|slots| slots.am_await.is_some())
            // A generator may be an old-style coroutine.
            || ffi::PyGen_CheckExact(value.as_ptr()) != 0
            || (ffi::PyType_HasFeature(class, ffi::Py_TPFLAGS_HEAPTYPE) != 0
                && ffi::PyType_IsSubtype(class, parts.thread_future.as_ptr().cast()) != 0)
    };
    !is_pending && !parts.checks_results()
}

/// What it takes to look into a function. It is made at import, since a cell that is filled on
/// first use hangs a child that is forked at that moment.
pub struct Reflection {
    pub method_type: Py<PyType>,
    names: [Py<PyString>; 2],
}

impl Reflection {
    pub fn get(py: Python<'_>) -> PyResult<&'static Self> {
        static REFLECTION: OnceLock<Reflection> = OnceLock::new();
        if let Some(reflection) = REFLECTION.get() {
            return Ok(reflection);
        }
        let method_type = py.import("types")?.getattr("MethodType")?.extract()?;
        let names = ["__func__", "co_flags"].map(|name| PyString::intern(py, name).unbind());
        Ok(REFLECTION.get_or_init(|| Self { method_type, names }))
    }

    /// The flags that make a function or method other than plain. None for any other callable.
    pub fn code_flags(&self, function: &Bound<'_, PyAny>) -> PyResult<Option<i32>> {
        let (py, [func, co_flags]) = (function.py(), &self.names);
        if function.is_exact_instance(self.method_type.bind(py)) {
            return self.code_flags(&function.getattr(func)?);
        }
        if !function.is_exact_instance_of::<PyFunction>() {
            return Ok(function.is_instance_of::<PyCFunction>().then_some(0));
        }
        // SAFETY: it is a function, which keeps its code alive.
        let code = unsafe { Borrowed::from_ptr(py, ffi::PyFunction_GetCode(function.as_ptr())) };
        let flags: i32 = code.getattr(co_flags)?.extract()?;
        Ok(Some(flags & (ffi::CO_COROUTINE | ffi::CO_GENERATOR | ffi::CO_ASYNC_GENERATOR)))
    }
}
