//! `ignore_errors`.

use feedrace::prelude::*;

use crate::support::{all, edit, ids, misfit, only_error, record, spec, write};

fn failing(numbers: Dataset<i64>, is_bad: fn(i64) -> bool) -> Dataset<i64> {
    numbers.try_map(move |n| if is_bad(n) { Err(format!("bad {n}")) } else { Ok(n) })
}

#[test]
fn it_gets_past_cut_corrupt_and_missing_files() {
    let folder = tempfile::tempdir().unwrap();
    let [cut, corrupt, good] = [0, 10, 20].map(|first| {
        let records = (first..first + 3).map(|id| record(id, 0)).chain([misfit()]);
        write(folder.path(), &format!("{first}"), records)
    });
    edit(&cut, |bytes| bytes.truncate(bytes.len() - 3));
    edit(&corrupt, |bytes| bytes[20] ^= 1);
    let files = [cut, folder.path().join("missing"), corrupt, good];
    let mut batches = Dataset::tfrecord(files).parse(spec()).ignore_errors(None).batch(3).iter();
    let found: Vec<_> = batches.by_ref().map(|batch| ids(batch.unwrap())).collect();
    assert_eq!(found, [vec![0, 1, 2], vec![11, 12, 20], vec![21, 22]]);

    let kinds: Vec<_> = batches.report().errors.iter().map(Error::kind).collect();
    use ErrorKind::{BadDataCrc, Io, Truncated, WrongType};
    assert_eq!(kinds, [Truncated, Io, BadDataCrc, WrongType, WrongType]);
    assert_eq!(batches.profile().stages[1].name, "parse + batch");
}

#[test]
fn the_count_is_of_what_the_consumer_has_passed_and_survives_a_checkpoint() {
    let dataset =
        failing(Dataset::range(0..1000), |n| n % 10 == 5).ignore_errors(None).prefetch(500);
    let mut numbers = dataset.iter();
    assert_eq!(numbers.nth(18).unwrap().unwrap(), 20);
    assert_eq!(numbers.report().skipped, 2);
    let mut rest = dataset.resume_iter(&numbers.checkpoint().unwrap()).unwrap();
    assert_eq!((rest.by_ref().count(), rest.report().skipped), (881, 100));
}

#[test]
fn a_skipped_element_takes_no_turn_later() {
    let clean = || Dataset::range(0..12).filter(|n| n % 3 != 0);
    let skipping = || failing(Dataset::range(0..12), |n| n % 3 == 0).ignore_errors(None);
    let uses: [fn(Dataset<i64>) -> Dataset<i64>; 6] = [
        |numbers| numbers.enumerate(0).map(|(a, b)| 100 * a + b),
        |numbers| Dataset::range(0..9).zip(numbers).map(|(a, b)| 100 * a + b),
        |numbers| numbers.shard(2, 1),
        |numbers| {
            Dataset::from_iter([numbers, Dataset::range(50..55)]).interleave(2, |inner| inner)
        },
        |numbers| {
            Dataset::sample_from_datasets(
                [(numbers, 1.0), (Dataset::range(50..55), 1.0)],
                1,
                WhenEmpty::Drain,
            )
        },
        |numbers| numbers.batch(Batching::of(3).stop_at_error()).map(|batch| batch[0]),
    ];
    for apply in uses {
        assert_eq!(all(&apply(skipping())), all(&apply(clean())));
    }
}

#[test]
fn one_error_over_the_budget_ends_the_pass() {
    let dataset = |budget| failing(Dataset::range(0..9), |n| n % 3 == 2).ignore_errors(budget);
    assert_eq!(all(&dataset(3)).len(), 6);
    let mut numbers = dataset(1).iter();
    assert_eq!(numbers.by_ref().map_while(Result::ok).collect::<Vec<_>>(), [0, 1, 3, 4]);
    assert!(numbers.next().is_none());
    assert_eq!(only_error(&dataset(1)).message(), "over the budget of 1 errors: bad 5");
    let rest = dataset(9).resume_iter(&numbers.checkpoint().unwrap()).unwrap();
    assert_eq!(rest.map(Result::unwrap).collect::<Vec<_>>(), [6, 7]);
}

#[test]
fn a_pattern_that_matches_nothing_is_not_skipped() {
    let records = Dataset::tfrecord("no-such-files-*").ignore_errors(None);
    assert_eq!(only_error(&records).kind(), ErrorKind::NoFiles);
}

#[test]
fn nothing_but_errors_ends_an_endless_repeat() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(folder.path(), "a", vec![misfit(); 30]);
    let files = || Dataset::list_files(&path).repeat(None);
    for records in [
        Dataset::tfrecord(&path).repeat(None),
        files().interleave(4, Dataset::tfrecord).shuffle(99, 1),
    ] {
        assert!(all(&records.clone().parse(spec()).ignore_errors(None)).is_empty());
        assert!(all(&records.parse(spec()).ignore_errors(None).batch(8)).is_empty());
    }
    assert!(
        all(&Dataset::tfrecord(&path).parse(spec()).ignore_errors(None).repeat(None)).is_empty()
    );
}

#[test]
fn a_long_run_of_errors_does_not() {
    let late = failing(Dataset::range(0..9000).repeat(None), |n| n < 8999);
    assert_eq!(all(&late.ignore_errors(None).take(2)), [8999, 8999]);

    let folder = tempfile::tempdir().unwrap();
    let path = write(folder.path(), "a", vec![misfit(); 9000].into_iter().chain([record(7, 0)]));
    let batches = Dataset::tfrecord(path).repeat(None).parse(spec()).ignore_errors(None).batch(4);
    assert_eq!(ids(batches.iter().next().unwrap().unwrap()), [7; 4]);
}
