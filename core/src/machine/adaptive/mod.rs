//! The default rule: what it learns from traffic, and what it concludes. `docs/how-it-decides.md`
//! gives it in words.
//!
//! Most calls are only counted, in batches. So nothing here depends on the order of admissions
//! and successes between two samples, unless [`Adaptive::must_see_each_call`].

mod outage;
mod samples;

use crate::clock::{MILLISECOND, Nanos, SECOND};
use crate::ticket::Serial;
use outage::Outage;
pub(super) use outage::Verdict;
pub(crate) use samples::LONGEST_STRIDE;
use samples::{Sample, Samples};

/// The breaker knows its service after this many successes, spread over `LEARNING_TAKES`.
const LEARNING_NEEDS: u64 = 20;
const LEARNING_TAKES: Nanos = 10 * SECOND;
/// How long a new breaker waits for the calls in flight before it opens.
pub(super) const LONGEST_DELAY: Nanos = SECOND;

/// Fewer bad calls than this never open the circuit.
const FEWEST: u64 = 5;
/// From this streak on, a failure can change what the fast path may do.
pub(super) const NEAR_A_VERDICT: u64 = FEWEST - 1;
const MOST_FAILURES_NEEDED: u64 = 50;
/// Each costs its caller a wait, so bad luck is given less room.
const MOST_HUNG_NEEDED: u64 = 10;
/// A streak must be this many times the longest that the service has lately recovered from.
const BAD_LUCK_MARGIN: u64 = 3;
/// That record is halved after each so many successes.
const RECORD_HALF_LIFE: u64 = 100;

/// How long failures must go on. A pause between two of them counts for at most `LONGEST_PAUSE`,
/// so that two bursts are not taken for one long failure.
const FAILING_FOR: Nanos = 1500 * MILLISECOND;
const LONGEST_PAUSE: Nanos = 500 * MILLISECOND;

/// By how many the overdue samples must outnumber the others, for a hang among successes.
const OVERDUE_LEAD: u8 = 8;
/// By how many calls it must pass two thirds, which a few calls may do by luck.
const SPARE_CALLS: u64 = 10;
/// The probes that must pass after such a hang, since one may well pass by luck.
const PROBES_AMONG_SUCCESSES: u32 = 3;
/// A probe that blocked the only caller keeps the circuit open for this many times as long.
const LONE_CALLER_REST: u64 = 3;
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

/// Counting and sampling.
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

    /// Stops timing a call. Says whether its answer shows that the last verdict was wrong.
    pub fn end_sample(
        &mut self,
        (serial, is_probe): (Serial, bool),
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
            SampleEnd::Answered => {}
            SampleEnd::Failed => self.longest_wait = self.longest_wait.max(now - sample.start),
            SampleEnd::Ignored => {
                if let Some(silence) = self.silence.as_mut().filter(|it| serial >= it.first) {
                    silence.overdue = silence.overdue.saturating_sub(was_overdue.into());
                }
            }
        }
        if end != SampleEnd::Answered {
            return false;
        }

        let is_evidence =
            self.evidence_from.is_some_and(|from| (from..generation).contains(&serial));
        self.samples.learn(&sample, now, is_evidence && was_overdue);
        if self.learning_ends == 0 {
            self.learning_ends = sample.start + LEARNING_TAKES;
        }
        self.has_learnt_for_long |= now >= self.learning_ends;
        if serial > generation {
            self.silence = None;
        }
        let was_failing = self.verdict() == Some(Verdict::Failing);
        is_evidence && (was_overdue || (was_failing && !is_probe))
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

/// Opening.
impl Adaptive {
    /// After a failure has been added to `streak`. It reads the clock only near a verdict.
    #[inline]
    pub fn judge_failure(&mut self, streak: u64, now: impl Fn() -> Nanos) -> Option<Verdict> {
        let at = self.samples.recent_time();
        let failing = self.failing.get_or_insert(Failing { last_at: at, lasted: 0 });
        failing.lasted += (at - failing.last_at).min(LONGEST_PAUSE);
        failing.last_at = at;
        let lasted = failing.lasted;
        if streak >= NEAR_A_VERDICT {
            // A caller that blocks may make very few more calls, so the next must be sampled.
            self.samples.stride_log = 0;
        }
        if streak < FEWEST { None } else { self.judge_streak(streak, lasted, now) }
    }

    #[inline(never)]
    fn judge_streak(
        &mut self,
        streak: u64,
        lasted: Nanos,
        now: impl Fn() -> Nanos,
    ) -> Option<Verdict> {
        // Errors often come back sooner than answers, which may yet end the streak.
        if !self.knows_its_service() {
            if self.admitted.saturating_sub(self.ended) <= streak {
                return Some(Verdict::FiveInARow);
            }
            if self.opens_at == 0 {
                self.opens_at = now() + LONGEST_DELAY;
            }
            return None;
        }
        let answers_may_come = |silence: &Silence| {
            self.calls_in(silence) > 2 * streak
                && now() < silence.since + self.samples.usual_latency
        };
        let is_failing = lasted >= FAILING_FOR
            && streak >= self.needed(MOST_FAILURES_NEEDED)
            && !self.silence.as_deref().is_some_and(answers_may_come);
        self.judge_silence(streak).or(is_failing.then_some(Verdict::Failing))
    }

    /// Overdue samples began at clearly different times, so each is an event of its own. Workers
    /// that block have few of those before they are all stuck, so their failures make up the rest.
    fn judge_silence(&self, streak: u64) -> Option<Verdict> {
        let silence = self.silence.as_ref().filter(|_| self.knows_its_service())?;
        let events = u64::from(silence.overdue) + u64::from(silence.follows_failures);
        let is_hung = u64::from(silence.overdue) >= FEWEST || (events >= 2 && streak >= FEWEST);
        (is_hung && self.calls_in(silence) >= self.needed(MOST_HUNG_NEEDED))
            .then_some(Verdict::Hung)
    }

    /// Before a call is sampled. Samples are too few to tell a half from two thirds, so they only
    /// show that calls hang, and the exact counts show how many.
    pub fn judge_backlog(&mut self) -> Option<Verdict> {
        let Backlog { first, .. } = **self.backlog.as_ref().filter(|it| it.lead >= OVERDUE_LEAD)?;
        let [calls, successes] = [self.admitted - first.admitted, self.successes - first.successes];
        if calls < 3 * successes || !self.knows_its_service() {
            self.backlog = None;
        }
        (self.backlog.is_some() && calls >= 3 * successes + SPARE_CALLS)
            .then_some(Verdict::MostlyHung)
    }

    /// The next moment at which time alone changes anything.
    #[inline]
    pub fn next_deadline(&self) -> Option<Nanos> {
        let overdue = self.samples.next_due().map(|sample| self.samples.deadline(sample));
        overdue.into_iter().chain((self.opens_at > 0).then_some(self.opens_at)).min()
    }

    /// Applies what [`next_deadline`](Self::next_deadline) stood for. A verdict means something
    /// only while the circuit is closed.
    pub fn pass_deadline(&mut self, at: Nanos, generation: Serial, streak: u64) -> Option<Verdict> {
        if at == self.opens_at {
            self.opens_at = 0;
            return Some(Verdict::FiveInARow);
        }
        let first = *self.samples.next_due()?;
        self.samples.mark_next_overdue();
        if first.serial < generation {
            return None;
        }
        let backlog = self.backlog.get_or_insert_with(|| Box::new(Backlog { first, lead: 0 }));
        backlog.lead = backlog.lead.saturating_add(1);
        let silence = self.silence.as_mut().filter(|silence| first.serial >= silence.first)?;
        silence.overdue = silence.overdue.saturating_add(1);
        self.judge_silence(streak)
    }
}

/// Recovering.
impl Adaptive {
    /// Before the circuit opens on a verdict. `calls` is the breaker's count of all calls.
    pub fn begin_outage(&mut self, verdict: Verdict, at: Nanos, calls: u64) {
        let silence = self.silence.as_ref().map(|silence| (silence.first, silence.since));
        let (first, began) = match verdict {
            Verdict::FiveInARow => (None, at),
            Verdict::Failing => (silence.map(|it| it.0), at.saturating_sub(FAILING_FOR)),
            Verdict::Hung => silence.map_or((None, at), |(first, since)| (Some(first), since)),
            Verdict::MostlyHung => self
                .backlog
                .as_ref()
                .map_or((None, at), |it| (Some(it.first.serial), it.first.start)),
        };
        self.evidence_from = first;
        let calls_before =
            calls.saturating_sub(self.silence.as_ref().map_or(0, |it| self.calls_in(it)));
        let outage = Outage { verdict: Some(verdict), began, calls_before, streams_break: false };
        self.outage = self.knows_its_service().then(|| Box::new(outage));
    }

    /// After any transition. `keeps_verdict` is false if something else than the rule or its
    /// probes caused it.
    pub fn enter(&mut self, is_closed: bool, keeps_verdict: bool, at: Nanos, calls: u64) {
        (self.ended, self.opens_at) = (self.admitted, 0);
        (self.failing, self.silence, self.backlog) = (None, None, None);
        if !keeps_verdict {
            self.evidence_from = None;
        }
        if is_closed {
            (self.outage, self.longest_wait) = (None, 0);
        } else if self.outage.is_none() && self.knows_its_service() {
            let outage =
                Outage { verdict: None, began: at, calls_before: calls, streams_break: false };
            self.outage = Some(Box::new(outage));
        }
    }

    /// After a failure has opened the circuit.
    pub fn note_cause(&mut self, had_answered: bool) {
        if let Some(outage) = &mut self.outage {
            outage.streams_break = had_answered;
        }
    }

    /// Whether a probe's first item proves nothing, since the last stream broke after its own.
    pub fn streams_break(&self) -> bool {
        self.outage.as_ref().is_some_and(|outage| outage.streams_break)
    }

    pub fn probes(&self) -> Option<u32> {
        (self.verdict() == Some(Verdict::MostlyHung)).then_some(PROBES_AMONG_SUCCESSES)
    }

    /// When a probe of this generation became overdue, if one has. It is then evidence too.
    pub fn overdue_probe(&mut self, generation: Serial) -> Option<Nanos> {
        let probe = self.samples.overdue_from(generation).filter(|_| self.outage.is_some())?;
        self.evidence_from.get_or_insert(probe.serial);
        Some(self.samples.deadline(probe))
    }

    /// None for a new breaker. `may_grow_on` lifts the usual limit on its growth.
    pub fn period(
        &self,
        at: Nanos,
        calls: u64,
        lone_caller: bool,
        may_grow_on: bool,
    ) -> Option<Nanos> {
        if !self.knows_its_service() {
            return None;
        }
        let hung = self.evidence_from.and_then(|first| self.samples.overdue_from(first));
        let wait = self.longest_wait.max(hung.map_or(0, |call| at.saturating_sub(call.start)));
        let period = self.outage.as_ref().map_or(0, |outage| outage.period(at, calls, wait));
        let period = if may_grow_on { period } else { period.min(outage::LONGEST_GROWTH) };
        let rest = LONE_CALLER_REST.saturating_mul(self.longest_wait) * u64::from(lone_caller);
        Some(period.max(rest))
    }

    fn verdict(&self) -> Option<Verdict> {
        self.outage.as_ref()?.verdict
    }
}
