//! Whatever the core checks: options, plans, clocks and durations.

use std::time::Duration;

use caudao::host::{Dialect, Engine, Filter, Plan, Shape, Value};
use caudao::{ConfigError, ConfigErrorKind, ManualClock, Options};
use napi::bindgen_prelude::{Either3, External};
use napi_derive::napi;

use crate::fleet::Membership;
use crate::handle::{Owner, register};
use crate::{Handle, millis};

/// Text stands for a value of any other type, as JavaScript prints it.
pub(crate) type Given = Option<Either3<bool, f64, String>>;
/// The error's `code` names the class that JavaScript throws in its place.
pub type Result<T> = napi::Result<T, &'static str>;

pub(crate) fn refusal(error: ConfigError) -> napi::Error<&'static str> {
    let class = match error.kind() {
        ConfigErrorKind::Type => "TypeError",
        ConfigErrorKind::Range => "RangeError",
    };
    napi::Error::new(class, error)
}

pub(crate) fn value(given: Given) -> Value {
    match given {
        None => Value::None,
        Some(Either3::A(flag)) => Value::Bool(flag),
        // So that an error repeats 5 as "5", not "5.0".
        Some(Either3::B(number)) if number == f64::from(number as i32) => Value::Int(number as i64),
        Some(Either3::B(number)) => Value::Float(number),
        Some(Either3::C(text)) => Value::Other(text),
    }
}

fn options(given: Vec<(String, Given)>) -> Options {
    let mut options = Options::in_dialect(Dialect::JavaScript);
    given.into_iter().for_each(|(name, given)| options.set(&name, value(given)));
    options
}

pub(crate) fn clocked(
    given: Vec<(String, Given)>,
    clock: Option<&External<ManualClock>>,
) -> Options {
    let mut options = options(given);
    options.set_clock(clock.map(|clock| ManualClock::clone(clock)));
    options
}

pub(crate) fn duration(name: &str, millis: f64) -> Result<Duration> {
    Dialect::JavaScript.duration(name, &Value::Float(millis)).map_err(refusal)
}

#[napi(catch_unwind)]
pub fn create(
    name: String,
    given: Vec<(String, Given)>,
    clock: Option<&External<ManualClock>>,
    fleet: Option<&External<Membership>>,
) -> Result<(External<Owner>, u32)> {
    let engine = Engine::new(&name, &clocked(given, clock)).map_err(refusal)?;
    Ok(register(engine, fleet.map(|fleet| &**fleet)))
}

#[napi(catch_unwind)]
pub fn reconfigure(
    engine: Handle,
    given: Vec<(String, Given)>,
    clock: Option<&External<ManualClock>>,
) -> Result<()> {
    engine.reconfigure(&clocked(given, clock)).map_err(refusal)
}

/// The plan, its timeout and its retries.
#[napi(catch_unwind)]
pub fn create_plan(
    given: Vec<(String, Given)>,
    is_stream: bool,
) -> Result<(External<Plan>, Option<f64>, u32)> {
    let shape = if is_stream { Shape::Stream } else { Shape::Cancellable };
    let plan = Plan::new(&options(given), shape).map_err(refusal)?;
    Ok((External::new(plan), plan.timeout().map(millis), plan.retries()))
}

#[napi(catch_unwind)]
pub fn check_duration(name: String, given: Given) -> Result<f64> {
    Dialect::JavaScript.duration(&name, &value(given)).map(millis).map_err(refusal)
}

#[napi(catch_unwind)]
pub fn create_clock() -> External<ManualClock> {
    External::new(ManualClock::new())
}

/// Gives the time afterwards.
#[napi(catch_unwind)]
pub fn advance_clock(clock: &External<ManualClock>, by: Given) -> Result<f64> {
    clock.advance(Dialect::JavaScript.duration("advance", &value(by)).map_err(refusal)?);
    Ok(millis(clock.now()))
}

/// The error filters' names, in the order to try them.
#[napi(catch_unwind)]
pub fn filter_order() -> Vec<&'static str> {
    let spell = |(filter, _)| match filter {
        Filter::Ignore => "ignoreOn",
        Filter::Success => "successOn",
        Filter::Failure => "failureOn",
    };
    Filter::ORDER.map(spell).into()
}

#[napi(catch_unwind)]
pub fn max_duration() -> f64 {
    crate::millis(caudao::host::MAX_DURATION)
}
