//! What stands in for object storage when its cargo feature is off.

use std::ops::Range;
use std::path::{Path, PathBuf};

use feedrace_ops::{Bytes, Result, error};

use crate::Entry;

fn refuse<T>(url: &Path) -> Result<T> {
    Err(error!(InvalidArgument, "URLs need feedrace's cargo feature `cloud`")
        .in_file(url.display()))
}

/// An object in storage. Without the cargo feature `cloud`, there are none.
// The private field keeps the compiler from warning that its users' code is unreachable.
#[derive(Clone, Debug)]
pub struct Object(!);

#[expect(missing_docs, reason = "they cannot be called")]
impl Object {
    pub fn open(url: &Path) -> Result<Self> {
        refuse(url)
    }

    pub fn size(&self) -> u64 {
        self.0
    }

    pub fn fetch(&self, _: Range<u64>) -> std::future::Ready<Result<Bytes>> {
        self.0
    }
}

/// Sets options for a bucket, with the cargo feature `cloud`.
pub fn configure(
    bucket: &str,
    _: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
) -> Result<()> {
    refuse(bucket.as_ref())
}

pub(crate) fn expand_urls(urls: Vec<PathBuf>, _: bool) -> Vec<Vec<Result<Entry>>> {
    urls.iter().map(|url| vec![refuse(url)]).collect()
}

pub(crate) fn upload(_: &Path, url: &Path, _: bool) -> Result<()> {
    refuse(url)
}

pub(crate) fn check_writable(url: &Path) -> Result<()> {
    refuse(url)
}

pub(super) fn exists(url: &Path) -> Result<bool> {
    refuse(url)
}

pub(super) fn children(url: &Path) -> Result<Vec<String>> {
    refuse(url)
}
