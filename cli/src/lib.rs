//! The `feedrace` command: arguments and printing. The work is the library's.

mod bench;
mod check;
mod convert;
mod describe;
mod destination;
mod input;
mod interrupt;
mod output;
mod parse;
mod print;
mod progress;
mod reshape;
mod tfds;

use std::ffi::OsString;
use std::io::Write;

use clap::{CommandFactory, Parser};
use clap_complete::Shell;

use crate::output::Failure;

/// Look into, check, convert and reshape TFRecord files, fast and without TensorFlow.
#[derive(Parser)]
#[command(name = "feedrace", version, after_help = AFTER_HELP)]
enum Command {
    Head(print::Head),
    Cat(print::Cat),
    Get(print::Get),
    Count(check::Count),
    Schema(describe::Schema),
    Stats(describe::Stats),
    View(describe::View),
    Parse(parse::Parse),
    Verify(check::Verify),
    Repair(check::Repair),
    Convert(convert::Convert),
    Split(reshape::Split),
    Shuffle(reshape::Shuffle),
    Sample(reshape::Sample),
    Index(reshape::Index),
    Tfds(tfds::Tfds),
    Bench(bench::Bench),
    /// Print the script that completes this command in a shell
    #[command(after_help = "Example:\n  source <(feedrace completions bash)")]
    Completions {
        shell: Shell,
    },
}

const AFTER_HELP: &str = "\
Examples:
  feedrace head train.tfrecord
  feedrace stats 'train-*'
  feedrace convert table.csv -o train@8.tfrecord.gz

Exit status: 0 for success, 1 for bad or unreadable data, 2 for a wrong call or spec.";

/// Runs the command, whose name is the first argument, and gives its exit status.
///
/// It is the whole of a program: a wrong call and `--help` end the process.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    interrupt::clean_up_on_signals();
    feedrace::records::silence_parquet_panics();
    output::conclude(match Command::parse_from(arguments) {
        Command::Head(head) => head.run(),
        Command::Cat(cat) => cat.run(),
        Command::Get(get) => get.run(),
        Command::Count(count) => count.run(),
        Command::Schema(schema) => schema.run(),
        Command::Stats(stats) => stats.run(),
        Command::View(view) => view.run(),
        Command::Parse(parse) => parse.run(),
        Command::Verify(verify) => verify.run(),
        Command::Repair(repair) => repair.run(),
        Command::Convert(convert) => convert.run(),
        Command::Split(split) => split.run(),
        Command::Shuffle(shuffle) => shuffle.run(),
        Command::Sample(sample) => sample.run(),
        Command::Index(index) => index.run(),
        Command::Tfds(tfds) => tfds.run(),
        Command::Bench(bench) => bench.run(),
        Command::Completions { shell } => print_completions(shell),
    })
}

fn print_completions(shell: Shell) -> Result<(), Failure> {
    // The generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "feedrace", &mut script);
    Ok(output::stdout().write_all(&script)?)
}
