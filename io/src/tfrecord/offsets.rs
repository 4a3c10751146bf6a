//! Where the records of a file are, in memory and in DALI's index format.

use std::io::{self, BufRead, BufWriter, Read, Write};
use std::ops::Range;

use feedrace_ops::simd::prefetch_shared;
use feedrace_ops::{Result, ensure, error};

use super::frame::{FOOTER, HEADER, MAX_RECORD_BYTES};

/// The suffix that an index beside its file has, after the file's whole name.
pub const INDEX_SUFFIX: &str = "idx";

/// As many as make a group one cache line.
const GROUP_LEN: usize = 28;
/// Stands for a length that is among the large ones.
const LARGE: u16 = u16::MAX;
const LONGEST_LINE: u64 = 256;

/// The frames of a plain file, which follow each other from its start.
///
/// ```
/// use feedrace_io::Offsets;
///
/// let offsets = Offsets::read("0 20\n20 100000\n".as_bytes())?;
/// assert_eq!((offsets.len(), offsets.frame(1)), (2, 20..100_020));
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Offsets {
    groups: Vec<Group>,
    /// The lengths that need more than 16 bits, by record.
    large: Vec<(u64, u64)>,
    len: u64,
    end: u64,
}

#[derive(Clone, Debug)]
#[repr(align(64))]
struct Group {
    start: u64,
    lengths: [u16; GROUP_LEN],
}

impl Offsets {
    /// The number of frames.
    #[expect(clippy::len_without_is_empty, reason = "no caller asks")]
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Where the last frame ends.
    pub fn end(&self) -> u64 {
        self.end
    }

    /// Adds the frame that runs from the last one to `end`.
    #[inline]
    pub fn push_end(&mut self, end: u64) {
        let (length, (group, place)) = (end.saturating_sub(self.end), split(self.len));
        if place == 0 {
            self.groups.push(Group { start: self.end, lengths: [0; GROUP_LEN] });
        }
        self.groups[group].lengths[place] = length.min(LARGE.into()) as u16;
        if length >= LARGE.into() {
            self.large.push((self.len, length));
        }
        (self.len, self.end) = (self.len + 1, self.end + length);
    }

    /// The bytes of a record's frame.
    ///
    /// # Panics
    ///
    /// If there is no such record.
    #[inline]
    pub fn frame(&self, record: u64) -> Range<u64> {
        assert!(record < self.len, "there is no record {record}");
        let (group, place) = split(record);
        let Group { start, lengths } = &self.groups[group];
        // A masked sum of the whole group has no branch, and is done in a few vector steps.
        let masked = (0..)
            .zip(lengths)
            .map(|(at, &length)| if at < place as u16 { length.into() } else { 0 });
        let start = start + u64::from(masked.sum::<u32>());
        let large_from = |record| self.large.partition_point(|&(number, _)| number < record);
        let large = &self.large[large_from(record - place as u64)..large_from(record + 1)];
        large.iter().fold(start..start + u64::from(lengths[place]), |frame, &(number, length)| {
            let excess = length - u64::from(LARGE);
            frame.start + if number < record { excess } else { 0 }..frame.end + excess
        })
    }

    /// Starts to fetch what [`frame`](Self::frame) will need.
    #[inline]
    pub fn prefetch(&self, record: u64) {
        self.groups.get(split(record).0).into_iter().for_each(|group| prefetch_shared(group, 1));
    }

    /// Reads an index: for each frame, a line with its offset and its size.
    pub fn read(mut text: impl BufRead) -> Result<Self> {
        let (mut offsets, mut line) = (Self::default(), Vec::new());
        for number in 1.. {
            line.clear();
            if text.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? == 0 {
                break;
            }
            let pushed =
                offsets.push_line(String::from_utf8_lossy(&line).trim_start_matches('\u{feff}'));
            pushed.map_err(|error| error.context(format_args!("line {number}")))?;
        }
        Ok(offsets)
    }

    fn push_line(&mut self, line: &str) -> Result<()> {
        let mut numbers = line.split_ascii_whitespace().map(str::parse::<u64>);
        let (offset, size) = match (numbers.next(), numbers.next(), numbers.next()) {
            (None, ..) => return Ok(()),
            (Some(Ok(offset)), Some(Ok(size)), None) => (offset, size),
            _ => return Err(error!(Malformed, "expected a record's offset and size")),
        };
        let (end, overhead) = (self.end, (HEADER + FOOTER) as u64);
        ensure!(
            offset == end,
            Malformed,
            "expected offset {end}, where the last record ends, found {offset}"
        );
        let is_possible = (overhead..=overhead + MAX_RECORD_BYTES as u64).contains(&size);
        ensure!(is_possible, Malformed, "no record has a size of {size}");
        self.push_end(offset + size);
        Ok(())
    }

    /// Writes what [`read`](Self::read) reads.
    pub fn write(&self, output: impl Write) -> io::Result<()> {
        let mut output = BufWriter::new(output);
        for frame in (0..self.len).map(|record| self.frame(record)) {
            writeln!(output, "{} {}", frame.start, frame.end - frame.start)?;
        }
        output.flush()
    }
}

/// A record's group, and its place there.
#[inline]
fn split(record: u64) -> (usize, usize) {
    ((record / GROUP_LEN as u64) as usize, (record % GROUP_LEN as u64) as usize)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(100))]

        #[test]
        fn frames_of_any_size_come_back(sizes in vec(prop_oneof![16..99_u64, 65_533..65_538_u64], 0..90)) {
            let mut offsets = Offsets::default();
            sizes.iter().for_each(|size| offsets.push_end(offsets.end() + size));
            let mut text = Vec::new();
            offsets.write(&mut text).unwrap();
            let (read, mut start) = (Offsets::read(text.as_slice()).unwrap(), 0);
            prop_assert_eq!(read.len(), sizes.len() as u64);
            for (record, size) in (0..).zip(sizes) {
                prop_assert_eq!(read.frame(record), start..start + size);
                start += size;
            }
        }
    }
}
