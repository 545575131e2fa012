//! Options as they were given, and the checked settings that come of them.

mod config;
#[cfg(feature = "serde")]
mod deserialize;
mod overrides;
#[cfg(feature = "parse")]
mod text;
mod value;

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use crate::clock::{Clock, ManualClock};
pub(crate) use config::{Config, Kind, OPTIONS, WindowSize, check_name};
pub use overrides::RegistryOptions;
#[cfg(feature = "parse")]
pub use text::parse_options;
pub use value::{Dialect, MAX_DURATION, Value};
pub(crate) use value::{Given, MAX_SPAN, SHOWN_CHARS};

/// A set of options, for [`Breaker::reconfigure`](crate::Breaker::reconfigure) or
/// [`Builder::options`](crate::Builder::options). They are checked when they are used.
///
/// With the `serde` feature they can be read from a file. Names and text are read as
/// `parse_options` reads them, and a duration may also be a number of seconds.
///
/// ```
/// # #[cfg(feature = "serde")] {
/// let options: caudao::Options = toml::from_str(
///     r#"
///     failure_rate = 0.5
///     window = "1m"
///     open_for = 2.5
///     cancel_counts_after = "off"
///     "#,
/// )?;
/// let search = caudao::Breaker::builder("search").options(options).build()?;
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Options {
    dialect: Dialect,
    values: Vec<(String, Value)>,
    clock: Option<Clock>,
    /// What was wrong in a file. Like any other mistake, it is reported when the options are used.
    mistake: Option<Box<ConfigError>>,
    /// A `Fleet`, which only Rust's API looks into.
    pub(crate) fleet: Option<Arc<dyn Any + Send + Sync>>,
}

impl Options {
    /// No options.
    pub fn new() -> Self {
        Self::default()
    }

    /// No options, in a binding's spelling and units.
    #[doc(hidden)]
    pub fn in_dialect(dialect: Dialect) -> Self {
        Self { dialect, ..Self::default() }
    }

    /// Gives an option by its name in this dialect, in place of any earlier value.
    #[doc(hidden)]
    pub fn set(&mut self, name: &str, value: Value) {
        // No option's name is so long, and no error shows more of it.
        let name = String::from_iter(name.chars().take(SHOWN_CHARS));
        self.values.retain(|(earlier, _)| *earlier != name);
        self.values.push((name, value));
    }

    /// Gives the clock; none means the system's.
    #[doc(hidden)]
    pub fn set_clock(&mut self, clock: Option<ManualClock>) {
        self.clock = Some(clock.map_or(Clock::System, Clock::Manual));
    }

    pub(crate) fn merge(&mut self, later: Self) {
        for (name, value) in later.values {
            self.set(&name, value);
        }
        self.clock = later.clock.or(self.clock.take());
        self.mistake = self.mistake.take().or(later.mistake);
        self.fleet = later.fleet.or(self.fleet.take());
    }

    /// Each option by its name in this dialect.
    #[doc(hidden)]
    pub fn values(&self) -> &[(String, Value)] {
        &self.values
    }

    pub(crate) fn dialect(&self) -> Dialect {
        self.dialect
    }

    pub(crate) fn given_clock(&self) -> Option<&Clock> {
        self.clock.as_ref()
    }

    pub(crate) fn given(&self) -> impl Iterator<Item = Given<'_>> {
        let dialect = self.dialect;
        self.values.iter().map(move |(name, value)| Given { name, value, dialect })
    }
}

/// Options that were refused. The message names the option, the value and the rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigError {
    kind: ConfigErrorKind,
    message: String,
}

/// The two kinds of mistake that dynamic languages raise as different errors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ConfigErrorKind {
    /// An unknown option, or a value of the wrong type.
    Type,
    /// A value out of range, or options that contradict each other.
    Range,
}

impl ConfigError {
    pub(crate) fn new(kind: ConfigErrorKind, message: String) -> Self {
        Self { kind, message }
    }

    /// Which kind of mistake it was.
    pub fn kind(&self) -> ConfigErrorKind {
        self.kind
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ConfigError {}
