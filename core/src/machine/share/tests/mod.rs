//! What a fleet promises, over many seeds. Messages take 1 to 11 ms.

mod fleet;

use std::time::Duration;

use crate::clock::SECOND;
use crate::machine::{Command, Report};
use crate::options::Options;
use crate::state::State::{Closed, HalfOpen, Open};
use fleet::Fleet;
use fleet::Service::{Down, Hung, Up};

fn seeds() -> std::ops::Range<u64> {
    0..if std::env::var_os("CAUDAO_STRESS").is_some() { 100 } else { 4 }
}

fn classic() -> Options {
    Options::new().consecutive_failures(5)
}

/// The seconds for which the least lucky of these members rejected calls.
fn time_lost(fleet: &mut Fleet, members: std::ops::Range<usize>, seconds: u32) -> f64 {
    let mut open = vec![0; members.len()];
    for _ in 0..seconds * 20 {
        fleet.run(0.05);
        for (count, index) in open.iter_mut().zip(members.clone()) {
            *count += u32::from(fleet.state(index) == Open);
        }
    }
    f64::from(open.into_iter().max().unwrap()) / 20.0
}

#[test]
fn the_healthy_lose_at_most_one_period_to_a_sick_member_or_host() {
    for seed in seeds() {
        for (options, learning) in [(Options::new(), 0.0), (Options::new(), 40.0), (classic(), 0.0)]
        {
            for (sick, how) in [(1, Down), (4, Down), (1, Hung), (4, Hung)] {
                for (rate, ratio) in [(5.0, 0.1), (1.0, 1.0), (1.0, 10.0), (0.1, 1000.0)] {
                    let mut fleet = Fleet::new(seed);
                    fleet.add(4, rate, &options, 1);
                    fleet.add(sick, rate * ratio, &options, 1);
                    fleet.run(learning);
                    fleet.set(4..4 + sick, how);
                    let lost = time_lost(&mut fleet, 0..4, 45);
                    let case = format!("{seed} {options:?} {learning} {sick} {how:?} {ratio}");
                    assert!(lost <= 3.1, "{lost} s lost in {case}");
                }
            }
        }
    }
}

#[test]
fn a_member_that_mostly_fails_loses_its_say_for_longer() {
    let lost = seeds().map(|seed| {
        let mut fleet = Fleet::new(seed);
        fleet.add(4, 1.0, &classic(), 1);
        fleet.add(1, 300.0, &classic(), 1);
        fleet.set([4], Up(0.7));
        time_lost(&mut fleet, 0..4, 120)
    });
    let mean = lost.sum::<f64>() / seeds().count() as f64;
    assert!(mean < 9.0, "{mean} s");
}

#[test]
fn sick_processes_that_come_and_go_cost_one_period_in_all() {
    for seed in seeds() {
        let mut fleet = Fleet::of(seed, 4, 2.0);
        let mut lost = 0.0;
        for index in 4..20 {
            fleet.add(1, 200.0, &Options::new(), 1);
            fleet.set([index], Down);
            fleet.run(0.3);
            fleet.members[index].rate = 0.0;
            lost += time_lost(&mut fleet, 0..4, 5);
        }
        assert!(lost <= 3.1, "{lost} s lost with seed {seed}");
    }
}

#[test]
fn another_member_s_retry_after_lengthens_no_period() {
    let mut fleet = Fleet::of(0, 2, 0.0);
    for _ in 0..5 {
        fleet.operate(0, |machine, clock| {
            let ticket = machine.admit(clock).unwrap();
            machine.report(ticket, Report::Failure { hint: 50 * SECOND }, clock);
        });
    }
    fleet.run(3.1);
    assert_eq!([fleet.state(0), fleet.state(1)], [Open, HalfOpen]);
}

#[test]
fn a_new_member_s_period_does_not_bind_those_that_know_their_service() {
    for seed in seeds() {
        let mut fleet = Fleet::of(seed, 4, 20.0);
        fleet.run(12.0);
        fleet.add(1, 100.0, &Options::new(), 1);
        fleet.set_all(Down);
        fleet.run(0.3);
        fleet.set_all(Up(0.0));
        assert!(time_lost(&mut fleet, 0..4, 5) < 0.3, "seed {seed}");
    }
}

#[test]
fn failures_still_add_up_after_a_probe_that_passed_by_luck() {
    for seed in seeds() {
        let mut fleet = Fleet::of(seed, 8, 0.0);
        let mut turns = (0..8).cycle();
        for _ in 0..4 {
            fleet.set_all(Down);
            turns.by_ref().take(40).for_each(|index| (fleet.call(index), fleet.run(0.04)).1);
            let sent = fleet.take(|it| &mut it.sent);
            assert!(sent <= 12, "{sent} calls with seed {seed}");
            fleet.set_all(Up(0.0));
            turns.by_ref().find(|&index| (fleet.call(index), fleet.run(0.04)).0);
            assert_eq!((fleet.take(|it| &mut it.sent), fleet.count(Closed)), (1, 8));
        }
    }
}

#[test]
fn a_refuted_member_stays_open_by_itself_and_has_no_say_until_it_has_succeeded() {
    let mut fleet = Fleet::of(0, 3, 0.0);
    let fail = |fleet: &mut Fleet, index, count| {
        fleet.set([index], Down);
        (0..count).for_each(|_| (fleet.call(index), fleet.run(0.1)).1);
        fleet.set([index], Up(0.0));
    };
    fail(&mut fleet, 0, 2);
    fleet.call(1);
    fleet.run(0.1);
    fail(&mut fleet, 0, 3);
    assert_eq!([0, 1, 2].map(|index| fleet.state(index)), [Open, Closed, Closed]);
    fleet.run(3.5);
    fail(&mut fleet, 0, 1);
    assert_eq!([0, 1, 2].map(|index| fleet.state(index)), [Open, Closed, Closed]);

    // A member that has succeeded meanwhile is still believed.
    fail(&mut fleet, 1, 5);
    assert_eq!(fleet.state(2), Open);
    fleet.run(4.0);
    assert!(fleet.call(0));
    fleet.run(0.1);
    assert_eq!(fleet.count(Closed), 3);
    fail(&mut fleet, 0, 5);
    assert_eq!(fleet.count(Open), 3);
}

#[test]
fn a_success_that_began_before_the_first_failure_refutes_nothing() {
    let mut fleet = Fleet::of(0, 2, 0.0);
    fleet.latency = SECOND;
    fleet.call(1);
    fleet.run(0.1);
    fleet.set([0], Down);
    (0..5).for_each(|_| (fleet.call(0), fleet.run(0.01)).1);
    fleet.run(1.5);
    assert_eq!(fleet.count(Open), 2);
}

#[test]
fn quiet_members_pool_their_failures() {
    for seed in seeds() {
        for (options, learning) in
            [(Options::new(), 0.0), (Options::new(), 200.0), (classic(), 20.0)]
        {
            let mut fleet = Fleet::new(seed);
            fleet.add(8, 0.3, &options, 1);
            fleet.run(learning);
            fleet.take(|it| &mut it.sent);
            fleet.set_all(Down);
            fleet.run_until(|fleet| fleet.members.iter().any(|member| member.sent > 0));
            let took = fleet.run_until(|fleet| fleet.count(Closed) == 0);
            let sent = fleet.take(|it| &mut it.sent);
            // By luck the calls may come so fast that they could be a blip.
            assert!(
                (4..=10).contains(&sent) || took < 1.3,
                "{sent} calls after {learning} s with seed {seed}"
            );
        }
    }
}

#[test]
fn workers_that_each_hang_once_open_it() {
    for seed in seeds() {
        for (workers, learning) in [(2, 5.0), (4, 5.0), (4, 20.0), (8, 20.0)] {
            let mut fleet = Fleet::of(seed, workers, [3.0, 10.0, 100.0][seed as usize % 3]);
            fleet.members.iter_mut().for_each(|member| member.blocks = true);
            fleet.add(1, 0.0, &Options::new(), 1);
            fleet.latency = [5, 200][seed as usize % 2] * 1_000_000;
            fleet.run(learning);
            fleet.set_all(Hung);
            let took = fleet.run_until(|fleet| fleet.state(workers) != Closed);
            assert!((1.0..6.0).contains(&took), "{took} s for {workers} with seed {seed}");
        }
    }
}

#[test]
fn a_late_answer_withdraws_a_pooled_hang() {
    let mut fleet = Fleet::of(0, 4, 5.0);
    fleet.members.iter_mut().for_each(|member| member.blocks = true);
    fleet.run(20.0);
    fleet.latency = 5 * SECOND;
    fleet.run_until(|fleet| fleet.count(Closed) == 0);
    assert!(fleet.run_until(|fleet| fleet.count(Closed) == 4) < 2.5);
    fleet.take(|it| &mut it.rejected);
    fleet.run(60.0);
    assert_eq!(fleet.take(|it| &mut it.rejected), 0);
}

#[test]
fn a_service_that_is_slow_from_the_start_is_not_taken_for_a_hung_one() {
    let mut fleet = Fleet::of(0, 8, 1.0);
    fleet.latency = 25 * SECOND;
    fleet.run(120.0);
    assert_eq!(fleet.take(|it| &mut it.rejected), 0);
}

#[test]
fn background_errors_cost_next_to_no_calls_and_few_messages() {
    for seed in seeds() {
        for options in [Options::new(), classic()] {
            for (count, rate, latency) in
                [(40, 0.1, 5), (40, 2.0, 5), (4, 100.0, 5), (20, 1.0, 3000)]
            {
                let mut fleet = Fleet::new(seed);
                fleet.add(count, rate, &options, 1);
                fleet.latency = latency * 1_000_000;
                fleet.run(5.0);
                fleet.set_all(Up(0.03));
                fleet.run(60.0);
                let (sent, rejected) =
                    (fleet.take(|it| &mut it.sent), fleet.take(|it| &mut it.rejected));
                let case = format!("{seed} {options:?} {count} {rate} {latency}");
                assert!(rejected * 1000 <= sent, "{rejected} of {sent} lost in {case}");
                let most = fleet.members.iter().map(|member| member.messages).max().unwrap();
                assert!(most <= 36, "{most} messages in {case}");
            }
        }
    }
}

#[test]
fn a_blip_does_not_open_members_that_know_their_service() {
    for seed in seeds() {
        let mut fleet = Fleet::of(seed, 16, 20.0);
        fleet.run(15.0);
        fleet.set_all(Down);
        fleet.run(0.8);
        fleet.set_all(Up(0.0));
        fleet.run(5.0);
        assert_eq!(fleet.take(|it| &mut it.rejected), 0, "seed {seed}");
    }
}

#[test]
fn many_quiet_members_recover_on_time() {
    for seed in seeds() {
        for probes in [1, 3] {
            let mut fleet = Fleet::new(seed);
            fleet.add(64, 0.0, &Options::new().probes(probes), 1);
            let mut turns = (0..64).cycle();
            for outage in [20, 9, 31] {
                fleet.set_all(Down);
                turns.by_ref().take(outage).for_each(|index| (fleet.call(index), fleet.run(1.0)).1);
                assert_eq!(fleet.count(Closed), 0);
                fleet.set_all(Up(0.0));
                let calls = 5 + probes as usize;
                turns.by_ref().take(calls).for_each(|index| (fleet.call(index), fleet.run(1.0)).1);
                assert_eq!(fleet.count(Closed), 64, "seed {seed}, {probes} probes");
            }
        }
    }
}

#[test]
fn busy_members_send_about_one_probe_a_period() {
    for seed in seeds() {
        for (count, period) in [(32, 3.0), (32, 1.0), (2, 3.0), (200, 3.0)] {
            let mut fleet = Fleet::new(seed);
            fleet.add(
                count,
                600.0 / count as f64,
                &Options::new().open_for(Duration::from_secs_f64(period)),
                1,
            );
            fleet.run(0.5);
            fleet.set_all(Down);
            fleet.run(20.0 * period + 1.0);
            let probes = fleet.take(|it| &mut it.probes);
            assert!(
                (15..=40).contains(&probes),
                "{probes} from {count} at {period} s with seed {seed}"
            );
            fleet.set_all(Up(0.0));
            assert!(fleet.run_until(|fleet| fleet.count(Closed) == count) <= 2.0 * period);
        }
    }
}

#[test]
fn a_member_that_stays_broken_does_not_keep_the_others_from_recovering() {
    for seed in seeds() {
        let mut fleet = Fleet::of(seed, 3, 1.0);
        fleet.add(2, 200.0, &Options::new(), 1);
        fleet.set_all(Down);
        fleet.run(40.0);
        fleet.set(0..3, Up(0.0));
        let took = fleet.run_until(|fleet| (0..3).all(|index| fleet.state(index) == Closed));
        assert!(took < 13.0, "{took} s with seed {seed}");
        assert!(time_lost(&mut fleet, 0..3, 30) < 0.1);
    }
}

#[test]
fn a_member_s_own_options_bound_what_it_obeys() {
    let mut fleet = Fleet::new(0);
    for seconds in [3000, 1, 9000] {
        fleet.add(1, 0.0, &classic().open_for(Duration::from_secs(seconds)), 1);
    }
    fleet.add(1, 0.0, &Options::new(), 1);
    fleet.set([0], Down);
    (0..5).for_each(|_| (fleet.call(0), fleet.run(0.02)).1);
    assert_eq!(fleet.count(Open), 4);
    for (wait, index) in [(1.0, 1), (2.0, 3), (2997.0, 2)] {
        assert_eq!(fleet.state(index), Open);
        fleet.run(wait);
        assert_eq!(fleet.state(index), HalfOpen);
    }
}

#[test]
fn a_quorum_counts_the_processes_that_are_failing() {
    let mut fleet = Fleet::new(0);
    fleet.add(4, 0.0, &classic(), 3);
    fleet.set_all(Down);
    for (index, calls, open) in [(0, 5, 1), (1, 5, 2), (2, 1, 4)] {
        (0..calls).for_each(|_| (fleet.call(index), fleet.run(0.15)).1);
        assert_eq!(fleet.count(Open), open);
    }
}

#[test]
fn a_quorum_is_reached_even_if_its_members_never_hear_of_each_other() {
    let mut fleet = Fleet::new(0);
    fleet.add(3, 0.0, &classic(), 2);
    for index in 0..2 {
        fleet.operate(index, |machine, clock| machine.command(Command::TripByRate, clock));
    }
    fleet.run(0.0005);
    (0..2).for_each(|index| fleet.operate(index, |machine, _| machine.leave_fleet()));
    fleet.run(0.1);
    assert_eq!(fleet.state(2), Open);
}

#[test]
fn a_rule_that_a_binding_keeps_is_a_verdict_and_a_shadow_has_none() {
    let mut fleet = Fleet::of(0, 2, 0.0);
    fleet.add(1, 0.0, &Options::new().shadow(true), 1);
    for (index, open) in [(2, 1), (0, 3)] {
        fleet.operate(index, |machine, clock| machine.command(Command::TripByRate, clock));
        fleet.run(0.1);
        assert_eq!(fleet.count(Open), open);
    }
}
