//! Records as text, with no spec.

mod get;
mod page;
mod preview;

pub use get::{base64_line, json_line};
pub(crate) use preview::describe;

use feedrace_ops::{Bytes, Result};
use feedrace_pipeline::Dataset;

use crate::Source;
use crate::json::LineWriter;
use crate::source::{Block, Listed};

/// Which records to show, and which of their keys. The default is everything.
///
/// ```
/// use feedrace::prelude::*;
/// use feedrace::records::{Selection, Source};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("train.tfrecord");
/// let mut writer = RecordWriter::create(&path)?;
/// (0..9).try_for_each(|id| writer.write_message(&Example::new().with("id", id).with("x", 1.0)))?;
/// writer.finish()?;
///
/// let selection = Selection { skip: 4, limit: Some(1), keys: vec!["id".into()] };
/// let lines: Vec<_> = Source::new(&path).json_lines(&selection)?.collect::<Result<_>>()?;
/// assert_eq!(lines.concat(), b"{\"id\":[4]}\n");
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// How many records to pass over first.
    pub skip: u64,
    /// The most records to show.
    pub limit: Option<u64>,
    /// The features and feature lists to show, or none for all.
    pub keys: Vec<String>,
}

impl Selection {
    fn of(&self, listed: &Listed) -> Dataset<Bytes> {
        let rest = listed.records().skip(self.skip);
        if let Some(limit) = self.limit { rest.take(limit) } else { rest }
    }
}

/// Whole lines of text, many at a time. A fault comes after every line before it.
pub type Lines = Box<dyn Iterator<Item = Result<Vec<u8>>>>;

impl Source {
    /// A line of JSON for each Example or SequenceExample, with its keys sorted.
    ///
    /// [`convert`](Self::convert) makes the same messages of them again.
    pub fn json_lines(&self, selection: &Selection) -> Result<Lines> {
        let keys = selection.keys.clone();
        self.lines(selection, move |block, out| write_json(block, &keys, out))
    }

    /// A line of base64 for each record, whatever it holds.
    pub fn base64_lines(&self, selection: &Selection) -> Result<Lines> {
        self.lines(selection, |block, out| {
            block.records.iter().for_each(|record| out.extend(base64_line(record)));
            Ok(())
        })
    }

    fn lines(
        &self,
        selection: &Selection,
        write: impl Fn(&Block, &mut Vec<u8>) -> Result<()> + Send + Sync + 'static,
    ) -> Result<Lines> {
        let listed = self.list()?;
        let blocks = listed.map_blocks(selection.of(&listed), move |block| {
            let mut text = Vec::new();
            let written = write(&block, &mut text);
            Ok((text, written.err()))
        });
        Ok(Box::new(blocks.flat_map(|block| match block {
            Ok((text, fault)) => [Some(Ok(text)), fault.map(Err)].into_iter().flatten(),
            Err(fault) => [None, Some(Err(fault))].into_iter().flatten(),
        })))
    }
}

pub(crate) fn write_json(block: &Block, keys: &[String], out: &mut Vec<u8>) -> Result<()> {
    let mut writer = LineWriter::new(keys);
    out.reserve(3 * block.framed_size() as usize);
    block.unpack(|record| {
        writer.write(record, out);
        Ok(())
    })
}
