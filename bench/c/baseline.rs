//! Prints the nanoseconds that a healthy Rust call adds: what C and Swift are measured against.

use std::hint::black_box;
use std::time::{Duration, Instant};

const CALLS: u32 = 1_000_000;
/// The rounds must outlast the first tenth of a second, in which every call reads the clock.
const ROUNDS: usize = 100;

#[inline(never)]
fn work(input: u32) -> Result<u32, ()> {
    Ok(black_box(input))
}

/// Inlined into `main`, this loop keeps the permit on the stack, and copying it there stalls on
/// store forwarding. That would add 5 ns to the figure, and so flatter C and Swift.
#[inline(never)]
fn round(call: impl Fn(u32) -> bool) -> f64 {
    let start = Instant::now();
    (0..CALLS).for_each(|input| _ = black_box(call(input)));
    start.elapsed().as_nanos() as f64 / f64::from(CALLS)
}

fn main() -> Result<(), caudao::ConfigError> {
    let breaker = caudao::Breaker::builder("bench").build()?;
    // It learns its service from successes that are spread over ten seconds.
    round(|input| breaker.call(|| work(input)).is_ok());
    std::thread::sleep(Duration::from_secs(10));
    let (mut guarded, mut bare) = (f64::MAX, f64::MAX);
    for _ in 0..ROUNDS {
        guarded = guarded.min(round(|input| breaker.call(|| work(input)).is_ok()));
        bare = bare.min(round(|input| work(input).is_ok()));
    }
    println!("{:.2}", guarded - bare);
    Ok(())
}
