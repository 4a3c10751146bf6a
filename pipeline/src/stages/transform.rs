//! `transform`: a `map` whose closure has a scope for TensorArrays and loops.

use std::mem::take;
use std::sync::Arc;

use feedrace_ops::{Result, Scope, ShapeTrace};

use crate::Dataset;
use crate::exec::{Parallel, Work, catch};
use crate::stage::{Cursor, Pass, Plan, Position};

impl<T: Send + 'static> Dataset<T> {
    /// Applies `f` to every element, on all threads and in order, with a [`Scope`] in which to
    /// build TensorArrays and run loops.
    ///
    /// The scope's memory is reused from element to element. Its loops stop when the stream is
    /// dropped. An error names the record, this transform, the loop and the iteration. To declare
    /// the output, follow this with [`ensure_spec`](Self::ensure_spec).
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let record = Example::new().with("reward", [1.0, 0.0, 2.0]).to_bytes();
    /// let episodes = Dataset::from_iter([record]).parse(Spec::new().ragged::<f32>("reward", []));
    ///
    /// let episodes = episodes.transform("returns", |episode, scope| {
    ///     let reward = episode.dense::<f32>("reward")?;
    ///     let mut returns = scope.tensor_array::<f32>(reward.len()).element_shape([]);
    ///     scope.while_loop((reward.len(), 0.0), |&(step, _)| step > 0, |(step, total)| {
    ///         let total = reward[step - 1] + 0.5 * total;
    ///         returns.write(step - 1, total)?;
    ///         Ok((step - 1, total))
    ///     })?;
    ///     Ok(episode.with("returns", returns.into_stacked()?))
    /// });
    /// let episode = episodes.iter().next().unwrap()?;
    /// assert_eq!(episode.dense::<f32>("returns")?.as_slice(), [1.5, 1.0, 2.0]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn transform<U: Send + 'static>(
        self,
        name: &str,
        f: impl Fn(T, &Scope) -> Result<U> + Send + Sync + 'static,
    ) -> Dataset<U> {
        let function = Arc::new(Named::new("transform", name, f));
        self.mapping(function.label.clone(), |input| Transform { input, function })
    }

    /// As [`transform`](Self::transform), giving with each result the shapes of the values that
    /// `f` has [named](Scope::name).
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let traced = Dataset::range(2..3).transform_traced("count", |limit, scope| {
    ///     scope.while_loop(0, |&n| n < limit, |n| Ok(scope.name("add", n + 1)))
    /// });
    /// let (_, trace) = traced.iter().next().unwrap()?;
    /// assert!(trace.shapes("while/add").eq(&[shape![], shape![]]));
    /// # Result::<()>::Ok(())
    /// ```
    pub fn transform_traced<U: Send + 'static>(
        self,
        name: &str,
        f: impl Fn(T, &Scope) -> Result<U> + Send + Sync + 'static,
    ) -> Dataset<(U, ShapeTrace)> {
        self.transform(name, move |element, scope| {
            let (result, trace) = scope.trace(|| f(element, scope));
            Ok((result?, trace))
        })
    }
}

/// A user's closure, and what errors and checkpoints call it.
pub(super) struct Named<F> {
    pub(super) label: String,
    function: F,
}

impl<F> Named<F> {
    pub(super) fn new(stage: &str, name: &str, function: F) -> Self {
        Self::labelled(format!("{stage}({name:?})"), function)
    }

    pub(super) fn labelled(label: String, function: F) -> Self {
        Self { label, function }
    }

    /// Calls the closure by way of `call`, and says in any error or panic where it happened.
    #[inline]
    pub(super) fn run<U>(&self, scope: &Scope, call: impl FnOnce(&F) -> Result<U>) -> Result<U> {
        catch(|| call(&self.function))
            .map_err(|error| scope.locate_panic(error).context(&self.label))
    }
}

struct Transform<T, F> {
    input: Dataset<T>,
    function: Arc<Named<F>>,
}

impl<T, U, F> Plan<U> for Transform<T, F>
where
    T: Send + 'static,
    U: Send + 'static,
    F: Fn(T, &Scope) -> Result<U> + Send + Sync + 'static,
{
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<U>>> {
        let work = Transforming { function: self.function.clone(), pass: pass.clone() };
        Ok(Box::new(Parallel::new(self.input.open(pass, take(start)), work, pass)))
    }
}

struct Transforming<F> {
    function: Arc<Named<F>>,
    pass: Pass,
}

impl<T, U, F> Work<T> for Transforming<F>
where
    U: Send + 'static,
    F: Fn(T, &Scope) -> Result<U> + Send + Sync + 'static,
{
    type Output = U;
    type Scratch = Scope;

    fn scratch(&self) -> Scope {
        self.pass.scope()
    }

    #[inline]
    fn apply(&self, scope: &mut Scope, element: T) -> Result<Option<U>> {
        self.function.run(scope, |f| f(element, scope)).map(Some)
    }
}
