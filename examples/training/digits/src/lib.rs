//! The task that both examples learn, and the loop that trains them.
//!
//! A run can stop at any step. It saves the weights and the pipeline's checkpoint in one folder,
//! and the next run on that folder goes on with the very next batch.

mod data;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use clap::Parser;
use feedrace::prelude::*;
use indicatif::{ProgressBar, ProgressStyle};
use serde::{Deserialize, Serialize};

pub use data::{CLASSES, PIXELS};

/// Any error.
pub type Failure = feedrace::BoxError;

/// The share of the test images that a finished run must get right.
pub const TARGET_ACCURACY: f64 = 0.95;
/// The width of the models' hidden layer.
pub const HIDDEN: usize = 48;
/// For plain gradient descent, which has no state to save.
pub const LEARNING_RATE: f64 = 0.3;

const BATCH: usize = 64;
const EPOCHS: u64 = 3;

/// A classifier in some framework. A batch has `pixels`, `[batch, PIXELS]`, and `label`, `[batch]`.
pub trait Model: Sized {
    /// A model with random weights, or with those that [`save`](Self::save) wrote.
    fn new(weights: Option<&Path>) -> Result<Self, Failure>;
    /// Takes one step, and gives the loss.
    fn train(&mut self, batch: Features) -> Result<f32, Failure>;
    /// The likeliest class of each image.
    fn predict(&self, batch: Features) -> Result<Vec<i64>, Failure>;
    /// Writes the weights into a folder.
    fn save(&self, weights: &Path) -> Result<(), Failure>;
}

/// Train on noisy digits, or go on from where the last run on FOLDER stopped
#[derive(Parser)]
struct Arguments {
    /// Holds the shards and the saved run
    folder: PathBuf,

    /// Stop after this many steps
    #[arg(long, value_name = "STEPS")]
    stop_after: Option<usize>,
}

/// How far a run has got.
#[derive(Default, Serialize, Deserialize)]
struct Run {
    steps: usize,
    /// A hash of the records of every batch so far, to compare runs by.
    batches_seen: u64,
    checkpoint: Option<Checkpoint>,
}

/// The `main` of an example.
pub fn main<M: Model>() -> Result<(), Failure> {
    let Arguments { folder, stop_after } = Arguments::parse();
    let (run, accuracy) = train::<M>(&folder, stop_after.unwrap_or(usize::MAX))?;
    println!("after {} steps, {:.1}% of the test images are right", run.steps, 100.0 * accuracy);
    Ok(())
}

fn train<M: Model>(folder: &Path, most_steps: usize) -> Result<(Run, f64), Failure> {
    data::write_shards_once(folder)?;
    let records = RecordIndex::open(folder.join(data::TRAIN))?;
    let dataset = records.global_shuffle(1).parse(data::spec()).batch(BATCH).repeat(EPOCHS);

    let run_file = folder.join("run.json");
    let weights_at = |steps: usize| folder.join(format!("weights-{steps}"));
    let mut run = match run_file.exists() {
        true => serde_json::from_slice(&std::fs::read(&run_file)?)?,
        false => Run::default(),
    };
    let (mut model, mut batches) = match &run.checkpoint {
        Some(saved) => (M::new(Some(&weights_at(run.steps)))?, dataset.resume_iter(saved)?),
        None => (M::new(None)?, dataset.iter()),
    };

    let bar = ProgressBar::new(dataset.cardinality().finite().unwrap_or(0))
        .with_style(ProgressStyle::with_template("{wide_bar} {pos}/{len} {msg}")?)
        .with_position(run.steps as u64);
    for batch in bar.wrap_iter(batches.by_ref().take(most_steps)) {
        let (batch, mut hasher) = (batch?, DefaultHasher::new());
        (run.batches_seen, batch.dense::<i64>("id")?.as_slice()).hash(&mut hasher);
        (run.steps, run.batches_seen) = (run.steps + 1, hasher.finish());
        bar.set_message(format!("loss {:.3}", model.train(batch)?));
    }

    // The run's file goes last, so that it never names weights that are not there.
    run.checkpoint = Some(batches.checkpoint()?);
    std::fs::create_dir_all(weights_at(run.steps))?;
    model.save(&weights_at(run.steps))?;
    let (draft, file) = feedrace::io::Draft::create(&run_file, true)?;
    serde_json::to_writer(file, &run)?;
    draft.publish()?;
    Ok((run, accuracy(&model, folder)?))
}

fn accuracy(model: &impl Model, folder: &Path) -> Result<f64, Failure> {
    let (mut right, mut all) = (0, 0);
    for batch in Dataset::tfrecord(folder.join(data::TEST)).parse(data::spec()).batch(256) {
        let mut batch = batch?;
        let labels: Vec<i64> = batch.take("label")?.into_dense()?.into_vec();
        right += model.predict(batch)?.iter().zip(&labels).filter(|(a, b)| a == b).count();
        all += labels.len();
    }
    Ok(right as f64 / all as f64)
}

/// The test of an example.
///
/// # Panics
///
/// Unless a run that stops in mid-epoch sees the batches of an unbroken one, and both learn.
pub fn assert_learns_across_a_resume<M: Model>() {
    let [whole, broken] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let (unbroken, unbroken_accuracy) = train::<M>(whole.path(), usize::MAX).unwrap();
    let (stopped, _) = train::<M>(broken.path(), unbroken.steps / 2).unwrap();
    let (_, stopped_accuracy) = train::<M>(broken.path(), 0).unwrap();
    let (resumed, resumed_accuracy) = train::<M>(broken.path(), usize::MAX).unwrap();
    assert!(stopped.steps > 0 && stopped_accuracy > 0.5, "the weights are restored");
    assert_eq!((resumed.steps, resumed.batches_seen), (unbroken.steps, unbroken.batches_seen));
    let accuracy = unbroken_accuracy.min(resumed_accuracy);
    assert!(accuracy >= TARGET_ACCURACY, "{accuracy}");
}
