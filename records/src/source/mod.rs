//! What every task reads.

mod block;
mod input;
mod progress;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use feedrace_io::{Compression, Files};
use feedrace_ops::{Bytes, Error, Result, error};
use feedrace_pipeline::{Dataset, Pool};

pub(crate) use block::{Block, BlockBuilder, FRAMING, point_to_raw};
pub(crate) use input::Input;
pub(crate) use progress::Meter;
pub use progress::Progress;

use self::progress::Watcher;

/// Files of records, and how to read them. Its methods are the tasks.
///
/// ```
/// use feedrace::prelude::*;
/// use feedrace::records::Source;
///
/// # let folder = tempfile::tempdir()?;
/// let mut writer = ShardedWriter::create(folder.path().join("train@2.gz"))?;
/// ["a", "b", "c"].into_iter().try_for_each(|record| writer.write(record))?;
/// writer.finish()?;
///
/// let source = Source::new(folder.path().join("train-*")).with_pool(Pool::new(2));
/// assert_eq!(source.count()?, 3);
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Source {
    files: Files,
    pub(crate) compression: Option<Compression>,
    pub(crate) pool: Pool,
    watcher: Option<Watcher>,
}

impl Source {
    /// Reads `files` in the order given, on the shared pool. Their content tells the compression.
    pub fn new(files: impl Into<Files>) -> Self {
        Self { files: files.into(), compression: None, pool: Pool::shared(), watcher: None }
    }

    /// Takes the files to have this compression, if one is given.
    pub fn compression(self, compression: impl Into<Option<Compression>>) -> Self {
        Self { compression: compression.into(), ..self }
    }

    /// Works on `pool`.
    pub fn with_pool(self, pool: Pool) -> Self {
        Self { pool, ..self }
    }

    /// Calls `watcher`, from any thread, as reading goes on. Each pass counts from zero.
    pub fn watched_by(self, watcher: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { watcher: Some(Arc::new(watcher)), ..self }
    }

    /// The number of records, having checked both checksums of each.
    pub fn count(&self) -> Result<u64> {
        self.list()?.count()
    }

    pub(crate) fn list(&self) -> Result<Listed> {
        let inputs = self.files.expand().into_iter().map(|path| path.map(Input::new));
        Ok(Listed { source: self.clone(), inputs: inputs.collect::<Result<_>>()? })
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("files", &self.files).finish_non_exhaustive()
    }
}

/// A source whose files have been listed, so that every pass reads the same ones.
#[derive(Clone)]
pub(crate) struct Listed {
    pub(crate) source: Source,
    pub(crate) inputs: Vec<Input>,
}

impl Listed {
    /// Copies any pipes and URLs into `folder`, for a task that reads twice.
    pub(crate) fn spool(&mut self, folder: &Path) -> Result<()> {
        self.inputs.iter_mut().try_for_each(|input| input.spool(folder))
    }

    pub(crate) fn files(&self) -> Files {
        self.inputs.iter().map(Input::path).collect()
    }

    pub(crate) fn records(&self) -> Dataset<Bytes> {
        let Source { compression, pool, .. } = &self.source;
        Dataset::tfrecord_as(self.files(), *compression).with_pool(pool.clone())
    }

    /// What `work` makes of each block of `records` on the pool, in order.
    pub(crate) fn map_blocks<U: Send + 'static>(
        &self,
        records: Dataset<Bytes>,
        work: impl Fn(Block) -> Result<U> + Send + Sync + 'static,
    ) -> Box<dyn Iterator<Item = Result<U>>> {
        let inputs = self.inputs.clone();
        let blocks = block::group(records, Meter::of_records(self));
        let results = blocks.try_map(work).iter();
        Box::new(results.map(move |result| result.map_err(|error| name_pipe(error, &inputs))))
    }

    /// Visits every record on this thread, up to the first fault.
    pub(crate) fn for_each(&self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.map_blocks(self.records(), Ok)
            .try_for_each(|block| block?.records.iter().try_for_each(|record| visit(record)))
    }

    pub(crate) fn count(&self) -> Result<u64> {
        self.map_blocks(self.records(), |block| Ok(block.records.len() as u64)).sum()
    }
}

/// Blames a pipe, and not its copy.
fn name_pipe(error: Error, inputs: &[Input]) -> Error {
    match inputs.iter().find(|input| input.is_blamed_for(&error)) {
        Some(input) => error.in_file(&input.name),
        None => error,
    }
}

/// The error for a pass that finds what the one before it did not.
pub(crate) fn has_changed() -> Error {
    error!(Io, "the input changed while it was being read")
}
