//! Where bytes come from: a file, an object, a pipe with a thread of its own, or a reader on tokio.

use std::fs::File;
use std::io::ErrorKind::{Interrupted, UnexpectedEof};
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::pin::pin;
use std::sync::Arc;

use feedrace_ops::{Buffer, Bytes, Error, ErrorKind, Result, error};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::runtime::Handle;
use tokio::sync::mpsc;

use super::ranges::Ranges;
use crate::exec::{Spawned, block_on};

/// Large enough to hide a system call, and small enough to stay in a core's own cache.
pub(super) const BLOCK_SIZE: usize = 256 << 10;
/// How many reads from a pipe or a reader may wait.
const READS_AHEAD: usize = 4;

/// The bytes that could be read, and what stopped the rest.
pub(super) type Fetched = (Bytes, Option<Error>);

/// A range of an open file. Several can be read at once.
#[derive(Clone)]
pub(crate) struct Extent {
    file: Arc<File>,
    range: Range<u64>,
}

impl Extent {
    /// All that the file holds now. If that is less than it was `listed` with, reading tells.
    pub(super) fn open(path: &Path, listed: u64) -> Result<Self> {
        let file = File::open(path)?;
        Ok(Self { range: 0..file.metadata()?.len().max(listed), file: file.into() })
    }

    pub(crate) fn len(&self) -> u64 {
        self.range.end - self.range.start
    }

    pub(super) fn file(&self) -> &File {
        &self.file
    }

    /// What it has of these bytes.
    pub(super) fn within(self, bytes: Range<u64>) -> Self {
        let end = bytes.end.min(self.range.end);
        Self { range: bytes.start.min(end)..end, ..self }
    }

    /// Splits off up to `len` bytes from the front.
    pub(crate) fn split_off(&mut self, len: usize) -> Self {
        let start = self.range.start;
        self.range.start += self.len().min(len as u64);
        Self { file: self.file.clone(), range: start..self.range.start }
    }

    pub(crate) fn read(&self) -> Fetched {
        let mut block = Buffer::<u8>::stale(self.len() as usize);
        let (filled, fault) = fill(&self.file, &mut block, self.range.start);
        block.truncate(filled);
        (Bytes::from_owner(block), fault)
    }
}

#[inline]
pub(crate) fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> Result<()> {
    fill(file, buffer, offset).1.map_or(Ok(()), Err)
}

/// Gives how much of `buffer` could be filled, and what stopped the rest.
fn fill(file: &File, buffer: &mut [u8], offset: u64) -> (usize, Option<Error>) {
    let (mut filled, mut fault) = (0, None);
    while filled < buffer.len() && fault.is_none() {
        match read_at(file, &mut buffer[filled..], offset + filled as u64) {
            Ok(0) => {
                // As an I/O error, which may pass, it is kept by no cache.
                let cut =
                    io::Error::new(UnexpectedEof, "the file was cut short while it was being read");
                fault = Some(Error::caused_by(ErrorKind::Truncated, cut.into()));
            }
            Ok(count) => filled += count,
            Err(error) if error.kind() == Interrupted => {}
            Err(error) => fault = Some(error.into()),
        }
    }
    (filled, fault)
}

#[cfg(unix)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    std::os::unix::fs::FileExt::read_at(file, buffer, offset)
}

#[cfg(windows)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    std::os::windows::fs::FileExt::seek_read(file, buffer, offset)
}

/// Bytes that can only be read in order.
pub(crate) enum Supply {
    File(Extent),
    Object(Box<Ranges>),
    /// An empty read marks the end, so that a sender that dies cannot pass for it.
    Channel {
        reads: mpsc::Receiver<io::Result<Bytes>>,
        _task: Option<Spawned<()>>,
    },
}

impl Supply {
    /// A read from a pipe can block for good, so it must hold neither a worker nor a runtime.
    pub(super) fn of_pipe<R: Read>(
        open: impl FnOnce() -> io::Result<R> + Send + 'static,
    ) -> Result<Self> {
        let (sender, reads) = mpsc::channel(READS_AHEAD);
        let forward = move || {
            let mut pipe = match open() {
                Ok(pipe) => pipe,
                Err(error) => return sender.blocking_send(Err(error)).unwrap_or(()),
            };
            let mut block = vec![0; BLOCK_SIZE];
            while let Ok(room) = block_on(sender.reserve())
                && send(room, pipe.read(&mut block), &block)
            {}
        };
        std::thread::Builder::new().name("feedrace-pipe".into()).spawn(forward)?;
        Ok(Self::Channel { reads, _task: None })
    }

    pub(crate) fn of_reader(reader: impl AsyncRead + Send + 'static, runtime: &Handle) -> Self {
        let (sender, reads) = mpsc::channel(READS_AHEAD);
        let forward = async move {
            let (mut reader, mut block) = (pin!(reader), vec![0; BLOCK_SIZE]);
            while let Ok(room) = sender.reserve().await
                && send(room, reader.read(&mut block).await, &block)
            {}
        };
        Self::Channel { reads, _task: Some(Spawned::on(runtime, forward)) }
    }

    /// The next bytes, and whether they are the last.
    pub(super) async fn read(&mut self) -> (Fetched, bool) {
        let read = match self {
            Self::File(unread) => return (unread.split_off(BLOCK_SIZE).read(), unread.len() == 0),
            Self::Object(ranges) => match ranges.next_block().await {
                Ok(bytes) => return ((bytes, None), ranges.is_done()),
                failed => failed,
            },
            Self::Channel { reads, .. } => match reads.recv().await {
                Some(read) => read.map_err(Error::from),
                None => Err(error!(Io, "the reader panicked, or its runtime shut down")),
            },
        };
        match read {
            Ok(bytes) if bytes.is_empty() => ((bytes, None), true),
            Ok(bytes) => ((bytes, None), false),
            Err(error) => ((Bytes::new(), Some(error)), true),
        }
    }
}

/// Sends the outcome of one read into `block`, and says whether to read on.
fn send(room: mpsc::Permit<'_, io::Result<Bytes>>, read: io::Result<usize>, block: &[u8]) -> bool {
    if read.as_ref().is_err_and(|error| error.kind() == Interrupted) {
        return true;
    }
    let goes_on = matches!(read, Ok(1..));
    room.send(read.map(|count| Bytes::copy_from_slice(&block[..count])));
    goes_on
}
