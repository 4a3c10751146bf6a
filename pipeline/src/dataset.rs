//! The handle that users build pipelines with. Each stage adds its methods in its own file.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use feedrace_ops::{ElementSpec, Error, Result, ensure};

use crate::Pool;
use crate::exec::catch;
use crate::stage::{Input, Pass, Plan, Position};

/// A recipe for a stream of elements. It is cheap to clone, and does nothing until it is read.
///
/// Read it with [`stream`](Self::stream) or [`iter`](Self::iter), as often as you like. Work runs
/// on a [`Pool`], and the order of elements never depends on threads or timing.
///
/// An error takes the place of one element, and the consumer may go on pulling after it.
///
/// ```
/// use feedrace::prelude::*;
///
/// let squares = Dataset::range(0..10).filter(|n| n % 2 == 1).map(|n| n * n).batch(2);
/// let batches: Vec<Dense<i64>> = squares.iter().collect::<Result<_>>()?;
/// assert_eq!(batches[1].as_slice(), [25, 49]);
/// # Result::<()>::Ok(())
/// ```
#[must_use = "a dataset does nothing until it is read"]
pub struct Dataset<T> {
    pub(crate) plan: Arc<dyn Plan<T>>,
    pub(crate) outline: Outline,
}

/// What a dataset inherits from the one that it is built on.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outline {
    /// The stages that affect the output, with their arguments. A checkpoint must match them.
    pub(crate) stages: Vec<String>,
    pub(crate) element: Arc<ElementSpec>,
    /// The last spec that was given, even if a closure has made it unknown since.
    pub(crate) last_known: Arc<ElementSpec>,
    /// What the specs show to be wrong, so that no pass need start.
    pub(crate) fault: Option<Error>,
    pub(crate) pool: Option<Pool>,
    pub(crate) epochs: Epochs,
    /// Whether the last stage already runs ahead of its consumer.
    pub(crate) is_prefetched: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Epochs {
    /// No stage so far depends on the epoch.
    #[default]
    Alike,
    /// The next epoch, shared with every dataset that is built on the same random stage.
    Counted(Arc<AtomicU64>),
    Pinned(u64),
}

impl Epochs {
    pub(crate) fn next(&self) -> u64 {
        match self {
            Self::Alike => 0,
            Self::Counted(next) => next.fetch_add(1, Relaxed),
            Self::Pinned(epoch) => *epoch,
        }
    }

    pub(crate) fn continue_after(&self, epoch: u64) {
        if let Self::Counted(next) = self {
            next.store(epoch.wrapping_add(1), Relaxed);
        }
    }
}

impl<T: Send + 'static> Dataset<T> {
    /// A dataset from a source of your own; see [`stage`](crate::stage).
    ///
    /// `label` names the source and those of its arguments that a checkpoint must match.
    pub fn from_plan(label: impl Into<String>, plan: impl Plan<T>) -> Self {
        Self::source(label, plan).counting_epochs()
    }

    /// Adds a stage of your own, which `plan` makes from this dataset; see [`stage`](crate::stage).
    ///
    /// `label` names the stage and those of its arguments that a checkpoint must match.
    pub fn then<U: Send + 'static, P: Plan<U>>(
        self,
        label: impl Into<String>,
        plan: impl FnOnce(Self) -> P,
    ) -> Dataset<U> {
        self.stage(label, plan).counting_epochs()
    }

    /// Opens this dataset as the input of a stage. A failure shows when the input is polled.
    pub fn open(&self, pass: &Pass, start: Position) -> Input<T> {
        let mut unreached = start.clone();
        let cursor =
            self.element_spec().and_then(|_| catch(|| self.plan.open(pass, &mut unreached)));
        Input::new(cursor, start, unreached.take_skip())
    }

    /// Runs the whole pipeline on `pool`, in place of the one that all pipelines share.
    ///
    /// ```
    /// use feedrace::{Dataset, Pool};
    ///
    /// assert_eq!(Dataset::range(0..5).with_pool(Pool::new(1)).iter().count(), 5);
    /// ```
    pub fn with_pool(mut self, pool: Pool) -> Self {
        self.outline.pool = Some(pool);
        self
    }

    /// Makes every pass over the whole pipeline that of epoch `epoch`, counted from zero.
    ///
    /// Otherwise each pass is the next epoch, and shuffles anew.
    ///
    /// ```
    /// use feedrace::Dataset;
    ///
    /// let order = |dataset: &Dataset<i64>| dataset.iter().map(Result::unwrap).collect::<Vec<_>>();
    /// let shuffled = Dataset::range(0..50).shuffle(50, 7);
    /// let (first, second) = (order(&shuffled), order(&shuffled));
    /// assert_ne!(first, second);
    /// assert_eq!(order(&shuffled.epoch(1)), second);
    /// ```
    pub fn epoch(mut self, epoch: u64) -> Self {
        self.outline.epochs = Epochs::Pinned(epoch);
        self
    }

    pub(crate) fn source(label: impl Into<String>, plan: impl Plan<T>) -> Self {
        Self { plan: Arc::new(plan), outline: Outline::of(label) }
    }

    pub(crate) fn stage<U, P: Plan<U>>(
        self,
        label: impl Into<String>,
        plan: impl FnOnce(Self) -> P,
    ) -> Dataset<U> {
        let outline = self.outline.followed_by(label);
        Dataset { plan: Arc::new(plan(self)), outline }
    }

    /// Adds a stage that gives some of its input's elements, as they are.
    pub(crate) fn selecting<P: Plan<T>>(
        self,
        label: impl Into<String>,
        plan: impl FnOnce(Self) -> P,
    ) -> Self {
        let element = self.outline.element.clone();
        self.stage(label, plan).giving(element)
    }

    /// Adds a stage that a checkpoint need not know of.
    pub(crate) fn unlisted_stage<U, P: Plan<U>>(self, plan: impl FnOnce(Self) -> P) -> Dataset<U> {
        let outline = Outline { is_prefetched: false, ..self.outline.clone() };
        Dataset { plan: Arc::new(plan(self)), outline }
    }

    /// Says what the elements are.
    pub(crate) fn giving(mut self, element: impl Into<Arc<ElementSpec>>) -> Self {
        self.outline.element = element.into();
        if *self.outline.element != ElementSpec::Unknown {
            self.outline.last_known = self.outline.element.clone();
        }
        self
    }

    /// Makes every pass fail before it reads anything.
    pub(crate) fn failing(mut self, fault: Error) -> Self {
        self.outline.fault.get_or_insert(fault);
        self
    }

    /// Marks a dataset whose passes may differ by epoch.
    pub(crate) fn counting_epochs(mut self) -> Self {
        if let Epochs::Alike = self.outline.epochs {
            self.outline.epochs = Epochs::Counted(Arc::default());
        }
        self
    }
}

impl Outline {
    pub(crate) fn of(source: impl Into<String>) -> Self {
        Self::default().followed_by(source)
    }

    pub(crate) fn followed_by(&self, label: impl Into<String>) -> Self {
        let mut next = Self { is_prefetched: false, element: Arc::default(), ..self.clone() };
        next.stages.push(label.into());
        next
    }
}

impl<T> Clone for Dataset<T> {
    fn clone(&self) -> Self {
        Self { plan: self.plan.clone(), outline: self.outline.clone() }
    }
}

impl<T> fmt::Debug for Dataset<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Dataset({})", self.outline.stages.join("."))
    }
}

/// A number of workers, inputs or buffered elements: your own, or [`Auto`](Self::Auto).
///
/// ```
/// use feedrace::prelude::*;
///
/// assert_eq!(Dataset::range(0..9).prefetch(2).prefetch(Auto).iter().count(), 9);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    /// The stage chooses.
    Auto,
    /// This many. Any `usize` converts into it.
    Fixed(usize),
}

impl From<usize> for Amount {
    fn from(amount: usize) -> Self {
        Self::Fixed(amount)
    }
}

impl Amount {
    pub(crate) fn or(self, automatic: usize) -> usize {
        if let Self::Fixed(amount) = self { amount } else { automatic }
    }
}

pub(crate) fn positive(what: &str, amount: usize) -> Result<usize> {
    ensure!(amount > 0, InvalidArgument, "{what} must be at least 1");
    Ok(amount)
}
