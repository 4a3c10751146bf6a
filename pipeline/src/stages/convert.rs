//! `convert`: a change of type that costs next to nothing.

use std::mem::take;
use std::sync::Arc;
use std::task::{Context, ready};

use feedrace_ops::{ElementSpec, Result};

use crate::Dataset;
use crate::exec::catch;
use crate::stage::{Cursor, Input, Pass, Plan, Polled, Position, end, give};

impl<T: Send + 'static> Dataset<T> {
    /// Gives the same elements as another type, which `spec` describes on trust.
    ///
    /// It is for bindings to other languages. `f` runs on the serial path, so it should only wrap
    /// or unwrap, and checkpoints and profiles do not know of it.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let bytes = Dataset::range(0..3).convert(ElementSpec::scalar::<u8>(), |n| Ok(n as u8));
    /// assert_eq!(bytes.iter().collect::<Result<Vec<_>>>()?, [0, 1, 2]);
    /// # Result::<()>::Ok(())
    /// ```
    #[doc(hidden)]
    pub fn convert<U: Send + 'static>(
        self,
        spec: ElementSpec,
        f: impl Fn(T) -> Result<U> + Send + Sync + 'static,
    ) -> Dataset<U> {
        self.unlisted(None, |input| Convert { input, function: Arc::new(f) }).giving(spec)
    }
}

struct Convert<I, F> {
    input: I,
    function: Arc<F>,
}

impl<T, U, F> Plan<U> for Convert<Dataset<T>, F>
where
    T: Send + 'static,
    F: Fn(T) -> Result<U> + Send + Sync + 'static,
{
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<U>>> {
        let input = (self.input.open(pass, take(start)), pass.clone());
        Ok(Box::new(Convert { input, function: self.function.clone() }))
    }
}

impl<T: Send, U, F: Fn(T) -> Result<U> + Send + Sync> Cursor<U> for Convert<(Input<T>, Pass), F> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<U> {
        let (input, pass) = &mut self.input;
        if !ready!(input.poll_ready(cx, want))? {
            return end();
        }
        give(
            input
                .take_marked(usize::MAX)
                .try_map(pass, |element| catch(|| (self.function)(element))),
        )
    }
}
