//! A table that decodes two AC codes with one look.
//!
//! Each look must wait for the one before, and that chain is most of the time that a JPEG takes.

use super::huffman::{END_OF_BLOCK, Table};

const BITS: u32 = 11;

/// A code, and the one before it if that fits in the same look along with its coefficient.
#[derive(Clone, Copy)]
#[repr(align(8))]
pub(super) struct Pair {
    /// The bits of both codes and both coefficients.
    pub(super) bits: u8,
    /// How far both move along a block.
    pub(super) step: u8,
    /// How far the first moves. Without one, a zero goes in the next place, which does no harm.
    pub(super) first_step: u8,
    pub(super) first_value: i8,
    /// The bits of the last coefficient, and what its sign takes off them.
    mask: u16,
    offset: u16,
}

impl Pair {
    /// Stands for a code that is too long. Its first step leaves any block.
    const UNKNOWN: Self =
        Self { bits: 0, step: 0, first_step: END_OF_BLOCK, first_value: 0, mask: 0, offset: 0 };

    /// The code at the top of `bits`, and how many it takes to know it and its sign.
    fn lone(table: &Table, bits: u64) -> Option<(Self, u32)> {
        let short = Some(*table.short(bits)).filter(|code| code.bits > 0);
        let code = short.or_else(|| table.long(bits))?;
        let (length, mask) = (u32::from(code.bits - code.size), code.mask());
        let offset = if bits << length >> 63 == 0 { mask } else { 0 };
        let lone =
            Self { bits: code.bits, step: code.step, first_step: 1, first_value: 0, mask, offset };
        Some((lone, length + u32::from(mask > 0))).filter(|&(_, needed)| needed <= BITS)
    }

    /// The last coefficient, from the bits that end with it.
    #[inline(always)]
    pub(super) fn value(&self, bits: u32) -> i16 {
        (bits as u16 & self.mask).wrapping_sub(self.offset) as i16
    }
}

pub(super) struct Pairs([Pair; 1 << BITS]);

impl Pairs {
    pub(super) fn new(table: &Table) -> Box<Self> {
        let lones: [_; 1 << BITS] =
            std::array::from_fn(|look| Pair::lone(table, (look as u64) << (64 - BITS)));
        let pair = |look: usize, first: Pair| {
            let left = BITS.checked_sub(first.bits.into()).filter(|_| first.step < END_OF_BLOCK)?;
            let (last, needed) = lones[(look << first.bits) % (1 << BITS)]?;
            (needed <= left).then_some(Pair {
                bits: first.bits + last.bits,
                step: first.step + last.step,
                first_step: first.step,
                first_value: first.value((look >> left) as u32).try_into().ok()?,
                ..last
            })
        };
        Box::new(Self(std::array::from_fn(|look| match lones[look] {
            Some((first, _)) => pair(look, first).unwrap_or(first),
            None => Pair::UNKNOWN,
        })))
    }

    /// The pair at the top of `bits`.
    #[inline(always)]
    pub(super) fn at(&self, bits: u64) -> &Pair {
        &self.0[(bits >> (64 - BITS)) as usize]
    }
}
