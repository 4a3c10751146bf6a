//! What every command that writes leaves behind when it cannot finish.
#![cfg(unix)]

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use feedrace::prelude::*;

const FEEDRACE: &str = env!("CARGO_BIN_EXE_feedrace");
const CALLS: [&str; 12] = [
    "convert -o out.tfrecord.gz",
    "convert -o out.jsonl",
    "convert -o out.csv",
    "convert -o out.parquet",
    "split -o out@3",
    "split --size 1MB -o out",
    "split --ratio 1,1 -o out.a -o out.b",
    "shuffle --memory 1MB -o out",
    "shuffle -o out",
    "sample --fraction 0.9 -o out",
    "repair -o out",
    "view -n 9999 -o out.html",
];

/// About 5 MB, which is more than pipes and buffers hold.
fn records() -> Vec<u8> {
    let mut file = Vec::new();
    for id in 0..20_000_i64 {
        let noise = Vec::from_iter(
            (0..25).map(|place| (id * 25 + place).wrapping_mul(0x1234_5678_9abc_def1)),
        );
        feedrace::io::append_frame(&Example::new().with("noise", noise).to_bytes(), &mut file)
            .unwrap();
    }
    file
}

fn names(folder: &Path) -> Vec<String> {
    let names = folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    names.map(|name| name.display().to_string()).collect()
}

/// What a call leaves if it gets a signal while its input is still open.
fn left_after(signal: &str, call: &str, records: &[u8]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(FEEDRACE);
    command.current_dir(&folder).args(call.split(' ')).arg("-").stdin(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all(records).unwrap();
    Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), None, "{call}");
    names(folder.path())
}

#[test]
fn a_kill_leaves_nothing_under_a_final_name_and_an_interrupt_nothing_at_all() {
    let records = records();
    for call in CALLS {
        let left = left_after("KILL", call, &records);
        assert!(
            !left.is_empty() && left.iter().all(|name| name.starts_with(".feedrace-")),
            "{call}"
        );
        assert_eq!(left_after("INT", call, &records), [""; 0], "{call}");
    }
}

#[test]
fn a_full_disk_is_status_1_and_leaves_only_the_input() {
    let (folder, records) = (tempfile::tempdir().unwrap(), records());
    std::fs::write(folder.path().join("in"), &records).unwrap();
    for call in CALLS.into_iter().chain(["index"]) {
        // Past this limit on the size of files, a write fails as it does on a full disk.
        let script = format!("trap '' XFSZ; ulimit -f 64; exec \"$0\" {call} in");
        let output = Command::new("sh")
            .args(["-c", &script, FEEDRACE])
            .current_dir(&folder)
            .output()
            .unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1) && message.contains("too large"),
            "{call}: {message}"
        );
        assert_eq!(names(folder.path()), ["in"], "{call}");
    }
    assert!(std::fs::read(folder.path().join("in")).unwrap() == records);
}

#[test]
fn a_file_that_is_the_standard_input_is_an_input() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in"), "").unwrap();
    let script = "exec \"$0\" shuffle - --force -o in < in";
    let output =
        Command::new("sh").args(["-c", script, FEEDRACE]).current_dir(&folder).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("also an input"));
}
