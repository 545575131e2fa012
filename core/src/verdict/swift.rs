//! Foundation's errors, which are known by a domain and a number.

use std::io;

use super::Verdict::{self, CallersOwn, Failure};

pub fn of_ns_error(domain: &str, code: i32) -> Option<Verdict> {
    match domain {
        "NSURLErrorDomain" => of_url_error(code),
        "NSPOSIXErrorDomain" => super::rust::of_io(&io::Error::from_raw_os_error(code)),
        _ => None,
    }
}

/// `unsupportedURL` is left out: on Linux, an answer that is not HTTP has that code too.
fn of_url_error(code: i32) -> Option<Verdict> {
    match code {
        // A bad URL, credentials that the app did not give, and App Transport Security.
        -1000 | -1012 | -1013 | -1022 => Some(CallersOwn),
        // An upload's source, and a download's file.
        -1021 | -1102..=-1100 | -3005..=-3000 => Some(CallersOwn),
        // A timeout, a host that cannot be found or reached, a lost connection, a broken answer, TLS.
        -1001 | -1006..=-1003 | -1011 | -1017 | -1200 => Some(Failure),
        _ => None,
    }
}
