//! What the core reports, as uniffi records. States and reasons are their shared spellings.

use std::time::Duration;

use caudao::RejectReason;
use caudao::host::{Dialect, LogLevel, PendingEvent, Transition, Value};

use crate::direct::Cause;
use crate::explanation::NativeExplanation;
use crate::options::{NativeOption, native_options};

pub fn nanos(duration: Duration) -> i64 {
    duration.as_nanos().try_into().unwrap_or(i64::MAX)
}

/// A breaker's counters at one moment.
#[derive(uniffi::Record)]
pub struct NativeStats {
    state: String,
    successes: u64,
    failures: u64,
    ignored: u64,
    rejected: u64,
    /// One count for each reason, in the order of `RejectReason::ALL`.
    rejected_by_reason: Vec<u64>,
    slow: u64,
    opened: u64,
    streak: u64,
    window_calls: u64,
    window_failures: u64,
    limit: Option<u32>,
    in_flight: u64,
    retry_after_nanos: Option<i64>,
    unhealthy_for_nanos: i64,
    explanation: Option<NativeExplanation>,
}

impl From<caudao::Stats> for NativeStats {
    fn from(stats: caudao::Stats) -> Self {
        let by_reason = RejectReason::ALL.iter().map(|&reason| stats.rejected_by_reason(reason));
        Self {
            state: stats.state.to_string(),
            successes: stats.successes,
            failures: stats.failures,
            ignored: stats.ignored,
            rejected: stats.rejected,
            rejected_by_reason: by_reason.collect(),
            slow: stats.slow,
            opened: stats.opened,
            streak: stats.streak,
            window_calls: stats.window_calls,
            window_failures: stats.window_failures,
            limit: stats.limit,
            in_flight: stats.in_flight,
            retry_after_nanos: stats.retry_after.map(nanos),
            unhealthy_for_nanos: nanos(stats.unhealthy_for),
            explanation: stats.explanation.as_deref().map(Into::into),
        }
    }
}

/// Something to log, to tell the listeners, or only a cause to release.
#[derive(uniffi::Record)]
pub struct NativeEvent {
    log_line: Option<NativeLogLine>,
    change: Option<NativeChange>,
    /// What the direct `finish` was given for the error, or zero. The host must now release it.
    cause: i64,
}

#[derive(uniffi::Record)]
pub struct NativeLogLine {
    is_warning: bool,
    text: String,
}

#[derive(uniffi::Record)]
pub struct NativeChange {
    from_state: String,
    to_state: String,
    reason: String,
    explanation: Option<NativeExplanation>,
    /// For the log and the span. They are named alike in every language, with times in seconds.
    fields: Vec<NativeOption>,
}

impl NativeChange {
    fn new(transition: &Transition, name: &str) -> Self {
        let fields = transition.fields(name, Dialect::Seconds).into_iter();
        Self {
            from_state: transition.from.to_string(),
            to_state: transition.to.to_string(),
            reason: transition.reason.to_string(),
            explanation: transition.explanation.as_deref().map(Into::into),
            fields: native_options(fields.map(|(name, value)| match value {
                Value::Duration(time) => (name, Value::Float(time.as_secs_f64())),
                other => (name, other),
            })),
        }
    }
}

impl NativeEvent {
    pub fn new(event: PendingEvent<Cause>, name: &str) -> Self {
        let log_line = event
            .log_line(name)
            .map(|(level, text)| NativeLogLine { is_warning: level == LogLevel::Warning, text });
        let (change, cause) = match event {
            PendingEvent::Changed { transition, cause } => {
                (Some(NativeChange::new(&transition, name)), cause)
            }
            PendingEvent::Failed { cause } => (None, cause),
            PendingEvent::GuardedTwice | PendingEvent::Forked => (None, None),
        };
        Self { log_line, change, cause: cause.unwrap_or(0) }
    }
}
