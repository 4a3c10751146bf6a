//! The files of a source, and what a checkpoint remembers of them.

use std::fmt;
use std::path::Path;
use std::sync::{Mutex, OnceLock};

use feedrace_io::storage::{Object, is_url};
use feedrace_io::{Entry, Files};
use feedrace_ops::{Result, ensure, without_credentials};
use serde::{Deserialize, Serialize};

use super::reading::BYTES_AHEAD;
use crate::exec::{lock, open_files_limit};
use crate::random::fingerprint;
use crate::stage::unresumable;

const MOST_OBJECTS_AHEAD: usize = 128;
const MOST_LARGE_OBJECTS_AHEAD: usize = 16;

/// A summary, and the name of a pipe if there is one.
type Survey = (Summary, Option<String>);

#[derive(Debug)]
pub(crate) struct Listing {
    files: Files,
    complete: OnceLock<Vec<Entry>>,
    last_survey: Mutex<Option<Survey>>,
}

impl Listing {
    pub(crate) fn new(files: Files) -> Self {
        Self { files, complete: OnceLock::new(), last_survey: Mutex::default() }
    }

    pub(crate) fn entries(&self) -> Vec<Result<Entry>> {
        self.entries_knowing(|_| None)
    }

    pub(super) fn entries_knowing(
        &self,
        known: impl Fn(&Path) -> Option<Object>,
    ) -> Vec<Result<Entry>> {
        if let Some(entries) = self.complete.get() {
            return entries.iter().cloned().map(Ok).collect();
        }
        let entries = self.files.entries(known);
        // What is missing now may be there for the next pass.
        if let Ok(complete) = entries.iter().cloned().collect() {
            _ = self.complete.set(complete);
        }
        entries
    }

    pub(super) fn needs_requests(&self, known: impl Fn(&Path) -> Option<Object>) -> bool {
        self.complete.get().is_none() && self.files.needs_requests(known)
    }

    /// How many of its objects to open before their turn, so that their latency is hidden.
    /// The `width` that are read side by side tend to end together.
    pub(crate) fn objects_ahead(&self, width: usize) -> usize {
        let sample = self.complete.get().into_iter().flatten().take(MOST_OBJECTS_AHEAD);
        let (count, bytes) = sample
            .filter_map(|entry| entry.object.as_ref())
            .fold((0, 1), |(count, bytes), object| (count + 1, bytes + object.size()));
        if count == 0 {
            return 0;
        }
        let by_bytes = (BYTES_AHEAD * count).div_ceil(bytes) as usize;
        // Each takes a socket.
        let most = MOST_OBJECTS_AHEAD.min(open_files_limit() / 4);
        by_bytes.max(width.min(MOST_LARGE_OBJECTS_AHEAD)).min(most)
    }

    /// Looks at each of its `entries`, and tells `note` its size if it has one.
    pub(super) fn survey(
        &self,
        entries: &[Result<Entry>],
        note: impl Fn(&Entry, Option<u64>),
    ) -> Survey {
        let sizes: Vec<_> =
            entries.iter().flatten().map(|entry| (entry, Size::of(entry))).collect();
        sizes.iter().for_each(|(entry, size)| note(entry, size.bytes()));
        let sizes = sizes.iter().map(|(entry, size)| (entry.path.as_path(), *size));
        let pipe = sizes
            .clone()
            .find(|(_, size)| *size == Size::Pipe)
            .map(|(path, _)| format!("{path:?}"));
        lock(&self.last_survey).insert((Summary::of(sizes), pipe)).clone()
    }

    /// How many files it has, once all have been found.
    pub(crate) fn len(&self) -> Option<usize> {
        self.complete.get().map(Vec::len)
    }

    /// The files as they are now, unless one cannot be read again.
    pub(crate) fn summary(&self) -> Result<Summary> {
        resumable(self.survey(&self.entries(), |_, _| {}))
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
    pub(crate) fn of(Entry { path, object }: &Entry) -> Self {
        if let Some(object) = object {
            return Self::Bytes(object.size());
        }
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
            // A URL may be signed anew.
            let shown = is_url(path).then(|| without_credentials(&path.to_string_lossy()));
            let name = shown.as_ref().map_or(path, Path::new).file_name().unwrap_or_default();
            let name = name.as_encoded_bytes().to_vec();
            name.into_iter().map(u64::from).chain([size.bytes().unwrap_or(u64::MAX)])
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
