//! The jobs that turn a stream into records, one block each.
//!
//! Framing must go in order, so each job waits for the decoder from the job before it, and passes
//! it on as soon as it has framed its block. Reading a plain file happens before that turn and
//! checking payloads after it. Both run on all cores, and a block stays in one core's cache.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use feedrace_io::{Address, Compression, Decoder, Files, Frames};
use feedrace_ops::{Bytes, Error, Result, ensure, error};
use futures_channel::oneshot;

use super::format::{Format, Selection};
use super::supply::{BLOCK_SIZE, Extent, Fetched, Supply};
use crate::exec::copy_record;
use crate::ranks::Part;
use crate::stage::{Chunk, Origin, Pass, Place, Position, SourceId};

/// A record that spans two blocks is copied, so blocks grow to hold this many, up to a limit.
const RECORDS_PER_BLOCK: usize = 16;
const LARGEST_BLOCK: usize = 1 << 20;
const HEAD_START_BYTES: usize = 16 << 20;
/// Stands in an anchor for the size of a file that could not be opened, or of a pipe.
const NO_SIZE: u64 = (1 << 53) - 1;

/// What an anchor holds: the size that the file had, and the first record to give.
#[derive(Clone, Copy)]
pub(super) struct Start {
    pub(super) size: u64,
    pub(super) address: Address,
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
    unread: Option<Extent>,
    block_size: usize,
    is_compressed: bool,
    /// What the last block's records took, with their handles and origins.
    held_per_block: usize,
}

impl Blocks {
    fn new(name: String, size: u64, turn: Turn, selection: Selection, pass: &Pass) -> Self {
        let source = Source {
            id: pass.source_id(&name),
            name,
            size,
            copies_records: pass.holds_records(),
            selection,
        };
        let (sender, next_turn) = oneshot::channel();
        _ = sender.send(turn);
        Self {
            source: source.into(),
            next_turn,
            unread: None,
            block_size: BLOCK_SIZE,
            is_compressed: false,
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
        let turn = Turn { decoder, supply: Some(supply) };
        Self::new(name.into(), NO_SIZE, turn, format.selection(part), pass)
    }

    /// Fails only if the file is not as `start` remembers it. Other faults come as an element.
    pub(super) fn of_file(
        path: &Path,
        format: Format,
        start: Option<Start>,
        pass: &Pass,
    ) -> Result<Self> {
        let layout = pass.division().and_then(|share| share.layout.as_ref());
        let part = layout.and_then(|layout| layout.part(path)).unwrap_or(Part::Whole);
        let ended = |fault: Option<Error>| {
            let mut decoder = Decoder::default();
            fault.into_iter().for_each(|fault| decoder.fail_input(fault));
            decoder.end_input();
            let turn = Turn { decoder, supply: None };
            Self::new(path.display().to_string(), NO_SIZE, turn, format.selection(&part), pass)
        };
        let blocks = match part {
            Part::Nothing => ended(None),
            _ => Self::open(path, format, &part, start.map(|start| start.address), pass)
                .unwrap_or_else(|fault| ended(Some(fault))),
        };
        if start.is_some_and(|start| start.size != blocks.source.size) {
            let error =
                error!(Checkpoint, "the checkpoint does not fit: this file has changed or is gone");
            return Err(error.in_file(path.display()));
        }
        Ok(blocks)
    }

    fn open(
        path: &Path,
        format: Format,
        part: &Part,
        start: Option<Address>,
        pass: &Pass,
    ) -> Result<Self> {
        if path == Path::new(Files::STDIN) {
            static IS_TAKEN: AtomicBool = AtomicBool::new(false);
            ensure!(
                !IS_TAKEN.swap(true, Relaxed),
                InvalidArgument,
                "standard input can be read only once"
            );
            let supply = Supply::of_pipe(|| Ok(std::io::stdin()))?;
            return Ok(Self::of_stream("<stdin>", supply, format, part, pass));
        }
        let name = path.display().to_string();
        if !path.metadata()?.is_file() {
            // Even opening a pipe can block, so that is left to its thread.
            let path = path.to_owned();
            let supply = Supply::of_pipe(|| std::fs::File::open(path))?;
            return Ok(Self::of_stream(&name, supply, format, part, pass));
        }
        let whole = Extent::open(path)?;
        let (size, compression) = (whole.len(), format.compression(&whole));
        let (first, end, selected) = match part {
            Part::Fraction { stretch, of } if compression == Compression::None => {
                let bytes = format.stretch(&whole, stretch, *of)?;
                (Address::unnumbered(bytes.start), bytes.end, &Part::Whole)
            }
            Part::Records { start, .. } => (*start, size, part),
            _ => (Address::default(), size, part),
        };
        let (start, selection) = (start.unwrap_or(first), format.selection(selected));
        Ok(if compression == Compression::None {
            let turn =
                Turn { decoder: format.framing(Decoder::plain_file(start, end)), supply: None };
            let unread = Some(whole.within(start.offset..end));
            Self { unread, ..Self::new(name, size, turn, selection, pass) }
        } else {
            let decoder = format.framing(Decoder::skipping_to(start, Some(compression)));
            let turn = Turn { decoder, supply: Some(Supply::File(whole)) };
            Self { is_compressed: true, ..Self::new(name, size, turn, selection, pass) }
        })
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
        self.unread.as_ref().is_none_or(|unread| unread.len() > 0)
    }

    /// The job for the next block. It gives `None` if the stream ended before it.
    pub(super) fn next(&mut self) -> impl Future<Output = Option<Block>> + use<> {
        let own = self
            .unread
            .as_mut()
            .map(|unread| (unread.split_off(self.block_size), unread.len() == 0));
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
            let frames = turn.decoder.decode();
            let next_record = frames.start().record + frames.record_count() as u64;
            let is_last = turn.decoder.is_done() || next_record >= source.selection.numbers.end;
            if !is_last {
                _ = pass_on.send(turn);
            }
            Some(Block { records: source.check(frames), is_last })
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
    fn check(&self, frames: Frames) -> Chunk<Bytes> {
        let (Address { record, offset }, count) = (frames.start(), frames.record_count());
        let mut chunk = Chunk::with_capacity(count)
            .starting_at(Position::anchored([self.size, record, offset], []))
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
