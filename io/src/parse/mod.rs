//! Parses Example and SequenceExample records straight into tensors.
//!
//! Records are taken a tile at a time, in two passes. [`scan`] walks each record's map and notes
//! where the last value of each wanted key lies. Then each output's column decodes its own keys
//! for the whole tile, in a tight loop that knows its dtype and kind.
//!
//! That path stops at a fault without knowing whose it is. Records are then parsed one by one,
//! so that a batch and a single record report the same error.

mod columns;
mod keys;
mod scan;
mod storable;
mod stored;

use std::fmt;

use bytes::Bytes;
use feedrace_ops::{Error, ErrorKind, Features, Result, Stacking, ensure};
use smol_str::SmolStr;

pub(crate) use scan::for_each_entry;
pub use storable::Storable;
pub(crate) use stored::Stored;

use self::columns::{Batch, Column};
use self::keys::Keys;
use self::scan::{CONTEXT, FEATURE_LISTS, Span, Tile};
use crate::spec::Outputs;
use crate::{MAX_RECORD_BYTES, Spec};

/// A tile should stay in the first-level cache between the two passes, beside the next one.
const TILE_BYTES: usize = 12 << 10;

/// A compiled [`Spec`], with the scratch memory to parse on one thread.
///
/// `Dataset::parse` runs one on every core.
///
/// ```
/// use feedrace::prelude::*;
///
/// let mut parser = Parser::new(&Spec::new().ragged::<i64>("ids", []))?;
/// let records = [vec![1, 2], vec![3]].map(|ids| Example::new().with("ids", ids).to_bytes());
///
/// assert_eq!(parser.parse(&records[0])?.dense::<i64>("ids")?.as_slice(), [1, 2]);
/// let batch = parser.parse_batch(&records)?;
/// assert_eq!(batch.ragged::<i64>("ids")?.row_splits(), [0, 2, 3]);
/// # Result::<()>::Ok(())
/// ```
pub struct Parser {
    context: Part,
    feature_lists: Option<Part>,
}

impl Parser {
    /// Checks and compiles a spec.
    pub fn new(spec: &Spec) -> Result<Self> {
        spec.check()?;
        let lists = spec.feature_lists.as_ref().map(|lists| Part::new(FEATURE_LISTS, lists));
        Ok(Self { context: Part::new(CONTEXT, &spec.features)?, feature_lists: lists.transpose()? })
    }

    /// Parses one record into tensors with no batch dimension.
    pub fn parse(&mut self, record: &Bytes) -> Result<Features> {
        let records = std::slice::from_ref(record);
        if self.feature_lists.is_none()
            && let Ok(features) = self.context.alone(record)
        {
            return Ok(features);
        }
        self.run(records, false).map_err(|error| self.damage(records).unwrap_or(error))
    }

    /// Parses records into tensors whose first dimension counts them.
    ///
    /// # Errors
    ///
    /// That of the first bad record, with its index as [`Error::record`].
    pub fn parse_batch(&mut self, records: &[Bytes]) -> Result<Features> {
        self.run(records, true).map_err(|error| match self.faults(records).next() {
            Some((index, fault)) => fault.at_record(index as u64),
            None => error,
        })
    }

    /// Parses a batch of `rows` records and at most `bytes` bytes, whose runs come one at a time.
    /// Gives `None` if a run or a record is bad.
    #[doc(hidden)]
    pub fn parse_runs(
        &mut self,
        (rows, bytes): (usize, usize),
        mut runs: impl Iterator<Item = Result<Vec<Bytes>>>,
    ) -> Option<Features> {
        let batch = Batch { rows, bytes, batched: true };
        self.begin(batch).ok()?;
        runs.try_for_each(|run| self.append(&run?, batch)).ok()?;
        self.finish(batch).ok()
    }

    /// The index and the error of each record that does not parse.
    pub fn faults(&mut self, records: &[Bytes]) -> impl Iterator<Item = (usize, Error)> {
        // Good records are cleared much faster together than alone.
        const GROUP: usize = 16;
        records.chunks(GROUP).enumerate().flat_map(|(number, group)| {
            let suspects = if self.run(group, true).is_ok() { &[] } else { group };
            let fault = |(index, record)| Some((index, self.parse(record).err()?));
            (number * GROUP..).zip(suspects).filter_map(fault).collect::<Vec<_>>()
        })
    }

    fn parts(&mut self) -> impl Iterator<Item = &mut Part> {
        std::iter::once(&mut self.context).chain(&mut self.feature_lists)
    }

    fn run(&mut self, records: &[Bytes], batched: bool) -> Result<Features> {
        let batch =
            Batch { rows: records.len(), bytes: records.iter().map(Bytes::len).sum(), batched };
        self.begin(batch)?;
        self.append(records, batch)?;
        self.finish(batch)
    }

    fn begin(&mut self, batch: Batch) -> Result<()> {
        self.parts().try_for_each(|part| part.begin(batch))
    }

    /// Takes the next few records of a batch.
    #[inline]
    fn append(&mut self, records: &[Bytes], batch: Batch) -> Result<()> {
        if batch.bytes > MAX_RECORD_BYTES {
            records.iter().try_for_each(check_size)?;
        }
        // Every column is called once a tile, so a wide spec needs several rows to pay for that.
        let fewest_rows = (self.context.outputs.len() / 16).clamp(1, 16);
        let tile_rows = (TILE_BYTES * batch.rows / batch.bytes.max(1)).clamp(fewest_rows, 64);
        let mut upcoming = records;
        for tile in records.chunks(tile_rows) {
            upcoming = &upcoming[tile.len()..];
            self.context.append(tile, upcoming)?;
            self.feature_lists.iter_mut().try_for_each(|lists| lists.append(tile, &[]))?;
        }
        Ok(())
    }

    #[inline]
    fn finish(&mut self, batch: Batch) -> Result<Features> {
        let context = self.context.finish(batch)?;
        let Some(lists) = &mut self.feature_lists else { return Ok(context) };
        let lengths = lists.lengths(batch);
        let groups = Features::with_capacity(3).with("context", context).with("lengths", lengths);
        Ok(groups.with("sequence", lists.finish(batch)?))
    }

    /// Invalid protobuf in anything that the spec reads, which outranks every other fault.
    fn damage(&mut self, record: &[Bytes]) -> Option<Error> {
        check_size(&record[0]).ok()?;
        self.parts().find_map(|part| part.check_encoding(record).err())
    }
}

impl fmt::Debug for Parser {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Parser").finish_non_exhaustive()
    }
}

/// Spans count in 31 bits.
fn check_size(record: &Bytes) -> Result<()> {
    let len = record.len();
    ensure!(len <= MAX_RECORD_BYTES, Limit, "{len} bytes are more than protobuf allows a message");
    Ok(())
}

/// The outputs that read one of a record's two maps.
struct Part {
    field: u8,
    keys: Keys,
    outputs: Vec<Output>,
    spans: Vec<Span>,
}

struct Output {
    name: SmolStr,
    column: Box<dyn Column>,
}

impl Output {
    #[inline]
    fn blame(&self, error: Error) -> Error {
        // Damage is the record's fault, wherever it happens to show.
        if error.kind() == ErrorKind::Malformed { error } else { error.in_feature(&self.name) }
    }
}

impl Part {
    fn new(field: u8, outputs: &Outputs) -> Result<Self> {
        let mut keys = keys::Builder::default();
        let compile = |(name, spec): (&String, _)| {
            let column = columns::compile(name, spec, field == FEATURE_LISTS, &mut keys)?;
            Ok(Output { name: name.into(), column })
        };
        let outputs = outputs.iter().map(compile).collect::<Result<_>>()?;
        Ok(Self { field, keys: keys.build(), outputs, spans: Vec::new() })
    }

    fn begin(&mut self, batch: Batch) -> Result<()> {
        let begin = |output: &mut Output| output.column.begin(batch).map_err(|e| output.blame(e));
        self.outputs.iter_mut().try_for_each(begin)
    }

    fn append(&mut self, records: &[Bytes], upcoming: &[Bytes]) -> Result<()> {
        let tile = Tile::scan(records, upcoming, self.field, &self.keys, &mut self.spans)?;
        let append = |output: &mut Output| output.column.append(&tile).map_err(|e| output.blame(e));
        self.outputs.iter_mut().try_for_each(append)
    }

    fn lengths(&self, batch: Batch) -> Features {
        let mut lengths = Features::with_capacity(self.outputs.len());
        for Output { name, column } in &self.outputs {
            if let Some(steps) = column.lengths(batch) {
                lengths.insert(name.clone(), steps, Stacking::Equal);
            }
        }
        lengths
    }

    fn finish(&mut self, batch: Batch) -> Result<Features> {
        let mut features = Features::with_capacity(self.outputs.len() + 1);
        for output in &mut self.outputs {
            let (tensor, stacking) = output.column.finish(batch).map_err(|e| output.blame(e))?;
            features.push_last(output.name.clone(), tensor, stacking);
        }
        Ok(features)
    }

    /// A faster way for one record. Of several faults, it may not find the one that a batch does.
    fn alone(&mut self, record: &Bytes) -> Result<Features> {
        check_size(record)?;
        let records = std::slice::from_ref(record);
        let tile = Tile::scan(records, &[], self.field, &self.keys, &mut self.spans)?;
        let mut features = Features::with_capacity(self.outputs.len() + 1);
        for Output { name, column } in &mut self.outputs {
            column.alone(&tile, name, &mut features)?;
        }
        Ok(features)
    }

    fn check_encoding(&mut self, records: &[Bytes]) -> Result<()> {
        let tile = Tile::scan(records, &[], self.field, &self.keys, &mut self.spans)?;
        (0..self.keys.len()).flat_map(|slot| tile.column(slot)).try_for_each(|stored| {
            match self.field {
                FEATURE_LISTS => stored.for_each_step(|step| step.dtype().map(drop)).map(drop),
                _ => stored.dtype().map(drop),
            }
        })
    }
}
