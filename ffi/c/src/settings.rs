//! Filling the options struct, from text or from a breaker.

use std::ffi::{CStr, c_char};

use caudao::host::{Dialect, Value, parse_options};

use crate::boundary::{self, guard, required, write_sized};
use crate::breaker::Breaker;
use crate::options::{Options, check_size};
use crate::status::Status;

/// Sets the fields of `*options` that `entries` name, and leaves the rest. On an error it changes
/// nothing.
///
/// `entries` is like `environ`: "KEY=value" texts, and then NULL. Each key that begins with
/// `prefix` must be an option, as in "DB_OPEN_FOR=30s" for the prefix "DB". A duration needs its
/// unit. With NULL for `prefix`, every key must be an option.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_parse_options(
    options: *mut Options,
    entries: *const *mut c_char,
    prefix: *const c_char,
) -> Status {
    guard(|| {
        let (options, entries) = (required(options, "options")?, required(entries, "entries")?);
        // SAFETY: the header's rule for pointers; `entries` ends in a null.
        unsafe {
            let prefix = if prefix.is_null() { "" } else { boundary::text(prefix, "prefix")? };
            let entries = (0..).map(|at| entries.add(at).read()).take_while(|it| !it.is_null());
            let entries = entries.map(|entry| split(CStr::from_ptr(entry)));
            Options::update(options, parse_options(Dialect::C, entries, prefix)?.values())
        }
    })
}

/// Other programs' variables may hold any bytes, and that is no mistake.
fn split(entry: &CStr) -> (String, Value) {
    let entry = entry.to_string_lossy();
    match entry.split_once('=') {
        Some((key, value)) => (key.to_owned(), Value::Text(value.to_owned())),
        None => (entry.into_owned(), Value::Other("no value".to_owned())),
    }
}

/// Reads a breaker's options, such that one made from them would behave the same. The clock is
/// left NULL. `size` is `sizeof *options`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_get_options(
    breaker: *mut Breaker,
    options: *mut Options,
    size: usize,
) -> Status {
    guard(|| {
        let options = required(options, "options")?;
        check_size(size)?;
        // SAFETY: the header's rule for pointers; the caller's struct has `size` bytes.
        unsafe {
            let mut found = Options::unset(size);
            for (name, value) in Breaker::circuit(breaker)?.engine.options(Dialect::C) {
                found.set(&name, &value);
            }
            write_sized(options, size, &found);
        }
        Ok(())
    })
}
