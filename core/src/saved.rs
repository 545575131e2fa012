//! The text that carries a breaker's state from one process to another.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::clock::{Nanos, nanos, wall_time};
use crate::machine::Snapshot;
use crate::options::MAX_SPAN;
use crate::state::State;

const VERSION: u64 = 1;
const MAX_BYTES: usize = 4096;

#[derive(Deserialize)]
#[serde(expecting = "an object with a version")]
struct Header {
    version: u64,
}

#[derive(Serialize, Deserialize)]
struct Document {
    version: u64,
    state: State,
    time_left_ns: Nanos,
    streak: u32,
    doublings: u32,
    saved_at_ms: u64,
    /// Between two breakers on manual clocks this stands in for the wall, so that tests do not
    /// depend on how fast they run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    manual_clock_ns: Option<Nanos>,
}

impl Snapshot {
    pub fn to_text(&self, manual_time: Option<Nanos>) -> String {
        let document = Document {
            version: VERSION,
            state: self.state,
            time_left_ns: self.time_left,
            streak: self.streak,
            doublings: self.doublings,
            saved_at_ms: wall_time().as_millis() as u64,
            manual_clock_ns: manual_time,
        };
        // Only a failing writer or a map with odd keys is an error, and there is neither.
        serde_json::to_string(&document).unwrap_or_default()
    }

    pub fn from_text(text: &str, manual_time: Option<Nanos>) -> Result<Self, RestoreError> {
        let refuse = |cause: String| Err(RestoreError(cause));
        if text.len() > MAX_BYTES {
            return refuse(format!(
                "it is {} bytes long, and the limit is {MAX_BYTES}",
                text.len()
            ));
        }
        let text = text.trim_start_matches('\u{feff}');
        let Header { version } = parse(text)?;
        if version != VERSION {
            return refuse(format!("it has version {version}, and this release reads {VERSION}"));
        }
        let saved: Document = parse(text)?;
        if saved.time_left_ns > MAX_SPAN {
            return refuse(format!("time_left_ns is over 365 days: {}", saved.time_left_ns));
        }
        // Saturating, so a clock that is behind the saver's never lengthens the time left.
        let passed = match (manual_time, saved.manual_clock_ns) {
            (Some(now), Some(then)) => now.saturating_sub(then),
            _ => nanos(wall_time().saturating_sub(Duration::from_millis(saved.saved_at_ms))),
        };
        Ok(Self {
            state: saved.state,
            time_left: saved.time_left_ns.saturating_sub(passed),
            streak: saved.streak,
            doublings: saved.doublings,
        })
    }
}

fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, RestoreError> {
    serde_json::from_str(text).map_err(|error| RestoreError(error.to_string()))
}

/// Text that is not a breaker's exported state. The breaker is unchanged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RestoreError(String);

impl fmt::Display for RestoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot restore the saved state: {}", self.0)
    }
}

impl std::error::Error for RestoreError {}
