//! Rows of a subsampled component, at the size of the image.

use super::plane::{Plane, STRIDE};
use crate::image::Window;

pub(super) struct Upsampler<'a> {
    plane: &'a Plane,
    window: Window,
    /// Four times a row of samples, blended with the row above or below.
    blended: Vec<u16>,
    row: Vec<u8>,
}

impl<'a> Upsampler<'a> {
    pub(super) fn new(plane: &'a Plane, window: Window) -> Self {
        let len = if plane.component.scale == [1, 1] { 0 } else { window.width + 4 * STRIDE };
        Self { plane, window, blended: vec![0; len], row: vec![0; len] }
    }

    /// The window's part of row `y`, and anything after it up to a whole stride.
    #[inline(always)]
    pub(super) fn row(&mut self, y: usize) -> &[u8] {
        let (plane, Window { left, width, .. }) = (self.plane, self.window);
        let ([down, across], [rows, columns]) = (plane.component.scale, plane.component.size);
        let near = y / down;
        let far = match (down, y % 2) {
            (2, 0) => near.saturating_sub(1),
            (2, _) => (near + 1).min(rows - 1),
            _ => near,
        };
        let mut start = 0;
        match [down, across] {
            [1, 1] => return plane.samples([y, left], width),
            [2, 1] => {
                let [near, far] = [near, far].map(|row| plane.samples([row, left], width));
                for ((out, &near), &far) in self.row.iter_mut().zip(near).zip(far) {
                    *out = ((blend(near.into(), far.into()) + 1 + y as u16 % 2) / 4) as u8;
                }
            }
            [1 | 2, 2] if columns > 2 => {
                self.double([near, far], if down == 2 { [8, 7] } else { [4, 8] });
                start = left % 2;
            }
            _ => {
                let samples = plane.samples([near, left / across], width.div_ceil(across) + 1);
                for (out, &sample) in self.row.chunks_exact_mut(across).zip(samples) {
                    out.fill(sample);
                }
                start = left % across;
            }
        }
        &self.row[start..][..width.next_multiple_of(STRIDE)]
    }

    /// Blends two rows and doubles their width. Even and odd pixels round differently.
    #[inline(always)]
    fn double(&mut self, rows: [usize; 2], [even_bias, odd_bias]: [u16; 2]) {
        let (columns, size) = (self.window.columns(), self.plane.component.size[1]);
        let (first, end) = (columns.start / 2, columns.end.div_ceil(2));
        // `blended` starts one column before `first`. Beyond the image, the edge is repeated.
        let known = first.saturating_sub(1)..size.min(end + 1);
        let near = self.plane.samples([rows[0], known.start], known.len());
        let far = self.plane.samples([rows[1], known.start], known.len());
        let blended = &mut self.blended[usize::from(first == 0)..];
        for ((out, &near), &far) in blended.iter_mut().zip(near).zip(far) {
            *out = blend(near.into(), far.into());
        }
        let (blended, len) = (&mut self.blended, end - first);
        if first == 0 {
            blended[0] = blended[1];
        }
        if end == size {
            blended[len + 1] = blended[len];
        }

        let pairs = &mut self.row.as_chunks_mut().0[..len.next_multiple_of(STRIDE)];
        let neighbours = blended.iter().zip(&blended[1..]).zip(&blended[2..]);
        for (pair, ((&before, &own), &after)) in pairs.iter_mut().zip(neighbours) {
            let (even, odd) = (blend(own, before) + even_bias, blend(own, after) + odd_bias);
            *pair = (even >> 4 | odd >> 4 << 8).to_le_bytes();
        }
    }
}

#[inline(always)]
fn blend(near: u16, far: u16) -> u16 {
    near.wrapping_mul(3).wrapping_add(far)
}
