//! One option's value as a language gave it, and the checks that turn it into a setting.

use std::fmt;
use std::time::Duration;

use super::{ConfigError, ConfigErrorKind};
use crate::clock::{Nanos, nanos};

/// The longest duration that an option may have.
pub const MAX_DURATION: Duration = Duration::from_secs(365 * 24 * 3600);
pub(crate) const MAX_SPAN: Nanos = MAX_DURATION.as_nanos() as Nanos;
/// How much of a wrong value or name an error repeats.
pub(crate) const SHOWN_CHARS: usize = 60;

/// How a language spells options and counts time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// Rust and Python: `snake_case`, and a bare number is seconds.
    #[default]
    Seconds,
    /// `camelCase`, a bare number is milliseconds, and one type holds all numbers.
    JavaScript,
    /// Kotlin and Swift: `camelCase`, a bare number is seconds, and people cancel by tapping.
    Mobile,
    /// `snake_case`, and a bare number is milliseconds.
    C,
}

impl Dialect {
    /// An option's `snake_case` name as this language spells it.
    pub fn spell(self, name: &str) -> String {
        if matches!(self, Self::Seconds | Self::C) {
            return name.to_owned();
        }
        let mut words = name.split('_');
        let first = words.next().unwrap_or_default().to_owned();
        words.fold(first, |done, word| done + &word[..1].to_ascii_uppercase() + &word[1..])
    }

    pub(crate) fn spell_all<'a>(
        self,
        values: impl IntoIterator<Item = (&'a str, Value)>,
    ) -> Vec<(String, Value)> {
        values.into_iter().map(|(name, value)| (self.spell(name), value)).collect()
    }

    /// A duration as a bare number.
    pub fn number(self, duration: Duration) -> f64 {
        duration.as_nanos() as f64 / self.unit().0 as f64
    }

    fn unit(self) -> (Nanos, &'static str) {
        match self {
            Self::Seconds | Self::Mobile => (1_000_000_000, "must be a duration in seconds"),
            Self::JavaScript | Self::C => (1_000_000, "must be a duration in milliseconds"),
        }
    }

    /// Checks a duration that is not an option, such as a Retry-After hint or a clock step.
    /// It may be zero, and has no upper limit but must be finite.
    pub fn duration(self, name: &str, value: &Value) -> Result<Duration, ConfigError> {
        Given { name, value, dialect: self }.any_span().map(Duration::from_nanos)
    }
}

/// An option's value, before any check.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// Off, or else the default.
    None,
    /// A truth value.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// A floating-point number.
    Float(f64),
    /// A value of the language's duration type. Give a negative one as a `Float`.
    Duration(Duration),
    /// The word `auto`, or the language's way to say that.
    Auto,
    /// Text. It is no option's value until it has been parsed.
    Text(String),
    /// A value of any other type, as the language would print it.
    Other(String),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("none"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Duration(value) => write!(f, "{value:?}"),
            Self::Auto => f.write_str("\"auto\""),
            Self::Text(text) => write!(f, "{:?}", format!("{text:.SHOWN_CHARS$}")),
            Self::Other(text) => write!(f, "{text:.SHOWN_CHARS$}"),
        }
    }
}

/// A value together with the name it was given under.
#[derive(Clone, Copy)]
pub(crate) struct Given<'a> {
    pub name: &'a str,
    pub value: &'a Value,
    pub dialect: Dialect,
}

impl Given<'_> {
    /// Which of the `known` options this is.
    pub fn among(&self, known: &[&'static str]) -> Result<&'static str, ConfigError> {
        let found = known.iter().find(|name| self.dialect.spell(name) == self.name);
        // The value stays out of the message: under an unknown name it could be a secret.
        let unknown = || format!("unknown option {:.SHOWN_CHARS$}", self.name);
        found.copied().ok_or_else(|| ConfigError::new(ConfigErrorKind::Type, unknown()))
    }

    pub fn refuse(&self, kind: ConfigErrorKind, rule: &str) -> ConfigError {
        ConfigError::new(
            kind,
            format!("{} {rule}, got {}", self.dialect.spell(self.name), self.value),
        )
    }

    fn require(&self, holds: bool, rule: &str) -> Result<(), ConfigError> {
        if holds { Ok(()) } else { Err(self.refuse(ConfigErrorKind::Range, rule)) }
    }

    /// Applies `check` unless the value is none.
    pub fn optional<T>(
        &self,
        check: impl FnOnce(&Self) -> Result<T, ConfigError>,
    ) -> Result<Option<T>, ConfigError> {
        (*self.value != Value::None).then(|| check(self)).transpose()
    }

    pub fn flag(&self) -> Result<bool, ConfigError> {
        match *self.value {
            Value::Bool(flag) => Ok(flag),
            _ => Err(self.refuse(ConfigErrorKind::Type, "must be true or false")),
        }
    }

    pub fn count(&self, least: u32, most: u32) -> Result<u32, ConfigError> {
        let refuse = |kind| {
            Err(self.refuse(kind, &format!("must be a whole number from {least} to {most}")))
        };
        let count = match *self.value {
            Value::Int(count) => count as f64,
            Value::Float(count) if self.dialect == Dialect::JavaScript => count,
            Value::Float(count) if !count.is_finite() || count.abs() > u32::MAX.into() => count,
            _ => return refuse(ConfigErrorKind::Type),
        };
        let in_range = (f64::from(least)..=f64::from(most)).contains(&count);
        if in_range && f64::from(count as u32) == count {
            Ok(count as u32)
        } else {
            refuse(ConfigErrorKind::Range)
        }
    }

    fn number(&self, type_rule: &str) -> Result<f64, ConfigError> {
        match *self.value {
            Value::Int(number) => Ok(number as f64),
            Value::Float(number) => Ok(number),
            _ => Err(self.refuse(ConfigErrorKind::Type, type_rule)),
        }
    }

    pub fn share(&self) -> Result<f64, ConfigError> {
        let rule = "must be a number from 0 to 1";
        let share = self.number(rule)?;
        self.require((0.0..=1.0).contains(&share), rule).map(|()| share)
    }

    pub fn positive_share(&self) -> Result<f64, ConfigError> {
        let rule = "must be a number above 0 and at most 1";
        let share = self.number(rule)?;
        self.require(share > 0.0 && share <= 1.0, rule).map(|()| share)
    }

    fn any_span(&self) -> Result<Nanos, ConfigError> {
        if let Value::Duration(duration) = *self.value {
            return Ok(nanos(duration));
        }
        let (unit, type_rule) = self.dialect.unit();
        let units = self.number(type_rule)?;
        self.require(units.is_finite(), "must be a finite duration")?;
        self.require(units >= 0.0, "must not be negative")?;
        // The whole part is scaled as an integer, so a long duration loses no precision.
        let whole = (units as Nanos).saturating_mul(unit);
        let rest = (units.fract() * unit as f64).round() as Nanos;
        Ok(nanos(Duration::from_nanos(whole.saturating_add(rest))))
    }

    pub fn span_or_zero(&self) -> Result<Nanos, ConfigError> {
        let span = self.any_span()?;
        self.require(span <= MAX_SPAN, "must be at most 365 days").map(|()| span)
    }

    pub fn span(&self) -> Result<Nanos, ConfigError> {
        let span = self.span_or_zero()?;
        self.require(span > 0, "must be longer than zero").map(|()| span)
    }
}
