//! `feedrace schema`, `stats` and `view`.

use std::path::PathBuf;

use clap::Args;
use feedrace::records;

use crate::destination::target;
use crate::input::Input;
use crate::output::{Failure, print, say};

#[derive(Args)]
struct Scope {
    /// Look only at the first records [default: all]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<u64>,

    #[command(flatten)]
    input: Input,
}

impl Scope {
    fn stats(&self) -> feedrace::Result<records::Stats> {
        let source = self.input.watched();
        self.limit.map_or_else(|| source.stats(), |limit| source.stats_of_first(limit))
    }
}

/// Print a spec that every record fits, for `parse`, `convert` and the library
#[derive(Args)]
#[command(after_help = "Example:\n  feedrace schema 'train-*' > spec.json")]
pub(crate) struct Schema {
    #[command(flatten)]
    scope: Scope,
}

impl Schema {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let records::Schema { spec, conflicts, .. } = self.scope.stats()?.schema();
        print(spec.to_json())?;
        conflicts.iter().for_each(|conflict| say(format_args!("feedrace: {conflict}")));
        if conflicts.is_empty() { Ok(()) } else { Err(Failure::Reported) }
    }
}

/// Show each key's presence, lengths, range and histogram
#[derive(Args)]
#[command(after_help = "Examples:
  feedrace stats train@8
  feedrace stats --json train@8 | jq .features.label")]
pub(crate) struct Stats {
    /// Print one JSON object, and not a table
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    scope: Scope,
}

impl Stats {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let stats = self.scope.stats()?;
        let text = match self.json {
            true => serde_json::to_string(&stats).expect("all keys are strings"),
            false => stats.to_string(),
        };
        Ok(print(text.trim_end())?)
    }
}

/// Write one HTML page with the schema, histograms and the first records, images shown
#[derive(Args)]
#[command(after_help = "Example:\n  feedrace view train@8 -o train.html")]
pub(crate) struct View {
    /// The page to write, or - for standard output
    #[arg(short, long, value_name = "PAGE.html")]
    output: PathBuf,

    /// Records to show
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20)]
    limit: u64,

    /// Replace a file that exists, unless it is an input
    #[arg(short, long)]
    force: bool,

    #[command(flatten)]
    input: Input,
}

impl View {
    pub(crate) fn run(self) -> Result<(), Failure> {
        self.input.watched().view(self.limit, target(&self.output, self.force))?;
        Ok(())
    }
}
