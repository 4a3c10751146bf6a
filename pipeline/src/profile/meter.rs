//! The counters of one stage. They are always on, and are touched once a chunk.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::StageProfile;
use super::spans::Spans;
use crate::exec::{is_in_job, lock};
use crate::outline::kind_of;
use crate::stage::Chunk;

/// Closures that build datasets may name them endlessly, and must not grow a profile for ever.
const MOST_NAMES_IN_BRANCH: usize = 16;

#[derive(Debug, Default)]
pub(crate) struct Meter {
    name: String,
    /// Which input of the next stage this is. The main one is zero.
    branch: usize,
    inputs: Mutex<Vec<Arc<Self>>>,
    spans: Spans,
    elements: AtomicU64,
    bytes: AtomicU64,
    serial: Nanoseconds,
    parallel: Nanoseconds,
    waiting: Nanoseconds,
}

thread_local! {
    /// What other stages have taken of the time that is being measured.
    static INPUT_TIME: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

impl Meter {
    /// The meter of the input that has this label, which is the same each time it is opened.
    pub(crate) fn input(&self, branch: usize, label: &str) -> Arc<Self> {
        // Arguments differ among the datasets of an interleave, but a quoted name tells which it is.
        let name = if label.ends_with("\")") { label } else { kind_of(label) };
        let mut inputs = lock(&self.inputs);
        let siblings = inputs.iter().filter(|input| input.branch == branch).enumerate();
        let mut fitting =
            siblings.filter(|(nth, input)| input.name == name || *nth == MOST_NAMES_IN_BRANCH);
        if let Some((_, known)) = fitting.next() {
            return known.clone();
        }
        let meter = Arc::new(Self { name: name.into(), branch, ..Self::default() });
        inputs.push(meter.clone());
        meter
    }

    /// Runs some of the stage's work, and counts the time that no other meter does.
    #[inline]
    pub(crate) fn time<R>(&self, work: impl FnOnce() -> R) -> R {
        let _span = self.spans.enter(&self.name);
        let (outer, began) = (INPUT_TIME.take(), Instant::now());
        let result = work();
        self.stop(outer, began.elapsed());
        result
    }

    fn stop(&self, outer: Duration, elapsed: Duration) {
        let own = elapsed.saturating_sub(INPUT_TIME.replace(outer + elapsed));
        if is_in_job() { &self.parallel } else { &self.serial }.add(own);
    }

    /// Counts the elements of a chunk that the stage has made.
    pub(crate) fn count<T>(&self, chunk: &Chunk<T>) {
        self.elements.fetch_add(chunk.len() as u64, Relaxed);
        self.bytes.fetch_add(chunk.bytes() as u64, Relaxed);
    }

    /// Counts work that was done off the pool.
    pub(crate) fn add_offloaded(&self, time: Duration) {
        self.parallel.add(time);
    }

    pub(crate) fn add_waiting(&self, time: Duration) {
        self.waiting.add(time);
    }

    pub(super) fn waiting(&self) -> Duration {
        self.waiting.get()
    }

    /// Adds the rows of all stages before this one, and gives how long they were waited for.
    pub(super) fn list_inputs(&self, depth: usize, rows: &mut Vec<StageProfile>) -> Duration {
        let mut inputs = lock(&self.inputs).clone();
        inputs.sort_by_key(|input| input.branch);
        inputs.iter().map(|input| input.list(depth + usize::from(input.branch > 0), rows)).sum()
    }

    fn list(&self, depth: usize, rows: &mut Vec<StageProfile>) -> Duration {
        let (inputs_waiting, serial_time) = (self.list_inputs(depth, rows), self.serial.get());
        rows.push(StageProfile {
            name: self.name.clone(),
            depth,
            elements: self.elements.load(Relaxed),
            bytes: self.bytes.load(Relaxed),
            own_time: serial_time + self.parallel.get(),
            serial_time,
            waiting: self.waiting(),
            own_waiting: self.waiting().saturating_sub(inputs_waiting),
        });
        // A stage that works in the jobs of the next one is never waited for itself.
        self.waiting().max(inputs_waiting)
    }
}

#[derive(Debug, Default)]
struct Nanoseconds(AtomicU64);

impl Nanoseconds {
    fn add(&self, time: Duration) {
        self.0.fetch_add(time.as_nanos() as u64, Relaxed);
    }

    fn get(&self) -> Duration {
        Duration::from_nanos(self.0.load(Relaxed))
    }
}
