//! Datasets of records that are read by number.

use std::mem::take;
use std::sync::Mutex;

use feedrace_io::Address;
use feedrace_ops::{Bytes, ElementSpec, Result};

use super::RecordIndex;
use super::file::Reader;
use crate::Dataset;
use crate::exec::{Parallel, Work, lock, open_files_limit};
use crate::sources::{Size, Summary};
use crate::stage::{Cursor, Origin, Pass, Place, Plan, Position, SourceId};

/// The readers of a pass together keep open this part of the files that the process may have.
const PARTS_OF_OPEN_FILES: usize = 4;

impl RecordIndex {
    /// All records in a uniformly random order, which is new in each epoch.
    ///
    /// Unlike [`shuffle`](Dataset::shuffle) it holds no records, and resumes without a replay.
    /// With [`for_rank`](Dataset::for_rank), each rank reads only its own.
    pub fn global_shuffle(&self, seed: u64) -> Dataset<Bytes> {
        self.select(Dataset::permutation(self.len(), seed))
    }

    /// The records with these numbers, read on all threads.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("train.tfrecord");
    /// # let mut writer = RecordWriter::create(&path)?;
    /// # ["a", "b", "c"].into_iter().try_for_each(|record| writer.write(record))?;
    /// # writer.finish()?;
    /// let backwards = RecordIndex::open(&path)?.select(Dataset::range_by(2, -1, -1));
    /// assert_eq!(backwards.iter().collect::<Result<Vec<_>>>()?, ["c", "b", "a"]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn select(&self, numbers: Dataset<i64>) -> Dataset<Bytes> {
        let files = self.files.iter().map(|file| (file.path(), Size::Bytes(file.size)));
        let label = format!("indexed_records({})", Summary::of(files));
        numbers
            .mapping(label, |numbers| Select { numbers, index: self.clone() })
            .giving(ElementSpec::scalar::<Bytes>())
    }
}

struct Select {
    numbers: Dataset<i64>,
    index: RecordIndex,
}

impl Plan<Bytes> for Select {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<Bytes>>> {
        let reading = Selecting {
            ids: self.index.paths().map(|path| pass.source_id(&path.to_string_lossy())).collect(),
            index: self.index.clone(),
            idle: Mutex::default(),
            most_open: open_files_limit() / PARTS_OF_OPEN_FILES / pass.workers().threads(),
        };
        Ok(Box::new(Parallel::new(self.numbers.open(pass, take(start)), reading, pass)))
    }
}

struct Selecting {
    index: RecordIndex,
    ids: Vec<SourceId>,
    idle: Mutex<Vec<Reader>>,
    most_open: usize,
}

impl Work<i64> for Selecting {
    type Output = Bytes;
    type Scratch = Reader;
    const HAS_ORIGINS: bool = true;

    fn scratch(&self) -> Reader {
        lock(&self.idle).pop().unwrap_or_else(|| Reader::holding(self.most_open))
    }

    fn origin(&self, &number: &i64) -> Origin {
        let Ok((file, record)) = self.index.find(number.into()) else { return Origin::default() };
        let Address { record, offset } = self.index.files[file].address(record);
        Origin(Place::Record { source: self.ids[file], record, offset })
    }

    fn apply(&self, reader: &mut Reader, number: i64) -> Result<Option<Bytes>> {
        let (file, record) = self.index.find(number.into())?;
        reader.read(file, &self.index.files[file], record).map(Some)
    }

    fn prepare(&self, &number: &i64) {
        if let Ok((file, record)) = self.index.find(number.into()) {
            self.index.files[file].offsets.prefetch(record);
        }
    }

    fn recycle(&self, reader: Reader) {
        lock(&self.idle).push(reader);
    }
}
