//! A guarded call, beside failsafe and recloser.

use std::hint::black_box;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use caudao::{Breaker, Builder, Options};
use failsafe::{CircuitBreaker as _, backoff, failure_policy};
use recloser::{AsyncRecloser, Recloser};
use tokio::time::timeout;

use crate::timing::{
    Batch, HOUR, MANY, Work, batch, fail, finish, is_wanted, learn, pick, row, succeed, waiting,
};

fn ours(options: impl FnOnce(Builder) -> Builder) -> Breaker {
    options(Breaker::builder("bench").open_for(HOUR)).build().unwrap()
}

/// A breaker with no options that has learnt its service. If it is `opened`, that is for an hour.
fn learnt(opened: bool) -> Breaker {
    // Learning takes ten seconds, so all of them do it together.
    static LEARNT: LazyLock<Mutex<Vec<Breaker>>> = LazyLock::new(|| {
        let all = Vec::from_iter((0..7 * MANY).map(|_| Breaker::builder("bench").build().unwrap()));
        learn(&all);
        Mutex::new(all)
    });
    let breaker = LEARNT.lock().unwrap().pop().unwrap();
    if opened {
        breaker.reconfigure(&Options::new().open_for(HOUR)).unwrap();
        breaker.trip();
    }
    breaker
}

fn failsafe_streak(failures: u32) -> impl failsafe::CircuitBreaker + Sync {
    let policy = failure_policy::consecutive_failures(failures, backoff::constant(HOUR));
    failsafe::Config::new().failure_policy(policy).build()
}

fn recloser() -> Recloser {
    Recloser::custom().error_rate(0.99).open_wait(HOUR).build()
}

/// The usual contenders: one breaker each, that fails `prime` times first.
fn guarded(path: &str, threads: usize, target: f64, prime: usize) {
    let (breaker, failsafe, recloser) = (learnt(prime > 0), failsafe_streak(5), recloser());
    for _ in 0..prime {
        let _ = (breaker.call(fail), failsafe.call(fail), recloser.call(fail));
    }
    let peers = vec![
        ("failsafe", batch(move |_| failsafe.call(succeed))),
        ("recloser", batch(move |_| recloser.call(succeed))),
    ];
    row(path, threads, target, batch(|_| succeed()), batch(move |_| breaker.call(succeed)), peers);
}

/// One call in four succeeds, which keeps every contender closed.
fn mostly_fail(index: usize) -> Work {
    if index.is_multiple_of(4) { succeed() } else { fail() }
}

fn count_window(
    path: &str,
    target: f64,
    size: u32,
    work: impl Fn(usize) -> Work + Copy + Sync + 'static,
) {
    let breaker = ours(|builder| builder.failure_rate(0.99).window_calls(size));
    let recloser = Recloser::custom().error_rate(0.99).closed_len(size as usize).build();
    let peers = vec![("recloser", batch(move |index| recloser.call(|| work(index))))];
    let ours = batch(move |index| breaker.call(|| work(index)));
    row(&format!("{path}, window of {size}"), 1, target, batch(work), ours, peers);
}

fn against_time_window(path: &str, threads: usize, target: f64, breaker: Breaker) {
    let ten_seconds = Duration::from_secs(10);
    let policy = failure_policy::success_rate_over_time_window(
        0.5,
        10,
        ten_seconds,
        backoff::constant(HOUR),
    );
    let failsafe = failsafe::Config::new().failure_policy(policy).build();
    let peers = vec![("failsafe", batch(move |_| failsafe.call(succeed)))];
    row(path, threads, target, batch(|_| succeed()), batch(move |_| breaker.call(succeed)), peers);
}

fn asynchronous(
    path: &str,
    target: f64,
    (waits, prime): (bool, usize),
    work: impl Fn(usize) -> Work + Copy + Sync + 'static,
) {
    let work = move |index| waiting(waits, move || work(index));
    let (breaker, recloser) = (learnt(prime > 0), AsyncRecloser::from(recloser()));
    let policy = failure_policy::consecutive_failures(5, backoff::constant(HOUR));
    let failsafe = failsafe::Config::new().failure_policy(policy).build();
    for _ in 0..prime {
        let _ = (breaker.call(fail), failsafe.call(fail), finish(recloser.call(async { fail() })));
    }
    let failsafe = move |index| failsafe::futures::CircuitBreaker::call(&failsafe, work(index));
    let peers = vec![
        ("failsafe", batch(move |index| finish(failsafe(index)))),
        ("recloser", batch(move |index| finish(recloser.call(work(index))))),
    ];
    let ours = batch(move |index| finish(breaker.call_async(work(index))));
    row(path, 1, target, batch(move |index| finish(work(index))), ours, peers);
}

/// `work` is given the number of times that its breaker has been called.
fn many_breakers(
    path: &str,
    threads: usize,
    target: f64,
    prime: usize,
    work: impl Fn(usize) -> Work + Copy + Sync + 'static,
) {
    if !is_wanted(path) {
        return;
    }
    let work = move |index: usize| work(index / MANY);
    let breakers: Vec<_> = (0..MANY).map(|_| learnt(prime > 0)).collect();
    let failsafes: Vec<_> = (0..MANY).map(|_| failsafe_streak(99)).collect();
    let reclosers: Vec<_> = (0..MANY).map(|_| recloser()).collect();
    let fail_each = |at: usize| {
        let _ = (breakers[at].call(fail), failsafes[at].call(fail), reclosers[at].call(fail));
    };
    // On a thread that ends, as the timed ones do. This one would make two of every row's one.
    std::thread::scope(|scope| {
        scope.spawn(|| (0..prime * MANY).map(pick).for_each(fail_each)).join().unwrap();
    });
    let peers = vec![
        ("failsafe", batch(move |index| failsafes[pick(index)].call(|| work(index)))),
        ("recloser", batch(move |index| reclosers[pick(index)].call(|| work(index)))),
    ];
    let first = breakers[0].clone();
    let ours = batch(move |index| breakers[pick(index)].call(|| work(index)));
    row(path, threads, target, batch(work), ours, peers);
    assert_eq!(first.stats().rejected > 0, prime > 0, "{path} timed another path");
}

/// No peer has these. Their users would put tokio's timeout inside the breaker, as ours does.
fn attempts() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let in_runtime = |batch: Batch| -> Batch {
        let runtime = runtime.handle().clone();
        Box::new(move || (runtime.enter(), batch()).1)
    };
    let work = || waiting(true, succeed);
    let bare = || batch(move |_| finish(work()));
    let attempts = learnt(false).attempts();

    let retrying = attempts.clone().retries(2);
    let retrying = batch(move |_| finish(retrying.call(work)));
    row("retries, none needed", 1, 0.0, bare(), retrying, Vec::new());

    let (timed, recloser) = (attempts.timeout(HOUR).unwrap(), AsyncRecloser::from(recloser()));
    let timed = in_runtime(batch(move |_| finish(timed.call(work))));
    let peer = in_runtime(batch(move |_| finish(recloser.call(timeout(HOUR, work())))));
    row("timeout", 1, 0.0, bare(), timed, vec![("recloser around tokio's", peer)]);
}

fn construction() {
    let peers = vec![
        ("failsafe", batch(|_| black_box(failsafe_streak(5)).call(succeed))),
        ("recloser", batch(|_| black_box(recloser()).call(succeed))),
    ];
    let ours = batch(|_| black_box(Breaker::builder("bench").build().unwrap()).call(succeed));
    row("make, call once and drop", 1, 0.0, batch(|_| succeed()), ours, peers);
}

fn mostly_failing(path: &str, threads: usize) {
    let (breaker, failsafe) = (learnt(false), failsafe_streak(99));
    let recloser = recloser();
    let peers = vec![
        ("failsafe", batch(move |index| failsafe.call(|| mostly_fail(index)))),
        ("recloser", batch(move |index| recloser.call(|| mostly_fail(index)))),
    ];
    let ours = batch(move |index| breaker.call(|| mostly_fail(index)));
    row(path, threads, 1.0, batch(mostly_fail), ours, peers);
}

/// For what is set against no peer.
fn alone(path: &str, breaker: Breaker) {
    row(path, 1, 0.0, batch(|_| succeed()), batch(move |_| breaker.call(succeed)), Vec::new());
}

pub fn run() {
    guarded("healthy", 1, 2.5, 0);
    guarded("healthy, 2 threads", 2, 10.0, 0);
    asynchronous("async", 2.0, (false, 0), |_| succeed());
    asynchronous("async, waiting once", 2.0, (true, 0), |_| succeed());
    attempts();
    construction();
    for size in [100, 1_000_000] {
        count_window("healthy", 2.0, size, |_| succeed());
        count_window("3 in 4 fail", 1.0, size, mostly_fail);
    }
    let rated = |builder: Builder| builder.failure_rate(0.5);
    against_time_window("time window", 1, 2.0, ours(rated));
    against_time_window("time window, 2 threads", 2, 2.0, ours(rated));
    alone("a new breaker", ours(|builder| builder));
    alone("consecutive_failures", ours(|builder| builder.consecutive_failures(5)));
    alone("slow_call", ours(|builder| builder.slow_call(HOUR)));
    alone("max_concurrent", ours(|builder| builder.max_concurrent(10)));
    guarded("rejection", 1, 1.0, 200);
    guarded("rejection, 2 threads", 2, 1.0, 200);
    asynchronous("rejection, async", 1.0, (false, 200), |_| succeed());
    asynchronous("3 in 4 fail, async", 1.0, (true, 0), mostly_fail);
    mostly_failing("3 in 4 fail", 1);
    mostly_failing("3 in 4 fail, 2 threads", 2);
    for (threads, many) in [(1, "10,000 breakers"), (2, "10,000, 2 threads")] {
        many_breakers(&format!("healthy, {many}"), threads, 2.0, 0, |_| succeed());
        many_breakers(&format!("rejection, {many}"), threads, 1.0, 200, |_| succeed());
        many_breakers(&format!("3 in 4 fail, {many}"), threads, 1.0, 0, mostly_fail);
    }
}
