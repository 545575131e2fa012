//! State, counters and events.

use caudao::RejectReason;
use caudao::host::{Dialect, LogLevel, PendingEvent};
use napi::bindgen_prelude::Function;
use napi_derive::napi;

use crate::explaining::fields_of;
use crate::options::{Fields, fields};
use crate::{Handle, millis};

#[napi(object, object_from_js = false, use_nullable = true)]
pub struct Stats {
    pub state: &'static str,
    pub successes: f64,
    pub failures: f64,
    pub ignored: f64,
    pub rejected: f64,
    pub rejected_by_reason: Vec<(&'static str, f64)>,
    pub slow: f64,
    pub opened: f64,
    pub streak: f64,
    pub window_calls: f64,
    pub window_failures: f64,
    pub limit: Option<u32>,
    pub in_flight: f64,
    pub retry_after: Option<f64>,
    pub unhealthy_for: f64,
    pub explanation: Option<Fields>,
}

#[napi(object, object_from_js = false)]
#[derive(Default)]
pub struct Event {
    /// From, to and why; none if listeners are not to hear of it.
    pub change: Option<(&'static str, &'static str, &'static str)>,
    pub explanation: Option<Fields>,
    pub cause: Option<i64>,
    /// Whether it is a warning, and its text.
    pub line: Option<(bool, String)>,
    pub log_fields: Option<Fields>,
    /// These are spelled alike in every language.
    pub span_fields: Option<Fields>,
}

fn convert(pending: PendingEvent<i64>, name: &str, is_traced: bool) -> Event {
    let line = pending.log_line(name).map(|(level, line)| (level == LogLevel::Warning, line));
    match pending {
        PendingEvent::Changed { transition: it, cause } => {
            let fields_in = |dialect| fields(it.fields(name, dialect), dialect);
            Event {
                change: Some((it.from.as_str(), it.to.as_str(), it.reason.as_str())),
                explanation: fields_of(it.explanation.as_deref()),
                cause,
                log_fields: line.is_some().then(|| fields_in(Dialect::JavaScript)),
                span_fields: is_traced.then(|| fields_in(Dialect::Seconds)),
                line,
            }
        }
        PendingEvent::Failed { cause } => Event { cause, ..Event::default() },
        PendingEvent::GuardedTwice | PendingEvent::Forked => Event { line, ..Event::default() },
    }
}

#[napi(catch_unwind)]
pub fn reject_reasons() -> Vec<&'static str> {
    RejectReason::ALL.iter().map(|reason| reason.as_str()).collect()
}

#[napi(catch_unwind)]
pub fn state(engine: &Handle) -> &'static str {
    engine.state().as_str()
}

#[napi(catch_unwind)]
pub fn stats(engine: &Handle) -> Stats {
    let stats = engine.stats();
    let count = |&reason: &RejectReason| (reason.as_str(), stats.rejected_by_reason(reason) as f64);
    Stats {
        state: stats.state.as_str(),
        successes: stats.successes as f64,
        failures: stats.failures as f64,
        ignored: stats.ignored as f64,
        rejected: stats.rejected as f64,
        rejected_by_reason: RejectReason::ALL.iter().map(count).collect(),
        slow: stats.slow as f64,
        opened: stats.opened as f64,
        streak: stats.streak as f64,
        window_calls: stats.window_calls as f64,
        window_failures: stats.window_failures as f64,
        limit: stats.limit,
        in_flight: stats.in_flight as f64,
        retry_after: stats.retry_after.map(millis),
        unhealthy_for: millis(stats.unhealthy_for),
        explanation: fields_of(stats.explanation.as_deref()),
    }
}

#[napi(catch_unwind)]
pub fn has_events(engine: &Handle) -> bool {
    engine.has_events()
}

/// The loop is here because after a stack overflow JavaScript may have no room to end a dispatch.
#[napi(catch_unwind)]
pub fn dispatch(
    engine: &Handle,
    is_traced: bool,
    handle: Function<'_, Event, ()>,
) -> napi::Result<()> {
    while engine.begin_dispatch() {
        while let Some(event) = engine.next_event() {
            // Not `call`, which crashes the process as it inspects a stack overflow's error.
            handle
                .apply((), convert(event, engine.name(), is_traced))
                .inspect_err(|_| engine.end_dispatch())?;
        }
    }
    Ok(())
}
