//! Records by their numbers.

use std::collections::BTreeMap;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use feedrace_io::{INDEX_SUFFIX, Unpacker};
use feedrace_ops::{Bytes, ErrorKind, Result, error};
use feedrace_pipeline::RecordIndex;

use crate::Source;
use crate::json::LineWriter;
use crate::source::{Input, Listed, point_to_raw};
use crate::target::exists;

impl Source {
    /// The records with these numbers, counted from zero through all files.
    ///
    /// If every file has an [index](Self::index), only those records are read. Otherwise the files
    /// are read up to the last of them.
    ///
    /// ```
    /// use feedrace::prelude::*;
    /// use feedrace::records::{Source, base64_line, json_line};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("train.tfrecord");
    /// let mut writer = RecordWriter::create(&path)?;
    /// (0..9).try_for_each(|id| writer.write_message(&Example::new().with("id", id)))?;
    /// writer.finish()?;
    ///
    /// let source = Source::new(&path);
    /// assert!(source.index(false)?[0].ends_with("train.tfrecord.idx"));
    /// let records = source.get(&[7, 2])?;
    /// assert_eq!(json_line(&records[0], &[])?, b"{\"id\":[7]}\n");
    /// assert_eq!(base64_line(&records[1]), b"Cg0KCwoCaWQSBRoDCgEC\n");
    /// # Result::<()>::Ok(())
    /// ```
    pub fn get(&self, numbers: &[u64]) -> Result<Vec<Bytes>> {
        let listed = self.list()?;
        if listed.inputs.iter().all(|input| !input.is_pipe() && index_path(input).is_file()) {
            let index = RecordIndex::open(listed.files())?;
            return numbers.iter().map(|&number| index.get(number)).collect();
        }
        let found = scan(&listed, numbers)?;
        Ok(numbers.iter().map(|number| found[number].clone()).collect())
    }

    /// Writes a [`RecordIndex`] beside each file, which must be plain, and returns their paths.
    pub fn index(&self, overwrite: bool) -> Result<Vec<PathBuf>> {
        let listed = self.list()?;
        let paths = Vec::from_iter(listed.inputs.iter().map(index_path));
        if let Some(taken) = paths.iter().find(|path| !overwrite && path.exists()) {
            return Err(exists(taken));
        }
        RecordIndex::open(listed.files())?.save_as(&paths).map(|()| paths)
    }
}

fn index_path(input: &Input) -> PathBuf {
    input.path().with_added_extension(INDEX_SUFFIX)
}

fn scan(listed: &Listed, numbers: &[u64]) -> Result<BTreeMap<u64, Bytes>> {
    let mut found = BTreeMap::from_iter(numbers.iter().map(|&number| (number, Bytes::new())));
    let (mut records, mut count) = (listed.records().iter(), 0);
    for (&number, place) in &mut found {
        while count <= number {
            let missing = || error!(BadIndex, "there is no record {number} among {count}");
            match records.next().ok_or_else(missing)? {
                Ok(record) if count == number => *place = Bytes::copy_from_slice(&record),
                // Only a corrupt payload leaves the numbers of later records known.
                Err(fault) if count == number || fault.kind() != ErrorKind::BadDataCrc => {
                    return Err(fault);
                }
                _ => {}
            }
            count += 1;
        }
    }
    Ok(found)
}

/// One record as [`Source::json_lines`] writes it, with these `keys` or else all.
pub fn json_line(record: &Bytes, keys: &[String]) -> Result<Vec<u8>> {
    let (mut unpacker, mut line) = (Unpacker::default(), Vec::new());
    unpacker.unpack(record).map_err(point_to_raw)?;
    LineWriter::new(keys).write(&mut unpacker, &mut line);
    Ok(line)
}

/// One record as [`Source::base64_lines`] writes it.
pub fn base64_line(record: &[u8]) -> Vec<u8> {
    (BASE64_STANDARD.encode(record) + "\n").into_bytes()
}
