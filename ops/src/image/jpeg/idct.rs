//! The inverse cosine transform of Arai, Agui and Nakajima, in 16 bits.
//!
//! Each lane of a vector works on a block of its own, so nothing is transposed but the samples.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i16x16, u16x16, u32x8};

/// The blocks that are transformed together.
pub(super) const LANES: usize = 16;

/// Where each coefficient of a block comes in the file.
const ZIGZAG: [[usize; 8]; 8] = [
    [0, 1, 5, 6, 14, 15, 27, 28],
    [2, 4, 7, 13, 16, 26, 29, 42],
    [3, 8, 12, 17, 25, 30, 41, 43],
    [9, 11, 18, 24, 31, 40, 44, 53],
    [10, 19, 23, 32, 39, 45, 52, 54],
    [20, 22, 33, 38, 46, 51, 55, 60],
    [21, 34, 37, 47, 50, 56, 59, 61],
    [35, 36, 48, 49, 57, 58, 62, 63],
];

/// The coefficients of neighbouring blocks, in the file's order and then by block.
#[derive(Clone)]
#[repr(align(32))]
pub(super) struct Group(pub(super) [[i16; LANES]; 64]);

impl Group {
    pub(super) const ZERO: Self = Self([[0; LANES]; 64]);
}

/// A quantization table times the factors that the transform leaves out, with two bits of fraction.
pub(super) struct Multipliers([[i16; 8]; 8]);

impl Multipliers {
    pub(super) fn new(quantizer: &[u16; 64]) -> Self {
        /// √2·cos(kπ/16), but one for the first.
        const FACTORS: [f64; 8] =
            [1.0, 1.387039845, 1.306562965, 1.175875602, 1.0, 0.785694958, 0.5411961, 0.275899379];
        Self(std::array::from_fn(|row| {
            std::array::from_fn(|column| {
                let factor = (FACTORS[row] * FACTORS[column] * 16_384.0 + 0.5) as u32;
                ((u32::from(quantizer[ZIGZAG[row][column]]) * factor + (1 << 11)) >> 12) as i16
            })
        }))
    }
}

/// Writes the eight rows of samples of `groups`, and leaves those zero.
pub(super) fn transform(groups: &mut [Group], multipliers: &Multipliers, samples: &mut [u8]) {
    dispatch!(Level::new(), simd => transform_with(simd, groups, multipliers, samples));
}

#[inline(always)]
fn transform_with<S: Simd>(simd: S, groups: &mut [Group], by: &Multipliers, samples: &mut [u8]) {
    let (across, zero) = (groups.len(), i16x16::splat(simd, 0));
    let (pieces, _) = samples.as_chunks_mut::<{ 8 * LANES }>();
    let mut halfway = [[zero; 8]; 8];
    for (index, Group(group)) in groups.iter_mut().enumerate() {
        for column in 0..8 {
            let mut values = [zero; 8];
            for (row, value) in values.iter_mut().enumerate() {
                let coefficients = std::mem::take(&mut group[ZIGZAG[row][column] % 64]);
                *value = i16x16::load_array(simd, coefficients) * by.0[row][column];
            }
            for (row, value) in halfway.iter_mut().zip(one_dimension(values)) {
                row[column] = value;
            }
        }
        for (row, &values) in halfway.iter().enumerate() {
            store_row(one_dimension(values), &mut pieces[row * across + index]);
        }
    }
}

#[inline(always)]
fn one_dimension<S: Simd>([x0, x1, x2, x3, x4, x5, x6, x7]: [i16x16<S>; 8]) -> [i16x16<S>; 8] {
    let (sum, difference, outer) = (x0 + x4, x0 - x4, x2 + x6);
    let inner = times(x2 - x6, 362) - outer;
    let even = [sum + outer, difference + inner, difference - inner, sum - outer];

    let (a, b, c, d) = (x1 + x7, x5 + x3, x1 - x7, x5 - x3);
    let rotated = times(c + d, 473);
    let odd0 = a + b;
    let odd1 = times(d, -413) - d + rotated - odd0;
    let odd2 = times(a - b, 362) - odd1;
    let odd3 = times(c, 277) - rotated + odd2;
    [
        even[0] + odd0,
        even[1] + odd1,
        even[2] + odd2,
        even[3] - odd3,
        even[3] + odd3,
        even[2] - odd2,
        even[1] - odd1,
        even[0] - odd0,
    ]
}

/// Multiplies by `factor / 256`, as the high half of a product.
#[inline(always)]
fn times<S: Simd>(values: i16x16<S>, factor: i16) -> i16x16<S> {
    let mut lanes = (values << 2).to_array();
    for lane in &mut lanes {
        *lane = ((i32::from(*lane) * i32::from(factor << 6)) >> 16) as i16;
    }
    i16x16::load_array(values.simd, lanes)
}

/// Stores one row of each block, from a vector for each column.
#[inline(always)]
fn store_row<S: Simd>(columns: [i16x16<S>; 8], out: &mut [u8; 8 * LANES]) {
    let [c0, c1, c2, c3, c4, c5, c6, c7] = columns;
    let (left, right) =
        (pair(c0, c1).interleave(pair(c2, c3)), pair(c4, c5).interleave(pair(c6, c7)));
    let (halves, _) = out.as_chunks_mut::<64>();
    for (out, (left, right)) in halves.iter_mut().zip([(left.0, right.0), (left.1, right.1)]) {
        let (first, second) = left.bitcast::<u32x8<S>>().interleave(right.bitcast::<u32x8<S>>());
        first.to_bytes().store_slice(&mut out[..32]);
        second.to_bytes().store_slice(&mut out[32..]);
    }
}

/// Two samples to a lane, in the order that they have in memory.
#[inline(always)]
fn pair<S: Simd>(first: i16x16<S>, second: i16x16<S>) -> u16x16<S> {
    let (low, high) =
        if cfg!(target_endian = "little") { (first, second) } else { (second, first) };
    (sample(low) | sample(high) << 8).bitcast()
}

#[inline(always)]
fn sample<S: Simd>(scaled: i16x16<S>) -> i16x16<S> {
    ((scaled >> 5) + 128).max(0).min(255)
}
