//! Helpers that several test files use.

use std::path::{Path, PathBuf};

use feedrace::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// Settings for a property test that draws the same cases on every run.
pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub(crate) fn all<T: Send + 'static>(dataset: &Dataset<T>) -> Vec<T> {
    dataset.iter().collect::<Result<_>>().unwrap()
}

pub(crate) fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

/// Every element, with errors as their text.
pub(crate) fn outcomes<T>(elements: impl IntoIterator<Item = Result<T>>) -> Vec<Result<T, String>> {
    elements.into_iter().map(|element| element.map_err(|error| error.to_string())).collect()
}

pub(crate) fn only_error<T: Send + 'static>(dataset: &Dataset<T>) -> Error {
    let mut errors = dataset.iter().filter_map(Result::err);
    let error = errors.next().expect("there is an error");
    assert!(errors.next().is_none());
    error
}

/// A record with this id, and as many bytes of padding.
pub(crate) fn record(id: i64, padding: usize) -> Bytes {
    let words: Vec<_> = (0..id % 4).collect();
    Example::new()
        .with("id", id)
        .with("words", words)
        .with("padding", vec![7_u8; padding])
        .to_bytes()
}

/// A record that [`spec`] refuses.
pub(crate) fn misfit() -> Bytes {
    Example::new().with("id", "seven").to_bytes()
}

pub(crate) fn spec() -> Spec {
    Spec::new().fixed::<i64>("id", []).ragged::<i64>("words", [])
}

pub(crate) fn ids(features: Features) -> Vec<i64> {
    features.dense::<i64>("id").unwrap().as_slice().into()
}

pub(crate) fn write(
    folder: &Path,
    name: &str,
    records: impl IntoIterator<Item = Bytes>,
) -> PathBuf {
    let path = folder.join(name);
    let mut writer = RecordWriter::create(&path).unwrap();
    records.into_iter().for_each(|record| writer.write(record).unwrap());
    writer.finish().unwrap();
    path
}

pub(crate) fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = std::fs::read(path).unwrap();
    change(&mut bytes);
    std::fs::write(path, bytes).unwrap();
}
