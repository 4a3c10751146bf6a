//! The `feedrace` command: arguments and printing. The work is the library's.

mod bench;
mod count;
mod input;
mod output;
mod parse;
mod tfds;

use std::ffi::OsString;

use clap::Parser;

/// Read TFRecord files fast, without TensorFlow.
#[derive(Parser)]
#[command(name = "feedrace", version, after_help = AFTER_HELP)]
enum Command {
    Count(count::Count),
    Parse(parse::Parse),
    Tfds(tfds::Tfds),
    Bench(bench::Bench),
}

const AFTER_HELP: &str =
    "Exit status: 0 for success, 1 for bad or unreadable data, 2 for a wrong call or spec.";

/// Runs the command, whose name is the first argument, and gives its exit status.
///
/// It is the whole of a program: a wrong call and `--help` end the process.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    output::conclude(match Command::parse_from(arguments) {
        Command::Count(count) => count.run(),
        Command::Parse(parse) => parse.run(),
        Command::Tfds(tfds) => tfds.run(),
        Command::Bench(bench) => bench.run(),
    })
}
