//! `feedrace split`, `shuffle`, `sample` and `index`.

use std::num::NonZero;
use std::path::PathBuf;

use clap::{ArgGroup, Args};
use feedrace::records::{Portion, ShardSize};

use crate::destination::{Destination, Manner};
use crate::input::Input;
use crate::output::{Failure, print};

/// Divide records among files, by shard count, size or ratio, compressing as the names say
#[derive(Args)]
#[command(group = ArgGroup::new("how"), after_help = "Examples:
  feedrace split all.tfrecord -o train@16.tfrecord.gz
  feedrace split all.tfrecord --size 200MB -o train.tfrecord
  feedrace split all.tfrecord --ratio 90,10 -o train@8.tfrecord -o test.tfrecord")]
pub(crate) struct Split {
    /// The name to write; with --ratio, give one for each part
    #[arg(short, long, value_name = "OUT", required = true)]
    output: Vec<PathBuf>,

    /// Deal the records to this many shards in turn, as OUT@N does
    #[arg(long, value_name = "N", group = "how")]
    shards: Option<usize>,

    /// Fill shards of at most this size before compression, such as 200MB or 1GiB
    #[arg(long, value_name = "SIZE", group = "how", value_parser = size)]
    size: Option<NonZero<u64>>,

    /// Fill shards of at most this many records
    #[arg(long, value_name = "N", group = "how")]
    records: Option<NonZero<u64>>,

    /// Send each record to one output at random, in exactly these proportions
    #[arg(long, value_name = "A,B,...", group = "how", value_delimiter = ',')]
    ratio: Vec<f64>,

    /// The same seed divides by ratio in the same way
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    #[command(flatten)]
    manner: Manner,

    #[command(flatten)]
    input: Input,
}

impl Split {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let (parts, given) = (self.ratio.len().max(1), self.output.len());
        if given != parts {
            return Err(Failure::call(format_args!(
                "expected {parts} of -o, one for each part of --ratio, found {given}"
            )));
        }
        let targets = self.output.iter().map(|path| self.manner.binary(path));
        let mut targets = targets.collect::<Result<Vec<_>, _>>()?;
        let source = self.input.watched();
        match (
            self.shards,
            self.size.map(ShardSize::Bytes).or(self.records.map(ShardSize::Records)),
        ) {
            (Some(count), _) => source.copy(targets.remove(0).in_shards(count)?),
            (_, Some(size)) => source.split_by_size(size, targets.remove(0)),
            _ if self.ratio.is_empty() => source.copy(targets.remove(0)),
            _ => source.split_by_ratio(self.ratio.into_iter().zip(targets), self.seed),
        }?;
        Ok(())
    }
}

/// Copy all records in a uniformly random order, however many there are
#[derive(Args)]
#[command(after_help = "Example:\n  feedrace shuffle --seed 7 'sorted-*' -o train@8.tfrecord")]
pub(crate) struct Shuffle {
    #[command(flatten)]
    destination: Destination,

    /// The same seed gives the same order
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// Records to hold in memory; the rest wait on disk, beside the output
    #[arg(long, value_name = "SIZE", default_value = "100MB", value_parser = size)]
    memory: NonZero<u64>,

    #[command(flatten)]
    input: Input,
}

impl Shuffle {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let memory = self.memory.get().try_into().unwrap_or(usize::MAX);
        self.input.watched().shuffle(self.seed, memory, self.destination.binary()?)?;
        Ok(())
    }
}

/// Copy a uniform sample of the records, in their order
#[derive(Args)]
#[command(group = ArgGroup::new("portion").required(true), after_help = "Examples:
  feedrace sample -n 1000 train@8 -o small.tfrecord
  feedrace sample -n 3 train@8 -o - | feedrace head -")]
pub(crate) struct Sample {
    #[command(flatten)]
    destination: Destination,

    /// Keep exactly this many, or all if there are fewer
    #[arg(short = 'n', long, value_name = "N", group = "portion")]
    count: Option<u64>,

    /// Keep each record with this chance, from 0 to 1
    #[arg(long, value_name = "P", group = "portion")]
    fraction: Option<f64>,

    /// The same seed gives the same sample
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    #[command(flatten)]
    input: Input,
}

impl Sample {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let portion = self.count.map(Portion::Count).or(self.fraction.map(Portion::Fraction));
        let portion = portion.expect("the group is required");
        self.input.watched().sample(portion, self.seed, self.destination.binary()?)?;
        Ok(())
    }
}

/// Write FILE.idx beside each uncompressed file, for `get` and for random access in the library
#[derive(Args)]
#[command(after_help = "Example:\n  feedrace index train@8")]
pub(crate) struct Index {
    /// Replace an index that exists
    #[arg(short, long)]
    force: bool,

    #[command(flatten)]
    input: Input,
}

impl Index {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let paths = self.input.source().index(self.force)?;
        Ok(paths.iter().try_for_each(|path| print(path.display()))?)
    }
}

/// Reads `200MB`, `1.5G` or `64MiB`.
fn size(text: &str) -> Result<NonZero<u64>, &'static str> {
    let read = || {
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let unit = unit.to_ascii_lowercase();
        let unit = unit.strip_suffix('b').unwrap_or(&unit);
        let (prefix, step) =
            unit.strip_suffix('i').map_or((unit, 1000_f64), |prefix| (prefix, 1024.0));
        let power = ["", "k", "m", "g", "t"].iter().position(|&known| known == prefix)?;
        NonZero::new((number.trim().parse::<f64>().ok()? * step.powi(power as i32)) as u64)
    };
    read().ok_or("expected a size such as 200MB or 1GiB")
}
