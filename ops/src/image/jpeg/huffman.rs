//! Huffman tables.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use super::pairs::Pairs;
use super::require;
use crate::Result;

const FAULT: &str = "a Huffman table is invalid";
/// Codes of up to this many bits take one look.
const FAST_BITS: u32 = 10;
/// Images of one source mostly have the same four tables, which cost as much as a small image.
const REMEMBERED: usize = 8;
/// The step of a code that ends its block: more than any run can reach.
pub(super) const END_OF_BLOCK: u8 = 128;

/// Whether a table codes the first coefficient of each block, or the others.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Class {
    Dc,
    Ac,
}

/// What a code means: some zeros, and then a coefficient whose bits follow the code.
#[derive(Clone, Copy, Default)]
#[repr(align(4))]
pub(super) struct Code {
    /// The bits of the code and the coefficient together, or zero for no code.
    pub(super) bits: u8,
    /// The bits of the coefficient.
    pub(super) size: u8,
    pub(super) zeros: u8,
    /// How far this moves along a block.
    pub(super) step: u8,
}

impl Code {
    fn new(length: u32, symbol: u8) -> Self {
        let (zeros, size) = (symbol >> 4, symbol & 15);
        let step = if size == 0 && zeros < 15 { END_OF_BLOCK } else { zeros + 1 };
        Self { bits: length as u8 + size, size, zeros, step }
    }

    /// The bits of the coefficient, among those of both.
    #[inline(always)]
    pub(super) fn mask(self) -> u16 {
        (1 << self.size) - 1
    }
}

pub(super) struct Table {
    fast: [Code; 1 << FAST_BITS],
    /// For each length, where its codes end if all are padded to 16 bits, and the symbols so far.
    ends: [(u32, u32); 16],
    counts: [u8; 16],
    symbols: [u8; 256],
    pairs: OnceCell<Box<Pairs>>,
}

impl Table {
    /// `counts` has the number of codes of each length, and adds up to the number of `symbols`.
    pub(super) fn new(class: Class, counts: &[u8; 16], symbols: &[u8]) -> Result<Rc<Self>> {
        thread_local!(static RECENT: RefCell<Vec<Rc<Table>>> = const { RefCell::new(Vec::new()) });
        let are_sizes = || symbols.iter().all(|&symbol| symbol < 16);
        require(symbols.len() <= 256 && (class == Class::Ac || are_sizes()), FAULT)?;
        RECENT.with_borrow_mut(|recent| {
            let is_same =
                |table: &Rc<Self>| table.counts == *counts && table.symbols.starts_with(symbols);
            let table = match recent.iter().position(is_same) {
                Some(index) => recent.remove(index),
                None => Self::build(counts, symbols)?,
            };
            recent.truncate(REMEMBERED - 1);
            recent.insert(0, table.clone());
            Ok(table)
        })
    }

    fn build(counts: &[u8; 16], symbols: &[u8]) -> Result<Rc<Self>> {
        let mut table = Self {
            fast: [Code::default(); _],
            ends: [(0, 0); _],
            counts: *counts,
            symbols: [0; _],
            pairs: OnceCell::new(),
        };
        table.symbols[..symbols.len()].copy_from_slice(symbols);

        let (mut start, mut used) = (0, 0);
        for (length, &count) in (1..).zip(counts) {
            let end = start + (u32::from(count) << (16 - length));
            require(end <= 1 << 16, FAULT)?;
            if length <= FAST_BITS {
                let [start, end] = [start, end].map(|code| code as usize >> (16 - FAST_BITS));
                let shares = table.fast[start..end].chunks_exact_mut(1 << (FAST_BITS - length));
                for (share, &symbol) in shares.zip(&symbols[used as usize..]) {
                    share.fill(Code::new(length, symbol));
                }
            }
            (start, used) = (end, used + u32::from(count));
            table.ends[length as usize - 1] = (end, used);
        }
        Ok(Rc::new(table))
    }

    /// The table of the standard's annex K for brightness (0) or colour (1).
    pub(super) fn usual(class: Class, index: usize) -> Result<Rc<Self>> {
        const DC_COUNTS: [[u8; 16]; 2] = [
            [0, 1, 5, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0],
            [0, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0],
        ];
        const AC_COUNTS: [[u8; 16]; 2] = [
            [0, 2, 1, 3, 3, 2, 4, 3, 5, 5, 4, 4, 0, 0, 1, 125],
            [0, 2, 1, 2, 4, 4, 3, 4, 7, 5, 4, 4, 0, 1, 2, 119],
        ];
        /// The symbols whose codes have under 16 bits. The others follow in rising order.
        const AC_FREQUENT: [&[u8]; 2] = [
            b"\x01\x02\x03\x00\x04\x11\x05\x12\x21\x31\x41\x06\x13\x51\x61\x07\x22\x71\x14\x32\x81\
              \x91\xa1\x08\x23\x42\xb1\xc1\x15\x52\xd1\xf0\x24\x33\x62\x72\x82",
            b"\x00\x01\x02\x03\x11\x04\x05\x21\x31\x06\x12\x41\x51\x07\x61\x71\x13\x22\x32\x81\x08\
              \x14\x42\x91\xa1\xb1\xc1\x09\x23\x33\x52\xf0\x15\x62\x72\xd1\x0a\x16\x24\x34\xe1\x25\
              \xf1",
        ];
        if class == Class::Dc {
            return Self::new(class, &DC_COUNTS[index], &Vec::from_iter(0..12));
        }
        let frequent = AC_FREQUENT[index];
        let is_rare = |symbol: &u8| matches!(symbol & 15, 1..=10) && !frequent.contains(symbol);
        let symbols = frequent.iter().copied().chain((0..=255).filter(is_rare));
        Self::new(class, &AC_COUNTS[index], &Vec::from_iter(symbols))
    }

    #[inline]
    pub(super) fn pairs(&self) -> &Pairs {
        self.pairs.get_or_init(|| Pairs::new(self))
    }

    /// The code at the top of `bits`, if it is a short one.
    #[inline(always)]
    pub(super) fn short(&self, bits: u64) -> &Code {
        &self.fast[(bits >> (64 - FAST_BITS)) as usize]
    }

    /// The code at the top of `bits`, if there is one.
    #[inline(always)]
    pub(super) fn long(&self, bits: u64) -> Option<Code> {
        let top = (bits >> 48) as u32;
        let length = (FAST_BITS + 1..17).find(|&length| top < self.ends[length as usize - 1].0)?;
        let (end, used) = self.ends[length as usize - 1];
        let from_last = (end - 1 - top) >> (16 - length);
        Some(Code::new(length, self.symbols[(used - 1 - from_last) as usize % 256]))
    }
}
