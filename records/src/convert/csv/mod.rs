//! CSV and TSV, described in `docs/formats.md`.

mod cell;
mod delimiter;
mod header;
mod infer;
mod read;
mod rows;
mod write;

use std::borrow::Cow;
use std::num::NonZero;

pub(super) use read::Table;
pub(super) use write::write;

use crate::Format;

/// How CSV and TSV are read. Errors name the option that settles a doubt.
///
/// ```
/// use feedrace::records::{Conversion, CsvOptions, Source, Target};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = |name| folder.path().join(name);
/// std::fs::write(path("in.csv"), "flow;head\n1,5;NA\n")?;
/// let csv = CsvOptions { decimal_comma: true, nulls: vec!["NA".into()], ..CsvOptions::default() };
/// let conversion = Conversion { csv, ..Conversion::default() };
/// Source::new(path("in.csv")).convert(&conversion, Target::new(path("out.jsonl")))?;
/// assert_eq!(std::fs::read_to_string(path("out.jsonl"))?, "{\"flow\":[1.5]}\n");
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CsvOptions {
    /// What separates cells. By default it is the tab in TSV, and in CSV the first rows tell,
    /// among `,`, `;`, `|` and the tab.
    pub delimiter: Option<u8>,
    /// The line that the table starts on, counted from one. By default, a title is passed over.
    pub start_line: Option<NonZero<u64>>,
    /// The names of the columns of a table that has no header.
    pub columns: Vec<String>,
    /// Cells that stand for no value, besides the empty one.
    pub nulls: Vec<String>,
    /// Whether numbers are written as `1,5` and `1.234,5`.
    pub decimal_comma: bool,
    /// Whether quotes are text like any other.
    pub no_quotes: bool,
}

impl CsvOptions {
    #[inline]
    fn is_null(&self, cell: &str) -> bool {
        cell.is_empty() || cell == cell::NOTHING || self.nulls.iter().any(|null| null == cell)
    }

    /// A cell as it is read if it is not text: with no padding, and with a decimal point.
    #[inline]
    fn as_value<'a>(&self, cell: &'a str) -> Cow<'a, str> {
        let cell = cell.trim_ascii();
        if !self.decimal_comma || cell.starts_with(['[', '{']) {
            return cell.into();
        }
        if cell::has_dotted_thousands(cell) {
            return cell.replace('.', "").replace(',', ".").into();
        }
        let swap = |letter| match letter {
            ',' => '.',
            '.' => ',',
            other => other,
        };
        cell.chars().map(swap).collect()
    }
}

fn usual_delimiter(format: Format) -> u8 {
    if format == Format::Tsv { b'\t' } else { b',' }
}
