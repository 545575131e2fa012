//! Where a fleet meets: the server, and the names of its keys there.

use std::fmt;

use redis::{ConnectionAddr, ConnectionInfo, IntoConnectionInfo, ProtocolVersion, RedisError};

use crate::options::{ConfigError, ConfigErrorKind, SHOWN_CHARS};

pub(crate) const DEFAULT_PREFIX: &str = "caudao";
const FORMAT: &str = "v1";
const MAX_PREFIX_BYTES: usize = 128;
pub(super) const MAX_URL_BYTES: usize = 65_536;
const CLUSTER: &str = "+cluster://";

/// It prints as the server's host and port alone, and so never shows a password.
#[derive(Clone)]
pub(crate) struct Address {
    /// Never empty.
    pub(super) nodes: Vec<ConnectionInfo>,
    pub(super) is_cluster: bool,
    pub(super) keys: [String; 4],
    pub(super) channel: String,
}

impl Address {
    pub fn new(url: &str, prefix: &str) -> Result<Self, ConfigError> {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.:".contains(&byte);
        if !(1..=MAX_PREFIX_BYTES).contains(&prefix.len()) || !prefix.bytes().all(plain) {
            let prefix = String::from_iter(prefix.chars().take(SHOWN_CHARS));
            return Err(config_error(format!(
                "prefix must be 1 to {MAX_PREFIX_BYTES} letters, digits or any of _-.:, got {prefix:?}"
            )));
        }
        if url.len() > MAX_URL_BYTES {
            return Err(config_error(format!(
                "the fleet's URL must be at most {MAX_URL_BYTES} bytes long"
            )));
        }
        let is_cluster = url.contains(CLUSTER);
        let urls = if is_cluster { url.split_whitespace().collect() } else { vec![url.trim()] };
        let nodes = urls.into_iter().map(node).collect::<Result<Vec<_>, _>>()?;
        // The braces keep the keys in one slot of a cluster, where one script can reach them all.
        let key = |name: &str| format!("{{{prefix}}}:{FORMAT}:{name}");
        Ok(Self {
            keys: ["circuits", "forced", "expiry", "revision"].map(key),
            // A channel is shared by all of a server's databases.
            channel: key(&format!("news:{}", nodes[0].redis_settings().db())),
            nodes,
            is_cluster,
        })
    }

    /// What went wrong, for a log line.
    pub fn explain(&self, error: &RedisError) -> String {
        let text = error.to_string();
        // A server that lacks a command repeats its arguments, which may be the login.
        let mut text = text.split(", with args").next().unwrap_or_default().to_owned();
        for password in self.nodes.iter().filter_map(|node| node.redis_settings().password()) {
            text = text
                .replace(&format!("'{password}'"), "***")
                .replace(&format!("`{password}`"), "***");
        }
        let hint =
            error.redirect_node().map(|_| "; for a cluster, write the URL as redis+cluster://");
        format!("{text:.300}{}", hint.unwrap_or_default()).replace(char::is_control, " ")
    }

    pub(super) fn uses_tls(&self) -> bool {
        self.nodes.iter().any(|node| matches!(node.addr(), ConnectionAddr::TcpTls { .. }))
    }
}

/// No error repeats the URL.
fn node(url: &str) -> Result<ConnectionInfo, ConfigError> {
    let malformed = |cause: &dyn fmt::Display| {
        config_error(format!(
            "the fleet's URL must look like redis://[user:password@]host[:port][/db]: {cause}"
        ))
    };
    let url = url.replacen(CLUSTER, "://", 1);
    let info = url.as_str().into_connection_info().map_err(|error| malformed(&error))?;
    // Otherwise the start of such a password would be taken for the host or port, and be logged.
    let login_ends = url.rfind('@').filter(|_| !matches!(info.addr(), ConnectionAddr::Unix(_)));
    let login = login_ends.and_then(|end| url[..end].split_once("://"));
    if login.is_some_and(|(_, login)| login.contains(['/', '?', '#'])) {
        return Err(malformed(&"in a password, write / as %2F, ? as %3F and # as %23"));
    }
    // RESP3 carries commands and notifications on one connection.
    let settings = info.redis_settings().clone().set_protocol(ProtocolVersion::RESP3);
    Ok(info.set_redis_settings(settings))
}

fn config_error(message: String) -> ConfigError {
    ConfigError::new(ConfigErrorKind::Range, message)
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.nodes[0].addr().fmt(f)
    }
}
