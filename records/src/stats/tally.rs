//! The statistics of one block. Values are gathered by key, and summed up many at a time.

use feedrace_io::{List, Unpacked};
use feedrace_ops::Result;

use super::splits::SplitsFinder;
use super::{FeatureStats, Stats, Summary};
use crate::source::Block;

/// A list this long is summed up where it lies.
const LONG_LIST: usize = 1024;

#[derive(Default)]
struct Tally {
    name: String,
    is_feature_list: bool,
    stats: FeatureStats,
    lengths: Vec<i64>,
    step_lengths: Vec<i64>,
    ints: Vec<i64>,
    floats: Vec<f32>,
    sizes: Vec<i64>,
}

pub(super) fn tally(block: Block) -> Result<Stats> {
    let records = block.records.len() as u64;
    let mut stats = Stats { records, bytes: block.framed_size(), ..Stats::default() };
    let (mut tallies, mut finder) = (Vec::new(), SplitsFinder::default());
    block.unpack(|record| {
        stats.sequence_examples += u64::from(record.is_sequence());
        for entry in record.entries() {
            if entry.number() == tallies.len() {
                let (name, is_feature_list) = (entry.name().into(), entry.is_feature_list());
                tallies.push(Tally { name, is_feature_list, ..Tally::default() });
            }
            tallies[entry.number()].add(entry);
        }
        finder.add(record);
        Ok(())
    })?;
    for (number, mut tally) in tallies.into_iter().enumerate() {
        tally.sum_up();
        tally.stats.splits = finder.take(number);
        let group =
            if tally.is_feature_list { &mut stats.feature_lists } else { &mut stats.features };
        group.insert(tally.name, tally.stats);
    }
    Ok(stats)
}

impl Tally {
    #[inline(always)]
    fn add(&mut self, entry: Unpacked<'_>) {
        if self.is_feature_list {
            self.lengths.push(entry.lists().len() as i64);
            for step in entry.lists() {
                self.step_lengths.push(step.len() as i64);
                self.add_values(step);
            }
        } else {
            let list = entry.list();
            self.lengths.push(list.len() as i64);
            self.add_values(list);
        }
    }

    #[inline(always)]
    fn add_values(&mut self, list: List<'_>) {
        let stats = &mut self.stats;
        match list {
            List::None => {}
            List::Ints(ints) => {
                stats.kinds[0] = true;
                gather(ints, &mut self.ints, |ints| {
                    Summary::merge(&mut stats.ints, Summary::of(ints))
                });
            }
            List::Floats(floats) => {
                stats.kinds[1] = true;
                gather(floats, &mut self.floats, |floats| add_floats(floats, stats));
            }
            List::Strings(strings) => {
                stats.kinds[2] = true;
                self.sizes.extend(strings.iter().map(|string| string.len() as i64));
                strings.iter().for_each(|string| stats.strings.add(string));
            }
        }
    }

    fn sum_up(&mut self) {
        let stats = &mut self.stats;
        let counts = if self.is_feature_list { &self.step_lengths } else { &self.lengths };
        stats.present = self.lengths.len() as u64;
        stats.values = counts.iter().sum::<i64>() as u64;
        stats.lengths = Summary::of(&self.lengths);
        stats.step_lengths = Summary::of(&self.step_lengths);
        stats.strings.sizes = Summary::of(&self.sizes);
        Summary::merge(&mut stats.ints, Summary::of(&self.ints));
        add_floats(&self.floats, stats);
    }
}

#[inline(always)]
fn gather<T: Copy>(values: &[T], gathered: &mut Vec<T>, sum_up: impl FnOnce(&[T])) {
    match values {
        &[value] => gathered.push(value),
        _ if values.len() < LONG_LIST => gathered.extend_from_slice(values),
        _ => sum_up(values),
    }
}

fn add_floats(floats: &[f32], stats: &mut FeatureStats) {
    let summary = Summary::of(floats).or_else(|| {
        let finite = Vec::from_iter(floats.iter().copied().filter(|float| float.is_finite()));
        stats.non_finite += (floats.len() - finite.len()) as u64;
        Summary::of(&finite)
    });
    Summary::merge(&mut stats.floats, summary);
}
