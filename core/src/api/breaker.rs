use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use crate::api::builder::Builder;
use crate::api::error::Rejected;
use crate::api::listeners::{Event, Listeners, Subscription};
use crate::api::live;
use crate::api::permit::{OwnedPermit, Permit};
use crate::engine::{Engine, Member};
use crate::machine::Command;
use crate::options::{ConfigError, ConfigErrorKind, Dialect, Options};
#[cfg(feature = "saved-state")]
use crate::saved::RestoreError;
use crate::state::State;
use crate::stats::Stats;
use crate::ticket::Ticket;

/// A circuit breaker for one service. Clones are cheap, and share one circuit.
///
/// Guard a call with [`call`](Self::call) or [`call_async`](Self::call_async), or take a
/// [`Permit`] and report the result yourself.
#[derive(Clone)]
pub struct Breaker(pub(super) Arc<Shared>);

pub(super) struct Shared {
    engine: Engine<String>,
    listeners: Listeners,
}

impl Breaker {
    /// Begins a breaker. The name, of 1 to 1,024 bytes, appears in errors, events and logs.
    pub fn builder(name: impl Into<String>) -> Builder {
        Builder { name: name.into(), options: Options::new() }
    }

    pub(crate) fn new(
        name: &str,
        options: &Options,
        listeners: Listeners,
    ) -> Result<Self, ConfigError> {
        let engine = Engine::new(name, options)?;
        let shared = Arc::new(Shared { engine, listeners });
        live::add(shared.engine.id(), &shared);
        #[cfg(feature = "redis")]
        if let Some(fleet) =
            options.fleet.as_ref().and_then(|fleet| fleet.downcast_ref::<crate::fleet::Fleet>())
        {
            fleet.join(&shared);
        }
        Ok(Self(shared))
    }

    /// The breaker's name.
    pub fn name(&self) -> &str {
        self.engine().name()
    }

    /// The state, now.
    pub fn state(&self) -> State {
        self.operate(Engine::state)
    }

    /// The counters, now.
    pub fn stats(&self) -> Stats {
        self.operate(Engine::stats)
    }

    /// The options that have a value now, such that a breaker made with them would behave the same.
    /// Those that the default rule finds for itself have none. The clock and the fleet are left out.
    pub fn options(&self) -> Options {
        let mut options = Options::new();
        for (name, value) in self.engine().options(Dialect::Seconds) {
            options.set(&name, value);
        }
        options
    }

    /// Asks permission for one call.
    #[inline(always)]
    pub fn acquire(&self) -> Result<Permit<'_>, Rejected> {
        Ok(Permit::new(Cow::Borrowed(self), self.admit()?))
    }

    /// Like [`acquire`](Self::acquire), for a caller that does not need the reason.
    #[inline]
    pub fn try_acquire(&self) -> Option<Permit<'_>> {
        self.acquire().ok()
    }

    /// Like [`acquire`](Self::acquire), for a permit that moves to another thread or task.
    #[inline]
    pub fn acquire_owned(&self) -> Result<OwnedPermit, Rejected> {
        let ticket = self.admit()?;
        Ok(Permit::new(Cow::Owned(self.clone()), ticket))
    }

    #[cfg(feature = "tower")]
    #[inline]
    pub(crate) fn into_permit(self) -> Result<OwnedPermit, Rejected> {
        let ticket = self.admit()?;
        Ok(Permit::new(Cow::Owned(self), ticket))
    }

    /// Calls `listener` for each change of state: in order, one at a time, and with no lock held.
    ///
    /// A listener may use the breaker, but one that owns a clone keeps the breaker alive until it
    /// is unsubscribed. If it panics, the call and the other listeners go on.
    ///
    /// ```
    /// let breaker = caudao::Breaker::builder("db").build()?;
    /// let (send, changes) = std::sync::mpsc::channel();
    /// let subscription = breaker.on_state_change(move |event| {
    ///     let _ = send.send(format!("{}: {} to {}", event.name, event.from, event.to));
    /// });
    ///
    /// breaker.trip();
    /// subscription.unsubscribe();
    /// breaker.reset();
    /// assert_eq!(Vec::from_iter(changes), ["db: closed to open"]);
    /// # Ok::<(), caudao::ConfigError>(())
    /// ```
    pub fn on_state_change(
        &self,
        listener: impl Fn(&Event) + Send + Sync + 'static,
    ) -> Subscription {
        // Catching up first, so that the listener does not hear of changes from before its time.
        self.state();
        self.0.listeners.add(Arc::new(listener))
    }

    /// Opens the circuit afresh for `open_for`.
    pub fn trip(&self) {
        self.command(Command::Trip);
    }

    /// Rejects every call until further notice.
    pub fn force_open(&self) {
        self.command(Command::ForceOpen);
    }

    /// Admits every call and judges none, until further notice.
    pub fn force_closed(&self) {
        self.command(Command::ForceClosed);
    }

    /// Closes the circuit, with no history and no ramp, and frees every slot. The counters stay.
    pub fn reset(&self) {
        self.command(Command::Reset);
    }

    /// Changes the given options, and keeps the state, deadline, streak, counters and listeners.
    /// The window is kept unless its kind or size changes. If an option is wrong, nothing changes.
    ///
    /// ```
    /// use caudao::{Breaker, Options};
    ///
    /// let breaker = Breaker::builder("db").build()?;
    /// breaker.reconfigure(&Options::new().consecutive_failures(10))?;
    /// assert!(breaker.reconfigure(&Options::new().probes(0)).is_err());
    /// # Ok::<(), caudao::ConfigError>(())
    /// ```
    pub fn reconfigure(&self, options: &Options) -> Result<(), ConfigError> {
        refuse_fleet(options)?;
        self.operate(|engine| engine.reconfigure(options))
    }

    /// The state, the time left, the streak and the doubling, as JSON text that any language's
    /// breaker can [restore](Self::restore_state).
    #[cfg(feature = "saved-state")]
    pub fn export_state(&self) -> String {
        self.operate(Engine::export_state)
    }

    /// Loads exported state, less the wall time that has passed. Bad text changes nothing.
    ///
    /// ```
    /// use caudao::{Breaker, State};
    ///
    /// let before = Breaker::builder("db").build()?;
    /// before.force_open();
    ///
    /// let after = Breaker::builder("db").build()?;
    /// after.restore_state(&before.export_state())?;
    /// assert_eq!(after.state(), State::ForcedOpen);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[cfg(feature = "saved-state")]
    pub fn restore_state(&self, text: &str) -> Result<(), RestoreError> {
        self.operate(|engine| engine.restore_state(text))
    }

    pub(crate) fn command(&self, command: Command) {
        self.operate(|engine| engine.command(command));
    }

    #[inline(always)]
    pub(crate) fn admit(&self) -> Result<Ticket, Rejected> {
        self.engine().admit_quickly().map_or_else(|| self.admit_slowly(), Ok)
    }

    /// Each arm builds its own result, since the processor stalls on a copy of what it has just
    /// written.
    #[inline(never)]
    fn admit_slowly(&self) -> Result<Ticket, Rejected> {
        match self.engine().admit() {
            Ok(ticket) => {
                self.dispatch();
                Ok(ticket)
            }
            Err(rejection) => {
                self.dispatch();
                let breaker = self.engine().rejecter();
                #[cfg(feature = "tracing")]
                crate::api::trace::rejected(&breaker, rejection.reason);
                Err(Rejected { breaker, rejection })
            }
        }
    }

    #[inline]
    pub(crate) fn engine(&self) -> &Engine<String> {
        &self.0.engine
    }

    /// Runs an operation, and then tells the listeners what came of it.
    #[inline]
    pub(crate) fn operate<T>(&self, operation: impl FnOnce(&Engine<String>) -> T) -> T {
        let result = operation(self.engine());
        self.dispatch();
        result
    }

    #[inline(always)]
    pub(crate) fn dispatch(&self) {
        if self.engine().has_events() {
            self.0.dispatch();
        }
    }
}

pub(super) fn refuse_fleet(changes: &Options) -> Result<(), ConfigError> {
    if changes.fleet.is_none() {
        return Ok(());
    }
    let message = "fleet can be given only when a breaker is made".into();
    Err(ConfigError::new(ConfigErrorKind::Range, message))
}

impl Drop for Shared {
    fn drop(&mut self) {
        live::remove(self.engine.id());
    }
}

impl Shared {
    #[cold]
    fn dispatch(&self) {
        self.engine.dispatch(|pending| self.listeners.dispatch(self.engine.name(), pending));
    }
}

impl Member for Shared {
    type Cause = String;

    fn engine(&self) -> &Engine<String> {
        &self.engine
    }
}

#[cfg(feature = "redis")]
impl crate::fleet::FleetMember for Shared {
    fn wake(&self) {
        while self.engine.has_events() {
            self.dispatch();
        }
    }
}

impl fmt::Debug for Breaker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Breaker").field("name", &self.name()).finish_non_exhaustive()
    }
}

// No user code runs under the lock, so a panic cannot leave the breaker half-changed.
impl std::panic::UnwindSafe for Breaker {}
impl std::panic::RefUnwindSafe for Breaker {}
