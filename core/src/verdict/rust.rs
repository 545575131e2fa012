//! The errors of Rust's standard library and clients that have no status or code to go by.

use std::io::{self, ErrorKind};

use super::Verdict;

#[inline]
pub fn of_io(error: &io::Error) -> Option<Verdict> {
    use ErrorKind::*;
    let is_the_network = matches!(
        error.kind(),
        ConnectionRefused
            | ConnectionReset
            | ConnectionAborted
            | HostUnreachable
            | NetworkUnreachable
            | NetworkDown
            | NotConnected
            | BrokenPipe
            | TimedOut
    );
    is_the_network.then_some(Verdict::Failure)
}

/// hyper calls an error the user's when, for example, an upload's source fails.
#[cfg(feature = "tower")]
pub fn of_hyper(error: &hyper::Error) -> Option<Verdict> {
    error.is_user().then_some(Verdict::CallersOwn)
}

#[cfg(feature = "reqwest")]
pub fn of_reqwest(error: &reqwest::Error) -> Option<Verdict> {
    use std::error::Error;

    let upload_failed = if error.is_body() {
        // The blocking client gives the reader's own error. A response's is hyper's, or a decoder's.
        let kind = error.source().and_then(|it| it.downcast_ref()).map(io::Error::kind);
        !matches!(kind, None | Some(ErrorKind::InvalidData | ErrorKind::UnexpectedEof))
    } else {
        // The async one wraps it, and hyper hands that back a few causes down.
        let mut causes = std::iter::successors(error.source(), |&cause| cause.source()).take(4);
        error.is_request()
            && causes.any(|it| it.downcast_ref().is_some_and(reqwest::Error::is_body))
    };
    if error.is_builder() || upload_failed {
        return Some(Verdict::CallersOwn);
    }
    (error.is_request() || error.is_body()).then_some(Verdict::Failure)
}

/// thiserror's `#[error(transparent)]` takes an error out of the chain of sources, and leaves only
/// its message. These are the messages of reqwest and tonic that may mean something but a failure.
#[cfg(any(feature = "reqwest", feature = "tonic"))]
pub fn of_message(message: &str) -> Option<Verdict> {
    #[cfg(feature = "reqwest")]
    if let Some(status) = message.strip_prefix("HTTP status client error (") {
        return super::of_status(status.get(..3)?.parse().ok()?, false);
    } else if message == "builder error" || message.starts_with("builder error for url (") {
        return Some(Verdict::CallersOwn);
    }
    #[cfg(feature = "tonic")]
    if let Some(code) = tonic_code_in(message) {
        return super::grpc::verdict(&code.to_string());
    }
    None
}

/// Its releases word a code differently, so this asks tonic. It leaves out `OK`, and also
/// `CANCELLED`, which may be a timeout.
#[cfg(feature = "tonic")]
fn tonic_code_in(message: &str) -> Option<i32> {
    use std::sync::LazyLock;

    static BLANK_MESSAGES: LazyLock<Vec<(i32, String)>> = LazyLock::new(|| {
        (2..=16).map(|code| (code, tonic::Status::new(code.into(), "").to_string())).collect()
    });
    let start = message.split(',').next();
    BLANK_MESSAGES.iter().find(|(_, blank)| blank.split(',').next() == start).map(|known| known.0)
}

/// The code that other gRPC clients would give. tonic says `CANCELLED` of a timeout, on either
/// side, and of a lost connection, which would leave a hung service's circuit closed.
#[cfg(feature = "tonic")]
pub fn tonic_code(status: &tonic::Status) -> tonic::Code {
    use std::error::Error;
    use tonic::Code::{Cancelled, DeadlineExceeded, Unavailable};

    match (status.code(), status.message()) {
        (Cancelled, "Timeout expired") => DeadlineExceeded,
        (Cancelled, "client cancelled") => Cancelled,
        (Cancelled, _) if status.source().is_some() => Unavailable,
        (code, _) => code,
    }
}
