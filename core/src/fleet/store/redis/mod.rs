//! A store in Redis or Valkey. No command's cost grows with the number of circuits.

mod address;
mod connect;

use std::collections::HashMap;
use std::sync::Arc;
use std::{io, mem};

use futures_util::future::try_join_all;
use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::{
    AsyncConnectionConfig, FromRedisValue, Pipeline, PushInfo, PushKind, Script, Value, pipe,
};
use serde::Deserialize;
use tokio::sync::Notify;

use super::{BATCH, FEW, Listing, Writing};
use crate::clock::{self, MILLISECOND};
use crate::fleet::record::{Millis, ORDER_MEMORY, Order, Record, Report, decode, encode};
pub(super) use address::Address;

/// Past this many unread records the rest are dropped, and the store is read afresh.
const MOST_UNREAD: usize = 20_000;
const CLOCK_READING_LASTS: Millis = 60_000;

#[derive(Clone)]
struct Keys {
    circuits: String,
    forced: String,
    expiry: String,
    revision: String,
    orders_channel: String,
    /// The start of each report's key.
    report: String,
    /// The names of the reports that expire last, and one more than [`FEW`] at most.
    index: String,
    reports_channel: String,
}

impl Keys {
    fn new(address: &Address) -> Self {
        // The braces keep the keys in one slot of a cluster, where one script can reach them all.
        let key = |name: &str| format!("{{{}}}:{name}", address.prefix);
        // A channel is shared by all of a server's databases.
        let db = address.nodes[0].redis_settings().db();
        Self {
            circuits: key("v1:circuits"),
            forced: key("v1:forced"),
            expiry: key("v1:expiry"),
            revision: key("v1:revision"),
            orders_channel: key(&format!("v1:news:{db}")),
            report: key("v2:report:"),
            index: key("v2:index"),
            reports_channel: key(&format!("v2:news:{db}")),
        }
    }
}

#[derive(Default)]
struct Unread {
    records: Vec<Record>,
    /// That of the last order that was heard of.
    revision: u64,
    has_missed: bool,
    is_disconnected: bool,
}

impl Unread {
    fn add(&mut self, channel: &[u8], message: &[u8], keys: &Keys) -> Option<()> {
        #[derive(Deserialize)]
        struct News<T> {
            name: String,
            record: T,
        }
        #[derive(Deserialize)]
        struct Revision {
            revision: u64,
        }
        if self.records.len() >= MOST_UNREAD {
            self.has_missed = true;
        } else if channel == keys.orders_channel.as_bytes() {
            self.revision = decode::<News<Revision>>(message)?.record.revision;
            let News { name, record } = decode(message)?;
            self.records.push(Record::Order { name, order: record });
        } else {
            self.records.extend(decode::<Vec<Report>>(message)?.into_iter().map(Record::Report));
        }
        Some(())
    }
}

pub(crate) struct Store {
    connection: MultiplexedConnection,
    address: Address,
    keys: Keys,
    script: Script,
    unread: Arc<Mutex<Unread>>,
    /// Redis's clock and ours, at the last reading.
    clocks: (Millis, Millis),
}

fn local_time() -> Millis {
    clock::system::now() / MILLISECOND
}

fn order_record(name: &[u8], text: &[u8]) -> Option<Record> {
    Some(Record::Order { name: String::from_utf8(name.to_vec()).ok()?, order: decode(text)? })
}

impl Store {
    pub async fn connect(address: &Address, wake: Arc<Notify>) -> io::Result<Self> {
        let (keys, unread) = (Keys::new(address), Arc::<Mutex<Unread>>::default());
        let (channels, queue) = (keys.clone(), unread.clone());
        let on_push = move |push: PushInfo| {
            match (&push.kind, &push.data[..]) {
                (PushKind::Message, [Value::BulkString(channel), Value::BulkString(message)]) => {
                    queue.lock().add(channel, message, &channels);
                }
                (PushKind::Disconnection, _) => queue.lock().is_disconnected = true,
                _ => {}
            }
            wake.notify_one();
            Ok::<(), ()>(())
        };
        let config = AsyncConnectionConfig::new().set_push_sender(on_push);
        let connecting = async {
            let mut connection = connect::connect(address, &keys.revision, config).await?;
            connection.subscribe(&keys.orders_channel).await?;
            connection.subscribe(&keys.reports_channel).await.map(|()| connection)
        };
        let connection = connecting.await.map_err(|error| address.explain(&error))?;
        let script = Script::new(include_str!("order.lua"));
        let mut store =
            Self { connection, address: address.clone(), keys, script, unread, clocks: (0, 0) };
        store.read_clock().await?;
        Ok(store)
    }

    async fn run<T: FromRedisValue>(&self, commands: &Pipeline) -> io::Result<T> {
        let answer = commands.query_async(&mut self.connection.clone()).await;
        answer.map_err(|error| self.address.explain(&error))
    }

    pub async fn read_clock(&mut self) -> io::Result<()> {
        let ((seconds, micros),): ((Millis, Millis),) = self.run(pipe().cmd("TIME")).await?;
        self.clocks = (seconds * 1000 + micros / 1000, local_time());
        Ok(())
    }

    /// No host's wall clock plays a part.
    pub fn now(&self) -> Millis {
        self.clocks.0 + (local_time() - self.clocks.1)
    }

    /// A connection has ended. It may be ours, or only one to a node that was not needed.
    pub fn is_in_doubt(&self) -> bool {
        mem::take(&mut self.unread.lock().is_disconnected)
    }

    pub fn receive(&mut self) -> Option<Vec<Record>> {
        let mut unread = self.unread.lock();
        let records = mem::take(&mut unread.records);
        (!mem::take(&mut unread.has_missed)).then_some(records)
    }

    pub async fn list(&mut self, whole: bool) -> io::Result<Listing> {
        self.read_clock().await?;
        let Keys { circuits, forced, revision, index, .. } = &self.keys;
        let mut counting = pipe();
        counting.get(revision).hlen(circuits).hlen(forced);
        counting.zrangebyscore_limit(index, self.now(), "+inf", 0, FEW as isize + 1);
        let (revision, passing, pinned, mut names): (Option<u64>, usize, usize, Vec<Vec<u8>>) =
            self.run(&counting).await?;
        self.unread.lock().revision = revision.unwrap_or(0);
        let is_complete = whole || passing.max(pinned).max(names.len()) <= FEW;

        let mut records = Vec::new();
        for (key, count) in [(circuits, passing), (forced, pinned)] {
            let fields: Vec<(Vec<u8>, Vec<u8>)> = match count {
                1..=FEW => {
                    self.run::<(HashMap<_, _>,)>(pipe().hgetall(key)).await?.0.into_iter().collect()
                }
                _ if whole => self.scan(&["HSCAN", key], &[]).await?,
                _ => Vec::new(),
            };
            records.extend(fields.iter().filter_map(|(name, text)| order_record(name, text)));
        }
        let start = self.keys.report.as_bytes();
        names = match names.len() {
            ..=FEW => names.iter().map(|name| [start, name].concat()).collect(),
            _ if whole => {
                self.scan(&["SCAN"], &["MATCH", &format!("{}*", self.keys.report)]).await?
            }
            _ => Vec::new(),
        };
        for keys in names.chunks(BATCH) {
            let mut reading = pipe();
            keys.iter().for_each(|key| _ = reading.get(key));
            let texts: Vec<Option<Vec<u8>>> = self.run(&reading).await?;
            records
                .extend(texts.iter().flatten().filter_map(|text| decode(text).map(Record::Report)));
        }
        Ok(Listing { records, is_complete })
    }

    async fn scan<T: FromRedisValue>(
        &self,
        command: &[&str],
        options: &[&str],
    ) -> io::Result<Vec<T>> {
        let (mut cursor, mut found) = (0_u64, Vec::new());
        loop {
            let mut page = pipe();
            page.cmd(command[0]).arg(&command[1..]).arg(cursor).arg(options).arg("COUNT").arg(FEW);
            let ((next, items),): ((u64, Vec<T>),) = self.run(&page).await?;
            found.extend(items);
            if next == 0 {
                return Ok(found);
            }
            cursor = next;
        }
    }

    pub async fn read(&mut self, names: &[String]) -> io::Result<Vec<Record>> {
        let Keys { circuits, forced, report, .. } = &self.keys;
        let mut reading = pipe();
        for name in names {
            reading.hget(forced, name).hget(circuits, name).get(format!("{report}{name}"));
        }
        let texts: Vec<Option<Vec<u8>>> = self.run(&reading).await?;
        let records = names.iter().zip(texts.chunks_exact(3)).flat_map(|(name, texts)| {
            let order =
                texts[..2].iter().flatten().find_map(|it| order_record(name.as_bytes(), it));
            order.into_iter().chain(texts[2].as_deref().and_then(decode).map(Record::Report))
        });
        Ok(records.collect())
    }

    pub async fn order(
        &mut self,
        orders: &[(String, Order, Writing)],
    ) -> io::Result<Vec<(Order, bool)>> {
        let Keys { circuits, forced, expiry, revision, orders_channel, .. } = &self.keys;
        let writes = orders.iter().map(|(name, order, why)| async {
            let mut script = self.script.key(&[circuits, forced, expiry, revision]);
            script.arg(orders_channel).arg(&*name).arg(encode(order));
            script.arg(*why == Writing::Lost).arg(ORDER_MEMORY);
            let answer = script.invoke_async(&mut self.connection.clone()).await;
            let (is_written, standing): (bool, Vec<u8>) =
                answer.map_err(|it| self.address.explain(&it))?;
            Ok((decode(&standing).unwrap_or(*order), is_written))
        });
        try_join_all(writes).await
    }

    pub async fn publish(&mut self, reports: &[Report]) -> io::Result<()> {
        let Keys { report: start, index, reports_channel, .. } = &self.keys;
        let mut writing = pipe();
        for report in reports.iter().filter(|report| report.lasting) {
            let (key, lifetime) = (format!("{start}{}", report.name), report.lifetime());
            writing.cmd("SET").arg(key).arg(encode(report)).arg("PX").arg(lifetime).ignore();
            writing.zadd(index, &report.name, report.sent_at + lifetime).ignore();
        }
        if !writing.is_empty() {
            writing.pexpire_at(index, (self.now() + ORDER_MEMORY) as i64).ignore();
            writing.zrange(index, 0, -(FEW as isize) - 2);
        }
        writing.publish(reports_channel, encode(&reports)).ignore();
        let surplus = self.run::<Vec<Vec<Vec<u8>>>>(&writing).await?.concat();
        match surplus.is_empty() {
            true => Ok(()),
            false => self.run(pipe().zrem(index, surplus).ignore()).await,
        }
    }

    pub async fn is_intact(&mut self, forced: usize) -> io::Result<bool> {
        if local_time() - self.clocks.1 > CLOCK_READING_LASTS {
            self.read_clock().await?;
        }
        let mut reading = pipe();
        reading.get(&self.keys.revision);
        // Redis may evict one key and keep the other.
        if forced > 0 {
            reading.hlen(&self.keys.forced);
        }
        let counts: Vec<Option<u64>> = self.run(&reading).await?;
        let count = |index: usize| counts.get(index).copied().flatten().unwrap_or(0);
        Ok(count(0) == self.unread.lock().revision && count(1) >= forced as u64)
    }
}
