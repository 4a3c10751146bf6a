//! `choose_from_datasets` and `sample_from_datasets`: a stream of numbers picks among inputs.

use std::sync::Arc;
use std::task::{Context, Poll, ready};

use feedrace_ops::{Result, ensure, error};

use crate::random::unit;
use crate::stage::{
    Chunk, Cursor, Input, Pass, Plan, Polled, Position, Spacing, end, give, unbounded,
};
use crate::{Cardinality, Dataset};

/// What a mix of datasets does when it picks one that has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhenEmpty {
    /// It ends, so the proportions hold to the last.
    Stop,
    /// It goes on with the others, until all have ended.
    Drain,
}

impl<T: Send + 'static> Dataset<T> {
    /// Takes each element from the input that the next of `choices` is the index of.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let inputs = [Dataset::range(0..9), Dataset::range(10..11)];
    /// let choices = Dataset::from_iter([1, 0, 1, 0]);
    /// let chosen = Dataset::choose_from_datasets(inputs, choices, WhenEmpty::Drain);
    /// assert_eq!(chosen.iter().collect::<Result<Vec<_>>>()?, [10, 0, 1]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn choose_from_datasets(
        inputs: impl IntoIterator<Item = Self>,
        choices: Dataset<i64>,
        when_empty: WhenEmpty,
    ) -> Self {
        Self::mix("choose_from_datasets", inputs.into_iter().collect(), choices, None, when_empty)
    }

    /// Takes each element from an input drawn at random, in proportion to the inputs' weights.
    ///
    /// The draws are new in each epoch. An input of weight zero is never read.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let endless = |word| Dataset::from_tensors(word).repeat(None);
    /// let inputs = [(endless("web"), 0.9), (endless("books"), 0.1)];
    /// let mixed = Dataset::sample_from_datasets(inputs, 7, WhenEmpty::Stop).take(1000);
    /// let books = mixed.iter().flatten().filter(|&word| word == "books").count();
    /// assert!((70..130).contains(&books));
    /// ```
    pub fn sample_from_datasets(
        inputs: impl IntoIterator<Item = (Self, f64)>,
        seed: u64,
        when_empty: WhenEmpty,
    ) -> Self {
        let (inputs, weights): (Vec<_>, Vec<_>) =
            inputs.into_iter().filter(|&(_, weight)| weight != 0.0).unzip();
        let check = check_weights(&weights);
        // Mixes of mixes with one seed must not draw alike.
        let key = inputs.iter().map(|input| input.outline.random_key("sample_from_datasets", seed));
        let draws =
            Dataset::draws(format!("weights({weights:?}, {seed})"), key.fold(0, u64::wrapping_add));
        Self::mix("sample_from_datasets", inputs, draws.unnamed(), Some(weights.into()), when_empty)
            .divisible()
            .provided(check)
    }

    fn mix(
        kind: &str,
        inputs: Vec<Self>,
        mut choices: Dataset<i64>,
        weights: Option<Arc<[f64]>>,
        when_empty: WhenEmpty,
    ) -> Self {
        let descriptions: Vec<_> = inputs.iter().map(Self::description).collect();
        let label = format!("{kind}([{}], {when_empty:?})", descriptions.join(", "));
        let specs = inputs.iter().map(|input| input.outline.element().clone());
        let element = specs.reduce(|one, other| one.common(&other)).unwrap_or_default();
        let endless = inputs.iter().filter(|input| input.outline.whole.is_endless).count();
        let needed = if when_empty == WhenEmpty::Stop { inputs.len() } else { 1 };
        let is_endless = choices.outline.whole.is_endless && endless >= needed;
        let mut lens = inputs.iter().map(Self::cardinality);
        let cardinality = match when_empty {
            _ if weights.is_none() => Cardinality::Unknown,
            WhenEmpty::Drain => lens.fold(Cardinality::Finite(0), Cardinality::plus),
            WhenEmpty::Stop if lens.all(|len| len == Cardinality::Infinite) => {
                Cardinality::Infinite
            }
            WhenEmpty::Stop => Cardinality::Unknown,
        };
        // The inputs' choices of pool and epoch come before those of the numbers.
        let own = std::mem::take(&mut choices.outline.whole);
        let mut choices = inputs.iter().fold(choices, Dataset::joining);
        choices.outline.whole.join(&own);
        if inputs.is_empty() {
            choices = choices.failing(error!(InvalidArgument, "{kind} has no input to take from"));
        }
        let mixed = choices.stage(label, |choices| Mix { choices, inputs, weights, when_empty });
        let mixed = mixed.having(cardinality).giving(element);
        if is_endless { mixed } else { mixed.ending() }
    }
}

pub(super) fn check_weights(weights: &[f64]) -> Result<()> {
    let total: f64 = weights.iter().sum();
    ensure!(
        weights.iter().all(|&weight| weight >= 0.0) && total > 0.0 && total.is_finite(),
        InvalidArgument,
        "weights must be finite, not negative and not all zero, but are {weights:?}"
    );
    Ok(())
}

struct Mix<T> {
    choices: Dataset<i64>,
    inputs: Vec<Dataset<T>>,
    /// With these, the choices are random bits and not indices.
    weights: Option<Arc<[f64]>>,
    when_empty: WhenEmpty,
}

impl<T: Send + 'static> Plan<T> for Mix<T> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<T>>> {
        let mut has_ended = vec![0; self.inputs.len()];
        let mut positions = start.restore_all(&mut has_ended, self.inputs.len() + 1)?;
        let choices = self.choices.open(&pass.not_dividing(), positions.pop().unwrap_or_default());
        let open = |(index, (input, at)): (usize, (&Dataset<T>, _))| {
            (has_ended[index] == 0).then(|| input.open(&pass.branch(index + 1), at))
        };
        let mut mixing = Mixing {
            choices,
            inputs: self.inputs.iter().zip(positions).enumerate().map(open).collect(),
            weights: self.weights.clone(),
            when_empty: self.when_empty,
            bounds: Vec::new(),
            is_done: false,
            spacing: Spacing::new(),
        };
        mixing.survey();
        Ok(Box::new(mixing))
    }
}

struct Mixing<T> {
    choices: Input<i64>,
    /// Those that have been found to have ended are gone.
    inputs: Vec<Option<Input<T>>>,
    weights: Option<Arc<[f64]>>,
    when_empty: WhenEmpty,
    /// The running total of the weights of the inputs that are left.
    bounds: Vec<f64>,
    is_done: bool,
    spacing: Spacing,
}

impl<T> Mixing<T> {
    /// Brings up to date what depends on which inputs are left.
    fn survey(&mut self) {
        self.is_done = match self.when_empty {
            WhenEmpty::Stop => self.inputs.iter().any(Option::is_none),
            WhenEmpty::Drain => self.inputs.iter().all(Option::is_none),
        };
        let weights = self.weights.iter().flat_map(|weights| weights.iter()).zip(&self.inputs);
        let add = |total: &mut f64, (weight, input): (&f64, &Option<_>)| {
            *total += if input.is_some() { *weight } else { 0.0 };
            Some(*total)
        };
        self.bounds = weights.scan(0.0, add).collect();
    }

    fn pick(&self, choice: i64) -> Result<usize> {
        let count = self.inputs.len();
        if let Some(&total) = self.bounds.last() {
            let point = (unit((choice as u64) << 1) * total).min(total.next_down());
            return Ok(self.bounds.partition_point(|&bound| bound <= point));
        }
        let index = usize::try_from(choice).ok().filter(|&index| index < count);
        index.ok_or_else(|| error!(BadIndex, "cannot choose input {choice} of {count}"))
    }

    fn anchor(&self) -> Position {
        let has_ended: Vec<_> = self.inputs.iter().map(|input| input.is_none().into()).collect();
        let inputs = self.inputs.iter().map(|input| input.as_ref().map(Input::position));
        let positions = inputs.map(Option::unwrap_or_default).chain([self.choices.position()]);
        Position::anchored(has_ended, positions.collect::<Vec<_>>())
    }

    /// Follows the buffered choices until `chunk` is full.
    fn poll_fill(
        &mut self,
        cx: &mut Context<'_>,
        want: usize,
        chunk: &mut Chunk<T>,
    ) -> Poll<Result<()>> {
        while !self.is_done && chunk.len() < Chunk::<T>::full_len(chunk.weight).min(want.max(1)) {
            let choice = self.choices.buffer().peek(0).copied();
            let index = match choice.map(|choice| self.pick(choice)) {
                Some(Ok(index)) => index,
                failed => {
                    let Some((choice, origin)) = self.choices.pop() else { break };
                    let error = choice.err().or(failed.and_then(Result::err));
                    chunk.push(Err(error.expect("the choice or its index is at fault")), origin);
                    continue;
                }
            };
            if let Some(input) = &mut self.inputs[index] {
                if !ready!(input.poll_ready(cx, want))? {
                    self.inputs[index] = None;
                    self.survey();
                } else if chunk.take_from(input.buffer(), 1) == 0 {
                    continue;
                }
            }
            self.choices.pop();
        }
        Poll::Ready(Ok(()))
    }
}

impl<T: Send> Cursor<T> for Mixing<T> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<T> {
        if self.is_done || !ready!(self.choices.poll_ready(cx, unbounded(want)))? {
            return end();
        }
        let mut chunk = Chunk::new();
        chunk.start = self.spacing.is_due(self.inputs.len()).then(|| self.anchor());
        let filled = self.poll_fill(cx, want, &mut chunk);
        if chunk.is_empty() {
            ready!(filled)?;
        } else {
            self.spacing.note(&chunk);
        }
        give(chunk)
    }
}
