//! `features.json`, in the three forms that TFDS has written.
//!
//! Each feature names a Python class and has some content. The oldest form is
//! `{"type", "content"}` with Python's own values. The next has protobuf's JSON as that content.
//! The current one is protobuf's JSON throughout, in which a field of its own holds the content.

use std::borrow::Cow;

use feedrace_ops::{DType, Error, Result, ensure, error};
use serde_json::Value;

use super::feature::{Content, Dims, Encoding, Feature, unknown_count};

/// Of groups and sequences.
pub(super) const MAX_DEPTH: usize = 32;

pub(super) fn features(root: &Value) -> Result<Vec<Feature>> {
    let mut features = Vec::new();
    Place::default().read(root, &mut features)?;
    ensure!(!features.is_empty(), BadMetadata, "there are no features");
    Ok(features)
}

/// Protobuf's JSON has 64-bit integers as strings.
pub(super) fn integer(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

/// A field, under its name in snake case or in camel case.
fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    let is_named = |key: &str| {
        key == name || key.to_lowercase().chars().eq(name.chars().filter(|&letter| letter != '_'))
    };
    let mut fields = object.as_object().into_iter().flatten();
    fields.find(|(key, _)| is_named(key)).map_or(&Value::Null, |(_, value)| value)
}

/// Where in the tree of features the reading is.
#[derive(Clone, Default)]
struct Place {
    names: Vec<String>,
    lengths: Dims,
    is_in_dataset: bool,
}

impl Place {
    fn read(&self, node: &Value, features: &mut Vec<Feature>) -> Result<()> {
        self.read_unplaced(node, features).map_err(|error| match error.feature() {
            None if !self.names.is_empty() => error.in_feature(self.names.join("/")),
            _ => error,
        })
    }

    fn read_unplaced(&self, node: &Value, features: &mut Vec<Feature>) -> Result<()> {
        let depth = self.names.len() + self.lengths.len();
        ensure!(depth <= MAX_DEPTH, Limit, "features nest more than {MAX_DEPTH} deep");
        let (full_name, content, is_protobuf) = class_and_content(node)?;
        // A class from anywhere else may decode in a way of its own, whatever it stores.
        let class = full_name.strip_prefix("tensorflow_datasets.core.");
        let class = class.and_then(|name| name.rsplit('.').next()).unwrap_or(full_name);
        let text = || Content::plain(DType::Bytes, []);
        match class {
            "FeaturesDict" => {
                let members = if is_protobuf { &content["features"] } else { &content };
                for (name, member) in members.as_object().into_iter().flatten() {
                    self.member(name).read(member, features)?;
                }
            }
            "Sequence" | "Dataset" => {
                // Protobuf leaves out a length of zero.
                let length = content.get("length").map_or(Ok(is_protobuf.then_some(0)), size)?;
                self.item(length, class == "Dataset").read(&content["feature"], features)?;
            }
            "Translation" => {
                let languages = content["languages"].as_array().into_iter().flatten();
                for language in languages.filter_map(Value::as_str) {
                    features.push(self.member(language).leaf("Text", text())?);
                }
            }
            "TranslationVariableLanguages" => {
                for name in ["language", "translation"] {
                    features.push(self.item(None, false).member(name).leaf("Text", text())?);
                }
            }
            "Video" => {
                let dims = dims(&content["shape"])?;
                let (&frames, frame) = dims.split_first().unwrap_or((&None, &[]));
                features.push(self.item(frames, false).leaf(class, image(&content, frame)?)?);
            }
            _ => {
                let labels = if class == "LabeledImage" { &content["label"] } else { &content };
                let class_count = size(field(labels, "num_classes"))?;
                features.push(Feature { class_count, ..self.leaf(class, leaf(class, &content)?)? });
            }
        }
        Ok(())
    }

    fn member(&self, name: &str) -> Self {
        Self { names: [self.names.as_slice(), &[name.into()]].concat(), ..self.clone() }
    }

    fn item(&self, length: Option<usize>, is_in_dataset: bool) -> Self {
        let lengths = [self.lengths.as_slice(), &[length]].concat();
        Self { names: self.names.clone(), lengths, is_in_dataset }
    }

    fn leaf(&self, class: &str, mut content: Content) -> Result<Feature> {
        let Self { names, lengths, is_in_dataset } = self.clone();
        ensure!(!names.is_empty(), BadMetadata, "expected a FeaturesDict, found the class {class}");
        if let Content::Tensor { dims, encoding: Encoding::None, .. } = &content {
            // The length of a list can tell one dimension, and nested sequences take that one.
            let open = if lengths.len() > 1 { 1 } else { unknown_count(&lengths) };
            if open + unknown_count(dims) > 1 {
                content = unsupported("the records do not hold all its unknown dimensions");
            }
        }
        Ok(Feature {
            names,
            lengths,
            is_in_dataset,
            class: class.into(),
            class_count: None,
            content,
        })
    }
}

/// Also says whether the content is protobuf's JSON.
fn class_and_content(node: &Value) -> Result<(&str, Cow<'_, Value>, bool)> {
    let parsed =
        |text| serde_json::from_str(text).map(Cow::Owned).map_err(|e| error!(BadMetadata, "{e}"));
    if let Some(class) = node["type"].as_str() {
        let content = &node["content"];
        let content = content.as_str().map_or(Ok(Cow::Borrowed(content)), parsed)?;
        return Ok((
            class,
            content,
            node["proto_cls"].as_str().is_some_and(|name| !name.is_empty()),
        ));
    }
    let class = field(node, "python_class_name").as_str();
    let class = class.ok_or_else(|| error!(BadMetadata, "a feature does not name its class"))?;
    if let Some(text) = field(node, "json_feature")["json"].as_str() {
        return Ok((class, parsed(text)?, false));
    }
    // The fields that describe a feature are all strings.
    let content = node.as_object().into_iter().flatten().find(|(_, value)| value.is_object());
    Ok((class, Cow::Borrowed(content.map_or(&Value::Null, |(_, content)| content)), true))
}

fn leaf(class: &str, content: &Value) -> Result<Content> {
    Ok(match class {
        "Audio" if field(content, "lazy_decode") == true => {
            unsupported("audio files are not decoded")
        }
        "Tensor" | "Scalar" | "Audio" => tensor(content)?,
        "Text" if content["use_encoder"] == true => Content::plain(DType::Int64, [None]),
        "Text" => Content::plain(DType::Bytes, []),
        "ClassLabel" => Content::plain(DType::Int64, []),
        "BBoxFeature" => Content::plain(DType::Float32, [Some(4)]),
        "Image" | "LabeledImage" => image(content, &dims(&content["shape"])?)?,
        _ => unsupported("only its own Python code can decode this class"),
    })
}

fn unsupported(reason: impl Into<String>) -> Content {
    Content::Unsupported(reason.into())
}

fn tensor(content: &Value) -> Result<Content> {
    let name = content["dtype"].as_str().ok_or_else(|| error!(BadMetadata, "it has no dtype"))?;
    let Some(dtype) = dtype(name) else {
        return Ok(unsupported(format!("there are no tensors of {name}")));
    };
    let encoding = match &*content["encoding"].as_str().unwrap_or_default().to_lowercase() {
        "" | "none" => Encoding::None,
        "bytes" if dtype != DType::Bytes => Encoding::Bytes,
        "zlib" if dtype != DType::Bytes => Encoding::Zlib,
        other => return Ok(unsupported(format!("{name} has no encoding {other:?}"))),
    };
    let (dims, is_optional) = (dims(&content["shape"])?, content["optional"] == true);
    Ok(Content::Tensor { dtype, dims, encoding, is_optional })
}

fn image(content: &Value, dims: &[Option<usize>]) -> Result<Content> {
    let name = content["dtype"].as_str().unwrap_or("uint8");
    Ok(match (dtype(name), <[_; 3]>::try_from(dims)) {
        (Some(dtype @ (DType::UInt8 | DType::UInt16)), Ok(dims))
        | (Some(dtype @ DType::Float32), Ok(dims @ [_, _, Some(1)])) => {
            Content::Image { dtype, dims }
        }
        _ => unsupported(format!("there are no images of {name} with {} dimensions", dims.len())),
    })
}

fn dtype(name: &str) -> Option<DType> {
    match name.rsplit('.').next()? {
        "string" | "str" | "str_" | "object" | "object_" => Some(DType::Bytes),
        "bool_" => Some(DType::Bool),
        name => serde_json::from_value(name.into()).ok(),
    }
}

fn dims(shape: &Value) -> Result<Dims> {
    match shape.get("dimensions").unwrap_or(shape) {
        Value::Array(sizes) => sizes.iter().map(size).collect(),
        Value::Object(_) | Value::Null => Ok(Dims::new()),
        other => Err(bad("shape", other)),
    }
}

/// An unknown size is null or -1.
pub(super) fn size(value: &Value) -> Result<Option<usize>> {
    match integer(value) {
        None if value.is_null() => Ok(None),
        Some(-1) => Ok(None),
        size => {
            size.and_then(|size| size.try_into().ok()).map(Some).ok_or_else(|| bad("size", value))
        }
    }
}

fn bad(what: &str, value: &Value) -> Error {
    error!(BadMetadata, "{value} is not a {what}")
}
