//! The C library. Its doc comments become `include/caudao.h`, so they speak of C names.

// Every function has the same contract, which the header states once: a pointer is valid or null.
#![allow(clippy::missing_safety_doc)]
// cbindgen copies a variant's name into C's one namespace.
#![allow(non_camel_case_types)]

mod boundary;
mod breaker;
mod clock;
mod codes;
mod events;
mod health;
mod options;
mod permit;
mod references;
mod settings;
mod state;
mod stats;
mod status;

/// A duration in milliseconds. It may have a fraction.
pub type Millis = f64;

fn millis(duration: std::time::Duration) -> Millis {
    duration.as_nanos() as f64 / 1e6
}
