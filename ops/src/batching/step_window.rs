//! The rows around one step of an episode.

use std::ops::RangeInclusive;

use smol_str::SmolStr;

use crate::shape::prepend;
use crate::{
    Dense, Element, Ragged, Result, Sliceable, Tensor, Typed, Values, element_count, error,
    with_typed,
};

const MAX_OFFSET: isize = 1 << 16;

/// What a window holds where it reaches beyond its episode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fill {
    /// Zeros, `false`, empty strings, or rows of a ragged tensor that have nothing.
    Zeros,
    /// The first or the last step.
    Edge,
}

#[derive(Clone, Debug)]
pub(super) struct Window {
    pub(super) path: SmolStr,
    pub(super) offsets: RangeInclusive<isize>,
    pub(super) fill: Fill,
}

impl Window {
    pub(super) fn check(&self) -> Result<()> {
        let (&first, &last) = (self.offsets.start(), self.offsets.end());
        let fault = if first > last {
            error!(InvalidArgument, "a window needs at least one step")
        } else if first < -MAX_OFFSET || last > MAX_OFFSET {
            error!(Limit, "a window reaches at most {MAX_OFFSET} steps either way")
        } else {
            return Ok(());
        };
        Err(fault.in_feature(&self.path))
    }

    pub(super) fn len(&self) -> usize {
        self.offsets.end().abs_diff(*self.offsets.start()) + 1
    }

    /// The step at each place of the window of `step`, out of `len`. `None` stands for zeros.
    fn rows(&self, step: usize, len: usize) -> impl Iterator<Item = Option<usize>> {
        self.offsets.clone().map(move |offset| match self.fill {
            Fill::Zeros => step.checked_add_signed(offset).filter(|&row| row < len),
            Fill::Edge => Some(step.saturating_add_signed(offset).min(len - 1)),
        })
    }

    pub(super) fn mask(&self, step: usize, len: usize) -> Dense<bool> {
        let is_within = |offset| step.checked_add_signed(offset).is_some_and(|row| row < len);
        self.offsets.clone().map(is_within).collect()
    }

    pub(super) fn cut(&self, rows: &Tensor, step: usize, len: usize) -> Result<Tensor> {
        with_typed!(rows, typed => match typed {
            Typed::Dense(rows) => self.cut_dense(rows, step, len).map(Tensor::from),
            Typed::Ragged(rows) => self.cut_ragged(rows, step, len).map(Tensor::from),
            Typed::Sparse(_) => Err(error!(WrongType, "a window cannot hold sparse tensors")),
        })
    }

    fn cut_dense<T: Element>(&self, rows: &Dense<T>, step: usize, len: usize) -> Result<Dense<T>> {
        let shape = prepend(self.len(), &rows.shape[1..]);
        let (width, mut values) =
            (rows.len() / len, rows.values.empty_like(element_count(&shape)?));
        for row in self.rows(step, len) {
            match row {
                Some(row) => values.push_range(&rows.values, row * width..(row + 1) * width),
                None => values.push_repeated(T::default().item(), width),
            }
        }
        Ok(Dense { shape, values })
    }

    fn cut_ragged<T: Element>(
        &self,
        rows: &Ragged<T>,
        step: usize,
        len: usize,
    ) -> Result<Ragged<T>> {
        let cut = |row: Option<usize>| match row {
            Some(row) => rows.some_rows(row..row + 1),
            None => rows.some_rows(0..1)?.slice_each_row(0..0),
        };
        Ragged::join_rows(self.rows(step, len).map(cut).collect::<Result<_>>()?)
    }
}
