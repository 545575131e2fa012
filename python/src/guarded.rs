//! The callable that replaces a decorated plain function.
//!
//! pyo3 has no vectorcall, and its `__call__` packs the arguments into a tuple first, which would
//! be most of the overhead: 83 ns against 36. So the type's slot is filled in by hand.

use std::ffi::c_ulong;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::Once;

use pyo3::exceptions::PySystemError;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit};

use crate::call::{Attempt, Call, Reflection};
use crate::circuit::Circuit;
use crate::upcall::Arguments;

#[pyclass(frozen, immutable_type, dict, weakref, module = "caudao._native")]
pub struct Guarded {
    vectorcall: ffi::vectorcallfunc,
    circuit: Py<Circuit>,
    function: Py<PyAny>,
    recover: Option<Py<PyAny>>,
}

/// Wraps a plain function. `recover` sees to retries and the fallback, if there are any.
#[pyfunction]
pub fn guard(
    py: Python<'_>,
    circuit: Py<Circuit>,
    function: Py<PyAny>,
    recover: Option<Py<PyAny>>,
) -> PyResult<Bound<'_, Guarded>> {
    static FILL_SLOT: Once = Once::new();
    let fields = Guarded { vectorcall, circuit, function, recover };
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
    let (circuit, function) = (this.circuit.bind(py), this.function.bind(py));
    let call = Call { circuit, function, arguments: Arguments::Vector { values, count, names } };
    match call.start() {
        Attempt::Succeeded(value) => value.into_ptr(),
        attempt => with_pyo3(py, move || call.finish(attempt, this.recover.as_ref())),
    }
}

/// Does what pyo3 does around a method: notes the attachment, and raises an error or a panic.
#[inline(never)]
fn with_pyo3<'py>(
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

#[pymethods]
impl Guarded {
    #[pyo3(signature = (*args, **kwargs))]
    fn __call__<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (circuit, function) = (self.circuit.bind(args.py()), self.function.bind(args.py()));
        let call = Call { circuit, function, arguments: Arguments::Packed(args, kwargs) };
        call.finish(call.start(), self.recover.as_ref())
    }

    fn __get__<'py>(
        slf: &Bound<'py, Self>,
        instance: &Bound<'py, PyAny>,
        _owner: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if instance.is_none() {
            return Ok(slf.clone().into_any());
        }
        Reflection::get(slf.py())?.method_type.bind(slf.py()).call1((slf, instance))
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
    fn __reduce__(slf: &Bound<'_, Self>) -> PyResult<Py<PyAny>> {
        slf.getattr("__qualname__")
            .map(Bound::unbind)
            .or_else(|_| slf.get().circuit.get().__reduce__())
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
        visit.call(&self.recover)
    }
}
