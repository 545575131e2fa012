//! A registry's eviction. The map from keys to breakers is the host's.

use std::sync::Arc;

use caudao::host::{Engine, Eviction, Member};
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

/// Makes a registry's engines, and decides which of them go when it is full.
#[derive(uniffi::Object)]
pub struct NativeEviction {
    options: caudao::Options,
    eviction: Mutex<Eviction<Kept>>,
}

#[uniffi::export]
impl NativeEviction {
    #[uniffi::constructor]
    fn new(
        max_size: NativeValue,
        options: Vec<NativeOption>,
        clock: NativeClockChoice,
    ) -> Result<Self, NativeError> {
        let options = clock.added_to(core_options(options));
        Ok(Self { eviction: Mutex::new(Eviction::new(&max_size.into(), &options)?), options })
    }

    /// For a key that is not in the host's map. The host holds one lock from finding that until
    /// it has changed the map. A refused key evicts nothing, and no events come of this.
    fn add(&self, key: &str) -> Result<NativeAddition, NativeError> {
        let engine = Arc::new(NativeEngine(Engine::new(key, &self.options)?));
        let evicted = self.eviction.lock().add(Kept(engine.clone()), |_| false);
        let evicted = evicted.iter().map(|member| member.engine().name().to_owned()).collect();
        Ok(NativeAddition { engine, evicted })
    }
}
