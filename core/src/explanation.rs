//! Why a circuit is open, in numbers and in words.

use std::fmt;
use std::time::Duration;

use crate::state::Rule;
use crate::verdict::{self, Family};

/// How much of a name is kept.
const LONGEST_NAME: usize = 100;

/// The evidence on which a circuit opened. It prints as a sentence, such as `41 calls failed in a
/// row over 1.5 s, the last with OperationalError (SQLSTATE 08006)`.
///
/// It never holds an error's message, since that can hold secrets.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "redis", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Explanation {
    /// What kind of evidence it was.
    pub rule: Rule,
    /// The calls that failed or got no answer.
    pub failures: u64,
    /// The calls that those were among.
    pub calls: u64,
    /// The time that they covered. It is zero if they were not timed, as in a window of calls.
    pub lasted: Duration,
    /// The probes that have failed since.
    pub failed_probes: u32,
    /// The latest failure that had an error or a status.
    pub last_failure: Option<Failure>,
    /// How many processes' calls these were. It is above 1 only in a fleet.
    pub processes: u32,
    /// The host and process id of the fleet's member that saw this, if that was another process.
    pub seen_by: Option<String>,
}

/// What can safely be said of a failure.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "redis", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Failure {
    /// The name of the error's type. A call that outlasted `slow_call` has `SlowCall`.
    pub error_type: Option<String>,
    /// The error's code, such as `SQLSTATE 08006`, `gRPC UNAVAILABLE` or `ECONNREFUSED`.
    pub code: Option<String>,
    /// The HTTP status.
    pub status: Option<u16>,
}

impl Explanation {
    pub(crate) fn new(rule: Rule, failures: u64, calls: u64, lasted: Duration) -> Self {
        let (failed_probes, last_failure, processes, seen_by) = (0, None, 1, None);
        Self { rule, failures, calls, lasted, failed_probes, last_failure, processes, seen_by }
    }

    pub(crate) fn bare(rule: Rule) -> Self {
        Self::new(rule, 0, 0, Duration::ZERO)
    }

    /// For one that was read from a store, which anyone may have written to.
    #[cfg(feature = "redis")]
    pub(crate) fn make_printable(&mut self) {
        let failure =
            self.last_failure.iter_mut().flat_map(|it| [&mut it.error_type, &mut it.code]);
        for text in failure.chain([&mut self.seen_by]).flatten() {
            *text = printable(text);
        }
    }
}

impl Failure {
    /// From what a host has found. `family`, `code` and `status` are as for its lookups, and an
    /// empty name or a zero status means none. Only what is a code is kept of `code`.
    #[doc(hidden)]
    pub fn new(error_type: &str, family: u32, code: &str, status: u16) -> Self {
        Self {
            error_type: Some(printable(error_type)).filter(|name| !name.is_empty()),
            code: Family::ALL.get(family as usize).and_then(|&it| verdict::code_name(it, code)),
            status: Some(status).filter(|status| (100..600).contains(status)),
        }
    }

    pub(crate) fn slow_call() -> Self {
        Self { error_type: Some("SlowCall".to_owned()), ..Self::default() }
    }
}

/// It cannot break a line, steer a terminal or turn the text around.
fn printable(name: &str) -> String {
    let is_plain = |it: char| it.is_ascii_graphic() || it == ' ' || it.escape_debug().len() == 1;
    name.chars().take(LONGEST_NAME).map(|it| if is_plain(it) { it } else { '?' }).collect()
}

/// A span for people to read: `0.3 s`, `12 s` or `40 ms`.
pub(crate) struct Span(pub Duration);

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let millis = self.0.as_millis() as u64;
        match millis.saturating_add(50) / 100 {
            _ if millis < 100 => write!(f, "{} ms", millis.max(1)),
            tenths if tenths % 10 == 0 => write!(f, "{} s", tenths / 10),
            tenths => write!(f, "{}.{} s", tenths / 10, tenths % 10),
        }
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { failures, calls, processes, .. } = *self;
        match self.rule {
            Rule::Manual => f.write_str("it was opened by hand")?,
            Rule::Restored => f.write_str("it was open in the state that was restored")?,
            // The window is a binding's own, or the member is of a release that does not say.
            _ if calls == 0 => f.write_str("too many calls failed")?,
            Rule::ConsecutiveFailures if calls == 1 => f.write_str("1 call failed")?,
            Rule::ConsecutiveFailures => write!(f, "{calls} calls failed in a row")?,
            Rule::FailureRate => write!(f, "{failures} of the last {calls} calls failed")?,
            Rule::Hang if failures == calls => write!(f, "{calls} calls in a row got no answer")?,
            Rule::Hang => write!(f, "{failures} of the last {calls} calls got no answer")?,
        }
        if processes > 1 {
            write!(f, " in {processes} processes")?;
        }
        if calls > 1 && !self.lasted.is_zero() {
            write!(f, " over {}", Span(self.lasted))?;
        }
        match self.failed_probes {
            0 => {}
            1 => f.write_str(", and 1 probe has failed since")?,
            probes => write!(f, ", and {probes} probes have failed since")?,
        }
        if let Some(failure) = &self.last_failure {
            write!(f, ", the last with {failure}")?;
        }
        self.seen_by.iter().try_for_each(|member| write!(f, ", as seen by {member}"))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = self.status.map(|status| format!("HTTP {status}"));
        let codes = Vec::from_iter([&self.code, &status].into_iter().flatten().map(String::as_str));
        match (&self.error_type, codes.join(", ")) {
            (Some(name), codes) if codes.is_empty() => f.write_str(name),
            (Some(name), codes) => write!(f, "{name} ({codes})"),
            (None, codes) => f.write_str(&codes),
        }
    }
}
