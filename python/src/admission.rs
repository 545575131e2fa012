//! What the wrapper of a coroutine or a plain generator holds while it waits.
//!
//! A healthy call needs only two integers, and as bytes they are much cheaper to make and free
//! than a `Permit`. Any other call has a real permit, so that nothing can lose its slot.

use caudao::host::{Stamp, Ticket};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::circuit::Circuit;
use crate::permit::Permit;

#[inline]
pub fn admit_quickly<'py>(circuit: &Bound<'py, Circuit>) -> Option<Bound<'py, PyAny>> {
    let engine = &circuit.get().started()?.engine;
    let since = engine.stamp();
    pack(circuit.py(), engine.admit_quickly_at(since)?, since)
}

#[inline]
fn pack(py: Python<'_>, ticket: Ticket, since: Stamp) -> Option<Bound<'_, PyAny>> {
    let packed = u128::from(ticket.to_bits()) << 64 | u128::from(since.0);
    let fill = |bytes: &mut [u8]| {
        bytes.copy_from_slice(&packed.to_ne_bytes());
        Ok(())
    };
    PyBytes::new_with(py, size_of::<u128>(), fill).ok().map(Bound::into_any)
}

#[inline]
fn unpack(admission: &Bound<'_, PyAny>) -> Option<(Ticket, Stamp)> {
    let bytes = admission.cast_exact::<PyBytes>().ok()?.as_bytes();
    let packed = u128::from_ne_bytes(bytes.try_into().ok()?);
    Some((Ticket::from_bits((packed >> 64) as u64)?, Stamp(packed as u64)))
}

pub fn permit<'py>(
    circuit: &Bound<'py, Circuit>,
    admission: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, Permit>> {
    match unpack(admission) {
        Some((ticket, since)) => Bound::new(circuit.py(), Permit::new(circuit, ticket, since)),
        None => Ok(admission.cast::<Permit>()?.clone()),
    }
}

/// The admission to go on with. For a healthy call, the engine only marks its ticket.
#[inline]
pub fn answer_quickly<'py>(
    circuit: &Bound<'py, Circuit>,
    admission: &Bound<'py, PyAny>,
) -> Option<Bound<'py, PyAny>> {
    let (ticket, since) = unpack(admission)?;
    pack(circuit.py(), circuit.get().started()?.engine.answered(ticket), since)
}

/// `has_value` is false for a stream, which `failure_on_result` does not judge.
#[inline]
pub fn succeed_quickly(
    circuit: &Bound<'_, Circuit>,
    admission: &Bound<'_, PyAny>,
    has_value: bool,
) -> bool {
    let (Some(parts), Some((ticket, _))) = (circuit.get().started(), unpack(admission)) else {
        return false;
    };
    !(has_value && parts.engine.judges_results()) && parts.engine.succeed_quickly(ticket)
}

pub fn answered<'py>(
    circuit: &Bound<'py, Circuit>,
    admission: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, Permit>> {
    let permit = permit(circuit, admission)?;
    permit.get().answered(circuit.py())?;
    Ok(permit)
}

pub fn returned<'py>(
    circuit: &Bound<'py, Circuit>,
    admission: &Bound<'py, PyAny>,
    value: &Bound<'py, PyAny>,
) -> PyResult<()> {
    Permit::_returned(&permit(circuit, admission)?, value)
}
