//! Making Example records, and converting them to and from a user's own types.

mod build;
mod convert;
mod list;
mod pack;
pub mod proto;
mod recognise;
mod unpack;

pub use build::FeatureValue;
pub(crate) use build::row_splits_key;
pub use convert::{from_record, to_record};
pub use list::{List, ListBuffers, Strings};
pub use pack::Packer;
pub use unpack::{MAX_KEYS, Unpacked, Unpacker};
