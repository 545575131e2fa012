//! What needs tokio's timers.

mod attempts;
mod states;

pub use attempts::Attempts;
