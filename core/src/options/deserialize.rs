use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::Value as Any;

use super::{Options, Value};

impl<'de> Deserialize<'de> for Options {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut options = Self::new();
        for (name, raw) in BTreeMap::<String, Raw>::deserialize(deserializer)? {
            let mistake = options.parse(&name, &name, raw.into()).err();
            options.mistake = options.mistake.or(mistake.map(Box::new));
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
            Raw::Other(Any::String(text)) => Self::Text(text),
            Raw::Other(other) => Self::Other(other.to_string()),
        }
    }
}
