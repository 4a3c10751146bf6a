//! Faults that a long run meets. Each gives the right data or a clear error.

use std::io;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Poll};
use std::time::Duration;

use feedrace::WriteOptions;
use feedrace::prelude::*;
use futures_util::FutureExt;
use tokio::io::{AsyncRead, ReadBuf};

use crate::support::{all, edit, ids, only_error, record, sorted, spec, write};

const NAMES: [&str; 3] = ["plain", "file.gz", "file.zz"];

fn few_records() -> Vec<Bytes> {
    (0..3).map(|n| record(n, 5)).collect()
}

/// Checks that what a damaged file gives was written, in order, and that any loss is reported.
fn check_damaged(path: &Path, written: &[Bytes], what: &str) {
    let (good, errors): (Vec<_>, Vec<_>) = Dataset::tfrecord(path).iter().partition(Result::is_ok);
    let mut unread = written.iter();
    assert!(good.iter().flatten().all(|found| unread.any(|own| own == found)), "{what}");
    assert!(good.len() == written.len() || !errors.is_empty(), "{what}");
    assert!(errors.into_iter().all(|error| error.unwrap_err().file() == path.to_str()), "{what}");
}

#[test]
fn any_flipped_bit_is_harmless_or_reported() {
    let (folder, records) = (tempfile::tempdir().unwrap(), few_records());
    for name in NAMES {
        let path = write(folder.path(), name, records.clone());
        for bit in 0..8 * path.metadata().unwrap().len() as usize {
            let flip = || edit(&path, |bytes| bytes[bit / 8] ^= 1 << (bit % 8));
            flip();
            check_damaged(&path, &records, &format!("bit {bit} of {name}"));
            flip();
        }
    }
}

#[test]
fn a_compressed_file_cut_at_any_byte_says_so() {
    let (folder, records) = (tempfile::tempdir().unwrap(), few_records());
    for name in &NAMES[1..] {
        let path = write(folder.path(), name, records.clone());
        for len in (1..path.metadata().unwrap().len() as usize).rev() {
            edit(&path, |bytes| bytes.truncate(len));
            check_damaged(&path, &records, &format!("{len} bytes of {name}"));
            assert_eq!(only_error(&Dataset::tfrecord(&path)).kind(), ErrorKind::Truncated, "{len}");
        }
    }
}

/// Gives a few bytes at a time, between stalls and interruptions, and then ends or fails.
struct Unreliable {
    rest: Bytes,
    calls: usize,
    fails: bool,
}

impl AsyncRead for Unreliable {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.calls += 1;
        let len = self.rest.len().min(1 + self.calls % 7);
        match self.calls % 5 {
            0 => {
                cx.waker().wake_by_ref();
                Poll::Pending
            }
            1 => Poll::Ready(Err(io::ErrorKind::Interrupted.into())),
            _ if len == 0 && self.fails => Poll::Ready(Err(io::Error::other("the cable is out"))),
            _ => {
                buffer.put_slice(&self.rest.split_to(len));
                Poll::Ready(Ok(()))
            }
        }
    }
}

#[test]
fn short_and_slow_reads_change_nothing_and_a_failing_one_is_named() {
    let (folder, records) = (tempfile::tempdir().unwrap(), few_records());
    for name in NAMES {
        let whole =
            Bytes::from(std::fs::read(write(folder.path(), name, records.clone())).unwrap());
        let reading =
            |rest, fails| Dataset::tfrecord_reader(Unreliable { rest, calls: 0, fails }, None);
        assert_eq!(all(&reading(whole.clone(), false)), records);
        for len in 0..=whole.len() {
            let mut found: Vec<_> = reading(whole.slice(..len), true).iter().collect();
            let error = found.pop().unwrap().unwrap_err();
            assert!(error.to_string().contains("the cable is out"), "{len} of {name}: {error}");
            assert!(records.starts_with(&found.into_iter().collect::<Result<Vec<_>>>().unwrap()));
        }
    }
}

/// Reads twenty files of which the last suffers `fault` once the first record has been given.
fn with_late_fault(fault: impl FnOnce(&Path)) -> (usize, Vec<Error>) {
    let folder = tempfile::tempdir().unwrap();
    let shard = |n| write(folder.path(), &format!("{n:02}"), vec![record(0, 300_000); 4]);
    let last = Vec::from_iter((0..20).map(shard)).remove(19);
    let files = Dataset::list_files(folder.path()).with_pool(Pool::new(1));
    let mut records = files.flat_map(Dataset::tfrecord).iter();
    records.next().unwrap().unwrap();
    fault(&last);
    let (good, errors): (Vec<_>, Vec<_>) = records.partition(Result::is_ok);
    let errors: Vec<_> = errors.into_iter().filter_map(Result::err).collect();
    assert!(errors.iter().all(|error| error.file() == last.to_str()));
    (1 + good.len(), errors)
}

#[test]
fn a_file_that_is_deleted_or_cut_between_records_before_its_turn_is_an_error() {
    let (count, errors) = with_late_fault(|path| std::fs::remove_file(path).unwrap());
    assert_eq!((count, errors.len(), errors[0].kind()), (76, 1, ErrorKind::Io));
    let (count, errors) = with_late_fault(|path| edit(path, |all| all.truncate(all.len() / 2)));
    assert_eq!((count, errors.len(), errors[0].kind()), (78, 1, ErrorKind::Truncated));
}

#[test]
fn a_file_that_is_deleted_while_it_is_open_is_read_to_its_end() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(folder.path(), "file", (0..400).map(|n| record(n, 50_000)));
    let mut records = Dataset::tfrecord(&path).iter();
    records.next().unwrap().unwrap();
    std::fs::remove_file(path).unwrap();
    assert_eq!(records.map(Result::unwrap).count(), 399);
}

#[derive(Debug, PartialEq, Eq)]
struct Touchy(i64);

fn touch(n: i64) -> i64 {
    assert_ne!(n, 5, "five");
    n
}

impl Clone for Touchy {
    fn clone(&self) -> Self {
        Self(touch(self.0))
    }
}

impl std::hash::Hash for Touchy {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_i64(touch(self.0));
    }
}

#[test]
fn a_panic_anywhere_in_a_users_code_comes_after_what_was_good() {
    let numbers = || Dataset::range(0..10);
    let lengths = Buckets::new([], [1]);
    let vectors = numbers().map(|n| Dense::from_iter([n]));
    let costing_one = [
        Dataset::from_iter((0..10).map(Touchy)).map(|touchy| touchy.0),
        numbers().unique_by(|&n| Touchy(n)),
        numbers().map_seeded(1, |n, _| touch(n)),
        numbers().try_map_limited(1, |n| Ok::<_, Error>(touch(n))),
        numbers().inspect(|&n| _ = touch(n)),
        numbers().transform("touch", |n, _| Ok(touch(n))),
        numbers().flat_map(|n| Dataset::from_tensors(touch(n))),
        numbers().group_by_window(1, |&n| Ok(touch(n))).map(|(key, _)| key),
        vectors
            .bucket_by_sequence_length(lengths, |n| Ok(usize::from(touch(n[0]) >= 0)))
            .map(|n| n[0]),
    ];
    let perhaps_ending = [
        Dataset::from_generator(|| (0..10).map(touch)),
        Dataset::from_stream(futures_util::stream::iter(0..10).map(touch)),
        numbers().scan(0, |_, n| touch(n)),
        numbers().take_while(|&n| touch(n) >= 0),
    ];
    let cases = costing_one.into_iter().map(|dataset| (dataset, true));
    for (dataset, goes_on) in cases.chain(perhaps_ending.map(|dataset| (dataset, false))) {
        let found: Vec<_> = dataset.iter().collect();
        assert_eq!(found[5].as_ref().unwrap_err().kind(), ErrorKind::Panic, "{dataset:?}");
        let good: Vec<_> = found.into_iter().flatten().collect();
        assert!(
            good == [0, 1, 2, 3, 4, 6, 7, 8, 9] || !goes_on && good == [0, 1, 2, 3, 4],
            "{dataset:?}"
        );
    }
}

#[test]
fn workers_that_die_before_their_first_errand_end_the_pass() {
    let hire = |errands| {
        _ = std::thread::spawn(move || drop::<feedrace_pipeline::Errands<i64, i64>>(errands))
    };
    let doomed = Dataset::range(0..10).offload("doomed", 2, Duration::from_millis(1), hire);
    assert_eq!(only_error(&doomed).kind(), ErrorKind::Panic);
}

#[tokio::test]
async fn a_stream_or_its_next_may_be_dropped_after_any_number_of_polls() {
    let folder = tempfile::tempdir().unwrap();
    for (n, name) in (0..).zip(NAMES) {
        write(folder.path(), name, (0..100).map(|id| record(100 * n + id, 3000)));
    }
    let alive = Arc::new(());
    let held = alive.clone();
    let records = Dataset::list_files(folder.path()).interleave(2, Dataset::tfrecord);
    let batches = records.shuffle(50, 1).epoch(0).parse(spec()).batch(7).prefetch(2);
    let dataset = batches.map_async(3, async |batch| Ok::<_, Error>(ids(batch)));
    let dataset = dataset.map(move |ids| (ids, held.clone()));
    let expected: Vec<_> = all(&dataset).into_iter().map(|(ids, _)| ids).collect();
    assert_eq!(sorted(expected.concat()), Vec::from_iter(0..300));
    for polls in 0..200 {
        let (mut stream, mut found) = (dataset.stream(), Vec::new());
        for _ in 0..polls {
            found.extend(stream.next().now_or_never().flatten().map(|batch| batch.unwrap().0));
            tokio::task::yield_now().await;
        }
        let saved = stream.checkpoint().unwrap();
        drop(stream);
        let rest = dataset.resume(&saved).unwrap().map_ok(|(ids, _)| ids);
        found.extend(rest.try_collect::<Vec<_>>().await.unwrap());
        assert_eq!(found, expected, "after {polls} polls");
    }
    drop(dataset);
    let freed = async {
        while Arc::strong_count(&alive) > 1 {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(600), freed).await.expect("all elements are freed");
}

#[test]
fn a_limit_on_workers_holds_when_quick_elements_turn_slow() {
    let calls = Arc::new([AtomicUsize::new(0), AtomicUsize::new(0)]);
    let counts = calls.clone();
    let call = move |n| {
        let [running, most] = &*counts;
        most.fetch_max(running.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(Duration::from_micros(if n % 3000 > 2950 { 1500 } else { 0 }));
        Ok::<_, Error>(running.fetch_sub(1, SeqCst))
    };
    let limited = Dataset::range(0..9000).try_map_limited(2, call).with_pool(Pool::new(8));
    assert_eq!(all(&limited).len(), 9000);
    assert!(calls[1].load(SeqCst) <= 2);
}

#[test]
fn an_endless_list_of_files_ends_on_a_rank_that_gets_nothing() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "only", [record(1, 0)]);
    let files = Dataset::list_files(folder.path()).repeat(None).shuffle(10, 1);
    let records = files.interleave(3, Dataset::tfrecord);
    let counts = (0..4).map(|rank| all(&records.clone().for_rank(rank, 4).take(5000)).len());
    let counts = sorted(counts.collect());
    assert_eq!((counts[0], counts[3]), (0, 5000));
}

#[test]
fn an_endless_input_is_not_kept_by_a_cache() {
    let alive = Arc::new(());
    let held = alive.clone();
    let endless = Dataset::range(0..200).filter(|_| true).repeat(None).map(move |_| held.clone());
    let mut elements = endless.cache().iter();
    assert_eq!(elements.by_ref().take(2_000_000).count(), 2_000_000);
    assert!(Arc::strong_count(&alive) < 1_000_000);
}

#[test]
fn a_checkpoint_can_be_read_back_or_is_refused() {
    let parts = (0..200).map(|n| Dataset::range(2 * n..2 * n + 2));
    let chain = parts.reduce(Dataset::concatenate).unwrap();
    let mut numbers = chain.iter();
    numbers.nth(2);
    let saved = serde_json::to_string(&numbers.checkpoint().unwrap()).unwrap();
    let resumed = chain.resume_iter(&serde_json::from_str(&saved).unwrap()).unwrap();
    assert!(resumed.map(Result::unwrap).eq(3..400));

    let mut nested = Dataset::range(0..9);
    let refusals = (0..45).filter(|_| {
        nested = nested.clone().repeat(2);
        let mut numbers = nested.iter();
        numbers.next();
        let saved = numbers.checkpoint().map(|saved| serde_json::to_string(&saved).unwrap());
        saved.map(|saved| serde_json::from_str::<Checkpoint>(&saved).unwrap()).is_err()
    });
    assert!((1..10).contains(&refusals.count()));
}

#[test]
fn what_cannot_be_written_is_refused_before_the_first_record() {
    let folder = tempfile::tempdir().unwrap();
    for path in [folder.path(), Path::new("https://me:SECRET@127.0.0.1:1/file")] {
        let error = WriteOptions::new().overwrite(true).create(path).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument, "{error}");
    }
}

#[test]
fn a_question_mark_in_a_password_hides_no_less() {
    let shown = format!("{:?}", feedrace::Files::from("https://me:SEC?RET@host/f?sig=SECRET"));
    assert_eq!(shown, r#"["https://host/f"]"#);
}
