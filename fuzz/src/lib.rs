//! What the fuzz targets share.
//!
//! A target's input is a protobuf message, its `Case`, whose fields may hold more protobuf, JSON
//! or plain bytes. [`mutate`] changes it without breaking the syntax around the change.

mod allocator;
pub mod mutate;
pub mod parsing;
pub mod stream;

use std::fmt::Debug;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use feedrace_ops::Bytes;
use prost::Message;
use serde_json::Value;

/// Defines a target from a function that gives its first cases, and one that checks a case.
#[macro_export]
macro_rules! target {
    ($seeds:expr, $check:expr) => {
        libfuzzer_sys::fuzz_target!(init: $crate::write_seeds($seeds), |input: &[u8]| {
            _ = prost::Message::decode(input).map($check);
        });
        libfuzzer_sys::fuzz_mutator!(|input: &mut [u8], len: usize, limit: usize, seed: u32| {
            let changed = $crate::mutate::mutate(&input[..len], &input[..len], seed);
            $crate::mutate::deliver(&changed, &mut input[..limit])
        });
        libfuzzer_sys::fuzz_crossover!(|input: &[u8], donor: &[u8], out: &mut [u8], seed: u32| {
            $crate::mutate::deliver(&$crate::mutate::mutate(input, donor, seed), out)
        });
    };
}

/// Writes the first cases into the folder that `FUZZ_SEEDS` names, if it is set.
pub fn write_seeds<C: Message>(seeds: fn() -> Vec<C>) {
    let Some(folder) = std::env::var_os("FUZZ_SEEDS") else { return };
    for (number, seed) in seeds().iter().enumerate() {
        let path = Path::new(&folder).join(format!("seed-{number}"));
        std::fs::write(path, seed.encode_to_vec()).unwrap();
    }
}

/// The cases in a file of the conformance tests.
pub fn conformance_cases(name: &str) -> Vec<Value> {
    let path = format!("{}/../tests/conformance/cases/{name}.jsonl", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(path).unwrap();
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

/// The bytes that a conformance case holds in `field`, if it has that.
pub fn base64(field: &Value) -> Option<Bytes> {
    Some(BASE64_STANDARD.decode(field.as_str()?).ok()?.into())
}

/// As `assert_eq`, but NaN equals itself.
#[track_caller]
pub fn assert_same<T: Debug + PartialEq>(found: &T, expected: &T) {
    if found != expected {
        assert_eq!(format!("{found:?}"), format!("{expected:?}"));
    }
}
