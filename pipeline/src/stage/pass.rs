//! What the cursors of one pass share.

use std::collections::HashMap;
use std::future::poll_fn;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use async_task::Task;
use feedrace_io::storage::Object;
use feedrace_io::{Address, Entry};
use feedrace_ops::{Error, Result, Scope, error};
use tokio::runtime::Handle;

use super::{Origin, Place, SourceId};
use crate::exec::{Workers, background_runtime, lock};
use crate::profile::Meter;
use crate::random::mix;
use crate::ranks::{Rank, Share};

/// One run through a dataset, as one of its stages sees it.
#[derive(Clone, Debug)]
pub struct Pass {
    shared: Arc<Shared>,
    key: u64,
    /// How many cursors like this one are read side by side.
    width: usize,
    holds_records: bool,
    leaves_unread: bool,
    share: Option<Arc<Share>>,
    /// That of this stage, and which of its inputs is opened next.
    meter: Arc<Meter>,
    branch: usize,
}

#[derive(Debug)]
struct Shared {
    workers: Workers,
    runtime: Option<Handle>,
    sources: Mutex<Sources>,
    /// Those that a listing has found, so that the sources of an interleave need not ask again.
    objects: Mutex<HashMap<PathBuf, Object>>,
    /// What each local file measured when it was first listed.
    sizes: Mutex<HashMap<PathBuf, u64>>,
    unresumable: OnceLock<String>,
    /// Set by the consumer itself, since every worker may be in a loop that waits for it.
    is_dropped: Arc<AtomicBool>,
}

/// Names by id, so that an origin needs no reference count.
#[derive(Debug, Default)]
struct Sources {
    names: Vec<Arc<str>>,
    ids: HashMap<Arc<str>, SourceId>,
}

impl Pass {
    pub(crate) fn new(workers: Workers, runtime: Option<Handle>, epoch: u64) -> Self {
        let shared = Shared {
            workers,
            runtime,
            sources: Mutex::default(),
            objects: Mutex::default(),
            sizes: Mutex::default(),
            unresumable: OnceLock::new(),
            is_dropped: Arc::default(),
        };
        Self {
            shared: Arc::new(shared),
            key: mix(0, epoch),
            width: 1,
            holds_records: false,
            leaves_unread: false,
            share: None,
            meter: Arc::default(),
            branch: 0,
        }
    }

    /// A number to key random draws by. It depends on the epoch, the rank, and which repetition
    /// or interleaved input this is, and on nothing else.
    pub fn key(&self) -> u64 {
        self.share.as_ref().map_or(self.key, |share| mix(self.key, share.rank.index))
    }

    /// As [`key`](Self::key), for draws that all ranks must agree on.
    pub(crate) fn common_key(&self) -> u64 {
        self.key
    }

    /// The pass in which to open a stage's `index`-th input. It changes no draw, so inputs that
    /// are shuffled with one seed stay aligned.
    #[must_use]
    pub fn branch(&self, index: usize) -> Self {
        Self { branch: index, ..self.clone() }
    }

    /// The runtime for anything that waits: the consumer's, or else one in the background.
    pub fn runtime(&self) -> Result<Handle> {
        self.shared.runtime.clone().map_or_else(background_runtime, Ok)
    }

    /// Makes every checkpoint of this pass fail, because `source` cannot be read again.
    pub fn refuse_checkpoints(&self, source: &str) {
        self.shared.unresumable.get_or_init(|| source.into());
    }

    /// Adds the place of the element that caused `error`, unless the error has one already.
    #[cold]
    pub fn locate(&self, error: Error, origin: &Origin) -> Error {
        match origin.0 {
            _ if error.file().is_some() => error,
            Place::Unknown => error,
            Place::Item(index) => error.at_record(index),
            Place::Record { source, record, offset } => {
                let sources = lock(&self.shared.sources);
                Address { record, offset }.locate(error.in_file(&sources.names[source as usize]))
            }
            Place::Unread(ref unread) => self.locate(error, &unread.origin()),
            Place::Batch(ref members) => {
                self.locate(error.context("in the batch that starts with this record"), &members[0])
            }
        }
    }

    /// A scope whose loops stop when the stream is dropped.
    pub fn scope(&self) -> Scope {
        Scope::stopped_by(self.shared.is_dropped.clone())
    }

    pub(crate) fn stop_loops(&self) {
        self.shared.is_dropped.store(true, Relaxed);
    }

    /// Whether a source is a pipe or a stream, which may fall silent at any time.
    pub(crate) fn has_live_source(&self) -> bool {
        self.shared.unresumable.get().is_some()
    }

    pub(crate) fn check_resumable(&self) -> Result<()> {
        self.shared.unresumable.get().map_or(Ok(()), |source| Err(unresumable(source)))
    }

    pub(crate) fn source_id(&self, name: &str) -> SourceId {
        let Sources { names, ids } = &mut *lock(&self.shared.sources);
        *ids.entry(name.into()).or_insert_with_key(|name| {
            names.push(name.clone());
            (names.len() - 1) as SourceId
        })
    }

    pub(crate) fn source_name(&self, id: SourceId) -> Arc<str> {
        lock(&self.shared.sources).names[id as usize].clone()
    }

    pub(crate) fn object(&self, url: &Path) -> Option<Object> {
        lock(&self.shared.objects).get(url).cloned()
    }

    pub(crate) fn note_listed(&self, Entry { path, object }: &Entry, size: Option<u64>) {
        match (object, size) {
            (Some(object), _) => {
                _ = lock(&self.shared.objects).insert(path.clone(), object.clone())
            }
            (None, Some(size)) => _ = lock(&self.shared.sizes).entry(path.clone()).or_insert(size),
            (None, None) => {}
        }
    }

    /// The size that a file was listed with. It is forgotten, so that a later round may find another.
    pub(crate) fn take_listed_size(&self, path: &Path) -> Option<u64> {
        lock(&self.shared.sizes).remove(path)
    }

    pub(crate) fn width(&self) -> usize {
        self.width
    }

    /// The pass as the input with this name sees it.
    pub(crate) fn entering(&self, name: &str) -> Self {
        Self { meter: self.meter.input(self.branch, name), branch: 0, ..self.clone() }
    }

    pub(crate) fn meter(&self) -> &Arc<Meter> {
        &self.meter
    }

    pub(crate) fn into_meter(self) -> Arc<Meter> {
        self.meter
    }

    /// Queues a job of this stage. Dropping the task cancels it.
    pub(crate) fn spawn<F: Future<Output: Send> + Send + 'static>(
        &self,
        job: F,
    ) -> Task<F::Output> {
        let meter = self.meter.clone();
        self.workers().spawn(async move {
            let mut job = pin!(job);
            poll_fn(|cx| meter.time(|| job.as_mut().poll(cx))).await
        })
    }

    pub(crate) fn share(&self) -> Option<&Share> {
        self.share.as_deref()
    }

    /// The share, if this stage must give no more than that.
    pub(crate) fn division(&self) -> Option<&Share> {
        self.share().filter(|share| share.is_dividing)
    }

    /// Which of its elements, taken in turn, a stage must give if it knows no better division.
    pub(crate) fn rank_to_deal_for(&self) -> Option<Rank> {
        self.division().map(|share| share.rank.turned(share.turn))
    }

    pub(crate) fn sharing(&self, share: Share) -> Self {
        Self { share: Some(share.into()), ..self.clone() }
    }

    /// The pass in which an input gives all its elements, and the same on every rank.
    pub(crate) fn undivided(&self) -> Self {
        Self { share: None, ..self.clone() }
    }

    /// The pass in which an input gives what it would at the start of `epoch`.
    pub(crate) fn in_epoch(&self, epoch: u64) -> Self {
        Self { key: mix(0, epoch), ..self.clone() }
    }

    pub(crate) fn workers(&self) -> &Workers {
        &self.shared.workers
    }

    /// How many jobs a stage keeps in flight so that no worker runs out.
    pub(crate) fn depth(&self) -> usize {
        ((3 * self.workers().threads()).div_ceil(2) / self.width).max(1)
    }

    /// Data beyond this would leave the cache while it waits for a worker.
    pub(crate) fn bytes_ahead(&self) -> usize {
        self.workers().threads() * (2 << 20)
    }

    /// The pass of the `index`-th dataset within this one, of which `width` are open at a time.
    pub(crate) fn nested(&self, index: u64, width: usize) -> Self {
        Self { key: mix(self.key, index), width: self.width.saturating_mul(width), ..self.clone() }
    }

    /// Whether a few records may be kept long after their neighbours, and so must not pin the
    /// blocks that they were read in.
    pub(crate) fn holds_records(&self) -> bool {
        self.holds_records
    }

    pub(crate) fn holding_records(&self, holds_records: bool) -> Self {
        Self { holds_records, ..self.clone() }
    }

    pub(crate) fn leaves_unread(&self) -> bool {
        self.leaves_unread
    }

    /// Whether a source may leave large records [unread](Place::Unread). Only
    /// [blind](crate::Dataset::blind) stages pass that on.
    pub(crate) fn leaving_unread(&self, leaves_unread: bool) -> Self {
        Self { leaves_unread, ..self.clone() }
    }
}

pub(crate) fn unresumable(source: &str) -> Error {
    error!(Checkpoint, "cannot checkpoint: {source} cannot be read a second time")
}
