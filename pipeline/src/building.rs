//! How a stage is added to a dataset, and says what it is.
//!
//! [`Dataset::stage`] promises nothing, which is always right. The other methods add promises.

use std::sync::Arc;
use std::task::{Context, ready};

use feedrace_ops::{ElementSpec, Error, Result};

use crate::outline::{Epochs, Outline, Paths, Scale, Stage, Upstream, Whole};
use crate::stage::{Cursor, Input, Pass, Plan, Polled, Position, end, give};
use crate::stages::Map;
use crate::{Cardinality, Dataset};

impl<T: Send + 'static> Dataset<T> {
    pub(crate) fn source(label: impl Into<Arc<str>>, plan: impl Plan<T>) -> Self {
        let outline = Outline { stage: Stage::labelled(label), whole: Whole::default() };
        Self { plan: Arc::new(plan), outline }
    }

    /// Adds a stage. `label` is its kind, and the arguments that affect its output.
    pub(crate) fn stage<U, P: Plan<U>>(
        self,
        label: impl Into<Arc<str>>,
        plan: impl FnOnce(Self) -> P,
    ) -> Dataset<U> {
        self.followed_by(Stage::labelled(label), |input| Arc::new(plan(input)))
    }

    pub(crate) fn followed_by<U>(
        self,
        stage: Stage,
        plan: impl FnOnce(Self) -> Arc<dyn Plan<U>>,
    ) -> Dataset<U> {
        let stage = Stage { input: Some(Arc::new(self.clone())), ..stage };
        let outline = Outline { stage, whole: self.outline.whole.clone() };
        Dataset { plan: plan(self), outline }
    }

    /// Adds a stage that makes one element of each, whatever its place.
    pub(crate) fn mapping<U, P: Plan<U>>(
        self,
        label: impl Into<Arc<str>>,
        plan: impl FnOnce(Self) -> P,
    ) -> Dataset<U> {
        let stage = self.one_for_one(Stage::labelled(label));
        self.followed_by(stage, |input| Arc::new(plan(input)))
    }

    /// As [`mapping`](Self::mapping), for a stage that checkpoints need not know of. With no
    /// `name`, profiles count it as part of the next stage.
    pub(crate) fn unlisted<U, P: Plan<U>>(
        self,
        name: Option<Arc<str>>,
        plan: impl FnOnce(Self) -> P,
    ) -> Dataset<U> {
        let stage = self.one_for_one(Stage { name, ..Stage::default() });
        self.followed_by(stage, |input| Arc::new(plan(input)))
    }

    /// Completes the last stage with work on the pool.
    pub(crate) fn finished_by<U: Send + 'static>(
        mut self,
        work: impl Fn(T) -> Result<U> + Send + Sync + 'static,
    ) -> Dataset<U> {
        let name = self.outline.stage.name.take();
        self.unlisted(name, |input| Map::new(input, work))
    }

    fn one_for_one(&self, stage: Stage) -> Stage {
        let Stage { cardinality, paths, .. } = self.outline.stage;
        Stage { cardinality, paths, scale: Scale::Same, is_divisible: true, ..stage }
    }

    /// Adds a stage that gives some of its input's elements, as they are.
    pub(crate) fn selecting<P: Plan<T>>(
        self,
        label: impl Into<Arc<str>>,
        plan: impl FnOnce(Self) -> P,
    ) -> Self {
        let element = self.outline.stage.element.clone();
        let mut selected = self.sifting(label, plan);
        selected.outline.stage.element = element;
        selected
    }

    /// As [`selecting`](Self::selecting), for a stage that also changes their type.
    pub(crate) fn sifting<U, P: Plan<U>>(
        self,
        label: impl Into<Arc<str>>,
        plan: impl FnOnce(Self) -> P,
    ) -> Dataset<U> {
        let paths = if self.outline.stage.paths == Paths::None { Paths::None } else { Paths::Some };
        self.followed_by(Stage { paths, ..Stage::labelled(label) }, |input| Arc::new(plan(input)))
    }
}

impl<T> Dataset<T> {
    /// Says what the elements are.
    pub(crate) fn giving(mut self, element: impl Into<Arc<ElementSpec>>) -> Self {
        let element = Some(element.into()).filter(|spec| **spec != ElementSpec::Unknown);
        let Outline { stage, whole } = &mut self.outline;
        whole.last_known = element.clone().or(whole.last_known.take());
        stage.element = element;
        self
    }

    /// As [`giving`](Self::giving), unless the specs have shown that the last stage cannot work.
    pub(crate) fn giving_or_failing(self, element: Result<ElementSpec>) -> Self {
        match element {
            Ok(element) => self.giving(element),
            Err(fault) => self.failing(fault),
        }
    }

    /// Adds to the arguments in the last stage's label.
    pub(crate) fn with_arguments(mut self, more: impl std::fmt::Display) -> Self {
        let Stage { label, .. } = &mut self.outline.stage;
        let open = label.as_deref().and_then(|label| label.strip_suffix(')'));
        *label = open.map(|open| format!("{open}, {more})").into());
        self
    }

    /// Says that the last stage gives every element of its input, as it is.
    pub(crate) fn keeping_all(mut self) -> Self {
        let input = self.outline.input().map(|input| input.stage.clone()).unwrap_or_default();
        (self.outline.stage.element, self.outline.stage.paths) = (input.element, input.paths);
        self
    }

    /// Says how many elements the last stage makes of a finite input. An infinite one stays so.
    pub(crate) fn counting(mut self, scale: impl Fn(u64) -> u64 + Send + Sync + 'static) -> Self {
        let input = self.outline.input().map(|input| input.stage.cardinality).unwrap_or_default();
        let cardinality = input.map(&scale);
        self.outline.stage.scale = Scale::By(Arc::new(scale));
        self.having(cardinality)
    }

    /// Says that the last stage leaves out some elements, wherever they are.
    pub(crate) fn thinning(mut self) -> Self {
        self.outline.stage.scale = Scale::Thinned;
        self.divisible()
    }

    /// Says how many elements there are.
    pub(crate) fn having(mut self, cardinality: Cardinality) -> Self {
        self.outline.stage.cardinality = cardinality;
        self
    }

    /// Says that ranks may each run the last stage on their own share of its inputs: together
    /// they still give the same records, though perhaps in other groups and orders.
    pub(crate) fn divisible(mut self) -> Self {
        self.outline.stage.is_divisible = true;
        self
    }

    /// Says that the last stage passes elements on unseen, so that records may still be unread.
    pub(crate) fn blind(mut self) -> Self {
        self.outline.stage.is_blind = true;
        self
    }

    /// Says that the last stage ends, even if its input does not.
    pub(crate) fn ending(mut self) -> Self {
        self.outline.whole.is_endless = false;
        self
    }

    /// Makes profiles count the last stage as part of the next.
    pub(crate) fn unnamed(mut self) -> Self {
        self.outline.stage.name = None;
        self
    }

    /// Keeps the last stage out of checkpoints.
    pub(crate) fn unlabelled(mut self) -> Self {
        self.outline.stage.label = None;
        self
    }

    /// Makes both take the last stage for part of the next.
    pub(crate) fn hidden(self) -> Self {
        self.unlabelled().unnamed()
    }

    /// Says that the last stage also reads `other`.
    pub(crate) fn joining<U>(mut self, other: &Dataset<U>) -> Self {
        self.outline.whole.join(&other.outline.whole);
        self
    }

    /// Makes every pass fail before it reads anything.
    pub(crate) fn failing(mut self, fault: Error) -> Self {
        self.outline.whole.fault.get_or_insert(fault);
        self
    }

    /// As [`failing`](Self::failing), if a check of the arguments has failed.
    pub(crate) fn provided<C>(self, check: Result<C>) -> Self {
        check.err().into_iter().fold(self, Self::failing)
    }

    /// Marks a dataset whose passes may differ by epoch.
    pub(crate) fn counting_epochs(mut self) -> Self {
        if let Epochs::Alike = self.outline.whole.epochs {
            self.outline.whole.epochs = Epochs::Counted(Arc::default());
        }
        self
    }

    /// All stages in one label, for a dataset that is a further input of a stage.
    pub(crate) fn description(&self) -> String {
        self.outline.labels().join(".")
    }
}

impl<T: Send + 'static> Upstream for Dataset<T> {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn open_blank(&self, pass: &Pass) -> Input<()> {
        Input::of(Blanking(self.open(pass, Position::default())))
    }
}

struct Blanking<T>(Input<T>);

impl<T: Send> Cursor<()> for Blanking<T> {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<()> {
        if !ready!(self.0.poll_ready(cx, want))? {
            return end();
        }
        give(self.0.take(usize::MAX).map(drop))
    }
}
