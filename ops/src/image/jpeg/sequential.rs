//! Scans that hold whole blocks. Each row of them is transformed as soon as it has been read.

use std::hint::cold_path;
use std::ops::Range;

use super::bits::Bits;
use super::huffman::{END_OF_BLOCK, Table};
use super::idct::{Group, LANES};
use super::plane::Plane;
use super::scan::{Carried, Part, Scan, Visitor};
use super::segments::Frame;
use crate::Result;
use crate::simd::vectorized;

pub(super) fn read(frame: &Frame, scan: &Scan, planes: &mut [Plane]) -> Result<()> {
    let rows = scan.wanted_rows(frame, planes);
    let mut strips: [Strip; 4] = Default::default();
    for part in &scan.parts {
        let ([down, _], plane) = (scan.blocks(frame, part), &planes[part.component]);
        strips[part.component] = Strip {
            groups: vec![Group::ZERO; down * plane.groups()],
            rows: plane.rows.clone(),
            columns: plane.columns.clone(),
            groups_across: plane.groups(),
            top: plane.rows.start / down * down,
        };
    }
    let mut strips = Strips { strips, planes };
    // For the shifts by a variable count that come with wider vectors.
    vectorized(
        #[inline(always)]
        || scan.walk(frame, rows, &mut strips),
    )
}

/// The wanted blocks of one component, in one row of units.
#[derive(Default)]
struct Strip {
    groups: Vec<Group>,
    rows: Range<usize>,
    columns: Range<usize>,
    groups_across: usize,
    top: usize,
}

struct Strips<'a> {
    strips: [Strip; 4],
    planes: &'a mut [Plane],
}

impl Visitor for Strips<'_> {
    #[inline(always)]
    fn block(&mut self, bits: &mut Bits<'_>, carried: &mut Carried, part: &Part, at: [usize; 2]) {
        let (Some(dc_table), Some(ac_table)) = (&part.dc, &part.ac) else { return bits.spoil() };
        let (strip, dc) = (&mut self.strips[part.component], &mut carried.dc[part.component]);
        *dc = dc.wrapping_add(bits.decode(dc_table).1);

        let [row, column] = at;
        if strip.columns.contains(&column) && strip.rows.contains(&row) {
            let (row, column) = (row - strip.top, column - strip.columns.start);
            let Group(group) = &mut strip.groups[row * strip.groups_across + column / LANES];
            group[0][column % LANES] = *dc;
            read_ac(bits, ac_table, |index, value| group[index][column % LANES] = value);
        } else {
            read_ac(bits, ac_table, |_, _| {});
        }
    }

    fn rows_done(&mut self, component: usize, rows: Range<usize>) {
        let strip = &mut self.strips[component];
        for row in rows.clone().filter(|row| strip.rows.contains(row)) {
            let groups = &mut strip.groups[(row - strip.top) * strip.groups_across..];
            self.planes[component].transform(row, &mut groups[..strip.groups_across]);
        }
        strip.top = strip.top.max(rows.end);
    }
}

#[inline(always)]
fn read_ac(bits: &mut Bits<'_>, table: &Table, mut store: impl FnMut(usize, i16)) {
    let (mut index, pairs) = (0, table.pairs());
    loop {
        let pair = bits.look(pairs);
        let first = index + usize::from(pair.first_step);
        let (step, value) = if first < 63 {
            let (pair, value) = (*pair, bits.take_pair(pair));
            store(first, pair.first_value.into());
            (pair.step, value)
        } else {
            // The code is long, or the block may end between the two.
            cold_path();
            let (code, value) = bits.decode(table);
            (code.step, value)
        };
        index += usize::from(step);
        if index >= 63 {
            // The end of a block stores a zero in the last place, which saves a branch.
            store(63, value);
            break;
        }
        store(index, value);
    }
    if (64..END_OF_BLOCK.into()).contains(&index) {
        bits.spoil();
    }
}
