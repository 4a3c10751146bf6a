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

/// Refuses a URL at which no object can be, or at which one would hide a folder.
pub(crate) fn check_writable(url: &Path) -> Result<()> {
    let (location, ends_in_slash) = (Location::parse(url)?, url.to_string_lossy().ends_with('/'));
    let check = async move {
        ensure!(location.can_list(), InvalidArgument, "a web server cannot be written to");
        // Whoever may write need not be allowed to list.
        let is_folder = ends_in_slash
            || location.key()?.is_root()
            || list::names_in(&location).await.is_ok_and(|names| !names.is_empty());
        ensure!(!is_folder, InvalidArgument, "this is a folder; name a file in it");
        location.client().map(drop)
    };
    wait(check).map_err(at(url))
}

pub(super) fn children(url: &Path) -> Result<Vec<String>> {
    let location = Location::parse(url)?;
    let list = async move {
        ensure!(
            location.can_list(),
            NoFiles,
            "it is not there, and a web server cannot be searched"
        );
        list::names_in(&location).await
    };
    wait(list).map_err(at(url))
}
