//! Resuming on another number of ranks.
//!
//! The passes of the old ranks go on, each from its own checkpoint, so this is exact for any
//! pipeline. Their elements are taken in turn, and dealt to the new ranks in turn. A new rank then
//! meets only the old ones that are equal to it modulo the greatest common divisor of the counts.

use std::task::{Context, Poll, ready};

use feedrace_ops::{Notice, Result, error};

use super::Rank;
use crate::Dataset;
use crate::checkpoint::{Inherited, Progress};
use crate::stage::{Chunk, Cursor, Input, Origin, Pass, Plan, Polled, Position, give_filled};

impl Rank {
    /// Where this rank starts, given how far all ranks of a run had got.
    pub(crate) fn inherit(self, run: &[Inherited]) -> Result<Progress> {
        let ranks: Vec<_> = run.iter().map(|(rank, _)| *rank).collect();
        if !Self::are_all(&ranks) {
            return Err(Position::misfit());
        } else if let Some((_, own)) = run.iter().find(|(rank, _)| *rank == self) {
            return Ok(own.clone());
        }
        let divisor = gcd(self.count, run.len() as u64);
        let is_met = |(old, _): &&Inherited| old.index % divisor == self.index % divisor;
        let inherited: Vec<_> = run.iter().filter(is_met).cloned().collect();
        // Of the ranks that share passes, the first reports for them.
        let reported = inherited.iter().filter(|_| self.index < divisor);
        let counts = reported.map(|(_, progress)| progress.counts).sum();
        Ok(Progress { position: Position::default(), counts, inherited })
    }

    /// Whether [`inherit`](Self::inherit) can have given these passes to this rank, and theirs to them.
    pub(crate) fn is_heir_to(self, inherited: &[Inherited]) -> bool {
        let Some(&(Self { count, .. }, _)) = inherited.first() else { return true };
        let divisor = gcd(self.count, count).max(1);
        let met = (self.index % divisor..count).step_by(divisor as usize);
        inherited.iter().map(|(old, _)| *old).eq(met.map(|index| Self { index, count }))
            && inherited.iter().all(|(old, progress)| old.is_heir_to(&progress.inherited))
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl<T: Send + 'static> Dataset<T> {
    /// What `rank` reads in place of this dataset, until it has finished what it has inherited.
    pub(crate) fn taking_over(&self, rank: Option<Rank>, inherited: &[Inherited]) -> Self {
        let Some((rank, (old, _))) = rank.zip(inherited.first()) else { return self.clone() };
        let divisor = gcd(rank.count, old.count).max(1);
        let resume = |(old, progress): &Inherited| {
            (*old, self.taking_over(Some(*old), &progress.inherited), progress.position.clone())
        };
        let takeover = Takeover {
            passes: inherited.iter().map(resume).collect(),
            seat: Rank { index: rank.index / divisor, count: rank.count / divisor },
            is_even: self.outline.whole.is_even,
        };
        Self::source("takeover", takeover).unnamed()
    }
}

struct Takeover<T> {
    passes: Vec<(Rank, Dataset<T>, Position)>,
    /// This rank's place among those that share these passes.
    seat: Rank,
    is_even: bool,
}

impl<T: Send + 'static> Plan<T> for Takeover<T> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<T>>> {
        let mut turn = [0];
        let positions = start.restore_all(&mut turn, self.passes.len())?;
        let open = |((rank, dataset, saved), at): (&(Rank, Dataset<T>, Position), _)| {
            if rank.index >= rank.count {
                return Err(Position::misfit());
            }
            let at = if start.anchor().is_some() { at } else { saved.clone() };
            Ok(dataset.open(&pass.standing_in_for(*rank), at))
        };
        Ok(Box::new(Finishing {
            inputs: self.passes.iter().zip(positions).map(open).collect::<Result<_>>()?,
            seat: self.seat,
            is_even: self.is_even,
            turn: (turn[0] % self.passes.len() as u64) as usize,
            dealt: 0,
            spare: None,
        }))
    }
}

struct Finishing<T> {
    inputs: Vec<Input<T>>,
    seat: Rank,
    is_even: bool,
    turn: usize,
    /// How many of the sharing ranks have had an element in this round. Anchors are where none has.
    dealt: u64,
    /// Another rank's element, to repeat if the passes end before this rank's turn.
    spare: Option<(T, Origin)>,
}

impl<T> Finishing<T> {
    /// Deals elements until `chunk` is long enough. Gives `false` at the end of all passes.
    fn poll_deal(
        &mut self,
        cx: &mut Context<'_>,
        want: usize,
        chunk: &mut Chunk<T>,
    ) -> Poll<Result<bool>> {
        let mut ended = 0;
        while ended < self.inputs.len() {
            let input = &mut self.inputs[self.turn];
            ready!(input.poll_ready(cx, want))?;
            chunk.weight = input.buffer().weight;
            match input.pop() {
                None => ended += 1,
                Some((Err(error), origin)) if self.seat.index == 0 => {
                    chunk.push(Err(error), origin);
                    return Poll::Ready(Ok(true));
                }
                Some((Err(_), _)) => continue,
                Some((Ok(element), origin)) => {
                    ended = 0;
                    self.spare = None;
                    match self.dealt.cmp(&self.seat.index) {
                        std::cmp::Ordering::Less => self.spare = Some((element, origin)),
                        std::cmp::Ordering::Equal => chunk.push(Ok(element), origin),
                        std::cmp::Ordering::Greater => {}
                    }
                    self.dealt = (self.dealt + 1) % self.seat.count;
                }
            }
            self.turn = (self.turn + 1) % self.inputs.len();
            let is_full =
                chunk.start.is_none() || chunk.len() >= Chunk::<T>::full_len(chunk.weight);
            if ended == 0 && self.dealt == 0 && is_full {
                return Poll::Ready(Ok(true));
            }
        }
        if let Some((element, origin)) = self.spare.take().filter(|_| self.is_even) {
            let notice = error!(InvalidArgument, "repeated, to keep the new ranks even");
            chunk.push(Err(notice.with_notice(Notice::Repeated)), origin.clone());
            chunk.push(Ok(element), origin);
        }
        Poll::Ready(Ok(false))
    }
}

impl<T: Send> Cursor<T> for Finishing<T> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<T> {
        let mut chunk = Chunk::new();
        chunk.start = (self.dealt == 0).then(|| {
            let positions: Vec<_> = self.inputs.iter().map(Input::position).collect();
            Position::anchored([self.turn as u64], positions)
        });
        let dealt = self.poll_deal(cx, want, &mut chunk);
        give_filled(chunk, dealt)
    }
}
