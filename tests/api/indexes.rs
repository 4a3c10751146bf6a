//! Random access and the global shuffle.

use std::collections::HashMap;

use feedrace::prelude::*;

use crate::resume::assert_resumes_everywhere;
use crate::support::{all, edit, misfit, only_error, record, sorted, spec, write};

fn records(ids: std::ops::Range<i64>) -> Vec<Bytes> {
    ids.map(|id| record(id, if id % 11 == 0 { 70_000 } else { id as usize })).collect()
}

#[test]
fn records_are_numbered_through_all_files() {
    let folder = tempfile::tempdir().unwrap();
    for (name, ids) in [("a", 0..60), ("b", 0..0), ("c", 60..61), ("d", 61..99)] {
        write(folder.path(), name, records(ids));
    }
    let index = RecordIndex::open(folder.path()).unwrap();
    assert_eq!((0..index.len()).map(|n| index.get(n).unwrap()).collect::<Vec<_>>(), records(0..99));
    assert_eq!(index.get(99).unwrap_err().kind(), ErrorKind::BadIndex);

    let shuffled = index.global_shuffle(1);
    let (first, second) = (all(&shuffled), all(&shuffled));
    assert_eq!(shuffled.cardinality(), Cardinality::Finite(99));
    assert_ne!(first, second);
    assert_eq!(sorted(first), sorted(records(0..99)));
    assert_resumes_everywhere(|| index.global_shuffle(1).parse(spec()).batch(7).repeat(2));
}

#[test]
fn a_saved_index_is_used_unless_it_is_stale() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(folder.path(), "train-0", ["a", "bcd"].map(Bytes::from));
    let (pattern, saved) = (folder.path().join("train-*"), folder.path().join("train-0.idx"));
    RecordIndex::open(&pattern).unwrap().save().unwrap();
    assert_eq!(std::fs::read_to_string(&saved).unwrap(), "0 17\n17 19\n");
    assert_eq!(all(&Dataset::tfrecord(&pattern)).len(), 2, "the pattern passes over the index");
    std::fs::write(&saved, "\u{feff}0 17\r\n17\t19\r\n\r\n").unwrap();
    assert_eq!(RecordIndex::load(&path, [&saved]).unwrap().get(1).unwrap(), "bcd");

    for changed in [vec!["bcd", "a"], vec!["a", "bcd", "e"]] {
        std::fs::remove_file(&path).unwrap();
        write(folder.path(), "train-0", changed.iter().copied().map(Bytes::from));
        let error = RecordIndex::load(&path, [&saved]).unwrap_err();
        assert!(error.message().contains("the index is not that of"), "{error}");
        assert_eq!(RecordIndex::open(&path).unwrap().get(0).unwrap(), changed[0]);
    }
    assert!(RecordIndex::open(&path).unwrap().save_as([&path]).is_err(), "data is never replaced");
}

#[test]
fn files_without_random_access_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let error = RecordIndex::open(write(folder.path(), "a.gz", records(0..3))).unwrap_err();
    assert!(error.message().contains("feedrace convert") && error.file().is_some());
    std::fs::write(folder.path().join("b"), "id,name\n1,mill race\n").unwrap();
    assert_eq!(
        RecordIndex::open(folder.path().join("b")).unwrap_err().kind(),
        ErrorKind::BadLengthCrc
    );
    assert_eq!(RecordIndex::open(folder.path().join("c")).unwrap_err().kind(), ErrorKind::Io);
}

#[test]
fn damage_costs_what_it_costs_a_reader() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(folder.path(), "a", ["one", "two", "six", "ten"].map(Bytes::from));
    edit(&path, |bytes| (bytes[32] ^= 1, bytes.truncate(70)).1);
    let index = RecordIndex::open(&path).unwrap();
    let mut good = index.global_shuffle(1).ignore_errors(None).iter();
    assert_eq!(sorted(good.by_ref().map(Result::unwrap).collect()), ["one", "six"]);
    assert_eq!(good.report().skipped, 2);
    assert!(index.save().is_err());
}

#[test]
fn an_error_after_a_global_shuffle_names_its_record() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(folder.path(), "a", [record(0, 0), misfit(), record(2, 0)]);
    let error =
        only_error(&RecordIndex::open(&path).unwrap().global_shuffle(1).parse(spec()).batch(2));
    assert_eq!((error.file(), error.record()), (path.to_str(), Some(1)));
}

/// Pearson's statistic over `cells` equally likely outcomes, in standard deviations from its mean.
fn deviation<K: std::hash::Hash + Eq>(outcomes: impl Iterator<Item = K>, cells: usize) -> f64 {
    let mut counts = HashMap::new();
    outcomes.for_each(|outcome| *counts.entry(outcome).or_insert(0.0) += 1.0);
    assert_eq!(counts.len(), cells);
    let (expected, freedom) = (counts.values().sum::<f64>() / cells as f64, cells as f64 - 1.0);
    let statistic: f64 = counts.values().map(|count| (count - expected).powi(2) / expected).sum();
    (statistic - freedom).abs() / (2.0 * freedom).sqrt()
}

#[test]
fn a_permutation_is_uniform() {
    let orders = all(&Dataset::permutation(5, 1).batch_vec(5).repeat(12_000));
    assert!(deviation(orders.into_iter(), 120) < 4.0);
    for len in [300, 100_000] {
        let bucket = move |n: i64| n * 10 / len;
        let starts = all(&Dataset::permutation(len as u64, 1)
            .take(2)
            .map(bucket)
            .batch_vec(2)
            .repeat(10_000));
        assert!(deviation(starts.into_iter(), 100) < 4.0);
    }
    let neighbours = all(&Dataset::permutation(100_000, 1).map(|n| n % 10).batch_vec(2));
    assert!(deviation(neighbours.into_iter(), 100) < 4.0);
}
