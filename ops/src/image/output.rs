//! The last step of a recipe: scaling rows of floats, and storing them in their type and layout.

use half::slice::HalfFloatSliceExt;

use super::Window;
use super::decoder::Opened;
use crate::simd::vectorized;
use crate::{DType, Number, Result, bf16, f16};

pub(super) const DTYPES: [DType; 5] =
    [DType::UInt8, DType::UInt16, DType::Float32, DType::Float16, DType::BFloat16];

/// A type that finished images can have.
pub(super) trait Channel: Number {
    /// The value of white.
    const FULL: f32;

    /// Rounds to the nearest value of this type.
    fn store(values: &[f32], out: &mut [Self]);

    /// Decodes with no step between, if this is a type that images decode to.
    fn decode(_: &Opened<'_>, _: Window, _: &mut [Self]) -> Option<Result<()>> {
        None
    }
}

macro_rules! integer_channels {
    ($($integer:ty),*) => {$(
        impl Channel for $integer {
            const FULL: f32 = Self::MAX as f32;

            fn decode(image: &Opened<'_>, window: Window, out: &mut [Self]) -> Option<Result<()>> {
                Some(image.decode_into(window, out))
            }

            fn store(values: &[f32], out: &mut [Self]) {
                // Adding 2^23 rounds into the low bits. Unlike a cast, that vectorizes well.
                vectorized(#[inline(always)] || {
                    for (out, value) in out.iter_mut().zip(values) {
                        *out = (value.clamp(0.0, Self::FULL) + 8_388_608.0).to_bits() as Self;
                    }
                });
            }
        }
    )*};
}

macro_rules! float_channels {
    ($($float:ty: $convert:ident),*) => {$(
        impl Channel for $float {
            const FULL: f32 = 1.0;

            fn store(values: &[f32], out: &mut [Self]) {
                out.$convert(values);
            }
        }
    )*};
}

integer_channels!(u8, u16);
float_channels!(f32: copy_from_slice, f16: convert_from_f32_slice, bf16: convert_from_f32_slice);

/// `value * scale + offset`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Affine {
    pub(super) scale: f32,
    pub(super) offset: f32,
}

/// Writes the rows of one image.
pub(super) struct Output<'a, U> {
    out: &'a mut [U],
    channels: usize,
    is_planar: bool,
    /// A scale and an offset for each value of a row, unless nothing changes.
    scaling: Option<[Vec<f32>; 2]>,
    scaled: Vec<f32>,
    split: Vec<f32>,
}

impl<'a, U: Channel> Output<'a, U> {
    /// `affines` has one for each channel. `is_planar` puts the channels first.
    pub(super) fn new(out: &'a mut [U], width: usize, affines: &[Affine], is_planar: bool) -> Self {
        let (channels, len) = (affines.len(), width * affines.len());
        let repeated =
            |part: fn(&Affine) -> f32| Vec::from_iter(affines.iter().map(part)).repeat(width);
        let changes = affines.iter().any(|&affine| affine != Affine { scale: 1.0, offset: 0.0 });
        let scaling = changes.then(|| [repeated(|a| a.scale), repeated(|a| a.offset)]);
        let scratch = |is_needed: bool| vec![0.0; if is_needed { len } else { 0 }];
        Self {
            out,
            channels,
            is_planar,
            scaling,
            scaled: scratch(changes),
            split: scratch(is_planar),
        }
    }

    /// `row` has its channels last.
    pub(super) fn write(&mut self, y: usize, row: &[f32]) {
        let mut row = row;
        if let Some([scales, offsets]) = &self.scaling {
            let terms = row.iter().zip(scales).zip(offsets);
            vectorized(
                #[inline(always)]
                || {
                    for (out, ((value, scale), offset)) in self.scaled.iter_mut().zip(terms) {
                        *out = value * scale + offset;
                    }
                },
            );
            row = &self.scaled;
        }
        if !self.is_planar {
            return U::store(row, &mut self.out[y * row.len()..][..row.len()]);
        }
        let (width, plane_len) = (row.len() / self.channels, self.out.len() / self.channels);
        split(row, self.channels, &mut self.split, 0);
        for (plane, values) in self.out.chunks_exact_mut(plane_len).zip(self.split.chunks(width)) {
            U::store(values, &mut plane[y * width..][..width]);
        }
    }
}

/// Copies `row` into row `y` of an image whose channels come first.
pub(super) fn split(row: &[f32], channels: usize, planes: &mut [f32], y: usize) {
    let (width, plane_len) = (row.len() / channels, planes.len() / channels);
    let mut planes =
        planes.chunks_exact_mut(plane_len).map(|plane| &mut plane[y * width..][..width]);
    if channels == 3 {
        let [reds, greens, blues] = std::array::from_fn(|_| planes.next().unwrap_or_default());
        let outs = reds.iter_mut().zip(greens).zip(blues);
        return vectorized(
            #[inline(always)]
            || {
                for (((red, green), blue), &pixel) in outs.zip(row.as_chunks().0) {
                    [*red, *green, *blue] = pixel;
                }
            },
        );
    }
    for (channel, plane) in planes.enumerate() {
        for (out, pixel) in plane.iter_mut().zip(row.chunks_exact(channels)) {
            *out = pixel[channel];
        }
    }
}

/// The inverse of [`split`].
pub(super) fn join(planes: &[f32], y: usize, channels: usize, row: &mut [f32]) {
    let (width, plane_len) = (row.len() / channels, planes.len() / channels);
    let plane = |channel: usize| &planes[channel * plane_len + y * width..][..width];
    if channels == 3 {
        let values = plane(0).iter().zip(plane(1)).zip(plane(2));
        return vectorized(
            #[inline(always)]
            || {
                for (pixel, ((&red, &green), &blue)) in row.as_chunks_mut().0.iter_mut().zip(values)
                {
                    *pixel = [red, green, blue];
                }
            },
        );
    }
    for channel in 0..channels {
        for (pixel, &value) in row.chunks_exact_mut(channels).zip(plane(channel)) {
            pixel[channel] = value;
        }
    }
}
