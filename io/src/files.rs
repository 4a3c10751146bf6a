//! From what a user types to a list of files.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};
use std::{fmt, io};

use feedrace_ops::credentials::shown;
use feedrace_ops::{Error, Result, error};
use walkdir::WalkDir;

use crate::INDEX_SUFFIX;
use crate::storage::{Object, expand_urls, is_url, join, split};

pub(crate) const WILDCARDS: [char; 3] = ['*', '?', '['];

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
/// | `s3://bucket/train-*` | the same in [object storage](crate::storage) |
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
#[derive(Clone, PartialEq, Eq)]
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
        self.entries(|_| None).into_iter().map(|entry| Ok(entry?.path)).collect()
    }

    /// As [`expand`](Self::expand), with the object behind each URL. Those that are `known` need no
    /// request.
    #[doc(hidden)]
    pub fn entries(&self, known: impl Fn(&Path) -> Option<Object>) -> Vec<Result<Entry>> {
        if self.entries.is_empty() {
            return vec![Err(error!(NoFiles, "the list of files is empty"))];
        }
        // `known` may learn more meanwhile, so it is asked only once.
        let objects: Vec<_> =
            self.entries.iter().map(|entry| is_url(entry).then(|| known(entry))).collect();
        let unknown =
            self.entries.iter().zip(&objects).filter(|(_, object)| matches!(object, Some(None)));
        let mut remote =
            expand_urls(unknown.map(|(url, _)| url.clone()).collect(), self.is_text).into_iter();
        let local = |path: Result<PathBuf>| Ok(Entry { path: path?, object: None });
        let expand = |(entry, object): (&PathBuf, _)| match object {
            Some(None) => remote.next().unwrap_or_default(),
            Some(object) => vec![Ok(Entry { path: entry.clone(), object })],
            None => expand(entry, self.is_text).into_iter().map(local).collect(),
        };
        self.entries.iter().zip(objects).flat_map(expand).collect()
    }

    /// Whether listing would wait for the network.
    #[doc(hidden)]
    pub fn needs_requests(&self, known: impl Fn(&Path) -> Option<Object>) -> bool {
        self.entries.iter().any(|entry| is_url(entry) && known(entry).is_none())
    }

    /// Lets a folder stand for its `.txt` files too.
    #[must_use]
    #[doc(hidden)]
    pub fn with_text_files(self) -> Self {
        Self { is_text: true, ..self }
    }
}

impl fmt::Debug for Files {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.entries.iter().map(|entry| shown(entry))).finish()
    }
}

/// One file of a listing.
#[derive(Clone)]
pub struct Entry {
    /// Its path or URL.
    pub path: PathBuf,
    /// For a URL, the object as it was listed.
    pub object: Option<Object>,
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Entry").field(&shown(&self.path)).finish()
    }
}

fn expand(entry: &Path, is_text: bool) -> Vec<Result<PathBuf>> {
    let fail = |error: Error| vec![Err(error.in_file(entry.display()))];
    let or_fail = |files: Vec<_>, reason| match files.is_empty() {
        true => fail(error!(NoFiles, "{reason}")),
        false => files,
    };
    let text = entry.to_str().unwrap_or_default();
    let is_glob = text.contains(WILDCARDS);
    match entry.metadata() {
        _ if text == Files::STDIN => vec![Ok(entry.to_owned())],
        Ok(found) if found.is_dir() => {
            or_fail(walk(entry, is_text), "the folder holds no record files")
        }
        Ok(_) => vec![Ok(entry.to_owned())],
        Err(_) => match shard_paths(entry).map(Vec::from_iter) {
            Some(shards) if !is_glob || shards[0].exists() => shards.into_iter().map(Ok).collect(),
            _ if is_glob => match matches(text, is_text) {
                Ok(files) => or_fail(files, "no files match this pattern"),
                Err(bad) => fail(bad_glob(bad)),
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

pub(crate) fn bad_glob(fault: glob::PatternError) -> Error {
    error!(InvalidArgument, "not a valid glob: {}", fault.msg)
}

fn is_hidden_in_folder(name: &OsStr) -> bool {
    matches!(name.as_encoded_bytes(), [b'.' | b'_', ..])
}

/// Whether a folder stands for the file at this path within it.
pub(crate) fn is_data(within: &Path, is_text: bool) -> bool {
    let suffix = within.extension().and_then(OsStr::to_str).unwrap_or_default();
    let is_sidecar = SIDECAR_SUFFIXES.contains(&suffix) && !(is_text && suffix == "txt");
    !is_sidecar && !within.iter().any(is_hidden_in_folder)
}

fn walk(folder: &Path, is_text: bool) -> Vec<Result<PathBuf>> {
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    entries
        .filter_entry(|entry| entry.depth() == 0 || !is_hidden_in_folder(entry.file_name()))
        .filter_map(|found| match found {
            Ok(entry)
                if entry.file_type().is_dir() || !is_data(entry.file_name().as_ref(), is_text) =>
            {
                None
            }
            Ok(entry) => Some(Ok(entry.into_path())),
            Err(failure) => {
                Some(Err(Error::from(io::Error::from(failure)).in_file(folder.display())))
            }
        })
        .collect()
}

/// The names behind `name@8` or `name@8.suffix`, if `pattern` has that form.
#[doc(hidden)]
pub fn shard_paths(pattern: &Path) -> Option<impl ExactSizeIterator<Item = PathBuf>> {
    let (folder, name) = split(pattern)?;
    let (stem, rest) = name.rsplit_once('@')?;
    let (digits, suffix) = rest.split_at(rest.find('.').unwrap_or(rest.len()));
    let count = digits.parse::<u32>().ok().filter(|count| (1..=1_000_000).contains(count))?;
    let name = move |shard| format!("{stem}-{shard:05}-of-{count:05}{suffix}");
    Some((0..count).map(move |shard| join(&folder, &name(shard))))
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
