//! One Feature or FeatureList as it lies in a record.

use bytes::Bytes;
use feedrace_ops::{DType, Element, Result, Values, ensure};

use super::scan::Span;
use super::storable::{Decode, Storable};
use crate::wire::{self, Field};

#[derive(Clone, Copy, Debug)]
pub struct Stored<'a> {
    pub(super) record: &'a Bytes,
    pub(super) span: Span,
}

impl<'a> Stored<'a> {
    #[inline(always)]
    pub(super) fn new(record: &'a Bytes, span: Span) -> Self {
        Self { record, span }
    }

    #[inline(always)]
    pub(super) fn is_absent(self) -> bool {
        self.span.end == 0
    }

    /// The encoded message, unless it is in pieces. That of an absent key is empty.
    #[inline(always)]
    pub(super) fn whole(self) -> Option<&'a [u8]> {
        let end = self.span.end as usize;
        self.record.get(end.checked_sub(self.span.len as usize)?..end)
    }

    /// Visits the encoded messages that merge into this one.
    #[inline(always)]
    fn for_each_piece(self, mut visit: impl FnMut(&'a [u8]) -> Result<()>) -> Result<()> {
        match self.whole() {
            Some(whole) => visit(whole),
            None => self.for_each_of_several(&mut visit),
        }
    }

    #[cold]
    fn for_each_of_several(self, visit: &mut dyn FnMut(&'a [u8]) -> Result<()>) -> Result<()> {
        let (end, len) = (self.span.end as usize, (self.span.len & !Span::IN_PIECES) as usize);
        wire::for_each(2, &self.record[end - len..end], visit)
    }

    /// Visits the steps of a FeatureList, and counts them.
    #[inline(always)]
    pub(crate) fn for_each_step(self, mut visit: impl FnMut(Self) -> Result<()>) -> Result<usize> {
        let mut steps = 0;
        self.for_each_piece(|piece| {
            wire::for_each(1, piece, |step| {
                let step = Self::new(self.record, Span::of(step, self.record));
                visit(step).map_err(|error| error.context(format_args!("step {steps}")))?;
                steps += 1;
                Ok(())
            })
        })?;
        Ok(steps)
    }

    /// Appends a Feature's values and counts them. `None` means that it has no list at all.
    #[inline(always)]
    pub(crate) fn append<T: Storable>(self, out: &mut T::Values) -> Result<Option<usize>> {
        let start = out.len();
        match self.whole().and_then(|feature| wire::only(T::LIST_FIELD, feature)) {
            Some(list) => T::append_list(self.record, list, out)?,
            None if self.span.len == 0 || !self.append_unusual::<T>(out)? => return Ok(None),
            None => {}
        }
        Ok(Some(out.len() - start))
    }

    /// Follows protobuf's rules: lists of one kind are joined, and another kind replaces them.
    #[inline(never)]
    fn append_unusual<T: Storable>(self, out: &mut T::Values) -> Result<bool> {
        let Some(found) = self.dtype()? else { return Ok(false) };
        ensure!(found == T::DTYPE, WrongType, "expected {} values, found {found}", T::DTYPE);
        let start = out.len();
        self.for_each_list(|dtype, list| {
            if dtype == found {
                return T::append_list(self.record, list, out);
            }
            out.truncate(start);
            Ok(())
        })?;
        Ok(true)
    }

    /// The kind of a Feature, if it has one, having checked the encoding of all that it holds.
    pub(crate) fn dtype(self) -> Result<Option<DType>> {
        let mut last = None;
        self.for_each_list(|dtype, list| {
            last = Some(dtype);
            match dtype {
                DType::Int64 => i64::append_list(self.record, list, &mut Default::default()),
                DType::Float32 => f32::append_list(self.record, list, &mut Default::default()),
                _ => wire::for_each(1, list, |_| Ok(())),
            }
        })?;
        Ok(last)
    }

    /// As [`dtype`](Self::dtype), leaving the values of the usual encoding to whoever decodes them.
    #[inline(always)]
    pub(crate) fn unchecked_dtype(self) -> Result<Option<DType>> {
        self.evident_dtype().map_or_else(|| self.dtype(), |dtype| Ok(Some(dtype)))
    }

    /// A Feature's values, of which it has none if it has no list.
    pub(crate) fn values<T: Storable>(self) -> Result<T::Values> {
        let mut values = T::Values::default();
        self.append::<T>(&mut values).map(|_| values)
    }

    /// The kind of a Feature in the usual encoding, without looking at its values.
    #[inline(always)]
    pub(crate) fn evident_dtype(self) -> Option<DType> {
        let feature = self.whole()?;
        LISTS
            .into_iter()
            .find(|&(field, _)| wire::only(field, feature).is_some())
            .map(|list| list.1)
    }

    fn for_each_list(self, mut visit: impl FnMut(DType, &'a [u8]) -> Result<()>) -> Result<()> {
        self.for_each_piece(|piece| {
            wire::for_each_field(piece, |number, field| {
                match (LISTS.into_iter().find(|&(known, _)| u32::from(known) == number), field) {
                    (Some((_, dtype)), Field::Delimited(list)) => visit(dtype, list),
                    _ => Ok(()),
                }
            })
        })
    }
}

const LISTS: [(u8, DType); 3] = [
    (Bytes::LIST_FIELD, Bytes::DTYPE),
    (f32::LIST_FIELD, f32::DTYPE),
    (i64::LIST_FIELD, i64::DTYPE),
];
