//! The same for a breaker with no options. Its traffic comes in spells, since the default rule
//! takes no notice of what does not last.
#![cfg(feature = "host")]

mod naive;

use std::collections::HashSet;
use std::time::Duration;

use caudao::host::facts::CANCELLED;
use caudao::host::{Engine, Facts, PendingEvent, Policy, Stamp, Ticket};
use caudao::{ManualClock, Options, Outcome, Reason, State};
use fastrand::Rng;
use naive::{End, MILLISECOND, Naive, Verdict};

const TRACES: u64 = 300;
const SPELLS: usize = 10;

struct Trace {
    rng: Rng,
    clock: ManualClock,
    engine: Engine<()>,
    naive: Naive,
    events: Vec<(State, State, Reason)>,
    in_flight: Vec<(Ticket, Stamp, usize, bool)>,
}

impl Trace {
    fn spell(&mut self, seed: u64, [fails, hangs, streams]: [u8; 3], longest_gap: u64) {
        for _ in 0..self.rng.u32(20..80) {
            let gap = self.rng.u64(..longest_gap) * MILLISECOND;
            self.clock.advance(Duration::from_nanos(gap));
            self.naive.advance(gap);

            let (ticket, call) = (self.engine.admit().ok(), self.naive.acquire());
            self.dispatch();
            assert_eq!(ticket.is_some(), call.is_some(), "seed {seed}");
            if let (Some(mut ticket), Some(call)) = (ticket, call) {
                let answers = self.chance(streams);
                if answers {
                    ticket = self.engine.answered(ticket);
                    self.naive.answered(call);
                }
                self.in_flight.push((ticket, self.engine.stamp(), call, answers));
                if !self.chance(hangs) {
                    self.end(self.in_flight.len() - 1, fails);
                }
            }
            while !self.in_flight.is_empty() && self.chance(if hangs > 50 { 4 } else { 20 }) {
                let index = self.rng.usize(..self.in_flight.len());
                self.end(index, fails.max(hangs).min(90));
            }
            if self.rng.u32(..500) == 0 {
                self.engine.command(caudao::host::Command::Trip);
                self.naive.trip();
            }
            if self.chance(5) {
                self.compare(seed);
            }
        }
    }

    fn dispatch(&mut self) {
        self.engine.dispatch(|event| {
            if let PendingEvent::Changed { transition, .. } = event {
                self.events.push((transition.from, transition.to, transition.reason));
            }
        });
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn end(&mut self, index: usize, fails: u8) {
        let (ticket, since, call, answered) = self.in_flight.swap_remove(index);
        let (facts, end) = if self.chance(3) {
            (Outcome::Ignore.into(), End::Ignored)
        } else if !answered && self.chance(3) && !self.naive.cancellation_counts(call) {
            (Facts { waited: self.engine.since(since), ..CANCELLED.into() }, End::Ignored)
        } else if self.chance(fails) {
            (Outcome::Failure.into(), End::Failure)
        } else {
            self.engine.succeed(ticket);
            return self.naive.report(call, End::Success);
        };
        self.engine.finish(ticket, facts, Policy::default(), || None);
        self.naive.report(call, end);
    }

    fn compare(&self, seed: u64) {
        let (stats, naive) = (self.engine.stats(), &self.naive);
        let left = naive.open_until.filter(|_| naive.state() == State::Open);
        assert_eq!(
            (stats.state, stats.streak, stats.retry_after),
            (naive.state(), naive.streak(), left.map(|at| Duration::from_nanos(at - naive.now))),
            "seed {seed}"
        );
    }
}

fn run_trace(seed: u64) -> Naive {
    let clock = ManualClock::new();
    let engine = Engine::new("model", &Options::new().clock(clock.clone())).unwrap();
    let (rng, naive, in_flight) = (Rng::with_seed(seed), Naive::default(), Vec::new());
    let mut trace = Trace { rng, clock, engine, naive, events: Vec::new(), in_flight };
    if trace.chance(75) {
        trace.spell(seed, [0, 0, 0], 1000);
    }
    for _ in 0..SPELLS {
        let shares = [[0, 5, 0], [30, 5, 20], [100, 0, 0], [100, 30, 90], [0, 100, 0], [0, 85, 0]];
        let shares = trace.rng.choice(shares).unwrap();
        let longest_gap = trace.rng.choice([5, 60, 200, 1500]).unwrap();
        trace.spell(seed, shares, longest_gap);
    }
    trace.compare(seed);
    trace.dispatch();
    assert_eq!(trace.events, trace.naive.events, "seed {seed}");
    trace.naive
}

#[test]
fn the_default_rule_agrees_with_its_naive_model() {
    let traces = Vec::from_iter((0..TRACES).map(run_trace));
    let verdicts: HashSet<_> = traces.iter().flat_map(|trace| trace.verdicts.clone()).collect();
    let all = [Verdict::FiveInARow, Verdict::Failing, Verdict::Hung, Verdict::MostlyHung];
    assert_eq!(verdicts, all.into());
    let taken_back = (State::Open, State::Closed, Reason::Adaptive);
    assert!(traces.iter().any(|trace| trace.events.contains(&taken_back)));
}
