//! Writing records to files, shards and streams.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use feedrace_ops::{Error, Result, error};
use prost::Message;

use super::deflating::Deflating;
use super::frame::{FOOTER, HEADER, MAX_RECORD_BYTES, checksum, header};
use super::{Compression, Joiner, Segment, framer};
use crate::Draft;
use crate::draft::Appender;
use crate::files::shard_paths;

/// Appends a record of at most [`MAX_RECORD_BYTES`] to `out`, with its length and checksums.
///
/// ```
/// let mut file = Vec::new();
/// feedrace::io::append_frame(b"four", &mut file)?;
/// assert_eq!(file.len(), 20);
/// # feedrace::Result::<()>::Ok(())
/// ```
#[inline]
pub fn append_frame(record: &[u8], out: &mut Vec<u8>) -> Result<()> {
    if record.len() > MAX_RECORD_BYTES {
        return Err(framer::too_large(record.len() as u64));
    }
    out.reserve(HEADER + record.len() + FOOTER);
    out.extend_from_slice(&header(record.len() as u64));
    out.extend_from_slice(record);
    out.extend_from_slice(&checksum(record));
    Ok(())
}

/// How files are created.
///
/// ```
/// use feedrace::{Compression, WriteOptions};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("train.tfrecord");
/// let options = WriteOptions::new().compression(Compression::Zlib).overwrite(true);
/// options.create(&path)?.finish()?;
/// options.create(&path)?.finish()?;
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct WriteOptions {
    compression: Option<Compression>,
    overwrite: bool,
}

impl WriteOptions {
    /// Compression by the suffix (`.gz`, `.gzip`, `.zz`, `.zlib`), and no overwriting.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the compression, whatever the suffix.
    pub fn compression(self, compression: Compression) -> Self {
        Self { compression: Some(compression), ..self }
    }

    /// Whether an existing file is replaced, once the new one is complete.
    pub fn overwrite(self, overwrite: bool) -> Self {
        Self { overwrite, ..self }
    }

    /// Starts one file.
    pub fn create(&self, path: impl AsRef<Path>) -> Result<RecordWriter> {
        self.create_with(path.as_ref(), 1, |_, file| file)
    }

    fn create_with<W: Write>(
        &self,
        path: &Path,
        writers: usize,
        output: fn(&Draft, File) -> W,
    ) -> Result<RecordWriter<W>> {
        let (draft, file) = Draft::create(path, self.overwrite)?;
        let compression = self.compression.unwrap_or_else(|| Compression::of_path(path));
        let writer = RecordWriter::among(writers, output(&draft, file), compression);
        Ok(RecordWriter { draft: Some(draft), ..writer })
    }

    /// Starts the shards of a pattern, as [`ShardedWriter::create`] describes.
    pub fn create_sharded(&self, pattern: impl AsRef<Path>) -> Result<ShardedWriter> {
        let pattern = pattern.as_ref();
        let paths = shard_paths(pattern).ok_or_else(|| {
            error!(InvalidArgument, "expected a name with a shard count, such as train@8.tfrecord")
                .in_file(pattern.display())
        })?;
        // There may be more shards than the process may have open files.
        let count = paths.len();
        let create = |path: PathBuf| self.create_with(&path, count, |draft, _| Appender::to(draft));
        let shards = paths.map(create).collect::<Result<_>>()?;
        Ok(ShardedWriter { shards, next: 0 })
    }
}

/// Writes records that TensorFlow can read.
///
/// A file appears under its name only when [`finish`](Self::finish) succeeds. A writer that is
/// dropped before that leaves nothing behind.
///
/// ```
/// use feedrace::{Dataset, Example, RecordWriter};
///
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("train.tfrecord.gz");
/// let mut writer = RecordWriter::create(&path)?;
/// writer.write_message(&Example::new().with("label", 200))?;
/// writer.write(b"or any bytes")?;
/// assert!(!path.exists());
/// writer.finish()?;
/// assert_eq!(Dataset::tfrecord(path).iter().count(), 2);
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Debug)]
#[must_use = "nothing is kept until `finish` is called"]
pub struct RecordWriter<W: Write = File> {
    output: W,
    joiner: Joiner,
    deflating: Deflating,
    /// The frames of the next segment.
    frames: Vec<u8>,
    draft: Option<Draft>,
    encoded: Vec<u8>,
    /// A failed write may have left half a frame, so every later call fails too.
    failure: Option<Error>,
}

impl RecordWriter {
    /// Starts a file with the default [`WriteOptions`].
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        WriteOptions::new().create(path)
    }
}

impl<W: Write> RecordWriter<W> {
    /// Writes to a pipe, a buffer or any other stream.
    pub fn new(output: W, compression: Compression) -> Self {
        Self::among(1, output, compression)
    }

    fn among(writers: usize, output: W, compression: Compression) -> Self {
        let (joiner, frames) = (Joiner::new(compression), Vec::new());
        let deflating = Deflating::new(compression, writers);
        Self { output, joiner, deflating, frames, draft: None, encoded: Vec::new(), failure: None }
    }

    /// Appends one record, of at most [`MAX_RECORD_BYTES`].
    pub fn write(&mut self, record: impl AsRef<[u8]>) -> Result<()> {
        self.check()?;
        append_frame(record.as_ref(), &mut self.frames)
            .map_err(|error| locate(error, &self.draft))?;
        if self.frames.len() >= Segment::GOOD_LEN {
            self.write_segment();
        }
        self.check()
    }

    /// Appends an [`Example`](crate::proto::Example), a SequenceExample or any other message.
    pub fn write_message(&mut self, message: &impl Message) -> Result<()> {
        let mut encoded = std::mem::take(&mut self.encoded);
        encoded.clear();
        message.encode(&mut encoded).expect("a vector grows to fit");
        let written = self.write(&encoded);
        self.encoded = encoded;
        written
    }

    /// Completes the stream, and gives a file its name.
    pub fn finish(self) -> Result<()> {
        self.complete()?.map_or(Ok(()), Draft::publish)
    }

    fn check(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn write_segment(&mut self) {
        let frames = std::mem::take(&mut self.frames);
        match self.deflating.push(frames, self.joiner.compression()) {
            Ok(ready) => ready.into_iter().for_each(|segment| self.append(segment)),
            Err(error) => self.failure = Some(locate(error, &self.draft)),
        }
    }

    fn append(&mut self, segment: Segment) {
        let written = self.joiner.append(&segment, &mut self.output);
        self.failure = written.err().map(|error| locate(error, &self.draft));
        self.frames = segment.into_buffer();
    }

    fn complete(mut self) -> Result<Option<Draft>> {
        if self.failure.is_none() && !self.frames.is_empty() {
            self.write_segment();
        }
        while self.failure.is_none()
            && let Some(segment) = self.deflating.pop()
        {
            self.append(segment);
        }
        self.check()?;
        self.joiner.finish(&mut self.output).map_err(|error| locate(error, &self.draft))?;
        self.draft.iter().try_for_each(Draft::sync)?;
        Ok(self.draft)
    }
}

fn locate(error: impl Into<Error>, draft: &Option<Draft>) -> Error {
    match draft {
        Some(draft) => error.into().in_file(draft.destination().display()),
        None => error.into(),
    }
}

/// Deals records to a set of shards in turn.
///
/// No shard appears under its name until all are complete.
///
/// ```
/// use feedrace::ShardedWriter;
///
/// # let folder = tempfile::tempdir()?;
/// let mut writer = ShardedWriter::create(folder.path().join("train@2.tfrecord"))?;
/// for record in ["a", "b", "c"] {
///     writer.write(record)?;
/// }
/// let shards = writer.finish()?;
/// assert!(shards[1].ends_with("train-00001-of-00002.tfrecord"));
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Debug)]
#[must_use = "nothing is kept until `finish` is called"]
pub struct ShardedWriter {
    shards: Vec<RecordWriter<Appender>>,
    next: usize,
}

impl ShardedWriter {
    /// Starts shards with the default [`WriteOptions`].
    ///
    /// In the file name, `@8` stands for `-00000-of-00008` to `-00007-of-00008`.
    pub fn create(pattern: impl AsRef<Path>) -> Result<Self> {
        WriteOptions::new().create_sharded(pattern)
    }

    /// Appends one record to the next shard.
    pub fn write(&mut self, record: impl AsRef<[u8]>) -> Result<()> {
        self.next_shard().write(record)
    }

    /// Appends one message to the next shard.
    pub fn write_message(&mut self, message: &impl Message) -> Result<()> {
        self.next_shard().write_message(message)
    }

    /// Completes every shard, names them, and returns their paths.
    pub fn finish(self) -> Result<Vec<PathBuf>> {
        let drafts = self.shards.into_iter().map(RecordWriter::complete);
        let drafts: Vec<_> = drafts.filter_map(Result::transpose).collect::<Result<_>>()?;
        let paths = drafts.iter().map(|draft| draft.destination().to_owned()).collect();
        drafts.into_iter().try_for_each(Draft::publish)?;
        Ok(paths)
    }

    fn next_shard(&mut self) -> &mut RecordWriter<Appender> {
        let shard = self.next;
        self.next = (shard + 1) % self.shards.len();
        &mut self.shards[shard]
    }
}
