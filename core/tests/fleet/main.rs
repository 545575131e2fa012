//! Fleets on real stores. Each `Fleet` is a member, as a process would be. The tests that need a
//! server have `redis` in their path.

/// Runs each of these functions with the URL of a new store of each kind.
macro_rules! on_each_store {
    ($($test:ident),+ $(,)?) => {
        mod on_redis {
            $(#[test] fn $test() { super::$test(&crate::Server::start().url()) })+
        }
        mod on_files {
            $(#[test] fn $test() { super::$test(&crate::Folder::new().url()) })+
        }
    };
}

mod command;
#[cfg(unix)]
mod file_faults;
mod fuzz;
mod proxy;
mod redis_faults;
mod redis_servers;
mod redis_upgrade;
mod server;
mod sharing;

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use caudao::{Breaker, Fleet, FleetBuilder, Options, OwnedPermit, State};
use server::{Server, until};

const LONG: Duration = Duration::from_secs(600);
const SHORT: Duration = Duration::from_millis(100);

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn url(&self) -> String {
        url::Url::from_file_path(self.0.path().join("circuits")).unwrap().into()
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join("circuits/caudao.v1").join(name)
    }
}

struct Member {
    fleet: Fleet,
    breaker: Breaker,
    log: Arc<Mutex<Vec<String>>>,
}

impl Member {
    /// One failure opens it.
    fn join(server: &Server, open_for: Duration) -> Self {
        Self::at(&server.url(), open_for)
    }

    fn at(url: &str, open_for: Duration) -> Self {
        Self::of(Fleet::builder(url), Options::new().open_for(open_for)).ready()
    }

    fn of(fleet: FleetBuilder, options: Options) -> Self {
        let log = Arc::<Mutex<Vec<String>>>::default();
        let lines = log.clone();
        let fleet =
            fleet.log_to(move |_, line| lines.lock().unwrap().push(line.into())).build().unwrap();
        let breaker = Breaker::builder("db").consecutive_failures(1).options(options).fleet(&fleet);
        Self { breaker: breaker.build().unwrap(), fleet, log }
    }

    fn is_ready(&self, timeout: Duration) -> bool {
        let (answer, answered) = mpsc::channel();
        self.fleet.when_ready(timeout, move |ready| answer.send(ready).unwrap());
        answered.recv().unwrap()
    }

    fn ready(self) -> Self {
        assert!(self.is_ready(Duration::from_secs(30)), "{:?}", self.log());
        self
    }

    fn named(&self, name: &str) -> Breaker {
        let builder = Breaker::builder(name).consecutive_failures(1).open_for(LONG);
        builder.fleet(&self.fleet).build().unwrap()
    }

    fn fail(&self) {
        self.breaker.acquire().unwrap().failure();
    }

    /// Calls until one is admitted.
    fn probe(&self) -> OwnedPermit {
        let mut permit = None;
        until(|| {
            permit = self.breaker.acquire_owned().ok();
            permit.is_some()
        });
        permit.unwrap()
    }

    #[track_caller]
    fn becomes(&self, state: State) {
        until(|| self.breaker.state() == state);
    }

    /// Returns once `other` has heard all that this member has said so far.
    fn reaches(&self, other: &Self) {
        let name = format!("marker {}", fastrand::u64(..));
        let (sender, receiver) = (self.named(&name), other.named(&name));
        // Twice, because one round of updates has no order within it.
        for (order, state) in
            [(Breaker::trip as fn(&_), State::Open), (Breaker::reset, State::Closed)]
        {
            order(&sender);
            until(|| receiver.state() == state);
        }
    }

    fn log(&self) -> Vec<String> {
        self.log.lock().unwrap().clone()
    }
}
