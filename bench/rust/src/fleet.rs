//! What a fleet costs a call, and what it costs its store.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use caudao::{Breaker, Fleet, State};

use crate::server::{Server, until};
use crate::timing::{batch, fail, row, succeed};

const MEMBERS: usize = 100;
const CIRCUITS: usize = 100_000;
const MEASURED_FOR: Duration = Duration::from_secs(15);

pub fn run() {
    let server = Server::start();
    let fleet = Fleet::new(&server.url()).unwrap();
    let [alone, shared] =
        [Breaker::builder("db"), Breaker::builder("db").fleet(&fleet)].map(|builder| {
            let breaker = builder.build().unwrap();
            batch(move |_| breaker.call(succeed))
        });
    row("healthy, in a fleet", 1, 0.9, batch(|_| succeed()), shared, vec![("no fleet", alone)]);
    fleet.close();

    println!("\nRedis's load from {MEMBERS} members, for each member and second");
    println!(
        "{:<10}{:<18}{:>10}{:>10}{:>12}",
        "breakers", "services", "calls", "commands", "CPU (µs)"
    );
    for (breakers, services, pause) in [
        (10, Services::Healthy, 100),
        (1000, Services::Healthy, 0),
        (10, Services::WithErrors, 100),
        (10, Services::WithErrors, 1),
        (1000, Services::WithErrors, 0),
        (10, Services::OneDead, 1),
        (1000, Services::OneDead, 1),
    ] {
        load(breakers, services, Duration::from_millis(pause));
    }

    println!("\n{MEMBERS} members join beside {CIRCUITS} open circuits");
    let folder = std::env::temp_dir().join(format!("caudao-bench-{}", std::process::id()));
    let server = Server::start();
    join(&server.url(), Some(server.port));
    join(&format!("file://{}", folder.display()), None);
    std::fs::remove_dir_all(folder).unwrap();
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Services {
    Healthy,
    /// One call in a hundred fails.
    WithErrors,
    OneDead,
}

/// Every member calls every breaker, with a pause between rounds.
fn load(breakers: usize, services: Services, pause: Duration) {
    let server = Server::start();
    let member = |_| {
        let fleet = Fleet::new(&server.url()).unwrap();
        let breaker =
            |index: usize| Breaker::builder(index.to_string()).fleet(&fleet).build().unwrap();
        Vec::from_iter((0..breakers).map(breaker))
    };
    let members = Vec::from_iter((0..MEMBERS).map(member));
    members[0][0].force_closed();
    until(|| members.iter().all(|member| member[0].state() == State::ForcedClosed));
    members[0][0].reset();

    let counters = || {
        let info = server.ask(&["INFO", "cpu"]);
        let field = |name: &str| -> f64 {
            info.split_once(name).unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
        };
        [server.commands_run() as f64, 1e6 * (field("used_cpu_sys:") + field("used_cpu_user:"))]
    };
    let (before, start, mut calls) = (counters(), Instant::now(), 0_u64);
    while start.elapsed() < MEASURED_FOR {
        for (index, breaker) in members.iter().flat_map(|member| member.iter().enumerate()) {
            calls += 1;
            let fails = match services {
                Services::Healthy => false,
                Services::WithErrors => calls % 101 == 0,
                Services::OneDead => index == 0,
            };
            let _ = breaker.call(if fails { fail } else { succeed });
        }
        std::thread::sleep(pause);
    }
    let (after, per) = (counters(), MEMBERS as f64 * start.elapsed().as_secs_f64());
    let [commands, cpu] = [0, 1].map(|index| (after[index] - before[index]) / per);
    let (services, calls) = (format!("{services:?}"), calls as f64 / per);
    println!("{breakers:<10}{services:<18}{calls:>10.0}{commands:>10.2}{cpu:>12.0}");
}

/// Half of the circuits were tripped by hand, and half opened by failures.
fn join(url: &str, port: Option<u16>) {
    let breaker = |fleet: &Fleet, number: usize| {
        let builder = Breaker::builder(format!("{number:0>200}")).consecutive_failures(1);
        builder.open_for(Duration::from_secs(3600)).fleet(fleet).build().unwrap()
    };
    let are_open = |breakers: &[Breaker]| breakers.iter().all(|it| it.state() == State::Open);
    let [opener, witness] = [(); 2].map(|()| Fleet::new(url).unwrap());
    for first in (0..CIRCUITS).step_by(1000) {
        for number in (first..first + 1000).step_by(2) {
            breaker(&opener, number).trip();
            let _ = breaker(&opener, number + 1).call(fail);
        }
        let last = [998, 999].map(|number| breaker(&witness, first + number));
        until(|| are_open(&last));
    }
    [opener, witness].iter().for_each(Fleet::close);

    let (start, is_done) = (Instant::now(), AtomicBool::new(false));
    std::thread::scope(|threads| {
        let slowest = port.map(|port| {
            threads.spawn({
                let is_done = &is_done;
                move || slowest_ping(port, is_done)
            })
        });
        let member = |index| {
            let fleet = Fleet::new(url).unwrap();
            Vec::from_iter((0..100).map(|number| breaker(&fleet, index * 997 + number)))
        };
        let members = Vec::from_iter((0..MEMBERS).map(member));
        until(|| members.iter().all(|breakers| are_open(breakers)));
        is_done.store(true, Relaxed);
        print!(
            "{:<6}each has heard of its 100 within {:.2?}",
            url.split(':').next().unwrap(),
            start.elapsed()
        );
        slowest.into_iter().for_each(|it| {
            print!(", and another client waited {:.1?} at most", it.join().unwrap())
        });
        println!();
    });
}

fn slowest_ping(port: u16, is_done: &AtomicBool) -> Duration {
    let (mut client, mut slowest) =
        (TcpStream::connect(("127.0.0.1", port)).unwrap(), Duration::ZERO);
    while !is_done.load(Relaxed) {
        let start = Instant::now();
        client.write_all(b"PING\r\n").and_then(|()| client.read_exact(&mut [0; 7])).unwrap();
        slowest = slowest.max(start.elapsed());
        std::thread::sleep(Duration::from_millis(1));
    }
    slowest
}
