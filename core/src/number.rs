//! Reads a decimal number.

#[cfg(not(target_os = "unknown"))]
pub(crate) fn parse(text: &str) -> Option<f64> {
    text.parse().ok()
}

/// JavaScript reads it, since Rust's tables for that would add 13 KB to a page's download.
#[cfg(target_os = "unknown")]
#[allow(unsafe_code)]
pub(crate) fn parse(text: &str) -> Option<f64> {
    #[link(wasm_import_module = "system")]
    unsafe extern "C" {
        /// Gives NaN for what is no number.
        #[link_name = "parseNumber"]
        safe fn parse_number(text: *const u8, length: usize) -> f64;
    }
    // JavaScript would also take "" and "0x10".
    let is_decimal = !text.is_empty() && text.bytes().all(|it| b"0123456789+-.eE".contains(&it));
    is_decimal.then(|| parse_number(text.as_ptr(), text.len())).filter(|number| !number.is_nan())
}
