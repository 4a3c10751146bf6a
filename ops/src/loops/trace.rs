//! Seeing into loops: the shapes of named tensors at each iteration.

use std::fmt;

use super::{LoopState, Scope};
use crate::Shape;

/// A runaway loop must not fill memory with its trace.
const MOST_ENTRIES: usize = 1 << 20;

impl Scope {
    /// Names a value, and gives it back. If a [`trace`](Self::trace) is under way it notes the
    /// value's shape, and otherwise it does nothing.
    #[inline(always)]
    pub fn name<V: LoopState>(&self, name: &str, value: V) -> V {
        if self.is_tracing() {
            std::hint::cold_path();
            value.for_each_traced_shape(&mut |shape| self.note(name, shape));
        }
        value
    }

    /// Runs `run`, and gives with its result the shape of every value [named](Self::name) in it.
    ///
    /// A value's full name has those of its loops before it, as in `while/add1`.
    ///
    /// ```
    /// use feedrace::{Dense, Scope, shape};
    ///
    /// let scope = Scope::new();
    /// let (_, trace) = scope.trace(|| {
    ///     scope.while_loop(1, |&size| size < 4, |size| {
    ///         scope.name("ones", Dense::<f32>::full([size], &1.0)?);
    ///         Ok(size + 1)
    ///     })
    /// });
    /// assert!(trace.shapes("while/ones").eq(&[shape![1], shape![2], shape![3]]));
    /// ```
    pub fn trace<R>(&self, run: impl FnOnce() -> R) -> (R, ShapeTrace) {
        // A trace within another sees the same names, and the outer one misses nothing.
        let outer_entries = self.tracer.borrow().as_ref().map(|outer| outer.trace.entries.len());
        self.tracer.borrow_mut().get_or_insert_default();
        let result = run();
        let mut tracer = self.tracer.borrow_mut();
        let trace = match (outer_entries, &*tracer) {
            (Some(first), Some(Tracer { trace, .. })) => {
                ShapeTrace { entries: trace.entries[first..].into(), missed: trace.missed }
            }
            _ => tracer.take().unwrap_or_default().trace,
        };
        (result, trace)
    }

    #[inline(always)]
    fn is_tracing(&self) -> bool {
        self.tracer.borrow().is_some()
    }

    /// Starts a loop or a branch, and says whether it is traced.
    #[inline(always)]
    pub(super) fn enter(&self, name: &str, is_loop: bool) -> bool {
        let frame = || Frame { name: name.into(), is_loop, outer_iteration: self.iteration.get() };
        self.is_tracing() && self.with_tracer(|tracer| tracer.frames.push(frame()))
    }

    #[inline(always)]
    pub(super) fn leave(&self, is_traced: bool) {
        let restore = |frame: Frame| self.iteration.set(frame.outer_iteration);
        _ = is_traced
            && self.with_tracer(|tracer| tracer.frames.pop().into_iter().for_each(restore));
    }

    #[cold]
    fn note(&self, name: &str, shape: Shape) {
        self.with_tracer(|Tracer { frames, trace }| {
            if trace.entries.len() == MOST_ENTRIES {
                return trace.missed += 1;
            }
            let path: Vec<_> =
                frames.iter().map(|frame| frame.name.as_str()).chain([name]).collect();
            let own = frames
                .iter()
                .skip(1)
                .map(|inner| inner.outer_iteration)
                .chain([self.iteration.get()]);
            let iterations = frames
                .iter()
                .zip(own)
                .filter_map(|(frame, at)| frame.is_loop.then_some(at))
                .collect();
            trace.entries.push(TracedShape { name: path.join("/"), iterations, shape });
        });
    }

    #[cold]
    fn with_tracer(&self, change: impl FnOnce(&mut Tracer)) -> bool {
        self.tracer.borrow_mut().as_mut().map(change).is_some()
    }
}

struct Frame {
    name: String,
    is_loop: bool,
    /// The iteration that the enclosing loop was in when this began.
    outer_iteration: u64,
}

#[derive(Default)]
pub(super) struct Tracer {
    /// The loops and branches under way, outermost first.
    frames: Vec<Frame>,
    trace: ShapeTrace,
}

/// The shapes that named values had, in the order in which they were named. It prints as a table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ShapeTrace {
    entries: Vec<TracedShape>,
    missed: u64,
}

/// One line of a [`ShapeTrace`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TracedShape {
    /// The names of the loops, and then the value's own, joined by `/`.
    pub name: String,
    /// The iteration that each of those loops was in, outermost first.
    pub iterations: Vec<u64>,
    /// Ragged dimensions are unknown, and so is the shape of what is neither tensor nor list.
    pub shape: Shape,
}

impl ShapeTrace {
    /// Everything that was noted.
    pub fn entries(&self) -> &[TracedShape] {
        &self.entries
    }

    /// The shapes under one full name, in order.
    pub fn shapes<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Shape> {
        self.entries.iter().filter(move |entry| entry.name == name).map(|entry| &entry.shape)
    }

    /// How many shapes came after the first 1,048,576, and were not kept.
    pub fn missed(&self) -> u64 {
        self.missed
    }
}

impl fmt::Display for ShapeTrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.entries.iter().map(|entry| entry.name.chars().count()).max().unwrap_or(0);
        for TracedShape { name, iterations, shape } in &self.entries {
            let iterations: Vec<_> = iterations.iter().map(u64::to_string).collect();
            writeln!(f, "{name:width$}  {:>5}  {shape}", iterations.join("."))?;
        }
        if self.missed > 0 { writeln!(f, "and {} more", self.missed) } else { Ok(()) }
    }
}
