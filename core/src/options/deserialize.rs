use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::Value as Any;

use super::{Options, Value};

impl<'de> Deserialize<'de> for Options {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut options = Self::new();
        for (name, raw) in BTreeMap::<String, Raw>::deserialize(deserializer)? {
            options.set(&name, raw.into());
        }
        Ok(options)
    }
}

/// Takes a value of any type, so that a wrong one is refused with the option's name.
#[derive(Deserialize)]
#[serde(untagged)]
enum Raw {
    Int(i64),
    // JSON's value type would turn NaN and infinity into null, which means "off".
    Float(f64),
    Other(Any),
}

impl From<Raw> for Value {
    fn from(raw: Raw) -> Self {
        match raw {
            Raw::Int(number) => Self::Int(number),
            Raw::Float(number) => Self::Float(number),
            Raw::Other(Any::Null) => Self::None,
            Raw::Other(Any::Bool(flag)) => Self::Bool(flag),
            Raw::Other(Any::String(text)) if text.trim().eq_ignore_ascii_case("off") => Self::None,
            Raw::Other(Any::String(text)) if text.trim().eq_ignore_ascii_case("auto") => Self::Auto,
            Raw::Other(Any::String(text)) => humantime::parse_duration(&text)
                .map_or_else(|_| Self::Other(format!("{text:?}")), Self::Duration),
            Raw::Other(other) => Self::Other(other.to_string()),
        }
    }
}
