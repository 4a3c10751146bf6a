//! The dtype of each key, and from members to records.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use feedrace_io::ListBuffers;
use feedrace_ops::{Error, Result, ensure, error};
use foldhash::HashMap;

use super::walk::{Event, pieces, walk};
use crate::convert::reader::map_pieces;
use crate::convert::text::Text;
use crate::convert::typing::{Stated, Typing};
use crate::convert::values::{Kinds, read_list};
use crate::source::{Block, BlockBuilder, Listed};
use crate::stats::check_key_count;

/// About 2 MB of text.
const SAMPLED_PIECES: usize = 8;

/// The features, and the feature lists.
#[derive(Default)]
pub(in crate::convert) struct Keys([HashMap<Box<str>, Key>; 2]);

struct Key {
    number: usize,
    typing: Typing,
    /// What a sample has shown, if the rest of the input could show another dtype.
    sampled: Option<Kinds>,
    is_found: AtomicBool,
}

/// What has been seen under one key, and where numbers and strings first were.
#[derive(Default)]
struct Seen {
    kinds: Kinds,
    first_number: Option<Place>,
    first_string: Option<Place>,
}

type Place = (Arc<str>, u64);
type Sightings = [HashMap<Box<str>, Seen>; 2];

impl Keys {
    pub(in crate::convert) fn stated(stated: &Stated) -> Self {
        let mut keys = Self::default();
        for (key, is_feature_list) in stated.dtypes.keys() {
            keys.insert(key, *is_feature_list, stated.typing(key, *is_feature_list, None), None);
        }
        keys
    }

    pub(in crate::convert) fn infer(listed: &Listed, stated: &Stated) -> Result<Self> {
        Self::sighted(listed, stated, None)
    }

    /// Looks only at the start. Encoding then fails wherever [`infer`](Self::infer) would differ.
    pub(in crate::convert) fn guess(listed: &Listed, stated: &Stated) -> Result<Self> {
        Self::sighted(listed, stated, Some(SAMPLED_PIECES))
    }

    fn sighted(listed: &Listed, stated: &Stated, sample: Option<usize>) -> Result<Self> {
        let mut all = Sightings::default();
        let each = map_pieces(listed, pieces, |text| sight(&text))?;
        for sightings in each.take(sample.unwrap_or(usize::MAX)) {
            for ((all, seen), is_feature_list) in all.iter_mut().zip(sightings?).zip([false, true])
            {
                for (key, seen) in seen {
                    let all = all.entry(key.clone()).or_default();
                    all.merge(seen);
                    if let Some(conflict) =
                        all.conflict().filter(|_| stated.get(&key, is_feature_list).is_none())
                    {
                        return Err(conflict.in_feature(key));
                    }
                }
            }
            check_key_count(all[0].len() + all[1].len())?;
        }
        stated.check_named(all[0].keys().chain(all[1].keys()).map(|key| &**key))?;
        let mut keys = Self::default();
        for (seen, is_feature_list) in all.into_iter().zip([false, true]) {
            for (key, Seen { kinds, .. }) in seen {
                let typing = stated.typing(&key, is_feature_list, kinds.dtype());
                // Only a number can contradict strings, and reading refuses that anyway.
                let is_open = sample.is_some() && !typing.is_stated && !kinds.strings;
                keys.insert(&key, is_feature_list, typing, is_open.then_some(kinds));
            }
        }
        Ok(keys)
    }

    fn len(&self) -> usize {
        self.0[0].len() + self.0[1].len()
    }

    fn insert(&mut self, key: &str, is_feature_list: bool, typing: Typing, sampled: Option<Kinds>) {
        let entry = Key { number: self.len(), typing, sampled, is_found: false.into() };
        self.0[usize::from(is_feature_list)].insert(key.into(), entry);
    }

    /// Those that some encoded record had.
    pub(in crate::convert) fn found(&self) -> impl Iterator<Item = &str> + Clone {
        let all = self.0.iter().flatten();
        all.filter_map(|(name, key)| key.is_found.load(Relaxed).then_some(&**name))
    }

    pub(in crate::convert) fn encode(&self, text: &Text) -> Result<Block> {
        let (mut block, mut buffers) = (BlockBuilder::default(), ListBuffers::default());
        // For each key, the last record that had it.
        let (mut last_seen, mut record) = (vec![0_u32; self.len()], 1);
        walk(text, |line, event| {
            let member = match event {
                Event::Member(member) => member,
                Event::End { is_sequence } => {
                    if is_sequence {
                        block.packer.mark_sequence();
                    }
                    block.end_record(line);
                    record += 1;
                    return Ok(());
                }
            };
            let known = self.0[usize::from(member.is_feature_list)].get(member.key);
            let &Key { number, typing, sampled, ref is_found } = known.ok_or_else(|| {
                error!(
                    WrongType,
                    "the spec has no such key; add it there, or with --dtype KEY=DTYPE"
                )
            })?;
            let last = std::mem::replace(&mut last_seen[number], record);
            ensure!(last != record, Malformed, "the record has this key twice");
            if last == 0 {
                is_found.store(true, Relaxed);
            }
            member.for_each_list(|json| {
                if let Some(mut kinds) = sampled {
                    kinds.merge(Kinds::of(json)?);
                    ensure!(
                        kinds.dtype() == typing.dtype,
                        WrongType,
                        "the dtype was guessed wrong"
                    );
                }
                let list = read_list(json, typing, &mut buffers)?;
                match member.is_feature_list {
                    true => block.packer.step(list),
                    false => block.packer.feature(member.key, list),
                }
                Ok(())
            })?;
            if member.is_feature_list {
                block.packer.feature_list(member.key);
            }
            Ok(())
        })?;
        Ok(block.build(text.file.clone(), Error::at_line))
    }
}

fn sight(text: &Text) -> Result<Sightings> {
    let mut sightings = Sightings::default();
    walk(text, |line, event| {
        let Event::Member(member) = event else { return Ok(()) };
        let group = &mut sightings[usize::from(member.is_feature_list)];
        let seen = match group.get_mut(member.key) {
            Some(seen) => seen,
            None => group.entry(member.key.into()).or_default(),
        };
        member.for_each_list(|json| {
            let kinds = Kinds::of(json)?;
            seen.kinds.merge(kinds);
            let firsts = [
                (kinds.has_numbers(), &mut seen.first_number),
                (kinds.strings, &mut seen.first_string),
            ];
            for (_, first) in firsts.into_iter().filter(|&(is_found, _)| is_found) {
                first.get_or_insert_with(|| (text.file.clone(), line));
            }
            Ok(())
        })
    })?;
    Ok(sightings)
}

impl Seen {
    fn merge(&mut self, later: Self) {
        self.kinds.merge(later.kinds);
        self.first_number = self.first_number.take().or(later.first_number);
        self.first_string = self.first_string.take().or(later.first_string);
    }

    fn conflict(&self) -> Option<Error> {
        let mut firsts =
            [(self.first_number.as_ref()?, "number"), (self.first_string.as_ref()?, "string")];
        firsts.sort();
        let [((other_file, other_line), other), ((file, line), found)] = firsts;
        let elsewhere =
            if other_file == file { String::new() } else { format!(" of {other_file}") };
        let error =
            error!(WrongType, "here is a {found}, but line {other_line}{elsewhere} has a {other}");
        Some(error.in_file(file).at_line(*line))
    }
}
