//! `window`: shares elements among windows on the serial path, and clones them on the pool.

use std::collections::VecDeque;
use std::sync::Arc;

use feedrace_ops::Result;

use super::Map;
use crate::Dataset;
use crate::amount::positive;
use crate::stage::{Held, Holder, Holding, Made, Origin};

/// A window size with options. A plain number converts into one.
///
/// ```
/// use feedrace::prelude::*;
///
/// let windows = Dataset::range(0..6).window(Windowing::of(2).shift(3).stride(2));
/// assert_eq!(windows.iter().collect::<Result<Vec<_>>>()?, [[0, 2], [3, 5]]);
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Windowing {
    size: usize,
    shift: usize,
    stride: usize,
    drop_remainder: bool,
}

impl Windowing {
    /// Windows of `size` consecutive elements, each starting where the last one ended.
    pub fn of(size: usize) -> Self {
        Self { size, shift: size, stride: 1, drop_remainder: false }
    }

    /// Starts each window `shift` elements after the start of the last.
    pub fn shift(self, shift: usize) -> Self {
        Self { shift, ..self }
    }

    /// Takes every `stride`-th element into a window.
    pub fn stride(self, stride: usize) -> Self {
        Self { stride, ..self }
    }

    /// Leaves out the windows at the end that are not full.
    pub fn drop_remainder(self) -> Self {
        Self { drop_remainder: true, ..self }
    }

    fn check(self) -> Result<usize> {
        positive("a window's size", self.size)?;
        positive("a window's shift", self.shift)?;
        positive("a window's stride", self.stride)
    }

    /// The elements from the first of a full window to its last.
    fn span(self) -> usize {
        self.size.saturating_sub(1).saturating_mul(self.stride).saturating_add(1)
    }

    fn count(self, len: u64) -> u64 {
        let starts =
            if self.drop_remainder { len.saturating_sub(self.span() as u64 - 1) } else { len };
        starts.div_ceil(self.shift.max(1) as u64)
    }
}

impl From<usize> for Windowing {
    fn from(size: usize) -> Self {
        Self::of(size)
    }
}

impl<T: Clone + Send + Sync + 'static> Dataset<T> {
    /// Gives windows of elements, which may overlap. Errors pass through and take no place in one.
    ///
    /// For a window as one tensor, follow this with `try_map(Batchable::batch)`.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let pairs = Dataset::range(0..4).window(Windowing::of(2).shift(1).drop_remainder());
    /// assert_eq!(pairs.iter().collect::<Result<Vec<_>>>()?, [[0, 1], [1, 2], [2, 3]]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn window(self, size: impl Into<Windowing>) -> Dataset<Vec<T>> {
        let options: Windowing = size.into();
        let Windowing { size, shift, stride, drop_remainder } = options;
        let remainder = if drop_remainder { ", drop_remainder" } else { "" };
        let holder = move || Slider { options, held: VecDeque::new(), to_pass: 0 };
        self.unlisted(None, |input| Map::new(input, |element| Ok(Arc::new(element))))
            .stage(format!("window({size}, {shift}, {stride}{remainder})"), |input| {
                Holding(input, holder)
            })
            .counting(move |len| options.count(len))
            .provided(options.check())
            .finished_by(|window: Vec<_>| {
                Ok(window.into_iter().map(Arc::unwrap_or_clone).collect())
            })
    }
}

struct Slider<T> {
    options: Windowing,
    /// From the start of the next window.
    held: VecDeque<Held<Arc<T>>>,
    /// The elements that are still to come before that start.
    to_pass: usize,
}

impl<T: Send + Sync + 'static> Holder<Arc<T>> for Slider<T> {
    type Output = Vec<Arc<T>>;

    fn demand(&self, want: usize) -> usize {
        let next = self.to_pass.saturating_add(self.options.span().saturating_sub(self.held.len()));
        (want - 1).saturating_mul(self.options.shift).saturating_add(next)
    }

    fn accept(&mut self, element: Held<Arc<T>>) {
        match self.to_pass {
            0 => self.held.push_back(element),
            _ => self.to_pass -= 1,
        }
    }

    #[inline]
    fn make(&mut self, has_ended: bool) -> Made<Self::Output> {
        let Windowing { size, shift, stride, drop_remainder } = self.options;
        let is_tail = has_ended && !drop_remainder && !self.held.is_empty();
        if self.held.len() < self.options.span() && !is_tail {
            return None;
        }
        let members = self.held.iter().step_by(stride).take(size);
        let (window, origins) =
            members.map(|held| (held.value.clone(), held.origin.clone())).unzip();
        self.to_pass = shift.saturating_sub(self.held.len());
        self.held.drain(..shift - self.to_pass);
        Some((window, Origin::of_batch(origins)))
    }

    fn weigh(window: &Self::Output, element: usize) -> usize {
        window.len().saturating_mul(element.max(size_of::<Origin>()))
    }

    fn save(&self) -> (Vec<u64>, Vec<u64>) {
        (self.held.iter().map(|held| held.number).collect(), vec![self.to_pass as u64])
    }

    fn restore(&mut self, held: Vec<Held<Arc<T>>>, state: &[u64]) -> Option<()> {
        (self.held, self.to_pass) = (held.into(), usize::try_from(*state.first()?).ok()?);
        Some(())
    }
}
