//! State, counters and notices.

use caudao::RejectReason;
use caudao::host::Notice;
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
    pub retry_after: Option<f64>,
    pub unhealthy_for: f64,
}

#[napi(object, object_from_js = false)]
pub struct News {
    /// From, to and why; none if the notice is only a warning.
    pub change: Option<(&'static str, &'static str, &'static str)>,
    pub has_cause: bool,
    pub line: Option<String>,
}

#[napi(catch_unwind)]
pub fn id(engine: Handle) -> f64 {
    engine.id() as f64
}

#[napi(catch_unwind)]
pub fn state(engine: Handle) -> &'static str {
    engine.state().as_str()
}

#[napi(catch_unwind)]
pub fn stats(engine: Handle) -> Stats {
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
        retry_after: stats.retry_after.map(millis),
        unhealthy_for: millis(stats.unhealthy_for),
    }
}

#[napi(catch_unwind)]
pub fn has_notices(engine: Handle) -> bool {
    engine.has_notices()
}

/// Takes all of them at once. A turn that JavaScript held could be left unended by a stack overflow.
#[napi(catch_unwind)]
pub fn take_notices(engine: Handle) -> Vec<News> {
    let mut all = Vec::new();
    if engine.take_turn() {
        while let Some(notice) = engine.next_notice() {
            all.push(news(notice, engine.name()));
        }
    }
    all
}

fn news(notice: Notice<()>, name: &str) -> News {
    let line = notice.log_line(name).map(|(_, line)| line);
    match notice {
        Notice::Changed { transition, cause } => {
            let (from, to) = (transition.from.as_str(), transition.to.as_str());
            let change = Some((from, to, transition.reason.as_str()));
            News { change, has_cause: cause.is_some(), line }
        }
        Notice::GuardedTwice => News { change: None, has_cause: false, line },
    }
}
