//! `feedrace parse`.

use std::io::{BufWriter, Write};
use std::num::NonZero;
use std::path::PathBuf;

use clap::Args;
use feedrace::{Batching, Features};

use crate::input::{Input, load_spec};
use crate::output::{Failure, stdout};

/// Parse records into tensors, and print a line of JSON for each record or batch
///
/// It stops at the first bad record, having printed every good one before it.
#[derive(Args)]
#[command(
    after_help = "Example:\n  feedrace parse --spec spec.json --batch 32 train@8 | head -n 1"
)]
pub(crate) struct Parse {
    /// The features to read
    #[arg(long, value_name = "SPEC.json")]
    spec: PathBuf,

    /// Records in a batch [default: one record a line, with no batch dimension]
    #[arg(long, value_name = "N")]
    batch: Option<NonZero<usize>>,

    #[command(flatten)]
    input: Input,
}

impl Parse {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let mut parsed = self.input.records().parse(load_spec(&self.spec)?);
        if let Some(size) = self.batch {
            parsed = parsed.batch(Batching::of(size.get()).stop_at_error());
        }
        let mut lines = parsed.try_map(json_line).iter();
        let mut out = BufWriter::with_capacity(64 << 10, stdout());
        while let Some(line) = lines.next() {
            match line {
                Ok(line) => out.write_all(&line)?,
                Err(error) => {
                    // The good records of an unfinished batch come after the error.
                    let unfinished = self.batch.and_then(|_| lines.next()?.ok());
                    out.write_all(&unfinished.unwrap_or_default())?;
                    out.flush()?;
                    return Err(error.into());
                }
            }
            // Records from a slow pipe should show as they arrive.
            if lines.size_hint().0 == 0 {
                out.flush()?;
            }
        }
        Ok(out.flush()?)
    }
}

pub(crate) fn json_line(features: Features) -> serde_json::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(&features)?;
    line.push(b'\n');
    Ok(line)
}
