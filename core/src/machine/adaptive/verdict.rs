//! When the rule opens the circuit.

use std::time::Duration;

use super::{
    Adaptive, Backlog, FEWEST, Failing, LONGEST_DELAY, MOST_FAILURES_NEEDED, NEAR_A_VERDICT,
    Silence,
};
use crate::clock::{MILLISECOND, Nanos};
use crate::explanation::Explanation;
use crate::state::Rule;
use crate::ticket::Serial;

/// A hung call costs its caller a wait, so bad luck is given less room.
const MOST_HUNG_NEEDED: u64 = 10;

/// How long failures must go on. A pause between two of them counts for at most `LONGEST_PAUSE`,
/// so that two bursts are not taken for one long failure.
pub(in crate::machine) const FAILING_FOR: Nanos = 1500 * MILLISECOND;
const LONGEST_PAUSE: Nanos = 500 * MILLISECOND;

/// By how many the overdue samples must outnumber the others, for a hang among successes.
const OVERDUE_LEAD: u8 = 8;
/// By how many calls it must pass two thirds, which a few calls may do by luck.
const SPARE_CALLS: u64 = 10;

/// Why the rule opened the circuit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::machine) enum Verdict {
    /// A new breaker's fifth failure.
    FiveInARow,
    /// Failures that went on.
    Failing,
    /// Calls are overdue, and none answers.
    Hung,
    /// Most calls are overdue, though some answer.
    MostlyHung,
}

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
            if self.in_flight() <= streak {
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

    /// Whether a sample that got no connection has outlasted earlier calls, with nothing answering
    /// for long. Those that only wait for the same pool would have given up before it.
    pub fn is_behind_hung_calls(&self, serial: Serial, now: Nanos) -> bool {
        let (Some(sample), Some(silence)) = (self.samples.get(serial), &self.silence) else {
            return false;
        };
        let times = if self.knows_its_service() { 3 } else { 10 };
        let wait = self.samples.patience(silence.since).saturating_mul(times);
        self.ended < sample.admitted && now - silence.since >= wait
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

    /// What a verdict about overdue calls rests on.
    pub fn hang_evidence(&self, verdict: Verdict, at: Nanos) -> Option<Explanation> {
        let (calls, successes, since) = match verdict {
            Verdict::FiveInARow | Verdict::Failing => return None,
            Verdict::Hung => self.silence.as_ref().map(|it| (self.calls_in(it), 0, it.since))?,
            Verdict::MostlyHung => {
                let first = self.backlog.as_ref()?.first;
                (self.admitted - first.admitted, self.successes - first.successes, first.start)
            }
        };
        let lasted = Duration::from_nanos(at.saturating_sub(since));
        Some(Explanation::new(Rule::Hang, calls.saturating_sub(successes), calls, lasted))
    }

    /// Whether a new breaker has had its failures, and only waits for the calls in flight.
    #[inline]
    pub fn waits_to_open(&self) -> bool {
        self.opens_at > 0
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
