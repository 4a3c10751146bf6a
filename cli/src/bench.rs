//! `feedrace bench`.

use std::hint::black_box;
use std::io::{Write, stdout};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use feedrace::image::{Crop, Decoder, Recipe};
use feedrace::io::Draft;
use feedrace::{Dataset, Error, Features, Profile, Spec};
use serde::Serialize;
use tracing_chrome::{ChromeLayerBuilder, FlushGuard};
use tracing_subscriber::prelude::*;

use crate::input::{Input, load_spec};
use crate::output::Failure;

/// Time a pipeline that reads, parses and batches, building every tensor, and name its bottleneck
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

    /// Read the records in random order, through an index
    #[arg(long, conflicts_with_all = ["shuffle", "interleave", "compression"])]
    global_shuffle: bool,

    /// Take records from this many files in turn
    #[arg(long, value_name = "N")]
    interleave: Option<NonZero<usize>>,

    /// Passes over the files
    #[arg(long, value_name = "N", default_value = "1")]
    epochs: NonZero<u64>,

    /// Batch the records and then parse them, as tf.data pipelines do
    #[arg(long)]
    batch_first: bool,

    /// Decode this feature's JPEGs and PNGs to RGB; may be given several times
    #[arg(long, value_name = "FEATURE")]
    decode: Vec<String>,

    /// Resize the decoded images, such as to 224x224
    #[arg(long, value_name = "HEIGHTxWIDTH", requires = "decode", value_parser = parse_size)]
    resize: Option<[usize; 2]>,

    /// Resize a random crop of each image, and flip half of them
    #[arg(long, requires = "resize")]
    augment: bool,

    /// Write a timeline of the stages to a new file, for ui.perfetto.dev
    #[arg(long, value_name = "TRACE.json")]
    trace: Option<PathBuf>,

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
    /// These are of the last epoch.
    profile: Option<Profile>,
    serial_share: Option<f64>,
    bottleneck: Option<String>,
}

impl Bench {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let spec = load_spec(&self.spec)?;
        let trace = self.trace.as_deref().map(start_trace).transpose()?;
        let report = self.measure(spec)?;
        if let Some((draft, writer)) = trace {
            drop(writer);
            draft.publish()?;
        }
        if self.json {
            return Ok(writeln!(stdout(), "{}", serde_json::json!(report))?);
        }
        let Report { records, batches, seconds, records_per_second: rate, profile, .. } = report;
        profile.iter().try_for_each(|profile| writeln!(stdout(), "{profile}\n"))?;
        let total = format!("{records} records in {batches} batches took {seconds:.3} s");
        Ok(writeln!(stdout(), "{total}: {rate:.0} records/s")?)
    }

    fn measure(&self, spec: Spec) -> Result<Report, Error> {
        let mut report = Report { threads: self.input.pool().threads(), ..Report::default() };
        let start = Instant::now();
        let dataset = self.pipeline(spec)?;
        for _ in 0..self.epochs.get() {
            let mut batches = dataset.iter();
            for batch in &mut batches {
                report.first_batch_seconds.get_or_insert_with(|| start.elapsed().as_secs_f64());
                report.records += black_box(batch?).batch_size().unwrap_or(0);
                report.batches += 1;
            }
            report.profile = Some(batches.profile());
        }
        report.seconds = start.elapsed().as_secs_f64();
        report.records_per_second = report.records as f64 / report.seconds;
        report.serial_share = report.profile.as_ref().map(Profile::serial_share);
        report.bottleneck = report.profile.as_ref().map(Profile::verdict);
        Ok(report)
    }

    fn pipeline(&self, spec: Spec) -> Result<Dataset<Features>, Error> {
        let mut records = match self.interleave {
            Some(width) => self.input.interleaved(width.get()),
            None if self.global_shuffle => {
                self.input.index()?.global_shuffle(0).with_pool(self.input.pool())
            }
            None => self.input.records(),
        };
        if let Some(buffer) = self.shuffle {
            records = records.shuffle(buffer.get(), 0);
        }
        Ok(match self.batch_first {
            true => self.decoded(records.batch(self.batch.get()).parse(spec)),
            false => self.decoded(records.parse(spec)).batch(self.batch.get()),
        })
    }

    fn decoded(&self, parsed: Dataset<Features>) -> Dataset<Features> {
        let mut recipe = Recipe::from(Decoder::new().channels(3));
        if let Some(size) = self.resize {
            recipe = recipe.resize(size);
        }
        if self.augment {
            recipe = recipe.crop(Crop::random_resized()).random_flip();
        }
        self.decode.iter().fold(parsed, |all, name| all.decode_images(name, recipe.clone(), 0))
    }
}

fn parse_size(text: &str) -> Result<[usize; 2], &'static str> {
    let side = |text: &str| text.parse().ok().map(NonZero::get);
    let sides =
        text.split_once('x').and_then(|(height, width)| Some([side(height)?, side(width)?]));
    sides.ok_or("expected a height and a width, such as 224x224")
}

/// The file is complete once the guard is dropped.
fn start_trace(path: &Path) -> Result<(Draft, FlushGuard), Error> {
    let (draft, file) = Draft::create(path, false)?;
    let (layer, guard) = ChromeLayerBuilder::new().writer(file).build();
    tracing_subscriber::registry().with(layer).init();
    Ok((draft, guard))
}
