//! The `feedrace` command as a program. The Python package runs the same library.

use std::process::ExitCode;

/// Records are allocated on one thread and freed on another, which this allocator suits.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    feedrace_cli::run(std::env::args_os()).into()
}
