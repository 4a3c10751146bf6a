//! The state machine that cuts blocks of bytes into frames.

use std::mem::take;

use bytes::{Buf, Bytes};
use feedrace_ops::{Buffer, Error, Result, Values, error};

use super::diagnose;
use super::frame::{Address, FOOTER, Frames, HEADER, MAX_RECORD_BYTES, checked_length};

#[derive(Debug, Default)]
pub(super) struct Framer {
    next: Address,
    /// The length of the stream, where it is known ahead.
    stream_len: Option<u64>,
    state: State,
    /// What has arrived of the frame at `next`.
    partial: Buffer<u8>,
}

#[derive(Clone, Copy, Debug, Default)]
enum State {
    #[default]
    Header,
    /// Collecting a frame whose payload has this length.
    Body(usize),
    /// Counting off a payload over the limit, to learn whether the stream is merely cut.
    Oversized { length: u64, seen: u64 },
}

impl Framer {
    pub(super) fn new(start: Address, stream_len: Option<u64>) -> Self {
        Self { next: start, stream_len, ..Self::default() }
    }

    pub(super) fn next(&self) -> Address {
        self.next
    }

    /// The frames that `block` completes. After a fault, nothing more may be pushed.
    pub(super) fn push(&mut self, block: Bytes) -> Frames {
        let mut frames = Frames { start: self.next, ..Frames::default() };
        frames.fault = self.cut(block, &mut frames).err();
        frames.count = (self.next.record - frames.start.record) as usize;
        frames
    }

    /// The fault, if any, in the stream ending here.
    pub(super) fn end(&self) -> Option<Error> {
        let have = self.partial.len();
        match self.state {
            State::Header if have == 0 => None,
            State::Header => Some(diagnose::cut_header(self.next, &self.partial)),
            State::Body(length) => Some(cut_body(length as u64, (have - HEADER) as u64)),
            State::Oversized { length, seen } => Some(cut_body(length, seen)),
        }
    }

    fn cut(&mut self, mut block: Bytes, frames: &mut Frames) -> Result<()> {
        if !self.partial.is_empty() && self.collect(&mut block)? {
            self.next.pass(self.partial.len());
            frames.joined = Bytes::from_owner(take(&mut self.partial));
        }
        let mut whole = 0;
        while let Some((header, rest)) = block[whole..].split_first_chunk()
            && let Some(length) = checked_length(header)
            && length.saturating_add(FOOTER as u64)
                <= rest.len().min(MAX_RECORD_BYTES + FOOTER) as u64
        {
            let frame_len = HEADER + length as usize + FOOTER;
            self.next.pass(frame_len);
            whole += frame_len;
        }
        frames.run = block.split_to(whole);
        // What remains is the start of a frame or a fault.
        self.collect(&mut block).map(drop)
    }

    /// Moves bytes from `block` to the frame under way, and says whether that is complete.
    fn collect(&mut self, block: &mut Bytes) -> Result<bool> {
        if let State::Header = self.state {
            if !self.fill(HEADER, block) {
                return Ok(false);
            }
            self.state = self.read_header(block)?;
        }
        match self.state {
            State::Body(length) => {
                if self.fill(HEADER + length + FOOTER, block) {
                    self.state = State::Header;
                    return Ok(true);
                }
            }
            State::Oversized { length, seen } => {
                let seen = seen + take(block).len() as u64;
                if seen >= length.saturating_add(FOOTER as u64) {
                    return Err(too_large(length));
                }
                self.state = State::Oversized { length, seen };
            }
            State::Header => {}
        }
        Ok(false)
    }

    fn fill(&mut self, len: usize, block: &mut Bytes) -> bool {
        let moved = block.len().min(len - self.partial.len());
        self.partial.reserve_elements(moved);
        self.partial.extend_from_slice(&block[..moved]);
        block.advance(moved);
        self.partial.len() == len
    }

    fn read_header(&mut self, following: &[u8]) -> Result<State> {
        let header = *self.partial.first_chunk().expect("the header is complete");
        let length = checked_length(&header)
            .ok_or_else(|| diagnose::bad_header(self.next, &header, following))?;
        let oversized = length > MAX_RECORD_BYTES as u64;
        if let Some(stream_len) = self.stream_len {
            let left = stream_len.saturating_sub(self.next.offset + HEADER as u64);
            if length.saturating_add(FOOTER as u64) > left {
                return Err(cut_body(length, left));
            } else if oversized {
                return Err(too_large(length));
            }
            // These bytes are known to exist. Otherwise the buffer grows as they arrive.
            self.partial = Buffer::with_capacity(HEADER + length as usize + FOOTER);
            self.partial.extend_from_slice(&header);
        }
        Ok(if oversized {
            State::Oversized { length, seen: 0 }
        } else {
            State::Body(length as usize)
        })
    }
}

pub(super) fn cut_body(length: u64, left: u64) -> Error {
    error!(
        Truncated,
        "the file is cut short: a record of {length} bytes and its checksum should follow, \
         but only {left} bytes do"
    )
}

pub(super) fn too_large(length: u64) -> Error {
    error!(Limit, "a record of {length} bytes is over the limit of {MAX_RECORD_BYTES}")
}
