//! The registry, the tower layer and scraping. The peers have none of these, so a look-up is timed
//! beside the map of their breakers that a user would write.

use std::collections::HashMap;
use std::future::ready;
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, RwLock};
use std::time::{Duration, Instant};

use caudao::tower::BreakerLayer;
use caudao::{Options, Registry};
use http::{Request, Response, StatusCode, Uri};
use recloser::Recloser;
use tower::{Layer, Service, service_fn};

use crate::timing::{HOUR, batch, finish, row, succeed};

pub fn run() {
    look_up(10);
    look_up(10_000);
    layer("tower layer", StatusCode::OK, 5);
    layer("tower layer, failure", StatusCode::SERVICE_UNAVAILABLE, u32::MAX);
    layer("tower layer, rejection", StatusCode::SERVICE_UNAVAILABLE, 5);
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
    let path = format!("look-up among {count}, and call");
    row(&path, 1, 0.0, batch(|_| succeed()), ours, vec![("recloser in a locked map", peer)]);
}

fn layer(path: &str, status: StatusCode, threshold: u32) {
    fn nanos(mut service: impl Service<Request<()>>) -> f64 {
        let uri = Uri::from_static("https://service.internal/items");
        let round = |_| {
            let start = Instant::now();
            for _ in 0..100_000 {
                let request = Request::get(uri.clone()).body(()).unwrap();
                black_box(finish(service.call(request)).is_ok());
            }
            start.elapsed().as_nanos() as f64 / 100_000.0
        };
        (0..9).map(round).fold(f64::MAX, f64::min)
    }
    let respond = |_| ready(Response::builder().status(status).body(String::new()));
    let bare = service_fn(respond);
    let options = Options::new().consecutive_failures(threshold).open_for(HOUR);
    let layer = BreakerLayer::new(Registry::new(options).unwrap());
    let guarded = nanos(layer.layer(bare));
    let rejected = layer.registry().iter().any(|breaker| breaker.stats().rejected > 0);
    assert_eq!(rejected, path.ends_with("rejection"));
    // A rejected request gets no response.
    let unsent = service_fn(|_| ready(Ok::<_, ()>(())));
    println!("{path:<34}{:>7.1}", guarded - if rejected { nanos(unsent) } else { nanos(bare) });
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
