//! What a loop can carry, and the rule for its shapes.

use ndarray::{ArrayBase, Dimension, RawData};

use super::ScopedArray;
use crate::{
    Bytes, Dense, Element, Features, Ragged, ResolvedShape, Result, Row, Shape, Sparse, Tensor,
    TensorArray, Variable, bf16, error, f16, shape,
};

/// The shape that one loop variable must keep.
///
/// A loop applies this rule to its initial state, and again after every iteration.
///
/// ```
/// use feedrace::{ShapeInvariant, shape};
///
/// let rows_may_grow = ShapeInvariant::new(&shape![2, 2], Some(&shape![_, 2]))?;
/// assert!(rows_may_grow.check(&shape![4, 2]).is_ok());
/// assert!(rows_may_grow.check(&shape![4, _]).is_err());
/// assert!(ShapeInvariant::new(&shape![2, 2], None)?.check(&shape![4, 2]).is_err());
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShapeInvariant(Shape);

impl ShapeInvariant {
    /// The `declared` shape, which the initial one must keep too, or else the initial shape.
    pub fn new(initial: &Shape, declared: Option<&Shape>) -> Result<Self> {
        let invariant = Self(declared.unwrap_or(initial).clone());
        invariant.check(initial).map(|()| invariant)
    }

    /// Checks that every tensor of this shape keeps the invariant. Being compatible is not enough.
    #[inline]
    pub fn check(&self, shape: &Shape) -> Result<()> {
        if shape.is_subtype_of(&self.0) {
            return Ok(());
        }
        Err(error!(WrongShape, "shape {shape} breaks the shape invariant {}", self.0))
    }

    /// What is known of the variable's shape after the loop.
    pub fn shape(&self) -> &Shape {
        &self.0
    }
}

/// A loop variable, or a tuple of them.
///
/// Tensors have their shape, in which ragged dimensions are unknown. A TensorArray checks its own
/// slots, and has an unknown shape. Anything else counts as a scalar, a [`Shape`] or a `Vec` too; a type of
/// your own needs only an empty `impl`.
///
/// ```
/// use feedrace::{LoopState, Scope};
///
/// struct Search(u64);
/// impl LoopState for Search {}
///
/// let found = Scope::new().while_loop(Search(1), |s| s.0 < 100, |s| Ok(Search(3 * s.0)))?;
/// assert_eq!(found.0, 243);
/// # feedrace::Result::<()>::Ok(())
/// ```
pub trait LoopState {
    /// Whether shapes can change. If not, a loop spends no time on them.
    const HAS_TENSORS: bool = false;

    /// Visits the shape of each variable, in order.
    fn for_each_shape(&self, visit: &mut impl FnMut(Shape)) {
        visit(shape![]);
    }

    /// The same for a trace, which also tells what it can of values that a loop leaves unchecked.
    #[doc(hidden)]
    fn for_each_traced_shape(&self, visit: &mut impl FnMut(Shape)) {
        self.for_each_shape(visit);
    }
}

macro_rules! scalars {
    ($($type:ty),*) => {$( impl LoopState for $type {} )*};
}

scalars!(bool, char, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, ());
scalars!(f16, bf16, f32, f64, Bytes, String, str, Shape, ResolvedShape);

macro_rules! unchecked {
    ($([$($generics:tt)*] $type:ty: |$own:pat_param| $shape:expr;)*) => {$(
        impl<$($generics)*> LoopState for $type {
            fn for_each_traced_shape(&self, visit: &mut impl FnMut(Shape)) {
                let $own = self;
                visit($shape);
            }
        }
    )*};
}

unchecked! {
    [T] Vec<T>: |list| [list.len()].into();
    [T] [T]: |list| [list.len()].into();
    [T, const N: usize] [T; N]: |_| [N].into();
    [T] Option<T>: |_| Shape::unknown();
    [] Features: |_| Shape::unknown();
}

macro_rules! tensors {
    ($([$($generics:tt)*] $type:ty: $changes:literal, |$own:pat_param| $shape:expr;)*) => {$(
        impl<$($generics)*> LoopState for $type {
            const HAS_TENSORS: bool = $changes;

            #[inline]
            fn for_each_shape(&self, visit: &mut impl FnMut(Shape)) {
                let $own = self;
                visit($shape);
            }
        }
    )*};
}

tensors! {
    [T: Element] Dense<T>: true, |dense| dense.shape().into();
    [T: Element] Sparse<T>: true, |sparse| sparse.dense_shape().into();
    [T: Element] Ragged<T>: true, |ragged| ragged.partial_shape();
    [T: Element] Row<'_, T>: true, |row| row.shape();
    [T: Element] Variable<T>: true, |variable| variable.shape();
    [S: RawData, D: Dimension] ArrayBase<S, D>: true, |array| array.shape().into();
    [] Tensor: true, |tensor| tensor.partial_shape();
    [T: Element] TensorArray<T>: false, |_| Shape::unknown();
    [T: Element] ScopedArray<'_, T>: false, |_| Shape::unknown();
}

impl<S: LoopState + ?Sized> LoopState for &S {
    const HAS_TENSORS: bool = S::HAS_TENSORS;

    fn for_each_shape(&self, visit: &mut impl FnMut(Shape)) {
        S::for_each_shape(self, visit);
    }

    fn for_each_traced_shape(&self, visit: &mut impl FnMut(Shape)) {
        S::for_each_traced_shape(self, visit);
    }
}

macro_rules! tuples {
    ($(($($part:ident $index:tt),+))*) => {$(
        impl<$($part: LoopState),+> LoopState for ($($part,)+) {
            const HAS_TENSORS: bool = $($part::HAS_TENSORS)||+;

            #[inline]
            fn for_each_shape(&self, visit: &mut impl FnMut(Shape)) {
                $(self.$index.for_each_shape(visit);)+
            }

            fn for_each_traced_shape(&self, visit: &mut impl FnMut(Shape)) {
                $(self.$index.for_each_traced_shape(visit);)+
            }
        }
    )*};
}

tuples! {
    (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5) (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
