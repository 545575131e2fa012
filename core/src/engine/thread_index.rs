//! A number for each thread that no other running thread has.
//!
//! The low numbers are handed on when a thread exits, so a program's few long-lived threads get
//! the ones that come with a stripe of their own.

/// An index that no thread has.
pub(super) const NOBODY: u64 = u64::MAX;

#[cfg(not(caudao_loom))]
pub(super) use real::{assign, current, forget};

#[cfg(not(caudao_loom))]
mod real {
    use std::cell::Cell;
    use std::sync::atomic::{AtomicU64, Ordering};

    use super::NOBODY;

    /// One bit for each low index that is taken. Not a lock, which a fork could leave held.
    static TAKEN: AtomicU64 = AtomicU64::new(0);
    static NEXT_HIGH: AtomicU64 = AtomicU64::new(u64::BITS as u64);

    thread_local! {
        // Apart from `OWNER`, because a thread-local with a destructor is slower to read.
        static INDEX: Cell<u64> = const { Cell::new(NOBODY) };
        static OWNER: Owner = Owner::take();
    }

    struct Owner(Option<u32>);

    impl Owner {
        fn take() -> Self {
            let with_lowest_free = |taken: u64| Some(taken | taken.checked_add(1)?);
            // Acquire: the index's stripes hold what its last thread stored in them.
            let before = TAKEN.fetch_update(Ordering::Acquire, Ordering::Relaxed, with_lowest_free);
            Self(before.ok().map(u64::trailing_ones))
        }
    }

    impl Drop for Owner {
        fn drop(&mut self) {
            if let Some(index) = self.0 {
                INDEX.set(NOBODY);
                TAKEN.fetch_and(!(1 << index), Ordering::Release);
            }
        }
    }

    /// This thread's index, or `NOBODY` before it has been assigned one.
    #[inline]
    pub fn current() -> u64 {
        INDEX.get()
    }

    /// Sends this thread's next call to the lock, where it gets its index back.
    pub fn forget() {
        INDEX.set(NOBODY);
    }

    pub fn assign() -> u64 {
        if current() == NOBODY {
            // The owner is gone if another thread-local's destructor is calling.
            let low = OWNER.try_with(|owner| owner.0).ok().flatten();
            INDEX.set(low.map_or_else(|| NEXT_HIGH.fetch_add(1, Ordering::Relaxed), u64::from));
        }
        current()
    }
}

#[cfg(caudao_loom)]
pub(super) use assign as current;

#[cfg(caudao_loom)]
pub(super) fn forget() {}

/// Loom's threads share one real thread, so they are numbered in the order they ask.
#[cfg(caudao_loom)]
pub(super) fn assign() -> u64 {
    use std::sync::atomic::{AtomicU64, Ordering};
    loom::lazy_static!(static ref NEXT: AtomicU64 = AtomicU64::new(0););
    loom::thread_local!(static INDEX: u64 = NEXT.fetch_add(1, Ordering::Relaxed));
    INDEX.with(|index| *index)
}
