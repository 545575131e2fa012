//! The core's tables, for what the package has found in an error or a response.

use caudao::host::facts::{FOUND_FAILURE, MOST_CAUSES};
use caudao::host::{Facts, Language, lookup};
use pyo3::exceptions::PyBaseException;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::status::StatusReader;

/// In a summary: the class alone does not decide, so the errors must be read.
pub const MUST_READ: u32 = 1 << 28;
/// In a summary: there may be a rejection, a group or an interruption.
pub const MAY_BE_SPECIAL: u32 = 1 << 29;

/// Joins the summaries of an error's class and its causes', which are listed by the class's `id`.
///
/// It spares most failures two walks of the causes in Python. With it a failure's overhead is 780 ns,
/// and without it 1,370, which is more than the fastest peer's 1,300. A failing status with no hint
/// is settled here too: that costs 1,300 ns, against 2,100 when Python reads it.
#[pyfunction]
#[pyo3(signature = (error, summaries, statuses, /))]
pub fn summarize(
    error: Bound<'_, PyBaseException>,
    summaries: &Bound<'_, PyDict>,
    statuses: &StatusReader,
) -> PyResult<u32> {
    let (py, mut link, mut summary) = (error.py(), error.into_any(), 0);
    for _ in 0..MOST_CAUSES {
        summary |= match summaries.get_item(link.get_type_ptr() as usize)? {
            Some(known) => known.extract()?,
            None => MUST_READ | MAY_BE_SPECIAL,
        };
        // SAFETY: it is an exception, and its cause comes as a new reference or null.
        unsafe {
            // An exception gets its dict with its first attribute.
            let has_dict = !(*link.as_ptr().cast::<ffi::PyBaseExceptionObject>()).dict.is_null();
            if has_dict && summary & MUST_READ == 0 {
                summary |= match statuses.of_error(&link)? {
                    Some((status, None)) if is_failure(status) => FOUND_FAILURE,
                    _ => MUST_READ,
                };
            }
            match Bound::from_owned_ptr_or_opt(py, ffi::PyException_GetCause(link.as_ptr())) {
                Some(cause) if cause.is_instance_of::<PyBaseException>() => link = cause,
                _ => break,
            }
        }
    }
    Ok(summary)
}

fn is_failure(status: u16) -> bool {
    lookup::code_flags(lookup::NO_CODE, "", status, false) == FOUND_FAILURE
}

#[pyfunction]
pub fn code_flags(family: u32, code: &Bound<'_, PyString>, status: u16, has_hint: bool) -> u32 {
    lookup::code_flags(family, &code.to_string_lossy(), status, has_hint)
}

#[pyfunction]
pub fn class_flags(names: Vec<Bound<'_, PyString>>) -> u32 {
    let names: Vec<_> = names.iter().map(|name| name.to_string_lossy()).collect();
    lookup::class_flags(Language::Python, &names)
}

#[pyfunction]
pub fn flags_mean_failure(flags: u32) -> bool {
    Facts::is_failure(flags)
}
