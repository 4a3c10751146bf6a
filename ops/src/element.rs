//! The types that a tensor can hold.

use std::cell::RefCell;
use std::fmt::{self, Debug};
use std::ops::Range;

use bytes::Bytes;
use half::{bf16, f16};
use serde::{Deserialize, Serialize};

use crate::buffer::{Depot, Shelf, Spare};
use crate::display::Quoted;
use crate::primitive::Primitive;
use crate::{Buffer, ByteStrings, Tensor, Typed};

/// How many blocks early a run of copies asks for its memory.
pub(crate) const BLOCKS_AHEAD: usize = 4;
pub(crate) const WORD_BITS: usize = u64::BITS as usize;

/// A type that tensors hold: `bool`, an integer, a float, or [`Bytes`] for byte strings.
///
/// ```
/// use feedrace::{Bytes, DType, Element};
///
/// assert_eq!(f32::DTYPE, DType::Float32);
/// assert_eq!(Bytes::DTYPE.to_string(), "bytes");
/// ```
pub trait Element: Clone + Debug + Default + PartialEq + Send + Sync + 'static {
    /// This type as a value.
    const DTYPE: DType;
    /// How one element is borrowed: `[u8]` for a byte string, and otherwise itself.
    type Item: ?Sized + Debug + PartialEq;
    /// How many are stored: [`ByteStrings`] for byte strings, and otherwise a [`Buffer`].
    type Values: Values<Self>;

    /// Borrows this element.
    fn item(&self) -> &Self::Item;
    /// Copies a borrowed element.
    fn from_item(item: &Self::Item) -> Self;

    #[doc(hidden)]
    fn write_item(item: &Self::Item, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        item.fmt(f)
    }
    #[doc(hidden)]
    fn erase(tensor: Typed<Self>) -> Tensor;
    #[doc(hidden)]
    fn downcast(tensor: Tensor) -> Result<Typed<Self>, DType>;
    #[doc(hidden)]
    fn downcast_ref(tensor: &Tensor) -> Option<&Typed<Self>>;
    #[doc(hidden)]
    fn downcast_mut(tensor: &mut Tensor) -> Option<&mut Typed<Self>>;
}

/// An [`Element`] of fixed size: any but a byte string.
pub trait Number:
    Element<Item = Self, Values = Buffer<Self>> + Copy + PartialOrd + Primitive
{
    #[doc(hidden)]
    fn shelf() -> &'static Shelf<Self>;
    /// Gives `None` while the thread is ending.
    #[doc(hidden)]
    fn with_spare<R>(change: impl FnOnce(&mut Spare<Self>) -> R) -> Option<R>;
}

/// The flat storage of a tensor, for code that serves numbers and byte strings alike.
///
/// ```
/// use feedrace::{Bytes, Element, Values};
///
/// fn twice<T: Element>(values: &T::Values) -> T::Values {
///     let mut doubled = values.clone();
///     doubled.push_range(values, 0..values.len());
///     doubled
/// }
/// assert_eq!(twice::<i64>(&[1, 2].into()), [1, 2, 1, 2]);
/// assert_eq!(twice::<Bytes>(&["a"].into()), ["a", "a"]);
/// ```
pub trait Values<T: Element>:
    Clone + Debug + Default + PartialEq + FromIterator<T> + From<Vec<T>> + Send + Sync + 'static
{
    /// Empty storage with room for `capacity` elements.
    fn with_capacity(capacity: usize) -> Self;
    /// Empty storage with room for `capacity` elements of about the size of these.
    #[inline]
    fn empty_like(&self, capacity: usize) -> Self {
        Self::with_capacity(capacity)
    }
    /// The number of elements.
    fn len(&self) -> usize;
    /// Whether there are no elements.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }
    /// The element at `index`. Panics if there is none.
    fn at(&self, index: usize) -> &T::Item;
    /// Appends one element.
    fn push_item(&mut self, item: &T::Item);
    /// Appends `count` copies of one element.
    fn push_repeated(&mut self, item: &T::Item, count: usize);
    /// Appends a range of another's elements. Panics if it is out of bounds.
    fn push_range(&mut self, from: &Self, range: Range<usize>);
    /// Appends a slice of elements.
    fn push_elements(&mut self, elements: &[T]);
    /// Makes room for `count` more elements.
    fn reserve_elements(&mut self, count: usize);
    /// The elements as a slice, which byte strings are not.
    fn as_elements(&self) -> Option<&[T]> {
        None
    }
    /// As [`as_elements`](Self::as_elements), mutably.
    fn as_mut_elements(&mut self) -> Option<&mut [T]> {
        None
    }
    /// Appends another's elements at `indices`. Panics if one is out of bounds.
    fn push_each(&mut self, from: &Self, indices: impl Iterator<Item = usize>);
    /// Keeps the first `len` elements.
    fn truncate(&mut self, len: usize);
    /// The bytes that the elements take.
    fn byte_size(&self) -> usize;

    /// As [`with_capacity`](Self::with_capacity), with room for `bytes` of strings.
    #[doc(hidden)]
    #[inline]
    fn with_room(capacity: usize, _bytes: usize) -> Self {
        Self::with_capacity(capacity)
    }

    /// What its strings have used of that room.
    #[doc(hidden)]
    #[inline]
    fn copied_bytes(&self) -> usize {
        0
    }

    /// As [`push_range`](Self::push_range), for one of many ranges of a size. `upcoming` is where
    /// the range starts that comes `BLOCKS_AHEAD` later, and may be out of bounds.
    #[doc(hidden)]
    #[inline]
    fn push_block(&mut self, from: &Self, range: Range<usize>, _upcoming: usize) {
        self.push_range(from, range);
    }

    /// A bit for each element, set if it is not zero, `false` or empty. The lowest comes first.
    #[doc(hidden)]
    fn nonzero_bits(&self) -> Buffer<u64> {
        let (zero, mut words) = (T::default(), vec![0; self.len().div_ceil(WORD_BITS)]);
        for at in 0..self.len() {
            words[at / WORD_BITS] |= u64::from(self.at(at) != zero.item()) << (at % WORD_BITS);
        }
        words.into()
    }

    /// `len` elements: these at the rising `places`, and `filler` between them.
    #[doc(hidden)]
    fn spread(&self, places: impl Iterator<Item = usize>, len: usize, filler: &T::Item) -> Self {
        let mut spread = Self::with_capacity(len);
        for (at, place) in places.enumerate() {
            spread.push_repeated(filler, place - spread.len());
            spread.push_range(self, at..at + 1);
        }
        spread.push_repeated(filler, len - spread.len());
        spread
    }

    /// The next block of each part in turn, `rounds` times. Each part comes with its block size.
    #[doc(hidden)]
    fn interleaved(parts: &[(&Self, usize)], rounds: usize) -> Self {
        let mut joined = parts[0].0.empty_like(parts.iter().map(|(part, _)| part.len()).sum());
        for round in 0..rounds {
            for &(part, block) in parts {
                let start = round * block;
                joined.push_block(part, start..start + block, start + BLOCKS_AHEAD * block);
            }
        }
        joined
    }
}

/// Evaluates `$body` with `$T` as the [`Number`] that a [`DType`] names, or else `$bytes`.
macro_rules! with_number {
    ($dtype:expr, $T:ident => $body:expr, $bytes:expr) => {
        with_number!(
            @match $dtype, $T, $body, $bytes,
            Bool bool, Int8 i8, Int16 i16, Int32 i32, Int64 i64,
            UInt8 u8, UInt16 u16, UInt32 u32, UInt64 u64,
            Float16 half::f16, BFloat16 half::bf16, Float32 f32, Float64 f64
        )
    };
    (@match $dtype:expr, $T:ident, $body:expr, $bytes:expr, $($variant:ident $number:ty),*) => {
        match $dtype {
            $($crate::DType::$variant => {
                type $T = $number;
                $body
            })*
            $crate::DType::Bytes => $bytes,
        }
    };
}
pub(crate) use with_number;

macro_rules! conversions {
    ($variant:ident) => {
        const DTYPE: DType = DType::$variant;

        #[inline]
        fn item(&self) -> &Self::Item {
            self
        }

        #[inline]
        fn erase(tensor: Typed<Self>) -> Tensor {
            Tensor::$variant(tensor)
        }

        #[inline]
        fn downcast(tensor: Tensor) -> Result<Typed<Self>, DType> {
            if let Tensor::$variant(typed) = tensor { Ok(typed) } else { Err(tensor.dtype()) }
        }

        #[inline]
        fn downcast_ref(tensor: &Tensor) -> Option<&Typed<Self>> {
            if let Tensor::$variant(typed) = tensor { Some(typed) } else { None }
        }

        #[inline]
        fn downcast_mut(tensor: &mut Tensor) -> Option<&mut Typed<Self>> {
            if let Tensor::$variant(typed) = tensor { Some(typed) } else { None }
        }
    };
}

macro_rules! elements {
    ($($variant:ident $number:ident $name:literal,)*) => {
        /// The type of a tensor's elements, as a value. It prints under TensorFlow's names.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum DType {
            $(#[doc = concat!("`", stringify!($number), "`")] #[serde(rename = $name)] $variant,)*
            /// Byte strings.
            #[serde(rename = "bytes")]
            Bytes,
        }

        impl fmt::Display for DType {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self {
                    $(Self::$variant => $name,)*
                    Self::Bytes => "bytes",
                })
            }
        }

        $(
            impl Element for $number {
                type Item = Self;
                type Values = Buffer<Self>;
                conversions!($variant);

                #[inline]
                fn from_item(item: &Self) -> Self {
                    *item
                }
            }

            impl Number for $number {
                fn shelf() -> &'static Shelf<Self> {
                    static SHELF: Shelf<$number> = Shelf::new();
                    &SHELF
                }

                #[inline]
                fn with_spare<R>(change: impl FnOnce(&mut Spare<Self>) -> R) -> Option<R> {
                    static DEPOT: Depot<$number> = Depot::new();
                    thread_local!(static SPARE: RefCell<Spare<$number>> = const { RefCell::new(Spare::new(&DEPOT)) });
                    SPARE.try_with(|spare| change(&mut spare.borrow_mut())).ok()
                }
            }
        )*
    };
}

elements! {
    Bool bool "bool",
    Int8 i8 "int8",
    Int16 i16 "int16",
    Int32 i32 "int32",
    Int64 i64 "int64",
    UInt8 u8 "uint8",
    UInt16 u16 "uint16",
    UInt32 u32 "uint32",
    UInt64 u64 "uint64",
    Float16 f16 "float16",
    BFloat16 bf16 "bfloat16",
    Float32 f32 "float32",
    Float64 f64 "float64",
}

impl Element for Bytes {
    type Item = [u8];
    type Values = ByteStrings;
    conversions!(Bytes);

    fn from_item(item: &[u8]) -> Self {
        Self::copy_from_slice(item)
    }

    fn write_item(item: &[u8], f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", Quoted(item))
    }
}
