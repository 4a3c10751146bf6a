//! The `feedrace` command: arguments and printing. The work is the library's.

mod bench;
mod count;
mod input;
mod output;
mod parse;

use std::process::ExitCode;

use clap::Parser;

/// Records are allocated on one thread and freed on another, which this allocator suits.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Read TFRecord files fast, without TensorFlow.
#[derive(Parser)]
#[command(name = "feedrace", version, after_help = AFTER_HELP)]
enum Command {
    Count(count::Count),
    Parse(parse::Parse),
    Bench(bench::Bench),
}

const AFTER_HELP: &str =
    "Exit status: 0 for success, 1 for bad or unreadable data, 2 for a wrong call or spec.";

fn main() -> ExitCode {
    output::conclude(match Command::parse() {
        Command::Count(count) => count.run(),
        Command::Parse(parse) => parse.run(),
        Command::Bench(bench) => bench.run(),
    })
}
