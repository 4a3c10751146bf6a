//! Reading everything that a record holds, with no spec.

use std::ops::Range;

use bytes::Bytes;
use feedrace_ops::{DType, Result, Values, ensure};
use foldhash::HashMap;

use super::list::{List, ListBuffers};
use super::recognise::{Payload, recognise};
use crate::Storable;
use crate::parse::{Stored, for_each_entry};
use crate::wire::malformed;

/// Unpacks one Example or SequenceExample after another, and allocates only for new keys.
///
/// ```
/// use feedrace_io::{List, Unpacker};
/// use feedrace::prelude::*;
///
/// let mut unpacker = Unpacker::default();
/// unpacker.unpack(&Example::new().with("label", 7).to_bytes())?;
/// let entry = unpacker.entries().next().unwrap();
/// assert_eq!(entry.name(), "label");
/// assert!(matches!(entry.list(), List::Ints([7])));
/// # Result::<()>::Ok(())
/// ```
#[derive(Debug, Default)]
pub struct Unpacker {
    /// The numbers of the keys of features, and of feature lists.
    numbers: [HashMap<Box<[u8]>, usize>; 2],
    keys: Vec<Key>,
    /// How many keys have a rank, and how many entries have been sorted without one since.
    ranked: (usize, usize),
    is_sequence: bool,
    entries: Vec<Found>,
    lists: Vec<(Option<DType>, Range<usize>)>,
    values: ListBuffers,
}

#[derive(Debug)]
struct Key {
    name: Box<str>,
    is_feature_list: bool,
    rank: usize,
    /// Where the key was among the entries when it was last seen.
    last_entry: usize,
}

#[derive(Debug)]
struct Found {
    key: usize,
    lists: Range<usize>,
}

impl Unpacker {
    /// Unpacks a record in place of the last one. Any other kind of payload is an error.
    pub fn unpack(&mut self, record: &Bytes) -> Result<()> {
        self.entries.clear();
        self.lists.clear();
        self.values.clear();
        self.is_sequence = recognise(record)? == Payload::SequenceExample;
        let mut outcome = Ok(());
        for_each_entry(record, |name, stored, is_feature_list| {
            if let Err(error) = self.add_entry(name, stored, is_feature_list) {
                outcome = Err(error);
            }
        })?;
        outcome
    }

    /// Whether the record has feature lists, even none. If not, it cannot be told from an Example.
    pub fn is_sequence(&self) -> bool {
        self.is_sequence
    }

    /// The record's features and then its feature lists, in stored order unless sorted.
    #[inline]
    pub fn entries(&self) -> impl ExactSizeIterator<Item = Unpacked<'_>> + Clone {
        self.entries.iter().map(move |found| Unpacked { unpacker: self, found })
    }

    /// Sorts the features, and the feature lists, by name.
    pub fn sort(&mut self) {
        let Self { keys, entries, ranked: (ranked, waited), .. } = self;
        let by_name = |keys: &[Key], a: usize, b: usize| {
            (keys[a].is_feature_list, &keys[a].name).cmp(&(keys[b].is_feature_list, &keys[b].name))
        };
        if *ranked == keys.len() {
            return entries.sort_unstable_by_key(|found| keys[found.key].rank);
        }
        entries.sort_unstable_by(|a, b| by_name(keys, a.key, b.key));
        // Ranks are much faster to sort by, but must not be made anew for every new key.
        *waited += entries.len();
        if *waited >= keys.len() {
            let mut order = Vec::from_iter(0..keys.len());
            order.sort_unstable_by(|&a, &b| by_name(keys, a, b));
            order.into_iter().enumerate().for_each(|(rank, key)| keys[key].rank = rank);
            (*ranked, *waited) = (keys.len(), 0);
        }
    }

    #[inline(always)]
    fn add_entry(&mut self, name: &[u8], stored: Stored<'_>, is_feature_list: bool) -> Result<()> {
        let key = match self.numbers[usize::from(is_feature_list)].get(name) {
            Some(&key) => key,
            None => self.add_key(name, is_feature_list)?,
        };
        let first = self.lists.len();
        let added = match is_feature_list {
            true => stored.for_each_step(|step| self.add_list(step)).map(drop),
            false => self.add_list(stored),
        };
        added.map_err(|error| error.in_feature(&self.keys[key].name))?;

        let found = Found { key, lists: first..self.lists.len() };
        let last_entry = &mut self.keys[key].last_entry;
        match self.entries.get_mut(*last_entry) {
            // In protobuf, the last entry for a key wins.
            Some(earlier) if earlier.key == key => *earlier = found,
            _ => {
                *last_entry = self.entries.len();
                self.entries.push(found);
            }
        }
        Ok(())
    }

    #[cold]
    fn add_key(&mut self, name: &[u8], is_feature_list: bool) -> Result<usize> {
        let text = str::from_utf8(name).map_err(|_| malformed("a key is not UTF-8"))?;
        let key = self.keys.len();
        ensure!(key < MAX_KEYS, Limit, "the records have over {MAX_KEYS} different keys");
        self.keys.push(Key { name: text.into(), is_feature_list, rank: 0, last_entry: usize::MAX });
        self.numbers[usize::from(is_feature_list)].insert(name.into(), key);
        Ok(key)
    }

    #[inline(always)]
    fn add_list(&mut self, stored: Stored<'_>) -> Result<()> {
        let dtype = stored.unchecked_dtype()?;
        let range = match dtype {
            None => 0..0,
            Some(DType::Int64) => append::<i64>(stored, &mut self.values.ints)?,
            Some(DType::Float32) => append::<f32>(stored, &mut self.values.floats)?,
            Some(_) => append::<Bytes>(stored, &mut self.values.strings)?,
        };
        self.lists.push((dtype, range));
        Ok(())
    }
}

/// The most different keys that records may have, where they are read with no spec.
pub const MAX_KEYS: usize = 100_000;

#[inline(always)]
fn append<T: Storable>(stored: Stored<'_>, values: &mut T::Values) -> Result<Range<usize>> {
    let start = values.len();
    if !T::append_scalar(stored, values) {
        stored.append::<T>(values)?;
    }
    Ok(start..values.len())
}

/// A feature or a feature list in an [`Unpacker`].
#[derive(Clone, Copy, Debug)]
pub struct Unpacked<'a> {
    unpacker: &'a Unpacker,
    found: &'a Found,
}

impl<'a> Unpacked<'a> {
    /// A number for the key, counted from zero as the unpacker meets new ones.
    #[inline]
    pub fn number(self) -> usize {
        self.found.key
    }

    /// The key.
    #[inline]
    pub fn name(self) -> &'a str {
        &self.unpacker.keys[self.found.key].name
    }

    /// Whether this is a feature list.
    #[inline]
    pub fn is_feature_list(self) -> bool {
        self.unpacker.keys[self.found.key].is_feature_list
    }

    /// The steps of a feature list, or the one list of a feature.
    #[inline]
    pub fn lists(self) -> impl ExactSizeIterator<Item = List<'a>> + Clone {
        let Unpacker { lists, values, .. } = self.unpacker;
        let slice = |(dtype, range): &(_, Range<usize>)| values.slice(*dtype, range.clone());
        lists[self.found.lists.clone()].iter().map(slice)
    }

    /// The list of a feature, or the first step of a feature list.
    #[inline]
    pub fn list(self) -> List<'a> {
        self.lists().next().unwrap_or(List::None)
    }
}
