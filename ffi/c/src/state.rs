//! States and reasons, with numbers that never change.

use std::ffi::{CString, c_char, c_int};
use std::sync::LazyLock;

use crate::boundary::c_string;

/// Where a circuit stands.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum State {
    /// Calls run, and failures can open the circuit.
    CAUDAO_STATE_CLOSED = 0,
    /// Calls are rejected until the open period is over.
    CAUDAO_STATE_OPEN = 1,
    /// A few calls run as probes; the rest are rejected.
    CAUDAO_STATE_HALF_OPEN = 2,
    /// Calls are rejected until further notice.
    CAUDAO_STATE_FORCED_OPEN = 3,
    /// Calls run, and nothing opens the circuit.
    CAUDAO_STATE_FORCED_CLOSED = 4,
}

impl From<caudao::State> for State {
    fn from(state: caudao::State) -> Self {
        match state {
            caudao::State::Closed => Self::CAUDAO_STATE_CLOSED,
            caudao::State::Open => Self::CAUDAO_STATE_OPEN,
            caudao::State::HalfOpen => Self::CAUDAO_STATE_HALF_OPEN,
            caudao::State::ForcedOpen => Self::CAUDAO_STATE_FORCED_OPEN,
            caudao::State::ForcedClosed => Self::CAUDAO_STATE_FORCED_CLOSED,
        }
    }
}

/// Why a call must not run.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum RejectReason {
    /// It was not rejected.
    CAUDAO_NOT_REJECTED = 0,
    /// The circuit is open.
    CAUDAO_REJECTED_OPEN = 1,
    /// The circuit is half-open, and has all the probes it needs.
    CAUDAO_REJECTED_HALF_OPEN = 2,
    /// The circuit is forced open.
    CAUDAO_REJECTED_FORCED_OPEN = 3,
    /// The circuit has just closed, and admits only a share of the calls.
    CAUDAO_REJECTED_RAMP_UP = 4,
    /// `max_concurrent` calls are in flight.
    CAUDAO_REJECTED_FULL = 5,
}

impl From<caudao::RejectReason> for RejectReason {
    fn from(reason: caudao::RejectReason) -> Self {
        // In the core's order. The length keeps a new reason from compiling until C has its number.
        let reasons: [Self; caudao::RejectReason::ALL.len()] = [
            Self::CAUDAO_REJECTED_OPEN,
            Self::CAUDAO_REJECTED_HALF_OPEN,
            Self::CAUDAO_REJECTED_FORCED_OPEN,
            Self::CAUDAO_REJECTED_RAMP_UP,
            Self::CAUDAO_REJECTED_FULL,
        ];
        reasons[reason as usize]
    }
}

/// The core's spellings, under C's numbers and with a NUL at the end.
type Spellings = LazyLock<Vec<(c_int, CString)>>;

fn spell(spellings: &'static Spellings, number: c_int) -> *const c_char {
    let found = spellings.iter().find(|(known, _)| *known == number);
    found.map_or(c"unknown", |(_, spelling)| spelling).as_ptr()
}

/// A `caudao_state` as every language spells it, such as "half_open". Static, and never NULL.
#[unsafe(no_mangle)]
pub extern "C" fn caudao_state_name(state: c_int) -> *const c_char {
    static STATES: Spellings = LazyLock::new(|| {
        let states = caudao::State::ALL.iter();
        states.map(|&state| (State::from(state) as c_int, c_string(state.as_str()))).collect()
    });
    spell(&STATES, state)
}

/// A `caudao_reject_reason` as every language spells it, such as "full". Static, and never NULL.
#[unsafe(no_mangle)]
pub extern "C" fn caudao_reject_reason_name(reason: c_int) -> *const c_char {
    static REASONS: Spellings = LazyLock::new(|| {
        let reasons = caudao::RejectReason::ALL.iter();
        reasons.map(|&why| (RejectReason::from(why) as c_int, c_string(why.as_str()))).collect()
    });
    spell(&REASONS, reason)
}
