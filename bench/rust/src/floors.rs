//! The parts of a call that caudao cannot do without, done with no breaker.

use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use rustix::time::{ClockId, clock_gettime};

use crate::timing::{Batch, MANY, batch, pick, row, succeed};

#[cfg(target_os = "linux")]
const CHEAP_CLOCK: ClockId = ClockId::MonotonicCoarse;
#[cfg(not(target_os = "linux"))]
const CHEAP_CLOCK: ClockId = ClockId::Monotonic;

static THREADS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// The two threads of a round start one after the other.
    static STRIPE: usize = THREADS.fetch_add(1, Relaxed) % 2;
}

#[derive(Default)]
#[repr(align(64))]
struct Stripe(AtomicU64);

/// It reads the clock, and counts the rejection where no other thread writes.
fn rejecting() -> Batch {
    let many = Vec::from_iter((0..MANY).map(|_| Box::new(Box::<[Stripe; 2]>::default())));
    batch(move |index| {
        let stripes = black_box(&**many[pick(index)]);
        let now = black_box(clock_gettime(ClockId::Monotonic));
        let Stripe(count) = &stripes[STRIPE.with(|&stripe| stripe)];
        count.store(count.load(Relaxed) + 1, Relaxed);
        Err::<(), _>(now)
    })
}

pub fn run() {
    let floor = |path, threads, work| row(path, threads, 0.0, batch(|_| succeed()), work, vec![]);
    // A call that is dropped must know how long it had waited.
    let stamp = |_| (black_box(clock_gettime(CHEAP_CLOCK)), succeed()).1;
    floor("floor of waiting: the clock", 1, batch(stamp));
    let lock = parking_lot::Mutex::new(());
    floor("floor of a failure: the lock", 1, batch(move |_| (lock.lock(), succeed()).1));
    let explanation = Arc::new(());
    let reject = move |_| Err::<(), _>((clock_gettime(ClockId::Monotonic), explanation.clone()));
    floor("floor of a rejection", 1, batch(move |index| black_box(reject(index))));
    floor("floor of 10,000 rejecting", 1, rejecting());
    floor("floor of the same, 2 threads", 2, rejecting());
}
