//! Finding the one server that holds a fleet's keys, and connecting to it alone.

use std::io;
use std::net::{IpAddr, SocketAddr};

use futures_util::future::select_ok;
use redis::aio::MultiplexedConnection;
use redis::io::AsyncDNSResolver;
use redis::sentinel::{SentinelClientBuilder, SentinelServerType};
use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, ConnectionInfo, ProtocolVersion, RedisFuture,
    RedisResult, TlsCertificates, TlsMode, Value, cmd, from_redis_value_ref,
};

use super::address::{Address, Kind, is_tls};
use crate::fleet::store::PATIENCE;

/// How many of a cluster's nodes to remember.
const MOST_NODES: usize = 8;

struct Dialer<'a> {
    address: &'a Address,
    certificates: Option<TlsCertificates>,
    config: AsyncConnectionConfig,
}

/// `key` is any of the fleet's. Every node is asked at once, so that a hung one delays nothing.
pub(super) async fn connect(
    address: &Address,
    key: &str,
    config: AsyncConnectionConfig,
) -> RedisResult<MultiplexedConnection> {
    if address.nodes.iter().any(is_tls) {
        // rustls panics if it has two providers to choose from. This fails if one is chosen.
        // Its only fault is to lack post-quantum ciphers; the other is a large C build.
        #[allow(deprecated)]
        let _ = rustls::crypto::ring::default_provider().install_default();
    }
    let config = config.set_connection_timeout(Some(PATIENCE)).set_response_timeout(Some(PATIENCE));
    let dialer = &Dialer { address, certificates: address.certificates()?, config };
    match &address.kind {
        Kind::Single => dialer.dial(address.nodes[0].clone(), None).await,
        Kind::Sentinel(primary) => {
            first_of(address.nodes.iter().map(|node| dialer.ask_sentinel(node, primary))).await
        }
        Kind::Cluster(named) => {
            let given = address.nodes.iter().map(|node| (node, None));
            let others = named.lock().clone().into_iter().map(|it| (&address.nodes[0], Some(it)));
            let tries = given.chain(others).map(|(node, at)| dialer.ask_node(node, at, key));
            let mut connection = first_of(tries).await?;
            let slots: Vec<Vec<Value>> =
                cmd("CLUSTER").arg("SLOTS").query_async(&mut connection).await?;
            let nodes = slots.iter().flatten().filter_map(|node| {
                let [host, port, ..] = node.as_sequence()? else { return None };
                Some((from_redis_value_ref(host).ok()?, from_redis_value_ref(port).ok()?))
            });
            *named.lock() = nodes.take(MOST_NODES).collect();
            Ok(connection)
        }
    }
}

/// There must be at least one.
async fn first_of<T>(
    tries: impl IntoIterator<Item = impl Future<Output = RedisResult<T>>>,
) -> RedisResult<T> {
    select_ok(tries.into_iter().map(Box::pin)).await.map(|(first, _)| first)
}

impl Dialer<'_> {
    async fn dial(
        &self,
        node: ConnectionInfo,
        ip: Option<IpAddr>,
    ) -> RedisResult<MultiplexedConnection> {
        let client = match self.certificates.clone() {
            Some(certificates) => Client::build_with_tls(node, certificates)?,
            None => Client::open(node)?,
        };
        let config = ip
            .map(Resolved)
            .into_iter()
            .fold(self.config.clone(), |config, ip| config.set_dns_resolver(ip));
        client.get_multiplexed_async_connection_with_config(&config).await
    }

    /// The crate's cluster client waits for every node, and so for a hung one that holds nothing
    /// of ours. All our keys are in one slot, so it is enough to follow one redirection.
    async fn ask_node(
        &self,
        given: &ConnectionInfo,
        instead: Option<(String, u16)>,
        key: &str,
    ) -> RedisResult<MultiplexedConnection> {
        let mut connection = match instead {
            Some((host, port)) => self.dial_named(given, &host, port).await?,
            None => self.dial(given.clone(), None).await?,
        };
        let Err(error) = cmd("GET").arg(key).exec_async(&mut connection).await else {
            return Ok(connection);
        };
        let owner = error.redirect_node().and_then(|(node, _)| node.rsplit_once(':'));
        match owner.and_then(|(host, port)| Some((host, port.parse().ok()?))) {
            Some((host, port)) => self.dial_named(given, host, port).await,
            None => Err(error),
        }
    }

    /// Connects to a node that the cluster has named. If that is by its address, its certificate
    /// may be for the address, or for the host name in the URL.
    async fn dial_named(
        &self,
        given: &ConnectionInfo,
        named_host: &str,
        named_port: u16,
    ) -> RedisResult<MultiplexedConnection> {
        let at = |new_host: &str| {
            let mut addr = given.addr().clone();
            if let ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } =
                &mut addr
            {
                *port = named_port;
                // An empty one stands for the host that was asked.
                if !new_host.is_empty() {
                    new_host.clone_into(host);
                }
            }
            given.clone().set_addr(addr)
        };
        let ip = named_host.parse().ok().filter(|_| is_tls(given));
        let by_name = ip.map(|ip| self.dial(at(""), Some(ip)));
        first_of(by_name.into_iter().chain([self.dial(at(named_host), None)])).await
    }

    async fn ask_sentinel(
        &self,
        node: &ConnectionInfo,
        primary: &str,
    ) -> RedisResult<MultiplexedConnection> {
        let settings = node.redis_settings();
        let mut builder =
            SentinelClientBuilder::new([node.addr().clone()], primary, SentinelServerType::Master)?
                .set_client_to_redis_protocol(ProtocolVersion::RESP3)
                .set_client_to_redis_db(settings.db());
        if let Some(username) = settings.username() {
            builder = builder.set_client_to_redis_username(username);
        }
        if let Some(password) = settings.password() {
            builder = builder.set_client_to_redis_password(password);
        }
        if let Some(username) = &self.address.sentinel_username {
            builder = builder.set_client_to_sentinel_username(username);
        }
        if let Some(password) = &self.address.sentinel_password {
            builder = builder.set_client_to_sentinel_password(password);
        }
        if let ConnectionAddr::TcpTls { insecure, .. } = *node.addr() {
            let mode = if insecure { TlsMode::Insecure } else { TlsMode::Secure };
            builder = builder.set_client_to_redis_tls_mode(mode);
        }
        if let Some(certificates) = &self.certificates {
            builder = builder
                .set_client_to_redis_certificates(certificates.clone())
                .set_client_to_sentinel_certificates(certificates.clone());
        }
        let mut client = builder.build()?;
        let connecting = client.get_async_connection_with_config(&self.config);
        let late = |_| io::Error::from(io::ErrorKind::TimedOut);
        tokio::time::timeout(2 * PATIENCE, connecting).await.map_err(late)?
    }
}

/// Gives one address for any host name.
struct Resolved(IpAddr);

impl AsyncDNSResolver for Resolved {
    fn resolve<'a, 'b: 'a>(
        &'a self,
        _: &'b str,
        port: u16,
    ) -> RedisFuture<'a, Box<dyn Iterator<Item = SocketAddr> + Send + 'a>> {
        Box::pin(async move { Ok(Box::new(std::iter::once(SocketAddr::new(self.0, port))) as _) })
    }
}
