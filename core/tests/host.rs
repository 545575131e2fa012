//! What the bindings rely on, and no Rust program reaches.
#![cfg(feature = "host")]

use std::time::Duration;

use caudao::host::facts::*;
use caudao::host::{
    Command, Dialect, Engine, Facts, LogLevel, PendingEvent, Policy, Shape, Step, Ticket,
    Transition, Value, encoding,
};
use caudao::{ConfigErrorKind, ManualClock, Options, Reason, State};

const SECOND: Duration = Duration::from_secs(1);
const MILLISECOND: Duration = Duration::from_millis(1);
const ONE_RETRY: Policy =
    Policy { timeout: None, retries: 1, retry_delay: Some(Duration::ZERO), deadline: None };

fn finish<C>(engine: &Engine<C>, ticket: Ticket, facts: impl Into<Facts>) -> Step {
    engine.finish(ticket, facts.into(), ONE_RETRY, || None)
}

fn cancelled(waited: Duration) -> Facts {
    Facts { waited, ..CANCELLED.into() }
}

fn engine(options: Options) -> (Engine<u8>, ManualClock) {
    let clock = ManualClock::new();
    (Engine::new("db", &options.clock(clock.clone())).unwrap(), clock)
}

fn given(dialect: Dialect, values: &[(&str, Value)]) -> Options {
    let mut options = Options::in_dialect(dialect);
    values.iter().for_each(|(name, value)| options.set(name, value.clone()));
    options
}

#[test]
fn how_facts_are_ranked() {
    let retry = Step::Retry(60 * SECOND);
    let [success, failure, ignored] = [[1, 0, 0], [0, 1, 0], [0, 0, 1]];
    let table = [
        (0, success, Step::Deliver),
        (THREW, failure, retry),
        (THREW | FOUND_FAILURE, failure, retry),
        (THREW | FOUND_ANSWER, success, Step::Deliver),
        (THREW | MISSED_FAILURE_ON | FOUND_FAILURE, ignored, Step::Deliver),
        (THREW | CALLERS_MISTAKE, ignored, Step::Deliver),
        (THREW | MATCHED_SUCCESS_ON, success, Step::Deliver),
        (THREW | MATCHED_SUCCESS_ON | CALLERS_MISTAKE, ignored, Step::Deliver),
        (THREW | MATCHED_FAILURE_ON | CALLERS_MISTAKE, failure, retry),
        (THREW | MATCHED_IGNORE_ON | MATCHED_SUCCESS_ON, ignored, Step::Deliver),
        (THREW | MATCHED_FAILURE_ON | FOUND_ANSWER, failure, retry),
        (THREW | PREDICATE_THREW, ignored, Step::Deliver),
        (THREW | REJECTED_INSIDE | MATCHED_FAILURE_ON, ignored, Step::FallBack),
        (THREW | TIMED_OUT | CANCELLED | MATCHED_IGNORE_ON, failure, retry),
        (THREW | DEADLINE_PASSED | INTERRUPTED, failure, Step::Deliver),
        (THREW | INTERRUPTED | CANCELLED, ignored, Step::Deliver),
        (THREW | CANCELLED, failure, Step::Deliver),
        (THREW | CANCELLED | REJECTED_INSIDE, ignored, Step::Deliver),
        (THREW | FOUND_THROTTLED | FOUND_ANSWER, ignored, retry),
        (THREW | FOUND_THROTTLED | FOUND_FAILURE, failure, retry),
        (THREW | FOUND_POOL_FULL | FOUND_FAILURE, ignored, Step::FallBack),
        (THREW | CALLERS_MISTAKE | FOUND_FAILURE, ignored, Step::Deliver),
        (MATCHED_FAILURE_ON_RESULT | FOUND_THROTTLED, failure, retry),
        (REPORTED_FAILURE, failure, Step::Deliver),
        (REPORTED_IGNORED, ignored, Step::Deliver),
        (ABANDONED, ignored, Step::Deliver),
    ];
    for (flags, counts, step) in table {
        let (engine, _) = engine(Options::new());
        let facts = Facts { flags, hint: 99 * SECOND, waited: SECOND, retried: 0 };
        assert_eq!(finish(&engine, engine.admit().unwrap(), facts), step, "{flags:b}");
        let stats = engine.stats();
        assert_eq!([stats.successes, stats.failures, stats.ignored], counts, "{flags:b}");
    }
}

#[test]
fn a_retry_is_offered_only_if_it_would_be_admitted_and_nothing_was_answered() {
    let retries = |shadow: bool, order: Command, answered: bool, retried: u32| {
        let (engine, _) = engine(Options::new().shadow(shadow));
        let ticket = engine.admit().unwrap();
        let ticket = if answered { engine.answered(ticket) } else { ticket };
        engine.command(order);
        finish(&engine, ticket, Facts { retried, ..TIMED_OUT.into() })
    };
    let retry = Step::Retry(Duration::ZERO);
    assert_eq!(retries(false, Command::ForceClosed, false, 0), retry);
    assert_eq!(retries(false, Command::ForceClosed, false, 1), Step::FallBack);
    assert_eq!(retries(false, Command::Trip, false, 0), Step::FallBack);
    assert_eq!(retries(true, Command::Trip, false, 0), retry);
    assert_eq!(retries(true, Command::ForceOpen, false, 0), Step::FallBack);
    assert_eq!(retries(false, Command::Reset, true, 0), Step::Deliver);
}

#[test]
fn a_policy_is_checked_for_its_shape() {
    let policy =
        |shape, values: &[_]| Policy::from_options(&given(Dialect::JavaScript, values), shape);
    let all =
        [("timeout", Value::Int(250)), ("retries", Value::Int(1)), ("retryDelay", Value::Int(0))];
    assert_eq!(
        policy(Shape::Cancellable, &all),
        Ok(Policy { timeout: Some(250 * MILLISECOND), ..ONE_RETRY })
    );
    assert_eq!(policy(Shape::Stream, &all[1..]).unwrap().retries, 0);
    for (shape, work) in [(Shape::Blocking, "a plain function"), (Shape::Stream, "a stream")] {
        let error = policy(shape, &all).unwrap_err().to_string();
        assert!(error.contains(work) && error.contains("slowCall"), "{error}");
    }
    let error = policy(Shape::Blocking, &[("retryDelay", Value::Int(-1))]).unwrap_err();
    assert_eq!(error.to_string(), "retryDelay must not be negative, got -1");
}

#[test]
fn an_answer_holds_a_ticket_or_a_rejection_in_the_host_s_unit() {
    let year = 365 * 24 * 3600 * SECOND;
    let (engine, clock) = engine(Options::new().open_for(year).max_concurrent(1));
    let admitted = engine.admit();
    let answer = encoding::admission(admitted, MILLISECOND) | encoding::HAS_EVENTS;
    assert_eq!(
        (encoding::ticket(answer), encoding::rejection(answer, SECOND)),
        (admitted.ok(), None)
    );
    assert_ne!(answer & encoding::HOLDS_SLOT, 0);

    engine.command(Command::Trip);
    clock.advance(Duration::from_nanos(1));
    for (unit, left) in [(1, year - Duration::from_nanos(1)), (1000, year)] {
        let unit = Duration::from_nanos(unit);
        let answer = encoding::admission(engine.admit(), unit) | encoding::events(&engine);
        assert_eq!(encoding::ticket(answer), None);
        assert_eq!(encoding::rejection(answer, unit).unwrap().retry_after(), Some(left));
        assert_eq!(answer < 1 << f64::MANTISSA_DIGITS, left == year);
    }
    let retry = encoding::step(Step::Retry(SECOND), MILLISECOND);
    assert_eq!((retry & encoding::KIND, retry >> encoding::TIME_SHIFT), (encoding::RETRY, 1000));
}

#[test]
fn a_slot_is_freed_once_however_often_its_call_is_finished() {
    let (engine, _) = engine(Options::new().max_concurrent(2));
    let [twice, _] = [(); 2].map(|()| engine.admit().unwrap());
    (0..2).for_each(|_| engine.succeed(twice));
    assert_eq!([(); 2].map(|()| engine.admit().is_ok()), [true, false]);
}

#[test]
fn a_probe_s_clock_starts_after_the_listeners_have_heard_of_half_open() {
    let (engine, clock) = engine(Options::new().slow_call(SECOND));
    for (takes, state) in [(SECOND - MILLISECOND, State::Closed), (SECOND, State::Open)] {
        engine.command(Command::Trip);
        clock.advance(3 * SECOND);
        let probe = engine.admit().unwrap();
        engine.dispatch(|_| {
            (clock.advance(60 * SECOND), assert_eq!(engine.state(), State::HalfOpen)).1
        });
        clock.advance(takes);
        engine.succeed(probe);
        assert_eq!(engine.state(), state);
    }
}

#[test]
fn a_caller_leaves_other_threads_events_to_the_next_call_when_listeners_are_slow() {
    let (engine, _) = engine(Options::new().consecutive_failures(5));
    let flap = || [Command::Trip, Command::Reset].map(|order| engine.command(order));
    let mut heard = 0;
    flap();
    engine.dispatch(|_| {
        heard += 1;
        if heard == 1 {
            std::thread::scope(|scope| {
                scope.spawn(|| (0..10).for_each(|_| _ = flap())).join().unwrap()
            });
            // The limit is on the real clock, since it is the caller's own wait.
            std::thread::sleep(SECOND);
        }
    });
    assert_eq!((heard, engine.has_events(), engine.admit_quickly()), (2, true, None));
    engine.dispatch(|_| heard += 1);
    assert_eq!((heard, engine.admit_quickly().is_some()), (22, true));
}

#[test]
fn each_dialect_has_its_spelling_and_unit() {
    let dialects = [
        (Dialect::Seconds, "open_for", SECOND),
        (Dialect::Mobile, "openFor", SECOND),
        (Dialect::JavaScript, "openFor", MILLISECOND),
        (Dialect::C, "open_for", MILLISECOND),
    ];
    for (dialect, name, unit) in dialects {
        let (engine, _) = engine(given(dialect, &[(name, Value::Float(2.5))]));
        engine.command(Command::Trip);
        assert_eq!(engine.stats().retry_after, Some(unit * 5 / 2));
        assert_eq!(dialect.duration("hint", &Value::Int(3)), Ok(3 * unit));

        let whole_float =
            Engine::<()>::new("db", &given(dialect, &[("probes", Value::Float(2.0))]));
        assert_eq!(whole_float.is_ok(), dialect == Dialect::JavaScript);
    }
}

#[test]
fn a_configuration_error_shows_the_value() {
    let (kind, range) = (ConfigErrorKind::Type, ConfigErrorKind::Range);
    let cases = [
        (Value::Float(1.5), range, "1.5"),
        (Value::Int(0), range, "0"),
        (Value::Bool(true), kind, "true"),
        (Value::Duration(SECOND), kind, "1s"),
        (Value::Other("x".repeat(99)), kind, &*"x".repeat(60)),
    ];
    for (value, kind, shown) in cases {
        let error = Engine::<()>::new("db", &given(Dialect::JavaScript, &[("probes", value)]))
            .err()
            .unwrap();
        assert_eq!(error.kind(), kind);
        assert_eq!(
            error.to_string(),
            format!("probes must be a whole number from 1 to 10000, got {shown}")
        );
    }
    let kind_of = |count| {
        Engine::<()>::new("db", &given(Dialect::Seconds, &[("probes", Value::Float(count))]))
            .err()
            .unwrap()
            .kind()
    };
    assert_eq!(
        [f64::from(u32::MAX), 1e30, -1e30, f64::NAN].map(kind_of),
        [kind, range, range, range]
    );
}

#[test]
fn a_phone_s_user_may_cancel_for_longer() {
    for (adaptive, limit) in [(true, 3 * SECOND / 2), (false, 5 * SECOND)] {
        let (engine, clock) = engine(Options::in_dialect(Dialect::Mobile).adaptive(adaptive));
        for (waited, failures) in [(limit - MILLISECOND, 0), (limit, 1)] {
            let (ticket, since) = (engine.admit().unwrap(), engine.stamp());
            clock.advance(waited);
            finish(&engine, ticket, cancelled(engine.since(since)));
            assert_eq!(engine.stats().failures, failures);
        }
    }
}

#[test]
fn a_local_count_counts_in_its_own_generation_and_lasts_as_long_as_the_rule_allows() {
    let (plain, _) = engine(Options::new().consecutive_failures(5));
    finish(&plain, plain.admit().unwrap(), THREW);
    let count = plain.local_count().unwrap();
    assert_eq!((plain.local_ticket().is_some(), count.lasts, count.admits_for), (true, None, None));
    plain.flush(count.ticket, 0, 0);
    assert_eq!(plain.stats().streak, 1);
    plain.flush(count.ticket, 7, 7);
    assert_eq!((plain.stats().successes, plain.stats().streak), (7, 0));
    plain.command(Command::Reset);
    finish(&plain, plain.admit().unwrap(), THREW);
    plain.flush(count.ticket, 1, 1);
    assert_eq!((plain.stats().successes, plain.stats().streak), (8, 1));
    plain.command(Command::Trip);
    assert_eq!((plain.local_ticket().is_some(), plain.local_count()), (false, None));

    let (windowed, clock) = engine(Options::new().failure_rate(0.5));
    clock.advance(1300 * MILLISECOND);
    assert_eq!(windowed.local_count().unwrap().lasts, Some(700 * MILLISECOND));

    let (default, clock) = engine(Options::new());
    assert_eq!(default.local_count().unwrap().admits_for, Some(Duration::ZERO));
    default.succeed(default.admit().unwrap());
    clock.advance(40 * MILLISECOND);
    let count = default.local_count().unwrap();
    assert_eq!(count.admits_for, Some(60 * MILLISECOND));
    // A new breaker waits while more calls are in flight than have failed.
    default.flush(count.ticket, 12, 0);
    let states = [(); 6].map(|()| (finish(&default, count.ticket, THREW), default.state()).1);
    assert_eq!(states[4..], [State::Closed, State::Open]);
}

/// Falling off the fast path gives the same results, only slower, so nothing else would notice.
#[test]
fn a_local_count_is_renewed_after_a_failure_unless_that_opened_the_circuit() {
    let (engine, _) = engine(Options::new().consecutive_failures(2));
    let count = engine.local_count().unwrap().ticket;
    let renewed =
        [(); 2].map(|()| (finish(&engine, count, THREW), engine.local_ticket() == Some(count)).1);
    engine.command(Command::Reset);
    assert_eq!((renewed, engine.local_ticket() == Some(count)), ([true, false], false));
}

#[test]
fn healthy_calls_take_the_fast_path() {
    let rules = [Options::new(), Options::new().failure_rate(0.5), Options::new().adaptive(false)];
    for (options, order) in rules
        .into_iter()
        .flat_map(|rule| [(rule.clone(), Command::Reset), (rule, Command::ForceClosed)])
    {
        let (engine, _) = engine(options);
        engine.command(order);
        engine.dispatch(drop);
        let quick = || {
            let ticket = Ticket::from_bits(engine.admit().unwrap().to_bits()).unwrap();
            engine.succeed_quickly(ticket) || (engine.succeed(ticket), false).1
        };
        assert!((0..5).any(|_| quick()) && quick());
        assert!(engine.local_ticket().is_some());

        // Other threads get stripes once they have come often enough, whatever their indices.
        let all_running = std::sync::Barrier::new(70);
        std::thread::scope(|scope| {
            for _ in 0..70 {
                scope.spawn(|| {
                    quick();
                    all_running.wait();
                    assert!((0..3).any(|_| quick()));
                });
            }
        });
    }
}

#[test]
fn only_the_call_that_opens_it_is_asked_for_its_cause() {
    let (engine, clock) = engine(Options::new().consecutive_failures(2));
    let [first, second, late] = [(); 3].map(|()| engine.admit().unwrap());
    engine.finish(first, THREW.into(), ONE_RETRY, || panic!("not the cause"));
    assert!(!engine.has_events());
    engine.finish(second, THREW.into(), ONE_RETRY, || {
        assert!(!engine.begin_dispatch(), "the event waits for its cause");
        Some(2)
    });
    engine.finish(late, THREW.into(), ONE_RETRY, || panic!("not the cause"));
    clock.advance(3 * SECOND);
    engine.finish(engine.admit().unwrap(), THREW.into(), ONE_RETRY, || Some(4));

    assert!(engine.has_events() && engine.begin_dispatch());
    assert!(!engine.has_events() && !engine.begin_dispatch());
    let causes = std::iter::from_fn(|| engine.next_event()).map(|pending| match pending {
        PendingEvent::Changed { cause, .. } => cause,
        _ => panic!(),
    });
    assert_eq!(Vec::from_iter(causes), [Some(2), None, Some(4)]);
}

#[test]
fn a_panic_in_a_listener_ends_the_dispatch() {
    let (engine, _) = engine(Options::new());
    [Command::Trip, Command::Reset].into_iter().for_each(|order| engine.command(order));
    let dispatch = std::panic::AssertUnwindSafe(|| engine.dispatch(|_| panic!("a listener")));
    assert!(std::panic::catch_unwind(dispatch).is_err());
    assert!(engine.begin_dispatch());
}

#[test]
fn what_is_logged() {
    let level = |from, to| {
        let transition = Transition {
            from,
            to,
            reason: Reason::Manual,
            explanation: None,
            retry_after: None,
            shadow: false,
        };
        PendingEvent::<()>::Changed { transition, cause: None }.log_line("db").map(|line| line.0)
    };
    assert_eq!(level(State::ForcedClosed, State::Open), Some(LogLevel::Warning));
    assert_eq!(level(State::Open, State::ForcedClosed), Some(LogLevel::Info));
    assert_eq!(level(State::Open, State::HalfOpen), None);
    assert!(PendingEvent::<()>::GuardedTwice.log_line("db").unwrap().1.contains("twice"));
}

#[test]
fn a_state_stream_sleeps_until_time_could_change_the_state() {
    // Under the default rule, calls that the stream does not hear of can hang.
    let default = Engine::<()>::new("db", &Options::new()).unwrap();
    assert_eq!(default.next_state_check(), Some(SECOND));

    let (engine, clock) = engine(Options::new().consecutive_failures(5));
    assert_eq!(engine.next_state_check(), None);
    engine.command(Command::Trip);
    assert_eq!(engine.next_state_check(), Some(10 * MILLISECOND));
    clock.advance(3 * SECOND - MILLISECOND);
    assert_eq!(engine.next_state_check(), Some(MILLISECOND));

    engine.reconfigure(&Options::new().slow_call(5 * MILLISECOND)).unwrap();
    engine.command(Command::EndOpenPeriod);
    assert_eq!(
        (engine.state(), engine.next_state_check()),
        (State::HalfOpen, Some(5 * MILLISECOND))
    );
    engine.admit().unwrap();
    engine.dispatch(drop);
    clock.advance(2 * MILLISECOND);
    assert_eq!(engine.next_state_check(), Some(3 * MILLISECOND));
    engine.command(Command::ForceOpen);
    engine.command(Command::EndOpenPeriod);
    assert_eq!((engine.state(), engine.next_state_check()), (State::ForcedOpen, None));

    let real = Engine::<()>::new("db", &Options::new().open_for(3600 * SECOND)).unwrap();
    real.command(Command::Trip);
    assert_eq!(real.next_state_check(), Some(SECOND));
    assert!(0 < engine.id() && engine.id() < real.id());
}

#[test]
fn a_bindings_own_rule_opens_only_a_closed_circuit() {
    let engine = engine(Options::new()).0;
    for (before, after) in
        [(Command::Reset, State::Open), (Command::ForceClosed, State::ForcedClosed)]
    {
        engine.command(before);
        engine.command(Command::TripByRate);
        assert_eq!(engine.state(), after);
    }
}

#[test]
fn cancellations_fifty_milliseconds_apart_are_still_one_burst() {
    let (engine, clock) = engine(Options::new());
    let (tickets, since) = ([(); 3].map(|()| engine.admit().unwrap()), engine.stamp());
    let gaps = [SECOND, 50 * MILLISECOND, Duration::from_nanos(1)];
    let streaks = tickets.into_iter().zip(gaps).map(|(ticket, gap)| {
        clock.advance(gap);
        finish(&engine, ticket, cancelled(engine.since(since)));
        engine.stats().streak
    });
    assert_eq!(Vec::from_iter(streaks), [1, 1, 2]);
}

#[test]
fn an_answer_from_an_earlier_trial_passes_no_probe() {
    let (engine, _) = engine(Options::new());
    let begin_trial = || [Command::Trip, Command::EndOpenPeriod].map(|order| engine.command(order));
    begin_trial();
    let stale = engine.admit().unwrap();
    begin_trial();
    engine.answered(stale);
    assert_eq!(engine.state(), State::HalfOpen);
}

#[test]
fn only_a_probe_that_is_guarded_twice_is_warned_of_and_only_once() {
    let (engine, _) = engine(Options::new());
    let twice = THREW | REJECTED_INSIDE | REJECTED_BY_SELF;
    let warnings = [0, twice, twice].map(|flags| {
        [Command::Trip, Command::EndOpenPeriod].into_iter().for_each(|order| engine.command(order));
        finish(&engine, engine.admit().unwrap(), flags);
        let mut warnings = 0;
        engine.dispatch(|pending| {
            warnings += u8::from(matches!(pending, PendingEvent::GuardedTwice))
        });
        warnings
    });
    assert_eq!(warnings, [0, 1, 0]);
}

#[test]
fn a_cause_finds_its_event_while_earlier_ones_are_dispatched() {
    let (engine, _) = engine(Options::new().consecutive_failures(1));
    engine.command(Command::ForceClosed);
    engine.command(Command::Reset);
    engine.finish(engine.admit().unwrap(), THREW.into(), ONE_RETRY, || {
        engine.dispatch(|_| ());
        Some(7)
    });
    assert!(engine.begin_dispatch());
    assert!(matches!(engine.next_event(), Some(PendingEvent::Changed { cause: Some(7), .. })));
}

#[test]
fn only_another_clock_resets_it() {
    let (engine, clock) = engine(Options::new());
    engine.command(Command::Trip);
    engine.reconfigure(&Options::new().clock(clock)).unwrap();
    assert_eq!(engine.state(), State::Open);

    engine.reconfigure(&Options::new().clock(ManualClock::new())).unwrap();
    assert_eq!((engine.state(), engine.stamp().0), (State::Closed, 0));
}

#[test]
fn a_new_manual_clock_takes_the_place_of_the_system_s() {
    let engine = Engine::<()>::new("db", &Options::new()).unwrap();
    engine.reconfigure(&Options::new().clock(ManualClock::new())).unwrap();
    assert_eq!(engine.stamp().0, 0);
}

#[test]
fn a_full_pool_counts_only_while_our_own_hung_calls_hold_it() {
    // Twenty callers wait 0.2 s each for a connection, for 15 s.
    for (holders, learns, opens_within) in
        [(0, false, None), (0, true, None), (2, false, Some(10..13)), (2, true, Some(3..7))]
    {
        let (clock, tick) = (ManualClock::new(), Duration::from_millis(10));
        let engine = Engine::<()>::new("db", &Options::new().clock(clock.clone())).unwrap();
        for _ in 0..if learns { 1103 } else { 0 } {
            engine.succeed(engine.admit().unwrap());
            clock.advance(tick);
        }
        (0..holders).for_each(|_| _ = engine.admit().unwrap());
        let mut waiting = std::collections::VecDeque::new();
        let opened_at = (0..1500).find(|_| {
            waiting.extend(engine.admit());
            clock.advance(tick);
            if waiting.len() == 20 {
                let facts = (THREW | FOUND_POOL_FULL).into();
                let step =
                    engine.finish(waiting.pop_front().unwrap(), facts, Policy::default(), || None);
                assert_eq!(step, Step::FallBack);
            }
            engine.state() != State::Closed
        });
        let seconds = opened_at.map(|ticks| ticks / 100);
        assert_eq!(
            opens_within.map(|range| range.contains(&seconds.unwrap())),
            seconds.map(|_| true)
        );
    }
}

#[test]
fn retries_add_a_fifth_at_most_and_a_rare_failure_always_gets_its_own() {
    for (errors, most_attempts, always_recovers) in [(0.7, 24_050, false), (0.02, 20_500, true)] {
        let (engine, _) = engine(Options::new().consecutive_failures(u32::MAX));
        let (mut rng, policy) = (fastrand::Rng::with_seed(1), Policy { retries: 3, ..ONE_RETRY });
        let mut recovers = |_| {
            for retried in 0.. {
                let flags = if rng.f64() < errors { THREW } else { 0 };
                let facts = Facts { retried, ..flags.into() };
                match engine.finish(engine.admit().unwrap(), facts, policy, || None) {
                    Step::Retry(_) => {}
                    step => return step == Step::Deliver,
                }
            }
            unreachable!()
        };
        let recovered = (0..20_000).filter(|&call| recovers(call)).count();
        let stats = engine.stats();
        let attempts = stats.successes + stats.failures;
        assert!((most_attempts - 200..=most_attempts).contains(&attempts), "{attempts}");
        assert_eq!(recovered == 20_000, always_recovers);
    }
    let error = Engine::<()>::new("db", &Options::new().retry_budget(1.5)).err().unwrap();
    assert!(error.to_string().starts_with("retry_budget must be"));
}
