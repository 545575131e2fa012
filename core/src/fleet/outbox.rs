//! Polling the breakers, and keeping what they have to say until the store has it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::time::Instant;

use super::members::AnyMember;
use super::record::Order;
use crate::clock::{self, Nanos};
use crate::explanation::Explanation;
use crate::machine::{Evidence, GivenOrder, Priority};

/// The most orders, and the most reports, that can wait for a store.
const MOST_WAITING: usize = 200_000;
/// Routine reports go out together, once in this time on average and three times in a burst.
const ROUTINE_GAP: Duration = Duration::from_millis(2500);

pub(super) struct WaitingOrder {
    pub given: GivenOrder,
    pub polled_at: Nanos,
    /// The breaker that gave it, and so is obeying it already.
    pub giver: Option<u64>,
    /// It keeps the time that it got when it was first sent, however long it takes to arrive.
    pub dated: Option<Order>,
}

pub(super) struct WaitingReport {
    pub evidence: Evidence,
    pub explanation: Option<Arc<Explanation>>,
    pub priority: Priority,
    pub polled_at: Nanos,
}

#[derive(Default)]
pub(super) struct Outbox {
    pub orders: BTreeMap<String, WaitingOrder>,
    /// By name and engine id. A breaker's latest replaces its others.
    pub reports: BTreeMap<(String, u64), WaitingReport>,
    timers: BTreeSet<(Instant, u64)>,
    scheduled: HashMap<u64, (Instant, Weak<dyn AnyMember>)>,
    /// When the reports that have been sent will be paid for.
    paid_at: Option<Instant>,
}

impl Outbox {
    pub fn next_poll(&self) -> Option<Instant> {
        self.timers.first().map(|timer| timer.0)
    }

    pub fn due(&mut self) -> Vec<Arc<dyn AnyMember>> {
        let later = self.timers.split_off(&(Instant::now(), u64::MAX));
        let due = std::mem::replace(&mut self.timers, later).into_iter();
        due.filter_map(|(_, id)| self.scheduled.remove(&id)?.1.upgrade()).collect()
    }

    fn routine_from(&self) -> Option<Instant> {
        self.paid_at?.checked_sub(2 * ROUTINE_GAP).filter(|&at| at > Instant::now())
    }

    /// For a message that held no lasting report.
    pub fn pay(&mut self) {
        let now = Instant::now();
        let paid_at = self.paid_at.map_or(now, |at| at.max(now)) + ROUTINE_GAP;
        self.paid_at = Some(paid_at.min(now + 4 * ROUTINE_GAP));
    }

    /// Says whether the breaker wants to hear again what is kept of its circuit.
    pub fn poll(&mut self, member: &Arc<dyn AnyMember>) -> bool {
        let (name, id, routine_from) = (member.name(), member.id(), self.routine_from());
        let (update, polled_at) = (member.poll(routine_from.is_none()), clock::system::now());
        if let Some(given) = update.order {
            self.forget_reports(name);
            let given_at = |it: &WaitingOrder| it.polled_at.saturating_sub(it.given.age);
            let order = WaitingOrder { given, polled_at, giver: Some(id), dated: None };
            let has_room = self.orders.len() < MOST_WAITING;
            if self.orders.get(name).map_or(has_room, |old| given_at(old) <= given_at(&order)) {
                self.orders.insert(name.to_owned(), order);
            }
        }
        if let (true, Some(order)) = (update.wants_replay, self.orders.get_mut(name)) {
            order.giver.take_if(|giver| *giver == id);
        }
        if let Some((evidence, priority)) = update.evidence {
            let key = (name.to_owned(), id);
            let priority =
                self.reports.remove(&key).map_or(priority, |old| old.priority.max(priority));
            if self.reports.len() < MOST_WAITING {
                let explanation = update.explanation;
                self.reports
                    .insert(key, WaitingReport { evidence, explanation, priority, polled_at });
            }
        }
        if let Some((at, _)) = self.scheduled.remove(&id) {
            self.timers.remove(&(at, id));
        }
        let wanted = update.next_in.map(|wait| Instant::now() + Duration::from_nanos(wait));
        if let Some(at) = wanted.into_iter().chain(routine_from.filter(|_| update.is_waiting)).min()
        {
            self.timers.insert((at, id));
            self.scheduled.insert(id, (at, Arc::downgrade(member)));
        }
        update.wants_replay
    }

    /// An order makes void whatever was seen before it.
    pub fn forget_reports(&mut self, name: &str) {
        let range = (name.to_owned(), 0)..=(name.to_owned(), u64::MAX);
        for key in Vec::from_iter(self.reports.range(range).map(|(key, _)| key.clone())) {
            self.reports.remove(&key);
        }
    }
}
