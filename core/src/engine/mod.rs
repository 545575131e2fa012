//! The state machine made shareable: its clock, its lock, the fast path and the event queue.

mod calls;
mod events;
mod fast_path;
mod fork;
mod local_count;
mod protection;
mod rejections;
mod sharing;
mod stripes;
mod thread_index;

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use smol_str::SmolStr;

use crate::clock::{self, Clock, ManualClock, Nanos};
use crate::explanation::Explanation;
use crate::machine::{Command, FastMode, Machine, Output, World};
use crate::options::{Config, ConfigError, Dialect, Options, Value, check_name};
use crate::state::State;
use crate::stats::Stats;
use crate::sync::{AtomicBool, Mutex, MutexGuard, Ordering};
use events::EventQueue;
pub(crate) use events::log;
pub use events::{LogLevel, PendingEvent};
use fast_path::FastPath;
#[cfg(feature = "redis")]
pub(crate) use fork::{count as forks, on_first_use_after_fork};
pub use fork::{note_fork, watch_forks};
pub use local_count::LocalCount;
pub use protection::Member;
pub(crate) use protection::{ChangeNotifier, Review};
pub(crate) use rejections::Rejecter;
pub(crate) use sharing::FleetNotifier;
#[cfg(feature = "saved-state")]
use {crate::machine::Snapshot, crate::saved::RestoreError};

/// A host's timer stands still while the machine sleeps, so it is never trusted for longer.
const LONGEST_WAIT: Nanos = 1_000_000_000;
/// A manual clock can jump at any moment.
const LONGEST_MANUAL_WAIT: Nanos = 10_000_000;

static ENGINES: AtomicU64 = AtomicU64::new(0);

/// Uniform in `0.0..1.0`. It asks the system each time, so forked workers draw different values.
pub(crate) fn random_share() -> f64 {
    #[cfg(target_os = "unknown")]
    return clock::system::random();
    // A system that has no randomness to give gets no jitter, rather than a failed call.
    #[cfg(not(target_os = "unknown"))]
    return f64::from(getrandom::u32().unwrap_or(0)) / (f64::from(u32::MAX) + 1.0);
}

/// A breaker without listeners. `C` stands for an error of the binding's language, which rides
/// on the event that it caused; it is made and dropped only outside the lock.
///
/// After any operation, [`dispatch`](Self::dispatch) what it may have left waiting.
// In this order, what a call without the lock reads is in one piece.
#[repr(C)]
pub struct Engine<C> {
    id: u64,
    name: SmolStr,
    /// A copy of whether the queue needs dispatching, to be read without the lock.
    has_events: AtomicBool,
    /// A copy of whether the clock is manual, so that the system's is read without the lock.
    manual_clock: AtomicBool,
    looked_up: AtomicBool,
    fast_path: FastPath,
    inner: Mutex<Inner<C>>,
}

struct Inner<C> {
    machine: Machine,
    clock: Clock,
    events: EventQueue<C>,
    on_change: Option<Box<ChangeNotifier>>,
    fleet: Option<Box<dyn FleetNotifier>>,
    forks_seen: u32,
}

/// One operation's view of the clock: read at most once, and only if it is needed.
struct Moment<'a> {
    clock: &'a Clock,
    now: Cell<Option<Nanos>>,
}

impl<'a> Moment<'a> {
    #[inline]
    fn new(clock: &'a Clock) -> Self {
        Self { clock, now: Cell::new(None) }
    }
}

impl World for Moment<'_> {
    #[inline]
    fn now(&self) -> Nanos {
        let now = self.now.get().unwrap_or_else(|| self.clock.now());
        self.now.set(Some(now));
        now
    }

    fn random(&self) -> f64 {
        random_share()
    }
}

impl<C> Engine<C> {
    /// Checks the name and the options, and makes a closed breaker.
    pub fn new(name: &str, options: &Options) -> Result<Self, ConfigError> {
        check_name(name)?;
        let machine = Machine::new(Config::new(options)?);
        let clock = options.given_clock().cloned().unwrap_or(Clock::System);
        let fast_path = FastPath::new();
        fast_path.publish(machine.fast_mode(), true);
        Ok(Self {
            fast_path,
            has_events: AtomicBool::new(false),
            manual_clock: AtomicBool::new(clock != Clock::System),
            looked_up: AtomicBool::new(false),
            id: ENGINES.fetch_add(1, Ordering::Relaxed) + 1,
            name: name.into(),
            inner: Mutex::new(Inner {
                machine,
                clock,
                events: EventQueue::new(),
                on_change: None,
                fleet: None,
                forks_seen: fork::count(),
            }),
        })
    }

    /// The breaker's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn shared_name(&self) -> SmolStr {
        self.name.clone()
    }

    /// A number above zero that no other engine in this process has. A rejection carries it, so
    /// that a breaker can tell its own from another's of the same name.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The state, now.
    pub fn state(&self) -> State {
        self.operate(|machine, _| machine.state())
    }

    /// The counters, now.
    pub fn stats(&self) -> Stats {
        self.operate(|machine, moment| machine.stats(moment))
    }

    /// Why the circuit is not closed, for a rejection to tell. It leaves no events.
    pub fn explanation(&self) -> Option<Arc<Explanation>> {
        self.inner.lock().machine.explanation()
    }

    /// Whether the default rule has learnt its service, and so finds a hang from its own samples.
    /// It leaves no events.
    pub fn sees_hangs(&self) -> bool {
        self.inner.lock().machine.sees_hangs()
    }

    /// The options that have a value, such that a breaker made with them would behave the same.
    pub fn options(&self, dialect: Dialect) -> Vec<(String, Value)> {
        dialect.spell_all(self.inner.lock().machine.config().values())
    }

    pub(crate) fn clock(&self) -> Clock {
        self.inner.lock().clock.clone()
    }

    pub(crate) fn is_shadow(&self) -> bool {
        self.inner.lock().machine.config().shadow
    }

    /// How long a state stream may sleep before it reads the state again; none if only an
    /// operation can change the state.
    pub fn next_state_check(&self) -> Option<Duration> {
        self.operate(|machine, moment| {
            let wait = machine.next_change(moment.now())? - moment.now();
            let manual = *moment.clock != Clock::System;
            Some(wait.min(if manual { LONGEST_MANUAL_WAIT } else { LONGEST_WAIT }))
        })
        .map(Duration::from_nanos)
    }

    /// Changes the state by hand.
    pub fn command(&self, command: Command) {
        self.operate(|machine, moment| machine.command(command, moment));
    }

    /// Changes the given options. If any is wrong, nothing changes.
    pub fn reconfigure(&self, options: &Options) -> Result<(), ConfigError> {
        self.configure(options, |old| old.with(options))
    }

    /// As [`reconfigure`](Self::reconfigure), but the options that are not given get their defaults.
    pub fn replace_options(&self, options: &Options) -> Result<(), ConfigError> {
        self.configure(options, |_| Config::new(options))
    }

    fn configure(
        &self,
        options: &Options,
        new: impl FnOnce(&Config) -> Result<Config, ConfigError>,
    ) -> Result<(), ConfigError> {
        self.locked(|inner| {
            let mut moment = Moment::new(&inner.clock);
            self.bring_up_to_date(&mut inner.machine, &moment);
            let config = new(inner.machine.config())?;
            if let Some(clock) = options.given_clock().filter(|&clock| *clock != inner.clock) {
                // Only tests change the clock, and they must not steer a real fleet.
                inner.machine.leave_fleet();
                moment = Moment::new(clock);
                inner.clock = clock.clone();
                self.manual_clock.store(*clock != Clock::System, Ordering::Relaxed);
                inner.machine.forget_protection();
                inner.machine.command(Command::Reset, &moment);
            }
            inner.machine.reconfigure(config, &moment);
            Ok(())
        })
    }

    /// Puts this breaker on a manual clock that goes on from the present time, as a test's fake
    /// timers need. Nothing else changes.
    pub fn detach_clock(&self) -> ManualClock {
        self.locked(|inner| {
            let clock = ManualClock::new();
            clock.advance(Duration::from_nanos(inner.clock.now()));
            inner.clock = Clock::Manual(clock.clone());
            self.manual_clock.store(true, Ordering::Relaxed);
            clock
        })
    }

    /// The state as versioned JSON text.
    #[cfg(feature = "saved-state")]
    pub fn export_state(&self) -> String {
        let (snapshot, manual_time) =
            self.operate(|machine, moment| (machine.snapshot(moment), moment.clock.manual_time()));
        snapshot.to_text(manual_time)
    }

    /// Loads exported state. If the text is bad, nothing changes.
    #[cfg(feature = "saved-state")]
    pub fn restore_state(&self, text: &str) -> Result<(), RestoreError> {
        let manual_time = self.inner.lock().clock.manual_time();
        let snapshot = Snapshot::from_text(text, manual_time)?;
        self.operate(|machine, moment| machine.restore(snapshot, moment));
        Ok(())
    }

    #[inline]
    fn now(&self) -> Nanos {
        self.manual_time().unwrap_or_else(clock::system::now)
    }

    #[inline]
    fn manual_time(&self) -> Option<Nanos> {
        #[cold]
        fn read<C>(engine: &Engine<C>) -> Option<Nanos> {
            engine.inner.lock().clock.manual_time()
        }
        self.manual_clock.load(Ordering::Relaxed).then(|| read(self)).flatten()
    }

    /// Runs an operation on a machine that is up to date.
    #[inline]
    fn operate<T>(&self, operation: impl FnOnce(&mut Machine, &Moment<'_>) -> T) -> T {
        self.locked(|inner| {
            let moment = Moment::new(&inner.clock);
            self.bring_up_to_date(&mut inner.machine, &moment);
            operation(&mut inner.machine, &moment)
        })
    }

    #[inline(always)]
    fn bring_up_to_date(&self, machine: &mut Machine, moment: &Moment<'_>) {
        self.fast_path.collect(machine);
        machine.catch_up(moment);
    }

    /// Holds the lock for `work`, and then publishes whatever it changed.
    #[inline]
    fn locked<T>(&self, work: impl FnOnce(&mut Inner<C>) -> T) -> T {
        let mut inner = self.lock();
        let result = work(&mut inner);
        self.publish(&mut inner);
        result
    }

    #[inline(always)]
    fn lock(&self) -> MutexGuard<'_, Inner<C>> {
        let mut inner = self.inner.lock();
        let forks = fork::count();
        if inner.forks_seen != forks {
            self.forget_other_threads(&mut inner, forks);
        }
        inner
    }

    #[cold]
    fn forget_other_threads(&self, inner: &mut Inner<C>, forks: u32) {
        inner.forks_seen = forks;
        inner.machine.forget_calls_in_flight();
        inner.events.forget_other_threads();
        if fork::note_use() {
            inner.events.push(PendingEvent::Forked);
        }
        self.publish(inner);
    }

    #[inline(always)]
    fn publish(&self, inner: &mut Inner<C>) {
        if !inner.machine.outputs.is_empty() {
            inner.queue_outputs();
        }
        let waiting = inner.events.needs_dispatch();
        // A call on the fast path would not dispatch them.
        let mode = if waiting { FastMode::Nothing } else { inner.machine.fast_mode() };
        self.fast_path.publish(mode, inner.clock != Clock::System);
        if waiting != self.has_events() {
            self.has_events.store(waiting, Ordering::Relaxed);
        }
    }
}

impl<C> Inner<C> {
    /// Call this only if the machine has some.
    #[cold]
    fn queue_outputs(&mut self) {
        for output in self.machine.outputs.drain(..) {
            match output {
                Output::Changed(transition) => {
                    self.events.push(PendingEvent::Changed { transition, cause: None });
                    self.on_change.take().into_iter().for_each(|on_change| on_change.notify());
                }
                Output::GuardedTwice => self.events.push(PendingEvent::GuardedTwice),
                Output::FleetUpdate { is_urgent } => {
                    self.fleet.iter().for_each(|fleet| fleet.notify(is_urgent));
                }
            }
        }
    }
}

#[cfg(test)]
#[cfg(not(caudao_loom))]
mod tests;
