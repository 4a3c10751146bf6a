//! A uniform shuffle of more records than fit in memory.
//!
//! Each record draws a key, and records are written in the order of their keys. What does not fit
//! is dealt to temporary files by the leading bits of the keys, and each file is then sorted in
//! the same way. So the order depends on the seed alone, and not on the memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use feedrace_ops::{Error, Result};

use super::Draws;
use crate::target::Outputs;
use crate::{Source, Target};

/// The most bits of a key that one round of dealing uses. It has a file open for each value.
const MOST_BITS: u32 = 7;
const FILE_BUFFER: usize = 128 << 10;

impl Source {
    /// Copies all records in a uniformly random order. The same seed gives the same one.
    ///
    /// At most about `memory` bytes of records are held at a time. The rest wait in nameless files
    /// beside the target.
    ///
    /// ```
    /// use feedrace::prelude::*;
    /// use feedrace::records::{Source, Target};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = |name| folder.path().join(name);
    /// let mut writer = RecordWriter::create(path("sorted"))?;
    /// (0..200).try_for_each(|byte| writer.write([byte]))?;
    /// writer.finish()?;
    ///
    /// Source::new(path("sorted")).shuffle(42, 1 << 20, Target::new(path("roomy")))?;
    /// Source::new(path("sorted")).shuffle(42, 1000, Target::new(path("tight")))?;
    /// assert_eq!(std::fs::read(path("roomy"))?, std::fs::read(path("tight"))?);
    /// assert_ne!(std::fs::read(path("roomy"))?, std::fs::read(path("sorted"))?);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn shuffle(&self, seed: u64, memory: usize, target: Target) -> Result<Vec<PathBuf>> {
        let (listed, folder) = (self.list()?, target.scratch_folder());
        let mut outputs = Outputs::new(&listed)?;
        let mut shards = outputs.add(target.expect_records()?)?;
        let mut sorter = Sorter { folder: &folder, memory, bytes: Vec::new(), held: Vec::new() };
        let (mut round, mut draws) = (Round::new(0, MOST_BITS), Draws::new(seed));
        listed.for_each(|record| sorter.add(&mut round, draws.next(), record))?;
        sorter.drain(round, &mut |record| outputs.deal(&mut shards, record))?;
        outputs.finish()
    }
}

/// The memory, which one round after another uses.
struct Sorter<'a> {
    folder: &'a Path,
    memory: usize,
    bytes: Vec<u8>,
    held: Vec<(u64, Range<usize>)>,
}

/// The sorting of records whose keys start with the same `known_bits` bits.
struct Round {
    known_bits: u32,
    bits: u32,
    /// Empty as long as the records fit in memory.
    files: Vec<BufWriter<File>>,
}

impl Round {
    fn new(known_bits: u32, bits: u32) -> Self {
        Self { known_bits, bits: bits.min(u64::BITS - known_bits), files: Vec::new() }
    }

    fn deal(&mut self, key: u64, record: &[u8]) -> io::Result<()> {
        let file = &mut self.files[(key << self.known_bits >> (u64::BITS - self.bits)) as usize];
        file.write_all([key, record.len() as u64].map(u64::to_le_bytes).as_flattened())?;
        file.write_all(record)
    }
}

impl Sorter<'_> {
    fn add(&mut self, round: &mut Round, key: u64, record: &[u8]) -> Result<()> {
        let used = self.bytes.len() + size_of_val(self.held.as_slice());
        // Keys differ, so a round that has two records has bits left to deal them by.
        if round.files.is_empty() && used > 0 && used + record.len() > self.memory {
            self.spill(round).map_err(|error| self.blame(error))?;
        }
        if !round.files.is_empty() {
            return round.deal(key, record).map_err(|error| self.blame(error));
        }
        if self.bytes.is_empty() {
            // Growing would hold two copies for a moment. Pages that are never touched cost nothing.
            _ = self.bytes.try_reserve(self.memory);
        }
        self.held.push((key, self.bytes.len()..self.bytes.len() + record.len()));
        self.bytes.extend_from_slice(record);
        Ok(())
    }

    fn spill(&mut self, round: &mut Round) -> io::Result<()> {
        let create =
            |_| Ok(BufWriter::with_capacity(FILE_BUFFER, tempfile::tempfile_in(self.folder)?));
        round.files = (0..1 << round.bits).map(create).collect::<io::Result<_>>()?;
        self.held.drain(..).try_for_each(|(key, range)| round.deal(key, &self.bytes[range]))?;
        self.bytes.clear();
        Ok(())
    }

    /// Hands over the records of a round in the order of their keys.
    fn drain(&mut self, round: Round, write: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.held.sort_unstable_by_key(|&(key, _)| key);
        self.held.drain(..).try_for_each(|(_, range)| write(&self.bytes[range]))?;
        self.bytes.clear();

        let files = round.files.into_iter().map(|file| Ok(file.into_inner()?));
        for file in files.collect::<io::Result<Vec<_>>>().map_err(|error| self.blame(error))? {
            let next = self.load(file, round.known_bits + round.bits)?;
            self.drain(next, write)?;
        }
        Ok(())
    }

    /// Makes a round of a file, which is gone afterwards.
    fn load(&mut self, mut file: File, known_bits: u32) -> Result<Round> {
        let size = file.stream_position().and_then(|size| file.rewind().map(|()| size));
        let size = size.map_err(|error| self.blame(error))?;
        // Enough files that each should fit, and no more, since those of outer rounds stay open.
        let bits = (4 * size / self.memory.max(1) as u64).max(2).ilog2().min(MOST_BITS);
        let mut round = Round::new(known_bits, bits);
        let (mut reader, mut record) = (BufReader::with_capacity(FILE_BUFFER, file), Vec::new());
        while let Some(key) = read(&mut reader, &mut record).map_err(|error| self.blame(error))? {
            self.add(&mut round, key, &record)?;
        }
        Ok(round)
    }

    fn blame(&self, error: io::Error) -> Error {
        Error::from(error)
            .context("cannot use a temporary file here")
            .in_file(self.folder.display())
    }
}

/// Reads what [`Round::deal`] wrote, and gives its key.
fn read(reader: &mut BufReader<File>, record: &mut Vec<u8>) -> io::Result<Option<u64>> {
    if reader.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut head = [[0; 8]; 2];
    reader.read_exact(head.as_flattened_mut())?;
    let [key, len] = head.map(u64::from_le_bytes);
    record.resize(len as usize, 0);
    reader.read_exact(record).map(|()| Some(key))
}
