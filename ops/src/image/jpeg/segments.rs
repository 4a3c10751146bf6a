//! The markers of a JPEG, and the headers and tables that follow them.

use std::rc::Rc;

use smallvec::SmallVec;

use super::bits::Entropy;
use super::huffman::{Class, Table};
use super::scan::{Part, Scan};
use super::{cut_short, damaged, require};
use crate::{Result, error};

const BASELINE: u8 = 0xc0;
const PROGRESSIVE: u8 = 0xc2;
const HUFFMAN_TABLES: u8 = 0xc4;
const END_OF_IMAGE: u8 = 0xd9;
const START_OF_SCAN: u8 = 0xda;
const QUANTIZERS: u8 = 0xdb;
const RESTART_INTERVAL: u8 = 0xdd;
const JFIF: u8 = 0xe0;
const ADOBE: u8 = 0xee;

/// The image's size and components. Every pair is vertical first.
pub(super) struct Frame {
    pub(super) size: [usize; 2],
    /// The size in units, each of which has some blocks of every component.
    pub(super) units: [usize; 2],
    pub(super) components: SmallVec<Component, 4>,
    pub(super) is_progressive: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Component {
    pub(super) id: u8,
    /// The blocks in one unit.
    pub(super) blocks: [usize; 2],
    /// The pixels that one sample covers.
    pub(super) scale: [usize; 2],
    /// The size in samples.
    pub(super) size: [usize; 2],
    pub(super) quantizer: usize,
}

/// What applications have said about the colours.
#[derive(Clone, Copy, Default)]
pub(super) struct Hints {
    pub(super) is_jfif: bool,
    pub(super) adobe_transform: Option<u8>,
}

/// Reads segments in order, and keeps the tables that they define.
pub(super) struct Segments<'a> {
    rest: &'a [u8],
    quantizers: [Option<[u16; 64]>; 4],
    tables: [[Option<Rc<Table>>; 4]; 2],
    restart_interval: usize,
    pub(super) hints: Hints,
}

impl<'a> Segments<'a> {
    pub(super) fn new(encoded: &'a [u8]) -> Self {
        let (quantizers, tables, hints) = Default::default();
        Self { rest: encoded, quantizers, tables, restart_interval: 0, hints }
    }

    /// Reads up to the frame's header.
    pub(super) fn frame(&mut self) -> Result<Frame> {
        let unsupported = |kind| Err(error!(BadImage, "{kind} JPEG is not supported"));
        match self.next_header()? {
            (marker @ BASELINE..=PROGRESSIVE, body) => read_frame(body, marker == PROGRESSIVE),
            (0xc3, _) => unsupported("lossless"),
            (0xc5..=0xc7, _) => unsupported("hierarchical"),
            (0xc9..=0xcf, _) => unsupported("arithmetic-coded"),
            _ => Err(damaged("it has no frame header")),
        }
    }

    /// Reads up to the end of the next scan, if there is one.
    pub(super) fn scan(&mut self, frame: &Frame) -> Result<Option<Scan>> {
        let body = match self.next_header()? {
            (START_OF_SCAN, body) => body,
            (END_OF_IMAGE, _) => return Ok(None),
            _ => return Err(damaged("it has a second frame header")),
        };
        let (selectors, [first, last, shifts]) = match *body {
            [count @ 1..=4, ref selectors @ .., first, last, shifts]
                if selectors.len() == 2 * usize::from(count) =>
            {
                (selectors, if frame.is_progressive { [first, last, shifts] } else { [0, 63, 0] })
            }
            _ => return Err(damaged("a scan header has the wrong length")),
        };
        let [earlier_shift, shift] = nibbles(shifts);
        let is_band = if first == 0 { last == 0 } else { first <= last && selectors.len() == 2 };
        let is_step = shift <= 13 && (earlier_shift == 0 || earlier_shift == shift + 1);
        require(!frame.is_progressive || is_band && last < 64 && is_step, "a scan is invalid")?;

        let mut parts = SmallVec::<Part, 4>::new();
        for &[id, tables] in selectors.as_chunks().0 {
            // Some cameras give all components one name.
            let is_free = |index| parts.iter().all(|part| part.component != index);
            let component = (0..frame.components.len())
                .find(|&index| frame.components[index].id == id && is_free(index))
                .ok_or_else(|| damaged("a scan names an unknown component"))?;
            let [dc, ac] = nibbles(tables);
            let dc = (first == 0 && earlier_shift == 0).then(|| self.table(Class::Dc, dc));
            let ac = (last > 0).then(|| self.table(Class::Ac, ac));
            parts.push(Part { component, dc: dc.transpose()?, ac: ac.transpose()? });
        }
        Ok(Some(Scan {
            parts,
            band: first.into()..usize::from(last) + 1,
            shift: shift as u32,
            is_refinement: earlier_shift > 0,
            restart_interval: self.restart_interval,
            entropy: Entropy::take(&mut self.rest)?,
        }))
    }

    /// A table of divisors, in zigzag order.
    pub(super) fn quantizer(&self, index: usize) -> Result<&[u16; 64]> {
        let table = self.quantizers.get(index).and_then(Option::as_ref);
        table.ok_or_else(|| damaged("a quantization table is missing"))
    }

    fn table(&mut self, class: Class, index: usize) -> Result<Rc<Table>> {
        match self.tables[class as usize].get_mut(index) {
            Some(Some(table)) => Ok(table.clone()),
            // Motion JPEG leaves out the tables that the standard suggests.
            Some(absent) if index < 2 => Ok(absent.insert(Table::usual(class, index)?).clone()),
            _ => Err(damaged("a Huffman table is missing")),
        }
    }

    /// Takes in tables and hints, up to the header of a frame or a scan, or the end.
    fn next_header(&mut self) -> Result<(u8, &'a [u8])> {
        loop {
            match self.next_segment()? {
                (HUFFMAN_TABLES, body) => self.define_tables(body)?,
                (QUANTIZERS, body) => self.define_quantizers(body)?,
                (RESTART_INTERVAL, &[high, low]) => self.restart_interval = word([high, low]),
                (JFIF, [b'J', b'F', b'I', b'F', 0, ..]) => self.hints.is_jfif = true,
                (ADOBE, body @ [b'A', b'd', b'o', b'b', b'e', ..]) => {
                    self.hints.adobe_transform = body.get(11).copied();
                }
                header @ (0xc0..=0xcf | START_OF_SCAN | END_OF_IMAGE, _) => return Ok(header),
                (0xdc | 0xe0..=0xef | 0xfe, _) => {}
                _ => return Err(damaged("it has an unknown or malformed segment")),
            }
        }
    }

    fn next_segment(&mut self) -> Result<(u8, &'a [u8])> {
        loop {
            match *self.rest {
                [0xff, END_OF_IMAGE, ..] => return Ok((END_OF_IMAGE, &[])),
                [0xff, marker @ (0x02..=0xcf | 0xda..=0xfe), high, low, ref rest @ ..] => {
                    let len = word([high, low]).saturating_sub(2);
                    let (body, rest) = rest.split_at_checked(len).ok_or_else(cut_short)?;
                    self.rest = rest;
                    return Ok((marker, body));
                }
                // Markers with no body, padding, and the stray bytes that many real files have.
                [_, ref rest @ ..] => self.rest = rest,
                [] => return Err(cut_short()),
            }
        }
    }

    fn define_tables(&mut self, mut body: &[u8]) -> Result<()> {
        while let Some((&name, rest)) = body.split_first() {
            let (class, index) = match nibbles(name) {
                [0, index @ 0..4] => (Class::Dc, index),
                [1, index @ 0..4] => (Class::Ac, index),
                _ => return Err(damaged("a Huffman table has an invalid name")),
            };
            let cut = || damaged("a Huffman table is incomplete");
            let (counts, rest) = rest.split_first_chunk::<16>().ok_or_else(cut)?;
            let len = counts.iter().map(|&count| usize::from(count)).sum();
            let (symbols, rest) = rest.split_at_checked(len).ok_or_else(cut)?;
            self.tables[class as usize][index] = Some(Table::new(class, counts, symbols)?);
            body = rest;
        }
        Ok(())
    }

    fn define_quantizers(&mut self, mut body: &[u8]) -> Result<()> {
        while let Some((&name, rest)) = body.split_first() {
            let [is_wide, index] = nibbles(name);
            let width = 1 + is_wide.min(1);
            let (Some((values, rest)), Some(slot)) =
                (rest.split_at_checked(64 * width), self.quantizers.get_mut(index))
            else {
                return Err(damaged("a quantization table is invalid"));
            };
            *slot = Some(std::array::from_fn(|at| match width {
                1 => values[at].into(),
                _ => u16::from_be_bytes([values[2 * at], values[2 * at + 1]]),
            }));
            body = rest;
        }
        Ok(())
    }
}

fn read_frame(body: &[u8], is_progressive: bool) -> Result<Frame> {
    let &[bits, h0, h1, w0, w1, count, ref listed @ ..] = body else {
        return Err(damaged("the frame header is incomplete"));
    };
    if bits != 8 || !matches!(count, 1 | 3 | 4) {
        return Err(error!(BadImage, "a JPEG of {count} {bits}-bit components is not supported"));
    }
    let size = [word([h0, h1]), word([w0, w1])];
    require(!size.contains(&0), "its height or width is zero")?;
    require(listed.len() == 3 * usize::from(count), "the frame header has the wrong length")?;

    let listed = listed.as_chunks::<3>().0;
    let blocks_of = |&[_, sampling, _]: &[u8; 3]| match nibbles(sampling) {
        _ if count == 1 => [1, 1],
        [across, down] => [down, across],
    };
    let most = [0, 1].map(|axis| listed.iter().fold(1, |most, c| blocks_of(c)[axis].max(most)));
    let component = |entry @ &[id, _, quantizer]: &[u8; 3]| {
        let blocks = blocks_of(entry);
        let divides = |axis: usize| most[axis] <= 4 && most[axis].is_multiple_of(blocks[axis]);
        require(divides(0) && divides(1), "its sampling factors are invalid")?;
        let scale = [0, 1].map(|axis| most[axis] / blocks[axis]);
        let size = [0, 1].map(|axis| size[axis].div_ceil(scale[axis]));
        Ok(Component { id, blocks, scale, size, quantizer: quantizer.into() })
    };
    let components = listed.iter().map(component).collect::<Result<_>>()?;
    let units = [0, 1].map(|axis| size[axis].div_ceil(8 * most[axis]));
    Ok(Frame { size, units, components, is_progressive })
}

fn word(bytes: [u8; 2]) -> usize {
    u16::from_be_bytes(bytes).into()
}

fn nibbles(byte: u8) -> [usize; 2] {
    [byte >> 4, byte & 15].map(usize::from)
}
