//! This process's copy of the store's records, from which a new breaker learns without waiting.

use std::collections::HashMap;
use std::sync::Arc;

use super::record::{Millis, Order, Report};
use crate::clock::{self, MILLISECOND, Nanos};
use crate::machine::{self, MemberId, Message};
use crate::options::MAX_SPAN;

/// The most circuits to keep that this process has no breaker for.
const MOST_FOREIGN: usize = 10_000;

/// A record, with its age on this process's own clock, which no change to the store's can move.
#[derive(Clone)]
pub(super) struct Dated<T> {
    pub record: T,
    learnt_at: Nanos,
    age_then: Millis,
}

impl<T> Dated<T> {
    pub fn new(record: T, age: Millis) -> Self {
        Self { record, learnt_at: clock::system::now(), age_then: age }
    }

    fn age(&self) -> Nanos {
        (span(self.age_then) + (clock::system::now() - self.learnt_at)).min(MAX_SPAN)
    }
}

fn span(millis: Millis) -> Nanos {
    millis.saturating_mul(MILLISECOND).min(MAX_SPAN)
}

impl Dated<Order> {
    pub fn for_machine(&self) -> machine::Order {
        let Order { state, manual, since, open_until, .. } = self.record;
        let period = span(open_until.saturating_sub(since));
        machine::Order {
            stamp: self.record.rank(),
            state: manual.then_some(state),
            period,
            age: self.age(),
        }
    }
}

impl Dated<Report> {
    /// None if `reader` sent it. `process` is this one's number.
    pub fn for_machine(&self, process: u64, reader: u64) -> Option<Message> {
        let Report { process: sender, breaker, sequence, evidence, .. } = self.record;
        let from = MemberId { process: if sender == process { 0 } else { sender }, breaker };
        let is_own = from == MemberId { process: 0, breaker: reader };
        let explanation = self.record.explanation.clone().map(Arc::from);
        (!is_own).then(|| Message { from, sequence, evidence, explanation, age: self.age() })
    }
}

#[derive(Default)]
pub(super) struct Circuit {
    pub order: Option<Dated<Order>>,
    /// The latest that lasts.
    pub report: Option<Dated<Report>>,
}

#[derive(Default)]
pub(super) struct Cache {
    circuits: HashMap<String, Circuit>,
    /// It has every record of the store's, so a new breaker need not ask for its own.
    pub is_complete: bool,
}

impl Cache {
    pub fn get(&self, name: &str) -> Option<&Circuit> {
        self.circuits.get(name)
    }

    pub fn order(&self, name: &str) -> Option<Order> {
        Some(self.get(name)?.order.as_ref()?.record)
    }

    /// None if there is no room. `own_names` is how many circuits this process has breakers for.
    pub fn entry(&mut self, name: &str, is_own: bool, own_names: usize) -> Option<&mut Circuit> {
        if !self.circuits.contains_key(name) {
            if !is_own && self.circuits.len() >= MOST_FOREIGN + own_names {
                self.is_complete = false;
                return None;
            }
            self.circuits.insert(name.to_owned(), Circuit::default());
        }
        self.circuits.get_mut(name)
    }

    pub fn forced(&self) -> Vec<String> {
        let is_forced =
            |circuit: &Circuit| circuit.order.as_ref().is_some_and(|it| it.record.is_forced());
        self.circuits.iter().filter(|it| is_forced(it.1)).map(|it| it.0.clone()).collect()
    }

    /// Drops what has expired, and the records of breakers that are gone if there are too many.
    pub fn prune(&mut self, now: Millis, own_names: usize, is_own: impl Fn(&str) -> bool) {
        let is_full = self.circuits.len() > MOST_FOREIGN + own_names;
        self.is_complete &= !is_full;
        self.circuits.retain(|name, Circuit { order, report }| {
            order.take_if(|order| !order.record.is_live(now));
            report.take_if(|report| !report.record.is_live(now));
            (order.is_some() || report.is_some()) && (!is_full || is_own(name))
        });
    }
}
