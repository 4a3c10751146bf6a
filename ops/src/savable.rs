//! Elements as bytes, for saved datasets and caches on disk.

use bytes::{Buf, Bytes};
use half::{bf16, f16};
use prost::encoding::{decode_varint, encode_varint};

use crate::primitive::Primitive;
use crate::{
    Dense, Element, Error, Features, Ragged, Result, Sparse, Stacking, Tensor, Typed, Value,
    ensure, error, with_typed,
};

const DEEPEST_GROUP: usize = 100;

/// An element that `save` and `cache_on_disk` can write, and `load` can read back.
///
/// Numbers, strings, tensors and [`Features`] are, and so are tuples and vectors of them.
///
/// ```
/// use feedrace::{Bytes, Result, Savable};
///
/// #[derive(Debug, PartialEq)]
/// struct Review(u8, String);
///
/// impl Savable for Review {
///     fn type_name() -> String {
///         "Review".into()
///     }
///
///     fn write_to(&self, out: &mut Vec<u8>) {
///         self.0.write_to(out);
///         self.1.write_to(out);
///     }
///
///     fn read_from(bytes: &mut Bytes) -> Result<Self> {
///         Ok(Self(u8::read_from(bytes)?, String::read_from(bytes)?))
///     }
/// }
///
/// let (review, mut bytes) = (Review(5, "Fast.".into()), Vec::new());
/// review.write_to(&mut bytes);
/// assert_eq!(Review::read_from(&mut bytes.into())?, review);
/// # Result::<()>::Ok(())
/// ```
pub trait Savable: Sized + Send + 'static {
    /// The name that is stored with the elements. Only a type of that name can load them.
    fn type_name() -> String;

    /// Appends this element.
    fn write_to(&self, out: &mut Vec<u8>);

    /// Takes one element from the front of `bytes`.
    fn read_from(bytes: &mut Bytes) -> Result<Self>;
}

fn malformed() -> Error {
    error!(Malformed, "this is not a saved element of the expected type")
}

/// A length is at most the bytes that are left, since each thing that it counts takes some.
fn read_len(bytes: &mut Bytes) -> Result<usize> {
    let len = decode_varint(bytes).ok().filter(|&len| len <= bytes.len() as u64);
    len.map(|len| len as usize).ok_or_else(malformed)
}

fn write_string(string: &[u8], out: &mut Vec<u8>) {
    encode_varint(string.len() as u64, out);
    out.extend_from_slice(string);
}

/// Reads a string in place.
fn read_string<T>(bytes: &mut Bytes, read: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let len = read_len(bytes)?;
    read(&bytes[..len]).inspect(|_| bytes.advance(len))
}

fn text(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| malformed())
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Savable for $number {
            fn type_name() -> String {
                Self::DTYPE.to_string()
            }

            #[inline]
            fn write_to(&self, out: &mut Vec<u8>) {
                let mut bytes = [0; size_of::<Self>()];
                self.write_little_endian(&mut bytes);
                out.extend_from_slice(&bytes);
            }

            #[inline]
            fn read_from(bytes: &mut Bytes) -> Result<Self> {
                let number = Self::read_little_endian(bytes.get(..size_of::<Self>()).ok_or_else(malformed)?);
                bytes.advance(size_of::<Self>());
                Ok(number)
            }
        }
    )*};
}

numbers!(bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64);

impl Savable for Bytes {
    fn type_name() -> String {
        "bytes".into()
    }

    fn write_to(&self, out: &mut Vec<u8>) {
        write_string(self, out);
    }

    fn read_from(bytes: &mut Bytes) -> Result<Self> {
        read_len(bytes).map(|len| bytes.split_to(len))
    }
}

impl Savable for String {
    fn type_name() -> String {
        "string".into()
    }

    fn write_to(&self, out: &mut Vec<u8>) {
        write_string(self.as_bytes(), out);
    }

    fn read_from(bytes: &mut Bytes) -> Result<Self> {
        read_string(bytes, |string| text(string).map(Self::from))
    }
}

impl<T: Savable> Savable for Vec<T> {
    fn type_name() -> String {
        format!("[{}]", T::type_name())
    }

    fn write_to(&self, out: &mut Vec<u8>) {
        encode_varint(self.len() as u64, out);
        self.iter().for_each(|item| item.write_to(out));
    }

    fn read_from(bytes: &mut Bytes) -> Result<Self> {
        (0..read_len(bytes)?).map(|_| T::read_from(bytes)).collect()
    }
}

/// What a tensor or a group starts with.
const DENSE: u8 = 0;
const SPARSE: u8 = 1;
const RAGGED: u8 = 2;
const GROUP: u8 = 3;

fn write_dense<T: Element>(dense: &Dense<T>, out: &mut Vec<u8>) {
    out.push(DENSE);
    write_string(&dense.to_proto(), out);
}

fn write_sparse<T: Element>(sparse: &Sparse<T>, out: &mut Vec<u8>) {
    out.push(SPARSE);
    write_string(&Dense::<T>::vector(sparse.values().clone()).to_proto(), out);
    sparse.dense_shape().iter().map(|&size| size as u64).collect::<Vec<_>>().write_to(out);
    write_integers(sparse.indices(), out);
}

fn write_ragged<T: Element>(ragged: &Ragged<T>, out: &mut Vec<u8>) {
    out.push(RAGGED);
    write_string(&ragged.flat_values().to_proto(), out);
    encode_varint(ragged.ragged_rank() as u64, out);
    ragged.nested_row_splits().iter().for_each(|splits| write_integers(splits, out));
}

/// As a `Vec<i64>` is written.
fn write_integers(integers: &[i64], out: &mut Vec<u8>) {
    encode_varint(integers.len() as u64, out);
    out.extend(integers.iter().flat_map(|integer| integer.to_le_bytes()));
}

/// The tensor of `layout` that has these values, and whose structure is next in `bytes`.
fn read_structure<T: Element>(layout: u8, values: Typed<T>, bytes: &mut Bytes) -> Result<Tensor> {
    let values = values.into_dense()?;
    Ok(match layout {
        SPARSE => {
            let shape: Vec<_> =
                Vec::<u64>::read_from(bytes)?.iter().map(|&size| size as usize).collect();
            Sparse::<T>::new(Vec::<i64>::read_from(bytes)?, values.into_values(), shape)?.into()
        }
        RAGGED => {
            let splits = Vec::<Vec<i64>>::read_from(bytes)?.into_iter().map(Into::into).collect();
            Ragged::from_nested_row_splits(values, splits)?.into()
        }
        _ => return Err(malformed()),
    })
}

impl Savable for Tensor {
    fn type_name() -> String {
        "tensor".into()
    }

    fn write_to(&self, out: &mut Vec<u8>) {
        with_typed!(self, typed => match typed {
            Typed::Dense(dense) => write_dense(dense, out),
            Typed::Sparse(sparse) => write_sparse(sparse, out),
            Typed::Ragged(ragged) => write_ragged(ragged, out),
        })
    }

    fn read_from(bytes: &mut Bytes) -> Result<Self> {
        match (u8::read_from(bytes)?, read_string(bytes, Self::from_proto)?) {
            (DENSE, dense) => Ok(dense),
            (layout, values) => {
                with_typed!(values, values => read_structure(layout, values, bytes))
            }
        }
    }
}

macro_rules! layouts {
    ($($Layout:ident $write:ident $into:ident,)*) => {$(
        impl<T: Element> Savable for $Layout<T> {
            fn type_name() -> String {
                Tensor::type_name()
            }

            fn write_to(&self, out: &mut Vec<u8>) {
                $write(self, out);
            }

            fn read_from(bytes: &mut Bytes) -> Result<Self> {
                Tensor::read_from(bytes)?.$into()
            }
        }
    )*};
}

layouts! {
    Dense write_dense into_dense,
    Sparse write_sparse into_sparse,
    Ragged write_ragged into_ragged,
}

impl Savable for Features {
    fn type_name() -> String {
        "features".into()
    }

    fn write_to(&self, out: &mut Vec<u8>) {
        encode_varint(self.len() as u64, out);
        for (name, value, stacking) in self.entries() {
            write_string(name.as_bytes(), out);
            match stacking {
                Stacking::Equal => out.push(0),
                Stacking::Ragged => out.push(1),
                Stacking::Padded(filler) => {
                    out.push(2);
                    filler.write_to(out);
                }
            }
            match value {
                Value::Tensor(tensor) => tensor.write_to(out),
                Value::Group(group) => {
                    out.push(GROUP);
                    group.write_to(out);
                }
            }
        }
    }

    fn read_from(bytes: &mut Bytes) -> Result<Self> {
        read_group(bytes, 0)
    }
}

fn read_group(bytes: &mut Bytes, depth: usize) -> Result<Features> {
    ensure!(depth <= DEEPEST_GROUP, Limit, "features nest more than {DEEPEST_GROUP} deep");
    let len = read_len(bytes)?;
    let mut features = Features::with_capacity(len.min(1 << 10));
    for _ in 0..len {
        let name = read_string(bytes, |name| text(name).map(smol_str::SmolStr::new))?;
        let stacking = match u8::read_from(bytes)? {
            0 => Stacking::Equal,
            1 => Stacking::Ragged,
            2 => Stacking::Padded(Tensor::read_from(bytes)?.into()),
            _ => return Err(malformed()),
        };
        let value = if bytes.first() == Some(&GROUP) {
            bytes.advance(1);
            Value::Group(read_group(bytes, depth + 1)?)
        } else {
            Value::Tensor(Tensor::read_from(bytes)?)
        };
        features.insert(name, value, stacking);
    }
    Ok(features)
}

macro_rules! tuples {
    ($(($($part:ident $index:tt),+))*) => {$(
        impl<$($part: Savable),+> Savable for ($($part,)+) {
            fn type_name() -> String {
                format!("({})", [$($part::type_name()),+].join(", "))
            }

            fn write_to(&self, out: &mut Vec<u8>) {
                $(self.$index.write_to(out);)+
            }

            fn read_from(bytes: &mut Bytes) -> Result<Self> {
                Ok(($($part::read_from(bytes)?,)+))
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
