//! `while_loop`, which every other loop is built on, and `cond`.

use std::sync::atomic::Ordering::Relaxed;

use super::{LoopState, Scope, ShapeInvariant};
use crate::{Error, Result, Shape, ensure, error};

impl Scope {
    /// Runs `body` on `state` for as long as `condition` holds, and gives the last state.
    ///
    /// Every tensor in the state must keep its shape. An error names the loop and the iteration.
    /// For options, use [`named_loop`](Self::named_loop).
    #[inline(always)]
    pub fn while_loop<S: LoopState>(
        &self,
        state: S,
        condition: impl FnMut(&S) -> bool,
        body: impl FnMut(S) -> Result<S>,
    ) -> Result<S> {
        self.named_loop("while").run(state, condition, body)
    }

    /// A loop with a name of its own, for errors and traces, to which options can be added.
    ///
    /// ```
    /// use feedrace::{Dense, Scope, shape};
    ///
    /// let scope = Scope::new();
    /// let (steps, grown) = scope
    ///     .named_loop("grow")
    ///     .invariants([shape![], shape![_]])
    ///     .maximum_iterations(3)
    ///     .run((0, Dense::<f32>::zeros([1])?), |_| true, |(step, x)| {
    ///         Ok((step + 1, Dense::zeros([2 * x.len()])?))
    ///     })?;
    /// assert_eq!((steps, grown.len()), (3, 8));
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    #[inline(always)]
    pub fn named_loop<'a>(&'a self, name: &'a str) -> WhileLoop<'a> {
        WhileLoop { scope: self, name, invariants: None, maximum_iterations: u64::MAX }
    }

    /// Runs one of two branches, as `if` does, and names it `cond` in errors and traces.
    ///
    /// ```
    /// let scope = feedrace::Scope::new();
    /// assert_eq!(scope.cond(2 > 1, || Ok("yes"), || Ok("no"))?, "yes");
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn cond<R>(
        &self,
        condition: bool,
        if_true: impl FnOnce() -> Result<R>,
        if_false: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let is_traced = self.enter("cond", false);
        let result = if condition { if_true() } else { if_false() };
        self.leave(is_traced);
        result.map_err(|error| error.context(format_args!("cond, {condition} branch")))
    }
}

/// A loop with options, from [`Scope::named_loop`].
#[derive(Debug)]
#[must_use = "a loop does nothing until it is run"]
pub struct WhileLoop<'a> {
    scope: &'a Scope,
    name: &'a str,
    invariants: Option<Vec<Shape>>,
    maximum_iterations: u64,
}

impl WhileLoop<'_> {
    /// Declares a shape for each loop variable, scalars too, in place of its initial shape.
    ///
    /// An unknown dimension may change from one iteration to the next.
    pub fn invariants(self, shapes: impl Into<Vec<Shape>>) -> Self {
        Self { invariants: Some(shapes.into()), ..self }
    }

    /// Ends the loop after this many iterations, without an error, as TensorFlow does.
    #[inline(always)]
    pub fn maximum_iterations(self, maximum_iterations: u64) -> Self {
        Self { maximum_iterations, ..self }
    }

    /// Runs `body` on `state` for as long as `condition` holds, and gives the last state.
    #[inline(always)]
    pub fn run<S: LoopState>(
        self,
        mut state: S,
        mut condition: impl FnMut(&S) -> bool,
        mut body: impl FnMut(S) -> Result<S>,
    ) -> Result<S> {
        let Self { scope, name, invariants, maximum_iterations } = self;
        let invariants = match invariants {
            None if !S::HAS_TENSORS => Vec::new(),
            declared => initial_invariants(shapes_of(&state), declared)
                .map_err(|error| error.context(format_args!("loop {name:?}, initial state")))?,
        };
        let stop = &*scope.stop;
        let mut frame = Frame { scope, name, iteration: 0, is_traced: scope.enter(name, true) };
        while frame.iteration < maximum_iterations && condition(&state) {
            if stop.load(Relaxed) {
                return Err(frame.blame(error!(Cancelled, "the loop was stopped")));
            }
            scope.iteration.set(frame.iteration);
            state = body(state).map_err(|error| frame.blame(error))?;
            if S::HAS_TENSORS {
                check_invariants(&state, &invariants).map_err(|error| frame.blame(error))?;
            }
            frame.iteration += 1;
        }
        Ok(state)
    }
}

/// A loop under way. It is dropped when the loop ends, by a panic too.
struct Frame<'a> {
    scope: &'a Scope,
    name: &'a str,
    iteration: u64,
    is_traced: bool,
}

impl Frame<'_> {
    #[inline(always)]
    fn blame(&self, error: Error) -> Error {
        error.context(place(self.name, self.iteration))
    }
}

impl Drop for Frame<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.scope.leave(self.is_traced);
        if std::thread::panicking() {
            note_unwinding(self.scope, self.name, self.iteration);
        }
    }
}

#[cold]
#[inline(never)]
fn note_unwinding(scope: &Scope, name: &str, iteration: u64) {
    scope.unwound.borrow_mut().push(place(name, iteration));
}

#[cold]
#[inline(never)]
fn place(name: &str, iteration: u64) -> String {
    format!("loop {name:?}, iteration {iteration}")
}

#[inline(always)]
fn shapes_of(state: &impl LoopState) -> Vec<Shape> {
    let mut shapes = Vec::new();
    state.for_each_shape(&mut |shape| shapes.push(shape));
    shapes
}

fn initial_invariants(
    initial: Vec<Shape>,
    declared: Option<Vec<Shape>>,
) -> Result<Vec<ShapeInvariant>> {
    let (variables, count) = (initial.len(), declared.as_ref().map_or(initial.len(), Vec::len));
    ensure!(
        count == variables,
        InvalidArgument,
        "there are {count} invariants for {variables} variables"
    );
    let invariant = |(index, shape)| {
        ShapeInvariant::new(shape, declared.as_ref().map(|shapes| &shapes[index]))
            .map_err(in_variable(index))
    };
    initial.iter().enumerate().map(invariant).collect()
}

#[inline]
fn check_invariants(state: &impl LoopState, invariants: &[ShapeInvariant]) -> Result<()> {
    let (mut invariants, mut outcome) = (invariants.iter().enumerate(), Ok(()));
    state.for_each_shape(&mut |shape| {
        if let Some((index, invariant)) = invariants.next().filter(|_| outcome.is_ok()) {
            outcome = invariant.check(&shape).map_err(in_variable(index));
        }
    });
    outcome
}

fn in_variable(index: usize) -> impl FnOnce(Error) -> Error {
    move |error| error.context(format_args!("variable {index}"))
}
