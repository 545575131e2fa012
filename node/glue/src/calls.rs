//! A call's way through the engine. Answers are packed into one number, since making an object
//! costs more than the rest of the crossing.

use std::time::Duration;

use caudao::host::{Ending, Engine, Filter, Filtered, Plan, Rejection, Stamp, Step, Ticket};
use caudao::{Outcome, RejectReason};
use napi::bindgen_prelude::{Either, External};
use napi_derive::napi;

use crate::handle::borrow;
use crate::options::{Result, duration};
use crate::{Handle, millis};

/// Notices are waiting.
const NEWS: u32 = 1;
/// From `succeed`: a loan is on offer.
const LENDS: u32 = 2;
/// From `finish`: a notice has this call's error as its cause.
const CAUSED: u32 = 2;
const FALL_BACK: u32 = 4;
const RETRY: u32 = 8;
/// From `finish`: a loan with this call's ticket may go on, or begin.
const RENEWS: u32 = 16;
/// With `RETRY`, the delay in whole milliseconds is added in multiples of this.
const DELAY_UNIT: f64 = 32.0;

fn flag(bit: u32, is_set: bool) -> u32 {
    if is_set { bit } else { 0 }
}

/// A double holds a ticket exactly for the first 2⁴⁵ calls that a breaker tracks one by one.
fn number(ticket: Ticket) -> f64 {
    ticket.to_bits() as f64
}

fn ticket(number: f64) -> Result<Ticket> {
    Ticket::from_bits(number as u64).ok_or_else(|| napi::Error::new("TypeError", "not a ticket"))
}

/// A ticket or else a rejection's reason, the time to wait, and whether notices are waiting.
type Admission = (Either<f64, &'static str>, Option<f64>, bool);

/// The two usual answers, if no notices are waiting, are a number: a ticket, or the time for which
/// the circuit stays open, negated.
#[napi(catch_unwind)]
pub fn admit(place: u32) -> Result<Either<f64, Admission>> {
    Ok(match borrow(place, |engine| Ok((engine.admit(), engine.has_notices())))? {
        (Ok(ticket), false) => Either::A(number(ticket)),
        (Ok(ticket), true) => Either::B((Either::A(number(ticket)), None, true)),
        (Err(rejection), has_notices) => match (rejection.reason, rejection.retry_after()) {
            (RejectReason::Open, Some(left)) if !has_notices => Either::A(-millis(left)),
            (reason, left) => {
                Either::B((Either::B(reason.as_str()), left.map(millis), has_notices))
            }
        },
    })
}

/// No reason means `open`, which spares the usual rejection a string.
#[napi(catch_unwind)]
pub fn rejection_message(
    engine: Handle,
    retry_after: Option<f64>,
    reason: Option<String>,
) -> String {
    let named = reason.and_then(|name| RejectReason::ALL.iter().find(|r| r.as_str() == name));
    let reason = named.copied().unwrap_or(RejectReason::Open);
    let retry_after = retry_after.map(|millis| Duration::from_secs_f64(millis / 1e3));
    Rejection::new(reason, retry_after).message(engine.name())
}

/// The new ticket, negated if notices are waiting.
#[napi(catch_unwind)]
pub fn answered(engine: Handle, call: f64) -> Result<f64> {
    let ticket = engine.answered(ticket(call)?);
    Ok(if engine.has_notices() { -number(ticket) } else { number(ticket) })
}

#[napi(catch_unwind)]
pub fn succeed(place: u32, call: f64) -> Result<u32> {
    borrow(place, |engine| {
        engine.succeed(ticket(call)?);
        Ok(flag(NEWS, engine.has_notices()) | flag(LENDS, engine.may_lend()))
    })
}

/// `detail` is the time waited for a cancellation, and otherwise the server's hint.
#[napi(catch_unwind)]
pub fn finish(
    place: u32,
    call: f64,
    kind: u32,
    detail: Option<f64>,
    status: Option<i64>,
    plan: Option<&External<Plan>>,
    retried: u32,
) -> Result<f64> {
    borrow(place, |engine| {
        let ending = ending(engine, kind, detail, status)?;
        let (ticket, mut caused) = (ticket(call)?, false);
        let recourse = engine.finish(ticket.after_retries(retried), ending, || {
            caused = true;
            Some(())
        });
        let step = match plan.map_or_else(Plan::default, |plan| **plan).step(recourse, retried) {
            Step::Deliver => 0.0,
            Step::FallBack => FALL_BACK.into(),
            Step::Retry(delay) => f64::from(RETRY) + millis(delay).ceil() * DELAY_UNIT,
        };
        let news = flag(NEWS, engine.has_notices()) | flag(CAUSED, caused);
        Ok(step + f64::from(news | flag(RENEWS, engine.renews(ticket))))
    })
}

fn ending(
    engine: &Engine<()>,
    kind: u32,
    detail: Option<f64>,
    status: Option<i64>,
) -> Result<Ending> {
    let detail = detail.map(|millis| duration("retryAfter", millis)).transpose()?;
    let status = status.and_then(|status| status.try_into().ok());
    let raised = |filtered| Ending::Raised { filtered, status, retry_after: detail };
    // The numbers are those of `Kind` in native.ts.
    Ok(match kind {
        0 => Ending::Reported(Outcome::failure(detail)),
        1 => Ending::Reported(Outcome::Ignore),
        2 => raised(Filtered::Matched(Filter::Ignore)),
        3 => raised(Filtered::Matched(Filter::Success)),
        4 => raised(Filtered::Matched(Filter::Failure)),
        5 => raised(Filtered::Unmatched { has_failure_on: true }),
        6 => raised(Filtered::Unmatched { has_failure_on: false }),
        7 => Ending::Rejected { by_this_breaker: true },
        8 => Ending::Rejected { by_this_breaker: false },
        9 => Ending::TimedOut,
        10 => Ending::DeadlinePassed,
        11 => {
            let waited = detail.unwrap_or_default().as_nanos() as u64;
            Ending::Cancelled { since: Stamp(engine.stamp().0.saturating_sub(waited)) }
        }
        12 => Ending::PredicateRaised,
        13 => Ending::Abandoned,
        _ => return Err(napi::Error::new("TypeError", "not a kind of ending")),
    })
}

/// The ticket, for how long successes may be counted, and for how long calls may be admitted.
type Terms = (f64, Option<f64>, Option<f64>);

/// A loan with no limit is only its ticket.
#[napi(catch_unwind)]
pub fn lend(engine: Handle) -> Option<Either<f64, Terms>> {
    engine.lend().map(|loan| match (loan.lasts.map(millis), loan.admits_for.map(millis)) {
        (None, None) => Either::A(number(loan.ticket)),
        (lasts, admits_for) => Either::B((number(loan.ticket), lasts, admits_for)),
    })
}

#[napi(catch_unwind)]
pub fn repay(place: u32, loan: f64, admitted: f64, successes: f64) -> Result<()> {
    borrow(place, |engine| {
        ticket(loan).map(|loan| engine.repay(loan, admitted as u64, successes as u64))
    })
}
