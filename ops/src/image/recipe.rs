//! The steps from an image to a model's input.

use super::output::DTYPES;
use super::{Crop, Decoder, Jitter, Resize};
use crate::{DType, Layout, Result, Shape, TensorSpec, ensure};

/// The steps from an image to a model's input, done as one.
///
/// Whatever the order of the calls, the steps are: decode, crop, resize, flip, jitter, convert to
/// the dtype, normalize and order the axes. Integers are rounded once, at the end.
///
/// ```
/// use feedrace::image::{Crop, Decoder, Draw, Recipe, encode_png};
/// use feedrace::prelude::*;
///
/// let recipe = Recipe::from(Decoder::new().channels(3))
///     .crop(Crop::CentralSquare(0.875))
///     .resize([8, 8])
///     .normalize([0.5], [0.25])
///     .channels_first();
/// let black = encode_png(&Dense::<u8>::zeros([20, 30, 1])?)?;
/// let input = recipe.decode(&Dense::scalar(black), Draw::default)?;
/// assert_eq!(input.dense::<f32>()?, &Dense::full([3, 8, 8], &-2.0)?);
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Recipe {
    pub(super) decoder: Decoder,
    pub(super) crop: Option<Crop>,
    pub(super) resize: Option<Resize>,
    pub(super) flip_chance: f64,
    pub(super) jitter: Option<Jitter>,
    pub(super) dtype: Option<DType>,
    /// Means and standard deviations.
    pub(super) normalization: Option<[Vec<f32>; 2]>,
    pub(super) is_channels_first: bool,
    pub(super) shares_draws: bool,
}

impl From<Decoder> for Recipe {
    fn from(decoder: Decoder) -> Self {
        Self { decoder, ..Self::default() }
    }
}

impl Recipe {
    /// A recipe that only decodes, with the default [`Decoder`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps a part of each image. Little else of a JPEG is decoded.
    pub fn crop(self, crop: impl Into<Crop>) -> Self {
        Self { crop: Some(crop.into()), ..self }
    }

    /// Resizes, to a size or as a [`Resize`] says.
    pub fn resize(self, resize: impl Into<Resize>) -> Self {
        Self { resize: Some(resize.into()), ..self }
    }

    /// Swaps left and right in half of the images.
    pub fn random_flip(self) -> Self {
        self.flip(0.5)
    }

    /// Swaps left and right with this probability.
    pub fn flip(self, chance: f64) -> Self {
        Self { flip_chance: chance, ..self }
    }

    /// Changes the colours at random.
    pub fn jitter(self, jitter: Jitter) -> Self {
        Self { jitter: Some(jitter), ..self }
    }

    /// Gives `UInt8`, `UInt16`, `Float32`, `Float16` or `BFloat16`. As in
    /// `tf.image.convert_image_dtype`, white is an integer's largest value, and 1 in a float.
    ///
    /// By default, decoding gives `UInt8` and pixels keep their type.
    pub fn dtype(self, dtype: DType) -> Self {
        Self { dtype: Some(dtype), ..self }
    }

    /// Gives `(value - mean) / std`, where white has the value 1. Each has one number, or one for
    /// each channel. The dtype must be a float, and is `Float32` by default.
    pub fn normalize(self, mean: impl Into<Vec<f32>>, std: impl Into<Vec<f32>>) -> Self {
        let dtype = self.dtype.or(Some(DType::Float32));
        Self { normalization: Some([mean.into(), std.into()]), dtype, ..self }
    }

    /// Gives `[channels, height, width]`, as PyTorch's models take.
    pub fn channels_first(self) -> Self {
        Self { is_channels_first: true, ..self }
    }

    /// Lets the images along the last axis share one draw, as the frames of a window should.
    pub fn share_draws(self) -> Self {
        Self { shares_draws: true, ..self }
    }

    /// Whether any step depends on a [`Draw`](super::Draw).
    pub fn is_random(&self) -> bool {
        self.crop.is_some_and(|crop| crop.is_random())
            || self.jitter.is_some()
            || 0.0 < self.flip_chance && self.flip_chance < 1.0
    }

    /// Finds the faults that no image is needed for.
    ///
    /// # Errors
    ///
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument), which says what makes no sense.
    pub fn check(&self) -> Result<()> {
        self.decoder.check()?;
        self.crop.iter().try_for_each(Crop::check)?;
        self.jitter.iter().try_for_each(Jitter::check)?;
        let (chance, dtype) = (self.flip_chance, self.decoded_dtype());
        let is_empty = self.resize.is_some_and(|resize| resize.size.contains(&0));
        ensure!(!is_empty, InvalidArgument, "an image cannot be resized to no pixels");
        ensure!((0.0..=1.0).contains(&chance), InvalidArgument, "{chance} is no probability");
        ensure!(DTYPES.contains(&dtype), InvalidArgument, "images cannot have the dtype {dtype}");
        if let Some([mean, std]) = &self.normalization {
            let is_float = !matches!(dtype, DType::UInt8 | DType::UInt16);
            ensure!(is_float, InvalidArgument, "normalized images cannot have the dtype {dtype}");
            ensure!(
                mean.iter().all(|mean| mean.is_finite()) && std.iter().all(|std| std.is_normal()),
                InvalidArgument,
                "cannot normalize by the means {mean:?} and the deviations {std:?}"
            );
        }
        self.decoder.channels.into_iter().try_for_each(|channels| self.check_channels(channels))
    }

    /// What [`decode`](Self::decode) makes of a tensor of this shape.
    pub fn output_spec(&self, encoded: &Shape) -> TensorSpec {
        let size = self.known_size().map_or([None; 2], |size| size.map(Some));
        let image = self.arrange(size, self.decoder.channels).into_iter().collect();
        TensorSpec::new(self.decoded_dtype(), Layout::Dense, encoded.concatenate(&image))
    }

    pub(super) fn check_channels(&self, channels: usize) -> Result<()> {
        for count in self.normalization.iter().flatten().map(Vec::len) {
            ensure!(
                count == 1 || count == channels,
                WrongShape,
                "cannot normalize {channels} channels by {count} numbers"
            );
        }
        Ok(())
    }

    pub(super) fn decoded_dtype(&self) -> DType {
        self.dtype.unwrap_or(DType::UInt8)
    }

    /// The size of the result, if no image is needed to tell.
    pub(super) fn known_size(&self) -> Option<[usize; 2]> {
        let cropped = self.crop.map_or(self.decoder.size, |crop| crop.size());
        self.resize.map(|resize| resize.size).or(cropped)
    }

    pub(super) fn arrange<N>(&self, [height, width]: [N; 2], channels: N) -> [N; 3] {
        if self.is_channels_first { [channels, height, width] } else { [height, width, channels] }
    }
}
