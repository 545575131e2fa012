//! Summing up a short run of results.

use crate::clock::{MILLISECOND, Nanos};

/// A window has at least this many results, and lasts at least as long as a call.
const FEWEST_RESULTS: u32 = 16;
const SHORTEST_WINDOW: Nanos = 20 * MILLISECOND;
/// A share of timeouts and throttling that is this much above the usual is a sign of overload.
pub(super) const TOO_MANY_DROPS: f64 = 0.1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::machine) enum End {
    Success,
    Failure,
    Throttled,
}

#[derive(Debug, Default)]
pub(super) struct Window {
    pub began: Nanos,
    pub successes: u32,
    /// Logarithms, so that a few very slow calls move the mean little.
    pub latency_logs: f64,
    pub log_squares: f64,
    pub timeouts: u32,
    pub timeout_sum: f64,
    pub throttled: u32,
    pub peak: usize,
    pub has_rejected: bool,
}

/// What a window came to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reading {
    /// None if nothing succeeded.
    pub latency: Option<f64>,
    /// By what factor that may be off by luck.
    pub noise: f64,
    pub drops: f64,
    /// There were more of those than luck explains.
    pub is_dropping: bool,
    /// Successes for each nanosecond.
    pub rate: f64,
    /// The calls in flight at its end, or at its peak while there is a limit.
    pub in_flight: f64,
}

impl Window {
    /// Says whether the window is now complete. `baseline` is the latency with no queue.
    pub fn add(&mut self, end: End, latency: Nanos, baseline: Option<f64>, now: Nanos) -> bool {
        let latency = latency.max(1) as f64;
        match end {
            End::Success => {
                self.successes += 1;
                let log = latency.ln();
                (self.latency_logs, self.log_squares) =
                    (self.latency_logs + log, self.log_squares + log * log);
            }
            End::Throttled => self.throttled += 1,
            End::Failure if latency >= baseline.map_or(1e8, |it| 2.0 * it) => {
                self.timeouts += 1;
                self.timeout_sum += latency;
            }
            // A quick error says nothing about a queue.
            End::Failure => return false,
        }
        let results = self.successes + self.timeouts + self.throttled;
        let shortest = (latency / 2.0).max(baseline.unwrap_or(latency)) as Nanos;
        // A small share of drops takes more results to measure.
        let has_some_drops = (1..results / 2).contains(&(results - self.successes));
        let fewest = FEWEST_RESULTS * if has_some_drops { 4 } else { 1 };
        results >= fewest && now - self.began >= shortest.max(SHORTEST_WINDOW)
    }

    /// `usual` is the share of drops that is nothing new.
    pub fn reading(&self, usual: f64, in_flight: usize, now: Nanos) -> Reading {
        let (successes, drops) =
            (f64::from(self.successes), f64::from(self.timeouts + self.throttled));
        let results = drops + successes;
        let luck = 2.5 * (usual.max(0.05) / results).sqrt();
        let mean = self.latency_logs / successes;
        let variance = (self.log_squares / successes - mean * mean).max(0.0);
        Reading {
            noise: (2.0 * (variance / successes.max(1.0)).sqrt()).exp(),
            is_dropping: drops / results >= usual + luck.max(TOO_MANY_DROPS),
            rate: successes / (now - self.began) as f64,
            latency: (successes > 0.0).then(|| mean.exp()),
            drops: drops / results,
            in_flight: in_flight as f64,
        }
    }
}
