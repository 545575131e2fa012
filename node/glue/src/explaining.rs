//! Why a circuit opened, and how all of them are doing.

use std::cell::RefCell;

use caudao::host::{self, Dialect, HealthCheck};
use caudao::{Explanation, Failure};
use napi::bindgen_prelude::External;
use napi_derive::napi;

use crate::Handle;
use crate::options::{Fields, fields};

type HealthHandle = External<RefCell<HealthCheck>>;

pub(crate) fn fields_of(explanation: Option<&Explanation>) -> Option<Fields> {
    explanation.map(|it| fields(it.fields(Dialect::JavaScript), Dialect::JavaScript))
}

#[napi(catch_unwind)]
pub fn explanation(engine: &Handle) -> Option<Fields> {
    fields_of(engine.explanation().as_deref())
}

#[napi(catch_unwind)]
pub fn describe_failure(engine: &Handle, kind: String, family: u32, code: String, status: u16) {
    engine.describe_failure(&Failure::new(&kind, family, &code, status));
}

#[napi(catch_unwind)]
pub fn hidden_error_line(name: String, flags: u32, kind: String) -> Option<String> {
    host::hidden_error_line(&name, flags, &kind)
}

#[napi(catch_unwind)]
pub fn forget_hidden_errors() {
    host::forget_hidden_errors();
}

#[napi(catch_unwind)]
pub fn begin_health() -> HealthHandle {
    External::new(RefCell::default())
}

#[napi(catch_unwind)]
pub fn add_to_health(engine: &Handle, check: &HealthHandle) {
    check.borrow_mut().add(engine);
}

/// As JSON.
#[napi(catch_unwind)]
pub fn end_health(check: &HealthHandle) -> String {
    check.take().finish().to_json(Dialect::JavaScript)
}
