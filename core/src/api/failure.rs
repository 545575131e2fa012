//! What an explanation says of an error: its type and its status or code, and never its message.

use std::any::type_name;
use std::io::{self, ErrorKind};

use crate::api::error_types::AnyError;
use crate::api::{causes, coded};
use crate::explanation::Failure;
use crate::host::lookup::NO_CODE;

/// For an error of which only the type is known.
pub(crate) fn of_type<E: ?Sized>() -> Failure {
    Failure::new(&short(type_name::<E>()), NO_CODE, "", 0)
}

/// For an `E` that is this error. It has the first code and status among the error's causes.
pub(crate) fn of_error<E>(error: &AnyError) -> Failure {
    Failure { error_type: of_type::<E>().error_type, ..of_boxed::<E>(error) }
}

/// For an `E` that points to this error. That hides its type, so the first known type stands in.
pub(crate) fn of_boxed<E>(error: &AnyError) -> Failure {
    let found = causes::all(error).filter_map(known).reduce(|first, later| Failure {
        code: first.code.or(later.code),
        status: first.status.or(later.status),
        ..first
    });
    found.unwrap_or_else(of_type::<E>)
}

fn known(error: &AnyError) -> Option<Failure> {
    if let Some(kind) = error.downcast_ref().map(io::Error::kind) {
        let code = (kind != ErrorKind::Other).then(|| format!("{kind:?}"));
        return Some(Failure { code, ..of_type::<io::Error>() });
    }
    causes::coded(error).map(|(name, coded)| coded::failure(&short(name), coded))
}

/// A type's name as a program would write it: `DbError`, `io::Error` or `reqwest::Error`.
fn short(name: &str) -> String {
    let path = name.split('<').next().unwrap_or(name).trim_start_matches("std::");
    match (path.split("::").next(), path.rsplit("::").next()) {
        (Some(first), Some("Error")) => format!("{first}::Error"),
        (_, Some("Box")) if name.contains("<dyn ") => "Box<dyn Error>".to_owned(),
        (_, last) => last.unwrap_or(path).to_owned(),
    }
}
