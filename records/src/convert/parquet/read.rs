//! From Parquet to records.

use std::fs::File;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::DataType;
use feedrace_io::{List, ListBuffers, Packer};
use feedrace_ops::{Error, Result, ensure, error};
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::RowGroupMetaData;

use super::invalid;
use super::leaf::Leaf;
use crate::convert::reader::Results;
use crate::convert::typing::Stated;
use crate::source::{Block, BlockBuilder, Input, Meter};

const BATCH_BYTES: i64 = 512 << 10;
/// A dictionary can hide how large the rows are, so their number is bounded too.
const MOST_ROWS: i64 = 1024;

/// Some rows of one file.
pub(crate) struct Piece {
    batch: RecordBatch,
    file: Arc<str>,
    first_row: u64,
}

pub(crate) fn pieces(input: &Input, meter: &Meter) -> Result<Results<'static, Piece>> {
    let file = File::open(input.path()).map_err(|error| input.blame(error))?;
    // Without the writer's Arrow schema, each kind of column comes in just one representation.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let builder = guarded(|| ParquetRecordBatchReaderBuilder::try_new_with_options(file, options));
    let builder = builder.map_err(|error| input.blame(error))?;
    let row_bytes = builder.metadata().row_groups().iter().map(row_bytes).max().unwrap_or(0);
    let rows = builder.metadata().file_metadata().num_rows().max(1) as u64;
    let builder =
        builder.with_batch_size((BATCH_BYTES / row_bytes.max(1)).clamp(1, MOST_ROWS) as usize);
    let mut batches = guarded(|| builder.build()).map_err(|error| input.blame(error))?;

    let (size, input, meter, mut next_row) =
        (input.size().unwrap_or(0), input.clone(), meter.clone(), 0);
    Ok(Box::new(std::iter::from_fn(move || {
        let batch = guarded(|| batches.next().transpose()).transpose()?;
        let first_row = next_row;
        Some(batch.map_err(|error| input.blame(error).at_record(first_row)).map(|batch| {
            next_row += batch.num_rows() as u64;
            meter.add((size as f64 * batch.num_rows() as f64 / rows as f64) as u64);
            Piece { batch, file: input.name.clone(), first_row }
        }))
    })))
}

/// The Parquet decoder can panic on a damaged file.
fn guarded<T, E: std::fmt::Display>(read: impl FnOnce() -> Result<T, E>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(read));
    outcome.map_err(|_| invalid("the Parquet file is corrupt"))?.map_err(invalid)
}

/// Roughly what a row takes once it is decoded.
fn row_bytes(group: &RowGroupMetaData) -> i64 {
    let decoded = group.columns().iter().map(|column| {
        let strings = column.unencoded_byte_array_data_bytes().unwrap_or(0);
        column.uncompressed_size().max(column.num_values().saturating_mul(8)).max(strings)
    });
    decoded.fold(0, i64::saturating_add) / group.num_rows().max(1)
}

impl Piece {
    pub(crate) fn encode(self, stated: &Stated) -> Result<Block> {
        let mut columns = Vec::new();
        for (field, array) in self.batch.schema().fields().iter().zip(self.batch.columns()) {
            let flattened = flatten(field.name(), array, None, &[], stated, &mut columns);
            flattened.map_err(|error| error.in_file(&self.file))?;
        }
        let mut seen = foldhash::HashSet::default();
        if let Some(twice) = columns.iter().find(|column| !seen.insert(&column.name)) {
            return Err(invalid("two columns have this name")
                .in_feature(&twice.name)
                .in_file(&self.file));
        }
        let (mut block, mut buffers) = (BlockBuilder::default(), ListBuffers::default());
        for (row, number) in (0..self.batch.num_rows()).zip(self.first_row..) {
            for column in &columns {
                let packed = column.pack(row, &mut buffers, &mut block.packer);
                packed.map_err(|error| {
                    error.in_feature(&column.name).at_record(number).in_file(&self.file)
                })?;
            }
            block.end_record(number);
        }
        Ok(block.build(self.file, Error::at_record))
    }
}

/// Values, in up to two levels of lists.
struct Column {
    name: String,
    levels: Vec<Level>,
    leaf: Leaf,
    nulls: Option<NullBuffer>,
}

#[derive(Clone)]
struct Level {
    offsets: OffsetBuffer<i32>,
    nulls: Option<NullBuffer>,
}

impl Level {
    fn items(&self, index: usize) -> Option<Range<usize>> {
        let items = self.offsets[index] as usize..self.offsets[index + 1] as usize;
        is_valid(&self.nulls, index).then_some(items)
    }
}

fn is_valid(nulls: &Option<NullBuffer>, index: usize) -> bool {
    nulls.as_ref().is_none_or(|nulls| nulls.is_valid(index))
}

/// Adds the columns of an array. The fields of a struct are named `struct/field`, as in TFDS.
fn flatten(
    name: &str,
    array: &ArrayRef,
    outer_nulls: Option<&NullBuffer>,
    levels: &[Level],
    stated: &Stated,
    columns: &mut Vec<Column>,
) -> Result<()> {
    let nulls = NullBuffer::union(outer_nulls, array.logical_nulls().as_ref());
    match array.data_type() {
        DataType::Struct(fields) => {
            fields.iter().zip(array.as_struct().columns()).try_for_each(|(field, child)| {
                flatten(
                    &format!("{name}/{}", field.name()),
                    child,
                    nulls.as_ref(),
                    levels,
                    stated,
                    columns,
                )
            })
        }
        DataType::List(_) if levels.len() == 2 => {
            Err(error!(WrongType, "records hold lists of lists, and nothing deeper")
                .in_feature(name))
        }
        DataType::List(_) => {
            let lists = array.as_list::<i32>();
            let levels = [levels, &[Level { offsets: lists.offsets().clone(), nulls }]].concat();
            flatten(name, lists.values(), None, &levels, stated, columns)
        }
        _ => {
            let leaf = Leaf::new(array, stated.get(name, levels.len() == 2));
            let leaf = leaf.map_err(|error| error.in_feature(name))?;
            let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
            columns.push(Column { name: name.into(), levels: levels.into(), leaf, nulls });
            Ok(())
        }
    }
}

impl Column {
    #[inline]
    fn pack(&self, row: usize, buffers: &mut ListBuffers, packer: &mut Packer) -> Result<()> {
        let items = match self.levels.first() {
            Some(level) => level.items(row),
            None => is_valid(&self.nulls, row).then_some(row..row + 1),
        };
        match (items, self.levels.get(1)) {
            (None, _) => {}
            (Some(values), None) => packer.feature(&self.name, self.list(values, buffers)?),
            (Some(steps), Some(inner)) => {
                for values in steps.map(|step| inner.items(step)) {
                    packer
                        .step(values.map_or(Ok(List::None), |values| self.list(values, buffers))?);
                }
                packer.feature_list(&self.name);
            }
        }
        Ok(())
    }

    #[inline]
    fn list<'a>(&self, values: Range<usize>, buffers: &'a mut ListBuffers) -> Result<List<'a>> {
        let is_whole =
            self.nulls.as_ref().is_none_or(|nulls| values.clone().all(|at| nulls.is_valid(at)));
        ensure!(is_whole, WrongType, "a list has a null in it, which records cannot hold");
        buffers.clear();
        (self.leaf.append)(values, buffers)?;
        Ok(buffers.all(self.leaf.dtype))
    }
}
