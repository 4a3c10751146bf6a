//! One indexed file: checking it, saving its index, and reading its records.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use feedrace_io::{Address, Compression, Draft, Offsets, checked_payload, frame_len};
use feedrace_ops::{Bytes, Error, Result, ensure};
use foldhash::HashMap;

use crate::exec::copy_record;
use crate::sources::Size;
use crate::sources::reading::{Extent, read_exact_at};

/// How many records' headers must be where a saved index says.
const SAMPLED_HEADERS: u64 = 64;

pub(super) struct IndexedFile {
    path: PathBuf,
    pub(super) size: u64,
    pub(super) offsets: Offsets,
    /// What follows the last whole record.
    pub(super) damage: Option<Error>,
}

impl IndexedFile {
    /// A file that can be indexed, with no records yet.
    pub(super) fn open(path: &Path) -> Result<Self> {
        let survey = || {
            ensure!(Size::of(path) != Size::Pipe, InvalidArgument, "a pipe has no random access");
            let mut whole = Extent::open(path)?;
            let size = whole.len();
            let compression = Compression::detect(&whole.split_off(Compression::HEAD_LEN).read().0);
            ensure!(
                compression == Compression::None,
                InvalidArgument,
                "a {compression} file has no random access; make a plain copy with \
                 `feedrace convert FILE -o PLAIN.tfrecord`"
            );
            Ok(Self { path: path.into(), size, offsets: Offsets::default(), damage: None })
        };
        survey().map_err(|error| error.in_file(path.display()))
    }

    /// Takes the records from a saved index, if that fits the file.
    pub(super) fn with_saved(self, index: &Path) -> Result<Self> {
        let read = || Offsets::read(BufReader::new(File::open(index)?));
        let offsets = read().map_err(|error| error.in_file(index.display()))?;
        let loaded = Self { offsets, ..self };
        let stale = |error: Error| {
            let context = format!("the index is not that of {}", loaded.path.display());
            error.context(context).in_file(index.display())
        };
        loaded.check_offsets().map_err(stale)?;
        Ok(loaded)
    }

    fn check_offsets(&self) -> Result<()> {
        let (end, size, len) = (self.offsets.end(), self.size, self.offsets.len());
        ensure!(end == size, BadIndex, "it covers {end} bytes, and the file has {size}");
        let file = File::open(&self.path)?;
        let step = (len / SAMPLED_HEADERS).max(1) as usize;
        for record in (0..len).step_by(step).chain(len.checked_sub(1)) {
            let (frame, mut header) = (self.offsets.frame(record), Default::default());
            read_exact_at(&file, AsMut::<[u8]>::as_mut(&mut header), frame.start)?;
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
            let is_free = File::open(index).ok().is_none_or(is_index);
            ensure!(is_free, InvalidArgument, "the file exists, and is not an index");
            let (draft, file) = Draft::create(index, true)?;
            self.offsets.write(file)?;
            draft.sync().and_then(|()| draft.publish())
        };
        write().map_err(|error| error.in_file(index.display()))
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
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

    fn reopen(&self) -> Result<File> {
        let file = File::open(&self.path)?;
        ensure!(
            file.metadata()?.len() == self.size,
            BadIndex,
            "the file has changed since it was indexed"
        );
        Ok(file)
    }
}

/// What one job reads with. Its files are its own, since cores that share one fight over its
/// reference count in the kernel.
pub(super) struct Reader {
    open: HashMap<usize, File>,
    most_open: usize,
    frame: Vec<u8>,
}

impl Reader {
    /// Keeps the first `most_open` files that it meets open. In a shuffle none is a better choice.
    pub(super) fn holding(most_open: usize) -> Self {
        Self { open: HashMap::default(), most_open, frame: Vec::new() }
    }

    pub(super) fn read(&mut self, id: usize, file: &IndexedFile, record: u64) -> Result<Bytes> {
        if let Some(damage) = file.damage.as_ref().filter(|_| record == file.offsets.len()) {
            return Err(damage.clone());
        }
        let read = self.read_whole(id, file, record);
        read.map_err(|error| file.address(record).locate(error.in_file(file.path.display())))
    }

    fn read_whole(&mut self, id: usize, file: &IndexedFile, record: u64) -> Result<Bytes> {
        let place = file.offsets.frame(record);
        let len = (place.end - place.start) as usize;
        self.frame.resize(len.max(self.frame.len()), 0);
        let frame = &mut self.frame[..len];
        let mut fill = |handle: &File| read_exact_at(handle, frame, place.start);
        if let Some(handle) = self.open.get(&id) {
            fill(handle)?;
        } else {
            let handle = file.reopen()?;
            fill(&handle)?;
            self.open.extend((self.open.len() < self.most_open).then_some((id, handle)));
        }
        checked_payload(frame).map(copy_record)
    }
}
