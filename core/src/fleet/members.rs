//! The breakers of this process that are in a fleet, and what their threads share with the fleet's.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use smol_str::SmolStr;
use tokio::sync::Notify;

use super::Fleet;
use super::cache::{Cache, Circuit};
use crate::engine::{self, FleetNotifier, Member};
use crate::machine::{Message, Order, Update};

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
    fn receive(&self, order: Option<(Order, bool)>, message: Option<Message>);
    fn poll(&self, allows_routine: bool) -> Update;
    fn wake(&self);
}

impl<M: FleetMember> AnyMember for M {
    fn name(&self) -> &str {
        self.engine().name()
    }

    fn id(&self) -> u64 {
        self.engine().id()
    }

    fn receive(&self, order: Option<(Order, bool)>, message: Option<Message>) {
        self.engine().receive(order, message);
    }

    fn poll(&self, allows_routine: bool) -> Update {
        self.engine().poll(allows_routine)
    }

    fn wake(&self) {
        FleetMember::wake(self);
    }
}

/// Its lock may be held while an engine's is taken, but not while a member is dropped.
#[derive(Default)]
pub(super) struct Directory {
    pub cache: Cache,
    /// Tells this process's reports from the others'.
    pub process: u64,
    /// The circuits whose records have yet to be read.
    pub unread: BTreeSet<String>,
    /// While every breaker has heard what the store has for it: the count of forks, since what is
    /// true of a parent is not of its child.
    pub ready_in: Option<u32>,
    pub is_connected: bool,
    by_name: HashMap<SmolStr, HashMap<u64, Weak<dyn AnyMember>>>,
}

impl Directory {
    pub fn named(&self, name: &str) -> Vec<Arc<dyn AnyMember>> {
        let members = self.by_name.get(name).into_iter().flat_map(HashMap::values);
        members.filter_map(Weak::upgrade).collect()
    }

    pub fn names(&self) -> Vec<String> {
        self.by_name.keys().map(SmolStr::to_string).collect()
    }

    pub fn entry(&mut self, name: &str) -> Option<&mut Circuit> {
        self.cache.entry(name, self.by_name.contains_key(name), self.by_name.len())
    }

    pub fn prune(&mut self, now: u64) {
        self.cache.prune(now, self.by_name.len(), |name| self.by_name.contains_key(name));
    }

    /// Tells a breaker all that is kept of its circuit. With `gave_order`, the order is its own.
    pub fn replay(&self, member: &dyn AnyMember, gave_order: bool) {
        let Some(Circuit { order, report }) = self.cache.get(member.name()) else { return };
        let message = report.as_ref().and_then(|it| it.for_machine(self.process, member.id()));
        member.receive(order.as_ref().map(|order| (order.for_machine(), gave_order)), message);
    }
}

/// The breakers that want to be polled. Its lock is taken under an engine's, and holds no other.
#[derive(Default)]
pub(super) struct Inbox {
    /// By engine id. Holding them means that a breaker's last order outlives it.
    pub members: HashMap<u64, Arc<dyn AnyMember>>,
    /// The fleet's thread, and the count of forks when it started. None once it has stopped.
    pub wake: Option<(Arc<Notify>, u32)>,
}

impl Inbox {
    /// None in a forked child that has no thread yet, where the parent's must not be touched.
    pub fn waker(&self) -> Option<&Notify> {
        self.wake.as_ref().filter(|wake| wake.1 == engine::forks()).map(|wake| &*wake.0)
    }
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
    fn notify(&self, is_urgent: bool) {
        // Whoever is using the engine holds it too, so this is never the last handle.
        let Some(member) = self.member.upgrade() else { return };
        let mut inbox = self.fleet.0.shared.inbox.lock();
        if inbox.wake.is_some() {
            inbox.members.insert(self.id, member);
        }
        inbox.waker().filter(|_| is_urgent).map(Notify::notify_one);
    }
}

impl Drop for Notifier {
    fn drop(&mut self) {
        let mut directory = self.fleet.0.shared.directory.lock();
        if directory.by_name.get_mut(&self.name).is_some_and(|members| {
            members.remove(&self.id);
            members.is_empty()
        }) {
            directory.by_name.remove(&self.name);
            directory.unread.remove(&*self.name);
        }
    }
}

impl Fleet {
    /// Makes a new breaker share its circuit. It applies at once what this process knows, and
    /// writes nothing. The breaker keeps the fleet running; the fleet does not keep the breaker.
    #[doc(hidden)]
    pub fn join<M: FleetMember>(&self, member: &Arc<M>) {
        self.0.thread();
        let (engine, shared) = (member.engine(), &self.0.shared);
        let weak = Arc::downgrade(member) as Weak<dyn AnyMember>;
        let (name, id) = (engine.shared_name(), engine.id());
        let notifier =
            Notifier { fleet: self.clone(), member: weak.clone(), name: name.clone(), id };
        engine.join_fleet(Box::new(notifier), self.0.settings.quorum);

        let mut directory = shared.directory.lock();
        let is_known = directory.cache.is_complete || directory.by_name.contains_key(&name);
        if directory.is_connected && !is_known {
            directory.unread.insert(name.to_string());
            directory.ready_in = None;
            shared.inbox.lock().waker().map(Notify::notify_one);
        }
        directory.by_name.entry(name).or_default().insert(id, weak);
        directory.replay(&**member, false);
    }
}
