//! TFRecord files with sound checksums and chosen damage, and a plain reader of them.

use feedrace_ops::Bytes;
use prost::Message;

/// The bytes of a file, before any compression.
#[derive(Clone, Message)]
pub struct Stream {
    #[prost(message, repeated, tag = 1)]
    pub frames: Vec<Frame>,
    #[prost(message, repeated, tag = 2)]
    pub edits: Vec<Edit>,
}

#[derive(Clone, Message)]
pub struct Frame {
    #[prost(bytes, tag = 1)]
    pub payload: Vec<u8>,
    /// A length for the header to claim, with a checksum that holds.
    #[prost(uint64, optional, tag = 2)]
    pub claimed: Option<u64>,
    /// Frames that the payload goes on with.
    #[prost(message, repeated, tag = 3)]
    pub nested: Vec<Frame>,
    /// Zeros that end the payload, so that a short input can fill a block.
    #[prost(uint32, tag = 4)]
    pub zeros: u32,
}

/// Replaces a stretch of bytes.
#[derive(Clone, Message)]
pub struct Edit {
    #[prost(uint32, tag = 1)]
    pub at: u32,
    #[prost(uint32, tag = 2)]
    pub removed: u32,
    #[prost(bytes, tag = 3)]
    pub added: Vec<u8>,
}

impl Stream {
    /// A sound stream, a damaged one, one with a file in a record, and one with a false length.
    pub fn seeds() -> [Self; 4] {
        let frame = |payload: &str| Frame { payload: payload.into(), ..Frame::default() };
        let frames = ["one", "", "a third, which is longer than a header"].map(frame).to_vec();
        let with = |first| Self { frames: [vec![first], frames.clone()].concat(), edits: vec![] };
        [
            with(Frame { zeros: 9, ..frame("zero") }),
            Self { frames: frames.clone(), edits: vec![Edit::seed(13)] },
            with(Frame { nested: frames.clone(), ..frame("outer") }),
            with(Frame { claimed: Some(23), ..frame("false") }),
        ]
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.frames.iter().for_each(|frame| frame.append_to(&mut bytes));
        edited(bytes, &self.edits)
    }
}

impl Frame {
    fn append_to(&self, out: &mut Vec<u8>) {
        const LONGEST: usize = 300_000;
        let mut payload = self.payload.clone();
        self.nested.iter().for_each(|frame| frame.append_to(&mut payload));
        if out.len() + payload.len() + self.zeros as usize <= LONGEST {
            payload.extend(vec![0; self.zeros as usize]);
        }
        let length = self.claimed.unwrap_or(payload.len() as u64).to_le_bytes();
        out.extend([&length[..], &checksum(&length), &payload, &checksum(&payload)].concat());
    }
}

impl Edit {
    /// Overwrites one byte.
    pub fn seed(at: u32) -> Self {
        Self { at, removed: 1, added: vec![b'7'] }
    }
}

pub fn edited(mut bytes: Vec<u8>, edits: &[Edit]) -> Vec<u8> {
    for Edit { at, removed, added } in edits {
        let start = *at as usize % (bytes.len() + 1);
        bytes.splice(start..bytes.len().min(start + *removed as usize), added.iter().copied());
    }
    bytes
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    crc_fast::crc32_iscsi(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}

/// The size of the whole frame that `bytes` start with, and its payload unless that is corrupt.
pub fn first_frame(bytes: &[u8]) -> Option<(usize, Option<Bytes>)> {
    let (length, rest) = bytes.split_first_chunk::<8>()?;
    let rest = rest.strip_prefix(&checksum(length))?;
    let (payload, rest) = rest.split_at_checked(u64::from_le_bytes(*length) as usize)?;
    let is_intact = *rest.first_chunk()? == checksum(payload);
    Some((payload.len() + 16, is_intact.then(|| Bytes::copy_from_slice(payload))))
}

/// The offset and the payload of each record. What ends a file early counts as a corrupt one.
pub fn records(file: &[u8]) -> Vec<(u64, Option<Bytes>)> {
    let (mut records, mut offset) = (Vec::new(), 0);
    while offset < file.len() {
        let (len, payload) = first_frame(&file[offset..]).unwrap_or((file.len(), None));
        records.push((offset as u64, payload));
        offset += len;
    }
    records
}
