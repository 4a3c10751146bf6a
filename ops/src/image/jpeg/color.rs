//! From a JPEG's components to grey or RGB.

use super::plane::{Plane, STRIDE};
use super::segments::{Frame, Hints};
use super::upsample::Upsampler;
use crate::image::Window;
use crate::simd::vectorized;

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
        let mut pixels = vec![[0; 3]; window.width.next_multiple_of(STRIDE)];
        vectorized(
            #[inline(always)]
            || {
                for (y, out) in window.rows().zip(out.chunks_exact_mut(window.width * channels)) {
                    let mut rows: [&[u8]; 4] = Default::default();
                    for (row, upsampler) in rows.iter_mut().zip(&mut upsamplers) {
                        *row = upsampler.row(y);
                    }
                    if self == Self::Grey && channels == 1 {
                        out.copy_from_slice(&rows[0][..window.width]);
                    } else {
                        self.to_rgb(rows, &mut pixels);
                        store(&pixels, channels, out);
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn to_rgb(self, [first, second, third, black]: [&[u8]; 4], pixels: &mut [[u8; 3]]) {
        let triples = first.iter().zip(second).zip(third);
        match self {
            Self::Grey => {
                for (pixel, &grey) in pixels.iter_mut().zip(first) {
                    *pixel = [grey; 3];
                }
            }
            Self::YCbCr | Self::Ycck => {
                for (pixel, ((&luma, &blue), &red)) in pixels.iter_mut().zip(triples) {
                    *pixel = from_ycbcr(luma, blue, red);
                }
            }
            Self::Rgb | Self::Cmyk { .. } => {
                for (pixel, ((&red, &green), &blue)) in pixels.iter_mut().zip(triples) {
                    *pixel = [red, green, blue];
                }
            }
        }
        let (color_flip, black_flip) = match self {
            Self::Cmyk { is_inverted: false } => (255, 255),
            Self::Ycck => (255, 0),
            _ => (0, 0),
        };
        for (pixel, &black) in pixels.iter_mut().zip(black) {
            for value in pixel {
                *value =
                    (u16::from(*value ^ color_flip) * u16::from(black ^ black_flip) / 255) as u8;
            }
        }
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

#[inline(always)]
fn store(pixels: &[[u8; 3]], channels: usize, out: &mut [u8]) {
    match channels {
        3 => out.copy_from_slice(&pixels.as_flattened()[..out.len()]),
        4 => {
            for (out, &[red, green, blue]) in out.as_chunks_mut().0.iter_mut().zip(pixels) {
                *out = [red, green, blue, u8::MAX];
            }
        }
        _ => {
            for (out, pixel) in out.chunks_exact_mut(channels).zip(pixels) {
                let [red, green, blue] = pixel.map(u32::from);
                out.fill(u8::MAX);
                out[0] = ((19_595 * red + 38_470 * green + 7471 * blue + (1 << 15)) >> 16) as u8;
            }
        }
    }
}
