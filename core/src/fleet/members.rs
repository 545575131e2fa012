//! The breakers of this process that are in a fleet, and what their threads share with the fleet's.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use smol_str::SmolStr;
use tokio::sync::Notify;

use super::{Cache, Fleet};
use crate::engine::{FleetNotifier, Member};
use crate::machine::{SharedState, Update};

/// Past this many breakers with something to say, all breakers are asked instead.
pub(super) const MOST_WAITING: usize = 10_000;

/// A binding's handle on a breaker that can join a fleet.
pub trait FleetMember: Member + Send + Sync + 'static {
    /// The fleet may have changed the state: end any local count, and have events dispatched.
    ///
    /// This runs on the fleet's thread, which may also be the one to drop the member. Neither may
    /// wait for a lock that a forking thread holds, such as Python's.
    fn wake(&self);
}

/// A [`FleetMember`] of any type.
pub(super) trait AnyMember: Send + Sync {
    fn name(&self) -> &str;
    fn id(&self) -> u64;
    fn receive(&self, shared_state: Option<SharedState>, connected: bool);
    fn update(&self, renew: bool) -> Option<Update>;
    fn acknowledge(&self, update: Update, began: Option<u64>, shared_state: Option<SharedState>);
    fn has_order(&self) -> bool;
    fn wake(&self);
}

impl<M: FleetMember> AnyMember for M {
    fn name(&self) -> &str {
        self.engine().name()
    }

    fn id(&self) -> u64 {
        self.engine().id()
    }

    fn receive(&self, shared_state: Option<SharedState>, connected: bool) {
        self.engine().receive(shared_state, connected);
    }

    fn update(&self, renew: bool) -> Option<Update> {
        self.engine().update(renew)
    }

    fn acknowledge(&self, update: Update, began: Option<u64>, shared_state: Option<SharedState>) {
        self.engine().acknowledge(update, began, shared_state);
    }

    fn has_order(&self) -> bool {
        self.engine().has_order()
    }

    fn wake(&self) {
        FleetMember::wake(self);
    }
}

/// By engine id. Holding them means that a breaker's last order outlives it.
pub(super) type Members = HashMap<u64, Arc<dyn AnyMember>>;

/// Its lock may be held while an engine's is taken, but not while a member is dropped.
#[derive(Default)]
pub(super) struct Directory {
    pub cache: Cache,
    pub connected: bool,
    /// This process's name in votes and leases.
    pub member: String,
    by_name: HashMap<SmolStr, HashMap<u64, Weak<dyn AnyMember>>>,
}

impl Directory {
    pub fn holder(&self, member: &dyn AnyMember) -> String {
        format!("{}:{}", self.member, member.id())
    }

    pub fn shared_state(&self, member: &dyn AnyMember) -> Option<SharedState> {
        Some(self.cache.get(member.name())?.shared_state(self.cache.now(), &self.holder(member)))
    }

    pub fn named(&self, name: &str) -> Vec<Arc<dyn AnyMember>> {
        self.by_name
            .get(name)
            .into_iter()
            .flat_map(HashMap::values)
            .filter_map(Weak::upgrade)
            .collect()
    }

    pub fn everyone(&self) -> Vec<Arc<dyn AnyMember>> {
        self.by_name.values().flat_map(HashMap::values).filter_map(Weak::upgrade).collect()
    }
}

/// The breakers that have an update. Its lock is taken under an engine's, and holds no other.
#[derive(Default)]
pub(super) struct Inbox {
    pub members: Members,
    pub overflowed: bool,
    /// None once the fleet's thread has stopped.
    pub wake: Option<Arc<Notify>>,
}

#[derive(Default)]
pub(super) struct Shared {
    pub directory: Mutex<Directory>,
    pub inbox: Mutex<Inbox>,
}

struct Notifier {
    fleet: Fleet,
    member: Weak<dyn AnyMember>,
    name: SmolStr,
    id: u64,
}

impl FleetNotifier for Notifier {
    fn notify(&self) {
        // Whoever is using the engine holds it too, so this is never the last handle.
        let Some(member) = self.member.upgrade() else { return };
        let mut inbox = self.fleet.shared().inbox.lock();
        let Some(wake) = &inbox.wake else { return };
        wake.notify_one();
        if inbox.members.len() < MOST_WAITING {
            inbox.members.insert(self.id, member);
        } else {
            inbox.overflowed = true;
        }
    }
}

impl Drop for Notifier {
    fn drop(&mut self) {
        let by_name = &mut self.fleet.shared().directory.lock().by_name;
        if by_name.get_mut(&self.name).is_some_and(|members| {
            members.remove(&self.id);
            members.is_empty()
        }) {
            by_name.remove(&self.name);
        }
    }
}

impl Fleet {
    /// Makes a new breaker share its circuit. It applies at once what this process knows, and
    /// writes nothing. The breaker keeps the fleet running; the fleet does not keep the breaker.
    #[doc(hidden)]
    pub fn join<M: FleetMember>(&self, member: &Arc<M>) {
        let engine = member.engine();
        let weak = Arc::downgrade(member) as Weak<dyn AnyMember>;
        let (name, id) = (engine.shared_name(), engine.id());
        engine.join_fleet(Box::new(Notifier {
            fleet: self.clone(),
            member: weak.clone(),
            name: name.clone(),
            id,
        }));

        let mut directory = self.shared().directory.lock();
        directory.by_name.entry(name).or_default().insert(id, weak);
        engine.receive(directory.shared_state(&**member), directory.connected);
    }
}
