//! Reporting a status or a code, for the core to judge.

use std::ffi::{c_char, c_int};

use caudao::Failure;
use caudao::host::Facts;
use caudao::host::facts::THREW;
use caudao::host::lookup::{self, NO_CODE, code_flags};

use crate::boundary::{any_text, guard};
use crate::permit::{Permit, finish};
use crate::status::Status;

/// The family of a gRPC status, as its number or its name.
pub const CAUDAO_GRPC: c_int = 1;
/// The family of the five characters of a SQLSTATE.
pub const CAUDAO_SQLSTATE: c_int = 2;
/// The family of a MySQL or MariaDB error's number.
pub const CAUDAO_MYSQL: c_int = 3;
/// The family of a SQLite result code, as its number or its name.
pub const CAUDAO_SQLITE: c_int = 4;
/// The family of the text of a Redis error reply.
pub const CAUDAO_REDIS: c_int = 5;
/// The family of an AWS error code.
pub const CAUDAO_AWS: c_int = 6;

/// The header's numbers never change, and the core's may.
fn in_core(family: c_int) -> Option<u32> {
    Some(match family {
        CAUDAO_GRPC => lookup::GRPC_CODE,
        CAUDAO_SQLSTATE => lookup::SQLSTATE_CODE,
        CAUDAO_MYSQL => lookup::MYSQL_CODE,
        CAUDAO_SQLITE => lookup::SQLITE_CODE,
        CAUDAO_REDIS => lookup::REDIS_CODE,
        CAUDAO_AWS => lookup::AWS_CODE,
        _ => return None,
    })
}

fn refuse(family: c_int, wanted: &str) -> Status {
    Status::CAUDAO_INVALID_ARGUMENT.because(format_args!("family is {family}: it must be {wanted}"))
}

/// Reports a response by its HTTP status. 408, and 5xx except 501 and 505, are failures. 429, and
/// 403 with a Retry-After header, are throttling. Any other from 100 to 599 is a success, and any
/// other number, such as the 0 that stands for no response, is a failure.
///
/// `retry_after` is the text of that header, or NULL. Text that is no time or date is no hint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_report_http(
    permit: *mut Permit,
    http_status: c_int,
    retry_after: *const c_char,
) -> Status {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        let hint = unsafe { any_text(retry_after) }.and_then(|it| caudao::http::retry_after(&it));
        let status = u16::try_from(http_status).unwrap_or(0);
        let flags = match status {
            100..300 => 0,
            _ => THREW | code_flags(NO_CODE, "", status, hint.is_some()),
        };
        let facts = Facts { hint: hint.unwrap_or_default(), ..flags.into() };
        let describe =
            || (Some(format!("HTTP {http_status}")), Failure::new("", NO_CODE, "", status));
        // SAFETY: the same.
        unsafe { finish(permit, facts, describe) }
    })
}

/// Reports an error by its code, in a `family` such as `CAUDAO_SQLSTATE`. If the code is not known
/// or is NULL, `http_status` decides, and if that is 0 the call is a failure.
///
/// If `family` is invalid, the call is reported as if it had no code, and the status says why.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_report_code(
    permit: *mut Permit,
    family: c_int,
    code: *const c_char,
    http_status: c_int,
) -> Status {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        let (code, known) = (unsafe { any_text(code) }, in_core(family));
        let (text, status) = (code.as_deref().unwrap_or(""), http_status.try_into().unwrap_or(0));
        let flags = THREW | code_flags(known.unwrap_or(NO_CODE), text, status, false);
        let describe =
            || (code.as_deref(), Failure::new("", known.unwrap_or(NO_CODE), text, status));
        // SAFETY: the same.
        unsafe { finish(permit, flags.into(), describe) }?;
        known.map(drop).ok_or_else(|| refuse(family, "one such as CAUDAO_SQLSTATE"))
    })
}

/// Reports a call by a code that is a number: of `CAUDAO_GRPC`, `CAUDAO_MYSQL` or `CAUDAO_SQLITE`.
/// 0 is a success, and a code that is not known is a failure.
///
/// With another `family`, no code is known, and the status says why.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_report_number(
    permit: *mut Permit,
    family: c_int,
    code: c_int,
) -> Status {
    guard(|| {
        let known = in_core(family);
        let known = known.filter(|_| matches!(family, CAUDAO_GRPC | CAUDAO_MYSQL | CAUDAO_SQLITE));
        let flags = match code {
            0 => 0,
            _ => THREW | code_flags(known.unwrap_or(NO_CODE), &code.to_string(), 0, false),
        };
        let failure = || Failure::new("", known.unwrap_or(NO_CODE), &code.to_string(), 0);
        // SAFETY: the header's rule for pointers.
        unsafe { finish(permit, flags.into(), || (Some(format!("code {code}")), failure())) }?;
        known.map(drop).ok_or_else(|| refuse(family, "CAUDAO_GRPC, CAUDAO_MYSQL or CAUDAO_SQLITE"))
    })
}
