//! Files that get their name only when they are complete.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use feedrace_ops::{Error, Result};
use tempfile::TempPath;

use crate::storage::{self, at, is_url};

/// A hidden file beside its destination. It is removed if dropped unpublished.
///
/// The draft for a URL lies in the temporary folder, and publishing uploads it.
///
/// ```
/// use std::io::Write;
///
/// use feedrace::io::Draft;
///
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("notes.txt");
/// let (draft, mut file) = Draft::create(&path, false)?;
/// file.write_all(b"all or nothing")?;
/// assert!(!path.exists());
/// draft.sync()?;
/// draft.publish()?;
/// assert!(path.exists());
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Debug)]
pub struct Draft {
    temporary: TempPath,
    destination: PathBuf,
    overwrite: bool,
}

impl Draft {
    /// The draft, and a handle that writes to it. Without `overwrite`, it replaces no file.
    pub fn create(destination: &Path, overwrite: bool) -> Result<(Self, File)> {
        if !overwrite && storage::exists(destination)? {
            return Err(at(destination)(taken()));
        }
        let folder = match is_url(destination) {
            true => std::env::temp_dir(),
            false => destination.parent().unwrap_or(Path::new("")).into(),
        };
        let mut builder = tempfile::Builder::new();
        builder.prefix(".feedrace-").suffix(".partial");
        // `File::create_new` gives the usual permissions, where a temporary file's are private.
        let created = match is_url(destination) {
            true => builder.tempfile_in(folder),
            false => builder.make_in(folder, |path| File::create_new(path)),
        };
        let (file, temporary) = created.map_err(at(destination))?.into_parts();
        Ok((Self { temporary, destination: destination.to_owned(), overwrite }, file))
    }

    /// The name that the file will have.
    pub fn destination(&self) -> &Path {
        &self.destination
    }

    /// Waits for the disk, so that a power cut cannot leave a name on an incomplete file.
    pub fn sync(&self) -> Result<()> {
        let file = File::options().write(true).open(&self.temporary);
        file.and_then(|file| file.sync_data()).map_err(at(&self.destination))
    }

    /// Gives the file its name.
    pub fn publish(self) -> Result<()> {
        let Self { temporary, destination, overwrite } = self;
        if is_url(&destination) {
            return storage::upload(&temporary, &destination, overwrite).map_err(at(&destination));
        }
        let rename = if overwrite { TempPath::persist } else { TempPath::persist_noclobber };
        rename(temporary, &destination).map_err(|failure| at(&destination)(failure.error))
    }
}

pub(crate) fn taken() -> Error {
    let message = "the file exists; set `WriteOptions::overwrite` to replace it";
    io::Error::new(io::ErrorKind::AlreadyExists, message).into()
}
