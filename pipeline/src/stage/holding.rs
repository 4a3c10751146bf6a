//! Stages that hold elements until they can make something of them.
//!
//! An anchor lists the numbers of the elements held, and where the input can be opened to read
//! them again. Resuming picks those out and hands them back to the stage. Elements that lie far
//! apart are read in separate runs, so one that has waited for long does not lengthen the replay.

use std::collections::VecDeque;
use std::mem::take;
use std::task::{Context, Poll, ready};

use feedrace_ops::Result;

use super::{Chunk, Cursor, Input, Origin, Pass, Plan, Polled, Position, end, give};
use crate::Dataset;

/// Reading through fewer elements than this is taken to cost less than opening the input again.
const SHORTEST_LEAP: u64 = 4096;
/// Each run adds a position of the input to a checkpoint.
const MOST_RUNS: usize = 8;
const FEWEST_STEPS_PER_ANCHOR: usize = 8;

/// A good element of the input.
pub(crate) struct Held<T> {
    pub(crate) value: T,
    pub(crate) origin: Origin,
    /// Its place in the input, where errors count too.
    pub(crate) number: u64,
}

impl<T> Held<T> {
    /// The values of a group, and its origin.
    pub(crate) fn gather(members: impl IntoIterator<Item = Self>) -> (Vec<T>, Origin) {
        let (values, origins) = members.into_iter().map(|held| (held.value, held.origin)).unzip();
        (values, Origin::of_batch(origins))
    }
}

/// An output, and where it comes from.
pub(crate) type Made<U> = Option<(U, Origin)>;

/// The logic of such a stage. [`Holding`] polls for it, passes errors on, and resumes it.
pub(crate) trait Holder<T>: Send + 'static {
    type Output;
    /// Whether it may keep a record long after its neighbours.
    const HOLDS_RECORDS: bool = true;

    /// The least input that `want` outputs take.
    fn demand(&self, want: usize) -> usize;

    /// Takes in an element. It is called only when [`make`](Self::make) has nothing.
    fn accept(&mut self, element: Held<T>);

    /// The next output that is complete or, if the input has ended, left over.
    fn make(&mut self, has_ended: bool) -> Made<Self::Output>;

    /// Roughly the bytes of an output, from those of an element.
    fn weigh(output: &Self::Output, element: usize) -> usize;

    /// The numbers of the elements held, in any order, and whatever else there is to its state.
    fn save(&self) -> (Vec<u64>, Vec<u64>);

    /// Becomes what was saved, given the elements in their order. `None` if they do not fit.
    fn restore(&mut self, held: Vec<Held<T>>, state: &[u64]) -> Option<()>;
}

/// The plan of a stage whose holder, empty, is made by a function.
pub(crate) struct Holding<T, F>(pub(crate) Dataset<T>, pub(crate) F);

/// The holder's state and, for each run, the steps from one number to the next. The last number
/// is that of the next element to be read.
type Snapshot = (Vec<u64>, Vec<Vec<u64>>);

impl<T, H, F> Plan<H::Output> for Holding<T, F>
where
    T: Send + 'static,
    H: Holder<T>,
    F: Fn() -> H + Send + Sync + 'static,
{
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<H::Output>>> {
        let pass = pass.holding_records(pass.holds_records() || H::HOLDS_RECORDS);
        let mut recovery =
            start.anchor().map(|_| Recovery::of(start, &self.0, &pass)).transpose()?;
        let input = match &mut recovery {
            Some(recovery) => recovery.next_run()?,
            None => Numbered { input: self.0.open(&pass, Position::default()), next: 0 },
        };
        let (marks, anchor) = Default::default();
        let holder = (self.1)();
        Ok(Box::new(Working {
            input,
            holder,
            recovery,
            marks,
            anchor,
            steps_to_anchor: 0,
            weight: 0,
        }))
    }
}

struct Numbered<T> {
    input: Input<T>,
    next: u64,
}

/// What is still to be read again, and what has been.
struct Recovery<T> {
    dataset: Dataset<T>,
    pass: Pass,
    runs: VecDeque<(Position, VecDeque<u64>)>,
    /// The rest of the run that is open.
    wanted: VecDeque<u64>,
    held: Vec<Held<T>>,
    state: Vec<u64>,
}

impl<T: Send + 'static> Recovery<T> {
    fn of(start: &Position, dataset: &Dataset<T>, pass: &Pass) -> Result<Self> {
        let snapshot = rmp_serde::from_slice(start.snapshot().unwrap_or_default());
        let (state, steps): Snapshot = snapshot.map_err(|_| Position::misfit())?;
        let positions = start.restore_all(&mut [], steps.len())?;
        Position::counter(steps.iter().flatten().copied().fold(0, u64::saturating_add))?;
        let mut number = 0_u64;
        let mut advance = |step: u64| {
            number += step;
            number
        };
        let numbers = steps.into_iter().map(|run| run.into_iter().map(&mut advance).collect());
        let runs = positions.into_iter().zip(numbers).collect();
        let (dataset, pass) = (dataset.clone(), pass.clone());
        Ok(Self { dataset, pass, runs, wanted: VecDeque::new(), held: Vec::new(), state })
    }

    fn next_run(&mut self) -> Result<Numbered<T>> {
        let (start, wanted) = self.runs.pop_front().ok_or_else(Position::misfit)?;
        let next = *wanted.front().ok_or_else(Position::misfit)?;
        self.wanted = wanted;
        Ok(Numbered { input: self.dataset.open(&self.pass, start), next })
    }
}

struct Working<T, H> {
    input: Numbered<T>,
    holder: H,
    recovery: Option<Recovery<T>>,
    /// Positions of the input by their numbers, rising. One precedes each element held.
    marks: Vec<(u64, Position)>,
    /// The position of the next output.
    anchor: Position,
    /// An anchor takes a step for each element held, so as many must pass before the next.
    steps_to_anchor: usize,
    weight: usize,
}

impl<T: Send + 'static, H: Holder<T>> Working<T, H> {
    fn mark(&mut self) {
        self.marks.push((self.input.next, self.input.input.position()));
    }

    fn poll_recovered(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        while let Some(recovery) = &mut self.recovery {
            let Numbered { input, next } = &mut self.input;
            let Some(&last) = recovery.wanted.back() else {
                self.input = recovery.next_run()?;
                continue;
            };
            if recovery.runs.is_empty() && *next == last {
                let restored = self.holder.restore(take(&mut recovery.held), &recovery.state);
                self.recovery = None;
                return Poll::Ready(restored.ok_or_else(Position::misfit));
            }
            let is_last_run = recovery.runs.is_empty();
            let count =
                super::at_most(last.saturating_sub(*next)).saturating_add((!is_last_run).into());
            if count == 0 || !ready!(input.poll_ready(cx, count))? {
                return Poll::Ready(Err(Position::misfit()));
            }
            self.marks.push((*next, input.position()));
            self.weight = input.buffer().weight;
            for (element, origin) in std::iter::from_fn(|| input.pop()).take(count) {
                if let Some(number) = recovery.wanted.pop_front_if(|wanted| wanted == next) {
                    let value = element.map_err(|_| Position::misfit())?;
                    recovery.held.push(Held { value, origin, number });
                }
                *next += 1;
            }
        }
        Poll::Ready(Ok(()))
    }

    fn anchor_here(&mut self) {
        let (mut numbers, state) = self.holder.save();
        numbers.sort_unstable();
        numbers.push(self.input.next);
        self.steps_to_anchor = numbers.len().max(FEWEST_STEPS_PER_ANCHOR);

        let mark_of =
            |marks: &[(u64, _)], number| marks.partition_point(|mark| mark.0 <= number) - 1;
        let mut used: Vec<_> = numbers.iter().map(|&number| mark_of(&self.marks, number)).collect();
        used.dedup();
        self.marks = used.into_iter().map(|at| self.marks[at].clone()).collect();

        let step = |at: usize| numbers[at] - at.checked_sub(1).map_or(0, |before| numbers[before]);
        let mut cuts: Vec<_> = (1..numbers.len()).filter(|&at| step(at) >= SHORTEST_LEAP).collect();
        cuts.sort_by_key(|&at| std::cmp::Reverse(step(at)));
        cuts.truncate(MOST_RUNS - 1);
        cuts.extend([0, numbers.len()]);
        cuts.sort_unstable();

        let run = |&[from, to]: &[usize; 2]| {
            let (marked, position) = &self.marks[mark_of(&self.marks, numbers[from])];
            (
                position.clone().after((numbers[from] - marked) as usize),
                (from..to).map(step).collect(),
            )
        };
        let (positions, steps): (Vec<_>, _) = cuts.array_windows().map(run).unzip();
        let snapshot = rmp_serde::to_vec::<Snapshot>(&(state, steps)).expect("numbers serialize");
        self.anchor = Position::snapshotted(snapshot, positions);
    }

    /// Adds outputs to `chunk` until it has `want` or is full, or the buffered input is used up.
    fn work(&mut self, chunk: &mut Chunk<H::Output>, want: usize, has_ended: bool) {
        let mut most = want.clamp(1, Chunk::<T>::full_len(0));
        while chunk.len() < most {
            if let Some((output, origin)) = self.holder.make(has_ended) {
                if chunk.weight == 0 {
                    chunk.weight = H::weigh(&output, self.weight);
                    most = most.min(Chunk::<T>::full_len(chunk.weight));
                }
                chunk.push(Ok(output), origin);
            } else if let Some((element, origin)) = self.input.input.pop() {
                let number = self.input.next;
                self.input.next += 1;
                match element {
                    Ok(value) => self.holder.accept(Held { value, origin, number }),
                    Err(error) => chunk.push(Err(error), origin),
                }
            } else {
                break;
            }
            self.steps_to_anchor = self.steps_to_anchor.saturating_sub(1);
        }
    }
}

impl<T: Send + 'static, H: Holder<T>> Cursor<H::Output> for Working<T, H> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<H::Output> {
        ready!(self.poll_recovered(cx))?;
        if self.steps_to_anchor == 0 {
            self.mark();
            self.anchor_here();
        }
        let mut chunk = Chunk::new().starting_at(self.anchor.clone());
        self.work(&mut chunk, want, false);
        if chunk.is_empty() {
            let demand = if want == 0 { 0 } else { self.holder.demand(want).max(1) };
            let has_ended = !ready!(self.input.input.poll_ready(cx, demand))?;
            if !has_ended {
                self.weight = self.input.input.buffer().weight;
                self.mark();
            }
            self.work(&mut chunk, want, has_ended);
            if has_ended && chunk.is_empty() {
                return end();
            }
        }
        self.anchor = take(&mut self.anchor).after(chunk.len());
        give(chunk)
    }
}
