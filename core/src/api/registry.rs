use std::collections::HashMap;
use std::sync::Arc;
use std::{fmt, vec};

use parking_lot::{Mutex, RwLock};
use smol_str::SmolStr;

use crate::api::breaker::{Breaker, refuse_fleet};
use crate::api::listeners::{Event, Listeners, Subscription};
use crate::engine::{Engine, Member};
use crate::host::Eviction;
use crate::options::{ConfigError, Options, RegistryOptions, Value};

/// One breaker for each key, such as a host or a tenant. Clones are cheap, and share the breakers.
///
/// When it is full it evicts a healthy breaker that has not been used lately. One that is open,
/// or failed within the last minute, goes only when no healthy one is left. A forced one never
/// goes, even if that takes the registry past its size.
///
/// ```
/// use caudao::{Options, Registry, State};
///
/// let tenants = Registry::new(Options::new().consecutive_failures(3))?;
/// tenants.get("acme")?.trip();
///
/// assert_eq!(tenants.get("acme")?.state(), State::Open);
/// assert_eq!(tenants.get("globex")?.state(), State::Closed);
/// # Ok::<(), caudao::ConfigError>(())
/// ```
#[derive(Clone)]
pub struct Registry(Arc<Shared>);

struct Shared {
    listeners: Listeners,
    breakers: RwLock<HashMap<SmolStr, Breaker>>,
    /// Held while a breaker is added or the options change, so that look-ups go on meanwhile.
    keeping: Mutex<(RegistryOptions, Eviction<Breaker>)>,
}

impl Member for Breaker {
    type Cause = String;

    fn engine(&self) -> &Engine<String> {
        self.engine()
    }
}

impl Registry {
    /// A registry of up to 10,000 breakers, each made with these options.
    pub fn new(options: Options) -> Result<Self, ConfigError> {
        Self::sized(&Value::None, options)
    }

    /// A registry of up to `max_size` breakers, each made with these options.
    pub fn with_max_size(max_size: u32, options: Options) -> Result<Self, ConfigError> {
        Self::sized(&Value::Int(max_size.into()), options)
    }

    fn sized(max_size: &Value, options: Options) -> Result<Self, ConfigError> {
        let eviction = Eviction::new(max_size, &options)?;
        Ok(Self(Arc::new(Shared {
            keeping: Mutex::new((RegistryOptions::new(options, [])?, eviction)),
            listeners: Listeners::default(),
            breakers: RwLock::default(),
        })))
    }

    /// Gives some keys options of their own, on top of the shared ones. A mistake in any of them is
    /// an error now.
    ///
    /// ```
    /// use caudao::{Options, Registry, Setting};
    ///
    /// let services = Registry::default().with_overrides([("payments", Options::new().probes(3))])?;
    /// services.reconfigure(&Options::new().probes(2))?;
    ///
    /// assert_eq!(services.get("payments")?.options().get("probes"), Some(Setting::Count(3)));
    /// assert_eq!(services.get("search")?.options().get("probes"), Some(Setting::Count(2)));
    /// # Ok::<(), caudao::ConfigError>(())
    /// ```
    pub fn with_overrides(
        self,
        overrides: impl IntoIterator<Item = (impl Into<String>, Options)>,
    ) -> Result<Self, ConfigError> {
        let overrides = Vec::from_iter(overrides.into_iter().map(|(key, own)| (key.into(), own)));
        self.change_options(|options| {
            *options = RegistryOptions::new(options.shared().clone(), overrides)?;
            Ok(())
        })?;
        Ok(self)
    }

    /// Changes the shared options, for the breakers that it holds and those that it will make. Each
    /// then has the options that a new one would get. If an option is wrong, nothing changes.
    pub fn reconfigure(&self, changes: &Options) -> Result<(), ConfigError> {
        refuse_fleet(changes)?;
        self.change_options(|options| options.reconfigure(changes))
    }

    fn change_options(
        &self,
        change: impl FnOnce(&mut RegistryOptions) -> Result<(), ConfigError>,
    ) -> Result<(), ConfigError> {
        let mut keeping = self.0.keeping.lock();
        change(&mut keeping.0)?;
        let breakers = Vec::from_iter(self);
        let give = |it: &Breaker| it.engine().replace_options(&keeping.0.for_key(it.name()));
        let result = breakers.iter().try_for_each(give);
        // Listeners may use the registry.
        drop(keeping);
        breakers.iter().for_each(Breaker::dispatch);
        result
    }

    /// The breaker named `key`, made on first use. It is an error if the key is no valid name.
    pub fn get(&self, key: &str) -> Result<Breaker, ConfigError> {
        self.find(key).map_or_else(|| self.add(key), Ok)
    }

    /// How many breakers it holds.
    pub fn len(&self) -> usize {
        self.0.breakers.read().len()
    }

    /// Whether it holds no breaker.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The breakers that it holds now, in no particular order.
    pub fn iter(&self) -> vec::IntoIter<Breaker> {
        Vec::from_iter(self.0.breakers.read().values().cloned()).into_iter()
    }

    /// Like [`Breaker::on_state_change`], for every breaker that the registry has made or will
    /// make. Events of different breakers may arrive at once.
    pub fn on_state_change(
        &self,
        listener: impl Fn(&Event) + Send + Sync + 'static,
    ) -> Subscription {
        self.0.listeners.add(Arc::new(listener))
    }

    /// For an adapter, which lets a request through rather than fail it for its key.
    #[cfg(feature = "tower")]
    pub(crate) fn get_or_warn(&self, key: &str) -> Option<Breaker> {
        use crate::engine::{LogLevel, log};

        let warn = |error| {
            log(LogLevel::Warning, None, &format!("a request goes unguarded: its key's {error}"));
        };
        self.get(key).map_err(warn).ok()
    }

    /// Any events that this causes wait for that breaker's next call.
    #[cfg(feature = "tower")]
    pub(crate) fn all_are_closed(&self) -> bool {
        self.0.breakers.read().values().all(|breaker| breaker.engine().state().is_closed())
    }

    fn find(&self, key: &str) -> Option<Breaker> {
        let breaker = self.0.breakers.read().get(key)?.clone();
        breaker.engine().note_lookup();
        Some(breaker)
    }

    #[cold]
    fn add(&self, key: &str) -> Result<Breaker, ConfigError> {
        let mut keeping = self.0.keeping.lock();
        if let Some(added_meanwhile) = self.find(key) {
            return Ok(added_meanwhile);
        }
        let (options, eviction) = &mut *keeping;
        let breaker = Breaker::new(key, &options.for_key(key), self.0.listeners.child())?;
        let evicted = eviction.add(breaker.clone(), |_| false);
        let mut breakers = self.0.breakers.write();
        for breaker in &evicted {
            breakers.remove(breaker.name());
        }
        breakers.insert(breaker.engine().shared_name(), breaker.clone());
        // Dropping a breaker drops its listeners, which are the user's code.
        drop((breakers, keeping));
        Ok(breaker)
    }
}

impl Default for Registry {
    fn default() -> Self {
        Self::new(Options::new()).expect("the defaults are valid")
    }
}

impl IntoIterator for &Registry {
    type Item = Breaker;
    type IntoIter = vec::IntoIter<Breaker>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registry").field("len", &self.len()).finish_non_exhaustive()
    }
}
