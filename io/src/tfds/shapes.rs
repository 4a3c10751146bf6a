//! Changing the structure of a tensor of any dtype, with no copy.

use feedrace_ops::{Buffer, Dense, Element, Ragged, Result, Tensor, Typed, with_typed};

pub(super) fn reshaped(dense: Tensor, shape: &[usize]) -> Result<Tensor> {
    fn reshape<T: Element>(typed: Typed<T>, shape: &[usize]) -> Result<Tensor> {
        Ok(Dense::<T>::new(shape, typed.into_dense()?.into_values())?.into())
    }
    with_typed!(dense, typed => reshape(typed, shape))
}

/// The flat values of a ragged tensor and its row splits, or any other tensor and none.
pub(super) fn unnested(tensor: Tensor) -> (Tensor, Vec<Buffer<i64>>) {
    with_typed!(tensor, typed => match typed {
        Typed::Ragged(ragged) => {
            let (flat, splits) = ragged.into_parts();
            (flat.into(), splits)
        }
        other => (other.into(), Vec::new()),
    })
}

/// Undoes [`unnested`], for items that may be ragged themselves.
pub(super) fn nested(items: Tensor, mut splits: Vec<Buffer<i64>>) -> Result<Tensor> {
    if splits.is_empty() {
        return Ok(items);
    }
    let (flat, inner) = unnested(items);
    splits.extend(inner);
    with_typed!(flat, typed => Ok(Ragged::from_nested_row_splits(typed.into_dense()?, splits)?.into()))
}
