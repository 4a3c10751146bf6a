//! Random access to records.

mod file;
mod scan;
mod select;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use feedrace_io::{Entry, Files, INDEX_SUFFIX};
use feedrace_ops::{Bytes, Result, ensure, error};

use self::file::{IndexedFile, Reader};
use crate::Dataset;

/// The place of every record in some uncompressed TFRecord files, for reading them in any order.
///
/// Records are numbered from zero through all files. The index takes under 3 bytes a record, and
/// is cheap to clone. Damage that ends a file counts as one record, which gives that error.
///
/// ```
/// use feedrace::prelude::*;
///
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("train.tfrecord");
/// let mut writer = RecordWriter::create(&path)?;
/// ["a", "b", "c"].into_iter().try_for_each(|record| writer.write(record))?;
/// writer.finish()?;
///
/// let index = RecordIndex::open(&path)?;
/// assert_eq!((index.len(), index.get(2)?), (3, "c".into()));
/// assert_eq!(index.global_shuffle(7).iter().count(), 3);
///
/// index.save()?;
/// assert_eq!(std::fs::read_to_string(folder.path().join("train.tfrecord.idx"))?, "0 17\n17 17\n34 17\n");
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone)]
pub struct RecordIndex {
    files: Arc<[Arc<IndexedFile>]>,
    /// The number of each file's first record, and then of all records.
    starts: Arc<[u64]>,
}

impl RecordIndex {
    /// Indexes files, blocking for about as long as reading them takes.
    ///
    /// A file that has an index [saved](Self::save) beside it is not read, unless that is stale.
    ///
    /// # Errors
    ///
    /// If a file cannot be read, is compressed, is a pipe, or is no TFRecord file.
    pub fn open(files: impl Into<Files>) -> Result<Self> {
        Self::of(Dataset::from_iter(entries(files)?).flat_map(scan::index).iter())
    }

    /// Takes the index of each file from the one of `indexes` in the same place. They are in
    /// DALI's format, and may lie anywhere.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open), and if an index is stale.
    pub fn load(
        files: impl Into<Files>,
        indexes: impl IntoIterator<Item: AsRef<Path>>,
    ) -> Result<Self> {
        let entries = entries(files)?;
        let indexes = one_for_each(entries.len(), indexes)?;
        let load = |(entry, index): (Entry, PathBuf)| {
            IndexedFile::open(entry)?.with_saved(&index).map(Arc::new)
        };
        Self::of(Dataset::from_iter(entries.into_iter().zip(indexes)).try_map(load).iter())
    }

    fn of(files: impl Iterator<Item = Result<Arc<IndexedFile>>>) -> Result<Self> {
        let files: Arc<[_]> = files.collect::<Result<_>>()?;
        let ends = files.iter().scan(0, |total, file| {
            *total += file.len();
            Some(*total)
        });
        Ok(Self { starts: [0].into_iter().chain(ends).collect(), files })
    }

    /// Writes the index of each `FILE` to `FILE.idx`, where [`open`](Self::open) finds it.
    ///
    /// # Errors
    ///
    /// As [`save_as`](Self::save_as).
    pub fn save(&self) -> Result<()> {
        self.save_as(self.paths().map(beside))
    }

    /// Writes the index of each file to the one of `indexes` in the same place, in DALI's format:
    /// a line with the offset and the size of each record's frame.
    ///
    /// # Errors
    ///
    /// If a file is damaged, or if something other than an index would be replaced.
    pub fn save_as(&self, indexes: impl IntoIterator<Item: AsRef<Path>>) -> Result<()> {
        let indexes = one_for_each(self.files.len(), indexes)?;
        self.files.iter().zip(indexes).try_for_each(|(file, index)| file.save(&index))
    }

    /// The files, in order.
    pub fn paths(&self) -> impl ExactSizeIterator<Item = &Path> {
        self.files.iter().map(|file| file.path())
    }

    /// The number of records.
    pub fn len(&self) -> u64 {
        self.starts[self.files.len()]
    }

    /// Whether there are no records.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Reads one record, and checks both its checksums. For many, [`select`](Self::select) is faster.
    pub fn get(&self, number: u64) -> Result<Bytes> {
        let (file, record) = self.find(number.into())?;
        Reader::default().read(file, &self.files[file], record)
    }

    /// The index of a record's file, and its number there.
    #[inline]
    fn find(&self, number: i128) -> Result<(usize, u64)> {
        let len = self.len();
        let known = u64::try_from(number).ok().filter(|&number| number < len);
        let number =
            known.ok_or_else(|| error!(BadIndex, "there is no record {number} among {len}"))?;
        let file = self.starts.partition_point(|&start| start <= number) - 1;
        Ok((file, number - self.starts[file]))
    }
}

fn entries(files: impl Into<Files>) -> Result<Vec<Entry>> {
    files.into().entries(|_| None).into_iter().collect()
}

fn beside(path: &Path) -> PathBuf {
    path.with_added_extension(INDEX_SUFFIX)
}

fn one_for_each(
    files: usize,
    indexes: impl IntoIterator<Item: AsRef<Path>>,
) -> Result<Vec<PathBuf>> {
    let indexes: Vec<_> = indexes.into_iter().map(|index| index.as_ref().to_owned()).collect();
    let found = indexes.len();
    ensure!(found == files, InvalidArgument, "{files} files need as many indexes, not {found}");
    Ok(indexes)
}

impl fmt::Debug for RecordIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RecordIndex({} records in {} files)", self.len(), self.files.len())
    }
}
