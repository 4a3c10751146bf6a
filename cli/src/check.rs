//! `feedrace count`, `verify` and `repair`.

use std::path::PathBuf;

use clap::Args;

use crate::destination::Destination;
use crate::input::{Input, load_spec};
use crate::output::{Failure, print, say};

/// Count the records, checking both checksums of each
#[derive(Args)]
#[command(after_help = "Example:\n  feedrace count 'train-*.tfrecord.gz'")]
pub(crate) struct Count {
    #[command(flatten)]
    input: Input,
}

impl Count {
    pub(crate) fn run(self) -> Result<(), Failure> {
        Ok(print(self.input.watched().count()?)?)
    }
}

/// Print every fault with its file, record and offset; the status is 1 if there is any
#[derive(Args)]
#[command(after_help = "Example:\n  feedrace verify --spec spec.json data/")]
pub(crate) struct Verify {
    /// Also report the records that do not fit this
    #[arg(long, value_name = "SPEC.json")]
    spec: Option<PathBuf>,

    #[command(flatten)]
    input: Input,
}

impl Verify {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let spec = self.spec.as_deref().map(load_spec).transpose()?;
        let verified = self.input.watched().verify(spec.as_ref(), |fault| Ok(print(fault)?));
        match verified.map_err(Failure::from) {
            Ok(verified) => {
                say(verified);
                if verified.faults == 0 { Ok(()) } else { Err(Failure::Reported) }
            }
            // Only a fault is ever printed, so a closed pipe must not pass for sound files.
            Err(Failure::Output(_)) => Err(Failure::Reported),
            Err(failure) => Err(failure),
        }
    }
}

/// Copy every intact record to a new file, and say what was lost
#[derive(Args)]
#[command(after_help = "Example:\n  feedrace repair damaged.tfrecord -o saved.tfrecord")]
pub(crate) struct Repair {
    #[command(flatten)]
    destination: Destination,

    #[command(flatten)]
    input: Input,
}

impl Repair {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let report = |fault: &_, lost_bytes| match lost_bytes {
            0 => say(fault),
            _ => say(format_args!("{fault}; {lost_bytes} bytes lost")),
        };
        say(self.input.watched().repair(self.destination.binary()?, report)?);
        Ok(())
    }
}
