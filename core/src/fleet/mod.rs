//! One circuit across many processes, by way of Redis or of files.
//!
//! The decisions are in `machine::share`. This only carries what the members have to say.

mod cache;
mod exchange;
mod members;
mod outbox;
mod record;
mod store;
mod thread;
mod worker;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once, Weak, mpsc};
use std::time::Duration;
use std::{fmt, io, mem};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::engine::{self, LogLevel};
use crate::options::{ConfigError, ConfigErrorKind, Dialect, Given, Value};
pub use members::FleetMember;
use members::Shared;
pub(crate) use store::{Address, DEFAULT_PREFIX};
use thread::Thread;
#[cfg(feature = "cli")]
pub(crate) use {
    record::{Millis, Order, REPORT_MEMORY, Record, Report},
    store::{Store, Writing},
};

const MAX_QUORUM: u32 = 10_000;

/// The fleets to start anew in a forked child.
static RUNNING: Mutex<Vec<Weak<Running>>> = Mutex::new(Vec::new());

/// Lets breakers of the same name share one circuit across processes, through Redis or Valkey, or
/// on one host through files.
///
/// No call waits for that store: one background thread does all the talking, and without the
/// store each breaker decides alone. Clones are cheap, and share that thread. Listeners hear of
/// remote changes on it, so they should be quick.
///
/// ```no_run
/// use caudao::{Breaker, Fleet};
/// use std::time::Duration;
///
/// # async fn start() -> Result<(), caudao::ConfigError> {
/// let fleet = Fleet::new("redis://localhost")?;
/// let payments = Breaker::builder("payments").fleet(&fleet).build()?;
/// fleet.ready(Duration::from_secs(1)).await;
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Fleet(Arc<Running>);

struct Running {
    settings: Arc<Settings>,
    shared: Arc<Shared>,
    /// With the count of forks when it was started. None if a forked child has not started one.
    thread: Mutex<(Option<Thread>, u32)>,
    closed: AtomicBool,
}

type Log = dyn Fn(LogLevel, &str) + Send + Sync;

struct Settings {
    address: Address,
    quorum: u32,
    log: Box<Log>,
}

/// Collects a fleet's options. Made by [`Fleet::builder`].
#[must_use]
pub struct FleetBuilder {
    url: String,
    prefix: String,
    quorum: (Value, Dialect),
    log: Box<Log>,
}

impl FleetBuilder {
    /// How many processes must be failing before all open. The default is 1; at most 10,000.
    pub fn quorum(self, quorum: u32) -> Self {
        self.given_quorum(Value::Int(quorum.into()), Dialect::Seconds)
    }

    /// Keeps this fleet apart from others in the same store. The default is `caudao`.
    pub fn prefix(self, prefix: &str) -> Self {
        Self { prefix: bounded(prefix), ..self }
    }

    /// The quorum as a binding's user gave it.
    #[doc(hidden)]
    pub fn given_quorum(self, quorum: Value, dialect: Dialect) -> Self {
        Self { quorum: (quorum, dialect), ..self }
    }

    /// Where a binding wants the fleet's log lines. It is called like [`FleetMember::wake`].
    #[doc(hidden)]
    pub fn log_to(self, log: impl Fn(LogLevel, &str) + Send + Sync + 'static) -> Self {
        Self { log: Box::new(log), ..self }
    }

    /// Starts the fleet's thread. A malformed URL is an error; an unreachable store is not.
    pub fn build(self) -> Result<Fleet, ConfigError> {
        let Self { url, prefix, quorum: (value, dialect), log } = self;
        let given = Given { name: "quorum", value: &value, dialect };
        let quorum = given.optional(|given| given.count(1, MAX_QUORUM))?.unwrap_or(1);
        let settings = Arc::new(Settings { address: Address::new(&url, &prefix)?, quorum, log });
        static WATCHING: Once = Once::new();
        WATCHING.call_once(|| {
            engine::watch_forks();
            engine::on_first_use_after_fork(restart_all);
            thread::rest_during_forks();
        });
        restart_all();
        let shared = Arc::default();
        let thread = Thread::start(&settings, &shared)
            .map_err(|error| ConfigError::new(ConfigErrorKind::Range, cannot_start(&error)))?;
        let running = Arc::new(Running {
            settings,
            shared,
            thread: (Some(thread), engine::forks()).into(),
            closed: false.into(),
        });
        let mut all = RUNNING.lock();
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&running));
        Ok(Fleet(running))
    }
}

/// A copy that is long enough to be refused if the text is too long, and no longer.
fn bounded(text: &str) -> String {
    text.chars().take(store::MAX_URL_BYTES + 1).collect()
}

fn cannot_start(error: &io::Error) -> String {
    format!("cannot start the fleet's thread: {error}")
}

/// The address of each fleet that has not been closed, and whether it can reach its store.
pub(crate) fn connections() -> Vec<(String, bool)> {
    let all = Vec::from_iter(RUNNING.lock().iter().filter_map(Weak::upgrade));
    let open = all.iter().filter(|running| !running.closed.load(Ordering::Relaxed));
    open.map(|it| (it.settings.address.to_string(), it.shared.directory.lock().is_connected))
        .collect()
}

fn restart_all() {
    let all = Vec::from_iter(RUNNING.lock().iter().filter_map(Weak::upgrade));
    all.iter().for_each(|running| _ = running.thread());
}

impl Running {
    /// In a forked child this starts a new one, as a member in its own right.
    fn thread(&self) -> Option<Thread> {
        let (thread, forks) = &mut *self.thread.lock();
        if mem::replace(forks, engine::forks()) != engine::forks() {
            // The old runtime's descriptors are no longer ours to close.
            mem::forget(thread.take());
            if !self.closed.load(Ordering::Relaxed) {
                let complain =
                    |error: &_| (self.settings.log)(LogLevel::Warning, &cannot_start(error));
                *thread = Thread::start(&self.settings, &self.shared).inspect_err(complain).ok();
            }
        }
        thread.clone()
    }
}

impl Fleet {
    /// A fleet with the default options. See [`builder`](Self::builder) for the URL.
    pub fn new(url: &str) -> Result<Self, ConfigError> {
        Self::builder(url).build()
    }

    /// Begins a fleet at `redis://[user:password@]host[:port][/db]`. Write `rediss://` for TLS,
    /// and add `+cluster` or `+sentinel` to the scheme for those. For the processes of one host,
    /// `file:///run/shop/circuits` names a folder, and needs no server.
    pub fn builder(url: &str) -> FleetBuilder {
        FleetBuilder {
            url: bounded(url),
            prefix: DEFAULT_PREFIX.to_owned(),
            quorum: (Value::None, Dialect::Seconds),
            log: Box::new(|level, line| engine::log(level, None, line)),
        }
    }

    /// Waits until the breakers have heard from the store, and says whether they have. It
    /// works on any executor.
    pub async fn ready(&self, timeout: Duration) -> bool {
        let (answer, answered) = oneshot::channel();
        self.when_ready(timeout, |ready| {
            let _ = answer.send(ready);
        });
        answered.await.unwrap_or(false)
    }

    /// Passes on what is waiting, which blocks for at most two seconds, and stops the thread.
    /// The breakers go on alone. Dropping the fleet and all its breakers does this without waiting.
    pub fn close(&self) {
        let (answer, answered) = mpsc::channel::<()>();
        self.when_closed(|| drop(answer));
        // A listener that closes the fleet cannot wait for its own thread.
        if self.0.thread().is_some_and(|thread| thread.id != std::thread::current().id()) {
            let _ = answered.recv();
        }
    }

    /// [`ready`](Self::ready) for a binding. `then` is called once, like [`FleetMember::wake`]
    /// or at once.
    #[doc(hidden)]
    pub fn when_ready(&self, timeout: Duration, then: impl FnOnce(bool) + Send + 'static) {
        let Some(Thread { runtime, ready, .. }) = self.0.thread() else { return then(false) };
        let (shared, forks) = (self.0.shared.clone(), engine::forks());
        let is_ready = move || shared.directory.lock().ready_in == Some(forks);
        if is_ready() {
            return then(true);
        }
        let outcome = is_ready.clone();
        let finally = Finally(Some(move || then(outcome())));
        runtime.spawn(async move {
            let _finally = finally;
            let waiting = async {
                while !is_ready() {
                    ready.notified().await;
                }
            };
            let _ = tokio::time::timeout(timeout, waiting).await;
        });
    }

    /// [`close`](Self::close) for a binding. `then` is called once, like [`FleetMember::wake`]
    /// or at once.
    #[doc(hidden)]
    pub fn when_closed(&self, then: impl FnOnce() + Send + 'static) {
        self.0.closed.store(true, Ordering::Relaxed);
        let Some(Thread { runtime, stop, .. }) = self.0.thread() else { return then() };
        stop.notify_one();
        let finally = Finally(Some(then));
        runtime.spawn(async move {
            let _finally = finally;
            std::future::pending::<()>().await;
        });
    }
}

/// Runs when its task ends, or is dropped because the runtime has stopped.
struct Finally<F: FnOnce()>(Option<F>);

impl<F: FnOnce()> Drop for Finally<F> {
    fn drop(&mut self) {
        if let Some(then) = self.0.take() {
            then();
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        match self.thread.get_mut() {
            (Some(thread), forks) if *forks == engine::forks() => thread.stop.notify_one(),
            (parent_s, _) => mem::forget((parent_s.take(), self.shared.clone())),
        }
    }
}

/// The server's host and port, or the folder, and never a password.
impl fmt::Display for Fleet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.settings.address.fmt(f)
    }
}

impl fmt::Debug for Fleet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quorum = self.0.settings.quorum;
        f.debug_struct("Fleet").field("server", &self.to_string()).field("quorum", &quorum).finish()
    }
}
