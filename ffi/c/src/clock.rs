//! The manual clock.

use caudao::ManualClock;
use caudao::host::{Dialect, Value};

use crate::Millis;
use crate::boundary::{guard, required};
use crate::status::Status;

/// A clock for tests. It starts at zero, moves only when told, and may serve many breakers.
pub struct Clock {
    pub(crate) manual: ManualClock,
}

/// Makes a clock. Never NULL.
#[unsafe(no_mangle)]
pub extern "C" fn caudao_clock_new() -> *mut Clock {
    Box::into_raw(Box::new(Clock { manual: ManualClock::new() }))
}

/// Moves a clock forward.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_clock_advance(clock: *mut Clock, by: Millis) -> Status {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        let clock = unsafe { required(clock, "clock")?.as_ref() };
        clock.manual.advance(Dialect::C.duration("by", &Value::Float(by))?);
        Ok(())
    })
}

/// Frees a clock. Breakers that use it go on, with time standing still. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_clock_free(clock: *mut Clock) {
    if !clock.is_null() {
        // SAFETY: it came from `caudao_clock_new`, and the caller gives it up.
        drop(unsafe { Box::from_raw(clock) });
    }
}
