//! How permits keep a circuit alive after its breaker is released.
//!
//! This is a reference count with a counter for each thread. Only a thread that has the breaker can
//! take a reference, so taking is a plain count, which is added up when the breaker goes. Dropping
//! a reference is one atomic step, where an `Arc` needs two, on a line that all threads share.
//!
//! A healthy call takes 10 ns with this and 15 ns with an `Arc`, or 13 and 56 ns on two threads.
//! The target is 10 ns more than Rust's call, which takes 2 ns.

use std::cell::Cell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use crate::breaker::Circuit;

const SLOTS: usize = 16;
/// How many slots a thread tries before it shares another's.
const TRIES: usize = 4;
/// More references than can ever be taken. It keeps a counter above zero while its breaker lives.
const BIAS: u64 = 1 << 63;

/// The alignment gives the counts a cache line of their own.
#[repr(align(64))]
struct Counter {
    circuit: Arc<Circuit>,
    /// [`BIAS`] and the references that other threads took, less all that were dropped.
    count: AtomicU64,
    /// The references that the slot's own thread took. No other thread writes it.
    taken: AtomicU64,
}

impl Counter {
    /// # Safety
    /// The caller gives up `share` of the count, and does not use the counter again.
    #[inline]
    unsafe fn release(counter: NonNull<Self>, share: u64) {
        // SAFETY: the share keeps it alive until this step, and whoever leaves nothing is alone.
        unsafe {
            // AcqRel: as in an `Arc`, every use comes before the freeing.
            if counter.as_ref().count.fetch_sub(share, Ordering::AcqRel) == share {
                drop(Box::from_raw(counter.as_ptr()));
            }
        }
    }
}

/// Keeps a circuit alive.
pub struct Reference(NonNull<Counter>);

impl Reference {
    #[inline]
    pub fn circuit(&self) -> &Arc<Circuit> {
        // SAFETY: this reference keeps it alive.
        unsafe { &self.0.as_ref().circuit }
    }

    #[inline]
    pub fn into_raw(self) -> *const c_void {
        ManuallyDrop::new(self).0.as_ptr().cast()
    }

    /// # Safety
    /// `raw` is from [`into_raw`](Self::into_raw), and is not used again.
    #[inline]
    pub unsafe fn from_raw(raw: *const c_void) -> Self {
        // SAFETY: by the caller's word.
        Self(unsafe { NonNull::new_unchecked(raw.cast_mut().cast()) })
    }
}

impl Drop for Reference {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: a reference is one of the count.
        unsafe { Counter::release(self.0, 1) };
    }
}

/// Owns what is left of a counter's bias.
struct Slot {
    thread: usize,
    counter: NonNull<Counter>,
}

// SAFETY: a counter is atomics and a circuit, which threads may share.
unsafe impl Send for Slot {}
// SAFETY: the same.
unsafe impl Sync for Slot {}

impl Slot {
    fn new(thread: usize, circuit: &Arc<Circuit>) -> Self {
        let counter = Counter { circuit: circuit.clone(), count: BIAS.into(), taken: 0.into() };
        Self { thread, counter: Box::leak(Box::new(counter)).into() }
    }

    #[inline]
    fn counter(&self) -> &Counter {
        // SAFETY: the bias keeps it alive.
        unsafe { self.counter.as_ref() }
    }

    #[inline]
    fn take(&self, thread: usize) -> Reference {
        let Counter { count, taken, .. } = self.counter();
        // Relaxed: releasing the breaker orders these before the slot is dropped.
        if thread == self.thread {
            taken.store(taken.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
        } else {
            count.fetch_add(1, Ordering::Relaxed);
        }
        Reference(self.counter)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let left = BIAS - self.counter().taken.load(Ordering::Relaxed);
        // SAFETY: that much is this slot's, and no thread can take a reference now.
        unsafe { Counter::release(self.counter, left) };
    }
}

/// A breaker's slots. Each is made when it is first needed.
#[derive(Default)]
pub struct References([OnceLock<Slot>; SLOTS]);

impl References {
    #[inline]
    pub fn take(&self, circuit: &Arc<Circuit>) -> Reference {
        // No two running threads have the same address. A new thread often gets that of one that
        // has ended, and its slot with it.
        thread_local!(static PLACE: Cell<u8> = const { Cell::new(0) });
        let thread = PLACE.with(|place| ptr::from_ref(place).addr());
        let home = ((thread as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 60) as usize;

        let slot =
            |step: usize| self.0[(home + step) % SLOTS].get_or_init(|| Slot::new(thread, circuit));
        let own = (0..TRIES).map(slot).find(|slot: &&Slot| slot.thread == thread);
        own.unwrap_or_else(|| slot(0)).take(thread)
    }
}
