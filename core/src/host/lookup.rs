//! The flags for what a host has found in a response or an error.
//!
//! A host looks at the error and at each of its causes, and reports all of their flags together.
//! It asks only after the user's filters, and not if [`SKIPS_HINT`](super::facts::SKIPS_HINT).

use super::facts::{
    CALLERS_MISTAKE, FOUND_ANSWER, FOUND_FAILURE, FOUND_POOL_FULL, FOUND_THROTTLED,
};
use crate::verdict::{self, Family, Language, Verdict};

super::constants! {
    /// The family of an error that has a status, but no code.
    NO_CODE: u32 = u8::MAX as u32;
    /// The family of a gRPC status, given as its name or its number.
    GRPC_CODE: u32 = Family::Grpc as u32;
    /// The family of a SQLSTATE.
    SQLSTATE_CODE: u32 = Family::SqlState as u32;
    /// The family of a MySQL or MariaDB error's number.
    MYSQL_CODE: u32 = Family::MySql as u32;
    /// The family of a SQLite result code, given as its name or its number.
    SQLITE_CODE: u32 = Family::Sqlite as u32;
    /// The family of a Redis error reply's text.
    REDIS_CODE: u32 = Family::Redis as u32;
    /// The family of an AWS error code.
    AWS_CODE: u32 = Family::Aws as u32;
    /// The family of a JavaScript error's `code`.
    JAVASCRIPT_CODE: u32 = Family::JavaScript as u32;
    /// The family of an error's message, for the few clients that say what happened nowhere else.
    MESSAGE_CODE: u32 = Family::Message as u32;
    /// No table needs more of a code or a message than this many characters.
    LONGEST_CODE: u32 = 200;
}

/// The flags of one error or response. It may have a code, an HTTP status, or both. A code that is
/// known says more than a status does: S3 throttles with a 503, and DynamoDB with a 400.
#[inline]
pub fn code_flags(family: u32, code: &str, status: u16, has_retry_after: bool) -> u32 {
    let by_code = Family::ALL.get(family as usize).and_then(|&it| verdict::of_code(it, code));
    flags(by_code.or_else(|| verdict::of_status(status, has_retry_after)))
}

/// The flags of an error's class, from its own name and then its ancestors'. They never change.
pub fn class_flags(language: Language, names: &[impl AsRef<str>]) -> u32 {
    flags(verdict::of_class(language, names))
}

/// The flags of one of Foundation's errors.
pub fn ns_error_flags(domain: &str, code: i32) -> u32 {
    flags(verdict::swift::of_ns_error(domain, code))
}

#[inline]
pub(crate) fn flags(verdict: Option<Verdict>) -> u32 {
    verdict.map_or(0, |verdict| match verdict {
        Verdict::Answer => FOUND_ANSWER,
        Verdict::Failure => FOUND_FAILURE,
        Verdict::Throttled => FOUND_THROTTLED,
        Verdict::PoolFull => FOUND_POOL_FULL,
        Verdict::CallersOwn => CALLERS_MISTAKE,
    })
}
