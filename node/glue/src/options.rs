//! Whatever the core checks: options, policies, clocks and durations.

use std::sync::Arc;
use std::time::Duration;

use caudao::host::{Dialect, MAX_DURATION, Policy, Shape, Value};
use caudao::{ConfigError, ConfigErrorKind, ManualClock, Options};
use napi::bindgen_prelude::{Either3, External};
use napi_derive::napi;

use crate::{Engine, Handle, millis};

/// Text stands for a value of any other type, as JavaScript prints it.
pub(crate) type Given = Option<Either3<f64, bool, String>>;
pub(crate) type GivenOptions = Vec<(String, Given)>;
pub(crate) type Clock = External<ManualClock>;
/// The error's `code` names the class that JavaScript throws in its place.
pub type Result<T> = napi::Result<T, &'static str>;

pub(crate) fn config_error(error: ConfigError) -> napi::Error<&'static str> {
    let class = match error.kind() {
        ConfigErrorKind::Type => "TypeError",
        _ => "RangeError",
    };
    napi::Error::new(class, error)
}

pub(crate) fn value(given: Given) -> Value {
    match given {
        None => Value::None,
        // So that an error repeats 5 as "5", not "5.0".
        Some(Either3::A(number)) if number == f64::from(number as i32) => Value::Int(number as i64),
        Some(Either3::A(number)) => Value::Float(number),
        Some(Either3::B(flag)) => Value::Bool(flag),
        Some(Either3::C(text)) if text == "'auto'" => Value::Auto,
        Some(Either3::C(text)) => Value::Other(text),
    }
}

pub(crate) fn options(given: GivenOptions, clock: Option<&Clock>) -> Options {
    let mut options = Options::in_dialect(Dialect::JavaScript);
    given.into_iter().for_each(|(name, given)| options.set(&name, value(given)));
    options.set_clock(clock.map(|clock| ManualClock::clone(clock)));
    options
}

/// A duration that JavaScript has measured, or has already had checked.
pub(crate) fn duration(millis: Option<f64>) -> Option<Duration> {
    millis.map(|millis| Duration::from_nanos((millis * 1e6).round() as u64))
}

/// The engine, and its id.
#[napi(catch_unwind)]
pub fn create(name: String, given: GivenOptions, clock: Option<&Clock>) -> Result<(Handle, f64)> {
    let engine = Engine::new(&name, &options(given, clock)).map_err(config_error)?;
    let id = engine.id() as f64;
    Ok((External::new_with_size_hint(Arc::new(engine), size_of::<Engine>()), id))
}

#[napi(catch_unwind)]
pub fn reconfigure(engine: &Handle, given: GivenOptions, clock: Option<&Clock>) -> Result<()> {
    engine.reconfigure(&options(given, clock)).map_err(config_error)
}

#[napi(catch_unwind)]
pub fn check_policy(
    is_stream: bool,
    timeout: Given,
    retries: Given,
    delay: Given,
    deadline: Given,
) -> Result<()> {
    let shape = if is_stream { Shape::Stream } else { Shape::Cancellable };
    let values = [timeout, retries, delay, deadline].map(value);
    Policy::new(Dialect::JavaScript, shape, values.each_ref()).map(drop).map_err(config_error)
}

#[napi(catch_unwind)]
pub fn check_duration(name: String, given: Given) -> Result<f64> {
    Dialect::JavaScript.duration(&name, &value(given)).map(millis).map_err(config_error)
}

#[napi(catch_unwind)]
pub fn max_duration() -> f64 {
    millis(MAX_DURATION)
}

#[napi(catch_unwind)]
pub fn create_clock() -> Clock {
    External::new(ManualClock::new())
}

/// Gives the time afterwards.
#[napi(catch_unwind)]
pub fn advance_clock(clock: &Clock, by: Given) -> Result<f64> {
    clock.advance(Dialect::JavaScript.duration("advance", &value(by)).map_err(config_error)?);
    Ok(millis(clock.now()))
}
