//! Compression in segments, which can be made on any thread and still form one stream.
//!
//! TensorFlow reads only the first of several zlib streams, so each segment is raw deflate data
//! that ends on a byte, and the checksums of the segments are combined.

use std::io::{self, Write};

use flate2::write::DeflateEncoder;
use zlib_rs::adler32::{adler32, adler32_combine};
use zlib_rs::crc32::{crc32, crc32_combine};

use super::Compression;

/// No name, no time, and an unknown system.
const GZIP_HEADER: &[u8] = &[0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const ZLIB_HEADER: &[u8] = &[0x78, 0x9c];
const LAST_BLOCK: &[u8] = &[3, 0];

/// A stretch of a stream, compressed by itself, for a [`Joiner`].
#[derive(Debug)]
pub struct Segment {
    bytes: Vec<u8>,
    plain_len: u64,
    checksum: u32,
}

impl Segment {
    /// The length from which segments compress about as well as a whole stream.
    pub const GOOD_LEN: usize = 256 << 10;

    /// Compresses `plain`.
    pub fn new(plain: Vec<u8>, compression: Compression) -> Self {
        let plain_len = plain.len() as u64;
        let checksum = match compression {
            Compression::None => return Self { bytes: plain, plain_len, checksum: 0 },
            Compression::Gzip => crc32(0, &plain),
            Compression::Zlib => adler32(1, &plain),
        };
        let mut encoder = DeflateEncoder::new(Vec::new(), flate2::Compression::default());
        let deflated = encoder.write_all(&plain).and_then(|()| encoder.flush_finish());
        Self { bytes: deflated.expect("a vector grows to fit"), plain_len, checksum }
    }

    /// Its memory, empty, for the next.
    pub(super) fn into_buffer(mut self) -> Vec<u8> {
        self.bytes.clear();
        self.bytes.shrink_to(4 * Self::GOOD_LEN);
        self.bytes
    }
}

/// Joins [`Segment`]s into one plain, gzip or zlib stream. It is handed the output each time.
///
/// ```
/// use std::io::Read;
///
/// use feedrace::Compression::Gzip;
/// use feedrace_io::{Joiner, Segment};
///
/// let (mut joiner, mut file) = (Joiner::new(Gzip), Vec::new());
/// for part in ["mill", "race"] {
///     joiner.append(&Segment::new(part.into(), Gzip), &mut file)?;
/// }
/// joiner.finish(&mut file)?;
/// assert_eq!(std::io::read_to_string(flate2::read::GzDecoder::new(&file[..]))?, "millrace");
/// # std::io::Result::Ok(())
/// ```
#[derive(Debug)]
pub struct Joiner {
    compression: Compression,
    /// Empty once it is written.
    header: &'static [u8],
    plain_len: u64,
    checksum: u32,
}

impl Joiner {
    /// Starts a stream.
    pub fn new(compression: Compression) -> Self {
        let (header, checksum) = match compression {
            Compression::None => (&[][..], 0),
            Compression::Gzip => (GZIP_HEADER, 0),
            Compression::Zlib => (ZLIB_HEADER, 1),
        };
        Self { compression, header, plain_len: 0, checksum }
    }

    /// The compression that segments must have.
    pub fn compression(&self) -> Compression {
        self.compression
    }

    /// Writes the next segment.
    pub fn append(&mut self, segment: &Segment, out: &mut impl Write) -> io::Result<()> {
        let Segment { bytes, plain_len, checksum } = segment;
        self.checksum = match self.compression {
            Compression::None => 0,
            Compression::Gzip => crc32_combine(self.checksum, *checksum, *plain_len),
            Compression::Zlib => adler32_combine(self.checksum, *checksum, *plain_len),
        };
        self.plain_len += plain_len;
        out.write_all(std::mem::take(&mut self.header))?;
        out.write_all(bytes)
    }

    /// Ends the stream.
    pub fn finish(self, out: &mut impl Write) -> io::Result<()> {
        let Self { header, checksum, plain_len, .. } = self;
        let end = match self.compression {
            Compression::None => Vec::new(),
            Compression::Gzip => {
                [header, LAST_BLOCK, &checksum.to_le_bytes(), &plain_len.to_le_bytes()[..4]]
                    .concat()
            }
            Compression::Zlib => [header, LAST_BLOCK, &checksum.to_be_bytes()].concat(),
        };
        out.write_all(&end)?;
        out.flush()
    }
}
