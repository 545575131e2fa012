//! Real servers on loopback.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// Waits for something that should come about, however busy the machine is.
#[track_caller]
pub fn until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(30), "it did not come about");
        std::thread::sleep(Duration::from_millis(2));
    }
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub struct Server {
    pub port: u16,
    pub folder: PathBuf,
    command: Command,
    process: Option<Child>,
}

impl Server {
    pub fn start() -> Self {
        Self::with("redis-server", &[])
    }

    pub fn with(program: &str, settings: &[&str]) -> Self {
        Self::configured(program, "", settings)
    }

    pub fn sentinel(configuration: &str) -> Self {
        Self::configured("redis-server", configuration, &["--sentinel"])
    }

    fn configured(program: &str, configuration: &str, settings: &[&str]) -> Self {
        let port = free_port();
        let folder = std::env::temp_dir().join(format!("caudao-redis-{port}"));
        std::fs::create_dir_all(&folder).unwrap();
        let mut command = Command::new(program);
        std::fs::write(folder.join("redis.conf"), configuration).unwrap();
        command.args([
            "./redis.conf",
            "--bind",
            "127.0.0.1",
            "--save",
            "",
            "--port",
            &port.to_string(),
        ]);
        command.args(settings).current_dir(&folder).stdout(Stdio::null());
        let mut server = Self { port, folder, command, process: None };
        server.restart();
        server
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().unwrap();
            process.wait().unwrap();
        }
    }

    /// It comes back empty.
    pub fn restart(&mut self) {
        self.kill();
        self.process = Some(self.command.spawn().expect("the server is not on the PATH"));
        until(|| !self.ask(&["PING"]).is_empty());
    }

    pub fn signal(&self, signal: &str) {
        let pid = self.process.as_ref().unwrap().id();
        let sent = Command::new("sh").args(["-c", &format!("kill -{signal} {pid}")]).status();
        assert!(sent.unwrap().success());
    }

    pub fn ask(&self, command: &[&str]) -> String {
        let output =
            Command::new("redis-cli").args(["-p", &self.port.to_string()]).args(command).output();
        String::from_utf8_lossy(&output.unwrap().stdout).trim().to_owned()
    }

    pub fn keys(&self) -> Vec<String> {
        let mut keys = Vec::from_iter(self.ask(&["KEYS", "*"]).lines().map(String::from));
        keys.sort();
        keys
    }

    /// Those that scripts run are among them.
    pub fn commands_run(&self) -> u64 {
        let stats = self.ask(&["INFO", "stats"]);
        let (_, rest) = stats.split_once("total_commands_processed:").unwrap();
        rest.split_whitespace().next().unwrap().parse().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        let _ = std::fs::remove_dir_all(&self.folder);
    }
}
