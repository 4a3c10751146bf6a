//! Records from files, pipes and any `AsyncRead`.

mod blocks;
mod supply;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use async_task::Task;
use feedrace_io::{Address, Compression, Files};
use feedrace_ops::{Bytes, ElementSpec, Result};
use tokio::io::AsyncRead;

use self::blocks::{Block, Blocks, Start};
use self::supply::Supply;
use super::OneShot;
use crate::Dataset;
use crate::dataset::Outline;
use crate::stage::{Cursor, Pass, Plan, Polled, Position, end, give};

impl Dataset<Bytes> {
    /// The records of TFRecord files, one file after another; see [`Files`] for what names them.
    ///
    /// Plain, gzip and zlib files are told apart by their content, and both checksums of every
    /// record are checked. A record with a corrupt payload costs only itself. Any other damage
    /// ends its file with an error, and the next file follows.
    ///
    /// Records share the block that they were read in, of 256 KiB or more. Copy those that you
    /// keep for long; `shuffle` and `filter` see to that themselves.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let mut writer = ShardedWriter::create(folder.path().join("train@2.gz"))?;
    /// ["a", "b", "c"].into_iter().try_for_each(|record| writer.write(record))?;
    /// writer.finish()?;
    ///
    /// let records = Dataset::tfrecord(folder.path().join("train-*"));
    /// assert_eq!(records.iter().collect::<Result<Vec<_>>>()?, ["a", "c", "b"]);
    ///
    /// let mixed = Dataset::list_files(folder.path()).interleave(2, Dataset::tfrecord);
    /// assert_eq!(mixed.iter().collect::<Result<Vec<_>>>()?, ["a", "b", "c"]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn tfrecord(files: impl Into<Files>) -> Self {
        Self::tfrecord_as(files, None)
    }

    /// As [`tfrecord`](Self::tfrecord), taking the files to have this compression, if one is given.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let path = folder.path().join("train.gz");
    /// RecordWriter::create(&path)?.finish()?;
    /// let error = Dataset::tfrecord_as(path, Compression::Zlib).iter().next().unwrap();
    /// assert_eq!(error.unwrap_err().kind(), ErrorKind::BadCompression);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn tfrecord_as(
        files: impl Into<Files>,
        compression: impl Into<Option<Compression>>,
    ) -> Self {
        let compression = compression.into();
        let read =
            move |path: PathBuf| Self::source("file", File { path: path.into(), compression });
        Self {
            plan: Dataset::list_files(files).flat_map(read).plan,
            outline: Outline::of("tfrecord"),
        }
        .giving(ElementSpec::scalar::<Bytes>())
    }

    /// The records in the bytes of any reader, such as a socket or a download.
    ///
    /// With no `compression`, the content tells it. The reader is polled on tokio. It can be read
    /// only once, and cannot be checkpointed.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let mut bytes = Vec::new();
    /// let mut writer = RecordWriter::new(&mut bytes, Compression::Zlib);
    /// writer.write("a record")?;
    /// writer.finish()?;
    ///
    /// let records = Dataset::tfrecord_reader(std::io::Cursor::new(bytes), None);
    /// assert_eq!(records.iter().collect::<Result<Vec<_>>>()?, ["a record"]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn tfrecord_reader(
        reader: impl AsyncRead + Send + 'static,
        compression: impl Into<Option<Compression>>,
    ) -> Self {
        let reader = OneShot::new("a reader", reader);
        Self::source("tfrecord_reader", Reader { reader, compression: compression.into() })
            .giving(ElementSpec::scalar::<Bytes>())
    }
}

struct File {
    path: Arc<Path>,
    compression: Option<Compression>,
}

impl Plan<Bytes> for File {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<Bytes>>> {
        let ([size, record, offset], []) = start.anchor_or([0; 3])?;
        let start = start.anchor().map(|_| Start { size, address: Address { record, offset } });
        let (path, compression) = (self.path.clone(), self.compression);
        Ok(Reading::new(pass, move |pass| Blocks::of_file(&path, compression, start, pass)))
    }
}

struct Reader<R> {
    reader: OneShot<R>,
    compression: Option<Compression>,
}

impl<R: AsyncRead + Send + 'static> Plan<Bytes> for Reader<R> {
    fn open(&self, pass: &Pass, _: &mut Position) -> Result<Box<dyn Cursor<Bytes>>> {
        let (reader, compression) = (self.reader.for_pass(pass), self.compression);
        Ok(Reading::new(pass, move |pass| {
            let supply = Supply::of_reader(reader.take()?, &pass.runtime()?);
            Ok(Blocks::of_stream("<reader>", supply, compression, pass))
        }))
    }
}

type Open = Box<dyn FnOnce(&Pass) -> Result<Blocks> + Send>;

enum State {
    Unopened(Open),
    /// The first block is read along with the opening, which is all that a small file needs.
    Opening(Task<Result<(Blocks, Option<Block>)>>),
    Open(Blocks),
    Ended,
}

struct Reading {
    state: State,
    pass: Pass,
    /// A block that is next, and the tasks for those after it.
    ready: Option<Block>,
    tasks: VecDeque<Task<Option<Block>>>,
    has_given: bool,
}

impl Reading {
    fn new(pass: &Pass, open: impl FnOnce(&Pass) -> Result<Blocks> + Send + 'static) -> Box<Self> {
        let (state, pass) = (State::Unopened(Box::new(open)), pass.clone());
        Box::new(Self { state, pass, ready: None, tasks: VecDeque::new(), has_given: false })
    }

    fn poll_open(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        self.state = match std::mem::replace(&mut self.state, State::Ended) {
            State::Unopened(open) => {
                let pass = self.pass.clone();
                State::Opening(self.pass.workers().spawn(async move {
                    let mut blocks = open(&pass)?;
                    let first = blocks.next().await;
                    Ok((blocks, first))
                }))
            }
            state => state,
        };
        if let State::Opening(task) = &mut self.state {
            let (blocks, first) = ready!(Pin::new(task).poll(cx))?;
            self.state = State::Open(blocks);
            self.accept(first);
        }
        Poll::Ready(Ok(()))
    }

    fn accept(&mut self, block: Option<Block>) {
        if block.as_ref().is_none_or(|block| block.is_last) {
            self.state = State::Ended;
            self.tasks.clear();
        }
        if let (State::Open(blocks), Some(block)) = (&mut self.state, &block) {
            blocks.suit(&block.records);
        }
        self.ready = block;
    }

    fn read_ahead(&mut self, is_waiting_its_turn: bool) {
        let State::Open(blocks) = &mut self.state else { return };
        let depth = match is_waiting_its_turn {
            true => blocks.head_start(),
            false => self.pass.depth().min(self.pass.bytes_ahead() / blocks.block_size()).max(1),
        };
        while self.tasks.len() < depth && blocks.may_have_more() {
            self.tasks.push_back(self.pass.workers().spawn(blocks.next()));
        }
    }
}

impl Cursor<Bytes> for Reading {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<Bytes> {
        ready!(self.poll_open(cx))?;
        self.read_ahead(want == 0 && !self.has_given);
        if want == 0 {
            return Poll::Pending;
        }
        if self.ready.is_none()
            && let Some(task) = self.tasks.front_mut()
        {
            let block = ready!(Pin::new(task).poll(cx));
            self.tasks.pop_front();
            self.accept(block);
            self.read_ahead(false);
        }
        self.has_given = true;
        self.ready.take().map_or_else(end, |block| give(block.records))
    }
}
