//! What the core's tables say of an error or a response.

use caudao::host::{Facts, Language, lookup};

/// The flags of one error or response, from its code and its HTTP status.
#[uniffi::export]
fn code_flags(family: u32, code: &str, status: u16, has_retry_after: bool) -> u32 {
    lookup::code_flags(family, code, status, has_retry_after)
}

/// The flags of a JVM class, from its own name and then its ancestors'.
#[uniffi::export]
fn jvm_class_flags(names: Vec<String>) -> u32 {
    lookup::class_flags(Language::Jvm, &names)
}

/// The flags of one of Foundation's errors.
#[uniffi::export]
fn ns_error_flags(domain: &str, code: i32) -> u32 {
    lookup::ns_error_flags(domain, code)
}

/// Whether a call with these flags would count as a failure.
#[uniffi::export]
fn flags_are_failure(flags: u32) -> bool {
    Facts::is_failure(flags)
}
