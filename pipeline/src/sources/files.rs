//! `list_files`.

use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use feedrace_io::{Entry, Files};
use feedrace_ops::{Result, error};

use super::{Listing, Summary};
use crate::Dataset;
use crate::exec::{Spawned, background_runtime};
use crate::outline::Paths;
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
        Ok(Box::new(Lister {
            listing: Some(self.0.clone()),
            request: None,
            expected,
            pass: pass.clone(),
        }))
    }
}

struct Lister {
    listing: Option<Arc<Listing>>,
    request: Option<Spawned<Vec<Result<Entry>>>>,
    expected: Option<u64>,
    pass: Pass,
}

impl Lister {
    fn poll_entries(
        &mut self,
        cx: &mut Context<'_>,
        listing: &Arc<Listing>,
    ) -> Poll<Result<Vec<Result<Entry>>>> {
        let (listing, pass) = (listing.clone(), self.pass.clone());
        let is_remote = self.request.is_some() || listing.needs_requests(|url| pass.object(url));
        let list = move || listing.entries_knowing(|url| pass.object(url));
        if !is_remote {
            return Poll::Ready(Ok(list()));
        }
        let runtime = background_runtime()?;
        Pin::new(self.request.get_or_insert_with(|| Spawned::blocking(&runtime, list))).poll(cx)
    }
}

impl Cursor<PathBuf> for Lister {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, _: usize) -> Polled<PathBuf> {
        let Some(listing) = self.listing.clone() else { return end() };
        let entries = ready!(self.poll_entries(cx, &listing))?;
        self.listing = None;
        let (Summary { fingerprint, .. }, pipe) =
            listing.survey(&entries, |entry, size| self.pass.note_listed(entry, size));
        // Saying so now keeps the refusal from depending on how far the pass has read ahead.
        pipe.iter().for_each(|pipe| self.pass.refuse_checkpoints(pipe));
        if self.expected.is_some_and(|expected| expected != fingerprint) {
            let changed =
                "the checkpoint does not fit: the names or sizes of the files have changed";
            return Poll::Ready(Err(error!(Checkpoint, "{changed}")));
        }
        let paths = entries.into_iter().map(|entry| Ok(entry?.path));
        give(Chunk::from_iter(paths).starting_at(Position::anchored([fingerprint], [])))
    }
}
