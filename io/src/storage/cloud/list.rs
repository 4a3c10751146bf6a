//! Folders, globs and shard patterns in a bucket, by the rules for local ones.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use feedrace_ops::{Result, error};
use futures_util::future::join;
use futures_util::{StreamExt, TryStreamExt, stream};
use glob::{MatchOptions, Pattern};
use object_store::ListResult;

use super::faults::explain;
use super::object::missing;
use super::{Location, Object, wait};
use crate::files::{WILDCARDS, bad_glob, is_data, shard_paths};
use crate::storage::at;
use crate::{Entry, INDEX_SUFFIX};

const CONCURRENT_REQUESTS: usize = 64;

/// What each URL stands for.
pub(crate) fn expand_urls(urls: Vec<PathBuf>, is_text: bool) -> Vec<Vec<Result<Entry>>> {
    let count = urls.len();
    if count == 0 {
        return Vec::new();
    }
    let all = stream::iter(urls).map(move |url| expand(url, is_text)).buffered(CONCURRENT_REQUESTS);
    wait(async { Ok(all.collect().await) }).unwrap_or_else(|error| vec![vec![Err(error)]; count])
}

async fn expand(url: PathBuf, is_text: bool) -> Vec<Result<Entry>> {
    let shards = shard_paths(&url).map(Vec::from_iter);
    let shards = match shards {
        Some(shards) if !is_object(&url).await => shards,
        _ => vec![url],
    };
    let found =
        stream::iter(shards).map(|url| async move { find(&url, is_text).await.map_err(at(&url)) });
    let found: Vec<_> = found.buffered(CONCURRENT_REQUESTS).collect().await;
    let flatten = |found: Result<Vec<_>>| match found {
        Ok(entries) => entries.into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    };
    found.into_iter().flat_map(flatten).collect()
}

async fn is_object(url: &Path) -> bool {
    let Ok(location) = Location::parse(url) else { return false };
    Object::find(&location).await.is_ok_and(|found| found.is_some())
}

async fn find(url: &Path, is_text: bool) -> Result<Vec<Entry>> {
    let location = Location::parse(url)?;
    let is_glob = location.can_list() && location.text().contains(WILDCARDS);
    // An object's name may have wildcards, but seldom does, so the listing does not wait for that.
    let matching =
        async { if is_glob { matches(&location, is_text).await } else { Ok(Vec::new()) } };
    let (itself, matching) = join(Object::find(&location), matching).await;
    let itself = itself?;
    // Some stores show a folder as an empty object.
    let mut objects = match &itself {
        Some(object) if object.size() > 0 => Vec::new(),
        _ if is_glob => matching?,
        _ if location.can_list() => walk(&location, is_text).await?,
        _ => Vec::new(),
    };
    objects.sort_by(|a, b| a.location().text().split('/').cmp(b.location().text().split('/')));
    let entry = |object: Object| Entry { path: object.location().url(), object: Some(object) };
    match itself {
        _ if !objects.is_empty() => Ok(objects.into_iter().map(entry).collect()),
        Some(object) => Ok(vec![Entry { path: url.into(), object: Some(object) }]),
        None if is_glob => Err(error!(NoFiles, "no objects match this pattern")),
        None => Err(missing()),
    }
}

async fn list(folder: &Location) -> Result<ListResult> {
    folder.client()?.list_with_delimiter(Some(&folder.key()?)).await.map_err(explain)
}

pub(super) async fn names_in(folder: &Location) -> Result<Vec<String>> {
    let ListResult { common_prefixes, objects, .. } = list(folder).await?;
    let keys = common_prefixes.iter().chain(objects.iter().map(|object| &object.location));
    Ok(keys
        .filter(|key| key.as_ref() != folder.text())
        .filter_map(|key| key.filename())
        .map(String::from)
        .collect())
}

/// Every object in and below a folder, with its key from there on.
async fn descendants(folder: &Location) -> Result<Vec<(String, Object)>> {
    let all: Vec<_> =
        folder.client()?.list(Some(&folder.key()?)).try_collect().await.map_err(explain)?;
    let objects = all.into_iter().map(|facts| Object::listed(folder, facts));
    let relative = |object: Object| {
        let key = object.location().text().strip_prefix(folder.text())?.trim_start_matches('/');
        (!key.is_empty()).then(|| (key.to_owned(), object.clone()))
    };
    Ok(objects.filter_map(relative).collect())
}

async fn walk(folder: &Location, is_text: bool) -> Result<Vec<Object>> {
    let below = descendants(folder).await?.into_iter();
    Ok(below.filter(|(key, _)| is_data(key.as_ref(), is_text)).map(|(_, object)| object).collect())
}

/// Goes down one level at a time, so that only folders that can hold a match are listed.
async fn matches(pattern: &Location, is_text: bool) -> Result<Vec<Object>> {
    let options = MatchOptions {
        require_literal_separator: true,
        require_literal_leading_dot: true,
        ..MatchOptions::new()
    };
    let parts: Vec<_> = pattern.text().split('/').collect();
    let (mut folders, mut found) = (vec![pattern.with_key("")], Vec::new());
    for (depth, part) in parts.iter().enumerate() {
        let is_last = depth + 1 == parts.len();
        let glob =
            Pattern::new(&if *part == "**" { parts[depth..].join("/") } else { part.to_string() })
                .map_err(bad_glob)?;
        for folder in std::mem::take(&mut folders) {
            if *part == "**" {
                let below = descendants(&folder).await?.into_iter();
                // A folder that matches stands for the data in it.
                let is_wanted = |key: &str| {
                    let mut folders = key.match_indices('/').map(|(at, _)| key.split_at(at));
                    match folders.find(|(folder, _)| glob.matches_with(folder, options)) {
                        Some((_, within)) => is_data(within[1..].as_ref(), is_text),
                        None => glob.matches_with(key, options),
                    }
                };
                found.extend(below.filter(|(key, _)| is_wanted(key)).map(|(_, object)| object));
            } else if !is_last && !part.contains(WILDCARDS) {
                folders.push(
                    folder.with_key(format!("{}/{part}", folder.text()).trim_start_matches('/')),
                );
            } else {
                let ListResult { common_prefixes, objects, .. } = list(&folder).await?;
                let fits = |key: &object_store::path::Path| {
                    key.filename().is_some_and(|name| glob.matches_with(name, options))
                };
                folders.extend(
                    common_prefixes
                        .iter()
                        .filter(|key| fits(key))
                        .map(|key| folder.with_key(key.as_ref())),
                );
                let objects = objects.into_iter().filter(|facts| is_last && fits(&facts.location));
                found.extend(objects.map(|facts| Object::listed(&folder, facts)));
            }
        }
    }
    for folder in folders {
        found.extend(walk(&folder, is_text).await?);
    }
    let keys: HashSet<_> = found.iter().map(|object| object.location().text().to_owned()).collect();
    let is_index = |object: &Object| {
        let indexed = object.location().text().strip_suffix(INDEX_SUFFIX);
        indexed.and_then(|key| key.strip_suffix('.')).is_some_and(|key| keys.contains(key))
    };
    found.retain(|object| !is_index(object));
    Ok(found)
}
