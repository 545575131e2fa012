//! Which breaker a full registry gives up. The registry itself, a map from keys to breakers,
//! lives in the host language.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::clock::{Clock, Nanos};
use crate::engine::{ChangeNotifier, Member, Review};
use crate::options::{Config, ConfigError, Given, Options, Value};

const DEFAULT_MAX_SIZE: u32 = 10_000;

/// The review time of a forced breaker, which time alone never frees.
const NEVER: Nanos = Nanos::MAX;

struct Entry<M> {
    member: M,
    /// The member's count of calls when the sweep last passed it.
    calls_seen: u64,
}

/// The members of a registry, in the order to evict them.
///
/// A sweep goes round the healthy ones and spares each that was used since it last came by.
/// Those that are protected, for being open, forced or lately failing, are set aside, where they
/// cost later sweeps nothing. So each step is paid for by an earlier call or look-up.
pub struct Eviction<M> {
    max_size: usize,
    clock: Clock,
    sweep: VecDeque<Entry<M>>,
    aside: BTreeMap<Review, Entry<M>>,
    /// Members set aside whose state has changed since, so their review cannot wait.
    changed: Arc<Mutex<Vec<Review>>>,
}

impl<M: Member> Eviction<M> {
    /// Checks `max_size` and the options that the breakers will be made with, so that a mistake
    /// shows when the registry is made and not at its first use.
    pub fn new(max_size: &Value, options: &Options) -> Result<Self, ConfigError> {
        Config::new(options)?;
        let given = Given { name: "max_size", value: max_size, dialect: options.dialect() };
        let max_size = given.optional(|given| given.count(1, u32::MAX))?;
        Ok(Self {
            max_size: max_size.unwrap_or(DEFAULT_MAX_SIZE) as usize,
            clock: Clock::System,
            sweep: VecDeque::new(),
            aside: BTreeMap::new(),
            changed: Arc::default(),
        })
    }

    /// Adds a new breaker, and gives back those that the host must now remove from its map.
    ///
    /// A member counts as used if it had a call, or `Engine::note_lookup`, or if `visit` says
    /// so. That is called before each member is judged: a host that keeps its own marks or holds
    /// a [`LocalCount`](crate::host::LocalCount) flushes them there. No member is left with events.
    pub fn add(&mut self, member: M, mut visit: impl FnMut(&M) -> bool) -> Vec<M> {
        // A test may have reconfigured the registry with another clock.
        let clock = member.engine().clock();
        if clock != self.clock {
            self.clock = clock;
            self.sweep.extend(std::mem::take(&mut self.aside).into_values());
        }
        let mut evicted = Vec::new();
        while self.sweep.len() + self.aside.len() >= self.max_size
            && let Some(entry) = self.evict(&mut visit)
        {
            evicted.push(entry.member);
        }
        member.engine().track_failures();
        // The call that a breaker is made for is no sign that its key will come again.
        self.sweep.push_back(Entry { member, calls_seen: 1 });
        evicted
    }

    /// Every member, in no particular order.
    pub fn members(&self) -> impl Iterator<Item = &M> {
        self.sweep.iter().chain(self.aside.values()).map(|entry| &entry.member)
    }

    fn evict(&mut self, visit: &mut impl FnMut(&M) -> bool) -> Option<Entry<M>> {
        let now = self.clock.now();
        self.recall(now);
        // Other threads may go on using members, so sparing them has to end somewhere.
        let mut chances = self.sweep.len();
        while let Some(mut entry) = self.sweep.pop_front() {
            let marked = visit(&entry.member) | entry.member.engine().take_lookup();
            let (calls, review) = self.examine(&entry, now);
            let used = marked || calls > entry.calls_seen;
            entry.calls_seen = calls;
            if let Some(review) = review {
                self.aside.insert(review, entry);
            } else if used && chances > 0 {
                chances -= 1;
                self.sweep.push_back(entry);
            } else {
                return Some(entry);
            }
        }
        self.evict_protected(now)
    }

    /// Returns to the sweep the members that may be healthy by now.
    fn recall(&mut self, now: Nanos) {
        let changed = std::mem::take(&mut *self.changed.lock());
        for entry in changed.iter().filter_map(|review| self.aside.remove(review)) {
            self.sweep.push_front(entry);
        }
        while let Some(due) = self.aside.first_entry().filter(|first| first.key().0 <= now) {
            self.sweep.push_front(due.remove());
        }
    }

    /// The member whose protection is the nearest to its end.
    fn evict_protected(&mut self, now: Nanos) -> Option<Entry<M>> {
        let mut chances = self.aside.len();
        loop {
            let entry = self.aside.first_entry().filter(|first| first.key().0 != NEVER)?.remove();
            let next = self.aside.first_key_value().map_or(NEVER, |(review, _)| review.0);
            // It may have failed again, or been forced, since it was set aside.
            match self.examine(&entry, now).1 {
                Some(review) if review.0 == NEVER || (review.0 > next && chances > 0) => {
                    chances = chances.saturating_sub(1);
                    self.aside.insert(review, entry);
                }
                _ => return Some(entry),
            }
        }
    }

    /// A member's count of calls and, unless it is healthy, when to look at it again.
    fn examine(&self, entry: &Entry<M>, now: Nanos) -> (u64, Option<Review>) {
        let engine = entry.member.engine();
        engine.protection(|protected_for| ChangeNotifier {
            changed: Arc::downgrade(&self.changed),
            review: (now.saturating_add(protected_for), engine.id()),
        })
    }
}
