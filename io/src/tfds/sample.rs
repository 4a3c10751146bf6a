//! A folder for the examples in the docs.

use std::path::Path;

use feedrace_ops::{Bytes, Result};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::info::INFO_FILE;
use crate::RecordWriter;
use crate::proto::Example;

/// A grey PNG of one pixel, of 200.
const FRAME: &[u8] = b"\x89PNG\x0d\x0a\x1a\x0a\
    \0\0\0\x0dIHDR\0\0\0\x01\0\0\0\x01\x08\0\0\0\0\x3a\x7e\x9bU\
    \0\0\0\x0aIDATx\x9cc\x38\x01\0\0\xca\0\xc9\x99\xca\x5d\x7e\
    \0\0\0\0IEND\xaeB\x60\x82";

/// Writes a tiny RLDS dataset to a temporary folder, to try things on.
///
/// Its split `train` has ten episodes of three steps. Each has an `id` and a `task`, and each step
/// an `action`, an `is_last`, and an `observation` of a `state` and an `image`.
///
/// ```
/// let folder = feedrace::tfds::sample()?;
/// assert_eq!(feedrace::Tfds::open(folder.path())?.split("train").iter().count(), 10);
/// # feedrace::Result::<()>::Ok(())
/// ```
pub fn sample() -> Result<TempDir> {
    let folder = tempfile::tempdir()?;
    write_sample(folder.path())?;
    Ok(folder)
}

/// Writes the dataset of [`sample`] to a local folder, which must exist.
#[doc(hidden)]
pub fn write_sample(folder: &Path) -> Result<()> {
    let splits = json!([{"name": "train", "shardLengths": [6, 4]}]);
    let info = json!({"name": "reach", "version": "1.0.0", "splits": splits});
    std::fs::write(folder.join(INFO_FILE), info.to_string())?;
    std::fs::write(folder.join("features.json"), features().to_string())?;
    std::fs::write(folder.join("task.labels.txt"), "push\nlift\n")?;
    for (shard, ids) in [0..6, 6..10].into_iter().enumerate() {
        let name = format!("reach-train.tfrecord-{shard:05}-of-00002");
        let mut writer = RecordWriter::create(folder.join(name))?;
        ids.into_iter().try_for_each(|id| writer.write_message(&episode(id)))?;
        writer.finish()?;
    }
    Ok(())
}

fn features() -> Value {
    let of = |class, content| json!({"type": format!("tensorflow_datasets.core.features.{class}"), "content": content});
    let tensor = |dtype, shape: &[usize]| of("Tensor", json!({"dtype": dtype, "shape": shape}));
    let image = of("Image", json!({"shape": [1, 1, 3]}));
    let step = json!({
        "action": tensor("float32", &[2]),
        "is_last": tensor("bool", &[]),
        "observation": of("FeaturesDict", json!({"image": image, "state": tensor("int32", &[])})),
    });
    let steps = of("Dataset", json!({"feature": of("FeaturesDict", step)}));
    let task = of("ClassLabel", json!({"num_classes": 2}));
    of("FeaturesDict", json!({"id": tensor("int64", &[]), "steps": steps, "task": task}))
}

fn episode(id: i64) -> Example {
    Example::new()
        .with("id", id)
        .with("task", id % 2)
        .with("steps/action", [0.0, 0.5, 1.0, 1.5, 2.0, 2.5])
        .with("steps/is_last", [0, 0, 1])
        .with("steps/observation/state", [1, 2, 3])
        .with("steps/observation/image", vec![Bytes::from_static(FRAME); 3])
}
