//! Reads files and streams in blocks, on the pool, for the sources of records and of lines.

mod blocks;
mod extent;
mod format;
mod open;
mod ranges;
mod supply;
mod unread;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use async_task::Task;
use feedrace_io::Files;
use feedrace_ops::{Bytes, ElementSpec, Result};

pub(super) use self::blocks::Blocks;
use self::blocks::{Block, Start};
pub(super) use self::extent::read_exact_at;
pub(super) use self::format::Format;
use self::open::Opening;
pub(super) use self::ranges::BYTES_AHEAD;
pub(super) use self::supply::Supply;
pub(crate) use self::unread::{Unread, read_runs};
use crate::Dataset;
use crate::outline::Stage;
use crate::stage::{Cursor, Pass, Plan, Polled, Position, end, give};

impl Dataset<Bytes> {
    /// The records of files, one file after another, as a single stage.
    pub(super) fn read_files(label: String, files: Files, format: Format) -> Self {
        Self::read_files_from(label, files, format, 0)
    }

    /// The records of one TFRecord file, from number `first` on.
    pub(crate) fn tfrecord_from(path: &Path, first: u64) -> Self {
        Self::read_files_from(
            format!("tfrecord({first})"),
            path.into(),
            Format::Records(None),
            first,
        )
    }

    fn read_files_from(label: String, files: Files, format: Format, first: u64) -> Self {
        let read = move |path: PathBuf| {
            let file = Self::source("file", File { path: path.into(), format, first });
            file.divisible().blind().unnamed()
        };
        let mut records = Dataset::list_files(files).unnamed().flat_map(read);
        records.outline.stage = Stage::labelled(label);
        records.outline.whole.epochs = Default::default();
        records.divisible().blind().giving(ElementSpec::scalar::<Bytes>())
    }
}

struct File {
    path: Arc<Path>,
    format: Format,
    first: u64,
}

impl Plan<Bytes> for File {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<Bytes>>> {
        let (path, format, start) = (self.path.clone(), self.format, Start::of(start)?);
        let first = self.first;
        Ok(Reading::new(pass, move |pass| {
            Opening { path: &path, format, first, start, pass }.open()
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

pub(super) struct Reading {
    state: State,
    pass: Pass,
    /// A block that is next, and the tasks for those after it.
    ready: Option<Block>,
    tasks: VecDeque<Task<Option<Block>>>,
    has_given: bool,
}

impl Reading {
    pub(super) fn new(
        pass: &Pass,
        open: impl FnOnce(&Pass) -> Result<Blocks> + Send + 'static,
    ) -> Box<Self> {
        let (state, pass) = (State::Unopened(Box::new(open)), pass.clone());
        Box::new(Self { state, pass, ready: None, tasks: VecDeque::new(), has_given: false })
    }

    fn poll_open(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        self.state = match std::mem::replace(&mut self.state, State::Ended) {
            State::Unopened(open) => {
                let pass = self.pass.clone();
                State::Opening(self.pass.spawn(async move {
                    let mut blocks = open(&pass)?;
                    let first = match blocks.leap() {
                        None => blocks.next().await,
                        leapt => leapt,
                    };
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
        while self.tasks.len() < depth && blocks.may_have_more() && !blocks.is_leaping() {
            self.tasks.push_back(self.pass.spawn(blocks.next()));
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
            && let State::Open(blocks) = &mut self.state
            && let Some(block) = blocks.leap()
        {
            self.accept(Some(block));
        } else if self.ready.is_none()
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
