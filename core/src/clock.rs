//! Time: the system's, which keeps counting during sleep, and a manual one for tests.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

/// A moment on a breaker's clock, or a span of it, in nanoseconds.
pub(crate) type Nanos = u64;

pub(crate) const MILLISECOND: Nanos = 1_000_000;
pub(crate) const SECOND: Nanos = 1000 * MILLISECOND;

/// About 292 years. Spans and moments stop here, so the sum of any two fits.
const FOREVER: Nanos = Nanos::MAX / 2;

pub(crate) fn nanos(duration: Duration) -> Nanos {
    duration.as_nanos().min(FOREVER.into()) as Nanos
}

/// A clock for tests. It starts at zero and moves only when told; clones share one time.
///
/// ```
/// use caudao::{Breaker, ManualClock, State};
/// use std::time::Duration;
///
/// let clock = ManualClock::new();
/// let breaker = Breaker::builder("db").clock(clock.clone()).build()?;
///
/// breaker.trip();
/// clock.advance(Duration::from_secs(3));
/// assert_eq!(breaker.state(), State::HalfOpen);
/// # Ok::<(), caudao::ConfigError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct ManualClock(Arc<Hands>);

#[derive(Debug, Default)]
struct Hands {
    advanced: AtomicU64,
    /// A runtime whose time it also follows, and that time at the start.
    #[cfg(feature = "tokio")]
    follows: Option<(tokio::runtime::Handle, tokio::time::Instant)>,
}

impl ManualClock {
    /// A clock that reads zero.
    pub fn new() -> Self {
        Self::default()
    }

    /// A clock that follows this tokio runtime's, so that `tokio::time::pause` and `advance` move it.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), caudao::ConfigError> {
    /// use caudao::{Breaker, ManualClock, State};
    ///
    /// let breaker = Breaker::builder("db").clock(ManualClock::tokio()).build()?;
    /// breaker.trip();
    /// tokio::time::sleep(std::time::Duration::from_secs(3)).await;
    /// assert_eq!(breaker.state(), State::HalfOpen);
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Panics
    ///
    /// Outside a runtime.
    #[cfg(feature = "tokio")]
    pub fn tokio() -> Self {
        let follows = Some((tokio::runtime::Handle::current(), tokio::time::Instant::now()));
        Self(Arc::new(Hands { follows, ..Hands::default() }))
    }

    /// Moves the clock forward.
    pub fn advance(&self, by: Duration) {
        let later = |now: Nanos| Some((now + nanos(by)).min(FOREVER));
        // `later` never declines, so there is no error to handle.
        let _ = self.0.advanced.fetch_update(Ordering::SeqCst, Ordering::SeqCst, later);
    }

    /// How far the clock has been moved.
    pub fn now(&self) -> Duration {
        let advanced = Duration::from_nanos(self.0.advanced.load(Ordering::SeqCst));
        #[cfg(feature = "tokio")]
        if let Some((runtime, start)) = &self.0.follows {
            // Another thread would otherwise read the real time, or its own runtime's.
            let _entered = runtime.enter();
            return advanced + start.elapsed();
        }
        advanced
    }
}

/// Two handles are equal when they are the same clock.
impl PartialEq for ManualClock {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Clock {
    System,
    Manual(ManualClock),
}

impl Clock {
    #[inline]
    pub(crate) fn now(&self) -> Nanos {
        match self {
            Self::System => system::now(),
            Self::Manual(clock) => nanos(clock.now()),
        }
    }

    /// The time on the clock that stamps come from, without their coarseness.
    pub(crate) fn exact_stamp(&self) -> Nanos {
        match self {
            Self::System => system::stamp_exactly(),
            Self::Manual(_) => self.now(),
        }
    }

    pub(crate) fn manual_time(&self) -> Option<Nanos> {
        matches!(self, Self::Manual(_)).then(|| self.now())
    }
}

/// When an async call began to wait: a cheap, coarse reading from `Engine::stamp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp(pub u64);

/// The time since the Unix epoch.
pub(crate) fn wall_time() -> Duration {
    #[cfg(target_os = "unknown")]
    return Duration::from_millis(system::wall_millis() as u64);
    #[cfg(not(target_os = "unknown"))]
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default()
}

#[cfg(unix)]
#[allow(unsafe_code)]
pub(crate) mod system {
    use super::Nanos;

    #[cfg(any(target_os = "linux", target_os = "android"))]
    use libc::{CLOCK_BOOTTIME as THROUGH_SLEEP, CLOCK_MONOTONIC_COARSE as CHEAP};
    // Unlike Linux's, Apple's monotonic clock counts sleep. `std::time::Instant` does on neither.
    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    use libc::{CLOCK_MONOTONIC as THROUGH_SLEEP, CLOCK_MONOTONIC as CHEAP};

    #[inline]
    fn read(clock: libc::clockid_t) -> Nanos {
        let mut time = libc::timespec::default();
        // SAFETY: `time` is a valid place to write, and the call has no other effect.
        unsafe { libc::clock_gettime(clock, &mut time) };
        time.tv_sec as Nanos * 1_000_000_000 + time.tv_nsec as Nanos
    }

    #[inline]
    pub(crate) fn now() -> Nanos {
        read(THROUGH_SLEEP)
    }

    #[inline]
    pub(crate) fn stamp() -> Nanos {
        read(CHEAP)
    }

    pub(crate) fn stamp_exactly() -> Nanos {
        read(libc::CLOCK_MONOTONIC)
    }
}

#[cfg(not(any(unix, target_os = "unknown")))]
pub(crate) mod system {
    use std::sync::LazyLock;
    use std::time::Instant;

    pub(crate) use {now as stamp, now as stamp_exactly};

    /// On Windows `Instant` reads the performance counter, which counts sleep.
    pub(crate) fn now() -> super::Nanos {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        super::nanos(START.elapsed())
    }
}

/// WebAssembly has no system, so whoever instantiates the module supplies these.
#[cfg(target_os = "unknown")]
#[allow(unsafe_code)]
pub(crate) mod system {
    pub(crate) use {now as stamp, now as stamp_exactly};

    #[link(wasm_import_module = "system")]
    unsafe extern "C" {
        #[link_name = "monotonicMillis"]
        safe fn monotonic_millis() -> f64;
        #[link_name = "wallMillis"]
        pub(super) safe fn wall_millis() -> f64;
        /// Uniform in `0.0..1.0`.
        pub(crate) safe fn random() -> f64;
    }

    pub(crate) fn now() -> super::Nanos {
        (monotonic_millis() * 1e6) as super::Nanos
    }
}
