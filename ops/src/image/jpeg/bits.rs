//! The entropy-coded data of a scan, as bits.

use std::hint::{cold_path, select_unpredictable};

use super::huffman::{Code, END_OF_BLOCK, Table};
use super::pairs::{Pair, Pairs};
use super::{cut_short, damaged, require};
use crate::{Buffer, Result};

/// A scan's bytes with their escapes and markers taken out, so that reading need not look for any.
pub(super) struct Entropy {
    bytes: Buffer<u8>,
    /// Where each restart interval ends.
    ends: Vec<usize>,
}

impl Entropy {
    /// Takes a scan from the front of `rest`, and leaves the marker that ends it.
    pub(super) fn take(rest: &mut &[u8]) -> Result<Self> {
        let (mut bytes, mut ends) = (Buffer::with_capacity(rest.len() + 8), Vec::new());
        let mut copied = 0;
        for at in memchr::memchr_iter(0xff, rest) {
            let &marker = rest.get(at + 1).ok_or_else(cut_short)?;
            bytes.extend_from_slice(&rest[copied..at + usize::from(marker == 0)]);
            copied = at + if marker == 0xff { 1 } else { 2 };
            match marker {
                0 | 0xff => {}
                0xd0..=0xd7 => {
                    require(usize::from(marker % 8) == ends.len() % 8, "a restart marker is lost")?;
                    ends.push(bytes.len());
                }
                _ => {
                    ends.push(bytes.len());
                    bytes.extend([0; 8]);
                    *rest = &rest[at..];
                    return Ok(Self { bytes, ends });
                }
            }
        }
        Err(cut_short())
    }

    /// The bits of one restart interval.
    #[inline(always)]
    pub(super) fn interval(&self, index: usize) -> Result<Bits<'_>> {
        let &end = self.ends.get(index).ok_or_else(|| damaged("a scan ends early"))?;
        let next = index.checked_sub(1).map_or(0, |earlier| self.ends[earlier]);
        let mut bits = Bits { bytes: &self.bytes[..end + 8], next, word: 0, count: 0 };
        bits.refill();
        Ok(bits)
    }
}

/// A reader that never fails on the way: [`check`](Self::check) tells whether it went astray.
pub(super) struct Bits<'a> {
    /// Eight bytes longer than the data.
    bytes: &'a [u8],
    next: usize,
    /// The coming bits, from the top. Between calls, at least 25 are valid.
    word: u64,
    count: u32,
}

impl Bits<'_> {
    #[inline(always)]
    fn refill(&mut self) {
        if let Some(&bytes) = self.bytes.get(self.next..).and_then(<[u8]>::first_chunk) {
            self.word |= u64::from_be_bytes(bytes) >> self.count;
        } else {
            cold_path();
        }
        self.next += (63 - self.count as usize) / 8;
        self.count |= 56;
    }

    /// Takes `count` bits, of which there must be 1 to 31 since a refill.
    #[inline(always)]
    fn consume(&mut self, count: u32) -> u32 {
        let taken = self.word.wrapping_shr(count.wrapping_neg());
        self.word <<= count;
        self.count -= count;
        taken as u32
    }

    /// A number of up to 16 bits.
    #[inline(always)]
    pub(super) fn take(&mut self, count: u32) -> u32 {
        self.refill();
        if count == 0 { 0 } else { self.consume(count) }
    }

    /// The next code, and its coefficient.
    #[inline(always)]
    pub(super) fn decode(&mut self, table: &Table) -> (Code, i16) {
        // Looking first keeps the refill out of the chain that leads from code to code.
        let mut code = *table.short(self.word);
        self.refill();
        if code.bits == 0 {
            cold_path();
            code = table.long(self.word).unwrap_or_else(|| {
                self.spoil();
                Code { bits: 1, size: 0, zeros: 0, step: END_OF_BLOCK }
            });
        }
        let mask = u32::from(code.mask());
        let value = self.consume(code.bits.into()) & mask;
        // The lower half of the values stands for the negative ones.
        (code, select_unpredictable(value > mask / 2, value, value.wrapping_sub(mask)) as i16)
    }

    /// The codes that come next. They stay until [`take_pair`](Self::take_pair).
    #[inline(always)]
    pub(super) fn look<'p>(&self, pairs: &'p Pairs) -> &'p Pair {
        pairs.at(self.word)
    }

    /// The last coefficient of a known pair.
    #[inline(always)]
    pub(super) fn take_pair(&mut self, pair: &Pair) -> i16 {
        self.refill();
        pair.value(self.consume(pair.bits.into()))
    }

    /// Makes [`check`](Self::check) fail.
    #[inline(always)]
    pub(super) fn spoil(&mut self) {
        self.next = self.bytes.len() + 8;
    }

    #[inline(always)]
    pub(super) fn check(&self) -> Result<()> {
        let used = self.next - self.count as usize / 8;
        require(used + 8 <= self.bytes.len(), "a scan is invalid or ends early")
    }
}
