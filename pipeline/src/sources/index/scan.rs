//! Building the index of a file, from the origins of its records.

use std::sync::Arc;
use std::task::{Context, Poll, ready};

use feedrace_io::{Compression, Entry, storage};
use feedrace_ops::{Bytes, Error, ErrorKind, Result};

use super::beside;
use super::file::IndexedFile;
use crate::Dataset;
use crate::stage::{
    Chunk, Cursor, Input, Pass, Place, Plan, Polled, Position, end, give, unbounded,
};

/// One element: the index of a file, from the one beside it if that is there and fits.
pub(super) fn index(entry: Entry) -> Dataset<Arc<IndexedFile>> {
    let saved = beside(&entry.path);
    if storage::exists(&saved).unwrap_or(false) {
        match IndexedFile::open(entry.clone()).and_then(|file| file.with_saved(&saved)) {
            Ok(loaded) => return Dataset::from_tensors(Arc::new(loaded)),
            Err(error) => tracing::warn!("indexing anew: {error}"),
        }
    }
    Dataset::source("index", Scan(entry))
}

struct Scan(Entry);

impl Plan<Arc<IndexedFile>> for Scan {
    fn open(&self, pass: &Pass, _: &mut Position) -> Result<Box<dyn Cursor<Arc<IndexedFile>>>> {
        let file = Some(IndexedFile::open(self.0.clone())?);
        pass.note_listed(&self.0, None);
        let records = Dataset::tfrecord_as(&self.0.path, Compression::None);
        Ok(Box::new(Scanning { file, records: records.open(pass, Position::default()) }))
    }
}

struct Scanning {
    file: Option<IndexedFile>,
    records: Input<Bytes>,
}

impl Cursor<Arc<IndexedFile>> for Scanning {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<Arc<IndexedFile>> {
        let Some(file) = &mut self.file else { return end() };
        while ready!(self.records.poll_ready(cx, unbounded(want)))? {
            while let Some((record, origin)) = self.records.pop() {
                if let Place::Record { offset: offset @ 1.., .. } = origin.0 {
                    file.offsets.push_end(offset);
                }
                // A corrupt payload still has its place, and gives its error when it is read.
                file.damage = record.err().filter(|error| error.kind() != ErrorKind::BadDataCrc);
            }
        }
        match &file.damage {
            Some(damage) if is_unusable(damage) => return Poll::Ready(Err(damage.clone())),
            None if file.size > 0 => file.offsets.push_end(file.size),
            _ => {}
        }
        give(self.file.take().map(|file| Ok(Arc::new(file))).into_iter().collect::<Chunk<_>>())
    }
}

/// Whether the fault is not in some of a file's records, but in the choice of the file.
fn is_unusable(damage: &Error) -> bool {
    damage.kind() == ErrorKind::Io
        || (damage.kind() == ErrorKind::BadLengthCrc && damage.offset() == Some(0))
}
