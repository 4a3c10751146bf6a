//! Stacking tensors that differ in shape, by filling each up to one shape.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::error::within;
use crate::features::Column;
use crate::shape::{Dims, prepend};
use crate::tensor::first;
use crate::{
    DType, Dense, Element, ElementSpec, Features, Layout, Result, Shape, Sparse, Tensor,
    TensorSpec, Typed, Value, Values, element_count, ensure, error, with_typed,
};

/// What `padded_batch` fills tensors up to, and with what.
///
/// By default each dimension grows to the batch's largest, with zeros or empty strings. A shape or
/// a value that is set for features or a tuple holds for each part that has none of its own, but
/// scalars take no shape, and numbers and strings do not take each other's value.
///
/// ```
/// use feedrace::prelude::*;
///
/// let row = |n| Features::new().with("id", Dense::scalar(n)).with("x", Dense::from_iter(0..n));
/// let padding = Padding::new().feature("x", Padding::to([3]).value(-1).lengths_as("x_length"));
/// let batch = Dataset::range(1..3).map(row).padded_batch(2, padding).get_single_element()?;
/// assert_eq!(batch.dense::<i64>("x")?.as_slice(), [0, -1, -1, 0, 1, -1]);
/// assert_eq!(batch.dense::<i64>("x_length")?.as_slice(), [1, 2]);
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Padding {
    shape: Shape,
    value: Option<Arc<Tensor>>,
    /// Whether these two were set for an enclosing group, and so need not fit.
    inherits_shape: bool,
    inherits_value: bool,
    /// The first dimension, where the shape leaves it open.
    length: Option<usize>,
    lengths_name: Option<String>,
    mask_name: Option<String>,
    parts: BTreeMap<String, Self>,
}

impl Padding {
    /// Pads to the batch's largest, with zeros.
    pub fn new() -> Self {
        Self::default()
    }

    /// Pads each element to `shape`, in which an unknown dimension is the batch's largest. An
    /// element that is larger is an error, and is never cut.
    pub fn to(shape: impl Into<Shape>) -> Self {
        Self { shape: shape.into(), ..Self::default() }
    }

    /// Pads with `value`. It is converted to the tensor's dtype, which must be able to hold it.
    pub fn value<T: Element>(self, value: T) -> Self {
        Self { value: Some(Arc::new(Dense::scalar(value).into())), ..self }
    }

    /// Pads one feature or group in its own way.
    pub fn feature(mut self, name: impl Into<String>, padding: Self) -> Self {
        self.parts.insert(name.into(), padding);
        self
    }

    /// Pads one part of a tuple in its own way.
    pub fn part(self, index: usize, padding: Self) -> Self {
        self.feature(index.to_string(), padding)
    }

    /// For a feature: adds an `int64` vector beside it, of each element's first dimension.
    pub fn lengths_as(self, name: impl Into<String>) -> Self {
        Self { lengths_name: Some(name.into()), ..self }
    }

    /// For a feature: adds a `bool` matrix beside it, which is false where its first dimension
    /// was padded.
    pub fn mask_as(self, name: impl Into<String>) -> Self {
        Self { mask_name: Some(name.into()), ..self }
    }

    /// Pads to `length` each first dimension that neither a shape nor `spec` fixes.
    #[doc(hidden)]
    pub fn to_length(&self, length: usize, spec: &ElementSpec) -> Self {
        let open = Self { length: Some(length), ..self.clone() };
        let fit = |whole: Self, (name, spec): (String, &ElementSpec)| {
            let own = whole.parts.get(&name).cloned().unwrap_or_default();
            whole.feature(name, own.to_length(length, spec))
        };
        match spec {
            ElementSpec::Unknown => open,
            ElementSpec::Tensor(_) => Self { length: spec.row_count().or(open.length), ..open },
            ElementSpec::Features(specs) => {
                specs.iter().map(|(n, s)| (n.clone(), s)).fold(open, fit)
            }
            ElementSpec::Tuple(specs) => {
                (0..).map(|n: u8| n.to_string()).zip(specs).fold(open, fit)
            }
        }
    }

    /// The padding of a feature, or of the part of a tuple that has this number.
    #[doc(hidden)]
    pub fn of_part(&self, name: &str) -> Self {
        let mut own = self.parts.get(name).cloned().unwrap_or_default();
        if own.shape.rank().is_none() {
            (own.shape, own.inherits_shape) = (self.shape.clone(), true);
        }
        if own.value.is_none() {
            (own.value, own.inherits_value) = (self.value.clone(), true);
        }
        Self { length: own.length.or(self.length), ..own }
    }

    /// Checks that this asks nothing that an element with these parts, and no siblings, cannot give.
    #[doc(hidden)]
    pub fn check_parts(&self, has_part: impl Fn(&str) -> bool) -> Result<()> {
        ensure!(
            self.lengths_name.is_none() && self.mask_name.is_none(),
            InvalidArgument,
            "only a tensor among features can have lengths or a mask beside it"
        );
        self.parts.keys().find(|name| !has_part(name)).map_or(Ok(()), |name| {
            Err(error!(MissingFeature, "it has a padding, but is absent").in_feature(name))
        })
    }

    /// The shape that a tensor of this rank is padded to.
    fn shape_for(&self, rank: usize) -> Result<Vec<Option<usize>>> {
        let mut dims = match self.shape.dims() {
            Some(dims) if rank > 0 || !self.inherits_shape => dims.to_vec(),
            _ => vec![None; rank],
        };
        ensure!(dims.len() == rank, WrongShape, "cannot pad rank {rank} to {}", self.shape);
        dims.iter_mut().take(1).for_each(|size| *size = size.or(self.length));
        Ok(dims)
    }

    /// The shape of a batch of `items`.
    fn batch_dims<T: Element>(&self, items: &[&Dense<T>]) -> Result<Dims> {
        let wanted = self.shape_for(first(items)?.rank())?;
        let mut dims: Dims = wanted.iter().map(|size| size.unwrap_or(0)).collect();
        for (number, item) in items.iter().enumerate() {
            let fits =
                |(most, size): (&Option<usize>, &usize)| most.is_none_or(|most| *size <= most);
            ensure!(
                item.rank() == dims.len() && wanted.iter().zip(item.shape()).all(fits),
                WrongShape,
                "item {number} has shape {:?}, which does not fit in {}",
                item.shape(),
                Shape::from_iter(wanted)
            );
            dims.iter_mut().zip(item.shape()).for_each(|(most, &size)| *most = size.max(*most));
        }
        Ok(prepend(items.len(), &dims))
    }

    /// The value as a `T`.
    pub(super) fn filler<T: Element>(&self) -> Result<T> {
        let is_text = |dtype| dtype == DType::Bytes;
        let applies =
            |value: &&Tensor| !self.inherits_value || is_text(value.dtype()) == is_text(T::DTYPE);
        let Some(value) = self.value.as_deref().filter(applies) else { return Ok(T::default()) };
        let is_float =
            matches!(T::DTYPE, DType::Float16 | DType::BFloat16 | DType::Float32 | DType::Float64);
        // A float may be rounded, but an integer must not wrap.
        let number = |tensor: &Tensor| tensor.cast(DType::Float64).ok();
        let cast = match value.dtype() == T::DTYPE {
            true => Some(value.clone()),
            false => {
                value.cast(T::DTYPE).ok().filter(|cast| is_float || number(cast) == number(value))
            }
        };
        let cast = cast.ok_or_else(|| error!(WrongType, "cannot pad {} with {value}", T::DTYPE))?;
        Ok(T::from_item(&cast.dense::<T>()?[0]))
    }

    /// Stacks tensors of one rank, each padded at its ends.
    ///
    /// ```
    /// use feedrace::{Dense, Padding};
    ///
    /// let (a, b) = (Dense::from(vec![1_i64, 2]), Dense::from(vec![3]));
    /// assert_eq!(Padding::new().value(9).stack(&[&a, &b])?, Dense::new([2, 2], [1, 2, 3, 9])?);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn stack<T: Element>(&self, items: &[&Dense<T>]) -> Result<Dense<T>> {
        self.check_parts(|_| false)?;
        let shape = self.batch_dims(items)?;
        // A value that was meant for sequences need not suit the labels beside them.
        let filler = if shape.len() > 1 { self.filler::<T>()? } else { T::default() };
        let mut values = items[0].values().empty_like(element_count(&shape)?);
        items.iter().for_each(|item| item.pad_onto(&shape[1..], |_| 0, filler.item(), &mut values));
        Ok(Dense { shape, values })
    }

    /// As [`stack`](Self::stack), for tensors of one dtype and any layout. The batch is dense.
    #[doc(hidden)]
    pub fn stack_tensors(&self, items: &[&Tensor]) -> Result<Tensor> {
        with_typed!(first(items)?, like => self.stack_like(like, items))
    }

    fn stack_like<T: Element>(&self, _: &Typed<T>, items: &[&Tensor]) -> Result<Tensor> {
        let densify = |item| -> Result<_> {
            Ok(match T::downcast_ref(item) {
                Some(Typed::Ragged(ragged)) => {
                    Cow::Owned(ragged.to_dense(self.filler::<T>()?.item())?)
                }
                Some(Typed::Sparse(sparse)) => {
                    Cow::Owned(sparse.to_dense(self.filler::<T>()?.item())?)
                }
                _ => Cow::Borrowed(Tensor::dense::<T>(item)?),
            })
        };
        let items = items.iter().copied().map(densify).collect::<Result<Vec<_>>>()?;
        Ok(self.stack(&items.iter().map(Cow::as_ref).collect::<Vec<_>>())?.into())
    }

    /// As [`stack_tensors`](Self::stack_tensors), for each tensor of features with the same names.
    #[doc(hidden)]
    pub fn stack_features(&self, items: &[&Features]) -> Result<Features> {
        let like = first(items)?;
        self.check_parts(|name| like.get(name).is_some())?;
        let mut additions = Vec::new();
        let mut batch = Features::join_columns(items, |name, _, column| {
            let mut padding = self.of_part(name);
            let tensors = match column {
                Column::Groups(groups) => return padding.stack_features(&groups).map(Value::from),
                Column::Tensors(tensors) => tensors,
            };
            let (lengths_name, mask_name) = (padding.lengths_name.take(), padding.mask_name.take());
            let padded = padding.stack_tensors(&tensors)?;
            let lengths = || Self::lengths(tensors.iter().map(|tensor| tensor.row_count()));
            if let Some(name) = lengths_name {
                additions.push((name, Tensor::from(lengths()?)));
            }
            if let Some(name) = mask_name {
                let shape = padded.partial_shape().known().unwrap_or_default();
                additions.push((name, Self::mask(&lengths()?, &shape)?.into()));
            }
            Ok(padded.into())
        })?;
        for (name, tensor) in additions {
            ensure!(batch.get(&name).is_none(), InvalidArgument, "the name {name:?} is taken");
            batch = batch.with(name, tensor);
        }
        Ok(batch)
    }

    /// The first dimensions of some tensors, as a vector.
    #[doc(hidden)]
    pub fn lengths(row_counts: impl Iterator<Item = Option<usize>>) -> Result<Dense<i64>> {
        let lengths: Option<_> = row_counts.map(|count| Some(count? as i64)).collect();
        lengths.ok_or_else(|| error!(WrongShape, "a scalar has no length"))
    }

    /// Which places in the first two dimensions of a padded batch of `shape` are not padding.
    #[doc(hidden)]
    pub fn mask(lengths: &Dense<i64>, shape: &[usize]) -> Result<Dense<bool>> {
        let mut mask = crate::Buffer::with_capacity(element_count(&shape[..2])?);
        for &length in lengths.values() {
            mask.push_repeated(&true, length as usize);
            mask.push_repeated(&false, shape[1] - length as usize);
        }
        Dense::new(&shape[..2], mask)
    }

    /// Stacks tensors of one rank into a sparse one that stores all their elements, zeros too.
    #[doc(hidden)]
    pub fn stack_sparse<T: Element>(&self, items: &[&Dense<T>]) -> Result<Sparse<T>> {
        let shape = self.batch_dims(items)?;
        let count: usize = items.iter().map(|item| item.len()).sum();
        let mut indices = crate::Buffer::with_capacity(count * shape.len());
        let mut values = items[0].values().empty_like(count);
        for (number, item) in (0..).zip(items) {
            values.push_range(item.values(), 0..item.len());
            match item.shape() {
                &[len] => indices.extend((0..len as i64).flat_map(|place| [number, place])),
                dims => ndarray::indices(dims).into_iter().for_each(|index| {
                    indices.push(number);
                    indices.extend((0..dims.len()).map(|axis| index[axis] as i64));
                }),
            }
        }
        Ok(Sparse { indices, values, shape })
    }

    /// The spec of a padded batch, of `size` elements if that is known.
    #[doc(hidden)]
    pub fn batch_spec(&self, element: &ElementSpec, size: Option<usize>) -> Result<ElementSpec> {
        Ok(match element {
            ElementSpec::Unknown => ElementSpec::Unknown,
            ElementSpec::Tensor(spec) => {
                let dims = spec.shape.dims().map(|known| -> Result<Vec<_>> {
                    let wanted = self.shape_for(known.len())?.into_iter().zip(known);
                    Ok(wanted.map(|(wanted, known)| wanted.or(*known)).collect())
                });
                let shape = Shape::from(dims.transpose()?);
                ElementSpec::from(TensorSpec::new(spec.dtype, Layout::Dense, shape)).batched(size)
            }
            ElementSpec::Tuple(parts) => {
                let part =
                    |(at, spec): (usize, _)| self.of_part(&at.to_string()).batch_spec(spec, size);
                ElementSpec::Tuple(parts.iter().enumerate().map(part).collect::<Result<_>>()?)
            }
            ElementSpec::Features(specs) => {
                self.check_parts(|name| specs.contains_key(name))?;
                let mut batch = ElementSpec::features();
                for (name, spec) in specs {
                    let padding = self.of_part(name);
                    let padded = padding.batch_spec(spec, size).map_err(within(name))?;
                    let mask = TensorSpec::dense::<bool>(Shape::from_iter([
                        size,
                        padded.unbatched().row_count(),
                    ]));
                    let lengths = TensorSpec::dense::<i64>(Shape::from_iter([size]));
                    let additions = [(padding.lengths_name, lengths), (padding.mask_name, mask)];
                    let named =
                        additions.into_iter().filter_map(|(name, spec)| Some((name?, spec)));
                    batch = named.fold(batch.with(name, padded), |batch, (name, spec)| {
                        batch.with(name, spec)
                    });
                }
                batch
            }
        })
    }
}

/// All that was set, as checkpoints record it.
impl fmt::Display for Padding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let own = [
            self.shape.rank().map(|_| format!("to {}", self.shape)),
            self.value.as_ref().map(|value| format!("with {value}")),
            self.lengths_name.as_ref().map(|name| format!("lengths as {name}")),
            self.mask_name.as_ref().map(|name| format!("mask as {name}")),
        ];
        let parts = self.parts.iter().map(|(name, padding)| format!("{name}: {padding}"));
        write!(f, "{{{}}}", own.into_iter().flatten().chain(parts).collect::<Vec<_>>().join(", "))
    }
}
