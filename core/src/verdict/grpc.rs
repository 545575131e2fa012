//! gRPC's status codes.

use super::Verdict::{self, Answer, CallersOwn, Failure, Throttled};

/// A code's number is its place here.
const CODES: [(&str, Verdict); 17] = [
    ("OK", Answer),
    ("CANCELLED", CallersOwn),
    ("UNKNOWN", Failure),
    ("INVALID_ARGUMENT", Answer),
    ("DEADLINE_EXCEEDED", Failure),
    ("NOT_FOUND", Answer),
    ("ALREADY_EXISTS", Answer),
    ("PERMISSION_DENIED", Answer),
    ("RESOURCE_EXHAUSTED", Throttled),
    ("FAILED_PRECONDITION", Answer),
    ("ABORTED", Answer),
    ("OUT_OF_RANGE", Answer),
    ("UNIMPLEMENTED", Answer),
    ("INTERNAL", Failure),
    ("UNAVAILABLE", Failure),
    ("DATA_LOSS", Failure),
    ("UNAUTHENTICATED", Answer),
];

fn row(code: &str) -> Option<&'static (&'static str, Verdict)> {
    match code.parse::<usize>() {
        Ok(number) => CODES.get(number),
        Err(_) => CODES.iter().find(|(name, _)| *name == code),
    }
}

pub(super) fn verdict(code: &str) -> Option<Verdict> {
    row(code).map(|&(_, verdict)| verdict)
}

pub(super) fn name(code: &str) -> Option<&'static str> {
    row(code).map(|&(name, _)| name)
}
