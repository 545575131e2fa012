//! Why a circuit opened, and what the host must say of a failure for that.

use caudao::host::{self, encoding};
use caudao::{Explanation, Failure};

use crate::direct;
use crate::records::nanos;

/// The evidence on which a circuit opened.
#[derive(uniffi::Record)]
pub struct NativeExplanation {
    /// The sentence.
    text: String,
    rule: String,
    failures: u64,
    calls: u64,
    lasted_nanos: i64,
    failed_probes: u32,
    error_type: Option<String>,
    code: Option<String>,
    status: Option<u16>,
}

impl From<&Explanation> for NativeExplanation {
    fn from(explanation: &Explanation) -> Self {
        let failure = explanation.last_failure.clone().unwrap_or_default();
        Self {
            text: explanation.to_string(),
            rule: explanation.rule.to_string(),
            failures: explanation.failures,
            calls: explanation.calls,
            lasted_nanos: nanos(explanation.lasted),
            failed_probes: explanation.failed_probes,
            error_type: failure.error_type,
            code: failure.code,
            status: failure.status,
        }
    }
}

/// A failure's type, which is empty for a response, and its code and status as for `code_flags`.
#[derive(uniffi::Record)]
pub struct NativeFailure {
    error_type: String,
    family: u32,
    code: String,
    status: u16,
}

impl From<NativeFailure> for Failure {
    fn from(failure: NativeFailure) -> Self {
        Self::new(&failure.error_type, failure.family, &failure.code, failure.status)
    }
}

/// The error message for a rejection that the direct `admit` answered with. `explanation` is the
/// text of a `NativeExplanation`.
#[uniffi::export(default(explanation = None))]
fn rejection_message(
    breaker_name: &str,
    answer: i64,
    explanation: Option<String>,
) -> Option<String> {
    let rejection = encoding::rejection(answer, direct::UNIT)?;
    Some(rejection.message_with(breaker_name, explanation.as_deref()))
}

/// The warning to log, if any, when a fallback has stood in for an error that had these `flags`.
#[uniffi::export]
fn hidden_error_line(breaker_name: &str, flags: u32, error_type: &str) -> Option<String> {
    host::hidden_error_line(breaker_name, flags, error_type)
}

/// Has each type of hidden error logged anew.
#[uniffi::export]
fn forget_hidden_errors() {
    host::forget_hidden_errors();
}
