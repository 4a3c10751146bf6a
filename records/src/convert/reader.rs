//! Any format as blocks of records.

use std::iter::{from_fn, once, once_with};
use std::sync::Arc;

use feedrace_io::{Parser, Spec};
use feedrace_ops::{Result, ensure};
use feedrace_pipeline::stage::Jobs;

use super::typing::Stated;
use super::{Conversion, CsvOptions, csv, jsonl};
use crate::Format;
use crate::source::{Block, Input, Listed, Meter};

pub(super) type Results<'a, T> = Box<dyn Iterator<Item = Result<T>> + 'a>;

/// An input whose dtypes are settled.
pub(super) struct Reader {
    pub(super) listed: Listed,
    decoding: Decoding,
    stated: Arc<Stated>,
    spec: Option<Spec>,
}

enum Decoding {
    TfRecord,
    JsonLines(Arc<jsonl::Keys>),
    Csv(Arc<csv::Table>),
    #[cfg(feature = "parquet")]
    Parquet,
}

impl Reader {
    /// Whether the input can be a pipe.
    pub(super) fn reads_in_one_pass(format: Format, conversion: &Conversion) -> bool {
        format == Format::TfRecord || (format == Format::JsonLines && conversion.spec.is_some())
    }

    /// Saves the pass that finds the dtypes, if the input's start suggests them. Its blocks are
    /// those of [`open`](Self::open) unless one is an error, which `open` may not give.
    pub(super) fn guessing(
        listed: &Listed,
        format: Format,
        conversion: &Conversion,
    ) -> Option<Self> {
        let is_plain = conversion.spec.is_none() && conversion.csv == CsvOptions::default();
        let stated =
            Stated::new(conversion).ok().filter(|_| is_plain && format == Format::JsonLines)?;
        let decoding = Decoding::JsonLines(jsonl::Keys::guess(listed, &stated).ok()?.into());
        Some(Self { listed: listed.clone(), decoding, stated: stated.into(), spec: None })
    }

    pub(super) fn open(listed: Listed, format: Format, conversion: &Conversion) -> Result<Self> {
        let stated = Stated::new(conversion)?;
        ensure!(
            matches!(format, Format::Csv | Format::Tsv) || conversion.csv == CsvOptions::default(),
            InvalidArgument,
            "an option for reading CSV is given, but the input is {format}"
        );
        let decoding = match format {
            Format::TfRecord => {
                let has_none = conversion.dtypes.is_empty();
                ensure!(has_none, InvalidArgument, "TFRecord input has its dtypes already");
                Decoding::TfRecord
            }
            Format::JsonLines if conversion.spec.is_some() => {
                Decoding::JsonLines(jsonl::Keys::stated(&stated).into())
            }
            Format::JsonLines => Decoding::JsonLines(jsonl::Keys::infer(&listed, &stated)?.into()),
            Format::Csv | Format::Tsv => {
                Decoding::Csv(csv::Table::infer(&listed, format, &conversion.csv, &stated)?.into())
            }
            #[cfg(feature = "parquet")]
            Format::Parquet => {
                super::parquet::check_named(&listed, &stated)?;
                Decoding::Parquet
            }
            #[cfg(not(feature = "parquet"))]
            Format::Parquet => return Err(super::no_parquet()),
        };
        // An edit may drop a key that the spec requires, so only what a record has is held to it.
        let spec = conversion.spec.clone().map(Spec::allowing_missing);
        Ok(Self { listed, decoding, stated: stated.into(), spec })
    }

    /// What `work` makes of each block on the pool, in order.
    pub(super) fn map_blocks<U: Send + 'static>(
        &self,
        work: impl Fn(Block) -> Result<U> + Send + Sync + 'static,
    ) -> Result<Results<'_, U>> {
        let (listed, spec) = (&self.listed, self.spec.clone());
        let work = move |block| {
            spec.iter().try_for_each(|spec| check(&block, spec))?;
            work(block)
        };
        match &self.decoding {
            Decoding::TfRecord => Ok(listed.map_blocks(listed.records(), work)),
            Decoding::JsonLines(keys) => {
                let own = keys.clone();
                let blocks =
                    map_pieces(listed, jsonl::pieces, move |piece| work(own.encode(&piece)?))?;
                // With a spec, no earlier pass has seen which keys there are.
                let misspelt = once_with(|| self.stated.check_named(keys.found()).err());
                Ok(Box::new(blocks.chain(misspelt.flatten().map(Err))))
            }
            Decoding::Csv(table) => {
                let (open, table) = (table.dialect.opener(), table.clone());
                map_pieces(listed, open, move |piece| work(table.encode(piece)?))
            }
            #[cfg(feature = "parquet")]
            Decoding::Parquet => {
                let stated = self.stated.clone();
                map_pieces(listed, super::parquet::pieces, move |piece| {
                    work(piece.encode(&stated)?)
                })
            }
        }
    }
}

fn check(block: &Block, spec: &Spec) -> Result<()> {
    let misfit = Parser::new(spec)?.faults(&block.records).next();
    misfit.map_or(Ok(()), |(index, fault)| Err(block.locate(fault, index)))
}

/// Cuts each input into pieces on this thread, and gives what `work` makes of them on the pool.
pub(super) fn map_pieces<'a, P: Send + 'static, U: Send + 'static>(
    listed: &'a Listed,
    open: impl Fn(&Input, &Meter) -> Result<Results<'static, P>> + 'a,
    work: impl Fn(P) -> Result<U> + Send + Sync + 'static,
) -> Result<Results<'a, U>> {
    let (meter, work) = (Meter::of_files(listed), Arc::new(work));
    let mut pieces = listed.inputs.iter().flat_map(move |input| {
        open(input, &meter).unwrap_or_else(|error| Box::new(once(Err(error))))
    });
    let (mut jobs, mut has_failed) = (Jobs::on(&listed.source.pool)?, false);
    Ok(Box::new(from_fn(move || {
        while !has_failed
            && !jobs.is_full()
            && let Some(piece) = pieces.next()
        {
            has_failed = piece.is_err();
            let work = work.clone();
            jobs.push(move || work(piece?));
        }
        jobs.next()
    })))
}
