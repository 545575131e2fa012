//! The native library behind the Kotlin and Swift packages. Users never see these names.
//!
//! What is rare goes through uniffi: construction, options, stats and events. What every
//! call does takes the [`direct`] route, because a uniffi call costs more than a whole call
//! through a breaker written in the host language.
//!
//! Durations cross as nanoseconds, since uniffi's own type needs Android API 26. No method is
//! called `close` and no error field `message`, since either breaks uniffi's Kotlin output.

mod c_exports;
mod direct;
mod engine;
mod eviction;
mod explanation;
mod health;
mod http;
mod jni_exports;
mod lookup;
mod metrics;
mod options;
mod records;

uniffi::setup_scaffolding!();

/// For a host that may find a library which it did not bring.
#[uniffi::export]
fn library_version() -> String {
    env!("CARGO_PKG_VERSION").into()
}
