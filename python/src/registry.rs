//! The native base class of `caudao.Registry`: a dict of breakers, and the core's roster, which
//! says which of them to give up.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use caudao::host::{Engine, Member, Roster};
use parking_lot::Mutex;
use pyo3::exceptions::PyRuntimeError;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit};

use crate::circuit::Circuit;
use crate::lazy::intern;
use crate::{convert, edge, upcall};

#[pyclass(frozen, subclass, module = "caudao._native")]
pub struct Directory {
    breakers: Py<PyDict>,
    /// Nothing of Python's is called while this is locked, so no fork or collection can find it so.
    roster: OnceLock<Mutex<Roster<Enrolled>>>,
}

struct Enrolled(Py<Circuit>);

impl Member for Enrolled {
    type Cause = Py<PyAny>;

    fn engine(&self) -> &Engine<Py<PyAny>> {
        &self.0.get().started().expect("only a started breaker is enrolled").engine
    }
}

impl Directory {
    /// Threads may race to add a key. The dict picks the winner, and only the winner enrols.
    #[cold]
    fn add<'py>(slf: &Bound<'py, Self>, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, Circuit>> {
        let (py, this) = (slf.py(), slf.get());
        let roster = this.roster.get();
        let roster =
            roster.ok_or_else(|| PyRuntimeError::new_err("Registry.__init__ was not called"))?;
        let made = upcall::method(slf, intern!(py, "_make"), [key])?.cast_into::<Circuit>()?;
        let breakers = this.breakers.bind(py);
        // The caller's own string, since a dict finds that again without reading it.
        let key = key.cast_exact().unwrap_or(made.get().name()?.bind(py));
        let (won, breaker) = breakers.set_default_with_result(key, &made)?;
        if won {
            let member = Enrolled(made.clone().unbind());
            let was_used = |member: &Enrolled| member.0.get().looked_up.swap(false, Relaxed);
            let evicted = roster.lock().enrol(member, was_used);
            // All leave the dict before any is dropped, which may run the user's code.
            for Enrolled(circuit) in &evicted {
                breakers.del_item(circuit.get().name()?)?;
            }
            for Enrolled(circuit) in evicted {
                upcall::release(circuit.into_bound(py).into_any());
            }
            // A fleet may have opened it already. Listeners hear of that once they can look it up.
            Circuit::operate(&made, |_| ())?;
        }
        upcall::release(made.into_any());
        Ok(breaker.cast_into()?)
    }
}

pub fn add_get(py: Python<'_>) -> PyResult<()> {
    let doc = c"get($self, key, /)\n--\n\nThe breaker named `key`, made on first use.";
    let function = ffi::PyMethodDefPointer { PyCFunction: get };
    // SAFETY: `get` takes a directory and one argument.
    unsafe { edge::add_method(&py.get_type::<Directory>(), (c"get", doc), function, ffi::METH_O) }
}

unsafe extern "C" fn get(directory: *mut PyObject, key: *mut PyObject) -> *mut PyObject {
    // SAFETY: the interpreter calls this while attached, and has checked the receiver's type.
    let (py, directory, key) = unsafe {
        let py = Python::assume_attached();
        let directory = Borrowed::from_ptr(py, directory).cast_unchecked::<Directory>();
        (py, directory, Borrowed::from_ptr(py, key))
    };
    let found = match key.is_instance_of::<PyString>() {
        true => directory.get().breakers.bind(py).get_item(key),
        false => Ok(None),
    };
    match found {
        Ok(Some(found)) => {
            // SAFETY: the dict is private, and only `add` fills it.
            unsafe { found.cast_unchecked::<Circuit>() }.get().looked_up.store(true, Relaxed);
            found.into_ptr()
        }
        other => edge::enter(py, move || {
            other.and_then(|_| Directory::add(&directory, &key)).map(Bound::into_any)
        }),
    }
}

#[pymethods]
impl Directory {
    #[new]
    #[pyo3(signature = (*_args, **_kwargs))]
    fn new(_args: &Bound<'_, PyTuple>, _kwargs: Option<&Bound<'_, PyDict>>) -> Self {
        Self { breakers: PyDict::new(_args.py()).unbind(), roster: OnceLock::new() }
    }

    fn _start(&self, max_size: &Bound<'_, PyAny>, options: &Bound<'_, PyDict>) -> PyResult<()> {
        let roster = Roster::new(&convert::value(max_size)?, &convert::options(options)?);
        self.roster
            .set(Mutex::new(roster.map_err(convert::refusal)?))
            .map_err(|_| PyRuntimeError::new_err("Registry.__init__ was called twice"))
    }

    fn _peek<'py>(&self, key: &Bound<'py, PyString>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.breakers.bind(key.py()).get_item(key)
    }

    fn _snapshot<'py>(&self, py: Python<'py>) -> Bound<'py, PyList> {
        self.breakers.bind(py).values()
    }

    fn __len__(&self, py: Python<'_>) -> usize {
        self.breakers.bind(py).len()
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.breakers)?;
        match self.roster.get().and_then(Mutex::try_lock) {
            Some(roster) => roster.members().try_for_each(|member| visit.call(&member.0)),
            None => Ok(()),
        }
    }
}
