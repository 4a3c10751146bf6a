//! The tensor ops by name, so that one table serves direct calls and pipelines.

use feedrace::image::Recipe;
use feedrace::{
    ByteOrder, Bytes, DType, Dense, Element, Ragged, Result, Sparse, Tensor, Typed, with_typed,
};
use feedrace_ops::error;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::argument::{Argument, Filler, Indices};
use crate::dtype::with_numeric;
use crate::error::{Failure, invalid};
use crate::gil::released;
use crate::{image, tensor};

pub(crate) type Op = Box<dyn Fn(Tensor) -> Result<Tensor> + Send + Sync>;

#[pyfunction]
pub(crate) fn apply_op<'py>(
    name: &str,
    value: &Bound<'py, PyAny>,
    arguments: &Bound<'py, PyTuple>,
) -> Result<Bound<'py, PyAny>, Failure> {
    let (py, op, input) = (value.py(), op(name, arguments)?, tensor::from_python(value)?);
    // A small encoded image is much work.
    let bytes = if name == "image" { usize::MAX } else { input.byte_size() };
    Ok(tensor::to_python(py, released(py, bytes, || op(input))?)?)
}

/// The op of this name, with all its arguments but the tensor.
pub(crate) fn op(name: &str, arguments: &Bound<'_, PyTuple>) -> Result<Op, Failure> {
    macro_rules! ops {
        ($($name:literal($($argument:ident: $type:ty),*) |$input:ident| $body:expr,)*) => {
            match name {
                $($name => {
                    let _rest = &mut arguments.iter();
                    $(let $argument: $type = Argument::read(_rest.next())?;)*
                    Ok(Box::new(move |$input: Tensor| Ok($body.into())))
                })*
                _ => Err(invalid(format_args!("there is no op {name}"))),
            }
        };
    }
    /// Any dtype of one layout, to any tensor.
    macro_rules! each {
        ($tensor:ident.$layout:ident => $body:expr) => {
            with_typed!($tensor, typed => {
                let $tensor = $layout(typed)?;
                Tensor::from($body)
            })
        };
    }
    macro_rules! numeric {
        ($dtype:expr, $T:ident => $body:expr) => {
            with_numeric!($dtype, $T => Tensor::from($body), other => Err(not_numeric(other))?)
        };
    }
    ops! {
        "identity"() |x| x,
        "image"(recipe: Recipe, seed: u64) |x| image::prepare(&x, &recipe, seed)?,
        "image_shape"() |x| image::shapes(x.dense()?)?,
        "encode_png"() |x| image::to_png(&x)?,
        "cast"(dtype: DType) |x| x.cast(dtype)?,
        "reshape"(shape: Vec<isize>) |x| with_typed!(x, x => reshape(x, &shape)?),
        "pad"(paddings: Vec<[usize; 2]>, value: Filler) |x| {
            each!(x.dense => x.pad(&paddings, &value.like(&x)?[0])?)
        },
        "gather"(indices: Indices, axis: isize) |x| each!(x.dense => x.gather(&indices.0, axis)?),
        "one_hot"(depth: usize, dtype: DType) |x| {
            let Indices(classes) = Indices::cast(&x)?;
            numeric!(dtype, T => classes.one_hot::<T>(depth)?)
        },
        "bucketize"(boundaries: Vec<f32>) |x| {
            numeric!(x.dtype(), T => per_value(x, |x: &Dense<T>| x.bucketize(&boundaries))?)
        },
        "decode_raw"(dtype: DType, is_little: bool) |x| {
            x.decode_raw(dtype, if is_little { ByteOrder::Little } else { ByteOrder::Big })?
        },
        "serialize_tensor"() |x| Dense::scalar(x.to_proto()?),
        "parse_tensor"(dtype: DType) |x| parse_tensor(x.dense()?, dtype)?,
        "split"(separator: Vec<u8>, most: Option<usize>) |x| {
            x.dense::<Bytes>()?.split(&separator, most)?
        },
        "to_number"(dtype: DType) |x| numeric!(dtype, T => per_value(x, Dense::to_number::<T>)?),
        "to_hash_bucket_fast"(buckets: u64) |x| per_value(x, |x| x.to_hash_bucket_fast(buckets))?,
        "fingerprint64"() |x| per_value(x, |x| Ok(x.fingerprint64()))?,
        "to_dense"(value: Filler, shape: Option<Vec<Option<usize>>>) |x| {
            with_typed!(x, x => to_dense(x, &value, shape.as_deref())?)
        },
        "to_sparse"() |x| with_typed!(x, x => to_sparse(x)?),
        "reorder"() |x| each!(x.sparse => x.reorder()),
        "from_row_lengths"(lengths: Indices) |x| {
            each!(x.dense => Ragged::from_row_lengths(x, lengths.flat())?)
        },
        "from_value_rowids"(ids: Indices, rows: Option<usize>) |x| {
            each!(x.dense => Ragged::from_value_rowids(x, ids.flat(), rows)?)
        },
        "from_tensor"() |x| each!(x.dense => Ragged::from_dense(x)?),
        "from_lengths"(lengths: Indices) |x| {
            each!(x.dense => Ragged::from_dense_with_lengths(&x, lengths.flat())?)
        },
        "from_padded"(value: Filler) |x| {
            each!(x.dense => Ragged::from_padded(&x, &value.like(&x)?[0])?)
        },
        "from_sparse"() |x| each!(x.sparse => Ragged::from_sparse(x)?),
        "slice_each_row"(start: isize, stop: isize) |x| {
            each!(x.ragged => x.slice_each_row(start..stop)?)
        },
        "merge_dims"(outer: isize, inner: isize) |x| each!(x.ragged => x.merge_dims(outer, inner)?),
        "reduce_sum"() |x| numeric!(x.dtype(), T => x.ragged::<T>()?.reduce_sum()?),
        "reduce_mean"() |x| numeric!(x.dtype(), T => x.ragged::<T>()?.reduce_mean()?),
        "reduce_max"() |x| numeric!(x.dtype(), T => x.ragged::<T>()?.reduce_max()?),
    }
}

/// `concat`, `concat_expanding` or `stack`.
#[pyfunction]
pub(crate) fn join_tensors<'py>(
    py: Python<'py>,
    name: &str,
    values: Vec<Bound<'py, PyAny>>,
    axis: isize,
) -> Result<Bound<'py, PyAny>, Failure> {
    let tensors = values.iter().map(tensor::from_python).collect::<Result<Vec<_>, _>>()?;
    let first = tensors.first().ok_or_else(|| invalid("there is nothing to join"))?;
    let bytes = tensors.iter().map(Tensor::byte_size).sum();
    let joined =
        released(py, bytes, || with_typed!(first, like => join(like, name, &tensors, axis)));
    Ok(tensor::to_python(py, joined?)?)
}

fn join<T: Element>(like: &Typed<T>, name: &str, items: &[Tensor], axis: isize) -> Result<Tensor> {
    fn all<'a, L>(items: &'a [Tensor], view: fn(&'a Tensor) -> Result<L>) -> Result<Vec<L>> {
        items.iter().map(view).collect()
    }
    Ok(match (like, name) {
        (_, "stack") => Dense::stack_along(&all(items, Tensor::dense::<T>)?, axis)?.into(),
        (_, "concat_expanding") => {
            Sparse::concat_expanding(&all(items, Tensor::sparse::<T>)?, axis)?.into()
        }
        (Typed::Dense(_), _) => Dense::concat(&all(items, Tensor::dense::<T>)?, axis)?.into(),
        (Typed::Ragged(_), _) => Ragged::concat(&all(items, Tensor::ragged::<T>)?, axis)?.into(),
        (Typed::Sparse(_), _) => Sparse::concat(&all(items, Tensor::sparse::<T>)?, axis)?.into(),
    })
}

fn dense<T: Element>(typed: Typed<T>) -> Result<Dense<T>> {
    typed.into_dense()
}

fn ragged<T: Element>(typed: Typed<T>) -> Result<Ragged<T>> {
    typed.into_ragged()
}

fn sparse<T: Element>(typed: Typed<T>) -> Result<Sparse<T>> {
    Tensor::from(typed).into_sparse()
}

fn not_numeric(dtype: DType) -> feedrace::Error {
    error!(WrongType, "expected an integer or a float dtype, found {dtype}")
}

/// Applies an elementwise op to the values of any layout.
fn per_value<T: Element, U: Element>(
    tensor: Tensor,
    op: impl FnOnce(&Dense<T>) -> Result<Dense<U>>,
) -> Result<Tensor> {
    let other = |found| error!(WrongType, "expected a {} tensor, found a {found} one", T::DTYPE);
    Ok(match T::downcast(tensor).map_err(other)? {
        Typed::Dense(dense) => op(&dense)?.into(),
        Typed::Ragged(ragged) => ragged.map_values(op)?.into(),
        Typed::Sparse(sparse) => sparse.map_values(op)?.into(),
    })
}

fn reshape<T: Element>(typed: Typed<T>, shape: &[isize]) -> Result<Tensor> {
    Ok(match typed {
        Typed::Sparse(sparse) => sparse.reshape(shape)?.into(),
        other => other.into_dense()?.reshape(shape)?.into(),
    })
}

fn to_dense<T: Element>(
    typed: Typed<T>,
    filler: &Filler,
    shape: Option<&[Option<usize>]>,
) -> Result<Tensor> {
    let filler = filler.of::<T>()?;
    let filler = &filler[0];
    Ok(Tensor::from(match (typed, shape) {
        (Typed::Sparse(sparse), None) => sparse.to_dense(filler)?,
        (Typed::Sparse(sparse), Some(shape)) => {
            Ragged::from_sparse(sparse)?.to_dense_with_shape(shape, filler)?
        }
        (other, None) => other.into_ragged()?.into_dense(filler)?,
        (other, Some(shape)) => other.into_ragged()?.to_dense_with_shape(shape, filler)?,
    }))
}

fn to_sparse<T: Element>(typed: Typed<T>) -> Result<Tensor> {
    Ok(Tensor::from(match typed {
        Typed::Dense(dense) => Sparse::from_dense(&dense)?,
        Typed::Ragged(ragged) => ragged.into_sparse(),
        Typed::Sparse(sparse) => sparse,
    }))
}

fn parse_tensor(proto: &Dense<Bytes>, dtype: DType) -> Result<Tensor> {
    feedrace_ops::ensure!(proto.rank() == 0, WrongShape, "expected one serialized tensor");
    let tensor = Tensor::from_proto(&proto[0])?;
    let found = tensor.dtype();
    feedrace_ops::ensure!(
        found == dtype,
        WrongType,
        "expected a {dtype} tensor, found a {found} one"
    );
    Ok(tensor)
}
