//! State that lasts across elements and calls.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::shape::prepend;
use crate::tensor::size_of_shape;
use crate::{Dense, Element, Numeric, Result, Shape, TensorLike, Values, ensure, error};

/// A tensor that you own and change in place, as `tf.Variable` is.
///
/// It is a plain value: keep it in a struct, or hand it to `Dataset::transform_with`, which saves
/// it in checkpoints. Its shape is fixed, or else its first dimension grows.
///
/// ```
/// use feedrace::Variable;
///
/// let mut total = Variable::<f32>::new([0.0, 0.0]);
/// total.add([1.0, 2.0])?;
/// total.add(0.5)?;
/// assert_eq!(total.read().as_slice(), [1.5, 2.5]);
///
/// let mut seen = Variable::<i64>::growing([]);
/// seen.append(1)?;
/// seen.append(2)?;
/// assert_eq!(seen.read().as_slice(), [1, 2]);
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Variable<T: Element> {
    value: Dense<T>,
    is_growing: bool,
}

impl<T: Element> Variable<T> {
    /// A variable that keeps the shape of its initial value.
    ///
    /// # Panics
    ///
    /// If that is a [`Row`](crate::Row) that is ragged itself.
    pub fn new(initial: impl TensorLike<T>) -> Self {
        let value = initial.with_parts(|parts| Ok(parts.to_dense()));
        Self { value: value.expect("the initial value is dense"), is_growing: false }
    }

    /// A variable with no rows yet, to [`append`](Self::append) rows of this shape to.
    ///
    /// # Panics
    ///
    /// If one row has more elements than can be indexed.
    pub fn growing(row_shape: impl AsRef<[usize]>) -> Self {
        let value = Dense::new(prepend(0, row_shape.as_ref()), T::Values::default());
        Self { value: value.expect("a row can be indexed"), is_growing: true }
    }

    /// The current value.
    pub fn read(&self) -> &Dense<T> {
        &self.value
    }

    /// Takes the current value, with no copy.
    pub fn into_value(self) -> Dense<T> {
        self.value
    }

    /// The shape that every value has. A growing dimension is unknown.
    pub fn shape(&self) -> Shape {
        let known = |(axis, &size)| (axis > 0 || !self.is_growing).then_some(size);
        self.value.shape().iter().enumerate().map(known).collect()
    }

    /// Replaces the value.
    pub fn assign(&mut self, value: impl TensorLike<T>) -> Result<()> {
        value.with_parts(|parts| {
            self.shape().check(parts.dims)?;
            self.value.values.truncate(0);
            parts.append_to(&mut self.value.values);
            self.value.shape.copy_from_slice(parts.dims);
            Ok(())
        })
    }

    /// Appends one row, in amortised constant time.
    pub fn append(&mut self, row: impl TensorLike<T>) -> Result<()> {
        row.with_parts(|parts| {
            self.grow(1, parts.dims).map(|()| parts.append_to(&mut self.value.values))
        })
    }

    /// Appends all rows of a tensor.
    pub fn extend(&mut self, rows: impl TensorLike<T>) -> Result<()> {
        rows.with_parts(|parts| {
            let (&count, row) = parts
                .dims
                .split_first()
                .ok_or_else(|| error!(WrongShape, "a scalar has no rows"))?;
            self.grow(count, row).map(|()| parts.append_to(&mut self.value.values))
        })
    }

    fn grow(&mut self, rows: usize, row: &[usize]) -> Result<()> {
        ensure!(self.is_growing, WrongShape, "only a `Variable::growing` can be appended to");
        let own = &self.value.shape[1..];
        ensure!(own.iter().eq(row), WrongShape, "expected rows of shape {own:?}, found {row:?}");
        let shape = prepend(self.value.shape[0].saturating_add(rows), own);
        size_of_shape(&shape)?;
        self.value.shape = shape;
        Ok(())
    }
}

impl<T: Numeric> Variable<T> {
    /// Adds a tensor that broadcasts to the variable's shape, element by element.
    ///
    /// Integers wrap, as in TensorFlow.
    pub fn add(&mut self, addend: impl TensorLike<T>) -> Result<()> {
        addend.with_parts(|parts| {
            let (own, dims) = (&mut self.value, parts.dims);
            let addends = parts.as_slice().unwrap_or_default();
            if own.shape().iter().eq(dims) {
                own.as_mut_slice()
                    .iter_mut()
                    .zip(addends)
                    .for_each(|(sum, &addend)| *sum = sum.wrapping_sum(addend));
                return Ok(());
            }
            let addends =
                ndarray::ArrayViewD::from_shape(dims, addends).expect("elements fill their shape");
            let misfit =
                || error!(WrongShape, "shape {dims:?} does not broadcast to {:?}", own.shape());
            let addends = addends.broadcast(own.shape()).ok_or_else(misfit)?;
            own.view_mut().zip_mut_with(&addends, |sum, &addend| *sum = sum.wrapping_sum(addend));
            Ok(())
        })
    }
}

/// The stored form. Checkpoints hold it, so its fields must stay as they are.
#[derive(Serialize, Deserialize)]
struct Stored<S, V> {
    shape: S,
    is_growing: bool,
    values: V,
}

impl<T: Element + Serialize> Serialize for Variable<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { ref value, is_growing } = *self;
        let copied = || (0..value.len()).map(|index| T::from_item(&value[index])).collect();
        let values = value.values.as_elements().map_or_else(copied, std::borrow::Cow::Borrowed);
        Stored { shape: value.shape(), is_growing, values }.serialize(serializer)
    }
}

impl<'de, T: Element + Deserialize<'de>> Deserialize<'de> for Variable<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Stored::<Vec<usize>, Vec<T>> { shape, is_growing, values } =
            Stored::deserialize(deserializer)?;
        let is_growing = is_growing && !shape.is_empty();
        Ok(Self { value: Dense::new(shape, values).map_err(D::Error::custom)?, is_growing })
    }
}
