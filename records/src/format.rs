//! The formats that records convert between.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use feedrace_ops::{Error, Result, error};

/// A format of files.
///
/// ```
/// use feedrace::records::Format;
///
/// assert_eq!(Format::of_path("train.jsonl.gz".as_ref()), Some(Format::JsonLines));
/// assert_eq!("TSV".parse::<Format>()?, Format::Tsv);
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// TFRecord, plain or compressed.
    TfRecord,
    /// A JSON object for each record.
    JsonLines,
    /// A header and rows, with commas between cells.
    Csv,
    /// The same with tabs.
    Tsv,
    /// Apache Parquet, which needs the cargo feature `parquet`.
    Parquet,
}

/// The first name of each format is the one that it prints under.
const NAMES: [(Format, &[&str]); 5] = [
    (Format::TfRecord, &["tfrecord", "tfrecords", "tfr", "tfrec", "record", "records"]),
    (Format::JsonLines, &["jsonl", "ndjson", "json"]),
    (Format::Csv, &["csv"]),
    (Format::Tsv, &["tsv", "tab"]),
    (Format::Parquet, &["parquet", "pq"]),
];

impl Format {
    /// The format that a name's suffix stands for, before any `.gz` or shard number.
    pub fn of_path(path: &Path) -> Option<Self> {
        suffix(path)?.parse().ok()
    }
}

/// The suffix that should tell a file's format.
pub(crate) fn suffix(path: &Path) -> Option<&str> {
    let suffixes = path.file_name()?.to_str()?.split_once('.')?.1.rsplit('.');
    let mut bare = suffixes.filter_map(|suffix| suffix.split(['-', '@']).next());
    bare.find(|suffix| !matches!(*suffix, "gz" | "gzip" | "zz" | "zlib"))
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        NAMES.iter().filter(|(format, _)| format == self).try_for_each(|(_, names)| f.pad(names[0]))
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let is_named = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
        let format = NAMES.iter().find_map(|(format, names)| is_named(names).then_some(*format));
        format.ok_or_else(|| {
            error!(InvalidArgument, "expected tfrecord, jsonl, csv, tsv or parquet, found {name:?}")
        })
    }
}
