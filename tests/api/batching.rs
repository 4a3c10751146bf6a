//! Padding, cutting, grouping and packing.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use feedrace::Stacking;
use feedrace::prelude::*;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::resume::assert_resumes_everywhere;
use crate::support::{all, only_error, outcomes, record, seeded, spec, write};

/// Sequences of up to six tokens, among errors and notices.
fn sequences(count: i64) -> Dataset<Dense<i64>> {
    let fail = |k| move |n| if n % k == 5 { Err("bad") } else { Ok(n) };
    let numbers =
        Dataset::from_iter(0..count).try_map(fail(17)).ignore_errors(None).try_map(fail(11));
    numbers.map(|n| Dense::from_iter(10 * n..10 * n + n * n % 13 % 7))
}

fn first_error<T: Send + 'static>(dataset: Dataset<T>) -> Error {
    dataset.iter().find_map(Result::err).expect("there is an error")
}

#[test]
fn stages_that_hold_elements_resume_everywhere() {
    let length = |x: &Dense<i64>| Ok(x.len());
    let buckets = || Buckets::new([2, 4], [4, 3, 2]);
    for count in [0, 3, 90] {
        let input = || sequences(count).prefetch(3);
        assert_resumes_everywhere(|| input().unbatch());
        assert_resumes_everywhere(|| input().rebatch([1, 9, 4]));
        assert_resumes_everywhere(|| input().padded_batch(4, Padding::to([5])));
        assert_resumes_everywhere(|| input().sparse_batch(4, shape![_]));
        assert_resumes_everywhere(|| input().enumerate(0).ragged_batch(4));
        assert_resumes_everywhere(|| input().window(Windowing::of(3).shift(2).stride(2)));
        assert_resumes_everywhere(|| input().window(Windowing::of(2).shift(5).drop_remainder()));
        assert_resumes_everywhere(|| input().shuffle(9, 1).group_by_window(3, length));
        assert_resumes_everywhere(|| input().bucket_by_sequence_length(buckets(), length));
        assert_resumes_everywhere(|| {
            input().bucket_by_sequence_length(buckets().pad_to_boundary().drop_remainder(), length)
        });
        assert_resumes_everywhere(|| input().pack(Packing::of("x", 9).open_rows(3)).repeat(2));
        assert_resumes_everywhere(|| input().pack(Packing::of("x", 4).overlong(Overlong::Split)));
        assert_resumes_everywhere(|| Dataset::from_tensor_slices(Dense::from_iter(0..count)));
    }
}

#[test]
fn rare_keys_that_wait_for_long_do_not_lengthen_a_resume() {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    let key = move |n: &i64| {
        counter.fetch_add(1, Relaxed);
        Ok(if n % 150_000 == 7 { -1 } else { n % 5 })
    };
    let dataset = Dataset::range(0..610_000).group_by_window(64, key);
    let mut groups = dataset.iter();
    groups.nth(9300).unwrap().unwrap();
    let checkpoint = groups.checkpoint().unwrap();
    let rest = outcomes(groups);
    assert!(rest.contains(&Ok((-1, vec![7, 150_007, 300_007, 450_007, 600_007]))));
    assert!(serde_json::to_string(&checkpoint).unwrap().len() < 2000);

    calls.store(0, Relaxed);
    assert_eq!(outcomes(dataset.resume_iter(&checkpoint).unwrap()), rest);
    assert!(calls.load(Relaxed) < 100_000, "{calls:?}");
}

fn nested(n: i64) -> Features {
    let inner = Features::new()
        .with("ragged", Ragged::from_rows((0..n).map(|len| 0..len)))
        .with("sparse", Sparse::<f32>::new([n], [0.5], [5]).unwrap());
    let words = Dense::from_iter((0..n).map(|_| Bytes::from("w")));
    Features::new().with("id", Dense::scalar(n as u8)).with("words", words).with("inner", inner)
}

#[test]
fn unbatch_and_rebatch_undo_batching_in_every_layout() {
    let rows = Dataset::range(0..5).map(|n| (nested(n), n));
    let unbatched = rows.clone().ragged_batch(2).unbatch().map(|(row, _)| row);
    assert_eq!(all(&unbatched), (0..5).map(nested).collect::<Vec<_>>());
    assert_eq!(all(&unbatched.batch(3)), all(&Dataset::range(0..5).map(nested).ragged_batch(3)));
    assert_eq!(all(&rows.clone().ragged_batch(2).rebatch(3)), all(&rows.ragged_batch(3)));

    let unordered = Sparse::<i64>::new([1, 0, 0, 1], [8, 9], [2, 2]).unwrap();
    let rows = Dataset::from_tensor_slices(unordered).try_map(|row| row.to_dense(&0));
    assert_eq!(all(&rows), [Dense::vector([0, 9]), Dense::vector([8, 0])]);
}

#[test]
fn padding_reaches_nested_features_and_agrees_with_its_spec() {
    let padding = Padding::new()
        .value(-1)
        .feature("words", Padding::to([3]).value(Bytes::from("-")).mask_as("mask"))
        .feature("inner", Padding::new().feature("ragged", Padding::new().lengths_as("rows")));
    let inner = ElementSpec::features()
        .with("ragged", TensorSpec::ragged::<i64>(shape![_, _]))
        .with("sparse", TensorSpec::sparse::<f32>([5]));
    let element = ElementSpec::features()
        .with("id", ElementSpec::scalar::<u8>())
        .with("words", TensorSpec::dense::<Bytes>(shape![_]))
        .with("inner", inner);
    let batches = Dataset::range(1..3).map(nested).ensure_spec(element).padded_batch(2, padding);
    let spec = batches.element_spec().unwrap().clone();
    assert_eq!(spec.tensor("mask").unwrap().shape, shape![_, 3]);

    let batch = batches.ensure_spec(spec).get_single_element().unwrap();
    let inner = batch.group("inner").unwrap();
    assert_eq!(*batch.dense::<Bytes>("words").unwrap().values(), ["w", "-", "-", "w", "w", "-"]);
    assert_eq!(
        batch.dense::<bool>("mask").unwrap().as_slice(),
        [true, false, false, true, true, false]
    );
    assert_eq!(inner.dense::<i64>("ragged").unwrap().as_slice(), [-1, -1, -1, 0]);
    assert_eq!(inner.dense::<i64>("rows").unwrap().as_slice(), [1, 2]);
    assert_eq!(inner.dense::<f32>("sparse").unwrap().as_slice()[..2], [-1.0, 0.5]);
}

#[test]
fn padding_to_a_boundary_leaves_fixed_shapes_alone() {
    let shapes = [shape![_], shape![2]].map(|shape| TensorSpec::dense::<i64>(shape).into());
    let pair = Dataset::from_tensors((Dense::<i64>::vector([1]), Dense::<i64>::vector([2, 3])));
    let buckets = Buckets::new([5], [1, 1]).pad_to_boundary();
    let batches = pair
        .ensure_spec(ElementSpec::Tuple(shapes.into()))
        .bucket_by_sequence_length(buckets, |x| Ok(x.0.len()));
    let (open, fixed) = batches.get_single_element().unwrap();
    assert_eq!([open.shape(), fixed.shape()], [[1, 4], [1, 2]]);
}

#[test]
fn specs_and_cardinalities_follow_from_known_batch_sizes() {
    let batches = Dataset::range(0..22).batch(Batching::of(4).drop_remainder());
    assert_eq!(batches.clone().unbatch().cardinality(), Cardinality::Finite(20));
    for sizes in [Rebatching::of([3]), Rebatching::of([1, 6]), Rebatching::of([7, 1, 9])] {
        for rebatched in
            [sizes.clone(), sizes.drop_remainder()].map(|sizes| batches.clone().rebatch(sizes))
        {
            assert_eq!(rebatched.cardinality(), Cardinality::Finite(all(&rebatched).len() as u64));
        }
    }
    let halves = batches.rebatch(Rebatching::of([2]).drop_remainder());
    assert_eq!(halves.element_spec().unwrap().to_string(), "dense int64 [2]");
}

#[test]
fn a_later_error_names_the_record_of_its_row() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(folder.path(), "train", (0..20).map(|id| record(id, 0)));
    let rows = Dataset::tfrecord(path).parse(spec()).batch(6).rebatch(4).unbatch();
    let is_13 = |row: Features| row.dense::<i64>("id").unwrap()[0] == 13;
    let error = only_error(&rows.try_map(move |row| if is_13(row) { Err("13") } else { Ok(()) }));
    assert_eq!((error.file().unwrap().ends_with("train"), error.record()), (true, Some(13)));
}

#[test]
fn bad_arguments_are_errors() {
    use ErrorKind::{InvalidArgument, Limit, MissingFeature, WrongShape, WrongType};
    let x = || Dataset::from_tensors(Dense::<u8>::vector([1, 2]));
    let named = || x().map(|x| Features::new().with("x", x).with("id", Dense::scalar(1)));
    let bucket = |buckets| first_error(x().bucket_by_sequence_length(buckets, |_| Ok(9)));
    let errors = [
        (first_error(x().padded_batch(2, Padding::to([1]))), WrongShape),
        (first_error(x().padded_batch(2, Padding::to([usize::MAX]))), Limit),
        (first_error(x().padded_batch(2, Padding::new().value(-1))), WrongType),
        (first_error(x().padded_batch(2, Padding::new().value(0.5))), WrongType),
        (first_error(x().padded_batch(2, Padding::new().mask_as("m"))), InvalidArgument),
        (
            first_error(named().padded_batch(2, Padding::new().feature("y", Padding::new()))),
            MissingFeature,
        ),
        (
            first_error(
                named().padded_batch(2, Padding::new().feature("x", Padding::new().mask_as("id"))),
            ),
            InvalidArgument,
        ),
        (
            first_error(
                named().padded_batch(2, Padding::new().feature("id", Padding::new().mask_as("m"))),
            ),
            WrongShape,
        ),
        (first_error(named().unbatch()), WrongShape),
        (first_error(named().pack(Packing::of("x", 4))), InvalidArgument),
        (first_error(x().pack(Packing::of("x", 0))), InvalidArgument),
        (first_error(x().pack(Packing::of("x", usize::MAX))), InvalidArgument),
        (first_error(x().pack(Packing::of("x", 4).open_rows(0))), InvalidArgument),
        (first_error(x().rebatch(Rebatching::of([]))), InvalidArgument),
        (first_error(x().window(0)), InvalidArgument),
        (first_error(x().group_by_window_with(|_| Ok(((), 0)))), InvalidArgument),
        (bucket(Buckets::new([5, 3], [1, 1, 1])), InvalidArgument),
        (bucket(Buckets::new([5], [1])), InvalidArgument),
    ];
    errors.iter().for_each(|(error, kind)| assert_eq!(error.kind(), *kind, "{error}"));

    let huge = Windowing::of(usize::MAX).stride(usize::MAX);
    assert_eq!(all(&Dataset::range(0..3).window(huge)), [[0]]);
    assert_eq!(all(&x().rebatch(usize::MAX)), all(&x()));
    let countless = Dataset::from_tensors(Dense::<u8>::new([1 << 40, 0], []).unwrap());
    assert_eq!(all(&countless.unbatch().take(2)).len(), 2);
}

#[test]
fn packing_is_dense() {
    let lengths = Dataset::random(1).take(5000).map(|n| 1 + n.rem_euclid(300) as usize);
    let rows =
        lengths.clone().try_map(|len| Dense::<u16>::zeros([len])).pack(Packing::of("x", 512));
    let tokens: usize = all(&lengths).iter().sum();
    assert!(100 * tokens > 98 * 512 * all(&rows).len());
}

/// The tokens of each segment of a key, after checking their positions.
fn unpack(row: &Features, key: &str, id: i32) -> Vec<i64> {
    let numbers = |suffix| row.dense::<i32>(&format!("{key}_{suffix}")).unwrap().as_slice();
    let places: Vec<_> = (0..).zip(numbers("segment_ids")).filter(|(_, own)| **own == id).collect();
    assert!(places.iter().map(|(at, _)| numbers("positions")[*at]).eq(0..places.len() as i32));
    places.iter().map(|(at, _)| row.dense::<i64>(key).unwrap()[*at]).collect()
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn packing_keeps_every_token_and_keys_aligned(lengths in vec((0..9_i64, 0..6_i64), 0..60), open in 1..5_usize) {
        let tokens = |n: i64, len| Vec::from_iter(100 * n..100 * n + len);
        let mut pairs: Vec<_> = (1..).zip(lengths).map(|(n, (a, b))| (tokens(n, a), tokens(-n, b))).collect();
        let name = |(a, b): (Vec<_>, Vec<_>)| Features::new().with("a", Dense::from(a)).with("b", Dense::from(b));
        let packing = Packing::of("a", 8).and("b", 5).open_rows(open);
        let rows = all(&Dataset::from_iter(pairs.clone()).map(name).pack(packing));
        let segments = |row| (1..=13).map(move |id| (unpack(row, "a", id), unpack(row, "b", id)));
        let mut found: Vec<_> = rows.iter().flat_map(segments).collect();
        for pairs in [&mut pairs, &mut found] {
            pairs.retain(|(a, b)| a.len() + b.len() > 0);
            pairs.sort();
        }
        prop_assert_eq!(found, pairs);
    }
}

/// Features with every kind of entry. An `oddity` from 1 to 8 changes one of them.
fn assorted(n: i64, oddity: u8) -> Features {
    let uneven = || Dense::from_iter(0..n % 4);
    let mut features = Features::new()
        .with("a", Dense::scalar(n))
        .with("empty", Dense::<f32>::vector([]))
        .with("group", Features::new().with("inner", Dense::scalar(n)))
        .with("large", Dense::from_iter(n..n + 100))
        .with("pair", Dense::from_iter([n as f32, 0.5]))
        .with("text", Dense::scalar(Bytes::from(vec![n as u8; n as usize % 3 * 5000])));
    features.insert("padded", uneven(), Stacking::Padded(Arc::new(Dense::scalar(-1_i64).into())));
    features.insert("ragged", uneven(), Stacking::Ragged);
    match oddity {
        1 => features.insert("pair", Dense::from_iter([0.5_f32]), Stacking::Equal),
        2 => features.insert("pair", Dense::from_iter([n, n]), Stacking::Equal),
        3 => features.insert("pair", Dense::from_iter([0.5_f32, 1.5]), Stacking::Ragged),
        4 => features.insert("z", Dense::scalar(n), Stacking::Equal),
        5 => features.insert("large", Dense::scalar(n), Stacking::Equal),
        6 => _ = features.remove("text"),
        7 => _ = features.remove("a"),
        8 => features.insert("text", Dense::scalar(Bytes::from(vec![1; 70_000])), Stacking::Equal),
        _ => {}
    }
    features
}

#[test]
fn batches_of_features_resume_everywhere() {
    let elements = || sequences(90).enumerate(0).map(|(n, _)| assorted(n, (n / 70) as u8));
    assert_resumes_everywhere(|| elements().batch(16));
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn a_batch_of_features_is_what_stacking_its_elements_gives(
        runs in vec((0..16_u8, prop_oneof![Just(1), Just(32), 1..100_usize]), 1..8),
        size in prop_oneof![Just(16), 1..70_usize],
    ) {
        let oddities = runs.iter().flat_map(|&(oddity, len)| std::iter::repeat_n(oddity, len));
        let elements: Dataset<_> = (0..).zip(oddities).map(|(n, odd)| assorted(n, odd)).collect();
        let stacked = elements.clone().batch_vec(size).try_map(Features::batch);
        prop_assert_eq!(outcomes(elements.batch(size).iter()), outcomes(stacked.iter()));
    }
}
