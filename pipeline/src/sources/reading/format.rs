//! The kinds of file that are read in blocks, and which of their records a rank keeps.

use std::io::{self, Read, Seek};
use std::ops::Range;

use feedrace_io::{Compression, Decoder, line_boundary, record_boundary};

use crate::ranks::Part;

#[derive(Clone, Copy)]
pub(crate) enum Format {
    /// With no compression, the content tells it.
    Records(Option<Compression>),
    Lines {
        header: u64,
    },
}

impl Format {
    pub(super) fn forced_compression(self) -> Option<Compression> {
        if let Self::Records(compression) = self { compression } else { None }
    }

    pub(super) fn detect(self, head: &[u8]) -> Compression {
        match self {
            Self::Records(_) => Compression::detect(head),
            Self::Lines { .. } => Compression::detect_in_text(head),
        }
    }

    pub(super) fn framing(self, decoder: Decoder) -> Decoder {
        if let Self::Lines { .. } = self { decoder.of_lines() } else { decoder }
    }

    /// Where the first record starts, from this fraction of a plain file on.
    pub(super) fn boundary(
        self,
        file: impl Read + Seek,
        size: u64,
        (point, of): (u64, u64),
    ) -> io::Result<u64> {
        let offset = (u128::from(size) * u128::from(point) / u128::from(of)) as u64;
        match self {
            Self::Records(_) => record_boundary(file, offset, size),
            Self::Lines { header } => line_boundary(file, offset, header),
        }
    }

    /// The records of `part`, among those of a stream that has not been cut to it.
    pub(super) fn selection(self, part: &Part) -> Selection {
        let mut selection = Selection { numbers: 0..u64::MAX, fraction: None };
        match part {
            Part::Whole => {}
            Part::Nothing => selection.numbers.end = 0,
            Part::Fraction { stretch, of } => selection.fraction = Some((stretch.clone(), *of)),
            Part::Records { numbers, .. } => selection.numbers = numbers.clone(),
        }
        if let Self::Lines { header } = self {
            selection.numbers.start = selection.numbers.start.max(header);
        }
        selection
    }
}

pub(super) struct Selection {
    pub(super) numbers: Range<u64>,
    fraction: Option<(Range<u64>, u64)>,
}

impl Selection {
    #[inline]
    pub(super) fn keeps(&self, record: u64) -> bool {
        // Multiples of the golden ratio spread evenly over any stretch, for any number of records.
        let point =
            |of| (u128::from(record.wrapping_mul(0x9e37_79b9_7f4a_7c15)) * u128::from(of)) >> 64;
        self.numbers.contains(&record)
            && self
                .fraction
                .as_ref()
                .is_none_or(|(stretch, of)| stretch.contains(&(point(*of) as u64)))
    }
}
