//! Files that get their name only when they are complete.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use feedrace_ops::credentials::shown;
use feedrace_ops::{Error, Result, error};

use crate::Scratch;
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
pub struct Draft {
    temporary: Scratch,
    destination: PathBuf,
    overwrite: bool,
}

impl Draft {
    /// The draft, and a handle that writes to it. Without `overwrite`, it replaces no file.
    pub fn create(destination: &Path, overwrite: bool) -> Result<(Self, File)> {
        if is_url(destination) {
            storage::check_writable(destination)?;
        } else if destination.metadata().is_ok_and(|found| !found.is_file()) {
            let refusal = error!(InvalidArgument, "a folder, pipe or device cannot be replaced");
            return Err(at(destination)(refusal));
        }
        if !overwrite && storage::exists(destination)? {
            return Err(at(destination)(taken()));
        }
        let created = match is_url(destination) {
            true => Scratch::private(&std::env::temp_dir()),
            false => Scratch::ordinary(destination.parent().unwrap_or(Path::new(""))),
        };
        let (temporary, file) = created.map_err(at(destination))?;
        Ok((Self { temporary, destination: destination.to_owned(), overwrite }, file))
    }

    /// The name that the file will have.
    pub fn destination(&self) -> &Path {
        &self.destination
    }

    /// Changes that name for another in the same folder.
    pub fn rename(&mut self, destination: PathBuf) {
        self.destination = destination;
    }

    /// Another handle that writes at the end, so that many drafts need not all be held open.
    pub fn reopen(&self) -> Result<File> {
        open_at_end(self.temporary.path()).map_err(at(&self.destination))
    }

    /// Waits for the disk, so that a power cut cannot leave a name on an incomplete file.
    pub fn sync(&self) -> Result<()> {
        self.reopen()?.sync_data().map_err(at(&self.destination))
    }

    /// Gives the file its name.
    pub fn publish(self) -> Result<()> {
        let Self { temporary, destination, overwrite } = self;
        if is_url(&destination) {
            return storage::upload(temporary.path(), &destination, overwrite)
                .map_err(at(&destination));
        }
        temporary.rename(&destination, overwrite).map_err(at(&destination))
    }
}

impl fmt::Debug for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Draft").field(&shown(&self.destination)).finish()
    }
}

/// Writes to a draft, and holds no descriptor in between.
#[derive(Debug)]
pub(crate) struct Appender(PathBuf);

impl Appender {
    pub(crate) fn to(draft: &Draft) -> Self {
        Self(draft.temporary.path().into())
    }
}

impl io::Write for Appender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        open_at_end(&self.0)?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn open_at_end(path: &Path) -> io::Result<File> {
    File::options().append(true).open(path)
}

pub(crate) fn taken() -> Error {
    let message = "the file exists; set `WriteOptions::overwrite` to replace it";
    io::Error::new(io::ErrorKind::AlreadyExists, message).into()
}
