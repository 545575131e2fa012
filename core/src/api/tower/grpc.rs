//! gRPC, whose verdict is not the HTTP status but a code in the headers or the trailers.

use std::time::Duration;

use http::HeaderMap;
use http::header::CONTENT_TYPE;

use super::BoxError;
use crate::api::coded::{Code, Coded};
use crate::api::error::{Error, Rejected};

const CANCELLED: i32 = 1;
const UNKNOWN: i32 = 2;
const DEADLINE_EXCEEDED: i32 = 4;

/// Whether a request or a response is gRPC's. gRPC-Web's trailers are in its body, so it is not.
pub(super) fn is_grpc(headers: &HeaderMap) -> bool {
    let content_type = headers.get(CONTENT_TYPE).map(|value| value.as_bytes());
    let rest = content_type.and_then(|value| value.strip_prefix(b"application/grpc"));
    matches!(rest, Some([] | [b'+' | b';', ..]))
}

/// How a call ended.
pub(super) struct Status {
    code: i32,
    pushback: Option<Duration>,
}

impl Status {
    /// What clients make of a reply that ends with no status.
    pub const MISSING: Self = Self { code: UNKNOWN, pushback: None };

    pub fn from_headers(headers: &HeaderMap) -> Option<Self> {
        let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let code = match text("grpc-status")?.parse().unwrap_or(UNKNOWN) {
            0 => return Some(Self { code: 0, pushback: None }),
            // This is how a tonic server says that the deadline has passed.
            CANCELLED if text("grpc-message") == Some("Timeout%20expired") => DEADLINE_EXCEEDED,
            code => code,
        };
        let millis = text("grpc-retry-pushback-ms").and_then(|millis| millis.parse().ok());
        Some(Self { code, pushback: millis.map(Duration::from_millis) })
    }

    pub fn is_ok(&self) -> bool {
        self.code == 0
    }
}

impl Coded for Status {
    fn error_code(&self) -> Option<Code<'_>> {
        Some(Code::Grpc(self.code))
    }

    fn retry_after(&self) -> Option<Duration> {
        self.pushback
    }
}

/// The error for a rejected request with these headers.
#[cfg_attr(not(feature = "tonic"), allow(unused_variables))]
pub(super) fn rejection(rejected: Rejected, headers: &HeaderMap) -> Error<BoxError> {
    #[cfg(feature = "tonic")]
    if is_grpc(headers) {
        return super::inner_error(unavailable::Unavailable(rejected.into()));
    }
    rejected.into()
}

#[cfg(feature = "tonic")]
mod unavailable {
    use std::error::Error;
    use std::fmt;

    /// tonic gives its caller the status that it finds among an error's sources, or else `UNKNOWN`.
    #[derive(Debug)]
    pub struct Unavailable(pub tonic::Status);

    impl fmt::Display for Unavailable {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("rejected by a circuit breaker")
        }
    }

    impl Error for Unavailable {
        fn source(&self) -> Option<&(dyn Error + 'static)> {
            Some(&self.0)
        }
    }
}
