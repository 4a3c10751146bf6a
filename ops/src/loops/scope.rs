//! The place in which one element's arrays and loops live.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::trace::Tracer;

/// Where TensorArrays are built and loops are run.
///
/// `Dataset::transform` hands one to its closure. Outside a pipeline, make your own.
///
/// ```
/// use feedrace::Scope;
///
/// let rewards = [1.0_f32, 0.0, 2.0];
/// let scope = Scope::new();
/// let mut returns = scope.tensor_array::<f32>(rewards.len());
/// scope.while_loop((rewards.len(), 0.0), |&(step, _)| step > 0, |(step, total)| {
///     let total = rewards[step - 1] + 0.5 * total;
///     returns.write(step - 1, total)?;
///     Ok((step - 1, total))
/// })?;
/// assert_eq!(returns.into_stacked()?.as_slice(), [1.5, 1.0, 2.0]);
/// # feedrace::Result::<()>::Ok(())
/// ```
#[derive(Default)]
pub struct Scope {
    /// For each dtype used so far, a `Vec` of the arrays that have been dropped.
    pub(super) spare_arrays: RefCell<Vec<Box<dyn Any + Send>>>,
    pub(super) stop: Arc<AtomicBool>,
    pub(super) tracer: RefCell<Option<Tracer>>,
    /// That of the innermost loop. A store is all that a loop can afford to do for a trace.
    pub(super) iteration: Cell<u64>,
    /// The loops that a panic has unwound through, innermost first.
    pub(super) unwound: RefCell<Vec<String>>,
}

impl Scope {
    /// A scope whose loops nothing stops.
    pub fn new() -> Self {
        Self::default()
    }

    /// A scope whose loops fail at their next iteration once `stop` is set, from any thread.
    pub fn stopped_by(stop: Arc<AtomicBool>) -> Self {
        Self { stop, ..Self::default() }
    }

    /// Adds to the error for a caught panic the loops and iterations that it happened in.
    #[doc(hidden)]
    pub fn locate_panic(&self, error: crate::Error) -> crate::Error {
        self.tracer.take();
        self.unwound.take().into_iter().fold(error, crate::Error::context)
    }
}

impl fmt::Debug for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}
