//! Features as the records store them, whatever the metadata says.

use feedrace_ops::{Bytes, DType, Dense, Features, Result, Tensor, Value, ensure};

use crate::parse::{Stored, for_each_entry};

/// The list under the key `path`, or else a group of those below it.
pub(super) fn raw(path: &str, record: &Bytes) -> Result<Value> {
    let (mut own, mut below) = (None, Vec::new());
    for_each_entry(record, |key, stored, _| match key.strip_prefix(path.as_bytes()) {
        Some([]) => own = Some(stored),
        Some([b'/', rest @ ..]) => below.push((String::from_utf8_lossy(rest), stored)),
        _ => {}
    })?;
    if let Some(stored) = own {
        return Ok(raw_list(stored)?.into());
    }
    ensure!(!below.is_empty(), MissingFeature, "the record has no such key");
    let add = |lists: Features, (name, stored)| Ok(lists.with(name, raw_list(stored)?));
    below.into_iter().try_fold(Features::new(), add).map(Value::from)
}

fn raw_list(stored: Stored<'_>) -> Result<Tensor> {
    Ok(match stored.unchecked_dtype()? {
        Some(DType::Int64) => Dense::<i64>::vector(stored.values::<i64>()?).into(),
        Some(DType::Float32) => Dense::<f32>::vector(stored.values::<f32>()?).into(),
        _ => Dense::<Bytes>::vector(stored.values::<Bytes>()?).into(),
    })
}
