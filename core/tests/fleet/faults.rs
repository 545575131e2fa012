//! What members do when Redis fails them.

use std::time::Duration;

use caudao::{Fleet, Options, State};

use crate::server::{Server, until};
use crate::{LONG, Member, SHORT};

#[track_caller]
fn goes_local_and_rejoins(harm: fn(&mut Server), mend: fn(&mut Server), cause: &str) {
    let mut server = Server::start();
    let [a, b] = [(); 2].map(|()| Member::join(&server, SHORT));
    a.fail();
    a.reaches(&b);
    harm(&mut server);

    for _ in 0..3 {
        a.probe().failure();
    }
    a.probe().success();
    assert_eq!(a.breaker.state(), State::Closed);
    let log = a.log();
    assert!(log.len() == 1 && log[0].contains("decide alone") && log[0].contains(cause), "{log:?}");

    mend(&mut server);
    until(|| a.log().len() == 2);
    assert!(a.log()[1].ends_with("is back"));
    a.breaker.force_open();
    b.becomes(State::ForcedOpen);
}

#[test]
fn redis_is_down() {
    goes_local_and_rejoins(Server::kill, Server::restart, "");
}

#[test]
fn redis_hangs() {
    goes_local_and_rejoins(
        |server| server.signal("STOP"),
        |server| server.signal("CONT"),
        "timed out",
    );
}

#[test]
fn a_key_has_the_wrong_type() {
    goes_local_and_rejoins(
        |server| drop(server.ask(&["SET", "{caudao}:v1:circuits", "x"])),
        |server| drop(server.ask(&["DEL", "{caudao}:v1:circuits"])),
        "WRONGTYPE",
    );
}

#[test]
fn a_wrong_password_is_named_but_not_shown() {
    let server = Server::with("redis-server", &["--requirepass", "right"]);
    let url = format!("redis://:hunter2@127.0.0.1:{}", server.port);
    let member = Member::of(Fleet::builder(&url), Options::new());
    until(|| !member.log().is_empty());
    assert!(!member.is_ready(SHORT));
    let options = Options::new().fleet(&member.fleet);
    let shown = format!("{:?} {} {options:?}", member.log(), member.fleet);
    assert_eq!(member.fleet.to_string(), format!("127.0.0.1:{}", server.port));
    assert!(format!("{:?}", member.fleet).contains("quorum: 1"));
    assert!(shown.to_lowercase().contains("pass") && !shown.contains("hunter2"), "{shown}");
    Member::of(Fleet::builder(&url.replace("hunter2", "right")), Options::new()).ready();
}

#[test]
fn a_forced_state_outlives_an_emptied_redis() {
    let mut server = Server::start();
    let [a, b] = [(); 2].map(|()| Member::join(&server, LONG));
    a.breaker.force_open();
    b.becomes(State::ForcedOpen);
    drop(a);

    server.kill();
    until(|| !b.log().is_empty());
    assert_eq!([b.breaker.state(), b.named("db").state()], [State::ForcedOpen; 2]);
    server.restart();
    Member::join(&server, LONG).becomes(State::ForcedOpen);

    // With no lost connection to show it.
    server.ask(&["FLUSHALL"]);
    Member::join(&server, LONG).becomes(State::ForcedOpen);
}

/// Two users, so that one member can be cut off while the other goes on.
fn one_can_be_cut_off(server: &Server, open_for: Duration) -> (Member, Member, impl Fn(bool)) {
    server.ask(&["ACL", "SETUSER", "far", "on", ">pw", "~*", "&*", "+@all"]);
    let url = server.url().replace("://", "://far:pw@");
    let far = Member::of(Fleet::builder(&url), Options::new().open_for(open_for)).ready();
    let connect = |on| {
        server.ask(&["ACL", "SETUSER", "far", if on { "on" } else { "off" }]);
        if !on {
            server.ask(&["CLIENT", "KILL", "USER", "far"]);
        }
    };
    (far, Member::join(server, open_for), connect)
}

#[test]
fn a_stale_verdict_is_fenced_off_even_by_an_emptied_redis() {
    let server = Server::start();
    let (far, near, connect) = one_can_be_cut_off(&server, SHORT);
    far.fail();
    far.reaches(&near);
    let probe = far.probe();
    connect(false);
    until(|| !far.log().is_empty());
    probe.success();

    server.ask(&["FLUSHALL"]);
    let newcomer = Member::join(&server, LONG);
    newcomer.breaker.trip();
    newcomer.reaches(&near);
    connect(true);
    far.becomes(State::Open);
    far.reaches(&near);
    assert_eq!(near.breaker.state(), State::Open);
}

#[test]
fn an_order_waits_for_redis_but_yields_to_a_later_one() {
    let server = Server::start();
    let (far, near, connect) = one_can_be_cut_off(&server, LONG);
    let (far_cache, near_cache) = (far.named("cache"), near.named("cache"));
    connect(false);
    until(|| !far.log().is_empty());
    far.breaker.force_open();
    far_cache.force_open();
    drop(far_cache);
    std::thread::sleep(5 * SHORT);
    near.breaker.force_closed();

    connect(true);
    far.becomes(State::ForcedClosed);
    until(|| near_cache.state() == State::ForcedOpen);
    assert_eq!(near.breaker.state(), State::ForcedClosed);
}

#[test]
fn a_trip_from_before_the_first_sync_is_not_undone_by_old_news() {
    let server = Server::start();
    let (_, near, connect) = one_can_be_cut_off(&server, LONG);
    near.breaker.reset();
    until(|| !server.keys().is_empty());
    std::thread::sleep(5 * SHORT);
    connect(false);
    let url = server.url().replace("://", "://far:pw@");
    let far = Member::of(Fleet::builder(&url), Options::new().open_for(LONG));
    far.fail();
    connect(true);
    near.becomes(State::Open);
    assert_eq!(far.breaker.stats().opened, 1);
}

#[test]
fn a_lost_notification_is_made_up_for() {
    let server = Server::start();
    let [a, b] = [(); 2].map(|()| Member::join(&server, LONG));
    let other = Member::of(Fleet::builder(&server.url()).prefix("other"), Options::new()).ready();
    other.breaker.force_open();
    other.fleet.close();
    for key in ["forced", "revision"] {
        server.ask(&["RENAME", &format!("{{other}}:v1:{key}"), &format!("{{caudao}}:v1:{key}")]);
    }
    a.becomes(State::ForcedOpen);
    b.becomes(State::ForcedOpen);
}

/// Records and notifications with a part torn out or swapped for another.
#[test]
fn whatever_redis_holds_no_member_stops() {
    let rounds = if std::env::var_os("CAUDAO_STRESS").is_some() { 3000 } else { 60 };
    let server = Server::start();
    let [a, b] = [(); 2].map(|()| Member::join(&server, LONG));
    a.named("sample").trip();
    until(|| !server.keys().is_empty());
    let sample: serde_json::Value =
        serde_json::from_str(&server.ask(&["HGET", "{caudao}:v1:circuits", "sample"])).unwrap();
    let odd = serde_json::json!([null, -1, 0, 0.5, u32::MAX, u64::MAX, 1e300, "", "half_open", "forced_open", [], [1], {"x": "y"}, true]);

    let mut rng = fastrand::Rng::with_seed(8);
    for round in 0..rounds {
        let (name, mut record) = (format!("fuzz {round}"), sample.clone());
        for _ in 0..rng.usize(1..3) {
            let field = rng.choice(sample.as_object().unwrap().keys()).unwrap();
            record[field] = rng.choice(odd.as_array().unwrap()).unwrap().clone();
        }
        let notification =
            serde_json::json!({ "previous": rng.u64(..), "name": name, "record": record });
        let mut texts = [record.to_string(), notification.to_string()];
        if rng.u8(..4) == 0 {
            texts.iter_mut().for_each(|text| text.truncate(rng.usize(..text.len())));
        }
        let breaker = Member::named(&a, &name);
        server.ask(&["HSET", "{caudao}:v1:circuits", &name, &texts[0]]);
        server.ask(&["PUBLISH", "{caudao}:v1:news:0", &texts[1]]);
        (0..5).filter_map(|_| breaker.try_acquire()).for_each(|permit| permit.failure());
        breaker.reset();
        a.reaches(&b);
    }
    assert_eq!(a.log(), [""; 0]);
}

#[test]
fn a_trip_in_an_emptied_redis_does_not_end_a_forced_state() {
    let server = Server::start();
    let (far, near, connect) = one_can_be_cut_off(&server, LONG);
    near.breaker.force_closed();
    far.becomes(State::ForcedClosed);
    near.fleet.close();
    connect(false);
    server.ask(&["FLUSHALL"]);
    let newcomer = Member::join(&server, LONG);
    newcomer.fail();
    until(|| !server.keys().is_empty());

    connect(true);
    newcomer.becomes(State::ForcedClosed);
    assert_eq!(far.breaker.stats().opened, 0);
}

#[test]
fn a_trip_that_ended_while_cut_off_is_not_passed_on() {
    let server = Server::start();
    let (far, near, connect) = one_can_be_cut_off(&server, SHORT);
    connect(false);
    until(|| !far.log().is_empty());
    far.breaker.trip();
    far.probe().success();
    near.breaker.reconfigure(&Options::new().open_for(LONG)).unwrap();
    near.fail();
    until(|| !server.keys().is_empty());

    connect(true);
    far.becomes(State::Open);
    far.reaches(&near);
    assert_eq!(near.breaker.state(), State::Open);
}

#[test]
fn an_order_outranks_a_state_that_was_restored_while_it_waited() {
    let server = Server::start();
    let (far, near, connect) = one_can_be_cut_off(&server, LONG);
    let closed = far.breaker.export_state();
    connect(false);
    far.breaker.force_open();
    far.breaker.restore_state(&closed).unwrap();
    connect(true);
    near.becomes(State::ForcedOpen);
    far.becomes(State::ForcedOpen);
}

#[test]
fn a_probe_keeps_its_lease_after_a_lost_connection() {
    let server = Server::start();
    let (far, near, connect) = one_can_be_cut_off(&server, SHORT);
    far.breaker.reconfigure(&Options::new().probe_timeout(LONG)).unwrap();
    far.fail();
    far.reaches(&near);
    let _probe = far.probe();
    far.reaches(&near);
    connect(false);
    connect(true);
    until(|| far.log().len() == 2);
    far.reaches(&near);
    for _ in 0..15 {
        assert!(near.breaker.acquire().is_err());
        std::thread::sleep(SHORT);
    }
}

#[test]
fn a_redis_that_refuses_writes_is_out_of_reach() {
    let server = Server::start();
    let [a, b] = [(); 2].map(|()| Member::join(&server, SHORT));
    a.fail();
    a.reaches(&b);
    server.ask(&["CONFIG", "SET", "min-replicas-to-write", "1"]);
    b.probe().ignore();
    std::thread::sleep(10 * SHORT);
    assert_eq!(b.log().len(), 1, "{:?}", b.log());
}

#[test]
fn a_server_that_repeats_the_login_does_not_get_it_logged() {
    let server = Server::with("redis-server", &["--rename-command", "HELLO", ""]);
    let member =
        Member::of(Fleet::builder(&server.url().replace("://", "://:hunter2@")), Options::new());
    until(|| !member.log().is_empty());
    assert!(
        member.log()[0].contains("HELLO") && !member.log()[0].contains("hunter2"),
        "{:?}",
        member.log()
    );
}

#[test]
fn a_vote_is_cast_again_if_only_an_unheard_old_record_fenced_it_off() {
    let server = Server::start();
    let [a, b] = [(); 2].map(|()| Member::join(&server, LONG));
    let record = r#"{"state":"closed","epoch":1000,"revision":0,"since":1000,"expires":99999999999999,
        "manual":false,"ordered_at":0,"open_until":0,"doublings":0,"holder":"","lease_until":0,
        "lease_in_use":false,"votes":{}}"#;
    server.ask(&["HSET", "{caudao}:v1:circuits", "db", record]);
    a.fail();
    b.becomes(State::Open);
}

#[test]
fn closing_warns_only_of_an_order_that_redis_never_got() {
    for (is_down, orders) in [(true, true), (true, false), (false, true)] {
        let mut server = Server::start();
        let member = Member::join(&server, LONG);
        if is_down {
            server.kill();
            until(|| !member.log().is_empty());
        }
        if orders {
            member.breaker.force_open()
        } else {
            member.fail()
        }
        member.fleet.close();
        let warned = member.log().iter().any(|line| line.contains("could pass on an order"));
        assert_eq!(warned, is_down && orders);
    }
}

#[test]
fn a_member_reads_afresh_once_for_a_gap_in_the_news_and_not_for_the_news_itself() {
    let server = Server::start();
    let [a, b] = [(); 2].map(|()| Member::join(&server, LONG));
    a.breaker.force_open();
    b.becomes(State::ForcedOpen);
    let record = server.ask(&["HGET", "{caudao}:v1:forced", "db"]);
    let record = record.replace(r#""revision":1"#, r#""revision":2"#);
    let gap = format!(r#"{{"previous":0,"name":"other","record":{record}}}"#);

    let scripts = server.scripts_run();
    server.ask(&["PUBLISH", "{caudao}:v1:news:0", &gap]);
    (0..25).for_each(|_| a.reaches(&b));
    // Fifty orders, and a few readings.
    assert!((52..80).contains(&(server.scripts_run() - scripts)));
}

#[test]
fn an_oversized_record_or_notification_is_passed_over() {
    let server = Server::start();
    let [a, b] = [(); 2].map(|()| Member::join(&server, LONG));
    let script = "local huge = string.rep('[', 5e6)
        redis.call('HSET', '{caudao}:v1:forced', 'db', huge)
        return redis.call('PUBLISH', '{caudao}:v1:news:0', huge)";
    assert_eq!(server.ask(&["EVAL", script, "0"]), "2");
    assert_eq!(Member::join(&server, LONG).breaker.state(), State::Closed);
    a.fail();
    b.becomes(State::Open);
}
