//! The handle that users build pipelines with. Each stage adds its methods in its own file.

use std::fmt;
use std::sync::Arc;

use crate::Pool;
use crate::exec::catch;
use crate::outline::{Epochs, Outline};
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

impl<T: Send + 'static> Dataset<T> {
    /// A dataset from a source of your own; see [`stage`](crate::stage).
    ///
    /// `label` names the source and those of its arguments that a checkpoint must match.
    pub fn from_plan(label: impl Into<String>, plan: impl Plan<T>) -> Self {
        Self::source(label.into(), plan).counting_epochs()
    }

    /// Adds a stage of your own, which `plan` makes from this dataset; see [`stage`](crate::stage).
    ///
    /// `label` names the stage and those of its arguments that a checkpoint must match.
    pub fn then<U: Send + 'static, P: Plan<U>>(
        self,
        label: impl Into<String>,
        plan: impl FnOnce(Self) -> P,
    ) -> Dataset<U> {
        self.stage(label.into(), plan).counting_epochs()
    }

    /// Opens this dataset as the input of a stage. A failure shows when the input is polled.
    pub fn open(&self, pass: &Pass, start: Position) -> Input<T> {
        if pass.leaves_unread() && !self.outline.stage.is_blind {
            return self.open(&pass.leaving_unread(false), start);
        }
        if let Some(rank) = pass.rank_to_deal_for().filter(|_| !self.outline.stage.is_divisible) {
            return self.clone().dealt_to(rank).open(&pass.undivided(), start);
        }
        let own = self.outline.stage.name.as_deref().map(|name| pass.entering(name));
        let (pass, mut unreached) = (own.as_ref().unwrap_or(pass), start.clone());
        let cursor =
            self.element_spec().and_then(|_| catch(|| self.plan.open(pass, &mut unreached)));
        Input::new(cursor, start, unreached.take_skip()).metered(own.map(Pass::into_meter))
    }

    /// Runs the whole pipeline on `pool`, in place of the one that all pipelines share.
    ///
    /// ```
    /// use feedrace::{Dataset, Pool};
    ///
    /// assert_eq!(Dataset::range(0..5).with_pool(Pool::new(1)).iter().count(), 5);
    /// ```
    pub fn with_pool(mut self, pool: Pool) -> Self {
        self.outline.whole.pool = Some(pool);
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
        self.outline.whole.epochs = Epochs::Pinned(epoch);
        self
    }
}

impl<T> Clone for Dataset<T> {
    fn clone(&self) -> Self {
        Self { plan: self.plan.clone(), outline: self.outline.clone() }
    }
}

impl<T> fmt::Debug for Dataset<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Dataset({})", self.outline.labels().join("."))
    }
}
