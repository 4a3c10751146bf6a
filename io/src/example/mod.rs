//! Making Example records, and converting them to and from a user's own types.

mod build;
mod convert;
pub mod proto;

pub use build::FeatureValue;
pub(crate) use build::row_splits_key;
pub use convert::{from_record, to_record};
