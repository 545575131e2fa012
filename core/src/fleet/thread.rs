//! Starting the fleet's thread, and bringing it to rest for a fork.
//!
//! A lock that it held at a fork would stay locked in the child. It holds none while it is
//! parked, so a fork waits for that and keeps it parked. This uses atomics alone, which a fork
//! cannot leave locked.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{io, thread};

use tokio::runtime::{Builder, Handle};
use tokio::sync::{Notify, watch};

use super::Settings;
use super::members::Shared;
use super::worker::Worker;

const POLL: Duration = Duration::from_micros(200);

static FORKS_UNDER_WAY: AtomicUsize = AtomicUsize::new(0);
static THREADS_AWAKE: AtomicUsize = AtomicUsize::new(0);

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

pub(super) fn pause_all() {
    FORKS_UNDER_WAY.fetch_add(1, SeqCst);
    while THREADS_AWAKE.load(SeqCst) > 0 {
        thread::sleep(POLL);
    }
}

pub(super) fn resume_all() {
    // Saturating, for a hook that was registered while a fork was under way.
    let _ = FORKS_UNDER_WAY.fetch_update(SeqCst, SeqCst, |forks| forks.checked_sub(1));
}

pub(super) fn forget_all() {
    FORKS_UNDER_WAY.store(0, SeqCst);
    THREADS_AWAKE.store(0, SeqCst);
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
    pub synced: watch::Receiver<bool>,
}

impl Thread {
    pub fn start(settings: &Arc<Settings>, shared: &Arc<Shared>) -> io::Result<Self> {
        let runtime = Builder::new_current_thread()
            .enable_all()
            .on_thread_park(rest)
            .on_thread_unpark(wake_up)
            .build()?;
        let (stop, (report, synced)) = (Arc::new(Notify::new()), watch::channel(false));
        let (worker, stopped) =
            (Worker::new(settings.clone(), shared.clone(), report), stop.clone());
        let handle = runtime.handle().clone();
        THREADS_AWAKE.fetch_add(1, SeqCst);
        let awake = Awake;
        let thread = thread::Builder::new().name("caudao-fleet".into()).spawn(move || {
            let _awake = awake;
            runtime.block_on(worker.run(stopped));
            // Dropping it would wait for a DNS look-up that hangs.
            runtime.shutdown_background();
        })?;
        Ok(Self { runtime: handle, id: thread.thread().id(), stop, synced })
    }
}
