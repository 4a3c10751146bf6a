//! Some of the records, at random.

use std::path::PathBuf;

use feedrace_ops::{Result, ensure};

use super::Draws;
use crate::source::has_changed;
use crate::target::Outputs;
use crate::{Source, Target};

/// How many records a [sample](Source::sample) has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Portion {
    /// Exactly this many, or all if there are fewer. The input is read twice.
    Count(u64),
    /// Each record with this chance, from 0 to 1.
    Fraction(f64),
}

impl Source {
    /// Copies a uniform sample, in the order of the input. The same seed gives the same one.
    ///
    /// ```
    /// use feedrace::prelude::*;
    /// use feedrace::records::{Portion, Source, Target};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let (all, some) = (folder.path().join("all"), folder.path().join("some"));
    /// let mut writer = RecordWriter::create(&all)?;
    /// (0..100).try_for_each(|byte| writer.write([byte]))?;
    /// writer.finish()?;
    ///
    /// Source::new(&all).sample(Portion::Count(7), 42, Target::new(&some))?;
    /// assert_eq!(Source::new(&some).count()?, 7);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn sample(&self, portion: Portion, seed: u64, target: Target) -> Result<Vec<PathBuf>> {
        let (mut listed, folder) = (self.list()?, target.scratch_folder());
        let mut outputs = Outputs::new(&listed)?;
        let mut shards = outputs.add(target.expect_records()?)?;
        let mut draws = Draws::new(seed);
        let mut keep_if = |is_kept, record: &[u8]| {
            if is_kept { outputs.deal(&mut shards, record) } else { Ok(()) }
        };
        match portion {
            Portion::Count(count) => {
                listed.spool(&folder)?;
                let total = listed.count()?;
                let mut rooms = [count.min(total), total.saturating_sub(count)];
                listed.for_each(|record| {
                    keep_if(draws.place(&mut rooms).ok_or_else(has_changed)? == 0, record)
                })?;
            }
            Portion::Fraction(chance) => {
                let is_chance = (0.0..=1.0).contains(&chance);
                ensure!(is_chance, InvalidArgument, "a fraction is from 0 to 1, and not {chance}");
                let bound = (chance * 2_f64.powi(64)) as u128;
                listed.for_each(|record| keep_if(u128::from(draws.next()) < bound, record))?;
            }
        }
        outputs.finish()
    }
}
