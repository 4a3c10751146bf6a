//! Times each stage, behind a source that costs next to nothing.
//!
//! `stages FOLDER [WORD...]` prints the seconds an input element of each stage whose name has one
//! of the words. `compare_stages.py` has each one's twin in tf.data, and writes the folder's files.

use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use feedrace::prelude::*;
use feedrace::{BoxError, Buckets, Csv, Packing, Padding, Windowing};

const SEQUENCES: i64 = 5000;
const LONG_ENOUGH: Duration = Duration::from_millis(100);

/// Reads a pipeline over about this many elements, and gives how many there were.
type Run<'a> = Box<dyn Fn(i64) -> Result<i64> + 'a>;

fn drained<'a, T: Send + 'static>(build: impl Fn(Dataset<i64>, i64) -> Dataset<T> + 'a) -> Run<'a> {
    Box::new(move |len| {
        build(Dataset::range(0..len), len).reduce(len, |len, element| (black_box(element), len).1)
    })
}

fn rows(count: usize) -> Dense<i64> {
    Dense::zeros([count, 16]).expect("the shape is small")
}

fn batches(rows_in_all: i64) -> Dataset<Dense<i64>> {
    Dataset::from_tensors(rows(250)).repeat(rows_in_all as u64 / 250)
}

fn sequences() -> Dataset<Dense<i64>> {
    Dataset::range(0..SEQUENCES).map(|n| Dense::from_iter(0..=n * 7 % 64)).cache()
}

fn rounds(sequences: Dataset<Dense<i64>>, len: i64) -> Dataset<Dense<i64>> {
    sequences.repeat((len / SEQUENCES) as u64)
}

fn stages(folder: &Path) -> Vec<(&'static str, Run<'_>)> {
    let inner = |n: i64| Dataset::range(n..n + 100);
    let hundreds = |len: i64| Dataset::range(0..len / 100);
    let halves = |len: i64| [Dataset::range(0..len / 2), Dataset::range(0..len / 2)];
    let lines =
        move |_| Dataset::text_lines(folder.join("lines.csv")).reduce(0, |count, _| count + 1);
    vec![
        (
            "range.map.filter.batch",
            drained(|numbers, _| numbers.map(|n| 3 * n).filter(|n| n % 2 == 0).batch(1024)),
        ),
        ("range", drained(|numbers, _| numbers)),
        ("counter", drained(|_, len| Dataset::counter(0, 1).take(len as u64))),
        ("random", drained(|_, len| Dataset::random(1).take(len as u64))),
        ("from_generator", drained(|_, len| Dataset::from_generator(move || 0..len))),
        ("from_tensors.repeat", drained(|_, len| Dataset::from_tensors(1).repeat(len as u64))),
        ("text_lines", Box::new(lines)),
        ("map", drained(|numbers, _| numbers.map(|n| n + 1))),
        ("map_seeded", drained(|numbers, _| numbers.map_seeded(1, |_, random| random.uniform()))),
        ("filter", drained(|numbers, _| numbers.filter(|n| n % 2 == 0))),
        ("take_while", drained(|numbers, _| numbers.take_while(|&n| n >= 0))),
        ("take", drained(|numbers, len| numbers.take(len as u64))),
        ("skip", drained(|numbers, len| numbers.skip(len as u64 / 2))),
        ("shard", drained(|numbers, _| numbers.shard(4, 1))),
        ("repeat", drained(|_, len| Dataset::range(0..100).repeat(len as u64 / 100))),
        ("shuffle", drained(|numbers, _| numbers.shuffle(10_000, 1))),
        ("permutation", drained(|_, len| Dataset::permutation(len as u64, 1))),
        ("prefetch", drained(|numbers, _| numbers.prefetch(1000))),
        ("enumerate", drained(|numbers, _| numbers.enumerate(0))),
        ("zip", drained(|numbers, _| numbers.clone().zip(numbers))),
        (
            "concatenate",
            drained(|_, len| Dataset::range(0..len / 2).concatenate(Dataset::range(0..len / 2))),
        ),
        ("flat_map", drained(move |_, len| hundreds(len).flat_map(inner))),
        (
            "flat_map of two",
            drained(|_, len| Dataset::range(0..len / 2).flat_map(|n| Dataset::range(n..n + 2))),
        ),
        ("interleave", drained(move |_, len| hundreds(len).interleave(8, inner))),
        ("scan", drained(|numbers, _| numbers.scan(0, |sum, n| (*sum ^= n, *sum).1))),
        ("unique", drained(|numbers, _| numbers.map(|n| n % 1000).unique())),
        ("ignore_errors", drained(|numbers, _| numbers.ignore_errors(None))),
        (
            "choose_from_datasets",
            drained(move |_, len| {
                Dataset::choose_from_datasets(
                    halves(len),
                    Dataset::range(0..len).map(|n| n % 2),
                    WhenEmpty::Stop,
                )
            }),
        ),
        (
            "sample_from_datasets",
            drained(move |_, len| {
                Dataset::sample_from_datasets(
                    halves(len).map(|half| (half, 0.5)),
                    1,
                    WhenEmpty::Drain,
                )
            }),
        ),
        (
            "rejection_resample",
            drained(|numbers, _| {
                numbers.rejection_resample(|n| usize::from(n % 4 == 0), &[0.5, 0.5], None, 1)
            }),
        ),
        ("batch", drained(|numbers, _| numbers.batch(256))),
        ("window", drained(|numbers, _| numbers.window(Windowing::of(4).shift(1)))),
        ("group_by_window", drained(|numbers, _| numbers.group_by_window(64, |n| Ok(n % 8)))),
        (
            "from_tensor_slices",
            drained(|_, len| Dataset::from_tensor_slices(rows(1000)).repeat(len as u64 / 1000)),
        ),
        ("unbatch", drained(|_, len| batches(len).unbatch())),
        ("rebatch", drained(|_, len| batches(len).rebatch(64))),
        ("cache", drained(|_, len| rounds(sequences(), len))),
        (
            "padded_batch",
            drained(|_, len| rounds(sequences(), len).padded_batch(64, Padding::new())),
        ),
        ("ragged_batch", drained(|_, len| rounds(sequences(), len).ragged_batch(64))),
        ("sparse_batch", drained(|_, len| rounds(sequences(), len).sparse_batch(64, shape![_]))),
        (
            "bucket_by_sequence_length",
            drained(|_, len| {
                let buckets = Buckets::new([16, 32, 48], [64; 4]);
                rounds(sequences(), len)
                    .bucket_by_sequence_length(buckets, |tokens| Ok(tokens.len()))
            }),
        ),
        ("pack", drained(|_, len| rounds(sequences(), len).pack(Packing::of("tokens", 512)))),
        (
            "cache_on_disk",
            drained(move |_, len| rounds(sequences().cache_on_disk(folder.join("cache")), len)),
        ),
        (
            "save and load",
            Box::new(move |len| {
                let saved = tempfile::tempdir_in(folder)?;
                rounds(sequences(), len).save(saved.path().join("saved"))?;
                Dataset::<Dense<i64>>::load(saved.path().join("saved"))?
                    .reduce(0, |count, _| count + 1)
            }),
        ),
        (
            "decode_csv",
            Box::new(move |_| {
                let columns =
                    Csv::new().column::<i64>("id").column::<f32>("share").column::<Bytes>("word");
                let batches =
                    Dataset::text_lines(folder.join("lines.csv")).decode_csv(columns).batch(256);
                batches.reduce(0, |count, batch| count + batch.batch_size().unwrap_or(0) as i64)
            }),
        ),
    ]
}

/// The median of three runs, each long enough to time.
fn seconds_each(run: &Run<'_>) -> Result<f64> {
    let time = |len| {
        let began = Instant::now();
        run(len).map(|count| (began.elapsed(), count))
    };
    let mut len = 10_000;
    while let (elapsed, count) = time(len)?
        && elapsed < LONG_ENOUGH
        && count == len
    {
        len *= 3;
    }
    let each = |_| time(len).map(|(elapsed, count)| elapsed.as_secs_f64() / count as f64);
    let mut runs = (0..3).map(each).collect::<Result<Vec<_>>>()?;
    runs.sort_by(f64::total_cmp);
    Ok(runs[1])
}

fn main() -> Result<(), BoxError> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (folder, words) = arguments.split_first().ok_or("usage: stages FOLDER [WORD...]")?;
    let mut report = serde_json::Map::new();
    for (name, run) in stages(folder.as_ref()) {
        if words.is_empty() || words.iter().any(|word| name.contains(word)) {
            report.insert(name.into(), seconds_each(&run)?.into());
        }
    }
    println!("{}", serde_json::json!(report));
    Ok(())
}
