//! A summary of a process's breakers and fleets, for a health check.

use std::sync::Arc;
use std::time::Duration;

use crate::engine::Engine;
use crate::explanation::Explanation;
use crate::state::State;

/// A health check is polled often, so its answer must stay small however many breakers there are.
const MOST_LISTED: usize = 200;

/// How a process's breakers and fleets are doing. With `saved-state` it is `Serialize`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Health {
    /// Every circuit is closed, but for shadow ones, and every fleet can reach its store.
    pub healthy: bool,
    /// How many breakers there are.
    pub total: u64,
    /// How many of them are not closed.
    pub open: u64,
    /// Up to 200 of them, with those that are not closed first.
    pub breakers: Vec<BreakerHealth>,
    /// The fleets that have not been closed.
    pub fleets: Vec<FleetHealth>,
}

/// One breaker in a [`Health`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BreakerHealth {
    /// Its name.
    pub name: String,
    /// Its state.
    pub state: State,
    /// Whether it is a shadow breaker.
    pub shadow: bool,
    /// The time until half-open, while the circuit is open.
    pub retry_after: Option<Duration>,
    /// The time since the circuit left `closed`.
    pub unhealthy_for: Duration,
    /// Why it opened.
    pub explanation: Option<Arc<Explanation>>,
}

/// One fleet in a [`Health`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "saved-state", derive(serde::Serialize))]
#[non_exhaustive]
pub struct FleetHealth {
    /// The server's host and port, or the folder, and never a password.
    pub address: String,
    /// Whether it can reach that store. If not, its breakers decide alone.
    pub connected: bool,
}

/// Makes a [`Health`] from a host's live breakers, which the host lists itself.
#[derive(Default)]
pub struct HealthCheck {
    total: u64,
    open: u64,
    is_rejecting: bool,
    /// Those that are not closed, and those that are.
    listed: [Vec<BreakerHealth>; 2],
}

impl HealthCheck {
    /// Like any reading, this may leave the engine with events.
    pub fn add<C>(&mut self, engine: &Engine<C>) {
        let stats = engine.stats();
        let (state, is_closed) = (stats.state, stats.state.is_closed());
        self.total += 1;
        self.open += u64::from(!is_closed);
        self.is_rejecting |= !is_closed && (state == State::ForcedOpen || !engine.is_shadow());
        let listed = &mut self.listed[usize::from(is_closed)];
        if listed.len() < MOST_LISTED {
            listed.push(BreakerHealth {
                name: engine.name().to_owned(),
                state,
                shadow: engine.is_shadow(),
                retry_after: stats.retry_after,
                unhealthy_for: stats.unhealthy_for,
                explanation: stats.explanation,
            });
        }
    }

    /// Adds this process's fleets.
    pub fn finish(self) -> Health {
        #[cfg(feature = "redis")]
        let connections = crate::fleet::connections();
        #[cfg(not(feature = "redis"))]
        let connections: [(String, bool); 0] = [];
        let fleet = |(address, connected)| FleetHealth { address, connected };
        let fleets = Vec::from_iter(connections.into_iter().map(fleet));
        Health {
            healthy: !self.is_rejecting && fleets.iter().all(|fleet| fleet.connected),
            total: self.total,
            open: self.open,
            breakers: self.listed.into_iter().flatten().take(MOST_LISTED).collect(),
            fleets,
        }
    }
}

#[cfg(feature = "saved-state")]
mod json {
    use serde::ser::{Serialize, SerializeMap, Serializer};

    use super::{BreakerHealth, Health};
    use crate::options::Dialect;

    struct Spelled<T>(T, Dialect);

    impl Health {
        /// In a binding's spelling and units.
        #[doc(hidden)]
        pub fn to_json(&self, dialect: Dialect) -> String {
            // Its keys are all text, so there is nothing that JSON cannot hold.
            serde_json::to_string(&Spelled(self, dialect)).unwrap_or_default()
        }
    }

    /// Durations are seconds, and an explanation is its sentence.
    impl Serialize for Health {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            Spelled(self, Dialect::Seconds).serialize(serializer)
        }
    }

    impl Serialize for Spelled<&Health> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let Self(health, dialect) = *self;
            let breakers = Vec::from_iter(health.breakers.iter().map(|it| Spelled(it, dialect)));
            let mut map = serializer.serialize_map(Some(5))?;
            map.serialize_entry("healthy", &health.healthy)?;
            map.serialize_entry("total", &health.total)?;
            map.serialize_entry("open", &health.open)?;
            map.serialize_entry("breakers", &breakers)?;
            map.serialize_entry("fleets", &health.fleets)?;
            map.end()
        }
    }

    impl Serialize for Spelled<&BreakerHealth> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let Self(breaker, dialect) = *self;
            let retry_after = breaker.retry_after.map(|wait| dialect.number(wait));
            let unhealthy_for = dialect.number(breaker.unhealthy_for);
            let mut map = serializer.serialize_map(Some(6))?;
            map.serialize_entry("name", &breaker.name)?;
            map.serialize_entry("state", &breaker.state)?;
            map.serialize_entry("shadow", &breaker.shadow)?;
            map.serialize_entry(&dialect.spell("retry_after"), &retry_after)?;
            map.serialize_entry(&dialect.spell("unhealthy_for"), &unhealthy_for)?;
            map.serialize_entry(
                "explanation",
                &breaker.explanation.as_ref().map(ToString::to_string),
            )?;
            map.end()
        }
    }
}
