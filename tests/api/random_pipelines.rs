//! One property test for all stages: nothing but the pipeline decides its output.

use std::mem::take;
use std::task::{Context, Poll, ready};

use feedrace::prelude::*;
use feedrace::stage::{Cursor, Input, Pass, Plan, Polled, Position};
use feedrace::{Buckets, Csv, Packing, Padding, Windowing};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::resume::assert_resumes_everywhere;
use crate::support::{misfit, outcomes, record, seeded, spec};

/// Keeps a pipeline that multiplies its elements short enough to resume everywhere.
const MOST_ELEMENTS: u64 = 150;

#[derive(Clone, Debug)]
enum Source {
    Collection(i64),
    Range(i64),
    Counter(u64),
    Random(u64),
    Permutation(u64),
    Generator(i64),
    Slices(i64),
}

#[derive(Clone, Debug)]
enum Op {
    Fail(i64),
    Filter(i64),
    Async,
    Seeded,
    Carry,
    Scan,
    Take(u64),
    TakeWhile(i64),
    Skip(u64),
    Shard(u64, u64),
    Enumerate,
    Unique,
    Resample,
    IgnoreErrors(Option<u64>),
    Repeat(u64),
    RepeatForEver(u64),
    Shuffle(usize),
    Prefetch(usize),
    Even(usize),
    Cache,
    Window(Windowing),
    Group(i64, usize),
    Bucket(usize),
    Pack(usize),
    Pad(Batching),
    Ragged(Batching),
    Sparse(Batching),
    Unbatch,
    Rebatch(usize),
    Csv(Batching),
    Batch(Batching),
    ParseBatch { batching: Batching, ignores: bool, is_fused: bool },
    Interleave(usize, usize, Vec<Op>),
    Zip(Pipeline),
    Concatenate(Pipeline),
    Choose(Pipeline, WhenEmpty),
    Sample(Pipeline, WhenEmpty),
}

type Pipeline = (Source, Vec<Op>);

fn source() -> impl Strategy<Value = Source> {
    (0..7, 0..25_u64).prop_map(|(kind, len)| match kind {
        0 => Source::Collection(len as i64),
        1 => Source::Range(len as i64),
        2 => Source::Counter(len),
        3 => Source::Random(len),
        4 => Source::Permutation(len),
        5 => Source::Slices(len as i64),
        _ => Source::Generator(len as i64),
    })
}

fn batching() -> impl Strategy<Value = Batching> + Clone {
    (1..5_usize, 0..4).prop_map(|(size, option)| match option {
        0 => Batching::of(size).drop_remainder(),
        1 => Batching::of(size).stop_at_error(),
        _ => Batching::of(size),
    })
}

fn simple_op() -> BoxedStrategy<Op> {
    let plain = [
        Op::Async,
        Op::Seeded,
        Op::Carry,
        Op::Scan,
        Op::Enumerate,
        Op::Unique,
        Op::Resample,
        Op::Cache,
        Op::Unbatch,
    ];
    prop_oneof![
        9 => prop::sample::select(plain.to_vec()),
        3 => (2..9_i64).prop_map(Op::Fail),
        1 => (2..5_i64).prop_map(Op::Filter),
        1 => (0..30_u64).prop_map(Op::Take),
        1 => (5..30_i64).prop_map(Op::TakeWhile),
        1 => (0..6_u64).prop_map(Op::Skip),
        1 => (2..4_u64, 0..2_u64).prop_map(|(shards, index)| Op::Shard(shards, index)),
        2 => prop::option::of(0..5_u64).prop_map(Op::IgnoreErrors),
        1 => (0..3_u64).prop_map(Op::Repeat),
        1 => (0..30_u64).prop_map(Op::RepeatForEver),
        1 => (1..12_usize).prop_map(Op::Shuffle),
        1 => (0..3_usize).prop_map(Op::Prefetch),
        1 => (0..20_usize).prop_map(Op::Even),
        1 => (1..4_usize, 1..5_usize, 1..3_usize)
            .prop_map(|(size, shift, stride)| Op::Window(Windowing::of(size).shift(shift).stride(stride))),
        1 => (1..6_i64, 1..4_usize).prop_map(|(keys, size)| Op::Group(keys, size)),
        3 => (0..3_usize, 1..4_usize).prop_map(|(kind, size)| [Op::Bucket, Op::Pack, Op::Rebatch][kind](size)),
        4 => (0..5_usize, batching())
            .prop_map(|(kind, batching)| [Op::Batch, Op::Pad, Op::Ragged, Op::Sparse, Op::Csv][kind](batching)),
        2 => (batching(), any::<(bool, bool)>())
            .prop_map(|(batching, (ignores, is_fused))| Op::ParseBatch { batching, ignores, is_fused }),
    ]
    .boxed()
}

fn op() -> impl Strategy<Value = Op> {
    let other = || (source(), vec(simple_op(), 0..3));
    let when_empty = || prop::sample::select(vec![WhenEmpty::Stop, WhenEmpty::Drain]);
    prop_oneof![
        16 => simple_op(),
        2 => (1..4_usize, 1..3_usize, vec(simple_op(), 0..3))
            .prop_map(|(width, block, ops)| Op::Interleave(width, block, ops)),
        1 => other().prop_map(Op::Zip),
        1 => other().prop_map(Op::Concatenate),
        1 => (other(), when_empty()).prop_map(|(other, when)| Op::Choose(other, when)),
        1 => (other(), when_empty()).prop_map(|(other, when)| Op::Sample(other, when)),
    ]
}

fn digest(numbers: &[i64]) -> i64 {
    numbers.iter().fold(1, |sum, n| (3 * sum + n) % 1009)
}

fn sum(tensor: Dense<i64>) -> i64 {
    digest(tensor.as_slice())
}

/// `chunk_len` cuts the chunks after every stage.
fn build((source, ops): &Pipeline, chunk_len: usize) -> Dataset<i64> {
    let source = match *source {
        Source::Collection(len) => Dataset::from_iter(0..len),
        Source::Range(len) => Dataset::range(0..len),
        Source::Counter(len) => Dataset::counter(0, 2).take(len),
        Source::Random(len) => Dataset::random(1).map(|bits| bits % 50).take(len),
        Source::Permutation(len) => Dataset::permutation(len, 1),
        Source::Slices(len) => Dataset::from_tensor_slices(Dense::from_iter(0..len)).map(sum),
        Source::Generator(len) => Dataset::from_generator(move || 0..len),
    };
    apply_all(source, ops, chunk_len)
}

fn apply_all(dataset: Dataset<i64>, ops: &[Op], chunk_len: usize) -> Dataset<i64> {
    let cut = |dataset: Dataset<i64>| match chunk_len {
        usize::MAX => dataset,
        _ => dataset.then("cut", |input| Cut(input, chunk_len)),
    };
    ops.iter().fold(cut(dataset), |dataset, op| cut(apply(dataset, op.clone(), chunk_len)))
}

fn apply(dataset: Dataset<i64>, op: Op, chunk_len: usize) -> Dataset<i64> {
    let other = |other| build(&other, chunk_len);
    let rows = |dataset: Dataset<i64>| dataset.map(|n| Dense::from_iter(n..n + n % 5));
    match op {
        Op::Fail(k) => {
            dataset.try_map(move |n| if n % k == 1 { Err(format!("{n}")) } else { Ok(n) })
        }
        Op::Filter(k) => dataset.filter(move |n| n % k != 0),
        Op::Async => dataset.map_async(3, async |n| Ok::<_, Error>(n + 1)),
        Op::Seeded => dataset.map_seeded(1, |n, random| n + random.below(9) as i64),
        Op::Carry => dataset.transform_with(Variable::growing([]), "digest", move |seen, n, _| {
            seen.append(n).map(|()| digest(seen.read().as_slice()))
        }),
        Op::Scan => dataset.scan(0, |last, n| digest(&[std::mem::replace(last, n), n])),
        Op::Take(count) => dataset.take(count),
        Op::TakeWhile(k) => dataset.take_while(move |n| n % k != k - 1),
        Op::Skip(count) => dataset.skip(count),
        Op::Shard(shards, index) => dataset.shard(shards, index),
        Op::Enumerate => dataset.enumerate(3).map(|pair| digest(&<[_; 2]>::from(pair))),
        Op::Unique => dataset.unique_by(|n| n % 13),
        Op::Resample => {
            dataset.rejection_resample(|n| usize::from(n % 3 == 0), &[0.5, 0.5], None, 1)
        }
        Op::IgnoreErrors(budget) => dataset.ignore_errors(budget),
        Op::Repeat(count) => dataset.repeat(count),
        Op::RepeatForEver(count) => dataset.repeat(None).take(count),
        Op::Shuffle(size) => dataset.shuffle(size, 3),
        Op::Prefetch(size) => dataset.prefetch(size),
        Op::Even(steps) => dataset.even(steps),
        Op::Cache => dataset.cache(),
        Op::Window(windowing) => dataset.window(windowing).map(|window| digest(&window)),
        Op::Group(keys, size) => {
            dataset.group_by_window(size, move |n| Ok(n % keys)).map(|(_, group)| digest(&group))
        }
        Op::Bucket(size) => rows(dataset)
            .bucket_by_sequence_length(Buckets::new([2], [size, 2]), |row| Ok(row.len()))
            .map(sum),
        Op::Pack(open_rows) => rows(dataset)
            .pack(Packing::of("x", 5).open_rows(open_rows))
            .try_map(|mut row| row.take("x")?.into_dense().map(sum)),
        Op::Pad(batching) => rows(dataset).padded_batch(batching, Padding::new()).map(sum),
        Op::Ragged(batching) => {
            rows(dataset).ragged_batch(batching).map(|batch| digest(batch.values()))
        }
        Op::Sparse(batching) => {
            rows(dataset).sparse_batch(batching, shape![_]).map(|batch| digest(batch.values()))
        }
        Op::Unbatch => rows(dataset).unbatch().map(sum),
        Op::Rebatch(size) => rows(dataset).rebatch([size, 3]).map(sum),
        Op::Csv(batching) => {
            let lines =
                dataset.map(|n| if n % 7 == 3 { "x".into() } else { Bytes::from(n.to_string()) });
            let batches = lines.decode_csv(Csv::new().column::<i64>("n")).batch(batching);
            batches.try_map(|mut batch| batch.take("n")?.into_dense().map(sum))
        }
        Op::Batch(batching) => dataset.batch(batching).map(sum),
        Op::ParseBatch { batching, ignores, is_fused } => {
            let parsed =
                dataset.map(|n| if n % 7 == 3 { misfit() } else { record(n, 0) }).parse(spec());
            let parsed = if is_fused { parsed } else { parsed.prefetch(Auto) };
            let parsed = if ignores { parsed.ignore_errors(9) } else { parsed };
            parsed.batch(batching).map(|batch| digest(batch.dense("id").unwrap().as_slice()))
        }
        Op::Interleave(width, block, ops) => dataset.interleave_blocks(width, block, move |n| {
            apply_all(Dataset::range(10 * n..10 * n + n % 4), &ops, chunk_len)
        }),
        Op::Zip(right) => dataset.zip(other(right)).map(|pair| digest(&<[_; 2]>::from(pair))),
        Op::Concatenate(second) => dataset.concatenate(other(second)),
        Op::Choose(input, when) => {
            let inputs = [other(input), Dataset::range(100..109)];
            Dataset::choose_from_datasets(inputs, dataset.map(|n| n % 5 / 2), when)
        }
        Op::Sample(input, when) => {
            Dataset::sample_from_datasets([(dataset, 2.0), (other(input), 1.0)], 1, when)
        }
    }
}

/// Gives its input in chunks of at most this many.
struct Cut(Dataset<i64>, usize);

struct Cutting(Input<i64>, usize);

impl Plan<i64> for Cut {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<i64>>> {
        Ok(Box::new(Cutting(self.0.open(pass, take(start)), self.1)))
    }
}

impl Cursor<i64> for Cutting {
    fn poll_chunk(&mut self, cx: &mut Context<'_>, want: usize) -> Polled<i64> {
        let (has_more, start) = (ready!(self.0.poll_ready(cx, want))?, self.0.position());
        Poll::Ready(Ok(has_more.then(|| self.0.take(self.1).starting_at(start))))
    }
}

/// The elements of a pass, and its report.
fn read(dataset: Dataset<i64>, threads: usize) -> (Vec<Result<i64, String>>, String) {
    let mut elements = dataset.with_pool(Pool::new(threads)).iter();
    (outcomes(&mut elements), elements.report().to_string())
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn threads_chunks_and_resuming_change_nothing(
        pipeline in (source(), vec(op(), 1..6)),
        chunk_len in prop_oneof![1..4_usize, Just(usize::MAX)],
        rank in prop::option::weighted(0.2, 0..3_usize),
    ) {
        let dataset = |chunk_len| {
            let dataset = build(&pipeline, chunk_len);
            rank.into_iter().fold(dataset, |dataset, rank| dataset.for_rank(rank, 3))
        };
        // A stage of one's own stops the division among ranks, and so changes the shares.
        let whole = if rank.is_some() { chunk_len } else { usize::MAX };
        let expected = read(dataset(whole).take(MOST_ELEMENTS), 2);
        for threads in [1, 2, 8] {
            prop_assert_eq!(&read(dataset(chunk_len).take(MOST_ELEMENTS), threads), &expected);
        }
        assert_resumes_everywhere(|| dataset(chunk_len).take(MOST_ELEMENTS));

        // A claim holds unless elements fail, or `even` has none at all to repeat.
        let may_differ = ["Fail", "Parse", "Csv", "Choose", "Even"].iter().any(|op| format!("{pipeline:?}").contains(op));
        if let Some(len) = dataset(whole).cardinality().finite().filter(|_| !may_differ) {
            prop_assert_eq!(expected.0.len() as u64, len.min(MOST_ELEMENTS));
        }
    }

    #[test]
    fn fusing_parse_and_batch_changes_neither_results_nor_checkpoints(
        (len, before) in (0..400_i64, vec(op(), 0..3)),
        (batching, ignores, taken) in (batching(), any::<bool>(), 0..9_usize),
    ) {
        let [fused, apart] = [true, false].map(|is_fused| {
            let ops = [before.clone(), vec![Op::ParseBatch { batching, ignores, is_fused }]].concat();
            build(&(Source::Collection(len), ops), usize::MAX).epoch(0)
        });
        let expected = read(apart.clone(), 2);
        prop_assert_eq!(&read(fused.clone(), 2), &expected);
        for (saving, resuming) in [(&fused, &apart), (&apart, &fused)] {
            let mut first = saving.iter();
            let head = outcomes(first.by_ref().take(taken.min(expected.0.len().saturating_sub(1))));
            let rest = outcomes(resuming.resume_iter(&first.checkpoint().unwrap()).unwrap());
            prop_assert_eq!(&[head, rest].concat(), &expected.0);
        }
    }
}
