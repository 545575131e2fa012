//! What the bindings rely on, and no Rust program reaches.

use std::time::Duration;

use caudao::host::{
    Command, Dialect, Ending, Engine, Filter, Filtered, LogLevel, Notice, Plan, Recourse, Shape,
    Step, Ticket, Transition, Value,
};
use caudao::{ConfigErrorKind, ManualClock, Options, Outcome, Reason, State};

const SECOND: Duration = Duration::from_secs(1);
const MILLISECOND: Duration = Duration::from_millis(1);
const FAILED: Ending = Ending::Reported(Outcome::Failure);

fn engine(options: Options) -> (Engine<u8>, ManualClock) {
    let clock = ManualClock::new();
    (Engine::new("db", &options.clock(clock.clone())).unwrap(), clock)
}

fn given(dialect: Dialect, values: &[(&str, Value)]) -> Options {
    let mut options = Options::in_dialect(dialect);
    values.iter().for_each(|(name, value)| options.set(name, value.clone()));
    options
}

fn raised(filtered: Filtered, status: Option<u16>) -> Ending {
    Ending::Raised { filtered, status, retry_after: Some(99 * SECOND) }
}

#[test]
fn the_outcome_table() {
    let unfiltered = Filtered::Unmatched { has_failure_on: false };
    let retry = Recourse::Retry { not_before: 60 * SECOND };
    let [success, failure, ignored] = [[1, 0, 0], [0, 1, 0], [0, 0, 1]];
    let table = [
        (raised(unfiltered, None), failure, retry),
        (raised(unfiltered, Some(200)), failure, retry),
        (raised(unfiltered, Some(503)), failure, retry),
        (raised(unfiltered, Some(404)), success, Recourse::None),
        (raised(Filtered::Unmatched { has_failure_on: true }, Some(503)), ignored, Recourse::None),
        (raised(Filtered::new(None, false, false), None), failure, retry),
        (raised(Filtered::new(None, false, true), None), ignored, Recourse::None),
        (raised(Filtered::new(Some(Filter::Success), true, false), None), success, Recourse::None),
        (raised(Filtered::new(Some(Filter::Success), true, true), None), ignored, Recourse::None),
        (raised(Filtered::new(Some(Filter::Failure), true, true), None), failure, retry),
        (raised(Filtered::Matched(Filter::Ignore), None), ignored, Recourse::None),
        (raised(Filtered::Matched(Filter::Success), None), success, Recourse::None),
        (raised(Filtered::Matched(Filter::Failure), Some(404)), failure, retry),
        (Ending::TimedOut, failure, Recourse::Retry { not_before: Duration::ZERO }),
        (Ending::DeadlinePassed, failure, Recourse::None),
        (FAILED, failure, Recourse::None),
        (Ending::Rejected { by_this_breaker: false }, ignored, Recourse::Fallback),
        (Ending::Withdrawn, ignored, Recourse::None),
        (Ending::PredicateRaised, ignored, Recourse::None),
    ];
    for (ending, counts, recourse) in table {
        let (engine, _) = engine(Options::new());
        assert_eq!(engine.finish(engine.admit().unwrap(), ending, || None), recourse, "{ending:?}");
        let stats = engine.stats();
        assert_eq!([stats.successes, stats.failures, stats.ignored], counts, "{ending:?}");
    }
}

#[test]
fn a_retry_is_offered_only_if_it_would_be_admitted_and_nothing_was_answered() {
    let retries = |shadow: bool, order: Command, answered: bool| {
        let (engine, _) = engine(Options::new().shadow(shadow));
        let ticket = engine.admit().unwrap();
        let ticket = if answered { engine.answered(ticket) } else { ticket };
        engine.command(order);
        engine.finish(ticket, Ending::TimedOut, || None)
    };
    let retry = Recourse::Retry { not_before: Duration::ZERO };
    assert_eq!(retries(false, Command::ForceClosed, false), retry);
    assert_eq!(retries(false, Command::Trip, false), Recourse::Fallback);
    assert_eq!(retries(true, Command::Trip, false), retry);
    assert_eq!(retries(true, Command::ForceOpen, false), Recourse::Fallback);
    assert_eq!(retries(false, Command::Reset, true), Recourse::None);
}

#[test]
fn a_plan_is_checked_for_its_shape_and_says_what_comes_next() {
    let plan = |shape, values: &[_]| Plan::new(&given(Dialect::JavaScript, values), shape);
    let all =
        [("timeout", Value::Int(250)), ("retries", Value::Int(2)), ("retryDelay", Value::Int(0))];
    let full = plan(Shape::Cancellable, &all).unwrap();
    assert_eq!((full.timeout(), full.retries()), (Some(250 * MILLISECOND), 2));
    assert_eq!(plan(Shape::Stream, &all[1..]).unwrap().retries(), 0);
    for (shape, work) in [(Shape::Blocking, "a plain function"), (Shape::Stream, "a stream")] {
        let error = plan(shape, &all).unwrap_err().to_string();
        assert!(error.contains(work) && error.contains("slowCall"), "{error}");
    }

    let retry = Recourse::Retry { not_before: SECOND };
    assert_eq!(
        [1, 2].map(|retried| full.step(retry, retried)),
        [Step::Retry(SECOND), Step::FallBack]
    );
    assert_eq!(full.step(Recourse::Fallback, 0), Step::FallBack);
    assert_eq!(full.step(Recourse::None, 0), Step::Deliver);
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
fn a_refusal_shows_the_value() {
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
fn a_phone_s_user_may_cancel_for_five_seconds() {
    let (engine, clock) = engine(Options::in_dialect(Dialect::Mobile));
    for (waited, failures) in [(5 * SECOND - MILLISECOND, 0), (5 * SECOND, 1)] {
        let (ticket, since) = (engine.admit().unwrap(), engine.stamp());
        clock.advance(waited);
        engine.finish(ticket, Ending::Cancelled { since }, || None);
        assert_eq!(engine.stats().failures, failures);
    }
}

#[test]
fn a_loan_counts_in_its_own_generation_and_lasts_as_long_as_the_rule_allows() {
    let (plain, _) = engine(Options::new().consecutive_failures(5));
    plain.finish(plain.admit().unwrap(), FAILED, || None);
    let loan = plain.lend().unwrap();
    assert_eq!((plain.may_lend(), loan.lasts, loan.admits_for), (true, None, None));
    plain.repay(loan.ticket, 0, 0);
    assert_eq!(plain.stats().streak, 1);
    plain.repay(loan.ticket, 7, 7);
    assert_eq!((plain.stats().successes, plain.stats().streak), (7, 0));
    plain.command(Command::Reset);
    plain.finish(plain.admit().unwrap(), FAILED, || None);
    plain.repay(loan.ticket, 1, 1);
    assert_eq!((plain.stats().successes, plain.stats().streak), (8, 1));
    plain.command(Command::Trip);
    assert_eq!((plain.may_lend(), plain.lend()), (false, None));

    let (windowed, clock) = engine(Options::new().failure_rate(0.5));
    clock.advance(1300 * MILLISECOND);
    assert_eq!(windowed.lend().unwrap().lasts, Some(700 * MILLISECOND));

    let (default, clock) = engine(Options::new());
    assert_eq!(default.lend().unwrap().admits_for, Some(Duration::ZERO));
    default.succeed(default.admit().unwrap());
    clock.advance(40 * MILLISECOND);
    let loan = default.lend().unwrap();
    assert_eq!(loan.admits_for, Some(60 * MILLISECOND));
    // A new breaker waits while more calls are in flight than have failed.
    default.repay(loan.ticket, 12, 0);
    let states =
        [(); 6].map(|()| (default.finish(loan.ticket, FAILED, || None), default.state()).1);
    assert_eq!(states[4..], [State::Closed, State::Open]);
}

/// Falling off the lane gives the same results, only slower, so nothing else would notice.
#[test]
fn a_loan_is_renewed_after_a_failure_unless_that_opened_the_circuit() {
    let (engine, _) = engine(Options::new().consecutive_failures(2));
    let loan = engine.lend().unwrap().ticket;
    let renewed = [(); 2].map(|()| (engine.finish(loan, FAILED, || None), engine.renews(loan)).1);
    engine.command(Command::Reset);
    assert_eq!((renewed, engine.renews(loan)), ([true, false], false));
}

#[test]
fn healthy_calls_take_the_fast_lane() {
    let rules = [Options::new(), Options::new().failure_rate(0.5), Options::new().adaptive(false)];
    for (options, order) in rules
        .into_iter()
        .flat_map(|rule| [(rule.clone(), Command::Reset), (rule, Command::ForceClosed)])
    {
        let (engine, _) = engine(options);
        engine.command(order);
        let quick = || {
            let ticket = Ticket::from_bits(engine.admit().unwrap().to_bits()).unwrap();
            engine.succeed_quickly(ticket) || (engine.succeed(ticket), false).1
        };
        assert!((0..5).any(|_| quick()) && quick());
        assert!(engine.may_lend());

        // Other threads get stripes once they have come often enough, whatever their seats.
        let all_seated = std::sync::Barrier::new(70);
        std::thread::scope(|scope| {
            for _ in 0..70 {
                scope.spawn(|| {
                    quick();
                    all_seated.wait();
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
    engine.finish(first, FAILED, || panic!("not the cause"));
    assert!(!engine.has_notices());
    engine.finish(second, FAILED, || {
        assert!(!engine.take_turn(), "the notice waits for its cause");
        Some(2)
    });
    engine.finish(late, FAILED, || panic!("not the cause"));
    clock.advance(3 * SECOND);
    engine.finish(engine.admit().unwrap(), FAILED, || Some(4));

    assert!(engine.has_notices() && engine.take_turn());
    assert!(!engine.has_notices() && !engine.take_turn());
    let causes = std::iter::from_fn(|| engine.next_notice()).map(|notice| match notice {
        Notice::Changed { cause, .. } => cause,
        Notice::GuardedTwice => panic!(),
    });
    assert_eq!(Vec::from_iter(causes), [Some(2), None, Some(4)]);
}

#[test]
fn a_panic_in_delivery_gives_back_the_turn() {
    let (engine, _) = engine(Options::new());
    [Command::Trip, Command::Reset].into_iter().for_each(|order| engine.command(order));
    let deliver = std::panic::AssertUnwindSafe(|| engine.deliver(|_| panic!("a listener")));
    assert!(std::panic::catch_unwind(deliver).is_err());
    assert!(engine.take_turn());
}

#[test]
fn what_is_logged() {
    let level = |from, to| {
        let transition = Transition { from, to, reason: Reason::Manual };
        Notice::<()>::Changed { transition, cause: None }.log_line("db").map(|line| line.0)
    };
    assert_eq!(level(State::ForcedClosed, State::Open), Some(LogLevel::Warning));
    assert_eq!(level(State::Open, State::ForcedClosed), Some(LogLevel::Info));
    assert_eq!(level(State::Open, State::HalfOpen), None);
    assert!(Notice::<()>::GuardedTwice.log_line("db").unwrap().1.contains("twice"));
}

#[test]
fn a_state_stream_sleeps_until_time_could_change_the_state() {
    // Under the default rule, calls that the stream does not hear of can hang.
    let default = Engine::<()>::new("db", &Options::new()).unwrap();
    assert_eq!(default.next_look(), Some(SECOND));

    let (engine, clock) = engine(Options::new().consecutive_failures(5));
    assert_eq!(engine.next_look(), None);
    engine.command(Command::Trip);
    assert_eq!(engine.next_look(), Some(10 * MILLISECOND));
    clock.advance(3 * SECOND - MILLISECOND);
    assert_eq!(engine.next_look(), Some(MILLISECOND));

    engine.reconfigure(&Options::new().slow_call(5 * MILLISECOND)).unwrap();
    engine.command(Command::EndOpenPeriod);
    assert_eq!((engine.state(), engine.next_look()), (State::HalfOpen, Some(5 * MILLISECOND)));
    engine.admit().unwrap();
    clock.advance(2 * MILLISECOND);
    assert_eq!(engine.next_look(), Some(3 * MILLISECOND));
    engine.command(Command::ForceOpen);
    engine.command(Command::EndOpenPeriod);
    assert_eq!((engine.state(), engine.next_look()), (State::ForcedOpen, None));

    let real = Engine::<()>::new("db", &Options::new().open_for(3600 * SECOND)).unwrap();
    real.command(Command::Trip);
    assert_eq!(real.next_look(), Some(SECOND));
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
        engine.finish(ticket, Ending::Cancelled { since }, || None);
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
    let twice = Ending::Rejected { by_this_breaker: true };
    let warnings = [Ending::Reported(Outcome::Success), twice, twice].map(|ending| {
        [Command::Trip, Command::EndOpenPeriod].into_iter().for_each(|order| engine.command(order));
        engine.finish(engine.admit().unwrap(), ending, || None);
        let mut warnings = 0;
        engine.deliver(|notice| warnings += u8::from(matches!(notice, Notice::GuardedTwice)));
        warnings
    });
    assert_eq!(warnings, [0, 1, 0]);
}

#[test]
fn a_cause_finds_its_notice_while_earlier_ones_are_delivered() {
    let (engine, _) = engine(Options::new().consecutive_failures(1));
    engine.command(Command::ForceClosed);
    engine.command(Command::Reset);
    engine.finish(engine.admit().unwrap(), FAILED, || {
        engine.deliver(|_| ());
        Some(7)
    });
    assert!(engine.take_turn());
    assert!(matches!(engine.next_notice(), Some(Notice::Changed { cause: Some(7), .. })));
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
