//! Where the time of a pass goes.

mod meter;
mod spans;

use std::fmt;
use std::time::Duration;

use serde::{Serialize, Serializer};

pub(crate) use meter::Meter;

/// A consumer that waits less than this share of the time is what sets the pace.
const HARDLY_WAITING: f64 = 0.1;
/// In a pool that is busier than this, stages wait mostly for each other's jobs.
const SATURATED: f64 = 0.7;

/// What each stage of a pass has done so far, including what it has read ahead.
///
/// It prints as a table, with a sentence that names the bottleneck. The same timings go to
/// `tracing` as spans of level `TRACE`, named after their stages.
///
/// ```
/// use feedrace::prelude::*;
///
/// let slow = |n| (std::thread::sleep(std::time::Duration::from_millis(5)), n).1;
/// let mut batches = Dataset::range(0..20).map(slow).batch(4).iter();
/// batches.by_ref().for_each(drop);
///
/// let profile = batches.profile();
/// println!("{profile}");
/// assert_eq!((profile.stages[1].name.as_str(), profile.stages[1].elements), ("map", 20));
/// ```
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Profile {
    /// The stages, each after its inputs.
    pub stages: Vec<StageProfile>,
    /// The time since the first element was asked for, up to the end of the pass.
    #[serde(serialize_with = "as_seconds")]
    pub elapsed: Duration,
    /// How much of that the consumer waited for elements.
    #[serde(serialize_with = "as_seconds")]
    pub consumer_waiting: Duration,
    /// The threads of the pool.
    pub threads: usize,
}

/// One row of a [`Profile`]. The datasets inside an `interleave` share their rows.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StageProfile {
    /// The kind of stage, with its name if it has one.
    pub name: String,
    /// Zero on the main line, and one more for each further input that it lies within.
    pub depth: usize,
    /// The elements that it gave.
    pub elements: u64,
    /// Their size, from a sample. For types other than records and tensors it is a guess.
    pub bytes: u64,
    /// The time that it worked on all threads together, without its inputs.
    #[serde(serialize_with = "as_seconds")]
    pub own_time: Duration,
    /// The part of that which was on the serial path, where more threads cannot help.
    #[serde(serialize_with = "as_seconds")]
    pub serial_time: Duration,
    /// How long the next stage waited for it.
    #[serde(serialize_with = "as_seconds")]
    pub waiting: Duration,
    /// The part of that which its inputs do not account for.
    #[serde(serialize_with = "as_seconds")]
    pub own_waiting: Duration,
}

impl Profile {
    pub(crate) fn of(root: &Meter, elapsed: Duration, threads: usize) -> Self {
        let mut stages = Vec::new();
        root.list_inputs(0, &mut stages);
        Self { stages, elapsed, consumer_waiting: root.waiting(), threads }
    }

    /// The share of all work that was on the serial path. Its inverse bounds the cores that the
    /// pipeline can keep busy.
    pub fn serial_share(&self) -> f64 {
        share(self.stages.iter().map(|stage| stage.serial_time).sum(), self.work())
    }

    /// The index of the stage that holds the pass back, or `None` if the consumer does.
    pub fn bottleneck(&self) -> Option<usize> {
        let is_saturated = share(self.work(), self.elapsed) > SATURATED * self.threads as f64;
        let load = |stage: &StageProfile| match is_saturated {
            true => stage.own_time,
            false => stage.own_time.max(stage.own_waiting),
        };
        let slowest = self.stages.iter().enumerate().max_by_key(|(_, stage)| load(stage));
        let is_waiting = share(self.consumer_waiting, self.elapsed) >= HARDLY_WAITING;
        slowest.map(|(index, _)| index).filter(|_| is_waiting)
    }

    /// A sentence that names the bottleneck.
    pub fn verdict(&self) -> String {
        let Some(index) = self.bottleneck() else {
            return "The bottleneck is the consumer: the pipeline keeps ahead of it.".into();
        };
        let StageProfile { name, own_time, own_waiting, .. } = &self.stages[index];
        let reason = if *own_waiting > 4 * *own_time {
            format!(
                "it waits {:.0}% of the time",
                100.0 * share(*own_waiting, self.elapsed).min(1.0)
            )
        } else {
            let (work, busy) = (share(*own_time, self.work()), share(*own_time, self.elapsed));
            let threads = self.threads;
            format!("it does {:.0}% of the work, on {busy:.1} of {threads} threads", 100.0 * work)
        };
        format!("The bottleneck is {name} (stage {}): {reason}.", index + 1)
    }

    fn work(&self) -> Duration {
        self.stages.iter().map(|stage| stage.own_time).sum()
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.stages.iter().map(|stage| "  ".repeat(stage.depth) + &stage.name);
        let width = names.clone().map(|name| name.chars().count()).fold("stage".len(), usize::max);
        writeln!(
            f,
            "    {:width$}     elements         MB     own ms  serial ms waiting ms",
            "stage"
        )?;
        for (number, (name, stage)) in (1..).zip(names.zip(&self.stages)) {
            write!(f, "{number:>2}  {name:width$} {:>12}", stage.elements)?;
            write!(f, " {:>10.1}", stage.bytes as f64 / 1e6)?;
            for time in [stage.own_time, stage.serial_time, stage.waiting] {
                write!(f, " {:>10.1}", 1e3 * time.as_secs_f64())?;
            }
            writeln!(f)?;
        }
        writeln!(
            f,
            "The consumer waited {:.0}% of {:.1?}, and {:.1}% of the work was serial.",
            100.0 * share(self.consumer_waiting, self.elapsed),
            self.elapsed,
            100.0 * self.serial_share()
        )?;
        f.write_str(&self.verdict())
    }
}

fn share(part: Duration, whole: Duration) -> f64 {
    if whole.is_zero() { 0.0 } else { part.div_duration_f64(whole) }
}

fn as_seconds<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(time.as_secs_f64())
}
