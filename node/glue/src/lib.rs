//! Converts between JavaScript's values and the core's. `node/src/native.ts` is the other side.
//!
//! Each function catches panics. Durations are in milliseconds, except inside the core's answers.
//!
//! It is built twice: as an addon, and as WebAssembly, where `node/wasm` stands in for napi.

#[cfg(target_family = "wasm")]
extern crate caudao_wasm as napi;
#[cfg(target_family = "wasm")]
extern crate caudao_wasm as napi_derive;

pub mod calls;
pub mod control;
pub mod eviction;
pub mod explaining;
#[cfg(not(target_family = "wasm"))]
pub mod fleet;
pub mod http;
pub mod lookup;
pub mod metrics;
pub mod options;
pub mod reading;
#[cfg(not(target_family = "wasm"))]
pub mod waker;

use std::sync::Arc;
use std::time::Duration;

use napi::bindgen_prelude::External;

/// JavaScript keeps the error that causes an event, so an event's cause is that call's ticket.
type Engine = caudao::host::Engine<i64>;
type Handle = External<Arc<Engine>>;

fn millis(duration: Duration) -> f64 {
    duration.as_nanos() as f64 / 1e6
}
