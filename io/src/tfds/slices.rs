//! From a split such as `train[:90%]+test` to stretches of shards.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

use feedrace_ops::credentials::shown;
use feedrace_ops::{Result, ensure, error};

use super::{Info, Split};

/// Consecutive records of one shard.
#[derive(Clone, PartialEq, Eq)]
pub struct Stretch {
    /// The shard.
    pub path: PathBuf,
    /// The numbers of the records, of which there is at least one.
    pub records: Range<u64>,
    /// The number of records in the whole shard, according to the metadata.
    pub shard_len: u64,
}

impl fmt::Debug for Stretch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stretch({:?}, {:?} of {})", shown(&self.path), self.records, self.shard_len)
    }
}

impl Stretch {
    /// The number of records.
    pub fn record_count(&self) -> u64 {
        self.records.end - self.records.start
    }

    /// The records at `places` when `stretches` are laid end to end.
    #[doc(hidden)]
    pub fn cut(stretches: impl IntoIterator<Item = Self>, places: Range<u64>) -> Vec<Self> {
        let mut passed = 0;
        let cut = |stretch: Self| {
            let (first, len) = (stretch.records.start, stretch.record_count());
            let within = |place: u64| first + place.saturating_sub(passed).min(len);
            let records = within(places.start)..within(places.end);
            passed += len;
            (!records.is_empty()).then_some(Self { records, ..stretch })
        };
        stretches.into_iter().filter_map(cut).collect()
    }
}

impl Info {
    /// The number of examples in a split, which is written as for [`stretches`](Self::stretches).
    pub fn len(&self, split: &str) -> Result<u64> {
        Ok(self.stretches(split)?.iter().map(Stretch::record_count).sum())
    }

    /// Where the examples of a split are: `train`, `train[:90%]`, `train[100:-100]`,
    /// `train[:4shard]`, `train[3shard]`, `all`, or several of those joined by `+`.
    ///
    /// ```
    /// # let folder = feedrace::tfds::sample()?;
    /// let stretches = feedrace::tfds::Info::read(folder.path())?.stretches("train[4:-1]")?;
    /// assert_eq!((&stretches[0].records, &stretches[1].records), (&(4..6), &(0..3)));
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn stretches(&self, split: &str) -> Result<Vec<Stretch>> {
        const MAX_TERMS: usize = 1024;
        ensure!(split.split('+').count() <= MAX_TERMS, Limit, "a split has over {MAX_TERMS} terms");
        let mut stretches = Vec::new();
        for term in split.split('+').map(str::trim) {
            if term == "all" {
                let whole = |split| Stretch::cut(self.shards(split), 0..u64::MAX);
                stretches.extend(self.splits.iter().flat_map(whole));
            } else {
                stretches
                    .extend(self.term(term).map_err(|e| e.context(format!("split {term:?}")))?);
            }
        }
        let total = stretches.iter().try_fold(0, |sum, next| next.record_count().checked_add(sum));
        ensure!(total.is_some(), Limit, "split {split:?} has too many examples to count");
        Ok(stretches)
    }

    fn term(&self, term: &str) -> Result<Vec<Stretch>> {
        let sliced = term.strip_suffix(']').and_then(|open| open.split_once('['));
        let (name, slice) = sliced.unwrap_or((term, ":"));
        ensure!(name != "all", InvalidArgument, "`all` cannot be sliced; slice each of its splits");
        let split = self.splits.iter().find(|split| split.name == name).ok_or_else(|| {
            let names: Vec<_> = self.splits.iter().map(|split| &split.name).collect();
            error!(InvalidArgument, "{} has no such split; there are {names:?}", self.name)
        })?;
        Ok(Stretch::cut(self.shards(split), places(slice, split)?))
    }

    fn shards(&self, split: &Split) -> impl Iterator<Item = Stretch> {
        split.shard_lengths.iter().enumerate().map(|(index, &shard_len)| {
            let path = crate::storage::join(&self.folder, &split.shard_name(index));
            Stretch { path, records: 0..shard_len, shard_len }
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    Example,
    Percent,
    Shard,
}

/// The number in a bound, and the unit if it names one.
fn split_unit(bound: &str) -> (&str, Option<Unit>) {
    let with = |suffix, unit| Some((bound.strip_suffix(suffix)?, Some(unit)));
    with("%", Unit::Percent).or_else(|| with("shard", Unit::Shard)).unwrap_or((bound, None))
}

/// The examples that what stands between the brackets asks for.
fn places(slice: &str, split: &Split) -> Result<Range<u64>> {
    let Some((from, to)) = slice.split_once(':') else {
        let (index, unit) = split_unit(slice);
        ensure!(unit == Some(Unit::Shard), InvalidArgument, "a slice needs a colon, as in [:500]");
        let (index, count) = (number::<i64>(index)?, split.shard_lengths.len() as i64);
        ensure!((-count..count).contains(&index), InvalidArgument, "there are {count} shards");
        let index = index.rem_euclid(count);
        return Ok(shard_start(index, split)..shard_start(index + 1, split));
    };
    let ((from, first), (to, second)) = (split_unit(from), split_unit(to));
    let agree = first.zip(second).is_none_or(|(first, second)| first == second);
    ensure!(agree, InvalidArgument, "the two bounds have different units");
    let unit = first.or(second).unwrap_or(Unit::Example);
    let bound =
        |text: &str, open| if text.is_empty() { Ok(open) } else { place(text, unit, split) };
    Ok(bound(from, 0)?..bound(to, split.example_count())?)
}

fn place(bound: &str, unit: Unit, split: &Split) -> Result<u64> {
    let len = split.example_count();
    let signed = match unit {
        Unit::Shard => return Ok(shard_start(number(bound)?, split)),
        Unit::Example => number(bound)?,
        Unit::Percent => {
            let percent: f64 = number(bound)?;
            ensure!(percent.abs() <= 100.0, InvalidArgument, "{bound}% is beyond 100%");
            // The order of the operations and the rounding are those of TFDS.
            (percent * len as f64 / 100.0).round_ties_even() as i64
        }
    };
    let distance = signed.unsigned_abs();
    ensure!(distance <= len, InvalidArgument, "{bound} is beyond its {len} examples");
    Ok(if signed < 0 { len - distance } else { distance })
}

/// A negative index counts from the end, and one beyond either end stops there.
fn shard_start(index: i64, split: &Split) -> u64 {
    let before = if index < 0 { index + split.shard_lengths.len() as i64 } else { index };
    split.shard_lengths.iter().take(before.max(0) as usize).sum()
}

fn number<N: std::str::FromStr>(text: &str) -> Result<N> {
    let bad =
        |_| error!(InvalidArgument, "{text:?} is not a bound such as 500, -10, 90% or 4shard");
    text.trim().replace('_', "").parse().map_err(bad)
}
