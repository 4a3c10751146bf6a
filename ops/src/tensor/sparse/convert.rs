//! Moving between sparse and dense tensors, and between shapes.

use std::mem::replace;

use smallvec::SmallVec;
use strength_reduce::StrengthReducedU64;

use crate::element::WORD_BITS;
use crate::tensor::axes::resolve_shape;
use crate::{Buffer, Dense, Element, Result, Sparse, Values, element_count, ensure};

impl<T: Element> Sparse<T> {
    /// The elements of `dense` that are not zero, `false` or empty.
    ///
    /// ```
    /// use feedrace::{Dense, Sparse};
    ///
    /// let dense = Dense::<i64>::new([2, 2], [0, 4, 5, 0])?;
    /// let sparse = Sparse::from_dense(&dense)?;
    /// assert_eq!(sparse, Sparse::new([0, 1, 1, 0], [4, 5], [2, 2])?);
    /// assert_eq!(sparse.to_dense(&0)?, dense);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn from_dense(dense: &Dense<T>) -> Result<Self> {
        ensure!(dense.rank() > 0, WrongShape, "a sparse tensor needs at least one dimension");
        let offsets = set_bits(&dense.values.nonzero_bits());
        let offsets = offsets.iter().map(|&offset| offset as usize);
        let mut values = dense.values.empty_like(offsets.len());
        values.push_each(&dense.values, offsets.clone());
        Ok(Self { indices: indices_at(offsets, dense.shape()), values, shape: dense.shape.clone() })
    }

    /// A dense tensor that holds `default` wherever no element is stored.
    ///
    /// # Errors
    ///
    /// If an index is repeated or out of order; see [`reorder`](Self::reorder).
    pub fn to_dense(&self, default: &T::Item) -> Result<Dense<T>> {
        let count = element_count(&self.shape)?;
        let (mut next, mut ordered) = (0, 0);
        let rising = self.offsets().take_while(|&offset| replace(&mut next, offset + 1) <= offset);
        let values = self.values.spread(rising.inspect(|_| ordered += 1), count, default);
        ensure!(
            ordered == self.values.len(),
            BadIndex,
            "index {:?} is repeated or out of order",
            self.index(ordered)
        );
        Ok(Dense { shape: self.shape.clone(), values })
    }

    /// The same elements, in the same order, in another shape. One size may be -1.
    ///
    /// ```
    /// use feedrace::Sparse;
    ///
    /// let flat = Sparse::<i64>::new([1, 5], [7, 9], [6])?;
    /// assert_eq!(flat.reshape([-1, 3])?, Sparse::new([0, 1, 1, 2], [7, 9], [2, 3])?);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn reshape(self, shape: impl AsRef<[isize]>) -> Result<Self> {
        let shape = resolve_shape(&self.shape, shape.as_ref())?;
        ensure!(!shape.is_empty(), WrongShape, "a sparse tensor needs at least one dimension");
        Ok(Self { indices: indices_at(self.offsets(), &shape), values: self.values, shape })
    }

    /// Where each element would lie in the dense tensor, whose size must fit in a `usize`.
    #[inline]
    pub(super) fn offsets(&self) -> impl ExactSizeIterator<Item = usize> {
        let shape = self.dense_shape();
        self.index_rows().map(move |index| match (index, shape) {
            (&[row, column], &[_, columns]) => row as usize * columns + column as usize,
            _ => index.iter().zip(shape).fold(0, |offset, (&at, size)| offset * size + at as usize),
        })
    }
}

/// The places of the bits that are set, in rising order.
fn set_bits(words: &[u64]) -> Buffer<u64> {
    let mut places = Buffer::with_capacity(words.iter().map(|w| w.count_ones() as usize).sum());
    for (first, mut word) in (0..).step_by(WORD_BITS).zip(words.iter().copied()) {
        while word != 0 {
            places.push(first + u64::from(word.trailing_zeros()));
            word &= word - 1;
        }
    }
    places
}

/// The index in `shape` of each row-major offset.
#[inline]
fn indices_at(offsets: impl ExactSizeIterator<Item = usize>, shape: &[usize]) -> Buffer<i64> {
    // A shape with a zero in it has no offsets to divide.
    let divisor = |&size: &usize| StrengthReducedU64::new(size.max(1) as u64);
    let inner_sizes: SmallVec<_, 3> = shape[1..].iter().map(divisor).collect();
    let mut indices = Buffer::stale(offsets.len() * shape.len());
    if let [columns] = *inner_sizes {
        for (index, offset) in indices.as_chunks_mut().0.iter_mut().zip(offsets) {
            let (row, column) = StrengthReducedU64::div_rem(offset as u64, columns);
            *index = [row as i64, column as i64];
        }
        return indices;
    }
    for (index, offset) in indices.chunks_exact_mut(shape.len()).zip(offsets) {
        let mut rest = offset as u64;
        for (coordinate, &size) in index[1..].iter_mut().zip(&inner_sizes).rev() {
            let (outer, at) = StrengthReducedU64::div_rem(rest, size);
            (rest, *coordinate) = (outer, at as i64);
        }
        index[0] = rest as i64;
    }
    indices
}
