//! Where written bytes go: through a compressor, into a file that is named only when complete.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use feedrace_ops::{Error, Result};
use flate2::write::{GzEncoder, ZlibEncoder};
use tempfile::TempPath;

use super::Compression;

#[derive(Debug)]
pub(super) enum Compressor<W: Write> {
    None(W),
    Gzip(GzEncoder<W>),
    Zlib(ZlibEncoder<W>),
}

impl<W: Write> Compressor<W> {
    pub(super) fn new(output: W, compression: Compression) -> Self {
        let level = flate2::Compression::default();
        match compression {
            Compression::None => Self::None(output),
            Compression::Gzip => Self::Gzip(GzEncoder::new(output, level)),
            Compression::Zlib => Self::Zlib(ZlibEncoder::new(output, level)),
        }
    }

    pub(super) fn finish(self) -> io::Result<W> {
        let mut output = match self {
            Self::None(output) => output,
            Self::Gzip(encoder) => encoder.finish()?,
            Self::Zlib(encoder) => encoder.finish()?,
        };
        output.flush()?;
        Ok(output)
    }

    fn as_write(&mut self) -> &mut dyn Write {
        match self {
            Self::None(output) => output,
            Self::Gzip(encoder) => encoder,
            Self::Zlib(encoder) => encoder,
        }
    }
}

impl<W: Write> Write for Compressor<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.as_write().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.as_write().flush()
    }
}

/// A hidden file beside its destination. It is removed if dropped unpublished.
#[derive(Debug)]
pub(super) struct Draft {
    temporary: TempPath,
    destination: PathBuf,
    overwrite: bool,
}

impl Draft {
    /// The draft, and a handle that writes to it.
    pub(super) fn create(destination: &Path, overwrite: bool) -> io::Result<(Self, File)> {
        if !overwrite && destination.try_exists()? {
            let message = "the file exists; set `WriteOptions::overwrite` to replace it";
            return Err(io::Error::new(io::ErrorKind::AlreadyExists, message));
        }
        let folder = destination.parent().unwrap_or(Path::new(""));
        // `File::create_new` gives the usual permissions, where a temporary file's are private.
        let (file, temporary) = tempfile::Builder::new()
            .prefix(".feedrace-")
            .suffix(".partial")
            .make_in(folder, |path| File::create_new(path))?
            .into_parts();
        Ok((Self { temporary, destination: destination.to_owned(), overwrite }, file))
    }

    pub(super) fn destination(&self) -> &Path {
        &self.destination
    }

    /// Waits for the disk, so that a power cut cannot leave a name on an incomplete file.
    pub(super) fn sync(&self) -> io::Result<()> {
        File::options().write(true).open(&self.temporary)?.sync_data()
    }

    pub(super) fn publish(self) -> Result<()> {
        let Self { temporary, destination, overwrite } = self;
        let rename = if overwrite { TempPath::persist } else { TempPath::persist_noclobber };
        rename(temporary, &destination)
            .map_err(|failure| Error::from(failure.error).in_file(destination.display()))
    }
}
