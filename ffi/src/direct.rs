//! What every call does, as functions over integers. `c_exports` and `jni_exports` only name them.
//!
//! Their answers are in the core's [`encoding`], with times in nanoseconds. An answer of −1 means
//! that the engine panicked or was misused. It has `HAS_EVENTS` set, so a host looks for it there.
//!
//! # Safety
//!
//! An address must come from the `address` method of a uniffi object, which the host keeps alive
//! until the function returns. Nothing here counts references.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::time::Duration;

use caudao::host::{Dialect, Engine, Facts, Policy, Scrape, Shape, Stamp, Value, encoding};

use crate::options::NativeValue;
use crate::records::nanos;

/// Stands for an error of the host's, which the host keeps alive until its event is dispatched.
pub type Cause = i64;

pub const UNIT: Duration = Duration::from_nanos(1);
const BROKEN: i64 = -1;
/// In place of one of a policy's options.
const NOT_GIVEN: i64 = i64::MIN;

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

/// Answers with a ticket or a rejection.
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
            Some(encoding::admission(engine.admit(), UNIT) | encoding::events(engine))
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

/// Finishes a call that succeeded. Answers with zero, unless events are waiting.
///
/// # Safety
///
/// See the module's.
#[inline]
pub unsafe fn succeed(engine: i64, ticket: i64) -> i64 {
    let work = |engine: &Engine<Cause>| {
        engine.succeed(encoding::ticket(ticket)?);
        Some(encoding::events(engine))
    };
    // SAFETY: the caller's promise.
    unsafe { enter(engine, work) }
}

/// Finishes any call, and answers with the wrapper's next step. A `hint` or a time `waited` that
/// does not apply is zero. `retries` and `retry_delay` have passed [`accepts_policy`].
/// `time_left` is what remains of the deadline, which may be negative, or `i64::MIN` without one.
///
/// `keep_cause` is called only if this opened the circuit or may yet, on this thread and with no
/// lock held. What it gives comes back on an event.
///
/// # Safety
///
/// See the module's.
#[inline]
pub unsafe fn finish(
    engine: i64,
    ticket: i64,
    [flags, retried, retries]: [u32; 3],
    [hint, waited, retry_delay, time_left]: [i64; 4],
    keep_cause: impl FnOnce() -> Cause,
) -> i64 {
    let duration = |nanos| u64::try_from(nanos).ok().map(Duration::from_nanos);
    let [hint, waited] = [hint, waited].map(|nanos| duration(nanos).unwrap_or_default());
    let facts = Facts { flags, hint, waited, retried };
    let deadline = (time_left != NOT_GIVEN).then(|| duration(time_left).unwrap_or_default());
    let policy = Policy { timeout: None, retries, retry_delay: duration(retry_delay), deadline };
    let work = |engine: &Engine<Cause>| {
        let step = engine.finish(encoding::ticket(ticket)?, facts, policy, || Some(keep_cause()));
        Some(encoding::step(step, UNIT) | encoding::events(engine))
    };
    // SAFETY: the caller's promise.
    unsafe { enter(engine, work) }
}

/// Whether a call's options are valid. Each may be `i64::MIN`, for one that is not given. If they
/// are not, `check_policy` says why.
pub fn accepts_policy(timeout: i64, retries: i64, retry_delay: i64, deadline: i64) -> bool {
    let given =
        |number, value: NativeValue| if number == NOT_GIVEN { Value::None } else { value.into() };
    let [timeout, delay, deadline] =
        [timeout, retry_delay, deadline].map(|value| given(value, NativeValue::Nanos { value }));
    let retries = given(retries, NativeValue::Count { value: retries });
    Policy::new(Dialect::Mobile, Shape::Cancellable, [&timeout, &retries, &delay, &deadline])
        .is_ok()
}

/// Notes that the service has begun to answer. Answers with the ticket to finish the call with.
///
/// # Safety
///
/// See the module's.
#[inline]
pub unsafe fn answered(engine: i64, ticket: i64) -> i64 {
    let work = |engine: &Engine<Cause>| {
        let ticket = engine.answered(encoding::ticket(ticket)?);
        Some(ticket.to_bits() as i64 | encoding::events(engine))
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
    unsafe { enter(engine, |engine| Some(engine.state() as i64 | encoding::events(engine))) }
}

/// Whether the default rule finds a hang from its own samples.
///
/// # Safety
///
/// See the module's.
pub unsafe fn sees_hangs(engine: i64) -> bool {
    // SAFETY: the caller's promise.
    unsafe { enter(engine, |engine| Some(engine.sees_hangs().into())) == 1 }
}

/// Gives the moment that a call begins to wait, as a plain number for [`since`].
///
/// # Safety
///
/// See the module's.
#[inline]
pub unsafe fn stamp(engine: i64) -> i64 {
    // SAFETY: the caller's promise.
    unsafe { enter(engine, |engine| Some(engine.stamp().0 as i64)) }
}

/// Gives the nanoseconds since a [`stamp`], as a plain number.
///
/// # Safety
///
/// See the module's.
pub unsafe fn since(engine: i64, stamp: i64) -> i64 {
    // SAFETY: the caller's promise.
    unsafe { enter(engine, |engine| Some(nanos(engine.since(Stamp(stamp as u64))))) }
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
/// none. It may leave events waiting on any of them.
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
