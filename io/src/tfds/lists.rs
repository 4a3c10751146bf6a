//! The lists of int64, float32 and bytes in which TFDS stores a feature.

use std::mem::replace;

use feedrace_ops::{Buffer, Bytes, DType, Dense, Features, Result, Tensor, bf16, error, f16};

use super::feature::{Content, Encoding, Feature, unknown_count};
use super::shapes::{reshaped, unnested};
use crate::{FeatureKind, FeatureSpec, Partition, Spec};

pub(super) const FLAT_VALUES: &str = "/ragged_flat_values";
pub(super) const ROW_LENGTHS: &str = "/ragged_row_lengths_";

/// One key of a record or, within nested sequences, the keys of one ragged tensor.
#[derive(Debug)]
pub(super) struct List {
    pub(super) key: String,
    spec: FeatureSpec,
    /// Where the dimension belongs that the parser puts first, because only the record tells it.
    open_axis: usize,
}

/// The values, and then the shapes if the values do not tell them.
pub(super) fn lists_of(feature: &Feature) -> Result<Vec<List>> {
    let path = feature.path();
    let list = |key, dtype, dims: &[_], default| List::new(key, dtype, feature, dims, default);
    let strings = |key| list(key, DType::Bytes, &[], None);
    Ok(match &feature.content {
        Content::Tensor { dtype, dims, encoding: Encoding::None, is_optional } => {
            vec![list(path, stored_as(*dtype), dims, is_optional.then(|| lowest(*dtype)))]
        }
        Content::Tensor { dims, .. } if unknown_count(dims) > 1 => {
            let shapes = list(format!("{path}/shape"), DType::Int64, &[Some(dims.len())], None);
            vec![strings(format!("{path}/value")), shapes]
        }
        Content::Image { .. } if cfg!(not(feature = "images")) => {
            return Err(super::images::not_built().in_feature(path));
        }
        Content::Tensor { .. } | Content::Image { .. } => vec![strings(path)],
        Content::Raw => Vec::new(),
        Content::Unsupported(reason) => {
            let class = &feature.class;
            let error =
                error!(BadSpec, "cannot decode {class}: {reason}; leave it out or read it raw");
            return Err(error.in_feature(path));
        }
    })
}

impl List {
    fn new(
        key: String,
        dtype: DType,
        feature: &Feature,
        item: &[Option<usize>],
        default: Option<Tensor>,
    ) -> Self {
        let dims = [&feature.lengths, item].concat();
        let shape = dims.iter().flatten().copied().collect();
        let (kind, open_axis) = match dims.iter().position(Option::is_none) {
            _ if feature.lengths.len() > 1 => {
                let level = |level| Partition::RowLengths(format!("{key}{ROW_LENGTHS}{level}"));
                let inner = item.iter().flatten().copied().map(Partition::UniformRowLength);
                let partitions = (0..feature.lengths.len() - 1).map(level).chain(inner).collect();
                let value_key = Some(format!("{key}{FLAT_VALUES}"));
                (FeatureKind::Ragged { value_key, partitions }, 0)
            }
            Some(axis) => {
                (FeatureKind::FixedSequence { shape, allow_missing: true, pad: None }, axis)
            }
            None => (FeatureKind::Fixed { shape, default }, 0),
        };
        Self { key, spec: FeatureSpec { dtype, kind }, open_axis }
    }

    pub(super) fn add_to(&self, spec: Spec) -> Spec {
        spec.feature(&self.key, self.spec.clone())
    }

    /// The dense values, and the row splits above them.
    pub(super) fn take(&self, parsed: &mut Features) -> Result<(Tensor, Vec<Buffer<i64>>)> {
        let nothing = Dense::<i64>::vector(Buffer::default());
        let (flat, splits) = unnested(replace(parsed.tensor_mut(&self.key)?, nothing.into()));
        if self.open_axis == 0 {
            return Ok((flat, splits));
        }
        let mut shape = flat.partial_shape().known().unwrap_or_default();
        shape[..=self.open_axis].rotate_left(1);
        Ok((reshaped(flat, &shape)?, splits))
    }
}

fn stored_as(dtype: DType) -> DType {
    match dtype {
        DType::Bytes => DType::Bytes,
        DType::Float16 | DType::BFloat16 | DType::Float32 | DType::Float64 => DType::Float32,
        _ => DType::Int64,
    }
}

/// What TFDS gives for an optional feature that is absent, as it would be stored.
fn lowest(dtype: DType) -> Tensor {
    let (integer, float) = (|n: i64| Dense::scalar(n).into(), |x: f32| Dense::scalar(x).into());
    match dtype {
        DType::Bytes => Dense::scalar(Bytes::new()).into(),
        DType::Int8 => integer(i8::MIN.into()),
        DType::Int16 => integer(i16::MIN.into()),
        DType::Int32 => integer(i32::MIN.into()),
        DType::Int64 => integer(i64::MIN),
        DType::Float16 => float(f16::MIN.into()),
        DType::BFloat16 => float(bf16::MIN.into()),
        DType::Float32 => float(f32::MIN),
        DType::Float64 => float(f32::NEG_INFINITY),
        _ => integer(0),
    }
}

/// Spells out the few casts that it needs, since `Tensor::cast` compiles every pair of dtypes.
pub(super) fn narrowed(stored: Tensor, dtype: DType) -> Result<Tensor> {
    let (integers, floats) = (|| stored.dense::<i64>(), || stored.dense::<f32>());
    Ok(match dtype {
        DType::Bool => integers()?.cast::<bool>()?.into(),
        DType::Int8 => integers()?.cast::<i8>()?.into(),
        DType::Int16 => integers()?.cast::<i16>()?.into(),
        DType::Int32 => integers()?.cast::<i32>()?.into(),
        DType::UInt8 => integers()?.cast::<u8>()?.into(),
        DType::UInt16 => integers()?.cast::<u16>()?.into(),
        DType::UInt32 => integers()?.cast::<u32>()?.into(),
        DType::UInt64 => integers()?.cast::<u64>()?.into(),
        DType::Float16 => floats()?.cast::<f16>()?.into(),
        DType::BFloat16 => floats()?.cast::<bf16>()?.into(),
        DType::Float64 => floats()?.cast::<f64>()?.into(),
        DType::Int64 | DType::Float32 | DType::Bytes => stored,
    })
}
