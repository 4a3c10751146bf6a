//! `cache_on_disk`: encodes and decodes elements on the pool, and writes them on the serial path.

use std::marker::PhantomData;
use std::path::Path;
use std::task::{Context, ready};

use feedrace_ops::{Bytes, Error, Result, Savable};

use super::filling::{Filling, Keeper, input_pass};
use super::folder::{Folder, Manifest, Writer};
use super::names::{Names, Sources};
use super::record;
use crate::Dataset;
use crate::exec::{Parallel, Work};
use crate::stage::{Cursor, Input, Origin, Pass, Plan, Polled, Position, at_most};
use crate::stages::Map;

/// What the input of a position is.
const OF_INPUT: u64 = 0;
const OF_FOLDER: u64 = 1;

impl<T: Savable> Dataset<T> {
    /// As [`cache`](Self::cache), in `folder`, where later processes find the elements too.
    ///
    /// A cache is refused if it is of other stages, another spec, or files of other names or sizes.
    /// Closures cannot be compared, so delete the folder when you change one. Any number of passes
    /// may fill it at once. After [`for_rank`](Self::for_rank), each rank has a folder within it.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let squares = Dataset::range(0..4).map(|n| n * n).cache_on_disk(&folder);
    /// assert_eq!(squares.iter().sum::<Result<i64>>()?, 14);
    ///
    /// let other = Dataset::range(0..5).cache_on_disk(&folder);
    /// assert!(other.iter().next().unwrap().unwrap_err().message().contains("another pipeline"));
    /// # Result::<()>::Ok(())
    /// ```
    pub fn cache_on_disk(self, folder: impl AsRef<Path>) -> Self {
        let mut folder = folder.as_ref().to_owned();
        folder.extend(self.rank().map(|(rank, ranks)| format!("rank-{rank}-of-{ranks}")));
        let element = self.outline.element().clone();
        self.stage("cache_on_disk", |input| DiskCache { input, folder: Folder(folder) })
            .counting(|len| len)
            .giving(element)
    }
}

struct DiskCache<T> {
    input: Dataset<T>,
    folder: Folder,
}

impl<T: Savable> Plan<T> for DiskCache<T> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<T>>> {
        let ([index, kind], [start]) = start.anchor_or([0, OF_INPUT])?;
        let cache = Self { input: self.input.clone(), folder: self.folder.clone() };
        let pass = pass.clone();
        Ok(Box::new(Deferred::Unopened(Some(Box::new(move || {
            cache.open_at(index, kind, start, &pass)
        })))))
    }
}

impl<T: Savable> DiskCache<T> {
    fn open_at(
        &self,
        index: u64,
        kind: u64,
        start: Position,
        pass: &Pass,
    ) -> Result<Box<dyn Cursor<T>>> {
        let (input_pass, is_cacheable) = input_pass(&self.input, pass);
        let through = |input, kind| Box::new(Filling { input, index, kind, keeper: None::<!> });
        let uncached = |start| Ok(through(self.input.open(&input_pass, start), OF_INPUT) as _);
        // A position in the folder means nothing to the input.
        let replay = Position::default().after(at_most(index));
        if !is_cacheable || (kind == OF_INPUT && index > 0) {
            return uncached(if kind == OF_INPUT { start } else { replay });
        }
        let own = self.manifest()?.divided_by_records(input_pass.divides_by_records());
        let Some(saved) = self.folder.manifest()? else {
            return if index == 0 { self.fill(own, &input_pass) } else { uncached(replay) };
        };
        saved.check_made_by(&own).map_err(|error| self.folder.blame(error))?;
        let start = if kind == OF_FOLDER { start } else { Position::default() };
        let records = self.folder.records().open(&pass.undivided(), start.clone());
        let sources = Sources::new(&saved.sources, pass);
        let decode = Decode { sources, folder: self.folder.clone(), element: PhantomData };
        let elements = Input::new(Ok(Box::new(Parallel::new(records, decode, pass))), start, 0);
        Ok(through(elements, OF_FOLDER))
    }

    fn manifest(&self) -> Result<Manifest> {
        let listings = self.input.outline.whole.listings.iter();
        let files = listings.map(|listing| listing.summary()).collect::<Result<_>>();
        let mut manifest = Manifest::of(&self.input);
        manifest.files =
            files.map_err(|error| error.context("a cache on disk cannot tell when it is stale"))?;
        Ok(manifest)
    }

    fn fill(&self, manifest: Manifest, pass: &Pass) -> Result<Box<dyn Cursor<T>>> {
        let encode = |element| Ok((record::encode(&element), element));
        let encoded = self.input.clone().unlisted(None, |input| Map::new(input, encode));
        let spooler = Spooler {
            writer: self.folder.writer(manifest)?,
            names: Names::default(),
            pass: pass.clone(),
        };
        let input = encoded.open(pass, Position::default());
        Ok(Box::new(WithoutBytes(Filling {
            input,
            index: 0,
            kind: OF_INPUT,
            keeper: Some(spooler),
        })))
    }
}

type Open<T> = Box<dyn FnOnce() -> Result<Box<dyn Cursor<T>>> + Send>;

/// A cursor that is chosen when it is first polled, since a plan may do no I/O.
enum Deferred<T> {
    Unopened(Option<Open<T>>),
    Open(Box<dyn Cursor<T>>),
}

impl<T> Cursor<T> for Deferred<T> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<T> {
        match self {
            Self::Open(cursor) => cursor.poll_chunk(cx, want),
            Self::Unopened(open) => {
                *self = Self::Open(open.take().expect("a failed cursor is not polled again")()?);
                self.poll_chunk(cx, want)
            }
        }
    }
}

struct Spooler {
    writer: Writer,
    names: Names,
    pass: Pass,
}

impl<T> Keeper<(Vec<u8>, T)> for Spooler {
    fn keep(&mut self, element: &Result<(Vec<u8>, T)>, origin: &Origin) -> Result<()> {
        let origin = self.names.detach(origin, &self.pass);
        self.writer.write(element.as_ref().map(|(bytes, _)| bytes.as_slice()), &origin)
    }

    fn complete(self) -> Result<()> {
        self.writer.publish(self.names.names).map(drop)
    }
}

struct WithoutBytes<T>(Filling<(Vec<u8>, T), Spooler>);

impl<T: Send> Cursor<T> for WithoutBytes<T> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<T> {
        let chunk = ready!(self.0.poll_chunk(cx, want))?;
        Ok(chunk.map(|chunk| chunk.map(|(_, element)| element))).into()
    }
}

struct Decode<T> {
    sources: Sources,
    folder: Folder,
    element: PhantomData<fn() -> T>,
}

impl<T: Savable> Work<Bytes> for Decode<T> {
    type Output = T;
    type Scratch = ();
    const HAS_ORIGINS: bool = true;

    fn scratch(&self) {}

    fn apply(&self, (): &mut (), bytes: Bytes) -> Result<Option<T>> {
        record::read(bytes).map_err(|error| self.folder.blame(error))?.map(Some)
    }

    fn origin(&self, bytes: &Bytes) -> Origin {
        self.sources.attach(&record::read_origin(&mut bytes.as_ref()).unwrap_or_default())
    }

    /// A stored error has its place already.
    fn locate(_: &Pass, error: Error, _: &Origin) -> Error {
        error
    }
}
