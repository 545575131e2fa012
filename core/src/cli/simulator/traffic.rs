//! One seeded run of an incident: when calls arrive, and what comes of them. Times are in seconds.

use std::f64::consts::TAU;
use std::ops::Range;

use fastrand::Rng;

use super::Incident;

const HEALTHY_BEFORE: f64 = 30.0;
/// Longer than any baseline's open period, so that each has the time to close.
const HEALTHY_AFTER: f64 = 90.0;
/// How often the incidents that recur do so.
const CYCLE: f64 = 30.0;
const TIME_TO_REFUSE: f64 = 0.002;
/// Even a healthy service fails now and then.
const BACKGROUND_ERRORS: f64 = 0.001;
/// How long a worker takes between two calls, on average.
const THINKING: f64 = 0.2;
/// The share of its capacity that a service with a queue is offered when all is well.
const USUAL_LOAD: f64 = 0.6;

/// A call, and what would come of it if it were sent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Call {
    pub at: f64,
    pub takes: f64,
    pub fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fate {
    Succeeds,
    /// It fails although the service is up. Neither sending nor rejecting it is wrong.
    Unlucky,
    /// It fails because the service is down.
    Doomed,
}

pub(crate) struct Traffic {
    incident: Incident,
    rate: f64,
    median_latency: f64,
    rng: Rng,
    /// The calls that arrive whatever became of earlier ones, in order. Every contender gets these.
    pub calls: Vec<Call>,
    /// When the service is down or recovering.
    pub troubles: Vec<Range<f64>>,
    pub length: f64,
}

impl Traffic {
    /// The seed picks the shape too: the service's latency, and how long each trouble lasts.
    pub fn new(incident: Incident, rate: u32, seed: u64) -> Self {
        use Incident::*;
        let mut rng = Rng::with_seed(seed);
        let mut between = |least: f64, most: f64| least + rng.f64() * (most - least);
        let median_latency =
            between(0.01, 0.1) * if incident == LanguageModel { 60.0 } else { 1.0 };
        let (count, least, most) = match incident {
            Blip => (1, 2.0, 2.0),
            Crash | Hang => (1, 20.0, 40.0),
            LongHang | CachedHang => (1, 40.0, 80.0),
            Workers => (1, 90.0, 150.0),
            Outage => (1, 180.0, 360.0),
            Flapping => (6, 3.0, 9.0),
            SlowRecovery => (1, 30.0, 60.0),
            Overload => (1, 60.0, 60.0),
            _ => (0, 0.0, 0.0),
        };
        let mut start = HEALTHY_BEFORE;
        let next_trouble = |_| {
            let trouble = start..start + between(least, most);
            start = trouble.end + between(least, most);
            trouble
        };
        let troubles = Vec::from_iter((0..count).map(next_trouble));
        let length = troubles.last().map_or(150.0, |last| last.end) + HEALTHY_AFTER;
        let (rate, calls) = (rate.into(), Vec::new());
        let mut traffic =
            Self { incident, rate, median_latency, rng: rng.clone(), calls, troubles, length };
        traffic.calls = traffic.arrivals(&mut rng);
        traffic
    }

    /// The callers that make their next call only after their last has ended, and their dice.
    pub fn workers(&self) -> (usize, Rng) {
        let count = (self.rate * (THINKING + self.median_latency)).ceil() as usize;
        (if self.incident == Incident::Workers { count } else { 0 }, self.rng.clone())
    }

    /// The call of a worker that is free from the moment `since`.
    pub fn next_call(&self, since: f64, rng: &mut Rng) -> Call {
        self.answer(since + THINKING * exponential(rng), rng)
    }

    /// When the client gives up.
    pub fn timeout(&self) -> f64 {
        match self.incident {
            Incident::LanguageModel => 600.0,
            Incident::LongHang => 30.0,
            Incident::CachedHang | Incident::Workers => 10.0,
            Incident::Overload => 20.0 * self.service_time(),
            _ => 1.0,
        }
    }

    /// How many calls the service works on at once, if it has a queue.
    pub fn service_workers(&self) -> usize {
        let count = (self.rate / USUAL_LOAD * self.median_latency).ceil() as usize;
        if self.incident == Incident::Overload { count } else { 0 }
    }

    fn service_time(&self) -> f64 {
        self.service_workers() as f64 * USUAL_LOAD / self.rate
    }

    /// How many calls fail at once from each of these moments on. A rejection uses up none.
    pub fn stale_connections(&self) -> (u32, Vec<f64>) {
        let pool = (self.rate / 2.0).clamp(2.0, 50.0) as u32;
        (pool, self.cycles().filter(|_| self.incident == Incident::StalePool).collect())
    }

    fn cycles(&self) -> impl Iterator<Item = f64> {
        (1..).map(|cycle| CYCLE * f64::from(cycle)).take_while(|&at| at < self.length)
    }

    fn arrivals(&self, rng: &mut Rng) -> Vec<Call> {
        let mut calls = Vec::new();
        let mut at = exponential(rng) / self.rate;
        while at < self.length && self.incident != Incident::Workers {
            let sent_at = match self.incident {
                Incident::FanOut => at - at % 2.0,
                Incident::PausedCaller if at > CYCLE => at + (2.0 - at % CYCLE).max(0.0),
                _ => at,
            };
            calls.push(self.answer(sent_at, rng));
            let is_crowded = self.incident == Incident::Overload && self.share_down(at) > 0.0;
            at += exponential(rng) / self.rate * if is_crowded { USUAL_LOAD / 2.0 } else { 1.0 };
        }
        let extra = match self.incident {
            Incident::PoisonMessage => Some((0.015, 0.005, Fate::Unlucky)),
            Incident::Reports => Some((0.5, 8.0, Fate::Succeeds)),
            _ => None,
        };
        if let Some((gap, takes, fate)) = extra {
            let six =
                |start| (0..6).map(move |n| Call { at: start + gap * f64::from(n), takes, fate });
            calls.extend(self.cycles().flat_map(six));
        }
        calls.sort_by(|a, b| a.at.total_cmp(&b.at));
        calls
    }

    fn answer(&self, at: f64, rng: &mut Rng) -> Call {
        use Incident::*;
        if self.incident == Overload {
            return Call {
                at,
                takes: self.service_time() * (0.5 + rng.f64()),
                fate: Fate::Succeeds,
            };
        }
        let for_a_minute =
            |share| if (30.0..90.0).contains(&at) { share } else { BACKGROUND_ERRORS };
        let errors = match self.incident {
            Errors5 => 0.05,
            FanOut => 0.1,
            Errors20 => 0.2,
            DeadBackend => for_a_minute(1.0 / 3.0),
            LoadShedding => for_a_minute(0.75),
            _ => BACKGROUND_ERRORS,
        };
        let spread = if matches!(self.incident, LongTail | LanguageModel) { 1.0 } else { 0.3 };
        let mut latency = self.median_latency * (spread * normal(rng)).exp();
        if self.incident == ColdCache && at % CYCLE > 20.0 {
            latency = (20.0 * latency).min(0.8);
        }
        let cycle_left = CYCLE - at % CYCLE;
        let (takes, fate) = if rng.f64() < self.share_down(at) {
            let is_refused = matches!(self.incident, Blip | Crash | Flapping | SlowRecovery);
            (if is_refused { TIME_TO_REFUSE } else { self.timeout() }, Fate::Doomed)
        } else if latency >= self.timeout() {
            (self.timeout(), Fate::Unlucky)
        } else if rng.f64() < errors {
            // An error comes back sooner than an answer, which is harder on a breaker.
            (latency / 4.0, Fate::Unlucky)
        } else {
            match self.incident {
                DroppedConnection if latency > cycle_left => (cycle_left, Fate::Unlucky),
                PausedCaller if latency > cycle_left => (cycle_left + 2.0, Fate::Unlucky),
                _ => (latency, Fate::Succeeds),
            }
        };
        Call { at, takes, fate }
    }

    fn share_down(&self, at: f64) -> f64 {
        match (self.troubles.iter().find(|trouble| trouble.contains(&at)), self.incident) {
            (None, _) => 0.0,
            // Dead for the first third.
            (Some(trouble), Incident::SlowRecovery) => {
                1.5 * (trouble.end - at) / (trouble.end - trouble.start)
            }
            (Some(_), Incident::CachedHang) => 0.8,
            (Some(_), _) => 1.0,
        }
    }
}

fn exponential(rng: &mut Rng) -> f64 {
    -(1.0 - rng.f64()).ln()
}

fn normal(rng: &mut Rng) -> f64 {
    (2.0 * exponential(rng)).sqrt() * (TAU * rng.f64()).cos()
}
