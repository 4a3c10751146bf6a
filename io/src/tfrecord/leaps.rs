//! Going from record to record of a plain file, by reading only their headers.

use std::io::{self, Read, Seek, SeekFrom};

use super::frame::{Address, FOOTER, HEADER, MAX_RECORD_BYTES, checked_length};

/// A few short records at the start say little of the rest.
const ALWAYS_TRIED: u64 = 4;

/// A walk that stops at damage, and once records are too short to be worth a read each.
#[doc(hidden)]
#[derive(Debug)]
pub struct Leaps {
    start: Address,
    next: Address,
    end: u64,
    shortest: u64,
}

impl Leaps {
    /// From `start` up to the offset `end`, while records average `shortest` bytes.
    pub fn new(start: Address, end: u64, shortest: u64) -> Self {
        Self { start, next: start, end, shortest }
    }

    /// The first record that has not been passed.
    pub fn address(&self) -> Address {
        self.next
    }

    /// The number of records passed.
    pub fn count(&self) -> u64 {
        self.next.record - self.start.record
    }

    /// Passes one record and gives the size of its frame. `read` fills a buffer from an offset.
    pub fn leap<E>(
        &mut self,
        read: impl FnOnce(&mut [u8], u64) -> Result<(), E>,
    ) -> Result<Option<usize>, E> {
        let (count, left) = (self.count(), self.end.saturating_sub(self.next.offset));
        let is_worthwhile =
            count < ALWAYS_TRIED || (self.next.offset - self.start.offset) / count >= self.shortest;
        if !is_worthwhile || left < HEADER as u64 {
            return Ok(None);
        }
        let mut header = [0; HEADER];
        read(&mut header, self.next.offset)?;
        let length = checked_length(&header).filter(|&length| length <= MAX_RECORD_BYTES as u64);
        let frame = length.map(|length| HEADER + length as usize + FOOTER);
        Ok(frame.filter(|&frame| frame as u64 <= left).inspect(|&frame| self.next.pass(frame)))
    }
}

/// The address of record `number` in a file of `len` bytes, or that at which [`Leaps`] stop.
#[doc(hidden)]
pub fn leap_towards(
    mut file: impl Read + Seek,
    len: u64,
    number: u64,
    shortest: u64,
) -> io::Result<Address> {
    let mut read = |header: &mut [u8], offset| {
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(header)
    };
    let mut leaps = Leaps::new(Address::default(), len, shortest);
    while leaps.count() < number && leaps.leap(&mut read)?.is_some() {}
    Ok(leaps.address())
}
