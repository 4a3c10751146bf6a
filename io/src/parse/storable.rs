//! The three types that records hold, and how their lists decode.

use bytes::Bytes;
use feedrace_ops::{Buffer, ByteStrings, Element, Result, Values};

use super::stored::Stored;
use crate::varint::{self, CONTINUES};
use crate::wire::{self, Field, malformed, tag};
use feedrace_ops::memory::append_floats;

/// A type that an Example stores: `i64`, `f32`, or [`Bytes`] for byte strings.
pub trait Storable: Decode {}

impl Storable for i64 {}
impl Storable for f32 {}
impl Storable for Bytes {}

/// Cannot be named outside this crate, which seals [`Storable`].
pub trait Decode: Element {
    /// The field of a Feature that holds a list of this type.
    const LIST_FIELD: u8;

    /// Appends the values of a list, which is part of `record`, in any legal encoding.
    fn append_list(record: &Bytes, list: &[u8], out: &mut Self::Values) -> Result<()>;

    /// A shortcut for a Feature of one value in the usual encoding. Says whether it applied.
    fn append_scalar(stored: Stored<'_>, out: &mut Self::Values) -> bool;
}

/// The four bytes before a Feature's one value, or packed run, of `len` bytes (under 126).
#[inline(always)]
fn short_header<T: Decode>(len: usize) -> u32 {
    u32::from_le_bytes([tag(T::LIST_FIELD), 2, tag(1), 0]) + len as u32 * 0x0100_0100
}

impl Decode for i64 {
    const LIST_FIELD: u8 = 3;

    #[inline(always)]
    fn append_list(_: &Bytes, list: &[u8], out: &mut Buffer<Self>) -> Result<()> {
        fn append_run(run: &[u8], out: &mut Buffer<i64>) -> Result<()> {
            // A single record starts with no room, and a kernel would not take recycled memory.
            if out.capacity() == 0 {
                out.reserve_elements(varint::count(run));
            }
            varint::decode(run, out).ok_or_else(|| malformed("an integer is cut or too long"))
        }
        if let Some(run) = wire::only(1, list) {
            return append_run(run, out);
        }
        wire::for_each_field(list, |number, field| {
            match (number, field) {
                (1, Field::Delimited(run)) => append_run(run, out)?,
                (1, Field::Varint(value)) => out.push(value as Self),
                _ => {}
            }
            Ok(())
        })
    }

    /// Takes no branch on the width up to eight bytes, which would be mispredicted.
    #[inline(always)]
    fn append_scalar(stored: Stored<'_>, out: &mut Buffer<Self>) -> bool {
        let Some((header, varint)) = stored.whole().and_then(<[u8]>::split_first_chunk) else {
            return false;
        };
        let width = varint.len();
        if !(1..=10).contains(&width) || u32::from_le_bytes(*header) != short_header::<Self>(width)
        {
            return false;
        }
        let value = match stored.record[..stored.span.end as usize].last_chunk() {
            Some(&last_eight) if width <= 8 => {
                let unused = 64 - 8 * width;
                let word = u64::from_le_bytes(last_eight) >> unused;
                (word & CONTINUES == CONTINUES >> 8 >> unused).then(|| varint::fold(word))
            }
            _ => wire::varint(varint).filter(|(_, rest)| rest.is_empty()).map(|(value, _)| value),
        };
        value.map(|value| out.push(value as Self)).is_some()
    }
}

impl Decode for f32 {
    const LIST_FIELD: u8 = 2;

    #[inline(always)]
    fn append_list(_: &Bytes, list: &[u8], out: &mut Buffer<Self>) -> Result<()> {
        #[inline(always)]
        fn append_run(run: &[u8], out: &mut Buffer<f32>) -> Result<()> {
            let (floats, []) = run.as_chunks() else {
                return Err(malformed("packed floats have bytes left over"));
            };
            append_floats(floats, out);
            Ok(())
        }
        if let Some(run) = wire::only(1, list) {
            return append_run(run, out);
        }
        wire::for_each_field(list, |number, field| {
            match (number, field) {
                (1, Field::Delimited(run)) => append_run(run, out)?,
                (1, Field::Fixed32(bytes)) => out.push(Self::from_le_bytes(bytes)),
                _ => {}
            }
            Ok(())
        })
    }

    #[inline(always)]
    fn append_scalar(stored: Stored<'_>, out: &mut Buffer<Self>) -> bool {
        match stored.whole().map(<[u8]>::as_chunks) {
            Some((&[header, value], []))
                if u32::from_le_bytes(header) == short_header::<Self>(4) =>
            {
                out.push(Self::from_le_bytes(value));
                true
            }
            _ => false,
        }
    }
}

impl Decode for Bytes {
    const LIST_FIELD: u8 = 1;

    #[inline(always)]
    fn append_list(record: &Bytes, list: &[u8], out: &mut ByteStrings) -> Result<()> {
        wire::for_each(1, list, |string| {
            out.push_member_of(record, string, list.len());
            Ok(())
        })
    }

    #[inline(always)]
    fn append_scalar(stored: Stored<'_>, out: &mut ByteStrings) -> bool {
        let string = stored.whole().and_then(|feature| wire::only(1, wire::only(1, feature)?));
        string.map(|string| out.push_slice_of(stored.record, string)).is_some()
    }
}
