//! Reading options from text, and reading them back.

use std::fmt;
use std::time::Duration;

use crate::options::{Kind, OPTIONS, Options, Value};

/// Reads the options among `entries`, such as the environment's, whose keys begin with `prefix`.
///
/// A name may be in any case, with `_`, `-` or `.` between its words. A value is text such as `5`,
/// `true`, `30s`, `250 ms`, `50%` or `off`. An unknown name under the prefix is an error, and so is
/// a duration with no unit.
///
/// ```
/// // A program would pass `std::env::vars_os()`.
/// let environment = [("PAYMENTS_OPEN_FOR", "30s"), ("HOME", "/home/shop")];
///
/// let options = caudao::parse_options(environment, "PAYMENTS_")?;
/// let payments = caudao::Breaker::builder("payments").options(options).build()?;
/// assert_eq!(payments.options().get("open_for").unwrap().to_string(), "30s");
/// # Ok::<(), caudao::ConfigError>(())
/// ```
#[cfg(feature = "parse")]
pub fn parse_options(
    entries: impl IntoIterator<Item = (impl AsRef<std::ffi::OsStr>, impl AsRef<std::ffi::OsStr>)>,
    prefix: &str,
) -> Result<Options, crate::options::ConfigError> {
    let text = |text: &std::ffi::OsStr| text.to_string_lossy().into_owned();
    let entries = entries
        .into_iter()
        .map(|(key, value)| (text(key.as_ref()), Value::Text(text(value.as_ref()))));
    crate::options::parse_options(crate::options::Dialect::Seconds, entries, prefix)
}

/// The value of one option. It prints as text that `parse_options` reads.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Setting {
    /// It was given as `None`.
    Off,
    /// The breaker finds the value.
    Auto,
    /// True or false.
    Flag(bool),
    /// A number of calls.
    Count(u32),
    /// A share, from 0 to 1.
    Share(f64),
    /// A span of time.
    Duration(Duration),
}

impl Options {
    /// The value of the option with this name, such as `"open_for"`, if it has one.
    pub fn get(&self, name: &str) -> Option<Setting> {
        self.iter().find(|(given, _)| *given == name).map(|(_, setting)| setting)
    }

    /// The options that have a value, each with its name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Setting)> {
        self.values().iter().filter_map(|(name, value)| Some((&**name, Setting::of(name, value)?)))
    }
}

impl Setting {
    fn of(name: &str, value: &Value) -> Option<Self> {
        // A file may give a share or seconds as any kind of number.
        let number = |number: f64| match OPTIONS.iter().find(|option| option.0 == name)?.1 {
            Kind::Count | Kind::Limit => Some(Self::Count(number as u32)),
            Kind::Duration => Duration::try_from_secs_f64(number).ok().map(Self::Duration),
            _ => Some(Self::Share(number)),
        };
        match *value {
            Value::None => Some(Self::Off),
            Value::Auto => Some(Self::Auto),
            Value::Bool(flag) => Some(Self::Flag(flag)),
            Value::Duration(span) => Some(Self::Duration(span)),
            Value::Int(whole) => number(whole as f64),
            Value::Float(fraction) => number(fraction),
            _ => None,
        }
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Off => f.write_str("off"),
            Self::Auto => f.write_str("auto"),
            Self::Flag(flag) => flag.fmt(f),
            Self::Count(count) => count.fmt(f),
            Self::Share(share) => share.fmt(f),
            Self::Duration(span) => write!(f, "{span:?}"),
        }
    }
}
