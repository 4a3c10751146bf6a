//! `list_files`.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use feedrace_io::Files;
use feedrace_ops::{Result, ensure};

use crate::Dataset;
use crate::random::fingerprint;
use crate::stage::{Chunk, Cursor, Pass, Plan, Polled, Position};

impl Dataset<PathBuf> {
    /// The files that paths, folders, globs and shard patterns stand for; see [`Files`].
    ///
    /// They are listed once, by the first pass, in sorted order. Unlike in tf.data they are not
    /// shuffled. A pattern that matches nothing gives an error in its place.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// ShardedWriter::create(folder.path().join("train@3"))?.finish()?;
    /// assert_eq!(Dataset::list_files(folder.path().join("train-*")).iter().count(), 3);
    ///
    /// let error = Dataset::list_files(folder.path().join("test-*")).iter().next().unwrap();
    /// assert_eq!(error.unwrap_err().kind(), ErrorKind::NoFiles);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn list_files(files: impl Into<Files>) -> Self {
        Self::source("list_files", ListFiles(Arc::new((files.into(), OnceLock::new()))))
    }
}

#[derive(Clone)]
struct ListFiles(Arc<(Files, OnceLock<Vec<PathBuf>>)>);

impl ListFiles {
    fn paths(&self) -> Vec<Result<PathBuf>> {
        let (files, kept) = &*self.0;
        if let Some(paths) = kept.get() {
            return paths.iter().cloned().map(Ok).collect();
        }
        let paths = files.expand();
        // What is missing now may be there for the next pass.
        if let Ok(complete) = paths.iter().cloned().collect() {
            _ = kept.set(complete);
        }
        paths
    }
}

impl Plan<PathBuf> for ListFiles {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<PathBuf>>> {
        let ([fingerprint], []) = start.anchor_or([0])?;
        let expected = start.anchor().map(|_| fingerprint);
        Ok(Box::new(Lister { plan: Some(self.clone()), expected, pass: pass.clone() }))
    }
}

struct Lister {
    plan: Option<ListFiles>,
    expected: Option<u64>,
    pass: Pass,
}

impl Lister {
    /// The name and the size, but not the folder: data may move between a checkpoint and its use.
    fn facts<'a>(&self, path: &'a Path) -> impl Iterator<Item = u64> + use<'a> {
        let metadata = path.metadata();
        // Saying so now keeps the refusal from depending on how far the pass has read ahead.
        if path == Path::new(Files::STDIN) || metadata.as_ref().is_ok_and(|found| !found.is_file())
        {
            self.pass.refuse_checkpoints(&format!("{path:?}"));
        }
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        name.iter().map(|&byte| byte.into()).chain([metadata.map_or(u64::MAX, |found| found.len())])
    }

    fn list(&self, plan: &ListFiles) -> Result<Chunk<PathBuf>> {
        let paths = plan.paths();
        let found = fingerprint(paths.iter().flatten().flat_map(|path| self.facts(path)));
        ensure!(
            self.expected.is_none_or(|expected| expected == found),
            Checkpoint,
            "the checkpoint does not fit: the names or sizes of the files have changed"
        );
        Ok(Chunk::from_iter(paths).starting_at(Position::anchored([found], [])))
    }
}

impl Cursor<PathBuf> for Lister {
    fn poll_chunk(&mut self, _: &mut Context<'_>, _: usize) -> Polled<PathBuf> {
        Poll::Ready(self.plan.take().map(|plan| self.list(&plan)).transpose())
    }
}
