//! Words for input that is not what it should be.

use feedrace_ops::{Error, error};

use super::Compression;
use super::frame::{Address, HEADER};

/// How many bytes [`describe`] looks at.
const SAMPLE: usize = 64;

const SIGNATURES: &[(&[u8], &str)] = &[
    (b"version https://git-lfs", "a Git LFS pointer; fetch the data with `git lfs pull`"),
    (b"/annex/objects/", "a git-annex pointer; fetch the data with `git annex get`"),
    (b"PAR1", "a Parquet file"),
    (b"ARROW1", "an Arrow file"),
    (b"PK\x03\x04", "a zip archive; unpack it first"),
    (b"\x28\xb5\x2f\xfd", "Zstandard data; decompress it first"),
    (b"\xfd7zXZ", "xz data; decompress it first"),
    (b"BZh9", "bzip2 data; decompress it first"),
    (b"\x93NUMPY", "a NumPy array"),
    (b"\x89PNG", "a PNG image"),
    (b"\xff\xd8\xff", "a JPEG image"),
];

/// What a stream that starts with `head` seems to be.
fn describe(head: &[u8]) -> Option<&'static str> {
    let head = &head[..head.len().min(SAMPLE)];
    let is_text = head.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace())
        && !str::from_utf8(head).is_err_and(|error| error.error_len().is_some());
    let known = SIGNATURES.iter().find(|(signature, _)| head.starts_with(signature));
    match (known, Compression::detect(head)) {
        (Some((_, description)), _) => Some(description),
        // One or two bytes of a header are often printable.
        _ if is_text && head.len() > 2 => Some("text, such as CSV or JSON"),
        (None, Compression::Gzip) => Some("gzip data"),
        (None, Compression::Zlib) => Some("zlib data"),
        (None, Compression::None) => None,
    }
}

pub(super) fn bad_header(at: Address, header: &[u8; HEADER], following: &[u8]) -> Error {
    const FAILS: &str = "length does not match its checksum";
    let head: Vec<u8> = header.iter().chain(following).copied().take(SAMPLE).collect();
    match (at.offset, describe(&head)) {
        (0, Some(what)) => error!(BadLengthCrc, "not a TFRecord file: it looks like {what}"),
        (0, None) => error!(BadLengthCrc, "not a TFRecord file, or corrupt: the first {FAILS}"),
        _ => error!(BadLengthCrc, "the file is corrupt: this record's {FAILS}"),
    }
}

pub(super) fn cut_header(at: Address, partial: &[u8]) -> Error {
    match (at.offset, describe(partial)) {
        (0, Some(what)) => error!(Truncated, "too short for a TFRecord file: it looks like {what}"),
        _ => error!(
            Truncated,
            "the file is cut short: only {} of a record header's {HEADER} bytes are there",
            partial.len()
        ),
    }
}

/// The fault of a stream that starts with `head` and gave nothing but `reason` when inflated.
pub(super) fn not_compressed(compression: Compression, head: &[u8], reason: &str) -> Error {
    let is_plain = head.first_chunk().and_then(super::frame::checked_length).is_some();
    let what = if is_plain { Some("an uncompressed TFRecord file") } else { describe(head) };
    match what.filter(|what| !what.starts_with(&compression.to_string())) {
        Some(what) => {
            error!(BadCompression, "not a {compression} TFRecord file: it looks like {what}")
        }
        None => corrupt_stream(compression, reason),
    }
}

pub(super) fn corrupt_stream(compression: Compression, reason: &str) -> Error {
    error!(BadCompression, "the {compression} stream is corrupt: {reason}")
}
