//! Inflates gzip members or zlib streams, one after another, from bytes that it is handed.

use bytes::{Buf, Bytes};
use feedrace_ops::{Buffer, Error, error};
use flate2::{Decompress, FlushDecompress, Status};

use super::{Compression, diagnose};

const OUTPUT_BLOCK: usize = 256 << 10;

#[derive(Debug)]
pub(super) struct Inflater {
    pub(super) compression: Compression,
    /// The stream under way, or none between two.
    stream: Option<Decompress>,
    /// Whether the last call filled its block, so that output may be held back.
    has_more: bool,
    is_fresh: bool,
}

impl Inflater {
    pub(super) fn new(compression: Compression) -> Self {
        Self { compression, stream: None, has_more: false, is_fresh: true }
    }

    pub(super) fn has_more(&self) -> bool {
        self.has_more
    }

    /// How many bytes of input the stream under way has taken.
    pub(super) fn member_read(&self) -> u64 {
        self.stream.as_ref().map_or(0, Decompress::total_in)
    }

    /// Inflates up to one block from `input`. The output that precedes a fault comes with it.
    pub(super) fn inflate(&mut self, input: &mut Bytes) -> (Bytes, Option<Error>) {
        let head = std::mem::take(&mut self.is_fresh).then(|| input.clone());
        let mut output = Buffer::<u8>::stale(OUTPUT_BLOCK);
        let (mut filled, mut fault) = (0, None);
        while filled < OUTPUT_BLOCK && fault.is_none() && (self.has_more || !input.is_empty()) {
            let stream = self.stream.get_or_insert_with(|| match self.compression {
                Compression::Gzip => Decompress::new_gzip(15),
                _ => Decompress::new(true),
            });
            let (read, written) = (stream.total_in(), stream.total_out());
            let status = stream.decompress(input, &mut output[filled..], FlushDecompress::None);
            input.advance((stream.total_in() - read) as usize);
            filled += (stream.total_out() - written) as usize;
            match status {
                Ok(Status::StreamEnd) => self.stream = None,
                Ok(Status::Ok | Status::BufError) => {}
                Err(error) => fault = Some(error),
            }
            self.has_more = filled == OUTPUT_BLOCK && self.stream.is_some();
        }
        output.truncate(filled);
        let fault = fault.map(|error| {
            let reason = error.message().unwrap_or("it cannot be inflated");
            match head.filter(|_| filled == 0) {
                Some(head) => diagnose::not_compressed(self.compression, &head, reason),
                None => diagnose::corrupt_stream(self.compression, reason),
            }
        });
        // A few records from a small file or a slow pipe must not pin a whole block.
        let is_small = filled < OUTPUT_BLOCK / 4;
        (if is_small { Bytes::copy_from_slice(&output) } else { Bytes::from_owner(output) }, fault)
    }

    /// The fault, if any, in the input ending here.
    pub(super) fn end(&self) -> Option<Error> {
        let compression = self.compression;
        let cut =
            |_| error!(Truncated, "the file is cut short: its {compression} stream never ends");
        self.stream.as_ref().map(cut)
    }
}
