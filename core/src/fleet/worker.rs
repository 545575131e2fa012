//! The fleet's thread: it carries updates to Redis and shared states to the breakers.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{select, try_join_all};
use redis::RedisResult;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::Settings;
use super::members::{AnyMember, MOST_WAITING, Members, Shared};
use super::store::{PATIENCE, Sender, Store};
use crate::engine::{LogLevel, random_share};
use crate::machine::Task;

/// How often, on average, a member checks that it has missed no notification.
const RESYNC: Duration = Duration::from_secs(5);
/// Well within the second that a lease lasts.
const RENEWAL: Duration = Duration::from_millis(300);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(3);
/// How many updates are on the wire at once.
const BATCH: usize = 128;

pub(super) struct Worker {
    settings: Arc<Settings>,
    shared: Arc<Shared>,
    wake: Arc<Notify>,
    synced: watch::Sender<bool>,
    /// Breakers that may have an update. They stay here until they have none.
    due: Members,
    /// Breakers whose probes hold a lease.
    probing: Members,
    retry: Duration,
    complained: bool,
}

fn jittered(wait: Duration) -> Duration {
    wait.mul_f64(0.5 + random_share())
}

impl Worker {
    pub fn new(settings: Arc<Settings>, shared: Arc<Shared>, synced: watch::Sender<bool>) -> Self {
        let wake = Arc::new(Notify::new());
        shared.inbox.lock().wake = Some(wake.clone());
        shared.directory.lock().member =
            format!("{:016x}", getrandom::u64().unwrap_or(std::process::id().into()));
        let (due, probing) = Default::default();
        Self { settings, shared, wake, synced, due, probing, retry: FIRST_RETRY, complained: false }
    }

    pub async fn run(mut self, stop: Arc<Notify>) {
        let mut store = None;
        // Stopping in the middle of an update loses nothing: it stays due until it is acknowledged.
        select(pin!(stop.notified()), pin!(self.stay_connected(&mut store))).await;
        let flushed = timeout(PATIENCE, self.flush(store)).await.is_ok_and(|result| result.is_ok());
        self.shared.inbox.lock().wake = None;
        self.go_local();
        if !flushed && !self.due.is_empty() {
            let line = format!(
                "the fleet at {} closed before it could pass on an order",
                self.settings.address
            );
            (self.settings.log)(LogLevel::Warning, &line);
        }
    }

    async fn stay_connected(&mut self, store: &mut Option<Store>) {
        loop {
            let error = match Store::connect(&self.settings.address, self.wake.clone()).await {
                Ok(connected) => {
                    let Err(error) = self.serve(store.insert(connected)).await;
                    error
                }
                Err(error) => error,
            };
            *store = None;
            self.go_local();
            if !std::mem::replace(&mut self.complained, true) {
                let (address, cause) =
                    (&self.settings.address, self.settings.address.explain(&error));
                let line = format!(
                    "the fleet at {address} is out of reach, so its breakers decide alone: {cause}"
                );
                (self.settings.log)(LogLevel::Warning, &line);
            }
            sleep(jittered(self.retry)).await;
            self.retry = LONGEST_RETRY.min(2 * self.retry);
        }
    }

    async fn serve(&mut self, store: &Store) -> RedisResult<Infallible> {
        self.shared.directory.lock().cache.doubt();
        self.resync(store).await?;
        self.run_updates(store, false).await?;
        self.synced.send_replace(true);
        self.retry = FIRST_RETRY;
        if std::mem::take(&mut self.complained) {
            (self.settings.log)(
                LogLevel::Info,
                &format!("the fleet at {} is back", self.settings.address),
            );
        }

        let mut resync_at = Instant::now() + jittered(RESYNC);
        let mut renew_at = Instant::now();
        loop {
            if self.probing.is_empty() {
                renew_at = Instant::now() + RENEWAL;
            }
            self.read_notifications(store);
            if Instant::now() >= resync_at
                || self.shared.directory.lock().cache.revision().is_none()
            {
                self.resync(store).await?;
                resync_at = Instant::now() + jittered(RESYNC);
            }
            let renew = Instant::now() >= renew_at;
            if renew {
                self.due.extend(self.probing.drain());
                renew_at = Instant::now() + RENEWAL;
            }
            self.run_updates(store, renew).await?;
            let next = if self.probing.is_empty() { resync_at } else { resync_at.min(renew_at) };
            let _ = timeout_at(next, self.wake.notified()).await;
        }
    }

    fn read_notifications(&mut self, store: &Store) {
        let names = store.drain_into(&mut self.shared.directory.lock().cache);
        names.iter().for_each(|name| self.pass_on(name));
    }

    async fn resync(&mut self, store: &Store) -> RedisResult<()> {
        let known = self.shared.directory.lock().cache.revision();
        let reading = store.read(known).await?;
        let Some(lost) = self.shared.directory.lock().cache.refresh(reading) else { return Ok(()) };
        for batch in lost.chunks(BATCH) {
            try_join_all(batch.iter().map(|lost| store.restore(lost))).await?;
        }
        self.shared.directory.lock().connected = true;
        let everyone = self.share_with_all();
        self.due.extend(everyone.into_iter().map(|member| (member.id(), member)));
        Ok(())
    }

    /// Runs one update of each breaker that is due, and lets go of those that have none.
    async fn run_updates(&mut self, store: &Store, renew: bool) -> RedisResult<()> {
        self.empty_inbox();
        let mut round = Vec::from_iter(self.due.values().cloned());
        while !round.is_empty() {
            let mut updates = Vec::new();
            for member in round.split_off(round.len().saturating_sub(BATCH)) {
                match member.update(renew) {
                    Some(update) => updates.push((member, update)),
                    None => {
                        self.share_with(&*member);
                        self.due.remove(&member.id());
                    }
                }
            }
            let answers = try_join_all(updates.iter().map(|(member, update)| async {
                let (process, holder) = {
                    let directory = self.shared.directory.lock();
                    (directory.member.clone(), directory.holder(&**member))
                };
                let sender =
                    Sender { member: &process, holder: &holder, quorum: self.settings.quorum };
                store.send(member.name(), *update, sender).await
            }));
            for ((member, update), answer) in updates.iter().zip(answers.await?) {
                let began = answer
                    .record
                    .as_ref()
                    .filter(|_| answer.began_epoch)
                    .map(|record| record.epoch);
                let mut directory = self.shared.directory.lock();
                directory.cache.learn(member.name(), answer.record);
                member.acknowledge(*update, began, directory.shared_state(&**member));
            }
            for (member, update) in updates {
                self.pass_on(member.name());
                if matches!(update.task, Task::Claim { in_use: true }) {
                    self.probing.insert(member.id(), member);
                }
                // It may have another, but notifications and other breakers come first.
                self.wake.notify_one();
            }
        }
        Ok(())
    }

    async fn flush(&mut self, store: Option<Store>) -> RedisResult<()> {
        self.empty_inbox();
        // One that has not been read from yet says nothing of Redis's clock.
        let store = match store.filter(|_| *self.synced.borrow()) {
            Some(store) => store,
            // A program that gives an order and ends may not have had the time to connect.
            None if self.due.values().any(|member| member.has_order()) => {
                let store = Store::connect(&self.settings.address, self.wake.clone()).await?;
                self.resync(&store).await?;
                store
            }
            None => return Ok(()),
        };
        while !self.due.is_empty() {
            self.run_updates(&store, false).await?;
        }
        Ok(())
    }

    fn empty_inbox(&mut self) {
        let mut inbox = self.shared.inbox.lock();
        let (members, overflowed) =
            (std::mem::take(&mut inbox.members), std::mem::take(&mut inbox.overflowed));
        drop(inbox);
        self.due.extend(members);
        if overflowed {
            let everyone = self.shared.directory.lock().everyone();
            self.due.extend(everyone.into_iter().map(|member| (member.id(), member)));
        }
    }

    /// Frees every breaker to probe for itself, and lets go of those that have no order waiting.
    fn go_local(&mut self) {
        if std::mem::take(&mut self.shared.directory.lock().connected) {
            self.share_with_all();
        }
        self.empty_inbox();
        self.probing.clear();
        let waiting = self.due.drain().filter(|(_, member)| member.has_order());
        self.due = waiting.take(MOST_WAITING).collect();
    }

    fn share_with_all(&self) -> Vec<Arc<dyn AnyMember>> {
        let everyone = self.shared.directory.lock().everyone();
        everyone.iter().for_each(|member| self.share_with(&**member));
        everyone
    }

    fn pass_on(&self, name: &str) {
        let members = self.shared.directory.lock().named(name);
        members.iter().for_each(|member| self.share_with(&**member));
    }

    fn share_with(&self, member: &dyn AnyMember) {
        let directory = self.shared.directory.lock();
        member.receive(directory.shared_state(member), directory.connected);
        drop(directory);
        member.wake();
    }
}
