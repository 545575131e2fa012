//! The options struct. New fields go at its end, and must make it larger.

use std::ptr::{self, NonNull};
use std::slice;

use caudao::host::{Dialect, Value};

use crate::boundary::{guard, required, write_sized};
use crate::clock::Clock;
use crate::status::Status;
use crate::{Millis, millis};

/// In a field of `caudao_options`: the option is not given.
pub const CAUDAO_UNSET: i32 = -2_000_000_001;
/// In a field of `caudao_options`: the option is off or, if it cannot be off, has its default.
pub const CAUDAO_OFF: i32 = -2_000_000_002;
/// In the field `max_concurrent`: the breaker finds the limit.
pub const CAUDAO_AUTO: i32 = -2_000_000_003;

/// A breaker's options. Start from `caudao_options_new()`, which leaves each `CAUDAO_UNSET`.
///
/// Later releases add fields at the end. `size` tells the library which ones a program has, so
/// the program needs no rebuilding.
#[repr(C)]
pub struct Options {
    /// Set by `caudao_options_new`.
    pub size: usize,
    /// A manual clock, for tests. NULL: not given.
    pub clock: *const Clock,
    /// Open on this many failures in a row, in place of the default rule.
    pub consecutive_failures: i64,
    /// Open when this share of the window's results, above 0 and at most 1, failed. Default: off.
    pub failure_rate: f64,
    /// The time that `failure_rate` looks back over. Default: 10 s.
    pub window: Millis,
    /// Look at the last so many results, in place of `window`. Default: off.
    pub window_calls: i64,
    /// The fewest results that `failure_rate` needs. Default: 10, or `window_calls` if smaller.
    pub min_calls: i64,
    /// A call that has run this long is a failure, even if it never returns. Default: off.
    pub slow_call: Millis,
    /// The open period. Default: 3 s, or what the default rule finds fitting.
    pub open_for: Millis,
    /// Double the period after each failed recovery, up to this. Default: off.
    pub max_open_for: Millis,
    /// Shorten each period by a random share of at most this, from 0 to 1. Default: 0.
    pub jitter: f64,
    /// The cap on a server's Retry-After hint. Default: 60 s.
    pub max_retry_after: Millis,
    /// The successes that close a half-open circuit. Default: 1.
    pub probes: i64,
    /// An unreported probe gives up its slot after this. Default: 10 s.
    pub probe_timeout: Millis,
    /// After recovery, raise the admitted share from 10% to 100% over this time. Default: off.
    pub ramp_up: Millis,
    /// The most calls in flight, probes aside, or `CAUDAO_AUTO`. Default: off.
    pub max_concurrent: i64,
    /// If true, decide and report as usual, but reject nothing. Default: false.
    pub shadow: i64,
    /// The default rule, which is on unless `consecutive_failures` or `failure_rate` is given.
    /// If true, it works beside those, and `open_for` and `max_open_for` only bound its period.
    pub adaptive: i64,
    /// `caudao_cancelled` is a failure if the call had waited this long. Default: 0.5 s, or the
    /// usual latency once the default rule knows it.
    pub cancel_counts_after: Millis,
    /// If true, throttling such as an HTTP 429 is a failure. Default: false, and it is ignored.
    pub count_throttling: i64,
}

/// The size in the first release, which is the least that a program can have.
const FIRST_SIZE: usize = std::mem::offset_of!(Options, cancel_counts_after) + size_of::<Millis>();

/// Names each field once more, with the way to read it. One that is left out does not compile.
macro_rules! fields {
    ($($read:path: $($name:ident),+;)+) => {
        impl Options {
            pub(crate) fn unset(size: usize) -> Self {
                Self { size, clock: ptr::null(), $($($name: CAUDAO_UNSET.into(),)+)+ }
            }

            fn values(&self) -> impl IntoIterator<Item = (&'static str, Value)> {
                [$($((stringify!($name), $read(self.$name)),)+)+]
            }

            /// Gives the end of the field. C makes no retries, so `retry_budget` has none.
            pub(crate) fn set(&mut self, name: &str, value: &Value) -> Option<usize> {
                match name {
                    $($(stringify!($name) => {
                        self.$name = number(value) as _;
                        Some(std::mem::offset_of!(Self, $name) + size_of_val(&self.$name))
                    })+)+
                    _ => None,
                }
            }
        }
    };
}

fields! {
    Value::Int: consecutive_failures, window_calls, min_calls, probes, max_concurrent;
    Value::Float: failure_rate, jitter, window, slow_call, open_for, max_open_for, max_retry_after,
        probe_timeout, ramp_up, cancel_counts_after;
    flag: shadow, adaptive, count_throttling;
}

fn flag(number: i64) -> Value {
    if matches!(number, 0 | 1) { Value::Bool(number == 1) } else { Value::Int(number) }
}

/// A value that the core has checked, as a field holds it.
fn number(value: &Value) -> f64 {
    match *value {
        Value::Bool(flag) => flag.into(),
        Value::Int(count) => count as f64,
        Value::Float(share) => share,
        Value::Duration(span) => millis(span),
        Value::Auto => CAUDAO_AUTO.into(),
        _ => CAUDAO_OFF.into(),
    }
}

fn is_marker(value: &Value, marker: i32) -> bool {
    *value == Value::Int(marker.into()) || *value == Value::Float(marker.into())
}

pub fn check_size(size: usize) -> Result<(), Status> {
    // The upper limit catches most structs that were never initialised.
    if (FIRST_SIZE..=4096).contains(&size) {
        return Ok(());
    }
    let message = format!("options.size is {size}: start from caudao_options_new()");
    Err(Status::CAUDAO_INVALID_ARGUMENT.because(message))
}

impl Options {
    /// The fields that a program's struct has, whichever release's header it was built with.
    ///
    /// # Safety
    /// `given` points to as many bytes as its `size` says.
    unsafe fn known(given: *const Self) -> Result<Self, Status> {
        // SAFETY: every release's struct begins with its size.
        let size = unsafe { given.cast::<usize>().read() };
        check_size(size)?;
        let (mut known, shared) = (Self::unset(size), size.min(size_of::<Self>()));
        // SAFETY: both have `shared` bytes, and any bits suit any field.
        unsafe { given.cast::<u8>().copy_to_nonoverlapping((&raw mut known).cast(), shared) };
        Ok(known)
    }

    /// Sets all of these in a program's struct, or none.
    ///
    /// # Safety
    /// As for [`known`](Self::known), and those bytes can be written.
    pub(crate) unsafe fn update(
        target: NonNull<Self>,
        values: &[(String, Value)],
    ) -> Result<(), Status> {
        // SAFETY: by the caller's word.
        let mut known = unsafe { Self::known(target.as_ptr()) }?;
        for (name, value) in values {
            if known.set(name, value) > Some(known.size) {
                let message = format!("{name} is newer than the header of this program");
                return Err(Status::CAUDAO_INVALID_ARGUMENT.because(message));
            }
        }
        // SAFETY: the same. A later release's fields stay as they are.
        unsafe { write_sized(target, known.size.min(size_of::<Self>()), &known) };
        Ok(())
    }
}

/// Converts a program's options, whichever release's header it was built with. Null gives none.
///
/// # Safety
/// `given` is null, or points to as many bytes as its `size` says; its clock is null or valid.
pub unsafe fn read(given: *const Options) -> Result<caudao::Options, Status> {
    let mut options = caudao::Options::in_dialect(Dialect::C);
    if given.is_null() {
        return Ok(options);
    }
    // SAFETY: by the caller's word.
    let known = unsafe { Options::known(given) }?;
    // SAFETY: the same.
    let bytes = unsafe { slice::from_raw_parts(given.cast::<u8>(), known.size) };
    if bytes.iter().skip(size_of::<Options>()).any(|&byte| byte != 0) {
        let message = "options has a field set that this older release of caudao does not know";
        return Err(Status::CAUDAO_INVALID_ARGUMENT.because(message));
    }

    for (name, value) in known.values() {
        match value {
            _ if is_marker(&value, CAUDAO_UNSET) => {}
            _ if is_marker(&value, CAUDAO_OFF) => options.set(name, Value::None),
            _ if is_marker(&value, CAUDAO_AUTO) => options.set(name, Value::Auto),
            _ => options.set(name, value),
        }
    }
    // SAFETY: by the caller's word.
    if let Some(clock) = unsafe { known.clock.as_ref() } {
        options.set_clock(Some(clock.manual.clone()));
    }
    Ok(options)
}

/// What `caudao_options_new` calls, for languages that cannot use an inline function.
/// `size` is `sizeof *options`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn caudao_options_init(options: *mut Options, size: usize) -> Status {
    guard(|| {
        let options = required(options, "options")?;
        check_size(size)?;
        // SAFETY: the caller's struct has `size` bytes.
        unsafe { write_sized(options, size, &Options::unset(size)) };
        Ok(())
    })
}
