//! Checkpoints.

use std::fmt::Debug;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use feedrace::prelude::*;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::{all, edit, ids, misfit, outcomes, record, seeded, spec, write};

/// Checkpoints at every position, and resumes each from JSON in a new pipeline on other threads.
pub(crate) fn assert_resumes_everywhere<T: Debug + PartialEq + Send + 'static>(
    build: impl Fn() -> Dataset<T>,
) {
    let pools = [1, 3, 8].map(Pool::new);
    let mut unbroken = build().with_pool(Pool::new(2)).iter();
    let (mut checkpoints, mut elements) = (vec![unbroken.checkpoint().unwrap()], Vec::new());
    while let Some(element) = unbroken.next() {
        elements.push(element);
        checkpoints.push(unbroken.checkpoint().unwrap());
    }
    let elements = outcomes(elements);
    for (taken, checkpoint) in checkpoints.iter().enumerate() {
        let checkpoint = serde_json::from_str(&serde_json::to_string(checkpoint).unwrap()).unwrap();
        let dataset = build().with_pool(pools[taken % 3].clone());
        let mut resumed = dataset.resume_iter(&checkpoint).unwrap();
        // A resumed run must give good checkpoints too.
        let mut rest: Vec<_> = resumed.by_ref().take(taken % 3).collect();
        let again = resumed.checkpoint().unwrap();
        rest.extend(dataset.resume_iter(&again).unwrap());
        assert_eq!(outcomes(rest), elements[taken..], "after {taken} elements");
    }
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

#[derive(Clone, Debug)]
enum Op {
    Fail(i64),
    Filter(i64),
    Async,
    Carry,
    Take(u64),
    Skip(u64),
    Repeat(u64),
    Shuffle(usize),
    Prefetch(usize),
    Batch(Batching),
    ParseBatch(Batching, bool),
    Interleave(usize, usize, Vec<Op>),
}

fn op() -> impl Strategy<Value = Op> {
    let batching = (1..5_usize, 0..4).prop_map(|(size, option)| match option {
        0 => Batching::of(size).drop_remainder(),
        1 => Batching::of(size).stop_at_error(),
        _ => Batching::of(size),
    });
    let simple = prop_oneof![
        (2..9_i64).prop_map(Op::Fail),
        (2..5_i64).prop_map(Op::Filter),
        Just(Op::Async),
        Just(Op::Carry),
        (0..30_u64).prop_map(Op::Take),
        (0..6_u64).prop_map(Op::Skip),
        (0..3_u64).prop_map(Op::Repeat),
        (1..12_usize).prop_map(Op::Shuffle),
        (0..3_usize).prop_map(Op::Prefetch),
        batching.clone().prop_map(Op::Batch),
        (batching, any::<bool>()).prop_map(|(batching, fused)| Op::ParseBatch(batching, fused)),
    ];
    let interleave = (1..4_usize, 1..3_usize, vec(simple.clone(), 0..2));
    prop_oneof![5 => simple, 1 => interleave.prop_map(|(width, block, ops)| Op::Interleave(width, block, ops))]
}

fn apply(dataset: Dataset<i64>, op: &Op) -> Dataset<i64> {
    let digest = |batch: &[i64]| batch.iter().fold(1, |sum, n| (3 * sum + n) % 1009);
    match op.clone() {
        Op::Fail(k) => {
            dataset.try_map(move |n| if n % k == 1 { Err(format!("{n}")) } else { Ok(n) })
        }
        Op::Filter(k) => dataset.filter(move |n| n % k != 0),
        Op::Async => dataset.map_async(3, async |n| Ok::<_, Error>(n + 1)),
        Op::Carry => dataset.transform_with(Variable::growing([]), "digest", move |seen, n, _| {
            seen.append(n).map(|()| digest(seen.read().as_slice()))
        }),
        Op::Take(count) => dataset.take(count),
        Op::Skip(count) => dataset.skip(count),
        Op::Repeat(count) => dataset.repeat(count),
        Op::Shuffle(size) => dataset.shuffle(size, 3),
        Op::Prefetch(size) => dataset.prefetch(size),
        Op::Batch(batching) => dataset.batch(batching).map(move |batch| digest(batch.as_slice())),
        Op::ParseBatch(batching, fused) => {
            let parsed =
                dataset.map(|n| if n % 7 == 3 { misfit() } else { record(n, 0) }).parse(spec());
            let parsed = if fused { parsed } else { parsed.prefetch(Auto) };
            parsed.batch(batching).map(move |batch| digest(batch.dense("id").unwrap().as_slice()))
        }
        Op::Interleave(width, block, ops) => dataset.interleave_blocks(width, block, move |n| {
            ops.iter().fold(Dataset::range(10 * n..10 * n + n % 4), apply)
        }),
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn random_pipelines_resume_at_every_position(len in 0..25_i64, ops in vec(op(), 1..5)) {
        assert_resumes_everywhere(|| ops.iter().fold(Dataset::from_iter(0..len), apply));
    }

    #[test]
    fn fusing_parse_and_batch_changes_nothing(
        len in 0..400_i64,
        before in vec(op(), 0..3),
        size in 1..9_usize,
        stop in any::<bool>(),
    ) {
        let batching = if stop { Batching::of(size).stop_at_error() } else { Batching::of(size) };
        let run = |fused| {
            let input = before.iter().fold(Dataset::from_iter(0..len), apply);
            outcomes(apply(input, &Op::ParseBatch(batching, fused)))
        };
        prop_assert_eq!(run(true), run(false));
    }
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
    assert!(calls.load(Relaxed) < 50_000);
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
