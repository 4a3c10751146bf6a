//! `feedrace convert`.

use std::num::NonZero;
use std::path::PathBuf;

use clap::Args;
use feedrace::DType;
use feedrace::records::{Conversion, CsvOptions, Format};

use crate::destination::Destination;
use crate::input::{Input, load_spec};
use crate::output::Failure;

/// Convert between TFRecord, JSON Lines, CSV, TSV and Parquet
///
/// Dtypes that are not stated are inferred from the whole input. A value that does not fit its
/// dtype is an error.
#[derive(Args)]
#[command(after_help = "Examples:
  feedrace convert table.csv -o train@8.tfrecord.gz
  feedrace convert 'train-*' -o train.parquet
  feedrace cat train@8 | jq -c 'del(.note)' | feedrace convert - --spec spec.json -o lean.tfrecord")]
pub(crate) struct Convert {
    #[command(flatten)]
    destination: Destination,

    /// tfrecord, jsonl, csv, tsv or parquet [default: by the suffix]
    #[arg(long, value_name = "FORMAT")]
    from: Option<Format>,

    /// The same, for the output
    #[arg(long, value_name = "FORMAT")]
    to: Option<Format>,

    /// Take the dtypes from a spec, and hold the records to it
    #[arg(long, value_name = "SPEC.json")]
    spec: Option<PathBuf>,

    /// State one key's dtype: int64, float32 or bytes; may be repeated
    #[arg(long, value_name = "KEY=DTYPE", value_parser = key_and_dtype)]
    dtype: Vec<(String, DType)>,

    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    csv: Csv,
}

#[derive(Args)]
#[command(next_help_heading = "Reading CSV and TSV")]
struct Csv {
    /// What separates cells; "tab" for a tab [default: told from the first rows]
    #[arg(long, value_name = "CHAR", value_parser = delimiter)]
    delimiter: Option<u8>,

    /// The line that the table starts on [default: after any title]
    #[arg(long, value_name = "N")]
    start_line: Option<NonZero<u64>>,

    /// Name the columns of a table that has no header
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    columns: Vec<String>,

    /// A cell that stands for no value, such as NA; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    null: Vec<String>,

    /// Numbers are written as 1,5
    #[arg(long)]
    decimal_comma: bool,

    /// Quotes are text like any other
    #[arg(long)]
    no_quotes: bool,
}

impl Convert {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let Self { destination, from, to, spec, dtype: dtypes, input, csv } = self;
        let Csv { delimiter, start_line, columns, null: nulls, decimal_comma, no_quotes } = csv;
        let csv = CsvOptions { delimiter, start_line, columns, nulls, decimal_comma, no_quotes };
        spec.iter().try_for_each(|spec| destination.check_spares(spec))?;
        let spec = spec.as_deref().map(load_spec).transpose()?;
        let target = match to {
            Some(Format::TfRecord | Format::Parquet) => destination.binary()?,
            _ => destination.text(),
        };
        let source = if destination.is_stdout() { input.source() } else { input.watched() };
        source.convert(&Conversion { from, to, spec, dtypes, csv }, target)?;
        Ok(())
    }
}

fn key_and_dtype(text: &str) -> Result<(String, DType), &'static str> {
    let (key, name) = text.rsplit_once('=').ok_or("expected KEY=DTYPE")?;
    let dtype = [DType::Int64, DType::Float32, DType::Bytes]
        .into_iter()
        .find(|dtype| dtype.to_string() == name);
    Ok((key.into(), dtype.ok_or("expected int64, float32 or bytes")?))
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => Err("expected one ASCII character"),
    }
}
