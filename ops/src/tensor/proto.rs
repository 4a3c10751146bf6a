//! TensorProto, the form of `tf.io.serialize_tensor` and `tf.io.parse_tensor`.

use std::any::Any;

use bytes::Bytes;
use half::{bf16, f16};
use prost::encoding::{self, DecodeContext, WireType};
use prost::{DecodeError, Message};

use super::strings::read_raw;
use crate::element::with_number;
use crate::primitive::{Primitive, convert};
use crate::shape::Dims;
use crate::{
    Buffer, ByteOrder, ByteStrings, DType, Dense, Element, Error, Number, Result, Tensor, Values,
    check_repeats, element_count, ensure, error,
};

/// TensorFlow's own limit.
const MAX_RANK: usize = 254;
/// Sizes the first guess at the number of strings.
const USUAL_STRING_BYTES: usize = 8;
/// Room for the dtype, a few dimensions and the prefix of the content.
const USUAL_HEADER_BYTES: usize = 32;

// Field numbers of TensorProto.
const DTYPE: u32 = 1;
const TENSOR_SHAPE: u32 = 2;
const TENSOR_CONTENT: u32 = 4;
const STRING_VAL: u32 = 8;

// Field numbers of TensorShapeProto.
const DIM: u32 = 2;
const UNKNOWN_RANK: u32 = 3;

/// The values of TensorFlow's `DataType`.
const DTYPE_CODES: [(DType, i32); 14] = [
    (DType::Float32, 1),
    (DType::Float64, 2),
    (DType::Int32, 3),
    (DType::UInt8, 4),
    (DType::Int16, 5),
    (DType::Int8, 6),
    (DType::Bytes, 7),
    (DType::Int64, 9),
    (DType::Bool, 10),
    (DType::BFloat16, 14),
    (DType::UInt16, 17),
    (DType::Float16, 19),
    (DType::UInt32, 22),
    (DType::UInt64, 23),
];

/// A TensorProto as it was read. A derived message would copy its values and allocate its shape.
#[derive(Default)]
struct Fields<'a> {
    dtype: i32,
    shape: Dims,
    has_unknown_size: bool,
    unknown_rank: bool,
    content: &'a [u8],
    strings: Option<ByteStrings>,
    /// Boxed, since most writers use `content` instead.
    listed: Option<Box<ListedNumbers>>,
}

#[derive(Message)]
struct ListedNumbers {
    #[prost(float, repeated, tag = 5)]
    float_val: Vec<f32>,
    #[prost(double, repeated, tag = 6)]
    double_val: Vec<f64>,
    #[prost(int32, repeated, tag = 7)]
    int_val: Vec<i32>,
    #[prost(int64, repeated, tag = 10)]
    int64_val: Vec<i64>,
    #[prost(bool, repeated, tag = 11)]
    bool_val: Vec<bool>,
    #[prost(int32, repeated, tag = 13)]
    half_val: Vec<i32>,
    #[prost(uint32, repeated, tag = 16)]
    uint32_val: Vec<u32>,
    #[prost(uint64, repeated, tag = 17)]
    uint64_val: Vec<u64>,
}

#[derive(Message)]
struct Dimension {
    #[prost(int64, tag = 1)]
    size: i64,
}

impl<T: Element> Dense<T> {
    /// This tensor as a serialized TensorProto, with the bytes that `tf.io.serialize_tensor` gives.
    ///
    /// ```
    /// use feedrace::Dense;
    ///
    /// let matrix = Dense::<f32>::new([2, 2], [1.0, 2.0, 3.0, 4.0])?;
    /// assert_eq!(Dense::from_proto(&matrix.to_proto())?, matrix);
    /// assert!(Dense::<i64>::from_proto(&matrix.to_proto()).is_err());
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn to_proto(&self) -> Bytes {
        let (header, values) = (header(T::DTYPE, &self.shape), &self.values as &dyn Any);
        const STORAGE: &str = "the dtype names the storage";
        Bytes::from_owner(with_number!(
            T::DTYPE,
            U => write_numbers::<U>(header, values.downcast_ref::<Buffer<U>>().expect(STORAGE)),
            write_strings(&header, values.downcast_ref().expect(STORAGE))
        ))
    }

    /// Reads a serialized TensorProto, which must hold `T`, as [`Tensor::from_proto`] does.
    pub fn from_proto(proto: &[u8]) -> Result<Self> {
        Tensor::from_proto(proto)?.into_dense()
    }
}

impl Tensor {
    /// As [`Dense::to_proto`]. Only a dense tensor has this form.
    pub fn to_proto(&self) -> Result<Bytes> {
        let strings = || self.dense::<Bytes>().map(Dense::to_proto);
        with_number!(self.dtype(), T => self.dense::<T>().map(Dense::to_proto), strings())
    }

    /// Reads a serialized TensorProto into a dense tensor of whatever dtype it holds.
    ///
    /// If it lists fewer values than its shape holds, the last one repeats; with none, all are zero.
    ///
    /// ```
    /// use feedrace::{DType, Dense, Tensor};
    ///
    /// let proto = Dense::scalar(true).to_proto();
    /// assert_eq!(Tensor::from_proto(&proto)?.dtype(), DType::Bool);
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn from_proto(proto: &[u8]) -> Result<Self> {
        let mut fields = Fields::default();
        fields.merge(proto)?;
        let Some(&(dtype, _)) = DTYPE_CODES.iter().find(|(_, code)| *code == fields.dtype) else {
            return Err(error!(WrongType, "TensorProto dtype {} is not supported", fields.dtype));
        };
        let (shape, content) = (fields.known_shape()?, fields.content);
        if content.is_empty() {
            return fields.into_filled(dtype);
        }
        let strings = || Dense::<Bytes>::new(shape, read_strings(content, shape)?);
        with_number!(dtype, T => read_numbers::<T>(content, shape), Ok(strings()?.into()))
    }
}

impl<'a> Fields<'a> {
    fn merge(&mut self, mut proto: &'a [u8]) -> Result<()> {
        while !proto.is_empty() {
            let context = DecodeContext::default();
            match encoding::decode_key(&mut proto).map_err(malformed)? {
                (DTYPE, wire_type) => {
                    encoding::int32::merge(wire_type, &mut self.dtype, &mut proto, context)
                        .map_err(malformed_in("dtype"))?;
                }
                (TENSOR_SHAPE, wire_type) => {
                    encoding::check_wire_type(WireType::LengthDelimited, wire_type)
                        .map_err(malformed_in("shape"))?;
                    self.merge_shape(take_field(&mut proto)?).map_err(malformed_in("shape"))?;
                }
                (TENSOR_CONTENT, WireType::LengthDelimited) => {
                    self.content = take_field(&mut proto)?;
                }
                (STRING_VAL, WireType::LengthDelimited) => {
                    let left = proto.len();
                    let room = || ByteStrings::with_capacities(left / USUAL_STRING_BYTES, left);
                    self.strings.get_or_insert_with(room).push(take_field(&mut proto)?);
                }
                (field, wire_type) => {
                    let listed = self.listed.get_or_insert_default();
                    listed.merge_field(field, wire_type, &mut proto, context).map_err(malformed)?;
                }
            }
        }
        Ok(())
    }

    fn merge_shape(&mut self, mut shape: &[u8]) -> Result<(), DecodeError> {
        while !shape.is_empty() {
            let context = DecodeContext::default();
            match encoding::decode_key(&mut shape)? {
                (DIM, wire_type) => {
                    let mut dim = Dimension::default();
                    encoding::message::merge(wire_type, &mut dim, &mut shape, context)?;
                    let size = usize::try_from(dim.size);
                    self.has_unknown_size |= size.is_err();
                    self.shape.push(size.unwrap_or(0));
                }
                (UNKNOWN_RANK, wire_type) => {
                    encoding::bool::merge(wire_type, &mut self.unknown_rank, &mut shape, context)?;
                }
                (field, wire_type) => encoding::skip_field(wire_type, field, &mut shape, context)?,
            }
        }
        Ok(())
    }

    fn known_shape(&self) -> Result<&[usize]> {
        let rank = self.shape.len();
        ensure!(rank <= MAX_RANK, Limit, "a TensorProto has {rank} dimensions, over {MAX_RANK}");
        if self.unknown_rank || self.has_unknown_size {
            return Err(malformed("its shape is not fully known"));
        }
        Ok(&self.shape)
    }

    /// The tensor of the values that are listed one by one.
    fn into_filled(self, dtype: DType) -> Result<Tensor> {
        let (shape, listed) = (self.shape, self.listed.map_or_default(|all| *all));
        let halves = listed.half_val.iter().map(|&bits| bits as u16);
        match dtype {
            DType::Bool => fill::<bool>(shape, listed.bool_val.into()),
            DType::Int8 => fill::<i8>(shape, narrow(&listed.int_val)),
            DType::Int16 => fill::<i16>(shape, narrow(&listed.int_val)),
            DType::Int32 => fill::<i32>(shape, listed.int_val.into()),
            DType::Int64 => fill::<i64>(shape, listed.int64_val.into()),
            DType::UInt8 => fill::<u8>(shape, narrow(&listed.int_val)),
            DType::UInt16 => fill::<u16>(shape, narrow(&listed.int_val)),
            DType::UInt32 => fill::<u32>(shape, listed.uint32_val.into()),
            DType::UInt64 => fill::<u64>(shape, listed.uint64_val.into()),
            DType::Float16 => fill::<f16>(shape, halves.map(f16::from_bits).collect()),
            DType::BFloat16 => fill::<bf16>(shape, halves.map(bf16::from_bits).collect()),
            DType::Float32 => fill::<f32>(shape, listed.float_val.into()),
            DType::Float64 => fill::<f64>(shape, listed.double_val.into()),
            DType::Bytes => fill::<Bytes>(shape, self.strings.unwrap_or_default()),
        }
    }
}

/// The fields that come before the values.
fn header(dtype: DType, shape: &[usize]) -> Vec<u8> {
    let code = DTYPE_CODES.iter().find(|(known, _)| *known == dtype);
    let dims = shape.iter().map(|&size| Dimension { size: size as i64 });
    let shape_len = dims.clone().map(|dim| encoding::message::encoded_len(DIM, &dim)).sum();
    let mut header = Vec::with_capacity(USUAL_HEADER_BYTES);
    encoding::int32::encode(DTYPE, &code.expect("every dtype has a code").1, &mut header);
    write_prefix(TENSOR_SHAPE, shape_len, &mut header);
    dims.for_each(|dim| encoding::message::encode(DIM, &dim, &mut header));
    header
}

#[inline]
fn write_prefix(field: u32, len: usize, out: &mut Vec<u8>) {
    encoding::encode_key(field, WireType::LengthDelimited, out);
    encoding::encode_varint(len as u64, out);
}

fn write_numbers<T: Number>(mut header: Vec<u8>, values: &[T]) -> Buffer<u8> {
    if !values.is_empty() {
        write_prefix(TENSOR_CONTENT, size_of_val(values), &mut header);
    }
    let mut out = Buffer::stale(header.len() + size_of_val(values));
    let (front, content) = out.split_at_mut(header.len());
    front.copy_from_slice(&header);
    for (bytes, value) in content.chunks_exact_mut(size_of::<T>()).zip(values) {
        value.write_little_endian(bytes);
    }
    out
}

fn write_strings(header: &[u8], strings: &ByteStrings) -> Buffer<u8> {
    // The size of the strings counts eight bytes for each, which covers its key and length.
    let mut out = Buffer::with_capacity(header.len() + strings.byte_size());
    out.extend_from_slice(header);
    for string in strings.forward() {
        write_prefix(STRING_VAL, string.len(), &mut out);
        out.extend_from_slice(string);
    }
    out
}

#[cold]
fn malformed(reason: impl std::fmt::Display) -> Error {
    error!(Malformed, "not a valid TensorProto: {reason}")
}

fn malformed_in(field: &str) -> impl Fn(DecodeError) -> Error {
    move |error| malformed(format_args!("in its {field}: {error}"))
}

#[inline]
fn take_length(bytes: &mut &[u8]) -> Result<usize> {
    usize::try_from(encoding::decode_varint(bytes).map_err(malformed)?).map_err(malformed)
}

#[inline]
fn take<'a>(len: usize, bytes: &mut &'a [u8]) -> Result<&'a [u8]> {
    bytes.split_off(..len).ok_or_else(|| malformed("a field runs past the end"))
}

/// Takes a length, and as many bytes.
#[inline]
fn take_field<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8]> {
    take(take_length(bytes)?, bytes)
}

fn read_numbers<T: Number>(content: &[u8], shape: &[usize]) -> Result<Tensor> {
    let (count, len) = (element_count(shape)?, content.len());
    ensure!(
        count.checked_mul(size_of::<T>()) == Some(len),
        WrongLength,
        "{len} bytes are not {count} {} values",
        T::DTYPE
    );
    if T::DTYPE == DType::Bool && content.iter().fold(0, |bits, byte| bits | byte) > 1 {
        return Err(malformed("a bool is neither 0 nor 1"));
    }
    let mut values = Buffer::<T>::stale(count);
    read_raw(content, ByteOrder::Little, &mut values);
    Dense::<T>::new(shape, values).map(Tensor::from)
}

/// The lengths of all strings come first, and then their bytes.
fn read_strings(mut content: &[u8], shape: &[usize]) -> Result<ByteStrings> {
    let lengths = (0..element_count(shape)?).map(|_| take_length(&mut content));
    let lengths = lengths.collect::<Result<Vec<_>>>()?;
    let strings = lengths.into_iter().map(|len| take(len, &mut content)).collect::<Result<_>>()?;
    if content.is_empty() { Ok(strings) } else { Err(malformed("bytes follow the last string")) }
}

fn narrow<T: Number>(values: &[impl Primitive]) -> Buffer<T> {
    values.iter().copied().map(convert).collect()
}

/// Repeats the last of `values` until they fill `shape`.
fn fill<T: Element>(shape: Dims, mut values: T::Values) -> Result<Tensor> {
    let missing = element_count(&shape)?.saturating_sub(values.len());
    if missing > 0 {
        let last = values.len().checked_sub(1).map(|at| T::from_item(values.at(at)));
        let last = last.unwrap_or_default();
        check_repeats::<T>(last.item(), missing)?;
        values.push_repeated(last.item(), missing);
    }
    Dense::<T>::new(shape, values).map(Tensor::from)
}
