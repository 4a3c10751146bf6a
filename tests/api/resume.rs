//! Checkpoints.

use std::fmt::Debug;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use feedrace::DatasetIter;
use feedrace::prelude::*;

use crate::support::{all, edit, ids, misfit, outcomes, record, spec, write};

/// Checkpoints at every position, and resumes each from JSON in a new pipeline on other threads.
pub(crate) fn assert_resumes_everywhere<T: Debug + PartialEq + Send + 'static>(
    build: impl Fn() -> Dataset<T>,
) {
    let pools = [1, 3, 8].map(Pool::new);
    let mut unbroken = build().with_pool(Pool::new(2)).iter();
    let (mut checkpoints, mut elements) = (vec![unbroken.checkpoint().unwrap()], Vec::new());
    while let Some(element) = unbroken.next() {
        elements.push(element);
        // An error that ends the pass is not an element: a run that resumes meets it again.
        checkpoints.extend((!unbroken.has_ended()).then(|| unbroken.checkpoint().unwrap()));
    }
    let (elements, counts) = (outcomes(elements), counts_of(&unbroken));
    for (taken, checkpoint) in checkpoints.iter().enumerate() {
        let checkpoint = serde_json::from_str(&serde_json::to_string(checkpoint).unwrap()).unwrap();
        let dataset = build().with_pool(pools[taken % 3].clone());
        let mut resumed = dataset.resume_iter(&checkpoint).unwrap();
        // A resumed run must give good checkpoints too.
        let more = (taken % 3).min(checkpoints.len() - 1 - taken);
        let mut rest: Vec<_> = resumed.by_ref().take(more).collect();
        let mut again = dataset.resume_iter(&resumed.checkpoint().unwrap()).unwrap();
        rest.extend(&mut again);
        assert_eq!(outcomes(rest), elements[taken..], "after {taken} elements");
        assert_eq!(counts_of(&again), counts, "after {taken} elements");
    }
}

fn counts_of<T>(elements: &DatasetIter<T>) -> [u64; 3] {
    let report = elements.report();
    [report.skipped, report.dropped, report.repeated]
}

fn training_pipeline(folder: &Path, buffer: usize) -> Dataset<Features> {
    Dataset::list_files(folder)
        .interleave(3, Dataset::tfrecord)
        .filter(|record| record.len() % 5 != 0)
        .shuffle(buffer, 9)
        .repeat(2)
        .parse(spec())
        .batch(7)
        .prefetch(2)
}

/// Files of several blocks, of one, and of none.
fn write_shards(folder: &Path, with_misfits: bool) {
    let shards = [("a", 90), ("b.gz", 70), ("c", 0), ("d.zlib", 3), ("e", 120)];
    for (shard, (name, count)) in (0_i64..).zip(shards) {
        let make = |n| {
            if with_misfits && n % 17 == 5 {
                misfit()
            } else {
                record(1000 * shard + n, 6000 + n as usize)
            }
        };
        write(folder, name, (0..count).map(make));
    }
}

#[test]
fn a_training_pipeline_resumes_at_every_position() {
    let folder = tempfile::tempdir().unwrap();
    write_shards(folder.path(), false);
    assert!(all(&training_pipeline(folder.path(), 16)).len() > 60);
    for buffer in [1, 16, 1000] {
        assert_resumes_everywhere(|| training_pipeline(folder.path(), buffer));
    }
}

#[test]
fn a_training_pipeline_resumes_among_errors() {
    let folder = tempfile::tempdir().unwrap();
    write_shards(folder.path(), true);
    edit(&folder.path().join("a"), |bytes| bytes[300_000] ^= 1);
    edit(&folder.path().join("e"), |bytes| bytes.truncate(400_000));
    assert_resumes_everywhere(|| training_pipeline(folder.path(), 16));
}

#[test]
fn resuming_late_replays_only_a_stretch_and_the_checkpoint_is_small() {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    let count = move |n| (n, counter.fetch_add(1, Relaxed)).0;
    let dataset = Dataset::range(0..400_000).map(count).shuffle(1000, 1).batch(100);
    let mut batches = dataset.iter();
    batches.nth(3900).unwrap().unwrap();
    let checkpoint = batches.checkpoint().unwrap();
    let rest = outcomes(batches);
    assert!(serde_json::to_string(&checkpoint).unwrap().len() < 500);

    calls.store(0, Relaxed);
    assert_eq!(outcomes(dataset.resume_iter(&checkpoint).unwrap()), rest);
    assert!(calls.load(Relaxed) < 100_000);
}

#[test]
fn a_resumed_dataset_goes_on_with_the_next_epoch() {
    let build = || Dataset::range(0..30).shuffle(30, 5);
    let checkpoint = build().epoch(4).iter().checkpoint().unwrap();
    let dataset = build();
    assert_eq!(outcomes(dataset.resume_iter(&checkpoint).unwrap()), outcomes(build().epoch(4)));
    assert_eq!(all(&dataset), all(&build().epoch(5)));
}

#[test]
fn a_checkpoint_from_another_pipeline_is_refused() {
    let checkpoint = Dataset::range(0..9).batch(2).iter().checkpoint().unwrap();
    let error = Dataset::range(0..9).batch(3).resume(&checkpoint).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Checkpoint);
    assert!(error.message().contains("batch(2)") && error.message().contains("batch(3)"));
    assert!(Dataset::range(0..9).prefetch(5).batch(2).resume(&checkpoint).is_ok());
}

#[test]
fn a_checkpoint_follows_moved_files_and_refuses_changed_ones() {
    let root = tempfile::tempdir().unwrap();
    let (old, new) = (root.path().join("old"), root.path().join("new"));
    std::fs::create_dir(&old).unwrap();
    write_shards(&old, false);
    let build = |folder: &Path| Dataset::tfrecord(folder).shuffle(5, 1);
    let mut records = build(&old).iter();
    records.nth(10);
    let checkpoint = records.checkpoint().unwrap();
    let rest = outcomes(records);

    std::fs::rename(&old, &new).unwrap();
    assert_eq!(outcomes(build(&new).resume_iter(&checkpoint).unwrap()), rest);

    edit(&new.join("e"), Vec::clear);
    let error = build(&new).resume_iter(&checkpoint).unwrap_err();
    assert!(error.message().contains("sizes of the files have changed"), "{error}");
}

#[test]
fn sources_that_cannot_be_read_again_refuse_a_checkpoint() {
    let stream = Dataset::from_stream(futures_util::stream::iter([1])).iter();
    assert_eq!(stream.checkpoint().unwrap_err().kind(), ErrorKind::Checkpoint);
    let reader = Dataset::tfrecord_reader(tokio::io::empty(), None).batch(2).iter();
    assert!(reader.checkpoint().unwrap_err().message().contains("a reader"));
}

/// A stored checkpoint must open in every later release, and the order behind it must not change.
#[test]
fn a_version_1_checkpoint_resumes() {
    let folder = tempfile::tempdir().unwrap();
    for shard in 0..4 {
        write(folder.path(), &format!("part-{shard}"), (0..20).map(|n| record(100 * shard + n, 0)));
    }
    let dataset = training_pipeline(folder.path(), 8);
    let checkpoint = serde_json::from_str(include_str!("checkpoint_v1.json")).unwrap();
    let next = dataset.resume_iter(&checkpoint).unwrap().next().unwrap().unwrap();
    assert_eq!(ids(next), [315, 312, 317, 311, 305, 17, 308]);
}
