//! `feedrace bench`.

use std::hint::black_box;
use std::io::{Write, stdout};
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use feedrace::{Dataset, Features, Spec};
use serde::Serialize;

use crate::input::{Input, load_spec};
use crate::output::Failure;

/// Time a pipeline that reads, parses and batches, building every tensor
#[derive(Args)]
#[command(
    after_help = "Example:\n  feedrace bench --spec spec.json --batch 256 --shuffle 10000 data/"
)]
pub(crate) struct Bench {
    /// The features to read
    #[arg(long, value_name = "SPEC.json")]
    spec: PathBuf,

    /// Records in a batch
    #[arg(long, value_name = "N")]
    batch: NonZero<usize>,

    /// Shuffle records through a buffer of this many
    #[arg(long, value_name = "N")]
    shuffle: Option<NonZero<usize>>,

    /// Take records from this many files in turn
    #[arg(long, value_name = "N")]
    interleave: Option<NonZero<usize>>,

    /// Passes over the files
    #[arg(long, value_name = "N", default_value = "1")]
    epochs: NonZero<u64>,

    /// Batch the records and then parse them, as tf.data pipelines do
    #[arg(long)]
    batch_first: bool,

    /// Print one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    input: Input,
}

#[derive(Default, Serialize)]
struct Report {
    records: usize,
    batches: usize,
    seconds: f64,
    records_per_second: f64,
    first_batch_seconds: Option<f64>,
    threads: usize,
}

impl Bench {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let spec = load_spec(&self.spec)?;
        let mut report = Report { threads: self.input.pool().threads(), ..Report::default() };
        let start = Instant::now();
        let batches = self.pipeline(spec);
        for batch in (0..self.epochs.get()).flat_map(|_| batches.iter()) {
            report.first_batch_seconds.get_or_insert_with(|| start.elapsed().as_secs_f64());
            report.records += black_box(batch?).batch_size().unwrap_or(0);
            report.batches += 1;
        }
        report.seconds = start.elapsed().as_secs_f64();
        report.records_per_second = report.records as f64 / report.seconds;

        let Report { records, batches, seconds, records_per_second: rate, .. } = report;
        let line = match self.json {
            true => serde_json::json!(report).to_string(),
            false => format!(
                "{records} records in {batches} batches took {seconds:.3} s: {rate:.0} records/s"
            ),
        };
        Ok(writeln!(stdout(), "{line}")?)
    }

    fn pipeline(&self, spec: Spec) -> Dataset<Features> {
        let mut records = match self.interleave {
            Some(width) => self.input.interleaved(width.get()),
            None => self.input.records(),
        };
        if let Some(buffer) = self.shuffle {
            records = records.shuffle(buffer.get(), 0);
        }
        match self.batch_first {
            true => records.batch(self.batch.get()).parse(spec),
            false => records.parse(spec).batch(self.batch.get()),
        }
    }
}
