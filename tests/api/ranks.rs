//! Dividing a dataset among ranks.

use std::path::Path;

use feedrace::prelude::*;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::resume::assert_resumes_everywhere;
use crate::support::{all, edit, ids, record, seeded, sorted, spec, write};

/// Writes records with the ids from zero on, and gives their number.
fn write_files(folder: &Path, files: &[(i64, bool)], padding: usize) -> i64 {
    (0..).zip(files).fold(0, |first, (number, &(len, is_compressed))| {
        let name = format!("{number}{}", if is_compressed { ".gz" } else { "" });
        write(
            folder,
            &name,
            (first..first + len).map(|id| record(id, padding * (id % 3) as usize)),
        );
        first + len
    })
}

fn id_of(records: Dataset<Bytes>) -> Dataset<i64> {
    records.parse(spec()).map(|features| ids(features)[0])
}

fn shares<T: Send + 'static>(ranks: usize, build: impl Fn(usize) -> Dataset<T>) -> Vec<Vec<T>> {
    (0..ranks).map(|rank| all(&build(rank))).collect()
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn ranks_get_each_record_once(files in vec((0..40_i64, any::<bool>()), 1..5), ranks in 1..7_usize) {
        let folder = tempfile::tempdir().unwrap();
        let (path, len) = (folder.path(), write_files(folder.path(), &files, 50));
        let pipelines: [&dyn Fn() -> Dataset<Bytes>; 4] = [
            &|| Dataset::tfrecord(path),
            &|| Dataset::list_files(path).shuffle(9, 1).interleave(3, Dataset::tfrecord).shuffle(9, 1),
            &|| Dataset::list_files(path).filter(|_| true).flat_map(Dataset::tfrecord),
            &|| Dataset::tfrecord(path).shuffle(9, 1).skip(0),
        ];
        for pipeline in pipelines {
            let early = shares(ranks, |rank| id_of(pipeline().for_rank(rank, ranks)));
            let late = shares(ranks, |rank| id_of(pipeline()).batch_vec(3).for_rank(rank, ranks));
            prop_assert_eq!(sorted(early.concat()), Vec::from_iter(0..len));
            prop_assert_eq!(sorted(late.concat().concat()), Vec::from_iter(0..len));
        }
    }

    #[test]
    fn even_ranks_take_equal_steps_and_lose_nothing(
        files in vec((0..40_i64, any::<bool>()), 1..5),
        ranks in 1..7_usize,
    ) {
        let folder = tempfile::tempdir().unwrap();
        let len = write_files(folder.path(), &files, 500);
        let records = || Dataset::list_files(folder.path()).interleave(2, Dataset::tfrecord);
        let batches = shares(ranks, |rank| id_of(records().for_rank(rank, ranks)).batch_vec(4).even(Auto));
        let steps = (len as usize).div_ceil(ranks).div_ceil(4);
        prop_assert!(batches.iter().all(|batches| batches.len() == steps));
        let mut seen = sorted(batches.concat().concat());
        seen.dedup();
        prop_assert_eq!(seen, Vec::from_iter(0..len));
    }

    #[test]
    fn a_run_resumes_on_any_number_of_ranks(counts in vec(1..6_usize, 2..5), steps in 0..4_usize) {
        let share = |rank, ranks| {
            let numbers = Dataset::permutation(90, 3).for_rank(rank, ranks).filter(|n| n % 9 != 0);
            numbers.shuffle(4, 1).batch_vec(2)
        };
        let (mut seen, mut run) = (Vec::new(), None);
        for (stint, &ranks) in counts.iter().enumerate() {
            let steps = if stint + 1 == counts.len() { usize::MAX } else { steps };
            let checkpoints = (0..ranks).rev().map(|rank| {
                let dataset = share(rank, ranks);
                let mut batches = run.as_ref().map_or_else(|| dataset.iter(), |run| dataset.resume_iter(run).unwrap());
                seen.extend(batches.by_ref().take(steps).flat_map(Result::unwrap));
                batches.checkpoint().unwrap()
            });
            let saved = serde_json::to_string(&Checkpoint::merge(checkpoints).unwrap()).unwrap();
            run = Some(serde_json::from_str::<Checkpoint>(&saved).unwrap());
        }
        prop_assert_eq!(sorted(seen), Vec::from_iter((0..90).filter(|n| n % 9 != 0)));
    }
}

#[test]
fn a_rank_reads_only_its_part_of_one_file() {
    let folder = tempfile::tempdir().unwrap();
    write_files(folder.path(), &[(4000, false)], 1000);
    let mut records = Dataset::tfrecord(folder.path()).for_rank(2, 4).iter();
    let count = records.by_ref().count();
    assert!((990..1010).contains(&count));
    assert_eq!(records.profile().stages[0].elements, count as u64);

    // Damage in the first part would end a reader that went through it.
    edit(&folder.path().join("0"), |bytes| bytes[500_000..510_000].fill(0xff));
    assert_eq!(all(&Dataset::tfrecord(folder.path()).for_rank(2, 4)).len(), count);
    assert!(Dataset::tfrecord(folder.path()).for_rank(0, 4).iter().any(|record| record.is_err()));
}

#[test]
fn frames_inside_a_payload_are_not_taken_for_records() {
    let folder = tempfile::tempdir().unwrap();
    let inner =
        std::fs::read(write(folder.path(), "inner", (0..200).map(|id| record(id, 90)))).unwrap();
    let path = write(folder.path(), "outer", vec![Bytes::from(inner.clone()); 5]);
    assert_eq!(
        shares(7, |rank| Dataset::tfrecord(&path).for_rank(rank, 7)).concat(),
        vec![inner; 5]
    );
}

#[test]
fn an_error_in_a_part_names_its_offset_and_no_wrong_record() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(folder.path(), "a", ["one", "two"].map(Bytes::from));
    edit(&path, |bytes| bytes[32] ^= 1);
    let error = Dataset::tfrecord(&path).for_rank(1, 2).iter().next().unwrap().unwrap_err();
    assert_eq!((error.offset(), error.record()), (Some(19), None));
}

#[test]
fn stages_that_depend_on_places_see_the_whole_dataset() {
    let held_out = shares(3, |rank| Dataset::range(0..20).skip(12).for_rank(rank, 3));
    assert_eq!(sorted(held_out.concat()), Vec::from_iter(12..20));
    let numbered = shares(2, |rank| Dataset::range(5..9).enumerate(0).for_rank(rank, 2));
    assert_eq!(numbered, [[(0, 5), (2, 7)], [(1, 6), (3, 8)]]);
}

#[test]
fn ranks_draw_differently() {
    let draws = shares(2, |rank| {
        Dataset::range(0..4).for_rank(rank, 2).map_seeded(1, |_, random| random.bits())
    });
    assert_ne!(draws[0], draws[1]);
}

#[test]
fn even_reports_what_it_drops_and_repeats() {
    let run = |rank, steps| {
        let kept = Dataset::range(0..12).for_rank(rank, 3).filter(|n| n % 3 == 0 || *n == 1);
        let mut numbers = kept.even(steps).iter();
        let given: Vec<_> = numbers.by_ref().map(Result::unwrap).collect();
        (given, numbers.report().dropped, numbers.report().repeated)
    };
    assert_eq!(run(0, 3), (vec![0, 3, 6], 1, 0));
    assert_eq!(run(1, 3), (vec![1, 1, 1], 0, 2));
    assert_eq!(run(2, 3), (vec![0, 3, 6], 0, 3), "a rank that has nothing takes from the next");
    assert!(all(&Dataset::range(0..0).for_rank(0, 2).even(3)).is_empty());
}

#[test]
fn a_global_shuffle_saved_on_four_ranks_resumes_on_two_and_evenly_on_three() {
    let folder = tempfile::tempdir().unwrap();
    write_files(folder.path(), &[(70, false), (10, false)], 9);
    let index = RecordIndex::open(folder.path()).unwrap();
    let share =
        |rank, ranks| id_of(index.global_shuffle(5).for_rank(rank, ranks)).batch_vec(4).even(Auto);
    let mut seen = Vec::new();
    let checkpoints: Vec<_> = (0..4)
        .map(|rank| {
            let mut batches = share(rank, 4).iter();
            seen.extend(batches.by_ref().take(3).flat_map(Result::unwrap));
            batches.checkpoint().unwrap()
        })
        .collect();
    let refusal = share(0, 2).resume(&checkpoints[0]).unwrap_err();
    assert!(refusal.message().contains("Checkpoint::merge"));
    assert!(Checkpoint::merge(checkpoints[1..].to_vec()).is_err());

    let run = Checkpoint::merge(checkpoints).unwrap();
    let rest = |ranks| {
        let resumed =
            |rank| share(rank, ranks).resume_iter(&run).unwrap().map(Result::unwrap).collect();
        (0..ranks).map(resumed).collect::<Vec<Vec<_>>>()
    };
    assert_eq!(rest(2).iter().map(Vec::len).collect::<Vec<_>>(), [4, 4]);
    assert_eq!(sorted([seen.clone(), rest(2).concat().concat()].concat()), Vec::from_iter(0..80));
    assert_eq!(rest(3).iter().map(Vec::len).collect::<Vec<_>>(), [3, 3, 3]);
    let mut with_repeats = sorted([seen, rest(3).concat().concat()].concat());
    with_repeats.dedup();
    assert_eq!(with_repeats, Vec::from_iter(0..80));
}

#[test]
fn a_share_resumes_at_every_position() {
    let folder = tempfile::tempdir().unwrap();
    write_files(folder.path(), &[(50, false), (40, true), (30, false)], 9000);
    for rank in 0..3 {
        let share =
            || id_of(Dataset::tfrecord(folder.path()).for_rank(rank, 3)).filter(|n| n % 7 != 0);
        assert_resumes_everywhere(share);
        assert_resumes_everywhere(|| share().even(Auto));
    }
}

#[test]
fn wrong_ranks_are_refused() {
    let numbers = || Dataset::range(0..9);
    let wrong = [
        numbers().for_rank(2, 2),
        numbers().for_rank(0, 0),
        numbers().for_rank(0, 2).for_rank(0, 2),
        numbers().even(Auto),
        numbers().repeat(None).for_rank(0, 2).even(Auto),
        numbers().for_rank(0, 2).concatenate(numbers().for_rank(1, 2)),
    ];
    for dataset in wrong {
        assert_eq!(crate::support::only_error(&dataset).kind(), ErrorKind::InvalidArgument);
    }
}

/// What each rank gives, if none drops anything.
fn undropped<T: Send + 'static>(ranks: usize, build: impl Fn(usize) -> Dataset<T>) -> Vec<Vec<T>> {
    let run = |rank| {
        let mut elements = build(rank).even(Auto).iter();
        let given = elements.by_ref().flatten().collect();
        assert_eq!(elements.report().dropped, 0, "rank {rank}");
        given
    };
    (0..ranks).map(run).collect()
}

#[test]
fn even_counts_the_stages_after_for_rank_for_each_rank() {
    let folder = tempfile::tempdir().unwrap();
    write_files(folder.path(), &[(40, false)], 0);
    let path = folder.path().join("0");
    let share = |rank| Dataset::tfrecord(&path).for_rank(rank, 4);
    let steps = |build: &dyn Fn(usize) -> Dataset<Bytes>| {
        undropped(4, build).iter().map(Vec::len).collect::<Vec<_>>()
    };
    assert_eq!(steps(&|rank| share(rank).take(8)), [8; 4]);
    assert_eq!(steps(&|rank| share(rank).take(99)), [10; 4]);
    assert_eq!(steps(&|rank| share(rank).skip(4)), [6; 4]);
    assert_eq!(steps(&|rank| share(rank).repeat(None).take(50)), [50; 4]);
    assert_eq!(undropped(4, |rank| share(rank).window(2))[3].len(), 5);

    let endless = || Dataset::list_files(&path).flat_map(|at| Dataset::tfrecord(at).repeat(None));
    assert_eq!(steps(&|rank| endless().for_rank(rank, 4).take(50)), [50; 4]);
}

#[test]
fn even_does_not_run_what_a_cache_is_to_spare() {
    let folder = tempfile::tempdir().unwrap();
    let own = Dataset::range(0..8).for_rank(0, 2).map(|n| if n % 2 == 0 { n } else { panic!() });
    assert_eq!(all(&own.clone().cache().even(Auto)), [0, 2, 4, 6]);
    assert_eq!(own.cache_on_disk(&folder).even(Auto).cardinality(), Cardinality::Finite(4));
}

#[test]
fn even_drops_nothing_for_a_header_or_a_corrupt_record() {
    let folder = tempfile::tempdir().unwrap();
    let text = folder.path().join("text");
    std::fs::write(&text, "name\na\nb\nc\nd\n").unwrap();
    let lines = undropped(2, |rank| Dataset::text_lines_after(&text, 1).for_rank(rank, 2));
    assert_eq!(lines, [["a", "b"], ["c", "d"]]);

    let path = write(folder.path(), "records", ["a", "b", "c", "d", "e", "f"].map(Bytes::from));
    edit(&path, |bytes| [12, 29].into_iter().for_each(|at| bytes[at] ^= 1));
    let good = undropped(2, |rank| Dataset::tfrecord(&path).for_rank(rank, 2).ignore_errors(None));
    assert_eq!(good, [["c", "c", "c"], ["d", "e", "f"]]);
}

#[test]
fn even_tells_of_a_pattern_that_matches_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let share = Dataset::tfrecord(folder.path().join("train-*")).for_rank(1, 2);
    let batches = share.batch_vec(Batching::of(4).drop_remainder()).even(Auto);
    assert_eq!(crate::support::only_error(&batches).kind(), ErrorKind::NoFiles);
}

#[test]
fn files_are_zipped_before_they_are_divided() {
    let folder = tempfile::tempdir().unwrap();
    let [left, right] = ["left", "right"]
        .map(|name| write(folder.path(), name, ["a", "b", "c", "d"].map(Bytes::from)));
    let share = |path, rank| Dataset::tfrecord(path).for_rank(rank, 2);
    let mismatched = share(&left, 0).zip(share(&right, 0));
    assert!(crate::support::only_error(&mismatched).message().contains("after the `zip`"));
    let both = || Dataset::tfrecord(&left).zip(Dataset::tfrecord(&right));
    let pairs = undropped(2, |rank| both().for_rank(rank, 2));
    assert_eq!(Vec::from_iter(pairs.concat().into_iter().map(|pair| pair.1)), ["a", "c", "b", "d"]);
}

#[test]
fn a_file_that_is_listed_twice_is_shared_equally() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(folder.path(), "a", ["a", "b"].map(Bytes::from));
    let twice = shares(2, |rank| Dataset::tfrecord([&path, &path]).for_rank(rank, 2));
    assert_eq!(twice, [["a", "a"], ["b", "b"]]);
}

#[test]
fn ranks_that_read_their_caches_resume_on_another_number() {
    let (folder, caches) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    write_files(folder.path(), &[(3000, false), (2000, true)], 300);
    let share = |rank, ranks| {
        id_of(Dataset::tfrecord(folder.path()).for_rank(rank, ranks)).cache_on_disk(&caches)
    };
    let mut seen = Vec::new();
    let checkpoints = (0..2).map(|rank| {
        let len = all(&share(rank, 2)).len();
        let mut cached = share(rank, 2).iter();
        seen.extend(cached.by_ref().take(len - 9).map(Result::unwrap));
        cached.checkpoint().unwrap()
    });
    let run = Checkpoint::merge(checkpoints).unwrap();
    for rank in 0..3 {
        seen.extend(share(rank, 3).resume_iter(&run).unwrap().map(Result::unwrap));
    }
    assert_eq!(sorted(seen), Vec::from_iter(0..5000));
}
