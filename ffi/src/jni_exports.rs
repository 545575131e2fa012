//! The [`direct`] functions for Kotlin, as methods of `caudao.internal.Engine`, and the core's
//! tables, as methods of `caudao.internal.Tables`.
//!
//! Each of the first is unsafe for the reason that [`direct`] gives. The JVM keeps a native method's receiver
//! and arguments alive, so the owner of each address is passed along with it, though never read.
//! A cause is a JNI global reference.

use std::ptr;

use caudao::host::{Facts, lookup};
use jni_sys::{JNIEnv, jdouble, jint, jlong, jlongArray, jobject, jstring};

use crate::direct;
use crate::records::nanos;

#[unsafe(export_name = "Java_caudao_internal_Engine_admit")]
unsafe extern "system" fn admit(_: *mut JNIEnv, _: jobject, engine: jlong) -> jlong {
    // SAFETY: the caller's promise.
    unsafe { direct::admit(engine) }
}

#[unsafe(export_name = "Java_caudao_internal_Engine_succeed")]
unsafe extern "system" fn succeed(
    _: *mut JNIEnv,
    _: jobject,
    engine: jlong,
    ticket: jlong,
) -> jlong {
    // SAFETY: the caller's promise.
    unsafe { direct::succeed(engine, ticket) }
}

#[unsafe(export_name = "Java_caudao_internal_Engine_answered")]
unsafe extern "system" fn answered(
    _: *mut JNIEnv,
    _: jobject,
    engine: jlong,
    ticket: jlong,
) -> jlong {
    // SAFETY: the caller's promise.
    unsafe { direct::answered(engine, ticket) }
}

#[unsafe(export_name = "Java_caudao_internal_Engine_state")]
unsafe extern "system" fn state(_: *mut JNIEnv, _: jobject, engine: jlong) -> jlong {
    // SAFETY: the caller's promise.
    unsafe { direct::state(engine) }
}

#[unsafe(export_name = "Java_caudao_internal_Engine_seesHangs")]
unsafe extern "system" fn sees_hangs(_: *mut JNIEnv, _: jobject, engine: jlong) -> bool {
    // SAFETY: the caller's promise.
    unsafe { direct::sees_hangs(engine) }
}

#[unsafe(export_name = "Java_caudao_internal_Engine_stamp")]
unsafe extern "system" fn stamp(_: *mut JNIEnv, _: jobject, engine: jlong) -> jlong {
    // SAFETY: the caller's promise.
    unsafe { direct::stamp(engine) }
}

#[unsafe(export_name = "Java_caudao_internal_Engine_since")]
unsafe extern "system" fn since(_: *mut JNIEnv, _: jobject, engine: jlong, stamp: jlong) -> jlong {
    // SAFETY: the caller's promise.
    unsafe { direct::since(engine, stamp) }
}

#[unsafe(export_name = "Java_caudao_internal_Engine_acceptsPolicy")]
extern "system" fn accepts_policy(
    _: *mut JNIEnv,
    _: jobject,
    timeout: jlong,
    retries: jlong,
    retry_delay: jlong,
    deadline: jlong,
) -> bool {
    direct::accepts_policy(timeout, retries, retry_delay, deadline)
}

#[unsafe(export_name = "Java_caudao_internal_Engine_noteLookup")]
unsafe extern "system" fn note_lookup(_: *mut JNIEnv, _: jobject, engine: jlong) -> jlong {
    // SAFETY: the caller's promise.
    unsafe { direct::note_lookup(engine) }
}

#[unsafe(export_name = "Java_caudao_internal_Engine_reading")]
unsafe extern "system" fn reading(
    env: *mut JNIEnv,
    _: jobject,
    engines: jlongArray,
    _engine_owners: jobject,
    series: jint,
) -> jdouble {
    // SAFETY: the JVM gave this thread `env` and `engines`, and `addresses` has room for them all.
    // The rest is the caller's promise.
    unsafe {
        let count = ((**env).v1_2.GetArrayLength)(env, engines);
        let mut addresses = vec![0; count as usize];
        ((**env).v1_2.GetLongArrayRegion)(env, engines, 0, count, addresses.as_mut_ptr());
        direct::reading(&addresses, series as usize)
    }
}

#[unsafe(export_name = "Java_caudao_internal_Engine_finish")]
unsafe extern "system" fn finish(
    env: *mut JNIEnv,
    _: jobject,
    engine: jlong,
    ticket: jlong,
    flags: jint,
    hint: jlong,
    waited: jlong,
    retried: jint,
    retries: jint,
    retry_delay: jlong,
    time_left: jlong,
    error: jobject,
) -> jlong {
    let counts = [flags, retried, retries].map(|count| count as u32);
    let times = [hint, waited, retry_delay, time_left];
    // SAFETY: the JVM gave this thread `env` and `error`. A null error gives a null reference.
    let keep_cause = || unsafe { ((**env).v1_2.NewGlobalRef)(env, error) }.expose_provenance() as _;
    // SAFETY: the caller's promise.
    unsafe { direct::finish(engine, ticket, counts, times, keep_cause) }
}

/// The error that `finish` kept, or null for zero. `cause` must not have been released.
#[unsafe(export_name = "Java_caudao_internal_Engine_errorOf")]
unsafe extern "system" fn error_of(env: *mut JNIEnv, _: jobject, cause: jlong) -> jobject {
    // SAFETY: the JVM gave this thread `env`, and by the caller's promise the reference is live.
    unsafe { ((**env).v1_2.NewLocalRef)(env, ptr::with_exposed_provenance_mut(cause as usize)) }
}

/// As [`error_of`], and releases `cause`, which must be from an event and be taken only once.
#[unsafe(export_name = "Java_caudao_internal_Engine_takeCause")]
unsafe extern "system" fn take_cause(env: *mut JNIEnv, this: jobject, cause: jlong) -> jobject {
    // SAFETY: as for `error_of`. JNI does nothing with a null reference.
    unsafe {
        let error = error_of(env, this, cause);
        ((**env).v1_2.DeleteGlobalRef)(env, ptr::with_exposed_provenance_mut(cause as usize));
        error
    }
}

/// As much of a string as any table needs. A null one is empty.
///
/// # Safety
///
/// The JVM gave this thread `env` and `text`.
unsafe fn beginning(env: *mut JNIEnv, text: jstring) -> String {
    if text.is_null() {
        return String::new();
    }
    let mut units = [0; lookup::LONGEST_CODE as usize];
    // SAFETY: the caller's promise. No more is copied than `text` has, or `units` can hold.
    let length = unsafe {
        let length = ((**env).v1_2.GetStringLength)(env, text).min(units.len() as jint);
        ((**env).v1_2.GetStringRegion)(env, text, 0, length, units.as_mut_ptr());
        length
    };
    String::from_utf16_lossy(&units[..length as usize])
}

#[unsafe(export_name = "Java_caudao_internal_Tables_flags")]
unsafe extern "system" fn flags(
    env: *mut JNIEnv,
    _: jobject,
    family: jint,
    code: jstring,
    status: jint,
    has_retry_after: bool,
) -> jint {
    // SAFETY: the JVM gave this thread `env` and `code`.
    let code = unsafe { beginning(env, code) };
    let status = u16::try_from(status).unwrap_or(0);
    lookup::code_flags(family as u32, &code, status, has_retry_after) as jint
}

/// Answers with −1 for a header that is nonsense.
#[unsafe(export_name = "Java_caudao_internal_Tables_retryAfterNanos")]
unsafe extern "system" fn retry_after_nanos(
    env: *mut JNIEnv,
    _: jobject,
    header: jstring,
) -> jlong {
    // SAFETY: the JVM gave this thread `env` and `header`.
    caudao::http::retry_after(&unsafe { beginning(env, header) }).map_or(-1, nanos)
}

#[unsafe(export_name = "Java_caudao_internal_Tables_isFailure")]
extern "system" fn is_failure(_: *mut JNIEnv, _: jobject, flags: jint) -> bool {
    Facts::is_failure(flags as u32)
}
