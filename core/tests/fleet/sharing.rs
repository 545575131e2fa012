//! What members agree on while their store works.

use std::sync::mpsc;
use std::time::Duration;

use caudao::{Breaker, Fleet, ManualClock, Options, Reason, Registry, State};

use crate::server::until;
use crate::{Folder, LONG, Member, SHORT};

on_each_store!(
    opens_probes_and_closes,
    a_shadow_breaker_follows_and_never_votes,
    a_member_s_own_news_does_not_undo_what_it_did_next,
    the_fleet_outranks_a_restored_state,
    closing_passes_on_a_last_order_and_frees_the_breakers,
    a_late_member_takes_up_the_period_and_the_orders_on_any_clock,
    beside_many_circuits_a_member_reads_its_own,
    a_quorum_counts_processes,
    below_the_quorum_a_member_recovers_alone_and_takes_back_its_vote,
    one_member_probes_for_as_long_as_it_takes_and_its_verdict_binds_all,
    orders_bind_all,
    of_orders_at_the_same_time_one_stands_everywhere,
    a_reset_ends_an_opening_for_later_members_too,
    prefixes_keep_fleets_apart,
    a_breaker_that_is_given_a_test_s_clock_leaves_the_fleet,
);

pub fn opens_probes_and_closes(url: &str) {
    let options = Options::new().open_for(Duration::from_secs(1));
    let [a, b] = [(); 2].map(|()| Member::of(Fleet::builder(url), options.clone()).ready());
    let (send, events) = mpsc::channel();
    b.breaker.on_state_change(move |event| send.send((event.to, event.reason)).unwrap());

    a.fail();
    // Nothing touches `b`, so the fleet's thread must deliver this.
    assert_eq!(events.recv().unwrap(), (State::Open, Reason::Fleet));
    b.probe().success();
    a.becomes(State::Closed);

    let names = ["a", "a:b", "{a}", "}a{", "a\n\"b\"\0", "cầu dao"];
    let (ours, theirs) = (names.map(|name| a.named(name)), names.map(|name| b.named(name)));
    for (count, breaker) in ours.iter().enumerate() {
        breaker.trip();
        until(|| theirs[count].state() == State::Open);
        assert!(theirs[count + 1..].iter().all(|other| other.state() == State::Closed));
    }
}

fn a_shadow_breaker_follows_and_never_votes(url: &str) {
    let real = Member::at(url, LONG);
    let shadow =
        Member::of(Fleet::builder(url), Options::new().shadow(true).open_for(LONG)).ready();
    shadow.fail();
    shadow.reaches(&real);
    assert_eq!(real.breaker.state(), State::Closed);
    real.breaker.force_open();
    shadow.becomes(State::ForcedOpen);
}

fn a_member_s_own_news_does_not_undo_what_it_did_next(url: &str) {
    let [a, b] = [(); 2].map(|()| Member::at(url, LONG));
    for _ in 0..50 {
        a.breaker.reset();
        a.fail();
        a.reaches(&b);
        assert_eq!([a.breaker.state(), b.breaker.state()], [State::Open; 2]);
    }
    assert_eq!(a.breaker.stats().opened, 50);
}

fn the_fleet_outranks_a_restored_state(url: &str) {
    let [a, b] = [(); 2].map(|()| Member::at(url, LONG));
    let closed = b.breaker.export_state();
    a.breaker.force_open();
    b.becomes(State::ForcedOpen);
    b.breaker.restore_state(&closed).unwrap();
    b.becomes(State::ForcedOpen);
}

fn closing_passes_on_a_last_order_and_frees_the_breakers(url: &str) {
    let fleet = Fleet::new(url).unwrap();
    let make = |name| Breaker::builder(name).fleet(&fleet).build().unwrap();
    make("db").force_open();
    let twins = [make("cache"), make("cache")];
    twins[0].trip();
    fleet.close();
    assert!(twins[1].stats().retry_after < Some(Duration::from_secs(4)));
    fleet.close();
    let member = Member::at(url, SHORT);
    assert_eq!(member.breaker.state(), State::ForcedOpen);

    member.breaker.trip();
    member.fleet.close();
    member.becomes(State::HalfOpen);
    member.breaker.acquire().unwrap().success();
}

fn a_late_member_takes_up_the_period_and_the_orders_on_any_clock(url: &str) {
    let [first, witness] = [(); 2].map(|()| Member::at(url, LONG));
    first.fail();
    first.named("cache").force_closed();
    first.reaches(&witness);

    let clock = ManualClock::new();
    clock.advance(Duration::from_secs(3600));
    let late =
        Member::of(Fleet::builder(url), Options::new().open_for(2 * LONG).clock(clock)).ready();
    let left = late.breaker.stats().retry_after.unwrap();
    assert!(left <= LONG && left > LONG - Duration::from_secs(30), "{left:?}");
    let registry = Registry::new(Options::new().fleet(&late.fleet)).unwrap();
    assert_eq!(registry.get("cache").unwrap().state(), State::ForcedClosed);
    assert_eq!(late.named("db").state(), State::Open);
}

fn beside_many_circuits_a_member_reads_its_own(url: &str) {
    let busy = Member::at(url, LONG);
    for number in 0..1100 {
        busy.named(&format!("failed {number}")).acquire().unwrap().failure();
        busy.named(&format!("tripped {number}")).trip();
    }
    busy.named("forced").force_open();
    busy.fail();
    busy.fleet.close();

    let member = Member::at(url, LONG);
    assert_eq!((member.breaker.state(), busy.log()), (State::Open, vec![]));
    let breakers = ["failed 0", "tripped 7", "forced", "other"].map(|name| member.named(name));
    assert!(member.is_ready(LONG));
    assert_eq!(
        breakers.map(|it| it.state()),
        [State::Open, State::Open, State::ForcedOpen, State::Closed]
    );
    let listed = crate::command::printed(crate::command::caudao(url, &["status"]));
    assert_eq!(listed.lines().count(), 1 + 2202);
}

fn a_quorum_counts_processes(url: &str) {
    let join = || Member::of(Fleet::builder(url).quorum(2), Options::new().open_for(LONG)).ready();
    let [a, b, c] = [join(), join(), join()];
    let twin = a.named("db");
    a.fail();
    twin.acquire().unwrap().failure();
    a.reaches(&c);
    assert_eq!([b.breaker.state(), c.breaker.state()], [State::Closed; 2]);
    b.fail();
    c.becomes(State::Open);
}

fn below_the_quorum_a_member_recovers_alone_and_takes_back_its_vote(url: &str) {
    let join = || Member::of(Fleet::builder(url).quorum(2), Options::new().open_for(SHORT)).ready();
    let [a, b, c] = [join(), join(), join()];
    a.fail();
    a.reaches(&c);
    a.probe().success();
    a.reaches(&b);
    b.fail();
    b.reaches(&c);
    assert_eq!((a.breaker.stats().opened, c.breaker.stats().opened), (1, 0));
}

fn one_member_probes_for_as_long_as_it_takes_and_its_verdict_binds_all(url: &str) {
    let options = Options::new().open_for(SHORT).max_open_for(LONG).probe_timeout(LONG);
    let members = [(); 4].map(|()| Member::of(Fleet::builder(url), options.clone()).ready());
    members[0].fail();
    members.iter().for_each(|member| members[0].reaches(member));

    members[1].becomes(State::HalfOpen);
    let probe = members[1].probe();
    members.iter().for_each(|member| members[1].reaches(member));
    // For longer than a probe is believed without a reminder.
    for _ in 0..20 {
        assert!(members.iter().all(|member| member.breaker.acquire().is_err()));
        std::thread::sleep(SHORT);
    }

    probe.failure();
    // The doubling is shared: this member has seen no probe of its own fail.
    until(|| members[2].breaker.export_state().contains(r#""doublings":1"#));
    members[3].probe().success();
    members.iter().for_each(|member| member.becomes(State::Closed));
}

fn orders_bind_all(url: &str) {
    let [a, b] = [LONG, SHORT].map(|open_for| Member::at(url, open_for));
    a.breaker.force_closed();
    b.becomes(State::ForcedClosed);
    b.breaker.force_open();
    a.becomes(State::ForcedOpen);
    a.breaker.trip();
    b.becomes(State::Open);
    assert!(b.breaker.stats().retry_after > Some(LONG / 2));
    b.breaker.reset();
    a.becomes(State::Closed);
    assert_eq!(Member::at(url, LONG).breaker.state(), State::Closed);
}

fn of_orders_at_the_same_time_one_stands_everywhere(url: &str) {
    let [a, b] = [(); 2].map(|()| Member::at(url, LONG));
    for _ in 0..20 {
        a.breaker.force_open();
        b.breaker.force_closed();
        a.reaches(&b);
        b.reaches(&a);
        assert_eq!(a.breaker.state(), b.breaker.state());
    }
    until(|| Member::at(url, LONG).breaker.state() == a.breaker.state());
}

fn a_reset_ends_an_opening_for_later_members_too(url: &str) {
    let [a, b] = [(); 2].map(|()| Member::at(url, LONG));
    a.fail();
    b.becomes(State::Open);
    b.breaker.reset();
    a.becomes(State::Closed);
    assert_eq!(Member::at(url, LONG).breaker.stats().opened, 0);
}

fn prefixes_keep_fleets_apart(url: &str) {
    let [a, b] = [(); 2].map(|()| Member::at(url, LONG));
    let other = || Member::of(Fleet::builder(url).prefix("staging:.."), Options::new()).ready();
    let early = other();
    a.breaker.force_open();
    a.reaches(&b);
    assert_eq!([early.breaker.state(), other().breaker.state()], [State::Closed; 2]);
}

fn a_breaker_that_is_given_a_test_s_clock_leaves_the_fleet(url: &str) {
    let [tested, other] = [(); 2].map(|()| Member::at(url, LONG));
    other.breaker.force_closed();
    tested.becomes(State::ForcedClosed);
    let clock = ManualClock::new();
    tested.breaker.reconfigure(&Options::new().clock(clock.clone())).unwrap();
    tested.breaker.trip();
    clock.advance(LONG);
    tested.breaker.acquire().unwrap().success();
    tested.reaches(&other);
    assert_eq!(
        [tested.breaker.state(), other.breaker.state()],
        [State::Closed, State::ForcedClosed]
    );
}

#[test]
fn wrong_options_are_refused_without_the_password() {
    let refusal = |fleet: caudao::FleetBuilder| fleet.build().unwrap_err().to_string();
    for (url, cause) in [
        ("", "redis://"),
        ("localhost:6379", "redis://"),
        ("http://:hunter2@h", "redis://"),
        ("redis://:hunter2@h:port", "port"),
        ("redis://:hunter2@h/zero", "database"),
        ("redis://hunter2:1#x@h", "%23"),
        ("redis://:hunter2@h?db=three", "db must be a number"),
        ("redis://:hunter2@h?socket_timeout=5", "socket_timeout"),
        ("redis://h?password=a&hunter2", "parameters"),
        ("redis://:hunter2@h?ssl_ca_certs=/missing", "rediss://"),
        ("rediss://:hunter2@h?ssl_ca_certs=/missing", "ssl_ca_certs cannot be read"),
        ("rediss://:hunter2@h?ssl_keyfile=/dev/null", "needs ssl_certfile"),
        ("redis+sentinel://:hunter2@h", "primary's name"),
        ("file://run/shop", "three slashes"),
        ("file:shop", "three slashes"),
        ("file:///run/shop?db=1", "%3F"),
    ] {
        let message = refusal(Fleet::builder(url));
        assert!(message.contains("URL") && message.contains(cause), "{url}: {message}");
        assert!(!message.contains("hunter2"), "{message}");
    }
    let folder = Folder::new();
    assert!(refusal(Fleet::builder(&folder.url()).quorum(0)).starts_with("quorum must be"));
    assert!(refusal(Fleet::builder(&folder.url()).prefix("a{b}")).starts_with("prefix must be"));

    let member = Member::at(&format!(" {}\n", folder.url()), LONG);
    let error = member.breaker.reconfigure(&Options::new().fleet(&member.fleet)).unwrap_err();
    assert!(error.to_string().starts_with("fleet"));
}

#[tokio::test]
async fn ready_is_a_future() {
    let folder = Folder::new();
    assert!(Fleet::new(&folder.url()).unwrap().ready(Duration::MAX).await);
    let fleet = Fleet::new(&format!("{}/caudao.v1/log/beneath", folder.url())).unwrap();
    assert!(!fleet.ready(SHORT).await);
    fleet.close();
    assert!(!fleet.ready(Duration::MAX).await);
}
