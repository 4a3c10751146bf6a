//! Datasets of records that are read by number.

use std::mem::take;
use std::sync::Mutex;

use feedrace_io::Address;
use feedrace_ops::{Bytes, ElementSpec, Result};

use super::RecordIndex;
use super::file::Reader;
use crate::exec::{Parallel, Work, lock};
use crate::sources::{Size, Summary};
use crate::stage::{Cursor, Origin, Pass, Place, Plan, Position, SourceId};
use crate::{Amount, Dataset};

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
        let records = if self.files.iter().all(|file| file.object().is_some()) {
            let index = self.clone();
            let fetch = move |number| index.clone().fetch(number);
            let look_up =
                |numbers| Select { numbers, index: self.clone(), read: |_, _, number| Ok(number) };
            numbers.mapping(label, look_up).map_async(Amount::Auto, fetch).unlabelled()
        } else {
            numbers.mapping(label, |numbers| Select {
                numbers,
                index: self.clone(),
                read: Self::read,
            })
        };
        records.giving(ElementSpec::scalar::<Bytes>())
    }

    fn read(&self, reader: &mut Reader, number: i64) -> Result<Bytes> {
        let (file, record) = self.find(number.into())?;
        reader.read(file, &self.files[file], record)
    }

    async fn fetch(self, number: i64) -> Result<Bytes> {
        let (file, record) = self.find(number.into())?;
        let file = &self.files[file];
        file.fetch(file.object().expect("all files are objects"), record).await
    }
}

type Read<T> = fn(&RecordIndex, &mut Reader, i64) -> Result<T>;

/// Gives each number its record's origin, and reads what can be read on the pool.
struct Select<T> {
    numbers: Dataset<i64>,
    index: RecordIndex,
    read: Read<T>,
}

impl<T: Send + 'static> Plan<T> for Select<T> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<T>>> {
        let reading = Selecting {
            ids: self.index.paths().map(|path| pass.source_id(&path.to_string_lossy())).collect(),
            index: self.index.clone(),
            read: self.read,
            idle: Mutex::default(),
        };
        Ok(Box::new(Parallel::new(self.numbers.open(pass, take(start)), reading, pass)))
    }
}

struct Selecting<T> {
    index: RecordIndex,
    read: Read<T>,
    ids: Vec<SourceId>,
    idle: Mutex<Vec<Reader>>,
}

impl<T: Send + 'static> Work<i64> for Selecting<T> {
    type Output = T;
    type Scratch = Reader;
    const HAS_ORIGINS: bool = true;

    fn scratch(&self) -> Reader {
        lock(&self.idle).pop().unwrap_or_default()
    }

    fn origin(&self, &number: &i64) -> Origin {
        let Ok((file, record)) = self.index.find(number.into()) else { return Origin::default() };
        let Address { record, offset } = self.index.files[file].address(record);
        Origin(Place::Record { source: self.ids[file], record, offset })
    }

    fn apply(&self, reader: &mut Reader, number: i64) -> Result<Option<T>> {
        (self.read)(&self.index, reader, number).map(Some)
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
