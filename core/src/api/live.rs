//! Every breaker that is alive in this process.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::api::breaker::{Breaker, Shared};
use crate::host::health::{Health, HealthCheck};

/// By id. A breaker takes itself out when it is dropped.
static LIVE: Mutex<BTreeMap<u64, Weak<Shared>>> = Mutex::new(BTreeMap::new());

pub(super) fn add(id: u64, breaker: &Arc<Shared>) {
    LIVE.lock().insert(id, Arc::downgrade(breaker));
}

pub(super) fn remove(id: u64) {
    LIVE.lock().remove(&id);
}

/// Every breaker in this process, oldest first, with those of registries, layers and middleware.
/// Being listed keeps no breaker alive, and costs its calls nothing.
pub fn breakers() -> Vec<Breaker> {
    LIVE.lock().values().filter_map(Weak::upgrade).map(Breaker).collect()
}

/// A summary of [every breaker](breakers) and of each fleet's connection, for a health endpoint.
///
/// ```
/// let payments = caudao::Breaker::builder("payments").build()?;
/// payments.trip();
///
/// let health = caudao::health();
/// assert!(!health.healthy && health.breakers[0].name == "payments");
/// # Ok::<(), caudao::ConfigError>(())
/// ```
pub fn health() -> Health {
    let mut check = HealthCheck::default();
    breakers().iter().for_each(|breaker| breaker.operate(|engine| check.add(engine)));
    check.finish()
}
