//! Starting the fleet's thread, and bringing it to rest for a fork.
//!
//! A lock that it held at a fork would stay locked in the child. It holds none while it is
//! parked, so a fork waits for that and keeps it parked. This uses atomics alone, which a fork
//! cannot leave locked.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{io, mem, thread};

use tokio::runtime::{Builder, Handle};
use tokio::sync::Notify;

use super::Settings;
use super::members::Shared;
use super::worker::Worker;
use crate::engine;

const POLL: Duration = Duration::from_micros(200);
/// A listener on a fleet's thread may be waiting for the thread that forks.
const LONGEST_WAIT: Duration = Duration::from_secs(10);

static FORKS_UNDER_WAY: AtomicUsize = AtomicUsize::new(0);
static THREADS_AWAKE: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static IS_A_FLEET_S: Cell<bool> = const { Cell::new(false) };
}

fn wake_up() {
    loop {
        THREADS_AWAKE.fetch_add(1, SeqCst);
        if FORKS_UNDER_WAY.load(SeqCst) == 0 {
            return;
        }
        rest();
        thread::sleep(POLL);
    }
}

fn rest() {
    THREADS_AWAKE.fetch_sub(1, SeqCst);
}

/// For long work that never waits, so that a fork, a timeout or a request to stop gets its turn.
pub(super) async fn let_others_run() {
    rest();
    wake_up();
    tokio::task::yield_now().await;
}

#[allow(unsafe_code)]
pub(super) fn rest_during_forks() {
    #[cfg(unix)]
    {
        extern "C" fn before() {
            FORKS_UNDER_WAY.fetch_add(1, SeqCst);
            let (start, this_one) = (Instant::now(), usize::from(IS_A_FLEET_S.get()));
            while THREADS_AWAKE.load(SeqCst) > this_one && start.elapsed() < LONGEST_WAIT {
                thread::sleep(POLL);
            }
        }
        extern "C" fn in_parent() {
            // Saturating, for handlers that were registered while a fork was under way.
            let _ = FORKS_UNDER_WAY.fetch_update(SeqCst, SeqCst, |forks| forks.checked_sub(1));
        }
        extern "C" fn in_child() {
            FORKS_UNDER_WAY.store(0, SeqCst);
            THREADS_AWAKE.store(IS_A_FLEET_S.get().into(), SeqCst);
        }
        // SAFETY: the handlers take no lock, and allocate nothing.
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
    }
}

/// Counts the thread as awake from before it starts until after it ends, even by a panic.
struct Awake;

impl Drop for Awake {
    fn drop(&mut self) {
        rest();
    }
}

#[derive(Clone)]
pub(super) struct Thread {
    pub runtime: Handle,
    pub id: thread::ThreadId,
    pub stop: Arc<Notify>,
    pub ready: Arc<Notify>,
}

impl Thread {
    /// It takes no lock but the inbox's, so it may be called under an engine's.
    pub fn start(settings: &Arc<Settings>, shared: &Arc<Shared>) -> io::Result<Self> {
        let runtime = Builder::new_current_thread()
            .enable_all()
            .on_thread_park(rest)
            .on_thread_unpark(wake_up)
            .build()?;
        let [stop, wake, ready] = [(); 3].map(|()| Arc::new(Notify::new()));
        // In a forked child the old one leads to descriptors that are no longer ours.
        mem::forget(shared.inbox.lock().wake.replace((wake.clone(), engine::forks())));
        let worker = Worker::new(settings.clone(), shared.clone(), wake, ready.clone());
        let (handle, stopped) = (runtime.handle().clone(), stop.clone());
        THREADS_AWAKE.fetch_add(1, SeqCst);
        let awake = Awake;
        let thread = thread::Builder::new().name("caudao-fleet".into()).spawn(move || {
            let _awake = awake;
            IS_A_FLEET_S.set(true);
            runtime.block_on(worker.run(stopped));
            // Dropping it would wait for a DNS look-up that hangs.
            runtime.shutdown_background();
        })?;
        Ok(Self { runtime: handle, id: thread.thread().id(), stop, ready })
    }
}
