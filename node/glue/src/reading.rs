//! State, counters and events.

use caudao::RejectReason;
use caudao::host::PendingEvent;
use napi::bindgen_prelude::Function;
use napi_derive::napi;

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
}

#[napi(object, object_from_js = false)]
pub struct Event {
    /// From, to and why; none if the event is only a warning.
    pub change: Option<(&'static str, &'static str, &'static str)>,
    pub cause: Option<i64>,
    pub line: Option<String>,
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
    }
}

#[napi(catch_unwind)]
pub fn has_events(engine: &Handle) -> bool {
    engine.has_events()
}

/// The loop is here because after a stack overflow JavaScript may have no room to end a dispatch.
#[napi(catch_unwind)]
pub fn dispatch(engine: &Handle, handle: Function<'_, Event, ()>) -> napi::Result<()> {
    while engine.begin_dispatch() {
        while let Some(event) = engine.next_event() {
            let line = event.log_line(engine.name()).map(|(_, line)| line);
            let (change, cause) = match event {
                PendingEvent::Changed { transition: it, cause } => {
                    (Some((it.from.as_str(), it.to.as_str(), it.reason.as_str())), cause)
                }
                PendingEvent::Failed { .. } | PendingEvent::GuardedTwice | PendingEvent::Forked => {
                    (None, None)
                }
            };
            // Not `call`, which crashes the process as it inspects a stack overflow's error.
            handle
                .apply((), Event { change, cause, line })
                .inspect_err(|_| engine.end_dispatch())?;
        }
    }
    Ok(())
}
