//! Finding every fault, and saving every record that has none.

use std::fmt;
use std::io::Read;
use std::path::PathBuf;

use feedrace_io::{Finding, Parser, Salvager, Spec};
use feedrace_ops::{Bytes, Error, ErrorKind, Result};

use crate::source::{Input, Listed, Meter};
use crate::target::Outputs;
use crate::words::counted;
use crate::{Source, Target};

const READ_SIZE: u64 = 256 << 10;

/// What [`Source::verify`] found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verified {
    /// The number of files.
    pub files: usize,
    /// The number of faults.
    pub faults: u64,
    /// The number of records, which is exact only if there are no faults.
    pub records: u64,
}

/// What [`Source::repair`] did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Repaired {
    /// The records that were copied.
    pub records: u64,
    /// The stretches of damage, each of which may have held several records.
    pub faults: u64,
    /// The bytes in those stretches, after any inflating.
    pub lost_bytes: u64,
    /// The files that were written.
    pub paths: Vec<PathBuf>,
}

impl fmt::Display for Verified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let files = counted(self.files as u64, "file");
        match self.faults {
            0 => write!(f, "no faults in {files} of {}", counted(self.records, "record")),
            faults => write!(f, "{} in {files}", counted(faults, "fault")),
        }
    }
}

impl fmt::Display for Repaired {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (records, bytes) = (counted(self.records, "record"), counted(self.lost_bytes, "byte"));
        match self.faults {
            0 => write!(f, "kept {records}, and found no faults"),
            faults => write!(f, "kept {records}, and lost {bytes} to {}", counted(faults, "fault")),
        }
    }
}

impl Source {
    /// Reports every fault, reading on from the next record after any damage.
    ///
    /// With a `spec`, a record that does not parse is a fault too. An error from `report` ends it.
    ///
    /// ```
    /// use feedrace::prelude::*;
    /// use feedrace::records::{Source, Target};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let (path, saved) = (folder.path().join("damaged"), folder.path().join("saved"));
    /// let mut file = Vec::new();
    /// for record in ["one", "two", "six"] {
    ///     feedrace::io::append_frame(record.as_bytes(), &mut file)?;
    /// }
    /// file[19] ^= 0xff;
    /// std::fs::write(&path, file)?;
    ///
    /// let mut offsets = Vec::new();
    /// Source::new(&path).verify(None, |fault| Ok(offsets.push(fault.offset())))?;
    /// assert_eq!(offsets, [Some(19)]);
    ///
    /// let repaired = Source::new(&path).repair(Target::new(&saved), |_, _| ())?;
    /// assert_eq!((repaired.records, repaired.lost_bytes), (2, 19));
    /// # Result::<()>::Ok(())
    /// ```
    pub fn verify(
        &self,
        spec: Option<&Spec>,
        report: impl FnMut(Error) -> Result<()>,
    ) -> Result<Verified> {
        let listed = self.list()?;
        let found = Verified { files: listed.inputs.len(), ..Verified::default() };
        let mut verifier = Verifier { spec, report, found };
        for inputs in listed.inputs.chunk_by(|a, b| !a.is_pipe() && !b.is_pipe()) {
            let part = Listed { source: self.clone(), inputs: inputs.into() };
            match inputs {
                [pipe] if pipe.is_pipe() => verifier.search(&part, pipe, 0)?,
                _ => verifier.read(&part)?,
            }
        }
        Ok(verifier.found)
    }

    /// Copies every intact record, and reports each fault with the bytes that it cost.
    ///
    /// A damaged gzip stream is taken up again at its next member, if it has one. If there is
    /// damage and not one intact record, that is an error. [`verify`](Self::verify) has an example.
    pub fn repair(&self, target: Target, mut report: impl FnMut(&Error, u64)) -> Result<Repaired> {
        let listed = self.list()?;
        let mut outputs = Outputs::new(&listed)?;
        let mut shards = outputs.add(target.expect_records()?)?;
        let (mut repaired, mut first_fault) = (Repaired::default(), None);
        let meter = Meter::of_files(&listed);
        for input in &listed.inputs {
            salvage(self, input, &meter, |finding| match finding {
                Finding::Intact(_, record) => {
                    repaired.records += 1;
                    outputs.deal(&mut shards, record)
                }
                Finding::Damage { fault, lost_bytes } => {
                    repaired.faults += 1;
                    repaired.lost_bytes += lost_bytes;
                    let fault = input.blame(fault);
                    report(&fault, lost_bytes);
                    first_fault.get_or_insert(fault);
                    Ok(())
                }
            })??;
        }
        match first_fault.filter(|_| repaired.records == 0) {
            Some(fault) => Err(fault.context("no record is intact")),
            None => Ok(Repaired { paths: outputs.finish()?, ..repaired }),
        }
    }
}

struct Verifier<'a, R> {
    spec: Option<&'a Spec>,
    report: R,
    found: Verified,
}

impl<R: FnMut(Error) -> Result<()>> Verifier<'_, R> {
    fn fault(&mut self, fault: Error) -> Result<()> {
        self.found.faults += 1;
        (self.report)(fault)
    }

    /// Reads files on all cores. The slower search takes over a file from its first damage.
    fn read(&mut self, files: &Listed) -> Result<()> {
        let spec = self.spec.cloned();
        let blocks = files.map_blocks(files.records(), move |block| {
            let mut parser = spec.as_ref().map(Parser::new).transpose()?;
            let faults = parser.iter_mut().flat_map(|parser| parser.faults(&block.records));
            let faults = Vec::from_iter(faults.map(|(index, fault)| block.locate(fault, index)));
            Ok((block.records.len() as u64, faults))
        });
        let mut searched: Option<&Input> = None;
        for block in blocks {
            let (records, faults) = block.unwrap_or_else(|fault| (0, vec![fault]));
            self.found.records += records;
            for fault in faults {
                let blamed = || files.inputs.iter().find(|input| input.is_blamed_for(&fault));
                match fault.offset().filter(|_| is_damage(&fault)) {
                    _ if searched.is_some_and(|input| input.is_blamed_for(&fault)) => {}
                    Some(offset) if let Some(input) = blamed() => {
                        self.search(files, searched.insert(input), offset)?;
                    }
                    _ if fault.kind() == ErrorKind::BadSpec => return Err(fault),
                    _ => self.fault(fault)?,
                }
            }
        }
        Ok(())
    }

    /// Reports the faults of one input from `offset` on.
    fn search(&mut self, files: &Listed, input: &Input, offset: u64) -> Result<()> {
        let mut parser = self.spec.map(Parser::new).transpose()?;
        let is_first_reading = input.is_pipe();
        let one = Listed { source: files.source.clone(), inputs: vec![input.clone()] };
        let read = salvage(&files.source, input, &Meter::of_files(&one), |finding| {
            let fault = match finding {
                Finding::Damage { fault, .. } => Some(fault),
                Finding::Intact(at, record) => {
                    self.found.records += u64::from(is_first_reading);
                    let parse = |parser: &mut Parser| parser.parse(&Bytes::copy_from_slice(record));
                    let fault = parser.as_mut().map(parse).and_then(Result::err);
                    fault.map(|fault| fault.at_record(at.record).at_offset(at.offset))
                }
            };
            let fault = fault.filter(|fault| fault.offset() >= Some(offset));
            fault.map_or(Ok(()), |fault| self.fault(input.blame(fault)))
        })?;
        read.or_else(|unreadable| self.fault(unreadable))
    }
}

fn is_damage(fault: &Error) -> bool {
    use ErrorKind::{BadCompression, BadDataCrc, BadLengthCrc, Limit, Truncated};
    matches!(fault.kind(), Truncated | BadLengthCrc | BadDataCrc | BadCompression | Limit)
}

/// Visits all that a [`Salvager`] finds. The outer error is the visitor's, the inner the input's.
fn salvage(
    source: &Source,
    input: &Input,
    meter: &Meter,
    mut visit: impl FnMut(Finding<'_>) -> Result<()>,
) -> Result<Result<()>> {
    let mut reader = match input.open() {
        Ok(reader) => meter.reading(reader),
        Err(unreadable) => return Ok(Err(unreadable)),
    };
    let mut salvager = Salvager::new(source.compression);
    loop {
        let mut bytes = Vec::with_capacity(READ_SIZE as usize);
        let is_last = match reader.by_ref().take(READ_SIZE).read_to_end(&mut bytes) {
            Ok(count) => count == 0,
            Err(error) => return Ok(Err(input.blame(error))),
        };
        salvager.feed(bytes.into(), is_last, &mut visit)?;
        if is_last {
            return Ok(Ok(()));
        }
    }
}
