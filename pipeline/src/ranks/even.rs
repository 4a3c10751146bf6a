//! `even`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};

use feedrace_ops::{Notice, Result, ensure, error};

use super::Rank;
use super::census::{Base, Census, Counting};
use crate::exec::lock;
use crate::stage::{
    Chunk, Cursor, Input, Origin, Pass, Plan, Polled, Position, at_most, end, give, unbounded,
};
use crate::{Amount, Cardinality, Dataset};

/// Counting what is dropped means making it, so that stops at as many as were given, or at this.
const ALWAYS_COUNTED: u64 = 100;

impl<T: Send + 'static> Dataset<T> {
    /// Gives exactly `steps` good elements on every rank, so that none waits for another for ever.
    /// It goes after [`for_rank`](Self::for_rank) and the batching.
    ///
    /// A rank that runs short, as after a `filter` or `ignore_errors`, starts its share again, or
    /// takes from the next rank's if its own has nothing. One that has more drops the rest. The
    /// [`Report`](crate::Report) counts both, once the pass has been read to its end.
    ///
    /// `Auto` is enough steps for the largest share, if nothing is filtered. Where the length of
    /// the data is not known, each rank counts it once at reading speed, and files are then
    /// divided to the record.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let odd = |rank| Dataset::range(0..8).for_rank(rank, 2).filter(|&n| n != 3).even(Auto);
    /// assert_eq!(odd(0).iter().collect::<Result<Vec<_>>>()?, [0, 2, 4, 6]);
    ///
    /// let mut short = odd(1).iter();
    /// assert_eq!(short.by_ref().collect::<Result<Vec<_>>>()?, [1, 5, 7, 1]);
    /// assert_eq!(short.report().repeated, 1);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn even(self, steps: impl Into<Amount>) -> Self {
        let (steps, label, check) = match steps.into() {
            Amount::Fixed(steps) => (Steps::Fixed(steps as u64), format!("even({steps})"), Ok(())),
            Amount::Auto => {
                let steps = Steps::Counted(Base::of(self.clone()), Arc::default());
                (steps, "even()".into(), self.check_countable())
            }
        };
        let rank = self.outline.whole.rank.unwrap_or(Rank::ONLY);
        let known = steps.known(rank).map_or(Cardinality::Unknown, Cardinality::Finite);
        let mut even = self.selecting(label, |input| Even { input, steps });
        (even.outline.whole.is_even, even.outline.whole.is_endless) = (true, false);
        even.having(known).provided(check)
    }

    fn check_countable(&self) -> Result<()> {
        let whole = &self.outline.whole;
        ensure!(whole.rank.is_some(), InvalidArgument, "`even(Auto)` must come after `for_rank`");
        ensure!(!whole.is_endless, InvalidArgument, "an endless dataset needs a number for `even`");
        Ok(())
    }
}

#[derive(Clone)]
enum Steps {
    Fixed(u64),
    /// The census is taken by the first pass.
    Counted(Base, Censuses),
}

/// By the number of ranks, since a count stops once it is enough for that many.
type Censuses = Arc<Mutex<BTreeMap<u64, Arc<Census>>>>;

impl Steps {
    fn known(&self, rank: Rank) -> Option<u64> {
        match self {
            Self::Fixed(steps) => Some(*steps),
            Self::Counted(base, census) => {
                let len = base.known_len().or_else(|| Some(lock(census).get(&rank.count)?.len))?;
                Some(base.longest_share(len, rank.count))
            }
        }
    }
}

struct Even<T> {
    input: Dataset<T>,
    steps: Steps,
}

impl<T: Send + 'static> Plan<T> for Even<T> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<T>>> {
        let ([round, shift, taken, is_fruitful], [start]) = start.anchor_or([0; 4])?;
        Ok(Box::new(Evening {
            dataset: self.input.clone(),
            steps: self.steps.clone(),
            pass: pass.clone(),
            rank: pass.share().map_or(Rank::ONLY, |share| share.rank),
            counting: None,
            input: Err(start),
            round: Position::counter(round)?,
            shift: Position::counter(shift)?,
            taken,
            is_fruitful: is_fruitful != 0,
        }))
    }
}

struct Evening<T> {
    dataset: Dataset<T>,
    steps: Steps,
    pass: Pass,
    rank: Rank,
    counting: Option<Counting>,
    /// Or where to open it.
    input: Result<Input<T>, Position>,
    round: u64,
    /// How many ranks further on the share that is being read lies.
    shift: u64,
    /// The good elements so far, dropped ones too.
    taken: u64,
    is_fruitful: bool,
}

impl<T: Send + 'static> Evening<T> {
    fn poll_steps(&mut self, cx: &mut Context<'_>) -> Poll<Result<u64>> {
        if let (None, Steps::Counted(base, census)) = (self.steps.known(self.rank), &self.steps) {
            let begin = || Counting::new(base, self.rank.count, &self.pass);
            let counting = self.counting.get_or_insert_with(begin);
            let counted = ready!(counting.poll(cx))?;
            lock(census).entry(self.rank.count).or_insert(counted.into());
        }
        self.counting = None;
        Poll::Ready(Ok(self.steps.known(self.rank).unwrap_or_default()))
    }

    fn open_round(&self, start: Position) -> Input<T> {
        let pass = self.pass.changing_share(|share| {
            share.rank = self.rank.turned(self.shift);
            if let Steps::Counted(_, census) = &self.steps {
                share.census = lock(census).get(&self.rank.count).cloned();
            }
        });
        self.dataset.open(&if self.round == 0 { pass } else { pass.nested(self.round, 1) }, start)
    }

    fn go_round(&mut self) -> Polled<T> {
        self.shift += u64::from(!self.is_fruitful);
        (self.round, self.is_fruitful) = (self.round + 1, false);
        self.input = Err(Position::default());
        match (self.shift < self.rank.count, self.taken) {
            (true, _) => give(Chunk::new()),
            // No share has anything, so all ranks end alike.
            (false, 0) => end(),
            (false, _) => Poll::Ready(Err(error!(InvalidArgument, "`even` has nothing to repeat"))),
        }
    }

    fn notice(&self, notice: Notice, what: &str, origin: &Origin) -> Result<T> {
        let error = error!(InvalidArgument, "{what}, to keep {} even", self.rank);
        Err(self.pass.locate(error, origin).with_notice(notice))
    }
}

impl<T: Send + 'static> Cursor<T> for Evening<T> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<T> {
        let steps = ready!(self.poll_steps(cx))?;
        let has_surplus = self.round == 0 && !self.dataset.outline.whole.is_endless;
        let last = steps.saturating_add(if has_surplus { steps.max(ALWAYS_COUNTED) } else { 0 });
        if self.taken >= last {
            return end();
        }
        let input = match &mut self.input {
            Ok(input) => input,
            Err(start) => {
                let start = start.clone();
                self.input = Ok(self.open_round(start));
                return give(Chunk::new());
            }
        };
        let want = if self.taken < steps { want } else { unbounded(want) };
        if !ready!(input.poll_ready(cx, want.min(at_most(last - self.taken))))? {
            return if self.taken >= steps { end() } else { self.go_round() };
        }
        let state = [self.round, self.shift, self.taken, self.is_fruitful.into()];
        let start = Position::anchored(state, [input.position()]);
        let mut elements = input.take(at_most(last - self.taken));
        let mut chunk = Chunk::new().starting_at(start).weighing(elements.weight);
        while let Some((element, origin)) = elements.pop() {
            let (is_good, is_due) = (element.is_ok(), self.taken < steps);
            match (is_good, is_due, self.round) {
                (_, true, 0) => chunk.push(element, origin),
                (true, true, _) => {
                    chunk.push(self.notice(Notice::Repeated, "repeated", &origin), origin.clone());
                    chunk.push(element, origin);
                }
                (true, false, _) => {
                    chunk.push(self.notice(Notice::Dropped, "dropped", &origin), origin)
                }
                // An error that has been reported already, or that lies beyond the last step.
                (false, ..) => {}
            }
            self.taken += u64::from(is_good);
            self.is_fruitful |= is_good;
        }
        give(chunk)
    }
}
