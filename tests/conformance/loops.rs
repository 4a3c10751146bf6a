//! `loops.jsonl`: TensorArrays, partial shapes, and the shape rule of loops.

use feedrace::prelude::*;
use feedrace::{Element, ShapeInvariant};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::tensor_json::assert_same;

pub(crate) fn run(case: &Value) {
    match (case["kind"].as_str().unwrap(), case["array"]["dtype"].as_str()) {
        ("tensor_array", Some("int64")) => tensor_array::<i64>(case),
        ("tensor_array", Some("float32")) => tensor_array::<f32>(case),
        ("tensor_array", Some("bool")) => tensor_array::<bool>(case),
        ("tensor_array", Some("bytes")) => tensor_array::<Bytes>(case),
        ("shapes", _) => shapes(case),
        ("invariant", _) => invariant(case),
        ("loop", _) => run_loop(case),
        other => panic!("unknown kind of case: {other:?}"),
    }
}

/// Fails for what the types rule out, such as a negative index.
fn read<T: DeserializeOwned>(json: &Value) -> Result<T> {
    T::deserialize(json).map_err(Error::user)
}

fn dense<T: Element + DeserializeOwned>(json: &Value) -> Result<Dense<T>> {
    if json["dtype"] != T::DTYPE.to_string() {
        return Err(Error::user("a tensor of another dtype does not compile"));
    }
    Dense::new(read::<Vec<usize>>(&json["shape"])?, read::<Vec<T>>(&json["values"])?)
}

/// Runs the steps on a plain array, and on a scope's, twice so that it is once in used memory.
fn tensor_array<T: Element + DeserializeOwned>(case: &Value) {
    let options = &case["array"];
    let (size, shape): (usize, Shape) =
        (read(&options["size"]).unwrap(), read(&options["element_shape"]).unwrap());
    let (grows, infers) = (options["dynamic_size"] == true, options["infer_shape"] == true);
    let plain = TensorArray::<T>::new(size).dynamic_size(grows).infer_shape(infers);
    run_steps(&mut plain.element_shape(shape.clone()), case);
    let scope = Scope::new();
    for _ in 0..2 {
        let scoped = scope.tensor_array::<T>(size).dynamic_size(grows).infer_shape(infers);
        run_steps(&mut scoped.element_shape(shape.clone()), case);
    }
}

fn run_steps<T: Element + DeserializeOwned>(array: &mut TensorArray<T>, case: &Value) {
    for step in case["steps"].as_array().unwrap() {
        match run_step(array, step) {
            Ok(result) if step.get("error").is_none() => assert_same(&result, &step["expect"]),
            Err(_) if step.get("error").is_some() => {}
            outcome => panic!("{step} gave {outcome:?}"),
        }
    }
}

fn run_step<T: Element + DeserializeOwned>(
    array: &mut TensorArray<T>,
    step: &Value,
) -> Result<Value> {
    let tensor = |dense: Dense<T>| json!(Tensor::from(dense));
    let (index, value) = (|| read(&step["index"]), || dense::<T>(&step["value"]));
    let list = |name: &str| read::<Vec<usize>>(&step[name]);
    Ok(match step["op"].as_str().unwrap() {
        "write" => json!(match value()? {
            scalar if scalar.rank() == 0 => array.write(index()?, T::from_item(&scalar[0]))?,
            tensor => array.write(index()?, tensor)?,
        }),
        "unstack" => json!(array.unstack(&value()?)?),
        "scatter" => json!(array.scatter(&list("indices")?, &value()?)?),
        "split" => json!(array.split(&value()?, &list("lengths")?)?),
        "size" => json!(array.size()),
        "read" => tensor(array.read(index()?)?),
        "gather" => tensor(array.gather(&list("indices")?)?),
        "concat" => tensor(array.concat()?),
        "stack" => {
            let stacked = array.stack()?.into_owned();
            assert_eq!(array.clone().into_stacked()?, stacked);
            tensor(stacked)
        }
        other => panic!("unknown op {other}"),
    })
}

fn shapes(case: &Value) {
    let [a, b]: [Shape; 2] = [&case["a"], &case["b"]].map(|shape| read(shape).unwrap());
    let or_error = |shape: Result<Shape>| shape.map_or(json!("error"), |shape| json!(shape));
    assert_eq!(case["compatible"], a.is_compatible_with(&b));
    assert_eq!(case["subtype"], a.is_subtype_of(&b));
    assert_eq!(case["merge"], or_error(a.merge(&b)));
    assert_eq!(case["common"], json!(a.common(&b)));
    assert_eq!(case["concatenate"], json!(a.concatenate(&b)));
    assert_eq!(case["broadcast"], or_error(a.broadcast(&b)));
}

fn invariant(case: &Value) {
    let declared = (case["invariant"] != "default").then(|| read(&case["invariant"]).unwrap());
    let accepted = ShapeInvariant::new(&read(&case["initial"]).unwrap(), declared.as_ref())
        .and_then(|invariant| invariant.check(&read(&case["body"]).unwrap()).map(|()| invariant));
    assert_eq!(case["accept"], accepted.is_ok());
    if let Ok(invariant) = accepted {
        assert_eq!(case["result"], json!(invariant.shape()));
    }
}

fn run_loop(case: &Value) {
    let body: Vec<Vec<usize>> = read(&case["body"]).unwrap();
    let initial = Dense::<f32>::zeros(read::<Vec<usize>>(&case["initial"]).unwrap()).unwrap();
    let limit = case["maximum_iterations"].as_i64().map_or(u64::MAX, |limit| limit.max(0) as u64);
    let outcome = Scope::new()
        .named_loop("while")
        .invariants([shape![], read(&case["invariant"]).unwrap()])
        .maximum_iterations(limit)
        .run((0, initial), |(i, _)| *i < body.len(), |(i, _)| Ok((i + 1, Dense::zeros(&body[i])?)));
    match outcome {
        Ok((iterations, x)) => {
            assert_eq!(case["expect"], json!({"iterations": iterations, "shape": x.shape()}))
        }
        Err(error) => assert!(case.get("error").is_some() && error.kind() == ErrorKind::WrongShape),
    }
}
