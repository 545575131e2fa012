//! How a fleet's thread reaches Python.
//!
//! It may never take the interpreter, since a fork waits until it is idle. So it queues its work
//! here and writes a byte to a socket. Python does all its waiting on sockets, where signals and
//! gevent work as usual and no Rust frame is left on a daemon thread's stack.

use std::collections::BTreeSet;
use std::io::Write;
use std::net::TcpStream;
#[cfg(unix)]
pub use std::os::fd::{FromRawFd, RawFd as Handle};
#[cfg(windows)]
pub use std::os::windows::io::{FromRawSocket, RawSocket as Handle};
use std::{mem, process};

use caudao::host::LogLevel;
use parking_lot::Mutex;
use pyo3::prelude::*;

/// One end of a `socket.socketpair`. A forked child neither writes to its parent's nor closes it,
/// since its number may by now be another file's.
pub struct Waker {
    socket: Option<TcpStream>,
    process: u32,
}

impl Waker {
    pub fn new(socket: Handle) -> Self {
        // SAFETY: the package passes only what `socket.detach` gave, which nothing else owns.
        #[cfg(unix)]
        let socket = unsafe { TcpStream::from_raw_fd(socket) };
        // SAFETY: as above.
        #[cfg(windows)]
        let socket = unsafe { TcpStream::from_raw_socket(socket) };
        Self { socket: Some(socket), process: process::id() }
    }

    pub fn wake(&self, answer: bool) {
        if let Some(mut socket) = self.socket.as_ref().filter(|_| self.process == process::id()) {
            // It fails only if nobody is waiting any more.
            let _ = socket.write_all(&[answer.into()]);
        }
    }
}

impl Drop for Waker {
    fn drop(&mut self) {
        mem::forget(self.socket.take_if(|_| self.process != process::id()));
    }
}

/// The ids of engines that have events, and log lines with whether each is a warning.
type Pending = (BTreeSet<u64>, Vec<(bool, String)>);

static QUEUE: Mutex<(Pending, Option<Waker>)> = Mutex::new(((BTreeSet::new(), Vec::new()), None));

fn push(add: impl FnOnce(&mut Pending)) {
    let (pending, waker) = &mut *QUEUE.lock();
    // One byte for each time that the queue is taken, so the socket never fills.
    if let Some(waker) = waker.as_ref().filter(|_| pending.0.is_empty() && pending.1.is_empty()) {
        waker.wake(true);
    }
    add(pending);
}

pub fn push_engine(id: u64) {
    push(|(ids, _)| ids.extend([id]));
}

pub fn push_line(level: LogLevel, line: &str) {
    push(|(_, lines)| lines.push((level == LogLevel::Warning, line.to_owned())));
}

#[pyfunction]
pub fn take_pending() -> Pending {
    mem::take(&mut QUEUE.lock().0)
}

/// The waker says true when there is work, and false when it is removed.
#[pyfunction]
pub fn set_waker(socket: Handle) {
    // An earlier one is the parent's, or the program has closed it and may have reused its number.
    mem::forget(QUEUE.lock().1.replace(Waker::new(socket)));
}

#[pyfunction]
pub fn remove_waker() {
    if let Some(waker) = QUEUE.lock().1.take() {
        waker.wake(false);
    }
}
