//! Converting between formats. Every format is read into records, and written from records.

mod columns;
mod csv;
mod jsonl;
mod numbers;
#[cfg(feature = "parquet")]
mod parquet;
mod reader;
mod scan;
mod syntax;
mod text;
mod typing;
mod values;

use std::io::BufRead;
use std::path::PathBuf;

use feedrace_io::{Compression, Spec};
use feedrace_ops::{DType, ErrorKind, Result, error};

pub use self::csv::CsvOptions;
#[cfg(feature = "parquet")]
pub use self::parquet::silence_parquet_panics;
use self::reader::Reader;
use crate::source::{Block, Input};
use crate::target::{Outputs, Shards};
use crate::{Format, Source, Target, format, look};

/// How to convert. By default, suffixes tell the formats and the whole input tells the dtypes.
///
/// ```
/// use feedrace::prelude::*;
/// use feedrace::records::{Conversion, Source, Target};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = |name| folder.path().join(name);
/// std::fs::write(path("in.jsonl"), r#"{"weight": 1, "tags": ["mill", "race"]}"#)?;
/// let spec = Spec::new().fixed::<f32>("weight", []).varlen::<Bytes>("tags");
/// let conversion = Conversion { spec: Some(spec), ..Conversion::default() };
/// Source::new(path("in.jsonl")).convert(&conversion, Target::new(path("out.tsv")))?;
/// assert!(std::fs::read_to_string(path("out.tsv"))?.ends_with("\t1.0\n"));
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Conversion {
    /// The format of the input, whatever its suffix.
    pub from: Option<Format>,
    /// The format of the output, whatever its suffix.
    pub to: Option<Format>,
    /// States dtypes, and the records must fit it in what they have. In JSON Lines it states them
    /// all, so that the input is read only once.
    pub spec: Option<Spec>,
    /// States the dtypes of single keys.
    pub dtypes: Vec<(String, DType)>,
    /// How CSV and TSV are read.
    pub csv: CsvOptions,
}

impl Source {
    /// Converts between any two [`Format`]s, as `docs/formats.md` describes.
    ///
    /// Dtypes and columns can take a pass of their own, for which a pipe is copied to a
    /// temporary file. A value that does not fit its dtype is an error.
    pub fn convert(&self, conversion: &Conversion, target: Target) -> Result<Vec<PathBuf>> {
        let mut listed = self.list()?;
        let from = conversion.from.map_or_else(|| input_format(&listed.inputs), Ok)?;
        let to = conversion.to.map_or_else(|| output_format(&target), Ok)?;
        if to != Format::TfRecord && target.is_sharded() {
            return Err(target.misfit("only TFRecord is written in shards"));
        }
        if to == Format::Parquet && target.chosen_compression()? != Compression::None {
            return Err(target.misfit("Parquet is compressed within, and no reader takes more"));
        }
        let (mut outputs, folder) = (Outputs::new(&listed)?, target.scratch_folder());
        let (again, mut shards) = (target.again(), outputs.add(target)?);
        let writes_in_one_pass = matches!(to, Format::TfRecord | Format::JsonLines);
        if !(writes_in_one_pass && Reader::reads_in_one_pass(from, conversion)) {
            listed.spool(&folder)?;
        }
        if let Some(again) = again.filter(|_| writes_in_one_pass)
            && let Some(reader) = Reader::guessing(&listed, from, conversion)
        {
            match write(&reader, to, &mut outputs, shards) {
                Ok(()) => return outputs.finish(),
                Err(error) if error.kind() == ErrorKind::Io => return Err(error),
                Err(_) => outputs = Outputs::new(&listed)?,
            }
            shards = outputs.add(again)?;
        }
        write(&Reader::open(listed, from, conversion)?, to, &mut outputs, shards)?;
        outputs.finish()
    }
}

fn write(reader: &Reader, to: Format, outputs: &mut Outputs, mut shards: Shards) -> Result<()> {
    match to {
        Format::TfRecord => reader.map_blocks(Ok)?.try_for_each(|block| {
            block?.records.iter().try_for_each(|record| outputs.deal(&mut shards, record))
        }),
        Format::JsonLines => {
            write_text(reader, outputs, |block, out| look::write_json(block, &[], out))
        }
        Format::Csv | Format::Tsv => csv::write(reader, to, outputs),
        #[cfg(feature = "parquet")]
        Format::Parquet => parquet::write(reader, outputs),
        #[cfg(not(feature = "parquet"))]
        Format::Parquet => Err(no_parquet()),
    }
}

fn write_text(
    reader: &Reader,
    outputs: &mut Outputs,
    write: impl Fn(&Block, &mut Vec<u8>) -> Result<()> + Send + Sync + 'static,
) -> Result<()> {
    let mut texts = reader.map_blocks(move |block| {
        let mut text = Vec::new();
        write(&block, &mut text).map(|()| text)
    })?;
    texts.try_for_each(|text| outputs.write_bytes(&text?))
}

#[cfg(not(feature = "parquet"))]
fn no_parquet() -> feedrace_ops::Error {
    error!(InvalidArgument, "Parquet needs the cargo feature `parquet` of feedrace")
}

/// TFRecord files go by all kinds of names, so an unknown suffix stands for that.
fn input_format(inputs: &[Input]) -> Result<Format> {
    let format = |input: &Input| match input.is_stdin() && stdin_starts_an_object() {
        true => Format::JsonLines,
        false => Format::of_path(input.path()).unwrap_or(Format::TfRecord),
    };
    let first = inputs.first().map_or(Format::TfRecord, format);
    match inputs.iter().find(|input| format(input) != first) {
        Some(odd) => {
            let (found, other) = (format(odd), &inputs[0].name);
            Err(odd.blame(error!(InvalidArgument, "this is {found}, but {other} is {first}")))
        }
        None => Ok(first),
    }
}

/// A record's length can start with a brace too, but has zero bytes.
fn stdin_starts_an_object() -> bool {
    let is_object = |head: &[u8]| {
        let text = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head).trim_ascii_start();
        text.starts_with(b"{") && !head.iter().take(8).any(|&byte| byte == 0)
    };
    std::io::stdin().lock().fill_buf().is_ok_and(is_object)
}

fn output_format(target: &Target) -> Result<Format> {
    match format::suffix(&target.path) {
        None if !target.is_stream() => Ok(Format::TfRecord),
        _ => Format::of_path(&target.path)
            .ok_or_else(|| target.misfit("no suffix tells the format to write; pass --to")),
    }
}
