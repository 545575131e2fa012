//! Reading a breaker. New fields go at the end of the struct.

use caudao::host::Engine;

use crate::boundary::{guard, required, write_sized};
use crate::breaker::Breaker;
use crate::state::{RejectReason, State};
use crate::status::Status;
use crate::{Millis, millis};

/// A breaker's counters at one moment. Totals are exact under threads.
#[repr(C)]
pub struct Stats {
    /// The state at that moment.
    pub state: State,
    /// Calls ever reported as successes.
    pub successes: u64,
    /// Calls ever reported as failures.
    pub failures: u64,
    /// Calls ever ignored.
    pub ignored: u64,
    /// Calls ever rejected, including those that `shadow` let run.
    pub rejected: u64,
    /// The same, indexed by `caudao_reject_reason`.
    pub rejected_by_reason: [u64; 8],
    /// Calls that ever outlasted `slow_call`.
    pub slow: u64,
    /// How often the state has changed to open.
    pub opened: u64,
    /// Failures in a row, now.
    pub streak: u64,
    /// Results in the window, now. Zero without `failure_rate`.
    pub window_calls: u64,
    /// Failures in the window, now.
    pub window_failures: u64,
    /// The time until half-open while the circuit is open. Otherwise zero.
    pub retry_after: Millis,
    /// The time since the circuit left closed. Alert on this, since an outage alternates between
    /// open and half-open.
    pub unhealthy_for: Millis,
    /// The most calls that may be in flight, now. Zero without `max_concurrent`, and while
    /// `CAUDAO_AUTO` sees no need for a limit.
    pub limit: u64,
    /// Calls in flight, now. Zero without `max_concurrent`.
    pub in_flight: u64,
}

impl From<caudao::Stats> for Stats {
    fn from(stats: caudao::Stats) -> Self {
        let mut rejected_by_reason = [0; 8];
        for &reason in caudao::RejectReason::ALL {
            let index = RejectReason::from(reason) as usize;
            rejected_by_reason[index] = stats.rejected_by_reason(reason);
        }
        Self {
            state: stats.state.into(),
            successes: stats.successes,
            failures: stats.failures,
            ignored: stats.ignored,
            rejected: stats.rejected,
            rejected_by_reason,
            slow: stats.slow,
            opened: stats.opened,
            streak: stats.streak,
            window_calls: stats.window_calls,
            window_failures: stats.window_failures,
            retry_after: stats.retry_after.map_or(0.0, millis),
            unhealthy_for: millis(stats.unhealthy_for),
            limit: stats.limit.map_or(0, u64::from),
            in_flight: stats.in_flight,
        }
    }
}

/// Reads the state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_get_state(breaker: *mut Breaker, state: *mut State) -> Status {
    guard(|| {
        let state = required(state, "state")?;
        // SAFETY: the header's rule for pointers.
        unsafe { state.write(Breaker::circuit(breaker)?.operate(Engine::state).into()) };
        Ok(())
    })
}

/// Reads the counters. `size` is `sizeof *stats`, so that later releases can add fields.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_get_stats(
    breaker: *mut Breaker,
    stats: *mut Stats,
    size: usize,
) -> Status {
    const FIRST_SIZE: usize = std::mem::offset_of!(Stats, unhealthy_for) + size_of::<Millis>();

    guard(|| {
        let stats = required(stats, "stats")?;
        if size < FIRST_SIZE {
            let message = format!("size must be sizeof(caudao_stats), got {size}");
            return Err(Status::CAUDAO_INVALID_ARGUMENT.because(message));
        }
        // SAFETY: the header's rule for pointers; the caller's struct has `size` bytes.
        unsafe {
            let now = Breaker::circuit(breaker)?.operate(Engine::stats);
            write_sized(stats, size, &now.into());
        }
        Ok(())
    })
}
