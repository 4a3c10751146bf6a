//! Which part of each file a rank reads.
//!
//! The files are laid end to end, and each rank takes an equal stretch: of their records if those
//! have been counted, and otherwise of their bytes. So a rank shares at most two files with others.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use feedrace_io::{Address, Entry};

use super::census::Census;
use super::{Rank, Share};
use crate::sources::{Listing, Size};

#[derive(Clone, Debug)]
pub(crate) enum Part {
    Whole,
    Nothing,
    /// This stretch of the file, if it were `of` long.
    Fraction {
        stretch: Range<u64>,
        of: u64,
    },
    /// These records, which come at or after `start`.
    Records {
        numbers: Range<u64>,
        start: Address,
    },
}

#[derive(Debug)]
pub(crate) struct Layout {
    listing: Arc<Listing>,
    rank: Rank,
    census: Option<Arc<Census>>,
    /// That of an enclosing interleave, which sees more files and so divides them better.
    outer: Option<Arc<Self>>,
    parts: OnceLock<HashMap<PathBuf, Part>>,
}

impl Layout {
    pub(super) fn new(listing: Arc<Listing>, share: &Share) -> Self {
        let Share { rank, census, layout: outer, .. } = share.clone();
        Self { listing, rank, census, outer, parts: OnceLock::new() }
    }

    /// This rank's part of a file, if it is listed. The first call looks at every file.
    pub(crate) fn part(&self, path: &Path) -> Option<Part> {
        let own = || self.parts.get_or_init(|| self.divide()).get(path).cloned();
        self.outer.as_ref().and_then(|outer| outer.part(path)).or_else(own)
    }

    fn divide(&self) -> HashMap<PathBuf, Part> {
        let Rank { index, count } = self.rank;
        let entries: Vec<_> = self.listing.entries().into_iter().flatten().collect();
        // A count may have seen none of these files, as it sees only one side of a `zip`.
        let census = self.census.as_deref().filter(|census| {
            entries.iter().any(|entry| !census.records_in(&entry.path).is_empty())
        });
        let lengths = lengths(&entries, census);
        let total: u64 = lengths.iter().flatten().sum();
        let border =
            |index: u64| (u128::from(total) * u128::from(index) / u128::from(count)) as u64;
        let (mut passed, mut parts) = (0, HashMap::new());
        for (number, (Entry { path, .. }, length)) in (0..).zip(entries.into_iter().zip(lengths)) {
            let within = |index| border(index).saturating_sub(passed).min(length.unwrap_or(0));
            let stretch = within(index)..within(index + 1);
            let part = match length {
                None => Part::Fraction { stretch: index..index + 1, of: count },
                // One rank must still report it if it is missing.
                Some(0) if number % count == index => Part::Whole,
                Some(_) if stretch.is_empty() => Part::Nothing,
                Some(length) if stretch == (0..length) => Part::Whole,
                Some(length) => partial(&path, stretch, length, census),
            };
            passed += length.unwrap_or(0);
            parts.insert(path, part);
        }
        parts
    }
}

/// In records or in bytes. A pipe has none, nor has a file that is listed twice: it has one part for
/// both places, and so cannot lie in either.
fn lengths(entries: &[Entry], census: Option<&Census>) -> Vec<Option<u64>> {
    let mut mentions = HashMap::<&Path, usize>::new();
    entries.iter().for_each(|entry| *mentions.entry(&entry.path).or_default() += 1);
    let length = |entry: &Entry| match (Size::of(entry), census) {
        (Size::Pipe, _) => None,
        _ if mentions[&*entry.path] > 1 => None,
        (_, Some(census)) => Some(census.records_in(&entry.path)).map(|seen| seen.end - seen.start),
        (Size::Missing, None) => Some(0),
        (Size::Bytes(size), None) => Some(size),
    };
    entries.iter().map(length).collect()
}

fn partial(path: &Path, stretch: Range<u64>, length: u64, census: Option<&Census>) -> Part {
    let Some(census) = census else { return Part::Fraction { stretch, of: length } };
    // A filter may have hidden the first or the last records from the count.
    let number = |place| match place {
        0 => 0,
        _ if place == length => u64::MAX,
        _ => census.records_in(path).start + place,
    };
    let numbers = number(stretch.start)..number(stretch.end);
    Part::Records { start: census.mark_before(path, numbers.start), numbers }
}
