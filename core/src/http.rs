//! What an HTTP response says about the service that sent it.

use std::time::{Duration, UNIX_EPOCH};

use crate::clock::wall_time;
use crate::number;
use crate::state::Outcome;
use crate::verdict::{self, Verdict};

/// Whether a status means that the service is in trouble: 408, and 5xx except 501 and 505.
///
/// A 429 is throttling, which [`outcome`] tells apart. Any other status proves that the service
/// answers, even if the answer is "no".
pub fn is_failure(status: u16) -> bool {
    verdict::of_status(status, false) == Some(Verdict::Failure)
}

/// Reads a `Retry-After` header, in seconds or as a date. Nonsense gives none.
pub fn retry_after(header: &str) -> Option<Duration> {
    let header = header.trim();
    if header.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
        let seconds = number::parse(header)?;
        return Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
    }
    let date = httpdate::parse_http_date(header).ok()?;
    Some(date.duration_since(UNIX_EPOCH + wall_time()).unwrap_or_default())
}

/// The outcome of a response with this status and `Retry-After` header.
///
/// ```
/// use caudao::{Outcome, http};
/// use std::time::Duration;
///
/// assert_eq!(http::outcome(404, None), Outcome::Success);
/// assert_eq!(http::outcome(429, None), Outcome::Throttled(None));
/// assert_eq!(http::outcome(503, Some("7")), Outcome::RetryAfter(Duration::from_secs(7)));
/// ```
pub fn outcome(status: u16, retry_after_header: Option<&str>) -> Outcome {
    let hint = retry_after_header.and_then(retry_after);
    match verdict::of_status(status, hint.is_some()) {
        Some(Verdict::Failure) => Outcome::failure(hint),
        Some(Verdict::Throttled) => Outcome::Throttled(hint),
        _ => Outcome::Success,
    }
}

/// The name of an origin's breaker: `scheme://host:port`, in lower case and with the default port
/// written out. None unless the scheme is HTTP's or WebSocket's and there is a host.
///
/// ```
/// use caudao::http::origin;
///
/// assert_eq!(origin("HTTPS", "Example.com", None).unwrap(), "https://example.com:443");
/// assert_eq!(origin("http", "::1", Some(8080)).unwrap(), "http://[::1]:8080");
/// assert_eq!(origin("file", "", None), None);
/// ```
pub fn origin(scheme: &str, host: &str, port: Option<u16>) -> Option<String> {
    /// The longest name that DNS allows, which keeps an origin a valid name for a breaker.
    const MAX_HOST_BYTES: usize = 255;

    let host = host.trim_matches(['[', ']']);
    if !(1..=MAX_HOST_BYTES).contains(&host.len()) {
        return None;
    }
    let defaults = [("https", "443"), ("http", "80"), ("wss", "443"), ("ws", "80")];
    let (scheme, default_port) =
        defaults.into_iter().find(|it| it.0.eq_ignore_ascii_case(scheme))?;
    let port = port.map(|port| port.to_string());
    let (open, close) = if host.contains(':') { ("://[", "]:") } else { ("://", ":") };
    // Each request pays for this, and `format!` takes several times as long.
    let mut origin = [scheme, open, host, close, port.as_deref().unwrap_or(default_port)].concat();
    origin.make_ascii_lowercase();
    Some(origin)
}
