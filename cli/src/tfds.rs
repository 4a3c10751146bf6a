//! `feedrace tfds`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use clap::Args;
use feedrace::Steps;
use feedrace::tfds::{Feature, Info, Split};
use feedrace_ops::without_credentials;
use serde_json::{Map, Value, json};

use crate::output::{Failure, stdout};
use crate::parse::json_line;

/// Describe a TFDS folder, or print the decoded examples of a split as lines of tensor JSON
#[derive(Args)]
#[command(after_help = "Examples:
  feedrace tfds squad/v1.1:3.0.0
  feedrace tfds data/bridge --split 'train[:2]' --features steps/action --steps")]
pub(crate) struct Tfds {
    /// A folder or a URL, or `name/config:version` under the data directory
    dataset: String,

    /// Where names are looked up [default: $TFDS_DATA_DIR, or ~/tensorflow_datasets]
    #[arg(long, value_name = "FOLDER")]
    data_dir: Option<PathBuf>,

    /// Describe it as one JSON object
    #[arg(long, conflicts_with = "split")]
    json: bool,

    /// Print the examples of this split, which may have a slice or be `all`
    #[arg(short, long)]
    split: Option<String>,

    /// Lines to print [default: all]
    #[arg(short = 'n', long, value_name = "N", requires = "split")]
    limit: Option<u64>,

    /// Print the steps of RLDS episodes, each with its number and the rest of its episode
    #[arg(long, requires = "split")]
    steps: bool,

    /// Read only these features and groups
    #[arg(short, long, value_name = "PATH,...", value_delimiter = ',')]
    features: Vec<String>,

    /// Leave out these features and groups
    #[arg(long, value_name = "PATH,...", value_delimiter = ',')]
    without: Vec<String>,

    /// Read these features and groups as the records store them
    #[arg(long, value_name = "PATH,...", value_delimiter = ',')]
    raw: Vec<String>,

    /// Give the bytes of each image, and not its pixels
    #[arg(long)]
    encoded_images: bool,
}

impl Tfds {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let tfds = self.open()?;
        let mut out = BufWriter::new(stdout());
        let outcome = match &self.split {
            Some(split) => self.print_examples(&tfds, split, &mut out),
            None if self.json => Ok(writeln!(out, "{}", as_json(tfds.info(), tfds.features()))?),
            None => Ok(describe(tfds.info(), tfds.features(), &mut out)?),
        };
        out.flush()?;
        outcome
    }

    fn open(&self) -> feedrace::Result<feedrace::Tfds> {
        let all = feedrace::Tfds::resolve(&self.dataset, self.data_dir.as_deref())?;
        let tfds = if self.features.is_empty() { all } else { all.select(&self.features)? };
        let tfds = tfds.without(&self.without)?.raw(&self.raw)?;
        Ok(if self.encoded_images { tfds.keep_images_encoded() } else { tfds })
    }

    fn print_examples(
        &self,
        tfds: &feedrace::Tfds,
        split: &str,
        out: &mut impl Write,
    ) -> Result<(), Failure> {
        let mut examples = tfds.split(split);
        if self.steps {
            examples = examples.steps(Steps::new().with_episode().with_step_number());
        }
        for line in examples.take(self.limit.unwrap_or(u64::MAX)).try_map(json_line).iter() {
            out.write_all(&line?)?;
        }
        Ok(())
    }
}

fn shown_folder(info: &Info) -> String {
    without_credentials(&info.folder.to_string_lossy())
}

fn describe(info: &Info, features: &[Feature], out: &mut impl Write) -> io::Result<()> {
    let config = if info.config.is_empty() { String::new() } else { format!("/{}", info.config) };
    writeln!(out, "{}{config}:{} in {}\n\nSplits", info.name, info.version, shown_folder(info))?;
    for split in &info.splits {
        let (examples, shards) = (split.example_count(), split.shard_lengths.len());
        let plural = if shards == 1 { "" } else { "s" };
        writeln!(out, "  {}: {examples} in {shards} shard{plural}", split.name)?;
    }
    writeln!(out, "\nFeatures")?;
    features.iter().try_for_each(|feature| writeln!(out, "  {feature}"))
}

fn as_json(info: &Info, features: &[Feature]) -> Value {
    let split = |split: &Split| {
        let facts =
            json!({"examples": split.example_count(), "shard_lengths": split.shard_lengths});
        (split.name.clone(), facts)
    };
    let feature = |feature: &Feature| {
        let mut facts = json!({"class": feature.class()});
        if let feedrace::ElementSpec::Tensor(spec) = feature.spec() {
            facts["dtype"] = json!(spec.dtype);
            facts["layout"] = json!(spec.layout);
            facts["shape"] = json!(spec.shape);
        }
        feature.class_count().into_iter().for_each(|count| facts["classes"] = count.into());
        feature.unsupported().into_iter().for_each(|reason| facts["unsupported"] = reason.into());
        (feature.path(), facts)
    };
    json!({
        "name": info.name,
        "config": info.config,
        "version": info.version,
        "folder": shown_folder(info),
        "splits": info.splits.iter().map(split).collect::<Map<_, _>>(),
        "features": features.iter().map(feature).collect::<Map<_, _>>(),
    })
}
