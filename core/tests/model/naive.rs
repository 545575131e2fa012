//! The rules, written as plainly as possible: it keeps every call and every result, and looks at
//! all of them on each tick of the clock.

use caudao::{Reason, RejectReason, State};

#[derive(Clone, Debug)]
pub struct Settings {
    pub consecutive_failures: Option<u32>,
    /// In tenths.
    pub failure_rate: Option<u32>,
    pub window: Span,
    pub min_calls: u32,
    pub slow_call: Option<u32>,
    pub open_for: u32,
    pub max_open_for: Option<u32>,
    pub max_retry_after: u32,
    pub probes: u32,
    pub probe_timeout: u32,
    pub ramp_up: Option<u32>,
    pub max_concurrent: Option<u32>,
    pub shadow: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Span {
    Ticks(u32),
    Calls(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Report {
    Success,
    Failure { hint: u32 },
    Ignore,
}

#[derive(Default)]
struct Call {
    generation: u32,
    unrecorded: bool,
    holds_slot: bool,
    probe_slot_until: Option<u32>,
    slow_at: Option<u32>,
    answered: bool,
    judged: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct Totals {
    pub successes: u64,
    pub failures: u64,
    pub ignored: u64,
    pub rejected: u64,
    pub slow: u64,
    pub opened: u64,
}

pub struct Naive {
    pub settings: Settings,
    pub now: u32,
    pub state: State,
    pub totals: Totals,
    pub streak: u32,
    pub events: Vec<(State, State, Reason)>,
    generation: u32,
    calls: Vec<Call>,
    /// When each result came, and whether it was a failure.
    results: Vec<(u32, bool)>,
    open_until: u32,
    doublings: u32,
    passed: u32,
    left_closed: u32,
    /// Its start, and the credit in billionths of a call.
    ramp: Option<(u32, Option<u64>)>,
}

impl Naive {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            now: 0,
            state: State::Closed,
            totals: Totals::default(),
            streak: 0,
            events: Vec::new(),
            generation: 0,
            calls: Vec::new(),
            results: Vec::new(),
            open_until: 0,
            doublings: 0,
            passed: 0,
            left_closed: 0,
            ramp: None,
        }
    }

    pub fn tick(&mut self) {
        self.now += 1;
        for index in 0..self.calls.len() {
            let call = &mut self.calls[index];
            if call.generation == self.generation && !call.judged && call.slow_at == Some(self.now)
            {
                call.judged = true;
                self.totals.slow += 1;
                self.fail(0);
            }
        }
        if self.state == State::Open && self.now >= self.open_until {
            self.go(State::HalfOpen, Reason::OpenElapsed);
        }
        self.end_ramp_if_due();
    }

    pub fn acquire(&mut self) -> Result<usize, RejectReason> {
        let mut call = Call { generation: self.generation, ..Call::default() };
        if let Some(reason) = self.objection() {
            self.totals.rejected += 1;
            if !self.settings.shadow || reason == RejectReason::ForcedOpen {
                return Err(reason);
            }
            call.unrecorded = true;
        } else if self.state != State::ForcedClosed {
            call.slow_at = self.settings.slow_call.map(|limit| self.now + limit);
            call.holds_slot = self.state == State::Closed && self.settings.max_concurrent.is_some();
            call.probe_slot_until =
                (self.state == State::HalfOpen).then_some(self.now + self.settings.probe_timeout);
        }
        self.calls.push(call);
        Ok(self.calls.len() - 1)
    }

    fn objection(&mut self) -> Option<RejectReason> {
        let count =
            |wanted: &dyn Fn(&Call) -> bool| self.calls.iter().filter(|c| wanted(c)).count();
        let in_flight = count(&|call| call.holds_slot) as u32;
        let probing = count(&|call| {
            call.generation == self.generation
                && !call.judged
                && call.probe_slot_until.is_some_and(|until| self.now < until)
        }) as u32;
        match self.state {
            State::Open => Some(RejectReason::Open),
            State::ForcedOpen => Some(RejectReason::ForcedOpen),
            State::ForcedClosed => None,
            State::HalfOpen => {
                (probing + self.passed >= self.settings.probes).then_some(RejectReason::HalfOpen)
            }
            State::Closed if self.settings.max_concurrent.is_some_and(|most| in_flight >= most) => {
                Some(RejectReason::Full)
            }
            State::Closed => {
                let (start, credit) = self.ramp?;
                let length = u64::from(self.settings.ramp_up.unwrap());
                let share = 100_000_000 + 900_000_000 * u64::from(self.now - start) / length;
                let credit = credit.map_or(1_000_000_000, |credit| credit + share);
                self.ramp = Some((start, Some(credit % 1_000_000_000)));
                (credit < 1_000_000_000).then_some(RejectReason::RampUp)
            }
        }
    }

    pub fn answered(&mut self, index: usize) {
        let call = &mut self.calls[index];
        call.answered = true;
        call.slow_at = None;
        if call.probe_slot_until.is_some() {
            self.judge(index, Report::Success);
        }
    }

    pub fn abandon(&mut self, index: usize) {
        self.report(
            index,
            if self.calls[index].answered { Report::Success } else { Report::Ignore },
        );
    }

    pub fn report(&mut self, index: usize, report: Report) {
        if self.calls[index].unrecorded {
            return;
        }
        self.calls[index].holds_slot = false;
        match report {
            Report::Success => self.totals.successes += 1,
            Report::Failure { .. } => self.totals.failures += 1,
            Report::Ignore => self.totals.ignored += 1,
        }
        self.judge(index, report);
    }

    fn judge(&mut self, index: usize, report: Report) {
        let call = &mut self.calls[index];
        if std::mem::replace(&mut call.judged, true) || call.generation != self.generation {
            return;
        }
        match (report, self.state) {
            (Report::Failure { hint }, _) => self.fail(hint),
            (Report::Success, State::Closed) => {
                self.streak = 0;
                self.results.push((self.now, false));
            }
            (Report::Success, State::HalfOpen) => {
                self.passed += 1;
                self.close_if_passed();
            }
            _ => {}
        }
    }

    fn fail(&mut self, hint: u32) {
        let settings = self.settings.clone();
        if self.state == State::HalfOpen {
            if settings.max_open_for.is_some_and(|most| self.period() < most) {
                self.doublings += 1;
            }
            return self.open(Reason::ProbeFailed, hint);
        }
        if self.state != State::Closed {
            return;
        }
        self.streak += 1;
        self.results.push((self.now, true));
        let (calls, failures) = self.window();
        if settings.consecutive_failures.is_some_and(|limit| self.streak >= limit) {
            self.open(Reason::ConsecutiveFailures, hint);
        } else if settings.failure_rate.is_some_and(|tenths| failures * 10 >= tenths * calls)
            && (calls >= settings.min_calls || self.streak >= settings.min_calls)
        {
            self.open(Reason::FailureRate, hint);
        }
    }

    pub fn window(&self) -> (u32, u32) {
        let newest_first = self.results.iter().rev();
        let counted: Vec<_> = match self.settings.window {
            _ if self.settings.failure_rate.is_none() => Vec::new(),
            Span::Calls(calls) => newest_first.take(calls as usize).collect(),
            Span::Ticks(span) => {
                newest_first.filter(|(at, _)| 10 * at / span + 9 >= 10 * self.now / span).collect()
            }
        };
        (counted.len() as u32, counted.iter().filter(|(_, failed)| *failed).count() as u32)
    }

    pub fn retry_after(&self) -> Option<u32> {
        (self.state == State::Open).then(|| self.open_until - self.now)
    }

    pub fn unhealthy_for(&self) -> u32 {
        if is_closed(self.state) { 0 } else { self.now - self.left_closed }
    }

    pub fn trip(&mut self) {
        self.doublings = 0;
        self.open(Reason::Manual, 0);
    }

    pub fn reset(&mut self) {
        self.calls.iter_mut().for_each(|call| call.holds_slot = false);
        self.go(State::Closed, Reason::Manual);
    }

    pub fn reconfigure(&mut self, settings: Settings) {
        let window = |settings: &Settings| settings.failure_rate.map(|_| settings.window);
        if window(&settings) != window(&self.settings) {
            self.results.clear();
        }
        self.settings = settings;
        self.close_if_passed();
        self.end_ramp_if_due();
    }

    fn end_ramp_if_due(&mut self) {
        let length = self.settings.ramp_up.unwrap_or(0);
        self.ramp = self.ramp.filter(|(start, _)| self.now < start + length);
    }

    fn close_if_passed(&mut self) {
        if self.state == State::HalfOpen && self.passed >= self.settings.probes {
            self.go(State::Closed, Reason::ProbesPassed);
            self.ramp = self.settings.ramp_up.map(|_| (self.now, None));
        }
    }

    fn period(&self) -> u32 {
        let Settings { open_for, max_open_for, .. } = self.settings;
        max_open_for.map_or(open_for, |most| most.min(open_for << self.doublings))
    }

    fn open(&mut self, reason: Reason, hint: u32) {
        self.open_until = self.now + self.period().max(hint.min(self.settings.max_retry_after));
        self.go(State::Open, reason);
    }

    pub fn go(&mut self, to: State, reason: Reason) {
        if to != self.state {
            self.events.push((self.state, to, reason));
            self.totals.opened += u64::from(to == State::Open);
        }
        if is_closed(self.state) {
            self.left_closed = self.now;
        }
        if is_closed(to) {
            self.doublings = 0;
        }
        self.state = to;
        self.generation += 1;
        self.streak = 0;
        self.passed = 0;
        self.ramp = None;
        self.results.clear();
    }
}

fn is_closed(state: State) -> bool {
    matches!(state, State::Closed | State::ForcedClosed)
}
