//! `feedrace count`.

use std::io::{Write, stdout};

use clap::Args;
use feedrace::Result;

use crate::input::Input;
use crate::output::Failure;

/// Count the records, checking both checksums of each
#[derive(Args)]
#[command(after_help = "Example:\n  feedrace count 'train-*.tfrecord.gz'")]
pub(crate) struct Count {
    #[command(flatten)]
    input: Input,
}

impl Count {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let total: Result<u64> = self.input.records().map(|_| 1).iter().sum();
        Ok(writeln!(stdout(), "{}", total?)?)
    }
}
