//! Reading a text file, a stretch at a time.

use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use feedrace_io::Compression;
use feedrace_ops::{Error, Result, error};
use flate2::bufread::{MultiGzDecoder, ZlibDecoder};

use crate::source::{Input, Meter};
use crate::words;

const STRETCH: usize = 256 << 10;

/// The part of a file that has been read and not yet handed on.
pub(super) struct Unread {
    reader: Box<dyn Read>,
    pub(super) text: Text,
    pub(super) is_all: bool,
}

/// Some lines of a file.
pub(super) struct Text {
    pub(super) bytes: Vec<u8>,
    pub(super) file: Arc<str>,
    pub(super) first_line: u64,
}

impl Unread {
    /// The file may be compressed, and is UTF-8 unless a byte-order mark says otherwise.
    pub(super) fn open(input: &Input, meter: &Meter) -> Result<Self> {
        let mut stored = BufReader::new(meter.reading(input.open()?));
        let head = stored.fill_buf().map_err(|error| input.blame(error))?;
        let inflated: Box<dyn Read> = match Compression::detect(head) {
            Compression::Gzip => Box::new(MultiGzDecoder::new(stored)),
            // Plain text can start as zlib does, so the name must agree.
            Compression::Zlib
                if Compression::of_path((*input.name).as_ref()) == Compression::Zlib =>
            {
                Box::new(ZlibDecoder::new(stored))
            }
            _ => Box::new(stored),
        };
        let reader =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(inflated);
        let text = Text { bytes: Vec::new(), file: input.name.clone(), first_line: 1 };
        Ok(Self { reader: Box::new(reader), text, is_all: false })
    }

    /// Reads on, by as much again as is held, so that looking for the end of a record stays linear.
    pub(super) fn read_more(&mut self, limit: usize) -> Result<()> {
        let Text { bytes, file, first_line } = &mut self.text;
        if bytes.len() > limit {
            let limit = words::size(limit as u64);
            let error = error!(Limit, "the record that starts here does not end within {limit}");
            return Err(error.in_file(file).at_line(*first_line));
        }
        let wanted = bytes.len().min(limit + 1 - bytes.len()).max(STRETCH);
        bytes.reserve_exact(wanted);
        let read = self.reader.by_ref().take(wanted as u64).read_to_end(bytes);
        self.is_all = read.map_err(|error| Error::from(error).in_file(file))? < wanted;
        Ok(())
    }

    /// Hands on the first `len` bytes.
    pub(super) fn split_to(&mut self, len: usize) -> Text {
        let rest = self.text.bytes.split_off(len);
        let first_line = self.text.first_line + line_ends(&self.text.bytes);
        let rest = Text { bytes: rest, file: self.text.file.clone(), first_line };
        std::mem::replace(&mut self.text, rest)
    }
}

impl Text {
    pub(super) fn as_str(&self) -> Result<&str> {
        str::from_utf8(&self.bytes).map_err(|bad| {
            let line = self.first_line + line_ends(&self.bytes[..bad.valid_up_to()]);
            self.locate(error!(Malformed, "this is not UTF-8 text; save the file as UTF-8"), line)
        })
    }

    pub(super) fn locate(&self, error: Error, line: u64) -> Error {
        error.in_file(&self.file).at_line(line)
    }
}

/// Counts LF, CRLF and CR.
pub(super) fn line_ends(text: &[u8]) -> u64 {
    let lone_returns =
        memchr::memchr_iter(b'\r', text).filter(|&at| text.get(at + 1) != Some(&b'\n'));
    (memchr::memchr_iter(b'\n', text).count() + lone_returns.count()) as u64
}
