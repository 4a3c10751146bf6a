//! `from_tensor_slices`.

use std::mem::take;
use std::sync::Arc;

use feedrace_ops::{Result, Sliceable};

use crate::Dataset;
use crate::exec::{Parallel, Work};
use crate::stage::{Cursor, Origin, Pass, Place, Plan, Position};

impl<T: Send + 'static> Dataset<T> {
    /// The rows of a tensor, of features or of a tuple; see [`Sliceable`].
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let table = Features::new()
    ///     .with("label", Dense::<i64>::vector([0, 1, 1]))
    ///     .with("point", Dense::<f32>::zeros([3, 2])?);
    /// let rows = Dataset::from_tensor_slices(table);
    /// assert_eq!(rows.cardinality(), Cardinality::Finite(3));
    /// assert_eq!(rows.element_spec()?.tensor("point")?.shape, shape![2]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn from_tensor_slices(mut batch: impl Sliceable<Row = T>) -> Self {
        let counted = batch.prepare_rows();
        let len = counted.as_ref().map_or(0, |&len| len as i64);
        let element = batch.own_spec().unbatched();
        let rows = Rows(Arc::new(batch));
        Dataset::range(0..len)
            .hidden()
            .mapping(format!("from_tensor_slices({len})"), |numbers| Slices { numbers, rows })
            .giving(element)
            .provided(counted)
    }
}

struct Slices<B> {
    numbers: Dataset<i64>,
    rows: Rows<B>,
}

impl<B: Sliceable> Plan<B::Row> for Slices<B> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<B::Row>>> {
        let numbers = self.numbers.open(pass, take(start));
        Ok(Box::new(Parallel::new(numbers, Rows(self.rows.0.clone()), pass)))
    }
}

struct Rows<B>(Arc<B>);

impl<B: Sliceable> Work<i64> for Rows<B> {
    type Output = B::Row;
    type Scratch = ();
    const HAS_ORIGINS: bool = true;

    fn scratch(&self) {}

    #[inline]
    fn apply(&self, (): &mut (), number: i64) -> Result<Option<B::Row>> {
        self.0.one_row(number as usize).map(Some)
    }

    fn origin(&self, &number: &i64) -> Origin {
        Origin(Place::Item(number as u64))
    }
}
