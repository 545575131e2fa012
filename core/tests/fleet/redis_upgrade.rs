//! Sharing a server with the release that had only format 1. `format_1/` has keys that it wrote,
//! and the script through which its members write.

use caudao::State;
use serde_json::{Value, json};

use crate::server::{Server, until};
use crate::{LONG, Member};

/// Gives the record as that release's script reads it, or null if it cannot.
fn as_an_old_member(server: &Server, errand: Value) -> Value {
    let keys =
        ["circuits", "forced", "expiry", "revision"].map(|key| format!("{{caudao}}:v1:{key}"));
    let mut command = vec!["EVAL", include_str!("format_1/change.lua"), "4"];
    let errand = errand.to_string();
    command.extend(keys.iter().map(String::as_str).chain(["{caudao}:v1:news:0", "db", &errand]));
    server
        .ask(&command)
        .lines()
        .nth(1)
        .map_or(Value::Null, |text| serde_json::from_str(text).unwrap())
}

#[test]
fn its_forced_states_are_obeyed_and_can_be_ended() {
    let server = Server::start();
    for line in include_str!("format_1/keys.txt").lines() {
        server.ask(&Vec::from_iter(line.split('\t')));
    }
    let [a, b] = [(); 2].map(|()| Member::join(&server, LONG));
    let states = ["db", "cầu dao", "ended"].map(|name| a.named(name).state());
    assert_eq!(states, [State::ForcedOpen, State::ForcedClosed, State::Closed]);
    a.breaker.reset();
    b.becomes(State::Closed);
}

#[test]
fn an_order_from_either_release_reaches_both() {
    let server = Server::start();
    let member = Member::join(&server, LONG);
    let read = || as_an_old_member(&server, json!({ "task": "claim", "epoch": 0 }));
    let orders: [(fn(&_), _); 4] = [
        (caudao::Breaker::force_open, State::ForcedOpen),
        (caudao::Breaker::trip, State::Open),
        (caudao::Breaker::force_closed, State::ForcedClosed),
        (caudao::Breaker::reset, State::Closed),
    ];
    for (order, state) in orders {
        let epoch = read()["epoch"].as_u64();
        order(&member.breaker);
        until(|| read()["state"] == state.as_str());
        // Its members obey a record only if the epoch has risen.
        assert!(read()["epoch"].as_u64() > epoch);
    }
    for (_, state) in orders {
        let order = json!({
            "task": "order", "state": state.as_str(), "period": 600_000, "age": 0,
            "order_memory": 604_800_000, "epoch": read()["epoch"],
        });
        as_an_old_member(&server, order);
        member.becomes(state);
    }

    // Its members' verdicts are not weighed, and so are not followed.
    let verdict = json!({
        "task": "failed", "period": 600_000, "vote_lasts": 600_000, "doublings": 0,
        "member": "sick", "quorum": 1, "epoch": read()["epoch"],
    });
    assert_eq!(as_an_old_member(&server, verdict)["state"], "open");
    let newcomer = Member::join(&server, LONG);
    newcomer.reaches(&member);
    assert_eq!([member.breaker.state(), newcomer.breaker.state()], [State::Closed; 2]);
}
