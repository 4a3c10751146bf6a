//! The files that one task writes, compressed on the pool and named together at the end.

use std::fs::File;
use std::io::{self, Write};
use std::mem::take;
use std::path::PathBuf;

use feedrace_io::{Compression, Draft, Joiner, Segment, append_frame, shard_paths, storage};
use feedrace_ops::{Error, Result, error};
use feedrace_pipeline::stage::Jobs;
use same_file::Handle;

use super::syncer::Syncer;
use super::{Target, exists, is_device};
use crate::source::{Input, Listed};

/// What the buffers of all outputs may hold together.
const MOST_BUFFERED: usize = 32 << 20;

pub(crate) struct Outputs {
    inputs: Vec<Input>,
    outputs: Vec<Output>,
    compressing: Jobs<(usize, Segment)>,
    syncer: Syncer,
}

struct Output {
    sink: Sink,
    joiner: Joiner,
    buffer: Vec<u8>,
    /// The bytes since the last sync, before compression.
    unsynced: usize,
}

enum Sink {
    /// It is opened for each write, so that no limit on open files bounds the number of shards.
    Draft(Draft),
    Stream(PathBuf, Box<dyn Write>),
}

/// The outputs of one target, which get records in turn.
pub(crate) struct Shards {
    first: usize,
    count: usize,
    next: usize,
}

impl Outputs {
    pub(crate) fn new(listed: &Listed) -> Result<Self> {
        let compressing = Jobs::on(&listed.source.pool)?;
        let (inputs, syncer) = (listed.inputs.clone(), Syncer::default());
        Ok(Self { inputs, outputs: Vec::new(), compressing, syncer })
    }

    /// Starts the file or the shards of a target.
    pub(crate) fn add(&mut self, target: Target) -> Result<Shards> {
        let first = self.outputs.len();
        match shard_paths(&target.path).map(Vec::from_iter) {
            Some(paths) => {
                paths.into_iter().try_for_each(|path| self.add_file(target.beside(path)))?
            }
            None => self.add_file(target)?,
        }
        Ok(Shards { first, count: self.outputs.len() - first, next: 0 })
    }

    pub(crate) fn add_file(&mut self, mut target: Target) -> Result<()> {
        let compression = target.chosen_compression()?;
        let sink = match target.stream.take() {
            Some(stream) => Sink::Stream(target.path, stream),
            None if is_device(&target.path) => {
                let device = File::options().write(true).open(&target.path);
                let device =
                    device.map_err(|error| Error::from(error).in_file(target.path.display()));
                Sink::Stream(target.path, Box::new(device?))
            }
            None => Sink::Draft(Draft::create(&self.destination(&target)?, target.overwrite)?.0),
        };
        let joiner = Joiner::new(compression);
        self.outputs.push(Output { sink, joiner, buffer: Vec::new(), unsynced: 0 });
        Ok(())
    }

    /// The path to rename a draft to, if `target` may be written. A link is written through.
    fn destination(&self, target: &Target) -> Result<PathBuf> {
        if !storage::exists(&target.path)? {
            return Ok(target.path.clone());
        }
        let identity = Handle::from_path(&target.path).ok();
        let is_target = |input: &Input| match identity {
            Some(_) => input.identity() == identity,
            None => input.is_at(&target.path),
        };
        if target.path.is_dir() {
            Err(target.misfit("this is a folder; name a file in it"))
        } else if self.inputs.iter().any(is_target) {
            Err(target.misfit("the output is also an input, and inputs are never replaced"))
        } else if !target.overwrite {
            Err(exists(&target.path))
        } else if target.path.is_symlink() {
            Ok(target.path.canonicalize()?)
        } else {
            Ok(target.path.clone())
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.outputs.len()
    }

    /// Gives every file the name of a target's shard instead, now that their number is known.
    pub(crate) fn rename(&mut self, sharded: &Target) -> Result<()> {
        for (index, path) in shard_paths(&sharded.path).into_iter().flatten().enumerate() {
            let destination = self.destination(&sharded.beside(path))?;
            if let Sink::Draft(draft) = &mut self.outputs[index].sink {
                draft.rename(destination);
            }
        }
        Ok(())
    }

    /// Writes a record to the next of some shards.
    #[inline]
    pub(crate) fn deal(&mut self, shards: &mut Shards, record: &[u8]) -> Result<()> {
        let index = shards.first + shards.next;
        shards.next = if shards.next + 1 == shards.count { 0 } else { shards.next + 1 };
        self.write_record(index, record)
    }

    #[inline]
    pub(crate) fn write_record(&mut self, index: usize, record: &[u8]) -> Result<()> {
        let buffer = &mut self.outputs[index].buffer;
        append_frame(record, buffer)?;
        let len = buffer.len();
        let is_full = len >= Segment::GOOD_LEN || len * self.outputs.len() >= MOST_BUFFERED;
        if is_full { self.flush(index) } else { Ok(()) }
    }

    /// Writes to the only output. How the bytes are divided among calls changes nothing.
    pub(crate) fn write_bytes(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            let buffer = &mut self.outputs[0].buffer;
            let part;
            (part, bytes) = bytes.split_at(bytes.len().min(Segment::GOOD_LEN - buffer.len()));
            buffer.reserve(Segment::GOOD_LEN - buffer.len());
            buffer.extend_from_slice(part);
            if buffer.len() == Segment::GOOD_LEN {
                self.flush(0)?;
            }
        }
        Ok(())
    }

    /// Sends an output's buffer on its way, and frees it.
    pub(crate) fn flush(&mut self, index: usize) -> Result<()> {
        let output = &mut self.outputs[index];
        let (plain, compression) = (take(&mut output.buffer), output.joiner.compression());
        output.unsynced = output.unsynced.saturating_add(plain.len());
        if let (Sink::Draft(draft), Syncer::GOOD_LEN..) = (&output.sink, output.unsynced)
            && self.syncer.try_start(draft)?
        {
            output.unsynced = 0;
        }
        match compression {
            _ if plain.is_empty() => Ok(()),
            Compression::None => output.append(&Segment::new(plain, compression)),
            _ => {
                self.compressing.push(move || Ok((index, Segment::new(plain, compression))));
                if self.compressing.is_full() { self.write_compressed(1) } else { Ok(()) }
            }
        }
    }

    fn write_compressed(&mut self, count: usize) -> Result<()> {
        self.compressing.by_ref().take(count).try_for_each(|compressed| {
            let (index, segment) = compressed?;
            self.outputs[index].append(&segment)
        })
    }

    /// Completes every file, then names them all, and returns the names.
    pub(crate) fn finish(mut self) -> Result<Vec<PathBuf>> {
        (0..self.outputs.len()).try_for_each(|index| self.flush(index))?;
        self.write_compressed(usize::MAX)?;
        self.syncer.finish()?;
        let mut drafts = Vec::new();
        for Output { mut sink, joiner, .. } in self.outputs {
            sink.write(|mut out| joiner.finish(&mut out))?;
            if let Sink::Draft(draft) = sink {
                draft.sync()?;
                drafts.push(draft);
            }
        }
        let paths = drafts.iter().map(|draft| draft.destination().to_owned()).collect();
        drafts.into_iter().try_for_each(Draft::publish)?;
        Ok(paths)
    }

    /// Fails if two outputs have one name, since the second would replace the first.
    pub(crate) fn check_distinct(&self) -> Result<()> {
        let mut seen = foldhash::HashSet::default();
        for output in &self.outputs {
            let Sink::Draft(draft) = &output.sink else { continue };
            let path = std::path::absolute(draft.destination())?;
            let folder = path.parent().map(|folder| folder.canonicalize().unwrap_or(folder.into()));
            if !seen.insert((folder, draft.destination().file_name())) {
                let error = error!(InvalidArgument, "two outputs have this name");
                return Err(error.in_file(draft.destination().display()));
            }
        }
        Ok(())
    }
}

impl Output {
    fn append(&mut self, segment: &Segment) -> Result<()> {
        self.sink.write(|mut out| self.joiner.append(segment, &mut out))
    }
}

impl Sink {
    fn write(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let (written, name) = match self {
            Self::Draft(draft) => (write(&mut draft.reopen()?), draft.destination()),
            Self::Stream(name, stream) => (write(stream), name.as_path()),
        };
        written.map_err(|error| Error::from(error).in_file(name.display()))
    }
}
