//! Adds a checksum to each page, which the `parquet` crate checks but cannot write.

use feedrace_io::prost::encoding::{decode_varint, encode_varint};
use feedrace_ops::Bytes;
use parquet::arrow::arrow_writer::ArrowColumnChunk;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::TypePtr;

/// In Thrift's compact protocol, the head of an `i32` field that has the next number.
const NEXT_I32: u8 = 0x15;
/// The part of a field's head that counts on from the number of the one before.
const ONE_FIELD_ON: u8 = 0x10;

/// The pages of one column of a row group, and what the footer says of them.
pub(super) type Chunk = (Bytes, ColumnCloseResult);

pub(super) fn add(chunks: Vec<ArrowColumnChunk>, schema: TypePtr) -> Result<Vec<Chunk>> {
    let closes = Vec::from_iter(chunks.iter().map(|chunk| chunk.close().clone()));
    // A chunk gives up its pages only to a file.
    let size = closes.iter().map(|close| close.bytes_written as usize).sum::<usize>();
    let scratch = Vec::with_capacity(size + "PAR1".len());
    let mut scratch = SerializedFileWriter::new(scratch, schema, Default::default())?;
    let mut group = scratch.next_row_group()?;
    chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
    let group = group.close()?;
    scratch.flush()?;
    let columns = closes.into_iter().zip(group.columns());
    columns.map(|(close, placed)| copy_chunk(scratch.inner(), placed, close)).collect()
}

fn copy_chunk(
    file: &[u8],
    placed: &ColumnChunkMetaData,
    mut close: ColumnCloseResult,
) -> Result<Chunk> {
    let (start, len) = placed.byte_range();
    let chunk = &file[start as usize..][..len as usize];
    let (dictionary, mut rest) =
        chunk.split_at(placed.data_page_offset() as usize - start as usize);
    let unknown = || ParquetError::General("a page has a layout that is not known".into());
    let mut out = Vec::with_capacity(chunk.len() + chunk.len() / 256 + 16);
    if !dictionary.is_empty() {
        copy_page(dictionary, &mut out).ok_or_else(unknown)?;
    }
    let data_start = out.len() as i64;
    for place in close.offset_index.take().ok_or_else(unknown)?.page_locations() {
        let page = rest.split_off(..place.compressed_page_size as usize);
        page.and_then(|page| copy_page(page, &mut out)).ok_or_else(unknown)?;
    }
    let added = out.len() as i64 - len as i64;
    close.bytes_written = out.len() as u64;
    close.column_index = None;
    close.metadata = (placed.clone().into_builder())
        .set_dictionary_page_offset((data_start > 0).then_some(0))
        .set_data_page_offset(data_start)
        .set_total_compressed_size(out.len() as i64)
        .set_total_uncompressed_size(placed.uncompressed_size() + added)
        .build()?;
    if rest.is_empty() { Ok((out.into(), close)) } else { Err(unknown()) }
}

/// A page's header starts with its type and two sizes, and the checksum belongs after them.
fn copy_page(page: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let (mut rest, mut stored_size) = (page, 0);
    for _ in 0..3 {
        rest = rest.strip_prefix(&[NEXT_I32])?;
        stored_size = decode_varint(&mut rest).ok()? as usize / 2;
    }
    let mut crc = flate2::Crc::new();
    crc.update(&rest[rest.len().checked_sub(stored_size)?..]);
    let crc = crc.sum() as i32;

    out.extend_from_slice(&page[..page.len() - rest.len()]);
    out.push(NEXT_I32);
    encode_varint(((crc << 1 ^ crc >> 31) as u32).into(), out);
    let (&next, rest) = rest.split_first().filter(|(next, _)| **next >= 2 * ONE_FIELD_ON)?;
    out.push(next - ONE_FIELD_ON);
    out.extend_from_slice(rest);
    Some(())
}
