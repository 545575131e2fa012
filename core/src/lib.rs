//! A circuit breaker: it stops a program from waiting on a service that is dead.
//!
//! A new breaker with no options opens on five failures in a row. It then rejects every call for
//! three seconds, and one probe decides whether it closes again. Once it has seen some healthy
//! traffic, it opens only on failures that go on, and on calls that hang.
//!
//! ```
//! use caudao::{Breaker, Error, State};
//! use std::io;
//!
//! fn charge(_cents: u32) -> io::Result<u64> {
//!     Err(io::ErrorKind::TimedOut.into())
//! }
//!
//! let payments = Breaker::builder("payments").build()?;
//! for _ in 0..5 {
//!     assert!(matches!(payments.call(|| charge(100)), Err(Error::Inner(_))));
//! }
//!
//! assert_eq!(payments.state(), State::Open);
//! assert!(matches!(payments.call(|| charge(100)), Err(Error::Rejected(_))));
//! # Ok::<(), caudao::ConfigError>(())
//! ```
//!
//! Start at [`Breaker`]. [`Builder`] lists the options, [`Registry`] keeps a breaker for each key,
//! and [`ManualClock`] lets tests move time.
//!
//! # Features
//!
//! | feature | adds |
//! | --- | --- |
//! | `tracing` (default) | a warning when a circuit leaves `closed`, a line when it recovers, and events for the active span |
//! | `saved-state` | `Breaker::export_state` and `Breaker::restore_state` |
//! | `tokio` | timeouts, deadlines and retries (`Breaker::attempts`) and a stream of states (`Breaker::states`) |
//! | `tower` | layers for HTTP clients and for any other service, in the module `tower` |
//! | `reqwest` | reqwest's errors are judged by their status, so that a 404 is no failure |
//! | `reqwest-middleware` | `BreakerMiddleware`, which guards every request of a reqwest client |
//! | `tonic` | a `tonic::Status` is judged by its code, and the layer's rejections are `UNAVAILABLE` |
//! | `metrics` | series for the `metrics` crate, in the module `metrics` |
//! | `redis` | `Fleet`, which shares circuits between processes, through Redis or files |
//! | `cli` | the `caudao` command |
//! | `parse` | `parse_options`, which reads options from the environment or other text |
//! | `serde` | `Deserialize` for [`Options`], and `Serialize` for [`Health`] |

#![deny(missing_docs, unsafe_code)]
// Much of `host` and `engine` is there for other languages.
#![cfg_attr(not(feature = "host"), allow(dead_code, unused_imports))]

// Each of these groups uses only those before it.
mod clock;
pub mod http;
mod number;
mod state;
mod sync;
mod ticket;
mod verdict;

mod explanation;
mod options;
mod stats;

mod machine;
#[cfg(feature = "saved-state")]
mod saved;

mod engine;

#[cfg(feature = "redis")]
mod fleet;
#[cfg(feature = "host")]
#[doc(hidden)]
pub mod host;
#[cfg(not(feature = "host"))]
mod host;

mod api;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

pub use api::breaker::Breaker;
pub use api::builder::{Builder, Limit};
pub use api::call_error::{CallError, is_failure, is_rejection};
pub use api::causes::register;
pub use api::coded::{Code, Coded, by_status};
pub use api::error::{Error, Rejected, TimedOut};
pub use api::failover::FailoverError;
pub use api::listeners::{Event, Subscription};
pub use api::live::{breakers, health};
#[cfg(feature = "metrics")]
pub use api::metrics;
#[cfg(feature = "reqwest-middleware")]
pub use api::middleware::BreakerMiddleware;
pub use api::permit::{OwnedPermit, Permit};
pub use api::registry::Registry;
pub use api::settings::Setting;
#[cfg(feature = "parse")]
pub use api::settings::parse_options;
pub use api::testing;
#[cfg(feature = "tokio")]
pub use api::timers::Attempts;
#[cfg(feature = "tower")]
pub use api::tower;
pub use clock::ManualClock;
pub use explanation::{Explanation, Failure};
#[cfg(all(feature = "redis", feature = "host"))]
#[doc(hidden)]
pub use fleet::FleetMember;
#[cfg(feature = "redis")]
pub use fleet::{Fleet, FleetBuilder};
pub use host::health::{BreakerHealth, FleetHealth, Health};
pub use options::{ConfigError, ConfigErrorKind, Options};
#[cfg(feature = "saved-state")]
pub use saved::RestoreError;
pub use state::{Outcome, Reason, RejectReason, Rule, State};
pub use stats::Stats;

#[cfg(doctest)]
#[doc = include_str!("../../docs/rust.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
