//! Times each tensor op on the inputs in a folder, and prints its seconds and the bytes it moves.
//!
//! `compare_ops.py` writes the inputs, and has a twin of each op under the same name.

use std::cell::Cell;
use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use feedrace::prelude::*;
use feedrace::{BoxError, Buffer, ByteOrder, Element, Values, bf16, f16};
use serde_json::json;

const TIME_PER_OP: Duration = Duration::from_millis(60);
const FEWEST_CALLS: usize = 7;

#[derive(Default)]
struct Report(serde_json::Map<String, serde_json::Value>);

impl Report {
    /// Times an op that borrows its input, of which it reads `read` bytes.
    fn time<O: Into<Tensor>>(&mut self, name: &str, read: usize, op: impl Fn() -> Result<O>) {
        self.time_with(name, Some(read), &(), |()| op());
    }

    /// Times an op that takes its input, which is copied before the clock starts.
    fn time_owned<I: Clone, O: Into<Tensor>>(
        &mut self,
        name: &str,
        input: &I,
        op: impl Fn(I) -> Result<O>,
    ) {
        self.time_with(name, None, input, op);
    }

    fn time_with<I: Clone, O: Into<Tensor>>(
        &mut self,
        name: &str,
        read: Option<usize>,
        input: &I,
        op: impl Fn(I) -> Result<O>,
    ) {
        let written = op(input.clone()).expect(name).into().byte_size();
        let (begun, mut times) = (Instant::now(), Vec::new());
        while times.len() < FEWEST_CALLS || begun.elapsed() < TIME_PER_OP {
            let (input, start) = (input.clone(), Instant::now());
            drop(black_box(black_box(&op)(input)));
            times.push(start.elapsed());
        }
        times.sort();
        let (seconds, bytes) =
            (times[times.len() / 2].as_secs_f64(), read.map(|read| read + written));
        self.0.insert(name.into(), json!({ "seconds": seconds, "bytes": bytes }));
    }
}

fn load<T: Element>(folder: &Path, name: &str) -> Result<Dense<T>> {
    Dense::from_proto(&std::fs::read(folder.join(name))?)
}

fn size<T: Element>(dense: &Dense<T>) -> usize {
    dense.values().byte_size()
}

fn main() -> Result<(), BoxError> {
    let folder = std::env::args_os().nth(1).ok_or("usage: ops FOLDER")?;
    let (folder, mut report) = (Path::new(&folder), Report::default());
    dense(folder, &mut report)?;
    strings(folder, &mut report)?;
    ragged(folder, &mut report)?;
    sparse(folder, &mut report)?;
    println!("{}", json!(report.0));
    Ok(())
}

fn dense(folder: &Path, report: &mut Report) -> Result<()> {
    let (x, ids) = (load::<f32>(folder, "matrix")?, load::<i64>(folder, "ids")?);
    let (rows, columns) = (load::<i64>(folder, "rows")?, load::<i64>(folder, "columns")?);
    let (bytes, halves, pixels) = (size(&x), x.cast::<f16>()?, ids.cast::<u8>()?);
    let boundaries = load::<f32>(folder, "boundaries")?;
    report.time("copy", bytes, || Ok(x.clone()));
    report.time("cast f32 to i32", bytes, || x.cast::<i32>());
    report.time("cast f32 to f16", bytes, || x.cast::<f16>());
    report.time("cast f32 to bf16", bytes, || x.cast::<bf16>());
    report.time("cast f16 to f32", size(&halves), || halves.cast::<f32>());
    report.time("cast i64 to f32", size(&ids), || ids.cast::<f32>());
    report.time("cast u8 to f32", size(&pixels), || pixels.cast::<f32>());
    // The tensor is handed on from call to call, since copying it would only empty the caches.
    let held = Cell::new(Some(x.clone()));
    report.time_owned("reshape", &(), |()| {
        held.set(held.take().map(|x| x.reshape([-1, 4])).transpose()?);
        Ok(nothing())
    });
    report.time("concat axis 0", 2 * bytes, || Dense::concat(&[&x, &x], 0));
    report.time("concat axis 1", 2 * bytes, || Dense::concat(&[&x, &x], 1));
    report.time("stack axis 0", 2 * bytes, || Dense::stack(&[&x, &x]));
    report.time("stack axis -1", 2 * bytes, || Dense::stack_along(&[&x, &x], -1));
    report.time("pad", bytes, || x.pad([[1, 1], [2, 2]], &0.0));
    report.time("slice", bytes, || x.slice(1.., 1));
    report.time("gather rows", bytes, || x.gather(&rows, 0));
    report.time("gather columns", bytes, || x.gather(&columns, 1));
    report.time("one_hot", size(&rows), || rows.one_hot::<f32>(x.shape()[1]));
    report.time("bucketize", bytes, || x.bucketize(boundaries.values()));
    let proto = x.to_proto();
    report.time("serialize_tensor", 2 * bytes, || Ok(without_copy(x.to_proto())));
    report.time("parse_tensor", bytes, || Dense::<f32>::from_proto(&proto));
    Ok(())
}

/// Stands in for serialized bytes, which a tensor could only hold by copying them.
fn without_copy(proto: Bytes) -> Dense<u8> {
    black_box(proto);
    nothing()
}

fn nothing() -> Dense<u8> {
    Dense::vector(Buffer::default())
}

fn strings(folder: &Path, report: &mut Report) -> Result<()> {
    let text = |name| load::<Bytes>(folder, name);
    let (words, lines, raw) = (text("words")?, text("lines")?, text("raw")?);
    let (integers, reals) = (text("integers")?, text("reals")?);
    let (bytes, picks) = (size(&words), load::<i64>(folder, "picks")?);
    report.time("decode_raw", size(&raw), || raw.decode_raw::<f32>(ByteOrder::Little));
    report.time("decode_raw big-endian", size(&raw), || raw.decode_raw::<f32>(ByteOrder::Big));
    report.time("fingerprint64", bytes, || Ok(words.fingerprint64()));
    report.time("to_hash_bucket_fast", bytes, || words.to_hash_bucket_fast(1_000_003));
    report.time("split at whitespace", size(&lines), || lines.split("", None));
    report.time("split at separator", size(&lines), || lines.split(" ", None));
    report.time("to_number i64", size(&integers), || integers.to_number::<i64>());
    report.time("to_number f32", size(&reals), || reals.to_number::<f32>());
    report.time("gather strings", bytes, || words.gather(&picks, 0));
    report.time("concat strings", 2 * bytes, || Dense::concat(&[&words, &words], 0));
    let proto = words.to_proto();
    report.time("serialize_tensor strings", bytes + proto.len(), || {
        Ok(without_copy(words.to_proto()))
    });
    report.time("parse_tensor strings", proto.len(), || Dense::<Bytes>::from_proto(&proto));
    Ok(())
}

fn ragged(folder: &Path, report: &mut Report) -> Result<()> {
    let (values, lengths) = (load::<f32>(folder, "values")?, load::<i64>(folder, "lengths")?);
    let (ids, outer) = (load::<i64>(folder, "row_ids")?, load::<i64>(folder, "outer_splits")?);
    let x = Ragged::from_row_lengths(values.clone(), lengths.values())?;
    let (nested, padded) = (x.clone().nest(outer.into_values())?, x.to_dense(&0.0)?);
    let (bytes, splits) = (size(&values) + size(&lengths), size(&lengths));
    let (parts, nested_parts) = (x.clone().into_parts(), nested.clone().into_parts());
    report.time_owned("ragged.from_row_splits", &parts, |(values, mut splits)| {
        Ragged::from_row_splits(values, splits.remove(0))
    });
    report.time_owned("ragged.from_nested_row_splits", &nested_parts, |(values, splits)| {
        Ragged::from_nested_row_splits(values, splits)
    });
    report.time_owned("ragged.from_row_lengths", &values, |values| {
        Ragged::from_row_lengths(values, lengths.values())
    });
    report.time_owned("ragged.from_value_rowids", &values, |values| {
        Ragged::from_value_rowids(values, ids.values(), None)
    });
    report.time("ragged.to_dense", bytes, || x.to_dense(&0.0));
    report.time("ragged.from_dense padding", size(&padded), || Ragged::from_padded(&padded, &0.0));
    report.time("ragged.from_dense lengths", bytes, || {
        Ragged::from_dense_with_lengths(&padded, lengths.values())
    });
    report.time_owned("ragged.to_sparse", &x, |x| Ok(x.into_sparse()));
    report.time_owned("ragged.from_sparse", &x.clone().into_sparse(), Ragged::from_sparse);
    report.time("ragged.row_lengths", splits, || Ok(x.row_lengths()));
    report
        .time("ragged.bounding_shape", splits, || Ok(Dense::scalar(x.bounding_shape()[1] as i64)));
    report.time("ragged.row", 0, || x.row(3));
    report.time("ragged.slice_rows", bytes, || x.slice_rows(1..));
    report.time("ragged.slice_each_row", bytes, || x.slice_each_row(1..));
    report.time("ragged.concat axis 0", 2 * bytes, || Ragged::concat(&[&x, &x], 0));
    report.time("ragged.concat axis 1", 2 * bytes, || Ragged::concat(&[&x, &x], 1));
    report.time_owned("ragged.merge_dims", &nested, |nested| nested.merge_dims(1, 2));
    report.time("ragged.reduce_sum", bytes, || x.reduce_sum());
    report.time("ragged.reduce_mean", bytes, || x.reduce_mean());
    report.time("ragged.reduce_max", bytes, || x.reduce_max());
    Ok(())
}

fn sparse(folder: &Path, report: &mut Report) -> Result<()> {
    let (dense, order) = (load::<f32>(folder, "mostly_zero")?, load::<i64>(folder, "order")?);
    let x = Sparse::from_dense(&dense)?;
    let (indices, values) = x.clone().into_parts();
    let bytes = size(&indices) + size(&values);
    let (indices, values) = (indices.gather(&order, 0)?, values.gather(&order, 0)?);
    let mixed = Sparse::<f32>::new(indices.into_values(), values.into_values(), x.dense_shape())?;
    report.time("sparse.to_dense", bytes, || x.to_dense(&0.0));
    report.time("sparse.from_dense", size(&dense), || Sparse::from_dense(&dense));
    report.time_owned("sparse.reorder", &mixed, |mixed| Ok(mixed.reorder()));
    report.time("sparse.concat axis 0", 2 * bytes, || Sparse::concat(&[&x, &x], 0));
    report.time("sparse.concat axis 1", 2 * bytes, || Sparse::concat(&[&x, &x], 1));
    report.time_owned("sparse.reshape", &x, |x| x.reshape([-1, 4]));
    Ok(())
}
