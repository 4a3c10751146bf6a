//! Writing files and reading them back.

use std::io::{self, Write};
use std::path::Path;

use feedrace::WriteOptions;
use feedrace::prelude::*;

use crate::support::{all, record, write};

fn names(folder: &Path) -> Vec<String> {
    let names =
        folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.collect();
    names.sort();
    names
}

#[test]
fn a_ragged_tensor_and_a_scalar_round_trip_in_both_readings() {
    let folder = tempfile::tempdir().unwrap();
    let rows = Ragged::from_rows([vec![], vec![1_i64, 3], vec![5]]);
    let example = Example::new().with_ragged("rows", &rows).with("label", 200);
    let records = Dataset::tfrecord(write(folder.path(), "file", [example.to_bytes()]));
    let parse = |spec: Spec| all(&records.clone().parse(spec.fixed::<i64>("label", []))).remove(0);

    let whole = parse(Spec::new().ragged_levels::<i64>("rows", 1, []));
    assert_eq!(whole.ragged::<i64>("rows").unwrap(), &rows);
    assert_eq!(whole.dense::<i64>("label").unwrap(), &Dense::scalar(200));

    let parts = parse(Spec::new().varlen::<i64>("rows").varlen::<i64>("rows.row_splits_0"));
    let list = |name| parts.sparse::<i64>(name).unwrap().values().clone();
    let joined = Ragged::from_row_splits(Dense::vector(list("rows")), list("rows.row_splits_0"));
    assert_eq!(joined.unwrap(), rows);
    assert_eq!(parts.dense::<i64>("label").unwrap(), &Dense::scalar(200));
}

#[test]
fn a_deep_ragged_tensor_with_dense_rows_round_trips() {
    let flat = Dense::<Bytes>::new([3, 2], ["a", "b", "", "d", "e", "f"]).unwrap();
    let deep = Ragged::from_row_splits(flat, [0, 1, 1, 3])
        .unwrap()
        .nest([0, 0, 3])
        .unwrap()
        .nest([0, 2, 2])
        .unwrap();
    let mut parser = Parser::new(&Spec::new().ragged_levels::<Bytes>("x", 3, [2])).unwrap();
    let parsed = parser.parse(&Example::new().with_ragged("x", &deep).to_bytes()).unwrap();
    assert_eq!(parsed.ragged::<Bytes>("x").unwrap(), &deep);
}

#[test]
fn every_compression_round_trips_records_around_the_block_size() {
    let folder = tempfile::tempdir().unwrap();
    let sizes = [0, 100, 256 << 10, 5, 3 << 20, 70_000, 0]
        .into_iter()
        .chain(std::iter::repeat_n(900, 2000));
    let records: Vec<_> = (0..).zip(sizes).map(|(n, size)| record(n, size)).collect();
    for (name, compression) in
        [("a", Compression::None), ("a.gz", Compression::Gzip), ("a.zlib", Compression::Zlib)]
    {
        let path = write(folder.path(), name, records.clone());
        assert_eq!(Compression::detect(&std::fs::read(&path).unwrap()), compression);
        assert!(all(&Dataset::tfrecord(&path)) == records);
        assert!(all(&Dataset::tfrecord(&path).filter(|_| true)) == records);
    }
}

#[test]
fn nothing_is_visible_before_finish_and_nothing_is_left_without_it() {
    let folder = tempfile::tempdir().unwrap();
    let mut writer = ShardedWriter::create(folder.path().join("train@2")).unwrap();
    writer.write(vec![0; 1 << 20]).unwrap();
    assert!(names(folder.path()).iter().all(|name| name.starts_with('.')));
    assert_eq!(Dataset::tfrecord(folder.path().join("*")).iter().flatten().count(), 0);
    drop(writer);
    assert!(names(folder.path()).is_empty());
}

#[test]
fn shards_are_dealt_in_turn_and_read_back_by_their_pattern() {
    let folder = tempfile::tempdir().unwrap();
    let pattern = folder.path().join("train@3.gz");
    let mut writer = ShardedWriter::create(&pattern).unwrap();
    (0..7).for_each(|n| writer.write(record(n, 0)).unwrap());
    writer.finish().unwrap();
    assert_eq!(
        names(folder.path()),
        [0, 1, 2].map(|shard| format!("train-0000{shard}-of-00003.gz"))
    );
    let read = all(&Dataset::list_files(pattern).interleave(3, Dataset::tfrecord));
    assert!(read.into_iter().eq((0..7).map(|n| record(n, 0))));
}

#[test]
fn an_existing_file_is_replaced_only_on_request_and_only_when_complete() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    let late = RecordWriter::create(&path).unwrap();
    write(folder.path(), "file", ["old".into()]);
    assert_eq!(late.finish().unwrap_err().kind(), ErrorKind::Io);
    assert!(RecordWriter::create(&path).unwrap_err().message().contains("exists"));

    let mut writer = WriteOptions::new().overwrite(true).create(&path).unwrap();
    writer.write("new").unwrap();
    assert_eq!(all(&Dataset::tfrecord(&path)), ["old"]);
    writer.finish().unwrap();
    assert_eq!(all(&Dataset::tfrecord(&path)), ["new"]);
    assert_eq!(names(folder.path()), ["file"]);
}

#[test]
fn a_writer_that_has_failed_cannot_finish() {
    struct FailsOnce(bool);
    impl Write for FailsOnce {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            if std::mem::take(&mut self.0) {
                Err(io::ErrorKind::StorageFull.into())
            } else {
                Ok(bytes.len())
            }
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut writer = RecordWriter::new(FailsOnce(true), Compression::None);
    assert!(writer.write(vec![0; 1 << 20]).is_err());
    assert!(writer.write("small").is_err());
    assert_eq!(writer.finish().unwrap_err().kind(), ErrorKind::Io);
}
