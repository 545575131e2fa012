//! The native base class of `caudao.Breaker`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use caudao::host::{Command, Dialect, Engine, LogLevel, PendingEvent, Rejection, Stamp, Ticket};
use caudao::{Failure, RejectReason};
use pyo3::exceptions::{PyRuntimeError, PyTypeError, PyValueError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple, PyType};

use crate::call::{Call, Reflection};
use crate::explanation::Evidence;
use crate::permit::Permit;
use crate::shared_engine::SharedEngine;
use crate::upcall::{self, Arguments};
use crate::{convert, coroutine};

/// Its parts are set by `__init__` and not by `__new__`, so a subclass may take other arguments.
#[pyclass(frozen, subclass, module = "caudao._native")]
pub struct Circuit(OnceLock<Parts>);

pub struct Parts {
    pub engine: Arc<SharedEngine>,
    /// Whether Python must see each returned value, for `failure_on_result`.
    checks_results: AtomicBool,
    /// `concurrent.futures.Future`, which is pending work although it cannot be awaited.
    pub thread_future: Py<PyType>,
    name: Py<PyString>,
    pub callbacks: Callbacks,
}

/// The package's functions that a breaker's native half is given to call.
pub struct Callbacks {
    new_rejection: Py<PyAny>,
    on_event: Py<PyAny>,
    pub raised: Py<PyAny>,
    describe: Py<PyAny>,
    pub finish_when_done: Py<PyAny>,
    call_other: Py<PyAny>,
    pub awaitable_of: Py<PyAny>,
}

impl Parts {
    #[inline]
    pub fn checks_results(&self) -> bool {
        self.checks_results.load(Relaxed)
    }

    /// The stamp says how long the call had waited, if it is cancelled.
    #[inline]
    pub fn admit_quickly(&self) -> Option<(Ticket, Stamp)> {
        let since = self.engine.stamp();
        Some((self.engine.admit_quickly_at(since)?, since))
    }

    pub fn error_for(&self, py: Python<'_>, why: Rejection) -> PyErr {
        let retry_after = why.retry_after().map(|wait| wait.as_secs_f64());
        let evidence = self.engine.explanation().map(Evidence);
        let fields = (&self.name, why.reason.as_str(), retry_after, self.engine.id(), evidence);
        upcall::call(py, &self.callbacks.new_rejection, fields)
            .map_or_else(|it| it, PyErr::from_value)
    }

    /// Tells the engine the type and the code of a failure that has opened the circuit, or may.
    #[cold]
    pub fn describe(&self, error: &Bound<'_, PyAny>) -> PyResult<()> {
        let (name, family, code, status): (Bound<'_, PyString>, _, Bound<'_, PyString>, _) =
            upcall::call(error.py(), &self.callbacks.describe, (error,))?.extract()?;
        let failure =
            Failure::new(&name.to_string_lossy(), family, &code.to_string_lossy(), status);
        self.engine.describe_failure(&failure);
        Ok(())
    }
}

impl Circuit {
    #[inline]
    pub fn started(&self) -> Option<&Parts> {
        self.0.get()
    }

    #[inline]
    pub fn parts(&self) -> PyResult<&Parts> {
        self.started().ok_or_else(|| PyRuntimeError::new_err("Breaker.__init__ was not called"))
    }

    /// Runs an operation, and then dispatches the events that came of it.
    #[inline]
    pub fn operate<T>(
        slf: &Bound<'_, Self>,
        operation: impl FnOnce(&Engine<Py<PyAny>>) -> T,
    ) -> PyResult<T> {
        let parts = slf.get().parts()?;
        let result = operation(&parts.engine);
        if parts.engine.has_events() {
            Self::dispatch(slf, parts)?;
        }
        Ok(result)
    }

    /// Only an error such as `KeyboardInterrupt` gets this far. It is raised after the rest.
    #[cold]
    fn dispatch(slf: &Bound<'_, Self>, parts: &Parts) -> PyResult<()> {
        let mut interruption = None;
        parts.engine.dispatch(|event| {
            let handled = Self::handle(slf, parts, event);
            interruption = interruption.take().or(handled.err());
        });
        interruption.map_or(Ok(()), Err)
    }

    fn handle(
        slf: &Bound<'_, Self>,
        parts: &Parts,
        event: PendingEvent<Py<PyAny>>,
    ) -> PyResult<()> {
        let (py, name) = (slf.py(), parts.engine.name());
        let line = event.log_line(name).map(|(level, line)| (level == LogLevel::Warning, line));
        let change = match event {
            PendingEvent::Changed { transition, cause } => {
                let fields = convert::dict(py, &transition.fields(name, Dialect::Seconds))?;
                Some((fields, cause, transition.explanation.map(Evidence)))
            }
            PendingEvent::Failed { cause } => {
                cause.into_iter().for_each(|error| upcall::release(error.into_bound(py)));
                return Ok(());
            }
            PendingEvent::GuardedTwice | PendingEvent::Forked => None,
        };
        upcall::call(py, &parts.callbacks.on_event, (slf, line, change)).map(drop)
    }

    #[inline]
    pub fn admit(slf: &Bound<'_, Self>) -> PyResult<Result<Permit, Rejection>> {
        if let Some((ticket, since)) = slf.get().parts()?.admit_quickly() {
            return Ok(Ok(Permit::new(slf, ticket, since)));
        }
        // The permit is made before any listener runs, so that an interruption gives it back.
        Self::operate(slf, |engine| {
            engine.admit().map(|ticket| Permit::new(slf, ticket, engine.stamp()))
        })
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
        Self(OnceLock::new())
    }

    fn _start(
        &self,
        name: &str,
        options: &Bound<'_, PyDict>,
        thread_future: Py<PyType>,
        callbacks: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let engine =
            Engine::new(name, &convert::options(options)?).map_err(convert::config_error)?;
        let callback = |name| callbacks.get_item(name).map(Bound::unbind);
        let parts = Parts {
            engine: Arc::new(SharedEngine(engine)),
            checks_results: AtomicBool::new(false),
            thread_future,
            name: PyString::new(options.py(), name).unbind(),
            callbacks: Callbacks {
                new_rejection: callback("new_rejection")?,
                on_event: callback("on_event")?,
                raised: callback("raised")?,
                describe: callback("describe")?,
                finish_when_done: callback("finish_when_done")?,
                call_other: callback("call_other")?,
                awaitable_of: callback("awaitable_of")?,
            },
        };
        self.0.set(parts).map_err(|_| PyRuntimeError::new_err("Breaker.__init__ was called twice"))
    }

    fn _reconfigure(slf: &Bound<'_, Self>, options: &Bound<'_, PyDict>) -> PyResult<()> {
        let options = convert::options(options)?;
        Self::operate(slf, |engine| engine.reconfigure(&options))?.map_err(convert::config_error)
    }

    fn _replace_options(slf: &Bound<'_, Self>, options: &Bound<'_, PyDict>) -> PyResult<()> {
        let options = convert::options(options)?;
        Self::operate(slf, |engine| engine.replace_options(&options))?
            .map_err(convert::config_error)
    }

    fn _read_options<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        convert::dict(py, &self.parts()?.engine.options(Dialect::Seconds))
    }

    fn _renew(slf: &Bound<'_, Self>) -> PyResult<()> {
        Self::command(slf, Command::Renew)
    }

    fn _check_results(&self, checks: bool) -> PyResult<()> {
        self.parts().map(|parts| parts.checks_results.store(checks, Relaxed))
    }

    /// The permit for what `_admit_quickly` or `acquire` gave.
    fn _permit(slf: &Bound<'_, Self>, admission: &Bound<'_, PyAny>) -> PyResult<Py<Permit>> {
        match coroutine::unpack(admission) {
            Some((ticket, since)) => Py::new(slf.py(), Permit::new(slf, ticket, since)),
            None => Ok(admission.extract()?),
        }
    }

    fn _end_open_period(slf: &Bound<'_, Self>) -> PyResult<()> {
        Self::command(slf, Command::EndOpenPeriod)
    }

    fn _has_events(&self) -> PyResult<bool> {
        Ok(self.parts()?.engine.has_events())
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
        fields.set_item("limit", stats.limit)?;
        fields.set_item("in_flight", stats.in_flight)?;
        fields.set_item("retry_after", stats.retry_after.map(|wait| wait.as_secs_f64()))?;
        fields.set_item("unhealthy_for", stats.unhealthy_for.as_secs_f64())?;
        fields.set_item("explanation", stats.explanation.map(Evidence))?;
        Ok(fields)
    }

    /// The breaker's name.
    #[getter]
    pub fn name(&self) -> PyResult<&Py<PyString>> {
        Ok(&self.parts()?.name)
    }

    /// Call `function` under the breaker, with every other argument.
    ///
    /// The result is awaitable, or a generator, if the function's is.
    #[pyo3(signature = (function, /, *args, **kwargs))]
    fn call<'py>(
        slf: &Bound<'py, Self>,
        function: &Bound<'py, PyAny>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = slf.py();
        let flags = Reflection::get(py)?.code_flags(function)?;
        if flags == Some(0) {
            let call = Call { circuit: slf, function, arguments: Arguments::Packed(args, kwargs) };
            return call.finish(call.start(), None);
        }
        let given = (slf, function, flags == Some(ffi::CO_COROUTINE), args, kwargs);
        upcall::call(py, &slf.get().parts()?.callbacks.call_other, given)
    }

    /// Take a permit for one call, or raise `RejectedError`.
    fn acquire(slf: &Bound<'_, Self>) -> PyResult<Permit> {
        Self::admit(slf)?.or_else(|why| Err(slf.get().parts()?.error_for(slf.py(), why)))
    }

    /// Take a permit for one call, or return None.
    fn try_acquire(slf: &Bound<'_, Self>) -> PyResult<Option<Permit>> {
        Ok(Self::admit(slf)?.ok())
    }

    /// Open the circuit afresh for `open_for`.
    fn trip(slf: &Bound<'_, Self>) -> PyResult<()> {
        Self::command(slf, Command::Trip)
    }

    /// Reject every call until another command.
    fn force_open(slf: &Bound<'_, Self>) -> PyResult<()> {
        Self::command(slf, Command::ForceOpen)
    }

    /// Admit every call and let none open the circuit, until another command.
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

    /// A copy for each task would start afresh, and so never open.
    pub fn __reduce__(&self) -> PyResult<Py<PyAny>> {
        Err(PyTypeError::new_err(format!(
            "cannot pickle the breaker '{}', whose state belongs to this process. To send a \
             guarded function to another, decorate it at the top level of an importable module, \
             and not in __main__ or inside a function",
            self.name()?
        )))
    }
}
