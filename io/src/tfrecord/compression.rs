//! The compressions that TensorFlow reads and writes.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use feedrace_ops::{Error, Result, error};

use super::frame::{HEADER, checked_length};

/// How a TFRecord file is compressed.
///
/// ```
/// use feedrace::Compression;
///
/// assert_eq!("GZIP".parse::<Compression>()?, Compression::Gzip);
/// assert_eq!(Compression::detect(&[0x1f, 0x8b, 8]), Compression::Gzip);
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    /// Plain records.
    None,
    /// One or more gzip members.
    Gzip,
    /// One or more zlib streams.
    Zlib,
}

impl Compression {
    /// How many leading bytes [`detect`](Self::detect) needs, where a file has as many.
    #[doc(hidden)]
    pub const HEAD_LEN: usize = HEADER;

    /// Tells the compression from a file's first bytes.
    pub fn detect(head: &[u8]) -> Self {
        // A record's length can look like either magic number, so its checksum decides first.
        if head.first_chunk().and_then(checked_length).is_some() {
            return Self::None;
        }
        match *head {
            [0x1f, 0x8b, 8, ..] => Self::Gzip,
            // Deflate with a window up to 32 KiB, no preset dictionary, and a sound check value.
            [method, flags, ..]
                if method & 0x8f == 8
                    && flags & 0x20 == 0
                    && u16::from_be_bytes([method, flags]).is_multiple_of(31) =>
            {
                Self::Zlib
            }
            _ => Self::None,
        }
    }

    /// As [`detect`](Self::detect), for text. That is never taken for zlib, whose first two bytes
    /// can be letters.
    #[doc(hidden)]
    pub fn detect_in_text(head: &[u8]) -> Self {
        if Self::detect(head) == Self::Gzip { Self::Gzip } else { Self::None }
    }

    /// The compression that a file to be written promises by its suffix.
    pub fn of_path(path: &Path) -> Self {
        // A shard's number may follow, as in `train.gz-00000-of-00008`.
        match path.extension().and_then(|suffix| suffix.to_str()?.split('-').next()) {
            Some("gz" | "gzip") => Self::Gzip,
            Some("zz" | "zlib") => Self::Zlib,
            _ => Self::None,
        }
    }
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::None => "none",
            Self::Gzip => "gzip",
            Self::Zlib => "zlib",
        })
    }
}

impl FromStr for Compression {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        [Self::None, Self::Gzip, Self::Zlib]
            .into_iter()
            .find(|compression| name.eq_ignore_ascii_case(&compression.to_string()))
            .ok_or_else(|| error!(InvalidArgument, "expected none, gzip or zlib, found {name:?}"))
    }
}
