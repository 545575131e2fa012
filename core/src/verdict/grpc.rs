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

pub(super) fn verdict(code: &str) -> Option<Verdict> {
    let row = match code.parse::<usize>() {
        Ok(number) => CODES.get(number),
        Err(_) => CODES.iter().find(|(name, _)| *name == code),
    };
    row.map(|&(_, verdict)| verdict)
}
