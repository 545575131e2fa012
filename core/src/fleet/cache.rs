//! This process's copy of the fleet's records. Only circuits in trouble, or lately so, have one.

use std::collections::HashMap;

use super::record::{Millis, Notification, ORDER_MEMORY, Record};
use super::store::Reading;
use crate::clock;
use crate::state::State;

#[derive(Default)]
pub(crate) struct Cache {
    records: HashMap<String, Record>,
    /// None when a change may have been missed.
    revision: Option<u64>,
    /// Redis's clock and ours, at the last reading.
    clocks: (Millis, Millis),
}

/// A record to write back, in place of the one with this epoch.
pub(crate) struct Lost {
    pub name: String,
    pub record: Record,
    pub replaces: u64,
}

fn local_time() -> Millis {
    clock::system::now() / 1_000_000
}

impl Cache {
    /// The time on Redis's clock. No host's wall clock plays a part.
    pub fn now(&self) -> Millis {
        self.clocks.0.saturating_add(local_time() - self.clocks.1)
    }

    pub fn revision(&self) -> Option<u64> {
        self.revision
    }

    pub fn doubt(&mut self) {
        self.revision = None;
    }

    pub(super) fn get(&self, name: &str) -> Option<&Record> {
        self.records.get(name)
    }

    #[cfg(feature = "cli")]
    pub fn records(&self) -> impl Iterator<Item = (&String, &Record)> {
        self.records.iter()
    }

    /// Takes Redis's answer about one circuit.
    pub(super) fn learn(&mut self, name: &str, record: Option<Record>) {
        match (self.records.get(name), record) {
            (Some(known), None) if known.epoch > 0 => self.doubt(),
            (Some(known), Some(stored)) if known.outranks(&stored) => self.doubt(),
            (Some(known), Some(stored))
                if (known.epoch, known.revision) > (stored.epoch, stored.revision) => {}
            (_, Some(stored)) => drop(self.records.insert(name.to_owned(), stored)),
            (_, None) => {}
        }
    }

    /// Gives the name of the circuit that changed.
    pub(super) fn read_notification(
        &mut self,
        Notification { previous, name, record }: Notification,
    ) -> String {
        match self.revision {
            Some(revision) if revision == previous => self.revision = Some(record.revision),
            Some(revision) if revision >= record.revision => {}
            _ => self.doubt(),
        }
        // The answer to an update of ours can overtake an older notification.
        if self.get(&name).is_none_or(|known| known.epoch <= record.epoch) {
            self.learn(&name, Some(record));
        }
        name
    }

    /// Takes a reading. If it has the records, this gives those that Redis should have and lacks.
    pub fn refresh(&mut self, reading: Reading) -> Option<Vec<Lost>> {
        let Reading { now, revision, records } = reading;
        let cut_off_for = now.saturating_sub(self.clocks.0);
        self.clocks = (now, local_time());
        self.revision = Some(revision);
        self.records.retain(|_, record| record.is_live(now));

        let mut records = records?;
        records.retain(|_, record| record.is_live(now));
        let mut lost = Vec::new();
        for (name, mut known) in std::mem::replace(&mut self.records, records) {
            let stored = self.get(&name);
            let replaces = stored.map_or(0, |stored| stored.epoch);
            if !stored.map_or(known.epoch > 0, |stored| known.outranks(stored)) {
                continue;
            }
            if known.is_forced() && cut_off_for > ORDER_MEMORY {
                // It may well have been ended, and that forgotten.
                (known.state, known.epoch) = (State::Closed, known.epoch + 1);
            } else {
                lost.push(Lost { name: name.clone(), record: known.clone(), replaces });
            }
            if known.is_forced() || known.epoch > replaces {
                self.records.insert(name, known);
            }
        }
        Some(lost)
    }
}
