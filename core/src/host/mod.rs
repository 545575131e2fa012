//! The one protocol that every binding speaks, Rust's own API included. It may change in any release.
//!
//! A binding, or *host*, runs the user's function and says everything that is true of how it
//! ended. The core ranks those [`Facts`], and says what to do next:
//!
//! ```text
//! engine.admit()                               -> a ticket, or a rejection
//! engine.answered(ticket)                      -> the ticket to go on with
//! engine.succeed(ticket)
//! engine.finish(ticket, facts, policy, cause)  -> deliver, fall back, or retry after a delay
//! ```
//!
//! Among the facts is what an error's status, code and class mean, which [`lookup`] says.
//!
//! After any of these, the host [dispatches](Engine::dispatch) the events that are waiting. It keeps
//! the listeners and the user's predicates itself, where its garbage collector can see them. A host
//! that can only pass integers uses [`encoding`].

pub mod encoding;
pub(crate) mod eviction;
pub mod facts;
pub(crate) mod fields;
pub(crate) mod health;
pub(crate) mod hidden_errors;
pub mod lookup;
pub(crate) mod policy;
pub(crate) mod series;

pub use crate::clock::Stamp;
pub use crate::engine::{
    Engine, LocalCount, LogLevel, Member, PendingEvent, note_fork, watch_forks,
};
pub use crate::machine::{Command, Rejection, Transition};
#[cfg(feature = "parse")]
pub use crate::options::parse_options;
pub use crate::options::{Dialect, MAX_DURATION, RegistryOptions, Value};
pub use crate::ticket::Ticket;
pub use crate::verdict::{Family, Language};
pub use eviction::Eviction;
pub use facts::Facts;
pub use health::HealthCheck;
pub use hidden_errors::{forget_hidden_errors, hidden_error_line};
pub use policy::{Policy, Shape, Step};
pub use series::{METRICS, Metric, MetricKind, Reading, SERIES, Scrape, reading, series};

/// Defines constants, and lists them in `CONSTANTS`, from which each language's are generated.
macro_rules! constants {
    ($($(#[doc = $doc:literal])+ $name:ident: $type:ty = $value:expr;)+) => {
        $($(#[doc = $doc])+ pub const $name: $type = $value;)+

        /// Each constant's name, Rust type, value and lines of documentation.
        pub const CONSTANTS: &[(&str, &str, i64, &[&str])] =
            &[$((stringify!($name), stringify!($type), $name as i64, &[$($doc),+])),+];
    };
}
use constants;
