//! What a forked child does about the threads that it lacks.
//!
//! It starts none until it uses a breaker. Many children only run another program, and a daemon
//! first closes every descriptor, so that one opened earlier would come to name its own files.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::thread_index;

static FORKS: AtomicU32 = AtomicU32::new(0);
static FORKS_AT_LAST_USE: AtomicU32 = AtomicU32::new(0);
static ON_FIRST_USE: OnceLock<fn()> = OnceLock::new();

/// Has [`note_fork`] called in every child, even where a server forks from C, and so runs none of
/// its language's hooks.
#[allow(unsafe_code)]
pub fn watch_forks() {
    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            note_fork();
        }
        static REGISTERED: std::sync::Once = std::sync::Once::new();
        // SAFETY: the handler only stores to an atomic and to a plain thread-local.
        REGISTERED.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
    }
}

/// Makes every engine forget the threads that did not survive a fork.
pub fn note_fork() {
    FORKS.fetch_add(1, Relaxed);
    thread_index::forget();
}

/// It differs in a child.
#[inline]
pub(crate) fn count() -> u32 {
    FORKS.load(Relaxed)
}

/// `hook` is called under an engine's lock.
#[cfg(feature = "redis")]
pub(crate) fn on_first_use_after_fork(hook: fn()) {
    ON_FIRST_USE.get_or_init(|| hook);
}

/// Says whether this is the first use since the fork.
pub(super) fn note_use() -> bool {
    let is_first = FORKS_AT_LAST_USE.swap(count(), Relaxed) != count();
    if let (true, Some(hook)) = (is_first, ON_FIRST_USE.get()) {
        hook();
    }
    is_first
}
