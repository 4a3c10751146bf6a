//! Image features.

use feedrace_ops::{
    Bytes, Dense, ElementSpec, Error, Result, Shape, Tensor, TensorSpec, Typed, error,
};

use super::feature::{Content, Feature};
use super::shapes::nested;

impl Feature {
    /// Decodes images of this feature that were left [`encoded`](Self::encoded), in a tensor of
    /// any shape. An empty string, with which a window is padded, gives zeros.
    pub fn decode_images(&self, encoded: &Tensor) -> Result<Tensor> {
        let Tensor::Bytes(Typed::Ragged(ragged)) = encoded else {
            return self.decode_flat_images(encoded.dense()?, true);
        };
        let images = self.decode_flat_images(ragged.flat_values(), true)?;
        nested(images, ragged.nested_row_splits().to_vec())
    }

    /// The spec of what [`decode_images`](Self::decode_images) makes of `encoded`.
    #[doc(hidden)]
    pub fn decoded_spec(&self, encoded: &ElementSpec) -> ElementSpec {
        let (Content::Image { dtype, dims }, ElementSpec::Tensor(encoded)) =
            (&self.content, encoded)
        else {
            return ElementSpec::Unknown;
        };
        let shape = encoded.shape.concatenate(&Shape::from_iter(*dims));
        TensorSpec::new(*dtype, encoded.layout, shape).into()
    }

    #[cfg(not(feature = "images"))]
    pub(super) fn decode_flat_images(&self, _: &Dense<Bytes>, _: bool) -> Result<Tensor> {
        Err(not_built())
    }

    #[cfg(feature = "images")]
    pub(super) fn decode_flat_images(&self, encoded: &Dense<Bytes>, pads: bool) -> Result<Tensor> {
        use feedrace_ops::image::Decoder;
        use feedrace_ops::{Buffer, DType, ensure};

        let Content::Image { dtype, dims: dims @ [height, width, channels] } = self.content else {
            return Err(error!(WrongType, "{} is not a class of images", self.class));
        };
        // The four channels of such a PNG are the bytes of one float.
        let channels = if dtype == DType::Float32 { 4 } else { channels.unwrap_or(0) };
        let mut decoder = Decoder::new().channels(channels);
        if pads || encoded.is_empty() {
            decoder = decoder.empty_as_zeros();
        }
        match (height, width) {
            (Some(height), Some(width)) => decoder = decoder.expect_size([height, width]),
            _ if encoded.is_empty() => {
                let size = [height, width].map(Option::unwrap_or_default);
                decoder = decoder.channels(channels.max(1)).expect_size(size);
            }
            _ => {}
        }
        let images: Tensor = match dtype {
            DType::UInt16 => decoder.decode_all::<u16>(encoded)?.into(),
            DType::Float32 => {
                let bytes = decoder.decode_all::<u8>(encoded)?;
                let floats = bytes.as_slice().as_chunks().0.iter().copied().map(f32::from_le_bytes);
                let shape = [&bytes.shape()[..bytes.rank() - 1], &[1]].concat();
                Dense::<f32>::new(shape, floats.collect::<Buffer<_>>())?.into()
            }
            _ => decoder.decode_all::<u8>(encoded)?.into(),
        };
        let found = images.partial_shape().known().unwrap_or_default();
        let (declared, found) = (Shape::from_iter(dims), &found[encoded.rank()..]);
        ensure!(declared.admits(found), WrongShape, "expected {declared}, found {found:?}");
        Ok(images)
    }
}

pub(super) fn not_built() -> Error {
    error!(BadSpec, "feedrace was built without its `images` feature; keep the images encoded")
}
