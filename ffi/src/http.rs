//! What the HTTP adapters ask of the core.

use caudao::http;

use crate::records::nanos;

/// The default key of a request. None means that the request should run unguarded.
#[uniffi::export]
fn http_origin(scheme: &str, host: &str, port: Option<u16>) -> Option<String> {
    http::origin(scheme, host, port)
}

/// The hint in a `Retry-After` header. Nonsense gives none.
#[uniffi::export]
fn http_retry_after_nanos(header: &str) -> Option<i64> {
    http::retry_after(header).map(nanos)
}
