//! From `name/config:version` to a folder.

use std::env;
use std::path::{Path, PathBuf};

use feedrace_ops::{Result, ensure, error};
use serde::Deserialize;

use super::info::INFO_FILE;
use super::{blame, read_json};
use crate::storage::{self, join};

/// Where TFDS keeps datasets: `$TFDS_DATA_DIR`, or else `~/tensorflow_datasets`.
pub fn default_data_dir() -> PathBuf {
    match env::var_os("TFDS_DATA_DIR").filter(|given| !given.is_empty()) {
        Some(given) => given.into(),
        None => env::home_dir().unwrap_or_default().join("tensorflow_datasets"),
    }
}

/// The folder of one version of a dataset, at or below `folder`.
///
/// `version` may have wildcards, as in `1.*.*`, and the latest that matches is taken. If `folder`
/// holds configurations, the default one is taken, or the only one.
///
/// ```
/// # let data = tempfile::tempdir()?;
/// for version in ["1.9.0", "1.10.0", "2.0.0"] {
///     let folder = data.path().join("plain").join(version);
///     std::fs::create_dir_all(&folder)?;
///     std::fs::write(folder.join("dataset_info.json"), "{}")?;
/// }
/// assert!(feedrace::tfds::locate(data.path(), Some("1.*.*"))?.ends_with("plain/1.10.0"));
/// # feedrace::Result::<()>::Ok(())
/// ```
pub fn locate(folder: &Path, version: Option<&str>) -> Result<PathBuf> {
    let pattern = version.unwrap_or("*.*.*");
    let is_part = |part: &str| part == "*" || part.parse::<u64>().is_ok();
    ensure!(
        pattern.split('.').count() == 3 && pattern.split('.').all(is_part),
        InvalidArgument,
        "{pattern:?} is not a version such as 1.0.2 or 1.*.*"
    );
    let of_file = storage::split(folder).filter(|&(_, name)| name == INFO_FILE);
    let folder = of_file.as_ref().map_or(folder, |(folder, _)| folder);
    // Looking first spares a listing, which not every server allows.
    let exact = version.map_or_else(|| folder.into(), |version| join(folder, version));
    if !version.is_some_and(|version| version.contains('*'))
        && storage::exists(join(&exact, INFO_FILE))?
    {
        return Ok(exact);
    }
    let (mut folder, mut names) = (folder.to_owned(), visible_children(folder)?);
    if !names.iter().any(|name| parse_version(name).is_some()) {
        folder = join(&folder, &default_config(&folder, &names)?);
        names = visible_children(&folder)?;
    }
    latest(&folder, &names, pattern)
}

fn visible_children(folder: &Path) -> Result<Vec<String>> {
    let mut names = storage::children(folder)?;
    names.retain(|name| !name.starts_with('.'));
    Ok(names)
}

fn parse_version(name: &str) -> Option<[u64; 3]> {
    let parts: Option<Vec<_>> = name.split('.').map(|part| part.parse().ok()).collect();
    parts?.try_into().ok()
}

fn default_config(folder: &Path, names: &[String]) -> Result<String> {
    #[derive(Deserialize)]
    struct Defaults {
        default_config_name: String,
    }
    let defaults = join(folder, ".config/metadata.json");
    match names {
        [only] if storage::children(join(folder, only)).is_ok_and(|all| !all.is_empty()) => {
            Ok(only.clone())
        }
        _ if storage::exists(&defaults)? => {
            Ok(read_json::<Defaults>(&defaults)?.default_config_name)
        }
        _ => Err(error!(
            NoFiles,
            "there is no {INFO_FILE}, version or default configuration here, but {}",
            some_of(names)
        )
        .in_file(folder.display())),
    }
}

fn latest(folder: &Path, names: &[String], pattern: &str) -> Result<PathBuf> {
    let matches = |version: &[u64; 3]| {
        pattern.split('.').zip(version).all(|(part, &own)| part == "*" || part.parse() == Ok(own))
    };
    let mut versions: Vec<_> = names
        .iter()
        .filter_map(|name| Some((parse_version(name).filter(matches)?, join(folder, name))))
        .collect();
    versions.sort();
    for (_, found) in versions.into_iter().rev() {
        if storage::exists(join(&found, INFO_FILE))? {
            return Ok(found);
        }
    }
    let names = some_of(names);
    Err(blame(folder)(error!(NoFiles, "no version {pattern} has a {INFO_FILE}; there is {names}")))
}

fn some_of(names: &[String]) -> String {
    const SHOWN: usize = 20;
    match names.split_at_checked(SHOWN) {
        _ if names.is_empty() => "nothing".into(),
        Some((shown, [_, ..])) => format!("{} and more", shown.join(", ")),
        _ => names.join(", "),
    }
}
