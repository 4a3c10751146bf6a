//! Object storage, on `object_store`.
//!
//! Requests run on a runtime of their own. So they go on while a consumer pauses, and a caller may
//! block for one anywhere, even on a runtime with a single thread.

mod aws;
mod faults;
mod list;
mod location;
mod object;
mod upload;

use std::path::Path;

use feedrace_ops::{Result, ensure};
use tokio::runtime::{Handle, Runtime};

pub(crate) use list::expand_urls;
use location::Location;
pub use location::configure;
pub use object::Object;
pub(crate) use upload::upload;

use super::at;
use crate::waiting::runtime::runtime_in;
use crate::{PerProcess, Spawned, block_on};

/// No user's code runs here, so none can hold up the request that it waits for.
fn runtime() -> Result<Handle> {
    static RUNTIME: PerProcess<Runtime> = PerProcess::new();
    runtime_in(&RUNTIME, "feedrace-storage")
}

/// Runs a request to its end.
fn wait<T: Send + 'static>(request: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
    block_on(Spawned::on(&runtime()?, request))?
}

pub(super) fn exists(url: &Path) -> Result<bool> {
    let location = Location::parse(url)?;
    let look = async move {
        let is_object = Object::find(&location).await?.is_some();
        Ok(is_object || (location.can_list() && !list::names_in(&location).await?.is_empty()))
    };
    wait(look).map_err(at(url))
}

/// Finds out what can be known of a write without a request.
pub(crate) fn check_writable(url: &Path) -> Result<()> {
    let location = Location::parse(url)?;
    let check = || {
        ensure!(location.can_list(), InvalidArgument, "a web server cannot be written to");
        location.client().and(location.key()).map(drop)
    };
    check().map_err(at(url))
}

pub(super) fn children(url: &Path) -> Result<Vec<String>> {
    let location = Location::parse(url)?;
    wait(async move { list::names_in(&location).await }).map_err(at(url))
}
