//! The values of one Arrow array, as one of the three types that records hold.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{ArrowNativeType, ScalarBuffer};
use arrow_schema::DataType;
use feedrace_io::ListBuffers;
use feedrace_ops::{DType, Result, ensure, error, f16};

use crate::convert::typing::{misfit, narrow, whole};

/// Appends a range of the values to the buffer of their dtype.
type Append = Box<dyn Fn(Range<usize>, &mut ListBuffers) -> Result<()>>;

pub(super) struct Leaf {
    pub(super) dtype: Option<DType>,
    pub(super) append: Append,
}

impl Leaf {
    /// A time is the number that stores it, and a boolean is 0 or 1.
    pub(super) fn new(array: &ArrayRef, stated: Option<DType>) -> Result<Self> {
        use DataType::{Date32, Date64, Duration, Time32, Time64, Timestamp};
        let leaf = match array.data_type() {
            DataType::Null => Self { dtype: stated, append: Box::new(|_, _| Ok(())) },
            DataType::Boolean => {
                ints(array.as_boolean().values().iter().map(u8::from).collect(), stated)
            }
            DataType::Int8 => ints(native::<i8>(array), stated),
            DataType::Int16 => ints(native::<i16>(array), stated),
            DataType::Int32 | Date32 | Time32(_) => ints(native::<i32>(array), stated),
            DataType::Int64 | Date64 | Time64(_) | Timestamp(..) | Duration(_) => {
                ints(native::<i64>(array), stated)
            }
            DataType::UInt8 => ints(native::<u8>(array), stated),
            DataType::UInt16 => ints(native::<u16>(array), stated),
            DataType::UInt32 => ints(native::<u32>(array), stated),
            DataType::UInt64 => ints(native::<u64>(array), stated),
            DataType::Float16 => floats(native::<f16>(array), stated),
            DataType::Float32 if stated != Some(DType::Int64) => {
                let floats = native::<f32>(array);
                Self::of(DType::Float32, move |range, out| {
                    out.floats.extend_from_slice(&floats[range]);
                    Ok(())
                })
            }
            DataType::Float32 => floats(native::<f32>(array), stated),
            DataType::Float64 => floats(native::<f64>(array), stated),
            DataType::Utf8 => {
                strings(array.as_string::<i32>().clone(), |all, at| all.value(at).as_bytes())
            }
            DataType::Binary => strings(array.as_binary::<i32>().clone(), |all, at| all.value(at)),
            DataType::FixedSizeBinary(_) => {
                strings(array.as_fixed_size_binary().clone(), |all, at| all.value(at))
            }
            other => {
                return Err(error!(
                    WrongType,
                    "records have no type for {other}; cast the column first"
                ));
            }
        };
        if let Some((stated, found)) = stated.zip(leaf.dtype) {
            ensure!(stated == found, WrongType, "expected {stated} values, found {found}");
        }
        Ok(leaf)
    }

    fn of(
        dtype: DType,
        append: impl Fn(Range<usize>, &mut ListBuffers) -> Result<()> + 'static,
    ) -> Self {
        Self { dtype: Some(dtype), append: Box::new(append) }
    }
}

fn native<T: ArrowNativeType>(array: &ArrayRef) -> ScalarBuffer<T> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

fn ints<T: ArrowNativeType + Into<i128>>(ints: ScalarBuffer<T>, stated: Option<DType>) -> Leaf {
    if stated == Some(DType::Float32) {
        return Leaf::of(DType::Float32, move |range, out| {
            out.floats.extend(ints[range].iter().map(|&int| int.into() as f32));
            Ok(())
        });
    }
    Leaf::of(DType::Int64, move |range, out| {
        let wide = ints[range].iter().map(|&int| int.into());
        out.ints.extend(wide.clone().map(|int| int as i64));
        let too_large = wide.into_iter().find(|&int| int > i64::MAX.into());
        too_large.map_or(Ok(()), |int| Err(misfit(int, DType::Int64)))
    })
}

fn floats<T: ArrowNativeType + Into<f64>>(floats: ScalarBuffer<T>, stated: Option<DType>) -> Leaf {
    Leaf::of(
        stated.filter(|&dtype| dtype == DType::Int64).unwrap_or(DType::Float32),
        move |range, out| {
            floats[range].iter().map(|&float| float.into()).try_for_each(|wide| {
                match stated {
                    Some(DType::Int64) => {
                        out.ints.push(whole(wide).ok_or_else(|| misfit(wide, DType::Int64))?)
                    }
                    _ => out.floats.push(narrow(wide, stated.is_some(), false)?),
                }
                Ok(())
            })
        },
    )
}

fn strings<A: 'static>(array: A, value: fn(&A, usize) -> &[u8]) -> Leaf {
    Leaf::of(DType::Bytes, move |range, out| {
        range.for_each(|at| out.strings.push(value(&array, at)));
        Ok(())
    })
}
