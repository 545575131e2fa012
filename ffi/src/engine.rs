//! The breaker, for everything but the calls through it.

use caudao::host::{Command, Dialect, Engine};

use crate::direct::{self, Cause};
use crate::explanation::{NativeExplanation, NativeFailure};
use crate::options::{NativeClockChoice, NativeError, NativeOption, core_options, native_options};
use crate::records::{NativeEvent, NativeStats, nanos};

/// An order that holds from any state.
#[derive(uniffi::Enum)]
pub enum NativeCommand {
    Trip,
    ForceOpen,
    ForceClosed,
    Reset,
    /// A reset that also zeroes the counters.
    Renew,
    EndOpenPeriod,
}

/// A breaker without listeners. Any method that reads or changes the state, even one that fails,
/// may leave events waiting: follow it with `begin_dispatch`.
#[derive(uniffi::Object)]
pub struct NativeEngine(pub Engine<Cause>);

#[uniffi::export]
impl NativeEngine {
    #[uniffi::constructor]
    fn new(
        name: &str,
        options: Vec<NativeOption>,
        clock: NativeClockChoice,
    ) -> Result<Self, NativeError> {
        Ok(Self(Engine::new(name, &clock.added_to(core_options(options)))?))
    }

    /// For the direct entry points. It is good for as long as this object lives.
    fn address(&self) -> i64 {
        direct::address_of(&self.0)
    }

    /// A number that no other breaker in this process has had, unlike the address.
    fn id(&self) -> u64 {
        self.0.id()
    }

    fn stats(&self) -> NativeStats {
        self.0.stats().into()
    }

    /// Why the circuit is not closed. It leaves no events.
    fn explanation(&self) -> Option<NativeExplanation> {
        self.0.explanation().as_deref().map(Into::into)
    }

    /// The options that have a value, such that a breaker made with them would behave the same.
    fn options(&self) -> Vec<NativeOption> {
        native_options(self.0.options(Dialect::Mobile))
    }

    /// How long a state stream may sleep; none if only an operation can change the state.
    fn next_state_check_nanos(&self) -> Option<i64> {
        self.0.next_state_check().map(nanos)
    }

    fn command(&self, command: NativeCommand) {
        self.0.command(match command {
            NativeCommand::Trip => Command::Trip,
            NativeCommand::ForceOpen => Command::ForceOpen,
            NativeCommand::ForceClosed => Command::ForceClosed,
            NativeCommand::Reset => Command::Reset,
            NativeCommand::Renew => Command::Renew,
            NativeCommand::EndOpenPeriod => Command::EndOpenPeriod,
        });
    }

    fn reconfigure(
        &self,
        options: Vec<NativeOption>,
        clock: NativeClockChoice,
    ) -> Result<(), NativeError> {
        Ok(self.0.reconfigure(&clock.added_to(core_options(options)))?)
    }

    fn export_state(&self) -> String {
        self.0.export_state()
    }

    fn restore_state(&self, text: &str) -> Result<(), NativeError> {
        Ok(self.0.restore_state(text)?)
    }

    /// After `true`, the caller must call `next_event` until that gives none, or else
    /// `end_dispatch`.
    fn begin_dispatch(&self) -> bool {
        self.0.has_events() && self.0.begin_dispatch()
    }

    fn end_dispatch(&self) {
        self.0.end_dispatch();
    }

    /// The next event's cause, if that has yet to be described. The event still owns it.
    fn next_cause(&self) -> Option<i64> {
        self.0.next_cause()
    }

    /// Says what the error from `next_cause` was. It must come before `next_event`.
    fn describe_failure(&self, failure: NativeFailure) {
        self.0.describe_failure(&failure.into());
    }

    fn next_event(&self) -> Option<NativeEvent> {
        self.0.next_event().map(|event| NativeEvent::new(event, self.0.name()))
    }
}
