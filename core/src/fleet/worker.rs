//! The fleet's thread: it keeps a connection to the store, and does the exchange over it.

use std::convert::Infallible;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::exchange::Exchange;
use super::members::Shared;
use super::store::{PATIENCE, Store};
use super::{Settings, thread};
use crate::engine::{self, LogLevel, random_share};
use crate::machine::FLEET_TICK;

/// How often, on average, a member checks that the store has lost nothing.
const CHECK_GAP: Duration = Duration::from_secs(5);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(3);

pub(super) struct Worker {
    settings: Arc<Settings>,
    shared: Arc<Shared>,
    exchange: Exchange,
    wake: Arc<Notify>,
    /// Tells those that wait for the fleet to be ready.
    ready: Arc<Notify>,
    retry: Duration,
    complained: bool,
}

fn jittered(wait: Duration) -> Duration {
    wait.mul_f64(0.5 + random_share())
}

impl Worker {
    pub fn new(
        settings: Arc<Settings>,
        shared: Arc<Shared>,
        wake: Arc<Notify>,
        ready: Arc<Notify>,
    ) -> Self {
        let exchange = Exchange::new(shared.clone(), settings.quorum);
        Self { settings, shared, exchange, wake, ready, retry: FIRST_RETRY, complained: false }
    }

    pub async fn run(mut self, stop: Arc<Notify>) {
        self.go_local();
        self.shared.directory.lock().process =
            getrandom::u64().unwrap_or(std::process::id().into()).max(1);
        let mut store = None;
        // Stopping in the middle of a write loses nothing: it waits until the store has answered.
        select(pin!(stop.notified()), pin!(self.stay_connected(&mut store))).await;
        let _ = timeout(PATIENCE, self.flush(store)).await;
        self.shared.inbox.lock().wake = None;
        self.go_local();
        self.exchange.poll_breakers();
        if !self.exchange.outbox.orders.is_empty() {
            self.log(LogLevel::Warning, "closed before it could pass on an order");
        }
    }

    fn log(&self, level: LogLevel, what: &str) {
        (self.settings.log)(level, &format!("the fleet at {} {what}", self.settings.address));
    }

    async fn connect(&mut self) -> io::Result<Store> {
        let mut store = Store::connect(&self.settings.address, self.wake.clone()).await?;
        self.exchange.reload(&mut store).await.map(|()| store)
    }

    async fn stay_connected(&mut self, store: &mut Option<Store>) {
        loop {
            let Err(error) = async {
                let connected = self.connect().await?;
                self.serve(store.insert(connected)).await
            }
            .await;
            *store = None;
            self.go_local();
            if !std::mem::replace(&mut self.complained, true) {
                let what = format!("is out of reach, so its breakers decide alone: {error}");
                self.log(LogLevel::Warning, &what);
            }
            self.exchange.poll_breakers();
            sleep(jittered(self.retry)).await;
            self.retry = LONGEST_RETRY.min(2 * self.retry);
        }
    }

    async fn serve(&mut self, store: &mut Store) -> io::Result<Infallible> {
        let tick = store.polling().unwrap_or(Duration::from_nanos(FLEET_TICK));
        let mut check_at = Instant::now() + jittered(CHECK_GAP);
        loop {
            if Instant::now() >= check_at || store.is_in_doubt() {
                self.exchange.check(store).await?;
                check_at = Instant::now() + jittered(CHECK_GAP);
            }
            if self.exchange.step(store).await? {
                thread::let_others_run().await;
                continue;
            }
            self.announce_ready();
            let next = self
                .exchange
                .outbox
                .next_poll()
                .into_iter()
                .fold(Instant::now() + tick, Instant::min);
            let _ = timeout_at(next, self.wake.notified()).await;
        }
    }

    fn announce_ready(&mut self) {
        self.retry = FIRST_RETRY;
        if std::mem::take(&mut self.complained) {
            self.log(LogLevel::Info, "is back");
        }
        let mut directory = self.shared.directory.lock();
        directory.ready_in = directory.unread.is_empty().then(engine::forks);
        self.ready.notify_waiters();
    }

    async fn flush(&mut self, store: Option<Store>) -> io::Result<()> {
        self.exchange.poll_breakers();
        let mut store = match store {
            Some(store) => store,
            // A program that gives an order and ends may not have had the time to connect.
            None if !self.exchange.outbox.orders.is_empty() => self.connect().await?,
            None => return Ok(()),
        };
        while self.exchange.has_unsent() {
            self.exchange.step(&mut store).await?;
            thread::let_others_run().await;
        }
        Ok(())
    }

    fn go_local(&self) {
        let mut directory = self.shared.directory.lock();
        (directory.is_connected, directory.ready_in) = (false, None);
        directory.unread.clear();
    }
}
