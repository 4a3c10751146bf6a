//! Static shapes, and element specs.

use feedrace::prelude::*;

use crate::support::{all, only_error};

fn unopened() -> Dataset<Bytes> {
    Dataset::tfrecord("no such file")
}

#[test]
fn a_full_shape_is_known_at_build_time_and_a_partial_one_resolves_at_run_time() {
    let parsed = unopened().parse(Spec::new().fixed::<f32>("x", [5, 8]));
    let batches = parsed.batch(Batching::of(2).drop_remainder());
    assert_eq!(
        batches.element_spec().unwrap().tensor("x").unwrap().shape.known(),
        Some(vec![2, 5, 8])
    );

    let partial = shape![_, _, 3];
    let images = Dataset::range(1..3).try_map(|n| Dense::<u8>::zeros([n as usize, 7, 3]));
    let masks = images.ensure_spec(TensorSpec::dense::<u8>(partial.clone())).transform(
        "mask",
        move |image, _| {
            let dims = partial.resolve(image.shape())?;
            assert_eq!([0, 1, 2].map(|axis| dims.is_static(axis)), [false, false, true]);
            assert!(!Shape::unknown().resolve(image.shape())?.is_static(2));
            Dense::<bool>::zeros(dims)
        },
    );
    assert!(all(&masks).iter().map(Dense::shape).eq([[1, 7, 3], [2, 7, 3]]));
}

#[test]
fn the_spec_follows_every_stage_that_has_no_closure() {
    let describe = |dataset: Dataset<Features>| dataset.element_spec().unwrap().to_string();
    let spec = Spec::new().fixed::<i64>("id", []).fixed_sequence::<f32>("boxes", [4]);
    let parsed = unopened()
        .parse(spec.clone())
        .filter(|_| true)
        .shuffle(2, 0)
        .skip(1)
        .take(9)
        .repeat(2)
        .prefetch(1);
    let pairs = Batching::of(2).drop_remainder();
    assert_eq!(describe(parsed.clone()), "{boxes: dense float32 [?, 4], id: dense int64 []}");
    assert_eq!(
        describe(parsed.clone().batch(2)),
        "{boxes: dense float32 [?, ?, 4], id: dense int64 [?]}"
    );
    assert_eq!(
        describe(unopened().batch(pairs).parse(spec)),
        describe(parsed.clone().batch(pairs))
    );
    assert_eq!(
        describe(parsed.clone().ragged_batch(pairs)),
        "{boxes: ragged float32 [2, ?, 4], id: dense int64 [2]}"
    );
    assert_eq!(describe(parsed.map(|features| features)), "<unknown>");
}

#[test]
fn a_mismatch_in_the_specs_is_reported_before_any_file_is_opened() {
    let parsed = unopened().parse(Spec::new().fixed::<f32>("x", [5, 8]));
    let declarations = [
        ("x", TensorSpec::dense::<f32>(shape![_, 9]), ErrorKind::WrongShape),
        ("x", TensorSpec::dense::<i64>(shape![5, 8]), ErrorKind::WrongType),
        ("x", TensorSpec::ragged::<f32>(shape![5, _]), ErrorKind::WrongType),
        ("y", TensorSpec::dense::<f32>(shape![5, 8]), ErrorKind::MissingFeature),
    ];
    for (name, tensor, kind) in declarations {
        let pipeline =
            parsed.clone().ensure_spec(ElementSpec::features().with(name, tensor)).map(drop);
        for error in [pipeline.element_spec().unwrap_err(), only_error(&pipeline)] {
            assert_eq!((error.kind(), error.feature()), (kind, Some(name)));
        }
    }
    let mistyped = Dataset::range(0..1).map(|n| n as f32).ensure_spec(ElementSpec::scalar::<i64>());
    assert_eq!(mistyped.element_spec().unwrap_err().kind(), ErrorKind::WrongType);
}

#[test]
fn a_declared_output_is_checked_in_each_element() {
    let rows = Dataset::from_iter([2, 3, 2]).transform("fill", |n, _| Dense::<f32>::zeros([n]));
    let error = only_error(&rows.ensure_spec(TensorSpec::dense::<f32>([2])));
    assert_eq!(
        error.to_string(),
        r#"record 1: output of transform("fill"): expected shape [2], found [3]"#
    );
}

#[test]
fn batches_are_what_their_spec_says() {
    fn check<T: feedrace::Described + Send + 'static>(batches: Dataset<T>, expected: &str) {
        let spec = batches.element_spec().unwrap();
        assert_eq!(spec.to_string(), expected);
        all(&batches)[0].check(spec).unwrap();
    }
    let grids = Dataset::range(1..3).try_map(|n| Dense::<u8>::zeros([2, n as usize, 3]));
    check(
        grids.clone().ensure_spec(TensorSpec::dense::<u8>(shape![2, _, 3])).ragged_batch(2),
        "ragged uint8 [?, ?, ?, 3]",
    );
    assert_eq!(all(&grids.ragged_batch(2))[0].ragged_rank(), 3);

    let hollow = Dataset::from_iter([Dense::<u8>::zeros([1 << 40, 0]).unwrap()]);
    assert_eq!(only_error(&hollow.ragged_batch(1)).kind(), ErrorKind::Limit);

    let record = Example::new().with("x", [1, 2]).to_bytes();
    let parsed = Dataset::from_iter([record]).parse(Spec::new().ragged::<i64>("x", []));
    let (own, same) = (parsed.element_spec().unwrap().clone(), parsed.map(|features| features));
    check(same.clone().ensure_spec(own).batch(2), "{x: ragged int64 [?, ?]}");
    let plain = ElementSpec::features().with("x", TensorSpec::dense::<i64>(shape![_]));
    check(same.ensure_spec(plain).batch(2), "{x: ragged int64 [?, ?]}");
}
