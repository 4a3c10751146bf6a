//! Files, be they local or in object storage.
//!
//! A URL goes wherever a path does: `s3://`, `gs://`, `az://`, `http://` or `https://`. That needs
//! the cargo feature `cloud`. The functions here block; datasets wait for the network on tokio.
//!
//! ```
//! use feedrace::storage;
//!
//! # let folder = tempfile::tempdir()?;
//! # let folder = folder.path();
//! std::fs::write(folder.join("notes.txt"), "mill race")?;
//! assert_eq!(storage::children(folder)?, ["notes.txt"]);
//! assert_eq!(storage::read(folder.join("notes.txt"))?, "mill race");
//! assert!(!storage::exists(folder.join("other.txt"))?);
//! # feedrace::Result::<()>::Ok(())
//! ```

#[cfg(feature = "cloud")]
mod cloud;
#[cfg(not(feature = "cloud"))]
#[path = "no_cloud.rs"]
mod cloud;
mod reader;

use std::io::Read;
use std::path::{Path, PathBuf};

use feedrace_ops::credentials::split_query;
use feedrace_ops::{Bytes, Error, Result};

pub use cloud::{Object, configure};
pub(crate) use cloud::{check_writable, expand_urls, upload};
pub use reader::Reader;

/// Whether a path is a URL, of any scheme.
pub fn is_url(path: impl AsRef<Path>) -> bool {
    let scheme = path.as_ref().to_str().and_then(|text| text.split_once("://"));
    scheme.is_some_and(|(scheme, _)| scheme.len() > 1 && scheme.chars().all(char::is_alphanumeric))
}

/// The whole content of a file.
pub fn read(path: impl AsRef<Path>) -> Result<Bytes> {
    let (path, mut content) = (path.as_ref(), Vec::new());
    Reader::open(path)?.read_to_end(&mut content).map_err(at(path))?;
    Ok(content.into())
}

/// Whether there is a file or a folder at this path.
pub fn exists(path: impl AsRef<Path>) -> Result<bool> {
    let path = path.as_ref();
    if is_url(path) { cloud::exists(path) } else { path.try_exists().map_err(at(path)) }
}

/// The names of the files and folders in a folder, sorted.
pub fn children(folder: impl AsRef<Path>) -> Result<Vec<String>> {
    let folder = folder.as_ref();
    let local = || {
        let name = |entry: std::fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
        folder.read_dir()?.map(|entry| entry.map(name)).collect::<std::io::Result<Vec<_>>>()
    };
    let mut names =
        if is_url(folder) { cloud::children(folder) } else { local().map_err(at(folder)) }?;
    names.sort();
    Ok(names)
}

/// The path of `name` in `folder`. A URL keeps its query, which may sign it, at the end.
#[doc(hidden)]
pub fn join(folder: &Path, name: &str) -> PathBuf {
    let Some(url) = folder.to_str().filter(|url| is_url(url)) else { return folder.join(name) };
    let (folder, query) = split_query(url);
    format!("{}/{name}{query}", folder.trim_end_matches('/')).into()
}

/// The folder and the name that [`join`] makes this path of.
#[doc(hidden)]
pub fn split(path: &Path) -> Option<(PathBuf, &str)> {
    let Some(url) = path.to_str().filter(|url| is_url(url)) else {
        return Some((path.parent()?.into(), path.file_name()?.to_str()?));
    };
    let (url, query) = split_query(url);
    url.rsplit_once('/').map(|(folder, name)| (format!("{folder}{query}").into(), name))
}

pub(crate) fn at<E: Into<Error>>(path: &Path) -> impl FnOnce(E) -> Error {
    move |error| error.into().in_file(path.display())
}
