//! The core's view of HTTP.

use caudao::http;
use napi_derive::napi;

use crate::millis;

#[napi(catch_unwind)]
pub fn parse_retry_after(header: String) -> Option<f64> {
    http::retry_after(&header).map(millis)
}

#[napi(catch_unwind)]
pub fn origin(scheme: String, host: String, port: Option<u16>) -> Option<String> {
    http::origin(&scheme, &host, port)
}
