//! A fallback can hide a bug for ever, so the first of each type is logged.

use parking_lot::Mutex;

use super::facts::{RECOGNISED, THREW};
use super::lookup::NO_CODE;
use crate::explanation::Failure;

/// A program that makes types as it goes must not fill the log or the memory.
const MOST_TYPES: usize = 1000;

/// In order.
static LOGGED: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// The warning to log, if any, when a fallback stands in for an error that had these `flags`.
pub fn hidden_error_line(name: &str, flags: u32, error_type: &str) -> Option<String> {
    if flags & (THREW | RECOGNISED) != THREW {
        return None;
    }
    // A thread that held it at a fork would never let go, and a later call can log this as well.
    let mut logged = LOGGED.try_lock().filter(|logged| logged.len() < MOST_TYPES)?;
    let at = logged.binary_search_by(|known| known.as_str().cmp(error_type)).err()?;
    logged.insert(at, error_type.to_owned());
    Some(format!(
        "circuit {name:?} used its fallback for {}, which is not known as a sign of an outage \
         and may be a bug; this is logged once for each type",
        Failure::new(error_type, NO_CODE, "", 0)
    ))
}

/// Has each type logged anew. For use between tests.
pub fn forget_hidden_errors() {
    LOGGED.try_lock().into_iter().for_each(|mut logged| logged.clear());
}
