//! Where tasks write.

mod outputs;
mod syncer;

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};

use feedrace_io::{Compression, shard_paths, storage};
use feedrace_ops::{Error, Result, error};

pub(crate) use outputs::{Outputs, Shards};

use crate::Format;

/// A file, a set of shards or a stream to write.
///
/// No file appears under its name until all that a task writes is complete. An input is never
/// replaced, and another file only with [`overwrite`](Self::overwrite).
///
/// ```
/// use feedrace::prelude::*;
/// use feedrace::records::{Source, Target};
///
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("train.tfrecord");
/// RecordWriter::create(&path)?.finish()?;
/// let error = Source::new(&path).copy(Target::new(&path).overwrite(true)).unwrap_err();
/// assert!(error.message().contains("also an input"));
/// # Result::<()>::Ok(())
/// ```
#[must_use]
pub struct Target {
    pub(crate) path: PathBuf,
    stream: Option<Box<dyn Write>>,
    compression: Option<Compression>,
    overwrite: bool,
}

impl Target {
    /// A file, compressed if its suffix says so. `train@8.gz` is eight shards, written in turn.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), stream: None, compression: None, overwrite: false }
    }

    /// A pipe or any other stream, which messages call `name`.
    pub fn stream(name: &str, stream: impl Write + 'static) -> Self {
        Self { stream: Some(Box::new(stream)), ..Self::new(name) }
    }

    /// Sets the compression, if one is given, whatever the suffix.
    pub fn compression(self, compression: impl Into<Option<Compression>>) -> Self {
        Self { compression: compression.into(), ..self }
    }

    /// Whether an existing file is replaced, once the new one is complete.
    pub fn overwrite(self, overwrite: bool) -> Self {
        Self { overwrite, ..self }
    }

    /// The folder for a task's temporary files, which may be as large as the output.
    pub(crate) fn scratch_folder(&self) -> PathBuf {
        let is_file = !(self.is_stream() || is_device(&self.path) || storage::is_url(&self.path));
        match self.path.parent().filter(|_| is_file) {
            Some(folder) => Path::new(".").join(folder),
            None => std::env::temp_dir(),
        }
    }

    pub(crate) fn is_stream(&self) -> bool {
        self.stream.is_some()
    }

    pub(crate) fn is_sharded(&self) -> bool {
        shard_paths(&self.path).is_some()
    }

    /// How the file is compressed. Its name must not promise what is never written.
    pub(crate) fn chosen_compression(&self) -> Result<Compression> {
        match self.path.extension().and_then(|suffix| suffix.to_str()?.split('-').next()) {
            Some(other @ ("zst" | "zstd" | "bz2" | "xz" | "lz4" | "zip")) => {
                Err(self.misfit(format_args!("only gzip and zlib are written, and not .{other}")))
            }
            _ => Ok(self.compression.unwrap_or_else(|| Compression::of_path(&self.path))),
        }
    }

    /// Another file that is written as this one would be.
    pub(crate) fn beside(&self, path: PathBuf) -> Self {
        Self::new(path).compression(self.compression).overwrite(self.overwrite)
    }

    /// The same target, if what has been written to it can be taken back.
    pub(crate) fn again(&self) -> Option<Self> {
        (!self.is_stream() && !is_device(&self.path)).then(|| self.beside(self.path.clone()))
    }

    /// For a task that writes nothing but TFRecord.
    pub(crate) fn expect_records(self) -> Result<Self> {
        match Format::of_path(&self.path) {
            None | Some(Format::TfRecord) => Ok(self),
            Some(other) => Err(self.misfit(format_args!("only `convert` writes {other}"))),
        }
    }

    pub(crate) fn misfit(&self, reason: impl fmt::Display) -> Error {
        error!(InvalidArgument, "{reason}").in_file(self.path.display())
    }
}

pub(crate) fn exists(path: &Path) -> Error {
    error!(InvalidArgument, "the file exists; pass --force to replace it").in_file(path.display())
}

/// Whether this is something like `/dev/null` or a named pipe, which must not be renamed over.
fn is_device(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Target").field("path", &self.path).finish_non_exhaustive()
    }
}
