//! The default rule: what it learns from traffic, and what it concludes. `docs/how-it-decides.md`
//! gives it in words.
//!
//! Most calls are only counted, in batches. So nothing here depends on the order of admissions
//! and successes between two samples, unless [`Adaptive::must_see_each_call`].

mod outage;
mod samples;
mod verdict;

use crate::clock::{MILLISECOND, Nanos, SECOND};
use crate::options::MAX_SPAN;
use crate::ticket::Serial;
use outage::Outage;
pub(crate) use samples::LONGEST_STRIDE;
use samples::{Sample, Samples};
pub(super) use verdict::{FAILING_FOR, Verdict};

/// The breaker knows its service after this many successes, spread over `LEARNING_TAKES`.
const LEARNING_NEEDS: u64 = 20;
const LEARNING_TAKES: Nanos = 10 * SECOND;
/// How long a new breaker waits for the calls in flight before it opens.
pub(super) const LONGEST_DELAY: Nanos = SECOND;

/// Fewer bad calls than this never open the circuit.
pub(super) const FEWEST: u64 = 5;
/// From this streak on, a failure can change what the fast path may do.
pub(super) const NEAR_A_VERDICT: u64 = FEWEST - 1;
const MOST_FAILURES_NEEDED: u64 = 50;
/// A streak must be this many times the longest that the service has lately recovered from.
const BAD_LUCK_MARGIN: u64 = 3;
/// That record is halved after each so many successes.
const RECORD_HALF_LIFE: u64 = 100;

/// No cancellation that is quicker than this counts, however quick the service.
const QUICKEST_CANCELLATION: Nanos = 100 * MILLISECOND;

/// The failures since the last success.
#[derive(Debug)]
struct Failing {
    last_at: Nanos,
    lasted: Nanos,
}

/// The calls since the last answer, from the first that was sampled.
#[derive(Debug)]
struct Silence {
    first: Serial,
    since: Nanos,
    /// Take this from the count of admitted calls to get these, with the streak before them.
    base: i64,
    follows_failures: bool,
    sampled: u8,
    overdue: u8,
}

/// A stretch in which more samples were overdue than not.
#[derive(Debug)]
struct Backlog {
    first: Sample,
    lead: u8,
}

/// How a sampled call ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SampleEnd {
    Answered,
    Failed,
    Ignored,
}

#[derive(Debug, Default)]
pub(super) struct Adaptive {
    samples: Samples,
    admitted: u64,
    /// Calls from before the latest transition count as ended.
    ended: u64,
    successes: u64,
    /// When the first sample to answer began, plus `LEARNING_TAKES`. Zero until then.
    learning_ends: Nanos,
    has_learnt_for_long: bool,
    /// The longest streak that ended in a success, and the count of successes then.
    record_streak: u8,
    record_at: u64,

    failing: Option<Failing>,
    /// While a new breaker waits for the calls in flight: when it gives up. Otherwise zero.
    opens_at: Nanos,
    silence: Option<Box<Silence>>,
    backlog: Option<Box<Backlog>>,
    /// The longest that a sample has waited for its failure, since the last success.
    longest_wait: Nanos,

    outage: Option<Box<Outage>>,
    /// The calls from this serial up to the present generation are why the circuit last opened.
    evidence_from: Option<Serial>,
}

impl Adaptive {
    #[inline]
    pub fn knows_its_service(&self) -> bool {
        self.has_learnt_for_long && self.successes >= LEARNING_NEEDS
    }

    /// Whether time alone could open the circuit. Then it matters just when a call succeeds.
    #[inline]
    pub fn must_see_each_call(&self, streak: u64) -> bool {
        let is_near = |silence: &Silence| streak.max(silence.sampled.into()) >= FEWEST;
        self.opens_at > 0 || self.silence.as_deref().is_some_and(is_near)
    }

    /// When the latest sample began, which is a time that takes no look at the clock.
    #[inline]
    pub fn recent_time(&self) -> Nanos {
        self.samples.recent_time()
    }

    pub fn next_sample_at(&self) -> Nanos {
        self.samples.next_at
    }

    /// The fast path may read the clock only once in this many calls. It is a power of two.
    /// While a sample goes unanswered, the callers may be slowing down.
    #[inline]
    pub fn stride(&self) -> u8 {
        if self.silence.is_some() { 1 } else { 1 << self.samples.stride_log }
    }

    #[inline]
    pub fn add_admitted(&mut self, count: u64) {
        self.admitted += count;
    }

    #[inline]
    pub fn add_ended(&mut self, count: u64) {
        self.ended += count;
    }

    pub fn in_flight(&self) -> u64 {
        self.admitted.saturating_sub(self.ended)
    }

    /// Call this before the call is counted as admitted.
    pub fn sample(&mut self, serial: Serial, streak: u64, now: Nanos) {
        let Self { admitted, successes, .. } = *self;
        if self.samples.add(Sample { serial, start: now, admitted, successes }) {
            let silence = self.silence.get_or_insert_with(|| {
                Box::new(Silence {
                    first: serial,
                    since: now,
                    base: admitted as i64 - streak as i64,
                    follows_failures: streak > 0,
                    sampled: 0,
                    overdue: 0,
                })
            });
            silence.sampled = silence.sampled.saturating_add(1);
        }
    }

    /// Stops timing a call. Says whether it has answered after being taken for a hung one.
    pub fn end_sample(
        &mut self,
        serial: Serial,
        end: SampleEnd,
        generation: Serial,
        now: Nanos,
    ) -> bool {
        let Some((sample, was_overdue)) = self.samples.remove(serial) else { return false };
        if let Some(backlog) = self.backlog.as_mut().filter(|_| serial > generation) {
            // An ignored call takes back what it added by being overdue, and says no more.
            backlog.lead -= u8::from(was_overdue == (end == SampleEnd::Ignored));
            self.backlog.take_if(|backlog| backlog.lead == 0);
        }
        match end {
            SampleEnd::Answered => return self.learn_from(&sample, was_overdue, generation, now),
            SampleEnd::Failed => self.longest_wait = self.longest_wait.max(now - sample.start),
            SampleEnd::Ignored => {
                if let Some(silence) = self.silence.as_mut().filter(|it| serial >= it.first) {
                    silence.overdue = silence.overdue.saturating_sub(was_overdue.into());
                }
            }
        }
        false
    }

    /// For a sample that has answered. Says whether it had been taken for a hung call.
    fn learn_from(
        &mut self,
        sample: &Sample,
        was_overdue: bool,
        generation: Serial,
        now: Nanos,
    ) -> bool {
        let is_false_alarm = was_overdue
            && self.evidence_from.is_some_and(|from| (from..generation).contains(&sample.serial));
        self.samples.learn(sample, now, is_false_alarm);
        if self.learning_ends == 0 {
            self.learning_ends = sample.start + LEARNING_TAKES;
        }
        self.has_learnt_for_long |= now >= self.learning_ends;
        if sample.serial > generation {
            self.silence = None;
        }
        is_false_alarm
    }

    #[inline]
    pub fn add_successes(&mut self, count: u64, ended_streak: u64) {
        if ended_streak > 0 && ended_streak >= self.record() {
            self.record_streak = ended_streak.min(MOST_FAILURES_NEEDED) as u8;
            self.record_at = self.successes;
        }
        self.successes += count;
        (self.failing, self.silence, self.opens_at, self.longest_wait) = (None, None, 0, 0);
    }

    /// For a call that ended without adding to the streak, such as a retry or an ignored one.
    pub fn discount(&mut self) {
        if let Some(silence) = &mut self.silence {
            silence.base += 1;
        }
    }

    /// How long a call must have waited for an unexplained cancellation to be a failure.
    pub fn cancel_counts_after(&self) -> Option<Nanos> {
        self.knows_its_service().then(|| self.samples.usual_latency.max(QUICKEST_CANCELLATION))
    }

    /// For a fleet: after how long a call is overdue, and after how long it is taken for a hung
    /// one. With few successes to go by it waits longer, or as long as `others` do.
    pub fn patience(&self, others: Option<Nanos>) -> Option<[Nanos; 2]> {
        let overdue = self.samples.patience(self.samples.recent_time());
        let hung = overdue.saturating_mul(3);
        let waits = match (self.successes, others) {
            _ if self.knows_its_service() => [overdue, hung],
            (FEWEST.., _) => [hung; 2],
            (_, Some(others)) => [hung.max(others); 2],
            (1.., None) => [overdue.saturating_mul(10); 2],
            (0, None) => return None,
        };
        Some(waits.map(|wait| wait.min(MAX_SPAN)))
    }

    pub fn failures_needed(&self) -> u64 {
        if self.knows_its_service() { self.needed(MOST_FAILURES_NEEDED) } else { FEWEST }
    }

    /// The threads that ran them do not exist in a forked child.
    pub fn forget_calls_in_flight(&mut self) {
        self.samples.clear();
        (self.ended, self.silence, self.backlog) = (self.admitted, None, None);
    }

    #[inline]
    fn record(&self) -> u64 {
        let halvings = (self.successes - self.record_at) / RECORD_HALF_LIFE;
        u64::from(self.record_streak) >> halvings.min(63)
    }

    /// How many bad calls in a row are too many to be bad luck.
    fn needed(&self, most: u64) -> u64 {
        (BAD_LUCK_MARGIN * self.record()).clamp(FEWEST, most)
    }

    fn calls_in(&self, silence: &Silence) -> u64 {
        (self.admitted as i64 - silence.base).max(0) as u64
    }
}

#[cfg(test)]
mod tests;
