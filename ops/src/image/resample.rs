//! Resizing row by row, in floats, so that nothing is rounded or clipped between the two axes.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x4};

use super::{Method, Resize};

/// A pixel is moved as one vector of this many values, whatever its channels.
pub(super) const MOST_CHANNELS: usize = 4;
/// TensorFlow looks its plain cubic up in a table with this many steps to a pixel.
const CUBIC_STEPS: f32 = 1024.0;

/// Pixels in memory, with their channels last.
#[derive(Clone, Copy)]
pub(super) struct Pixels<'a, T> {
    pub(super) samples: &'a [T],
    pub(super) shape: [usize; 3],
    /// The samples from one row to the next.
    pub(super) stride: usize,
}

/// For each new position along an axis: the first old one that it needs, and `taps` weights.
struct Spans {
    taps: usize,
    starts: Vec<usize>,
    weights: Vec<f32>,
}

impl Spans {
    fn new(from: usize, to: usize, resize: Resize, is_flipped: bool) -> Self {
        let method = if from == to { Method::Nearest } else { resize.method };
        let scale = from as f32 / to as f32;
        let is_widened = resize.antialias && method != Method::Nearest;
        let widening = if is_widened { scale.max(1.0) } else { 1.0 };
        let reach = method.radius() * widening;
        let taps = ((2.0 * reach).ceil() as usize).min(from);

        let (mut starts, mut weights) = (Vec::with_capacity(to), Vec::with_capacity(to * taps));
        for position in 0..to {
            let position = if is_flipped { to - 1 - position } else { position };
            let mut center = (position as f32 + 0.5) * scale - 0.5;
            if method == Method::Bicubic && !resize.antialias {
                center = (center * CUBIC_STEPS).round_ties_even() / CUBIC_STEPS;
            }
            let start = ((f64::from(center) - f64::from(reach) + 1.0) as usize).min(from - taps);
            let distance = |old: usize| (old as f64 - f64::from(center)).abs() as f32 / widening;
            weights.extend((start..start + taps).map(|old| method.weight(distance(old))));
            // Near an edge, the pixels that exist share the whole weight.
            let own = &mut weights[starts.len() * taps..];
            let total: f32 = own.iter().sum();
            own.iter_mut().for_each(|weight| *weight /= total);
            starts.push(start);
        }
        Self { taps, starts, weights }
    }

    #[inline(always)]
    fn iter(&self, taps: usize) -> impl Iterator<Item = (usize, &[f32])> {
        self.starts.iter().copied().zip(self.weights.chunks_exact(taps))
    }
}

/// Hands each row of the resized image to `sink`, with its number.
pub(super) fn resample<T: Copy + Into<f32>>(
    pixels: Pixels<'_, T>,
    resize: Resize,
    is_flipped: bool,
    sink: &mut dyn FnMut(usize, &[f32]),
) {
    let ([rows, columns, channels], [height, width]) = (pixels.shape, resize.size);
    let down = Spans::new(rows, height, resize, false);
    let across =
        (columns != width || is_flipped).then(|| Spans::new(columns, width, resize, is_flipped));
    let mut blended = vec![0.0; columns * channels + MOST_CHANNELS];
    let mut resized = vec![0.0; width * channels + MOST_CHANNELS];
    let level = Level::new();
    for (y, (start, weights)) in down.iter(down.taps).enumerate() {
        let old = &pixels.samples[start * pixels.stride..];
        let out = &mut blended[..columns * channels];
        dispatch!(level, _ => blend_rows(old, pixels.stride, weights, out));
        let row = match &across {
            Some(across) => {
                resize_row(level, &blended, channels, across, &mut resized);
                &resized
            }
            None => &blended,
        };
        sink(y, &row[..width * channels]);
    }
}

#[inline(always)]
fn blend_rows<T: Copy + Into<f32>>(old: &[T], stride: usize, weights: &[f32], out: &mut [f32]) {
    let row = |tap: usize| &old[tap * stride..];
    let &[first, second, ..] = weights else {
        for (out, &value) in out.iter_mut().zip(old) {
            *out = value.into();
        }
        return;
    };
    for ((out, &upper), &lower) in out.iter_mut().zip(row(0)).zip(row(1)) {
        *out = upper.into() * first + lower.into() * second;
    }
    for (tap, &weight) in weights.iter().enumerate().skip(2) {
        for (out, &value) in out.iter_mut().zip(row(tap)) {
            *out += value.into() * weight;
        }
    }
}

fn resize_row(level: Level, old: &[f32], channels: usize, spans: &Spans, out: &mut [f32]) {
    // The usual cases get loops of their own, unrolled.
    dispatch!(level, simd => match (spans.taps, channels) {
        (1, _) => blend_pixels(simd, old, channels, (spans, 1), out),
        (2, 3) => blend_pixels(simd, old, 3, (spans, 2), out),
        (2, _) => blend_pixels(simd, old, channels, (spans, 2), out),
        (3, 3) => blend_pixels(simd, old, 3, (spans, 3), out),
        (4, 3) => blend_pixels(simd, old, 3, (spans, 4), out),
        (6, 3) => blend_pixels(simd, old, 3, (spans, 6), out),
        (taps, 3) => blend_pixels(simd, old, 3, (spans, taps), out),
        (taps, _) => blend_pixels(simd, old, channels, (spans, taps), out),
    });
}

/// Each pixel's spare lanes are overwritten by the next.
#[inline(always)]
fn blend_pixels<S: Simd>(
    simd: S,
    old: &[f32],
    channels: usize,
    (spans, taps): (&Spans, usize),
    out: &mut [f32],
) {
    for (x, (start, weights)) in spans.iter(taps).enumerate() {
        let span = &old[start * channels..][..(taps - 1) * channels + MOST_CHANNELS];
        let mut sum = f32x4::from_slice(simd, &span[..MOST_CHANNELS]) * weights[0];
        for (tap, &weight) in weights.iter().enumerate().skip(1) {
            sum += f32x4::from_slice(simd, &span[tap * channels..][..MOST_CHANNELS]) * weight;
        }
        sum.store_slice(&mut out[x * channels..][..MOST_CHANNELS]);
    }
}
