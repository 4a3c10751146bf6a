//! From Parquet to records.

use std::fs::File;
use std::sync::Arc;

use arrow_array::RecordBatch;
use feedrace_io::ListBuffers;
use feedrace_ops::{Error, Result, ensure, error};
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};

use super::guard::guarded;
use super::{columns, invalid};
use crate::convert::reader::Results;
use crate::convert::typing::Stated;
use crate::source::{Block, BlockBuilder, Input, Listed, Meter};

const BATCH_BYTES: i64 = 512 << 10;
/// A dictionary can hide how large the rows are, so their number is bounded too.
const MOST_ROWS: i64 = 1024;

/// Some rows of one file.
pub(crate) struct Piece {
    batch: RecordBatch,
    file: Arc<str>,
    first_row: u64,
}

fn open(input: &Input) -> Result<ParquetRecordBatchReaderBuilder<File>> {
    // Without the writer's Arrow schema, each kind of column comes in just one representation.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    ParquetRecordBatchReaderBuilder::try_new_with_options(File::open(input.path())?, options)
        .map_err(invalid)
}

/// Checks the keys that are stated by name against the columns of all files.
pub(crate) fn check_named(listed: &Listed, stated: &Stated) -> Result<()> {
    let mut names = foldhash::HashSet::default();
    for input in listed.inputs.iter().filter(|_| stated.names_keys()) {
        let found =
            guarded(|| columns::of(&RecordBatch::new_empty(open(input)?.schema().clone()), stated));
        names.extend(found.map_err(|error| input.blame(error))?.into_iter().map(|it| it.name));
    }
    stated.check_named(names.iter().map(String::as_str))
}

pub(crate) fn pieces(input: &Input, meter: &Meter) -> Result<Results<'static, Piece>> {
    let started = guarded(|| {
        let builder = open(input)?;
        let rows = row_count(builder.metadata())?;
        let row_bytes = builder.metadata().row_groups().iter().map(row_bytes).max().unwrap_or(0);
        let batch_size = (BATCH_BYTES / row_bytes.max(1)).clamp(1, MOST_ROWS) as usize;
        Ok((builder.with_batch_size(batch_size).build().map_err(invalid)?, rows))
    });
    let (mut batches, rows) = started.map_err(|error| input.blame(error))?;

    let (size, input, meter, mut next_row) =
        (input.size().unwrap_or(0), input.clone(), meter.clone(), 0);
    Ok(Box::new(std::iter::from_fn(move || {
        let first_row = next_row;
        let batch = guarded(|| {
            let batch = batches.next().transpose().map_err(invalid)?;
            ensure!(
                batch.is_some() || first_row == rows,
                Malformed,
                "the Parquet file is corrupt: it should have {rows} rows"
            );
            Ok(batch)
        });
        Some(batch.transpose()?.map_err(|error| input.blame(error).at_record(first_row)).map(
            |batch| {
                next_row += batch.num_rows() as u64;
                meter.add((size as f64 * batch.num_rows() as f64 / rows as f64) as u64);
                Piece { batch, file: input.name.clone(), first_row }
            },
        ))
    })))
}

/// The footer has no checksum, but it does count the rows twice.
fn row_count(footer: &ParquetMetaData) -> Result<u64> {
    let in_groups = footer.row_groups().iter().map(|group| i128::from(group.num_rows())).sum();
    let rows = u64::try_from(footer.file_metadata().num_rows()).ok();
    rows.filter(|&rows| i128::from(rows).eq(&in_groups))
        .ok_or_else(|| error!(Malformed, "the Parquet file is corrupt: its counts of rows differ"))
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
        let block = guarded(|| self.pack(stated)).map_err(|error| error.in_file(&self.file))?;
        Ok(block.build(self.file, Error::at_record))
    }

    fn pack(&self, stated: &Stated) -> Result<BlockBuilder> {
        let columns = columns::of(&self.batch, stated)?;
        let (mut block, mut buffers) = (BlockBuilder::default(), ListBuffers::default());
        for (row, number) in (0..self.batch.num_rows()).zip(self.first_row..) {
            for column in &columns {
                let packed = column.pack(row, &mut buffers, &mut block.packer);
                packed.map_err(|error| error.in_feature(&column.name).at_record(number))?;
            }
            block.end_record(number);
        }
        Ok(block)
    }
}
