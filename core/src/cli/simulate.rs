//! `caudao simulate`.

use std::error::Error;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde_json::{Map, Value};

use super::simulator::{self, Contender, Incident, Score, Traffic};
use super::{Outcome, print_json, print_table};
use crate::options::Options;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The incident to play
    #[arg(default_value = "all")]
    incident: Choice,
    /// An option of your own breaker, such as failure_rate=0.5 or open_for=2s
    #[arg(short, long = "option", value_name = "NAME=VALUE", value_parser = option)]
    options: Vec<(String, Value)>,
    /// Calls a second
    #[arg(short, long = "rate", value_delimiter = ',', default_value = "1,20,300")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=10_000))]
    rates: Vec<u32>,
    /// The seed of the first run
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// How many runs to average, each with the next seed
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..=1000))]
    runs: u32,
    /// Draw the first run of one incident into this file, at the middle one of the rates
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Compare only the breakers whose labels hold one of these words, such as yours,caudao
    #[arg(long, value_delimiter = ',', value_name = "WORDS")]
    only: Vec<String>,
}

#[derive(Clone, Copy)]
struct Choice(Option<Incident>);

impl ValueEnum for Choice {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: std::sync::LazyLock<Vec<Choice>> = std::sync::LazyLock::new(|| {
            let each = Incident::value_variants().iter().copied().map(Some);
            each.chain([None]).map(Choice).collect()
        });
        &ALL
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        self.0.map_or(Some("all".into()), |incident| incident.to_possible_value())
    }
}

fn option(text: &str) -> Result<(String, Value), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    // People copy `True` and `None` from Python.
    let value = match value.trim().to_lowercase() {
        none if none == "none" => Value::Null,
        value => serde_json::from_str(&value).unwrap_or(Value::String(value)),
    };
    Ok((name.trim().replace('-', "_"), value))
}

#[derive(serde::Serialize)]
struct Row {
    incident: Incident,
    rate: u32,
    breaker: &'static str,
    #[serde(flatten)]
    score: Score,
}

pub(super) fn run(arguments: &Arguments, json: bool) -> Outcome {
    let contenders = contenders(arguments)?;
    if let Some(file) = &arguments.svg {
        draw(arguments, &contenders, file)?;
    }
    let chosen = &arguments.incident.0;
    let incidents = if chosen.is_some() { chosen.as_slice() } else { Incident::value_variants() };
    let mut rows = Vec::new();
    for &incident in incidents {
        for &rate in &arguments.rates {
            let mut scores = vec![Vec::new(); contenders.len()];
            for seed in (u64::from(arguments.seed)..).take(arguments.runs as usize) {
                let traffic = Traffic::new(incident, rate, seed);
                for (contender, scores) in contenders.iter().zip(&mut scores) {
                    let decisions = simulator::play(&traffic, &contender.options)?;
                    scores.push(Score::new(&traffic, &decisions));
                }
            }
            rows.extend(contenders.iter().zip(scores).map(|(contender, scores)| Row {
                incident,
                rate,
                breaker: contender.label,
                score: Score::mean(&scores),
            }));
        }
    }
    match (json, chosen) {
        (true, _) => print_json(&rows),
        (false, Some(_)) => print_table(details(&rows)),
        (false, None) => print_table(overview(&rows, contenders.len(), arguments.rates.len())),
    }
}

fn contenders(arguments: &Arguments) -> Result<Vec<Contender>, Box<dyn Error>> {
    let mut all = Vec::new();
    if !arguments.options.is_empty() {
        let given = Map::from_iter(arguments.options.iter().cloned());
        all.push(Contender {
            label: "yours",
            options: serde_json::from_value::<Options>(given.into())?,
        });
    }
    all.extend(simulator::ours().into_iter().chain(simulator::baselines()));
    let named = |contender: &Contender, word: &String| {
        contender.label.to_lowercase().contains(&word.trim().to_lowercase())
    };
    if let Some(word) = arguments.only.iter().find(|word| !all.iter().any(|one| named(one, word))) {
        let labels = Vec::from_iter(all.iter().map(|contender| contender.label)).join(", ");
        return Err(format!("--only {word:?} is in none of the labels: {labels}").into());
    }
    all.retain(|one| {
        arguments.only.is_empty() || arguments.only.iter().any(|word| named(one, word))
    });
    Ok(all)
}

fn draw(arguments: &Arguments, contenders: &[Contender], file: &Path) -> Outcome {
    let incident = arguments.incident.0.ok_or("--svg draws one incident: name it, such as hang")?;
    let rate = arguments.rates[arguments.rates.len() / 2];
    let traffic = Traffic::new(incident, rate, arguments.seed.into());
    let mut panels = Vec::new();
    for contender in contenders {
        panels.push((contender.label, simulator::play(&traffic, &contender.options)?));
    }
    let about = incident.to_possible_value().and_then(|value| value.get_help().cloned());
    let svg = simulator::draw(&about.unwrap_or_default().to_string(), &traffic, &panels)?;
    std::fs::write(file, svg)
        .map_err(|error| format!("cannot write {}: {error}", file.display()).into())
}

const NOTE: &str = "\nA good call is lost if it is rejected although it would have succeeded. Waiting is the time\n\
     that all callers together spent on a dead service. A call is decided wrongly if it is lost or\n\
     is sent to a dead service. Other libraries' defaults are run on caudao's engine.";

/// A line for each breaker at each rate.
fn details(rows: &[Row]) -> Vec<String> {
    let time = |time: Option<f64>| time.map_or("-".to_owned(), |time| format!("{time:.2} s"));
    let heading = "calls/s\tbreaker\tgood calls lost\twaiting\twrong\trejected\tto open\tto close";
    let line = |Row { rate, breaker, score, .. }: &Row| {
        let [lost, wrong, rejected] = [score.lost, score.wrong, score.rejected].map(percent);
        let [waiting, to_open, to_close] =
            [Some(score.wasted), score.to_open, score.to_close].map(time);
        format!("{rate}\t{breaker}\t{lost}\t{waiting}\t{wrong}\t{rejected}\t{to_open}\t{to_close}")
    };
    [heading.into()].into_iter().chain(rows.iter().map(line)).chain([NOTE.into()]).collect()
}

/// A table for each measure, with a column for each breaker. An incident's line is the mean over
/// the rates.
fn overview(rows: &[Row], contenders: usize, rates: usize) -> Vec<String> {
    type Measure = fn(Score) -> String;
    let measures: [(&str, Measure); 3] = [
        ("good calls lost", |score| percent(score.lost)),
        ("seconds of waiting", |score| format!("{:.1}", score.wasted)),
        ("decided wrongly", |score| percent(score.wrong)),
    ];
    let mut lines = Vec::new();
    for (title, measure) in measures {
        let labels =
            rows[..contenders].iter().map(|row| row.breaker.trim_end_matches("'s defaults"));
        lines.push(format!("{title}\t{}", Vec::from_iter(labels).join("\t")));
        let line = |name: &str, rows: &[Row]| {
            let cell = |column| {
                let scores = rows.iter().skip(column).step_by(contenders).map(|row| row.score);
                measure(Score::mean(&Vec::from_iter(scores)))
            };
            format!("{name}\t{}", Vec::from_iter((0..contenders).map(cell)).join("\t"))
        };
        for group in rows.chunks(contenders * rates) {
            lines.push(line(
                group[0].incident.to_possible_value().unwrap_or_default().get_name(),
                group,
            ));
        }
        lines.extend([line("mean", rows), String::new()]);
    }
    lines.pop();
    lines.push(NOTE.into());
    lines
}

fn percent(share: f64) -> String {
    format!("{:5.2}%", 100.0 * share)
}
