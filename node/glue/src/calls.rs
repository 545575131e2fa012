//! A call's way through the engine, in the core's encoding.

use std::time::Duration;

use caudao::host::encoding::{self, KEPT_CAUSE, MAY_COUNT_LOCALLY, events};
use caudao::host::{Facts, Policy, Ticket};
use napi_derive::napi;

use crate::options::{Result, duration};
use crate::{Handle, millis};

/// In this unit, a JavaScript number holds every answer exactly.
const UNIT: Duration = Duration::from_micros(1);

fn ticket(answer: i64) -> Result<Ticket> {
    encoding::ticket(answer).ok_or_else(|| napi::Error::new("TypeError", "not a ticket"))
}

#[napi(catch_unwind)]
pub fn admit(engine: &Handle) -> i64 {
    encoding::admission(engine.admit(), UNIT) | events(engine)
}

#[napi(catch_unwind)]
pub fn rejection_message(engine: &Handle, answer: i64) -> Option<String> {
    Some(encoding::rejection(answer, UNIT)?.message(engine.name(), engine.explanation().as_deref()))
}

#[napi(catch_unwind)]
pub fn answered(engine: &Handle, call: i64) -> Result<i64> {
    Ok(engine.answered(ticket(call)?).to_bits() as i64 | events(engine))
}

#[napi(catch_unwind)]
pub fn succeed(engine: &Handle, call: i64) -> Result<i64> {
    engine.succeed(ticket(call)?);
    Ok(engine.local_ticket().map_or(0, |_| MAY_COUNT_LOCALLY) | events(engine))
}

/// It offers a local count only with this call's own ticket, so that one can go on as it was.
#[napi(catch_unwind)]
#[allow(clippy::too_many_arguments, reason = "reading an object costs more than the whole call")]
pub fn finish(
    engine: &Handle,
    call: i64,
    flags: u32,
    hint: Option<f64>,
    waited: Option<f64>,
    retried: u32,
    retries: u32,
    retry_delay: Option<f64>,
    time_left: Option<f64>,
) -> Result<i64> {
    let facts = Facts {
        flags,
        hint: duration(hint).unwrap_or_default(),
        waited: duration(waited).unwrap_or_default(),
        retried,
    };
    let (retry_delay, deadline) = (duration(retry_delay), duration(time_left));
    let policy = Policy { timeout: None, retries, retry_delay, deadline };
    let (ticket, mut kept) = (ticket(call)?, 0);
    let step = engine.finish(ticket, facts, policy, || {
        kept = KEPT_CAUSE;
        Some(call)
    });
    let local = if engine.local_ticket() == Some(ticket) { MAY_COUNT_LOCALLY } else { 0 };
    Ok(encoding::step(step, UNIT) | kept | local | events(engine))
}

/// `flush` and then `finish`, for a locally counted call with no hint, wait or policy.
/// With this a failure takes 700 ns, and with the two entries about 1,000.
#[napi(catch_unwind)]
pub fn finish_local(engine: &Handle, call: i64, flags: u32, admitted: i64) -> Result<i64> {
    flush(engine, call, admitted, 0)?;
    finish(engine, call, flags, None, None, 0, 0, None, None)
}

/// The ticket, for how long successes may be counted, and for how long calls may be admitted.
#[napi(catch_unwind)]
pub fn local_count(engine: &Handle) -> Option<(i64, Option<f64>, Option<f64>)> {
    let count = engine.local_count()?;
    Some((count.ticket.to_bits() as i64, count.lasts.map(millis), count.admits_for.map(millis)))
}

#[napi(catch_unwind)]
pub fn flush(engine: &Handle, call: i64, admitted: i64, successes: i64) -> Result<()> {
    ticket(call).map(|ticket| engine.flush(ticket, admitted as u64, successes as u64))
}
