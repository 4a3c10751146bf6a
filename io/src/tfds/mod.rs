//! The metadata of folders that TensorFlow Datasets writes, and the decoding of their records.
//!
//! `Tfds` is the way in: it opens a folder, and makes datasets of its splits.

mod decode;
mod feature;
mod images;
mod infer;
mod info;
mod json;
mod lists;
mod locate;
mod packed;
mod raw;
mod sample;
mod shapes;
mod slices;

pub use decode::Decoder;
pub use feature::Feature;
pub use info::{Info, Split};
pub use locate::{default_data_dir, locate};
pub use sample::{sample, write_sample};
pub use slices::Stretch;

use std::path::Path;

use feedrace_ops::{Error, Result, error};
use serde::de::DeserializeOwned;

use crate::storage;

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = storage::read(path)?;
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
    serde_json::from_slice(text)
        .map_err(|fault| error!(BadMetadata, "{fault}"))
        .map_err(blame(path))
}

fn blame(path: &Path) -> impl FnOnce(Error) -> Error {
    move |error| error.in_file(path.display())
}
