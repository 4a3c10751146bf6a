//! The arguments that every writing command takes.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::Args;
use feedrace::records::Target;
use feedrace::{Compression, Files};

use crate::output::{Failure, stdout};

#[derive(Args)]
pub(crate) struct Destination {
    /// The file to write, shards such as train@8.tfrecord.gz, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    #[command(flatten)]
    manner: Manner,
}

#[derive(Args)]
pub(crate) struct Manner {
    /// Compress the output [default: by its suffix, .gz or .zlib]
    #[arg(long, value_name = "none|gzip|zlib")]
    output_compression: Option<Compression>,

    /// Replace a file that exists, unless it is an input
    #[arg(short, long)]
    force: bool,
}

impl Destination {
    pub(crate) fn binary(&self) -> Result<Target, Failure> {
        self.manner.binary(&self.output)
    }

    pub(crate) fn text(&self) -> Target {
        self.manner.text(&self.output)
    }

    /// For an input that is not among the files of records.
    pub(crate) fn check_spares(&self, input: &Path) -> Result<(), Failure> {
        match (self.output.canonicalize(), input.canonicalize()) {
            (Ok(output), Ok(input)) if output == input => {
                Err(Failure::call("the output would replace an input"))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn is_stdout(&self) -> bool {
        is_stdout(&self.output)
    }
}

impl Manner {
    pub(crate) fn binary(&self, path: &Path) -> Result<Target, Failure> {
        if is_stdout(path) && io::stdout().is_terminal() {
            return Err(Failure::call(
                "this output is binary, and not for a terminal; name a file",
            ));
        }
        Ok(self.text(path))
    }

    pub(crate) fn text(&self, path: &Path) -> Target {
        target(path, self.force).compression(self.output_compression)
    }
}

pub(crate) fn target(path: &Path, force: bool) -> Target {
    if is_stdout(path) {
        Target::stream("<stdout>", stdout())
    } else {
        Target::new(path).overwrite(force)
    }
}

fn is_stdout(path: &Path) -> bool {
    path == Path::new(Files::STDIN)
}
