//! One frame: `length: u64`, the length's checksum, the payload, and the payload's checksum.

use bytes::Bytes;
use feedrace_ops::{Error, ErrorKind, Result, ensure, error};

use super::lines::first_line;

/// The largest record that can be read or written: 2 GiB less a byte, which is protobuf's limit.
pub const MAX_RECORD_BYTES: usize = i32::MAX as usize;

pub(super) const HEADER: usize = 12;
pub(super) const FOOTER: usize = 4;

/// CRC32C, rotated and offset as TFRecord stores it.
#[inline]
pub(super) fn checksum(bytes: &[u8]) -> [u8; 4] {
    crc_fast::crc32_iscsi(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}

pub(super) fn header(length: u64) -> [u8; HEADER] {
    let mut header = [0; HEADER];
    header[..8].copy_from_slice(&length.to_le_bytes());
    header[8..].copy_from_slice(&checksum(&length.to_le_bytes()));
    header
}

/// The payload length in a header, if its checksum holds.
#[inline]
pub(super) fn checked_length(header: &[u8; HEADER]) -> Option<u64> {
    let (length, sum) = header.split_first_chunk::<8>()?;
    (checksum(length) == sum).then(|| u64::from_le_bytes(*length))
}

/// The size of the frame that starts with `header`, if its checksum holds.
pub fn frame_len(header: &[u8; HEADER]) -> Option<u64> {
    checked_length(header)?.checked_add((HEADER + FOOTER) as u64)
}

/// The payload of what must be one whole frame, if both its checksums hold.
#[inline]
pub fn checked_payload(frame: &[u8]) -> Result<&[u8]> {
    let fits = frame.first_chunk().and_then(frame_len) == Some(frame.len() as u64);
    ensure!(
        fits,
        BadLengthCrc,
        "the record is not here: the file is corrupt, or its index is stale"
    );
    checked_body(&frame[HEADER..])
}

/// The payload, if the checksum that follows it holds.
#[inline]
fn checked_body(body: &[u8]) -> Result<&[u8]> {
    let (payload, sum) = body.split_at(body.len() - FOOTER);
    if checksum(payload) == sum { Ok(payload) } else { Err(corrupt_payload(payload.len())) }
}

/// The offset of the first header in `bytes` whose checksum holds, and its payload's length.
pub(super) fn next_header(bytes: &[u8]) -> Option<(usize, usize)> {
    bytes.array_windows().enumerate().find_map(|(offset, header): (_, &[u8; HEADER])| {
        // No length within the limit sets these bytes, and looking is cheaper than a checksum.
        let length = (header[4..8] == [0; 4]).then(|| checked_length(header))??;
        Some((offset, length as usize))
    })
}

/// Where a record starts in its stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Address {
    /// The number of records before it.
    pub record: u64,
    /// The number of bytes before it, after any inflating.
    pub offset: u64,
}

/// Numbers from here on count from somewhere within a file, and so tell a user nothing.
const UNNUMBERED: u64 = 1 << 52;

impl Address {
    /// The place of a record that was found by its offset, so that its number is not known.
    pub fn unnumbered(offset: u64) -> Self {
        Self { record: if offset == 0 { 0 } else { UNNUMBERED }, offset }
    }

    #[inline]
    pub(super) fn pass(&mut self, frame_len: usize) {
        self.record += 1;
        self.offset += frame_len as u64;
    }

    /// Adds this place to an error.
    pub fn locate(self, error: Error) -> Error {
        let error = error.at_offset(self.offset);
        if self.record < UNNUMBERED { error.at_record(self.record) } else { error.without_record() }
    }
}

/// Consecutive records from a [`Decoder`](crate::Decoder), their payloads not yet checked.
///
/// Checking is left to [`for_each`](Self::for_each), which can run beside further decoding.
#[derive(Debug, Default)]
pub struct Frames {
    pub(super) start: Address,
    pub(super) count: usize,
    /// A whole frame that was put together from several blocks, or nothing.
    pub(super) joined: Bytes,
    /// The whole frames that follow it, within one block.
    pub(super) run: Bytes,
    pub(super) are_lines: bool,
    /// The end of a text that has no last line break.
    pub(super) last_line: Bytes,
    /// What ended the stream after these frames.
    pub(super) fault: Option<Error>,
}

impl Frames {
    /// The address of the first record.
    pub fn start(&self) -> Address {
        self.start
    }

    /// The number of records.
    pub fn record_count(&self) -> usize {
        self.count
    }

    /// The bytes that the frames take.
    pub fn byte_size(&self) -> usize {
        self.joined.len() + self.run.len() + self.last_line.len()
    }

    /// Checks each payload and hands it over, then any fault that ended the stream.
    ///
    /// Payloads share the block they were read in and keep it alive, unless there is a function
    /// to `copy` them with.
    #[inline]
    pub fn for_each(
        self,
        copy: Option<fn(&[u8]) -> Bytes>,
        mut visit: impl FnMut(Address, Result<Bytes>),
    ) {
        let mut address = self.start;
        for (block, copy) in [(&self.joined, None), (&self.run, copy), (&self.last_line, None)] {
            let mut rest = block.as_ref();
            while !rest.is_empty() {
                let (len, payload) = if self.are_lines {
                    let (len, line) = first_line(rest, address.offset == 0);
                    (len, Ok(line))
                } else {
                    let length = rest.first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes));
                    let len = HEADER + length as usize + FOOTER;
                    (len, checked_body(&rest[HEADER..len]))
                };
                let record = match (payload, copy) {
                    (Ok(payload), Some(copy)) => Ok(copy(payload)),
                    (Ok(payload), None) => Ok(block.slice_ref(payload)),
                    (Err(error), _) => Err(address.locate(error)),
                };
                visit(address, record);
                address.pass(len);
                rest = &rest[len..];
            }
        }
        if let Some(fault) = self.fault {
            // A file that cannot be read at all has no record to blame.
            let is_unread = fault.kind() == ErrorKind::Io && address == Address::default();
            visit(address, Err(if is_unread { fault } else { address.locate(fault) }));
        }
    }
}

pub(super) fn corrupt_payload(length: usize) -> Error {
    error!(BadDataCrc, "the record is corrupt: its {length} bytes do not match their checksum")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_record_has_the_checksums_that_tensorflow_writes() {
        assert_eq!(header(0), [0, 0, 0, 0, 0, 0, 0, 0, 0x29, 0x03, 0x98, 0x07]);
        assert_eq!(checksum(b""), [0xd8, 0xea, 0x82, 0xa2]);
    }
}
