//! What members do when Redis fails them.

use std::time::Duration;

use caudao::{Fleet, Options, State};
use serde_json::{Value, json};

use crate::proxy::Proxy;
use crate::server::{Server, until};
use crate::{LONG, Member, SHORT, fuzz};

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
    until(|| !a.log().is_empty());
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
    const KEYS: [&str; 2] = ["{caudao}:v1:circuits", "{caudao}:v2:index"];
    goes_local_and_rejoins(
        |server| drop(server.ask(&["MSET", KEYS[0], "x", KEYS[1], "x"])),
        |server| drop(server.ask(&["DEL", KEYS[0], KEYS[1]])),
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

    // As when it is evicted.
    server.ask(&["DEL", "{caudao}:v1:forced"]);
    Member::join(&server, LONG).becomes(State::ForcedOpen);
}

#[test]
fn an_order_that_was_delayed_on_the_wire_does_not_undo_a_later_one() {
    let server = Server::start();
    let proxy = Proxy::to(server.port);
    let [far, near] = [proxy.url(), server.url()].map(|url| Member::at(&url, LONG));
    far.reaches(&near);
    let held = proxy.hold("forced_open");
    far.breaker.force_open();
    held.wait();
    std::thread::sleep(SHORT);
    near.breaker.reset();
    until(|| !server.ask(&["HGET", "{caudao}:v1:circuits", "db"]).is_empty());
    held.wait();
    far.becomes(State::Closed);
    far.reaches(&near);
    assert_eq!(
        [near.breaker.state(), Member::join(&server, LONG).breaker.state()],
        [State::Closed; 2]
    );
}

/// Its records are then from an hour ahead.
#[test]
fn redis_s_clock_steps_back() {
    let server = Server::start();
    let first = Member::join(&server, SHORT);
    first.fail();
    first.named("cache").force_open();
    first.fleet.close();
    let script = "local function later(text, fields)
          for _, field in ipairs(fields) do
            text = text:gsub('\"' .. field .. '\":(%d+)', function(at)
              return string.format('\"%s\":%d', field, at + 3600000) end)
          end
          return text
        end
        local report, forced = '{caudao}:v2:report:db', '{caudao}:v1:forced'
        redis.call('SET', report, later(redis.call('GET', report), { 'sent_at' }))
        return redis.call('HSET', forced, 'cache', later(redis.call('HGET', forced, 'cache'), { 'ordered_at', 'since' }))";
    assert_eq!(server.ask(&["EVAL", script, "0"]), "0");

    let member = Member::join(&server, LONG);
    assert!(member.breaker.stats().opened == 1 || member.breaker.state() == State::HalfOpen);
    member.probe().success();
    let cache = member.named("cache");
    assert_eq!(cache.state(), State::ForcedOpen);
    crate::command::printed(crate::command::caudao(&server.url(), &["reset", "cache"]));
    until(|| cache.state() == State::Closed);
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
    let server = Server::start();
    let [a, b] = [(); 2].map(|()| Member::join(&server, LONG));
    a.named("sample").trip();
    a.fail();
    a.reaches(&b);
    let [order, report] =
        [&["HGET", "{caudao}:v1:circuits", "sample"][..], &["GET", "{caudao}:v2:report:db"]]
            .map(|command| serde_json::from_str::<Value>(&server.ask(command)).unwrap());
    let mut rng = fastrand::Rng::with_seed(8);
    for round in 0..fuzz::rounds() {
        let (name, mut order, mut report) =
            (format!("fuzz {round}"), order.clone(), report.clone());
        report["name"] = name.clone().into();
        report["ordered_at"] = u64::MAX.into();
        for _ in 0..rng.usize(1..3) {
            fuzz::mangle(&mut report["evidence"], &mut rng);
        }
        fuzz::mangle(&mut report["explanation"], &mut rng);
        fuzz::mangle(if rng.bool() { &mut order } else { &mut report }, &mut rng);
        let news = json!({ "previous": rng.u64(..), "name": name, "record": order });
        let mut texts = [order.to_string(), news.to_string(), json!([report]).to_string()];
        if rng.u8(..4) == 0 {
            texts.iter_mut().for_each(|text| text.truncate(rng.usize(..text.len())));
        }
        let breaker = b.named(&name);
        server.ask(&["PUBLISH", "{caudao}:v2:news:0", &texts[2]]);
        server.ask(&["HSET", "{caudao}:v1:circuits", &name, &texts[0]]);
        server.ask(&["PUBLISH", "{caudao}:v1:news:0", &texts[1]]);
        (0..5).filter_map(|_| breaker.try_acquire()).for_each(|permit| permit.failure());
        breaker.reset();
        b.reaches(&a);
    }
    assert_eq!([a.log(), b.log()], [[""; 0]; 2]);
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
    std::thread::sleep(SHORT);
    near.breaker.reconfigure(&Options::new().open_for(LONG)).unwrap();
    near.fail();
    until(|| !server.keys().is_empty());

    connect(true);
    until(|| far.breaker.state() != State::Closed);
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
fn a_probe_still_holds_the_others_back_after_a_lost_connection() {
    let server = Server::start();
    let (far, near, connect) = one_can_be_cut_off(&server, SHORT);
    far.breaker.reconfigure(&Options::new().probe_timeout(LONG)).unwrap();
    near.breaker.reconfigure(&Options::new().probe_timeout(LONG)).unwrap();
    near.fail();
    near.reaches(&far);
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
    b.probe().failure();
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
fn an_old_record_that_went_unheard_holds_up_no_verdict() {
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
fn a_member_does_not_read_afresh_for_the_news_itself() {
    let server = Server::start();
    let [a, b] = [(); 2].map(|()| Member::join(&server, LONG));
    a.reaches(&b);
    server.ask(&["CONFIG", "RESETSTAT"]);
    (0..25).for_each(|_| a.reaches(&b));
    assert!(!server.ask(&["INFO", "commandstats"]).contains("hgetall"));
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
