//! One indexed file: checking it, saving its index, and reading its records.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use feedrace_io::storage::{self, Object};
use feedrace_io::{Address, Compression, Draft, Entry, Offsets, checked_payload, frame_len};
use feedrace_ops::{Bytes, Error, Result, ensure, without_credentials};
use foldhash::HashMap;

use crate::exec::{KeptOpen, block_on, copy_record};
use crate::sources::Size;
use crate::sources::reading::read_exact_at;

/// How many records' headers must be where a saved index says.
const SAMPLED_HEADERS: u64 = 64;
/// In an object, where each costs a request.
const SAMPLED_REMOTE_HEADERS: u64 = 4;
/// Of the files that the process may have open, readers keep at most one in this many.
const PARTS_OF_OPEN_FILES: usize = 4;

pub(super) struct IndexedFile {
    entry: Entry,
    pub(super) size: u64,
    pub(super) offsets: Offsets,
    /// What follows the last whole record.
    pub(super) damage: Option<Error>,
}

impl IndexedFile {
    /// A file that can be indexed, with no records yet.
    pub(super) fn open(entry: Entry) -> Result<Self> {
        let survey = || {
            ensure!(Size::of(&entry) != Size::Pipe, InvalidArgument, "a pipe has no random access");
            let (handle, size) = Handle::open(&entry)?;
            let mut head = vec![0; size.min(Compression::HEAD_LEN as u64) as usize];
            handle.read_exact_at(&mut head, 0)?;
            let compression = Compression::detect(&head);
            ensure!(
                compression == Compression::None,
                InvalidArgument,
                "a {compression} file has no random access; make a plain copy with \
                 `feedrace convert FILE -o PLAIN.tfrecord`"
            );
            Ok(size)
        };
        let size = survey().map_err(|error| error.in_file(entry.path.display()))?;
        Ok(Self { entry, size, offsets: Offsets::default(), damage: None })
    }

    /// Takes the records from a saved index, if that fits the file.
    pub(super) fn with_saved(self, index: &Path) -> Result<Self> {
        let read = || Offsets::read(BufReader::new(storage::Reader::open(index)?));
        let offsets = read().map_err(|error| error.in_file(index.display()))?;
        let loaded = Self { offsets, ..self };
        let stale = |error: Error| {
            let context = format!(
                "the index is not that of {}",
                without_credentials(&loaded.path().to_string_lossy())
            );
            error.context(context).in_file(index.display())
        };
        loaded.check_offsets().map_err(stale)?;
        Ok(loaded)
    }

    fn check_offsets(&self) -> Result<()> {
        let (end, size, len) = (self.offsets.end(), self.size, self.offsets.len());
        ensure!(end == size, BadIndex, "it covers {end} bytes, and the file has {size}");
        let file = self.reopen()?;
        let samples =
            if self.object().is_some() { SAMPLED_REMOTE_HEADERS } else { SAMPLED_HEADERS };
        let step = (len / samples).max(1) as usize;
        for record in (0..len).step_by(step).chain(len.checked_sub(1)) {
            let (frame, mut header) = (self.offsets.frame(record), Default::default());
            file.read_exact_at(AsMut::<[u8]>::as_mut(&mut header), frame.start)?;
            let fits = frame_len(&header) == Some(frame.end - frame.start);
            ensure!(fits, BadIndex, "record {record} is not at offset {}", frame.start);
        }
        Ok(())
    }

    pub(super) fn save(&self, index: &Path) -> Result<()> {
        if let Some(damage) = &self.damage {
            return Err(damage.clone().context("the index of a damaged file cannot be saved"));
        }
        let write = || {
            let is_index = |file| Offsets::read(BufReader::new(file)).is_ok();
            let is_free =
                !storage::exists(index)? || storage::Reader::open(index).is_ok_and(is_index);
            ensure!(is_free, InvalidArgument, "the file exists, and is not an index");
            let (draft, file) = Draft::create(index, true)?;
            self.offsets.write(file)?;
            draft.sync().and_then(|()| draft.publish())
        };
        write().map_err(|error| error.in_file(index.display()))
    }

    pub(super) fn path(&self) -> &Path {
        &self.entry.path
    }

    pub(super) fn object(&self) -> Option<&Object> {
        self.entry.object.as_ref()
    }

    /// Reads a record of an object, without holding a thread.
    pub(super) async fn fetch(&self, object: &Object, record: u64) -> Result<Bytes> {
        self.check_whole(record)?;
        let frame = object.fetch(self.offsets.frame(record)).await?;
        checked_payload(&frame).map(|payload| frame.slice_ref(payload))
    }

    fn check_whole(&self, record: u64) -> Result<()> {
        self.damage.clone().filter(|_| record == self.offsets.len()).map_or(Ok(()), Err)
    }

    pub(super) fn len(&self) -> u64 {
        self.offsets.len() + u64::from(self.damage.is_some())
    }

    #[inline]
    pub(super) fn address(&self, record: u64) -> Address {
        let is_whole = record < self.offsets.len();
        Address {
            record,
            offset: if is_whole { self.offsets.frame(record).start } else { self.offsets.end() },
        }
    }

    fn reopen(&self) -> Result<Handle> {
        let (handle, size) = Handle::open(&self.entry)?;
        ensure!(size == self.size, BadIndex, "the file has changed since it was indexed");
        Ok(handle)
    }
}

enum Handle {
    File(File),
    Object(Object),
}

impl Handle {
    /// With the size that the file has now.
    fn open(entry: &Entry) -> Result<(Self, u64)> {
        if let Some(object) = &entry.object {
            return Ok((Self::Object(object.clone()), object.size()));
        }
        let file = File::open(&entry.path)?;
        let size = file.metadata()?.len();
        Ok((Self::File(file), size))
    }

    #[inline]
    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        match self {
            Self::File(file) => read_exact_at(file, buffer, offset),
            Self::Object(object) => {
                let fetched = block_on(object.fetch(offset..offset + buffer.len() as u64));
                fetched.map(|bytes| buffer.copy_from_slice(&bytes))
            }
        }
    }
}

/// What one job reads with. Its files are its own, since cores that share one fight over its
/// reference count in the kernel.
#[derive(Default)]
pub(super) struct Reader {
    open: HashMap<usize, (Handle, KeptOpen)>,
    frame: Vec<u8>,
}

impl Reader {
    pub(super) fn read(&mut self, id: usize, file: &IndexedFile, record: u64) -> Result<Bytes> {
        file.check_whole(record)?;
        let read = self.read_whole(id, file, record);
        read.map_err(|error| file.address(record).locate(error.in_file(file.path().display())))
    }

    fn read_whole(&mut self, id: usize, file: &IndexedFile, record: u64) -> Result<Bytes> {
        let place = file.offsets.frame(record);
        let len = (place.end - place.start) as usize;
        self.frame.resize(len.max(self.frame.len()), 0);
        let frame = &mut self.frame[..len];
        let mut fill = |handle: &Handle| handle.read_exact_at(frame, place.start);
        if let Some((handle, _)) = self.open.get(&id) {
            fill(handle)?;
        } else {
            let handle = file.reopen()?;
            fill(&handle)?;
            // The first files that are met stay open. In a shuffle none is a better choice.
            self.open
                .extend(KeptOpen::claim(PARTS_OF_OPEN_FILES).map(|leave| (id, (handle, leave))));
        }
        checked_payload(frame).map(copy_record)
    }
}
