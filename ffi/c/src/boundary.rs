//! Checks on what C passes in, and the barrier that keeps a panic from getting out.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;

use crate::status::Status;

/// Runs the body of an exported function.
#[inline]
pub fn guard(body: impl FnOnce() -> Result<(), Status>) -> Status {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => Status::CAUDAO_OK,
        Ok(Err(status)) => status,
        Err(_) => Status::CAUDAO_INTERNAL_ERROR.because("caudao panicked; see standard error"),
    }
}

/// `name` is the parameter's name in the header.
#[inline]
pub fn required<T>(pointer: *const T, name: &'static str) -> Result<NonNull<T>, Status> {
    #[cold]
    fn null(name: &str) -> Status {
        Status::CAUDAO_NULL_POINTER.because(format_args!("{name} is NULL"))
    }
    NonNull::new(pointer.cast_mut()).ok_or_else(|| null(name))
}

/// Checks an out-parameter, and gives it a value for the case that the function fails.
///
/// # Safety
/// `pointer` is null or can be written.
#[inline]
pub unsafe fn output<T>(
    pointer: *mut T,
    name: &'static str,
    blank: T,
) -> Result<NonNull<T>, Status> {
    let pointer = required(pointer, name)?;
    // SAFETY: it is not null, so by the caller's word it can be written.
    unsafe { pointer.write(blank) };
    Ok(pointer)
}

/// # Safety
/// `pointer` is null, or points to text that ends in a NUL and lasts for `'a`.
pub unsafe fn text<'a>(pointer: *const c_char, name: &'static str) -> Result<&'a str, Status> {
    // SAFETY: it is not null, so by the caller's word it is such text.
    let bytes = unsafe { CStr::from_ptr(required(pointer, name)?.as_ptr()) };
    bytes.to_str().map_err(|error| {
        let at = error.valid_up_to();
        Status::CAUDAO_INVALID_UTF8.because(format_args!("{name} is not UTF-8 at byte {at}"))
    })
}

/// A server or a client library may give any bytes, and that is no mistake of the caller's.
///
/// # Safety
/// `pointer` is null, or points to text that ends in a NUL and lasts for `'a`.
pub unsafe fn any_text<'a>(pointer: *const c_char) -> Option<Cow<'a, str>> {
    // SAFETY: it is not null, so by the caller's word it is such text.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_string_lossy())
}

/// A message can quote a NUL from saved state, which C would take for its end.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Fills a struct that may be of another release: a smaller one gets the fields that it has, and
/// a larger one gets zeros in the rest.
///
/// # Safety
/// `size` bytes at `target` can be written.
pub unsafe fn write_sized<T>(target: NonNull<T>, size: usize, value: &T) {
    let (target, shared) = (target.cast::<u8>(), size.min(size_of::<T>()));
    // SAFETY: `value` has `shared` bytes, and by the caller's word `target` has `size`.
    unsafe {
        target.copy_from_nonoverlapping(NonNull::from(value).cast(), shared);
        target.add(shared).write_bytes(0, size - shared);
    }
}
