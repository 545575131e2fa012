//! The state machine. It is given the time, and leaves its transitions as values for the engine
//! to collect; it has no lock, clock or listener.
//!
//! Call [`Machine::catch_up`] before anything else, so that whatever time has caused has taken
//! effect at its own deadline.

mod adaptive;
mod admit;
mod control;
mod deadlines;
mod explain;
mod limiter;
mod protection;
mod ramp;
mod report;
mod retries;
mod share;
mod time;
mod transitions;
mod window;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use crate::clock::Nanos;
use crate::explanation::{Explanation, Failure};
use crate::options::Config;
use crate::state::{Reason, RejectReason, State};
use crate::stats::Stats;
use crate::ticket::{Serial, Ticket};
use adaptive::Adaptive;
pub(crate) use adaptive::LONGEST_STRIDE;
pub use admit::Rejection;
pub use control::Command;
pub(crate) use control::Snapshot;
use deadlines::Deadlines;
use limiter::Limiter;
use ramp::Ramp;
pub(crate) use report::Report;
pub(crate) use retries::Retry;
use retries::RetryBudget;
use share::{BoxedShare, Share};
#[cfg(feature = "redis")]
pub(crate) use share::{
    Evidence, FLEET_TICK, GivenOrder, MemberId, Message, Order, Priority, Update,
};
use window::Window;

/// What the machine may ask of the outside. It asks for the time only when it needs it, because
/// reading a clock costs more than most decisions.
pub(crate) trait World {
    /// The same moment throughout one operation.
    fn now(&self) -> Nanos;
    /// Uniform in `0.0..1.0`.
    fn random(&self) -> f64;
}

/// A change of state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transition {
    /// The state before.
    pub from: State,
    /// The state after.
    pub to: State,
    /// Why it changed.
    pub reason: Reason,
    /// The evidence, unless the circuit is now closed.
    pub explanation: Option<Arc<Explanation>>,
    /// The open period, if the circuit is now open.
    pub retry_after: Option<Duration>,
    /// The breaker is a shadow one.
    pub shadow: bool,
}

/// What an operation leaves for the engine to pass on.
#[derive(Clone, Debug)]
pub(crate) enum Output {
    Changed(Transition),
    GuardedTwice,
    /// The fleet's thread should poll this breaker.
    FleetUpdate {
        is_urgent: bool,
    },
}

/// What can be decided without asking the machine, until its next operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FastMode {
    Nothing,
    /// Admit every call into `generation`, and merely count its successes. With `until`, the
    /// machine must see successes from that moment on.
    Admit {
        generation: Serial,
        until: Option<Nanos>,
    },
    /// Admit every call until the next sample is due, and merely count them and their successes.
    /// It is enough to look at the clock once in `stride` calls.
    Sample {
        generation: Serial,
        stride: u8,
    },
    /// Reject every call before `until`, and merely count them.
    Reject {
        generation: Serial,
        until: Nanos,
    },
}

#[derive(Debug)]
enum Phase {
    Closed { ramp: Option<Ramp> },
    Open { until: Nanos },
    HalfOpen(Box<Trial>),
    ForcedOpen,
    ForcedClosed,
}

impl Phase {
    /// The phase for a state that comes from outside. An open one with no time left is half-open.
    fn resumed(state: State, time_left: Nanos, now: Nanos) -> Self {
        match state {
            State::Closed => Self::Closed { ramp: None },
            State::Open if time_left > 0 => Self::Open { until: now + time_left },
            State::Open | State::HalfOpen => Self::HalfOpen(Box::default()),
            State::ForcedOpen => Self::ForcedOpen,
            State::ForcedClosed => Self::ForcedClosed,
        }
    }
}

#[derive(Debug, Default)]
struct Trial {
    /// The probes that hold a slot, until `probe_timeout`.
    slots: Deadlines,
    /// A probe that is not yet being timed.
    unstarted: Option<Ticket>,
    /// The probes that have begun to answer, and pass if they have not broken by their deadline.
    streaming: Deadlines,
    passed: BTreeSet<Serial>,
    /// A call has been rejected meanwhile, so the probes' callers are not the only ones.
    has_rejected: bool,
    /// The latest probe passed only for being guarded twice.
    unproven: bool,
}

/// What a transition empties.
#[derive(Debug)]
struct Generation {
    serial: Serial,
    streak: u64,
    /// It is `Nanos::MAX` if no rule looked at streaks then, which spares a look at the clock.
    streak_began: Nanos,
    /// When an unexplained cancellation last lengthened the streak.
    last_cancel: Option<Nanos>,
    window: Window,
    /// Calls that `slow_call` will judge unless they report first.
    running: Deadlines,
    /// Calls whose `slow_call` clock was stopped in time, and whose report is still to come.
    answering: BTreeSet<Serial>,
}

impl Generation {
    fn new(serial: Serial, config: &Config) -> Self {
        Self {
            serial,
            streak: 0,
            streak_began: 0,
            last_cancel: None,
            window: Window::new(config.window()),
            running: Deadlines::default(),
            answering: BTreeSet::new(),
        }
    }
}

#[derive(Debug, Default)]
struct Totals {
    successes: u64,
    failures: u64,
    ignored: u64,
    rejections: [u64; RejectReason::ALL.len()],
    slow: u64,
    opened: u64,
}

#[derive(Debug)]
pub(crate) struct Machine {
    config: Config,
    phase: Phase,
    generation: Generation,
    last_serial: Serial,
    /// How often the open period has doubled.
    doublings: u32,
    adaptive: Option<Adaptive>,
    share: Option<BoxedShare>,
    unhealthy_since: Option<Nanos>,
    explanation: Option<Arc<Explanation>>,
    /// The latest that the host has described since the last success.
    last_failure: Option<Box<Failure>>,
    /// Kept only after [`track_failures`](Self::track_failures).
    protected_until: Option<Nanos>,
    /// The calls that hold a slot of `max_concurrent`. By serial, so that none is freed twice.
    /// With `auto`, each has the moment that it began.
    slots: BTreeMap<Serial, Nanos>,
    /// Made at the first call with `auto`.
    limiter: Option<Box<Limiter>>,
    retry_budget: RetryBudget,
    warned_guarded_twice: bool,
    totals: Totals,
    pub outputs: Vec<Output>,
}

impl Machine {
    pub fn new(config: Config) -> Self {
        Self {
            phase: Phase::Closed { ramp: None },
            generation: Generation::new(1, &config),
            adaptive: config.is_adaptive().then(Adaptive::default),
            config,
            last_serial: 1,
            doublings: 0,
            share: None,
            unhealthy_since: None,
            explanation: None,
            last_failure: None,
            protected_until: None,
            slots: BTreeMap::new(),
            limiter: None,
            retry_budget: RetryBudget::default(),
            warned_guarded_twice: false,
            totals: Totals::default(),
            outputs: Vec::new(),
        }
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn state(&self) -> State {
        match self.phase {
            Phase::Closed { .. } => State::Closed,
            Phase::Open { .. } => State::Open,
            Phase::HalfOpen(_) => State::HalfOpen,
            Phase::ForcedOpen => State::ForcedOpen,
            Phase::ForcedClosed => State::ForcedClosed,
        }
    }

    #[inline(always)]
    pub fn fast_mode(&self) -> FastMode {
        let Self { config, generation, .. } = self;
        let admit = |until| FastMode::Admit { generation: generation.serial, until };
        match self.phase {
            Phase::Closed { ramp: None }
                if config.slow_call.is_none()
                    && config.max_concurrent.is_none()
                    && generation.running.is_empty() =>
            {
                match (&self.adaptive, generation.window.bucket_end()) {
                    (None, _) if self.wants_timed_call() => FastMode::Nothing,
                    (None, bucket_end) => admit(bucket_end),
                    (Some(rule), None) if !rule.must_see_each_call(generation.streak) => {
                        FastMode::Sample { generation: generation.serial, stride: rule.stride() }
                    }
                    (Some(_), _) => FastMode::Nothing,
                }
            }
            Phase::ForcedClosed => admit(None),
            Phase::Open { until } if !config.shadow => {
                FastMode::Reject { generation: generation.serial, until }
            }
            _ => FastMode::Nothing,
        }
    }

    #[inline(always)]
    fn wants_timed_call(&self) -> bool {
        self.share.as_deref().is_some_and(Share::wants_timed_call)
    }

    /// Whether the latest failure may have changed the [`fast_mode`](Self::fast_mode).
    #[inline(always)]
    pub fn is_near_a_verdict(&self) -> bool {
        self.generation.streak >= adaptive::NEAR_A_VERDICT && self.adaptive.is_some()
    }

    pub fn sees_hangs(&self) -> bool {
        self.adaptive.as_ref().is_some_and(|rule| rule.knows_its_service())
    }

    pub fn stats(&self, world: &impl World) -> Stats {
        let Totals { successes, failures, ignored, rejections, slow, opened } = self.totals;
        let window = self.generation.window.tally();
        let unhealthy_for = self.unhealthy_since.map_or(0, |since| world.now() - since);
        Stats {
            state: self.state(),
            successes,
            failures,
            ignored,
            rejected: rejections.iter().sum(),
            rejections,
            slow,
            opened,
            streak: self.generation.streak,
            window_calls: window.calls,
            window_failures: window.failures,
            limit: self.limit(),
            in_flight: self.slots.len() as u64,
            retry_after: self.time_left(world).map(Duration::from_nanos),
            unhealthy_for: Duration::from_nanos(unhealthy_for),
            explanation: self.explanation(),
        }
    }

    fn limit(&self) -> Option<u32> {
        match self.config.finds_limit {
            true => self.limiter.as_ref()?.limit(),
            false => self.config.max_concurrent,
        }
    }

    fn time_left(&self, world: &impl World) -> Option<Nanos> {
        match self.phase {
            Phase::Open { until } => Some(until.saturating_sub(world.now())),
            _ => None,
        }
    }

    fn next_serial(&mut self) -> Serial {
        self.last_serial += 1;
        self.last_serial
    }
}
