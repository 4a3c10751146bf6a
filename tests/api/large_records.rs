//! Large records, which `parse` and `batch` read themselves when nothing has looked at them before.

use std::path::Path;

use feedrace::prelude::*;

use crate::resume::assert_resumes_everywhere;
use crate::support::{all, edit, ids, misfit, outcomes, record, write};

const LARGE: usize = 50_000;

fn spec() -> Spec {
    crate::support::spec().fixed::<Bytes>("padding", [])
}

/// Records that are all large, that turn small, that are damaged in each way, and compressed.
fn write_shards(folder: &Path) {
    let large = |first: i64| (first..first + 40).map(|id| record(id, LARGE + id as usize));
    write(folder, "a", large(0).chain([misfit()]).chain(large(40)));
    write(folder, "b", large(100).chain((200..260).map(|id| record(id, 9))));
    edit(&write(folder, "c", large(300)), |bytes| {
        [3, 4, 30].into_iter().for_each(|record| bytes[record * (LARGE + 500) + 20_000] ^= 1);
        bytes.truncate(bytes.len() - 7);
    });
    let before_damage: usize = large(400).take(25).map(|record| record.len() + 16).sum();
    edit(&write(folder, "d", large(400)), |bytes| bytes[before_damage] ^= 1);
    write(folder, "e.gz", large(500).take(3));
}

#[test]
fn batches_and_errors_are_those_of_records_that_were_read_first() {
    let folder = tempfile::tempdir().unwrap();
    write_shards(folder.path());
    let files = || Dataset::tfrecord(folder.path());
    let sources = [
        files(),
        files().repeat(2),
        files().for_rank(1, 3),
        Dataset::list_files(folder.path()).interleave(3, Dataset::tfrecord),
        Dataset::list_files(folder.path()).flat_map(|file| Dataset::tfrecord(file).skip(4)),
        files().filter(|record| record.len() % 2 == 0),
        files().shuffle(9, 1).epoch(0),
    ];
    let batchings: [fn(Dataset<Features>) -> _; 5] = [
        |parsed| parsed.batch(1),
        |parsed| parsed.batch(7),
        |parsed| parsed.batch(Batching::of(64).stop_at_error()),
        |parsed| parsed.ignore_errors(None).batch(Batching::of(5).drop_remainder()),
        |parsed| parsed.batch(1000),
    ];
    for (source, batch) in sources.iter().flat_map(|source| batchings.map(|it| (source, it))) {
        let [unseen, seen] = [source.clone(), source.clone().map(|record| record)]
            .map(|records| outcomes(batch(records.parse(spec()))));
        assert!(!seen.is_empty() && unseen == seen, "{:?}", batch(source.clone().parse(spec())));
    }
}

#[test]
fn they_resume_at_every_position() {
    let folder = tempfile::tempdir().unwrap();
    write_shards(folder.path());
    let parsed = || Dataset::tfrecord(folder.path()).parse(spec());
    assert_resumes_everywhere(|| parsed().batch(23).map(ids));
    assert_resumes_everywhere(|| parsed().ignore_errors(None).batch(23).map(ids));
}

#[test]
fn ranks_that_count_first_get_each_once() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(folder.path(), "file", (0..90).map(|id| record(id, LARGE)));
    let share = |rank| Dataset::tfrecord(&path).for_rank(rank, 3).parse(spec()).batch(5);
    let found = (0..3).flat_map(|rank| all(&share(rank).even(Auto).map(ids)).concat());
    assert!(found.eq(0..90));
}

#[test]
fn a_file_that_is_cut_while_it_is_read_gives_its_first_records_and_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(folder.path(), "file", (0..600).map(|id| record(id, LARGE)));
    let dataset = Dataset::tfrecord(&path).parse(spec()).batch(8).with_pool(Pool::new(1));
    let mut batches = dataset.iter();
    let mut found = ids(batches.next().unwrap().unwrap());
    std::fs::File::options().write(true).open(&path).unwrap().set_len(20 * LARGE as u64).unwrap();
    let (good, errors): (Vec<_>, Vec<_>) = batches.partition(Result::is_ok);
    found.extend(good.into_iter().flatten().flat_map(ids));
    assert!(found.is_sorted() && found.starts_with(&Vec::from_iter(0..19)) && !errors.is_empty());
    for error in errors.into_iter().filter_map(Result::err) {
        assert_eq!((error.kind(), error.file()), (ErrorKind::Truncated, path.to_str()));
    }
}

#[test]
fn middling_strings_of_a_long_list_stay_in_their_record() {
    let frames = |count: u8| Vec::from_iter((0..count).map(|n| Bytes::from(vec![n; 2000])));
    let mut parser = Parser::new(&Spec::new().ragged::<Bytes>("frames", [])).unwrap();
    for (count, is_shared) in [(2, false), (10, true)] {
        let record = Example::new().with("frames", frames(count)).to_bytes();
        let parsed = parser.parse(&record).unwrap();
        let strings = parsed.dense::<Bytes>("frames").unwrap().values();
        assert!(strings.iter().eq(frames(count)));
        assert_eq!(record.as_ptr_range().contains(&strings[1].as_ptr()), is_shared);
    }
}
