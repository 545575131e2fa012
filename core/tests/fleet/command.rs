//! The operator's command.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use caudao::{Fleet, Options, State};
use serde_json::{Value, json};

use crate::server::{Server, free_port};
use crate::{LONG, Member};

pub fn caudao(url: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_caudao"));
    command.args(arguments).env("CAUDAO_REDIS_URL", url);
    command
}

#[track_caller]
pub fn printed(mut command: Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

on_each_store!(
    it_shows_and_steers_the_fleet,
    watch_prints_each_change_once,
    members_and_status_say_why_and_who_saw_it,
);

fn members_and_status_say_why_and_who_saw_it(url: &str) {
    let [member, witness] = [(); 2].map(|()| Member::at(url, LONG));
    member.fail();
    witness.becomes(State::Open);
    let why = witness.breaker.stats().explanation.unwrap();
    let seen_by = why.seen_by.as_deref().unwrap();
    assert!(seen_by.ends_with(&format!(":{}", std::process::id())), "{seen_by}");
    assert_eq!(why.to_string(), format!("1 call failed, as seen by {seen_by}"));
    assert_eq!(member.breaker.stats().explanation.unwrap().seen_by, None);

    assert!(printed(caudao(url, &["status"])).trim_end().ends_with(&why.to_string()));
    let json: Value = serde_json::from_str(&printed(caudao(url, &["status", "--json"]))).unwrap();
    assert_eq!(json[0]["seen_by"], seen_by);
}

#[test]
fn an_explanation_in_the_store_is_only_text() {
    let folder = crate::Folder::new();
    let member = Member::at(&folder.url(), LONG);
    member.fail();
    member.fleet.close();
    let files = std::fs::read_dir(folder.path("reports")).unwrap();
    let [file] = &Vec::from_iter(files.map(|file| file.unwrap().path()))[..] else { panic!() };
    let mut record: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    for (field, value, shown) in [
        ("seen_by", "a\n\u{1b}[2J\u{202e}", "as seen by a??[2J?"),
        ("rule", "of_a_later_release", "-"),
    ] {
        record["report"]["explanation"][field] = value.into();
        std::fs::write(file, record.to_string()).unwrap();
        let table = printed(caudao(&folder.url(), &["status"]));
        assert!(table.contains(" open ") && table.trim_end().ends_with(shown), "{table}");
    }
}

fn it_shows_and_steers_the_fleet(url: &str) {
    let run = |arguments: &[&str]| printed(caudao(url, arguments));
    let [member, witness] = [(); 2].map(|()| Member::at(url, LONG));
    assert_eq!(run(&["status"]), "Every circuit is closed.\n");
    assert_eq!(run(&["status", "--json"]), "[]\n");

    for (order, state) in [
        ("force-open", State::ForcedOpen),
        ("force-closed", State::ForcedClosed),
        ("reset", State::Closed),
    ] {
        assert_eq!(run(&[order, "db"]), format!("db is {state}\n"));
        member.becomes(state);
    }
    member.fail();
    witness.becomes(State::Open);
    run(&["force-open", "two\tlines\n\u{1b}[2J\u{202e}"]);

    let table = run(&["status"]);
    let rows = Vec::from_iter(table.lines().map(|line| Vec::from_iter(line.split_whitespace())));
    assert_eq!(rows.len(), 3, "{table}");
    assert_eq!(rows[1][..2], ["db", "open"]);
    assert_eq!(rows[2][..3], [r"two\tlines\n\u{1b}[2J\u{202e}", "forced_open", "-"]);

    let json: Value =
        serde_json::from_str(&printed(caudao("", &["--json", "status", "--url", url]))).unwrap();
    assert!(json[0]["retry_after"].as_f64().unwrap() > 500.0);
    assert_eq!(json[1]["name"], "two\tlines\n\u{1b}[2J\u{202e}");
}

#[test]
fn watch_follows_changes_through_a_restart_of_redis() {
    let mut server = Server::start();
    let member = Member::join(&server, LONG);
    member.breaker.force_open();
    let mut watch = caudao(&server.url(), &["watch", "--json"]);
    let mut watch = watch.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let lines = BufReader::new(watch.stdout.take().unwrap()).lines();
    let mut states =
        lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap()["state"].take());

    assert_eq!(states.next().unwrap(), "forced_open");
    member.breaker.trip();
    assert_eq!(states.next().unwrap(), "open");
    server.restart();
    member.breaker.reset();
    assert!(states.any(|state| state == "closed"));
    watch.kill().unwrap();
    watch.wait().unwrap();
}

fn watch_prints_each_change_once(url: &str) {
    let voter = Member::of(Fleet::builder(url).quorum(2), Options::new().open_for(LONG));
    let voter = voter.ready();
    voter.fail();
    let mut watch = caudao(url, &["watch"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines();
    let mut next = || lines.next().unwrap().unwrap().split_once("  ").unwrap().1.to_owned();

    let line = next();
    assert!(line.starts_with("db is closed, votes to open: 1, because 1 call failed"), "{line}");
    std::thread::sleep(Duration::from_millis(1200));
    voter.breaker.force_open();
    assert_eq!(next(), "db is forced_open");
    watch.kill().unwrap();
    watch.wait().unwrap();
}

#[test]
fn status_makes_no_folder_and_hides_old_orders() {
    let folder = crate::Folder::new();
    let output = caudao(&folder.url(), &["status"]).output().unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains("no member has yet used"));
    assert!(!folder.path("").exists());

    drop(Member::at(&folder.url(), LONG));
    let at = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() * 1000 - 3_600_000;
    let order =
        json!({ "state": "open", "manual": true, "ordered_at": at, "since": at, "open_until": at });
    let record = json!({ "order": { "name": "db", "order": order } });
    std::fs::write(folder.path("orders/a"), record.to_string()).unwrap();
    assert_eq!(printed(caudao(&folder.url(), &["status"])), "Every circuit is closed.\n");
}

#[test]
fn errors_name_the_cause_and_never_the_password() {
    let url = format!("redis://:hunter2@127.0.0.1:{}", free_port());
    let cases: [(&str, &[&str], &str); 5] = [
        (&url, &["status", &url], "unexpected argument"),
        (&url, &["status"], "refused"),
        (&url, &["reset", ""], "name must be"),
        (&url, &["status", "--help"], "CAUDAO_REDIS_URL"),
        ("hunter2", &["watch"], "URL must look like"),
    ];
    for (url, arguments, cause) in cases {
        let output = caudao(url, arguments).output().unwrap();
        assert_eq!(output.status.success(), arguments.contains(&"--help"));
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(text.contains(cause) && !text.contains("hunter2"), "{text}");
    }
}
