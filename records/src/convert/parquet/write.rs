//! From records to Parquet. Each row group is encoded by one job.

use std::mem::take;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BinaryArray, Float32Array, Int64Array, ListArray, NullArray, StringArray,
};
use arrow_buffer::{NullBufferBuilder, OffsetBuffer};
use arrow_schema::{Field, Schema};
use feedrace_io::{List, ListBuffers, Unpacked, Unpacker};
use feedrace_ops::{Bytes, DType, Result, ensure};
use feedrace_pipeline::stage::Jobs;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, compute_leaves};
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;

use super::checksums::{self, Chunk};
use super::invalid;
use crate::convert::columns::{Column, Places, survey};
use crate::convert::reader::Reader;
use crate::source::{FRAMING, has_changed};
use crate::target::Outputs;

/// The bytes of records in a row group, and in what is turned into arrays at a time.
const GROUP_BYTES: usize = 16 << 20;
const BATCH_BYTES: usize = 512 << 10;
/// Each group under way holds its records and what they are encoded to.
const MOST_GROUPS: usize = 3;

pub(crate) fn write(reader: &Reader, outputs: &mut Outputs) -> Result<()> {
    let columns: Arc<[Column]> = survey(reader, |_, string| str::from_utf8(string).is_ok())?.into();
    let fields = columns
        .iter()
        .map(|column| Ok(field(&column.name, &Builder::default().finish(column, 0)?)));
    let schema = Arc::new(Schema::new(fields.collect::<Result<Vec<_>>>()?));
    let writer =
        ArrowWriter::try_new(Vec::new(), schema.clone(), Some(properties(&schema, &columns)?));
    let (mut file, factory) =
        writer.and_then(ArrowWriter::into_serialized_writer).map_err(invalid)?;

    let (mut jobs, mut groups) = (Jobs::on(&reader.listed.source.pool)?, 0);
    let mut start_group = |records: Vec<Bytes>| {
        let (writers, columns) =
            (factory.create_column_writers(groups).map_err(invalid)?, columns.clone());
        let root = file.schema_descr().root_schema_ptr();
        groups += 1;
        jobs.push(move || {
            checksums::add(encode_group(records, &columns, writers)?, root).map_err(invalid)
        });
        let done = if jobs.len() < MOST_GROUPS { None } else { jobs.next() };
        done.map_or(Ok(()), |chunks| append_group(chunks?, &mut file, outputs))
    };
    let (mut group, mut size) = (Vec::new(), 0);
    for block in reader.map_blocks(Ok)? {
        for record in block?.records {
            size += weight(&record);
            group.push(record);
            if size >= GROUP_BYTES {
                start_group(take(&mut group))?;
                size = 0;
            }
        }
    }
    if !group.is_empty() {
        start_group(group)?;
    }
    jobs.try_for_each(|chunks| append_group(chunks?, &mut file, outputs))?;
    outputs.write_bytes(&file.into_inner().map_err(invalid)?)
}

fn weight(record: &Bytes) -> usize {
    record.len() + FRAMING + size_of::<Bytes>()
}

fn field(name: &str, array: &ArrayRef) -> Field {
    Field::new(name, array.data_type().clone(), true)
}

fn properties(schema: &Schema, columns: &[Column]) -> Result<WriterProperties> {
    let leaves = parquet::arrow::ArrowSchemaConverter::new().convert(schema).map_err(invalid)?;
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::Chunk);
    for (leaf, column) in leaves.columns().iter().zip(columns) {
        // Floats seldom repeat, and nobody filters by the range of a list.
        if column.dtype == Some(DType::Float32) {
            properties = properties.set_column_dictionary_enabled(leaf.path().clone(), false);
        }
        if !column.is_scalar {
            properties = properties
                .set_column_statistics_enabled(leaf.path().clone(), EnabledStatistics::None);
        }
    }
    Ok(properties.build())
}

fn append_group(
    chunks: Vec<Chunk>,
    file: &mut SerializedFileWriter<Vec<u8>>,
    outputs: &mut Outputs,
) -> Result<()> {
    let mut group = file.next_row_group().map_err(invalid)?;
    chunks
        .into_iter()
        .try_for_each(|(pages, close)| group.append_column(&pages, close))
        .map_err(invalid)?;
    group.close().map_err(invalid)?;
    outputs.write_bytes(file.inner())?;
    file.inner_mut().clear();
    Ok(())
}

fn encode_group(
    records: Vec<Bytes>,
    columns: &[Column],
    mut writers: Vec<ArrowColumnWriter>,
) -> Result<Vec<ArrowColumnChunk>> {
    let (mut unpacker, mut places) = (Unpacker::default(), Places::default());
    let mut builders = Vec::from_iter(columns.iter().map(|_| Builder::default()));
    let (mut records, mut rows, mut size) = (records.into_iter(), 0, 0);
    while let Some(record) = records.next() {
        unpacker.unpack(&record)?;
        for entry in unpacker.entries() {
            let place = places.of(entry, columns)?;
            builders[place].add(entry, &columns[place], rows)?;
        }
        (rows, size) = (rows + 1, size + weight(&record));
        if size >= BATCH_BYTES || records.len() == 0 {
            for ((builder, column), writer) in builders.iter_mut().zip(columns).zip(&mut writers) {
                let array = builder.finish(column, rows)?;
                let leaves =
                    compute_leaves(&field(&column.name, &array), &array).map_err(invalid)?;
                leaves.iter().try_for_each(|leaf| writer.write(leaf)).map_err(invalid)?;
            }
            (rows, size) = (0, 0);
        }
    }
    writers.into_iter().map(|writer| writer.close().map_err(invalid)).collect()
}

/// The lengths of lists, some of which are null.
struct Lists {
    lengths: Vec<usize>,
    nulls: NullBufferBuilder,
}

impl Default for Lists {
    fn default() -> Self {
        Self { lengths: Vec::new(), nulls: NullBufferBuilder::new(0) }
    }
}

impl Lists {
    #[inline]
    fn push(&mut self, len: Option<usize>) {
        self.lengths.push(len.unwrap_or(0));
        self.nulls.append(len.is_some());
    }

    fn around(&mut self, items: ArrayRef) -> ArrayRef {
        let (field, offsets) =
            (field("element", &items), OffsetBuffer::from_lengths(self.lengths.drain(..)));
        Arc::new(ListArray::new(field.into(), offsets, items, self.nulls.finish()))
    }
}

/// One column of a batch.
#[derive(Default)]
struct Builder {
    values: ListBuffers,
    rows: Lists,
    steps: Lists,
}

impl Builder {
    #[inline]
    fn add(&mut self, entry: Unpacked<'_>, column: &Column, row: usize) -> Result<()> {
        self.fill_to(row, column);
        for list in entry.lists() {
            let fits = list.dtype() == column.dtype && (list.len() == 1 || !column.is_scalar);
            if !fits && list.dtype().is_some() {
                return Err(has_changed());
            }
            self.values.append(list);
            match list.dtype().map(|_| list.len()) {
                len if column.is_feature_list => self.steps.push(len),
                None => {}
                len => self.rows.push(len),
            }
        }
        if column.is_feature_list {
            self.rows.push(Some(entry.lists().len()));
        }
        Ok(())
    }

    /// Adds nulls for the rows that had no list. That of a scalar takes the place of a value.
    #[inline]
    fn fill_to(&mut self, rows: usize, column: &Column) {
        while self.rows.lengths.len() < rows {
            self.rows.push(None);
            match column.dtype.filter(|_| column.is_scalar) {
                Some(DType::Int64) => self.values.append(List::Ints(&[0])),
                Some(DType::Float32) => self.values.append(List::Floats(&[0.0])),
                Some(_) => self.values.strings.push(""),
                None => {}
            }
        }
    }

    fn finish(&mut self, column: &Column, rows: usize) -> Result<ArrayRef> {
        self.fill_to(rows, column);
        let nulls = if column.is_scalar { take(&mut self.rows).nulls.finish() } else { None };
        let ListBuffers { ints, floats, strings } = &self.values;
        let values: ArrayRef = match column.dtype {
            None => Arc::new(NullArray::new(if column.is_scalar { rows } else { 0 })),
            Some(DType::Int64) => Arc::new(Int64Array::new(ints.to_vec().into(), nulls)),
            Some(DType::Float32) => Arc::new(Float32Array::new(floats.to_vec().into(), nulls)),
            Some(_) => {
                let size = strings.iter().map(<[u8]>::len).sum::<usize>();
                ensure!(i32::try_from(size).is_ok(), Limit, "a record is too large for Parquet");
                let (offsets, bytes, _) =
                    BinaryArray::from_iter_values(strings.iter()).into_parts();
                match column.failed {
                    0 => Arc::new(
                        StringArray::try_new(offsets, bytes, nulls).map_err(|_| has_changed())?,
                    ),
                    _ => Arc::new(BinaryArray::new(offsets, bytes, nulls)),
                }
            }
        };
        self.values.clear();
        Ok(match column {
            Column { is_scalar: true, .. } => values,
            Column { is_feature_list: true, .. } => self.rows.around(self.steps.around(values)),
            _ => self.rows.around(values),
        })
    }
}
