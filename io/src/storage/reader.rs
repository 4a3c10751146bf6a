//! Reading a file or an object through `std::io`.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use bytes::{Buf, Bytes};
use feedrace_ops::Result;

use super::{Object, at, is_url};
use crate::block_on;

/// A request's latency is spread over more bytes for as long as the reads follow each other.
const FIRST_FETCH: u64 = 256 << 10;
const LARGEST_FETCH: u64 = 16 << 20;

/// A local file or an object, which blocks.
///
/// ```
/// use std::io::{Read, Seek, SeekFrom};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("notes.txt");
/// std::fs::write(&path, "mill race")?;
/// let (mut reader, mut end) = (feedrace::storage::Reader::open(&path)?, String::new());
/// reader.seek(SeekFrom::End(-4))?;
/// reader.read_to_string(&mut end)?;
/// assert_eq!(end, "race");
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Debug)]
pub struct Reader(Inner);

#[derive(Debug)]
enum Inner {
    File(File),
    Object(Ranged),
}

#[derive(Debug)]
struct Ranged {
    object: Object,
    position: u64,
    /// What has been fetched from `position` on.
    ahead: Bytes,
    next_fetch: u64,
}

impl Reader {
    /// Opens a path or a URL.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        match is_url(path) {
            true => Object::open(path).map(Self::from),
            false => File::open(path).map(|file| Self(Inner::File(file))).map_err(at(path)),
        }
    }
}

impl From<Object> for Reader {
    fn from(object: Object) -> Self {
        Self(Inner::Object(Ranged {
            object,
            position: 0,
            ahead: Bytes::new(),
            next_fetch: FIRST_FETCH,
        }))
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Ranged { object, position, ahead, next_fetch } = match &mut self.0 {
            Inner::File(file) => return file.read(buffer),
            Inner::Object(ranged) => ranged,
        };
        if ahead.is_empty() && *position < object.size() {
            let end = (*position + *next_fetch).min(object.size());
            let fetched = block_on(object.fetch(*position..end));
            *ahead = fetched.map_err(|error| io::Error::other(error.message().to_owned()))?;
            *next_fetch = (2 * *next_fetch).min(LARGEST_FETCH);
        }
        let count = buffer.len().min(ahead.len());
        ahead.copy_to_slice(&mut buffer[..count]);
        *position += count as u64;
        Ok(count)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let Ranged { object, position, ahead, next_fetch } = match &mut self.0 {
            Inner::File(file) => return file.seek(to),
            Inner::Object(ranged) => ranged,
        };
        let target = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(step) => position.checked_add_signed(step),
            SeekFrom::End(step) => object.size().checked_add_signed(step),
        };
        let target = target.ok_or(io::ErrorKind::InvalidInput)?;
        match target.checked_sub(*position).filter(|&step| step <= ahead.len() as u64) {
            Some(step) => ahead.advance(step as usize),
            None => (*ahead, *next_fetch) = (Bytes::new(), FIRST_FETCH),
        }
        *position = target;
        Ok(target)
    }
}
