//! One member's side of the protocol, with the test in Redis's place. Times are in milliseconds.

use std::cell::Cell;
use std::time::Duration;

use super::{Lease, SharedState, Task, Update};
use crate::clock::Nanos;
use crate::machine::{Command, Machine, Output, Report, World};
use crate::options::{Config, Options};
use crate::state::State;
use crate::ticket::Ticket;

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

fn shared_state(epoch: u64, state: State) -> SharedState {
    let (manual, lease) = (false, Lease::Free);
    SharedState {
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
fn trial(lease: Lease) -> SharedState {
    SharedState { lease, ..shared_state(7, State::Open) }
}

fn on_trial(lease: Lease) -> Member {
    let mut member = member(Options::new().probes(3));
    member.receive(trial(lease));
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

    fn receive(&mut self, shared_state: SharedState) {
        self.machine.receive(Some(shared_state), true, &self.time);
    }

    fn update(&mut self) -> Update {
        self.machine.update(false, &self.time).unwrap()
    }

    fn task(&mut self, renew: bool) -> Option<Task> {
        self.machine.update(renew, &self.time).map(|update| update.task)
    }

    fn acknowledge(
        &mut self,
        update: Update,
        began: Option<u64>,
        shared_state: Option<SharedState>,
    ) {
        self.machine.acknowledge(update, began, shared_state);
        self.machine.receive(shared_state, true, &self.time);
    }

    /// Runs the update that is due, which begins no epoch.
    fn is_answered(&mut self, shared_state: SharedState) {
        let update = self.update();
        self.acknowledge(update, None, Some(shared_state));
    }

    /// Whether it has rung for the fleet's thread since this was last asked.
    fn rang(&mut self) -> bool {
        self.machine.outputs.drain(..).any(|output| matches!(output, Output::FleetUpdate))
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
    for is_acknowledged in [true, false] {
        let mut member = member(Options::new());
        member.fail(1);
        assert_eq!((member.rang(), member.task(true)), (false, None));
        member.fail(1);
        assert!(member.rang() && !member.machine.has_order());
        member.wait(1_000);
        let vote = Task::Failed { period: 2_000 * MS, vote_lasts: 12_000 * MS, doublings: 0 };
        assert_eq!([member.task(false), member.task(false)], [Some(vote); 2]);
        if is_acknowledged {
            let update = member.update();
            member.acknowledge(update, None, None);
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
    let update = member.update();
    assert_eq!((update.task, update.epoch), (Task::Recovered, 7));
    member.acknowledge(update, Some(8), Some(shared_state(8, State::Closed)));
    assert_eq!(member.task(true), None);
}

#[test]
fn a_shared_state_is_applied_once_and_never_an_older_one() {
    let mut member = member(Options::new());
    let open =
        |epoch, millis| SharedState { time_left: millis * MS, ..shared_state(epoch, State::Open) };
    for shared_state in [open(7, 500), open(7, 900), open(6, 900)] {
        member.receive(shared_state);
        assert_eq!(member.time_left(), Some(Duration::from_millis(500)));
    }
    assert!(!member.rang());

    // The older shared state's lease does not bind it either.
    member.wait(500);
    assert_eq!(member.knock(), (true, false));
}

#[test]
fn an_order_outranks_shared_states_until_redis_has_it() {
    let mut member = member(Options::new());
    member.command(Command::Trip);
    member.wait(1_000);
    member.receive(shared_state(7, State::ForcedClosed));
    let order = Task::Order { state: State::Open, period: 2_000 * MS, age: 1_000 * MS };
    assert_eq!((member.machine.state(), member.task(false)), (State::Open, Some(order)));

    let overtaken = member.update();
    member.command(Command::ForceOpen);
    member.acknowledge(overtaken, Some(8), Some(shared_state(8, State::Open)));
    assert!(member.machine.has_order());
    let last = member.update();
    assert_eq!(last.epoch, 8);

    // Redis refuses it, so what stands there holds, although it is not new.
    member.acknowledge(last, None, Some(shared_state(8, State::Open)));
    assert_eq!((member.machine.state(), member.machine.has_order()), (State::HalfOpen, false));
}

#[test]
fn the_epoch_that_a_member_began_is_not_news_to_it() {
    let mut member = member(Options::new());
    member.fail(2);
    let update = member.update();
    member.acknowledge(
        update,
        Some(7),
        Some(SharedState { time_left: MS, ..shared_state(7, State::Open) }),
    );
    assert_eq!((member.time_left(), member.task(false)), (Some(Duration::from_secs(3)), None));
}

#[test]
fn a_trip_outranks_only_a_closing_from_before_it() {
    for (age, state) in [(101, State::Open), (100, State::Closed)] {
        let mut member = member(Options::new());
        member.fail(2);
        member.wait(100);
        member.is_answered(SharedState { age: age * MS, ..shared_state(7, State::Closed) });
        assert_eq!(member.machine.state(), state);
        let again = member.machine.update(false, &member.time).map(|update| update.epoch);
        assert_eq!(again, (state == State::Open).then_some(7));
    }
}

#[test]
fn a_vote_below_the_quorum_is_not_cast_again() {
    let mut member = member(Options::new());
    member.receive(shared_state(7, State::Closed));
    member.fail(2);
    member.is_answered(shared_state(7, State::Closed));
    assert_eq!((member.machine.state(), member.task(false)), (State::Open, None));
}

#[test]
fn a_verdict_yields_to_another_member_s() {
    let mut member = on_trial(Lease::Mine);
    member.fail(1);
    member.is_answered(SharedState { age: 1_000 * MS, ..shared_state(8, State::Closed) });
    assert_eq!((member.machine.state(), member.task(false)), (State::Closed, None));
}

#[test]
fn only_a_reset_clears_a_streak_and_only_a_recovery_ramps() {
    for manual in [false, true] {
        let mut member = member(Options::new().ramp_up(Duration::from_secs(10)));
        member.fail(1);
        member.receive(SharedState { manual, ..shared_state(6, State::Closed) });
        assert_eq!(member.machine.stats(&member.time).streak, u64::from(!manual));

        member.receive(trial(Lease::Free));
        member.receive(SharedState { manual, ..shared_state(8, State::Closed) });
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
        member.receive(trial(Lease::Mine));
        member.receive(trial(Lease::Taken { time_left: 700 * MS, in_use }));
        assert_eq!(member.knock().0, !in_use);

        member.receive(shared_state(8, State::Open));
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
    member.machine.receive(Some(trial(taken)), false, &member.time);
    assert_eq!((member.knock(), member.task(true)), ((true, false), None));

    member.receive(trial(Lease::Free));
    assert_eq!(member.task(false), Some(PROBING));
}

#[test]
fn a_shadow_breaker_neither_votes_nor_asks() {
    let mut member = member(Options::new().shadow(true));
    member.fail(2);
    assert_eq!((member.rang(), member.task(true)), (false, None));
    member.receive(trial(Lease::Free));
    assert_eq!((member.knock(), member.task(true)), ((true, false), None));
}

#[test]
fn a_restored_state_yields_to_the_order_that_was_waiting() {
    let mut member = member(Options::new());
    let closed = member.machine.snapshot(&member.time);
    member.command(Command::ForceOpen);
    member.machine.restore(closed, &member.time);
    let order = member.update();
    member.acknowledge(order, Some(7), Some(shared_state(7, State::ForcedOpen)));
    assert_eq!(member.machine.state(), State::ForcedOpen);
}

#[test]
fn a_forked_child_has_neither_its_parent_s_lease_nor_its_updates() {
    let mut member = on_trial(Lease::Mine);
    member.machine.forget_calls_in_flight();
    assert!(!member.knock().0);

    member.command(Command::ForceOpen);
    member.machine.forget_calls_in_flight();
    assert_eq!(member.task(true), None);
}
