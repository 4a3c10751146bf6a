//! Carrying out a recipe.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::decoder::Opened;
use super::frames::{Encoded, in_frame};
use super::output::{Affine, Channel, Output, join, split};
use super::resample::{MOST_CHANNELS, Pixels, resample};
use super::{Draw, Recipe, Resize, Window};
use crate::{Buffer, Bytes, DType, Dense, Result, Tensor, bf16, element_count, ensure, error, f16};

/// Evaluates `$body`, a `Result<Dense<$U>>`, for the type that a dtype stands for.
macro_rules! with_channel {
    ($dtype:expr, $U:ident => $body:expr) => {
        with_channel!($dtype, $U => $body; UInt8 u8, UInt16 u16, Float32 f32, Float16 f16, BFloat16 bf16)
    };
    ($dtype:expr, $U:ident => $body:expr; $($name:ident $type:ty),*) => {
        match $dtype {
            $(DType::$name => {
                type $U = $type;
                $body.map(Tensor::from)
            })*
            other => Err(error!(InvalidArgument, "images cannot have the dtype {other}")),
        }
    };
}

impl Recipe {
    /// Decodes a tensor of JPEGs and PNGs straight into the result, whose three dimensions follow
    /// the tensor's own. All must come out in one shape.
    ///
    /// `draw` is called once for each image, or for each row that [shares](Self::share_draws) one.
    /// An image that appears again with the same draw is copied, and not decoded twice.
    ///
    /// ```
    /// use feedrace::image::{Draw, Recipe, encode_png};
    /// use feedrace::prelude::*;
    ///
    /// let frame = encode_png(&Dense::<u8>::zeros([6, 8, 3])?)?;
    /// let windows = Dense::<Bytes>::new([2, 5], vec![frame; 10])?;
    /// let frames = Recipe::new().resize([4, 4]).decode(&windows, Draw::default)?;
    /// assert_eq!(frames.dense::<u8>()?.shape(), [2, 5, 4, 4, 3]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn decode(&self, encoded: &Dense<Bytes>, mut draw: impl FnMut() -> Draw) -> Result<Tensor> {
        self.check()?;
        let draws = self.draws(encoded.shape(), &mut draw);
        with_channel!(self.decoded_dtype(), U => self.decode_as::<U>(encoded, &draws))
    }

    /// As [`decode`](Self::decode), for pixels: `u8`, `u16` or `f32`, of shape
    /// `[..., height, width, channels]`, with up to four channels.
    ///
    /// ```
    /// use feedrace::image::{Draw, Recipe};
    /// use feedrace::prelude::*;
    ///
    /// let row = Dense::<u8>::new([1, 3, 1], [1, 2, 3])?.into();
    /// let flipped = Recipe::new().flip(1.0).transform(&row, Draw::default)?;
    /// assert_eq!(flipped.dense::<u8>()?.as_slice(), [3, 2, 1]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn transform(&self, images: &Tensor, mut draw: impl FnMut() -> Draw) -> Result<Tensor> {
        self.check()?;
        let (dtype, draw) = (self.dtype.unwrap_or(images.dtype()), &mut draw);
        match images.dtype() {
            DType::UInt8 => with_channel!(dtype, U => self.transform_as::<u8, U>(images, draw)),
            DType::UInt16 => with_channel!(dtype, U => self.transform_as::<u16, U>(images, draw)),
            DType::Float32 => with_channel!(dtype, U => self.transform_as::<f32, U>(images, draw)),
            other => {
                Err(error!(WrongType, "expected uint8, uint16 or float32 pixels, found {other}"))
            }
        }
    }

    fn draws(&self, images: &[usize], draw: &mut dyn FnMut() -> Draw) -> Draws {
        let count: usize = images.iter().product();
        let sharing = match images.last() {
            _ if !self.is_random() => count,
            Some(&row) if self.shares_draws => row,
            _ => 1,
        };
        let sharing = sharing.max(1);
        Draws { draws: (0..count / sharing).map(|_| draw()).collect(), sharing }
    }

    fn decode_as<U: Channel>(&self, encoded: &Dense<Bytes>, draws: &Draws) -> Result<Dense<U>> {
        let frames = || encoded.values().iter().enumerate();
        let open = |index: usize, frame| {
            let image = self.decoder.open(frame)?;
            self.check_channels(image.header.channels)?;
            let window = self.window(image.header.size(), draws.of(index))?;
            Ok((self.shape(window, image.header.channels), image, window))
        };
        let shape = match frames().find(|(_, frame)| !self.decoder.is_padding(frame)) {
            Some((index, frame)) => open(index, frame).map_err(in_frame(index, encoded.len()))?.0,
            None => match (self.known_size(), self.decoder.channels) {
                (Some(size), Some(channels)) => self.arrange(size, channels),
                _ => return Err(error!(WrongShape, "with no image, give a size and channels")),
            },
        };
        let all = [encoded.shape(), &shape].concat();
        let (mut samples, len) = (Buffer::stale(element_count(&all)?), element_count(&shape)?);
        let mut starts = HashMap::new();
        for (index, frame) in frames() {
            let place = index * len..(index + 1) * len;
            match starts.entry((Encoded(frame), index / draws.sharing)) {
                _ if self.decoder.is_padding(frame) => samples[place].fill(U::default()),
                Entry::Occupied(at) => samples.copy_within(*at.get()..at.get() + len, place.start),
                Entry::Vacant(entry) => {
                    entry.insert(place.start);
                    let done = open(index, frame).and_then(|(found, image, window)| {
                        check_same(shape, found)?;
                        self.decode_one(&image, window, draws.of(index), &mut samples[place])
                    });
                    done.map_err(in_frame(index, encoded.len()))?;
                }
            }
        }
        Dense::new(all, samples)
    }

    fn decode_one<U: Channel>(
        &self,
        image: &Opened<'_>,
        window: Window,
        draw: &Draw,
        out: &mut [U],
    ) -> Result<()> {
        let keeps_pixels = self.size(window) == window.size()
            && !(self.flips(draw) || self.jitter.is_some() || self.is_channels_first);
        if keeps_pixels && let Some(done) = U::decode(image, window, out) {
            return done;
        }
        let shape @ [_, width, channels] = [window.height, window.width, image.header.channels];
        let stride = width * channels;
        if U::DTYPE == DType::UInt16 || U::DTYPE != DType::UInt8 && image.header.bits > 8 {
            let decoded = image.decode::<u16>(window)?;
            self.render(Pixels { samples: decoded.as_slice(), shape, stride }, draw, out);
        } else {
            let decoded = image.decode::<u8>(window)?;
            self.render(Pixels { samples: decoded.as_slice(), shape, stride }, draw, out);
        }
        Ok(())
    }

    fn transform_as<T: Channel + Into<f32>, U: Channel>(
        &self,
        images: &Tensor,
        draw: &mut dyn FnMut() -> Draw,
    ) -> Result<Dense<U>> {
        let images = images.dense::<T>()?;
        let &[ref outer @ .., rows @ (1..), columns @ (1..), channels @ 1..=MOST_CHANNELS] =
            images.shape()
        else {
            let found = images.shape();
            return Err(error!(
                WrongShape,
                "expected [..., height, width, 1 to 4], found {found:?}"
            ));
        };
        self.check_channels(channels)?;
        let (draws, stride) = (self.draws(outer, draw), columns * channels);
        let first = draws.draws.first().copied().unwrap_or_default();
        let shape = self.shape(self.window([rows, columns], &first)?, channels);
        let all = [outer, &shape].concat();
        let mut samples = Buffer::stale(element_count(&all)?);
        let outs = samples.chunks_exact_mut(element_count(&shape)?);
        for (index, (out, image)) in outs.zip(images.as_slice().chunks(rows * stride)).enumerate() {
            let window = self.window([rows, columns], draws.of(index))?;
            check_same(shape, self.shape(window, channels))?;
            let samples = &image[window.top * stride + window.left * channels..];
            let pixels = Pixels { samples, shape: [window.height, window.width, channels], stride };
            self.render(pixels, draws.of(index), out);
        }
        Dense::new(all, samples)
    }

    /// Does every step after the crop.
    fn render<T: Channel + Into<f32>, U: Channel>(
        &self,
        pixels: Pixels<'_, T>,
        draw: &Draw,
        out: &mut [U],
    ) {
        let [rows, columns, channels] = pixels.shape;
        let resize = self.resize.unwrap_or(Resize::to([rows, columns]));
        let ([height, width], flips, len) = (resize.size, self.flips(draw), out.len());
        let affines: Vec<_> = (0..channels).map(|c| self.affine(c, U::FULL / T::FULL)).collect();
        let mut output = Output::new(out, width, &affines, self.is_channels_first);
        let Some(jitter) = &self.jitter else {
            return resample(pixels, resize, flips, &mut |y, row| output.write(y, row));
        };
        // Contrast needs the whole image's means.
        let (mut planes, mut row) = (Buffer::stale(len), vec![0.0; width * channels]);
        resample(pixels, resize, flips, &mut |y, row| split(row, channels, &mut planes, y));
        jitter.apply(&mut planes, channels, T::FULL, draw);
        for y in 0..height {
            join(&planes, y, channels, &mut row);
            output.write(y, &row);
        }
    }

    fn affine(&self, channel: usize, scale: f32) -> Affine {
        let own = |numbers: &Vec<f32>| numbers[channel % numbers.len()];
        let [mean, std] = self.normalization.as_ref().map_or([0.0, 1.0], |n| n.each_ref().map(own));
        Affine { scale: scale / std, offset: -mean / std }
    }

    fn flips(&self, draw: &Draw) -> bool {
        draw.flip < self.flip_chance
    }

    fn window(&self, size: [usize; 2], draw: &Draw) -> Result<Window> {
        self.crop.map_or(Ok(Window::whole(size)), |crop| crop.window(size, draw))
    }

    fn size(&self, window: Window) -> [usize; 2] {
        self.resize.map_or(window.size(), |resize| resize.size)
    }

    fn shape(&self, window: Window, channels: usize) -> [usize; 3] {
        self.arrange(self.size(window), channels)
    }
}

/// One draw for each run of `sharing` images.
struct Draws {
    draws: Vec<Draw>,
    sharing: usize,
}

impl Draws {
    fn of(&self, image: usize) -> &Draw {
        &self.draws[image / self.sharing]
    }
}

fn check_same(first: [usize; 3], found: [usize; 3]) -> Result<()> {
    ensure!(
        first == found,
        WrongShape,
        "the first image comes out as {first:?}, but this one as {found:?}; give a size and channels"
    );
    Ok(())
}
