//! Counting a dataset, so that all ranks agree on its length without talking to each other.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use feedrace_io::Address;
use feedrace_ops::{Error, ErrorKind, Result};

use super::Rank;
use crate::outline::{Scale, Upstream};
use crate::stage::{Input, Origin, Pass, Place, SourceId, is_notice};

const RECORDS_PER_MARK: u64 = 1024;

/// The earliest stage from whose length that of a dataset follows, and how.
#[derive(Clone)]
pub(super) struct Base {
    pub(super) stage: Arc<dyn Upstream>,
    /// Those of the later stages, last first.
    scales: Vec<Scale>,
}

impl Base {
    pub(super) fn of(dataset: impl Upstream + 'static) -> Self {
        let mut base = Self { stage: Arc::new(dataset), scales: Vec::new() };
        while let stage = base.stage.outline().stage.clone()
            && let Some(input) = stage.input
            && (stage.is_divisible || input.outline().whole.rank.is_some())
            && !matches!(stage.scale, Scale::Unknown)
        {
            base.scales.push(stage.scale);
            base.stage = input;
        }
        base
    }

    /// Its length for all ranks together, if that needs no counting.
    pub(super) fn known_len(&self) -> Option<u64> {
        let outline = self.stage.outline();
        outline.stage.cardinality.finite().filter(|_| outline.whole.rank.is_none())
    }

    /// The length of a rank's dataset if `len` elements are dealt out, and none is filtered.
    pub(super) fn share_len(&self, len: u64, rank: Rank) -> u64 {
        self.scales.iter().rev().fold(rank.dealt_of(len), |len, scale| match scale {
            Scale::By(scale) => scale(len),
            _ => len,
        })
    }

    /// As [`share_len`](Self::share_len), for the largest share among `ranks`.
    pub(super) fn longest_share(&self, len: u64, ranks: u64) -> u64 {
        self.share_len(len, Rank { index: 0, count: ranks })
    }

    pub(super) fn is_thinned(&self) -> bool {
        self.scales.iter().any(|scale| matches!(scale, Scale::Thinned))
    }
}

/// The length of a base, and what its elements' origins tell of its files. If a later `take` makes
/// the whole length needless, it is some length that is enough, and nothing is told of files.
#[derive(Debug, Default)]
pub(super) struct Census {
    pub(super) len: u64,
    files: HashMap<Arc<str>, FileCount>,
}

#[derive(Debug)]
struct FileCount {
    /// From the first that was seen to the last, and so without a header.
    records: Range<u64>,
    /// Places to start reading from, in order.
    marks: Vec<Address>,
}

impl Census {
    pub(super) fn records_in(&self, path: &Path) -> Range<u64> {
        self.file(path).map_or(0..0, |file| file.records.clone())
    }

    pub(super) fn mark_before(&self, path: &Path, record: u64) -> Address {
        let marks = self.file(path).map_or([].as_slice(), |file| &file.marks);
        let usable = &marks[..marks.partition_point(|mark| mark.record <= record)];
        usable.last().copied().unwrap_or_default()
    }

    fn file(&self, path: &Path) -> Option<&FileCount> {
        self.files.get(&*path.to_string_lossy())
    }
}

/// A census under way.
pub(super) struct Counting {
    base: Base,
    ranks: u64,
    input: Input<()>,
    pass: Pass,
    len: u64,
    files: foldhash::HashMap<SourceId, FileCount>,
}

impl Counting {
    pub(super) fn new(base: &Base, ranks: u64, pass: &Pass) -> Self {
        // Every rank must come to the same count, in whichever epoch it starts.
        let pass = pass.standing_in_for(Rank::ONLY).in_epoch(0).branch(1);
        let input = base.stage.open_blank(&pass);
        Self { base: base.clone(), ranks, input, pass, len: 0, files: Default::default() }
    }

    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<Census>> {
        let most = self.base.longest_share(u64::MAX, self.ranks);
        while ready!(self.input.poll_ready(cx, usize::MAX))? {
            while let Some((element, origin)) = self.input.pop() {
                // A failed record has its place in a share like any other.
                self.len += u64::from(!is_notice(&element));
                self.note(&origin);
                // Another rank may be able to read the file, and would come to another count.
                let is_local =
                    |error: &Error| matches!(error.kind(), ErrorKind::NoFiles | ErrorKind::Io);
                if let Some(error) = element.err().filter(is_local) {
                    return Poll::Ready(Err(error
                        .with_notice(None)
                        .context("`even` cannot count")));
                }
            }
            if self.base.longest_share(self.len, self.ranks) == most {
                return Poll::Ready(Ok(Census { len: self.len, ..Census::default() }));
            }
        }
        let files = self.files.drain().map(|(id, count)| (self.pass.source_name(id), count));
        Poll::Ready(Ok(Census { len: self.len, files: files.collect() }))
    }

    fn note(&mut self, origin: &Origin) {
        origin.members().iter().for_each(|member| self.note(member));
        if let Place::Record { source, record, offset } = origin.0 {
            let unseen = || FileCount { records: record..record, marks: Vec::new() };
            let FileCount { records, marks } = self.files.entry(source).or_insert_with(unseen);
            *records = record.min(records.start)..(record + 1).max(records.end);
            if record >= marks.last().map_or(0, |last| last.record) + RECORDS_PER_MARK {
                marks.push(Address { record, offset });
            }
        }
    }
}
