//! The native base class of `caudao.Registry`: a dict of breakers, from which the core evicts.

use std::sync::OnceLock;

use caudao::host::{Engine, Eviction, Member};
use parking_lot::Mutex;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit};

use crate::circuit::Circuit;
use crate::shared_dict::SharedDict;
use crate::{convert, upcall};

#[pyclass(frozen, subclass, module = "caudao._native")]
pub struct BaseRegistry {
    breakers: SharedDict,
    parts: OnceLock<Parts>,
}

struct Parts {
    /// Takes the registry and a key, and gives a new breaker.
    make: Py<PyAny>,
    /// Nothing of Python's is called while this is locked, so no fork or collection can find it so.
    eviction: Mutex<Eviction<Entry>>,
}

struct Entry(Py<Circuit>);

impl Member for Entry {
    type Cause = Py<PyAny>;

    fn engine(&self) -> &Engine<Py<PyAny>> {
        &self.0.get().started().expect("only a started breaker is added").engine
    }
}

impl BaseRegistry {
    /// Threads may race to add a key. The dict picks the winner, and only the winner evicts.
    #[cold]
    fn add<'py>(slf: &Bound<'py, Self>, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, this) = (slf.py(), slf.get());
        let Some(Parts { make, eviction }) = this.parts.get() else {
            return Err(PyRuntimeError::new_err("Registry.__init__ was not called"));
        };
        let made = upcall::call(py, make, (slf, key))?.cast_into::<Circuit>()?;
        let breakers = this.breakers.bind(py);
        // The caller's own string, since a dict finds that again without reading it.
        let key = key.cast_exact().unwrap_or(made.get().name()?.bind(py));
        let (won, breaker) = breakers.set_default_with_result(key, &made)?;
        if won {
            let evicted = eviction.lock().add(Entry(made.clone().unbind()), |_| false);
            // All leave the dict before any is dropped, which may run the user's code.
            for Entry(circuit) in &evicted {
                breakers.del_item(circuit.get().name()?)?;
            }
            for Entry(circuit) in evicted {
                upcall::release(circuit.into_bound(py).into_any());
            }
            // A fleet may have opened it already. Listeners hear of that once they can look it up.
            Circuit::operate(&made, |_| ())?;
        }
        upcall::release(made.into_any());
        Ok(breaker)
    }
}

#[pymethods]
impl BaseRegistry {
    #[new]
    #[pyo3(signature = (*_args, **_kwargs))]
    fn new(_args: &Bound<'_, PyTuple>, _kwargs: Option<&Bound<'_, PyDict>>) -> Self {
        Self { breakers: SharedDict::new(_args.py()), parts: OnceLock::new() }
    }

    fn _start(
        &self,
        size: &Bound<'_, PyAny>,
        options: &Bound<'_, PyDict>,
        make: Py<PyAny>,
    ) -> PyResult<()> {
        let eviction = Eviction::new(&convert::value(size)?, &convert::options(options)?);
        let parts = Parts { make, eviction: Mutex::new(eviction.map_err(convert::config_error)?) };
        self.parts
            .set(parts)
            .map_err(|_| PyRuntimeError::new_err("Registry.__init__ was called twice"))
    }

    /// The breaker named `key`, made on first use.
    #[pyo3(signature = (key, /))]
    fn get<'py>(slf: &Bound<'py, Self>, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        if let Ok(key) = key.cast()
            && let Some(found) = slf.get()._peek(key)?
        {
            found.cast::<Circuit>()?.get().parts()?.engine.note_lookup();
            return Ok(found);
        }
        Self::add(slf, key)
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
        visit.call(&*self.breakers)?;
        match self.parts.get().and_then(|parts| parts.eviction.try_lock()) {
            Some(eviction) => eviction.members().try_for_each(|member| visit.call(&member.0)),
            None => Ok(()),
        }
    }
}
