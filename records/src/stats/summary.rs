//! The range, moments and histogram of numbers, gathered in parts and merged.
//!
//! Bins are a power of two wide and start at a multiple of that. Two histograms therefore merge
//! exactly, and the result does not depend on how the numbers were divided.

use serde::ser::{Serialize, SerializeMap, Serializer};

const BINS: usize = 24;
/// Independent sums, which the compiler turns into SIMD.
const LANES: usize = 8;

/// The finite numbers of one type under one key, which is at least one.
#[derive(Clone, Debug, PartialEq)]
pub struct Summary<T> {
    /// How many there are.
    pub count: u64,
    /// The smallest.
    pub min: T,
    /// The largest.
    pub max: T,
    /// The mean.
    pub mean: f64,
    /// The sum of the squared distances from the mean.
    spread: f64,
    /// Bins are two to this power wide, and the first holds `min`.
    exponent: i32,
    counts: [u64; BINS],
}

/// Up to 24 bins of one width.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Histogram<'a> {
    /// Where the first bin starts.
    pub start: f64,
    /// The width of a bin, which holds its start and not its end.
    pub width: f64,
    /// The numbers in each bin.
    pub counts: &'a [u64],
}

/// Cannot be named outside this crate.
pub trait Binned: Copy + PartialOrd + Serialize {
    fn to_f64(self) -> f64;

    /// The exponent of the narrowest bins that suit numbers in this range.
    fn finest(min: Self, max: Self) -> i32;

    /// The number of this value's bin, counted from the one that starts at zero.
    fn bin(self, exponent: i32) -> i64;
}

impl Binned for i64 {
    #[inline(always)]
    fn to_f64(self) -> f64 {
        self as f64
    }

    fn finest(_: Self, _: Self) -> i32 {
        0
    }

    #[inline(always)]
    fn bin(self, exponent: i32) -> i64 {
        self >> exponent
    }
}

impl Binned for f32 {
    #[inline(always)]
    fn to_f64(self) -> f64 {
        self.into()
    }

    /// Keeps the numbers of bins under 2^22, and the scale a normal float.
    fn finest(min: Self, max: Self) -> i32 {
        let magnitude = (min.abs().max(max.abs()).to_bits() >> 23) as i32 - 127;
        (magnitude - 21).max(-126)
    }

    /// Rounds by adding, since portable x86 code has no instruction for `floor`.
    #[inline(always)]
    fn bin(self, exponent: i32) -> i64 {
        const ROUNDER: f32 = (3 << 22) as f32;
        let scaled = self * Self::from_bits(((127 - exponent) as u32) << 23);
        let rounded = scaled + ROUNDER;
        let nearest = rounded.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32;
        nearest.wrapping_sub((rounded - ROUNDER > scaled).into()).into()
    }
}

impl<T: Binned> Summary<T> {
    /// The standard deviation of the numbers themselves, not as a sample.
    pub fn deviation(&self) -> f64 {
        (self.spread / self.count as f64).sqrt()
    }

    /// The histogram, from the bin of the smallest number to that of the largest.
    pub fn histogram(&self) -> Histogram<'_> {
        let [first, last] = [self.min, self.max].map(|end| end.bin(self.exponent));
        let width = 2_f64.powi(self.exponent);
        let counts = &self.counts[..=(last - first) as usize];
        Histogram { start: first as f64 * width, width, counts }
    }

    /// Gives `None` if there are no values, or if one is not finite.
    pub(super) fn of(values: &[T]) -> Option<Self> {
        let first = *values.first()?;
        let lanes = fold(values, (first, first, 0.0), |(min, max, sum), value| {
            (least(min, value), greatest(max, value), sum + value.to_f64())
        });
        let (min, max, sum) =
            lanes.into_iter().reduce(|a, b| (least(a.0, b.0), greatest(a.1, b.1), a.2 + b.2))?;
        let count = values.len() as u64;
        let mut summary = sum.is_finite().then(|| Self::spanning(min, max))?;
        (summary.count, summary.mean) = (count, sum / count as f64);
        if min == max {
            (summary.counts[0], summary.mean) = (count, min.to_f64());
        } else {
            let squares =
                fold(values, 0.0, |sum, value| sum + (value.to_f64() - summary.mean).powi(2));
            summary.spread = squares.iter().sum();
            summary.fill_bins(values);
        }
        Some(summary)
    }

    fn spanning(min: T, max: T) -> Self {
        let mut exponent = T::finest(min, max);
        while max.bin(exponent).abs_diff(min.bin(exponent)) >= BINS as u64 {
            exponent += 1;
        }
        Self { count: 0, min, max, mean: 0.0, spread: 0.0, exponent, counts: [0; BINS] }
    }

    fn fill_bins(&mut self, values: &[T]) {
        let (exponent, first) = (self.exponent, self.min.bin(self.exponent));
        // Neighbours often share a bin, and would wait for each other on a single counter.
        let mut counters = [[0_u32; BINS.next_power_of_two()]; 4];
        let mut bins = [0_u8; 256];
        for run in values.chunks(bins.len()) {
            let bins = &mut bins[..run.len()];
            bins.iter_mut()
                .zip(run)
                .for_each(|(bin, value)| *bin = (value.bin(exponent) - first) as u8);
            for (place, &bin) in bins.iter().enumerate() {
                counters[place % 4][usize::from(bin) % BINS.next_power_of_two()] += 1;
            }
        }
        self.counts =
            std::array::from_fn(|bin| counters.iter().map(|row| u64::from(row[bin])).sum());
    }

    pub(super) fn merge(into: &mut Option<Self>, other: Option<Self>) {
        let (Some(a), Some(b)) = (into.as_ref(), other.as_ref()) else {
            *into = into.take().or(other);
            return;
        };
        let mut both = Self::spanning(least(a.min, b.min), greatest(a.max, b.max));
        both.count = a.count + b.count;
        let (gap, share) = (b.mean - a.mean, b.count as f64 / both.count as f64);
        both.mean = a.mean + gap * share;
        both.spread = a.spread + b.spread + gap * gap * share * a.count as f64;
        let first = both.min.bin(both.exponent);
        for part in [a, b] {
            let coarsening = (both.exponent - part.exponent).min(63);
            for (offset, count) in (0..).zip(part.histogram().counts) {
                let bin = (part.min.bin(part.exponent) + offset) >> coarsening;
                // A float too small to scale is in the bin of zero, whatever its sign.
                both.counts[(bin - first).max(0) as usize] += count;
            }
        }
        *into = Some(both);
    }
}

#[inline(always)]
fn least<T: PartialOrd>(a: T, b: T) -> T {
    if b < a { b } else { a }
}

#[inline(always)]
fn greatest<T: PartialOrd>(a: T, b: T) -> T {
    if b > a { b } else { a }
}

#[inline(always)]
fn fold<T: Copy, A: Copy>(values: &[T], start: A, step: impl Fn(A, T) -> A) -> [A; LANES] {
    let mut lanes = [start; LANES];
    let (groups, rest) = values.as_chunks::<LANES>();
    for group in groups {
        lanes = std::array::from_fn(|lane| step(lanes[lane], group[lane]));
    }
    lanes.iter_mut().zip(rest).for_each(|(lane, &value)| *lane = step(*lane, value));
    lanes
}

impl<T: Binned> Serialize for Summary<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("min", &self.min)?;
        map.serialize_entry("max", &self.max)?;
        // Further digits would depend on the order of summing.
        map.serialize_entry("mean", &(self.mean as f32))?;
        map.serialize_entry("deviation", &(self.deviation() as f32))?;
        map.serialize_entry("histogram", &self.histogram())?;
        map.end()
    }
}

#[cfg(test)]
mod tests {
    use std::fmt::Debug;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn assert_merges<T: Binned + Debug>(values: &[T], part_len: usize) {
        let (whole, mut merged) = (Summary::of(values).unwrap(), None);
        values.chunks(part_len).for_each(|part| Summary::merge(&mut merged, Summary::of(part)));
        let merged = merged.unwrap();
        assert_eq!(
            (merged.min, merged.max, merged.histogram()),
            (whole.min, whole.max, whole.histogram())
        );
        let tolerance = 1e-9 * whole.min.to_f64().abs().max(whole.max.to_f64().abs());
        assert!((merged.mean - whole.mean).abs() <= tolerance);
        assert!((merged.deviation() - whole.deviation()).abs() <= tolerance);
    }

    proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn bins_hold_what_they_say(floats in vec(-40.0..3.0_f32, 1..99)) {
            let summary = Summary::of(&floats).unwrap();
            let Histogram { start, width, counts } = summary.histogram();
            for (bin, &count) in counts.iter().enumerate() {
                let range = start + width * bin as f64..start + width * (bin + 1) as f64;
                let inside = floats.iter().filter(|&&float| range.contains(&float.into()));
                prop_assert_eq!(inside.count() as u64, count);
            }
        }

        #[test]
        fn parts_merge_into_the_whole(
            ints in vec((any::<i64>(), 0..64), 1..60),
            scale in -20..20,
            part_len in 1..9_usize,
        ) {
            let ints = Vec::from_iter(ints.iter().map(|(int, shift)| int >> shift));
            assert_merges(&ints, part_len);
            let floats = ints.iter().map(|&int| int as f32 * 10_f32.powi(scale));
            assert_merges(&Vec::from_iter(floats), part_len);
        }

        #[test]
        fn no_finite_float_is_lost(bits in vec(any::<u32>(), 1..9), tiny in any::<bool>()) {
            let floats = bits.iter().map(|bits| f32::from_bits(bits & if tiny { 0x80ff_ffff } else { !0 }));
            let mut merged = None;
            floats.clone().for_each(|float| Summary::merge(&mut merged, Summary::of(&[float])));
            let binned = merged.map_or(0, |merged| merged.histogram().counts.iter().sum());
            prop_assert_eq!(binned, floats.filter(|float| float.is_finite()).count() as u64);
        }
    }
}
