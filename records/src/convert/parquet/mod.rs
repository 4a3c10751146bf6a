//! Parquet, described in `docs/formats.md`.

mod checksums;
mod columns;
mod guard;
mod leaf;
mod read;
mod write;

use std::fmt::Display;

use feedrace_ops::{Error, error};

pub use guard::silence_parquet_panics;
pub(super) use read::{check_named, pieces};
pub(super) use write::write;

fn invalid(reason: impl Display) -> Error {
    // Arrow wraps the error of a damaged page as if it were a wrong call.
    error!(Malformed, "{}", reason.to_string().trim_start_matches("Parquet argument error: "))
}
