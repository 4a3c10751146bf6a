//! Reading JSON Lines, or any run of JSON objects such as `jq` prints.

mod keys;
mod walk;

pub(super) use keys::Keys;
pub(super) use walk::pieces;
