//! The [`direct`] functions for Swift, as `ffi/include/caudao_direct.h` declares them.
//!
//! Each is unsafe for the reason that [`direct`] gives.

use std::ffi::c_void;

use crate::direct::{self, Cause};

#[unsafe(no_mangle)]
unsafe extern "C" fn caudao_direct_admit(engine: i64) -> i64 {
    // SAFETY: the caller's promise.
    unsafe { direct::admit(engine) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn caudao_direct_succeed(engine: i64, ticket: i64) -> i64 {
    // SAFETY: the caller's promise.
    unsafe { direct::succeed(engine, ticket) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn caudao_direct_answered(engine: i64, ticket: i64) -> i64 {
    // SAFETY: the caller's promise.
    unsafe { direct::answered(engine, ticket) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn caudao_direct_state(engine: i64) -> i64 {
    // SAFETY: the caller's promise.
    unsafe { direct::state(engine) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn caudao_direct_stamp(engine: i64) -> i64 {
    // SAFETY: the caller's promise.
    unsafe { direct::stamp(engine) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn caudao_direct_since(engine: i64, stamp: i64) -> i64 {
    // SAFETY: the caller's promise.
    unsafe { direct::since(engine, stamp) }
}

#[unsafe(no_mangle)]
extern "C" fn caudao_direct_accepts_policy(
    timeout: i64,
    retries: i64,
    retry_delay: i64,
    deadline: i64,
) -> bool {
    direct::accepts_policy(timeout, retries, retry_delay, deadline)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn caudao_direct_note_lookup(engine: i64) -> i64 {
    // SAFETY: the caller's promise.
    unsafe { direct::note_lookup(engine) }
}

/// `keep_cause`, unless it is null, must be safe to call with `context` until this returns.
#[unsafe(no_mangle)]
unsafe extern "C" fn caudao_direct_finish(
    engine: i64,
    ticket: i64,
    flags: u32,
    hint: i64,
    waited: i64,
    retried: u32,
    retries: u32,
    retry_delay: i64,
    time_left: i64,
    keep_cause: Option<unsafe extern "C" fn(*mut c_void) -> Cause>,
    context: *mut c_void,
) -> i64 {
    let (counts, times) = ([flags, retried, retries], [hint, waited, retry_delay, time_left]);
    // SAFETY: the caller's promises.
    unsafe {
        direct::finish(engine, ticket, counts, times, || keep_cause.map_or(0, |keep| keep(context)))
    }
}
