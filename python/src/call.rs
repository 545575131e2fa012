//! Calling a plain function. Errors, and results that are not yet final, are handed to Python.

use std::ffi::CStr;
use std::sync::OnceLock;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyFunction, PyString, PyType};

use crate::circuit::{Circuit, Parts};
use crate::permit::Permit;
use crate::upcall::{self, Arguments};

/// A first attempt, with what is left to do about it.
pub enum Attempt<'py> {
    /// It is counted.
    Succeeded(Bound<'py, PyAny>),
    /// The fast path did not admit it, so it has not run.
    NotAdmitted,
    /// With no value, its error is still set in the interpreter.
    Unfinished(Permit, Option<Bound<'py, PyAny>>),
}

/// One call of a plain function under a breaker.
#[derive(Clone, Copy)]
pub struct Call<'a, 'py> {
    pub circuit: &'a Bound<'py, Circuit>,
    pub function: &'a Bound<'py, PyAny>,
    pub arguments: Arguments<'a, 'py>,
}

impl<'py> Call<'_, 'py> {
    /// Does as much as the fast path can. This never panics or drops a `Py`.
    #[inline(always)]
    pub fn start(self) -> Attempt<'py> {
        let Some(parts) = self.circuit.get().started() else { return Attempt::NotAdmitted };
        let Some((ticket, since)) = parts.admit_quickly() else { return Attempt::NotAdmitted };
        match self.arguments.pass_to(self.function) {
            Some(value) if is_plain(parts, &value) && parts.engine.succeed_quickly(ticket) => {
                Attempt::Succeeded(value)
            }
            value => Attempt::Unfinished(Permit::new(self.circuit, ticket, since), value),
        }
    }

    /// Does the rest. `recover` takes the call over, if the wrapper has retries or a fallback.
    pub fn finish(
        self,
        attempt: Attempt<'py>,
        recover: Option<&Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let Self { circuit, function, arguments } = self;
        let (py, parts) = (circuit.py(), circuit.get().parts()?);
        let ran = match attempt {
            Attempt::Succeeded(value) => return Ok(value),
            Attempt::NotAdmitted => {
                Circuit::admit(circuit)?.map(|it| (it, arguments.pass_to(function)))
            }
            Attempt::Unfinished(permit, value) => Ok((permit, value)),
        };
        let (permit, result) = match ran {
            Ok((permit, Some(value))) if is_plain(parts, &value) => {
                return permit.success(py).map(|()| value);
            }
            Ok((permit, value)) => (Some(permit), value.ok_or_else(|| PyErr::fetch(py))),
            Err(rejection) => (None, Err(parts.error_for(py, rejection))),
        };
        if let Some(recover) = recover {
            let (args, kwargs) = arguments.packed(py)?;
            let (value, error) = (result.as_ref().ok(), result.as_ref().err());
            return upcall::call(py, recover, (permit, value, error, args, kwargs));
        }
        match (permit, result) {
            (Some(permit), Ok(value)) => {
                upcall::call(py, &parts.callbacks.finish_when_done, (circuit, permit, value))
            }
            (Some(permit), Err(error)) => {
                upcall::call(py, &parts.callbacks.raised, (circuit, permit, &error)).and(Err(error))
            }
            (None, rejection) => rejection,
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
            || (ffi::PyType_HasFeature(class, ffi::Py_TPFLAGS_HEAPTYPE) != 0
                && ffi::PyType_IsSubtype(class, parts.thread_future.as_ptr().cast()) != 0)
    };
    !is_pending && !may_be_stream(value) && !parts.checks_results()
}

/// Whether the package must look at a value, to see if it is a stream or a call that goes on.
///
/// A stream manager has no slot to tell it by, and a cursor has the same ones as a stream. The end
/// of a class's name rules out nearly every other value, with no cache.
#[pyfunction]
#[inline]
pub fn may_be_stream(value: &Bound<'_, PyAny>) -> bool {
    const ENDINGS: [&[u8]; 5] =
        [b"Stream", b"StreamManager", b"ContextManager", b"Rendezvous", b"Call"];
    let value = value.as_ptr();
    // SAFETY: these only read the type of a live object, whose name is a C string.
    unsafe {
        let class = ffi::Py_TYPE(value);
        if ffi::PyType_HasFeature(class, ffi::Py_TPFLAGS_HEAPTYPE) == 0 {
            return ffi::PyGen_CheckExact(value) != 0 || ffi::PyAsyncGen_CheckExact(value) != 0;
        }
        let name = CStr::from_ptr((*class).tp_name).to_bytes();
        ENDINGS.iter().any(|ending| name.ends_with(ending))
    }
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
