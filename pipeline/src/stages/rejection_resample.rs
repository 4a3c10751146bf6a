//! `rejection_resample`.

use feedrace_ops::{Result, ensure, error};

use super::map::Map;
use super::mix::check_weights;
use crate::Dataset;
use crate::random::{mix, unit};
use crate::stage::{Chunk, InOrder, Pass, Sequential, unbounded};

impl<T: Send + 'static> Dataset<T> {
    /// Leaves out elements at random, so that the classes come in the proportions of `target`.
    ///
    /// `class` gives an element's index in `target`. `initial` has the proportions in the input;
    /// without it, they are estimated from the elements so far. The scarcest class loses nothing.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// let is_rare = |n: &i64| usize::from(n % 10 == 0);
    /// let balanced = Dataset::range(0..10_000).rejection_resample(is_rare, &[0.5, 0.5], None, 7);
    /// assert!((1900..2100).contains(&balanced.iter().count()));
    /// ```
    pub fn rejection_resample(
        self,
        class: impl Fn(&T) -> usize + Send + Sync + 'static,
        target: &[f64],
        initial: Option<&[f64]>,
        seed: u64,
    ) -> Self {
        let (classes, element) = (target.len(), self.outline.element().clone());
        let classify = move |element| match class(&element) {
            class if class < classes => Ok((class, element)),
            class => {
                Err(error!(BadIndex, "class {class} is not among the {classes} of the target"))
            }
        };
        let key = self.outline.random_key("rejection_resample", seed);
        let logic = Rejecting { target: target.into(), initial: initial.map(Vec::from), key };
        let check = logic.check();
        let label = format!("rejection_resample({target:?}, {initial:?}, {seed})");
        self.unlisted(None, |input| Map::new(input, classify))
            .stage(label, |input| InOrder::new(input, logic))
            .thinning()
            .giving(element)
            .counting_epochs()
            .provided(check)
    }
}

struct Rejecting {
    target: Vec<f64>,
    initial: Option<Vec<f64>>,
    key: u64,
}

impl Rejecting {
    fn check(&self) -> Result<()> {
        let (classes, initial) = (self.target.len(), self.initial.as_ref().unwrap_or(&self.target));
        let found = initial.len();
        ensure!(
            found == classes,
            InvalidArgument,
            "the target has {classes} classes, the input {found}"
        );
        check_weights(&self.target).and_then(|()| check_weights(initial))
    }

    /// How much more common a class is to be than it is. One that is absent holds back no other.
    fn scarcity(&self, class: usize, counts: &[u64]) -> f64 {
        let found = self.initial.as_ref().map_or(counts[class] as f64, |initial| initial[class]);
        if found > 0.0 { self.target[class] / found } else { 0.0 }
    }

    fn scarcest(&self, counts: &[u64]) -> usize {
        let scarcity = |&class: &usize| self.scarcity(class, counts);
        (0..counts.len()).max_by(|a, b| scarcity(a).total_cmp(&scarcity(b))).unwrap_or(0)
    }
}

impl<T> Sequential<(usize, T)> for Rejecting {
    type Output = T;
    /// The elements of each class so far.
    type State = Vec<u64>;
    const HOLDS_RECORDS: bool = true;

    fn initial(&self) -> Vec<u64> {
        vec![0; self.target.len()]
    }

    fn demand(&self, _: &Vec<u64>, want: usize) -> Option<usize> {
        Some(unbounded(want))
    }

    fn advance(
        &self,
        counts: &mut Vec<u64>,
        input: &mut Chunk<(usize, T)>,
        pass: &Pass,
    ) -> Result<Chunk<T>> {
        let (key, mut kept) = (mix(self.key, pass.key()), Chunk::new());
        let mut scarcest = self.scarcest(counts);
        while let Some((classified, origin)) = input.pop() {
            let judged = classified.map(|(class, element)| {
                counts[class] = counts[class].saturating_add(1);
                if self.initial.is_none() && (class == scarcest || counts[class] == 1) {
                    scarcest = self.scarcest(counts);
                }
                let draw = unit(mix(mix(key, class as u64), counts[class]));
                let is_kept = draw * self.scarcity(scarcest, counts) < self.scarcity(class, counts);
                is_kept.then_some(element)
            });
            if let Some(element) = judged.transpose() {
                kept.push(element, origin);
            }
        }
        Ok(kept)
    }
}
