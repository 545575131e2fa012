//! Machines on a simulated clock and network.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use crate::clock::{MILLISECOND, Nanos, SECOND};
use crate::machine::{Machine, MemberId, Message, Output, Priority, Report, World};
use crate::options::{Config, Options};
use crate::state::State;
use crate::ticket::Ticket;

/// As often as a fleet's thread sends routine reports in the long run.
const ROUTINE_GAP: Nanos = 2500 * MILLISECOND;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Service {
    /// With this share of errors.
    Up(f64),
    Down,
    Hung,
}

pub struct Member {
    pub machine: Machine,
    pub service: Service,
    /// Calls a second, at random moments.
    pub rate: f64,
    pub sent: u32,
    pub rejected: u32,
    pub probes: u32,
    pub messages: u32,
    /// It makes one call at a time.
    pub blocks: bool,
    is_waiting: bool,
    paid_at: Nanos,
    poll_at: Option<Nanos>,
}

enum Event {
    Call,
    End(Ticket, Report),
    Poll,
    Hear(Message),
}

pub struct Clock {
    now: Nanos,
    rng: RefCell<fastrand::Rng>,
}

impl World for Clock {
    fn now(&self) -> Nanos {
        self.now
    }

    fn random(&self) -> f64 {
        self.rng.borrow_mut().f64()
    }
}

pub struct Fleet {
    pub members: Vec<Member>,
    /// How long a success takes. An error takes a millisecond.
    pub latency: Nanos,
    clock: Clock,
    events: BTreeMap<(Nanos, u64), (usize, Event)>,
    count: u64,
}

impl Fleet {
    pub fn new(seed: u64) -> Self {
        let clock = Clock { now: 0, rng: fastrand::Rng::with_seed(seed).into() };
        Self {
            members: Vec::new(),
            latency: 5 * MILLISECOND,
            clock,
            events: BTreeMap::new(),
            count: 0,
        }
    }

    pub fn add(&mut self, count: usize, rate: f64, options: &Options, quorum: u32) {
        for _ in 0..count {
            let mut machine = Machine::new(Config::new(options).unwrap());
            machine.join_fleet(quorum);
            self.members.push(Member {
                machine,
                service: Service::Up(0.0),
                rate,
                sent: 0,
                rejected: 0,
                probes: 0,
                messages: 0,
                blocks: false,
                is_waiting: false,
                paid_at: 0,
                poll_at: None,
            });
            self.plan_call(self.members.len() - 1);
        }
    }

    pub fn of(seed: u64, count: usize, rate: f64) -> Self {
        let mut fleet = Self::new(seed);
        fleet.add(count, rate, &Options::new(), 1);
        fleet
    }

    pub fn set(&mut self, members: impl IntoIterator<Item = usize>, service: Service) {
        members.into_iter().for_each(|index| self.members[index].service = service);
    }

    pub fn set_all(&mut self, service: Service) {
        self.set(0..self.members.len(), service);
    }

    /// Gives the sum, and sets each to zero.
    pub fn take(&mut self, counter: impl Fn(&mut Member) -> &mut u32) -> u32 {
        self.members.iter_mut().map(|member| std::mem::take(counter(member))).sum()
    }

    pub fn state(&mut self, index: usize) -> State {
        self.operate(index, |machine, _| machine.state())
    }

    pub fn count(&mut self, state: State) -> usize {
        (0..self.members.len()).filter(|&index| self.state(index) == state).count()
    }

    pub fn operate<T>(&mut self, index: usize, work: impl FnOnce(&mut Machine, &Clock) -> T) -> T {
        let machine = &mut self.members[index].machine;
        machine.catch_up(&self.clock);
        let result = work(machine, &self.clock);
        let asks = machine.outputs.drain(..).any(|it| matches!(it, Output::FleetUpdate { .. }));
        if asks {
            self.plan(0, index, Event::Poll);
        }
        result
    }

    pub fn run(&mut self, seconds: f64) {
        let end = self.clock.now + (seconds * SECOND as f64) as Nanos;
        while let Some(next) = self.events.first_entry().filter(|next| next.key().0 <= end) {
            let ((at, _), (index, event)) = next.remove_entry();
            self.clock.now = at;
            match event {
                Event::Call if self.members[index].rate == 0.0 => {}
                Event::Call => {
                    self.plan_call(index);
                    self.call(index);
                }
                Event::End(ticket, report) => {
                    self.members[index].is_waiting = false;
                    self.operate(index, |machine, clock| machine.report(ticket, report, clock));
                }
                Event::Hear(message) => {
                    self.operate(index, |machine, clock| machine.hear(message, clock))
                }
                Event::Poll => self.poll(index),
            }
        }
        self.clock.now = end;
    }

    /// The seconds until that holds, to a hundredth.
    #[track_caller]
    pub fn run_until(&mut self, mut holds: impl FnMut(&mut Self) -> bool) -> f64 {
        let steps = (0..10_000).find(|_| holds(self) || (self.run(0.01), false).1);
        f64::from(steps.expect("it did not come about")) / 100.0
    }

    /// Says whether the call was admitted.
    pub fn call(&mut self, index: usize) -> bool {
        if self.members[index].blocks && self.members[index].is_waiting {
            return false;
        }
        let admission = self.operate(index, |machine, clock| machine.admit(clock));
        let (luck, member) = (self.clock.random(), &mut self.members[index]);
        member.rejected += u32::from(admission.is_err());
        let Ok(ticket) = admission else { return false };
        member.sent += 1;
        member.probes += u32::from(ticket.has(Ticket::PROBE));
        member.is_waiting = true;
        let (takes, report) = match member.service {
            Service::Up(errors) if luck >= errors => (self.latency, Report::Success),
            Service::Hung => (30 * SECOND, Report::Failure { hint: 0 }),
            _ => (MILLISECOND, Report::Failure { hint: 0 }),
        };
        self.plan(takes, index, Event::End(ticket, report));
        self.operate(index, |machine, clock| machine.start_probe(clock));
        true
    }

    fn poll(&mut self, index: usize) {
        let now = self.clock.now;
        let routine_from = self.members[index].paid_at.saturating_sub(2 * ROUTINE_GAP);
        let update = self.operate(index, |machine, clock| machine.poll(now >= routine_from, clock));
        let member = &mut self.members[index];
        let next =
            update.next_in.into_iter().chain(update.is_waiting.then(|| routine_from - now)).min();
        let is_planned = |wait| member.poll_at.is_some_and(|at| at > now && at <= now + wait);
        if let Some(wait) = next.filter(|&wait| !is_planned(wait)) {
            assert!(wait > 0, "a poll left work undone");
            member.poll_at = Some(now + wait);
            self.plan(wait, index, Event::Poll);
        }
        let Some((evidence, priority)) = update.evidence else { return };
        let member = &mut self.members[index];
        member.messages += 1;
        if priority != Priority::Lasting {
            member.paid_at = (member.paid_at.max(now) + ROUTINE_GAP).min(now + 4 * ROUTINE_GAP);
        }
        let from = MemberId { process: index as u64 + 1, breaker: 1 };
        let message = Message { from, sequence: self.count, evidence, explanation: None, age: 0 };
        for other in (0..self.members.len()).filter(|&other| other != index) {
            let delay =
                Duration::from_millis(1) + Duration::from_millis(10).mul_f64(self.clock.random());
            self.plan(delay.as_nanos() as Nanos, other, Event::Hear(message.clone()));
        }
    }

    fn plan_call(&mut self, index: usize) {
        let rate = self.members[index].rate;
        if rate > 0.0 {
            let gap = -(1.0 - self.clock.random()).ln() / rate;
            self.plan((gap * SECOND as f64) as Nanos, index, Event::Call);
        }
    }

    fn plan(&mut self, wait: Nanos, index: usize, event: Event) {
        self.count += 1;
        self.events.insert((self.clock.now + wait, self.count), (index, event));
    }
}
