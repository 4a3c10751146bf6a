//! Damaged files, wrong files and records that do not fit.

use std::path::Path;

use feedrace::prelude::*;

use crate::support::{all, edit, ids, misfit, only_error, record, spec, write};

fn place(error: &Error) -> (Option<&Path>, Option<u64>, Option<u64>) {
    (error.file().map(Path::new), error.record(), error.offset())
}

#[test]
fn a_misfit_is_located_however_the_pipeline_is_arranged() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "a", (0..300).map(|n| record(n, 2000)));
    let records: Vec<_> =
        (0..300).map(|n| if n == 200 { misfit() } else { record(n, 2000) }).collect();
    let offset = records[..200].iter().map(|record| record.len() as u64 + 16).sum();
    let file = write(folder.path(), "b.gz", records);

    let mixed = Dataset::list_files(folder.path()).interleave(2, Dataset::tfrecord).shuffle(50, 1);
    for parsed in [
        mixed.clone().parse(spec()),
        mixed.clone().parse(spec()).batch(32),
        mixed.clone().batch(32).parse(spec()),
        mixed.batch(32).shuffle(4, 1).prefetch(Auto).parse(spec()),
    ] {
        let error = only_error(&parsed);
        assert_eq!(place(&error), (Some(file.as_path()), Some(200), Some(offset)));
        assert_eq!((error.kind(), error.feature()), (ErrorKind::WrongType, Some("id")));
        assert_eq!(error.message(), "expected int64 values, found bytes");
    }
}

#[test]
fn a_file_cut_at_any_byte_gives_its_whole_records_and_then_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let records: Vec<_> = (0..3).map(|n| record(4 * n, 0)).collect();
    let path = write(folder.path(), "file", records.clone());
    let frame = records[0].len() + 16;
    for len in (0..3 * frame).rev() {
        edit(&path, |bytes| bytes.truncate(len));
        let dataset = Dataset::tfrecord(&path);
        assert_eq!(dataset.iter().flatten().collect::<Vec<_>>(), records[..len / frame]);
        if len % frame == 0 {
            assert!(dataset.iter().all(|record| record.is_ok()));
        } else {
            let (error, whole) = (only_error(&dataset), (len / frame) as u64);
            assert_eq!(error.kind(), ErrorKind::Truncated);
            assert_eq!(
                place(&error),
                (Some(path.as_path()), Some(whole), Some(whole * frame as u64))
            );
        }
    }
}

#[test]
fn the_partial_batch_arrives_after_a_cut() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(folder.path(), "file", (0..6).map(|n| record(n, 0)));
    edit(&path, |bytes| bytes.truncate(bytes.len() - 1));
    let batches: Vec<_> =
        Dataset::tfrecord(path).parse(spec()).batch(3).map(ids).iter().map(Result::ok).collect();
    assert_eq!(batches, [Some(vec![0, 1, 2]), None, Some(vec![3, 4])]);
}

#[test]
fn a_corrupt_payload_costs_one_record_and_a_corrupt_length_the_rest_of_its_file() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second, _] =
        ["a", "b", "c"].map(|name| write(folder.path(), name, ["x", "y", "z"].map(Bytes::from)));
    edit(&first, |bytes| bytes[17 + 12] ^= 1);
    edit(&second, |bytes| bytes[17] ^= 1);
    let describe = |record: Result<Bytes>| {
        record.map_or_else(|e| format!("{:?}", e.kind()), |r| char::from(r[0]).into())
    };
    let seen: Vec<_> = Dataset::tfrecord(folder.path()).iter().map(describe).collect();
    assert_eq!(seen, ["x", "BadDataCrc", "z", "x", "BadLengthCrc", "x", "y", "z"]);
}

#[test]
fn other_kinds_of_file_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("train.tfrecord");
    let files: [(&[u8], _); 6] = [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\n", "Git LFS pointer"),
        (b"label,value\n1,2\n3,4\n", "text, such as CSV"),
        (b"a,b\n", "text, such as CSV"),
        (b"HK,SG,JP\n1,2,3\n4,5,6\n", "text, such as CSV"),
        (b"PAR1\x15\x04\x15\x10\x15\x14\x4c\x15", "Parquet"),
        (&[0xfe; 40], "not a TFRecord file"),
    ];
    for (content, words) in files {
        std::fs::write(&path, content).unwrap();
        let error = only_error(&Dataset::tfrecord(&path));
        assert!(error.message().contains(words), "{error}");
        assert_eq!(error.file().map(Path::new), Some(path.as_path()));
    }
}

#[test]
fn missing_files_are_errors_in_their_place() {
    let folder = tempfile::tempdir().unwrap();
    let good = write(folder.path(), "good", [record(1, 0)]);
    let files = [good.clone(), folder.path().join("none-*"), folder.path().join("none"), good];
    let kinds: Vec<_> =
        Dataset::tfrecord(files).iter().map(|r| r.err().map(|e| e.kind())).collect();
    assert_eq!(kinds, [None, Some(ErrorKind::NoFiles), Some(ErrorKind::Io), None]);
}

#[test]
fn a_file_that_shrinks_while_it_is_read_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(folder.path(), "file", std::iter::repeat_n(record(0, 1000), 20_000));
    let mut records = Dataset::tfrecord(&path).with_pool(Pool::new(2)).iter();
    records.next();
    let half = path.metadata().unwrap().len() / 2;
    std::fs::File::options().write(true).open(&path).unwrap().set_len(half).unwrap();
    let rest: Vec<_> = records.map(|record| record.err().map(|error| error.kind())).collect();
    assert_eq!((rest.len(), rest[9_999]), (10_000, Some(ErrorKind::Truncated)));
}

#[test]
fn folders_and_globs_list_record_files_once_and_in_order() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("m")).unwrap();
    for name in ["z", "m/b", "a[1]", ".hidden", "_SUCCESS", "features.json"] {
        write(folder.path(), name, [Bytes::from(name)]);
    }
    assert_eq!(all(&Dataset::tfrecord(folder.path())), ["a[1]", "m/b", "z"]);
    assert_eq!(all(&Dataset::tfrecord(folder.path().join("a[1]"))), ["a[1]"]);
    assert_eq!(all(&Dataset::tfrecord(folder.path().join("**/[a-z]"))), ["m/b", "z"]);
    assert_eq!(all(&Dataset::tfrecord(folder.path().join(".h*"))), [".hidden"]);
    assert_eq!(all(&Dataset::tfrecord(folder.path().join("m/**"))), ["m/b"]);
    #[cfg(target_os = "linux")]
    {
        use std::os::unix::ffi::OsStrExt;
        std::fs::write(folder.path().join(std::ffi::OsStr::from_bytes(b"caf\xe9.txt")), "")
            .unwrap();
        assert_eq!(all(&Dataset::tfrecord(folder.path().join("z*"))), ["z"]);
    }
}

#[test]
fn small_records_cannot_ask_for_huge_tensors() {
    let record = Example::new().with("x", 1).with("rows", 1_i64 << 60).to_bytes();
    let kind = |spec: Spec| {
        Parser::new(&spec)
            .and_then(|mut p| p.parse_batch(&[record.clone(), record.clone()]))
            .unwrap_err()
            .kind()
    };
    assert_eq!(kind(Spec::new().ragged::<i64>("x", [ValueRowIds("rows")])), ErrorKind::Limit);
    let steps =
        SequenceExample::new().with_steps("x", [1; 2000]).with_steps("rows", [1 << 23; 2000]);
    let spec = Spec::sequence(Spec::new(), Spec::new().ragged::<i64>("x", [ValueRowIds("rows")]));
    assert_eq!(
        Parser::new(&spec).unwrap().parse(&steps.to_bytes()).unwrap_err().kind(),
        ErrorKind::Limit
    );
    assert_eq!(kind(Spec::new().fixed::<i64>("x", [1 << 30])), ErrorKind::WrongLength);
    assert_eq!(kind(Spec::new().fixed_or::<i64>("y", [1 << 40], 0)), ErrorKind::BadSpec);
}

#[test]
fn a_record_of_a_gigabyte_is_read_and_parsed() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(folder.path(), "file", [record(1, 0), record(2, 1 << 30), record(3, 0)]);
    let spec = spec().fixed::<Bytes>("padding", []);
    let batch = all(&Dataset::tfrecord(path).parse(spec).batch(3)).remove(0);
    assert_eq!(batch.dense::<Bytes>("padding").unwrap()[1].len(), 1 << 30);
    assert_eq!(ids(batch), [1, 2, 3]);
}

#[test]
fn no_part_of_a_password_is_shown() {
    let error = Error::user("refused").in_file("https://me:p@ss@host/train@8?sig=1");
    assert_eq!(error.file(), Some("https://host/train@8"));
}
