//! Why it opened, the list of breakers, and options. Some of these see the whole process, so the
//! tests take turns.

use std::io::{self, ErrorKind};
use std::sync::{Mutex, MutexGuard, mpsc};
use std::time::Duration;

use caudao::{
    Breaker, CallError, Code, Coded, Limit, ManualClock, Options, Registry, Setting, State,
};

const SECOND: Duration = Duration::from_secs(1);

fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

#[derive(Debug, thiserror::Error)]
#[error("password hunter2 refused")]
struct DbError;

impl Coded for DbError {
    fn error_code(&self) -> Option<Code<'_>> {
        Some(Code::SqlState("08006"))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("loading hunter2")]
struct Loading<E>(#[source] E);

#[test]
fn the_event_the_stats_and_a_rejection_say_why() {
    let (_turn, clock, (send, events)) = (turn(), ManualClock::new(), mpsc::channel());
    caudao::register::<DbError>();
    let breaker = Breaker::builder("postgres").clock(clock.clone()).build().unwrap();
    breaker.on_state_change(move |event| send.send(event.explanation.clone()).unwrap());
    for _ in 0..5 {
        clock.advance(SECOND / 2);
        let _ = breaker.call(|| Err::<(), _>(DbError));
    }

    let (rejected, stats) = (breaker.acquire().unwrap_err(), breaker.stats());
    assert_eq!(events.try_recv().unwrap(), stats.explanation);
    assert_eq!(rejected.explanation(), stats.explanation.as_deref());
    breaker.reset();
    assert_eq!((events.try_recv().unwrap(), breaker.stats().explanation), (None, None));
    assert_eq!(
        rejected.to_string(),
        "circuit \"postgres\" is open: 5 calls failed in a row over 2 s, \
         the last with DbError (SQLSTATE 08006); retry in 3 s"
    );
}

#[test]
fn a_failure_is_told_by_its_type_and_code_and_never_its_message() {
    fn told<Kind>(error: impl CallError<Kind>) -> String {
        let breaker = Breaker::builder("db").consecutive_failures(1).build().unwrap();
        let _ = breaker.call(|| Err::<(), _>(error));
        breaker.stats().explanation.unwrap().last_failure.as_ref().unwrap().to_string()
    }
    let _turn = turn();
    caudao::register::<DbError>();
    let refused = || io::Error::new(ErrorKind::ConnectionRefused, "hunter2");
    assert_eq!(told(refused()), "io::Error (ConnectionRefused)");
    assert_eq!(told(io::Error::other(DbError)), "io::Error (SQLSTATE 08006)");
    assert_eq!(told(Loading(refused())), "Loading (ConnectionRefused)");
    assert_eq!(told(anyhow::Error::from(DbError).context("hunter2")), "DbError (SQLSTATE 08006)");
    assert_eq!(told(anyhow::anyhow!("hunter2")), "anyhow::Error");
    assert_eq!(told(Box::<dyn std::error::Error>::from("hunter2")), "Box<dyn Error>");
    assert_eq!([told("hunter2"), told("hunter2".to_owned())], ["&str", "String"]);
    #[cfg(feature = "tonic")]
    assert_eq!(told(tonic::Status::unavailable("hunter2")), "Status (gRPC UNAVAILABLE)");
}

#[cfg(feature = "tracing")]
#[test]
fn tracing_has_the_evidence_as_fields() {
    let (_turn, log) = (turn(), tempfile::NamedTempFile::new().unwrap());
    let subscriber = tracing_subscriber::fmt().with_writer(log.reopen().unwrap()).without_time();
    let subscriber = subscriber.with_max_level(tracing::Level::DEBUG).finish();
    tracing::subscriber::with_default(subscriber, || {
        let breaker = Breaker::builder("db").consecutive_failures(1).clock(ManualClock::new());
        let breaker = breaker.build().unwrap();
        for _ in 0..2 {
            let _ = breaker.call(|| Err::<(), _>(io::Error::new(ErrorKind::TimedOut, "hunter2")));
        }
    });

    let why = "1 call failed, the last with io::Error (TimedOut)";
    let fields = "breaker=\"db\" from_state=\"closed\" to_state=\"open\" \
        reason=\"consecutive_failures\" shadow=false retry_after=3.0 rule=\"consecutive_failures\" \
        failures=1 calls=1 lasted=0.0 failed_probes=0 error_type=\"io::Error\" code=\"TimedOut\" \
        processes=1";
    let prefixed = fields.replace(' ', " caudao.");
    assert_eq!(
        Vec::from_iter(std::fs::read_to_string(log).unwrap().lines().map(str::trim)),
        [
            format!("WARN caudao: circuit \"db\" opened: {why}; next probe in 3 s {fields}"),
            format!("DEBUG caudao::span: caudao.state_change caudao.{prefixed}"),
            format!(
                "DEBUG caudao::span: caudao.rejected caudao.breaker=\"db\" caudao.reason=\"open\" \
                 caudao.explanation=\"{why}\""
            ),
        ]
    );
}

#[test]
fn the_list_has_every_live_breaker_and_keeps_none_alive() {
    let _turn = turn();
    let names = || Vec::from_iter(caudao::breakers().iter().map(|it| it.name().to_owned()));
    let alone = Breaker::builder("alone").build().unwrap();
    let registry = Registry::with_max_size(1, Options::new()).unwrap();
    registry.get("evicted").unwrap();
    registry.get("kept").unwrap().trip();
    assert_eq!(names(), ["alone", "kept"]);

    let health = caudao::health();
    assert_eq!((health.healthy, health.total, health.open), (false, 2, 1));
    assert_eq!(health.breakers[0].name, "kept");
    drop(registry);
    assert!(caudao::health().healthy);
    drop(alone);
    assert!(names().is_empty());
}

#[test]
fn reset_all_makes_every_breaker_new() {
    let (_turn, registry) = (turn(), Registry::default());
    let both = [Breaker::builder("db").build().unwrap(), registry.get("api").unwrap()];
    (0..6).for_each(|_| both.iter().for_each(|it| drop(it.call(|| Err::<(), _>("down")))));
    assert!(both.iter().all(|it| it.state() == State::Open));

    caudao::testing::reset_all();
    let new = Breaker::builder("new").build().unwrap().stats();
    assert!(both.iter().all(|it| it.stats() == new));
}

#[test]
fn a_registry_s_overrides_outlast_a_change_and_a_mistake_changes_nothing() {
    let _turn = turn();
    let slow = Options::new().open_for(9 * SECOND);
    let registry =
        Registry::default().with_overrides([("old", slow.clone()), ("new", slow)]).unwrap();
    let read = |key| ["open_for", "probes"].map(|it| registry.get(key).unwrap().options().get(it));
    assert_eq!(read("old")[0], Some(Setting::Duration(9 * SECOND)));
    registry.get("plain").unwrap().trip();

    registry.reconfigure(&Options::new().open_for(SECOND).probes(2)).unwrap();
    let error =
        registry.reconfigure(&Options::new().max_open_for(2 * SECOND).probes(7)).unwrap_err();
    assert!(error.to_string().starts_with("for the key \"new\""), "{error}");
    for (key, seconds) in [("old", 9), ("new", 9), ("plain", 1), ("later", 1)] {
        assert_eq!(read(key), [Setting::Duration(seconds * SECOND), Setting::Count(2)].map(Some));
    }
    assert_eq!(registry.get("plain").unwrap().stats().opened, 1);
    assert!(Registry::default().with_overrides([("a", Options::new().probes(0))]).is_err());
}

#[cfg(feature = "parse")]
#[test]
fn options_that_are_read_back_can_be_printed_and_parsed() {
    let _turn = turn();
    let odd = Duration::new(86_400, 1);
    let given = Options::new().failure_rate(0.25).window(odd).max_concurrent(Limit::Auto);
    let given = given.retry_budget(None).slow_call(Duration::from_nanos(1500)).shadow(true);
    let read_back = |options| Breaker::builder("db").options(options).build().unwrap().options();
    let first = read_back(given);
    assert_eq!(first.get("window"), Some(Setting::Duration(odd)));

    let text = first.iter().map(|(name, value)| (format!("DB_{name}"), value.to_string()));
    let second = read_back(caudao::parse_options(text, "db").unwrap());
    assert_eq!(Vec::from_iter(second.iter()), Vec::from_iter(first.iter()));

    let error = caudao::parse_options([("DB_OPEN_FOR", "30")], "DB").unwrap_err().to_string();
    assert!(error.starts_with("DB_OPEN_FOR") && error.contains("needs a unit"), "{error}");
}

#[cfg(feature = "serde")]
#[test]
fn a_file_s_numbers_are_read_back_as_what_they_mean() {
    let options: Options = toml::from_str("open_for = 2\nwindow = 0.5\nfailure_rate = 1").unwrap();
    assert_eq!(
        ["open_for", "window", "failure_rate"].map(|name| options.get(name).unwrap()),
        [Setting::Duration(2 * SECOND), Setting::Duration(SECOND / 2), Setting::Share(1.0)]
    );
}
