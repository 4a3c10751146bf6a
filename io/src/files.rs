//! From what a user types to a list of files.

use std::borrow::Cow;
use std::io;
use std::path::{Component, Path, PathBuf};

use feedrace_ops::{Error, Result, error};
use walkdir::WalkDir;

use crate::INDEX_SUFFIX;

/// Suffixes of the files that describe records and often lie beside them.
const SIDECAR_SUFFIXES: &[&str] =
    &["json", "txt", "md", "yaml", "yml", "pbtxt", "idx", "index", "tfindex", "crc"];

/// Paths, folders, globs and shard patterns, to be read in the order given.
///
/// | Entry | Stands for |
/// | --- | --- |
/// | a file or pipe that exists | itself, whatever its name holds |
/// | a folder | the files in and below it, sorted, except names that start with `.` or `_` and notes such as `.json`, `.txt`, `.md` and `.idx` |
/// | `train-*.tfrecord`, `data/**/part-?` | its matches, sorted; a wildcard never matches a leading `.`, nor the `.idx` of a saved index |
/// | `train@8`, `train@8.gz` | `train-00000-of-00008` to `train-00007-of-00008`, with the suffix |
/// | `-` | standard input |
///
/// ```
/// use feedrace::Files;
///
/// let files = Files::from(["train@2.gz", "extra.tfrecord"]).expand();
/// let names: Vec<_> = files.into_iter().collect::<Result<_, _>>()?;
/// assert_eq!(names[1].to_str(), Some("train-00001-of-00002.gz"));
/// assert_eq!(names.len(), 3);
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Files {
    entries: Vec<PathBuf>,
    /// Whether `.txt` files are data, and not notes.
    is_text: bool,
}

impl Files {
    /// The entry that stands for standard input.
    pub const STDIN: &str = "-";

    /// Lists the files. An entry that stands for none gives an error in its place.
    ///
    /// A plain path is listed even if it does not exist; opening it tells why.
    pub fn expand(&self) -> Vec<Result<PathBuf>> {
        if self.entries.is_empty() {
            return vec![Err(error!(NoFiles, "the list of files is empty"))];
        }
        self.entries.iter().flat_map(|entry| expand(entry, self.is_text)).collect()
    }

    /// Lets a folder stand for its `.txt` files too.
    #[must_use]
    pub fn with_text_files(self) -> Self {
        Self { is_text: true, ..self }
    }
}

fn expand(entry: &Path, is_text: bool) -> Vec<Result<PathBuf>> {
    let fail = |error: Error| vec![Err(error.in_file(entry.display()))];
    let or_fail = |files: Vec<_>, reason| match files.is_empty() {
        true => fail(error!(NoFiles, "{reason}")),
        false => files,
    };
    let text = entry.to_str().unwrap_or_default();
    let is_glob = text.contains(['*', '?', '[']);
    match entry.metadata() {
        _ if text == Files::STDIN => vec![Ok(entry.to_owned())],
        Ok(found) if found.is_dir() => {
            or_fail(walk(entry, is_text), "the folder holds no record files")
        }
        Ok(_) => vec![Ok(entry.to_owned())],
        Err(_) if text.contains("://") => fail(error!(Io, "URLs cannot be read; use a local path")),
        Err(_) => match shard_paths(entry).map(Vec::from_iter) {
            Some(shards) if !is_glob || shards[0].exists() => shards.into_iter().map(Ok).collect(),
            _ if is_glob => match matches(text, is_text) {
                Ok(files) => or_fail(files, "no files match this pattern"),
                Err(bad) => fail(error!(InvalidArgument, "not a valid glob: {}", bad.msg)),
            },
            _ => vec![Ok(entry.to_owned())],
        },
    }
}

/// The parts of a path that start with a dot, other than `.` and `..`.
fn hidden_parts(path: &Path) -> impl Iterator<Item = Cow<'_, str>> {
    let names = path.components().filter(|part| matches!(part, Component::Normal(_)));
    names.map(|name| name.as_os_str().to_string_lossy()).filter(|name| name.starts_with('.'))
}

fn matches(pattern: &str, is_text: bool) -> Result<Vec<Result<PathBuf>>, glob::PatternError> {
    // To the glob crate, a last `**` is only the folders below.
    let pattern = if pattern.ends_with("**") { format!("{pattern}/*") } else { pattern.into() };
    // Its own option for leading dots panics on any name that is not UTF-8.
    let asked_for: Vec<_> = hidden_parts(pattern.as_ref())
        .map(|part| glob::Pattern::new(&part))
        .collect::<Result<_, _>>()?;
    let is_hidden = |path: &Path| {
        hidden_parts(path).any(|part| !asked_for.iter().any(|asked| asked.matches(&part)))
    };
    // `train-*` must go on standing for the records after their indexes are saved beside them.
    let is_index = |path: &Path| {
        path.extension().is_some_and(|suffix| suffix == INDEX_SUFFIX)
            && !pattern.ends_with(INDEX_SUFFIX)
            && path.with_extension("").is_file()
    };
    let mut files = Vec::new();
    let mut folder: Option<PathBuf> = None;
    for found in glob::glob(&pattern)? {
        match found {
            Ok(path) if is_hidden(&path) || is_index(&path) => {}
            // `**` matches a folder and then what is in it, which must not be listed twice.
            Ok(path) if folder.as_ref().is_some_and(|folder| path.starts_with(folder)) => {}
            Ok(path) if path.is_dir() => files.extend(walk(folder.insert(path), is_text)),
            Ok(path) if path == Path::new(Files::STDIN) => {
                files.push(Ok(Path::new(".").join(path)))
            }
            Ok(path) => files.push(Ok(path)),
            Err(failure) => {
                let path = failure.path().to_owned();
                files.push(Err(Error::from(io::Error::from(failure)).in_file(path.display())));
            }
        }
    }
    Ok(files)
}

fn walk(folder: &Path, is_text: bool) -> Vec<Result<PathBuf>> {
    let is_hidden = |entry: &walkdir::DirEntry| {
        entry.depth() > 0 && matches!(entry.file_name().as_encoded_bytes(), [b'.' | b'_', ..])
    };
    let is_sidecar = |path: &Path| {
        let suffix = path.extension().and_then(|suffix| suffix.to_str()).unwrap_or_default();
        SIDECAR_SUFFIXES.contains(&suffix) && !(is_text && suffix == "txt")
    };
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    entries
        .filter_entry(|entry| !is_hidden(entry))
        .filter_map(|found| match found {
            Ok(entry) if entry.file_type().is_dir() || is_sidecar(entry.path()) => None,
            Ok(entry) => Some(Ok(entry.into_path())),
            Err(failure) => {
                Some(Err(Error::from(io::Error::from(failure)).in_file(folder.display())))
            }
        })
        .collect()
}

/// The names behind `name@8` or `name@8.suffix`, if `pattern` has that form.
#[doc(hidden)]
pub fn shard_paths(pattern: &Path) -> Option<impl Iterator<Item = PathBuf>> {
    let (stem, rest) = pattern.file_name()?.to_str()?.rsplit_once('@')?;
    let (digits, suffix) = rest.split_at(rest.find('.').unwrap_or(rest.len()));
    let count = digits.parse::<u32>().ok().filter(|count| (1..=1_000_000).contains(count))?;
    let name = move |shard| format!("{stem}-{shard:05}-of-{count:05}{suffix}");
    Some((0..count).map(move |shard| pattern.with_file_name(name(shard))))
}

macro_rules! from_one_path {
    ($($type:ty),*) => {$(
        impl From<$type> for Files {
            fn from(entry: $type) -> Self {
                Self::from_iter([entry])
            }
        }
    )*};
}

from_one_path!(&str, String, &String, &Path, PathBuf, &PathBuf);

impl<P: AsRef<Path>> FromIterator<P> for Files {
    fn from_iter<I: IntoIterator<Item = P>>(entries: I) -> Self {
        let entries = entries.into_iter().map(|entry| entry.as_ref().to_owned()).collect();
        Self { entries, is_text: false }
    }
}

macro_rules! from_many_paths {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<P: AsRef<Path>, $($generics)*> From<$type> for Files {
            fn from(entries: $type) -> Self {
                entries.iter().collect()
            }
        }
    )*};
}

from_many_paths!([] Vec<P>, [] &Vec<P>, [] &[P], [const N: usize] [P; N]);
