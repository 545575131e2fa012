//! Finding `max_concurrent`. `docs/how-it-decides.md` gives it in words.
//!
//! A service that is offered too much queues it, so its latency grows with the calls in flight.
//! The limit is kept where that queue is short. Whether latency is a queue's or the service's own
//! is found by trying: only a queue's falls when the limit does.

mod window;

use crate::clock::{Nanos, SECOND};
pub(super) use window::End;
use window::{Reading, TOO_MANY_DROPS, Window};

/// Fewer calls in flight than this are never taken for an overload.
const FEWEST_IN_FLIGHT: usize = 8;
/// The limit aims at this many times the calls that the service works on at once, and `SPARE` more.
const HEADROOM: f64 = 1.15;
const SPARE: f64 = 2.0;
/// A trial lowers the limit to this share, once in this many windows and no more often than this.
const TRIAL_SHARE: f64 = 0.65;
const TRIAL_GAP: (u32, Nanos) = (20, 10 * SECOND);
const MOST_RISE_BY_TRIALS: f64 = 1.6;
/// The latency that it takes for the service's own is at most this share of the callers' timeout.
const SHARE_OF_TIMEOUT: f64 = 0.45;
/// The limit is lifted when it has rejected nothing for this long.
const LIFTED_AFTER: Nanos = 10 * SECOND;
const STALLED_AFTER: Nanos = 2 * SECOND;

/// After a limit has been lowered, the first results still tell of the old queue, and the next
/// are only the quickest calls'.
#[derive(Clone, Copy, Debug)]
enum Settling {
    Draining,
    DrainedAt(Nanos),
    Until(Nanos),
}

#[derive(Debug)]
struct Limit {
    /// It has been seen to shorten a queue.
    has_helped: bool,
    calls: f64,
    settling: Settling,
    rejected_at: Nanos,
    /// What was read before the limit began to fall.
    before_fall: Option<Reading>,
    /// During a trial, the limit to go back to.
    resumes: Option<f64>,
    /// The windows and the moment after which the next trial is due.
    trial_in: (u32, Nanos),
}

#[derive(Debug, Default)]
pub(super) struct Limiter {
    window: Window,
    limit: Option<Limit>,
    /// The service's latency with no queue, in nanoseconds.
    baseline: Option<f64>,
    /// What that was before any trial raised it.
    trials_baseline: Option<f64>,
    /// The share of timeouts and throttling that no limit takes away.
    usual_drops: f64,
    timeout: Option<f64>,
    last: Option<Reading>,
    /// When a call last ended.
    ended_at: Nanos,
    /// For how many windows in a row the latency and the calls in flight have both grown.
    growing: u8,
}

impl Limiter {
    pub fn limit(&self) -> Option<u32> {
        self.limit.as_ref().map(|limit| limit.calls.round() as u32)
    }

    pub fn admits(&mut self, in_flight: usize, now: impl FnOnce() -> Nanos) -> bool {
        let admits = self.limit().is_none_or(|limit| in_flight < limit as usize)
            || self.gives_way(in_flight, now());
        self.window.has_rejected |= !admits;
        self.window.peak = self.window.peak.max(in_flight + usize::from(admits));
        admits
    }

    /// For a call that is over the limit. A limit must not outlive its overload, nor be filled by
    /// calls that last, such as streams, since it would then never get another result.
    fn gives_way(&mut self, in_flight: usize, now: Nanos) -> bool {
        let Some(limit) = &mut self.limit else { return true };
        let latency = self.last.and_then(|last| last.latency).or(self.timeout).unwrap_or(0.0);
        if now - std::mem::replace(&mut limit.rejected_at, now) >= LIFTED_AFTER {
            self.limit = None;
        } else if now - self.ended_at >= STALLED_AFTER.max(4 * latency as Nanos) {
            (limit.calls, self.ended_at) = (limit.calls + in_flight as f64, now);
        } else {
            return false;
        }
        true
    }

    /// `in_flight` counts this call too.
    pub fn record(&mut self, end: End, start: Nanos, now: Nanos, in_flight: usize) {
        self.ended_at = now;
        if let Some(Limit { calls, settling, .. }) = &mut self.limit {
            *settling = match *settling {
                Settling::Draining if in_flight as f64 <= *calls + 1.0 => Settling::DrainedAt(now),
                Settling::DrainedAt(at) if start >= at => Settling::Until(now + (now - start)),
                unchanged => unchanged,
            };
            if !matches!(*settling, Settling::Until(at) if at <= now) {
                (self.window.began, self.window.peak) = (now, 0);
                return;
            }
        }
        if self.window.add(end, now - start, self.baseline, now) {
            self.end_window(now, in_flight);
        }
    }

    #[cold]
    fn end_window(&mut self, now: Nanos, in_flight: usize) {
        let window =
            std::mem::replace(&mut self.window, Window { began: now, ..Window::default() });
        let in_flight = if self.limit.is_some() { window.peak } else { in_flight };
        let reading = window.reading(self.usual_drops, in_flight, now);
        if reading.is_dropping && window.timeouts > window.throttled {
            self.timeout = Some(window.timeout_sum / f64::from(window.timeouts));
        }
        match self.limit.take() {
            None => self.watch(reading, now),
            Some(limit) => {
                let is_needed = now - limit.rejected_at < LIFTED_AFTER;
                self.limit = is_needed
                    .then(|| self.adjust(limit, reading, window.has_rejected, now))
                    .flatten();
            }
        }
        self.last = Some(reading);
    }

    /// While there is no limit.
    fn watch(&mut self, reading: Reading, now: Nanos) {
        if self.is_overloaded(&reading) {
            let rate = reading.rate.max(self.last.map_or(0.0, |last| last.rate));
            let working = rate * self.baseline.unwrap_or(0.0);
            let [fewest, most] = [1.0 / 16.0, TRIAL_SHARE].map(|share| share * reading.in_flight);
            (self.growing, self.trials_baseline) = (0, self.baseline);
            self.limit = Some(Limit {
                has_helped: false,
                calls: (working * HEADROOM).clamp(fewest, most) + SPARE,
                settling: Settling::Draining,
                rejected_at: now,
                before_fall: Some(reading),
                resumes: None,
                trial_in: (3, now),
            });
        } else if let Some(latency) = reading.latency {
            // It rises slowly, so that a queue that builds up slowly is not taken for the usual.
            let follow = |old: f64| match latency / old {
                change if change * reading.noise < 0.5 => latency,
                change => old * change.powf(if change < 1.0 { 0.2 } else { 0.02 }),
            };
            self.baseline = Some(self.baseline.map_or(latency, follow));
            self.usual_drops += (reading.drops - self.usual_drops) * 0.02;
        }
    }

    /// A service that has only become slower stalls for a moment, and then shows one step in its
    /// latency. A queue keeps growing, while answers come as fast as ever.
    fn is_overloaded(&mut self, reading: &Reading) -> bool {
        let Some(last) = self.last else { return false };
        let has_grown = |times: f64| {
            reading.latency > last.latency.map(|it| times * it)
                && reading.in_flight > times * last.in_flight
        };
        self.growing = if has_grown(1.08) { self.growing.saturating_add(1) } else { 0 };
        let is_plain = has_grown(1.4) && reading.noise < 1.25 && reading.rate > 0.7 * last.rate;
        let is_queueing =
            (self.growing >= 3 || is_plain) && self.slowdown(reading) >= 2.0 * reading.noise;
        let is_dropping = reading.is_dropping
            && (last.is_dropping || self.slowdown(reading) >= 2.0 * reading.noise);
        (is_queueing || is_dropping) && reading.in_flight >= FEWEST_IN_FLIGHT as f64
    }

    /// How many times the service's own latency the calls took.
    fn slowdown(&self, reading: &Reading) -> f64 {
        let most = self.timeout.map(|timeout| timeout * SHARE_OF_TIMEOUT);
        let baseline = self.baseline.into_iter().chain(most).reduce(f64::min);
        reading.latency.or(self.timeout).zip(baseline).map_or(1.0, |(latency, own)| latency / own)
    }

    /// Learns from a fall in the calls in flight, and says whether that fall was of any use.
    fn learn(&mut self, before: &Reading, after: &Reading, is_trial: bool) -> bool {
        let usual = self.usual_drops;
        let is_as_slow = after.latency.zip(before.latency).is_some_and(|(it, was)| it > 0.82 * was);
        let drops_less = match before.is_dropping {
            true => after.drops - usual < 0.8 * (before.drops - usual),
            false => after.drops < usual / 3.0 && usual > 2.0 * TOO_MANY_DROPS,
        };
        // Other clients may be keeping the queue full.
        let is_timing_out =
            self.timeout.is_some_and(|it| after.latency.is_none_or(|latency| latency > 0.7 * it));
        if is_as_slow && !drops_less && !is_timing_out {
            // A trial by one client of many changes nothing even if there is a queue, so its word
            // must not raise the baseline again and again.
            let most = self.trials_baseline.filter(|_| is_trial).map(|it| it * MOST_RISE_BY_TRIALS);
            self.baseline = after.latency.into_iter().chain(most).reduce(f64::min);
            if !is_trial {
                self.trials_baseline = self.baseline;
            }
            self.usual_drops = after.drops.max(usual);
            return false;
        }
        self.baseline = self.baseline.into_iter().chain(after.latency).reduce(f64::min);
        if drops_less && !before.is_dropping {
            self.usual_drops = after.drops;
        }
        true
    }

    /// The next limit, or none if it has never helped.
    fn adjust(
        &mut self,
        mut limit: Limit,
        reading: Reading,
        was_reached: bool,
        now: Nanos,
    ) -> Option<Limit> {
        let (old, baseline, resumes) = (limit.calls, self.baseline, limit.resumes.take());
        let has_fallen =
            |it: &mut Reading| resumes.is_some() || reading.in_flight <= 0.7 * it.in_flight;
        let before = limit.before_fall.take_if(has_fallen);
        let has_helped =
            before.is_some_and(|before| self.learn(&before, &reading, resumes.is_some()));
        limit.has_helped |= has_helped;
        match (before, resumes) {
            (Some(_), _) if !limit.has_helped && self.slowdown(&reading) < 1.5 => return None,
            // There was a queue in what it took for the service's own latency, and may be more.
            (_, Some(_)) if self.baseline < baseline.map(|it| 0.85 * it) => {
                limit.trial_in = (2, now)
            }
            (_, Some(calls)) => {
                (limit.calls, limit.trial_in) = (calls, (TRIAL_GAP.0, now + TRIAL_GAP.1))
            }
            (Some(before), None) if !has_helped => limit.calls = before.in_flight,
            _ => {
                limit.calls =
                    self.next_limit(old, &reading).min(if was_reached { f64::MAX } else { old });
                limit.before_fall =
                    limit.before_fall.or(Some(reading)).filter(|it| limit.calls < it.in_flight);
                limit.trial_in.0 = limit.trial_in.0.saturating_sub(1);
                if was_reached
                    && limit.trial_in.0 == 0
                    && now >= limit.trial_in.1
                    && limit.calls > 0.85 * old
                {
                    (limit.resumes, limit.before_fall) = (Some(limit.calls), Some(reading));
                    limit.calls = (old * TRIAL_SHARE).max(1.0);
                }
            }
        }
        if limit.calls < 0.85 * old {
            limit.settling = Settling::Draining;
        }
        Some(limit)
    }

    fn next_limit(&self, limit: f64, reading: &Reading) -> f64 {
        let by_latency = (HEADROOM / self.slowdown(reading)).clamp(0.25, 2.0) * limit + SPARE;
        let drops = reading.drops - self.usual_drops;
        let wanted =
            if drops > 0.0 { by_latency.min((1.1 - drops) * limit + 1.0) } else { by_latency };
        // Near the mark it goes only halfway, since each reading is noisy.
        if wanted < 0.6 * limit { wanted } else { (limit + wanted) / 2.0 }
    }
}

#[cfg(test)]
mod tests;
