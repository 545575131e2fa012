//! The options of a registry's breakers.

use super::{Config, ConfigError, Options, Value, check_name};

/// The options that a registry's breakers share, and those that some keys have instead.
#[derive(Clone, Debug)]
pub struct RegistryOptions {
    shared: Options,
    /// In the order of their keys.
    overrides: Vec<(String, Options)>,
}

impl RegistryOptions {
    /// Checks every key's options now, so that a mistake does not wait for that key's first use.
    /// Of two overrides for one key, the later stands.
    pub fn new(
        shared: Options,
        overrides: impl IntoIterator<Item = (String, Options)>,
    ) -> Result<Self, ConfigError> {
        Config::new(&shared)?;
        let mut checked = Vec::<(String, Options)>::new();
        for (key, own) in overrides {
            check_name(&key)?;
            Config::new(&shared.overridden_by(&own)).map_err(|error| {
                ConfigError::new(error.kind, format!("for the key {key:?}: {error}"))
            })?;
            match checked.binary_search_by(|entry| entry.0.cmp(&key)) {
                Ok(at) => checked[at].1 = own,
                Err(at) => checked.insert(at, (key, own)),
            }
        }
        Ok(Self { shared, overrides: checked })
    }

    /// What a key with no override gets.
    pub fn shared(&self) -> &Options {
        &self.shared
    }

    /// What the breaker of this key is made with.
    pub fn for_key(&self, key: &str) -> Options {
        match self.overrides.binary_search_by(|entry| entry.0.as_str().cmp(key)) {
            Ok(at) => self.shared.overridden_by(&self.overrides[at].1),
            Err(_) => self.shared.clone(),
        }
    }

    /// Changes the shared options, unless that would make any key's wrong. The registry then gives
    /// each of its engines [`for_key`](Self::for_key) through `replace_options`.
    pub fn reconfigure(&mut self, changes: &Options) -> Result<(), ConfigError> {
        *self = Self::new(self.shared.overridden_by(changes), self.overrides.clone())?;
        Ok(())
    }
}

impl Options {
    /// An earlier option is dropped if the later ones would make it a mistake.
    fn overridden_by(&self, later: &Self) -> Self {
        let is_on = |name| {
            let given = later.given().find(|given| given.name == later.dialect.spell(name));
            given.map(|given| *given.value != Value::None)
        };
        let dropped: &[&str] = match ["failure_rate", "window", "window_calls"].map(is_on) {
            [Some(false), ..] => &["window", "window_calls", "min_calls"],
            [_, Some(true), _] => &["window_calls"],
            [_, _, Some(true)] => &["window"],
            _ => &[],
        };
        let mut merged = self.clone();
        merged.values.retain(|(name, _)| dropped.iter().all(|it| self.dialect.spell(it) != *name));
        merged.merge(later.clone());
        merged
    }
}
