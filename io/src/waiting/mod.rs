//! Waiting on tokio, for storage here and for the stages of the pipeline crate.

mod block_on;
mod per_process;
pub(crate) mod runtime;

pub use block_on::block_on;
pub use per_process::PerProcess;
pub use runtime::{Spawned, background_runtime};
