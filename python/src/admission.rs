//! What a coroutine's wrapper holds while it waits.
//!
//! A healthy call needs only two integers, and as bytes they are much cheaper to make and free
//! than a `Permit`. Any other call has a real permit, so that nothing can lose its slot.

use caudao::host::{Stamp, Ticket};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::circuit::Circuit;
use crate::permit::Permit;

#[inline]
pub fn admit<'py>(circuit: &Bound<'py, Circuit>) -> PyResult<Bound<'py, PyAny>> {
    let (py, engine) = (circuit.py(), &circuit.get().parts()?.engine);
    let Some(ticket) = engine.admit_quickly() else {
        return Ok(Bound::new(py, Circuit::acquire(circuit)?)?.into_any());
    };
    let packed = u128::from(ticket.to_bits()) << 64 | u128::from(engine.stamp().0);
    Ok(PyBytes::new(py, &packed.to_ne_bytes()).into_any())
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

#[inline]
pub fn returned<'py>(
    circuit: &Bound<'py, Circuit>,
    admission: &Bound<'py, PyAny>,
    value: &Bound<'py, PyAny>,
) -> PyResult<()> {
    let engine = &circuit.get().parts()?.engine;
    match unpack(admission) {
        Some((ticket, _)) if !engine.judges_results() && engine.succeed_quickly(ticket) => Ok(()),
        _ => Permit::_returned(&permit(circuit, admission)?, value),
    }
}
