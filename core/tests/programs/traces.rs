//! Writes random traces as scenarios, with Rust's decisions as what the other languages must match.
//!
//! Usage: `traces FOLDER COUNT`. As many cases for running a call go into `FOLDER-calls`.

mod call_traces;

use std::pin::Pin;
use std::sync::mpsc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use caudao::{Breaker, ManualClock, Options, Outcome, OwnedPermit, Rejected};
use fastrand::Rng;
use serde_json::{Value, json};

const STEPS: usize = 40;
const PER_FILE: usize = 2000;

/// In eighths of a second, which every language's unit holds exactly.
fn span(rng: &mut Rng, most: u32) -> f64 {
    f64::from(rng.u32(1..=most)) / 8.0
}

/// Half the breakers are made with no options, so that they leave everything to the default rule.
fn first_options(rng: &mut Rng) -> Value {
    if rng.bool() { json!({}) } else { random_options(rng) }
}

/// Every option, so that it is valid on top of any earlier set.
fn random_options(rng: &mut Rng) -> Value {
    let maybe = |rng: &mut Rng, odds: u32, value: Value| {
        if rng.u32(..odds) == 0 { value } else { Value::Null }
    };
    let (rated, adaptive) = (rng.bool(), rng.u8(..5) == 0);
    let open_for = span(rng, 10);
    let longest = json!(open_for + span(rng, 40));
    let [streak, most] = [5, 4].map(|most| json!(rng.u32(1..=most)));
    let [slow_call, ramp_up, patience] = [12, 30, 8].map(|most| json!(span(rng, most)));
    let mut options = json!({
        "adaptive": adaptive,
        "consecutive_failures": maybe(rng, if rated || adaptive { 2 } else { 1 }, streak),
        "failure_rate": rated.then(|| f64::from(rng.u32(1..=10)) / 10.0),
        "slow_call": maybe(rng, 4, slow_call),
        "cancel_counts_after": if rng.u8(..4) > 0 { patience } else { Value::Null },
        "open_for": open_for,
        "max_open_for": maybe(rng, 2, longest),
        "max_retry_after": span(rng, 20),
        "probes": rng.u32(1..=3),
        "probe_timeout": span(rng, 10),
        "ramp_up": maybe(rng, 4, ramp_up),
        "max_concurrent": maybe(rng, 4, most),
        "shadow": rng.u8(..8) == 0,
    });
    if rated {
        let least = rng.u32(1..=6);
        options["min_calls"] = least.into();
        match rng.bool() {
            true => options["window"] = span(rng, 45).into(),
            false => options["window_calls"] = rng.u32(least..=12).into(),
        }
    }
    options
}

fn parsed(options: &Value) -> Options {
    serde_json::from_value(options.clone()).unwrap()
}

type WaitingCall = Pin<Box<dyn Future<Output = Result<(), caudao::Error<()>>>>>;

fn rejection(rejected: &Rejected) -> Value {
    let retry_after = rejected.retry_after().map(|left| left.as_secs_f64());
    json!({ "do": "rejected", "reason": rejected.reason(), "retry_after": retry_after })
}

struct Trace {
    rng: Rng,
    clock: ManualClock,
    breaker: Breaker,
    events: mpsc::Receiver<Value>,
    permits: Vec<(String, OwnedPermit)>,
    waiting: Vec<(String, WaitingCall)>,
    steps: Vec<Value>,
    /// Kotlin and Swift have a default `cancel_counts_after` of their own, so their traces cancel
    /// only where it is given.
    is_for_mobile: bool,
    has_default_options: bool,
}

fn listened_to(options: &Value, clock: &ManualClock) -> (Breaker, mpsc::Receiver<Value>) {
    let breaker =
        Breaker::builder("service").options(parsed(options)).clock(clock.clone()).build().unwrap();
    let (send, events) = mpsc::channel();
    breaker.on_state_change(move |event| {
        let _ = send.send(json!({ "from": event.from, "to": event.to, "reason": event.reason }));
    });
    (breaker, events)
}

impl Trace {
    fn step(&mut self, failure_share: f64) -> Value {
        let fails = self.rng.f64() < failure_share;
        let may_cancel = !(self.is_for_mobile && self.has_default_options);
        match self.rng.u32(..114) {
            108.. => self.spell(failure_share),
            100..104 if may_cancel && !self.waiting.is_empty() => {
                let (name, _) = self.waiting.swap_remove(self.rng.usize(..self.waiting.len()));
                json!({ "do": "cancel", "permit": name })
            }
            100..107 => self.start(),
            // How long a call has waited across two clocks means nothing.
            107 if self.waiting.is_empty() => {
                self.clock = ManualClock::new();
                self.breaker.reconfigure(&Options::new().clock(self.clock.clone())).unwrap();
                json!({ "do": "new_clock" })
            }
            0..26 => self.call(Some(if fails { Outcome::Failure } else { Outcome::Success })),
            26..48 => self.call(None),
            48..70 if !self.permits.is_empty() => self.report(fails),
            48..88 => {
                let seconds = span(&mut self.rng, if fails { 3 } else { 15 });
                self.advance(seconds)
            }
            88..90 => {
                let orders: [(_, fn(&Breaker)); 4] = [
                    ("trip", Breaker::trip),
                    ("reset", Breaker::reset),
                    ("force_open", Breaker::force_open),
                    ("force_closed", Breaker::force_closed),
                ];
                let (name, order) = orders[self.rng.usize(..7) / 2];
                order(&self.breaker);
                json!({ "do": name })
            }
            90..93 => {
                let options = random_options(&mut self.rng);
                self.breaker.reconfigure(&parsed(&options)).unwrap();
                self.has_default_options = false;
                json!({ "do": "reconfigure", "options": options })
            }
            93..95 => self.carry_over(),
            _ => self.look(),
        }
    }

    fn advance(&mut self, seconds: f64) -> Value {
        self.clock.advance(Duration::from_secs_f64(seconds));
        json!({ "do": "advance", "seconds": seconds })
    }

    /// Makes a call that ends at once with this outcome, or else is left in flight.
    fn call(&mut self, outcome: Option<Outcome>) -> Value {
        match (self.breaker.acquire_owned(), outcome) {
            (Err(rejected), _) => rejection(&rejected),
            (Ok(permit), Some(outcome)) => {
                permit.report(outcome);
                let fails = outcome == Outcome::Failure;
                json!({ "do": "calls", "outcome": if fails { "failure" } else { "success" } })
            }
            (Ok(permit), None) => {
                let name = format!("p{}", self.steps.len());
                self.permits.push((name.clone(), permit));
                json!({ "do": "acquire", "permit": name })
            }
        }
    }

    /// Calls that all fail, or all hang, for long enough that the default rule may open.
    fn spell(&mut self, failure_share: f64) -> Value {
        let outcome = (self.rng.f64() < failure_share).then_some(Outcome::Failure);
        for _ in 0..6 {
            let gap = span(&mut self.rng, 4);
            for _ in 0..self.rng.u8(1..=2) {
                let step = self.call(outcome);
                self.steps.push(step);
            }
            let step = self.advance(gap);
            self.steps.push(step);
        }
        self.look()
    }

    /// Enough successes for the default rule to know its service.
    fn learn(&mut self) {
        (0..20).for_each(|_| self.breaker.acquire().unwrap().success());
        self.steps.push(json!({ "do": "calls", "outcome": "success", "times": 20 }));
        let steps = [self.advance(10.0), self.call(Some(Outcome::Success))];
        self.steps.extend(steps);
    }

    /// Begins a call that waits until it is cancelled.
    fn start(&mut self) -> Value {
        let breaker = self.breaker.clone();
        let mut call = Box::pin(async move { breaker.call_async(std::future::pending()).await });
        if let Poll::Ready(Err(caudao::Error::Rejected(rejected))) =
            call.as_mut().poll(&mut Context::from_waker(Waker::noop()))
        {
            return rejection(&rejected);
        }
        let name = format!("p{}", self.steps.len());
        self.waiting.push((name.clone(), call));
        json!({ "do": "start", "permit": name })
    }

    fn report(&mut self, fails: bool) -> Value {
        let (name, mut permit) = self.permits.swap_remove(self.rng.usize(..self.permits.len()));
        let hint = span(&mut self.rng, 30);
        let (outcome, mut step) = match self.rng.u8(..10) {
            0 => {
                permit.answered();
                self.permits.push((name.clone(), permit));
                return json!({ "do": "answered", "permit": name });
            }
            1 => (Outcome::Ignore, json!({ "do": "ignore" })),
            2 => (
                Outcome::RetryAfter(Duration::from_secs_f64(hint)),
                json!({ "do": "failure", "retry_after": hint }),
            ),
            3 => return json!({ "do": "drop", "permit": name }),
            _ if fails => (Outcome::Failure, json!({ "do": "failure" })),
            _ => (Outcome::Success, json!({ "do": "success" })),
        };
        permit.report(outcome);
        step["permit"] = name.into();
        step
    }

    /// Moves to a new breaker, by the language's own export or by Rust's, which must be the same.
    fn carry_over(&mut self) -> Value {
        self.check();
        let (text, options) = (self.breaker.export_state(), first_options(&mut self.rng));
        let (timeless, _) = text.split_once("saved_at_ms").unwrap();
        self.steps.extend([
            json!({ "do": "export", "starts_with": timeless }),
            json!({ "do": "new_breaker", "options": options }),
        ]);
        (self.breaker, self.events) = listened_to(&options, &self.clock);
        self.has_default_options = options == json!({});
        self.breaker.restore_state(&text).unwrap();
        if self.rng.bool() {
            json!({ "do": "restore" })
        } else {
            json!({ "do": "restore", "text": text })
        }
    }

    fn look(&self) -> Value {
        let stats = self.breaker.stats();
        json!({
            "do": "expect", "state": stats.state, "streak": stats.streak,
            "successes": stats.successes, "failures": stats.failures, "ignored": stats.ignored,
            "rejected": stats.rejected, "slow": stats.slow, "opened": stats.opened,
            "window_calls": stats.window_calls, "window_failures": stats.window_failures,
            "retry_after": stats.retry_after.map(|left| left.as_secs_f64()),
            "unhealthy_for": stats.unhealthy_for.as_secs_f64(),
        })
    }

    fn check(&mut self) {
        self.steps.push(self.look());
        self.steps
            .push(json!({ "do": "events", "events": Value::from_iter(self.events.try_iter()) }));
    }
}

fn scenario(seed: u64) -> Value {
    let (mut rng, clock) = (Rng::with_seed(seed), ManualClock::new());
    let (options, failure_share) = (first_options(&mut rng), rng.f64());
    let (breaker, events) = listened_to(&options, &clock);
    let (permits, waiting, steps) = Default::default();
    let (is_for_mobile, has_default_options) = (rng.u8(..4) > 0, options == json!({}));
    let mut trace = Trace {
        rng,
        clock,
        breaker,
        events,
        permits,
        waiting,
        steps,
        is_for_mobile,
        has_default_options,
    };
    if trace.rng.u8(..4) > 0 {
        trace.learn();
    }
    for _ in 0..STEPS {
        let step = trace.step(failure_share);
        trace.steps.push(step);
    }
    trace.check();
    let mut scenario = json!({ "name": format!("trace {seed}"), "style": seed, "options": options, "steps": trace.steps });
    if !is_for_mobile {
        scenario["only"] = json!(["rust", "python", "node", "c"]);
    }
    scenario
}

fn main() {
    let [folder, count] = [1, 2].map(|index| std::env::args().nth(index).expect("FOLDER COUNT"));
    let seeds = Vec::from_iter(0..count.parse().unwrap());
    let calls = format!("{folder}-calls");
    for (folder, make) in [(folder, scenario as fn(u64) -> Value), (calls, call_traces::case)] {
        std::fs::create_dir_all(&folder).unwrap();
        for seeds in seeds.chunks(PER_FILE) {
            let traces = Value::from_iter(seeds.iter().copied().map(make));
            std::fs::write(format!("{folder}/traces-{}.json", seeds[0]), traces.to_string())
                .unwrap();
        }
    }
}
