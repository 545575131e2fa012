//! The registry and scraping. The peers have neither, so a look-up is timed
//! beside the map of their breakers that a user would write.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, RwLock};
use std::time::{Duration, Instant};

use caudao::Registry;
use recloser::Recloser;

use crate::timing::{batch, row, succeed};

pub fn run() {
    look_up(10);
    look_up(10_000);
    failover();
    a_million_keys();
    scrape();
}

fn keys(count: usize) -> Arc<[String]> {
    (0..count).map(|index| format!("https://service-{index}.internal:443")).collect()
}

fn look_up(count: usize) {
    let (keys, registry) = (keys(count), Registry::default());
    let entry = |key: &String| (key.clone(), Arc::new(Recloser::default()));
    let map = RwLock::new(HashMap::<_, _>::from_iter(keys.iter().map(entry)));
    let peer_keys = keys.clone();
    let peer = batch(move |index| {
        let breaker = map.read().unwrap()[&peer_keys[index * 7919 % count]].clone();
        breaker.call(succeed)
    });
    let ours = batch(move |index| registry.get(&keys[index * 7919 % count]).unwrap().call(succeed));
    let path = format!("registry look-up among {count}");
    row(&path, 1, 0.0, batch(|_| succeed()), ours, vec![("recloser in a locked map", peer)]);
}

fn failover() {
    let (keys, registry) = (keys(3), Registry::default());
    let ours = batch(move |_| registry.failover(&keys, |_| succeed()));
    row("registry failover, 3 keys", 1, 0.0, batch(|_| succeed()), ours, Vec::new());
}

fn a_million_keys() {
    let registry = Registry::default();
    let times = Vec::from_iter(keys(1_000_000).chunks(100_000).map(|keys| {
        let start = Instant::now();
        keys.iter().for_each(|key| drop(registry.get(key).unwrap().call(succeed)));
        start.elapsed() / 100_000
    }));
    println!(
        "a million new keys: {:?} each at first, {:?} at last; {} kept",
        times[1],
        times[9],
        registry.len()
    );
}

fn scrape() {
    let registry = Registry::default();
    let breakers = Vec::from_iter(keys(10_000).iter().map(|key| registry.get(key).unwrap()));
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let start = Instant::now();
            let all = caudao::health().total;
            print!("the health of {all} breakers takes {:.1?}; ", start.elapsed());
            let start = Instant::now();
            (0..20).for_each(|_| caudao::metrics::record(&registry));
            print!("reading 10,000 breakers takes {:.1?}; ", start.elapsed() / 20);
            done.store(true, Ordering::Relaxed);
        });
        let mut slowest = Duration::ZERO;
        while !done.load(Ordering::Relaxed) {
            let start = Instant::now();
            let _ = registry.get(breakers[0].name()).unwrap().call(succeed);
            slowest = slowest.max(start.elapsed());
        }
        println!("the slowest call meanwhile took {slowest:.1?}");
    });
}
