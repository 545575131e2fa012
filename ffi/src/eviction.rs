//! A registry's options and eviction. The map from keys to breakers is the host's.

use std::sync::Arc;

use caudao::host::{Engine, Eviction, Member, RegistryOptions};
use parking_lot::Mutex;

use crate::direct::Cause;
use crate::engine::NativeEngine;
use crate::options::{NativeClockChoice, NativeError, NativeOption, NativeValue, core_options};

struct Kept(Arc<NativeEngine>);

impl Member for Kept {
    type Cause = Cause;

    fn engine(&self) -> &Engine<Cause> {
        &self.0.0
    }
}

/// A new breaker's engine, and the keys that the host must now remove from its map.
#[derive(uniffi::Record)]
pub struct NativeAddition {
    engine: Arc<NativeEngine>,
    evicted: Vec<String>,
}

/// The options that one key has in place of the registry's.
#[derive(uniffi::Record)]
pub struct NativeOverride {
    key: String,
    options: Vec<NativeOption>,
    clock: NativeClockChoice,
}

/// Makes a registry's engines, and decides which of them go when it is full.
#[derive(uniffi::Object)]
pub struct NativeEviction(Mutex<(RegistryOptions, Eviction<Kept>)>);

#[uniffi::export]
impl NativeEviction {
    #[uniffi::constructor(default(overrides = []))]
    fn new(
        max_size: NativeValue,
        options: Vec<NativeOption>,
        clock: NativeClockChoice,
        overrides: Vec<NativeOverride>,
    ) -> Result<Self, NativeError> {
        let overrides = overrides
            .into_iter()
            .map(|own| (own.key, own.clock.added_to(core_options(own.options))));
        let options = RegistryOptions::new(clock.added_to(core_options(options)), overrides)?;
        let eviction = Eviction::new(&max_size.into(), options.shared())?;
        Ok(Self(Mutex::new((options, eviction))))
    }

    /// Changes the shared options, and gives each engine what a new one of its key would get. That
    /// may leave events waiting on any of them.
    fn reconfigure(
        &self,
        changes: Vec<NativeOption>,
        clock: NativeClockChoice,
    ) -> Result<(), NativeError> {
        let (options, eviction) = &mut *self.0.lock();
        options.reconfigure(&clock.added_to(core_options(changes)))?;
        for engine in eviction.members().map(Member::engine) {
            engine.replace_options(&options.for_key(engine.name()))?;
        }
        Ok(())
    }

    /// For a key that is not in the host's map. The host holds one lock from finding that until
    /// it has changed the map. A refused key evicts nothing, and no events come of this.
    fn add(&self, key: &str) -> Result<NativeAddition, NativeError> {
        let (options, eviction) = &mut *self.0.lock();
        let engine = Arc::new(NativeEngine(Engine::new(key, &options.for_key(key))?));
        let evicted = eviction.add(Kept(engine.clone()), |_| false);
        let evicted = evicted.iter().map(|member| member.engine().name().to_owned()).collect();
        Ok(NativeAddition { engine, evicted })
    }
}
