//! The breaker, for everything but the calls through it.

use caudao::host::{Command, Engine, encoding};

use crate::direct::{self, Cause};
use crate::options::{NativeClockChoice, NativeError, NativeOption, core_options};
use crate::records::{NativeEvent, NativeStats, nanos};

/// An order that holds from any state.
#[derive(uniffi::Enum)]
pub enum NativeCommand {
    Trip,
    ForceOpen,
    ForceClosed,
    Reset,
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

    fn next_event(&self) -> Option<NativeEvent> {
        self.0.next_event().map(|event| NativeEvent::new(event, self.0.name()))
    }
}

/// The error message for a rejection that the direct `admit` answered with.
#[uniffi::export]
fn rejection_message(breaker_name: &str, answer: i64) -> Option<String> {
    Some(encoding::rejection(answer, direct::UNIT)?.message(breaker_name, None))
}
