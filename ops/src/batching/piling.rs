//! Stacks the small tensors of [`Features`] early, while they are in cache.
//!
//! A batch of 1,000 elements with 40 scalars each would wait as 40,000 tensors, and fetching those
//! again takes several times as long as parsing them. So each job appends its elements' small
//! tensors to a pile, and a batch joins a few piles. A pile need not end where a batch does.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use super::slices::join_features;
use crate::shape::prepend;
use crate::{
    Dense, Element, Features, Result, Sliceable, Stacking, Tensor, Typed, Value, Values, with_typed,
};

/// Beyond this many elements, copying a tensor twice costs more than it saves.
const MOST_ELEMENTS: usize = 64;
/// That many parsed strings never take more, so their lengths do not move a feature in and out.
const MOST_STRING_BYTES: usize = 64 << 10;

/// Piles consecutive elements, and starts anew at one that does not fit.
#[derive(Debug, Default)]
pub struct Piler(Option<OpenPile>);

#[derive(Debug)]
struct OpenPile {
    columns: Features,
    rows: usize,
    last_row_bytes: usize,
    /// Takes the columns when the pile is dropped.
    closed: Arc<OnceLock<Features>>,
}

/// An element whose small tensors are a row of a pile.
#[derive(Debug)]
pub struct Piled {
    pile: Arc<OnceLock<Features>>,
    row: usize,
    row_bytes: usize,
    rest: Features,
}

/// The tensor, if it is a small one that batching only stacks.
#[inline(always)]
fn small<'a>(value: &'a Value, stacking: &Stacking) -> Option<&'a Tensor> {
    let (Value::Tensor(tensor), Stacking::Equal) = (value, stacking) else { return None };
    with_typed!(tensor, typed => is_small(typed)).then_some(tensor)
}

#[inline(always)]
fn is_small<T: Element>(tensor: &Typed<T>) -> bool {
    let Typed::Dense(Dense { values, .. }) = tensor else { return false };
    values.len() <= MOST_ELEMENTS && values.copied_bytes() <= MOST_STRING_BYTES
}

#[inline]
fn small_tensors(features: &Features) -> impl Iterator<Item = (&str, &Tensor)> {
    features.entries().filter_map(|(name, value, stacking)| Some((name, small(value, stacking)?)))
}

/// Appends a row and gives its bytes, if it has the column's dtype and shape.
#[inline]
fn append<T: Element>(column: &mut Typed<T>, row: &Tensor) -> Option<usize> {
    let (Typed::Dense(column), Typed::Dense(row)) = (column, T::downcast_ref(row)?) else {
        return None;
    };
    column.shape[1..].iter().eq(row.shape()).then(|| {
        column.shape[0] += 1;
        column.values.reserve_elements(row.len());
        column.values.push_range(&row.values, 0..row.len());
        row.values.byte_size()
    })
}

fn no_rows_of<T: Element>(like: &Typed<T>) -> Tensor {
    let Typed::Dense(like) = like else { unreachable!("only dense tensors are small") };
    Dense::<T> { shape: prepend(0, &like.shape), values: T::Values::default() }.into()
}

impl OpenPile {
    /// It has no columns, and takes any element, if setting the rest apart would cost too much.
    fn starting_with(element: &Features) -> Self {
        let count = small_tensors(element).count();
        let count = if 2 * count < element.len() { 0 } else { count };
        let mut columns = Features::with_capacity(count);
        for (name, tensor) in small_tensors(element).take(count) {
            let column = with_typed!(tensor, like => no_rows_of(like));
            columns.push_last(name.into(), column, Stacking::Equal);
        }
        let mut pile = Self { columns, rows: 0, last_row_bytes: 0, closed: Arc::default() };
        pile.push(element);
        pile
    }

    /// Says whether the element fits. If not, the first few columns may be left a row too long.
    #[inline]
    fn push(&mut self, element: &Features) -> bool {
        self.rows += 1;
        if self.columns.is_empty() {
            return true;
        }
        let mut columns = self.columns.entries_mut();
        let sizes = small_tensors(element).map(|(name, row)| match columns.next()? {
            (own, Value::Tensor(column), _) if own == name => {
                with_typed!(column, column => append(column, row))
            }
            _ => None,
        });
        let Some(bytes) = sizes.sum() else { return false };
        self.last_row_bytes = bytes;
        columns.next().is_none()
    }
}

impl Drop for OpenPile {
    fn drop(&mut self) {
        _ = self.closed.set(std::mem::take(&mut self.columns));
    }
}

impl Piler {
    /// What it gives can be stacked once the piler is dropped.
    pub fn pile(&mut self, element: Features) -> Piled {
        self.0.take_if(|pile| !pile.push(&element));
        let pile = self.0.get_or_insert_with(|| OpenPile::starting_with(&element));
        let rest = match pile.columns.len() {
            0 => element,
            all if all == element.len() => Features::new(),
            _ => element.keeping(|value, stacking| small(value, stacking).is_none()),
        };
        let (row, row_bytes) = (pile.rows - 1, pile.last_row_bytes);
        Piled { pile: pile.closed.clone(), row, row_bytes, rest }
    }
}

impl Piled {
    /// The tensors that are not in the pile, and the bytes of those that are.
    pub fn parts(&self) -> (&Features, usize) {
        (&self.rest, self.row_bytes)
    }

    /// What [`Features::stack`] makes of the elements, which must be consecutive.
    pub fn stack(items: Vec<Self>) -> Result<Features> {
        // Only whole elements give the error that names the item at fault.
        Self::join(&items).or_else(|_| {
            let whole = items.into_iter().map(Self::into_whole).collect::<Result<Vec<_>>>()?;
            Features::stack(&whole.iter().collect::<Vec<_>>())
        })
    }

    fn join(items: &[Self]) -> Result<Features> {
        let runs = items.chunk_by(|a, b| Arc::ptr_eq(&a.pile, &b.pile)).map(|run| {
            let (columns, first) = (run[0].columns(), run[0].row);
            match columns.batch_size() == Some(run.len()) {
                true => Ok(Cow::Borrowed(columns)),
                false => columns.some_rows(first..first + run.len()).map(Cow::Owned),
            }
        });
        let runs = runs.collect::<Result<Vec<_>>>()?;
        let piled = join_features(&runs.iter().map(Cow::as_ref).collect::<Vec<_>>())?;
        let rests = Features::stack(&items.iter().map(|item| &item.rest).collect::<Vec<_>>())?;
        Ok(piled.beside(rests))
    }

    fn into_whole(self) -> Result<Features> {
        Ok(self.columns().one_row(self.row)?.beside(self.rest))
    }

    fn columns(&self) -> &Features {
        self.pile.get().expect("the piler has been dropped")
    }
}
