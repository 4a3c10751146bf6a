//! The arguments that every reading command takes.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use clap::Args;
use feedrace::records::Source;
use feedrace::{Bytes, Compression, Dataset, Pool, RecordIndex, Spec};

use crate::output::Failure;
use crate::progress;

#[derive(Args)]
pub(crate) struct Input {
    /// Paths, folders, quoted globs, shard patterns such as train@8, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Force a compression [default: told from the content]
    #[arg(long, value_name = "none|gzip|zlib")]
    compression: Option<Compression>,

    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
}

impl Input {
    pub(crate) fn source(&self) -> Source {
        Source::new(&self.files).compression(self.compression).with_pool(self.pool())
    }

    /// The source, with a progress bar on a terminal, for a command that prints only at its end.
    pub(crate) fn watched(&self) -> Source {
        progress::watch(self.source())
    }

    /// The records, one file after another.
    pub(crate) fn records(&self) -> Dataset<Bytes> {
        Dataset::tfrecord_as(&self.files, self.compression).with_pool(self.pool())
    }

    /// The records of `width` files at a time, in turn.
    pub(crate) fn interleaved(&self, width: usize) -> Dataset<Bytes> {
        let compression = self.compression;
        let read = move |file| Dataset::tfrecord_as(file, compression);
        Dataset::list_files(&self.files).interleave(width, read).with_pool(self.pool())
    }

    pub(crate) fn index(&self) -> feedrace::Result<RecordIndex> {
        RecordIndex::open(&self.files)
    }

    pub(crate) fn pool(&self) -> Pool {
        self.threads.map_or_else(Pool::shared, |threads| Pool::new(threads.get()))
    }
}

/// A spec that cannot be read is a wrong call, whatever the reason.
pub(crate) fn load_spec(path: &Path) -> Result<Spec, Failure> {
    Spec::load(path).map_err(Failure::Call)
}
