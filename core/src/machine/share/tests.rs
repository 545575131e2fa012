//! One member's side of the protocol, with the test in Redis's place. Times are in milliseconds.

use std::cell::Cell;
use std::time::Duration;

use super::{Errand, Lease, Ruling, Task};
use crate::clock::Nanos;
use crate::machine::{Command, Machine, News, Report, World};
use crate::options::Config;
use crate::ticket::Ticket;
use crate::{Options, State};

const MS: Nanos = 1_000_000;
const ASKING: Task = Task::Claim { in_use: false };
const PROBING: Task = Task::Claim { in_use: true };

struct Time(Cell<Nanos>);

impl World for Time {
    fn now(&self) -> Nanos {
        self.0.get()
    }

    fn random(&self) -> f64 {
        0.0
    }
}

struct Member {
    machine: Machine,
    time: Time,
}

/// Two failures open it for 3,000.
fn member(options: Options) -> Member {
    let mut machine = Machine::new(Config::new(&options.consecutive_failures(2)).unwrap());
    machine.join_fleet();
    Member { machine, time: Time((5_000 * MS).into()) }
}

fn ruling(epoch: u64, state: State) -> Ruling {
    let (manual, lease) = (false, Lease::Free);
    Ruling {
        epoch,
        state,
        manual,
        age: 0,
        time_left: 0,
        doublings: 0,
        lease,
        lapses_in: 60_000 * MS,
    }
}

/// The shared period is over.
fn trial(lease: Lease) -> Ruling {
    Ruling { lease, ..ruling(7, State::Open) }
}

fn on_trial(lease: Lease) -> Member {
    let mut member = member(Options::new().probes(3));
    member.hear(trial(lease));
    member
}

impl Member {
    fn wait(&mut self, millis: u64) {
        self.time.0.set(self.time.now() + millis * MS);
        self.machine.catch_up(&self.time);
    }

    fn admit(&mut self) -> Option<Ticket> {
        self.machine.admit(&self.time).ok()
    }

    fn call(&mut self, report: Report) {
        let ticket = self.admit().unwrap();
        self.machine.report(ticket, report, &self.time);
    }

    fn fail(&mut self, times: usize) {
        (0..times).for_each(|_| self.call(Report::Failure { hint: 0 }));
    }

    fn command(&mut self, command: Command) {
        self.machine.command(command, &self.time);
    }

    fn hear(&mut self, ruling: Ruling) {
        self.machine.hear(Some(ruling), true, &self.time);
    }

    fn errand(&mut self) -> Errand {
        self.machine.errand(false, &self.time).unwrap()
    }

    fn task(&mut self, renew: bool) -> Option<Task> {
        self.machine.errand(renew, &self.time).map(|errand| errand.task)
    }

    fn settle(&mut self, errand: Errand, began: Option<u64>, ruling: Option<Ruling>) {
        self.machine.settle(errand, began, ruling);
        self.machine.hear(ruling, true, &self.time);
    }

    /// Runs the errand that is due, which begins no epoch.
    fn is_answered(&mut self, ruling: Ruling) {
        let errand = self.errand();
        self.settle(errand, None, Some(ruling));
    }

    /// Whether it has rung for the fleet's thread since this was last asked.
    fn rang(&mut self) -> bool {
        self.machine.news.drain(..).any(|news| matches!(news, News::Errand))
    }

    /// Whether a call is admitted, and whether that rang.
    fn knock(&mut self) -> (bool, bool) {
        (self.admit().is_some(), self.rang())
    }

    fn time_left(&self) -> Option<Duration> {
        self.machine.stats(&self.time).retry_after
    }
}

#[test]
fn a_vote_is_offered_until_redis_has_it_or_its_period_is_over() {
    for is_settled in [true, false] {
        let mut member = member(Options::new());
        member.fail(1);
        assert_eq!((member.rang(), member.task(true)), (false, None));
        member.fail(1);
        assert!(member.rang() && !member.machine.has_order());
        member.wait(1_000);
        let vote = Task::Failed { period: 2_000 * MS, vote_lasts: 12_000 * MS, doublings: 0 };
        assert_eq!([member.task(false), member.task(false)], [Some(vote); 2]);
        if is_settled {
            let errand = member.errand();
            member.settle(errand, None, None);
        } else {
            member.wait(2_000);
        }
        assert_eq!((member.rang(), member.task(false)), (false, None));
    }
}

#[test]
fn a_recovery_is_passed_on_once() {
    let mut member = on_trial(Lease::Mine);
    (0..3).for_each(|_| member.call(Report::Success));
    let errand = member.errand();
    assert_eq!((errand.task, errand.epoch), (Task::Recovered, 7));
    member.settle(errand, Some(8), Some(ruling(8, State::Closed)));
    assert_eq!(member.task(true), None);
}

#[test]
fn a_ruling_is_obeyed_once_and_never_an_older_one() {
    let mut member = member(Options::new());
    let open = |epoch, millis| Ruling { time_left: millis * MS, ..ruling(epoch, State::Open) };
    for ruling in [open(7, 500), open(7, 900), open(6, 900)] {
        member.hear(ruling);
        assert_eq!(member.time_left(), Some(Duration::from_millis(500)));
    }
    assert!(!member.rang());

    // The older ruling's lease does not bind it either.
    member.wait(500);
    assert_eq!(member.knock(), (true, false));
}

#[test]
fn an_order_outranks_rulings_until_redis_has_it() {
    let mut member = member(Options::new());
    member.command(Command::Trip);
    member.wait(1_000);
    member.hear(ruling(7, State::ForcedClosed));
    let order = Task::Order { state: State::Open, period: 2_000 * MS, age: 1_000 * MS };
    assert_eq!((member.machine.state(), member.task(false)), (State::Open, Some(order)));

    let overtaken = member.errand();
    member.command(Command::ForceOpen);
    member.settle(overtaken, Some(8), Some(ruling(8, State::Open)));
    assert!(member.machine.has_order());
    let last = member.errand();
    assert_eq!(last.epoch, 8);

    // Redis refuses it, so what stands there holds, although it is no news.
    member.settle(last, None, Some(ruling(8, State::Open)));
    assert_eq!((member.machine.state(), member.machine.has_order()), (State::HalfOpen, false));
}

#[test]
fn the_epoch_that_a_member_began_is_not_news_to_it() {
    let mut member = member(Options::new());
    member.fail(2);
    let errand = member.errand();
    member.settle(errand, Some(7), Some(Ruling { time_left: MS, ..ruling(7, State::Open) }));
    assert_eq!((member.time_left(), member.task(false)), (Some(Duration::from_secs(3)), None));
}

#[test]
fn a_trip_outranks_only_a_closing_from_before_it() {
    for (age, state) in [(101, State::Open), (100, State::Closed)] {
        let mut member = member(Options::new());
        member.fail(2);
        member.wait(100);
        member.is_answered(Ruling { age: age * MS, ..ruling(7, State::Closed) });
        assert_eq!(member.machine.state(), state);
        let again = member.machine.errand(false, &member.time).map(|errand| errand.epoch);
        assert_eq!(again, (state == State::Open).then_some(7));
    }
}

#[test]
fn a_vote_below_the_quorum_is_not_cast_again() {
    let mut member = member(Options::new());
    member.hear(ruling(7, State::Closed));
    member.fail(2);
    member.is_answered(ruling(7, State::Closed));
    assert_eq!((member.machine.state(), member.task(false)), (State::Open, None));
}

#[test]
fn a_verdict_yields_to_another_member_s() {
    let mut member = on_trial(Lease::Mine);
    member.fail(1);
    member.is_answered(Ruling { age: 1_000 * MS, ..ruling(8, State::Closed) });
    assert_eq!((member.machine.state(), member.task(false)), (State::Closed, None));
}

#[test]
fn only_a_reset_clears_a_streak_and_only_a_recovery_ramps() {
    for manual in [false, true] {
        let mut member = member(Options::new().ramp_up(Duration::from_secs(10)));
        member.fail(1);
        member.hear(Ruling { manual, ..ruling(6, State::Closed) });
        assert_eq!(member.machine.stats(&member.time).streak, u64::from(!manual));

        member.hear(trial(Lease::Free));
        member.hear(Ruling { manual, ..ruling(8, State::Closed) });
        assert_eq!([(); 2].map(|()| member.admit().is_some()), [true, manual]);
    }
}

#[test]
fn rejected_calls_ask_for_the_lease_twenty_times_a_second() {
    let mut member = on_trial(Lease::Free);
    assert_eq!(member.task(true), None);
    assert_eq!((member.knock(), member.task(false)), ((false, true), Some(ASKING)));
    member.is_answered(trial(Lease::Free));
    member.wait(49);
    assert_eq!((member.knock(), member.task(true)), ((false, false), None));
    member.wait(1);
    assert_eq!(member.knock(), (false, true));
}

#[test]
fn nobody_asks_for_a_lease_that_is_taken() {
    let mut member = on_trial(Lease::Taken { time_left: 700 * MS, in_use: false });
    member.wait(699);
    assert_eq!(member.knock(), (false, false));
    member.wait(1);
    assert_eq!(member.knock(), (false, true));
}

#[test]
fn a_lease_is_renewed_while_a_probe_runs() {
    let mut member = on_trial(Lease::Mine);
    let probe = member.admit().unwrap();
    assert_eq!((member.rang(), member.task(false)), (true, Some(PROBING)));
    member.is_answered(trial(Lease::Mine));
    assert_eq!([member.task(false), member.task(true)], [None, Some(PROBING)]);

    // Further probes ride on the renewals.
    member.call(Report::Ignore);
    member.machine.report(probe, Report::Ignore, &member.time);
    assert_eq!(member.task(false), None);
    member.call(Report::Ignore);
    assert!(!member.rang());

    assert_eq!(member.task(true), None);
    assert_eq!(member.knock(), (true, true));
}

#[test]
fn calls_past_the_holder_s_own_limit_ask_for_nothing() {
    let mut member = on_trial(Lease::Mine);
    (0..3).for_each(|_| assert!(member.knock().0));
    member.wait(1_000);
    assert_eq!(member.knock(), (false, false));
}

#[test]
fn a_past_holder_may_probe_unless_another_is_probing() {
    for in_use in [false, true] {
        let mut member = on_trial(Lease::Mine);
        member.hear(trial(Lease::Mine));
        member.hear(trial(Lease::Taken { time_left: 700 * MS, in_use }));
        assert_eq!(member.knock().0, !in_use);

        member.hear(ruling(8, State::Open));
        assert!(!member.knock().0);
    }
}

#[test]
fn waiting_for_the_lease_lapses() {
    let mut member = on_trial(Lease::Free);
    member.wait(59_999);
    assert!(!member.knock().0);
    member.wait(1);
    assert!(member.knock().0);
}

#[test]
fn without_redis_it_probes_alone_and_then_claims_the_lease_afresh() {
    let mut member = on_trial(Lease::Mine);
    member.knock();
    member.is_answered(trial(Lease::Mine));
    let taken = Lease::Taken { time_left: 700 * MS, in_use: true };
    member.machine.hear(Some(trial(taken)), false, &member.time);
    assert_eq!((member.knock(), member.task(true)), ((true, false), None));

    member.hear(trial(Lease::Free));
    assert_eq!(member.task(false), Some(PROBING));
}

#[test]
fn a_shadow_breaker_neither_votes_nor_asks() {
    let mut member = member(Options::new().shadow(true));
    member.fail(2);
    assert_eq!((member.rang(), member.task(true)), (false, None));
    member.hear(trial(Lease::Free));
    assert_eq!((member.knock(), member.task(true)), ((true, false), None));
}

#[test]
fn a_restored_state_yields_to_the_order_that_was_waiting() {
    let mut member = member(Options::new());
    let closed = member.machine.snapshot(&member.time);
    member.command(Command::ForceOpen);
    member.machine.restore(closed, &member.time);
    let order = member.errand();
    member.settle(order, Some(7), Some(ruling(7, State::ForcedOpen)));
    assert_eq!(member.machine.state(), State::ForcedOpen);
}

#[test]
fn a_forked_child_has_neither_its_parent_s_lease_nor_its_errands() {
    let mut member = on_trial(Lease::Mine);
    member.machine.forget_calls_in_flight();
    assert!(!member.knock().0);

    member.command(Command::ForceOpen);
    member.machine.forget_calls_in_flight();
    assert_eq!(member.task(true), None);
}
