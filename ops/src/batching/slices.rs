//! Taking batches apart along their first dimension, and joining the parts anew.

use std::ops::Range;

use crate::error::within;
use crate::features::Column;
use crate::shape::{Dims, prepend};
use crate::{
    Buffer, Dense, Element, ElementSpec, Features, Layout, Ragged, Result, Sparse, Stacking,
    Tensor, TensorSpec, Typed, Value, Values, ensure, error, with_typed,
};

/// A batch that `unbatch`, `rebatch` and `from_tensor_slices` can cut along its first dimension.
///
/// | Batch | Row |
/// | --- | --- |
/// | a [`Dense`], a [`Sparse`], a [`Tensor`] or [`Features`] | the same, with one dimension less |
/// | a [`Ragged`] | a [`Tensor`], which is dense if no ragged level is left |
/// | a `Vec` | an item |
/// | a tuple of batches of one length | a tuple of rows |
///
/// ```
/// use feedrace::prelude::*;
///
/// let table = (vec!["mill", "race"], Dense::<i64>::new([2, 2], [1, 2, 3, 4])?);
/// let last = Dataset::from_tensor_slices(table).skip(1).get_single_element()?;
/// assert_eq!(last, ("race", Dense::vector([3, 4])));
/// # Result::<()>::Ok(())
/// ```
pub trait Sliceable: Sized + Send + Sync + 'static {
    /// One slice along the first dimension.
    type Row: Send + 'static;

    /// Readies this for [`one_row`](Self::one_row) and [`some_rows`](Self::some_rows), and counts
    /// its rows.
    #[doc(hidden)]
    fn prepare_rows(&mut self) -> Result<usize>;
    #[doc(hidden)]
    fn one_row(&self, row: usize) -> Result<Self::Row>;
    #[doc(hidden)]
    fn some_rows(&self, rows: Range<usize>) -> Result<Self>;
    /// The rows of one or more batches, in order.
    #[doc(hidden)]
    fn join_rows(parts: Vec<Self>) -> Result<Self>;
    #[doc(hidden)]
    fn own_spec(&self) -> ElementSpec;
}

fn borrowed<T>(parts: &[T]) -> Vec<&T> {
    parts.iter().collect()
}

fn signed(rows: Range<usize>) -> Range<isize> {
    rows.start as isize..rows.end as isize
}

/// The length that all parts of a batch agree on.
fn common_len(lens: impl IntoIterator<Item = Result<usize>>) -> Result<usize> {
    let mut lens = lens.into_iter();
    let first = lens.next().ok_or_else(|| error!(WrongShape, "there is no tensor to slice"))??;
    for len in lens {
        let len = len?;
        ensure!(len == first, WrongShape, "one part of a batch has {first} rows, another {len}");
    }
    Ok(first)
}

impl<T: Element> Sliceable for Dense<T> {
    type Row = Self;

    fn prepare_rows(&mut self) -> Result<usize> {
        Ok(self.rows()?.0)
    }

    #[inline]
    fn one_row(&self, row: usize) -> Result<Self> {
        self.row(row)
    }

    fn some_rows(&self, rows: Range<usize>) -> Result<Self> {
        self.slice(signed(rows), 0)
    }

    fn join_rows(parts: Vec<Self>) -> Result<Self> {
        Self::concat(&borrowed(&parts), 0)
    }

    fn own_spec(&self) -> ElementSpec {
        TensorSpec::dense::<T>(self.shape()).into()
    }
}

impl<T: Element> Sliceable for Ragged<T> {
    type Row = Tensor;

    fn prepare_rows(&mut self) -> Result<usize> {
        Ok(self.row_count())
    }

    fn one_row(&self, row: usize) -> Result<Tensor> {
        self.row(row).map(Tensor::from)
    }

    fn some_rows(&self, rows: Range<usize>) -> Result<Self> {
        self.slice_rows(signed(rows))
    }

    fn join_rows(parts: Vec<Self>) -> Result<Self> {
        Self::concat(&borrowed(&parts), 0)
    }

    fn own_spec(&self) -> ElementSpec {
        TensorSpec::ragged::<T>(self.partial_shape()).into()
    }
}

impl<T: Element> Sparse<T> {
    /// The entries in `rows`, which must be in order, with their first coordinate if `shape` has it.
    fn entries_in(&self, rows: Range<usize>, shape: Dims) -> Self {
        let before = |row: usize| {
            let mut within = 0..self.values.len();
            while !within.is_empty() {
                match within.start.midpoint(within.end) {
                    at if self.index(at)[0] < row as i64 => within.start = at + 1,
                    at => within.end = at,
                }
            }
            within.start
        };
        let (entries, dropped) =
            (before(rows.start)..before(rows.end), self.shape.len() - shape.len());
        let mut indices = Buffer::with_capacity(entries.len() * shape.len());
        for index in entries.clone().map(|at| self.index(at)) {
            let shifted = [index[0] - rows.start as i64].into_iter();
            indices.extend(shifted.chain(index[1..].iter().copied()).skip(dropped));
        }
        let mut values = self.values.empty_like(entries.len());
        values.push_range(&self.values, entries);
        Self { indices, values, shape }
    }
}

impl<T: Element> Sliceable for Sparse<T> {
    type Row = Self;

    fn prepare_rows(&mut self) -> Result<usize> {
        if !self.index_rows().is_sorted_by_key(|index| index[0]) {
            *self = self.clone().reorder();
        }
        Ok(self.shape[0])
    }

    fn one_row(&self, row: usize) -> Result<Self> {
        ensure!(self.shape.len() > 1, WrongShape, "the rows of a sparse vector would be scalars");
        Ok(self.entries_in(row..row + 1, self.shape[1..].into()))
    }

    fn some_rows(&self, rows: Range<usize>) -> Result<Self> {
        Ok(self.entries_in(rows.clone(), prepend(rows.len(), &self.shape[1..])))
    }

    fn join_rows(parts: Vec<Self>) -> Result<Self> {
        Self::concat_expanding(&borrowed(&parts), 0)
    }

    fn own_spec(&self) -> ElementSpec {
        TensorSpec::sparse::<T>(self.dense_shape()).into()
    }
}

/// Evaluates an expression on the tensor inside a [`Tensor`], whatever its dtype and layout.
macro_rules! with_layout {
    ($tensor:expr, $inner:ident => $body:expr) => {
        with_typed!($tensor, typed => match typed {
            Typed::Dense($inner) => $body,
            Typed::Sparse($inner) => $body,
            Typed::Ragged($inner) => $body,
        })
    };
}

pub(super) fn join_features(parts: &[&Features]) -> Result<Features> {
    Features::join_columns(parts, |_, _, column| match column {
        Column::Tensors(tensors) => join_tensors(&tensors).map(Value::from),
        Column::Groups(groups) => join_features(&groups).map(Value::from),
    })
}

fn join_tensors(parts: &[&Tensor]) -> Result<Tensor> {
    with_typed!(parts[0], like => join_like(like, parts))
}

fn join_like<T: Element>(like: &Typed<T>, parts: &[&Tensor]) -> Result<Tensor> {
    let parts = parts.iter().copied();
    Ok(match like {
        Typed::Dense(_) => {
            Dense::<T>::concat(&parts.map(Tensor::dense).collect::<Result<Vec<_>>>()?, 0)?.into()
        }
        Typed::Ragged(_) => {
            Ragged::<T>::concat(&parts.map(Tensor::ragged).collect::<Result<Vec<_>>>()?, 0)?.into()
        }
        Typed::Sparse(_) => {
            let parts = parts.map(Tensor::sparse::<T>).collect::<Result<Vec<_>>>()?;
            Sparse::concat_expanding(&parts, 0)?.into()
        }
    })
}

impl Sliceable for Tensor {
    type Row = Self;

    fn prepare_rows(&mut self) -> Result<usize> {
        with_layout!(self, tensor => tensor.prepare_rows())
    }

    #[allow(clippy::useless_conversion, reason = "only a ragged row is a `Tensor` already")]
    fn one_row(&self, row: usize) -> Result<Self> {
        with_layout!(self, tensor => tensor.one_row(row).map(Self::from))
    }

    fn some_rows(&self, rows: Range<usize>) -> Result<Self> {
        with_layout!(self, tensor => tensor.some_rows(rows).map(Self::from))
    }

    fn join_rows(parts: Vec<Self>) -> Result<Self> {
        join_tensors(&borrowed(&parts))
    }

    fn own_spec(&self) -> ElementSpec {
        TensorSpec::new(self.dtype(), self.layout(), self.partial_shape()).into()
    }
}

impl Features {
    /// The same names and groups, with what `cut` makes of each tensor.
    pub(super) fn cut(&self, cut: &impl Fn(&Tensor) -> Result<Tensor>) -> Result<Self> {
        self.map_values(|value| match value {
            Value::Group(group) => Ok((group.cut(cut)?.into(), Stacking::Equal)),
            Value::Tensor(tensor) => {
                let part = cut(tensor)?;
                // So that `batch` undoes `unbatch`.
                let was_ragged =
                    (tensor.layout(), part.layout()) == (Layout::Ragged, Layout::Dense);
                Ok((part.into(), if was_ragged { Stacking::Ragged } else { Stacking::Equal }))
            }
        })
    }
}

impl Sliceable for Features {
    type Row = Self;

    fn prepare_rows(&mut self) -> Result<usize> {
        // A SequenceExample's spec may leave a group empty.
        let lens = self.entries_mut().filter_map(|(name, value, _)| match value {
            Value::Group(group) if group.is_empty() => None,
            Value::Group(group) => Some(group.prepare_rows().map_err(within(name))),
            Value::Tensor(tensor) => Some(tensor.prepare_rows().map_err(within(name))),
        });
        common_len(lens)
    }

    fn one_row(&self, row: usize) -> Result<Self> {
        self.cut(&|tensor| tensor.one_row(row))
    }

    fn some_rows(&self, rows: Range<usize>) -> Result<Self> {
        self.cut(&|tensor| tensor.some_rows(rows.clone()))
    }

    fn join_rows(parts: Vec<Self>) -> Result<Self> {
        join_features(&borrowed(&parts))
    }

    fn own_spec(&self) -> ElementSpec {
        self.iter().fold(ElementSpec::features(), |spec, (name, value)| match value {
            Value::Tensor(tensor) => spec.with(name, tensor.own_spec()),
            Value::Group(group) => spec.with(name, group.own_spec()),
        })
    }
}

impl<T: Clone + Send + Sync + 'static> Sliceable for Vec<T> {
    type Row = T;

    fn prepare_rows(&mut self) -> Result<usize> {
        Ok(self.len())
    }

    #[inline]
    fn one_row(&self, row: usize) -> Result<T> {
        Ok(self[row].clone())
    }

    fn some_rows(&self, rows: Range<usize>) -> Result<Self> {
        Ok(self[rows].to_vec())
    }

    fn join_rows(parts: Vec<Self>) -> Result<Self> {
        Ok(parts.into_iter().flatten().collect())
    }

    fn own_spec(&self) -> ElementSpec {
        ElementSpec::Unknown
    }
}

macro_rules! tuples {
    ($(($($part:ident $index:tt),+))*) => {$(
        impl<$($part: Sliceable),+> Sliceable for ($($part,)+) {
            type Row = ($($part::Row,)+);

            fn prepare_rows(&mut self) -> Result<usize> {
                common_len([$(self.$index.prepare_rows()),+])
            }

            fn one_row(&self, row: usize) -> Result<Self::Row> {
                Ok(($(self.$index.one_row(row)?,)+))
            }

            fn some_rows(&self, rows: Range<usize>) -> Result<Self> {
                Ok(($(self.$index.some_rows(rows.clone())?,)+))
            }

            fn join_rows(parts: Vec<Self>) -> Result<Self> {
                let parts: ($(Vec<$part>,)+) = parts.into_iter().collect();
                Ok(($($part::join_rows(parts.$index)?,)+))
            }

            fn own_spec(&self) -> ElementSpec {
                ElementSpec::Tuple(vec![$(self.$index.own_spec()),+])
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
