//! Parquet, described in `docs/formats.md`.

mod checksums;
mod columns;
mod guard;
mod leaf;
mod read;
mod write;

use std::fmt::Display;

use feedrace_ops::{Error, error};

pub(super) use read::{check_named, pieces};
pub(super) use write::write;

fn invalid(reason: impl Display) -> Error {
    error!(Malformed, "{reason}")
}
