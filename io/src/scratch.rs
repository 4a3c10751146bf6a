//! Hidden files that a program removes even when it is interrupted.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempPath;

static EXISTING: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// A hidden file that is removed when this is dropped, such as that of a [`Draft`](crate::Draft).
///
/// ```
/// use feedrace_io::Scratch;
///
/// # let folder = tempfile::tempdir()?;
/// let (scratch, _file) = Scratch::private(folder.path())?;
/// Scratch::remove_all_then(|| assert!(!scratch.path().exists()));
/// # std::io::Result::Ok(())
/// ```
#[derive(Debug)]
pub struct Scratch {
    path: TempPath,
    _listing: Listing,
}

#[derive(Debug)]
struct Listing(PathBuf);

impl Scratch {
    /// Creates one that only its owner can read.
    pub fn private(folder: &Path) -> io::Result<(Self, File)> {
        Self::create(|builder| builder.tempfile_in(folder))
    }

    /// Creates one with the usual permissions, which can become an ordinary file.
    pub(crate) fn ordinary(folder: &Path) -> io::Result<(Self, File)> {
        Self::create(|builder| builder.make_in(folder, |path| File::create_new(path)))
    }

    fn create(
        make: impl FnOnce(&tempfile::Builder<'_, '_>) -> io::Result<tempfile::NamedTempFile>,
    ) -> io::Result<(Self, File)> {
        let mut existing = existing();
        let (file, path) =
            make(tempfile::Builder::new().prefix(".feedrace-").suffix(".partial"))?.into_parts();
        existing.insert(path.to_path_buf());
        Ok((Self { _listing: Listing(path.to_path_buf()), path }, file))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn rename(self, to: &Path, overwrite: bool) -> io::Result<()> {
        let rename = if overwrite { TempPath::persist } else { TempPath::persist_noclobber };
        let renamed = rename(self.path, to).or_else(|failure| {
            // Mounts of buckets can neither link nor rename exclusively.
            let is_free = !overwrite && matches!(to.try_exists(), Ok(false));
            if is_free { failure.path.persist(to) } else { Err(failure) }
        });
        renamed.map_err(|failure| failure.error)
    }

    /// Removes all of this process, and lets no more be made while `end` ends it.
    ///
    /// This is for a thread that handles signals, which run no destructors.
    pub fn remove_all_then(end: impl FnOnce()) {
        let existing = existing();
        existing.iter().for_each(|path| _ = std::fs::remove_file(path));
        end();
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        existing().remove(&self.0);
    }
}

fn existing() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    EXISTING.lock().unwrap_or_else(PoisonError::into_inner)
}
