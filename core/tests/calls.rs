//! What `call` makes of errors, and the parts that the scenarios cannot state exactly.

use std::collections::HashSet;
use std::io;
use std::time::{Duration, SystemTime};

use caudao::{Breaker, Error, ManualClock, Outcome, State, http, is_rejection};

const SECOND: Duration = Duration::from_secs(1);

fn breaker(clock: &ManualClock) -> Breaker {
    Breaker::builder("service").consecutive_failures(1).clock(clock.clone()).build().unwrap()
}

#[test]
fn another_breakers_rejection_is_ignored_in_any_wrapping() {
    let clock = ManualClock::new();
    let (outer, inner) = (breaker(&clock), breaker(&clock));
    inner.force_open();
    let rejected = || inner.acquire().unwrap_err();

    let _ = outer.call(|| inner.call(|| io::Result::Ok(())));
    let _ = outer.call(|| inner.call(|| anyhow::Ok(())));
    let _ = outer.call(|| inner.call(|| Ok::<_, String>(())));
    let _ = outer.call(|| Err::<(), _>(io::Error::from(rejected())));
    let _ = outer.call(|| Err::<(), Box<dyn std::error::Error>>(rejected().into()));
    let _ = outer.call(|| Err::<(), _>(anyhow::Error::from(rejected()).context("loading")));

    assert_eq!((outer.state(), outer.stats().ignored), (State::Closed, 6));
    assert!(is_rejection(&io::Error::from(rejected())));
    assert!(!is_rejection(&io::Error::other("down")));
}

#[test]
fn a_probe_that_is_guarded_twice_passes_but_proves_nothing() {
    let clock = ManualClock::new();
    let (breaker, namesake) = (breaker(&clock), breaker(&clock));
    breaker.trip();
    namesake.force_open();
    clock.advance(3 * SECOND);

    let _ = breaker.call(|| namesake.call(|| io::Result::Ok(())));
    assert_eq!(breaker.state(), State::HalfOpen);

    let twice = || breaker.call(|| breaker.call(|| io::Result::Ok(())));
    assert!(twice().is_err());
    clock.advance(SECOND);
    assert_eq!((breaker.state(), breaker.stats().unhealthy_for), (State::Closed, 4 * SECOND));
    assert!(twice().is_ok());
    assert_eq!(breaker.stats().unhealthy_for, Duration::ZERO);
}

#[test]
fn a_panic_is_ignored_and_returns_the_probe_slot() {
    let clock = ManualClock::new();
    let breaker = breaker(&clock);
    breaker.trip();
    clock.advance(3 * SECOND);
    let panicking = || breaker.call(|| -> io::Result<()> { panic!("the caller's own fault") });
    assert!(std::panic::catch_unwind(panicking).is_err());
    assert_eq!(breaker.stats().ignored, 1);
    assert!(breaker.try_acquire().is_some());
}

#[test]
fn a_judge_can_fail_a_value_and_pass_on_its_hint() {
    let breaker = breaker(&ManualClock::new());
    let classifier = |response: &Result<u16, ()>| http::outcome(response.unwrap(), Some("20"));
    assert_eq!(breaker.call_with(classifier, || Ok(503)), Ok(503));
    let Err(Error::Rejected(rejected)) = breaker.call(|| Ok::<_, ()>(())) else { panic!("it ran") };
    assert_eq!(rejected.to_string(), r#"circuit "service" is open: 1 call failed; retry in 20 s"#);
}

#[test]
fn streams_that_are_left_after_an_item_are_successes() {
    let clock = ManualClock::new();
    let breaker = breaker(&clock);
    breaker.trip();
    clock.advance(3 * SECOND);
    for _ in 0..1000 {
        breaker.acquire().unwrap().answered();
        assert_eq!(breaker.state(), State::Closed);
    }
    assert_eq!(breaker.stats().successes, 1000);
}

#[test]
fn jitter_spreads_the_period_over_its_whole_range() {
    let builder = Breaker::builder("service").open_for(10 * SECOND).jitter(0.5);
    let breaker = builder.clock(ManualClock::new()).build().unwrap();
    let draw = |_| (breaker.trip(), breaker.stats().retry_after.unwrap().as_secs()).1;
    assert_eq!((0..1000).map(draw).collect::<HashSet<_>>(), HashSet::from([5, 6, 7, 8, 9]));
}

#[test]
fn the_system_clock_ends_an_open_period() {
    let breaker = Breaker::builder("service").open_for(Duration::from_millis(1)).build().unwrap();
    breaker.trip();
    std::thread::sleep(Duration::from_millis(2));
    assert_eq!(breaker.state(), State::HalfOpen);
}

#[cfg(feature = "saved-state")]
#[test]
fn restoring_allows_for_wall_time_and_refuses_oversized_text() {
    let breaker = breaker(&ManualClock::new());
    let saved_at = SystemTime::UNIX_EPOCH.elapsed().unwrap() - 600 * SECOND;
    let text = serde_json::json!({
        "version": 1, "state": "open", "time_left_ns": (3600 * SECOND).as_nanos() as u64,
        "streak": 0, "doublings": 0, "saved_at_ms": saved_at.as_millis() as u64,
    });
    breaker.restore_state(&text.to_string()).unwrap();
    assert!((2900..=3000).contains(&breaker.stats().retry_after.unwrap().as_secs()));

    let error = breaker.restore_state(&" ".repeat(1 << 20)).unwrap_err();
    assert!(error.to_string().contains("the limit is 4096"), "{error}");
}

#[test]
fn http_statuses_and_hints() {
    let failing: Vec<_> = (0..1000).filter(|&status| http::is_failure(status)).collect();
    let expected =
        [408].into_iter().chain((500..600).filter(|status| ![501, 505].contains(status)));
    assert_eq!(failing, Vec::from_iter(expected));

    for (header, seconds) in [("120", 120.0), (" 7 ", 7.0), ("0", 0.0), ("1.5", 1.5)] {
        assert_eq!(http::retry_after(header), Some(Duration::from_secs_f64(seconds)));
    }
    for past in [
        "Sun, 06 Nov 1994 08:49:37 GMT",
        "Sunday, 06-Nov-94 08:49:37 GMT",
        "Sun Nov  6 08:49:37 1994",
    ] {
        assert_eq!(http::retry_after(past), Some(Duration::ZERO));
    }
    assert!(http::retry_after("Fri, 31 Dec 9999 23:59:59 GMT").unwrap() > 86400 * SECOND);
    assert_eq!(http::retry_after(&"9".repeat(400)), Some(Duration::MAX));
    for nonsense in ["", ".", "-5", "soon", "NaN", "inf", "1e3", "1.2.3", "٣"] {
        assert_eq!(http::outcome(503, Some(nonsense)), Outcome::Failure, "{nonsense}");
    }
}

#[cfg(feature = "tracing")]
#[test]
fn an_outage_logs_one_warning_and_one_recovery() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("outage.log");
    let log = std::fs::File::create(&path).unwrap();
    let subscriber = tracing_subscriber::fmt().with_writer(log).without_time().finish();
    // Global, because other tests reach the same call sites from other threads.
    tracing::subscriber::set_global_default(subscriber).unwrap();

    let clock = ManualClock::new();
    let builder = Breaker::builder("noisy\nname").consecutive_failures(1);
    let breaker = builder.clock(clock.clone()).build().unwrap();
    for result in [Err(()), Err(()), Err(()), Ok(())] {
        let _ = breaker.call(|| result);
        clock.advance(3 * SECOND);
    }

    let text = std::fs::read_to_string(path).unwrap();
    let lines: Vec<_> = text.lines().filter(|line| line.contains("noisy")).collect();
    let lines =
        Vec::from_iter(lines.iter().map(|it| it.trim().split(" from_state=").next().unwrap()));
    let name = r#""noisy\nname""#;
    assert_eq!(
        lines,
        [
            format!(
                "WARN caudao: circuit {name} opened: 1 call failed; next probe in 3 s breaker={name}"
            ),
            format!("INFO caudao: circuit {name} is closed (probes_passed) breaker={name}"),
        ]
    );
}

#[test]
fn origins() {
    let cases = [
        ("HTTP", "Example.com", None, Some("http://example.com:80")),
        ("ws", "[::1]", None, Some("ws://[::1]:80")),
        ("https", "::1", Some(8443), Some("https://[::1]:8443")),
        ("wss", "a", None, Some("wss://a:443")),
        ("ftp", "a", Some(21), None),
        ("http", "", None, None),
    ];
    for (scheme, host, port, origin) in cases {
        assert_eq!(http::origin(scheme, host, port).as_deref(), origin);
    }
}

#[test]
fn the_system_clock_keeps_pace_with_real_time() {
    let breaker = Breaker::builder("db").build().unwrap();
    let outer = std::time::Instant::now();
    breaker.force_open();
    // Over a second, so that both parts of the reading change.
    std::thread::sleep(SECOND * 11 / 10);
    let passed = breaker.stats().unhealthy_for;
    assert!(passed > SECOND && passed < outer.elapsed() + SECOND / 20, "{passed:?}");
}

#[test]
fn a_future_that_is_dropped_at_once_or_by_a_panic_is_ignored() {
    let start = |breaker: &Breaker| {
        let breaker = breaker.clone();
        let never = std::future::pending::<Result<(), ()>>();
        let mut call = Box::pin(async move { breaker.call_async(never).await });
        let mut context = std::task::Context::from_waker(std::task::Waker::noop());
        assert!(call.as_mut().poll(&mut context).is_pending());
        call
    };
    let real = Breaker::builder("db").cancel_counts_after(20 * SECOND).build().unwrap();
    drop(start(&real));
    assert_eq!(real.stats().ignored, 1);

    let clock = ManualClock::new();
    let manual = breaker(&clock);
    let unwound = std::panic::catch_unwind(|| {
        let _call = start(&manual);
        clock.advance(SECOND);
        panic!("a bug of the caller's");
    });
    assert!(unwound.is_err() && manual.stats().ignored == 1);
}

#[test]
fn max_concurrent_is_a_number_auto_or_none() {
    use caudao::{Limit, Options};

    let breaker = Breaker::builder("service").max_concurrent(8).build().unwrap();
    let seen_by_a_call = || {
        let stats = breaker.call(|| Ok::<_, ()>(breaker.stats())).unwrap();
        (stats.limit, stats.in_flight)
    };
    assert_eq!(seen_by_a_call(), (Some(8), 1));
    breaker.reconfigure(&Options::new().max_concurrent(Limit::Auto)).unwrap();
    assert_eq!((seen_by_a_call(), breaker.stats().in_flight), ((None, 1), 0));
    breaker.reconfigure(&Options::new().max_concurrent(None)).unwrap();
    assert_eq!(seen_by_a_call(), (None, 0));
}

#[cfg(feature = "serde")]
#[test]
fn a_file_may_say_auto_and_no_other_word() {
    let build = |word: &str| {
        let options = toml::from_str(&format!("max_concurrent = {word:?}")).unwrap();
        Breaker::builder("service").options(options).build()
    };
    let breaker = build("auto").unwrap();
    assert_eq!(breaker.call(|| Ok::<_, ()>(breaker.stats().in_flight)), Ok(1));
    let message = build("automatic").unwrap_err().to_string();
    assert!(message.starts_with("max_concurrent") && message.contains("automatic"), "{message}");
}
