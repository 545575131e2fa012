//! Options from text, as people write them in the environment, in YAML and in properties.

use super::config::{Kind, OPTIONS};
use super::{Config, ConfigError, ConfigErrorKind, Dialect, Given, Options, SHOWN_CHARS, Value};
use crate::number;

const SEPARATORS: [char; 3] = ['_', '-', '.'];
/// The command's own variables, which the prefix `CAUDAO` would take for mistakes.
const OF_THE_COMMAND: [&str; 2] = ["CAUDAO_REDIS_URL", "CAUDAO_PREFIX"];

/// Reads the entries whose keys begin with `prefix`, each of which must be an option. A value is
/// [`Value::Text`], or whatever a YAML reader has made of it.
pub fn parse_options<K: AsRef<str>>(
    dialect: Dialect,
    entries: impl IntoIterator<Item = (K, Value)>,
    prefix: &str,
) -> Result<Options, ConfigError> {
    let mut options = Options::in_dialect(dialect);
    for (key, value) in entries {
        let key = trim(key.as_ref());
        let Some(name) = after(key, prefix).filter(|_| !OF_THE_COMMAND.contains(&key)) else {
            continue;
        };
        // Which unit a bare number has differs between languages, and one file may serve several.
        let value = match value {
            Value::Int(_) | Value::Float(_) => Value::Text(value.to_string()),
            other => other,
        };
        options.parse(key, name, value)?;
    }
    Ok(options)
}

impl Options {
    /// Adds the option `name`, which the user wrote as `key`.
    pub(super) fn parse(&mut self, key: &str, name: &str, value: Value) -> Result<(), ConfigError> {
        let shown = format!("{key:.SHOWN_CHARS$}").escape_debug().to_string();
        let Some((name, kind)) = OPTIONS.into_iter().find(|it| letters(it.0).eq(letters(name)))
        else {
            // The value stays out of the message: under an unknown name it could be a secret.
            return Err(ConfigError::new(ConfigErrorKind::Type, format!("unknown option {shown}")));
        };
        let (dialect, name) = (self.dialect, self.dialect.spell(name));
        let at_key = |error: ConfigError| match shown == name {
            true => error,
            false => ConfigError::new(error.kind, format!("{shown}: {error}")),
        };
        let given = Given { name: &name, value: &value, dialect };
        let value = match &value {
            // As when a template has filled in a variable that is not set.
            Value::Text(text) if trim(text).is_empty() => return Ok(()),
            Value::Text(text) => read(trim(text), kind)
                .map_err(|rule| at_key(given.refuse(ConfigErrorKind::Range, rule)))?,
            // Some writers of JSON give every number a point.
            Value::Float(count) if matches!(kind, Kind::Count | Kind::Limit) => {
                read(&count.to_string(), kind).unwrap_or(value.clone())
            }
            // YAML reads `off` as false.
            Value::Bool(false) if kind != Kind::Flag => Value::None,
            _ => value.clone(),
        };
        let given = Given { value: &value, ..given };
        Config::check(&given).map_err(at_key)?;
        if self.given().any(|earlier| earlier.name == name && *earlier.value != value) {
            let rule = "is given twice, with different values";
            return Err(at_key(given.refuse(ConfigErrorKind::Range, rule)));
        }
        self.set(&name, value);
        Ok(())
    }
}

/// Files keep a byte-order mark, and some readers of `.env` files keep the quotes.
fn trim(text: &str) -> &str {
    text.trim_matches(|it: char| it.is_whitespace() || matches!(it, '\u{feff}' | '"' | '\''))
}

fn letters(name: &str) -> impl Iterator<Item = char> {
    trim(name).chars().filter(|it| !SEPARATORS.contains(it)).map(|it| it.to_ascii_lowercase())
}

/// A separator must follow the prefix, so that `DB` does not take in `DBUS_ADDRESS`.
fn after<'a>(key: &'a str, prefix: &str) -> Option<&'a str> {
    let prefix = prefix.trim_end_matches(SEPARATORS);
    let (start, rest) = key.split_at_checked(prefix.len())?;
    let matches = letters(start).eq(letters(prefix));
    (matches && (prefix.is_empty() || rest.starts_with(SEPARATORS))).then_some(rest)
}

/// The value, or the rule that the text breaks.
fn read(text: &str, kind: Kind) -> Result<Value, &'static str> {
    // No value is so long, and cutting one short could change its meaning.
    let text = if text.len() > SHOWN_CHARS { String::new() } else { text.to_ascii_lowercase() };
    match (kind, text.as_str()) {
        (_, "none" | "null") => Ok(Value::None),
        (Kind::Flag, "true" | "yes" | "on" | "1") => Ok(Value::Bool(true)),
        (Kind::Flag, "false" | "no" | "off" | "0") => Ok(Value::Bool(false)),
        (Kind::Flag, _) => Err("must be true or false"),
        (_, "off" | "false") => Ok(Value::None),
        (Kind::Limit, "auto") => Ok(Value::Auto),
        (Kind::Limit, text) => {
            read(text, Kind::Count).or(Err("must be a whole number, or \"auto\""))
        }
        (Kind::Count, text) => {
            text.trim_end_matches(".0").parse().map(Value::Int).or(Err("must be a whole number"))
        }
        (Kind::Share, text) => {
            // Dividing by 100 would not always give the number that the fraction does.
            let percent = text.strip_suffix('%').map(|digits| format!("{}e-2", digits.trim_end()));
            number::parse(percent.as_deref().unwrap_or(text))
                .map(Value::Float)
                .ok_or("must be a share, such as 0.5 or 50%")
        }
        (Kind::Duration, text) if number::parse(text).is_some() => {
            Err("needs a unit, as in 30s or 250ms")
        }
        // `PT30S` is how Java writes one.
        (Kind::Duration, text) => humantime::parse_duration(text.trim_start_matches("pt"))
            .map(Value::Duration)
            .or(Err("must be a duration, such as 30s or 250ms")),
    }
}
