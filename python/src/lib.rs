//! `caudao._native`: converts between Python's types and the core's, and runs the healthy path
//! of a plain function without a Python frame. Every decision is the core's.

mod admission;
mod call;
mod circuit;
mod convert;
mod edge;
mod fleet;
mod glance;
mod guarded;
mod lazy;
mod mailbox;
mod metrics;
mod permit;
mod plan;
mod quick;
mod registry;
mod run;
mod seat;
mod upcall;

use pyo3::prelude::*;

#[pymodule(gil_used = false)]
mod _native {
    use std::ffi::OsString;
    use std::time::Duration;

    use caudao::host::{Filter, Rejection};
    use caudao::{RejectReason, http};
    use pyo3::prelude::*;
    use pyo3::types::PyString;

    use crate::convert;
    #[pymodule_export]
    use crate::{
        circuit::Circuit,
        fleet::{Membership, pause_fleets, restart_fleets, resume_fleets, when_all_closed},
        glance::{may_have_any, may_stem_from},
        guarded::guard,
        mailbox::{collect_mail, install_bell, remove_bell},
        metrics::{Scrape, metrics, reading},
        permit::Permit,
        plan::{Plan, Recourse},
        registry::Directory,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        crate::call::add_call(module.py())?;
        crate::quick::add_methods(module.py())?;
        crate::registry::add_get(module.py())
    }

    /// The filters' option names, in the order to try them.
    #[pyfunction]
    fn filter_order() -> [&'static str; 3] {
        Filter::ORDER.map(|(_, name)| name)
    }

    #[pyfunction]
    fn is_http_failure(status: u16) -> bool {
        http::is_failure(status)
    }

    #[pyfunction]
    fn origin(scheme: &str, host: &str, port: Option<i64>) -> Option<String> {
        http::origin(scheme, host, port.map(u16::try_from).transpose().ok()?)
    }

    #[pyfunction]
    fn parse_retry_after(header: &Bound<'_, PyString>) -> Option<f64> {
        // aiohttp keeps a header's stray bytes as surrogates.
        http::retry_after(&header.to_string_lossy()).map(|hint| hint.as_secs_f64())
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

    #[pyfunction]
    fn rejection_message(name: &str, reason: &str, retry_after: Option<f64>) -> Option<String> {
        let reason = *RejectReason::ALL.iter().find(|known| known.as_str() == reason)?;
        let retry_after = retry_after.and_then(|wait| Duration::try_from_secs_f64(wait).ok());
        Some(Rejection::new(reason, retry_after).message(name))
    }

    #[pyfunction]
    fn note_fork() {
        caudao::host::note_fork();
    }

    /// A clock for tests. It starts at zero, moves only when told, and may serve many breakers.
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
}
