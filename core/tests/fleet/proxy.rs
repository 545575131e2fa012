//! A way to a server on which a request can be held up.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Barrier, Mutex};

type Hold = Option<(&'static str, Arc<Barrier>)>;

pub struct Proxy {
    port: u16,
    hold: Arc<Mutex<Hold>>,
}

impl Proxy {
    /// It serves one connection.
    pub fn to(server_port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { port: listener.local_addr().unwrap().port(), hold: Arc::default() };
        let hold = proxy.hold.clone();
        std::thread::spawn(move || {
            let client = &listener.accept().unwrap().0;
            let server = &TcpStream::connect(("127.0.0.1", server_port)).unwrap();
            std::thread::scope(|threads| {
                threads.spawn(|| std::io::copy(&mut { server }, &mut { client }));
                let mut buffer = [0; 65536];
                while let Ok(length @ 1..) = { client }.read(&mut buffer) {
                    let text = String::from_utf8_lossy(&buffer[..length]);
                    let held = hold.lock().unwrap().take_if(|(word, _)| text.contains(*word));
                    held.iter().for_each(|(_, barrier)| _ = (barrier.wait(), barrier.wait()));
                    _ = { server }.write_all(&buffer[..length]);
                }
            });
        });
        proxy
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// Wait once for a request with this word to arrive, and again to let it go on.
    pub fn hold(&self, word: &'static str) -> Arc<Barrier> {
        let barrier = Arc::new(Barrier::new(2));
        *self.hold.lock().unwrap() = Some((word, barrier.clone()));
        barrier
    }
}
