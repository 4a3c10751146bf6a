//! Batching in which the dimensions that may differ become ragged.

use crate::{
    Dense, Element, ElementSpec, Features, Ragged, Result, Stacking, Tensor, Typed, Value,
    with_typed,
};

/// How many leading dimensions of a dense tensor of rank `rank` may differ, by `spec`.
fn varying_rank(spec: &ElementSpec, rank: usize) -> usize {
    match spec {
        ElementSpec::Tensor(spec) => spec.varying_rank().map_or(rank, |varying| varying.min(rank)),
        _ => rank,
    }
}

impl<T: Element> Dense<T> {
    /// The same elements with `levels` ragged levels, at least one and fewer than the rank.
    fn with_ragged_levels(self, levels: usize) -> Result<Ragged<T>> {
        (1..levels).try_fold(Ragged::from_dense(self)?, |mut outer, _| {
            let inner = Ragged::from_dense(outer.flat)?;
            outer.splits.extend(inner.splits);
            Ok(Ragged { splits: outer.splits, flat: inner.flat })
        })
    }
}

impl<T: Element> Ragged<T> {
    /// Stacks tensors, making ragged their first dimension and all up to the last that `spec`
    /// leaves unknown.
    #[doc(hidden)]
    pub fn stack_varying(items: Vec<Dense<T>>, spec: &ElementSpec) -> Result<Self> {
        let varying = items.iter().map(|item| varying_rank(spec, item.rank())).min().unwrap_or(0);
        if varying < 2 {
            return Self::stack_dense(&items.iter().collect::<Vec<_>>());
        }
        let items: Vec<_> = items
            .into_iter()
            .map(|item| item.with_ragged_levels(varying - 1))
            .collect::<Result<_>>()?;
        Self::stack(&items.iter().collect::<Vec<_>>())
    }
}

impl Features {
    /// Makes stacking turn ragged every dense dimension up to the last that `spec` leaves unknown.
    #[doc(hidden)]
    pub fn vary(&mut self, spec: &ElementSpec) -> Result<()> {
        self.entries_mut().try_for_each(|(name, value, stacking)| {
            let spec = spec.get(name).unwrap_or(&ElementSpec::Unknown);
            match value {
                Value::Group(group) => group.vary(spec),
                Value::Tensor(tensor) => {
                    vary_tensor(tensor, stacking, spec).map_err(|e| e.in_feature(name))
                }
            }
        })
    }
}

impl Tensor {
    /// Stacks tensors as [`Features::vary`] makes features stack.
    #[doc(hidden)]
    pub fn stack_varying(mut items: Vec<Self>, spec: &ElementSpec) -> Result<Self> {
        let mut stacking = Stacking::Equal;
        items.iter_mut().try_for_each(|item| vary_tensor(item, &mut stacking, spec))?;
        Self::stack(&items.iter().collect::<Vec<_>>(), &stacking)
    }
}

fn vary_tensor(tensor: &mut Tensor, stacking: &mut Stacking, spec: &ElementSpec) -> Result<()> {
    with_typed!(tensor, typed => if let Typed::Dense(dense) = typed {
        match varying_rank(spec, dense.rank()) {
            0 => {}
            1 => *stacking = Stacking::Ragged,
            varying => {
                let dense = std::mem::replace(dense, Vec::new().into());
                *typed = Typed::Ragged(dense.with_ragged_levels(varying - 1)?);
            }
        }
    });
    Ok(())
}
