//! The command, as a script sees it.

use std::io::{Read, Write};
use std::process::{Command, Stdio};

use feedrace::prelude::*;
use serde_json::{Value, json};
use tempfile::TempDir;

/// A folder with `spec.json`, and records 0 to 4 in `a` and 5 to 9 in `b.gz`.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, ids) in [("a", 0..5), ("b.gz", 5..10)] {
        let mut writer = RecordWriter::create(folder.path().join(name)).unwrap();
        ids.for_each(|id| writer.write_message(&Example::new().with("id", id)).unwrap());
        writer.finish().unwrap();
    }
    let spec = Spec::new().fixed::<i64>("id", []).to_json();
    std::fs::write(folder.path().join("spec.json"), format!("\u{feff}{spec}\r\n")).unwrap();
    folder
}

fn command(folder: &TempDir, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_feedrace"));
    command.current_dir(folder).args(arguments.split(' '));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// The status, the lines of stdout as JSON, and stderr.
fn run_with(folder: &TempDir, arguments: &str, stdin: &[u8]) -> (i32, Vec<Value>, String) {
    let mut child = command(folder, arguments).spawn().unwrap();
    child.stdin.take().unwrap().write_all(stdin).unwrap();
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    let lines = stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    (output.status.code().unwrap(), lines, stderr)
}

fn run(folder: &TempDir, arguments: &str) -> (i32, Vec<Value>, String) {
    run_with(folder, arguments, b"")
}

fn ids(lines: &[Value]) -> Value {
    lines.iter().map(|line| line["id"]["values"].clone()).collect()
}

#[test]
fn count_takes_paths_folders_globs_and_standard_input() {
    let folder = folder();
    let gzip = std::fs::read(folder.path().join("b.gz")).unwrap();
    assert_eq!(run_with(&folder, "count a . *.gz -", &gzip), (0, vec![json!(25)], String::new()));
    assert_eq!(run(&folder, "count --compression gzip b.gz").1, [5]);
    assert_eq!(run(&folder, "count -").1, [0]);
}

#[test]
fn parse_prints_a_line_for_each_record_or_batch() {
    let folder = folder();
    let (_, records, _) = run(&folder, "parse --spec spec.json a");
    assert_eq!(records.len(), 5);
    assert_eq!(records[1], json!({"id": {"dtype": "int64", "shape": [], "values": [1]}}));
    let (_, batches, _) = run(&folder, "parse --spec spec.json --batch 4 b.gz a");
    assert_eq!(ids(&batches), json!([[5, 6, 7, 8], [9, 0, 1, 2], [3, 4]]));
}

#[test]
fn parse_prints_every_good_record_before_a_fault_and_none_after() {
    let folder = folder();
    let (status, batches, message) =
        run(&folder, "parse --spec spec.json --batch 3 a spec.json b.gz");
    assert_eq!((status, ids(&batches)), (1, json!([[0, 1, 2], [3, 4]])));
    assert!(message.starts_with("feedrace: spec.json, record 0, offset 0: not a TFRecord file"));
    assert_eq!(run(&folder, "parse --spec spec.json a missing b.gz").1.len(), 5);
}

#[test]
fn bench_counts_records_and_batches() {
    let options = "--batch 4 --shuffle 3 --interleave 2 --threads 1 --epochs 2 --json";
    let (status, lines, _) = run(&folder(), &format!("bench --spec spec.json {options} ."));
    let [report] = &lines[..] else { panic!("{lines:?}") };
    assert_eq!((status, &report["records"], &report["batches"]), (0, &json!(20), &json!(6)));
    assert!(report["seconds"].is_f64() && report["records_per_second"].is_f64());
}

#[test]
fn bench_decodes_images_of_any_size_into_one() {
    let folder = folder();
    let mut writer = feedrace::RecordWriter::create(folder.path().join("images")).unwrap();
    for side in [5, 9] {
        let pixels = feedrace::Dense::<u8>::zeros([side, side, 1]).unwrap();
        let png = feedrace::image::encode_png(&pixels).unwrap();
        writer.write(feedrace::Example::new().with("png", png).to_bytes()).unwrap();
    }
    writer.finish().unwrap();
    let spec = feedrace::Spec::new().fixed::<feedrace::Bytes>("png", []);
    std::fs::write(folder.path().join("png.json"), spec.to_json()).unwrap();

    let bench = "bench --spec png.json --batch 2 --json --decode png images";
    let (status, lines, _) = run(&folder, &format!("{bench} --resize 4x6 --augment"));
    assert_eq!((status, &lines[0]["records"]), (0, &json!(2)));
    let (status, _, message) = run(&folder, bench);
    assert!(status == 1 && message.contains("[9, 9, 3]"), "{message}");
}

#[test]
fn bench_gives_a_profile_and_a_timeline() {
    let folder = folder();
    let (status, lines, _) =
        run(&folder, "bench --spec spec.json --batch 4 --trace t.json --json .");
    assert_eq!((status, &lines[0]["profile"]["stages"][1]["name"]), (0, &json!("parse + batch")));
    let trace = std::fs::read(folder.path().join("t.json")).unwrap();
    let events: Vec<serde_json::Value> = serde_json::from_slice(&trace).unwrap();
    assert!(events.iter().any(|event| event["name"] == "tfrecord" && event["ph"] == "B"));
}

#[test]
fn bad_data_is_status_1_and_a_wrong_call_status_2() {
    let folder = folder();
    std::fs::write(folder.path().join("bad.json"), r#"{"features": {"id": {"kind": "fixd"}}}"#)
        .unwrap();
    let calls = [
        ("count missing", 1, "missing: "),
        ("count none-*", 1, "no files match"),
        ("count --compression none b.gz", 1, "looks like gzip"),
        ("count --compression gzip a", 1, "looks like an uncompressed TFRecord"),
        ("count --compression lz4 a", 2, "none, gzip or zlib"),
        ("count", 2, "FILE"),
        ("count - -", 2, "only once"),
        ("count --threads 100000 a", 2, "threads"),
        ("parse --spec missing.json a", 2, "missing.json"),
        ("parse --spec bad.json a", 2, r#"bad.json, feature "id": "#),
        ("parse --spec spec.json --batch 0 a", 2, "--batch"),
        ("cat spec.json", 1, "not a TFRecord file"),
        ("get 10 a b.gz", 1, "no record 10 among 10"),
        ("index b.gz", 2, "b.gz: "),
        ("convert a -o b.gz", 2, "--force"),
        ("convert a -o out.xlsx", 2, "--to"),
        ("convert a -o -", 2, "--to"),
        ("convert a spec.json -o out", 2, "spec.json: this is jsonl"),
        ("split a --ratio 1,1 -o out", 2, "-o"),
        ("split a --size 0 -o out", 2, "size"),
        ("sample a --fraction 2 -o out", 2, "from 0 to 1"),
    ];
    for (call, expected, words) in calls {
        let (status, lines, message) = run(&folder, call);
        assert_eq!((status, lines.len()), (expected, 0), "{call}");
        assert!(message.contains(words), "{call}: {message}");
    }
}

#[test]
fn a_closed_pipe_is_a_quiet_success() {
    let folder = folder();
    for call in ["parse --spec spec.json", "cat", "head -n 99999", "convert --to csv -o -"] {
        let mut child = command(&folder, &format!("{call}{}", " a".repeat(9000))).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()), "{call}");
    }
}

#[test]
fn convert_reads_what_cat_pipes_to_it() {
    let folder = folder();
    let lines = command(&folder, "cat --skip 3 -n 4 a b.gz").output().unwrap().stdout;
    assert_eq!(run_with(&folder, "convert - -o out.tfrecord", &lines), (0, vec![], String::new()));
    assert_eq!(run(&folder, "get 3,0 out.tfrecord").1, [json!({"id": [6]}), json!({"id": [3]})]);
    let (status, _, message) = run_with(&folder, "convert - -o out.csv", b"{}\n{\"a\":");
    assert!(status == 1 && message.starts_with("feedrace: <stdin>, line 2: "), "{message}");
}

#[test]
fn stats_and_schema_print_json() {
    let folder = folder();
    let (_, lines, _) = run(&folder, "stats --json a b.gz");
    let id = &lines[0]["features"]["id"];
    let fields = ["dtype", "present", "values", "min_len", "max_len"].map(|field| &id[field]);
    assert_eq!(json!([lines[0]["records"], fields]), json!([10, ["int64", 10, 10, 1, 1]]));
    let spec = String::from_utf8(command(&folder, "schema a").output().unwrap().stdout).unwrap();
    assert_eq!(Spec::from_json(&spec).unwrap(), Spec::new().fixed::<i64>("id", []));
}

#[test]
fn json_lines_on_standard_input_may_start_with_a_mark_or_a_blank_line() {
    let read = run_with(&folder(), "convert - --to jsonl -o -", b"\xef\xbb\xbf\r\n{\"a\":1}");
    assert_eq!(read, (0, vec![json!({"a": [1]})], String::new()));
}
