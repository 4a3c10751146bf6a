//! `list_files`.

use std::path::PathBuf;
use std::sync::Arc;
use std::task::{Context, Poll};

use feedrace_io::Files;
use feedrace_ops::{Result, ensure};

use super::Listing;
use crate::Dataset;
use crate::outline::Paths;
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
        let listing = Arc::new(Listing::new(files.into()));
        let mut paths = Self::source("list_files", ListFiles(listing.clone()));
        paths.outline.stage.paths = Paths::All;
        paths.outline.whole.listings.push(listing);
        paths
    }
}

struct ListFiles(Arc<Listing>);

impl Plan<PathBuf> for ListFiles {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<PathBuf>>> {
        let ([fingerprint], []) = start.anchor_or([0])?;
        let expected = start.anchor().map(|_| fingerprint);
        Ok(Box::new(Lister { listing: Some(self.0.clone()), expected, pass: pass.clone() }))
    }
}

struct Lister {
    listing: Option<Arc<Listing>>,
    expected: Option<u64>,
    pass: Pass,
}

impl Lister {
    fn list(&self, listing: &Listing) -> Result<Chunk<PathBuf>> {
        let paths = listing.paths();
        let (summary, pipe) = listing.survey(&paths);
        // Saying so now keeps the refusal from depending on how far the pass has read ahead.
        pipe.iter().for_each(|pipe| self.pass.refuse_checkpoints(pipe));
        let found = summary.fingerprint;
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
        Poll::Ready(self.listing.take().map(|listing| self.list(&listing)).transpose())
    }
}
