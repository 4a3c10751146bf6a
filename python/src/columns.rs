//! Examples as columns, with no spec: what a table needs.

use feedrace::{Buffer, Bytes, DType, Dense, Element, Features, Ragged, Result, Tensor};
use feedrace_io::{List, ListBuffers, Unpacker};
use feedrace_ops::{ensure, error};

/// A group for each key, with its `values` as ragged rows, and whether each record `has` the key.
///
/// A key that has no value in any record has no `values`.
pub(crate) fn of(records: &[Bytes]) -> Result<Features> {
    let (mut unpacker, mut columns) = (Unpacker::default(), Vec::new());
    let size = records.iter().map(Bytes::len).sum();
    for (row, record) in records.iter().enumerate() {
        let mut add = || {
            unpacker.unpack(record)?;
            unpacker.entries().try_for_each(|entry| {
                if entry.number() == columns.len() {
                    columns.push(Column::new(entry.name(), records.len()));
                }
                let added = match entry.is_feature_list() {
                    true => Err(error!(WrongType, "give features to read a SequenceExample")),
                    false => columns[entry.number()].add(row, entry.list(), size),
                };
                added.map_err(|error| error.in_feature(entry.name()))
            })
        };
        add().map_err(|error| error.context(format_args!("record {row} of the batch")))?;
    }
    columns.into_iter().try_fold(Features::new(), |table, column| column.join(table))
}

struct Column {
    name: String,
    /// An empty list does not show its writer's intent, so the first with values decides this.
    dtype: Option<DType>,
    values: ListBuffers,
    lengths: Vec<i64>,
    has: Vec<bool>,
}

impl Column {
    fn new(name: &str, rows: usize) -> Self {
        let (lengths, has) = (vec![0; rows], vec![false; rows]);
        Self { name: name.into(), dtype: None, values: ListBuffers::default(), lengths, has }
    }

    /// `size` is that of all records, which cannot have more values than bytes.
    #[inline]
    fn add(&mut self, row: usize, list: List<'_>, size: usize) -> Result<()> {
        (self.has[row], self.lengths[row]) = (true, list.len() as i64);
        let Some(found) = list.dtype().filter(|_| !list.is_empty()) else { return Ok(()) };
        if let Some(earlier) = self.dtype.replace(found) {
            ensure!(earlier == found, WrongType, "here {found} values follow {earlier} ones");
        } else {
            let likely = list.len().saturating_mul(self.has.len() - row).min(size);
            match list {
                List::Ints(_) => self.values.ints = Buffer::with_capacity(likely),
                List::Floats(_) => self.values.floats = Buffer::with_capacity(likely),
                _ => {}
            }
        }
        self.values.append(list);
        Ok(())
    }

    fn join(self, table: Features) -> Result<Features> {
        let Self { name, dtype, values: ListBuffers { ints, floats, strings }, lengths, has } =
            self;
        let column = Features::new().with("has", Dense::<bool>::vector(has));
        let rows = match dtype {
            None => return Ok(table.with(name, column)),
            Some(DType::Int64) => rows::<i64>(ints, &lengths),
            Some(DType::Float32) => rows::<f32>(floats, &lengths),
            Some(_) => rows::<Bytes>(strings, &lengths),
        };
        Ok(table.with(name, column.with("values", rows?)))
    }
}

fn rows<T: Element>(values: T::Values, lengths: &[i64]) -> Result<Tensor> {
    Ok(Ragged::from_row_lengths(Dense::<T>::vector(values), lengths)?.into())
}
