//! Options and the manual clock, on their way to the core's checks.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use caudao::host::{self, Dialect};

use crate::records::nanos;

/// An option under its `camelCase` name.
#[derive(uniffi::Record)]
pub struct NativeOption {
    name: String,
    value: NativeValue,
}

/// A value before any check.
#[derive(uniffi::Enum)]
pub enum NativeValue {
    /// Off, or else the default.
    Off,
    Auto,
    Flag {
        value: bool,
    },
    Count {
        value: i64,
    },
    /// A share, or a duration in seconds that `Nanos` cannot hold.
    Number {
        value: f64,
    },
    Nanos {
        value: i64,
    },
    /// For `parse_options`, and in a log line's fields.
    Text {
        value: String,
    },
}

impl From<NativeValue> for host::Value {
    fn from(value: NativeValue) -> Self {
        match value {
            NativeValue::Off => Self::None,
            NativeValue::Auto => Self::Auto,
            NativeValue::Flag { value } => Self::Bool(value),
            NativeValue::Count { value } => Self::Int(value),
            NativeValue::Number { value } => Self::Float(value),
            NativeValue::Nanos { value } => match u64::try_from(value) {
                Ok(value) => Self::Duration(Duration::from_nanos(value)),
                Err(_negative) => Self::Float(value as f64 / 1e9),
            },
            NativeValue::Text { value } => Self::Text(value),
        }
    }
}

impl From<host::Value> for NativeValue {
    fn from(value: host::Value) -> Self {
        match value {
            host::Value::None => Self::Off,
            host::Value::Auto => Self::Auto,
            host::Value::Bool(value) => Self::Flag { value },
            host::Value::Int(value) => Self::Count { value },
            host::Value::Float(value) => Self::Number { value },
            host::Value::Duration(value) => Self::Nanos { value: nanos(value) },
            host::Value::Text(value) | host::Value::Other(value) => Self::Text { value },
        }
    }
}

pub fn native_options(
    values: impl IntoIterator<Item = (String, host::Value)>,
) -> Vec<NativeOption> {
    values.into_iter().map(|(name, value)| NativeOption { name, value: value.into() }).collect()
}

/// Reads the entries whose names begin with `prefix`, each of which must be an option.
#[uniffi::export]
fn parse_options(
    entries: Vec<NativeOption>,
    prefix: &str,
) -> Result<Vec<NativeOption>, NativeError> {
    let entries = entries.into_iter().map(|entry| (entry.name, entry.value.into()));
    Ok(native_options(host::parse_options(Dialect::Mobile, entries, prefix)?.values().to_vec()))
}

pub fn core_options(given: Vec<NativeOption>) -> caudao::Options {
    let mut options = caudao::Options::in_dialect(Dialect::Mobile);
    for NativeOption { name, value } in given {
        options.set(&name, value.into());
    }
    options
}

/// Input that the core refused, in its own words.
#[derive(Debug, uniffi::Error)]
pub enum NativeError {
    Refused { text: String },
}

impl<E: std::error::Error> From<E> for NativeError {
    fn from(error: E) -> Self {
        Self::Refused { text: error.to_string() }
    }
}

impl fmt::Display for NativeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Refused { text } = self;
        f.write_str(text)
    }
}

/// Checks a duration that is not an option, such as a Retry-After hint, and gives nanoseconds.
#[uniffi::export]
fn checked_nanos(name: &str, value: NativeValue) -> Result<i64, NativeError> {
    Ok(nanos(Dialect::Mobile.duration(name, &value.into())?))
}

/// A clock that moves only when told.
#[derive(uniffi::Object)]
pub struct NativeClock(pub caudao::ManualClock);

#[uniffi::export]
impl NativeClock {
    #[uniffi::constructor]
    fn new() -> Self {
        Self(caudao::ManualClock::new())
    }

    fn advance(&self, by: NativeValue) -> Result<(), NativeError> {
        self.0.advance(Dialect::Mobile.duration("duration", &by.into())?);
        Ok(())
    }

    fn now_nanos(&self) -> i64 {
        nanos(self.0.now())
    }
}

/// The `clock` option.
#[derive(uniffi::Enum)]
pub enum NativeClockChoice {
    NotGiven,
    System,
    Manual { clock: Arc<NativeClock> },
}

impl NativeClockChoice {
    pub fn added_to(self, mut options: caudao::Options) -> caudao::Options {
        match self {
            Self::NotGiven => {}
            Self::System => options.set_clock(None),
            Self::Manual { clock } => options.set_clock(Some(clock.0.clone())),
        }
        options
    }
}

/// Says what is wrong with a call's `timeout`, `retries`, `retryDelay` or `deadline`.
#[uniffi::export]
fn check_policy(options: Vec<NativeOption>) -> Result<(), NativeError> {
    // Only calls that can be cancelled have a `timeout` parameter.
    host::Policy::from_options(&core_options(options), host::Shape::Cancellable)?;
    Ok(())
}
