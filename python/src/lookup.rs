//! The core's tables, for what the package has found in an error or a response.

use caudao::host::{Facts, Language, lookup};
use pyo3::prelude::*;
use pyo3::types::PyString;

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
