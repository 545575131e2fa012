use std::time::Duration;

use caudao::Options;
use caudao::host::{Dialect, Engine, RegistryOptions, Value, parse_options};

fn parse(entries: &[(&str, &str)], prefix: &str) -> Result<Options, String> {
    let entries = entries.iter().map(|&(key, text)| (key, Value::Text(text.to_owned())));
    parse_options(Dialect::Seconds, entries, prefix).map_err(|error| error.to_string())
}

fn options(line: &str) -> Options {
    parse(&Vec::from_iter(line.split(' ').filter_map(|it| it.split_once('='))), "").unwrap()
}

fn read_back(options: &Options) -> Vec<(String, Value)> {
    Engine::<()>::new("db", options).unwrap().options(Dialect::Seconds)
}

#[test]
fn values_as_people_type_them() {
    let seconds = |seconds| Value::Duration(Duration::from_secs_f64(seconds));
    let cases: [(&str, &[&str], Value); 10] = [
        (
            "open_for",
            &[
                "90s",
                "90 S",
                " 1m 30s\r\n",
                "1.5m",
                "1.5M",
                "PT1M30S",
                "\"90s\"",
                "90\u{a0}s",
                "90 seconds",
            ],
            seconds(90.0),
        ),
        ("slow_call", &["250ms", "250 ms", "0.25s", "'250MS'"], seconds(0.25)),
        ("failure_rate", &["0.5", ".5", "50%", "50 %", "5e-1"], Value::Float(0.5)),
        ("jitter", &["0.7%", "0.007"], Value::Float(0.007)),
        ("probes", &["10", " 10 ", "+10", "10.0", "010"], Value::Int(10)),
        ("max_concurrent", &["auto", "AUTO"], Value::Auto),
        ("shadow", &["true", "TRUE", "Yes", "on", "1"], Value::Bool(true)),
        ("adaptive", &["false", "No", "off", "0"], Value::Bool(false)),
        ("retry_budget", &["off", "None", "null", "false"], Value::None),
        ("adaptive", &["none"], Value::None),
    ];
    for (name, texts, value) in cases {
        for text in texts {
            let parsed = parse(&[(name, text)], "").unwrap();
            assert_eq!(parsed.values(), [(name.to_owned(), value.clone())], "{text:?}");
        }
    }
}

#[test]
fn keys_as_people_type_them() {
    let keys = ["DB_OPEN_FOR", "db.open-for", "db.openFor", "\u{feff}Db_OpenFor ", "DB__OPEN_FOR"];
    for (key, prefix) in keys.into_iter().flat_map(|key| ["DB_", "db", "db."].map(|it| (key, it))) {
        let others = [("DBUS_ADDRESS", "x"), ("PATH", "/bin"), ("é", ""), ("DB_PROBES", " ")];
        let parsed = parse(&[&[(key, "3s")][..], &others].concat(), prefix).unwrap();
        assert_eq!(parsed.values(), options("open_for=3s").values(), "{key} {prefix}");
    }
    assert!(parse(&[("CAUDAO_REDIS_URL", "redis://db")], "CAUDAO_").unwrap().values().is_empty());
    let typed = [("OPEN_FOR", Value::Bool(false)), ("MAX-CONCURRENT", Value::Int(3))];
    assert_eq!(
        parse_options(Dialect::JavaScript, typed, "").unwrap().values(),
        [("openFor".to_owned(), Value::None), ("maxConcurrent".to_owned(), Value::Int(3))]
    );
}

#[cfg(feature = "serde")]
#[test]
fn a_file_may_give_numbers_as_text_or_with_a_point() {
    let read = |json| serde_json::from_str::<Options>(json).unwrap();
    let file = read(r#"{"Probes": "3", "max-concurrent": 20.0, "openFor": 2, "adaptive": "off"}"#);
    let clean = options("probes=3 max_concurrent=20 open_for=2s adaptive=false");
    assert_eq!(read_back(&file), read_back(&clean));
    let error = Engine::<()>::new("db", &read(r#"{"open_for": "2"}"#)).err().unwrap();
    assert!(error.to_string().starts_with("open_for needs a unit"), "{error}");
}

#[test]
fn a_mistake_names_the_key_and_the_cause() {
    let cases = [
        ("X_OPEN_FOR", "30", "X_OPEN_FOR: open_for needs a unit, as in 30s or 250ms, got \"30\""),
        ("X_OPEN_FOR", "1,5s", "must be a duration"),
        ("X_OPEN_FOR", "-3s", "must be a duration"),
        ("X_OPEN_FOR", "0s", "must be longer than zero"),
        ("X_FAILURE_RATE", "50", "at most 1, got 50"),
        ("X_FAILURE_RATE", "0,5", "such as 0.5 or 50%"),
        ("X_FAILURE_RATE", "nan", "at most 1"),
        ("X_PROBES", "1.000", "whole number"),
        ("X_PROBES", "1,000", "whole number"),
        ("X_PROBES", "auto", "whole number"),
        ("X_SHADOW", "maybe", "true or false"),
        ("X_PASSWORD", "hunter2", "unknown option X_PASSWORD"),
    ];
    for (key, text, cause) in cases {
        let error = parse(&[(key, text)], "X").unwrap_err();
        assert!(
            error.contains(key) && error.contains(cause) && !error.contains("hunter2"),
            "{error}"
        );
    }
    let twice = parse(&[("probes", "2"), ("PROBES", "3")], "").unwrap_err();
    assert!(twice.contains("given twice"), "{twice}");
    let bare = parse_options(Dialect::Seconds, [("window", Value::Int(30))], "").unwrap_err();
    assert!(bare.to_string().starts_with("window needs a unit"), "{bare}");
}

#[test]
fn any_text_is_read_or_refused_briefly() {
    let parts = [
        "open",
        "_for",
        "probes",
        "jitter",
        "_",
        ".",
        "1",
        "9999999999",
        "%",
        "s",
        "y",
        "é",
        "\u{feff}",
        "-",
        "e",
        " ",
        "\n",
        "pt",
        "ns",
    ];
    let mut random = fastrand::Rng::with_seed(20);
    let rounds = if std::env::var_os("CAUDAO_STRESS").is_some() { 20_000_000 } else { 20_000 };
    for _ in 0..rounds {
        let mut text = |most| {
            String::from_iter((0..random.usize(..most)).map(|_| parts[random.usize(..parts.len())]))
        };
        let (key, value, prefix) = (text(4), text(9), text(2));
        for key in [&key, "open_for"] {
            if let Err(error) = parse(&[(key, &value)], &prefix) {
                assert!(error.len() < 1000 && !error.contains('\n'), "{error}");
            }
        }
    }
}

#[test]
fn options_that_are_read_back_make_the_same_breaker() {
    for line in [
        "",
        "adaptive=false",
        "failure_rate=50% window_calls=4 retry_budget=off cancel_counts_after=off",
        "failure_rate=0.1 window=1m adaptive=on max_concurrent=auto open_for=1s max_open_for=9s",
        "consecutive_failures=3 slow_call=2s jitter=0.1 probes=2 probe_timeout=4s ramp_up=5s \
         max_concurrent=7 shadow=on count_throttling=on max_retry_after=6s retry_budget=0.3",
    ] {
        let (given, mut copy) = (options(line), Options::new());
        let values = read_back(&given);
        assert!(given.values().iter().all(|value| values.contains(value)), "{values:?}");
        values.iter().for_each(|(name, value)| copy.set(name, value.clone()));
        assert_eq!(read_back(&copy), values);
    }
}

#[test]
fn a_key_keeps_its_override_when_the_registry_changes() {
    let overrides = [("slow", "window_calls=20"), ("strict", "failure_rate=off probes=3")];
    let overrides = overrides.map(|(key, line)| (key.to_owned(), options(line)));
    let shared = options("failure_rate=0.5 window=1m");
    let mut registry = RegistryOptions::new(shared, overrides).unwrap();
    registry.reconfigure(&options("probes=2")).unwrap();
    for (key, line) in [
        ("other", "failure_rate=0.5 window=1m probes=2"),
        ("slow", "failure_rate=0.5 window_calls=20 probes=2"),
        ("strict", "probes=3"),
    ] {
        let engine = Engine::<()>::new(key, &options("shadow=on")).unwrap();
        engine.replace_options(&registry.for_key(key)).unwrap();
        assert_eq!(engine.options(Dialect::Seconds), read_back(&options(line)));
    }

    let error = registry.reconfigure(&options("min_calls=30")).unwrap_err().to_string();
    assert!(error.starts_with("for the key \"slow\": window_calls must not be below"), "{error}");
    assert_eq!(registry.shared().values().len(), 3);
}
