//! Error codes, and the message that goes with each thread's latest.

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int};
use std::fmt::Display;
use std::sync::{Arc, Weak};

use caudao::host::Rejection;
use caudao::{ConfigError, RejectReason};

use crate::breaker::Circuit;

/// What a function returns. Rejections are above zero, and mistakes below.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// It worked.
    CAUDAO_OK = 0,
    /// A rejection: the circuit is open, half-open, forced open or ramping up.
    CAUDAO_CIRCUIT_OPEN = 1,
    /// A rejection: `max_concurrent` calls are in flight.
    CAUDAO_BULKHEAD_FULL = 2,
    /// A pointer that is needed is NULL.
    CAUDAO_NULL_POINTER = -1,
    /// Text is not UTF-8.
    CAUDAO_INVALID_UTF8 = -2,
    /// An option, a name, a duration or a size was refused.
    CAUDAO_INVALID_ARGUMENT = -3,
    /// Text is not a breaker's exported state.
    CAUDAO_INVALID_SAVED_STATE = -4,
    /// A fault in the library.
    CAUDAO_INTERNAL_ERROR = -5,
}

const MEANINGS: [(Status, &std::ffi::CStr); 8] = [
    (Status::CAUDAO_OK, c"no error"),
    (Status::CAUDAO_CIRCUIT_OPEN, c"the circuit is open"),
    (Status::CAUDAO_BULKHEAD_FULL, c"too many calls are in flight"),
    (Status::CAUDAO_NULL_POINTER, c"a pointer is NULL"),
    (Status::CAUDAO_INVALID_UTF8, c"text is not UTF-8"),
    (Status::CAUDAO_INVALID_ARGUMENT, c"an argument is invalid"),
    (Status::CAUDAO_INVALID_SAVED_STATE, c"the saved state is invalid"),
    (Status::CAUDAO_INTERNAL_ERROR, c"a fault in caudao"),
];

#[derive(Default)]
struct LastError {
    message: CString,
    /// Rejections come in floods, so one is put into words only if someone asks.
    rejection: Option<Rejection>,
    rejected_by: String,
    /// Its explanation is read then too, since that takes a lock: a rejection on two threads
    /// would cost 146 ns, and not 48.
    circuit: Weak<Circuit>,
}

thread_local! {
    static LAST_ERROR: RefCell<LastError> = RefCell::default();
}

/// Gives none in a thread that is exiting and has lost its storage.
fn with_last_error<T>(work: impl FnOnce(&mut LastError) -> T) -> Option<T> {
    LAST_ERROR.try_with(|last| work(&mut last.borrow_mut())).ok()
}

impl Status {
    /// Makes `message` this thread's last error.
    #[cold]
    pub(crate) fn because(self, message: impl Display) -> Self {
        let message = crate::boundary::c_string(&message.to_string());
        with_last_error(|last| (last.message, last.rejection) = (message, None));
        self
    }

    pub(crate) fn rejected(circuit: &Arc<Circuit>, rejection: Rejection) -> Self {
        with_last_error(|last| {
            if last.circuit.as_ptr() != Arc::as_ptr(circuit) {
                circuit.engine.name().clone_into(&mut last.rejected_by);
                last.circuit = Arc::downgrade(circuit);
            }
            last.rejection = Some(rejection);
        });
        match rejection.reason {
            RejectReason::Full => Self::CAUDAO_BULKHEAD_FULL,
            _ => Self::CAUDAO_CIRCUIT_OPEN,
        }
    }
}

impl From<ConfigError> for Status {
    fn from(error: ConfigError) -> Self {
        Self::CAUDAO_INVALID_ARGUMENT.because(error)
    }
}

/// Whether a `caudao_status` means that the breaker rejected the call.
#[unsafe(no_mangle)]
pub extern "C" fn caudao_is_rejection(status: c_int) -> bool {
    status > 0
}

/// What a `caudao_status` means, as static text. Never NULL.
#[unsafe(no_mangle)]
pub extern "C" fn caudao_strerror(status: c_int) -> *const c_char {
    let found = MEANINGS.iter().find(|&&(known, _)| known as c_int == status);
    found.map_or(c"unknown status", |(_, meaning)| meaning).as_ptr()
}

/// The full message of this thread's latest error or rejection; empty before the first.
/// It is valid until this thread's next one.
#[unsafe(no_mangle)]
pub extern "C" fn caudao_last_error() -> *const c_char {
    let message = with_last_error(|last| {
        if let Some(rejection) = last.rejection.take() {
            let explanation = last.circuit.upgrade().and_then(|it| it.engine.explanation());
            let message = rejection.message(&last.rejected_by, explanation.as_deref());
            last.message = crate::boundary::c_string(&message);
        }
        last.message.as_ptr()
    });
    message.unwrap_or(c"".as_ptr())
}
