//! Looking into, checking, converting and reshaping whole files of records.
//!
//! This is `feedrace::records`, and all that the `feedrace` command does. Each task is a method of
//! [`Source`], and those that write take a [`Target`]. They stream, run on a pool of threads, and
//! block until they are done.
//!
//! ```
//! use feedrace::records::{Conversion, Source, Target};
//!
//! # let folder = tempfile::tempdir()?;
//! let (table, records) = (folder.path().join("mills.csv"), folder.path().join("mills.tfrecord"));
//! std::fs::write(&table, "name,wheels\nOld Mill,2\nNew Mill,\n")?;
//! Source::new(&table).convert(&Conversion::default(), Target::new(&records))?;
//!
//! let stats = Source::new(&records).stats()?;
//! assert_eq!((stats.records, stats.features["wheels"].present), (2, 1));
//! # feedrace::Result::<()>::Ok(())
//! ```

mod check;
mod convert;
mod format;
mod json;
mod look;
mod reshape;
mod source;
mod stats;
mod target;
mod words;

pub use check::{Repaired, Verified};
#[cfg(feature = "parquet")]
pub use convert::silence_parquet_panics;
pub use convert::{Conversion, CsvOptions};
pub use format::Format;
pub use look::{Lines, Selection, base64_line, json_line};
pub use reshape::{Portion, ShardSize};
pub use source::{Progress, Source};
pub use stats::{Content, FeatureStats, Histogram, Schema, Stats, StringStats, Summary};
pub use target::Target;

/// Settings for a property test that draws the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..<_>::default() }
}
