//! The connection to Redis, and the two scripts that are all that a member runs there.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::cluster::ClusterClient;
use redis::cluster_async::ClusterConnection;
use redis::{
    AsyncConnectionConfig, Client, FromRedisValue, ProtocolVersion, PushInfo, PushKind, RedisError,
    RedisResult, Script, ScriptInvocation, Value,
};
use serde_json::json;
use tokio::sync::Notify;

use super::cache::Lost;
use super::record::{Millis, Notification, ORDER_MEMORY, Record, decode};
use super::{Address, Cache};
use crate::clock::Nanos;
use crate::machine::{Task, Update};

/// The longest that Redis may take to connect or to answer.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);
/// Past this many unread notifications the rest are dropped, and the records are read afresh.
const MOST_NOTIFICATIONS: usize = 4096;

#[derive(Clone)]
enum Connection {
    Single(MultiplexedConnection),
    Cluster(ClusterConnection),
}

pub(crate) struct Store {
    connection: Connection,
    address: Address,
    change: Script,
    read: Script,
    notifications: mpsc::Receiver<Notification>,
    missed: Arc<AtomicBool>,
}

pub(crate) struct Reading {
    pub now: Millis,
    pub revision: u64,
    /// None if the revision is the one that was asked about.
    pub records: Option<HashMap<String, Record>>,
}

/// Who runs an update.
#[derive(Default)]
pub(crate) struct Sender<'a> {
    pub member: &'a str,
    pub holder: &'a str,
    pub quorum: u32,
}

pub(crate) struct Answer {
    pub began_epoch: bool,
    pub record: Option<Record>,
}

impl Store {
    /// Connects and subscribes. `wake` is woken for each notification.
    pub async fn connect(address: &Address, wake: Arc<Notify>) -> RedisResult<Self> {
        if address.uses_tls() {
            // rustls panics if it has two providers to choose from. This fails if one is chosen.
            // Its only fault is to lack post-quantum ciphers; the other is a large C build.
            #[allow(deprecated)]
            let _ = rustls::crypto::ring::default_provider().install_default();
        }
        let (post, notifications) = mpsc::sync_channel(MOST_NOTIFICATIONS);
        let missed = Arc::new(AtomicBool::new(false));
        let note_missed = missed.clone();
        let on_push = move |push: PushInfo| {
            let kept = match (&push.kind, push.data.get(1)) {
                (PushKind::Message, Some(Value::BulkString(message))) => {
                    decode(message).is_none_or(|notification| post.try_send(notification).is_ok())
                }
                (kind, _) => *kind != PushKind::Disconnection,
            };
            note_missed.fetch_or(!kept, Ordering::Relaxed);
            wake.notify_one();
            Ok::<(), ()>(())
        };
        let connection = if address.is_cluster {
            let client = ClusterClient::builder(address.nodes.clone())
                .use_protocol(ProtocolVersion::RESP3)
                .connection_timeout(PATIENCE)
                .response_timeout(PATIENCE)
                .push_sender(on_push)
                .build()?;
            let mut connection = in_time(client.get_async_connection()).await?;
            in_time(connection.subscribe(&address.channel)).await?;
            Connection::Cluster(connection)
        } else {
            let config = AsyncConnectionConfig::new()
                .set_connection_timeout(Some(PATIENCE))
                .set_response_timeout(Some(PATIENCE))
                .set_push_sender(on_push);
            let client = Client::open(address.nodes[0].clone())?;
            let mut connection =
                client.get_multiplexed_async_connection_with_config(&config).await?;
            connection.subscribe(&address.channel).await?;
            Connection::Single(connection)
        };
        Ok(Self {
            connection,
            address: address.clone(),
            change: Script::new(include_str!("change.lua")),
            read: Script::new(include_str!("read.lua")),
            notifications,
            missed,
        })
    }

    /// Puts the notifications that have come into the cache, and gives the names that they were about.
    pub fn drain_into(&self, cache: &mut Cache) -> Vec<String> {
        let names = self
            .notifications
            .try_iter()
            .map(|notification| cache.read_notification(notification))
            .collect();
        if self.missed.swap(false, Ordering::Relaxed) {
            cache.doubt();
        }
        names
    }

    pub async fn read(&self, known_revision: Option<u64>) -> RedisResult<Reading> {
        type Hash = Vec<(Vec<u8>, Vec<u8>)>;
        let mut script = self.read.key(&self.address.keys[..]);
        script.arg(known_revision.map_or(String::new(), |revision| revision.to_string()));
        let (now, revision, hashes): (_, _, Option<(Hash, Hash)>) = self.run(&script).await?;
        let entry =
            |(name, record): (_, Vec<u8>)| Some((String::from_utf8(name).ok()?, decode(&record)?));
        let records = hashes
            .map(|(passing, forced)| passing.into_iter().chain(forced).filter_map(entry).collect());
        Ok(Reading { now, revision, records })
    }

    pub async fn send(
        &self,
        name: &str,
        update: Update,
        sender: Sender<'_>,
    ) -> RedisResult<Answer> {
        let millis = |span: Nanos| span.div_ceil(1_000_000);
        let Sender { member, holder, quorum } = sender;
        let mut request = match update.task {
            Task::Order { state, period, age } => json!({
                "task": "order", "state": state, "period": millis(period), "age": age / 1_000_000,
                "order_memory": ORDER_MEMORY,
            }),
            Task::Failed { period, vote_lasts, doublings } => json!({
                "task": "failed", "period": millis(period), "vote_lasts": millis(vote_lasts),
                "doublings": doublings, "member": member, "quorum": quorum,
            }),
            Task::Recovered => json!({ "task": "recovered", "member": member }),
            Task::Claim { in_use } => {
                json!({ "task": "claim", "holder": holder, "in_use": in_use })
            }
        };
        request["epoch"] = update.epoch.into();
        self.change(name, &request).await
    }

    pub(super) async fn restore(&self, lost: &Lost) -> RedisResult<Answer> {
        let Lost { name, record, replaces } = lost;
        self.change(name, &json!({ "task": "restore", "epoch": replaces, "record": record })).await
    }

    async fn change(&self, name: &str, request: &serde_json::Value) -> RedisResult<Answer> {
        let mut script = self.change.key(&self.address.keys[..]);
        script.arg(&self.address.channel).arg(name).arg(request.to_string());
        let (began_epoch, record): (_, Vec<u8>) = self.run(&script).await?;
        Ok(Answer { began_epoch, record: decode(&record) })
    }

    async fn run<T: FromRedisValue>(&self, script: &ScriptInvocation<'_>) -> RedisResult<T> {
        match self.connection.clone() {
            Connection::Single(mut connection) => script.invoke_async(&mut connection).await,
            Connection::Cluster(mut connection) => {
                in_time(script.invoke_async(&mut connection)).await
            }
        }
    }
}

/// The cluster client retries by itself, for longer than a member should wait.
async fn in_time<T>(work: impl Future<Output = RedisResult<T>>) -> RedisResult<T> {
    let late = |_| RedisError::from(std::io::Error::from(std::io::ErrorKind::TimedOut));
    tokio::time::timeout(PATIENCE, work).await.map_err(late)?
}
