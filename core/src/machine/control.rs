//! Changes made from outside: by hand, by new options, and by saved state.

use super::{Adaptive, Deadlines, Machine, Phase, Window, World};
use crate::clock::Nanos;
use crate::options::Config;
use crate::state::{Reason, State};

/// A change of state that is asked for from outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    /// Open afresh for `open_for`.
    Trip,
    /// Reject until further notice.
    ForceOpen,
    /// Admit everything and judge nothing.
    ForceClosed,
    /// Close with no history and no ramp.
    Reset,
    /// As `Reset`, but also zero the counters, and tell no fleet. For use between tests.
    Renew,
    /// If open, become half-open now. For a failover that has nowhere else to go, and for a
    /// binding whose own timer defines the period.
    EndOpenPeriod,
    /// If closed, open as `failure_rate` does, which in a fleet is a vote and not an order. For a
    /// binding that keeps a window of its own.
    TripByRate,
}

/// The part of a machine that is worth carrying over.
pub(crate) struct Snapshot {
    pub state: State,
    pub time_left: Nanos,
    pub streak: u32,
    pub doublings: u32,
}

impl Machine {
    pub fn command(&mut self, command: Command, world: &impl World) {
        let now = world.now();
        match command {
            Command::Trip => {
                self.doublings = 0;
                self.open(Reason::Manual, now, 0, world);
            }
            Command::ForceOpen => self.enter(Phase::ForcedOpen, Reason::Manual, now),
            Command::ForceClosed => self.enter(Phase::ForcedClosed, Reason::Manual, now),
            Command::Reset => {
                // A call that will never end must not keep its slot.
                self.slots.clear();
                (self.retry_budget, self.limiter) = Default::default();
                self.adaptive = self.config.is_adaptive().then(Adaptive::default);
                self.enter(Phase::Closed { ramp: None }, Reason::Manual, now);
            }
            Command::Renew => {
                let share = self.share.take();
                self.command(Command::Reset, world);
                (self.totals, self.warned_guarded_twice) = Default::default();
                self.forget_protection();
                self.share = share;
                self.share.iter_mut().for_each(|share| share.renew());
            }
            Command::EndOpenPeriod => {
                self.share.iter_mut().for_each(|share| share.skip_turn());
                if self.state() == State::Open {
                    self.begin_trial(now);
                }
            }
            Command::TripByRate if self.state() == State::Closed => {
                self.open(Reason::FailureRate, now, 0, world);
            }
            Command::TripByRate => {}
        }
    }

    pub fn reconfigure(&mut self, config: Config, world: &impl World) {
        if config.window() != self.config.window() {
            self.generation.window = Window::new(config.window());
        }
        self.adaptive = config.is_adaptive().then(|| self.adaptive.take().unwrap_or_default());
        if config.finds_limit != self.config.finds_limit {
            self.limiter = None;
            self.slots.values_mut().for_each(|start| *start = world.now());
        }
        self.config = config;
        if self.state() == State::HalfOpen {
            self.close_if_probes_passed(world.now());
        }
        self.catch_up(world);
    }

    /// The threads that ran the calls in flight do not exist in a forked child, so those calls
    /// would hold their slots for ever and then count as slow.
    pub fn forget_calls_in_flight(&mut self) {
        self.slots.clear();
        if let Some(share) = &mut self.share {
            share.disown();
        }
        if let Some(rule) = &mut self.adaptive {
            rule.forget_calls_in_flight();
        }
        self.generation.running = Deadlines::default();
        if let Phase::HalfOpen(trial) = &mut self.phase {
            (trial.slots, trial.streaming, trial.unstarted) = Default::default();
        }
    }

    pub fn snapshot(&self, world: &impl World) -> Snapshot {
        Snapshot {
            state: self.state(),
            time_left: self.time_left(world).unwrap_or(0),
            streak: self.generation.streak.try_into().unwrap_or(u32::MAX),
            doublings: self.doublings,
        }
    }

    pub fn restore(&mut self, snapshot: Snapshot, world: &impl World) {
        let Snapshot { state, time_left, streak, doublings } = snapshot;
        let phase = Phase::resumed(state, time_left, world.now());
        self.doublings = doublings;
        self.enter(phase, Reason::Restored, world.now());
        if state == State::Closed {
            (self.generation.streak, self.generation.streak_began) = (streak.into(), world.now());
        }
    }
}
