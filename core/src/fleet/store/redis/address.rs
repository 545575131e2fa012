//! What a Redis URL says. No error repeats it, since it may hold a password.

use std::path::PathBuf;
use std::sync::Arc;
use std::{fmt, fs, io};

use parking_lot::Mutex;
use redis::{
    ClientTlsConfig, ConnectionAddr, ConnectionInfo, IntoConnectionInfo, ProtocolVersion,
    RedisError, TlsCertificates,
};
use url::Url;

#[derive(Clone)]
pub(super) enum Kind {
    Single,
    /// With the nodes that it has named, to try when those in the URL are gone.
    Cluster(Arc<Mutex<Vec<(String, u16)>>>),
    /// With the primary's name.
    Sentinel(String),
}

#[derive(Clone)]
pub(crate) struct Address {
    /// Never empty.
    pub(super) nodes: Vec<ConnectionInfo>,
    pub(super) kind: Kind,
    pub(super) prefix: String,
    pub(super) sentinel_username: Option<String>,
    pub(super) sentinel_password: Option<String>,
    authority: Option<PathBuf>,
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
}

const PARAMETERS: &str = "db, username, password, ssl_ca_certs, ssl_certfile, ssl_keyfile, \
    ssl_cert_reqs, sentinel_username, sentinel_password and protocol";

impl Address {
    pub fn new(urls: &str, prefix: &str) -> Result<Self, String> {
        let scheme = urls.split("://").next().unwrap_or_default().to_ascii_lowercase();
        let (kind, form) = match scheme.split_once('+') {
            Some((_, "cluster")) => (Kind::Cluster(Arc::default()), "redis+cluster://host[:port]"),
            Some((_, "sentinel")) => {
                (Kind::Sentinel(String::new()), "redis+sentinel://host[:port]/primary[/db]")
            }
            _ => (Kind::Single, "redis://[user:password@]host[:port][/db] or file:///folder"),
        };
        let urls = match kind {
            Kind::Single => vec![urls],
            _ => urls.split_whitespace().collect(),
        };
        let mut address = Self {
            nodes: Vec::new(),
            kind,
            prefix: prefix.to_owned(),
            sentinel_username: None,
            sentinel_password: None,
            authority: None,
            certificate: None,
            key: None,
        };
        for url in urls {
            let malformed = |cause| format!("the fleet's URL must look like {form}: {cause}");
            address.add_node(url).map_err(malformed)?;
        }
        address.certificates().map_err(|error| format!("in the fleet's URL, {error}"))?;
        Ok(address)
    }

    fn add_node(&mut self, text: &str) -> Result<(), String> {
        let text = text.replacen("+cluster://", "://", 1).replacen("+sentinel://", "://", 1);
        let mut url = Url::parse(&text).map_err(|error| error.to_string())?;
        // Otherwise the start of such a password would be taken for the host or port, and be logged.
        let login = text.rsplit_once('@').and_then(|(before, _)| before.split_once("://"));
        if url.has_host() && login.is_some_and(|(_, login)| login.contains(['/', '?', '#'])) {
            return Err("in a password, write / as %2F, ? as %3F, # as %23 and @ as %40".into());
        }
        if let Kind::Sentinel(primary) = &mut self.kind {
            let path = url.path().trim_matches('/').to_owned();
            let (name, db) = path.split_once('/').unwrap_or((&path, ""));
            if name.is_empty() {
                return Err("it lacks the primary's name".into());
            }
            name.clone_into(primary);
            url.set_path(db);
            _ = url.set_port(url.port().or(Some(26379)));
        }
        let parameters = Vec::from_iter(url.query_pairs().into_owned());
        url.set_query(None);
        if parameters.iter().any(|(name, value)| name == "ssl_cert_reqs" && is_none(value)) {
            url.set_fragment(Some("insecure"));
        }
        let info = url.into_connection_info().map_err(|error| error.to_string())?;
        // RESP3 carries commands and messages on one connection.
        let mut settings = info.redis_settings().clone().set_protocol(ProtocolVersion::RESP3);
        for (name, value) in parameters {
            match name.as_str() {
                _ if name.starts_with("ssl_") && !is_tls(&info) => {
                    return Err("its ssl_ parameters need rediss://".into());
                }
                "db" => settings = settings.set_db(value.parse().or(Err("db must be a number"))?),
                "username" | "user" => settings = settings.set_username(value),
                "password" | "pass" => settings = settings.set_password(value),
                "sentinel_username" => self.sentinel_username = Some(value),
                "sentinel_password" => self.sentinel_password = Some(value),
                "ssl_ca_certs" => self.authority = Some(value.into()),
                "ssl_certfile" => self.certificate = Some(value.into()),
                "ssl_keyfile" => self.key = Some(value.into()),
                // The server speaks both, whichever another client of the same URL prefers.
                "ssl_cert_reqs" | "protocol" => {}
                // Without a value it may be the end of a password.
                _ if value.is_empty() => return Err(format!("its parameters can be {PARAMETERS}")),
                _ => return Err(format!("{name:.40?} is none of its parameters, {PARAMETERS}")),
            }
        }
        self.nodes.push(info.set_redis_settings(settings));
        Ok(())
    }

    /// They are read for each connection, since they may have been renewed.
    pub(super) fn certificates(&self) -> io::Result<Option<TlsCertificates>> {
        let read = |parameter: &str, path: Option<&PathBuf>| {
            let unreadable =
                |error| io::Error::other(format!("{parameter} cannot be read: {error}"));
            path.map(fs::read).transpose().map_err(unreadable)
        };
        let root_cert = read("ssl_ca_certs", self.authority.as_ref())?;
        let key = read("ssl_keyfile", self.key.as_ref())?;
        let client_tls = match (read("ssl_certfile", self.certificate.as_ref())?, key) {
            (None, Some(_)) => return Err(io::Error::other("ssl_keyfile needs ssl_certfile")),
            (certificate, key) => certificate.map(|client_cert| ClientTlsConfig {
                client_key: key.unwrap_or_else(|| client_cert.clone()),
                client_cert,
            }),
        };
        let is_given = root_cert.is_some() || client_tls.is_some();
        Ok(is_given.then_some(TlsCertificates { client_tls, root_cert }))
    }

    /// What went wrong, for a log line.
    pub(super) fn explain(&self, error: &RedisError) -> io::Error {
        let text = error.to_string();
        // A server that lacks a command repeats its arguments, which may be the login.
        let mut text = text.split(", with args").next().unwrap_or_default().to_owned();
        let passwords = self.nodes.iter().filter_map(|node| node.redis_settings().password());
        for password in passwords.chain(self.sentinel_password.as_deref()) {
            text = text
                .replace(&format!("'{password}'"), "***")
                .replace(&format!("`{password}`"), "***");
        }
        let hint = match self.kind {
            Kind::Single if text.to_uppercase().contains("MOVED") => {
                "; for a cluster, write the URL as redis+cluster://"
            }
            _ if text.contains("HELLO") => "; it must speak RESP3, as Redis 6 and later do",
            _ => "",
        };
        io::Error::other(format!("{text:.300}{hint}").replace(char::is_control, " "))
    }
}

/// As redis-py and Celery spell it.
fn is_none(requirement: &str) -> bool {
    ["none", "cert_none"].contains(&requirement.to_ascii_lowercase().as_str())
}

pub(super) fn is_tls(node: &ConnectionInfo) -> bool {
    matches!(node.addr(), ConnectionAddr::TcpTls { .. })
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.nodes[0].addr().fmt(f)
    }
}
