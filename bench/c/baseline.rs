//! Prints the nanoseconds that a healthy Rust call adds: what C and Swift are measured against.

use std::hint::black_box;
use std::time::{Duration, Instant};

const CALLS: u32 = 5_000_000;

#[inline(never)]
fn work(input: u32) -> Result<u32, ()> {
    Ok(black_box(input))
}

fn best(call: impl Fn(u32) -> bool) -> f64 {
    let round = |_| {
        let start = Instant::now();
        assert!((0..CALLS).all(&call));
        start.elapsed().as_nanos() as f64 / f64::from(CALLS)
    };
    (0..15).map(round).fold(f64::MAX, f64::min)
}

fn main() -> Result<(), caudao::ConfigError> {
    let breaker = caudao::Breaker::builder("bench").build()?;
    // It learns its service from successes that are spread over ten seconds.
    let _ = breaker.call(|| work(0));
    std::thread::sleep(Duration::from_secs(10));
    let guarded = best(|input| black_box(&breaker).call(|| work(input)).is_ok());
    println!("{:.2}", guarded - best(|input| black_box(work(input)).is_ok()));
    Ok(())
}
