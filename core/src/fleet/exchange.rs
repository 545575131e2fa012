//! Carrying records between the store and this process's breakers.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::sync::Arc;

use super::cache::Dated;
use super::members::Shared;
use super::outbox::{Outbox, WaitingOrder};
use super::record::{Millis, ORDER_MEMORY, Order, RANKS, Record, Report, signed};
use super::store::{BATCH, Store, Writing};
use crate::clock::{self, MILLISECOND, Nanos, SECOND};
use crate::machine::Priority;
use crate::state::State;

/// The most reports in one message.
const MOST_REPORTS: usize = 1024;
/// A member that has not looked for news for this long has been away.
const AWAY_AFTER: Nanos = SECOND;

pub(super) struct Exchange {
    shared: Arc<Shared>,
    quorum: u32,
    pub outbox: Outbox,
    /// The circuits whose orders the store has lost.
    lost: BTreeSet<String>,
    /// The stamps of the orders that this process has just given, for its next to be later.
    given: HashMap<String, Millis>,
    sequence: u64,
    stepped_at: Option<Nanos>,
    /// The process was frozen, so what arrives before this may have been sent long ago.
    catching_up_until: Nanos,
    /// When the store last answered, on its clock.
    last_contact: Option<Millis>,
}

impl Exchange {
    pub fn new(shared: Arc<Shared>, quorum: u32) -> Self {
        let (outbox, lost, given) = Default::default();
        Self {
            shared,
            quorum,
            outbox,
            lost,
            given,
            sequence: 0,
            stepped_at: None,
            catching_up_until: 0,
            last_contact: None,
        }
    }

    /// Polls the breakers that have asked for it, and those whose time has come.
    pub fn poll_breakers(&mut self) {
        let asked = std::mem::take(&mut self.shared.inbox.lock().members);
        for member in asked.into_values().chain(self.outbox.due()) {
            if self.outbox.poll(&member) && !self.outbox.orders.contains_key(member.name()) {
                self.shared.directory.lock().replay(&*member, false);
            }
            member.wake();
        }
    }

    /// Does a bounded piece of what there is to do, and says whether more is left.
    pub async fn step(&mut self, store: &mut Store) -> io::Result<bool> {
        let stepped_at = self.stepped_at.replace(clock::system::now());
        if stepped_at.is_some_and(|at| clock::system::now() - at > AWAY_AFTER) {
            self.catching_up_until = clock::system::now() + AWAY_AFTER;
        }
        let is_news = clock::system::now() >= self.catching_up_until;
        match store.receive()? {
            Some(records) => {
                records.into_iter().for_each(|it| self.learn(it, store.now(), is_news))
            }
            None => self.reload(store).await?,
        }
        let has_unread = self.read_unread(store).await?;
        self.poll_breakers();
        self.send_orders(store).await?;
        self.send_reports(store).await?;
        Ok(has_unread || self.has_unsent())
    }

    pub fn has_unsent(&self) -> bool {
        !(self.outbox.orders.is_empty() && self.outbox.reports.is_empty() && self.lost.is_empty())
    }

    /// Looks whether the store has lost anything, or changed unheard.
    pub async fn check(&mut self, store: &mut Store) -> io::Result<()> {
        let forced = {
            let mut directory = self.shared.directory.lock();
            directory.prune(store.now());
            directory.cache.forced()
        };
        self.given.clear();
        if !store.is_intact(&forced).await? {
            self.reload(store).await?;
        }
        self.last_contact = Some(store.now());
        Ok(())
    }

    /// Reads the store afresh.
    pub async fn reload(&mut self, store: &mut Store) -> io::Result<()> {
        let listing = store.list(false).await?;
        let forced = {
            let mut directory = self.shared.directory.lock();
            directory.cache.is_complete = listing.is_complete;
            directory.is_connected = true;
            let forced = directory.cache.forced();
            if !listing.is_complete {
                let names = directory.names();
                directory.unread.extend(names.into_iter().chain(forced.iter().cloned()));
            }
            forced
        };
        self.learn_all(
            listing.records,
            if listing.is_complete { &forced } else { &[] },
            store.now(),
        );
        Ok(())
    }

    async fn read_unread(&mut self, store: &mut Store) -> io::Result<bool> {
        let names = Vec::from_iter(self.shared.directory.lock().unread.iter().take(BATCH).cloned());
        if !names.is_empty() {
            let records = store.read(&names).await?;
            self.learn_all(records, &names, store.now());
        }
        let unread = &mut self.shared.directory.lock().unread;
        names.iter().for_each(|name| _ = unread.remove(name));
        Ok(!unread.is_empty())
    }

    /// `records` are all that the store has of the circuits called `names`, and perhaps more.
    fn learn_all(&mut self, mut records: Vec<Record>, names: &[String], now: Millis) {
        records.retain(|record| record.is_live(now));
        records.sort_by_key(|record| matches!(record, Record::Report(_)));
        let orders = records.iter().take_while(|record| matches!(record, Record::Order { .. }));
        let stored: HashSet<&str> = orders.map(Record::name).collect();
        for name in names.iter().filter(|name| !stored.contains(name.as_str())) {
            let known = self.shared.directory.lock().cache.order(name);
            let Some(known) = known.filter(Order::is_forced) else { continue };
            if self.last_contact.is_some_and(|at| now > at + ORDER_MEMORY) {
                // It may well have been ended, and that forgotten.
                self.learn_order(
                    name,
                    Order::new(State::Closed, known.ordered_at + 1, 0),
                    now,
                    None,
                );
            } else {
                self.lost.insert(name.clone());
            }
        }
        records.into_iter().for_each(|record| self.learn(record, now, false));
    }

    fn learn(&mut self, record: Record, now: Millis, is_news: bool) {
        match record {
            Record::Order { name, order } => self.learn_order(&name, order, now, None),
            Record::Report(report) => {
                let age = if is_news { 0 } else { now.saturating_sub(report.sent_at) };
                self.learn_report(Dated::new(report, age));
            }
        }
    }

    /// `settled` is this process's own order, which the store has just taken or refused.
    fn learn_order(
        &mut self,
        name: &str,
        order: Order,
        now: Millis,
        settled: Option<WaitingOrder>,
    ) {
        let mut directory = self.shared.directory.lock();
        let known = directory.cache.order(name);
        let known_rank = known.map_or(0, |known| known.rank());
        // Only a forced state, or the end of one, is worth writing back.
        let matters = order.is_forced() || known.is_some_and(|known| known.is_forced());
        if order.rank() < known_rank && matters {
            self.lost.insert(name.to_owned());
        } else {
            self.lost.remove(name);
        }
        let is_new = order.rank() > known_rank && order.ordered_at > 0;
        if let Some(circuit) = is_new.then(|| directory.entry(name)).flatten() {
            circuit.order = Some(Dated::new(order, now.saturating_sub(order.since)));
            circuit.report.take_if(|report| report.record.is_undone_by(&order));
        }
        // The breakers wait to learn whether an order of their own is later.
        if (!is_new && settled.is_none()) || self.outbox.orders.contains_key(name) {
            return;
        }
        let giver = settled.and_then(|own| own.giver);
        if giver.is_none() {
            self.outbox.forget_reports(name);
        }
        drop(directory);
        self.replay(name, giver);
    }

    /// `giver` is the breaker that gave the order which stands.
    fn replay(&self, name: &str, giver: Option<u64>) {
        let directory = self.shared.directory.lock();
        let members = directory.named(name);
        members.iter().for_each(|member| directory.replay(&**member, Some(member.id()) == giver));
        drop(directory);
        members.iter().for_each(|member| member.wake());
    }

    fn learn_report(&mut self, report: Dated<Report>) {
        let mut directory = self.shared.directory.lock();
        let Report { name, lasting, .. } = &report.record;
        if directory.cache.order(name).is_some_and(|order| report.record.is_undone_by(&order)) {
            return;
        }
        if let Some(circuit) = lasting.then(|| directory.entry(name)).flatten() {
            circuit.report = Some(report.clone());
        }
        let (members, process) = (directory.named(name), directory.process);
        drop(directory);
        for member in members.iter().filter(|_| !self.outbox.orders.contains_key(name)) {
            member.receive(None, report.for_machine(process, member.id()));
            member.wake();
        }
    }

    /// A trip whose period is over has nothing left to do, unless it ends a forced state.
    fn drop_old_trips(&mut self) {
        let (directory, now) = (self.shared.directory.lock(), clock::system::now());
        let is_over = |(name, order): &(&String, &WaitingOrder)| {
            let is_forced = directory.cache.order(name).is_some_and(|known| known.is_forced());
            order.given.state == State::Open
                && order.given.age + (now - order.polled_at) >= order.given.period
                && !is_forced
                && !directory.unread.contains(*name)
        };
        let over = self.outbox.orders.iter().take(BATCH).filter(is_over);
        let names = Vec::from_iter(over.map(|(name, _)| name.clone()));
        drop(directory);
        for name in names {
            self.outbox.orders.remove(&name);
            self.replay(&name, None);
        }
    }

    async fn send_orders(&mut self, store: &mut Store) -> io::Result<()> {
        self.drop_old_trips();
        if self.outbox.orders.values().next().is_some_and(|order| order.dated.is_none()) {
            store.read_clock().await?;
        }
        let (now, mut writes) = (store.now(), Vec::new());
        for (name, WaitingOrder { given, polled_at, dated, .. }) in
            self.outbox.orders.iter_mut().take(BATCH)
        {
            let age = (given.age + (clock::system::now() - *polled_at)) / MILLISECOND;
            let order = dated.get_or_insert_with(|| {
                let order = Order::new(
                    given.state,
                    now.saturating_sub(age),
                    given.period.div_ceil(MILLISECOND),
                );
                let after = (given.after / RANKS).max(self.given.get(name).copied().unwrap_or(0));
                Order { ordered_at: order.ordered_at.max(after + 1), ..order }
            });
            writes.push((name.clone(), *order, Writing::Given));
        }
        while let Some(name) = (writes.len() < BATCH).then(|| self.lost.pop_first()).flatten() {
            let known = self.shared.directory.lock().cache.order(&name);
            writes.extend(known.map(|order| (name, order, Writing::Lost)));
        }
        if writes.is_empty() {
            return Ok(());
        }
        let answers = store.order(&writes).await?;
        for ((name, _, why), (standing, is_written)) in writes.into_iter().zip(answers) {
            let mut settled =
                (why == Writing::Given).then(|| self.outbox.orders.remove(&name)).flatten();
            if let Some(own) = &mut settled {
                own.giver.take_if(|_| !is_written);
                self.given.extend(is_written.then(|| (name.clone(), standing.ordered_at)));
            }
            self.learn_order(&name, standing, store.now(), settled);
        }
        Ok(())
    }

    async fn send_reports(&mut self, store: &mut Store) -> io::Result<()> {
        let (mut reports, mut lasting_count) = (Vec::new(), 0);
        {
            let directory = self.shared.directory.lock();
            // A report must not overtake an order, nor go before its sender knows the last one.
            let waiting = self.outbox.reports.iter().take(MOST_REPORTS).filter(|((name, _), _)| {
                !self.outbox.orders.contains_key(name) && !directory.unread.contains(name)
            });
            for ((name, breaker), waiting) in waiting {
                let lasting = waiting.priority == Priority::Lasting;
                lasting_count += usize::from(lasting);
                if lasting_count > BATCH {
                    break;
                }
                self.sequence += 1;
                let waited = clock::system::now() - waiting.polled_at;
                reports.push(Report {
                    name: name.clone(),
                    process: directory.process,
                    breaker: *breaker,
                    sequence: self.sequence,
                    sent_at: store.now(),
                    ordered_at: directory.cache.order(name).map_or(0, |order| order.ordered_at),
                    quorum: self.quorum,
                    lasting,
                    evidence: waiting.evidence.moved(waited as i64, 0),
                    explanation: waiting.explanation.as_deref().map(signed).map(Box::new),
                });
            }
        }
        if reports.is_empty() {
            return Ok(());
        }
        store.publish(&reports).await?;
        if lasting_count == 0 {
            self.outbox.pay();
        }
        reports.into_iter().for_each(|it| _ = self.outbox.reports.remove(&(it.name, it.breaker)));
        Ok(())
    }
}
