//! The metrics, and their values for many breakers.

use std::cell::RefCell;

use caudao::host::{METRICS, MetricKind, Scrape};
use napi::bindgen_prelude::{External, Float64Array};
use napi_derive::napi;

use crate::Handle;

type ScrapeHandle = External<RefCell<Scrape>>;

#[napi(object, object_from_js = false)]
pub struct Metric {
    pub name: &'static str,
    pub help: &'static str,
    pub kind: &'static str,
    pub label: Option<&'static str>,
    pub label_values: Vec<&'static str>,
}

#[napi(catch_unwind)]
pub fn metrics() -> Vec<Metric> {
    let describe = |metric: &caudao::host::Metric| Metric {
        name: metric.name,
        help: metric.help,
        kind: match metric.kind {
            MetricKind::Counter => "counter",
            MetricKind::Census => "census",
            MetricKind::Seconds => "seconds",
        },
        label: metric.label,
        label_values: metric.label_values.into(),
    };
    METRICS.iter().map(describe).collect()
}

#[napi(catch_unwind)]
pub fn begin_scrape() -> ScrapeHandle {
    External::new(RefCell::default())
}

#[napi(catch_unwind)]
pub fn add_to_scrape(engine: &Handle, scrape: &ScrapeHandle) {
    scrape.borrow_mut().add(engine.name(), &engine.stats());
}

/// The names, and all their readings end to end.
#[napi(catch_unwind)]
pub fn end_scrape(scrape: &ScrapeHandle) -> (Vec<String>, Float64Array) {
    let (names, readings): (_, Vec<_>) = scrape.take().into_readings().unzip();
    (names, Float64Array::new(readings.into_flattened()))
}
