//! One breaker's way through one run.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use super::traffic::{Call, Fate, Traffic};
use crate::clock::ManualClock;
use crate::engine::{Engine, PendingEvent};
use crate::host::Policy;
use crate::options::{ConfigError, Options};
use crate::state::Outcome;
use crate::ticket::Ticket;

/// What a breaker did with a run's calls.
#[derive(Default)]
pub(crate) struct Decisions {
    /// Each call, and whether it was sent.
    pub calls: Vec<(Call, bool)>,
    /// When the circuit was not closed.
    pub outages: Vec<Range<f64>>,
}

enum Event {
    Arrives { call: Call, from_worker: bool },
    Ends(Ticket, Outcome),
}

/// Events by time. At one moment calls end before others arrive.
#[derive(Default)]
struct Agenda {
    events: BTreeMap<(Duration, bool, usize), Event>,
    added: usize,
}

impl Agenda {
    fn add(&mut self, at: f64, event: Event) {
        let arrives = matches!(event, Event::Arrives { .. });
        self.added += 1;
        self.events.insert((Duration::from_secs_f64(at), arrives, self.added), event);
    }

    fn add_call(&mut self, call: Option<Call>, from_worker: bool) {
        if let Some(call) = call {
            self.add(call.at, Event::Arrives { call, from_worker });
        }
    }
}

pub(crate) fn play(traffic: &Traffic, options: &Options) -> Result<Decisions, ConfigError> {
    let clock = ManualClock::new();
    let engine = Engine::<()>::new("simulated", &options.clone().clock(clock.clone()))?;
    let (mut agenda, mut decisions) = (Agenda::default(), Decisions::default());

    let mut arrivals = traffic.calls.iter().copied();
    let (workers, mut rng) = traffic.workers();
    let mut next_of_worker =
        |since| Some(traffic.next_call(since, &mut rng)).filter(|call| call.at < traffic.length);
    agenda.add_call(arrivals.next(), false);
    (0..workers).for_each(|_| agenda.add_call(next_of_worker(0.0), true));
    let ((pool, mut replacements), mut stale) = (traffic.stale_connections(), 0);
    let mut free_at = vec![0.0_f64; traffic.service_workers()];

    while let Some(((now, ..), event)) = agenda.events.pop_first() {
        clock.advance(now - clock.now());
        match event {
            Event::Ends(ticket, outcome) => {
                engine.finish(ticket, outcome.into(), Policy::default(), || None);
            }
            Event::Arrives { mut call, from_worker } => {
                if replacements.first().is_some_and(|&at| at <= call.at) {
                    (stale, _) = (pool, replacements.remove(0));
                }
                let ticket = engine.admit().ok();
                if ticket.is_some() && stale > 0 {
                    (stale, call.takes, call.fate) = (stale - 1, 0.001, Fate::Unlucky);
                }
                // The service works through its queue, even for callers who have left.
                if let Some(free) = ticket.and(free_at.iter_mut().min_by(|a, b| a.total_cmp(b))) {
                    *free = free.max(call.at) + call.takes;
                    call.takes = (*free - call.at).min(traffic.timeout());
                    if call.takes == traffic.timeout() {
                        call.fate = Fate::Doomed;
                    }
                }
                decisions.calls.push((call, ticket.is_some()));
                let end = call.at + ticket.map_or(0.0, |_| call.takes);
                if let Some(ticket) = ticket {
                    let failed = call.fate != Fate::Succeeds;
                    let outcome = if failed { Outcome::Failure } else { Outcome::Success };
                    agenda.add(end, Event::Ends(ticket, outcome));
                }
                let next = if from_worker { next_of_worker(end) } else { arrivals.next() };
                agenda.add_call(next, from_worker);
            }
        }
        engine.dispatch(|pending| {
            let PendingEvent::Changed { transition, .. } = pending else { return };
            let now = now.as_secs_f64().min(traffic.length);
            match decisions.outages.last_mut() {
                Some(outage) if transition.to.is_closed() => outage.end = now,
                _ if transition.from.is_closed() => decisions.outages.push(now..traffic.length),
                _ => {}
            }
        });
    }
    Ok(decisions)
}
