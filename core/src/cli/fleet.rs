//! The commands that show and steer a fleet.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::sync::Notify;
use tokio::time::Instant;

use super::circuit::{Circuit, Records};
use super::{Outcome, print_json, print_table};
use crate::fleet::{Address, DEFAULT_PREFIX, Order, Record, Store, Writing};
use crate::options::check_name;
use crate::state::State;

/// How soon `watch` notices a period that has ended, or a store that has gone.
const WATCH_GAP: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub(super) struct Server {
    /// The fleet's store, such as redis://localhost or file:///run/shop/circuits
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

fn block_on<T>(
    server: &Server,
    work: impl AsyncFnOnce(&Address) -> io::Result<T>,
) -> Result<T, Box<dyn std::error::Error>> {
    let address = Address::new(&server.url, &server.prefix)?;
    if address.is_unused() {
        eprintln!("warning: no member has yet used {address} with this prefix");
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work(&address));
    runtime.shutdown_background();
    result.map_err(|error| format!("cannot use the fleet at {address}: {error}").into())
}

async fn read_all(store: &mut Store) -> io::Result<BTreeMap<String, Records>> {
    let mut circuits = BTreeMap::<_, Records>::new();
    for record in store.list(true).await?.records {
        circuits.entry(record.name().to_owned()).or_default().add(record);
    }
    Ok(circuits)
}

pub(super) fn status(server: &Server, json: bool) -> Outcome {
    let circuits = block_on(server, async |address| {
        // The folder would belong to this user, who may not be the members'.
        if address.is_unused() {
            return Ok(Vec::new());
        }
        let mut store = Store::connect(address, Arc::default()).await?;
        let all = read_all(&mut store).await?;
        Ok(Vec::from_iter(all.iter().filter_map(|(name, it)| it.circuit(name, store.now()))))
    })?;
    if json {
        return print_json(&circuits);
    }
    let header = match circuits.is_empty() {
        true => "Every circuit is closed.",
        false => "name\tstate\ttime left\tchanged\tby\tvotes\twhy",
    };
    print_table([header.to_owned()].into_iter().chain(circuits.iter().map(Circuit::row)))
}

pub(super) fn order(target: &Target, state: State, json: bool) -> Outcome {
    let Target { name, server } = target;
    check_name(name)?;
    let answers = block_on(server, async |address| {
        let mut store = Store::connect(address, Arc::default()).await?;
        store.order(&[(name.clone(), Order::new(state, store.now(), 0), Writing::Given)]).await
    })?;
    let [(order, true)] = answers[..] else { return Err("a later order stands".into()) };
    let circuit = Circuit::ordered(name, &order, order.since);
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
            match screen.follow(&mut store, &wake).await {
                Ok(unprintable) => return Ok(unprintable),
                Err(error) => eprintln!("lost the fleet at {address}: {error}"),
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
    shown: BTreeMap<String, (State, u32, Option<String>, u64)>,
}

impl Screen {
    async fn follow(&mut self, store: &mut Store, wake: &Notify) -> io::Result<Outcome> {
        let (mut circuits, mut check_at) = (read_all(store).await?, Instant::now());
        loop {
            let mut news = store.receive()?;
            let is_time = Instant::now() >= check_at;
            if news.is_none() || (is_time && !store.is_intact(&[]).await?) {
                (circuits, news) = (read_all(store).await?, None);
            }
            let mut changed = Vec::new();
            for record in news.into_iter().flatten() {
                if !matches!(&record, Record::Report(report) if !report.lasting) {
                    let name = record.name().to_owned();
                    let records = circuits.entry(name.clone()).or_default();
                    records.add(record);
                    changed.extend(records.circuit(&name, store.now()));
                }
            }
            if is_time {
                check_at = Instant::now() + WATCH_GAP;
                circuits.retain(|name, it| {
                    it.circuit(name, store.now()).map(|it| changed.push(it)).is_some()
                });
                self.shown.retain(|name, _| circuits.contains_key(name));
            }
            if let Err(error) = changed.iter().try_for_each(|circuit| self.show(circuit)) {
                return Ok(Err(error));
            }
            let _ =
                tokio::time::timeout(store.polling().unwrap_or(WATCH_GAP), wake.notified()).await;
        }
    }

    fn show(&mut self, circuit: &Circuit) -> Outcome {
        let look = (circuit.state, circuit.votes, circuit.explanation.clone(), circuit.version);
        if self.shown.insert(circuit.name.clone(), look.clone()) == Some(look) {
            return Ok(());
        }
        if self.json {
            return print_json(circuit);
        }
        let detail = match (circuit.retry_after, circuit.votes) {
            (Some(left), _) => format!(" for {left:.1} s"),
            (None, votes @ 1..) if circuit.state == State::Closed => {
                format!(", votes to open: {votes}")
            }
            (None, _) => String::new(),
        };
        let time = humantime::format_rfc3339_seconds(SystemTime::now());
        let why = circuit.explanation.as_ref().filter(|_| circuit.state != State::HalfOpen);
        let why = why.map_or(String::new(), |why| format!(", because {why}"));
        let (name, state) = (circuit.shown_name(), circuit.state);
        Ok(writeln!(io::stdout(), "{time}  {name} is {state}{detail}{why}")?)
    }
}
