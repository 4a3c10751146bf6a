//! Stages that hold no elements, and whose whole state is a few numbers.

use std::sync::Arc;
use std::task::{Context, ready};

use feedrace_ops::Result;

use super::{Chunk, Cursor, Input, Pass, Plan, Polled, Position, end, give};
use crate::Dataset;

/// The logic of such a stage. [`InOrder`] polls for it, and anchors every chunk.
pub(crate) trait Sequential<T>: Send + Sync + 'static {
    type Output;
    type State: AsRef<[u64]> + AsMut<[u64]> + Send;
    /// Whether the few records that it keeps might each pin a block.
    const HOLDS_RECORDS: bool = false;

    /// The state at the start of a pass.
    fn initial(&self) -> Self::State;

    /// How much input `want` elements take, or `None` if the stage has ended.
    fn demand(&self, _: &Self::State, want: usize) -> Option<usize> {
        Some(want)
    }

    /// Takes in some of the buffered elements, at least one.
    fn advance(
        &self,
        state: &mut Self::State,
        input: &mut Chunk<T>,
        pass: &Pass,
    ) -> Result<Chunk<Self::Output>>;
}

pub(crate) struct InOrder<T, S> {
    input: Dataset<T>,
    logic: Arc<S>,
}

impl<T, S> InOrder<T, S> {
    pub(crate) fn new(input: Dataset<T>, logic: S) -> Self {
        Self { input, logic: Arc::new(logic) }
    }
}

impl<T: Send + 'static, S: Sequential<T>> Plan<S::Output> for InOrder<T, S> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<S::Output>>> {
        let mut state = self.logic.initial();
        let [input] = start.restore(state.as_mut())?;
        let holding = pass.holding_records(pass.holds_records() || S::HOLDS_RECORDS);
        let (input, logic) = (self.input.open(&holding, input), self.logic.clone());
        Ok(Box::new(Advancing { input, logic, state, pass: pass.clone() }))
    }
}

struct Advancing<T, S: Sequential<T>> {
    input: Input<T>,
    logic: Arc<S>,
    state: S::State,
    pass: Pass,
}

impl<T: Send, S: Sequential<T>> Cursor<S::Output> for Advancing<T, S> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<S::Output> {
        let Some(demand) = self.logic.demand(&self.state, want) else { return end() };
        if !ready!(self.input.poll_ready(cx, if want == 0 { 0 } else { demand }))? {
            return end();
        }
        let start = Position::anchored(self.state.as_ref(), [self.input.position()]);
        let input = self.input.buffer();
        let chunk = self.logic.advance(&mut self.state, input, &self.pass)?;
        give(chunk.starting_at(start).weighing(input.weight))
    }
}

/// A count of elements as a demand.
pub(crate) fn at_most(count: u64) -> usize {
    usize::try_from(count).unwrap_or(usize::MAX)
}
