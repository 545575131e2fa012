//! The native base class of `caudao.Breaker`, which supplies the methods named here in Python.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use caudao::RejectReason;
use caudao::host::{Command, Engine, LogLevel, Notice, Rejection};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple, PyType};

use crate::lazy::intern;
use crate::permit::Permit;
use crate::run::THREAD_FUTURE;
use crate::seat::Seat;
use crate::{convert, upcall};

#[pyclass(frozen, subclass, module = "caudao._native")]
#[repr(C)]
pub struct Circuit {
    /// Whether a registry has handed it out lately. It comes first to share a cache line with the
    /// reference count, which is all else that a look-up touches.
    pub looked_up: AtomicBool,
    /// Set by `__init__` and not by `__new__`, so that a subclass may take other arguments.
    parts: OnceLock<Parts>,
}

pub struct Parts {
    pub engine: Arc<Seat>,
    name: Py<PyString>,
    circuit_open_error: Py<PyType>,
    bulkhead_full_error: Py<PyType>,
}

impl Parts {
    pub fn error_for<'py>(
        &self,
        py: Python<'py>,
        rejection: Rejection,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (class, reason) = match rejection.reason {
            RejectReason::Full => (&self.bulkhead_full_error, intern!(py, "full").clone()),
            RejectReason::Open => (&self.circuit_open_error, intern!(py, "open").clone()),
            other => (&self.circuit_open_error, PyString::new(py, other.as_str())),
        };
        let retry_after = rejection.retry_after().map(|wait| wait.as_secs_f64());
        // `__new__` stores the fields. `__init__` is only there for callers who use keywords.
        let error = class
            .bind(py)
            .call_method1(intern!(py, "__new__"), (class, &self.name, reason, retry_after))?;
        error.setattr(intern!(py, "_breaker_id"), self.engine.id())?;
        Ok(error)
    }
}

impl Circuit {
    #[inline]
    pub fn started(&self) -> Option<&Parts> {
        self.parts.get()
    }

    #[inline]
    pub fn parts(&self) -> PyResult<&Parts> {
        self.started().ok_or_else(|| PyRuntimeError::new_err("Breaker.__init__ was not called"))
    }

    /// Runs an operation, and then tells the listeners what came of it.
    #[inline]
    pub fn operate<T>(
        slf: &Bound<'_, Self>,
        operation: impl FnOnce(&Engine<Py<PyAny>>) -> T,
    ) -> PyResult<T> {
        let engine = &slf.get().parts()?.engine;
        let result = operation(engine);
        if engine.has_notices() {
            Self::deliver(slf, engine)?;
        }
        Ok(result)
    }

    /// Only an error such as `KeyboardInterrupt` gets this far. It is raised after the rest.
    #[cold]
    fn deliver(slf: &Bound<'_, Self>, engine: &Engine<Py<PyAny>>) -> PyResult<()> {
        let mut interruption = None;
        engine.deliver(|notice| {
            if let Err(error) = Self::tell(slf, engine.name(), notice) {
                interruption.get_or_insert(error);
            }
        });
        interruption.map_or(Ok(()), Err)
    }

    fn tell(slf: &Bound<'_, Self>, name: &str, notice: Notice<Py<PyAny>>) -> PyResult<()> {
        let py = slf.py();
        let line = notice.log_line(name).map(|(level, line)| (level == LogLevel::Warning, line));
        let change = match notice {
            Notice::Changed { transition: change, cause } => {
                Some((change.from.as_str(), change.to.as_str(), change.reason.as_str(), cause))
            }
            Notice::GuardedTwice => None,
        };
        let args = [&line.into_bound_py_any(py)?, &change.into_bound_py_any(py)?];
        upcall::method(slf, intern!(py, "_tell"), args).map(drop)
    }

    #[inline]
    pub fn admit(slf: &Bound<'_, Self>) -> PyResult<Result<Permit, Rejection>> {
        // The permit is made before any listener runs, so that an interruption gives it back.
        Self::operate(slf, |engine| {
            engine.admit().map(|ticket| Permit::new(slf, ticket, engine.stamp()))
        })
    }

    pub fn acquire(slf: &Bound<'_, Self>) -> PyResult<Permit> {
        Self::admit(slf)?.or_else(|rejection| {
            Err(PyErr::from_value(slf.get().parts()?.error_for(slf.py(), rejection)?))
        })
    }

    #[inline]
    pub fn acquire_quickly<'py>(slf: &Bound<'py, Self>) -> Option<Bound<'py, Permit>> {
        let engine = &slf.get().started()?.engine;
        let since = engine.stamp();
        Bound::new(slf.py(), Permit::new(slf, engine.admit_quickly_at(since)?, since)).ok()
    }

    fn command(slf: &Bound<'_, Self>, command: Command) -> PyResult<()> {
        Self::operate(slf, |engine| engine.command(command))
    }
}

#[pymethods]
impl Circuit {
    #[new]
    #[pyo3(signature = (*_args, **_kwargs))]
    fn new(_args: &Bound<'_, PyTuple>, _kwargs: Option<&Bound<'_, PyDict>>) -> Self {
        Self { looked_up: AtomicBool::new(false), parts: OnceLock::new() }
    }

    /// Python passes the classes, since an import from here would run its code under Rust's frames.
    fn _start(
        &self,
        name: &str,
        options: &Bound<'_, PyDict>,
        circuit_open_error: Py<PyType>,
        bulkhead_full_error: Py<PyType>,
        thread_future: Py<PyType>,
    ) -> PyResult<()> {
        let engine = Engine::new(name, &convert::options(options)?).map_err(convert::refusal)?;
        let parts = Parts {
            engine: Arc::new(Seat::new(engine)),
            name: PyString::new(options.py(), name).unbind(),
            circuit_open_error,
            bulkhead_full_error,
        };
        THREAD_FUTURE.get_or_init(|| thread_future);
        self.parts
            .set(parts)
            .map_err(|_| PyRuntimeError::new_err("Breaker.__init__ was called twice"))
    }

    fn _reconfigure(slf: &Bound<'_, Self>, options: &Bound<'_, PyDict>) -> PyResult<()> {
        let options = convert::options(options)?;
        Self::operate(slf, |engine| engine.reconfigure(&options))?.map_err(convert::refusal)
    }

    fn _judge_results(&self, judges: bool) -> PyResult<()> {
        self.parts().map(|parts| parts.engine.judge_results(judges))
    }

    fn _id(&self) -> PyResult<u64> {
        Ok(self.parts()?.engine.id())
    }

    fn _state(slf: &Bound<'_, Self>) -> PyResult<&'static str> {
        Ok(Self::operate(slf, Engine::state)?.as_str())
    }

    fn _stats<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyDict>> {
        let stats = Self::operate(slf, Engine::stats)?;
        let (fields, by_reason) = (PyDict::new(slf.py()), PyDict::new(slf.py()));
        for &reason in RejectReason::ALL {
            by_reason.set_item(reason.as_str(), stats.rejected_by_reason(reason))?;
        }
        fields.set_item("state", stats.state.as_str())?;
        fields.set_item("successes", stats.successes)?;
        fields.set_item("failures", stats.failures)?;
        fields.set_item("ignored", stats.ignored)?;
        fields.set_item("rejected", stats.rejected)?;
        fields.set_item("rejected_by_reason", by_reason)?;
        fields.set_item("slow", stats.slow)?;
        fields.set_item("opened", stats.opened)?;
        fields.set_item("streak", stats.streak)?;
        fields.set_item("window_calls", stats.window_calls)?;
        fields.set_item("window_failures", stats.window_failures)?;
        fields.set_item("retry_after", stats.retry_after.map(|wait| wait.as_secs_f64()))?;
        fields.set_item("unhealthy_for", stats.unhealthy_for.as_secs_f64())?;
        Ok(fields)
    }

    /// The breaker's name.
    #[getter]
    pub fn name(&self) -> PyResult<&Py<PyString>> {
        Ok(&self.parts()?.name)
    }

    /// Take a permit for one call, or return None.
    fn try_acquire(slf: &Bound<'_, Self>) -> PyResult<Option<Permit>> {
        Ok(Self::admit(slf)?.ok())
    }

    /// Open the circuit afresh for `open_for`.
    fn trip(slf: &Bound<'_, Self>) -> PyResult<()> {
        Self::command(slf, Command::Trip)
    }

    /// Reject every call until further notice.
    fn force_open(slf: &Bound<'_, Self>) -> PyResult<()> {
        Self::command(slf, Command::ForceOpen)
    }

    /// Admit every call and judge none, until further notice.
    fn force_closed(slf: &Bound<'_, Self>) -> PyResult<()> {
        Self::command(slf, Command::ForceClosed)
    }

    /// Close the circuit, with no history and no ramp. The lifetime counters stay.
    fn reset(slf: &Bound<'_, Self>) -> PyResult<()> {
        Self::command(slf, Command::Reset)
    }

    /// The state, the time left, the streak and the doubling, as JSON text.
    fn export_state(slf: &Bound<'_, Self>) -> PyResult<String> {
        Self::operate(slf, Engine::export_state)
    }

    /// Load exported state, less the wall time that has passed.
    ///
    /// Bad text raises `ValueError` and changes nothing.
    fn restore_state(slf: &Bound<'_, Self>, text: &str) -> PyResult<()> {
        Self::operate(slf, |engine| engine.restore_state(text))?
            .map_err(|error| PyValueError::new_err(error.to_string()))
    }
}
