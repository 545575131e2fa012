//! Making, steering and releasing a breaker.

use std::ffi::{CString, c_char};
use std::ptr;
use std::sync::Arc;

use caudao::host::{Command, Engine};

use crate::boundary::{self, c_string, guard, output, required};
use crate::events::Listeners;
use crate::options::{self, Options};
use crate::references::{Reference, References};
use crate::status::Status;

/// A circuit breaker for one service.
pub struct Breaker {
    circuit: Arc<Circuit>,
    references: References,
}

/// What a breaker and its permits share.
pub struct Circuit {
    pub engine: Engine<CString>,
    pub name: CString,
    pub listeners: Listeners,
}

impl Circuit {
    /// Runs an operation, and then dispatches the events that came of it.
    pub fn operate<T>(&self, operation: impl FnOnce(&Engine<CString>) -> T) -> T {
        let result = operation(&self.engine);
        self.engine.dispatch(|event| self.listeners.notify(&self.name, event));
        result
    }
}

impl Breaker {
    /// The circuit is the caller's own, since a listener may release the breaker meanwhile.
    ///
    /// # Safety
    /// `breaker` is null or valid.
    pub(crate) unsafe fn circuit(breaker: *const Self) -> Result<Arc<Circuit>, Status> {
        // SAFETY: by the caller's word.
        Ok(Arc::clone(&unsafe { required(breaker, "breaker")?.as_ref() }.circuit))
    }

    #[inline]
    pub(crate) fn reference(&self) -> Reference {
        self.references.take(&self.circuit)
    }
}

impl Drop for Breaker {
    fn drop(&mut self) {
        // Permits may outlive the breaker, and the listeners' contexts need not.
        self.circuit.listeners.clear();
    }
}

/// Makes a closed breaker, to be given up with `caudao_release`. On an error `*breaker` is NULL.
///
/// `name`, of 1 to 1,024 bytes, appears in messages and events. With NULL for `options`, five
/// failures in a row open a new breaker for three seconds. Once it has seen some healthy traffic,
/// it opens only on failures that go on, and on calls that hang.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_new(
    name: *const c_char,
    options: *const Options,
    breaker: *mut *mut Breaker,
) -> Status {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        let (made, name, options) = unsafe {
            let made = output(breaker, "breaker", ptr::null_mut())?;
            (made, boundary::text(name, "name")?, options::read(options)?)
        };
        let engine = Engine::new(name, &options)?;
        let circuit = Circuit { engine, name: c_string(name), listeners: Listeners::default() };
        let breaker = Breaker { circuit: Arc::new(circuit), references: References::default() };
        // SAFETY: `output` has written there.
        unsafe { made.write(Arc::into_raw(Arc::new(breaker)).cast_mut()) };
        Ok(())
    })
}

/// Takes one more reference, for an owner that may outlive yours. Returns `breaker`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_retain(breaker: *mut Breaker) -> *mut Breaker {
    if !breaker.is_null() {
        // SAFETY: it came from `Arc::into_raw`, and the caller holds a reference.
        unsafe { Arc::increment_strong_count(breaker) };
    }
    breaker
}

/// Gives up a reference. The last one removes the listeners. NULL is allowed.
///
/// Permits that are still out stay valid, on any thread; the memory goes with the last of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_release(breaker: *mut Breaker) {
    if !breaker.is_null() {
        // SAFETY: it came from `Arc::into_raw`, and the caller gives up its reference.
        unsafe { Arc::decrement_strong_count(breaker) };
    }
}

/// The breaker's name, valid for as long as the breaker. NULL for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_name(breaker: *const Breaker) -> *const c_char {
    // SAFETY: the header's rule for pointers.
    unsafe { breaker.as_ref() }.map_or(ptr::null(), |breaker| breaker.circuit.name.as_ptr())
}

/// # Safety
/// `breaker` is null or valid.
unsafe fn command(breaker: *mut Breaker, command: Command) -> Status {
    guard(|| {
        // SAFETY: by the caller's word.
        unsafe { Breaker::circuit(breaker) }?.operate(|engine| engine.command(command));
        Ok(())
    })
}

/// Opens the circuit afresh for `open_for`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_trip(breaker: *mut Breaker) -> Status {
    // SAFETY: the header's rule for pointers.
    unsafe { command(breaker, Command::Trip) }
}

/// Rejects every call until further notice.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_force_open(breaker: *mut Breaker) -> Status {
    // SAFETY: the header's rule for pointers.
    unsafe { command(breaker, Command::ForceOpen) }
}

/// Admits every call and never opens, until further notice.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_force_closed(breaker: *mut Breaker) -> Status {
    // SAFETY: the header's rule for pointers.
    unsafe { command(breaker, Command::ForceClosed) }
}

/// Closes the circuit, with no history and no ramp. The lifetime counters stay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_reset(breaker: *mut Breaker) -> Status {
    // SAFETY: the header's rule for pointers.
    unsafe { command(breaker, Command::Reset) }
}

/// Changes the options that are not `CAUDAO_UNSET`, and keeps the state, the counters and the
/// listeners. A new clock resets the breaker. If an option is wrong, nothing changes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_reconfigure(
    breaker: *mut Breaker,
    options: *const Options,
) -> Status {
    guard(|| {
        required(options, "options")?;
        // SAFETY: the header's rule for pointers.
        let (circuit, options) = unsafe { (Breaker::circuit(breaker)?, options::read(options)?) };
        Ok(circuit.operate(|engine| engine.reconfigure(&options))?)
    })
}

/// Gives the state as JSON text that a breaker in any language can restore.
/// Free `*text` with `caudao_free_text`. On an error it is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_export_state(
    breaker: *mut Breaker,
    text: *mut *mut c_char,
) -> Status {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        unsafe {
            let text = output(text, "text", ptr::null_mut())?;
            let exported = Breaker::circuit(breaker)?.operate(Engine::export_state);
            text.write(c_string(&exported).into_raw());
        }
        Ok(())
    })
}

/// Frees text that this library has given out, which must be unchanged. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_free_text(text: *mut c_char) {
    if !text.is_null() {
        // SAFETY: it came from `CString::into_raw`, and the caller gives it up.
        drop(unsafe { CString::from_raw(text) });
    }
}

/// Loads exported state, less the wall time that has passed. Bad text changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_restore_state(
    breaker: *mut Breaker,
    text: *const c_char,
) -> Status {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        let (circuit, text) =
            unsafe { (Breaker::circuit(breaker)?, boundary::text(text, "text")?) };
        let restored = circuit.operate(|engine| engine.restore_state(text));
        restored.map_err(|error| Status::CAUDAO_INVALID_SAVED_STATE.because(error))
    })
}
