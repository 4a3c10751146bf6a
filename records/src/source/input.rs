//! One file or pipe.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use feedrace_io::{Files, Scratch, storage};
use feedrace_ops::{Error, Result, without_credentials};
use same_file::Handle;

#[derive(Clone, Debug)]
pub(crate) struct Input {
    /// What messages call it.
    pub(crate) name: Arc<str>,
    given: PathBuf,
    copy: Option<Arc<Scratch>>,
}

impl Input {
    pub(super) fn new(given: PathBuf) -> Self {
        let is_stdin = given == Path::new(Files::STDIN);
        let name = if is_stdin { "<stdin>".into() } else { shown(&given).into() };
        Self { name, given, copy: None }
    }

    /// Where it is read from.
    pub(crate) fn path(&self) -> &Path {
        self.copy.as_ref().map_or(&self.given, |copy| copy.path())
    }

    pub(crate) fn is_stdin(&self) -> bool {
        self.path() == Path::new(Files::STDIN)
    }

    /// Whether it can be read only once. A file that is missing is left for `open` to report.
    pub(crate) fn is_pipe(&self) -> bool {
        self.is_stdin() || self.path().metadata().is_ok_and(|found| !found.is_file())
    }

    /// The size of a file.
    pub(crate) fn size(&self) -> Option<u64> {
        self.path().metadata().ok().filter(|_| !self.is_pipe()).map(|found| found.len())
    }

    /// What tells the file from others under any name, even if it is the standard input.
    pub(crate) fn identity(&self) -> Option<Handle> {
        match self.given == Path::new(Files::STDIN) {
            true => Handle::stdin().ok(),
            // Opening a named pipe would wait for its writer.
            false => self.given.is_file().then(|| Handle::from_path(&self.given).ok())?,
        }
    }

    pub(crate) fn is_at(&self, url: &Path) -> bool {
        shown(url) == *self.name
    }

    pub(crate) fn open(&self) -> Result<Box<dyn Read>> {
        if self.is_stdin() {
            return Ok(Box::new(io::stdin()));
        }
        Ok(Box::new(storage::Reader::open(self.path())?))
    }

    pub(crate) fn blame(&self, error: impl Into<Error>) -> Error {
        error.into().in_file(&self.name)
    }

    pub(crate) fn is_blamed_for(&self, error: &Error) -> bool {
        error.file() == Some(&shown(self.path()))
    }

    pub(super) fn spool(&mut self, folder: &Path) -> Result<()> {
        if self.is_pipe() || storage::is_url(self.path()) {
            let mut pipe = io::BufReader::with_capacity(256 << 10, self.open()?);
            let mut copy = || {
                let (scratch, mut file) = Scratch::private(folder)?;
                io::copy(&mut pipe, &mut file).map(|_| scratch)
            };
            let failed = |error| self.blame(error).context("cannot keep a copy to read twice");
            self.copy = Some(copy().map_err(failed)?.into());
        }
        Ok(())
    }
}

fn shown(path: &Path) -> String {
    without_credentials(&path.to_string_lossy()).to_string()
}
