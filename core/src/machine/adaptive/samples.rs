//! The few calls that the rule times, and the latency that it learns from them.

use std::collections::VecDeque;

use crate::clock::{MILLISECOND, Nanos, SECOND};
use crate::ticket::Serial;

/// The least time from one sampled call to the next.
const INTERVAL: Nanos = 100 * MILLISECOND;
const MOST_IN_FLIGHT: usize = 256;

/// A call is overdue after this many times the usual latency.
const PATIENCE: u64 = 3;
const LEAST_PATIENCE: Nanos = SECOND;
/// One success raises the usual latency past this by doubling it at most, since the machine may
/// have slept through the call.
const LONG_LATENCY: Nanos = 600 * SECOND;
/// For how long a latency that was taken for a hang, and was none, is not taken for one again.
const FALSE_ALARM_LASTS: Nanos = 900 * SECOND;

/// Between two samples the fast path reads the clock about this often, and at least once in
/// `LONGEST_STRIDE` calls.
const CLOCK_READS_EVERY: Nanos = 10 * MILLISECOND;
pub(crate) const LONGEST_STRIDE: u8 = 16;

/// A sampled call, with the breaker's counts from just before it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sample {
    pub serial: Serial,
    pub start: Nanos,
    pub admitted: u64,
    pub successes: u64,
}

/// The sampled calls that have yet to answer, oldest first.
#[derive(Debug, Default)]
pub(super) struct Samples {
    in_flight: VecDeque<Sample>,
    /// No call is sampled before this.
    pub next_at: Nanos,
    admitted_at_last: u64,
    /// The slowest recent success. It fades by 1/32 with each quicker one.
    pub usual_latency: Nanos,
    false_alarm_latency: Nanos,
    false_alarm_until: Nanos,
    /// How many at the front of `in_flight` have been found overdue.
    overdue: u16,
    /// The fast path may read the clock only once in two to the power of this many calls.
    pub stride_log: u8,
}

impl Samples {
    /// When the latest sample was due. While calls are made, that is the time to a tenth of a
    /// second, for which no clock need be read.
    pub fn recent_time(&self) -> Nanos {
        self.next_at.saturating_sub(INTERVAL)
    }

    /// Says whether there was room for it.
    pub fn add(&mut self, sample: Sample) -> bool {
        let calls = sample.admitted.saturating_sub(self.admitted_at_last);
        let elapsed = sample.start.saturating_sub(self.recent_time()).max(INTERVAL);
        let stride = calls.saturating_mul(CLOCK_READS_EVERY) / elapsed;
        self.stride_log = stride.clamp(1, LONGEST_STRIDE.into()).ilog2() as u8;
        (self.next_at, self.admitted_at_last) = (sample.start + INTERVAL, sample.admitted);

        if self.in_flight.len() == MOST_IN_FLIGHT {
            if self.overdue == 0 {
                return false;
            }
            self.in_flight.pop_front();
            self.overdue -= 1;
        }
        self.in_flight.push_back(sample);
        true
    }

    pub fn get(&self, serial: Serial) -> Option<&Sample> {
        self.in_flight.iter().find(|call| call.serial == serial)
    }

    /// Gives the call, and whether it was overdue.
    pub fn remove(&mut self, serial: Serial) -> Option<(Sample, bool)> {
        let index = self.in_flight.binary_search_by_key(&serial, |call| call.serial).ok()?;
        let (sample, was_overdue) = (self.in_flight.remove(index)?, index < self.overdue.into());
        self.overdue -= u16::from(was_overdue);
        if self.in_flight.is_empty() {
            // An idle breaker keeps no buffer.
            self.clear();
        }
        Some((sample, was_overdue))
    }

    pub fn clear(&mut self) {
        (self.in_flight, self.overdue) = Default::default();
    }

    /// When a call is overdue.
    pub fn deadline(&self, sample: &Sample) -> Nanos {
        sample.start.saturating_add(self.patience(sample.start))
    }

    /// How long a call that began at `start` may take.
    pub fn patience(&self, start: Nanos) -> Nanos {
        let proven = self.false_alarm_latency_at(start);
        let patience = self.usual_latency.saturating_mul(PATIENCE).max(proven + proven / 2);
        // In whole milliseconds, which every language's unit holds exactly.
        (patience - patience % MILLISECOND).max(LEAST_PATIENCE)
    }

    /// The next call to become overdue.
    #[inline]
    pub fn next_due(&self) -> Option<&Sample> {
        self.in_flight.get(self.overdue.into())
    }

    pub fn mark_next_overdue(&mut self) {
        self.overdue += 1;
    }

    /// The oldest overdue call from `first` on.
    pub fn overdue_from(&self, first: Serial) -> Option<&Sample> {
        let index = self.in_flight.partition_point(|call| call.serial < first);
        self.in_flight.get(index).filter(|_| index < self.overdue.into())
    }

    pub fn learn(&mut self, sample: &Sample, now: Nanos, was_false_alarm: bool) {
        let usual = self.usual_latency;
        let latency = (now - sample.start).min(LONG_LATENCY.max(usual.saturating_mul(2)));
        self.usual_latency = latency.max(usual - usual / 32);
        if was_false_alarm {
            self.false_alarm_latency = latency.max(self.false_alarm_latency_at(now));
            self.false_alarm_until = now + FALSE_ALARM_LASTS;
        }
    }

    /// Zero once it is forgotten.
    fn false_alarm_latency_at(&self, at: Nanos) -> Nanos {
        if at < self.false_alarm_until { self.false_alarm_latency } else { 0 }
    }
}
