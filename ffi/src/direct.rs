//! What every call does, as functions over integers. `c_exports` and `jni_exports` only name them.
//!
//! # Answers
//!
//! Each function but [`stamp`] and [`reading`] gives one `i64`:
//!
//! | bits | meaning |
//! | --- | --- |
//! | all set (−1) | the engine panicked or was misused; raise an error |
//! | 63 | from [`admit`]: the call is rejected |
//! | 62 | notices are waiting; deliver them |
//! | 0 to 61 | a ticket; or a kind in bits 0 to 2, with nanoseconds above it |
//!
//! So when the top two bits are clear, the host has nothing more to do.
//!
//! # Safety
//!
//! An address must come from the `address` method of a uniffi object, which the host keeps alive
//! until the function returns. Nothing here counts references.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::time::Duration;

use caudao::RejectReason;
use caudao::host::{Engine, Plan, Rejection, Scrape, Step, Ticket};

use crate::ending::NativeEnding;

/// Stands for an error of the host's, which the host keeps alive until its notice is delivered.
pub type Cause = i64;

const BROKEN: i64 = -1;
const REJECTED: i64 = 1 << 63;
const NOTICES: i64 = 1 << 62;
const KIND_BITS: u32 = 3;
const KIND: i64 = (1 << KIND_BITS) - 1;
/// About 18 years, where no option can pass one.
const MAX_NANOS: i64 = (NOTICES - 1) >> KIND_BITS;

const DELIVER: i64 = 0;
const FALL_BACK: i64 = 1;
const RETRY: i64 = 2;

pub fn address_of<T>(value: &T) -> i64 {
    ptr::from_ref(value).expose_provenance() as i64
}

/// # Safety
///
/// `address` is zero, or is from [`address_of`] a `T` that outlives `'a`.
#[inline]
unsafe fn at<'a, T>(address: i64) -> Option<&'a T> {
    // SAFETY: the caller's promise.
    unsafe { ptr::with_exposed_provenance::<T>(address as usize).as_ref() }
}

/// Runs `work` on an engine, and lets no panic out.
///
/// # Safety
///
/// See the module's.
#[inline]
unsafe fn enter(engine: i64, work: impl FnOnce(&Engine<Cause>) -> Option<i64>) -> i64 {
    // SAFETY: the caller's promise.
    let engine = unsafe { at(engine) };
    catch_unwind(AssertUnwindSafe(|| work(engine?))).ok().flatten().unwrap_or(BROKEN)
}

#[inline]
fn notices(engine: &Engine<Cause>) -> i64 {
    if engine.has_notices() { NOTICES } else { 0 }
}

#[inline]
fn pack(kind: i64, duration: Duration) -> i64 {
    (duration.as_nanos().min(MAX_NANOS as u128) as i64) << KIND_BITS | kind
}

/// The rejection in an answer from [`admit`].
pub fn rejection_in(answer: i64) -> Rejection {
    let nanos = (answer >> KIND_BITS & MAX_NANOS) as u64;
    let retry_after = (nanos > 0).then(|| Duration::from_nanos(nanos));
    Rejection::new(RejectReason::ALL[(answer & KIND) as usize], retry_after)
}

/// Answers with a ticket or a rejection. A rejection's kind is its place in `RejectReason::ALL`,
/// and its nanoseconds are the time until half-open, or zero for none.
///
/// # Safety
///
/// See the module's.
#[inline]
pub unsafe fn admit(engine: i64) -> i64 {
    // Out of line, so that the healthy path needs no stack frame.
    #[inline(never)]
    unsafe extern "C" fn slowly(engine: i64) -> i64 {
        let work = |engine: &Engine<Cause>| {
            let answer = match engine.admit() {
                Ok(ticket) => ticket.to_bits() as i64,
                Err(rejection) => {
                    let wait = rejection.retry_after().unwrap_or_default();
                    REJECTED | pack(rejection.reason as i64, wait)
                }
            };
            Some(answer | notices(engine))
        };
        // SAFETY: the caller's promise.
        unsafe { enter(engine, work) }
    }

    // SAFETY: the caller's promise. `admit_quickly` only counts, and cannot panic.
    unsafe {
        match at::<Engine<Cause>>(engine).and_then(Engine::admit_quickly) {
            Some(ticket) => ticket.to_bits() as i64,
            None => slowly(engine),
        }
    }
}

/// Finishes a call that succeeded. Answers with zero, unless notices are waiting.
///
/// # Safety
///
/// See the module's.
#[inline]
pub unsafe fn succeed(engine: i64, ticket: i64) -> i64 {
    let work = |engine: &Engine<Cause>| {
        engine.succeed(Ticket::from_bits(ticket as u64)?);
        Some(notices(engine))
    };
    // SAFETY: the caller's promise.
    unsafe { enter(engine, work) }
}

/// A call that did not simply succeed.
pub struct Finished {
    pub ticket: i64,
    /// A [`NativeEnding`].
    pub ending: i32,
    /// What that ending says it is.
    pub detail: i64,
    /// The address of the wrapper's plan, or zero for one with no retries.
    pub plan: i64,
    /// How many retries have been made.
    pub retried: i32,
}

/// Finishes a call, and answers with the wrapper's next step. Its kind is 0 to give the caller the
/// result or error, 1 to run the fallback if there is one, or 2 to retry after its nanoseconds.
///
/// `keep_cause` is called only if this opened the circuit, on this thread and with no lock held.
/// What it gives comes back on the notice.
///
/// # Safety
///
/// See the module's. It holds for the plan's address too.
#[inline]
pub unsafe fn finish(engine: i64, call: Finished, keep_cause: impl FnOnce() -> Cause) -> i64 {
    // SAFETY: the caller's promise.
    let plan = unsafe { at::<Plan>(call.plan) }.copied().unwrap_or_default();
    let work = |engine: &Engine<Cause>| {
        let ticket = Ticket::from_bits(call.ticket as u64)?.after_retries(call.retried as u32);
        let ending = NativeEnding::from_code(call.ending)?.with(call.detail, engine.id());
        let recourse = engine.finish(ticket, ending, || Some(keep_cause()));
        let step = match plan.step(recourse, call.retried as u32) {
            Step::Deliver => DELIVER,
            Step::FallBack => FALL_BACK,
            Step::Retry(delay) => pack(RETRY, delay),
        };
        Some(step | notices(engine))
    };
    // SAFETY: the caller's promise.
    unsafe { enter(engine, work) }
}

/// Notes that the service has begun to answer. Answers with the ticket to finish the call with.
///
/// # Safety
///
/// See the module's.
#[inline]
pub unsafe fn answered(engine: i64, ticket: i64) -> i64 {
    let work = |engine: &Engine<Cause>| {
        let ticket = engine.answered(Ticket::from_bits(ticket as u64)?);
        Some(ticket.to_bits() as i64 | notices(engine))
    };
    // SAFETY: the caller's promise.
    unsafe { enter(engine, work) }
}

/// Answers with the state, whose kind is its place in `State::ALL`.
///
/// # Safety
///
/// See the module's.
#[inline]
pub unsafe fn state(engine: i64) -> i64 {
    // SAFETY: the caller's promise.
    unsafe { enter(engine, |engine| Some(engine.state() as i64 | notices(engine))) }
}

/// The moment that a call begins to wait, for [`NativeEnding::Cancelled`]. It carries no flags.
///
/// # Safety
///
/// See the module's.
#[inline]
pub unsafe fn stamp(engine: i64) -> i64 {
    // SAFETY: the caller's promise.
    unsafe { enter(engine, |engine| Some(engine.stamp().0 as i64)) }
}

/// Notes that a registry has handed the breaker out again. Answers with zero.
///
/// # Safety
///
/// See the module's.
#[inline]
pub unsafe fn note_lookup(engine: i64) -> i64 {
    let work = |engine: &Engine<Cause>| {
        engine.note_lookup();
        Some(0)
    };
    // SAFETY: the caller's promise.
    unsafe { enter(engine, work) }
}

/// The value of one of the `metric_series` for engines that share a name, or NaN if there are
/// none. It may leave notices waiting on any of them.
///
/// # Safety
///
/// See the module's.
pub unsafe fn reading(engines: &[i64], series: usize) -> f64 {
    let work = || {
        let mut scrape = Scrape::default();
        for &engine in engines {
            // SAFETY: the caller's promise.
            scrape.add("", &unsafe { at::<Engine<Cause>>(engine) }?.stats());
        }
        scrape.into_readings().next()?.1.get(series).copied()
    };
    catch_unwind(work).ok().flatten().unwrap_or(f64::NAN)
}
