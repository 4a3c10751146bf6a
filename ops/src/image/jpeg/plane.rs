//! The samples of one component, around a window.

use std::ops::Range;

use super::idct::{self, Group, LANES, Multipliers};
use super::segments::Component;
use crate::Buffer;
use crate::image::Window;

/// Rows are worked on in whole multiples of this, so that no loop ends in single samples.
pub(super) const STRIDE: usize = 32;

pub(super) struct Plane {
    pub(super) component: Component,
    /// The blocks that are wanted.
    pub(super) rows: Range<usize>,
    pub(super) columns: Range<usize>,
    multipliers: Option<Multipliers>,
    samples: Buffer<u8>,
}

impl Plane {
    /// With no `window`, no block is wanted. `is_aligned` makes the first column start a group.
    pub(super) fn new(component: &Component, window: Option<Window>, is_aligned: bool) -> Self {
        let blocks = |axis: usize, pixels: Range<usize>| {
            let (scale, size) = (component.scale[axis], component.size[axis]);
            // Doubling blends each sample with its neighbours.
            let margin = usize::from(scale == 2);
            let end = size.min(pixels.end.div_ceil(scale) + margin);
            (pixels.start / scale).saturating_sub(margin) / 8..end.div_ceil(8)
        };
        let (rows, mut columns) =
            window.map(|w| (blocks(0, w.rows()), blocks(1, w.columns()))).unwrap_or_default();
        if is_aligned {
            columns.start -= columns.start % LANES;
        }
        let samples =
            Buffer::stale(rows.len() * columns.len().next_multiple_of(LANES) * 64 + 2 * STRIDE);
        Self { component: *component, rows, columns, multipliers: None, samples }
    }

    /// The groups of blocks in a row.
    pub(super) fn groups(&self) -> usize {
        self.columns.len().div_ceil(LANES)
    }

    /// Notes the quantization table that is in force at the component's first scan.
    pub(super) fn begin(&mut self, quantizer: &[u16; 64]) {
        self.multipliers.get_or_insert_with(|| Multipliers::new(quantizer));
    }

    pub(super) fn has_begun(&self) -> bool {
        self.multipliers.is_some()
    }

    /// Turns one row of blocks into samples, and leaves `groups` zero.
    pub(super) fn transform(&mut self, row: usize, groups: &mut [Group]) {
        let len = self.groups() * LANES * 64;
        let samples = &mut self.samples[(row - self.rows.start) * len..][..len];
        idct::transform(groups, self.multipliers.as_ref().expect("a scan has begun"), samples);
    }

    /// `len` samples from a place in the component, and what follows them up to a whole stride.
    #[inline(always)]
    pub(super) fn samples(&self, [row, column]: [usize; 2], len: usize) -> &[u8] {
        let (row, column) = (row - 8 * self.rows.start, column - 8 * self.columns.start);
        &self.samples[row * self.groups() * LANES * 8 + column..][..len.next_multiple_of(STRIDE)]
    }
}
