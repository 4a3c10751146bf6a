//! Telling a watcher how far a pass has come.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use feedrace_io::Compression;

use super::{Input, Listed};

/// How far one pass over a [`Source`](super::Source) has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The bytes read so far.
    pub bytes: u64,
    /// The bytes that there are to read, if that is known.
    pub total_bytes: Option<u64>,
}

pub(super) type Watcher = Arc<dyn Fn(Progress) + Send + Sync>;

/// Counts the bytes of one pass.
#[derive(Clone)]
pub(crate) struct Meter {
    watcher: Option<Watcher>,
    bytes: Arc<AtomicU64>,
    total_bytes: Option<u64>,
}

impl Meter {
    /// For a pass that counts the bytes of the files as they are stored.
    pub(crate) fn of_files(listed: &Listed) -> Self {
        Self::new(listed, Input::size)
    }

    /// For a pass that counts frames, whose total is known only if the files are plain.
    pub(super) fn of_records(listed: &Listed) -> Self {
        Self::new(listed, |input| {
            let (size, mut head) = (input.size()?, Vec::new());
            input.open().ok()?.take(Compression::HEAD_LEN as u64).read_to_end(&mut head).ok()?;
            (Compression::detect(&head) == Compression::None).then_some(size)
        })
    }

    fn new(listed: &Listed, size: impl Fn(&Input) -> Option<u64>) -> Self {
        let watcher = listed.source.watcher.clone();
        let total_bytes = watcher.as_ref().and_then(|_| listed.inputs.iter().map(size).sum());
        Self { watcher, bytes: Arc::default(), total_bytes }
    }

    pub(crate) fn add(&self, bytes: u64) {
        if let Some(watcher) = &self.watcher {
            let bytes = self.bytes.fetch_add(bytes, Relaxed) + bytes;
            watcher(Progress { bytes, total_bytes: self.total_bytes });
        }
    }

    /// A reader that adds what it reads.
    pub(crate) fn reading<R: Read>(&self, reader: R) -> impl Read + use<R> {
        Metered { reader, meter: self.clone() }
    }
}

struct Metered<R> {
    reader: R,
    meter: Meter,
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer).inspect(|&count| self.meter.add(count as u64))
    }
}
