//! The commands that show and steer a fleet.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use redis::RedisResult;
use serde::Serialize;
use tokio::sync::Notify;

use super::{Outcome, print_json, print_table};
use crate::fleet::{Address, Cache, DEFAULT_PREFIX, Millis, Record, Sender, Store};
use crate::machine::{Task, Update};
use crate::options::check_name;
use crate::state::State;

/// How soon `watch` notices what is not announced: votes, and periods that end.
const WATCH_GAP: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub(super) struct Server {
    /// The fleet's Redis or Valkey, such as redis://localhost
    #[arg(long, env = "CAUDAO_REDIS_URL", hide_env_values = true)]
    url: String,
    /// The fleet's prefix
    #[arg(long, env = "CAUDAO_PREFIX", default_value = DEFAULT_PREFIX)]
    prefix: String,
}

#[derive(clap::Args)]
pub(super) struct Target {
    /// The breaker's name
    name: String,
    #[command(flatten)]
    server: Server,
}

#[derive(Serialize)]
struct Circuit {
    name: String,
    state: State,
    manual: bool,
    /// Seconds until half-open.
    retry_after: Option<f64>,
    /// Seconds since it last opened, closed or was forced.
    age: f64,
    votes: usize,
    #[serde(skip)]
    epoch: u64,
}

impl Circuit {
    fn new(name: &str, record: &Record, now: Millis) -> Self {
        let seconds = |from: Millis, to: Millis| to.saturating_sub(from) as f64 / 1000.0;
        let is_open = record.state == State::Open && record.open_until > now;
        Self {
            name: name.to_owned(),
            state: if record.state == State::Open && !is_open {
                State::HalfOpen
            } else {
                record.state
            },
            manual: record.manual,
            retry_after: is_open.then(|| seconds(now, record.open_until)),
            age: seconds(record.since, now),
            votes: record.votes.values().filter(|&&ends| ends > now).count(),
            epoch: record.epoch,
        }
    }

    /// A name must not be able to break the table or steer the terminal.
    fn shown_name(&self) -> String {
        let shown = |letter: char| match letter.is_control() {
            true => letter.escape_default().to_string(),
            false => letter.to_string(),
        };
        self.name.chars().map(shown).collect()
    }

    fn row(&self) -> String {
        let whole = |seconds: f64| humantime::format_duration(Duration::from_secs(seconds as u64));
        let by = if self.manual { "hand" } else { "members" };
        let left = self.retry_after.map_or("-".into(), |left| whole(left.ceil()).to_string());
        let Self { state, votes, .. } = self;
        format!("{}\t{state}\t{left}\t{} ago\t{by}\t{votes}", self.shown_name(), whole(self.age))
    }
}

fn circuits(cache: &Cache) -> BTreeMap<String, Circuit> {
    let now = cache.now();
    cache.records().map(|(name, record)| (name.clone(), Circuit::new(name, record, now))).collect()
}

async fn read(store: &Store) -> RedisResult<Cache> {
    let mut cache = Cache::default();
    cache.refresh(store.read(None).await?);
    Ok(cache)
}

fn block_on<T>(
    server: &Server,
    work: impl AsyncFnOnce(&Address) -> RedisResult<T>,
) -> Result<T, Box<dyn std::error::Error>> {
    let address = Address::new(&server.url, &server.prefix)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work(&address));
    runtime.shutdown_background();
    result.map_err(|error| {
        format!("cannot use the fleet at {address}: {}", address.explain(&error)).into()
    })
}

pub(super) fn status(server: &Server, json: bool) -> Outcome {
    let cache = block_on(server, async |address| {
        read(&Store::connect(address, Arc::default()).await?).await
    })?;
    let circuits = Vec::from_iter(circuits(&cache).into_values());
    if json {
        return print_json(&circuits);
    }
    let header = match circuits.is_empty() {
        true => "Every circuit is closed.",
        false => "name\tstate\ttime left\tchanged\tby\tvotes",
    };
    print_table([header.to_owned()].into_iter().chain(circuits.iter().map(Circuit::row)))
}

pub(super) fn order(target: &Target, state: State, json: bool) -> Outcome {
    let Target { name, server } = target;
    check_name(name)?;
    let update = Update { epoch: 0, task: Task::Order { state, period: 0, age: 0 }, generation: 0 };
    let answer = block_on(server, async |address| {
        Store::connect(address, Arc::default()).await?.send(name, update, Sender::default()).await
    })?;
    let record = answer
        .record
        .filter(|_| answer.began_epoch)
        .ok_or("a later order stands, or the fleet holds its most circuits")?;
    let circuit = Circuit::new(name, &record, record.since);
    match json {
        true => print_json(&circuit),
        false => Ok(writeln!(io::stdout(), "{} is {}", circuit.shown_name(), circuit.state)?),
    }
}

/// Prints each circuit, and then each change. Only the first connection has to succeed.
pub(super) fn watch(server: &Server, json: bool) -> Outcome {
    block_on(server, async |address| {
        let wake = Arc::new(Notify::new());
        let mut store = Store::connect(address, wake.clone()).await?;
        let mut screen = Screen { json, shown: BTreeMap::new() };
        loop {
            match screen.follow(&store, &wake).await {
                Ok(unprintable) => return Ok(unprintable),
                Err(error) => eprintln!("lost the fleet at {address}: {}", address.explain(&error)),
            }
            store = loop {
                tokio::time::sleep(WATCH_GAP).await;
                if let Ok(store) = Store::connect(address, wake.clone()).await {
                    break store;
                }
            };
        }
    })?
}

struct Screen {
    json: bool,
    shown: BTreeMap<String, (u64, State, usize)>,
}

impl Screen {
    async fn follow(&mut self, store: &Store, wake: &Notify) -> RedisResult<Outcome> {
        loop {
            let mut cache = read(store).await?;
            let reread_at = tokio::time::Instant::now() + WATCH_GAP;
            loop {
                if let Err(error) = self.show(&cache) {
                    return Ok(Err(error));
                }
                if tokio::time::timeout_at(reread_at, wake.notified()).await.is_err() {
                    break;
                }
                store.drain_into(&mut cache);
            }
        }
    }

    fn show(&mut self, cache: &Cache) -> Outcome {
        let before = std::mem::take(&mut self.shown);
        for (name, circuit) in circuits(cache) {
            let look = (circuit.epoch, circuit.state, circuit.votes);
            if before.get(&name) != Some(&look) {
                self.print(&circuit)?;
            }
            self.shown.insert(name, look);
        }
        Ok(())
    }

    fn print(&self, circuit: &Circuit) -> Outcome {
        if self.json {
            return print_json(circuit);
        }
        let detail = match (circuit.retry_after, circuit.votes) {
            (Some(left), _) => format!(" for {left:.1} s"),
            (None, 0) => String::new(),
            (None, votes) => format!(", votes to open: {votes}"),
        };
        let time = humantime::format_rfc3339_seconds(SystemTime::now());
        Ok(writeln!(io::stdout(), "{time}  {} is {}{detail}", circuit.shown_name(), circuit.state)?)
    }
}
