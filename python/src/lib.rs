//! `caudao._native`: converts between Python's types and the core's, and runs the healthy path
//! of a plain function without a Python frame. Every decision is the core's.

mod call;
mod circuit;
mod convert;
mod coroutine;
mod event_queue;
mod explanation;
mod fleet;
mod guarded;
mod lookup;
mod metrics;
mod options;
mod permit;
mod registry;
mod shared_dict;
mod shared_engine;
mod status;
mod upcall;

use std::ffi::OsString;
use std::time::Duration;

use caudao::host::{Policy, Shape};
use caudao::http;
use pyo3::exceptions::PyImportError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyDict;

#[pymodule(gil_used = false)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    // First, or the main interpreter would later be given classes that belong to another.
    refuse_sub_interpreter(module.py())?;
    call::Reflection::get(module.py())?;
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("MAY_BE_SPECIAL", lookup::MAY_BE_SPECIAL)?;
    module.add("MUST_READ", lookup::MUST_READ)?;
    module.add_class::<circuit::Circuit>()?;
    module.add_class::<explanation::Evidence>()?;
    module.add_class::<fleet::Membership>()?;
    module.add_class::<metrics::HealthCheck>()?;
    module.add_class::<metrics::Meter>()?;
    module.add_class::<metrics::Scrape>()?;
    module.add_class::<permit::Permit>()?;
    module.add_class::<registry::BaseRegistry>()?;
    module.add_class::<status::StatusReader>()?;
    module.add_class::<ManualClock>()?;
    for function in [
        wrap_pyfunction!(call::may_be_stream, module),
        wrap_pyfunction!(event_queue::remove_waker, module),
        wrap_pyfunction!(event_queue::set_waker, module),
        wrap_pyfunction!(event_queue::take_pending, module),
        wrap_pyfunction!(explanation::forget_hidden_errors, module),
        wrap_pyfunction!(explanation::hidden_error_line, module),
        wrap_pyfunction!(explanation::rejection_message, module),
        wrap_pyfunction!(fleet::when_all_closed, module),
        wrap_pyfunction!(guarded::guard, module),
        wrap_pyfunction!(lookup::class_flags, module),
        wrap_pyfunction!(lookup::code_flags, module),
        wrap_pyfunction!(lookup::flags_mean_failure, module),
        wrap_pyfunction!(lookup::summarize, module),
        wrap_pyfunction!(metrics::metrics, module),
        wrap_pyfunction!(options::parse_options, module),
        wrap_pyfunction!(options::registry_options, module),
        wrap_pyfunction!(shared_dict::shared_dict, module),
        wrap_pyfunction!(check_duration, module),
        wrap_pyfunction!(check_policy, module),
        wrap_pyfunction!(origin, module),
        wrap_pyfunction!(run_command, module),
    ] {
        module.add_function(function?)?;
    }
    caudao::host::watch_forks();
    shared_dict::unlock_after_forks();
    coroutine::add_methods(module.py())
}

/// pyo3 keeps its classes in statics, which interpreters cannot share. It also uses
/// `PyGILState_Ensure`, which deadlocks in a sub-interpreter before Python 3.12.
fn refuse_sub_interpreter(_attached: Python<'_>) -> PyResult<()> {
    // SAFETY: the thread is attached.
    if unsafe { ffi::PyInterpreterState_Get() == ffi::PyInterpreterState_Main() } {
        return Ok(());
    }
    Err(PyImportError::new_err(
        "caudao runs only in Python's main interpreter, and this is a sub-interpreter. \
         Under mod_wsgi, add `WSGIApplicationGroup %{GLOBAL}` to Apache's configuration.",
    ))
}

/// Checks a wrapper's options for its kind of function.
#[pyfunction]
fn check_policy(kind: &str, options: &Bound<'_, PyDict>) -> PyResult<convert::PolicyFields> {
    let shape = match kind {
        "plain" => Shape::Blocking,
        "coroutine" => Shape::Cancellable,
        _ => Shape::Stream,
    };
    let Policy { timeout, retries, retry_delay, deadline } =
        Policy::from_options(&convert::options(options)?, shape).map_err(convert::config_error)?;
    let seconds = |span: Option<Duration>| span.map(|it| it.as_secs_f64());
    Ok((seconds(timeout), retries, seconds(retry_delay), seconds(deadline)))
}

#[pyfunction]
fn origin(scheme: &str, host: &str, port: Option<i64>) -> Option<String> {
    http::origin(scheme, host, port.map(u16::try_from).transpose().ok()?)
}

/// Checks a duration, and gives it in seconds.
#[pyfunction]
fn check_duration(name: &str, given: &Bound<'_, PyAny>) -> PyResult<f64> {
    Ok(convert::duration(name, given)?.as_secs_f64())
}

#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| caudao::cli::run(arguments))
}

/// A clock for tests. It starts at zero, moves only by hand, and may serve many breakers.
#[pyclass(frozen, module = "caudao.testing")]
pub struct ManualClock(pub caudao::ManualClock);

#[pymethods]
impl ManualClock {
    #[new]
    fn new() -> Self {
        Self(caudao::ManualClock::new())
    }

    /// Move the clock forward, by seconds or a timedelta.
    fn advance(&self, duration: &Bound<'_, PyAny>) -> PyResult<()> {
        convert::duration("duration", duration).map(|by| self.0.advance(by))
    }

    /// How far the clock has been moved, in seconds.
    fn now(&self) -> f64 {
        self.0.now().as_secs_f64()
    }
}
