//! Rust's own API, which is one more host of the engine.

pub(crate) mod breaker;
pub(crate) mod builder;
pub(crate) mod call;
pub(crate) mod call_error;
pub(crate) mod causes;
pub(crate) mod coded;
pub(crate) mod error;
pub(crate) mod error_types;
pub(crate) mod failover;
pub(crate) mod failure;
pub(crate) mod listeners;
pub(crate) mod live;
#[cfg(feature = "metrics")]
pub mod metrics;
#[cfg(feature = "reqwest-middleware")]
pub(crate) mod middleware;
pub(crate) mod permit;
pub(crate) mod registry;
pub(crate) mod settings;
pub mod testing;
#[cfg(feature = "tokio")]
pub(crate) mod timers;
#[cfg(feature = "tower")]
pub mod tower;
#[cfg(feature = "tracing")]
pub(crate) mod trace;
