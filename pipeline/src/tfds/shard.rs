//! Reading a stretch of one shard, and holding the shard to its length in the metadata.

use std::task::{Context, ready};

use feedrace_io::tfds::Stretch;
use feedrace_ops::{Bytes, Error, ErrorKind, Result, error};

use crate::Dataset;
use crate::stage::{
    Chunk, Cursor, Input, Origin, Pass, Plan, Polled, Position, at_most, end, give,
};

/// Stands for the next record's number once there is nothing more to give.
const DONE: u64 = (1 << 53) - 1;

impl Dataset<Bytes> {
    pub(super) fn stretch(stretch: Stretch) -> Self {
        let shard = Self::tfrecord_from(&stretch.path, stretch.records.start).unnamed();
        shard.stage("stretch", |shard| Shard { shard, stretch }).unnamed()
    }
}

struct Shard {
    shard: Dataset<Bytes>,
    stretch: Stretch,
}

impl Plan<Bytes> for Shard {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<Bytes>>> {
        let ([next], [input]) = start.anchor_or([self.stretch.records.start])?;
        let (input, stretch) = (self.shard.open(pass, input), self.stretch.clone());
        Ok(Box::new(Counting { input, stretch, next }))
    }
}

struct Counting {
    input: Input<Bytes>,
    stretch: Stretch,
    next: u64,
}

impl Counting {
    /// The number of the first record that need not be read. A stretch that should end its shard
    /// looks for one more.
    fn limit(&self) -> u64 {
        let Stretch { records, shard_len, .. } = &self.stretch;
        records.end + u64::from(records.end == *shard_len)
    }

    fn disagreement(&self, found: impl std::fmt::Display) -> Error {
        let Stretch { path, shard_len, .. } = &self.stretch;
        error!(
            BadMetadata,
            "dataset_info.json gives this shard {shard_len} records, but it has {found}"
        )
        .in_file(path.display())
    }

    fn accept(&mut self, record: Result<Bytes>, origin: Origin, chunk: &mut Chunk<Bytes>) {
        let number = self.next;
        self.next += 1;
        // Any other fault ends the file, and so concerns the stretch wherever it lies.
        if record.as_ref().is_err_and(|error| error.kind() != ErrorKind::BadDataCrc) {
            self.next = DONE;
            chunk.push(record, origin);
        } else if number == self.stretch.shard_len {
            chunk.push(Err(self.disagreement("more")), origin);
        } else {
            chunk.push(record, origin);
        }
    }
}

impl Cursor<Bytes> for Counting {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<Bytes> {
        if self.next >= self.limit() {
            return end();
        }
        let want = if want == 0 { 0 } else { at_most(self.limit() - self.next) };
        let has_more = ready!(self.input.poll_ready(cx, want))?;
        let start = Position::anchored([self.next], [self.input.position()]);
        let (len, weight) = (self.input.buffered(), self.input.buffer().weight);
        let is_all_wanted = self.next + len as u64 <= self.stretch.records.end;
        if has_more && is_all_wanted && self.input.buffer().count_good() == len {
            self.next += len as u64;
            return give(self.input.take(len).starting_at(start));
        }
        let mut chunk = Chunk::new().starting_at(start).weighing(weight);
        while self.next < self.limit()
            && let Some((record, origin)) = self.input.pop()
        {
            self.accept(record, origin, &mut chunk);
        }
        if !has_more {
            if self.next < self.stretch.records.end {
                chunk.push(
                    Err(self.disagreement(format!("no record {}", self.next))),
                    Origin::default(),
                );
            }
            self.next = DONE;
        }
        give(chunk)
    }
}
