//! A registry's eviction. Members go by their engines' ids, since not every JavaScript string
//! survives the trip through UTF-8.

use std::cell::RefCell;
use std::sync::Arc;

use caudao::host::Eviction;
use napi::bindgen_prelude::{External, Function};
use napi_derive::napi;

use crate::options::{Clock, Given, GivenOptions, Result, config_error, options, value};
use crate::{Engine, Handle};

type EvictionHandle = External<RefCell<Eviction<Arc<Engine>>>>;

#[napi(catch_unwind)]
pub fn create_eviction(
    max_size: Given,
    given: GivenOptions,
    clock: Option<&Clock>,
) -> Result<EvictionHandle> {
    let eviction = Eviction::new(&value(max_size), &options(given, clock)).map_err(config_error)?;
    Ok(External::new(RefCell::new(eviction)))
}

/// Gives the members that are evicted. `visit` says whether a member has been looked up.
#[napi(catch_unwind)]
pub fn add_member(
    engine: &Handle,
    to: &EvictionHandle,
    visit: Function<'_, f64, bool>,
) -> Vec<f64> {
    // It fails only when the thread is being terminated or its stack is full. See `dispatch`.
    let visit = |member: &Arc<Engine>| visit.apply((), member.id() as f64).unwrap_or(false);
    let evicted = to.borrow_mut().add(Arc::clone(engine), visit);
    evicted.iter().map(|member| member.id() as f64).collect()
}
