use std::time::Duration;

use caudao::host::facts::{FOUND_FAILURE, MATCHED_FAILURE_ON, THREW, TIMED_OUT};
use caudao::host::lookup::*;
use caudao::host::{
    Command, Dialect, Engine, PendingEvent, Policy, Ticket, Value, hidden_error_line,
};
use caudao::{Failure, ManualClock, Options, State};

struct Service {
    engine: Engine<u8>,
    clock: ManualClock,
}

impl Service {
    fn new(options: Options) -> Self {
        let clock = ManualClock::new();
        Self { engine: Engine::new("postgres", &options.clock(clock.clone())).unwrap(), clock }
    }

    fn learnt() -> Self {
        let service = Self::new(Options::new());
        for _ in 0..120 {
            service.succeed();
            service.wait(100);
        }
        service
    }

    fn wait(&self, millis: u64) {
        self.clock.advance(Duration::from_millis(millis));
    }

    fn succeed(&self) {
        self.engine.succeed(self.engine.admit().unwrap());
    }

    fn end(&self, ticket: Ticket, sqlstate: &str) {
        self.engine.finish(ticket, THREW.into(), Policy::default(), || {
            let failure = Failure::new("OperationalError", SQLSTATE_CODE, sqlstate, 0);
            self.engine.describe_failure(&failure);
            Some(0)
        });
    }

    fn fail(&self) {
        self.end(self.engine.admit().unwrap(), "08006");
    }

    fn log(&self) -> Vec<String> {
        let mut lines = Vec::new();
        self.engine.state();
        self.engine.dispatch(|event| lines.extend(event.log_line("postgres").map(|line| line.1)));
        lines
    }

    fn why(&self) -> String {
        self.engine.stats().explanation.unwrap().to_string()
    }
}

#[test]
fn failures_that_went_on() {
    let service = Service::learnt();
    while service.engine.state() == State::Closed {
        service.wait(50);
        service.fail();
    }
    let why =
        "31 calls failed in a row over 1.5 s, the last with OperationalError (SQLSTATE 08006)";
    let log = format!("circuit \"postgres\" opened: {why}; next probe in 0.3 s");
    assert_eq!(service.log(), [log]);
    assert_eq!(service.why(), why);
    let rejection = service.engine.admit().unwrap_err();
    assert_eq!(
        rejection.message("postgres", service.engine.explanation().as_deref()),
        format!("circuit \"postgres\" is open: {why}; retry in 0.3 s")
    );
}

#[test]
fn failed_probes_are_added_and_closing_forgets_it_all() {
    let service = Service::new(Options::new().consecutive_failures(2));
    service.fail();
    service.wait(40);
    service.fail();
    for _ in 0..2 {
        service.wait(3000);
        service.end(service.engine.admit().unwrap(), "57P03");
    }
    assert_eq!(
        service.why(),
        "2 calls failed in a row over 40 ms, and 2 probes have failed since, \
         the last with OperationalError (SQLSTATE 57P03)"
    );
    service.wait(3000);
    service.succeed();
    assert_eq!(service.engine.explanation(), None);
    for _ in 0..2 {
        let ticket = service.engine.admit().unwrap();
        service.engine.finish(ticket, THREW.into(), Policy::default(), || None);
    }
    assert_eq!(service.why(), "2 calls failed in a row");
}

#[test]
fn a_new_breaker_that_opens_by_time_still_knows_its_last_failure() {
    let service = Service::new(Options::new());
    let calls = Vec::from_iter((0..20).map(|_| service.engine.admit().unwrap()));
    calls[..5].iter().for_each(|&ticket| service.end(ticket, "08006"));
    assert!(service.log().is_empty());
    service.wait(1000);
    assert_eq!(
        service.log(),
        ["circuit \"postgres\" opened: 5 calls failed in a row over 1 s, \
          the last with OperationalError (SQLSTATE 08006); next probe in 3 s"]
    );
}

#[test]
fn hangs_are_not_blamed_on_an_old_error() {
    let service = Service::learnt();
    service.fail();
    service.succeed();
    while service.engine.admit().is_ok() {
        service.wait(100);
    }
    assert_eq!(service.why(), "14 calls in a row got no answer over 1.4 s");

    let service = Service::learnt();
    for call in 1.. {
        let Ok(ticket) = service.engine.admit() else { break };
        if call % 5 == 0 {
            service.engine.succeed(ticket);
        }
        service.wait(100);
    }
    let why = service.engine.explanation().unwrap();
    assert!(why.failures < why.calls && why.to_string().contains("got no answer"), "{why}");
}

#[test]
fn a_lone_caller_s_hang_is_timed_from_its_first_call() {
    let service = Service::learnt();
    service.succeed();
    while let Ok(ticket) = service.engine.admit() {
        service.wait(2000);
        service.end(ticket, "57014");
    }
    assert!(
        service.why().starts_with("5 calls in a row got no answer over 10 s,"),
        "{}",
        service.why()
    );
}

#[test]
fn the_other_rules() {
    let service = Service::new(Options::new().failure_rate(0.5).min_calls(4));
    (0..2).for_each(|_| service.succeed());
    (0..2).for_each(|_| service.fail());
    assert!(service.why().starts_with("2 of the last 4 calls failed over 10 s, the last with"));

    let slow = Options::new().consecutive_failures(1).slow_call(Duration::from_secs(2));
    let service = Service::new(slow.shadow(true));
    service.engine.admit().unwrap();
    service.wait(2000);
    assert_eq!(
        service.log(),
        ["shadow circuit \"postgres\" opened, but rejects nothing: 1 call failed, \
          the last with SlowCall; next probe in 3 s"]
    );
    service.engine.command(Command::Trip);
    assert_eq!(service.why(), "it was opened by hand");
    service.engine.restore_state(&service.engine.export_state()).unwrap();
    assert_eq!(service.why(), "it was open in the state that was restored");
}

#[test]
fn a_host_may_describe_failures_as_it_takes_their_events() {
    let service = Service::new(Options::new().consecutive_failures(1));
    let engine = &service.engine;
    for status in [1, 2] {
        engine.finish(engine.admit().unwrap(), THREW.into(), Policy::default(), || Some(status));
        service.wait(3000);
    }
    let mut statuses = Vec::new();
    assert!(engine.begin_dispatch());
    loop {
        if let Some(cause) = engine.next_cause() {
            engine.describe_failure(&Failure::new("", NO_CODE, "", 500 + u16::from(cause)));
        }
        let Some(PendingEvent::Changed { transition, .. }) = engine.next_event() else { break };
        let fields = transition.fields("postgres", Dialect::JavaScript);
        if fields.contains(&("toState".to_owned(), Value::Text("open".to_owned()))) {
            statuses.extend(fields.into_iter().filter(|it| it.0 == "status").map(|it| it.1));
        }
    }
    assert_eq!(statuses, [Value::Int(501), Value::Int(502)]);
    assert!(service.why().ends_with("1 probe has failed since, the last with HTTP 502"));
}

#[test]
fn only_codes_are_repeated() {
    let cases = [
        (GRPC_CODE, "14", 0, "E (gRPC UNAVAILABLE)"),
        (GRPC_CODE, "hunter2", 0, "E"),
        (MYSQL_CODE, "2013", 0, "E (MySQL 2013)"),
        (MYSQL_CODE, "hunter2", 0, "E"),
        (SQLITE_CODE, "SQLITE_IOERR", 0, "E (SQLite SQLITE_IOERR)"),
        (SQLITE_CODE, "hunter2", 0, "E"),
        (SQLSTATE_CODE, "HUNTER2", 0, "E"),
        (REDIS_CODE, "-LOADING hunter2", 0, "E (Redis LOADING)"),
        (REDIS_CODE, "hunter2 refused", 0, "E"),
        (AWS_CODE, "InternalError", 500, "E (AWS InternalError, HTTP 500)"),
        (AWS_CODE, "https://u:hunter2@s3", 0, "E"),
        (JAVASCRIPT_CODE, "ECONNREFUSED", 0, "E (ECONNREFUSED)"),
        (JAVASCRIPT_CODE, "token=hunter2", 0, "E"),
        (JAVASCRIPT_CODE, "", 0, "E"),
        (MESSAGE_CODE, "HUNTER", 503, "E (HTTP 503)"),
    ];
    for (family, code, status, text) in cases {
        assert_eq!(Failure::new("E", family, code, status).to_string(), text);
    }
    let odd = Failure::new("Prüfung\n\u{1b}[2J\u{202e}", NO_CODE, "", 0);
    assert_eq!(odd.to_string(), "Prüfung??[2J?");
    assert_eq!(Failure::new(&"x".repeat(9999), NO_CODE, "", 0).to_string().len(), 100);
}

#[test]
fn a_fallback_logs_each_unrecognised_type_once() {
    for known in [0, THREW | FOUND_FAILURE, THREW | TIMED_OUT, THREW | MATCHED_FAILURE_ON] {
        assert_eq!(hidden_error_line("db", known, "KeyError"), None);
    }
    assert!(hidden_error_line("db", THREW, "KeyError").unwrap().contains("for KeyError,"));
    assert!(hidden_error_line("db", THREW, "TypeError").is_some());
    assert_eq!(hidden_error_line("other", THREW, "KeyError"), None);
    caudao::host::forget_hidden_errors();
    assert!(hidden_error_line("db", THREW, "KeyError").is_some());
}
