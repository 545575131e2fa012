//! The default rule, written as plainly as possible. It keeps every call and a history of all that
//! has happened, and works each answer out from those. Times are in nanoseconds.

use caudao::{Reason, State};

pub const MILLISECOND: u64 = 1_000_000;
pub const SECOND: u64 = 1000 * MILLISECOND;

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Success,
    Failure,
    Ignored,
}

#[derive(Clone, Copy, PartialEq)]
enum Happened {
    Admitted(usize),
    Overdue(usize),
    /// A sampled call stopped being timed.
    SampleEnded(usize, End),
    Succeeded,
    /// With the start of the latest sample, which is how the rule tells the time of a failure.
    Failed(u64),
    Ignored,
}
use Happened::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    FiveInARow,
    Failing,
    Hung,
    MostlyHung,
}

#[derive(Default)]
struct Call {
    start: u64,
    generation: u32,
    probe: bool,
    sampled: bool,
    timed: bool,
    overdue: bool,
    answered_at: Option<u64>,
    ended: bool,
    passed: bool,
}

struct Outage {
    verdict: Option<Verdict>,
    began: u64,
    calls_before: u64,
    streams_break: bool,
}

#[derive(Default)]
pub struct Naive {
    pub now: u64,
    /// When the period ends. It is in the past while half-open, and none while closed.
    pub open_until: Option<u64>,
    half_open: bool,
    pub events: Vec<(State, State, Reason)>,
    pub verdicts: Vec<Verdict>,
    calls: Vec<Call>,
    generation: u32,
    /// Of this generation.
    history: Vec<Happened>,
    /// Where in the history the last backlog was dismissed.
    dismissed: usize,
    rejected_in_generation: bool,
    /// Calls that have ended or been rejected.
    done: u64,
    /// For each success that was judged, the streak that it ended.
    successes: Vec<u64>,
    /// The start and the end of each sample that answered.
    answers: Vec<(u64, u64)>,
    false_alarm: Option<(u64, u64)>,
    longest_wait: u64,
    opens_at: Option<u64>,
    outage: Option<Outage>,
    evidence_from: Option<usize>,
    silent_generation: Option<u32>,
}

impl Naive {
    pub fn state(&self) -> State {
        match self.open_until {
            None => State::Closed,
            Some(_) if self.half_open => State::HalfOpen,
            Some(_) => State::Open,
        }
    }

    pub fn streak(&self) -> u64 {
        streak_of(&self.history)
    }

    pub fn advance(&mut self, by: u64) {
        let end = self.now + by;
        loop {
            let timed = |call: &Call| call.timed && !call.overdue;
            let due = self.calls.iter().position(timed).map(|call| (self.deadline(call), 1, call));
            let streaming = self.probes().filter(|(_, call)| !call.ended && !call.passed);
            let lasting =
                streaming.filter_map(|(at, call)| Some((call.answered_at? + 30 * SECOND, 3, at)));
            let period = self.open_until.filter(|_| !self.half_open).map(|at| (at, 2, 0));
            let all = lasting.chain(due).chain(period).chain(self.opens_at.map(|at| (at, 0, 0)));
            let Some((at, kind, call)) = all.min().filter(|next| next.0 <= end) else { break };
            self.now = self.now.max(at);
            match kind {
                0 => self.open_on(Verdict::FiveInARow),
                1 => self.become_overdue(call),
                2 => self.go(State::HalfOpen, Reason::OpenElapsed, 0),
                _ => self.pass(call),
            }
        }
        self.now = end;
    }

    pub fn acquire(&mut self) -> Option<usize> {
        let overdue = self.probes().find(|(_, call)| call.timed && call.overdue).map(|it| it.0);
        if let (Some(probe), true) = (overdue, self.outage.is_some()) {
            let now = self.now;
            self.now = self.deadline(probe);
            self.evidence_from.get_or_insert(probe);
            self.rejected_in_generation = true;
            self.open(Reason::ProbeFailed);
            self.advance(now - self.now);
        }
        let last_sample = self.calls.iter().rfind(|call| call.sampled);
        let sample_is_due = last_sample.is_none_or(|call| self.now >= call.start + SECOND / 10);
        if self.state() == State::Closed && sample_is_due {
            self.judge_backlog();
        }
        let holds_slot = |call: &Call| !call.ended && self.now < call.start + 10 * SECOND;
        let probing = self.probes().filter(|(_, call)| call.passed || holds_slot(call)).count();
        if self.state() == State::Open || probing >= self.probes_needed() {
            (self.done, self.rejected_in_generation) = (self.done + 1, true);
            return None;
        }
        let (start, generation, probe) = (self.now, self.generation, self.half_open);
        let sampled = probe || sample_is_due;
        self.history.push(Admitted(self.calls.len()));
        self.calls.push(Call {
            start,
            generation,
            probe,
            sampled,
            timed: sampled,
            ..Call::default()
        });
        Some(self.calls.len() - 1)
    }

    pub fn answered(&mut self, call: usize) {
        self.calls[call].answered_at.get_or_insert(self.now);
        self.stop_timing(call, End::Success);
        let streams_break = self.outage.as_ref().is_some_and(|outage| outage.streams_break);
        if self.probes().any(|(probe, _)| probe == call) && !streams_break {
            self.pass(call);
        }
    }

    pub fn report(&mut self, index: usize, end: End) {
        self.done += 1;
        self.stop_timing(index, end);
        let Call { generation, answered_at, .. } = self.calls[index];
        if end == End::Success
            && answered_at.is_none()
            && self.silent_generation == Some(generation)
        {
            self.go(State::Closed, Reason::Adaptive, 0);
        }
        let call = &mut self.calls[index];
        call.ended = true;
        if call.generation != self.generation || call.passed {
            return;
        }
        let had_answered = call.answered_at.is_some();
        match (end, call.probe) {
            (End::Ignored, _) => self.history.push(Ignored),
            (End::Success, true) => self.pass(index),
            (End::Failure, true) => self.open(Reason::ProbeFailed),
            (End::Success, false) => {
                self.successes.push(self.streak());
                self.history.push(Succeeded);
                (self.opens_at, self.longest_wait) = (None, 0);
            }
            (End::Failure, false) => {
                self.history.push(Failed(self.calls.iter().rfind(|it| it.sampled).unwrap().start));
                self.judge_failure();
            }
        }
        if let (Some(outage), End::Failure) = (&mut self.outage, end) {
            outage.streams_break = had_answered;
        }
    }

    pub fn trip(&mut self) {
        (self.evidence_from, self.silent_generation) = (None, None);
        self.go(State::Open, Reason::Manual, 3 * SECOND);
    }

    pub fn cancellation_counts(&self, call: usize) -> bool {
        let least = if self.knows() { self.usual().max(SECOND / 10) } else { SECOND / 2 };
        self.now - self.calls[call].start >= least
    }

    fn knows(&self) -> bool {
        let first = self.answers.first().map_or(0, |answer| answer.0);
        self.successes.len() >= 20 && self.answers.iter().any(|it| it.1 >= first + 10 * SECOND)
    }

    fn usual(&self) -> u64 {
        self.answers.iter().fold(0, |usual, (start, end)| (end - start).max(usual - usual / 32))
    }

    fn deadline(&self, call: usize) -> u64 {
        let start = self.calls[call].start;
        let proven = self.false_alarm.filter(|it| start < it.1).map_or(0, |it| it.0 * 3 / 2);
        start + (3 * self.usual()).max(proven).max(SECOND) / MILLISECOND * MILLISECOND
    }

    fn needed(&self, most: u64) -> u64 {
        let faded = |(streak, at): (u64, usize), now: usize| streak >> ((now - at) / 100).min(63);
        let mut record = (0, 0);
        for (at, &streak) in self.successes.iter().enumerate() {
            if streak > 0 && streak >= faded(record, at) {
                record = (streak.min(50), at);
            }
        }
        (3 * faded(record, self.successes.len())).clamp(5, most)
    }

    fn probes(&self) -> impl Iterator<Item = (usize, &Call)> {
        self.calls.iter().enumerate().filter(|(_, it)| it.probe && it.generation == self.generation)
    }

    fn probes_needed(&self) -> usize {
        if self.verdict() == Some(Verdict::MostlyHung) { 3 } else { 1 }
    }

    fn verdict(&self) -> Option<Verdict> {
        self.outage.as_ref()?.verdict
    }

    /// The first sample since the last answer, the streak before it, and the history from it on.
    fn silence(&self) -> Option<(usize, u64, &[Happened])> {
        let is_answer = |it: &Happened| matches!(it, Succeeded | SampleEnded(_, End::Success));
        let from = self.history.iter().rposition(is_answer).unwrap_or(0);
        (from..self.history.len()).find_map(|at| match self.history[at] {
            Admitted(call) if self.calls[call].sampled => {
                Some((call, streak_of(&self.history[..at]), &self.history[at..]))
            }
            _ => None,
        })
    }

    fn calls_in_silence(&self) -> u64 {
        let Some((_, before, since)) = self.silence() else { return 0 };
        (before + count(since, |it| matches!(it, Admitted(_))))
            .saturating_sub(count(since, |it| it == Ignored))
    }

    fn is_hung(&self) -> bool {
        let Some((first, before, since)) = self.silence() else { return false };
        let counts = |call| call >= first && !since.contains(&SampleEnded(call, End::Ignored));
        let overdue = count(since, |it| matches!(it, Overdue(call) if counts(call)));
        self.knows()
            && self.calls_in_silence() >= self.needed(10)
            && (overdue >= 5 || (overdue + before.min(1) >= 2 && self.streak() >= 5))
    }

    fn judge_failure(&mut self) {
        let streak = self.streak();
        let in_flight =
            self.calls.iter().filter(|it| it.generation == self.generation && !it.ended);
        let failures = self.history.rsplit(|it| *it == Succeeded).next().unwrap().iter();
        let times = Vec::from_iter(
            failures.filter_map(|it| if let Failed(at) = it { Some(at) } else { None }),
        );
        let lasted: u64 = times.windows(2).map(|pair| (pair[1] - pair[0]).min(SECOND / 2)).sum();
        let is_early =
            |(first, ..): (usize, _, _)| self.now < self.calls[first].start + self.usual();
        let may_answer =
            self.calls_in_silence() > 2 * streak && self.silence().is_some_and(is_early);
        if streak < 5 {
        } else if !self.knows() && in_flight.count() as u64 > streak {
            self.opens_at.get_or_insert(self.now + SECOND);
        } else if !self.knows() {
            self.open_on(Verdict::FiveInARow);
        } else if self.is_hung() {
            self.open_on(Verdict::Hung);
        } else if lasted >= 3 * SECOND / 2 && streak >= self.needed(50) && !may_answer {
            self.open_on(Verdict::Failing);
        }
    }

    /// The first call of the stretch in which overdue samples lead, and their lead.
    fn backlog(&self) -> (usize, u64) {
        let (mut first, mut lead) = (0, 0_u64);
        for &happened in &self.history[self.dismissed..] {
            match happened {
                Overdue(call) => (first, lead) = (if lead == 0 { call } else { first }, lead + 1),
                SampleEnded(call, end) if self.calls[call].overdue == (end == End::Ignored) => {
                    lead = lead.saturating_sub(1);
                }
                _ => {}
            }
        }
        (first, lead)
    }

    fn judge_backlog(&mut self) {
        let (first, 8..) = self.backlog() else { return };
        let since =
            &self.history[self.history.iter().position(|it| *it == Admitted(first)).unwrap()..];
        let calls = count(since, |it| matches!(it, Admitted(_)));
        let successes = count(since, |it| it == Succeeded);
        if calls < 3 * successes || !self.knows() {
            self.dismissed = self.history.len();
        } else if calls >= 3 * successes + 10 {
            self.open_on(Verdict::MostlyHung);
        }
    }

    fn become_overdue(&mut self, call: usize) {
        self.calls[call].overdue = true;
        if self.calls[call].generation == self.generation {
            self.history.push(Overdue(call));
            let is_in_silence = self.silence().is_some_and(|(first, ..)| call >= first);
            if self.state() == State::Closed && is_in_silence && self.is_hung() {
                self.open_on(Verdict::Hung);
            }
        }
    }

    fn stop_timing(&mut self, index: usize, end: End) {
        if !std::mem::take(&mut self.calls[index].timed) {
            return;
        }
        let Call { start, generation, overdue, .. } = self.calls[index];
        if generation == self.generation {
            self.history.push(SampleEnded(index, end));
        }
        if end == End::Failure {
            self.longest_wait = self.longest_wait.max(self.now - start);
        }
        if end != End::Success {
            return;
        }
        self.answers.push((start, self.now));
        let is_evidence =
            generation < self.generation && self.evidence_from.is_some_and(|from| index >= from);
        if overdue && is_evidence {
            let earlier = self.false_alarm.filter(|it| self.now < it.1).map_or(0, |it| it.0);
            self.false_alarm = Some((earlier.max(self.now - start), self.now + 900 * SECOND));
            if self.state() != State::Closed {
                self.go(State::Closed, Reason::Adaptive, 0);
            }
        }
        // A call can be overdue already once the usual latency has faded.
        self.advance(0);
    }

    fn pass(&mut self, probe: usize) {
        self.calls[probe].passed = true;
        if self.probes().filter(|(_, call)| call.passed).count() >= self.probes_needed() {
            self.go(State::Closed, Reason::ProbesPassed, 0);
        }
    }

    fn open_on(&mut self, verdict: Verdict) {
        self.verdicts.push(verdict);
        self.evidence_from = match verdict {
            Verdict::FiveInARow => None,
            Verdict::MostlyHung => Some(self.backlog().0),
            _ => self.silence().map(|(first, ..)| first),
        };
        if verdict == Verdict::FiveInARow {
            return self.open(Reason::ConsecutiveFailures);
        }
        self.silent_generation = (verdict != Verdict::MostlyHung).then_some(self.generation);
        let began = match verdict {
            Verdict::Failing => self.now - 3 * SECOND / 2,
            _ => self.calls[self.evidence_from.unwrap()].start,
        };
        let calls_before = self.done.saturating_sub(self.calls_in_silence());
        self.outage =
            Some(Outage { verdict: Some(verdict), began, calls_before, streams_break: false });
        self.open(Reason::Adaptive);
    }

    fn open(&mut self, reason: Reason) {
        let evidence = &self.calls[self.evidence_from.unwrap_or(self.calls.len())..];
        let hung = evidence.iter().find(|call| call.timed && call.overdue);
        let wait =
            hung.map_or(0, |call| self.now.saturating_sub(call.start)).max(self.longest_wait);
        let fitted = self.outage.as_ref().map_or(0, |outage| {
            let calls = self.done.saturating_sub(outage.calls_before).max(1) as f64;
            let cost = (2.0 * wait as f64 / 1e9).clamp(0.7, 20.0);
            let share = (2.0 * cost / calls).sqrt().min(1.0 / 6.0);
            let period = ((self.now - outage.began) as f64 * share) as u64;
            (period / MILLISECOND * MILLISECOND).max(wait.min(SECOND))
        });
        let is_lone = self.half_open && !self.rejected_in_generation;
        let rest = if is_lone { 3 * self.longest_wait } else { 0 };
        let period = fitted.min(10 * SECOND).max(rest).clamp(SECOND / 4, 30 * SECOND);
        self.go(State::Open, reason, if self.knows() { period } else { 3 * SECOND });
    }

    fn go(&mut self, to: State, reason: Reason, period: u64) {
        if to != self.state() {
            self.events.push((self.state(), to, reason));
        }
        self.half_open = to == State::HalfOpen;
        self.open_until = (to != State::Closed).then_some(self.now + period);
        self.generation += 1;
        self.history.clear();
        (self.dismissed, self.rejected_in_generation, self.opens_at) = (0, false, None);
        if to == State::Closed {
            (self.outage, self.silent_generation, self.longest_wait) = (None, None, 0);
        } else if self.outage.is_none() && self.knows() {
            let (began, calls_before) = (self.now, self.done);
            self.outage = Some(Outage { verdict: None, began, calls_before, streams_break: false });
        }
    }
}

fn count(history: &[Happened], wanted: impl Fn(Happened) -> bool) -> u64 {
    history.iter().filter(|&&happened| wanted(happened)).count() as u64
}

fn streak_of(history: &[Happened]) -> u64 {
    count(history.rsplit(|it| *it == Succeeded).next().unwrap(), |it| matches!(it, Failed(_)))
}
