//! A proxy on loopback that delays requests, cuts responses short, and notes what is asked for.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

/// A response that is cut loses all after this many bytes, which is within its body.
const CUT_AFTER: usize = 20_000;

#[derive(Default)]
pub(crate) struct Proxy {
    pub(crate) delay: Duration,
    /// Cuts one GET in this many, unless that is zero.
    pub(crate) cut_one_in: usize,
    pub(crate) cuts: AtomicUsize,
    pub(crate) connections: AtomicUsize,
    /// The head of each GET, in lower case.
    pub(crate) gets: Mutex<Vec<String>>,
}

impl Proxy {
    /// Gives the port at which it stands in for `server`.
    pub(crate) fn start(self, server: u16) -> (u16, Arc<Self>) {
        let (listener, proxy) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(self));
        let (port, shared) = (listener.local_addr().unwrap().port(), proxy.clone());
        thread::spawn(move || {
            listener.incoming().try_for_each(|client| shared.join(client?, server))
        });
        (port, proxy)
    }

    fn join(self: &Arc<Self>, client: TcpStream, server: u16) -> io::Result<()> {
        self.connections.fetch_add(1, SeqCst);
        let server = TcpStream::connect(("127.0.0.1", server))?;
        [&client, &server].into_iter().try_for_each(|stream| stream.set_nodelay(true))?;
        let ends = Arc::new((self.clone(), client, server, AtomicUsize::new(usize::MAX)));
        let shared = ends.clone();
        thread::spawn(move || {
            let (proxy, client, server, allowance) = &*shared;
            pump(client, server, |bytes| {
                (allowance.store(proxy.allow(bytes), SeqCst), bytes.len()).1
            })
        });
        thread::spawn(move || {
            let (proxy, client, server, allowance) = &*ends;
            pump(server, client, |bytes| {
                let allowed = bytes.len().min(allowance.load(SeqCst));
                allowance.fetch_sub(allowed, SeqCst);
                proxy.cuts.fetch_add(usize::from(allowed < bytes.len()), SeqCst);
                allowed
            })
        });
        Ok(())
    }

    /// Delays what starts a request, and gives how much of its response may pass.
    fn allow(&self, bytes: &[u8]) -> usize {
        if ["GET ", "HEAD ", "PUT ", "POST "]
            .iter()
            .any(|method| bytes.starts_with(method.as_bytes()))
        {
            thread::sleep(self.delay);
        }
        if !bytes.starts_with(b"GET ") {
            return usize::MAX;
        }
        let mut gets = self.gets.lock().unwrap();
        gets.push(String::from_utf8_lossy(bytes).to_lowercase());
        if gets.len().is_multiple_of(self.cut_one_in) { CUT_AFTER } else { usize::MAX }
    }
}

/// Forwards as much of each read as `pass` says, and closes both ends once that is not all of it.
fn pump(mut from: &TcpStream, mut to: &TcpStream, mut pass: impl FnMut(&[u8]) -> usize) {
    let mut buffer = vec![0; 256 << 10];
    while let Ok(len @ 1..) = from.read(&mut buffer) {
        let passed = pass(&buffer[..len]);
        if to.write_all(&buffer[..passed]).is_err() || passed < len {
            break;
        }
    }
    _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
}
