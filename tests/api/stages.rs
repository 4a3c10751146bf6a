//! What each stage gives.

use feedrace::prelude::*;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::{all, ids, misfit, only_error, outcomes, record, seeded, spec};

fn failing_at(bad: &'static [i64], len: i64) -> Dataset<i64> {
    Dataset::range(0..len).try_map(move |n| if bad.contains(&n) { Err("bad") } else { Ok(n) })
}

fn good_or_none<T: Send + 'static>(dataset: Dataset<T>) -> Vec<Option<T>> {
    dataset.iter().map(Result::ok).collect()
}

/// tf.data's interleave, written plainly.
fn interleaved(lengths: &[i64], width: usize, block: usize) -> Vec<i64> {
    let mut input = (0..).zip(lengths).map(|(n, length)| 100 * n..100 * n + length).peekable();
    let (mut slots, mut output) = (vec![None; width], Vec::new());
    while input.peek().is_some() || slots.iter().any(Option::is_some) {
        for slot in &mut slots {
            *slot = slot.take().or_else(|| input.next());
            let before = output.len();
            output.extend(slot.iter_mut().flatten().take(block));
            slot.take_if(|_| output.len() - before < block);
        }
    }
    output
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn interleave_has_the_order_of_tf_data(
        lengths in vec(0..7_i64, 0..12),
        width in 1..5_usize,
        block in 1..4_usize,
    ) {
        let expected = interleaved(&lengths, width, block);
        let inner = |(n, length): (i64, i64)| Dataset::range(100 * n..100 * n + length);
        let dataset = Dataset::from_iter((0..).zip(lengths)).interleave_blocks(width, block, inner);
        prop_assert_eq!(all(&dataset), expected);
    }
}

#[test]
fn ranges_reach_the_ends_of_i64() {
    assert_eq!(all(&Dataset::range(i64::MAX - 2..i64::MAX)), [i64::MAX - 2, i64::MAX - 1]);
    assert_eq!(all(&Dataset::range_by(i64::MIN, i64::MAX, i64::MAX)), [i64::MIN, -1, i64::MAX - 1]);
    assert!(all(&Dataset::range_by(3, 3, -1)).is_empty());
    assert!(all(&Dataset::range_by(3, 9, -1)).is_empty());
}

#[test]
fn take_and_skip_report_errors_without_counting_them() {
    assert_eq!(good_or_none(failing_at(&[1], 9).take(2)), [Some(0), None, Some(2)]);
    assert_eq!(good_or_none(failing_at(&[1], 4).skip(2)), [None, Some(3)]);
    assert_eq!(good_or_none(failing_at(&[2], 9).take(2)), [Some(0), Some(1)]);
}

#[test]
fn batch_keeps_its_partial_batch_across_an_error() {
    let batches = |batching: Batching| good_or_none(failing_at(&[4], 8).batch_vec(batching));
    let (first, of_three) = (Some(vec![0, 1, 2]), Batching::of(3));
    assert_eq!(batches(of_three), [first.clone(), None, Some(vec![3, 5, 6]), Some(vec![7])]);
    assert_eq!(batches(of_three.drop_remainder()), [first.clone(), None, Some(vec![3, 5, 6])]);
    assert_eq!(batches(of_three.stop_at_error()), [first, None, Some(vec![3])]);
}

#[test]
fn a_bad_record_costs_itself_before_batch_and_its_batch_after() {
    let records = Dataset::from_iter([record(0, 0), misfit(), record(2, 0), record(3, 0)]);
    let parse_first = records.clone().parse(spec()).batch(2).map(ids);
    assert_eq!(good_or_none(parse_first), [None, Some(vec![0, 2]), Some(vec![3])]);
    assert_eq!(good_or_none(records.batch(2).parse(spec()).map(ids)), [None, Some(vec![2, 3])]);
}

#[test]
fn tensors_of_different_shapes_do_not_batch() {
    let rows = Dataset::range(1..3).map(|n| Features::new().with("x", Dense::from_iter(0..n)));
    let error = only_error(&rows.batch(2));
    assert_eq!((error.kind(), error.feature()), (ErrorKind::WrongShape, Some("x")));
}

#[test]
fn endless_repeat_ends_after_a_round_without_a_good_element() {
    assert!(all(&Dataset::range(0..0).repeat(None)).is_empty());
    assert_eq!(good_or_none(failing_at(&[0, 1], 2).repeat(None)), [None, None]);
    assert_eq!(good_or_none(failing_at(&[0], 1).repeat(2)), [None, None]);
}

#[test]
fn shuffle_draws_every_order_equally_often() {
    let mut counts = std::collections::HashMap::new();
    for order in all(&Dataset::range(0..4).shuffle(4, 1).batch_vec(4).repeat(12_000)) {
        *counts.entry(order).or_insert(0.0) += 1.0;
    }
    let chi_squared: f64 =
        counts.values().map(|count| (count - 500.0) * (count - 500.0) / 500.0).sum();
    // One in a thousand fair shuffles is above this, with 23 degrees of freedom.
    assert!(counts.len() == 24 && chi_squared < 49.7, "{chi_squared}");
}

#[test]
fn shuffle_depends_on_seed_and_epoch_and_on_nothing_else() {
    let shuffled = |seed| Dataset::range(0..20_000).shuffle(100, seed);
    let order = all(&shuffled(1));
    assert!((0..).zip(&order).all(|(place, &n)| n < place + 100));
    let rebuilt = Dataset::range(0..20_000).map(|n| n).prefetch(3).shuffle(100, 1);
    assert_eq!(all(&rebuilt.with_pool(Pool::new(5))), order);
    assert_ne!(all(&shuffled(2)), order);
    assert_ne!(all(&shuffled(1).epoch(1)), order);
    assert_ne!(all(&shuffled(1).epoch(1)), all(&shuffled(2)));

    let shared = shuffled(1);
    assert_ne!(all(&shared.clone().take(50)), all(&shared.take(50)));
}

#[test]
fn senseless_arguments_are_one_error() {
    let range = || Dataset::range(0..5);
    let datasets = [
        range().batch(0).map(|_| 0),
        range().shuffle(0, 1).repeat(None),
        range().interleave(0, |_| Dataset::range(0..1)),
        range().interleave_blocks(1, 0, |_| Dataset::range(0..1)),
        range().try_map_limited(0, Ok::<_, Error>),
        range().map_async(0, async |n| Ok::<_, Error>(n)),
        range().with_pool(Pool::new(0)),
        Dataset::range_by(0, 5, 0),
    ];
    for dataset in datasets {
        assert_eq!(only_error(&dataset).kind(), ErrorKind::InvalidArgument, "{dataset:?}");
    }
    let unparsable = Dataset::from_iter([misfit()]).parse(Spec::new()).batch(2);
    assert_eq!(only_error(&unparsable).kind(), ErrorKind::BadSpec);
}

#[test]
fn elements_of_no_size_batch() {
    assert_eq!(all(&Dataset::from_iter([(); 3]).batch_vec(2)), [vec![(); 2], vec![()]]);
}

#[test]
fn an_inner_element_without_an_origin_takes_that_of_its_dataset() {
    let mixed = |_| {
        Dataset::range(0..2)
            .flat_map(|n| if n == 0 { Dataset::from_iter([0]) } else { Dataset::range(1..2) })
    };
    let failing = Dataset::from_iter([(); 3]).interleave(2, mixed).try_map(|_| Err::<(), _>("no"));
    let records: Vec<_> =
        failing.iter().map(|error| error.unwrap_err().record().unwrap()).collect();
    assert_eq!(records, [0, 0, 0, 1, 0, 2]);
}

#[test]
fn a_stream_is_read_once() {
    let dataset = Dataset::from_stream(futures_util::stream::iter(0..1000));
    drop(dataset.iter());
    assert_eq!(outcomes(&dataset), (0..1000).map(Ok).collect::<Vec<_>>());
    assert!(only_error(&dataset).message().contains("only once"));
}

#[test]
fn a_users_error_can_be_had_back() {
    let error = only_error(&Dataset::from_iter(["x"]).try_map(str::parse::<u8>));
    assert_eq!(error.kind(), ErrorKind::User);
    assert!(error.cause().unwrap().is::<std::num::ParseIntError>());
}
