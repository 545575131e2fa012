use std::sync::Arc;
use std::time::Duration;

use crate::explanation::Explanation;
use crate::state::{RejectReason, State};

/// A breaker's counters at one moment. Totals are exact under threads.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The state at that moment.
    pub state: State,
    /// Calls ever reported as successes.
    pub successes: u64,
    /// Calls ever reported as failures.
    pub failures: u64,
    /// Calls ever reported as ignored, or dropped unreported.
    pub ignored: u64,
    /// Calls ever rejected, including those that `shadow` let run.
    pub rejected: u64,
    /// Calls that ever outlasted `slow_call`.
    pub slow: u64,
    /// How often the state has changed to open.
    pub opened: u64,
    /// Failures in a row, now.
    pub streak: u64,
    /// Results in the window, now. Zero without `failure_rate`.
    pub window_calls: u64,
    /// Failures in the window, now.
    pub window_failures: u64,
    /// The most calls that may be in flight, now. None without `max_concurrent`, and while `auto`
    /// sees no need for a limit.
    pub limit: Option<u32>,
    /// Calls in flight, now. Zero without `max_concurrent`.
    pub in_flight: u64,
    /// The time until half-open, while the circuit is open.
    pub retry_after: Option<Duration>,
    /// The time since the circuit left `closed`. Alert on this, since an outage alternates
    /// between open and half-open.
    pub unhealthy_for: Duration,
    /// Why it opened, until it has closed again.
    pub explanation: Option<Arc<Explanation>>,
    pub(crate) rejections: [u64; RejectReason::ALL.len()],
}

impl Stats {
    /// The part of [`rejected`](Self::rejected) that had this reason.
    pub fn rejected_by_reason(&self, reason: RejectReason) -> u64 {
        self.rejections[reason as usize]
    }
}
