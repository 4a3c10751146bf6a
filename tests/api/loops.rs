//! Loops, traces, and the stages that run them.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};

use feedrace::prelude::*;
use futures_util::FutureExt;
use serde::{Deserialize, Serialize, Serializer};

use crate::support::{all, only_error, outcomes, record, spec, write};

#[test]
fn shapes_inside_a_loop_are_seen_from_outside() {
    let images = Dataset::from_iter([Dense::<f32>::full([5, 32, 32], &1.0).unwrap()])
        .ensure_spec(TensorSpec::dense::<f32>(shape![_, 32, 32]));
    let sum_ten_times = |x: Dense<f32>, scope: &Scope| {
        scope.while_loop(
            (0, x.clone()),
            |(i, _)| *i < 10,
            |(i, sum)| {
                let sum = Dense::from(&sum.view() + &x.view());
                Ok((scope.name("add", i + 1), scope.name("add1", sum)))
            },
        )
    };
    let (result, trace) = all(&images.clone().transform_traced("sum", sum_ten_times)).remove(0);
    assert!(trace.shapes("while/add").eq(&vec![shape![]; 10]));
    assert!(trace.shapes("while/add1").eq(&vec![shape![5, 32, 32]; 10]));
    assert_eq!((result.0, result.1[0]), (10, 11.0));
    assert_eq!(all(&images.transform("sum", sum_ten_times)), [result]);
}

#[test]
fn nested_loops_and_branches_nest_their_names() {
    let scope = Scope::new();
    let ragged = Ragged::from_rows([vec![1_i64], vec![2, 3]]);
    let (sums, trace) = scope.trace(|| {
        scope.map_fn(ragged.iter_rows(), |row| {
            scope.fold(scope.name("row", row).iter_rows()?, 0_i64, |sum, item| {
                scope.cond(item[0] > 2, || Ok(scope.name("large", sum + 10)), || Ok(sum + item[0]))
            })
        })
    });
    assert_eq!(sums.unwrap(), Dense::from(vec![1_i64, 12]));
    assert_eq!(
        trace.to_string(),
        "map/row                  0  [1]\nmap/row                  1  [2]\nmap/fold/cond/large    1.1  []\n"
    );
    let (_, trace) = scope.trace(|| scope.name("x", (vec![1, 2, 3], &[0.5][..], Some(1))));
    assert!(trace.shapes("x").eq(&[shape![3], shape![1], Shape::unknown()]));
    assert!(scope.trace(|| ()).1.entries().is_empty());
}

#[test]
fn shapes_can_be_loop_state() {
    let grow = |(shape, seen): (Shape, Vec<Shape>)| {
        Ok((shape.concatenate(&shape![2]), [seen, vec![shape]].concat()))
    };
    let (_, seen) = Scope::new()
        .while_loop((shape![], vec![]), |(shape, _)| shape.rank() < Some(2), grow)
        .unwrap();
    assert_eq!(seen, [shape![], shape![2]]);
}

#[test]
fn row_loops_take_dense_ragged_and_empty_rows() {
    let scope = Scope::new();
    let cube = Dense::<i64>::new([2, 2, 2], [1, 2, 3, 4, 5, 6, 7, 8]).unwrap();
    assert_eq!(scope.map_fn(cube.iter_rows().unwrap(), Ok).unwrap(), cube);
    let deep = Ragged::from_row_splits(cube, [0, 0, 2]).unwrap();
    assert_eq!(scope.map_fn_ragged(deep.iter_rows(), Ok).unwrap(), deep);
    let deeper = deep.nest([0, 2]).unwrap();
    assert!(
        scope
            .map_fn::<_, i64, _>(deeper.iter_rows(), Ok)
            .unwrap_err()
            .message()
            .contains("is ragged")
    );

    let add = |sum: [i64; 2], n: i64| Ok([sum[0] + n, sum[1] + 1]);
    assert_eq!(
        scope.scan((1..4).rev().filter(|_| true), [0, 0], add).unwrap(),
        Dense::<i64>::new([3, 2], [3, 1, 5, 2, 6, 3]).unwrap()
    );
    assert_eq!(scope.scan::<_, i64, _>(0..0, [0, 0], add).unwrap().shape(), [0, 2]);
    let declared = scope.growing_array::<i64>().element_shape([3]);
    assert_eq!(
        scope.map_fn_into(declared, 0..0, |n| Ok([n; 3])).unwrap().stack().unwrap().shape(),
        [0, 3]
    );
    assert_eq!(scope.map_fn(0..0_i64, Ok).unwrap(), Dense::<i64>::zeros([0]).unwrap());
}

#[test]
fn an_error_names_the_record_the_loops_and_their_iterations() {
    let folder = tempfile::tempdir().unwrap();
    let file = write(folder.path(), "file", (0..4).map(|n| record(n, 0)));
    let failure = |fail: fn(usize, Dense<i64>) -> Result<Dense<i64>>| {
        only_error(&Dataset::tfrecord(&file).parse(spec()).shuffle(4, 1).transform(
            "walk",
            move |row, scope| {
                let words = row.dense::<i64>("words")?;
                scope.fold(0..words.len(), (), |(), outer| {
                    let step = |(inner, x)| Ok((inner + 1, fail(outer * inner, x)?));
                    scope
                        .named_loop("inner")
                        .maximum_iterations(2)
                        .run((0, words.clone()), |_| true, step)
                        .map(drop)
                })
            },
        ))
    };
    let place = r#"transform("walk"): loop "fold", iteration 2: loop "inner", iteration 1"#;
    let errors = [
        (failure(|n, x| if n == 2 { Err(Error::user("no")) } else { Ok(x) }), "no"),
        (failure(|n, x| if n == 2 { panic!("no") } else { Ok(x) }), "panicked: no"),
        (
            failure(|n, x| if n == 2 { Dense::zeros([1]) } else { Ok(x) }),
            "variable 1: shape [1] breaks the shape invariant [3]",
        ),
    ];
    for (error, cause) in errors {
        assert_eq!((error.file(), error.record()), (file.to_str(), Some(3)));
        assert_eq!(error.message(), format!("{place}: {cause}"));
    }
}

#[test]
fn a_runaway_loop_stops_when_its_stream_is_dropped() {
    let (sender, events) = mpsc::channel();
    let runaway = Dataset::range(0..1).transform("spin", move |_, scope| {
        sender.send(None).unwrap();
        let error = scope.while_loop((), |()| true, Ok).unwrap_err();
        sender.send(Some(error.kind())).map_err(Error::user)
    });
    let mut stream = runaway.with_pool(Pool::new(1)).stream();
    assert!(stream.next().now_or_never().is_none());
    assert_eq!(events.recv(), Ok(None));
    drop(stream);
    assert_eq!(events.recv(), Ok(Some(ErrorKind::Cancelled)));
}

#[test]
fn state_starts_afresh_in_each_pass_and_follows_the_order() {
    let history = Dataset::range(0..50_000)
        .transform_with(0, "previous", |last, n, _| Ok(std::mem::replace(last, n)));
    let twice = history.repeat(2).with_pool(Pool::new(4));
    let expected: Vec<i64> = [0].into_iter().chain(0..49_999).collect();
    (0..2).for_each(|_| assert!(all(&twice) == expected.repeat(2)));
}

#[test]
fn a_checkpoint_holds_the_state_so_that_little_is_replayed() {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    let initial = (Variable::<f64>::new([0.0, f64::NAN]), Variable::<Bytes>::new(Bytes::new()));
    let sums =
        Dataset::range(0..1_000_000).transform_with(initial, "sum", move |(sum, last), n, _| {
            counter.fetch_add(1, Relaxed);
            let previous = last.read()[0].len();
            last.assign(Bytes::from(vec![0xff; n as usize % 3]))?;
            sum.add(0.1).map(|()| (sum.read()[0], sum.read()[1].is_nan(), previous))
        });
    let mut unbroken = sums.iter();
    unbroken.nth(990_000);
    let saved = serde_json::to_string(&unbroken.checkpoint().unwrap()).unwrap();
    let rest = outcomes(unbroken);

    calls.store(0, Relaxed);
    assert!(outcomes(sums.resume_iter(&serde_json::from_str(&saved).unwrap()).unwrap()) == rest);
    assert!(calls.load(Relaxed) < 990_000);
}

#[test]
fn a_state_that_serde_would_change_still_resumes_exactly() {
    let nested =
        Dataset::range(0..20_000).transform_with(None::<Option<i64>>, "mark", |seen, _, _| {
            Ok(seen.replace(None).is_some())
        });
    let mut unbroken = nested.iter();
    for _ in 0..20 {
        unbroken.nth(900);
        assert!(nested.resume_iter(&unbroken.checkpoint().unwrap()).unwrap().all(Result::unwrap));
        let position =
            serde_json::to_value(unbroken.checkpoint().unwrap()).unwrap()["position"].take();
        assert!(position["skip"].as_u64() > Some(900));
    }
}

#[test]
fn snapshots_of_a_growing_state_do_not_make_appending_quadratic() {
    static SAVED: AtomicUsize = AtomicUsize::new(0);
    #[derive(Clone, PartialEq, Deserialize)]
    struct Counted(Variable<i64>);
    impl Serialize for Counted {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            SAVED.fetch_add(self.0.read().len(), Relaxed);
            self.0.serialize(serializer)
        }
    }
    const LEN: usize = 2_000_000;
    let appended = Dataset::range(0..LEN as i64).transform_with(
        Counted(Variable::growing([])),
        "keep",
        |kept, n, _| kept.0.append(n),
    );
    assert_eq!(appended.iter().flatten().count(), LEN);
    // A snapshot for each chunk would save 250 times as many.
    assert!(SAVED.load(Relaxed) < 20 * LEN);
}
