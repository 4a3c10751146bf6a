//! The features of a folder from before `features.json`.
//!
//! Its schema gives a dtype and a shape to the features at the top, and only a name to groups.
//! Records show the keys within those, but not whether a later one holds more values than the
//! first few do. So whatever the schema does not describe is a vector of any length.

use std::collections::BTreeMap;

use feedrace_ops::{Bytes, DType, Result, ensure};
use serde_json::Value;

use super::feature::{Content, Dims, Feature, unknown_count};
use super::json::{self, MAX_DEPTH};
use super::lists::{FLAT_VALUES, ROW_LENGTHS};
use crate::parse::for_each_entry;

pub(super) fn features(schema: &Value, records: &[Bytes]) -> Result<Vec<Feature>> {
    let keys = stored_keys(records)?;
    let described = |name: &str| {
        schema["feature"].as_array().into_iter().flatten().find(|feature| feature["name"] == name)
    };
    let mut features = Vec::new();
    for (key, &dtype) in keys.iter().filter(|(key, _)| !key.contains(ROW_LENGTHS)) {
        let path = key.strip_suffix(FLAT_VALUES).unwrap_or(key);
        let has_level = |level: &usize| keys.contains_key(&format!("{path}{ROW_LENGTHS}{level}"));
        let (lengths, content) = match (0..).take_while(has_level).count() {
            0 => content_of(described(path), dtype).map_err(|error| error.in_feature(path))?,
            levels => (vec![None; levels + 1], Content::plain(dtype, [])),
        };
        // A name may have a slash of its own, as `image/filename` has beside `image`.
        let is_one_name = described(path).is_some()
            || path.match_indices('/').any(|(at, _)| keys.contains_key(&path[..at]));
        let parts = if is_one_name { 1 } else { MAX_DEPTH };
        let names = path.splitn(parts, '/').map(String::from).collect();
        let class =
            if matches!(content, Content::Image { .. }) { "Image" } else { "Tensor" }.into();
        let (is_in_dataset, class_count) = (false, None);
        features.push(Feature { names, lengths, is_in_dataset, class, class_count, content });
    }
    ensure!(!features.is_empty(), BadMetadata, "there is no features.json, and no key to go by");
    features.sort_by(|one, other| one.names.cmp(&other.names));
    Ok(features)
}

fn stored_keys(records: &[Bytes]) -> Result<BTreeMap<String, DType>> {
    let mut keys = BTreeMap::new();
    for (number, record) in (0..).zip(records) {
        let noted = for_each_entry(record, |key, stored, _| {
            if let (Ok(key), Ok(Some(dtype))) = (str::from_utf8(key), stored.dtype()) {
                keys.entry(key.into()).or_insert(dtype);
            }
        });
        noted.map_err(|error| error.at_record(number))?;
    }
    Ok(keys)
}

/// The lengths of the sequences, and the content, of a key that holds `stored`.
fn content_of(described: Option<&Value>, stored: DType) -> Result<(Dims, Content)> {
    let vector = (Dims::new(), Content::plain(stored, [None]));
    let Some(described) = described.filter(|feature| feature["type"].is_string()) else {
        return Ok(vector);
    };
    let sizes = described["shape"]["dim"].as_array().into_iter().flatten();
    let dims: Dims = sizes.map(|dim| json::size(&dim["size"])).collect::<Result<_>>()?;
    Ok(match dims.split_last_chunk() {
        // Integers that are stored as strings are images, or the frames of a video.
        Some((frames, &dims)) if stored == DType::Bytes && described["type"] == "INT" => {
            (frames.into(), Content::Image { dtype: DType::UInt8, dims })
        }
        _ if unknown_count(&dims) > 1 => vector,
        _ => (Dims::new(), Content::plain(stored, dims)),
    })
}
