//! Tensors that are stored as a string of their bytes, perhaps compressed.

use std::io::Read;

use feedrace_ops::{
    ByteOrder, ByteStrings, Bytes, DType, Dense, Layout, Result, Shape, Sliceable, Stacking,
    Tensor, TensorSpec, Values, element_count, ensure, error,
};
use flate2::bufread::ZlibDecoder;

use super::feature::Encoding;
use super::shapes::reshaped;
use crate::MAX_RECORD_BYTES;

pub(super) struct Packing<'a> {
    pub(super) dtype: DType,
    pub(super) dims: &'a [Option<usize>],
    pub(super) encoding: Encoding,
}

impl Packing<'_> {
    /// A tensor for each string, joined. `shapes` are stored if several dimensions are unknown.
    pub(super) fn unpack(
        &self,
        strings: Dense<Bytes>,
        shapes: Option<&Dense<i64>>,
        is_ragged: bool,
    ) -> Result<Tensor> {
        let declared = Shape::from_iter(self.dims.iter().copied());
        let known = declared.known();
        let size = known.as_ref().map(|shape| self.byte_size(shape)).transpose()?;
        let strings =
            if self.encoding == Encoding::Zlib { inflate(&strings, size)? } else { strings };
        if let Some(shape) = known {
            strings.values().iter().try_for_each(|string| self.check_len(string, &shape))?;
            let all = [strings.shape(), &shape].concat();
            return self.typed(strings, &all);
        }

        let rank = self.dims.len();
        let fits = shapes.is_none_or(|shapes| shapes.len() == strings.len() * rank);
        ensure!(fits, WrongLength, "there is not one shape for each of {} tensors", strings.len());
        let unpack = |(index, string): (usize, &[u8])| {
            let stored = shapes.map(|shapes| &shapes.as_slice()[index * rank..][..rank]);
            let shape = self.shape_of(string, stored)?;
            ensure!(declared.admits(&shape), WrongShape, "expected {declared}, found {shape:?}");
            self.check_len(string, &shape)?;
            let mut alone = ByteStrings::default();
            alone.push_range(strings.values(), index..index + 1);
            self.typed(Dense::vector(alone), &shape)
        };
        let mut items: Vec<_> =
            strings.values().iter().enumerate().map(unpack).collect::<Result<_>>()?;
        if strings.rank() == 0 {
            return Ok(items.remove(0));
        }
        // A sequence of none is cut from one of an empty item, so that it has the same layout.
        let is_empty = items.is_empty();
        if is_empty {
            let shape: Vec<_> = self.dims.iter().map(|size| size.unwrap_or(0)).collect();
            items.push(self.typed(strings, &shape)?);
        }
        let joined = match is_ragged {
            true => Tensor::stack_varying(
                items,
                &TensorSpec::new(self.dtype, Layout::Dense, declared).into(),
            ),
            false => Tensor::stack(&items.iter().collect::<Vec<_>>(), &Stacking::Equal),
        }?;
        if is_empty { joined.some_rows(0..0) } else { Ok(joined) }
    }

    fn typed(&self, strings: Dense<Bytes>, shape: &[usize]) -> Result<Tensor> {
        reshaped(Tensor::from(strings).decode_raw(self.dtype, ByteOrder::Little)?, shape)
    }

    fn shape_of(&self, string: &[u8], stored: Option<&[i64]>) -> Result<Vec<usize>> {
        if let Some(stored) = stored {
            let shape: Result<_, _> = stored.iter().map(|&size| usize::try_from(size)).collect();
            return shape.map_err(|_| error!(WrongShape, "{stored:?} is not a shape"));
        }
        let known: Vec<_> = self.dims.iter().flatten().copied().collect();
        let open = string.len() / self.byte_size(&known)?.max(1);
        Ok(self.dims.iter().map(|size| size.unwrap_or(open)).collect())
    }

    fn byte_size(&self, shape: &[usize]) -> Result<usize> {
        let width = match self.dtype {
            DType::Bool | DType::Int8 | DType::UInt8 | DType::Bytes => 1,
            DType::Int16 | DType::UInt16 | DType::Float16 | DType::BFloat16 => 2,
            DType::Int32 | DType::UInt32 | DType::Float32 => 4,
            DType::Int64 | DType::UInt64 | DType::Float64 => 8,
        };
        Ok(element_count(shape)?.saturating_mul(width))
    }

    fn check_len(&self, string: &[u8], shape: &[usize]) -> Result<()> {
        let (expected, found, dtype) = (self.byte_size(shape)?, string.len(), self.dtype);
        ensure!(
            found == expected,
            WrongLength,
            "expected {expected} bytes for {dtype} {shape:?}, found {found}"
        );
        Ok(())
    }
}

/// Inflates each string to at most `size` bytes, and all together to at most a record's.
fn inflate(strings: &Dense<Bytes>, size: Option<usize>) -> Result<Dense<Bytes>> {
    // Deflate can do no better, so the metadata alone cannot cause a large allocation.
    const BEST_RATIO: usize = 1032;
    let (mut inflated, mut left) = (ByteStrings::default(), MAX_RECORD_BYTES);
    for string in strings.values().iter() {
        let most = size.unwrap_or(left).min(left);
        let mut bytes =
            Vec::with_capacity(size.unwrap_or(0).min(most).min(BEST_RATIO * string.len()));
        let read = ZlibDecoder::new(string).take(most as u64 + 1).read_to_end(&mut bytes);
        read.map_err(|fault| error!(BadCompression, "the tensor does not inflate: {fault}"))?;
        ensure!(bytes.len() <= most, Limit, "the tensor inflates to more than {most} bytes");
        left -= bytes.len();
        let bytes = Bytes::from(bytes);
        inflated.push_slice_of(&bytes, &bytes);
    }
    Dense::new(strings.shape(), inflated)
}
