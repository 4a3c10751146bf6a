//! Scans that each add to every block. All coefficients down to the window's end are kept.

use std::ops::Range;

use super::bits::Bits;
use super::huffman::{END_OF_BLOCK, Table};
use super::idct::{Group, LANES};
use super::plane::Plane;
use super::scan::{Carried, Part, Scan, Visitor};
use super::segments::Frame;
use crate::Result;
use crate::simd::vectorized;

pub(super) struct Coefficients(Vec<Grid>);

/// The blocks of one component.
struct Grid {
    groups: Vec<Group>,
    /// For each block, a bit for each coefficient that is not zero.
    nonzero: Vec<u64>,
    groups_across: usize,
}

impl Coefficients {
    pub(super) fn new(frame: &Frame, planes: &[Plane]) -> Self {
        let grids = frame.components.iter().zip(planes).map(|(component, plane)| {
            let groups_across = (frame.units[1] * component.blocks[1]).div_ceil(LANES);
            let len = plane.rows.end * groups_across;
            Grid { groups: vec![Group::ZERO; len], nonzero: vec![0; len * LANES], groups_across }
        });
        Self(grids.collect())
    }

    pub(super) fn read(&mut self, frame: &Frame, scan: &Scan, planes: &[Plane]) -> Result<()> {
        // Reading a block depends on its earlier scans, so all must start at the same place.
        let rows = 0..scan.wanted_rows(frame, planes).end;
        let mut adding = Adding { scan, grids: &mut self.0 };
        vectorized(
            #[inline(always)]
            || scan.walk(frame, rows, &mut adding),
        )
    }

    pub(super) fn transform(self, planes: &mut [Plane]) {
        for (mut grid, plane) in self.0.into_iter().zip(planes) {
            for row in plane.rows.clone() {
                let first = row * grid.groups_across + plane.columns.start / LANES;
                plane.transform(row, &mut grid.groups[first..first + plane.groups()]);
            }
        }
    }
}

struct Adding<'a> {
    scan: &'a Scan,
    grids: &'a mut [Grid],
}

impl Visitor for Adding<'_> {
    #[inline(always)]
    fn block(&mut self, bits: &mut Bits<'_>, carried: &mut Carried, part: &Part, at: [usize; 2]) {
        let (scan, grid) = (self.scan, &mut self.grids[part.component]);
        let (group, lane) = (at[0] * grid.groups_across + at[1] / LANES, at[1] % LANES);
        let Some(table) = &part.ac else {
            let dc = &mut carried.dc[part.component];
            *dc = match &part.dc {
                Some(table) => dc.wrapping_add(bits.decode(table).1),
                None => bits.take(1) as i16,
            };
            // A unit may reach below the rows that are kept.
            if let Some(Group(group)) = grid.groups.get_mut(group) {
                group[0][lane] |= *dc << scan.shift;
            }
            return;
        };
        let mut block = Block {
            nonzero: &mut grid.nonzero[group * LANES + lane],
            group: &mut grid.groups[group],
            lane,
            shift: scan.shift,
        };
        if scan.is_refinement {
            block.refine(bits, table, &scan.band, &mut carried.empty_blocks);
        } else {
            block.start(bits, table, &scan.band, &mut carried.empty_blocks);
        }
    }
}

struct Block<'a> {
    group: &'a mut Group,
    lane: usize,
    nonzero: &'a mut u64,
    shift: u32,
}

impl Block<'_> {
    /// Reads the high bits of a band.
    #[inline(always)]
    fn start(&mut self, bits: &mut Bits<'_>, table: &Table, band: &Range<usize>, empty: &mut u32) {
        let mut index = band.start;
        while *empty == 0 && index < band.end {
            let (code, value) = bits.decode(table);
            if code.step == END_OF_BLOCK {
                *empty = (1 << code.zeros) + bits.take(code.zeros.into());
            } else {
                index += usize::from(code.step);
                if index > band.end {
                    return bits.spoil();
                }
                self.set(index - 1, value);
            }
        }
        *empty = empty.saturating_sub(1);
    }

    /// Reads one more bit of a band. Runs count only the coefficients that are still zero, and
    /// each other one that they pass has its bit after the code.
    #[inline(always)]
    fn refine(&mut self, bits: &mut Bits<'_>, table: &Table, band: &Range<usize>, empty: &mut u32) {
        let mut ahead = u64::MAX >> (64 - band.len()) << band.start;
        while *empty == 0 && ahead != 0 {
            let (code, value) = bits.decode(table);
            if code.step == END_OF_BLOCK {
                *empty = (1 << code.zeros) + bits.take(code.zeros.into());
                break;
            }
            let zeros = (0..code.zeros).fold(ahead & !*self.nonzero, |z, _| z & z.wrapping_sub(1));
            if zeros == 0 || code.size > 1 {
                return bits.spoil();
            }
            let passed = zeros ^ (zeros - 1);
            self.correct(bits, ahead & passed);
            self.set(zeros.trailing_zeros() as usize, value);
            ahead &= !passed;
        }
        self.correct(bits, ahead);
        *empty = empty.saturating_sub(1);
    }

    #[inline(always)]
    fn correct(&mut self, bits: &mut Bits<'_>, among: u64) {
        let mut left = among & *self.nonzero;
        while left != 0 {
            let value = &mut self.group.0[left.trailing_zeros() as usize][self.lane];
            *value = value.wrapping_add((value.signum() * bits.take(1) as i16) << self.shift);
            left &= left - 1;
        }
    }

    #[inline(always)]
    fn set(&mut self, index: usize, value: i16) {
        self.group.0[index][self.lane] = value << self.shift;
        *self.nonzero |= u64::from(value != 0) << index;
    }
}
