//! From the bytes of a file, however they arrive, to its frames.

use std::mem::take;

use bytes::{Buf, Bytes};
use feedrace_ops::{Error, error};

use super::framer::Framer;
use super::inflate::Inflater;
use super::lines::LineFramer;
use super::{Address, Compression, Frames};

/// Turns the bytes of a TFRecord stream into records. It does no I/O.
///
/// ```
/// use feedrace::io::Decoder;
/// use feedrace::{Bytes, Compression, RecordWriter};
///
/// let mut file = Vec::new();
/// let mut writer = RecordWriter::new(&mut file, Compression::Gzip);
/// writer.write("a record")?;
/// writer.finish()?;
///
/// let mut decoder = Decoder::new(None);
/// decoder.feed(Bytes::from(file));
/// decoder.end_input();
/// let mut records = Vec::new();
/// while !decoder.is_done() {
///     decoder.decode().for_each(None, |_, record| records.push(record.unwrap()));
/// }
/// assert_eq!(records, ["a record"]);
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Debug, Default)]
pub struct Decoder {
    mode: Mode,
    framer: Framer,
    /// Takes the framer's place in a text.
    lines: Option<LineFramer>,
    input: Bytes,
    /// Set once no more input will come, to the fault that stopped it if there was one.
    input_end: Option<Result<(), Error>>,
    /// Bytes of plain data to pass over before the first record.
    to_skip: u64,
    is_done: bool,
}

#[derive(Debug, Default)]
enum Mode {
    #[default]
    Unknown,
    Plain,
    Compressed(Inflater),
}

impl From<Compression> for Mode {
    fn from(compression: Compression) -> Self {
        match compression {
            Compression::None => Self::Plain,
            _ => Self::Compressed(Inflater::new(compression)),
        }
    }
}

impl Decoder {
    /// Decodes a stream from its start. With no `compression`, the content tells it.
    pub fn new(compression: Option<Compression>) -> Self {
        Self::skipping_to(Address::default(), compression)
    }

    /// As [`new`](Self::new), passing over the records before `start`.
    pub fn skipping_to(start: Address, compression: Option<Compression>) -> Self {
        let mode = compression.map_or(Mode::Unknown, Mode::from);
        Self { mode, framer: Framer::new(start, None), to_skip: start.offset, ..Self::default() }
    }

    /// Decodes an uncompressed file of `len` bytes, which is fed from `start` on.
    pub fn plain_file(start: Address, len: u64) -> Self {
        Self { mode: Mode::Plain, framer: Framer::new(start, Some(len)), ..Self::default() }
    }

    /// Takes the stream for text, whose records are its lines.
    #[must_use]
    pub fn of_lines(self) -> Self {
        Self { lines: Some(LineFramer::new(self.framer.next())), ..self }
    }

    /// Whether [`decode`](Self::decode) can do nothing until more is fed or the input ends.
    pub fn needs_input(&self) -> bool {
        self.input_end.is_none() && !self.is_done && self.is_drained()
    }

    /// The address of the next record.
    #[doc(hidden)]
    pub fn address(&self) -> Address {
        self.framer.next()
    }

    /// The stream's compression, which is none until it is known.
    pub fn compression(&self) -> Compression {
        if let Mode::Compressed(inflater) = &self.mode {
            inflater.compression
        } else {
            Compression::None
        }
    }

    /// Whether the stream has ended, at its end or at a fault.
    pub fn is_done(&self) -> bool {
        self.is_done
    }

    /// Hands over the next bytes of the stream.
    pub fn feed(&mut self, bytes: Bytes) {
        self.input = match self.input.is_empty() {
            true => bytes,
            false => [take(&mut self.input), bytes].concat().into(),
        };
    }

    /// Says that all of the stream has been fed.
    pub fn end_input(&mut self) {
        self.input_end.get_or_insert(Ok(()));
    }

    /// Says that the rest cannot be read. `error` follows the records fed so far.
    pub fn fail_input(&mut self, error: Error) {
        self.input_end.get_or_insert(Err(error));
    }

    /// Decodes up to one block, which may hold no whole record.
    pub fn decode(&mut self) -> Frames {
        if self.is_done {
            return Frames::default();
        }
        if matches!(self.mode, Mode::Unknown) && !self.needs_input() {
            let detect = if self.lines.is_some() {
                Compression::detect_in_text
            } else {
                Compression::detect
            };
            self.mode = detect(&self.input).into();
        }
        let (mut block, inflate_fault) = match &mut self.mode {
            Mode::Unknown => (Bytes::new(), None),
            Mode::Plain => (take(&mut self.input), None),
            Mode::Compressed(inflater) => inflater.inflate(&mut self.input),
        };
        let skipped = self.to_skip.min(block.len() as u64);
        block.advance(skipped as usize);
        self.to_skip -= skipped;

        let mut frames = match &mut self.lines {
            Some(lines) => lines.push(block),
            None => self.framer.push(block),
        };
        frames.fault = frames.fault.or(inflate_fault);
        if frames.fault.is_none()
            && self.is_drained()
            && let Some(end) = self.input_end.take()
        {
            frames.fault = end.err().or_else(|| self.fault_at_end());
            if let (Some(lines), None) = (&mut self.lines, &frames.fault) {
                lines.finish(&mut frames);
            }
            self.is_done = true;
        }
        self.is_done |= frames.fault.is_some();
        frames
    }

    fn is_drained(&self) -> bool {
        match &self.mode {
            Mode::Unknown => self.input.len() < Compression::HEAD_LEN,
            Mode::Plain => self.input.is_empty(),
            Mode::Compressed(inflater) => self.input.is_empty() && !inflater.has_more(),
        }
    }

    fn fault_at_end(&self) -> Option<Error> {
        let cut_stream = match &self.mode {
            Mode::Compressed(inflater) => inflater.end(),
            _ => None,
        };
        let missed_start = || error!(Truncated, "the file ends before the record to start from");
        cut_stream.or_else(|| self.framer.end()).or_else(|| (self.to_skip > 0).then(missed_start))
    }
}

#[cfg(test)]
mod tests {
    use feedrace_ops::ErrorKind;
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::super::frame::header;
    use super::*;
    use crate::{MAX_RECORD_BYTES, RecordWriter};

    type Outcome = Vec<(Address, Result<Bytes, ErrorKind>)>;

    fn decode(mut decoder: Decoder, mut blocks: impl Iterator<Item = Bytes>) -> Outcome {
        let mut outcome = Vec::new();
        while !decoder.is_done() {
            if decoder.needs_input() {
                match blocks.next() {
                    Some(block) => decoder.feed(block),
                    None => decoder.end_input(),
                }
            }
            let frames = decoder.decode();
            frames.for_each(None, |at, record| outcome.push((at, record.map_err(|e| e.kind()))));
        }
        outcome
    }

    fn blocks(file: &[u8], size: usize) -> impl Iterator<Item = Bytes> {
        file.chunks(size).map(Bytes::copy_from_slice)
    }

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn block_sizes_change_nothing(
            records in vec(vec(any::<u8>(), 0..80), 1..8),
            compression in prop::sample::select(vec![Compression::None, Compression::Gzip, Compression::Zlib]),
            size in 1..50_usize,
            cut in any::<prop::sample::Index>(),
        ) {
            let mut file = Vec::new();
            let mut writer = RecordWriter::new(&mut file, compression);
            records.iter().for_each(|record| writer.write(record).unwrap());
            writer.finish().unwrap();

            let whole = decode(Decoder::new(None), blocks(&file, size));
            let payloads: Vec<_> = whole.iter().map(|(_, record)| record.clone().unwrap()).collect();
            prop_assert_eq!(payloads, records);

            let middle = cut.index(whole.len());
            let resumed = decode(Decoder::skipping_to(whole[middle].0, None), blocks(&file, size));
            prop_assert_eq!(&resumed, &whole[middle..]);

            let cut = &file[..cut.index(file.len())];
            let at_once = decode(Decoder::new(None), blocks(cut, usize::MAX));
            prop_assert_eq!(decode(Decoder::new(None), blocks(cut, size)), at_once);
        }
    }

    #[test]
    fn a_length_over_the_limit_is_a_cut_unless_its_bytes_exist() {
        let length = MAX_RECORD_BYTES as u64 + 1;
        let start = || std::iter::once(Bytes::copy_from_slice(&header(length)));
        let zeros = |blocks| std::iter::repeat_n(Bytes::from(vec![0; 1 << 20]), blocks);
        let fault = |outcome: Outcome| outcome[0].1.clone().unwrap_err();
        let file = |len| Decoder::plain_file(Address::default(), len);

        assert_eq!(fault(decode(file(length), start())), ErrorKind::Truncated);
        assert_eq!(fault(decode(file(length + 16), start())), ErrorKind::Limit);
        let piped = |blocks| fault(decode(Decoder::new(None), start().chain(zeros(blocks))));
        assert_eq!(piped(2048), ErrorKind::Truncated);
        assert_eq!(piped(2049), ErrorKind::Limit);
    }
}
