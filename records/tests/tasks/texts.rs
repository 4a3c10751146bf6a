//! JSON Lines as people and tools write them.

use std::fs::{self, File};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use feedrace::prelude::*;
use feedrace::records::{Conversion, Progress, Target};

use crate::support::{Folder, converted};

fn read(lines: &str, spec: Option<Spec>) -> Result<String, String> {
    converted("in.jsonl", lines, &Conversion { spec, ..Conversion::default() })
}

#[test]
fn scalars_booleans_and_any_spacing_are_read() {
    let lines = "\u{feff}{\"a\": 1, \"b\": true}\r\n\r\n  {\n \"a\": [ 2.5 , 3 ],\n \"c\": \"\\u00e9\"\n}{\"a\": []}";
    let records =
        "{\"a\":[1.0],\"b\":[1]}\n{\"a\":[2.5,3.0],\"c\":[\"é\"]}\n{\"a\":{\"float32\":[]}}\n";
    assert_eq!(read(lines, None).unwrap(), records);
}

#[test]
fn a_spec_restores_what_jq_blurs() {
    let spec = Spec::new().fixed::<f32>("x", [2]).fixed::<i64>("id", []);
    assert_eq!(read(r#"{"x":[1,-0]}"#, Some(spec.clone())).unwrap(), "{\"x\":[1.0,-0.0]}\n");
    let faults = [
        (r#"{"id":1.5}"#, r#""id": "1.5" does not fit int64"#),
        (r#"{"id":"1"}"#, r#""id": the string "1" does not fit int64"#),
        (r#"{"id":{"float32":[1]}}"#, r#""id": expected int64 values, found float32"#),
        (r#"{"x":[1]}"#, r#""x": expected"#),
        (r#"{"new":1}"#, r#""new": the spec has no such key"#),
    ];
    for (line, cause) in faults {
        let message = read(&format!("{{}}\n{line}"), Some(spec.clone())).unwrap_err();
        assert!(message.starts_with(&format!("in.jsonl, line 2, feature {cause}")), "{message}");
    }
}

#[test]
fn a_fault_is_named_with_its_line() {
    let faults = [
        (r#"{"a":"x"}"#, "here is a string, but line 1 has a number"),
        (r#"{"b":[1,"x"]}"#, "has a number"),
        (r#"{"a":9223372036854775808}"#, "does not fit int64"),
        (r#"{"b":[0.5,16777217]}"#, "would round"),
        (r#"{"b":1e39}"#, "does not fit float32"),
        (r#"{"a":1,"a":2}"#, "twice"),
        (r#"{"b":{"c":1}}"#, "flatten"),
        (r#"{"b":[[1]]}"#, "a list in a list"),
        (r#"{"b":[1,null]}"#, "null in a list"),
        (r#"{"b":{"base64":"!"}}"#, "base64"),
        (r#"{"b":NaN}"#, "no NaN"),
        (r#"{"a":[1,,2]}"#, "no number"),
        (r#"{"a":[1,nul]}"#, "invalid JSON"),
        (r#"{"a":[007]}"#, "no number"),
        (r#"{"b":[1.2.3]}"#, "does not fit"),
        (r#"{"a":1,}"#, "trailing comma"),
        (r#"{"a":[1"#, "never ends"),
        (r#"[{"a":1}]"#, "jq -c"),
        ("// note", "expected a JSON object"),
    ];
    for (line, cause) in faults {
        let message = read(&format!("{{\"a\":1}}\n\n{line}\n"), None).unwrap_err();
        assert!(message.starts_with("in.jsonl, line 3") && message.contains(cause), "{message}");
    }
}

#[test]
fn lines_are_counted_through_many_blocks() {
    for record in
        ["{\"a\":[1,2]}\r\n", "{\n  \"b\": [\n    {\n      \"base64\": \"/w==\"\n    }\n  ]\n}\n"]
    {
        let message = read(&format!("{}oops", record.repeat(60_000)), None).unwrap_err();
        let line = 1 + 60_000 * record.lines().count();
        assert!(message.starts_with(&format!("in.jsonl, line {line}:")), "{message}");
    }
}

/// Records whose last lies beyond the sample that dtypes are guessed from.
fn far_apart(first: &str, last: &str) -> String {
    let filler = format!("{{\"pad\":\"{}\"}}\n", "x".repeat(60_000));
    format!("{first}\n{}{last}\n", filler.repeat(40))
}

#[test]
fn a_file_gets_what_a_stream_does_whatever_turns_up_late() {
    let values = ["1", "2.0", r#""NaN""#, "[]", r#"{"float32":[]}"#, r#"{"bytes":["b"]}"#];
    let records = values.map(|value| format!(r#"{{"a":{value}}}"#));
    let (folder, how) = (Folder::new(), Conversion::default());
    for first in records.iter().map(String::as_str).chain(["{}"]) {
        for last in &records {
            let source = folder.put("in.jsonl", far_apart(first, last));
            let written = |target, name| {
                let outcome = source.convert(&how, target).map_err(|error| error.to_string());
                outcome.map(|_| fs::read(folder.path(name)).unwrap())
            };
            // A stream cannot start again, so all the input is looked at first.
            let stream = Target::stream("s.tfrecord", File::create(folder.path("stream")).unwrap());
            let is_same = written(folder.target("file"), "file") == written(stream, "stream");
            assert!(is_same, "{first}, and then {last}");
        }
    }
    assert_eq!(folder.names(), ["file", "in.jsonl", "stream"]);
}

#[test]
fn the_input_is_read_once_unless_its_start_misleads() {
    for (last, expected) in [(r#"{"a":2}"#, 1), (r#"{"a":2.5}"#, 3)] {
        let (folder, passes) = (Folder::new(), Arc::new(AtomicU32::new(0)));
        let lines = far_apart(r#"{"a":1}"#, &far_apart("{}", last));
        let (counted, was_at_end) = (passes.clone(), AtomicBool::new(false));
        let count_ends = move |Progress { bytes, total_bytes, .. }| {
            let is_at_end = Some(bytes) == total_bytes;
            counted.fetch_add(u32::from(is_at_end & !was_at_end.swap(is_at_end, Relaxed)), Relaxed);
        };
        let source = folder.put("in.jsonl", lines).with_pool(Pool::new(1)).watched_by(count_ends);
        source.convert(&Conversion::default(), folder.target("out")).unwrap();
        assert_eq!(passes.load(Relaxed), expected);
    }
}

#[test]
fn a_spec_may_not_give_a_key_twice() {
    let feature = r#"{"kind": "varlen", "dtype": "int64"}"#;
    let error =
        Spec::from_json(&format!("{{\"features\": {{\"a\": {feature},\n\"a\": {feature}}}}}"))
            .unwrap_err();
    assert!(error.message().contains("\"a\" is given twice at line 2"), "{error}");
}
