//! Runs every case file in `$FEEDRACE_CASES` (default: `cases/` here), and prints the counts.

mod dataset;
mod framing;
#[cfg(feature = "images")]
mod images;
mod loops;
mod parse;
mod tensor_json;
mod tensors;

use std::panic::catch_unwind;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use serde_json::Value;

/// Panics unless the case passes.
type Runner = fn(&Value);

const RUNNERS: &[(&str, Runner)] = &[
    ("dataset", dataset::run),
    ("framing", framing::run),
    #[cfg(feature = "images")]
    ("images", images::run),
    ("loops", loops::run),
    ("parse", parse::run),
    ("tensors", tensors::run),
];

fn main() -> ExitCode {
    // Test runners that list tests first see this whole program as one.
    if env::args().any(|argument| argument == "--list") {
        if !env::args().any(|argument| argument == "--ignored") {
            println!("conformance: test");
        }
        return ExitCode::SUCCESS;
    }
    let own = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/conformance/cases");
    let folder = env::var_os("FEEDRACE_CASES").map_or(own, PathBuf::from);
    let entries = fs::read_dir(&folder).unwrap_or_else(|e| panic!("{}: {e}", folder.display()));
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|suffix| suffix == "jsonl"));
    files.sort();

    let (mut passed, mut failed, mut skipped) = (0, 0, 0);
    for file in files {
        let name = file.file_name().unwrap().to_string_lossy();
        let text = fs::read_to_string(&file).unwrap();
        let cases = text.lines().filter(|line| !line.trim().is_empty());
        let Some((_, run)) = RUNNERS.iter().find(|(kind, _)| name.starts_with(kind)) else {
            let count = cases.count();
            println!("{name}: {count} cases SKIPPED, since no runner knows this kind");
            skipped += count;
            continue;
        };
        let outcomes: Vec<_> = cases.map(|line| passes(*run, line)).collect();
        let good = outcomes.iter().filter(|&&passes| passes).count();
        println!("{name}: {good} of {} cases pass", outcomes.len());
        passed += good;
        failed += outcomes.len() - good;
    }
    println!("conformance: {passed} passed, {failed} failed, {skipped} skipped");
    if failed == 0 && passed > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn passes(run: Runner, line: &str) -> bool {
    let case: Value = serde_json::from_str(line).expect("a case is one line of JSON");
    let passes = catch_unwind(|| run(&case)).is_ok();
    if !passes {
        println!("FAILED {}", case["name"]);
    }
    passes
}
