//! How well a breaker decided.

use std::ops::Range;

use super::play::Decisions;
use super::traffic::{Fate, Traffic};

/// Shares are from 0 to 1, and times are in seconds.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub(crate) struct Score {
    /// The share of the calls that would have succeeded that were rejected.
    pub lost: f64,
    /// The time that all callers together waited for a dead service.
    pub wasted: f64,
    /// The share of all calls that were lost, or sent to a dead service.
    pub wrong: f64,
    pub rejected: f64,
    /// From the start of the first trouble, if it opened during that.
    pub to_open: Option<f64>,
    /// From the end of the last trouble, if it ever opened.
    pub to_close: Option<f64>,
}

impl Score {
    pub fn new(traffic: &Traffic, decisions: &Decisions) -> Self {
        let calls = &decisions.calls;
        let of = |fate, sent| calls.iter().filter(move |it| (it.0.fate, it.1) == (fate, sent));
        let [lost, served, doomed] =
            [(Fate::Succeeds, false), (Fate::Succeeds, true), (Fate::Doomed, true)]
                .map(|(fate, sent)| of(fate, sent).count());
        let overlap = |trouble: &Range<f64>| {
            let trouble = trouble.clone();
            let overlaps = move |outage: &&Range<f64>| {
                outage.start < trouble.end + traffic.timeout() && outage.end > trouble.start
            };
            decisions.outages.iter().filter(overlaps)
        };
        let share = |count: usize, of: usize| count as f64 / of.max(1) as f64;
        Self {
            lost: share(lost, lost + served),
            wasted: of(Fate::Doomed, true).fold(0.0, |sum, (call, _)| sum + call.takes),
            wrong: share(lost + doomed, calls.len()),
            rejected: share(calls.iter().filter(|(_, sent)| !sent).count(), calls.len()),
            to_open: traffic.troubles.first().and_then(|first| {
                overlap(first).next().map(|outage| (outage.start - first.start).max(0.0))
            }),
            to_close: traffic.troubles.last().and_then(|last| {
                overlap(last).next_back().map(|outage| (outage.end - last.end).max(0.0))
            }),
        }
    }

    /// Each time is averaged over the runs that have one.
    pub fn mean(scores: &[Self]) -> Self {
        let mean = |value: fn(&Self) -> Option<f64>| {
            let values = Vec::from_iter(scores.iter().filter_map(value));
            (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
        };
        Self {
            lost: mean(|score| Some(score.lost)).unwrap_or(0.0),
            wrong: mean(|score| Some(score.wrong)).unwrap_or(0.0),
            rejected: mean(|score| Some(score.rejected)).unwrap_or(0.0),
            wasted: mean(|score| Some(score.wasted)).unwrap_or(0.0),
            to_open: mean(|score| score.to_open),
            to_close: mean(|score| score.to_close),
        }
    }
}
