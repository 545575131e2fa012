//! Overhead is the time per call minus the bare call's. The contenders take turns, and each keeps
//! its best round, so that a busy moment harms none of them.

use std::future::poll_fn;
use std::hint::black_box;
use std::io;
use std::pin::pin;
use std::sync::Barrier;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

pub const HOUR: Duration = Duration::from_secs(3600);
pub const MANY: usize = 10_000;
const ROUNDS: usize = 9;
const CALLS: usize = 500_000;

pub type Work = io::Result<u32>;
/// Makes `CALLS` calls.
pub type Batch = Box<dyn Fn() + Sync>;

pub fn succeed() -> Work {
    Ok(black_box(1))
}

pub fn fail() -> Work {
    Err(black_box(io::ErrorKind::TimedOut).into())
}

/// With `waits`, the work is pending once, as a real call is.
pub fn waiting<T>(mut waits: bool, work: impl Fn() -> T) -> impl Future<Output = T> {
    poll_fn(move |_| if std::mem::take(&mut waits) { Poll::Pending } else { Poll::Ready(work()) })
}

/// Gives breakers the ten seconds of successes from which they learn their service.
pub fn learn(all: &[caudao::Breaker]) {
    let call_each = || (0..20).for_each(|_| all.iter().for_each(|it| drop(it.call(succeed))));
    for pause in [Duration::from_secs(10), Duration::ZERO] {
        // On a thread that ends, as the timed ones do. This one would make two of every row's one.
        std::thread::scope(|scope| scope.spawn(call_each).join().unwrap());
        std::thread::sleep(pause);
    }
}

/// A stride that is coprime to the count visits every breaker, out of memory order.
pub fn pick(index: usize) -> usize {
    index * 7919 % MANY
}

/// Each call's result is consumed as a caller would, by looking at whether it is `Ok`.
pub fn batch<T, E>(call: impl Fn(usize) -> Result<T, E> + Sync + 'static) -> Batch {
    Box::new(move || (0..CALLS).for_each(|index| _ = black_box(call(index).is_ok())))
}

/// The same for calls that change a `state`, of which each round has its own clone.
pub fn batch_with<S: Clone + Sync + 'static, T, E>(
    state: S,
    call: impl Fn(&mut S, usize) -> Result<T, E> + Sync + 'static,
) -> Batch {
    Box::new(move || {
        let mut state = state.clone();
        (0..CALLS).for_each(|index| _ = black_box(call(&mut state, index).is_ok()));
    })
}

pub fn finish<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return output;
        }
    }
}

fn nanos_per_call(batch: &Batch, threads: usize) -> f64 {
    let start_line = Barrier::new(threads);
    let timed = || {
        start_line.wait();
        let start = Instant::now();
        batch();
        start.elapsed()
    };
    let total: Duration = std::thread::scope(|scope| {
        let running: Vec<_> = (0..threads).map(|_| scope.spawn(timed)).collect();
        running.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    total.as_nanos() as f64 / (threads * CALLS) as f64
}

/// `ONLY='async;3 in 4'` picks the rows whose names hold one of those texts.
pub fn is_wanted(path: &str) -> bool {
    std::env::var("ONLY").unwrap_or_default().split(';').any(|text| path.contains(text))
}

/// Whether to prepare the group whose rows all begin with `word`.
pub fn wants_group(word: &str) -> bool {
    is_wanted(word) || std::env::var("ONLY").is_ok_and(|texts| texts.contains(word))
}

pub fn row(
    path: &str,
    threads: usize,
    target: f64,
    bare: Batch,
    ours: Batch,
    peers: Vec<(&str, Batch)>,
) {
    if !is_wanted(path) {
        return;
    }
    let (names, peers): (Vec<_>, Vec<_>) = peers.into_iter().unzip();
    let batches: Vec<_> = [bare, ours].into_iter().chain(peers).collect();
    let mut rounds = vec![Vec::new(); batches.len()];
    for _ in 0..ROUNDS {
        for (batch, times) in batches.iter().zip(&mut rounds) {
            times.push(nanos_per_call(batch, threads));
        }
    }
    // With two threads the best round is one in which they did not overlap, so take the median.
    let pick = if threads == 1 { 0 } else { ROUNDS / 2 };
    let times =
        rounds.iter_mut().map(|times| *times.select_nth_unstable_by(pick, f64::total_cmp).1);
    let times: Vec<_> = times.collect();
    let overheads: Vec<_> = times[1..].iter().map(|time| time - times[0]).collect();
    let Some(fastest) = overheads[1..].iter().copied().reduce(f64::min) else {
        return println!("{path:<34}{:>7.1}", overheads[0]);
    };
    let ratio = fastest / overheads[0];
    let peers = names.iter().zip(&overheads[1..]).map(|(name, time)| format!("{name} {time:.1}"));
    println!(
        "{path:<34}{:>7.1}{ratio:>8.2}x{target:>7}x  {:<8}{}",
        overheads[0],
        if target == 0.0 {
            ""
        } else if ratio >= target {
            "met"
        } else {
            "MISSED"
        },
        peers.collect::<Vec<_>>().join(", ")
    );
}

pub fn header() {
    println!("{:<34}{:>7}{:>9}{:>8}{:10}peers (ns)", "Rust", "ns", "ratio", "target", "");
}
