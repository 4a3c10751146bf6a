//! From statistics to a spec that every record fits.

use std::collections::{BTreeMap, BTreeSet};

use feedrace_io::{FeatureKind, FeatureSpec, Partition, Spec};
use feedrace_ops::{Bytes, DType, Error, error};

use super::{FeatureStats, Stats, range};

/// A spec must read something, so this stands in where the records have no keys.
const PLACEHOLDER: &str = "(no features)";
/// The most levels of row splits that are followed.
const MOST_LEVELS: usize = 8;

/// A spec that was inferred from records, by [`Stats::schema`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Schema {
    /// A spec that parses every record, and invents no defaults.
    pub spec: Spec,
    /// An error for each key that is left out, because it has several dtypes.
    pub conflicts: Vec<Error>,
}

/// For a key, and whether it holds splits itself, the key of the splits that divide it.
type Dividers<'a> = BTreeMap<(&'a str, bool), &'a str>;

impl Stats {
    /// The spec that these records fit.
    ///
    /// A feature is `fixed` if every record has the same number of values, `ragged` if another
    /// holds its row splits, and otherwise `varlen`. A feature list is `fixed_sequence` if every
    /// step has the same number of values, and otherwise `ragged`.
    pub fn schema(&self) -> Schema {
        let (dividers, mut conflicts) = (self.dividers(), Vec::new());
        let mut splits_keys = BTreeSet::new();
        let mut features = outputs(&self.features, &mut conflicts, |name, stats| {
            let levels = levels(name, &dividers);
            splits_keys.extend(levels.iter().copied());
            feature_kind(stats, &levels, self.records)
        });
        features.retain(|(name, output)| {
            !splits_keys.contains(name) || matches!(output.kind, FeatureKind::Ragged { .. })
        });
        let lists =
            outputs(&self.feature_lists, &mut conflicts, |_, stats| list_kind(stats, self.records));

        let is_empty = features.is_empty() && lists.is_empty();
        let [features, lists] = [features, lists].map(|outputs| {
            outputs.into_iter().fold(Spec::new(), |spec, (name, output)| spec.feature(name, output))
        });
        let features = if is_empty { features.varlen::<Bytes>(PLACEHOLDER) } else { features };
        let spec =
            if self.sequence_examples > 0 { Spec::sequence(features, lists) } else { features };
        Schema { spec, conflicts }
    }

    /// Lengths can agree by chance, as a label's does with a mask that ends in 1. So a pair counts
    /// only if the splits are named as such, or if the divided key varies in length.
    fn dividers(&self) -> Dividers<'_> {
        let mut dividers = Dividers::new();
        for (splits, stats) in &self.features {
            let divided = Vec::from_iter(stats.splits.divided(|name| &self.features[name]));
            let closest = divided.iter().map(|key| kinship(splits, &key.name)).max();
            let is_named =
                ["split", "offset"].iter().any(|word| splits.to_lowercase().contains(word));
            for key in divided {
                let (fewest, most) = self.features[&key.name].length_range();
                let varies = fewest < most && most > 2;
                if varies || (is_named && Some(kinship(splits, &key.name)) == closest) {
                    let best = dividers.entry((&key.name, key.is_splits)).or_insert(splits);
                    if kinship(splits, &key.name) > kinship(best, &key.name) {
                        *best = splits;
                    }
                }
            }
        }
        dividers
    }
}

/// How many bytes two names start with alike.
fn kinship(a: &str, b: &str) -> usize {
    a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count()
}

fn outputs<'a>(
    group: &'a BTreeMap<String, FeatureStats>,
    conflicts: &mut Vec<Error>,
    mut kind: impl FnMut(&'a str, &FeatureStats) -> FeatureKind,
) -> Vec<(&'a str, FeatureSpec)> {
    let output = |(name, stats): (&'a String, &FeatureStats)| {
        let dtype = match stats.dtypes()[..] {
            [] => DType::Bytes,
            [dtype] => dtype,
            _ => {
                let found = stats.dtype_names()?;
                let conflict = error!(WrongType, "no spec can read it, since it is both {found}");
                conflicts.push(conflict.in_feature(name));
                return None;
            }
        };
        Some((name.as_str(), FeatureSpec { dtype, kind: kind(name, stats) }))
    };
    group.iter().filter_map(output).collect()
}

/// The keys of the splits that divide the values under `name`, innermost first.
fn levels<'a>(name: &'a str, dividers: &Dividers<'a>) -> Vec<&'a str> {
    let innermost = dividers.get(&(name, false)).copied();
    let outwards = std::iter::successors(innermost, |&inner| dividers.get(&(inner, true)).copied());
    outwards.take(MOST_LEVELS).collect()
}

fn feature_kind(stats: &FeatureStats, levels: &[&str], records: u64) -> FeatureKind {
    let partitions =
        Vec::from_iter(levels.iter().rev().map(|&key| Partition::RowSplits(key.into())));
    match shape(stats.length_range()) {
        _ if !partitions.is_empty() => FeatureKind::Ragged { value_key: None, partitions },
        Some(shape) if stats.present == records => FeatureKind::Fixed { shape, default: None },
        _ => FeatureKind::VarLen,
    }
}

fn list_kind(stats: &FeatureStats, records: u64) -> FeatureKind {
    match shape(range(stats.step_lengths.as_ref())) {
        Some(shape) => {
            FeatureKind::FixedSequence { shape, allow_missing: stats.present < records, pad: None }
        }
        None => FeatureKind::Ragged { value_key: None, partitions: Vec::new() },
    }
}

/// The shape of lists that all have the same length, unless that is zero.
fn shape((fewest, most): (usize, usize)) -> Option<Vec<usize>> {
    (fewest == most && most > 0).then(|| if most == 1 { Vec::new() } else { vec![most] })
}
