//! Running a plain function. A healthy call ends here; anything else is handed to Python.

use std::sync::OnceLock;

use caudao::host::{Rejection, Stamp, Ticket};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyType};
use pyo3::{IntoPyObjectExt, ffi};

use crate::circuit::Circuit;
use crate::lazy::{Lazy, intern};
use crate::permit::Permit;
use crate::seat::Seat;
use crate::upcall::{self, Arguments};

/// `concurrent.futures.Future`, which is pending work although it cannot be awaited. The first
/// breaker sets it.
pub static THREAD_FUTURE: OnceLock<Py<PyType>> = OnceLock::new();

/// A first attempt that was not a plain success.
pub enum Attempt<'py> {
    Rejected(Rejection),
    Returned(Permit, Bound<'py, PyAny>),
    /// The error is still set in the interpreter.
    Raised(Permit),
}

/// Runs an admitted call. It gives the value if that is all there is to do.
#[inline]
pub fn admitted<'py>(
    circuit: &Bound<'py, Circuit>,
    engine: &Seat,
    (ticket, since): (Ticket, Stamp),
    function: &Bound<'py, PyAny>,
    arguments: Arguments<'_, 'py>,
) -> Result<Bound<'py, PyAny>, Attempt<'py>> {
    let permit = || Permit::new(circuit, ticket, since);
    match arguments.pass_to(function) {
        Some(value) if is_plain(engine, &value) && engine.succeed_quickly(ticket) => Ok(value),
        Some(value) => Err(Attempt::Returned(permit(), value)),
        None => Err(Attempt::Raised(permit())),
    }
}

/// Admits and runs a call, whatever the state.
pub fn attempt<'py>(
    circuit: &Bound<'py, Circuit>,
    function: &Bound<'py, PyAny>,
    arguments: Arguments<'_, 'py>,
) -> PyResult<Result<Bound<'py, PyAny>, Attempt<'py>>> {
    let engine = &circuit.get().parts()?.engine;
    let since = engine.stamp();
    let admission = match engine.admit_quickly_at(since) {
        Some(ticket) => (ticket, since),
        None => match Circuit::admit(circuit)? {
            Ok(permit) => permit.into_admission(),
            Err(rejection) => return Ok(Err(Attempt::Rejected(rejection))),
        },
    };
    Ok(admitted(circuit, engine, admission, function, arguments))
}

/// Whether a returned value is a success with no more to be said.
#[inline]
fn is_plain(engine: &Seat, value: &Bound<'_, PyAny>) -> bool {
    // SAFETY: these only read the type of a live object.
    unsafe {
        let class = ffi::Py_TYPE(value.as_ptr());
        let awaitable = (*class).tp_as_async.as_ref().is_some_and(|slots| slots.am_await.is_some());
        let pending = awaitable
            // A generator may be an old-style coroutine.
            || ffi::PyGen_CheckExact(value.as_ptr()) != 0
            || (ffi::PyType_HasFeature(class, ffi::Py_TPFLAGS_HEAPTYPE) != 0
                && THREAD_FUTURE.get().is_some_and(|future| ffi::PyType_IsSubtype(class, future.as_ptr().cast()) != 0));
        !pending && !engine.judges_results()
    }
}

impl<'py> Attempt<'py> {
    /// Ends the call. `recovery` is the wrapper's, if it has retries or a fallback.
    pub fn conclude(
        self,
        circuit: &Bound<'py, Circuit>,
        recovery: Option<(&Bound<'py, PyAny>, Arguments<'_, 'py>)>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, parts) = (circuit.py(), circuit.get().parts()?);
        let none = || py.None().into_bound(py);
        let (permit, result, raised) = match self {
            Self::Returned(permit, value) if is_plain(&parts.engine, &value) => {
                return permit.success(py).map(|()| value);
            }
            Self::Returned(permit, value) => (Some(permit), value, false),
            Self::Raised(permit) => {
                (Some(permit), PyErr::fetch(py).into_value(py).into_bound(py).into_any(), true)
            }
            Self::Rejected(rejection) if recovery.is_none() => {
                return Err(PyErr::from_value(parts.error_for(py, rejection)?));
            }
            Self::Rejected(rejection) => (None, parts.error_for(py, rejection)?, true),
        };
        let permit = permit.into_bound_py_any(py)?;
        if let Some((recovery, arguments)) = recovery {
            let (args, kwargs) = arguments.packed(py)?;
            let kwargs = kwargs.unwrap_or_else(|| PyDict::new(py));
            let (value, error) = if raised { (none(), result) } else { (result, none()) };
            let facts = [&permit, &value, &error, args.as_any(), kwargs.as_any()];
            return upcall::method(recovery, intern!(py, "resume"), facts);
        }
        if raised {
            upcall::method(circuit, intern!(py, "_raised"), [&permit, &result])?;
            return Err(PyErr::from_value(result));
        }
        upcall::method(circuit, intern!(py, "_follow"), [&permit, &result])
    }
}

/// The type of a bound method.
pub fn method_type(py: Python<'_>) -> PyResult<&Bound<'_, PyAny>> {
    static METHOD: Lazy<PyAny> = Lazy::new();
    METHOD.import(py, "types", "MethodType")
}
