//! Asking permission for a call, and reporting how it went.

use std::ffi::{c_char, c_void};
use std::ptr::{self, NonNull};
use std::sync::Arc;

use caudao::Failure;
use caudao::host::facts::{ABANDONED, CANCELLED, REPORTED_FAILURE, REPORTED_IGNORED};
use caudao::host::lookup::NO_CODE;
use caudao::host::{Dialect, Engine, Facts, Policy, Ticket, Value};

use crate::boundary::{self, any_text, c_string, guard, output, required};
use crate::breaker::{Breaker, Circuit};
use crate::references::Reference;
use crate::state::RejectReason;
use crate::status::Status;
use crate::{Millis, millis};

/// Permission to make one call, or the reason that there is none. It can live on the stack.
///
/// Reporting a permit clears it. Reporting one that is cleared, rejected or all zeros does
/// nothing. A permit may be moved, but only one copy may be reported, and one that is never
/// reported leaks its breaker and its `max_concurrent` slot.
#[repr(C)]
pub struct Permit {
    /// Private.
    pub reference: *const c_void,
    /// Private.
    pub ticket: u64,
    /// After `CAUDAO_REJECTED_OPEN`, the time until half-open. Otherwise zero.
    pub retry_after: Millis,
    /// Why the call was rejected, if it was.
    pub reject_reason: RejectReason,
}

impl Permit {
    #[inline]
    fn cleared() -> Self {
        let reject_reason = RejectReason::CAUDAO_NOT_REJECTED;
        Self { reference: ptr::null(), ticket: 0, retry_after: 0.0, reject_reason }
    }

    #[inline]
    fn granted(reference: Reference, ticket: Ticket) -> Self {
        Self { reference: reference.into_raw(), ticket: ticket.to_bits(), ..Self::cleared() }
    }

    /// Clears a permit before any listener runs, so that one may report it again or free it.
    ///
    /// # Safety
    /// `permit` is null, all zeros, or as this library left it.
    #[inline]
    unsafe fn take(permit: *mut Self) -> Result<Option<(Reference, Ticket)>, Status> {
        // SAFETY: by the caller's word.
        let permit = unsafe { required(permit, "permit")?.as_mut() };
        Ok(Ticket::from_bits(std::mem::take(&mut permit.ticket)).map(|ticket| {
            let reference = std::mem::replace(&mut permit.reference, ptr::null());
            // SAFETY: a ticket is set only by `granted`, along with a reference that is now ours.
            (unsafe { Reference::from_raw(reference) }, ticket)
        }))
    }
}

/// Asks permission for one call. After `CAUDAO_OK`, make the call and report the permit.
///
/// After `CAUDAO_CIRCUIT_OPEN` or `CAUDAO_BULKHEAD_FULL`, do not make it; the permit says why.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_acquire(breaker: *mut Breaker, permit: *mut Permit) -> Status {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        let (permit, reference) = unsafe {
            let permit = output(permit, "permit", Permit::cleared())?;
            (permit, required(breaker, "breaker")?.as_ref().reference())
        };
        match reference.circuit().engine.admit_quickly() {
            // SAFETY: `output` has written there.
            Some(ticket) => unsafe { permit.write(Permit::granted(reference, ticket)) },
            // SAFETY: the same.
            None => unsafe { acquire_slowly(reference, permit) }?,
        }
        Ok(())
    })
}

/// # Safety
/// `permit` can be written.
#[inline(never)]
unsafe fn acquire_slowly(reference: Reference, permit: NonNull<Permit>) -> Result<(), Status> {
    let (answer, result) = match reference.circuit().operate(Engine::admit) {
        Ok(ticket) => (Permit::granted(reference, ticket), Ok(())),
        Err(rejection) => {
            let retry_after = rejection.retry_after().map_or(0.0, millis);
            let reject_reason = rejection.reason.into();
            let status = Status::rejected(reference.circuit(), rejection);
            (Permit { retry_after, reject_reason, ..Permit::cleared() }, Err(status))
        }
    };
    // SAFETY: by the caller's word.
    unsafe { permit.write(answer) };
    result
}

/// Reports that the service answered, even if its answer was "no".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_success(permit: *mut Permit) -> Status {
    #[inline(never)]
    fn succeed_slowly(circuit: &Circuit, ticket: Ticket) {
        circuit.operate(|engine| engine.succeed(ticket));
    }

    guard(|| {
        // SAFETY: the header's rule for pointers.
        if let Some((reference, ticket)) = unsafe { Permit::take(permit) }?
            && !reference.circuit().engine.succeed_quickly(ticket)
        {
            succeed_slowly(reference.circuit(), ticket);
        }
        Ok(())
    })
}

/// `describe` gives the text for the event, and what the explanation may say. It is called only if
/// this may open the circuit.
///
/// # Safety
/// As for [`Permit::take`].
pub(crate) unsafe fn finish<Text: AsRef<str>>(
    permit: *mut Permit,
    facts: Facts,
    describe: impl FnOnce() -> (Option<Text>, Failure),
) -> Result<(), Status> {
    // SAFETY: by the caller's word.
    if let Some((reference, ticket)) = unsafe { Permit::take(permit) }? {
        reference.circuit().operate(|engine| {
            // `finish` would take the lock for each healthy response.
            if facts.flags == 0 {
                return engine.succeed(ticket);
            }
            engine.finish(ticket, facts, Policy::default(), || {
                let (text, failure) = describe();
                engine.describe_failure(&failure);
                text.map(|text| c_string(text.as_ref()))
            });
        });
    }
    Ok(())
}

fn no_text() -> (Option<&'static str>, Failure) {
    (None, Failure::default())
}

/// Reports that the service is in trouble.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_failure(permit: *mut Permit) -> Status {
    // SAFETY: the header's rule for pointers.
    guard(|| unsafe { finish(permit, REPORTED_FAILURE.into(), no_text) })
}

/// `caudao_failure` with details, which matter if this failure opens the circuit.
///
/// `error` goes into the event, and may be NULL. `retry_after` is the server's hint, or zero: the
/// open period is at least that, up to `max_retry_after`. If either is invalid, the failure is
/// still reported without it, and the status says what was wrong.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_failure_with(
    permit: *mut Permit,
    error: *const c_char,
    retry_after: Millis,
) -> Status {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        let text =
            (!error.is_null()).then(|| unsafe { boundary::text(error, "error") }).transpose();
        let hint = Dialect::C.duration("retry_after", &Value::Float(retry_after));
        let facts = Facts { hint: hint.clone().unwrap_or_default(), ..REPORTED_FAILURE.into() };
        // SAFETY: the same.
        unsafe { finish(permit, facts, || (text.unwrap_or(None), Failure::default())) }?;
        text?;
        hint?;
        Ok(())
    })
}

/// `caudao_failure` with the name of the error's kind, such as "ECONNREFUSED". The name goes into
/// explanations and logs, so it must hold no secret. `error` goes only into the event. Either may
/// be NULL, and bytes that are not UTF-8 are replaced.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_failure_as(
    permit: *mut Permit,
    kind: *const c_char,
    error: *const c_char,
) -> Status {
    // SAFETY: the header's rule for pointers.
    guard(|| unsafe {
        finish(permit, REPORTED_FAILURE.into(), || {
            (any_text(error), Failure::new(&any_text(kind).unwrap_or_default(), NO_CODE, "", 0))
        })
    })
}

/// Reports that the call says nothing about the service.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_ignore(permit: *mut Permit) -> Status {
    // SAFETY: the header's rule for pointers.
    guard(|| unsafe { finish(permit, REPORTED_IGNORED.into(), no_text) })
}

/// Reports that the caller gave up after `waited`, and nothing says why: a failure if that is at
/// least `cancel_counts_after`, and otherwise ignored. If `waited` is invalid, the call is
/// ignored and the status says why.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_cancelled(permit: *mut Permit, waited: Millis) -> Status {
    guard(|| {
        let waited = Dialect::C.duration("waited", &Value::Float(waited));
        let facts = match waited {
            Ok(waited) => Facts { waited, ..CANCELLED.into() },
            Err(_) => REPORTED_IGNORED.into(),
        };
        // SAFETY: the header's rule for pointers.
        unsafe { finish(permit, facts, no_text) }?;
        waited?;
        Ok(())
    })
}

/// Lets go of a permit that may be unreported: a success after `caudao_answered`, and otherwise
/// ignored. It suits a clean-up label or `__attribute__((cleanup))`. C++ has `caudao.hpp`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_abandon(permit: *mut Permit) -> Status {
    // SAFETY: the header's rule for pointers.
    guard(|| unsafe { finish(permit, ABANDONED.into(), no_text) })
}

/// Notes that the service has begun to answer. This stops the `slow_call` clock, and passes a
/// probe at once. The permit is still to be reported.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_answered(permit: *mut Permit) -> Status {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        if let Some((reference, ticket)) = unsafe { Permit::take(permit) }? {
            // The permit is whole again before any listener runs.
            Arc::clone(reference.circuit()).operate(|engine| {
                // SAFETY: `take` has written there.
                unsafe { permit.write(Permit::granted(reference, engine.answered(ticket))) };
            });
        }
        Ok(())
    })
}
