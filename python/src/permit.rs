//! The Python object that holds a ticket, and sees to it that the ticket is reported once.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use caudao::host::facts::{ABANDONED, CANCELLED, OUT_OF_TIME, REPORTED_FAILURE, REPORTED_IGNORED};
use caudao::host::{Facts, Policy, Stamp, Step, Ticket, encoding};
use pyo3::exceptions::PyBaseException;
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use crate::circuit::Circuit;
use crate::convert::{self, PolicyFields};
use crate::upcall;

/// Permission to make one call. Report how it went, or use it in a `with` statement.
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

    fn finish(
        &self,
        py: Python<'_>,
        facts: Facts,
        policy: Policy,
        error: Option<&Bound<'_, PyBaseException>>,
    ) -> PyResult<Step> {
        let Some(ticket) = self.take() else { return Ok(Step::Deliver) };
        let (parts, mut described) = (self.circuit.get().parts()?, Ok(()));
        let cause = || {
            let error = error?.as_any();
            described = parts.describe(error);
            Some(error.clone().unbind())
        };
        let step = Circuit::operate(self.circuit.bind(py), |engine| {
            engine.finish(ticket, facts, policy, cause)
        });
        // Only an error such as `KeyboardInterrupt` gets out of `describe`.
        described.and(step)
    }
}

impl Drop for Permit {
    /// The collector may run this anywhere, so listeners are left for the next operation.
    #[inline]
    fn drop(&mut self) {
        if let Some(ticket) = Ticket::from_bits(*self.ticket.get_mut())
            && let Some(parts) = self.circuit.get().started()
        {
            parts.engine.finish(ticket, ABANDONED.into(), Policy::default(), || None);
        }
    }
}

#[pymethods]
impl Permit {
    /// The service answered.
    pub fn success(&self, py: Python<'_>) -> PyResult<()> {
        let Some(ticket) = self.take() else { return Ok(()) };
        Circuit::operate(self.circuit.bind(py), |engine| engine.succeed(ticket))
    }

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
        let facts = Facts { hint: hint.unwrap_or_default(), ..REPORTED_FAILURE.into() };
        self.finish(py, facts, Policy::default(), error).map(drop)
    }

    /// The call says nothing about the service.
    fn ignore(&self, py: Python<'_>) -> PyResult<()> {
        self.finish(py, REPORTED_IGNORED.into(), Policy::default(), None).map(drop)
    }

    /// The service has begun to answer, with headers or a first item.
    ///
    /// This stops the `slow_call` clock, and passes a probe at once. For any other call the later
    /// report decides; if none comes, it is a success.
    fn answered(&self, py: Python<'_>) -> PyResult<()> {
        let Some(ticket) = Ticket::from_bits(self.ticket.load(Relaxed)) else { return Ok(()) };
        Circuit::operate(self.circuit.bind(py), |engine| {
            // If another thread has reported meanwhile, the permit stays spent.
            let answered = engine.answered(ticket).to_bits();
            let _ = self.ticket.compare_exchange(ticket.to_bits(), answered, Relaxed, Relaxed);
        })
    }

    fn __enter__(slf: Py<Self>) -> Py<Self> {
        slf
    }

    #[pyo3(signature = (_kind, error, _traceback, /))]
    fn __exit__(
        slf: &Bound<'_, Self>,
        _kind: &Bound<'_, PyAny>,
        error: &Bound<'_, PyAny>,
        _traceback: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let (py, permit) = (slf.py(), slf.get());
        if error.is_none() || permit.ticket.load(Relaxed) == 0 {
            return permit.success(py);
        }
        let circuit = permit.circuit.bind(py);
        upcall::call(py, &circuit.get().parts()?.callbacks.raised, (circuit, slf, error)).map(drop)
    }

    fn __aenter__<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        upcall::call(slf.py(), &slf.get().circuit.get().parts()?.callbacks.awaitable_of, (slf,))
    }

    fn __aexit__<'py>(
        slf: &Bound<'py, Self>,
        kind: &Bound<'py, PyAny>,
        error: &Bound<'py, PyAny>,
        traceback: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        Self::__exit__(slf, kind, error, traceback)?;
        upcall::call(
            slf.py(),
            &slf.get().circuit.get().parts()?.callbacks.awaitable_of,
            (slf.py().None(),),
        )
    }

    fn _holds_slot(&self) -> bool {
        self.ticket.load(Relaxed) & encoding::HOLDS_SLOT as u64 != 0
    }

    /// Finishes any call, and gives the next step with its time in nanoseconds.
    #[pyo3(signature = (flags, error = None, hint = 0.0, retried = 0, policy = None))]
    fn _finish(
        slf: &Bound<'_, Self>,
        flags: u32,
        error: Option<&Bound<'_, PyBaseException>>,
        hint: f64,
        retried: u32,
        policy: Option<PolicyFields>,
    ) -> PyResult<i64> {
        let permit = slf.get();
        let mut facts = Facts { hint: convert::seconds(hint), retried, ..flags.into() };
        if flags & (CANCELLED | OUT_OF_TIME) != 0 {
            facts.waited = permit.circuit.get().parts()?.engine.since(permit.since);
        }
        let step = permit.finish(
            slf.py(),
            facts,
            policy.map(convert::policy).unwrap_or_default(),
            error,
        )?;
        Ok(encoding::step(step, Duration::from_nanos(1)))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.circuit)
    }
}
