//! Threads, runtimes, panics and cancellation. Waits here end on events, never on a time.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier, mpsc};
use std::time::Duration;

use feedrace::prelude::*;
use futures_util::{FutureExt, stream};
use tokio::io::AsyncWriteExt;

use crate::support::{all, ids, misfit, only_error, record, spec, write};

#[test]
fn a_panic_in_any_closure_is_an_error_in_its_place() {
    fn checked(n: i64) -> i64 {
        assert!(n != 2, "not {n}");
        n
    }
    let range = || Dataset::range(0..4);
    let datasets = [
        range().map(checked),
        range().filter(|&n| checked(n) >= 0),
        range().map_async(2, async |n| Ok::<_, Error>(checked(n))),
        range().flat_map(|n| Dataset::from_iter([checked(n)])),
    ];
    for dataset in datasets {
        assert_eq!(
            dataset.iter().map(Result::ok).collect::<Vec<_>>(),
            [Some(0), Some(1), None, Some(3)]
        );
        let error = only_error(&dataset);
        assert_eq!((error.kind(), error.message()), (ErrorKind::Panic, "panicked: not 2"));
    }
    let cut_short = Dataset::from_stream(stream::iter(0..4).map(checked));
    assert_eq!(cut_short.iter().map(Result::ok).collect::<Vec<_>>(), [Some(0), Some(1), None]);
}

#[test]
fn map_runs_on_every_thread_at_once() {
    let barrier = Barrier::new(4);
    let met = Dataset::range(0..4).map(move |_| barrier.wait().is_leader()).with_pool(Pool::new(4));
    assert_eq!(all(&met).into_iter().filter(|&is_leader| is_leader).count(), 1);
}

#[test]
fn one_worker_sees_elements_in_order() {
    let next = AtomicUsize::new(0);
    let arrival = move |n| Ok::<_, Error>(n == next.fetch_add(1, Relaxed) as i64);
    let in_order = Dataset::range(0..100_000).try_map_limited(1, arrival).with_pool(Pool::new(4));
    assert!(all(&in_order).into_iter().all(|is_in_order| is_in_order));
}

#[test]
fn order_holds_when_cheap_elements_turn_slow() {
    let uneven = |n| {
        if (3000..3040).contains(&n) {
            std::thread::sleep(Duration::from_millis(1));
        }
        n
    };
    assert!(
        all(&Dataset::range(0..9000).map(uneven).filter(move |&n| uneven(n) >= 0))
            .into_iter()
            .eq(0..9000)
    );
}

#[test]
fn take_keeps_earlier_stages_from_running_ahead() {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    let counted = Dataset::range(0..1_000_000).map(move |_| counter.fetch_add(1, Relaxed) as u64);
    assert_eq!(all(&counted.prefetch(Auto).batch(5).take(3)).len(), 3);
    assert_eq!(calls.load(Relaxed), 15);
}

#[test]
fn prefetch_works_while_the_consumer_does_not_poll() {
    let (sender, made) = mpsc::channel();
    let mut elements = Dataset::range(0..100).map(move |n| sender.send(n)).prefetch(50).iter();
    elements.next();
    assert!(made.iter().any(|n| n == 50));
}

#[test]
fn dropping_a_stream_stops_work_that_would_never_end() {
    let endless: [fn(Dataset<i64>) -> Dataset<i64>; 4] = [
        |numbers| numbers.filter(|_| false),
        |numbers| numbers.skip(u64::MAX),
        |numbers| numbers.flat_map(|_| Dataset::range(0..0)),
        |numbers| numbers.map_async(2, |_| std::future::pending::<Result<i64>>()),
    ];
    for make_endless in endless {
        let (sender, started) = mpsc::sync_channel(1);
        let numbers = Dataset::range(0..i64::MAX).map(move |n| (n, sender.try_send(())).0);
        let mut stream = make_endless(numbers).with_pool(Pool::new(1)).stream();
        assert!(stream.next().now_or_never().is_none());
        started.recv().unwrap();
        drop(stream);
        // This ends once the closure, and with it the sender, has been dropped.
        started.iter().for_each(drop);
    }
}

#[test]
fn a_closure_may_read_another_dataset_on_the_same_pool() {
    let pool = Pool::new(1);
    let inner = pool.clone();
    let sum = move |n| {
        Dataset::range(0..n).map(|m| m).with_pool(inner.clone()).iter().sum::<Result<i64>>()
    };
    assert_eq!(all(&Dataset::range(0..5).try_map(sum).with_pool(pool)), [0, 0, 1, 3, 6]);
}

#[test]
fn a_closure_may_load_a_dataset_under_a_lock() {
    let size = std::sync::LazyLock::new(|| Dataset::range(0..9).map(|n| n).iter().count() as i64);
    assert_eq!(all(&Dataset::range(0..4).map(move |n| n + *size)), [9, 10, 11, 12]);
}

#[test]
fn advancing_an_iterator_on_its_own_pool_is_an_error_and_no_deadlock() {
    let other = std::sync::Mutex::new(Dataset::range(0..9).iter());
    let dataset = Dataset::range(0..1).try_map(move |_| other.lock().unwrap().next().unwrap());
    assert!(only_error(&dataset).message().contains("its own pool"));
}

#[test]
fn a_silent_source_holds_back_neither_an_error_nor_a_full_batch() {
    let live = |records: Vec<Bytes>| {
        let stream = stream::iter(records).chain(stream::pending());
        Dataset::from_stream(stream).parse(spec()).batch(4).map(ids).iter().map(Result::ok)
    };
    assert_eq!(live(vec![record(0, 0), misfit()]).next(), Some(None));
    let records = (0..5).map(|n| if n == 1 { misfit() } else { record(n, 0) }).collect();
    assert!(live(records).take(2).eq([None, Some(vec![0, 2, 3, 4])]));
}

#[tokio::test(flavor = "current_thread")]
async fn async_closures_overlap_on_a_single_thread_and_keep_order() {
    let barrier = Arc::new(tokio::sync::Barrier::new(8));
    let meet = move |n| {
        let barrier = barrier.clone();
        async move { Ok::<_, Error>((n, barrier.wait().await).0) }
    };
    let dataset = Dataset::range(0..32).map_async(8, meet);
    let numbers: Vec<_> = dataset.stream().try_collect().await.unwrap();
    assert!(numbers.iter().copied().eq(0..32));
    assert_eq!(all(&dataset), numbers, "blocking inside the runtime must work too");
}

#[tokio::test]
async fn dropping_a_pending_next_loses_nothing() {
    let mut stream = Dataset::range(0..20_000).map(|n| n).batch_vec(3).stream();
    let mut seen = Vec::new();
    loop {
        match stream.next().now_or_never() {
            Some(Some(batch)) => seen.extend(batch.unwrap()),
            Some(None) => break,
            None => tokio::task::yield_now().await,
        }
    }
    assert!(seen.into_iter().eq(0..20_000));
}

#[tokio::test]
async fn a_slow_source_does_not_wait_for_a_chunk_to_fill() {
    let folder = tempfile::tempdir().unwrap();
    let frame = std::fs::read(write(folder.path(), "one", [record(1, 0)])).unwrap();
    let (mut writer, reader) = tokio::io::duplex(1 << 20);
    let mut records = Dataset::tfrecord_reader(reader, None).map(|record| record).stream();
    for _ in 0..3 {
        writer.write_all(&frame).await.unwrap();
        assert_eq!(records.try_next().await.unwrap(), Some(record(1, 0)));
    }
    drop(writer);
    assert!(records.next().await.is_none());
}

#[cfg(unix)]
#[test]
fn a_named_pipe_is_read_and_cannot_be_checkpointed() {
    let folder = tempfile::tempdir().unwrap();
    let pipe = folder.path().join("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let records: Vec<_> = (0..500).map(|n| record(n, 1000)).collect();
    let bytes = std::fs::read(write(folder.path(), "file.gz", records.clone())).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| std::fs::write(&pipe, bytes).unwrap());
        let mut read = Dataset::tfrecord(&pipe).iter();
        assert_eq!(read.by_ref().collect::<Result<Vec<_>>>().unwrap(), records);
        assert_eq!(read.checkpoint().unwrap_err().kind(), ErrorKind::Checkpoint);
    });
}

#[test]
fn records_that_are_held_do_not_pin_their_block() {
    let folder = tempfile::tempdir().unwrap();
    let records = Dataset::tfrecord(write(folder.path(), "file", (0..9).map(|n| record(n, 0))));
    assert!(!all(&records).iter().any(Bytes::is_unique));
    assert!(all(&records.clone().shuffle(4, 1)).iter().all(Bytes::is_unique));
    assert!(all(&records.filter(|_| true)).iter().all(Bytes::is_unique));
}
