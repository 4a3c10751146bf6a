//! Checking elements against a spec.

use super::{ElementSpec, Layout, TensorSpec, check_names};
use crate::error::within;
use crate::{
    DType, Dense, Element, Features, Ragged, Result, Shape, Sparse, Stacking, Tensor, Typed, Value,
    with_typed,
};

/// An element that an [`ElementSpec`] can describe: a plain value, a tensor, [`Features`], or a
/// tuple of those.
///
/// ```
/// use feedrace::{Dense, Described, TensorSpec, shape};
///
/// let image = Dense::<u8>::zeros([480, 640, 3])?;
/// assert!(image.check(&TensorSpec::dense::<u8>(shape![_, _, 3]).into()).is_ok());
/// assert!(image.check(&TensorSpec::dense::<u8>(shape![_, _, 1]).into()).is_err());
/// # feedrace::Result::<()>::Ok(())
/// ```
pub trait Described {
    /// What the type alone tells of every such element.
    fn type_spec() -> ElementSpec {
        ElementSpec::Unknown
    }

    /// Checks that this element fits `spec`.
    fn check(&self, spec: &ElementSpec) -> Result<()>;

    /// Makes this element batch as `spec`, which it fits, says that it will.
    #[doc(hidden)]
    fn adopt(&mut self, _spec: &ElementSpec) {}
}

fn check_tensor(spec: &ElementSpec, dtype: DType, layout: Layout, shape: Shape) -> Result<()> {
    match spec {
        ElementSpec::Unknown => Ok(()),
        ElementSpec::Tensor(spec) => {
            spec.check_kind(dtype, layout)?;
            if shape.is_subtype_of(&spec.shape) { Ok(()) } else { Err(spec.shape.refusal(&shape)) }
        }
        _ => Err(spec.refusal(TensorSpec::new(dtype, layout, shape))),
    }
}

impl<T: Element> Described for T {
    fn type_spec() -> ElementSpec {
        ElementSpec::scalar::<T>()
    }

    fn check(&self, spec: &ElementSpec) -> Result<()> {
        check_tensor(spec, T::DTYPE, Layout::Dense, [].into())
    }
}

macro_rules! tensors {
    ($($Layout:ident $shape:ident,)*) => {$(
        impl<T: Element> Described for $Layout<T> {
            fn type_spec() -> ElementSpec {
                TensorSpec::new(T::DTYPE, Layout::$Layout, Shape::unknown()).into()
            }

            fn check(&self, spec: &ElementSpec) -> Result<()> {
                check_tensor(spec, T::DTYPE, Layout::$Layout, self.$shape().into())
            }
        }
    )*};
}

tensors! {
    Dense shape,
    Sparse dense_shape,
    Ragged partial_shape,
}

impl Described for Tensor {
    fn check(&self, spec: &ElementSpec) -> Result<()> {
        with_typed!(self, typed => match typed {
            Typed::Dense(dense) => dense.check(spec),
            Typed::Sparse(sparse) => sparse.check(spec),
            Typed::Ragged(ragged) => ragged.check(spec),
        })
    }
}

impl Described for Features {
    fn check(&self, spec: &ElementSpec) -> Result<()> {
        let specs = match spec {
            ElementSpec::Unknown => return Ok(()),
            ElementSpec::Features(specs) => specs,
            _ => return Err(spec.refusal("features")),
        };
        check_names(specs, self.names())?;
        self.iter().zip(specs.values()).try_for_each(|((name, value), spec)| {
            match value {
                Value::Tensor(tensor) => tensor.check(spec),
                Value::Group(group) => group.check(spec),
            }
            .map_err(within(name))
        })
    }

    fn adopt(&mut self, spec: &ElementSpec) {
        self.entries_mut().for_each(|(name, value, stacking)| match (value, spec.get(name)) {
            (Value::Group(group), Some(spec)) => group.adopt(spec),
            (_, Some(ElementSpec::Tensor(spec))) if spec.batch_layout == Layout::Ragged => {
                *stacking = Stacking::Ragged
            }
            (_, Some(ElementSpec::Tensor(_))) if *stacking == Stacking::Ragged => {
                *stacking = Stacking::Equal
            }
            _ => {}
        });
    }
}

macro_rules! tuples {
    ($(($($part:ident $spec:ident $index:tt),+))*) => {$(
        impl<$($part: Described),+> Described for ($($part,)+) {
            fn type_spec() -> ElementSpec {
                ElementSpec::Tuple(vec![$($part::type_spec()),+])
            }

            fn check(&self, spec: &ElementSpec) -> Result<()> {
                match spec {
                    ElementSpec::Unknown => Ok(()),
                    ElementSpec::Tuple(parts) if let [$($spec),+] = parts.as_slice() => {
                        $(self.$index.check($spec)?;)+
                        Ok(())
                    }
                    _ => Err(spec.refusal(Self::type_spec())),
                }
            }

            fn adopt(&mut self, spec: &ElementSpec) {
                if let ElementSpec::Tuple(parts) = spec {
                    $(self.$index.adopt(&parts[$index]);)+
                }
            }
        }
    )*};
}

tuples!((A a 0, B b 1) (A a 0, B b 1, C c 2) (A a 0, B b 1, C c 2, D d 3));
