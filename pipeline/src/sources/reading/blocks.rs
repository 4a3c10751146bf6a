//! The jobs that turn a stream into records, one block each.
//!
//! Framing must go in order, so each job waits for the decoder from the job before it, and passes
//! it on as soon as it has framed its block. Reading a plain file happens before that turn and
//! checking payloads after it. Both run on all cores, and a block stays in one core's cache.

use std::iter::from_fn;
use std::sync::Arc;

use feedrace_io::{Address, Compression, Decoder, Frames};
use feedrace_ops::{Bytes, Result};
use futures_channel::oneshot;

use super::extent::{Extent, Fetched};
use super::format::{Format, Selection};
use super::supply::{BLOCK_SIZE, Supply};
use super::unread::Leaping;
use crate::exec::copy_record;
use crate::ranks::Part;
use crate::stage::{Chunk, Origin, Pass, Place, Position, SourceId};

/// A record that spans two blocks is copied, so blocks grow to hold this many, up to a limit.
const RECORDS_PER_BLOCK: usize = 16;
const LARGEST_BLOCK: usize = 1 << 20;
const HEAD_START_BYTES: usize = 16 << 20;
/// Stands in an anchor for the size of a file that could not be opened, or of a pipe.
pub(super) const NO_SIZE: u64 = (1 << 53) - 1;

/// What an anchor holds: the size that the file had, and the first record to give.
#[derive(Clone, Copy)]
pub(super) struct Start {
    pub(super) size: u64,
    pub(super) address: Address,
    /// So that resuming an object need not fetch its start.
    pub(super) compression: Compression,
}

const COMPRESSIONS: [Compression; 3] = [Compression::None, Compression::Gzip, Compression::Zlib];

impl Start {
    pub(super) fn of(position: &Position) -> Result<Option<Self>> {
        let Some((state, _)) = position.anchor() else { return Ok(None) };
        let (&[size, record, offset], code) =
            state.split_first_chunk().ok_or_else(Position::misfit)?;
        let code = code.first().map_or(0, |&code| code as usize);
        let compression = *COMPRESSIONS.get(code).ok_or_else(Position::misfit)?;
        let (record, offset) = (Position::counter(record)?, Position::counter(offset)?);
        Ok(Some(Self { size, address: Address { record, offset }, compression }))
    }

    fn position(self) -> Position {
        let code = COMPRESSIONS.iter().position(|&known| known == self.compression).unwrap_or(0);
        Position::anchored([self.size, self.address.record, self.address.offset, code as u64], [])
    }
}

/// Where a decoder's bytes come from.
pub(super) enum Feed {
    /// A plain file, of which each job reads its own block.
    AnyOrder(Extent),
    InOrder(Supply),
    Nothing,
}

pub(super) struct Block {
    pub(super) records: Chunk<Bytes>,
    pub(super) is_last: bool,
}

/// What is passed from job to job.
struct Turn {
    decoder: Decoder,
    /// Absent for a plain file, whose jobs bring their own bytes.
    supply: Option<Supply>,
}

impl Turn {
    fn first(self) -> oneshot::Receiver<Self> {
        let (sender, turn) = oneshot::channel();
        _ = sender.send(self);
        turn
    }
}

/// What every job of one stream needs to know.
struct Source {
    name: String,
    id: SourceId,
    size: u64,
    copies_records: bool,
    selection: Selection,
}

pub(crate) struct Blocks {
    source: Arc<Source>,
    next_turn: oneshot::Receiver<Turn>,
    /// What no job has been given yet, of a plain file.
    rest: Option<Extent>,
    /// No job starts until this has stopped.
    leaping: Option<Leaping>,
    block_size: usize,
    is_compressed: bool,
    /// What the last block's records took, with their handles and origins.
    held_per_block: usize,
}

impl Blocks {
    pub(super) fn new(
        name: String,
        size: u64,
        decoder: Decoder,
        feed: Feed,
        selection: Selection,
        pass: &Pass,
    ) -> Self {
        let (id, copies_records) = (pass.source_id(&name), pass.holds_records());
        let (rest, supply) = match feed {
            Feed::AnyOrder(rest) => (Some(rest), None),
            Feed::InOrder(supply) => (None, Some(supply)),
            Feed::Nothing => (None, None),
        };
        let is_compressed = decoder.compression() != Compression::None;
        Self {
            source: Source { name, id, size, copies_records, selection }.into(),
            next_turn: Turn { decoder, supply }.first(),
            rest,
            leaping: None,
            block_size: BLOCK_SIZE,
            is_compressed,
            held_per_block: BLOCK_SIZE,
        }
    }

    pub(crate) fn of_stream(
        name: &str,
        supply: Supply,
        format: Format,
        part: &Part,
        pass: &Pass,
    ) -> Self {
        pass.refuse_checkpoints(name);
        let decoder = format.framing(Decoder::new(format.forced_compression()));
        Self::new(
            name.into(),
            NO_SIZE,
            decoder,
            Feed::InOrder(supply),
            format.selection(part),
            pass,
        )
    }

    /// Leaves the records of a plain file [unread](super::unread), where that is faster.
    pub(super) fn leaping_from(self, start: Address) -> Self {
        let leaping = |extent| Leaping::new(extent, start, self.source.id);
        Self { leaping: self.rest.as_ref().and_then(leaping), ..self }
    }

    pub(super) fn is_leaping(&self) -> bool {
        self.leaping.is_some()
    }

    /// The next records, unread. Once there are no more such, jobs go on from there.
    pub(super) fn leap(&mut self) -> Option<Block> {
        let (leaping, rest) = self.leaping.as_mut().zip(self.rest.as_mut())?;
        let (source, address) = (&self.source, leaping.address());
        let start = Start { size: source.size, address, compression: Compression::None };
        let (mut records, mut count) = (Chunk::new().starting_at(start.position()), 0);
        for record in from_fn(|| leaping.leap()).take(RECORDS_PER_BLOCK) {
            count += 1;
            if source.selection.keeps(record.address.record) {
                records.push(Ok(Bytes::new()), Origin(Place::Unread(record.into())));
            }
        }
        let next = leaping.address();
        let passed = rest.split_off((next.offset - address.offset) as usize);
        if count < RECORDS_PER_BLOCK {
            let decoder = Decoder::plain_file(next, rest.end());
            (self.next_turn, self.leaping) = (Turn { decoder, supply: None }.first(), None);
        }
        let is_last = rest.len() == 0 || next.record >= source.selection.numbers.end;
        Some(Block { records: records.weighing(passed.len() as usize / count.max(1)), is_last })
    }

    pub(super) fn size(&self) -> u64 {
        self.source.size
    }

    /// How many blocks to read while the stream waits its turn. One stream inflates on one core,
    /// so a head start for the next few is what gives the other cores some.
    pub(super) fn head_start(&self) -> usize {
        if self.is_compressed { HEAD_START_BYTES / self.held_per_block } else { 1 }
    }

    pub(super) fn block_size(&self) -> usize {
        self.block_size
    }

    /// Sizes further blocks for records like these. None means one that was larger than its block.
    pub(super) fn suit(&mut self, records: &Chunk<Bytes>) {
        self.held_per_block = BLOCK_SIZE + records.len() * size_of::<(Result<Bytes>, Origin)>();
        let bytes = records.weight;
        let wanted =
            if bytes == 0 { self.block_size * 2 } else { bytes.saturating_mul(RECORDS_PER_BLOCK) };
        self.block_size = self.block_size.max(wanted.min(LARGEST_BLOCK).next_power_of_two());
    }

    pub(super) fn may_have_more(&self) -> bool {
        self.rest.as_ref().is_none_or(|rest| rest.len() > 0)
    }

    /// The job for the next block. It gives `None` if the stream ended before it.
    pub(super) fn next(&mut self) -> impl Future<Output = Option<Block>> + use<> {
        let own = self.rest.as_mut().map(|rest| (rest.split_off(self.block_size), rest.len() == 0));
        let (pass_on, next_turn) = oneshot::channel();
        let turn = std::mem::replace(&mut self.next_turn, next_turn);
        let source = self.source.clone();
        async move {
            let read = own.map(|(extent, is_last)| (extent.read(), is_last));
            let mut turn = turn.await.ok()?;
            if let Some((read, is_last)) = read {
                feed(&mut turn.decoder, read, is_last);
            } else if let Some(supply) = turn.supply.as_mut().filter(|_| turn.decoder.needs_input())
            {
                let (read, is_last) = supply.read().await;
                feed(&mut turn.decoder, read, is_last);
            }
            let (frames, compression) = (turn.decoder.decode(), turn.decoder.compression());
            let next_record = frames.start().record + frames.record_count() as u64;
            let is_last = turn.decoder.is_done() || next_record >= source.selection.numbers.end;
            if !is_last {
                _ = pass_on.send(turn);
            }
            Some(Block { records: source.check(frames, compression), is_last })
        }
    }
}

fn feed(decoder: &mut Decoder, (bytes, fault): Fetched, is_last: bool) {
    decoder.feed(bytes);
    match fault {
        Some(fault) => decoder.fail_input(fault),
        None if is_last => decoder.end_input(),
        None => {}
    }
}

impl Source {
    fn check(&self, frames: Frames, compression: Compression) -> Chunk<Bytes> {
        let (address @ Address { record, .. }, count) = (frames.start(), frames.record_count());
        let mut chunk = Chunk::with_capacity(count)
            .starting_at(Start { size: self.size, address, compression }.position())
            .weighing(frames.byte_size() / count.max(1));
        let copy = self.copies_records.then_some(copy_record as _);
        // A fault that ends the file costs all later records, so it is not for one rank alone.
        let is_fault =
            |number| number == record + count as u64 && number < self.selection.numbers.end;
        frames.for_each(copy, |Address { record, offset }, payload| {
            if self.selection.keeps(record) || is_fault(record) {
                let origin = Origin(Place::Record { source: self.id, record, offset });
                chunk.push(payload.map_err(|error| error.in_file(&self.name)), origin);
            }
        });
        chunk
    }
}
