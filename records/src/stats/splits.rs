//! Finding the features that are the row splits of others in every record.

use std::mem::take;

use feedrace_io::{List, Unpacker};

use super::FeatureStats;

/// Keeps the work on a record with very many keys of one length from growing with their cube.
const MOST_DIVIDED: usize = 64;

/// A key that some row splits may divide.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Divided {
    pub(super) name: String,
    /// Whether the key holds splits itself, of which there is one more than it has rows.
    pub(super) is_splits: bool,
}

/// What is known of one key as row splits.
#[derive(Clone, Debug, Default)]
pub(super) struct Splits {
    /// The keys that had as many items as the last split says, in every record in which it is not
    /// zero. `None` until there is such a record.
    divided: Option<Vec<Divided>>,
    /// The sum of the last splits.
    items: u64,
    /// The number of records in which it has any splits.
    lists: u64,
}

impl Splits {
    pub(super) fn merge(&mut self, other: Self) {
        self.items = self.items.saturating_add(other.items);
        self.lists += other.lists;
        match (&mut self.divided, other.divided) {
            (Some(divided), Some(also)) => divided.retain(|key| also.contains(key)),
            (divided, also) => *divided = divided.take().or(also),
        }
    }

    /// The keys that these splits divide in every record, given the statistics of all.
    pub(super) fn divided<'a>(
        &'a self,
        stats_of: impl Fn(&str) -> &'a FeatureStats,
    ) -> impl Iterator<Item = &'a Divided> {
        // The totals agree only if a key has no items where the splits end at zero or are absent.
        self.divided.iter().flatten().filter(move |key| {
            let stats = stats_of(&key.name);
            match key.is_splits {
                true => stats.values.checked_sub(stats.splits.lists) == Some(self.items),
                false => stats.values == self.items,
            }
        })
    }

    fn add(&mut self, items: u64, own_name: &str, record: &Unpacker) {
        self.lists += 1;
        self.items = self.items.saturating_add(items);
        if items == 0 {
            return;
        }
        let others = record.entries().filter(|other| !other.is_feature_list());
        let fitting = others.filter_map(|other| {
            let spare =
                (other.list().len() as u64).checked_sub(items).filter(|&spare| spare <= 1)?;
            (other.name() != own_name).then_some((other.name(), spare == 1))
        });
        match &mut self.divided {
            Some(divided) => divided.retain(|key| {
                fitting.clone().any(|found| found == (key.name.as_str(), key.is_splits))
            }),
            unknown => {
                let key = |(name, is_splits): (&str, _)| Divided { name: name.into(), is_splits };
                *unknown = Some(fitting.take(MOST_DIVIDED).map(key).collect());
            }
        }
    }

    fn is_ruled_out(&self) -> bool {
        self.divided.as_ref().is_some_and(Vec::is_empty)
    }
}

/// Follows every key through the records of one [`Unpacker`].
#[derive(Default)]
pub(super) struct SplitsFinder(Vec<Splits>);

impl SplitsFinder {
    #[inline]
    pub(super) fn add(&mut self, record: &Unpacker) {
        for entry in record.entries() {
            if entry.number() == self.0.len() {
                self.0.push(Splits::default());
            }
            let splits = &mut self.0[entry.number()];
            if splits.is_ruled_out() {
                continue;
            }
            match entry.list() {
                List::None | List::Ints([]) if !entry.is_feature_list() => {}
                List::Ints(ints @ [0, ..]) if !entry.is_feature_list() && ints.is_sorted() => {
                    splits.add(ints[ints.len() - 1] as u64, entry.name(), record);
                }
                _ => splits.divided = Some(Vec::new()),
            }
        }
    }

    pub(super) fn take(&mut self, number: usize) -> Splits {
        take(&mut self.0[number])
    }
}
