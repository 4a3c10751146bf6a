//! Records from files, pipes and any `AsyncRead`.

use feedrace_io::{Compression, Files};
use feedrace_ops::{Bytes, ElementSpec, Result};
use tokio::io::AsyncRead;

use super::OneShot;
use super::reading::{Blocks, Format, Reading, Supply};
use crate::Dataset;
use crate::ranks::Part;
use crate::stage::{Cursor, Pass, Plan, Position};

impl Dataset<Bytes> {
    /// The records of TFRecord files, one file after another; see [`Files`] for what names them.
    ///
    /// Plain, gzip and zlib files are told apart by their content, and both checksums of every
    /// record are checked. A record with a corrupt payload costs only itself. Any other damage
    /// ends its file with an error, and the next file follows.
    ///
    /// Records share the block that they were read in, of 256 KiB or more. Copy those that you
    /// keep for long; `shuffle` and `filter` see to that themselves.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let mut writer = ShardedWriter::create(folder.path().join("train@2.gz"))?;
    /// ["a", "b", "c"].into_iter().try_for_each(|record| writer.write(record))?;
    /// writer.finish()?;
    ///
    /// let records = Dataset::tfrecord(folder.path().join("train-*"));
    /// assert_eq!(records.iter().collect::<Result<Vec<_>>>()?, ["a", "c", "b"]);
    ///
    /// let mixed = Dataset::list_files(folder.path()).interleave(2, Dataset::tfrecord);
    /// assert_eq!(mixed.iter().collect::<Result<Vec<_>>>()?, ["a", "b", "c"]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn tfrecord(files: impl Into<Files>) -> Self {
        Self::tfrecord_as(files, None)
    }

    /// As [`tfrecord`](Self::tfrecord), taking the files to have this compression, if one is given.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let path = folder.path().join("train.gz");
    /// RecordWriter::create(&path)?.finish()?;
    /// let error = Dataset::tfrecord_as(path, Compression::Zlib).iter().next().unwrap();
    /// assert_eq!(error.unwrap_err().kind(), ErrorKind::BadCompression);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn tfrecord_as(
        files: impl Into<Files>,
        compression: impl Into<Option<Compression>>,
    ) -> Self {
        Self::read_files("tfrecord".into(), files.into(), Format::Records(compression.into()))
    }

    /// The records in the bytes of any reader, such as a socket or a download.
    ///
    /// With no `compression`, the content tells it. The reader is polled on tokio. It can be read
    /// only once, and cannot be checkpointed.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let mut bytes = Vec::new();
    /// let mut writer = RecordWriter::new(&mut bytes, Compression::Zlib);
    /// writer.write("a record")?;
    /// writer.finish()?;
    ///
    /// let records = Dataset::tfrecord_reader(std::io::Cursor::new(bytes), None);
    /// assert_eq!(records.iter().collect::<Result<Vec<_>>>()?, ["a record"]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn tfrecord_reader(
        reader: impl AsyncRead + Send + 'static,
        compression: impl Into<Option<Compression>>,
    ) -> Self {
        let reader = OneShot::new("a reader", reader);
        Self::source("tfrecord_reader", Reader { reader, compression: compression.into() })
            .giving(ElementSpec::scalar::<Bytes>())
    }
}

struct Reader<R> {
    reader: OneShot<R>,
    compression: Option<Compression>,
}

impl<R: AsyncRead + Send + 'static> Plan<Bytes> for Reader<R> {
    fn open(&self, pass: &Pass, _: &mut Position) -> Result<Box<dyn Cursor<Bytes>>> {
        let (reader, format) = (self.reader.for_pass(pass), Format::Records(self.compression));
        Ok(Reading::new(pass, move |pass| {
            let supply = Supply::of_reader(reader.take()?, &pass.runtime()?);
            Ok(Blocks::of_stream("<reader>", supply, format, &Part::Whole, pass))
        }))
    }
}
