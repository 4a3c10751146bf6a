//! Spec JSON, described in `docs/specs.md`.

use std::collections::BTreeMap;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use feedrace_ops::{Bytes, DType, Dense, Element, Error, Result, Tensor, ensure, error};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::repeats::NoRepeats;
use super::{FeatureKind, FeatureSpec, Outputs, Partition, Spec};

const VERSION: u64 = 1;

/// Features stay untyped at first, so that a fault in one can be given its name.
#[derive(Serialize, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "an object with \"features\", or \"context\" and \"sequence\""
)]
struct SpecJson<F> {
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    features: Option<BTreeMap<String, F>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    context: Option<BTreeMap<String, F>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sequence: Option<BTreeMap<String, F>>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
#[serde(expecting = "an object with a \"kind\" and a \"dtype\"")]
enum FeatureJson {
    Fixed {
        dtype: DType,
        #[serde(default)]
        shape: Vec<usize>,
        #[serde(skip_serializing_if = "Option::is_none")]
        default: Option<Value>,
    },
    FixedSequence {
        dtype: DType,
        #[serde(default)]
        shape: Vec<usize>,
        #[serde(default)]
        allow_missing: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        default: Option<Value>,
    },
    Varlen {
        dtype: DType,
    },
    Sparse {
        dtype: DType,
        index_keys: Vec<String>,
        value_key: String,
        size: Vec<usize>,
        #[serde(default)]
        already_sorted: bool,
    },
    Ragged {
        dtype: DType,
        #[serde(skip_serializing_if = "Option::is_none")]
        value_key: Option<String>,
        #[serde(default)]
        partitions: Vec<Partition>,
    },
}

impl Spec {
    /// Reads and checks spec JSON.
    ///
    /// ```
    /// use feedrace::Spec;
    ///
    /// let json = r#"{"features": {"label": {"kind": "fixed", "dtype": "int64", "shape": []}}}"#;
    /// assert_eq!(Spec::from_json(json)?, Spec::new().fixed::<i64>("label", []));
    /// # feedrace::Result::<()>::Ok(())
    /// ```
    pub fn from_json(json: &str) -> Result<Self> {
        let json = json.trim_start_matches('\u{feff}');
        serde_json::from_str::<NoRepeats>(json).map_err(bad_json)?;
        let SpecJson::<Value> { version, features, context, sequence } =
            serde_json::from_str(json).map_err(bad_json)?;
        let version = version.unwrap_or(VERSION);
        ensure!(version == VERSION, BadSpec, "spec version {version} needs a newer feedrace");
        let spec = match (features, context, sequence) {
            (features, None, None) => {
                Self { features: read_outputs(features)?, feature_lists: None }
            }
            (None, context, sequence) => Self {
                features: read_outputs(context)?,
                feature_lists: Some(read_outputs(sequence)?),
            },
            _ => {
                return Err(error!(
                    BadSpec,
                    r#""features" cannot stand beside "context" or "sequence""#
                ));
            }
        };
        spec.check()?;
        Ok(spec)
    }

    /// Reads and checks a file of spec JSON.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let load =
            || Self::from_json(&std::io::read_to_string(crate::storage::Reader::open(path)?)?);
        load().map_err(|error| error.in_file(path.display()))
    }

    /// Writes spec JSON.
    pub fn to_json(&self) -> String {
        let write = |outputs: &Outputs| {
            outputs.iter().map(|(name, output)| (name.clone(), write_output(output))).collect()
        };
        let (first, sequence) =
            (Some(write(&self.features)), self.feature_lists.as_ref().map(write));
        let (features, context) = if sequence.is_some() { (None, first) } else { (first, None) };
        let json = SpecJson { version: None, features, context, sequence };
        serde_json::to_string_pretty(&json).expect("all keys are strings")
    }
}

fn bad_json(error: serde_json::Error) -> Error {
    error!(BadSpec, "invalid spec JSON: {error}")
}

fn read_outputs(outputs: Option<BTreeMap<String, Value>>) -> Result<Outputs> {
    let read = |(name, json): (String, Value)| match read_output(json) {
        Ok(output) => Ok((name, output)),
        Err(error) => Err(error.in_feature(name)),
    };
    outputs.into_iter().flatten().map(read).collect()
}

fn read_output(json: Value) -> Result<FeatureSpec> {
    let tensor =
        |json: Option<Value>, dtype| json.map(|json| read_default(&json, dtype)).transpose();
    let (dtype, kind) = match serde_json::from_value(json).map_err(bad_json)? {
        FeatureJson::Fixed { dtype, shape, default } => {
            (dtype, FeatureKind::Fixed { shape, default: tensor(default, dtype)? })
        }
        FeatureJson::FixedSequence { dtype, shape, allow_missing, default } => (
            dtype,
            FeatureKind::FixedSequence { shape, allow_missing, pad: tensor(default, dtype)? },
        ),
        FeatureJson::Varlen { dtype } => (dtype, FeatureKind::VarLen),
        FeatureJson::Sparse { dtype, index_keys, value_key, size, already_sorted } => {
            (dtype, FeatureKind::Sparse { index_keys, value_key, size, already_sorted })
        }
        FeatureJson::Ragged { dtype, value_key, partitions } => {
            (dtype, FeatureKind::Ragged { value_key, partitions })
        }
    };
    Ok(FeatureSpec { dtype, kind })
}

fn write_output(output: &FeatureSpec) -> FeatureJson {
    let FeatureSpec { dtype, kind } = output.clone();
    match kind {
        FeatureKind::Fixed { shape, default } => {
            FeatureJson::Fixed { dtype, shape, default: default.map(write_default) }
        }
        FeatureKind::FixedSequence { shape, allow_missing, pad } => FeatureJson::FixedSequence {
            dtype,
            shape,
            allow_missing,
            default: pad.map(write_default),
        },
        FeatureKind::VarLen => FeatureJson::Varlen { dtype },
        FeatureKind::Sparse { index_keys, value_key, size, already_sorted } => {
            FeatureJson::Sparse { dtype, index_keys, value_key, size, already_sorted }
        }
        FeatureKind::Ragged { value_key, partitions } => {
            FeatureJson::Ragged { dtype, value_key, partitions }
        }
    }
}

fn write_default(default: Tensor) -> Value {
    let mut json = serde_json::json!(default);
    let is_scalar = json["shape"].as_array().is_some_and(Vec::is_empty);
    if is_scalar { json["values"][0].take() } else { json["values"].take() }
}

fn read_default(json: &Value, dtype: DType) -> Result<Tensor> {
    match dtype {
        DType::Float32 => read_values(json, read_float),
        DType::Bytes => read_values(json, read_bytes),
        // `Spec::check` refuses the dtypes that records cannot hold.
        _ => read_values(json, Value::as_i64),
    }
}

fn read_values<T: Element>(json: &Value, read: fn(&Value) -> Option<T>) -> Result<Tensor> {
    let read = |json| {
        read(json).ok_or_else(|| error!(BadSpec, "the default {json} is no {} value", T::DTYPE))
    };
    Ok(match json {
        Value::Array(values) => values.iter().map(read).collect::<Result<Dense<T>>>()?.into(),
        scalar => Dense::scalar(read(scalar)?).into(),
    })
}

fn read_float(json: &Value) -> Option<f32> {
    match json.as_str() {
        Some("NaN") => Some(f32::NAN),
        Some("Infinity") => Some(f32::INFINITY),
        Some("-Infinity") => Some(f32::NEG_INFINITY),
        _ => json.as_f64().map(|value| value as f32).filter(|value| value.is_finite()),
    }
}

fn read_bytes(json: &Value) -> Option<Bytes> {
    match json {
        Value::String(text) => Some(text.clone().into()),
        _ => BASE64_STANDARD.decode(json.get("base64")?.as_str()?).ok().map(Bytes::from),
    }
}
