//! Runs of records, which are the unit of work on the pool.

use std::sync::Arc;
use std::task::{Context, Poll, ready};

use feedrace_io::{Packer, Unpacker};
use feedrace_ops::{Bytes, Error, ErrorKind, Result};
use feedrace_pipeline::Dataset;
use feedrace_pipeline::stage::{Chunk, Cursor, Input, Origin, Pass, Plan, Polled, Position};

use super::Meter;

/// The bytes that a frame adds to its payload.
pub(crate) const FRAMING: usize = 16;

/// Consecutive records, and the place of each.
pub(crate) struct Block {
    pub(crate) records: Vec<Bytes>,
    places: Places,
}

enum Places {
    Read(Pass, Vec<Origin>),
    Made { file: Arc<str>, numbers: Vec<u64>, set: fn(Error, u64) -> Error },
}

impl Block {
    /// Gives an error the place of the record at `index`.
    pub(crate) fn locate(&self, error: Error, index: usize) -> Error {
        match &self.places {
            Places::Read(pass, origins) => pass.locate(error, &origins[index]),
            Places::Made { file, numbers, set } => set(error.in_file(file), numbers[index]),
        }
    }

    /// The bytes that the records take in a plain file.
    pub(crate) fn framed_size(&self) -> u64 {
        self.records.iter().map(|record| (record.len() + FRAMING) as u64).sum()
    }

    /// Unpacks each record and visits it, up to the first fault.
    #[inline]
    pub(crate) fn unpack(&self, mut visit: impl FnMut(&mut Unpacker) -> Result<()>) -> Result<()> {
        let mut unpacker = Unpacker::default();
        self.records.iter().enumerate().try_for_each(|(index, record)| {
            let visited = unpacker.unpack(record).map_err(point_to_raw);
            visited.and_then(|()| visit(&mut unpacker)).map_err(|error| self.locate(error, index))
        })
    }
}

pub(crate) fn point_to_raw(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Malformed => Error::new(
            ErrorKind::Malformed,
            format_args!("{}; `cat --raw` prints payloads of any kind", error.message()),
        ),
        _ => error,
    }
}

/// Makes a block of records from another format.
#[derive(Default)]
pub(crate) struct BlockBuilder {
    pub(crate) packer: Packer,
    bytes: Vec<u8>,
    ends: Vec<usize>,
    numbers: Vec<u64>,
}

impl BlockBuilder {
    /// Ends the packer's record, which came from the line or row with this number.
    pub(crate) fn end_record(&mut self, number: u64) {
        self.packer.finish(&mut self.bytes);
        self.ends.push(self.bytes.len());
        self.numbers.push(number);
    }

    /// `set` puts a record's number into an error.
    pub(crate) fn build(self, file: Arc<str>, set: fn(Error, u64) -> Error) -> Block {
        let (bytes, mut start) = (Bytes::from(self.bytes), 0);
        let record = |end| bytes.slice(std::mem::replace(&mut start, end)..end);
        let records = self.ends.into_iter().map(record).collect();
        Block { records, places: Places::Made { file, numbers: self.numbers, set } }
    }
}

/// Makes a block of whatever records are ready, so that a slow pipe holds none back.
pub(super) fn group(records: Dataset<Bytes>, meter: Meter) -> Dataset<Block> {
    records.then("blocks", |records| Group { records, meter })
}

struct Group {
    records: Dataset<Bytes>,
    meter: Meter,
}

struct Grouping {
    input: Input<Bytes>,
    meter: Meter,
    pass: Pass,
}

impl Plan<Block> for Group {
    fn open(&self, pass: &Pass, _: &mut Position) -> Result<Box<dyn Cursor<Block>>> {
        let input = self.records.open(pass, Position::default());
        Ok(Box::new(Grouping { input, meter: self.meter.clone(), pass: pass.clone() }))
    }
}

impl Cursor<Block> for Grouping {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<Block> {
        if !ready!(self.input.poll_ready(cx, if want == 0 { 0 } else { usize::MAX }))? {
            return Poll::Ready(Ok(None));
        }
        let ready = self.input.buffered();
        let (mut records, mut origins) = (Vec::with_capacity(ready), Vec::with_capacity(ready));
        let mut fault = None;
        while fault.is_none()
            && let Some((record, origin)) = self.input.pop()
        {
            match record {
                Ok(record) => records.push(record),
                Err(error) => fault = Some(Err(error)),
            }
            origins.push(origin);
        }
        let block = Block { records, places: Places::Read(self.pass.clone(), origins) };
        self.meter.add(block.framed_size());
        Poll::Ready(Ok(Some(Chunk::from_iter([Ok(block)].into_iter().chain(fault)))))
    }
}
