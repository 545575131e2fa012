//! The callable that stands in for a decorated plain function.
//!
//! pyo3 has no vectorcall, and its `__call__` packs the arguments into a tuple first, which would
//! be most of the overhead. So the type's slot is filled in by hand.

use std::ffi::c_ulong;
use std::ptr;
use std::sync::{Arc, Once};

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit};

use crate::circuit::Circuit;
use crate::edge;
use crate::lazy::intern;
use crate::run::{self, Attempt};
use crate::seat::Seat;
use crate::upcall::{self, Arguments};

#[pyclass(frozen, immutable_type, dict, weakref, module = "caudao._native")]
pub struct Guarded {
    vectorcall: ffi::vectorcallfunc,
    /// The circuit's, if it had started, so that a healthy call need not read the circuit.
    engine: Option<Arc<Seat>>,
    circuit: Py<Circuit>,
    function: Py<PyAny>,
    recovery: Option<Py<PyAny>>,
}

/// Wraps a plain function. `recovery` is what Python does about retries and the fallback.
#[pyfunction]
pub fn guard(
    py: Python<'_>,
    circuit: Py<Circuit>,
    function: Py<PyAny>,
    recovery: Option<Py<PyAny>>,
) -> PyResult<Bound<'_, Guarded>> {
    static FILL_SLOT: Once = Once::new();
    let engine = circuit.get().started().map(|parts| parts.engine.clone());
    let fields = Guarded { vectorcall, engine, circuit, function, recovery };
    let guarded = without_collections(py, || Bound::new(py, fields))?;
    // SAFETY: no instance has been handed out before this is done, so nothing else reads the
    // type. The offset is that of a field that every instance has and never changes.
    FILL_SLOT.call_once(|| unsafe {
        let class = ffi::Py_TYPE(guarded.as_ptr());
        let field = ptr::from_ref(&guarded.get().vectorcall);
        (*class).tp_vectorcall_offset = field.byte_offset_from(guarded.as_ptr());
        // A method descriptor is called with `self` first, with no bound method made.
        *(&raw mut (*class).tp_flags).cast::<c_ulong>() |=
            ffi::Py_TPFLAGS_HAVE_VECTORCALL | ffi::Py_TPFLAGS_METHOD_DESCRIPTOR;
    });
    Ok(guarded)
}

/// Python 3.11 makes an object's dict before pyo3 has written its fields. That can set off a
/// collection, which would follow their null pointers. From 3.12, no allocation does so.
fn without_collections<T>(py: Python<'_>, make: impl FnOnce() -> T) -> T {
    // SAFETY: the thread is attached.
    let was_enabled = py.version_info() < (3, 12) && unsafe { ffi::PyGC_Disable() } != 0;
    let made = make();
    if was_enabled {
        // SAFETY: as above.
        unsafe { ffi::PyGC_Enable() };
    }
    made
}

unsafe extern "C" fn vectorcall(
    callable: *mut PyObject,
    values: *const *mut PyObject,
    count: usize,
    names: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: the interpreter calls this while attached, on an instance of this type.
    let (py, callable) = unsafe {
        let py = Python::assume_attached();
        (py, Borrowed::from_ptr(py, callable).cast_unchecked::<Guarded>())
    };
    let this = callable.get();
    let arguments = Arguments::Vector { values, count, names };
    let mut attempt = None;
    if let Some(engine) = &this.engine
        && let since = engine.stamp()
        && let Some(ticket) = engine.admit_quickly_at(since)
    {
        let (circuit, function) = (this.circuit.bind(py), this.function.bind(py));
        match run::admitted(circuit, engine, (ticket, since), function, arguments) {
            Ok(value) => return value.into_ptr(),
            Err(unfinished) => attempt = Some(unfinished),
        }
    }
    edge::enter(py, move || this.go_on(py, attempt, arguments))
}

impl Guarded {
    fn go_on<'py>(
        &self,
        py: Python<'py>,
        attempt: Option<Attempt<'py>>,
        arguments: Arguments<'_, 'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let circuit = self.circuit.bind(py);
        let attempt = match attempt {
            Some(attempt) => Err(attempt),
            None => run::attempt(circuit, self.function.bind(py), arguments)?,
        };
        let recovery = self.recovery.as_ref().map(|recovery| (recovery.bind(py), arguments));
        attempt.or_else(|attempt| attempt.conclude(circuit, recovery))
    }
}

#[pymethods]
impl Guarded {
    #[pyo3(signature = (*args, **kwargs))]
    fn __call__<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.go_on(args.py(), None, Arguments::Packed(args, kwargs))
    }

    fn __get__<'py>(
        slf: &Bound<'py, Self>,
        instance: &Bound<'py, PyAny>,
        _owner: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if instance.is_none() {
            return Ok(slf.clone().into_any());
        }
        run::method_type(slf.py())?.call1((slf, instance))
    }

    /// Frameworks read `__globals__`, `__code__` and the like.
    fn __getattr__<'py>(&self, name: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyAny>> {
        self.function.bind(name.py()).getattr(name)
    }

    /// So that `inspect.isfunction`, and pydantic's and mock's checks, say what they said before.
    #[getter(__class__)]
    fn class<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let function = slf.get().function.bind(slf.py());
        let is_function = function.is_instance(&slf.py().get_type::<pyo3::types::PyFunction>())?;
        if is_function { function.getattr("__class__") } else { Ok(slf.get_type().into_any()) }
    }

    /// Pickled and copied by name, as a function is. If there is none, the breaker refuses.
    fn __reduce__<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let py = slf.py();
        slf.getattr(intern!(py, "__qualname__"))
            .or_else(|_| upcall::method(slf.get().circuit.bind(py), intern!(py, "__reduce__"), []))
    }

    /// Or `__getattr__` would find a callable object's own, which gives an unguarded copy.
    fn __deepcopy__(slf: Py<Self>, _memo: &Bound<'_, PyAny>) -> Py<Self> {
        slf
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("<guarded {}>", self.function.bind(py).repr()?))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.circuit)?;
        visit.call(&self.function)?;
        visit.call(&self.recovery)
    }
}
