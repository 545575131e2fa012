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
//! | `tracing` (default) | a warning when a circuit leaves `closed`, and a line when it recovers |
//! | `tokio` | timeouts and retries (`Breaker::attempts`) and a stream of states (`Breaker::states`) |
//! | `tower` | a layer that guards HTTP clients, in the module `tower` |
//! | `metrics` | series for the `metrics` crate, in the module `metrics` |
//! | `redis` | `Fleet`, which shares circuits between processes |
//! | `cli` | the `caudao` command |
//! | `serde` | `Deserialize` for [`Options`] |

#![deny(missing_docs, unsafe_code)]

mod breaker;
mod builder;
mod call;
mod call_error;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod clock;
mod ending;
mod engine;
mod error;
#[cfg(feature = "redis")]
mod fleet;
pub mod http;
mod listeners;
mod machine;
#[cfg(feature = "metrics")]
pub mod metrics;
mod options;
mod permit;
mod plan;
mod registry;
mod roster;
mod saved;
mod series;
#[cfg(feature = "cli")]
mod simulator;
mod state;
mod stats;
mod sync;
mod ticket;
#[cfg(feature = "tokio")]
mod timers;
#[cfg(feature = "tower")]
pub mod tower;

pub use breaker::Breaker;
pub use builder::Builder;
pub use call_error::{CallError, is_rejection};
pub use clock::ManualClock;
pub use error::{Error, Rejected, TimedOut};
#[cfg(feature = "redis")]
pub use fleet::{Fleet, FleetBuilder};
pub use listeners::{Event, Subscription};
pub use options::{ConfigError, ConfigErrorKind, Options};
pub use permit::{OwnedPermit, Permit};
pub use registry::Registry;
pub use saved::RestoreError;
pub use state::{Outcome, Reason, RejectReason, State};
pub use stats::Stats;
#[cfg(feature = "tokio")]
pub use timers::Attempts;

/// What a binding for another language builds on. It may change in any release.
///
/// A binding runs the user's function, tells the [`Engine`](host::Engine) how that
/// [ended](host::Ending), and asks its [`Plan`](host::Plan) what to do next. It keeps the
/// listeners itself, where its garbage collector can see them.
pub mod host {
    pub use crate::clock::Stamp;
    pub use crate::ending::{Ending, Filter, Filtered, Recourse};
    pub use crate::engine::{Engine, Loan, LogLevel, Notice, note_fork};
    #[cfg(feature = "redis")]
    pub use crate::fleet::FleetMember;
    pub use crate::machine::{Command, Rejection, Transition};
    pub use crate::options::{Dialect, MAX_DURATION, Value};
    pub use crate::plan::{Plan, Shape, Step};
    pub use crate::roster::{Member, Roster};
    pub use crate::series::{
        METRICS, Metric, MetricKind, Reading, SERIES, Scrape, reading, series,
    };
    pub use crate::ticket::Ticket;
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/rust.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
