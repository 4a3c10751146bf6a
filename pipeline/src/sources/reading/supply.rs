//! Where bytes come from: a file, an object, a pipe with a thread of its own, or a reader on tokio.

use std::io::{self, ErrorKind::Interrupted, Read};
use std::pin::pin;

use feedrace_ops::{Bytes, Error, Result, error};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::runtime::Handle;
use tokio::sync::mpsc;

use super::extent::{Extent, Fetched};
use super::ranges::Ranges;
use crate::exec::{Spawned, block_on};

/// Large enough to hide a system call, and small enough to stay in a core's own cache.
pub(super) const BLOCK_SIZE: usize = 256 << 10;
/// How many reads from a pipe or a reader may wait.
const READS_AHEAD: usize = 4;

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
