//! `list_files`.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use feedrace_io::Files;
use feedrace_ops::{Result, ensure};

use crate::Dataset;
use crate::random::fingerprint;
use crate::stage::{Chunk, Cursor, Pass, Plan, Polled, Position, end, give};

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
struct ListFiles(Arc<(Files, OnceLock<Arc<Listing>>)>);

struct Listing {
    paths: Vec<Result<PathBuf>>,
    /// Of the names and sizes, but not the folders: data may move between a checkpoint and its use.
    fingerprint: u64,
}

impl ListFiles {
    fn listing(&self) -> Arc<Listing> {
        let (files, kept) = &*self.0;
        if let Some(listing) = kept.get() {
            return listing.clone();
        }
        let paths = files.expand();
        let facts = paths.iter().flatten().flat_map(|path| {
            let name = path.file_name().unwrap_or_default().as_encoded_bytes();
            let size = path.metadata().map_or(u64::MAX, |found| found.len());
            name.iter().map(|&byte| u64::from(byte)).chain([size])
        });
        let listing = Arc::new(Listing { fingerprint: fingerprint(facts), paths });
        // What is missing now may be there for the next pass.
        if listing.paths.iter().all(Result::is_ok) {
            kept.get_or_init(|| listing).clone()
        } else {
            listing
        }
    }
}

impl Plan<PathBuf> for ListFiles {
    fn open(&self, _: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<PathBuf>>> {
        let ([fingerprint], []) = start.anchor_or([0])?;
        let expected = start.anchor().map(|_| fingerprint);
        Ok(Box::new(Lister { plan: Some(self.clone()), expected }))
    }
}

struct Lister {
    plan: Option<ListFiles>,
    expected: Option<u64>,
}

impl Lister {
    fn list(&self, plan: &ListFiles) -> Result<Chunk<PathBuf>> {
        let listing = plan.listing();
        ensure!(
            self.expected.is_none_or(|expected| expected == listing.fingerprint),
            Checkpoint,
            "the checkpoint does not fit: the names or sizes of the files have changed"
        );
        let chunk: Chunk<_> = listing.paths.iter().cloned().collect();
        Ok(chunk.starting_at(Position::anchored([listing.fingerprint], [])))
    }
}

impl Cursor<PathBuf> for Lister {
    fn poll_chunk(&mut self, _: &mut Context<'_>, _: usize) -> Polled<PathBuf> {
        let Some(plan) = self.plan.take() else { return end() };
        self.list(&plan).map_or_else(|error| Poll::Ready(Err(error)), give)
    }
}
