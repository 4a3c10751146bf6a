//! The order in which a scan visits blocks.

use std::ops::Range;
use std::rc::Rc;

use smallvec::SmallVec;

use super::bits::{Bits, Entropy};
use super::huffman::Table;
use super::plane::Plane;
use super::segments::Frame;
use crate::Result;

/// One pass over some components, with some bits of some of their coefficients.
pub(super) struct Scan {
    pub(super) parts: SmallVec<Part, 4>,
    pub(super) band: Range<usize>,
    /// The low bits that are left to later scans.
    pub(super) shift: u32,
    pub(super) is_refinement: bool,
    /// The units between restart markers, or zero if there are none.
    pub(super) restart_interval: usize,
    pub(super) entropy: Entropy,
}

/// A component of a scan, with the tables that it needs.
pub(super) struct Part {
    pub(super) component: usize,
    pub(super) dc: Option<Rc<Table>>,
    pub(super) ac: Option<Rc<Table>>,
}

/// What one block hands to the next, until a restart.
#[derive(Default)]
pub(super) struct Carried {
    /// The last DC coefficient of each component.
    pub(super) dc: [i16; 4],
    /// The coming blocks that have no new coefficients.
    pub(super) empty_blocks: u32,
}

/// What is done with the blocks of a scan.
pub(super) trait Visitor {
    fn block(&mut self, bits: &mut Bits<'_>, carried: &mut Carried, part: &Part, at: [usize; 2]);

    /// Follows the last block of these rows of a component.
    fn rows_done(&mut self, _component: usize, _rows: Range<usize>) {}
}

impl Scan {
    /// Whether this is where its components start.
    pub(super) fn has_first_bits(&self) -> bool {
        self.band.start == 0 && !self.is_refinement
    }

    /// The blocks of a part in one unit. A lone component comes block by block.
    pub(super) fn blocks(&self, frame: &Frame, part: &Part) -> [usize; 2] {
        if self.parts.len() == 1 { [1, 1] } else { frame.components[part.component].blocks }
    }

    /// The rows of units that have blocks for `planes`.
    pub(super) fn wanted_rows(&self, frame: &Frame, planes: &[Plane]) -> Range<usize> {
        let rows = self.parts.iter().map(|part| {
            let (rows, [down, _]) = (&planes[part.component].rows, self.blocks(frame, part));
            rows.start / down..rows.end.div_ceil(down)
        });
        let both = |a: Range<usize>, b: Range<usize>| a.start.min(b.start)..a.end.max(b.end);
        rows.filter(|rows| !rows.is_empty()).reduce(both).unwrap_or_default()
    }

    /// Visits every block in `rows` of units, and those before them since the last restart.
    #[inline(always)]
    pub(super) fn walk(
        &self,
        frame: &Frame,
        rows: Range<usize>,
        visitor: &mut impl Visitor,
    ) -> Result<()> {
        let width = match &self.parts[..] {
            [lone] => frame.components[lone.component].size[1].div_ceil(8),
            _ => frame.units[1],
        };
        let mut unit = SmallVec::<_, 10>::new();
        for part in &self.parts {
            let [down, across] = self.blocks(frame, part);
            unit.extend(
                (0..down * across).map(|n| (part, [down, across], [n / across, n % across])),
            );
        }
        let unit = unit.as_slice();
        let (start, end) = (rows.start * width, rows.end * width);
        let interval = if self.restart_interval == 0 { end.max(1) } else { self.restart_interval };

        for index in start / interval..end.div_ceil(interval) {
            let (mut bits, mut carried) = (self.entropy.interval(index)?, Carried::default());
            let units = index * interval..end.min((index + 1) * interval);
            let (mut row, mut column) = (units.start / width, units.start % width);
            for _ in units {
                for &(part, [down, across], [y, x]) in unit {
                    let at = [row * down + y, column * across + x];
                    visitor.block(&mut bits, &mut carried, part, at);
                }
                column += 1;
                if column == width {
                    bits.check()?;
                    for part in &self.parts {
                        let [down, _] = self.blocks(frame, part);
                        visitor.rows_done(part.component, row * down..(row + 1) * down);
                    }
                    (row, column) = (row + 1, 0);
                }
            }
            bits.check()?;
        }
        Ok(())
    }
}
