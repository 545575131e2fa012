//! What an operator asks: why a circuit opened, and how the breakers are doing.

use std::ffi::c_char;
use std::{ptr, slice};

use caudao::host::{Dialect, Engine, HealthCheck};

use crate::boundary::{c_string, guard, output, required};
use crate::breaker::Breaker;
use crate::status::Status;

/// Says why the circuit opened, as in "5 calls failed in a row over 40 ms, the last with HTTP 503".
/// Free `*text` with `caudao_free_text`. It is NULL while the circuit is closed, and on an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_explain(breaker: *mut Breaker, text: *mut *mut c_char) -> Status {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        unsafe {
            let text = output(text, "text", ptr::null_mut())?;
            if let Some(why) = Breaker::circuit(breaker)?.operate(Engine::stats).explanation {
                text.write(c_string(&why.to_string()).into_raw());
            }
        }
        Ok(())
    })
}

/// Sums up `count` breakers as JSON, for a health check. Free `*json` with `caudao_free_text`.
/// On an error it is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_health(
    breakers: *const *mut Breaker,
    count: usize,
    json: *mut *mut c_char,
) -> Status {
    guard(|| {
        // SAFETY: the header's rule for pointers; the caller's array has `count` breakers.
        unsafe {
            let json = output(json, "json", ptr::null_mut())?;
            let breakers = match count {
                0 => &[],
                _ => slice::from_raw_parts(required(breakers, "breakers")?.as_ptr(), count),
            };
            // All are taken first, since a listener of one may release another.
            let circuits = breakers.iter().map(|&breaker| Breaker::circuit(breaker));
            let mut check = HealthCheck::default();
            for circuit in circuits.collect::<Result<Vec<_>, _>>()? {
                circuit.operate(|engine| check.add(engine));
            }
            json.write(c_string(&check.finish().to_json(Dialect::C)).into_raw());
        }
        Ok(())
    })
}
