//! Mixes, generators and resampling, which the conformance cases do not reach.

use feedrace::prelude::*;

use crate::support::{all, only_error, outcomes, sorted};

#[test]
fn a_sample_keeps_to_its_weights_and_to_each_inputs_order() {
    let input = |first: i64, weight| (Dataset::counter(first, 3), weight);
    let inputs = [input(0, 7.0), input(1, 0.0), input(2, 3.0)];
    let mixed = all(&Dataset::sample_from_datasets(inputs, 1, WhenEmpty::Stop).take(10_000));
    let (first, last): (Vec<_>, Vec<_>) = mixed.into_iter().partition(|n| n % 3 == 0);
    assert!((6800..7200).contains(&first.len()));
    assert!(last.iter().copied().eq((2..).step_by(3).take(last.len())));
}

#[test]
fn a_sample_stops_or_drains() {
    let mix = |when| {
        Dataset::sample_from_datasets(
            [(Dataset::range(0..5), 1.0), (Dataset::range(5..99), 1e-12)],
            1,
            when,
        )
    };
    assert_eq!(all(&mix(WhenEmpty::Stop)), [0, 1, 2, 3, 4]);
    assert_eq!(sorted(all(&mix(WhenEmpty::Drain))), Vec::from_iter(0..99));
    assert_eq!(mix(WhenEmpty::Drain).cardinality(), Cardinality::Finite(99));
    for weight in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        let wrong =
            Dataset::sample_from_datasets([(Dataset::range(0..5), weight)], 1, WhenEmpty::Drain);
        assert_eq!(only_error(&wrong).kind(), ErrorKind::InvalidArgument);
    }
}

#[test]
fn resampling_reaches_its_target() {
    let class = |n: &i64| [0, 0, 0, 0, 0, 0, 0, 1, 1, 2][*n as usize % 10];
    for initial in [None, Some([0.7, 0.2, 0.1].as_slice())] {
        let kept =
            all(&Dataset::range(0..50_000).rejection_resample(class, &[0.2, 0.4, 0.4], initial, 1));
        for (wanted, share) in [(0, 0.2), (1, 0.4), (2, 0.4)] {
            let count = kept.iter().filter(|n| class(n) == wanted).count();
            assert!((count as f64 / kept.len() as f64 - share).abs() < 0.02);
        }
    }
    let unknown = Dataset::range(0..1).rejection_resample(|_| 5, &[1.0], None, 1);
    assert_eq!(only_error(&unknown).kind(), ErrorKind::BadIndex);
}

#[test]
fn inputs_shuffled_with_one_seed_stay_aligned() {
    let shuffled = || Dataset::range(0..50).shuffle(9, 4);
    let pairs = shuffled().zip(shuffled());
    let (first, second) = (all(&pairs), all(&pairs));
    assert!(first.iter().chain(&second).all(|(left, right)| left == right));
    assert_ne!(first, second);
}

#[test]
fn a_generator_that_panics_ends_with_that_error() {
    let numbers =
        Dataset::from_generator(|| (0..).map(|n| if n < 2 { n } else { panic!("worn out") }));
    assert_eq!(outcomes(numbers), [Ok(0), Ok(1), Err("panicked: worn out".into())]);
}

#[test]
fn a_counter_ends_where_its_type_does() {
    assert_eq!(all(&Dataset::counter(i64::MAX - 2, 2)), [i64::MAX - 2, i64::MAX]);
}

#[test]
fn changed_files_are_noticed_behind_a_stage_that_replays() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a");
    std::fs::write(&path, "a\nb\n").unwrap();
    let dataset =
        || Dataset::from_tensors(Bytes::new()).concatenate(Dataset::text_lines(&path)).unique();
    let checkpoint = dataset().iter().checkpoint().unwrap();
    std::fs::write(&path, "a\nb\nc\n").unwrap();
    let error = dataset().resume(&checkpoint).unwrap_err();
    assert!(error.message().contains("1 files of 4 bytes"), "{error}");
}
