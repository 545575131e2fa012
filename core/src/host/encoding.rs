//! The protocol in integers, for a host that cannot pass Rust's types.
//!
//! Each operation gives one *answer*, which is never negative. It is a ticket, or else has a kind
//! in its lowest bits and a time in its highest. The host picks the unit of time, and times are
//! rounded up to it. In microseconds, every answer fits a double exactly.

use std::time::Duration;

use super::policy::Step;
use crate::engine::Engine;
use crate::machine::Rejection;
use crate::state::RejectReason;
use crate::ticket::Ticket;

super::constants! {
    /// In any answer: events are waiting, so dispatch them. A ticket may keep this bit.
    HAS_EVENTS: i64 = 1 << 7;
    /// In an admission: the call is rejected, and the kind is the reason's place in the core's
    /// list. The time is that until half-open, or zero. Without this, the answer is a ticket.
    REJECTED: i64 = 1 << 6;
    /// In a ticket: the call holds one of the `max_concurrent` slots.
    HOLDS_SLOT: i64 = Ticket::SLOT as i64;
    /// In a ticket: the default rule is timing the call.
    IS_SAMPLED: i64 = Ticket::SAMPLED as i64;
    /// In a ticket: the service has begun to answer.
    HAS_ANSWERED: i64 = Ticket::ANSWERED as i64;
    /// For a ticket with none of these, `answered` only adds [`HAS_ANSWERED`].
    AWAITS_ANSWER: i64 = Ticket::AWAITS_ANSWER as i64;
    /// The bits of an answer's kind.
    KIND: i64 = 7;
    /// Shift an answer right by this to get its time.
    TIME_SHIFT: u32 = Ticket::FLAG_BITS;
    /// The kind of a step: give the caller the attempt's result or error.
    DELIVER: i64 = 0;
    /// The kind of a step: run the fallback if there is one, and otherwise give the error.
    FALL_BACK: i64 = 1;
    /// The kind of a step: wait for the answer's time, and try again.
    RETRY: i64 = 2;
    /// In a step: an event will come with this call's error as its cause.
    KEPT_CAUSE: i64 = 1 << 3;
    /// After a call's end: a host that counts healthy calls itself may do so.
    MAY_COUNT_LOCALLY: i64 = 1 << 4;
}

/// [`HAS_EVENTS`], if that holds.
#[inline]
pub fn events<C>(engine: &Engine<C>) -> i64 {
    if engine.has_events() { HAS_EVENTS } else { 0 }
}

/// The answer to [`Engine::admit`], but for [`events`].
#[inline]
pub fn admission(decision: Result<Ticket, Rejection>, unit: Duration) -> i64 {
    match decision {
        Ok(ticket) => ticket.to_bits() as i64,
        Err(rejection) => {
            REJECTED
                | rejection.reason as i64
                | time(rejection.retry_after().unwrap_or_default(), unit)
        }
    }
}

/// The answer to [`Engine::finish`], but for [`events`].
#[inline]
pub fn step(step: Step, unit: Duration) -> i64 {
    match step {
        Step::Deliver => DELIVER,
        Step::FallBack => FALL_BACK,
        Step::Retry(delay) => RETRY | time(delay, unit),
    }
}

/// The ticket in an answer, if it has one.
#[inline]
pub fn ticket(answer: i64) -> Option<Ticket> {
    Ticket::from_bits((answer & !HAS_EVENTS) as u64).filter(|_| answer & REJECTED == 0)
}

/// The rejection in an answer, if it has one.
pub fn rejection(answer: i64, unit: Duration) -> Option<Rejection> {
    let reason =
        RejectReason::ALL.get((answer & KIND) as usize).filter(|_| answer & REJECTED != 0)?;
    let nanos = ((answer >> TIME_SHIFT) as u64).saturating_mul(unit.as_nanos() as u64);
    Some(Rejection::new(*reason, (nanos > 0).then(|| Duration::from_nanos(nanos))))
}

/// No option is over 365 days, and the nanoseconds of that fit.
#[inline]
fn time(time: Duration, unit: Duration) -> i64 {
    let units = (time.as_nanos() as u64).div_ceil(unit.as_nanos() as u64);
    (units.min(i64::MAX as u64 >> TIME_SHIFT) as i64) << TIME_SHIFT
}
