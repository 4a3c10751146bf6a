//! `element_spec`, and `ensure_spec`, which declares it.

use feedrace_ops::{Described, ElementSpec, Error, Result};

use super::map::Map;
use crate::Dataset;

impl<T: Send + 'static> Dataset<T> {
    /// The names, dtypes and partial shapes of the elements, without reading any.
    ///
    /// They are known from `range` and `tfrecord`, through `parse` and the batching stages, and
    /// through every stage that leaves elements as they are. After a closure they are unknown
    /// until [declared](Self::ensure_spec).
    ///
    /// # Errors
    ///
    /// If the specs show that the pipeline cannot work. A pass then gives the same error at once.
    pub fn element_spec(&self) -> Result<&ElementSpec> {
        self.outline.whole.fault.clone().map_or(Ok(self.outline.element()), Err)
    }

    /// Declares what the elements are: the output of a `transform` or a `map`, or the input that
    /// the next stage needs.
    ///
    /// A mismatch with what is already known is reported before reading starts. Then each element
    /// is checked, and one that does not fit becomes an error.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let rows = Dataset::range(0..4).transform("fill", |n, _| Dense::<i64>::full([3], &n));
    /// let declared = rows.ensure_spec(TensorSpec::dense::<i64>([3]));
    /// assert_eq!(declared.clone().batch(2).element_spec()?.to_string(), "dense int64 [?, 3]");
    ///
    /// let contradicted = declared.ensure_spec(TensorSpec::dense::<i64>([4]));
    /// assert_eq!(contradicted.element_spec().unwrap_err().kind(), ErrorKind::WrongShape);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn ensure_spec(self, spec: impl Into<ElementSpec>) -> Self
    where
        T: Described,
    {
        let stage = self.outline.labels_backwards().next().unwrap_or_default().to_owned();
        let blame = move |error: Error| error.context(format_args!("output of {stage}"));
        let merged =
            spec.into().merge(&T::type_spec()).and_then(|spec| spec.merge(self.outline.element()));
        let mut spec = match merged {
            Ok(spec) => spec,
            Err(error) => return self.failing(blame(error)),
        };
        self.outline.whole.last_known.iter().for_each(|earlier| spec.batch_like(earlier));
        let declared = spec.clone();
        let check = move |mut element: T| {
            element.check(&declared).map_err(&blame)?;
            element.adopt(&declared);
            Ok(element)
        };
        self.unlisted(Some("ensure_spec".into()), |input| Map::new(input, check)).giving(spec)
    }
}
