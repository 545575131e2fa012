//! The core's tables of what an error means.

use caudao::host::{Facts, Language, lookup};
use napi_derive::napi;

#[napi(catch_unwind)]
pub fn code_flags(family: u32, code: String, status: u16, has_retry_after: bool) -> u32 {
    lookup::code_flags(family, &code, status, has_retry_after)
}

#[napi(catch_unwind)]
pub fn class_flags(names: Vec<String>) -> u32 {
    lookup::class_flags(Language::JavaScript, &names)
}

#[napi(catch_unwind)]
pub fn is_failure(flags: u32) -> bool {
    Facts::is_failure(flags)
}
