//! `framing.jsonl`. Each case is read as a file, and from a reader that gives a few bytes at a time.

use feedrace::prelude::*;
use serde_json::Value;
use tokio::io::AsyncWriteExt;

use crate::tensor_json::{bytes, kind_name, records};

pub(crate) fn run(case: &Value) {
    let content = bytes(&case["file"]);
    let compression: Compression = case["compression"].as_str().unwrap().parse().unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &content).unwrap();

    check(case, Dataset::tfrecord_as(file.path(), compression));
    if case["error"].is_null() {
        check(case, Dataset::tfrecord(file.path()));
    }

    let (mut writer, reader) = tokio::io::duplex(7 + content.len() / 20);
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    std::thread::scope(|scope| {
        // The write fails if the reading stops at a fault.
        scope.spawn(move || _ = runtime.block_on(writer.write_all(&content)));
        check(case, Dataset::tfrecord_reader(reader, compression));
    });
}

#[track_caller]
fn check(case: &Value, dataset: Dataset<Bytes>) {
    let mut fault = None;
    let found: Vec<_> =
        dataset.iter().map_while(|record| record.map_err(|e| fault = Some(e)).ok()).collect();

    let certain = records(&case["records"]);
    let possible = [certain.clone(), records(&case["optional_records"])].concat();
    assert!(found.starts_with(&certain) && possible.starts_with(&found), "{} records", found.len());
    let kind = fault.as_ref().map(|fault| kind_name(fault.kind()));
    assert_eq!(kind.as_deref(), case["error"].as_str(), "{fault:?}");
    if let Some(fault) = fault {
        assert!(fault.file().is_some());
        assert_eq!(fault.record(), Some(found.len() as u64));
        assert_eq!(fault.offset(), Some(found.iter().map(|record| record.len() as u64 + 16).sum()));
    }
}
