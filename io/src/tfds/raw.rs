//! Features as the records store them, whatever the metadata says.

use feedrace_ops::{ByteStrings, Bytes, DType, Dense, Features, Result, Tensor, Value, ensure};

use crate::Storable;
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
    fn vector<T: Storable>(stored: Stored<'_>) -> Result<Tensor> {
        let mut values = T::Values::default();
        stored.append::<T>(&mut values)?;
        Ok(Dense::<T>::vector(values).into())
    }
    match stored.dtype()? {
        Some(DType::Int64) => vector::<i64>(stored),
        Some(DType::Float32) => vector::<f32>(stored),
        Some(_) => vector::<Bytes>(stored),
        None => Ok(Dense::<Bytes>::vector(ByteStrings::default()).into()),
    }
}
