//! `caudao simulate`, and the goals that it holds the default rule to.
#![cfg(feature = "cli")]

use std::process::Command;

use serde_json::Value;

fn simulate(arguments: &str) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_caudao"));
    command.arg("simulate").args(arguments.split(' ')).current_dir(env!("CARGO_TARGET_TMPDIR"));
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

fn rows(arguments: &str) -> Vec<Value> {
    serde_json::from_str(&simulate(&format!("{arguments} --json")).unwrap()).unwrap()
}

fn mean(rows: &[Value], field: &str, chosen: impl Fn(&Value) -> bool) -> f64 {
    let values = Vec::from_iter(
        rows.iter().filter(|row| chosen(row)).map(|row| row[field].as_f64().unwrap()),
    );
    values.iter().sum::<f64>() / values.len() as f64
}

#[test]
fn the_default_rule_meets_its_goals() {
    // Quiet runs are cheap, and vary most.
    let rows = ["--rate 1,20 --runs 5", "--rate 300 --runs 1"];
    let rows = rows.map(|runs| self::rows(&format!("{runs} --only caudao,no"))).concat();
    let of = |breaker: &str, field, incidents: &str| {
        let is_chosen = |row: &Value| incidents.split(' ').any(|name| row["incident"] == name);
        mean(&rows, field, |row| row["breaker"] == breaker && is_chosen(row))
    };
    let alive = "errors-5 errors-20 dead-backend dropped-connection paused-caller stale-pool \
                 fan-out poison-message long-tail language-model reports cold-cache";
    for incident in alive.split(' ') {
        assert!(of("caudao default", "lost", incident) < 0.001, "{incident}");
    }
    assert!(of("caudao default", "lost", "load-shedding") < 0.01);
    for (incident, times_less) in [("long-hang", 15.0), ("cached-hang", 10.0), ("workers", 4.0)] {
        let [ours, unguarded] =
            ["caudao default", "no breaker"].map(|it| of(it, "wasted", incident));
        assert!(times_less * ours < unguarded, "{incident}: {ours} of {unguarded}");
    }
    // These are the incidents that suit the classic rule best.
    let plain = "blip crash hang outage flapping slow-recovery errors-5 errors-20 long-tail";
    assert!(of("caudao default", "wrong", plain) <= of("caudao classic", "wrong", plain));
}

#[test]
fn the_figures_follow_from_the_incident() {
    let near = |row: &Value, field: &str, expected: f64| {
        let value = row[field].as_f64().unwrap();
        assert!((value - expected).abs() <= 0.2 * expected, "{field} of {row}");
    };
    // A blip is 2 s of a 122 s run, and a refusal takes 2 ms.
    let never = &rows("blip --rate 300 --runs 1 --only yours -o shadow=True")[0];
    near(never, "rejected", 0.0);
    near(never, "wrong", 2.0 / 122.0);
    near(never, "wasted", 600.0 * 0.002);

    let long =
        &rows("blip --rate 300 --runs 1 --only yours -o open-for=20s -o consecutive_failures=300")
            [0];
    near(long, "to_open", 1.0);
    near(long, "to_close", 19.0);
    near(long, "rejected", 20.0 / 122.0);
    assert!(rows("long-tail --rate 1 --only caudao")[0]["to_open"].is_null());
}

#[test]
fn a_seed_gives_the_same_run_again() {
    let run = |seed| simulate(&format!("flapping --rate 20 --runs 1 --seed {seed}")).unwrap();
    assert_eq!(run(7), run(7));
    assert_ne!(run(7), run(8));
    assert!(run(7).starts_with("calls/s  breaker"));
    assert!(simulate("--rate 1 --runs 1").unwrap().lines().any(|line| line.starts_with("mean")));
}

#[test]
fn the_manual_s_commands_run_and_its_picture_is_current() {
    let manual = include_str!("../../docs/choosing-parameters.md");
    let commands =
        Vec::from_iter(manual.lines().filter_map(|line| line.strip_prefix("caudao simulate ")));
    assert!(commands.len() >= 2);
    commands.iter().for_each(|arguments| drop(simulate(arguments).unwrap()));
    let drawn = std::fs::read_to_string(concat!(env!("CARGO_TARGET_TMPDIR"), "/hang.svg")).unwrap();
    assert!(drawn == include_str!("../../docs/hang.svg"), "docs/hang.svg is stale");
}

#[test]
fn mistakes_are_named() {
    let cases = [
        ("blip -o probes=0", "probes must be"),
        ("blip -o open_for=soon", "open_for must be"),
        ("blip -o speed=1", "unknown option speed"),
        ("blip -o adaptive", "NAME=VALUE"),
        ("blip --rate 0", "--rate"),
        ("blip --only nobody", "none of the labels"),
        ("hung", "hang"),
        ("--svg x.svg", "one incident"),
        ("blip --rate 1 --svg missing/x.svg", "cannot write missing/x.svg"),
    ];
    for (arguments, cause) in cases {
        let error = simulate(arguments).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn the_tables_show_the_figures_of_the_json() {
    let words = |text: &str| Vec::from_iter(text.split_whitespace().map(String::from));
    let percent = |share: f64| format!("{:.2}%", 100.0 * share);
    let arguments = "--rate 1 --runs 2 --only opossum,polly";

    let (table, all) = (simulate(arguments).unwrap(), rows(arguments));
    let lines = Vec::from_iter(table.lines().map(words));
    let titles = ["good calls lost", "seconds of waiting", "decided wrongly"];
    for (title, field) in titles.into_iter().zip(["lost", "wasted", "wrong"]) {
        let shown =
            |value: f64| if field == "wasted" { format!("{value:.1}") } else { percent(value) };
        let heading = words(&format!("{title} opossum Polly"));
        let table = &lines[lines.iter().position(|line| *line == heading).unwrap()..];
        let [opossum, polly] = [2, 3].map(|row| shown(all[row][field].as_f64().unwrap()));
        assert_eq!(table[2], ["crash", &opossum, &polly]);
        let polly = mean(&all, field, |row| row["breaker"] == "Polly's defaults");
        assert_eq!(table[1 + all.len() / 2][2], shown(polly));
    }

    let table = simulate(&format!("crash {arguments}")).unwrap();
    let field = |name: &str| all[2][name].as_f64().unwrap();
    let [lost, wrong, rejected] = ["lost", "wrong", "rejected"].map(field).map(percent);
    let [wasted, to_open, to_close] = ["wasted", "to_open", "to_close"].map(field);
    let expected = format!(
        "1 opossum's defaults {lost} {wasted:.2} s {wrong} {rejected} {to_open:.2} s {to_close:.2} s"
    );
    assert_eq!(words(table.lines().nth(1).unwrap()), words(&expected));
}

#[test]
fn none_switches_an_option_off() {
    let error = simulate("blip -o consecutive_failures=None").unwrap_err();
    assert!(error.contains("are all off"), "{error}");
}

#[test]
fn the_picture_is_of_the_middle_rate() {
    let picture = |rates: &str| {
        simulate(&format!("outage --rate {rates} --runs 1 --only caudao --svg {rates}.svg"))
            .unwrap();
        std::fs::read_to_string(format!("{}/{rates}.svg", env!("CARGO_TARGET_TMPDIR"))).unwrap()
    };
    let picture = [picture("20"), picture("1,2,20,3,4")];
    assert!(picture[0] == picture[1]);

    // However long a bar's slice of time is, the axis is in calls a second.
    let (_, axis) = picture[0].split_once("calls a second").unwrap();
    let marks = axis.lines().filter_map(|line| line.parse().ok());
    assert_eq!(marks.skip_while(|&mark: &u32| mark != 0).nth(2), Some(20));
}

#[test]
fn a_reader_that_has_seen_enough_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = Command::new(env!("CARGO_BIN_EXE_caudao"));
    let output = command.args(["simulate", "blip", "--rate", "1"]).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &[][..]));
}
