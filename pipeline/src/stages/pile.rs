//! The first step of batching [`Features`], which shares its jobs with the stages that make them.

use std::mem::take;

use feedrace_ops::{Features, Piled, Piler, Result};

use crate::Dataset;
use crate::exec::{Parallel, Work};
use crate::stage::{Cursor, Pass, Plan, Position};

impl Dataset<Features> {
    /// The next stage must not share these jobs, since a pile is closed when its job ends.
    pub(super) fn piled(self) -> Dataset<Piled> {
        self.unlisted(None, Pile)
    }
}

struct Pile(Dataset<Features>);

impl Plan<Piled> for Pile {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<Piled>>> {
        Ok(Box::new(Parallel::new(self.0.open(pass, take(start)), Piling, pass)))
    }
}

struct Piling;

impl Work<Features> for Piling {
    type Output = Piled;
    type Scratch = Piler;

    fn scratch(&self) -> Piler {
        Piler::default()
    }

    fn apply(&self, piler: &mut Piler, element: Features) -> Result<Option<Piled>> {
        Ok(Some(piler.pile(element)))
    }
}
