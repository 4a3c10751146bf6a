//! `transform_with`: a transform that carries state from element to element.
//!
//! An anchor holds a snapshot of the state and the input's position at that moment. Resuming
//! restores it and runs the closure on the elements since. Snapshots are spaced by their own
//! cost, so a growing state is saved ever more rarely, and a replay stays in proportion to it.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use feedrace_ops::{Result, Scope, error};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::transform::Named;
use crate::Dataset;
use crate::exec::{Parallel, Work, catch, lock};
use crate::stage::{Cursor, Pass, Plan, Position};

/// The closure works this many times as long as a snapshot took before the next is taken.
const WORK_PER_SNAPSHOT: u32 = 16;

impl<T: Send + 'static> Dataset<T> {
    /// As [`transform`](Self::transform), handing `f` a state that it may change.
    ///
    /// Elements are taken one at a time, in order. Every pass, and every round of a later
    /// `repeat`, starts from `initial`. What `f` changed before it failed stays changed.
    ///
    /// Checkpoints hold the state, which is any serde type, such as a
    /// [`Variable`](feedrace_ops::Variable) or a struct of them. One that does not read back equal,
    /// as with a `#[serde(skip)]` field, is not saved, and resuming runs `f` again to rebuild it.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let totals = Dataset::range(1..5).transform_with(Variable::new(0), "sum", |total, n, _| {
    ///     total.add(n)?;
    ///     Ok(total.read()[0])
    /// });
    /// assert_eq!(totals.iter().collect::<Result<Vec<i64>>>()?, [1, 3, 6, 10]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn transform_with<S, U>(
        self,
        initial: S,
        name: &str,
        f: impl Fn(&mut S, T, &Scope) -> Result<U> + Send + Sync + 'static,
    ) -> Dataset<U>
    where
        S: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static,
        U: Send + 'static,
    {
        self.carrying(initial, Named::new("transform_with", name, f))
    }

    /// Makes an output of each element in order, with a state that `f` may change.
    ///
    /// The state is kept as in [`transform_with`](Self::transform_with), which can also fail.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let gaps = Dataset::from_iter([2, 3, 7]).scan(0, |last, n| n - std::mem::replace(last, n));
    /// assert_eq!(gaps.iter().collect::<Result<Vec<i32>>>()?, [2, 1, 4]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn scan<S, U>(
        self,
        initial: S,
        f: impl Fn(&mut S, T) -> U + Send + Sync + 'static,
    ) -> Dataset<U>
    where
        S: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static,
        U: Send + 'static,
    {
        let step = move |state: &mut S, element, _: &Scope| Ok(f(state, element));
        self.carrying(initial, Named::labelled("scan".into(), step))
    }

    fn carrying<S, U, F>(self, initial: S, function: Named<F>) -> Dataset<U>
    where
        TransformWith<T, S, F>: Plan<U>,
    {
        let (label, function) = (function.label.clone(), Arc::new(function));
        self.stage(label, |input| TransformWith { input, initial, function }).counting(|len| len)
    }
}

struct TransformWith<T, S, F> {
    input: Dataset<T>,
    initial: S,
    function: Arc<Named<F>>,
}

impl<T, S, U, F> Plan<U> for TransformWith<T, S, F>
where
    T: Send + 'static,
    S: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static,
    U: Send + 'static,
    F: Fn(&mut S, T, &Scope) -> Result<U> + Send + Sync + 'static,
{
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<U>>> {
        let ([], [input_start]) = start.anchor_or([])?;
        let state = match start.snapshot() {
            None => self.initial.clone(),
            Some(snapshot) => rmp_serde::from_slice(snapshot).map_err(|error| {
                error!(
                    Checkpoint,
                    "the saved state of {} cannot be read: {error}", self.function.label
                )
            })?,
        };
        let carried =
            Carried { state, scope: pass.scope(), owed: Duration::ZERO, began: Instant::now() };
        let work = Carrying { function: self.function.clone(), idle: Mutex::new(Some(carried)) };
        Ok(Box::new(Parallel::limited(self.input.open(pass, input_start), work, pass, 1)))
    }
}

/// What is passed from each job to the next.
struct Carried<S> {
    state: S,
    scope: Scope,
    /// How much longer the closure must work before a snapshot is worth its cost.
    owed: Duration,
    began: Instant,
}

struct Carrying<S, F> {
    function: Arc<Named<F>>,
    idle: Mutex<Option<Carried<S>>>,
}

impl<T, S, U, F> Work<T> for Carrying<S, F>
where
    S: Clone + PartialEq + Serialize + DeserializeOwned + Send + 'static,
    U: Send + 'static,
    F: Fn(&mut S, T, &Scope) -> Result<U> + Send + Sync + 'static,
{
    type Output = U;
    type Scratch = Carried<S>;

    fn scratch(&self) -> Carried<S> {
        let carried = lock(&self.idle).take().expect("only one job runs at a time");
        Carried { began: Instant::now(), ..carried }
    }

    fn start(&self, carried: &mut Carried<S>, input: Position) -> Option<Position> {
        if !carried.owed.is_zero() {
            return None;
        }
        let snapshot = catch(|| Ok(faithful_snapshot(&carried.state))).ok().flatten();
        carried.owed = carried.began.elapsed() * WORK_PER_SNAPSHOT;
        carried.began = Instant::now();
        Some(Position::snapshotted(snapshot?, [input]))
    }

    #[inline]
    fn apply(
        &self,
        Carried { state, scope, .. }: &mut Carried<S>,
        element: T,
    ) -> Result<Option<U>> {
        self.function.run(scope, |f| f(state, element, scope)).map(Some)
    }

    fn recycle(&self, carried: Carried<S>) {
        let owed = carried.owed.saturating_sub(carried.began.elapsed());
        *lock(&self.idle) = Some(Carried { owed, ..carried });
    }
}

/// The state's bytes, if they read back as it. Without them, resuming replays from an earlier
/// anchor, and is still exact.
fn faithful_snapshot<S: Clone + PartialEq + Serialize + DeserializeOwned>(
    state: &S,
) -> Option<Vec<u8>> {
    let snapshot = rmp_serde::to_vec_named(state).ok()?;
    let restored: S = rmp_serde::from_slice(&snapshot).ok()?;
    // A state that holds a NaN is not even equal to its clone, and must be taken on trust.
    (restored == *state || *state != state.clone()).then_some(snapshot)
}
