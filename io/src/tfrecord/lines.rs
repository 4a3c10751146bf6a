//! Cuts blocks of text into lines, which then pass for records.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::mem::take;

use bytes::Bytes;
use feedrace_ops::{Buffer, Result, ensure, error};
use memchr::{memchr, memchr_iter, memrchr};

use super::frame::{Address, Frames, MAX_RECORD_BYTES};

#[derive(Debug, Default)]
pub(super) struct LineFramer {
    next: Address,
    /// What has arrived of the line at `next`.
    partial: Buffer<u8>,
}

impl LineFramer {
    pub(super) fn new(start: Address) -> Self {
        Self { next: start, ..Self::default() }
    }

    /// The lines that `block` completes. After a fault, nothing more may be pushed.
    pub(super) fn push(&mut self, block: Bytes) -> Frames {
        let mut frames = Frames { start: self.next, are_lines: true, ..Frames::default() };
        frames.fault = self.cut(block, &mut frames).err();
        self.next.record += frames.count as u64;
        self.next.offset += frames.byte_size() as u64;
        frames
    }

    /// Adds a last line that has no line break.
    pub(super) fn finish(&mut self, frames: &mut Frames) {
        if self.next.offset == 0 && self.partial.trim_ascii_end().contains(&b'\r') {
            frames.fault =
                Some(error!(Malformed, "the lines end in CR alone; save them with LF or CRLF"));
            return;
        }
        frames.count += usize::from(!self.partial.is_empty());
        frames.last_line = Bytes::from_owner(take(&mut self.partial));
    }

    fn cut(&mut self, mut block: Bytes, frames: &mut Frames) -> Result<()> {
        let first_end = memchr(b'\n', &block).map(|at| at + 1);
        let len = self.partial.len() + first_end.unwrap_or(block.len());
        ensure!(
            len <= MAX_RECORD_BYTES,
            Limit,
            "a line is over the limit of {MAX_RECORD_BYTES} bytes"
        );
        let mark: Vec<_> = self.partial.iter().chain(block.iter()).take(2).collect();
        ensure!(
            self.next.offset > 0 || !matches!(mark[..], [0xff, 0xfe] | [0xfe, 0xff]),
            Malformed,
            "the text is in UTF-16; save it as UTF-8"
        );
        if let Some(end) = first_end.filter(|_| !self.partial.is_empty()) {
            self.partial.extend_from_slice(&block.split_to(end));
            (frames.joined, frames.count) = (Bytes::from_owner(take(&mut self.partial)), 1);
        }
        frames.run = block.split_to(memrchr(b'\n', &block).map_or(0, |at| at + 1));
        frames.count += memchr_iter(b'\n', &frames.run).count();
        self.partial.extend_from_slice(&block);
        Ok(())
    }
}

/// The length of the first line in `text` with its line break, and that line without.
#[inline]
pub(super) fn first_line(text: &[u8], starts_file: bool) -> (usize, &[u8]) {
    let end = memchr(b'\n', text).unwrap_or(text.len());
    let line = text[..end].strip_suffix(b"\r").unwrap_or(&text[..end]);
    let unmarked = starts_file.then(|| line.strip_prefix("\u{feff}".as_bytes())).flatten();
    ((end + 1).min(text.len()), unmarked.unwrap_or(line))
}

/// The first offset from `offset` on at which a line starts, or the file's end. Unless `offset` is
/// zero, it is not within the first `header` lines.
///
/// ```
/// let text = std::io::Cursor::new("one\ntwo\nthree\n");
/// assert_eq!(feedrace_io::line_boundary(text, 5, 0)?, 8);
/// # std::io::Result::<()>::Ok(())
/// ```
pub fn line_boundary(file: impl Read + Seek, offset: u64, header: u64) -> io::Result<u64> {
    let Some(before) = offset.checked_sub(1) else { return Ok(0) };
    let mut file = BufReader::new(file);
    let mut after_lines = |from: u64, mut lines: u64| {
        file.seek(SeekFrom::Start(from))?;
        while lines > 0 && file.skip_until(b'\n')? > 0 {
            lines -= 1;
        }
        file.stream_position()
    };
    Ok(after_lines(0, header)?.max(after_lines(before, 1)?))
}
