//! Keeping secrets out of what is shown.

use std::fmt;
use std::path::Path;

/// Parameters that sign a URL, or come with a signature.
const SIGNING: [&str; 5] = ["x-amz-", "x-goog-", "signature=", "sig=", "token="];

/// A URL without its query, and the query with its `?`. In a bucket, that is a wildcard unless a
/// signature follows.
pub fn split_query(url: &str) -> (&str, &str) {
    let is_signed = |query: &str| SIGNING.iter().any(|name| query.to_lowercase().contains(name));
    let is_web = url.split_once("://").is_some_and(|(scheme, _)| scheme.contains("http"));
    url.split_at(url.find('?').filter(|&at| is_web || is_signed(&url[at..])).unwrap_or(url.len()))
}

/// A name that is safe to show: for a URL, without its password and the query that may sign it.
pub fn without_credentials(name: &str) -> String {
    let Some((scheme, whole)) = name.split_once("://") else { return name.into() };
    let rest = split_query(name).0.get(name.len() - whole.len()..).unwrap_or_default();
    let has_password = |text: &str| {
        let first = text.split('/').next().unwrap_or_default();
        first.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err())
    };
    if !rest.contains('@')
        && has_password(rest)
        && let Some((_, host)) = whole.split_once('@')
    {
        // The `?` was a part of the password.
        let host = host.split('?').next().unwrap_or_default();
        return format!("{scheme}://{}", host.rsplit('@').next().unwrap_or_default());
    }
    // A secret key may hold a `/`, so the host is what follows the `@` after any `:`.
    let has_user = |&(user, _): &(&str, &str)| !user.contains('/') || has_password(user);
    let rest = rest.split_once('@').filter(has_user).map_or(rest, |(_, host)| host);
    // A password may hold an `@` too.
    let host = rest.split('/').next().and_then(|host| host.rfind('@')).map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[host..])
}

/// A path in the form that `Debug` may show.
pub fn shown(path: &Path) -> impl fmt::Debug {
    without_credentials(&path.to_string_lossy())
}
