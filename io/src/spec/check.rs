//! Finds the faults that a spec has whatever the records hold.

use std::collections::BTreeMap;

use feedrace_ops::{DType, Result, Tensor, Typed, element_count, ensure, error, with_typed};

use super::{FeatureKind, FeatureSpec, Outputs, Partition, Spec};

/// The most dimensions or partitions of one feature.
const MAX_RANK: usize = 32;

impl Spec {
    /// Checks the spec, as building a [`Parser`](crate::Parser) or loading JSON does.
    ///
    /// ```
    /// use feedrace::{ErrorKind, Spec};
    ///
    /// let spec = Spec::new().sparse::<f32>("terms", ["row", "column"], "weight", [100]);
    /// assert_eq!(spec.check().unwrap_err().kind(), ErrorKind::BadSpec);
    /// ```
    pub fn check(&self) -> Result<()> {
        let lists = self.feature_lists.as_ref().filter(|lists| !lists.is_empty());
        ensure!(!self.features.is_empty() || lists.is_some(), BadSpec, "the spec has no features");
        check_outputs(&self.features, false)?;
        lists.map_or(Ok(()), |lists| check_outputs(lists, true))
    }

    /// Every key that the spec reads, with its dtype and whether it is that of a feature list.
    ///
    /// ```
    /// use feedrace::prelude::*;
    /// use feedrace::DType::{Bytes as Text, Int64};
    ///
    /// let spec = Spec::new().ragged::<Bytes>("words", [RowSplits("splits")]);
    /// assert!(spec.keys().eq([("words", Text, false), ("splits", Int64, false)]));
    /// ```
    pub fn keys(&self) -> impl Iterator<Item = (&str, DType, bool)> {
        let features = self.features.iter().map(|output| (output, false));
        let lists = self.feature_lists.iter().flatten().map(|output| (output, true));
        features.chain(lists).flat_map(|((name, output), in_lists)| {
            keys(name, output).into_iter().map(move |(key, dtype)| (key.as_str(), dtype, in_lists))
        })
    }
}

fn check_outputs(outputs: &Outputs, in_lists: bool) -> Result<()> {
    let mut readers = BTreeMap::new();
    for (name, output) in outputs {
        check_output(output, in_lists).map_err(|error| error.in_feature(name))?;
        for (key, dtype) in keys(name, output) {
            let (first, expected) = *readers.entry(key).or_insert((name, dtype));
            ensure!(
                dtype == expected,
                BadSpec,
                "{first:?} reads the key {key:?} as {expected}, but {name:?} reads it as {dtype}"
            );
        }
    }
    Ok(())
}

/// Every key that an output reads, with its dtype.
fn keys<'a>(name: &'a String, output: &'a FeatureSpec) -> Vec<(&'a String, DType)> {
    let (values, companions) = match &output.kind {
        FeatureKind::Sparse { index_keys, value_key, .. } => {
            (value_key, index_keys.iter().collect())
        }
        FeatureKind::Ragged { value_key, partitions } => (
            value_key.as_ref().unwrap_or(name),
            partitions.iter().filter_map(Partition::key).collect(),
        ),
        _ => (name, Vec::new()),
    };
    let companions = companions.into_iter().map(|key| (key, DType::Int64));
    std::iter::once((values, output.dtype)).chain(companions).collect()
}

fn check_output(FeatureSpec { dtype, kind }: &FeatureSpec, in_lists: bool) -> Result<()> {
    let storable = matches!(dtype, DType::Int64 | DType::Float32 | DType::Bytes);
    ensure!(storable, BadSpec, "records hold int64, float32 or bytes, and not {dtype}");
    match kind {
        FeatureKind::Fixed { .. } | FeatureKind::Sparse { .. } if in_lists => {
            return Err(error!(
                BadSpec,
                "a feature list is read as fixed_sequence, varlen or ragged"
            ));
        }
        FeatureKind::Fixed { shape, default } => {
            let count = block_size(shape)?;
            if let Some(given) = listed_values(default.as_ref(), *dtype)? {
                ensure!(given == count, BadSpec, "the default has {given} values, not {count}");
            }
        }
        FeatureKind::FixedSequence { shape, pad, .. } => {
            ensure!(block_size(shape)? > 0, BadSpec, "blocks of shape {shape:?} cannot be counted");
            let listed = listed_values(pad.as_ref(), *dtype)?;
            ensure!(
                listed.is_none(),
                BadSpec,
                "the value to pad with must be a scalar, not a list"
            );
        }
        FeatureKind::VarLen => {}
        FeatureKind::Sparse { index_keys, size, .. } => {
            let (keys, rank) = (index_keys.len(), check_rank(size.len())?);
            ensure!(keys > 0, BadSpec, "a sparse feature needs an index key");
            ensure!(keys == rank, BadSpec, "there are {keys} index keys for a size of {size:?}");
            let fits = size.iter().all(|&size| i64::try_from(size).is_ok());
            ensure!(fits, BadSpec, "the size {size:?} is beyond int64");
        }
        FeatureKind::Ragged { partitions, .. } => {
            check_rank(partitions.len())?;
            let uniform = partitions.iter().filter_map(Partition::uniform_length);
            let block = block_size(&uniform.collect::<Vec<_>>())?;
            ensure!(block > 0, BadSpec, "a uniform row length must be at least 1");
        }
    }
    Ok(())
}

fn check_rank(rank: usize) -> Result<usize> {
    ensure!(rank <= MAX_RANK, BadSpec, "{rank} dimensions are over the limit of {MAX_RANK}");
    Ok(rank)
}

fn block_size(shape: &[usize]) -> Result<usize> {
    check_rank(shape.len())?;
    element_count(shape).map_err(|error| error!(BadSpec, "{}", error.message()))
}

/// How many values a default lists, unless it is absent or a scalar.
fn listed_values(default: Option<&Tensor>, dtype: DType) -> Result<Option<usize>> {
    let Some(default) = default else { return Ok(None) };
    let found = default.dtype();
    ensure!(found == dtype, BadSpec, "the default is {found}, but the feature is {dtype}");
    with_typed!(default, typed => match typed {
        Typed::Dense(dense) => Ok((dense.rank() > 0).then_some(dense.len())),
        _ => Err(error!(BadSpec, "a default must be a dense tensor")),
    })
}
