//! Large records that are left for the job that parses them to read.
//!
//! A batch of them spans many blocks. Read by all cores and parsed by one, most of its bytes would
//! move between caches, which costs as much as reading them. So if the parser
//! [asks for it](crate::stage::Pass::leaving_unread), the source reads only their headers, and
//! gives each as an empty record whose origin says where it lies.

use std::fs::File;
use std::iter::from_fn;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use feedrace_io::{Address, Leaps, checked_payload, frame_len};
use feedrace_ops::{Buffer, Bytes, Result, ensure};

use super::extent::{Extent, read_exact_at};
use super::supply::BLOCK_SIZE;
use crate::exec::{KeptOpen, open_files_limit};
use crate::stage::{Origin, Pass, Place, SourceId};

/// Two system calls for a shorter record cost more than they save.
const SHORTEST_RECORD: u64 = 32 << 10;
/// In a smaller file there is too little to gain.
const SMALLEST_FILE: u64 = 1 << 20;
/// A header that takes this long has come from a disk, which reads far faster in order.
const SLOW_LEAP: Duration = Duration::from_micros(25);
/// Now and then it is the thread that was held up.
const LEAPS_FOR_ONE_SLOW: u64 = 32;
/// Unread records keep at most one in this many of the files that the process may have open.
const PARTS_OF_OPEN_FILES: usize = 32;

/// Whether the sources of a pass should leave records unread.
pub(super) fn is_wanted(pass: &Pass) -> bool {
    // Records that are held must not share a block, and a wide interleave needs its descriptors.
    pass.leaves_unread() && !pass.holds_records() && pass.width() <= open_files_limit() / 4
}

/// The records of one file keep it open until they are read.
#[derive(Debug)]
struct HeldFile {
    file: Arc<File>,
    source: SourceId,
    _leave: KeptOpen,
}

/// Finds the records of a plain file, for as long as they are large and in the page cache.
pub(super) struct Leaping {
    held: Arc<HeldFile>,
    leaps: Leaps,
    slow_leaps: u64,
}

impl Leaping {
    /// For the records of `extent`, the first of which is at `start`.
    pub(super) fn new(extent: &Extent, start: Address, source: SourceId) -> Option<Self> {
        let _leave =
            (extent.len() >= SMALLEST_FILE).then(|| KeptOpen::claim(PARTS_OF_OPEN_FILES))??;
        let held = HeldFile { file: extent.file().clone(), source, _leave }.into();
        let leaps = Leaps::new(start, start.offset + extent.len(), SHORTEST_RECORD);
        Some(Self { held, leaps, slow_leaps: 0 })
    }

    /// That of the next record.
    pub(super) fn address(&self) -> Address {
        self.leaps.address()
    }

    /// Stops at any fault too, which reading on in blocks then meets and names.
    pub(super) fn leap(&mut self) -> Option<Unread> {
        if self.slow_leaps > 1 + self.leaps.count() / LEAPS_FOR_ONE_SLOW {
            return None;
        }
        let (address, began) = (self.address(), Instant::now());
        let read = |header: &mut [u8], offset| read_exact_at(&self.held.file, header, offset);
        let frame_len = self.leaps.leap(read).ok()??;
        self.slow_leaps += u64::from(began.elapsed() > SLOW_LEAP);
        Some(Unread { held: self.held.clone(), address, frame_len })
    }
}

/// A record of which only the header has been checked.
#[derive(Clone, Debug)]
pub(crate) struct Unread {
    held: Arc<HeldFile>,
    pub(super) address: Address,
    pub(crate) frame_len: usize,
}

impl Unread {
    /// The origin that the record has once it is read.
    pub(crate) fn origin(&self) -> Origin {
        let Address { record, offset } = self.address;
        Origin(Place::Record { source: self.held.source, record, offset })
    }

    /// Fills the part of `block` from `start` on, and gives the place of the payload there.
    fn read(&self, block: &mut [u8], start: usize) -> Result<Range<usize>> {
        let frame = &mut block[start..][..self.frame_len];
        read_exact_at(&self.held.file, frame, self.address.offset)?;
        let is_unchanged = frame.first_chunk().and_then(frame_len) == Some(frame.len() as u64);
        ensure!(is_unchanged, BadLengthCrc, "the file changed while it was being read");
        let payload = checked_payload(frame)?;
        let start = start + (payload.as_ptr().addr() - frame.as_ptr().addr());
        Ok(start..start + payload.len())
    }
}

/// The records, in runs that fit a core's own cache, each read only when it is asked for.
pub(crate) fn read_runs(
    mut records: &[Bytes],
    mut origins: &[Origin],
) -> impl Iterator<Item = Vec<Result<Bytes>>> {
    from_fn(move || {
        let (mut count, mut len) = (0, 0);
        while count < origins.len() && len < BLOCK_SIZE {
            len += origins[count].unread().map_or(0, |unread| unread.frame_len);
            count += 1;
        }
        let run = read_run(records.split_off(..count)?, origins.split_off(..count)?, len);
        (count > 0).then_some(run)
    })
}

/// The unread records have `len` bytes. They share a block, as the source's own would.
fn read_run(records: &[Bytes], origins: &[Origin], len: usize) -> Vec<Result<Bytes>> {
    let (mut block, mut end) = (Buffer::<u8>::stale(len), 0);
    let mut read = |unread: &Unread| {
        end += unread.frame_len;
        unread.read(&mut block, end - unread.frame_len)
    };
    let payloads = Vec::from_iter(origins.iter().map(|origin| origin.unread().map(&mut read)));
    let block = Bytes::from_owner(block);
    let record = |(payload, given): (Option<Result<_>>, &Bytes)| match payload {
        Some(payload) => payload.map(|place| block.slice(place)),
        None => Ok(given.clone()),
    };
    payloads.into_iter().zip(records).map(record).collect()
}

#[cfg(test)]
mod tests {
    use feedrace_io::RecordWriter;

    use super::*;
    use crate::exec::block_on;
    use crate::stage::Position;
    use crate::{Dataset, Pool};

    fn first_origin(records: &Dataset<Bytes>) -> (Bytes, Origin) {
        let pass = Pass::new(Pool::new(1).workers().unwrap(), None, 0).leaving_unread(true);
        let mut input = records.open(&pass, Position::default());
        block_on(std::future::poll_fn(|cx| input.poll_ready(cx, 1))).unwrap();
        input.pop().map(|(record, origin)| (record.unwrap(), origin)).unwrap()
    }

    #[test]
    fn a_record_stays_unread_only_through_blind_stages() {
        let folder = tempfile::tempdir().unwrap();
        let (path, payload) = (folder.path().join("large"), vec![7; SMALLEST_FILE as usize]);
        let mut writer = RecordWriter::create(&path).unwrap();
        writer.write(&payload).and_then(|()| writer.finish()).unwrap();

        let records = Dataset::tfrecord(&path);
        assert_eq!(first_origin(&records.clone().take(1)).0, payload);
        let (record, origin) = first_origin(&records.repeat(2));
        assert!(record.is_empty());
        let read: Result<Vec<_>> = read_runs(&[record], &[origin]).flatten().collect();
        assert_eq!(read.unwrap(), [payload]);
    }
}
