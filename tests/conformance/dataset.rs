//! Runs the pipelines of `dataset.jsonl`; see DATASETS.md.
//!
//! Their types are known only at run time, so every element is [`Features`] with one entry: a
//! tensor, or a group that stands for a tuple.

use feedrace::prelude::*;
use feedrace::{Amount, Value as Part};
use serde_json::{Value, json};

const ENTRY: &str = "x";
const FAILURE: &str = "requested failure";

type Elements = Dataset<Features>;

pub(crate) fn run(case: &Value) {
    let expected = case["expect"].as_array().unwrap();
    let dataset = match build(&case["pipeline"]) {
        Ok(dataset) => dataset,
        Err(error) => return assert_eq!((&case["error"], expected.len()), (&kind(&error), 0)),
    };
    let mut elements = dataset.iter();
    for expected in expected {
        assert_eq!(&to_json(part(&elements.next().expect("one more element").unwrap())), expected);
    }
    let (next, goes_on) = (elements.next(), case["prefix"] == true);
    match &next {
        Some(Err(error)) => assert_eq!(kind(error), case["error"], "{error}"),
        _ => assert_eq!((next.is_some(), &case["error"]), (goes_on, &Value::Null)),
    }
    let claim = dataset.cardinality();
    match (&case["cardinality"], claim) {
        (Value::Null, _) => {}
        (known, _) if known != "unknown" => {
            assert_eq!(claim.finite().map_or(json!(claim.to_string()), Value::from), *known);
        }
        (_, Cardinality::Unknown) => {}
        (_, Cardinality::Infinite) => assert!(next.is_some()),
        (_, Cardinality::Finite(count)) if next.is_some() => assert!(count > expected.len() as u64),
        (_, Cardinality::Finite(count)) => assert_eq!(count, expected.len() as u64),
    }
}

fn kind(error: &Error) -> Value {
    assert_ne!(error.kind(), ErrorKind::Panic, "{error}");
    if error.message().contains(FAILURE) { "user" } else { "invalid" }.into()
}

fn element(part: impl Into<Part>) -> Features {
    Features::new().with(ENTRY, part)
}

fn part(element: &Features) -> &Part {
    element.get(ENTRY).unwrap()
}

fn scalar(number: i64) -> Features {
    element(Dense::scalar(number))
}

fn tuple(parts: impl IntoIterator<Item = Part>) -> Part {
    let add = |group: Features, (index, part): (u8, _)| group.with(index.to_string(), part);
    (0..).zip(parts).fold(Features::new(), add).into()
}

fn from_json(value: &Value) -> Part {
    if let Some(parts) = value["tuple"].as_array() {
        return tuple(parts.iter().map(from_json));
    }
    match value {
        Value::Object(_) => Dense::<i64>::zeros(sizes(&value["shape"])).unwrap().into(),
        Value::Array(rows) if rows.is_empty() => Dense::<i64>::vector([]).into(),
        Value::Array(rows) => {
            let rows = rows.iter().map(|row| element(from_json(row))).collect();
            part(&Features::batch(rows).unwrap()).clone()
        }
        number => Dense::scalar(number.as_i64().unwrap()).into(),
    }
}

fn to_json(part: &Part) -> Value {
    fn lists(dense: &Dense<i64>) -> Value {
        let rows = |&count| (0..count).map(|row: usize| lists(&dense.row(row).unwrap())).collect();
        dense.shape().first().map_or_else(|| dense[0].into(), rows)
    }
    match part {
        Part::Group(parts) => {
            json!({"tuple": parts.iter().map(|(_, part)| to_json(part)).collect::<Value>()})
        }
        Part::Tensor(tensor) => match tensor.dense::<i64>() {
            Ok(dense) if dense.shape().iter().rev().skip(1).any(|&size| size == 0) => {
                json!({"shape": dense.shape()})
            }
            Ok(dense) => lists(dense),
            Err(_) => json!(tensor),
        },
    }
}

fn sizes(list: &Value) -> Vec<usize> {
    serde_json::from_value(list.clone()).unwrap()
}

fn sum(element: &Features) -> i64 {
    let sum = |(_, part): (_, &Part)| match part {
        Part::Tensor(tensor) => tensor.dense::<i64>().unwrap().as_slice().iter().sum(),
        Part::Group(group) => sum(group),
    };
    element.iter().map(sum).sum()
}

fn add(element: &Features, addend: i64) -> Features {
    element.iter().fold(Features::new(), |sums, (name, part)| match part {
        Part::Tensor(tensor) => {
            sums.with(name, Dense::from(&tensor.dense::<i64>().unwrap().view() + addend))
        }
        Part::Group(group) => sums.with(name, add(group, addend)),
    })
}

fn fold(state: i64, element: &Features) -> i64 {
    (3 * state + sum(element)).rem_euclid(1009)
}

/// A function's name, and its two arguments as far as it has them.
fn parts_of(function: &Value) -> (&str, i64, i64) {
    let argument = |index: usize| function[index].as_i64().unwrap_or(1);
    (function[0].as_str().unwrap(), argument(1), argument(2))
}

fn call(function: &Value, input: Features) -> Result<Features> {
    let ((name, k, m), v) = (parts_of(function), sum(&input));
    let len = |modulus| v.rem_euclid(modulus) as usize;
    Ok(match name {
        "fail" if v.rem_euclid(k) == m => return Err(Error::user(FAILURE)),
        "id" | "fail" => input,
        "add" => add(&input, k),
        "key" => scalar(v),
        "mod" => scalar(v.rem_euclid(k)),
        "range" => element(Dense::from_iter((0_i64..).take(len(k)))),
        "span" => element(Dense::from_iter((10 * v..).take(len(k)))),
        "fill" => element(Dense::<i64>::full([len(k)], &v)?),
        "grid" => element(Dense::<i64>::full([len(k), len(m)], &v)?),
        _ => panic!("unknown function {name}"),
    })
}

fn holds(predicate: &Value, element: &Features) -> bool {
    match (parts_of(predicate), sum(element)) {
        (("mod_eq", k, r), v) => v.rem_euclid(k) == r,
        (("mod_ne", k, r), v) => v.rem_euclid(k) != r,
        (("lt", k, _), v) => v < k,
        ((name, ..), _) => panic!("unknown predicate {name}"),
    }
}

fn spec_of(shape: Shape) -> ElementSpec {
    ElementSpec::features().with(ENTRY, TensorSpec::dense::<i64>(shape))
}

/// What tracing tells TensorFlow, and we must declare.
fn result_spec(function: &Value, input: ElementSpec) -> ElementSpec {
    match parts_of(function).0 {
        "id" | "fail" | "add" => input,
        "key" | "mod" => spec_of(shape![]),
        "grid" => spec_of(shape![_, _]),
        _ => spec_of(shape![_]),
    }
}

fn scalars(numbers: Dataset<i64>) -> Elements {
    numbers.map(scalar).ensure_spec(spec_of(shape![]))
}

fn pairs(pairs: Dataset<(Features, Features)>, specs: [ElementSpec; 2]) -> Elements {
    let [left, right] = specs.map(|spec| spec.get(ENTRY).cloned().unwrap_or_default());
    let spec = ElementSpec::features().with("0", left).with("1", right);
    pairs
        .map(|(left, right)| element(tuple([part(&left).clone(), part(&right).clone()])))
        .ensure_spec(ElementSpec::features().with(ENTRY, spec))
}

fn build(pipeline: &Value) -> Result<Elements> {
    let (source, steps) = pipeline.as_array().unwrap().split_first().unwrap();
    let number = |name: &str| source[name].as_i64().unwrap();
    let source = match source["op"].as_str() {
        Some("range") => {
            scalars(Dataset::range_by(number("start"), number("stop"), number("step")))
        }
        _ => Dataset::from_tensor_slices(element(from_json(&source["value"]))),
    };
    steps.iter().try_fold(source, apply)
}

fn apply(input: Elements, step: &Value) -> Result<Elements> {
    let spec = input.element_spec()?.clone();
    let number = |name: &str| step[name].as_i64().unwrap();
    let (size, count) = (|name| number(name) as usize, |name| number(name) as u64);
    let (function, drops) = (step["fn"].clone(), step["drop_remainder"] == true);
    let batching = || {
        let batching = Batching::of(size("size"));
        if drops { batching.drop_remainder() } else { batching }
    };
    let shape = || serde_json::from_value::<Shape>(step["shape"].clone()).unwrap();
    let stacked = |groups: Dataset<Vec<Features>>| {
        groups.try_map(Features::batch).ensure_spec(spec.batched(None))
    };
    Ok(match step["op"].as_str().unwrap() {
        "map" => {
            let workers =
                step["parallel"].as_u64().map_or(Auto, |count| Amount::Fixed(count as usize));
            let spec = result_spec(&function, spec);
            input.try_map_limited(workers, move |x| call(&function, x)).ensure_spec(spec)
        }
        "filter" => input.filter(move |x| holds(&function, x)),
        "take_while" => input.take_while(move |x| holds(&function, x)),
        "batch" => input.batch(batching()),
        "ragged_batch" => input.ragged_batch(batching()),
        "padded_batch" => {
            input.padded_batch(batching(), Padding::to(shape()).value(number("value")))
        }
        "sparse_batch" => {
            input.try_map(|mut x| x.take(ENTRY)).sparse_batch(batching(), shape()).map(element)
        }
        "rebatch" => {
            let listed =
                if step["size"].is_array() { sizes(&step["size"]) } else { vec![size("size")] };
            let sizes = Rebatching::of(listed);
            input.rebatch(if drops { sizes.drop_remainder() } else { sizes })
        }
        "unbatch" => input.unbatch(),
        "take" if number("count") == -1 => input,
        "take" => input.take(count("count")),
        "skip" => input.skip(count("count")),
        "repeat" => input.repeat(step["count"].as_u64()),
        "shard" => input.shard(count("shards"), count("index")),
        "enumerate" => {
            let numbered = input.enumerate(number("start")).map(|(index, x)| (scalar(index), x));
            pairs(numbered, [spec_of(shape![]), spec])
        }
        "prefetch" => input.prefetch(size("size")),
        "zip" => {
            let other = build(&step["other"])?;
            let specs = [spec, other.element_spec()?.clone()];
            pairs(input.zip(other), specs)
        }
        "concatenate" => input.concatenate(build(&step["other"])?),
        name @ ("flat_map" | "interleave") => {
            let then = step["then"].as_array().unwrap().clone();
            let rows = Dataset::from_iter([]).ensure_spec(result_spec(&function, spec).unbatched());
            let spec = then.iter().try_fold(rows, apply)?.element_spec()?.clone();
            let inner = move |x| {
                let rows = Dataset::from_tensor_slices(call(&function, x).unwrap());
                then.iter().try_fold(rows.clone(), apply).unwrap_or(rows)
            };
            match name {
                "flat_map" => input.flat_map(inner),
                _ => input.interleave_blocks(size("cycle"), size("block"), inner),
            }
            .ensure_spec(spec)
        }
        "window" => {
            let windows = Windowing::of(size("size")).shift(size("shift")).stride(size("stride"));
            stacked(input.window(if drops { windows.drop_remainder() } else { windows }))
        }
        "scan" => scalars(input.scan(number("initial"), |state, x| {
            *state = fold(*state, &x);
            *state
        })),
        "reduce" => scalars(Dataset::from_tensors(
            input.reduce(number("initial"), |state, x| fold(state, &x))?,
        )),
        "group_by_window" => {
            let k = number("k");
            let groups = input.group_by_window(size("size"), move |x| Ok(sum(x).rem_euclid(k)));
            stacked(groups.map(|(_, group)| group))
        }
        "bucket_by_sequence_length" => {
            let buckets = Buckets::new(sizes(&step["boundaries"]), sizes(&step["sizes"]))
                .padding(Padding::new().value(number("value")));
            let buckets = if drops { buckets.drop_remainder() } else { buckets };
            let buckets =
                if step["pad_to_boundary"] == true { buckets.pad_to_boundary() } else { buckets };
            input.bucket_by_sequence_length(buckets, |x| Ok(x.dense::<i64>(ENTRY)?.shape()[0]))
        }
        "choose_from_datasets" => {
            let inputs = step["inputs"].as_array().unwrap().iter().map(build);
            let when_empty =
                if step["stop_on_empty"] == true { WhenEmpty::Stop } else { WhenEmpty::Drain };
            Dataset::choose_from_datasets(
                inputs.collect::<Result<Vec<_>>>()?,
                input.map(|x| sum(&x)),
                when_empty,
            )
        }
        "unique" => input.unique_by(sum),
        "cache" => input.cache(),
        "ignore_errors" => input.ignore_errors(None),
        name => panic!("unknown op {name}"),
    })
}
