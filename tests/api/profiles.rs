//! Profiles and tuning.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::sleep;
use std::time::Duration;

use feedrace::Profile;
use feedrace::prelude::*;

use crate::support::{record, spec, write};

const SLOW: Duration = Duration::from_millis(20);

fn profile_of<T: Send + 'static>(dataset: Dataset<T>, step: Duration) -> Profile {
    let mut elements = dataset.with_pool(Pool::new(2)).iter();
    elements.by_ref().for_each(|element| (element.unwrap(), sleep(step)).1);
    elements.profile()
}

#[test]
fn it_counts_the_elements_and_bytes_of_each_stage() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["a", "b"] {
        write(folder.path(), name, (0..50).map(|id| record(id, 1000)));
    }
    let records = Dataset::list_files(folder.path()).interleave(2, Dataset::tfrecord);
    let dataset = records.skip(10).parse(spec()).map(|features| features).batch(30);
    let profile = profile_of(dataset, Duration::ZERO);
    let rows: Vec<_> =
        profile.stages.iter().map(|row| (row.name.as_str(), row.depth, row.elements)).collect();
    let expected = [
        ("list_files", 0, 2),
        ("tfrecord", 1, 100),
        ("interleave", 0, 100),
        ("skip", 0, 90),
        ("parse", 0, 90),
        ("map", 0, 90),
        ("batch", 0, 3),
    ];
    assert_eq!(rows, expected);
    assert!((100_000..110_000).contains(&profile.stages[1].bytes));
    assert!(profile.to_string().contains("tfrecord"));
}

#[test]
fn it_names_a_planted_slow_stage() {
    type Stage = fn(Dataset<i64>) -> Dataset<i64>;
    let planted: [(Stage, &str); 5] = [
        (|numbers| numbers.map(|n| (sleep(SLOW), n).1), "map"),
        (|numbers| numbers.filter(|_| (sleep(SLOW), true).1), "filter"),
        (|numbers| numbers.scan(0, |_, n| (sleep(SLOW), n).1), "scan"),
        (|numbers| numbers.transform("slow", |n, _| Ok((sleep(SLOW), n).1)), "transform(\"slow\")"),
        (
            |numbers| {
                numbers
                    .map_async(1, async |n| Ok::<_, Error>((tokio::time::sleep(SLOW).await, n).1))
            },
            "map_async",
        ),
    ];
    for (plant, name) in planted {
        let dataset = plant(Dataset::range(0..20).map(|n| n + 1)).map(|n| n + 1).batch(2);
        let profile = profile_of(dataset, Duration::ZERO);
        assert_eq!(profile.bottleneck(), Some(2), "{profile}");
        assert!(
            profile.verdict().starts_with(&format!("The bottleneck is {name} (stage 3)")),
            "{profile}"
        );
    }
}

#[test]
fn it_names_a_slow_consumer() {
    let profile = profile_of(Dataset::range(0..50).map(|n| n + 1), SLOW);
    assert_eq!(profile.bottleneck(), None, "{profile}");
}

#[test]
fn stages_hold_no_more_than_the_memory_budget() {
    let (made, pool) = (Arc::new(AtomicUsize::new(0)), Pool::new(2).with_memory_budget(4 << 20));
    let counter = made.clone();
    let blobs =
        Dataset::counter(0, 1).map(move |_| (counter.fetch_add(1, SeqCst), vec![0_u8; 1 << 20]).1);
    let mut blobs = blobs.prefetch(1000).with_pool(pool).iter();
    for taken in 1..=20 {
        blobs.next();
        sleep(Duration::from_millis(2));
        assert!(made.load(SeqCst) - taken <= 16, "{made:?} made for {taken}");
    }
}

#[tokio::test]
async fn waiting_calls_grow_in_number_only_on_auto() {
    for (concurrency, grows) in [(Auto, true), (64.into(), false)] {
        let counts = Arc::new([AtomicUsize::new(0), AtomicUsize::new(0)]);
        let shared = counts.clone();
        let call = move |n| {
            let counts = shared.clone();
            async move {
                let [now, most] = &*counts;
                most.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
                tokio::time::sleep(SLOW).await;
                now.fetch_sub(1, SeqCst);
                Ok::<_, Error>(n)
            }
        };
        Dataset::range(0..1000).map_async(concurrency, call).stream().count().await;
        assert_eq!(counts[1].load(SeqCst) > 64, grows);
    }
}
