//! What a spec tells of the tensors that it gives.

use std::iter::repeat_n;

use feedrace_ops::{ElementSpec, Layout, Shape, TensorSpec};

use super::{FeatureKind, FeatureSpec, Outputs, Partition, Spec};

impl Spec {
    /// The names, dtypes and partial shapes that parsing one record gives.
    ///
    /// ```
    /// let spec = feedrace::Spec::new().fixed_sequence::<f32>("boxes", [4]);
    /// assert_eq!(spec.element_spec().to_string(), "{boxes: dense float32 [?, 4]}");
    /// ```
    pub fn element_spec(&self) -> ElementSpec {
        let group = |outputs: &Outputs, in_steps| {
            let tensor =
                |(name, output): (&String, _)| (name.clone(), tensor_spec(output, in_steps).into());
            ElementSpec::Features(outputs.iter().map(tensor).collect())
        };
        let context = group(&self.features, false);
        let Some(lists) = &self.feature_lists else { return context };
        let counted =
            lists.iter().filter(|(_, list)| matches!(list.kind, FeatureKind::FixedSequence { .. }));
        let lengths = counted.map(|(name, _)| (name.clone(), ElementSpec::scalar::<i64>()));
        ElementSpec::features()
            .with("context", context)
            .with("lengths", ElementSpec::Features(lengths.collect()))
            .with("sequence", group(lists, true))
    }
}

fn tensor_spec(FeatureSpec { dtype, kind }: &FeatureSpec, in_steps: bool) -> TensorSpec {
    let spec = |layout, unknown, known: &[usize]| {
        let shape: Shape = repeat_n(None, unknown).chain(known.iter().copied().map(Some)).collect();
        TensorSpec::new(*dtype, layout, shape)
    };
    match kind {
        FeatureKind::Fixed { shape, .. } => spec(Layout::Dense, 0, shape),
        FeatureKind::FixedSequence { shape, .. } => spec(Layout::Dense, 1, shape),
        FeatureKind::VarLen => spec(Layout::Sparse, 1 + usize::from(in_steps), &[]),
        FeatureKind::Sparse { size, .. } => spec(Layout::Sparse, 0, size),
        FeatureKind::Ragged { partitions, .. } => {
            let (levels, inner) = Partition::split_inner_shape(partitions);
            match levels + usize::from(in_steps) {
                0 => spec(Layout::Dense, 1, &inner).ragged_in_batches(),
                levels => spec(Layout::Ragged, levels + 1, &inner),
            }
        }
    }
}
