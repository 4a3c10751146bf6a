//! `steps`: deals out handles to steps on the serial path, and builds the steps on the pool.

use std::sync::Arc;

use feedrace_ops::{Episode, Features, Result, Steps, error};

use super::Map;
use super::unbatch::Measured;
use crate::Dataset;
use crate::outline::kind_of;
use crate::stage::{Cursor, Pass, Plan, Position};

impl Dataset<Features> {
    /// Gives the steps of each episode, one by one, with the windows that [`Steps`] asks for.
    ///
    /// No window crosses into another episode. Windows share the encoded images that they have in
    /// common, and keep nothing else of their episode alive, so a large `shuffle` can follow.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// # let folder = feedrace::tfds::sample()?;
    /// let episodes = Tfds::open(folder.path())?.split("train");
    /// let steps = episodes.steps(Steps::new().with_episode().with_step_number());
    /// let fifth = steps.skip(4).take(1).get_single_element()?;
    /// assert_eq!(fifth.group("episode")?.dense::<i64>("id")?[0], 1);
    /// assert_eq!(fifth.dense::<i64>("step_number")?[0], 1);
    /// assert_eq!(fifth.dense::<f32>("action")?.as_slice(), [1.0, 1.5]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn steps(self, steps: Steps) -> Self {
        let (label, element) =
            (format!("steps({steps})"), steps.element_spec(self.outline.element()));
        let last = self.outline.labels_backwards().find(|label| kind_of(label).ends_with("batch"));
        let is_batched = last.is_some_and(|label| label != "unbatch");
        let element = match is_batched && steps.are_nested_in(self.outline.element()) {
            true => {
                Err(error!(InvalidArgument, "these are batches of episodes; batch after `steps`"))
            }
            false => element,
        };
        let preparing = steps.clone();
        let prepare = move |episode| {
            let rows = preparing.prepare(episode)?;
            Ok(Arc::new(Measured { len: rows.step_count(), rows }))
        };
        self.unlisted(None, |input| Separating(Map::new(input, prepare)))
            .row_handles(label, None)
            .finished_by(move |(episode, step): (Arc<Measured<Episode>>, _)| {
                steps.step(&episode.rows, step)
            })
            .giving_or_failing(element)
    }
}

/// A stage that copies what it keeps of each record, so that the source need not do so first.
struct Separating<P>(P);

impl<T, P: Plan<T>> Plan<T> for Separating<P> {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<T>>> {
        self.0.open(&pass.holding_records(false), start)
    }
}
