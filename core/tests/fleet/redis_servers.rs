//! The kinds of server that a fleet can use, and what it asks of them.

use std::process::Command;
use std::time::Duration;

use caudao::{Breaker, Fleet, Options, State};

use crate::server::{Server, free_port, until};
use crate::sharing::opens_probes_and_closes;
use crate::{Folder, LONG, Member};

#[test]
fn it_works_on_valkey() {
    opens_probes_and_closes(&Server::with("valkey-server", &[]).url());
}

#[test]
fn it_works_for_the_manual_s_acl_user() {
    let manual = include_str!("../../../docs/fleet.md");
    let rule = manual.lines().find(|line| line.starts_with("ACL SETUSER")).unwrap();
    let server = Server::start();
    assert_eq!(server.ask(&Vec::from_iter(rule.replace("PASSWORD", "p@ss/").split(' '))), "OK");
    server.ask(&["ACL", "SETUSER", "default", "off"]);
    opens_probes_and_closes(&format!("redis://caudao:p%40ss%2F@127.0.0.1:{}/3", server.port));
}

#[test]
fn a_database_can_be_named_in_the_path_or_the_query() {
    let server = Server::with("redis-server", &["--requirepass", "p&ss"]);
    let join = |end| Member::at(&format!("{}{end}password=p%26ss", server.url()), LONG);
    let [a, b, other] = ["/3?", "?db=3&", "?"].map(join);
    a.breaker.force_open();
    b.becomes(State::ForcedOpen);
    assert_eq!([other.breaker.state(), join("?").breaker.state()], [State::Closed; 2]);
}

#[test]
fn joining_writes_nothing_and_only_forced_states_never_expire() {
    let server = Server::start();
    let [a, b] = [(); 2].map(|()| Member::join(&server, LONG));
    assert!(server.keys().is_empty());
    let lasting = || {
        Vec::from_iter(server.keys().into_iter().filter(|key| server.ask(&["PTTL", key]) == "-1"))
    };
    a.fail();
    b.becomes(State::Open);
    b.breaker.force_open();
    a.becomes(State::ForcedOpen);
    assert_eq!(lasting(), ["{caudao}:v1:forced", "{caudao}:v1:revision"]);

    b.breaker.reset();
    a.becomes(State::Closed);
    assert_eq!((server.keys().len(), lasting().len()), (5, 0));
    let days = |key| server.ask(&["TTL", key]).parse::<u32>().unwrap() / 86_400;
    assert!((6..=7).contains(&days("{caudao}:v1:circuits")));
}

#[test]
fn background_errors_on_many_breakers_cost_under_a_command_a_second() {
    let server = Server::start();
    let members = [(); 4].map(|()| Member::join(&server, LONG));
    let breaker = |member: &Member, number: u32| {
        Breaker::builder(number.to_string()).fleet(&member.fleet).build().unwrap()
    };
    let (before, start) = (server.commands_run(), std::time::Instant::now());
    let breakers =
        Vec::from_iter(members.iter().flat_map(|it| (0..100).map(|number| breaker(it, number))));
    let mut rng = fastrand::Rng::with_seed(1);
    while start.elapsed() < Duration::from_secs(12) {
        for breaker in &breakers {
            let fails = rng.u8(..100) < 2;
            _ = breaker.call(|| if fails { Err(()) } else { Ok(()) });
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    let commands = server.commands_run() - before;
    assert!(commands <= 4 * start.elapsed().as_secs(), "{commands}");
    assert!(breakers.iter().all(|breaker| breaker.stats().opened == 0));
}

#[test]
fn a_fleet_lives_as_long_as_its_breakers() {
    let server = Server::start();
    let subscribers = || server.ask(&["PUBSUB", "NUMSUB", "{caudao}:v1:news:0"]).pop();
    let Member { breaker, .. } = Member::join(&server, LONG);
    Member::join(&server, LONG).breaker.force_open();
    until(|| breaker.state() == State::ForcedOpen && subscribers() == Some('1'));
    drop(breaker);
    until(|| subscribers() == Some('0'));
}

/// Its certificate is for the name `localhost` alone, and serves as a client's too.
struct Tls(Folder);

impl Tls {
    fn new() -> Self {
        let tls = Self(Folder::new());
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
            -addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE";
        let mut openssl = Command::new("openssl");
        openssl.args(request.split(' ')).args([
            "-keyout",
            &tls.file("key"),
            "-out",
            &tls.file("cert"),
        ]);
        assert!(openssl.output().unwrap().status.success());
        tls
    }

    fn file(&self, name: &str) -> String {
        self.0.0.path().join(name).display().to_string()
    }

    /// A server, and its port for TLS.
    fn server(&self, more: &[&str]) -> (Server, u16) {
        let (port, cert, key) = (free_port(), self.file("cert"), self.file("key"));
        let settings = format!(
            "--tls-port {port} --tls-cert-file {cert} --tls-key-file {key} --tls-ca-cert-file {cert}"
        );
        (Server::with("redis-server", &[&Vec::from_iter(settings.split(' ')), more].concat()), port)
    }

    fn query(&self) -> String {
        let (cert, key) = (self.file("cert"), self.file("key"));
        format!("ssl_ca_certs={cert}&ssl_certfile={cert}&ssl_keyfile={key}")
    }
}

fn complaint(url: &str) -> String {
    let member = Member::of(Fleet::builder(url), Options::new());
    until(|| !member.log().is_empty());
    member.log().remove(0)
}

#[test]
fn tls_checks_the_server_s_certificate_and_gives_the_client_s() {
    let tls = Tls::new();
    let (_server, port) = tls.server(&["--tls-auth-clients", "no"]);
    let url = format!("rediss://localhost:{port}");
    assert!(complaint(&url).contains("certificate"));
    assert!(
        complaint(&format!("rediss://127.0.0.1:{port}?{}", tls.query())).contains("certificate")
    );
    for end in ["#insecure", "?ssl_cert_reqs=none", &format!("?ssl_ca_certs={}", tls.file("cert"))]
    {
        Member::at(&format!("{url}{end}"), LONG);
    }
    let mut trusting = crate::command::caudao(&url, &["status"]);
    trusting.env("SSL_CERT_FILE", tls.file("cert"));
    crate::command::printed(trusting);

    let (_demanding, port) = tls.server(&[]);
    complaint(&format!("rediss://localhost:{port}?ssl_ca_certs={}", tls.file("cert")));
    opens_probes_and_closes(&format!("rediss://localhost:{port}?{}", tls.query()));
}

/// Three nodes with their ports for TLS. The first holds the fleet's keys.
fn cluster(tls: &Tls) -> [(Server, u16); 3] {
    let mut nodes = [(); 3].map(|()| {
        tls.server(&["--cluster-enabled", "yes", "--cluster-port", &free_port().to_string()])
    });
    let addresses = nodes.each_ref().map(|node| format!("127.0.0.1:{}", node.0.port));
    let mut create = Command::new("redis-cli");
    create.args(["--cluster", "create"]).args(addresses).arg("--cluster-yes");
    assert!(create.output().unwrap().status.success());
    until(|| {
        nodes.iter().all(|node| node.0.ask(&["CLUSTER", "INFO"]).contains("cluster_state:ok"))
    });
    nodes.sort_by_key(|node| node.0.ask(&["GET", "{caudao}"]).contains("MOVED"));
    nodes
}

#[test]
fn it_works_on_a_cluster_from_any_node_over_tls_and_with_a_node_hung() {
    let tls = Tls::new();
    let [(owner, _), (other, tls_port), (hung, _)] = cluster(&tls);
    let url = |node: &Server| node.url().replace("://", "+cluster://");
    assert!(complaint(&other.url()).contains("redis+cluster://"));
    // The nodes announce their addresses, which the certificate is not for.
    opens_probes_and_closes(&format!("rediss+cluster://localhost:{tls_port}?{}", tls.query()));

    let early = Member::at(&url(&hung), LONG);
    for node in [&owner, &other] {
        node.ask(&["CONFIG", "SET", "cluster-require-full-coverage", "no"]);
    }
    hung.signal("STOP");
    let member = Member::at(
        &format!("{} redis+cluster://127.0.0.1:{} {}", url(&hung), free_port(), url(&other)),
        LONG,
    );
    assert_eq!(member.named("{a}").state(), State::Open);
    member.reaches(&early);
    assert_eq!([member.log(), early.log()], [[""; 0]; 2]);

    // The only node in its URL is of no more use.
    owner.ask(&["CLIENT", "KILL", "TYPE", "pubsub"]);
    until(|| early.log().len() == 2);
    member.reaches(&early);
}

#[test]
fn it_follows_a_sentinel_to_a_new_primary() {
    let login =
        ["--requirepass", "right", "--masterauth", "right", "--repl-diskless-sync-delay", "0"];
    let mut primary = Server::with("redis-server", &login);
    let port = primary.port.to_string();
    let _replica =
        Server::with("redis-server", &[&login[..], &["--replicaof", "127.0.0.1", &port]].concat());
    let ask = |server: &Server, password, command: &[&str]| {
        server.ask(&[&["-a", password], command].concat())
    };
    until(|| ask(&primary, "right", &["INFO", "replication"]).contains("state=online"));
    let sentinel = Server::sentinel(&format!(
        "requirepass watcher\nsentinel monitor shop 127.0.0.1 {port} 1\n\
         sentinel auth-pass shop right\nsentinel down-after-milliseconds shop 500\n\
         sentinel failover-timeout shop 2000\n"
    ));
    until(|| {
        ask(&sentinel, "watcher", &["SENTINEL", "REPLICAS", "shop"])
            .contains("master-link-status\nok")
    });

    let url =
        |port| format!("redis+sentinel://:right@127.0.0.1:{port}/shop/2?sentinel_password=watcher");
    let [a, b] =
        [(); 2].map(|()| Member::at(&format!("{} {}", url(free_port()), url(sentinel.port)), LONG));
    a.reaches(&b);
    primary.kill();
    a.breaker.force_open();
    b.becomes(State::ForcedOpen);
    assert!(a.log().iter().all(|line| !line.contains("right") && !line.contains("watcher")));
}
