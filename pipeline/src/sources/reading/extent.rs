//! Reads at a given place in a file, which any number of threads may do at once.

use std::fs::File;
use std::io;
use std::io::ErrorKind::{Interrupted, UnexpectedEof};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use feedrace_ops::{Buffer, Bytes, Error, ErrorKind, Result};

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

    pub(super) fn file(&self) -> &Arc<File> {
        &self.file
    }

    pub(super) fn end(&self) -> u64 {
        self.range.end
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
