//! What breakers tell `tracing`.
//!
//! The log has two lines for each outage. Every rejection and change of state is an event of its
//! own too, for the active span. Those are at the level `DEBUG`, or an outage would flood the log.

use tracing::{Level, Value as Field};

use crate::engine::{LogLevel, Rejecter};
use crate::machine::Transition;
use crate::options::{Dialect, Value};
use crate::state::RejectReason;

/// An event with each of a transition's fields. `tracing` needs their names when it compiles.
macro_rules! event {
    ($target:literal, $level:expr, $field:ident, $prefix:tt, $($message:tt)+) => {
        event!(@ $target, $level, $field, $prefix, [$($message)+] breaker from_state to_state reason
            shadow retry_after rule failures calls lasted failed_probes error_type code status
            processes seen_by)
    };
    (@ $target:literal, $level:expr, $field:ident, $prefix:tt, [$($message:tt)+] $($name:ident)+) => {
        tracing::event!(
            target: $target,
            $level,
            $({ concat!($prefix, stringify!($name)) } = $field(stringify!($name)),)+
            $($message)+
        )
    };
}

pub(super) fn changed(name: &str, transition: &Transition, line: Option<(LogLevel, String)>) {
    let fields = transition.fields(name, Dialect::Seconds);
    let field = |wanted: &str| -> Option<Box<dyn Field>> {
        Some(match &fields.iter().find(|(name, _)| name == wanted)?.1 {
            Value::Bool(flag) => Box::new(*flag),
            Value::Int(number) => Box::new(*number),
            Value::Duration(span) => Box::new(span.as_secs_f64()),
            Value::Text(text) => Box::new(text.clone()),
            _ => return None,
        })
    };
    match line {
        Some((LogLevel::Warning, line)) => event!("caudao", Level::WARN, field, "", "{line}"),
        Some((LogLevel::Info, line)) => event!("caudao", Level::INFO, field, "", "{line}"),
        None => {}
    }
    event!("caudao::span", Level::DEBUG, field, "caudao.", "caudao.state_change");
}

#[inline]
pub(super) fn rejected(breaker: &Rejecter, reason: RejectReason) {
    tracing::debug!(
        target: "caudao::span",
        {
            caudao.breaker = breaker.name.as_str(),
            caudao.reason = reason.to_string(),
            caudao.explanation = breaker.explanation.as_ref().map(ToString::to_string),
        },
        "caudao.rejected"
    );
}
