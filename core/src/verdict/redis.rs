//! Redis's and Valkey's error replies, which begin with a word in capitals.

use super::Verdict::{self, Answer, Failure};

/// The server cannot serve, whatever the command. `READONLY` is a primary that has been demoted.
const UNABLE: &[&str] = &[
    "BUSY",
    "CLUSTERDOWN",
    "DENIED",
    "IOERR",
    "LOADING",
    "MASTERDOWN",
    "MISCONF",
    "NOMASTERLINK",
    "NOREPLICAS",
    "OOM",
    "READONLY",
    "TRYAGAIN",
];

/// What follows `ERR` when the server is full, or a proxy has lost it. Some clients drop the `ERR`.
const UNABLE_AFTER_ERR: &[&str] = &[
    "max number of clients",
    "Connection refused",
    "Connection reset",
    "Connection timed out",
    "no upstream host",
    "upstream failure",
    "upstream protocol error",
];

pub(super) fn verdict(reply: &str) -> Option<Verdict> {
    let reply = reply.strip_prefix('-').unwrap_or(reply);
    let reply = reply.strip_prefix("EXECABORT Transaction discarded because of: ").unwrap_or(reply);
    let word = reply.split([' ', '\r']).next()?;
    let text = reply.strip_prefix("ERR ").unwrap_or(reply);
    if UNABLE.contains(&word) || UNABLE_AFTER_ERR.iter().any(|start| text.starts_with(start)) {
        return Some(Failure);
    }
    // Scripts and modules make up words of their own.
    let is_a_code = word.len() > 1 && word.bytes().all(|it| it.is_ascii_uppercase() || it == b'_');
    is_a_code.then_some(Answer)
}
