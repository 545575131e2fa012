//! A fleet, and its members.

use std::sync::Arc;

use caudao::host::{Dialect, LogLevel};
use caudao::{Fleet, FleetMember};
use napi::Status;
use napi::bindgen_prelude::External;
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode::NonBlocking};
use napi_derive::napi;

use crate::options::{Given, Result, config_error, duration, value};
use crate::waker::Waker;
use crate::{Engine, Handle};

type WakerHandle = External<Arc<Waker>>;
/// It keeps the event loop alive until it is dropped.
type Callback<T> = ThreadsafeFunction<T, (), T, Status, false>;

pub struct Member {
    engine: Arc<Engine>,
    waker: Arc<Waker>,
}

impl caudao::host::Member for Member {
    type Cause = i64;

    fn engine(&self) -> &Engine {
        &self.engine
    }
}

impl FleetMember for Member {
    fn wake(&self) {
        if self.engine.has_events() {
            self.waker.wake(|pending| pending.engine_ids.extend([self.engine.id()]));
        }
    }
}

/// The fleet, and its server's host and port.
#[napi(catch_unwind)]
pub fn create_fleet(
    waker: &WakerHandle,
    url: String,
    quorum: Given,
    prefix: Option<String>,
) -> Result<(External<Fleet>, String)> {
    let waker = Arc::clone(waker);
    let mut builder = Fleet::builder(&url).given_quorum(value(quorum), Dialect::JavaScript);
    if let Some(prefix) = prefix {
        builder = builder.prefix(&prefix);
    }
    let log = move |level, line: &str| {
        waker.wake(|pending| pending.lines.push((level == LogLevel::Warning, line.into())));
    };
    let fleet = builder.log_to(log).build().map_err(config_error)?;
    let server = fleet.to_string();
    Ok((External::new(fleet), server))
}

/// The engine is in the fleet until the result is collected.
#[napi(catch_unwind)]
pub fn join(
    engine: &Handle,
    fleet: &External<Fleet>,
    waker: &WakerHandle,
) -> External<Arc<Member>> {
    let member = Arc::new(Member { engine: Arc::clone(engine), waker: Arc::clone(waker) });
    fleet.join(&member);
    member.wake();
    External::new(member)
}

#[napi(catch_unwind)]
pub fn when_ready(fleet: &External<Fleet>, timeout: Option<f64>, then: Callback<bool>) {
    fleet.when_ready(duration(timeout).unwrap_or_default(), move |ready| {
        then.call(ready, NonBlocking);
    });
}

#[napi(catch_unwind)]
pub fn when_closed(fleet: &External<Fleet>, then: Callback<()>) {
    fleet.when_closed(move || {
        then.call((), NonBlocking);
    });
}

/// It blocks, for an exit that can no longer wait for a promise.
#[napi(catch_unwind)]
pub fn close_fleet(fleet: &External<Fleet>) {
    fleet.close();
}
