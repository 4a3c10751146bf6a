//! From a JPEG's components to grey or RGB.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16};

use super::plane::{Plane, STRIDE};
use super::segments::{Frame, Hints};
use super::upsample::Upsampler;
use crate::image::Window;

/// What the components mean.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Colors {
    /// Also the first component of YCbCr, when only grey is wanted.
    Grey,
    YCbCr,
    Rgb,
    /// Adobe's files store the absence of each ink.
    Cmyk {
        is_inverted: bool,
    },
    Ycck,
}

impl Colors {
    pub(super) fn of(frame: &Frame, hints: Hints, channels: usize) -> Self {
        let is_named_rgb = || frame.components.iter().map(|component| component.id).eq(*b"RGB");
        match (frame.components.len(), hints.adobe_transform) {
            (1, _) => Self::Grey,
            (4, None) => Self::Cmyk { is_inverted: false },
            (4, Some(0)) => Self::Cmyk { is_inverted: true },
            (4, _) => Self::Ycck,
            (_, Some(0)) if !hints.is_jfif => Self::Rgb,
            (_, None) if !hints.is_jfif && is_named_rgb() => Self::Rgb,
            _ if channels < 3 => Self::Grey,
            _ => Self::YCbCr,
        }
    }

    /// How many components are needed.
    pub(super) fn planes(self) -> usize {
        match self {
            Self::Grey => 1,
            Self::YCbCr | Self::Rgb => 3,
            Self::Cmyk { .. } | Self::Ycck => 4,
        }
    }

    pub(super) fn write(self, planes: &[Plane], window: Window, channels: usize, out: &mut [u8]) {
        let planes = &planes[..self.planes()];
        let mut upsamplers: Vec<_> = planes.iter().map(|p| Upsampler::new(p, window)).collect();
        let len = window.width.next_multiple_of(STRIDE);
        let mut converted = [(); 3].map(|()| vec![0; len]);
        dispatch!(Level::new(), simd => {
            for (y, out) in window.rows().zip(out.chunks_exact_mut(window.width * channels)) {
                let mut rows: [&[u8]; 4] = Default::default();
                for (row, upsampler) in rows.iter_mut().zip(&mut upsamplers) {
                    *row = upsampler.row(y);
                }
                if self == Self::Grey && channels == 1 {
                    out.copy_from_slice(&rows[0][..window.width]);
                } else if channels == 3 {
                    interleave(simd, self.to_rgb(rows, &mut converted), out);
                } else {
                    store(self.to_rgb(rows, &mut converted), channels, out);
                }
            }
        });
    }

    /// Rows of red, green and blue: those given, or else `converted`.
    #[inline(always)]
    fn to_rgb<'a>(self, rows: [&'a [u8]; 4], converted: &'a mut [Vec<u8>; 3]) -> [&'a [u8]; 3] {
        let ([first, second, third, black], [reds, greens, blues]) = (rows, converted);
        let outs = reds.iter_mut().zip(greens.iter_mut()).zip(blues.iter_mut());
        let pixels = outs.zip(first.iter().zip(second).zip(third));
        match self {
            Self::Grey => return [first; 3],
            Self::Rgb => return [first, second, third],
            Self::YCbCr => {
                for (((red, green), blue), ((&y, &cb), &cr)) in pixels {
                    [*red, *green, *blue] = from_ycbcr(y, cb, cr);
                }
            }
            Self::Cmyk { .. } | Self::Ycck => {
                for ((((red, green), blue), ((&a, &b), &c)), &black) in pixels.zip(black) {
                    let (light, white) = match self {
                        Self::Ycck => (from_ycbcr(a, b, c).map(|ink| !ink), black),
                        Self::Cmyk { is_inverted: true } => ([a, b, c], black),
                        _ => ([!a, !b, !c], !black),
                    };
                    [*red, *green, *blue] =
                        light.map(|light| (u16::from(light) * u16::from(white) / 255) as u8);
                }
            }
        }
        [reds, greens, blues]
    }
}

/// The factors are JFIF's, times 2^16. Whole multiples are taken out, so that they fit 16 bits.
#[inline(always)]
fn from_ycbcr(luma: u8, blue: u8, red: u8) -> [u8; 3] {
    let (luma, blue, red) = (i16::from(luma), i16::from(blue) - 128, i16::from(red) - 128);
    let times = |value: i16, factor: i32| (((i32::from(2 * value) * factor) >> 16) as i16 + 1) >> 1;
    let green = (i32::from(blue) * -22_554 + i32::from(red) * 18_734 + (1 << 15)) >> 16;
    let byte = |offset: i16| (luma + offset).clamp(0, 255) as u8;
    [
        byte(red + times(red, 26_345)),
        byte(green as i16 - red),
        byte(2 * blue + times(blue, -14_942)),
    ]
}

/// For each vector of packed pixels and each channel: the sample for each byte, or none.
const PACKING: [[[u8; 16]; 3]; 3] = {
    let (mut packing, mut byte) = ([[[0x80; 16]; 3]; 3], 0);
    while byte < 48 {
        packing[byte / 16][byte % 3][byte % 16] = (byte / 3) as u8;
        byte += 1;
    }
    packing
};

/// The compiler would store these bytes one by one.
#[inline(always)]
fn interleave<S: Simd>(simd: S, [reds, greens, blues]: [&[u8]; 3], out: &mut [u8]) {
    let mut rows = reds.as_chunks().0.iter().zip(greens.as_chunks().0).zip(blues.as_chunks().0);
    let (whole, rest) = out.as_chunks_mut();
    for (pixels, ((red, green), blue)) in whole.iter_mut().zip(&mut rows) {
        pack(simd, [red, green, blue], pixels);
    }
    if let Some(((red, green), blue)) = rows.next().filter(|_| !rest.is_empty()) {
        let mut pixels = [0; 48];
        pack(simd, [red, green, blue], &mut pixels);
        rest.copy_from_slice(&pixels[..rest.len()]);
    }
}

#[inline(always)]
fn pack<S: Simd>(simd: S, [&red, &green, &blue]: [&[u8; 16]; 3], pixels: &mut [u8; 48]) {
    for (out, [for_red, for_green, for_blue]) in pixels.as_chunks_mut().0.iter_mut().zip(PACKING) {
        let red = u8x16::load_array(simd, red).swizzle_dyn_precise(for_red);
        let green = u8x16::load_array(simd, green).swizzle_dyn_precise(for_green);
        let blue = u8x16::load_array(simd, blue).swizzle_dyn_precise(for_blue);
        (red | green | blue).store_array(out);
    }
}

/// Gives grey, grey and alpha, or RGBA.
#[inline(always)]
fn store([reds, greens, blues]: [&[u8]; 3], channels: usize, out: &mut [u8]) {
    let pixels = reds.iter().zip(greens).zip(blues);
    if channels == 4 {
        for (out, ((&red, &green), &blue)) in out.as_chunks_mut().0.iter_mut().zip(pixels) {
            *out = [red, green, blue, u8::MAX];
        }
        return;
    }
    out.fill(u8::MAX);
    for (out, ((&red, &green), &blue)) in out.iter_mut().step_by(channels).zip(pixels) {
        let [red, green, blue] = [red, green, blue].map(u32::from);
        *out = ((19_595 * red + 38_470 * green + 7471 * blue + (1 << 15)) >> 16) as u8;
    }
}
