//! Reading and comparing the JSON of the cases.

use base64::prelude::{BASE64_STANDARD, Engine};
use feedrace::{Bytes, ErrorKind};
use serde::Serialize;
use serde_json::Value;

pub(crate) fn bytes(base64: &Value) -> Bytes {
    BASE64_STANDARD.decode(base64.as_str().unwrap()).unwrap().into()
}

/// A list of base64 strings. An absent list is empty.
pub(crate) fn records(list: &Value) -> Vec<Bytes> {
    list.as_array().into_iter().flatten().map(bytes).collect()
}

/// An error kind under the name that the cases use.
pub(crate) fn kind_name(kind: ErrorKind) -> String {
    let mut name = String::new();
    for letter in format!("{kind:?}").chars() {
        name.extend((letter.is_uppercase() && !name.is_empty()).then_some('_'));
        name.push(letter.to_ascii_lowercase());
    }
    name
}

/// Compares what `actual` prints as with tensor JSON.
#[track_caller]
pub(crate) fn assert_same(actual: &impl Serialize, expected: &Value) {
    let printed = serde_json::from_str(&serde_json::to_string(actual).unwrap()).unwrap();
    assert_eq!(with_float_bits(printed), with_float_bits(expected.clone()));
}

/// Replaces each finite float by its exact value as text, which tells -0.0 from 0.0.
fn with_float_bits(mut json: Value) -> Value {
    let exact: Option<fn(f64) -> String> = match json["dtype"].as_str() {
        Some("float16" | "bfloat16" | "float32") => Some(|value| format!("{:?}", value as f32)),
        Some("float64") => Some(|value| format!("{value:?}")),
        _ => None,
    };
    match (&mut json, exact) {
        (Value::Object(tensor), Some(exact)) => {
            for value in tensor["values"].as_array_mut().unwrap() {
                *value = value.as_f64().map_or(value.take(), |number| exact(number).into());
            }
        }
        (Value::Object(members), None) => {
            members.values_mut().for_each(|v| *v = with_float_bits(v.take()))
        }
        (Value::Array(items), _) => items.iter_mut().for_each(|v| *v = with_float_bits(v.take())),
        _ => {}
    }
    json
}
