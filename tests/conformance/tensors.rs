//! `tensors.jsonl`. An argument that our types cannot hold, such as a negative size, is an error.

use std::num::FpCategory;

use base64::prelude::{BASE64_STANDARD, Engine};
use feedrace::ndarray::Slice;
use feedrace::prelude::*;
use feedrace::{Buffer, ByteOrder, DType, Element, Numeric, Typed, bf16, f16, with_typed};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::tensor_json::{assert_same, bytes};

pub(crate) fn run(case: &Value) {
    let (op, args) = (case["op"].as_str().unwrap(), &case["args"]);
    if op == "serialize_tensor" {
        let proto = tensor(&args["x"]).unwrap().to_proto().unwrap();
        return assert_eq!(BASE64_STANDARD.encode(proto), case["expect"]);
    }
    match (apply(op, args), case.get("expect")) {
        (Ok(actual), Some(expected)) => assert_same(&as_recorded(actual), expected),
        (Err(_), None) => {}
        (outcome, expected) => panic!("expected {expected:?}, found {outcome:?}"),
    }
}

/// The generator prints bfloat16 through a TensorFlow cast, which turns subnormals into zeros.
fn as_recorded(mut tensor: Tensor) -> Tensor {
    if let Ok(dense) = tensor.dense_mut::<bf16>() {
        let subnormal = |value: &&mut bf16| value.classify() == FpCategory::Subnormal;
        for value in dense.as_mut_slice().iter_mut().filter(subnormal) {
            *value = bf16::ZERO.copysign(*value);
        }
    }
    tensor
}

fn apply(op: &str, args: &Value) -> Result<Tensor> {
    if op == "parse_tensor" {
        let proto = bytes(&args["proto"]);
        return with_typed!(empty(&args["dtype"])?, like => parse_like(&like, &proto));
    }
    let x = tensor(args.get("x").or(args.get("values")).unwrap_or(&args["xs"][0]))?;
    match (op, &x) {
        ("cast", _) => x.cast(read(&args["dtype"])?),
        ("decode_raw", _) => {
            let little = read(&args["little_endian"])?;
            x.decode_raw(
                read(&args["dtype"])?,
                if little { ByteOrder::Little } else { ByteOrder::Big },
            )
        }
        ("one_hot", _) => Ok(x.dense::<i64>()?.one_hot::<f32>(read(&args["depth"])?)?.into()),
        ("bucketize" | "ragged.reduce_sum" | "ragged.reduce_mean" | "ragged.reduce_max", _) => {
            match x.dtype() {
                DType::Int64 => arithmetic::<i64>(op, &x, args),
                DType::Float32 => arithmetic::<f32>(op, &x, args),
                other => panic!("no case computes with {other}"),
            }
        }
        (_, Tensor::Bytes(Typed::Dense(x))) if op.starts_with("strings.") => strings(op, x, args),
        _ => with_typed!(x, typed => match typed {
            Typed::Dense(x) => dense(op, x, args),
            Typed::Sparse(x) => sparse(op, x, args),
            Typed::Ragged(x) => ragged(op, x, args),
        }),
    }
}

fn parse_like<T: Element>(_: &Typed<T>, proto: &[u8]) -> Result<Tensor> {
    Dense::<T>::from_proto(proto).map(Tensor::from)
}

fn arithmetic<T: Numeric>(op: &str, x: &Tensor, args: &Value) -> Result<Tensor> {
    Ok(match op {
        "bucketize" => x.dense::<T>()?.bucketize(list(&args["boundaries"])?)?.into(),
        "ragged.reduce_sum" => x.ragged::<T>()?.reduce_sum()?.into(),
        "ragged.reduce_mean" => x.ragged::<T>()?.reduce_mean()?.into(),
        _ => x.ragged::<T>()?.reduce_max()?.into(),
    })
}

fn strings(op: &str, x: &Dense<Bytes>, args: &Value) -> Result<Tensor> {
    Ok(match op {
        "strings.fingerprint64" => x.fingerprint64().into(),
        "strings.to_hash_bucket_fast" => x.to_hash_bucket_fast(read(&args["buckets"])?)?.into(),
        "strings.split" => {
            x.split(args["sep"].as_str().unwrap_or(""), read(&args["maxsplit"]).ok())?.into()
        }
        "strings.to_number" => match read(&args["dtype"])? {
            DType::Int32 => x.to_number::<i32>()?.into(),
            DType::Int64 => x.to_number::<i64>()?.into(),
            DType::Float32 => x.to_number::<f32>()?.into(),
            DType::Float64 => x.to_number::<f64>()?.into(),
            other => panic!("no case reads {other} from text"),
        },
        _ => panic!("unknown op {op}"),
    })
}

fn dense<T: FromJson>(op: &str, x: Dense<T>, args: &Value) -> Result<Tensor> {
    let (xs, axis) = (tensors(&args["xs"])?, || read(&args["axis"]));
    let xs = xs.iter().map(Tensor::dense::<T>).collect::<Result<Vec<_>>>()?;
    Ok(match op {
        "reshape" => x.reshape(list(&args["shape"])?)?.into(),
        "concat" => Dense::concat(&xs, axis()?)?.into(),
        "stack" => Dense::stack_along(&xs, axis()?)?.into(),
        "pad" => x.pad(list(&args["paddings"])?, scalar::<T>(&args["value"]).item())?.into(),
        "gather" => x.gather(tensor(&args["indices"])?.dense::<i64>()?, axis()?)?.into(),
        "sparse.from_dense" => Sparse::from_dense(&x)?.into(),
        "ragged.from_row_splits" => Ragged::from_row_splits(x, list(&args["splits"])?)?.into(),
        "ragged.from_row_lengths" => Ragged::from_row_lengths(x, list(&args["lengths"])?)?.into(),
        "ragged.from_value_rowids" => {
            Ragged::from_value_rowids(x, list(&args["ids"])?, read(&args["nrows"])?)?.into()
        }
        "ragged.from_nested_row_splits" => {
            Ragged::from_nested_row_splits(x, levels(&args["splits"])?)?.into()
        }
        "ragged.from_dense" => match (&args["lengths"], &args["padding"]) {
            (Value::Null, Value::Null) => Ragged::from_dense(x)?.into(),
            (Value::Null, padding) => Ragged::from_padded(&x, T::from_json(padding).item())?.into(),
            (lengths, _) => Ragged::from_dense_with_lengths(&x, list(lengths)?)?.into(),
        },
        _ => panic!("unknown op {op}"),
    })
}

fn sparse<T: FromJson>(op: &str, x: Sparse<T>, args: &Value) -> Result<Tensor> {
    let (xs, axis) = (tensors(&args["xs"])?, || read(&args["axis"]));
    let xs = xs.iter().map(Tensor::sparse::<T>).collect::<Result<Vec<_>>>()?;
    Ok(match op {
        "sparse.to_dense" => x.to_dense(scalar::<T>(&args["default"]).item())?.into(),
        "sparse.reorder" => x.reorder().into(),
        "sparse.reshape" => x.reshape(list(&args["shape"])?)?.into(),
        "sparse.concat" if args["expand"] == true => Sparse::concat_expanding(&xs, axis()?)?.into(),
        "sparse.concat" => Sparse::concat(&xs, axis()?)?.into(),
        "ragged.from_sparse" => Ragged::from_sparse(x)?.into(),
        _ => panic!("unknown op {op}"),
    })
}

fn ragged<T: FromJson>(op: &str, x: Ragged<T>, args: &Value) -> Result<Tensor> {
    let xs = tensors(&args["xs"])?;
    let xs = xs.iter().map(Tensor::ragged::<T>).collect::<Result<Vec<_>>>()?;
    let range = Slice::new(read(&args["start"]).unwrap_or(0), read(&args["stop"])?, 1);
    let default = scalar::<T>(&args["default"]);
    Ok(match op {
        "ragged.to_dense" if args["shape"].is_null() => {
            assert_eq!(x.to_dense(default.item())?, x.clone().into_dense(default.item())?);
            x.to_dense(default.item())?.into()
        }
        "ragged.to_dense" => x.to_dense_with_shape(list(&args["shape"])?, default.item())?.into(),
        "ragged.to_sparse" => x.into_sparse().into(),
        "ragged.row_lengths" => x.row_lengths().into(),
        "ragged.bounding_shape" => {
            x.bounding_shape().iter().map(|&size| size as i64).collect::<Dense<_>>().into()
        }
        "ragged.row" => x.row(read::<i64>(&args["index"])?)?.into(),
        "ragged.slice_rows" => x.slice_rows(range)?.into(),
        "ragged.slice_each_row" => x.slice_each_row(range)?.into(),
        "ragged.concat" => Ragged::concat(&xs, read(&args["axis"])?)?.into(),
        "ragged.merge_dims" => x.merge_dims(read(&args["outer"])?, read(&args["inner"])?)?.into(),
        _ => panic!("unknown op {op}"),
    })
}

fn read<T: DeserializeOwned>(json: &Value) -> Result<T> {
    T::deserialize(json).map_err(Error::user)
}

fn list<T: DeserializeOwned>(json: &Value) -> Result<Vec<T>> {
    read(json)
}

fn levels(json: &Value) -> Result<Vec<Buffer<i64>>> {
    Ok(list::<Vec<i64>>(json)?.into_iter().map(Buffer::from).collect())
}

/// An element, or zero for null.
fn scalar<T: FromJson>(json: &Value) -> T {
    if json.is_null() { T::default() } else { T::from_json(json) }
}

/// A tensor that only stands for its dtype.
fn empty(dtype: &Value) -> Result<Tensor> {
    match read(dtype)? {
        DType::Bytes => Ok(Dense::<Bytes>::zeros([0])?.into()),
        number => Tensor::from(Dense::<bool>::zeros([0])?).cast(number),
    }
}

/// A list of tensors. An absent list is empty.
fn tensors(json: &Value) -> Result<Vec<Tensor>> {
    json.as_array().into_iter().flatten().map(tensor).collect()
}

fn tensor(json: &Value) -> Result<Tensor> {
    with_typed!(empty(&json["dtype"]).unwrap(), like => tensor_like(&like, json))
}

fn tensor_like<T: FromJson>(_: &Typed<T>, json: &Value) -> Result<Tensor> {
    let values: T::Values = json["values"].as_array().unwrap().iter().map(T::from_json).collect();
    if let Some(indices) = json.get("indices") {
        let indices = list::<Vec<i64>>(indices)?.concat();
        return Ok(Sparse::<T>::new(indices, values, list(&json["dense_shape"])?)?.into());
    }
    let flat = Dense::<T>::new(list(&json["shape"])?, values)?;
    Ok(match json.get("row_splits") {
        Some(splits) => Ragged::from_nested_row_splits(flat, levels(splits)?)?.into(),
        None => flat.into(),
    })
}

/// An element as tensor JSON writes it.
trait FromJson: Element {
    fn from_json(json: &Value) -> Self;
}

macro_rules! from_json {
    ($($($element:ty),* => $read:expr;)*) => {$($(
        impl FromJson for $element {
            fn from_json(json: &Value) -> Self {
                $read(json)
            }
        }
    )*)*};
}

from_json! {
    bool, i8, i16, i32, i64, u8, u16, u32, u64 => |json| read(json).unwrap();
    f64 => |json: &Value| json.as_f64().unwrap_or_else(|| json.as_str().unwrap().parse().unwrap());
    f32 => |json| f64::from_json(json) as f32;
    f16 => |json| f16::from_f64(f64::from_json(json));
    bf16 => |json| bf16::from_f64(f64::from_json(json));
    Bytes => |json: &Value| match json.as_str() {
        Some(text) => Bytes::copy_from_slice(text.as_bytes()),
        None => bytes(&json["base64"]),
    };
}
