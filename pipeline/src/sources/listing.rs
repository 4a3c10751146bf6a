//! The files of a source, and what a checkpoint remembers of them.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use feedrace_io::Files;
use feedrace_ops::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::exec::lock;
use crate::random::fingerprint;
use crate::stage::unresumable;

/// A summary, and the name of a pipe if there is one.
type Survey = (Summary, Option<String>);

#[derive(Debug)]
pub(crate) struct Listing {
    files: Files,
    complete: OnceLock<Vec<PathBuf>>,
    last_survey: Mutex<Option<Survey>>,
}

impl Listing {
    pub(super) fn new(files: Files) -> Self {
        Self { files, complete: OnceLock::new(), last_survey: Mutex::default() }
    }

    pub(crate) fn paths(&self) -> Vec<Result<PathBuf>> {
        if let Some(paths) = self.complete.get() {
            return paths.iter().cloned().map(Ok).collect();
        }
        let paths = self.files.expand();
        // What is missing now may be there for the next pass.
        if let Ok(complete) = paths.iter().cloned().collect() {
            _ = self.complete.set(complete);
        }
        paths
    }

    /// Looks at each of its `paths`.
    pub(super) fn survey(&self, paths: &[Result<PathBuf>]) -> Survey {
        let sizes: Vec<_> =
            paths.iter().flatten().map(|path| (path.as_path(), Size::of(path))).collect();
        let pipe =
            sizes.iter().find(|(_, size)| *size == Size::Pipe).map(|(path, _)| format!("{path:?}"));
        lock(&self.last_survey).insert((Summary::of(sizes.into_iter()), pipe)).clone()
    }

    /// The files as they are now, unless one cannot be read again.
    pub(crate) fn summary(&self) -> Result<Summary> {
        resumable(self.survey(&self.paths()))
    }

    /// The files as the last pass found them. That takes no time, however many they are.
    pub(crate) fn last_summary(&self) -> Result<Summary> {
        let last = lock(&self.last_survey).clone();
        last.map_or_else(|| self.summary(), resumable)
    }
}

fn resumable((summary, pipe): Survey) -> Result<Summary> {
    pipe.map_or(Ok(summary), |pipe| Err(unresumable(&pipe)))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Size {
    Bytes(u64),
    Pipe,
    Missing,
}

impl Size {
    pub(crate) fn of(path: &Path) -> Self {
        match path.metadata() {
            _ if path == Path::new(Files::STDIN) => Self::Pipe,
            Ok(found) if found.is_file() => Self::Bytes(found.len()),
            Ok(_) => Self::Pipe,
            Err(_) => Self::Missing,
        }
    }

    fn bytes(self) -> Option<u64> {
        if let Self::Bytes(size) = self { Some(size) } else { None }
    }
}

/// The names and sizes of files, but not their folders: data may move before a checkpoint is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Summary {
    count: u64,
    bytes: u64,
    pub(super) fingerprint: u64,
}

impl Summary {
    pub(super) fn of<'a>(files: impl Iterator<Item = (&'a Path, Size)> + Clone) -> Self {
        let sizes = files.clone().filter_map(|(_, size)| size.bytes());
        let facts = files.flat_map(|(path, size)| {
            let name = path.file_name().unwrap_or_default().as_encoded_bytes();
            name.iter().map(|&byte| byte.into()).chain([size.bytes().unwrap_or(u64::MAX)])
        });
        Self {
            count: sizes.clone().count() as u64,
            bytes: sizes.sum(),
            fingerprint: fingerprint(facts),
        }
    }

    pub(crate) fn check_same(&self, found: &Self) -> Result<()> {
        ensure!(
            self == found,
            Checkpoint,
            "the checkpoint does not fit: the names or sizes of the files have changed; it is for \
             {self}, and there are {found}"
        );
        Ok(())
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} files of {} bytes [{:012x}]", self.count, self.bytes, self.fingerprint)
    }
}
