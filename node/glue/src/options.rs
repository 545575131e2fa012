//! Whatever the core checks: options, policies, clocks and durations.

use std::sync::Arc;
use std::time::Duration;

use caudao::host::{self, Dialect, MAX_DURATION, Policy, RegistryOptions, Shape, Value};
use caudao::{ConfigError, ConfigErrorKind, ManualClock, Options};
use napi::bindgen_prelude::{Either3, External};
use napi_derive::napi;

use crate::{Engine, Handle, millis};

/// Text stands for a value of any other type, as JavaScript prints it.
pub(crate) type Given = Option<Either3<f64, bool, String>>;
pub(crate) type GivenOptions = Vec<(String, Given)>;
/// Named values for JavaScript. Here text is only text.
pub(crate) type Fields = Vec<(String, Given)>;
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

pub(crate) fn fields(values: Vec<(String, Value)>, dialect: Dialect) -> Fields {
    let convert = |value| match value {
        Value::None => None,
        Value::Bool(flag) => Some(Either3::B(flag)),
        Value::Int(number) => Some(Either3::A(number as f64)),
        Value::Float(number) => Some(Either3::A(number)),
        Value::Duration(duration) => Some(Either3::A(dialect.number(duration))),
        Value::Auto => Some(Either3::C("auto".into())),
        Value::Text(text) | Value::Other(text) => Some(Either3::C(text)),
    };
    values.into_iter().map(|(name, value)| (name, convert(value))).collect()
}

fn values_of(options: &Options) -> Fields {
    fields(options.values().to_vec(), Dialect::JavaScript)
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
pub fn replace_options(engine: &Handle, given: GivenOptions, clock: Option<&Clock>) -> Result<()> {
    engine.replace_options(&options(given, clock)).map_err(config_error)
}

#[napi(catch_unwind)]
pub fn read_options(engine: &Handle) -> Fields {
    fields(engine.options(Dialect::JavaScript), Dialect::JavaScript)
}

/// Each entry says whether its value really is text.
#[napi(catch_unwind)]
pub fn parse_options(entries: Vec<(String, Given, bool)>, prefix: String) -> Result<Fields> {
    let entries = entries.into_iter().map(|(key, given, is_text)| match given {
        Some(Either3::C(text)) if is_text => (key, Value::Text(text)),
        other => (key, value(other)),
    });
    let parsed =
        host::parse_options(Dialect::JavaScript, entries, &prefix).map_err(config_error)?;
    Ok(values_of(&parsed))
}

/// A registry's shared options after the changes, and those of each key that has overrides.
#[napi(catch_unwind)]
pub fn layer_options(
    shared: GivenOptions,
    changes: GivenOptions,
    overrides: Vec<(String, GivenOptions)>,
) -> Result<(Fields, Vec<Fields>)> {
    let keys: Vec<_> = overrides.iter().map(|(key, _)| key.clone()).collect();
    let overrides = overrides.into_iter().map(|(key, own)| (key, options(own, None)));
    let mut all = RegistryOptions::new(options(shared, None), overrides).map_err(config_error)?;
    all.reconfigure(&options(changes, None)).map_err(config_error)?;
    let for_keys = keys.iter().map(|key| values_of(&all.for_key(key)));
    Ok((values_of(all.shared()), for_keys.collect()))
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

#[napi(catch_unwind)]
pub fn detach_clock(engine: &Handle) -> Clock {
    External::new(engine.detach_clock())
}

/// Gives the time afterwards.
#[napi(catch_unwind)]
pub fn advance_clock(clock: &Clock, by: Given) -> Result<f64> {
    clock.advance(Dialect::JavaScript.duration("advance", &value(by)).map_err(config_error)?);
    Ok(millis(clock.now()))
}
