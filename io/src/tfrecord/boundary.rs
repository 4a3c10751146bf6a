//! Finding where a record starts, from anywhere in a plain file.
//!
//! A header's checksum is not proof enough, since a payload may itself hold TFRecord frames. But
//! those end with their payload, while the file's own frames go on.

use std::collections::HashSet;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use super::frame::{HEADER, frame_len, next_header};

/// A run of frames is the file's own once it is this long, and four times the file's first frame.
const CONVINCING: u64 = 1 << 20;
const WINDOW: u64 = 64 << 10;

/// The first offset from `offset` on at which a record starts, in a file of `len` bytes, or `len`.
///
/// It depends on the file's content alone, so readers that each take the records between two
/// boundaries get every record once. It passes over the records just before any damage.
///
/// ```
/// use feedrace::{Compression, RecordWriter};
///
/// let mut file = Vec::new();
/// let mut writer = RecordWriter::new(&mut file, Compression::None);
/// ["one", "two"].into_iter().try_for_each(|record| writer.write(record))?;
/// writer.finish()?;
/// assert_eq!(feedrace_io::record_boundary(std::io::Cursor::new(file), 5, 38)?, 19);
/// # feedrace::Result::<()>::Ok(())
/// ```
pub fn record_boundary(file: impl Read + Seek, offset: u64, len: u64) -> io::Result<u64> {
    if offset == 0 || offset >= len {
        return Ok(offset.min(len));
    }
    let mut file = Search { file: BufReader::new(file), len, dead_ends: HashSet::new() };
    let enough = file.frame_at(0)?.unwrap_or(0).saturating_mul(4).max(CONVINCING);
    let mut window = Vec::new();
    for start in (offset..len).step_by(WINDOW as usize) {
        window.clear();
        file.file.seek(SeekFrom::Start(start))?;
        file.file.by_ref().take(WINDOW + HEADER as u64 - 1).read_to_end(&mut window)?;
        let mut passed = 0;
        while let Some((found, _)) = next_header(&window[passed..]) {
            let candidate = start + (passed + found) as u64;
            if file.runs_on(candidate, enough)? {
                return Ok(candidate);
            }
            passed += found + 1;
        }
    }
    Ok(len)
}

struct Search<R> {
    file: BufReader<R>,
    len: u64,
    /// Headers whose run has been seen to break, so that no run is walked twice.
    dead_ends: HashSet<u64>,
}

impl<R: Read + Seek> Search<R> {
    /// Whether frames follow each other from `start`, for `enough` bytes or to the file's end.
    fn runs_on(&mut self, start: u64, enough: u64) -> io::Result<bool> {
        let mut at = start;
        while at != self.len {
            let is_new = self.dead_ends.insert(at);
            match self.frame_at(at)?.filter(|_| is_new) {
                None => return Ok(false),
                Some(_) if at - start >= enough => break,
                Some(frame) => at = at.saturating_add(frame),
            }
        }
        Ok(true)
    }

    fn frame_at(&mut self, offset: u64) -> io::Result<Option<u64>> {
        if offset.saturating_add(HEADER as u64) > self.len {
            return Ok(None);
        }
        let (mut header, now) = ([0; HEADER], self.file.stream_position()?);
        self.file.seek_relative(offset.wrapping_sub(now) as i64)?;
        self.file.read_exact(&mut header)?;
        Ok(frame_len(&header))
    }
}
