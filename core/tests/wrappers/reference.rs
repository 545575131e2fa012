//! A host that does exactly what the protocol says, on the scripted work of `tests/calls`. It checks
//! that those cases follow from the core, and gives the answers to random ones.

use std::time::Duration;

use caudao::host::facts::*;
use caudao::host::lookup::{NO_CODE, code_flags};
use caudao::host::{Command, Engine, Facts, PendingEvent, Policy, Step};
use caudao::{ManualClock, Options, State, Stats};
use serde_json::{Value, json};

pub struct Reference {
    engine: Engine<()>,
    clock: ManualClock,
    hooks: Value,
    /// Each one's name, what it does, and a number that tells it from an earlier one of that name.
    listeners: Vec<(String, String, usize)>,
    added: usize,
    heard: Vec<String>,
}

/// The fields that an `expect` step can name.
pub fn expectation(stats: &Stats) -> Value {
    json!({
        "do": "expect", "state": stats.state, "streak": stats.streak, "rejected": stats.rejected,
        "successes": stats.successes, "failures": stats.failures, "ignored": stats.ignored,
        "retry_after": stats.retry_after.map(|left| left.as_secs_f64()),
    })
}

pub fn split(text: &str) -> (&str, &str) {
    text.split_once(':').unwrap_or((text, ""))
}

impl Reference {
    pub fn new(case: &Value) -> Self {
        let clock = ManualClock::new();
        let options: Options = serde_json::from_value(case["options"].clone()).unwrap();
        let engine = Engine::new("service", &options.clock(clock.clone())).unwrap();
        let (listeners, added, heard) = Default::default();
        Self { engine, clock, hooks: case["hooks"].clone(), listeners, added, heard }
    }

    /// Gives the step with what came of it filled in, and only the attempts that ran.
    pub fn run(&mut self, step: &Value) -> Value {
        let mut step = step.clone();
        let text = |field: &str| step[field].as_str().unwrap_or_default().to_owned();
        let (kind, listener, then) = (text("do"), text("listener"), text("then"));
        match &*kind {
            "call" => step["gives"] = self.call(&mut step).into(),
            "stream" => step["gives"] = self.stream(&step).into(),
            "listen" => {
                self.engine.state();
                self.dispatch();
                self.listen(&listener, &then);
            }
            "unlisten" => self.listeners.retain(|it| it.0 != listener),
            "heard" => step["events"] = std::mem::take(&mut self.heard).into(),
            "trip" => self.engine.command(Command::Trip),
            "reset" => self.engine.command(Command::Reset),
            "advance" => {
                self.clock.advance(Duration::from_secs_f64(step["seconds"].as_f64().unwrap()))
            }
            _ => step = expectation(&self.engine.stats()),
        }
        self.dispatch();
        step
    }

    fn call(&mut self, step: &mut Value) -> String {
        let retries = step["retries"].as_u64().unwrap_or(0) as u32;
        let deadline = step["deadline"].as_f64().map(Duration::from_secs_f64);
        let policy = Policy { retries, retry_delay: Some(Duration::ZERO), deadline, timeout: None };
        let expiry = if step["timeout"] == true { TIMED_OUT } else { OUT_OF_TIME };
        let attempts = step["attempts"].as_array_mut().unwrap();
        let (mut gives, mut ran) = ("rejection".to_owned(), 0);
        let mut next = Step::Retry(Duration::ZERO);
        while let Step::Retry(_) = next {
            let admitted = self.engine.admit();
            self.dispatch();
            let Ok(ticket) = admitted else { break };
            let facts;
            (gives, facts) = self.attempt(attempts[ran].as_str().unwrap(), expiry);
            next =
                self.engine.finish(ticket, Facts { retried: ran as u32, ..facts }, policy, || None);
            self.dispatch();
            ran += 1;
        }
        attempts.truncate(ran);
        if next != Step::Deliver && step["fallback"] == true {
            format!("fallback:{gives}")
        } else {
            gives
        }
    }

    fn attempt(&self, script: &str, expiry: u32) -> (String, Facts) {
        let rejected = THREW | REJECTED_INSIDE;
        match split(script) {
            ("returns", tag) => {
                let flags = self.ask("failure_on_result", tag, MATCHED_FAILURE_ON_RESULT, 0);
                (format!("value:{tag}"), flags.into())
            }
            ("throws", tag) => self.threw(tag, THREW),
            ("rejected", "0") => ("rejection".into(), rejected.into()),
            ("rejected", depth) if depth.parse::<u32>().unwrap() < MOST_CAUSES => {
                self.threw("outer", rejected)
            }
            ("group", tags) if tags.split(',').all(|tag| tag == "rejected") => {
                self.threw("outer", rejected)
            }
            ("rejected" | "group", _) => self.threw("outer", THREW),
            ("rejected by self", _) => {
                self.engine.admit().unwrap_err();
                ("rejection".into(), (rejected | REJECTED_BY_SELF).into())
            }
            ("cancelled", seconds) => {
                let waited = Duration::from_secs_f64(seconds.parse().unwrap());
                self.clock.advance(waited);
                ("cancellation".into(), Facts { waited, ..(THREW | CANCELLED).into() })
            }
            _ => ("timeout".into(), expiry.into()),
        }
    }

    fn ask(&self, hook: &str, tag: &str, matched: u32, missed: u32) -> u32 {
        match self.hooks[hook].as_array() {
            None => 0,
            Some(_) if tag == "poison" => PREDICATE_THREW,
            Some(tags) if tags.contains(&tag.into()) => matched,
            Some(_) => missed,
        }
    }

    fn threw(&self, tag: &str, mut flags: u32) -> (String, Facts) {
        if flags & SKIPS_FILTERS == 0 {
            let answers =
                FILTERS.map(|(name, matched, missed)| self.ask(name, tag, matched, missed));
            flags |= answers.into_iter().find(|&answer| answer != 0).unwrap_or(0);
        }
        if flags & SKIPS_HINT == 0 {
            for status in tag.split('<').filter_map(|link| link.parse().ok()) {
                flags |= code_flags(NO_CODE, "", status, false);
            }
        }
        let hint = self.hooks["retry_after"].as_f64().filter(|_| flags & SKIPS_HINT == 0);
        let hint = Duration::from_secs_f64(hint.unwrap_or(0.0));
        (format!("error:{tag}"), Facts { hint, ..flags.into() })
    }

    fn stream(&mut self, step: &Value) -> String {
        let admitted = self.engine.admit();
        self.dispatch();
        let (gives, next) = admitted.map_or(("rejection".into(), Step::FallBack), |mut ticket| {
            if step["items"] != 0 {
                ticket = self.engine.answered(ticket);
                self.dispatch();
            }
            let (gives, facts) = match split(step["then"].as_str().unwrap()) {
                ("throws", tag) => self.threw(tag, THREW),
                ("is thrown into", _) => ("error:reader".into(), ABANDONED.into()),
                (end, _) => (
                    format!("items:{}", step["items"]),
                    (ABANDONED * u32::from(end != "ends")).into(),
                ),
            };
            (gives, self.engine.finish(ticket, facts, Policy::default(), || None))
        });
        if next != Step::Deliver && step["fallback"] == true {
            format!("fallback:{gives}")
        } else {
            gives
        }
    }

    pub fn is_listening(&self, name: &str) -> bool {
        self.listeners.iter().any(|it| it.0 == name)
    }

    fn listen(&mut self, name: &str, then: &str) {
        self.added += 1;
        self.listeners.push((name.into(), then.into(), self.added));
    }

    fn dispatch(&mut self) {
        let is_mine = self.engine.begin_dispatch();
        while is_mine && let Some(event) = self.engine.next_event() {
            let PendingEvent::Changed { transition, .. } = event else { continue };
            for listener in self.listeners.clone() {
                if !self.listeners.contains(&listener) {
                    continue;
                }
                self.heard.push(format!("{}:{}", listener.0, transition.to));
                match split(&listener.1) {
                    ("removes", other) => self.listeners.retain(|it| it.0 != other),
                    ("adds", other) if !self.is_listening(other) => self.listen(other, ""),
                    ("resets", _) if transition.to == State::Open => {
                        self.engine.command(Command::Reset)
                    }
                    _ => {}
                }
            }
        }
    }
}
