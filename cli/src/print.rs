//! `feedrace head`, `cat` and `get`.

use std::io::Write;

use clap::Args;
use feedrace::records::{Lines, Selection, base64_line, json_line};

use crate::input::Input;
use crate::output::{Failure, stdout};

#[derive(Args)]
struct Keys {
    /// Show only these keys
    #[arg(short, long, value_name = "KEY,...", value_delimiter = ',')]
    keys: Vec<String>,
}

#[derive(Args)]
struct Form {
    #[command(flatten)]
    keys: Keys,

    /// Print each payload in base64, whatever it holds
    #[arg(long, conflicts_with = "keys")]
    raw: bool,
}

/// Show the first records for reading, with long values shortened and images described
#[derive(Args)]
#[command(after_help = "Example:\n  feedrace head -n 1 --keys image,label train.tfrecord")]
pub(crate) struct Head {
    /// Records to show
    #[arg(short = 'n', long, value_name = "N", default_value_t = 3)]
    limit: u64,

    /// Records to pass over first
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip: u64,

    #[command(flatten)]
    keys: Keys,

    #[command(flatten)]
    input: Input,
}

impl Head {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let selection =
            Selection { skip: self.skip, limit: Some(self.limit), keys: self.keys.keys };
        print_lines(self.input.source().previews(&selection)?)
    }
}

/// Print a line of JSON for each record
///
/// It stops at the first bad record, having printed every good one before it.
#[derive(Args)]
#[command(after_help = "Examples:
  feedrace cat -n 100 --keys label train@8 | sort | uniq -c
  feedrace cat train.tfrecord | jq -c 'select(.label[0] == 3)'")]
pub(crate) struct Cat {
    /// Records to print [default: all]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<u64>,

    /// Records to pass over first
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip: u64,

    #[command(flatten)]
    form: Form,

    #[command(flatten)]
    input: Input,
}

impl Cat {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let selection = Selection { skip: self.skip, limit: self.limit, keys: self.form.keys.keys };
        print_lines(match self.form.raw {
            true => self.input.source().base64_lines(&selection)?,
            false => self.input.source().json_lines(&selection)?,
        })
    }
}

fn print_lines(lines: Lines) -> Result<(), Failure> {
    let mut out = stdout();
    for text in lines {
        out.write_all(&text?)?;
    }
    Ok(out.flush()?)
}

/// Print records by number, as `cat` does; after `index`, without reading the others
#[derive(Args)]
#[command(after_help = "Example:\n  feedrace get 7,1200 train@8")]
pub(crate) struct Get {
    /// Counted from zero through all files
    #[arg(value_name = "N,...", value_delimiter = ',', num_args = 1, required = true, action = clap::ArgAction::Set)]
    numbers: Vec<u64>,

    #[command(flatten)]
    form: Form,

    #[command(flatten)]
    input: Input,
}

impl Get {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let records = self.input.source().get(&self.numbers)?;
        print_lines(Box::new(records.into_iter().zip(self.numbers).map(move |(record, number)| {
            match self.form.raw {
                true => Ok(base64_line(&record)),
                false => json_line(&record, &self.form.keys.keys)
                    .map_err(|error| error.at_record(number)),
            }
        })))
    }
}
