//! Apart from the other tests, because a fork stops every fleet in the process.
#![cfg(all(unix, feature = "redis"))]

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use caudao::{Breaker, Fleet};

const SOON: Duration = Duration::from_secs(20);
const A_WHILE: Duration = Duration::from_millis(200);

/// Its thread logs one line, since its server is not there.
fn fleet() -> (Fleet, Receiver<()>) {
    let (log, lines) = mpsc::channel();
    let fleet = Fleet::builder(concat!("redis+unix://", env!("CARGO_TARGET_TMPDIR"), "/missing"));
    (fleet.log_to(move |_, _| log.send(()).unwrap()).build().unwrap(), lines)
}

#[test]
fn a_fleet_s_thread_rests_through_a_fork_and_starts_anew_when_the_child_first_calls() {
    let [(closed, closed_lines), (open, lines), _later] = [(); 3].map(|()| fleet());
    [&closed_lines, &lines].iter().for_each(|lines| lines.recv_timeout(SOON).unwrap());
    closed.close();
    // Its healthy calls would never take the lock again.
    let breaker = Breaker::builder("db").consecutive_failures(5).fleet(&open).build().unwrap();
    let call = || breaker.call(|| Ok::<_, ()>(())).unwrap();
    (0..3).for_each(|_| call());

    // A fork waits for a thread that is busy.
    let ((begin, begun), (end, ended)) = (mpsc::channel(), mpsc::channel());
    open.when_ready(Duration::ZERO, move |_| {
        begin.send(()).unwrap();
        std::thread::sleep(A_WHILE);
        end.send(()).unwrap();
    });
    begun.recv().unwrap();
    // SAFETY: the other threads are brought to rest, and the child leaves by `_exit`.
    let child = unsafe { libc::fork() };
    if child == 0 {
        let waited = ended.try_recv().is_ok() && lines.recv_timeout(A_WHILE).is_err();
        call();
        let started = lines.recv_timeout(SOON).is_ok();
        let stayed_closed = closed_lines.recv_timeout(A_WHILE).is_err();
        // SAFETY: it ends the process.
        unsafe { libc::_exit((!(waited && started && stayed_closed)).into()) };
    }
    let (ring, rung) = mpsc::channel();
    open.when_ready(A_WHILE / 10, move |_| ring.send(()).unwrap());
    rung.recv_timeout(SOON).unwrap();
    let mut status = -1;
    // SAFETY: `status` is a valid place to write.
    unsafe { libc::waitpid(child, &mut status, 0) };
    assert_eq!(status, 0);
}
