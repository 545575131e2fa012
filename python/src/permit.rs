//! The Python object that holds a ticket, and sees to it that the ticket is reported once.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use caudao::Outcome;
use caudao::host::{Ending, Filter, Filtered, Stamp, Ticket};
use pyo3::exceptions::{PyBaseException, PyValueError};
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use crate::circuit::Circuit;
use crate::lazy::intern;
use crate::plan::Recourse;
use crate::{convert, upcall};

/// Leave to make one call. Report how it went, or use it in a `with` statement.
///
/// A second report does nothing, and a permit that is collected unreported is ignored.
#[pyclass(frozen, immutable_type, module = "caudao")]
pub struct Permit {
    circuit: Py<Circuit>,
    /// The ticket's bits, or zero once it is reported.
    ticket: AtomicU64,
    since: Stamp,
}

impl Permit {
    #[inline]
    pub fn new(circuit: &Bound<'_, Circuit>, ticket: Ticket, since: Stamp) -> Self {
        Self { circuit: circuit.clone().unbind(), ticket: ticket.to_bits().into(), since }
    }

    #[inline]
    fn take(&self) -> Option<Ticket> {
        Ticket::from_bits(self.ticket.swap(0, Relaxed))
    }

    /// Takes apart a permit that is new.
    pub fn into_admission(self) -> (Ticket, Stamp) {
        (self.take().expect("a new permit is unreported"), self.since)
    }

    pub fn success(&self, py: Python<'_>) -> PyResult<()> {
        let Some(ticket) = self.take() else { return Ok(()) };
        Circuit::operate(self.circuit.bind(py), |engine| engine.succeed(ticket))
    }

    #[inline]
    pub fn succeed_quickly(&self) -> bool {
        let (Some(parts), Some(ticket)) = (self.circuit.get().started(), self.take()) else {
            return true;
        };
        let is_counted = parts.engine.succeed_quickly(ticket);
        if !is_counted {
            self.ticket.store(ticket.to_bits(), Relaxed);
        }
        is_counted
    }

    /// Ends a `with` statement.
    pub fn exit(slf: &Bound<'_, Self>, error: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, permit) = (slf.py(), slf.get());
        if error.is_none() || permit.ticket.load(Relaxed) == 0 {
            return permit.success(py);
        }
        upcall::method(permit.circuit.bind(py), intern!(py, "_raised"), [slf, error]).map(drop)
    }

    fn finish(
        &self,
        py: Python<'_>,
        ending: Ending,
        error: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Option<Py<Recourse>>> {
        let Some(ticket) = self.take() else { return Ok(None) };
        let cause = || error.map(|error| error.clone().unbind());
        let recourse =
            Circuit::operate(self.circuit.bind(py), |engine| engine.finish(ticket, ending, cause))?;
        Recourse::of(py, recourse)
    }
}

impl Drop for Permit {
    /// The collector may run this anywhere, so listeners are left for the next operation.
    #[inline]
    fn drop(&mut self) {
        if let Some(ticket) = Ticket::from_bits(*self.ticket.get_mut())
            && let Some(parts) = self.circuit.get().started()
        {
            parts.engine.finish(ticket, Ending::Abandoned, || None);
        }
    }
}

#[pymethods]
impl Permit {
    /// The service is in trouble.
    ///
    /// If this opens the circuit, listeners get `error`, and the open period is at least
    /// `retry_after`, up to `max_retry_after`.
    #[pyo3(signature = (error = None, *, retry_after = None))]
    fn failure(
        &self,
        py: Python<'_>,
        error: Option<&Bound<'_, PyBaseException>>,
        retry_after: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        let hint = retry_after.map(|hint| convert::duration("retry_after", hint)).transpose()?;
        self.finish(py, Ending::Reported(Outcome::failure(hint)), error.map(Bound::as_any))
            .map(drop)
    }

    /// The call says nothing about the service.
    fn ignore(&self, py: Python<'_>) -> PyResult<()> {
        self.finish(py, Ending::Reported(Outcome::Ignore), None).map(drop)
    }

    /// The service has begun to answer, with headers or a first item.
    ///
    /// This stops the `slow_call` clock, and passes a probe at once. For any other call the later
    /// report decides; if none comes, it is a success.
    pub fn answered(&self, py: Python<'_>) -> PyResult<()> {
        let Some(ticket) = Ticket::from_bits(self.ticket.load(Relaxed)) else { return Ok(()) };
        Circuit::operate(self.circuit.bind(py), |engine| {
            // If another thread has reported meanwhile, the permit stays spent.
            let answered = engine.answered(ticket).to_bits();
            let _ = self.ticket.compare_exchange(ticket.to_bits(), answered, Relaxed, Relaxed);
        })
    }

    /// Marks a new permit as one for a retry.
    fn _retry(&self, retried: u32) {
        if let Some(ticket) = self.take() {
            self.ticket.store(ticket.after_retries(retried).to_bits(), Relaxed);
        }
    }

    fn __enter__(slf: Py<Self>) -> Py<Self> {
        slf
    }

    fn __aenter__<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        upcall::method(slf.get().circuit.bind(slf.py()), intern!(slf.py(), "_ready"), [slf])
    }

    fn __aexit__<'py>(
        slf: &Bound<'py, Self>,
        _kind: &Bound<'py, PyAny>,
        error: &Bound<'py, PyAny>,
        _traceback: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = slf.py();
        Self::exit(slf, error)?;
        upcall::method(slf.get().circuit.bind(py), intern!(py, "_ready"), [py.None().bind(py)])
    }

    pub fn _returned(slf: &Bound<'_, Self>, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, permit) = (slf.py(), slf.get());
        if !permit.circuit.get().parts()?.engine.judges_results() {
            return permit.success(py);
        }
        upcall::method(permit.circuit.bind(py), intern!(py, "_judge_result"), [slf, value])
            .map(drop)
    }

    /// `matched` is a position in `filter_order()`.
    fn _raised(
        &self,
        error: &Bound<'_, PyAny>,
        matched: Option<usize>,
        has_failure_on: bool,
        is_mistake: bool,
        status: Option<u16>,
        hint: Option<f64>,
    ) -> PyResult<Option<Py<Recourse>>> {
        let matched = matched.and_then(|position| Some(Filter::ORDER.get(position)?.0));
        let filtered = Filtered::new(matched, has_failure_on, is_mistake);
        let retry_after =
            hint.map(|hint| Duration::try_from_secs_f64(hint).unwrap_or(Duration::MAX));
        self.finish(error.py(), Ending::Raised { filtered, status, retry_after }, Some(error))
    }

    fn _rejected(&self, py: Python<'_>, breaker_id: u64) -> PyResult<Option<Py<Recourse>>> {
        let by_this_breaker = breaker_id == self.circuit.get().parts()?.engine.id();
        self.finish(py, Ending::Rejected { by_this_breaker }, None)
    }

    fn _ended(
        &self,
        py: Python<'_>,
        how: &str,
        error: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Option<Py<Recourse>>> {
        let ending = match how {
            "timed_out" => Ending::TimedOut,
            "deadline_passed" => Ending::DeadlinePassed,
            "withdrawn" => Ending::Withdrawn,
            "cancelled" => Ending::Cancelled { since: self.since },
            "predicate_raised" => Ending::PredicateRaised,
            "abandoned" => Ending::Abandoned,
            _ => return Err(PyValueError::new_err(format!("unknown ending {how}"))),
        };
        self.finish(py, ending, error)
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.circuit)
    }
}
