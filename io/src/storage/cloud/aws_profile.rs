//! The files that `aws configure` writes, which `object_store` does not read.

use std::env;
use std::path::PathBuf;

use feedrace_ops::{Result, ensure, error};
use ini::Ini;

const KEYS: [&str; 3] = ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"];

/// The options that the chosen profile adds to the environment's, and to those `given`.
pub(super) fn options<'a>(
    given: impl Iterator<Item = &'a (String, String)> + Clone,
) -> Result<Vec<(String, String)>> {
    let chosen = env::var("AWS_PROFILE").ok();
    let name = chosen.as_deref().unwrap_or("default");
    let heading = if name == "default" { name.into() } else { format!("profile {name}") };
    let files = [
        ("AWS_SHARED_CREDENTIALS_FILE", "credentials", name),
        ("AWS_CONFIG_FILE", "config", &heading),
    ];
    let mut settings = Vec::new();
    for (variable, file, section) in files {
        settings.extend(read_section(variable, file, section)?);
    }
    ensure!(
        chosen.is_none() || !settings.is_empty(),
        InvalidArgument,
        "there is no AWS profile {name:?}"
    );

    let is_set =
        |variables: &[&str]| variables.iter().any(|variable| env::var_os(variable).is_some());
    let has_keys = is_set(&["AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE"])
        || given.clone().any(|(key, _)| key.ends_with("access_key_id"));
    let applies = |key: &str| match key {
        "region" => !is_set(&["AWS_REGION", "AWS_DEFAULT_REGION"]),
        "endpoint_url" => !is_set(&["AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"]),
        _ => KEYS.contains(&key) && !has_keys,
    };
    // The last value of an option counts, and the credentials file has the say.
    Ok(settings.into_iter().rev().filter(|(key, _)| applies(key)).collect())
}

fn read_section(variable: &str, file: &str, section: &str) -> Result<Vec<(String, String)>> {
    let usual = || Some(env::home_dir()?.join(".aws").join(file));
    let Some(path) =
        env::var_os(variable).map(PathBuf::from).or_else(usual).filter(|path| path.exists())
    else {
        return Ok(Vec::new());
    };
    // The parser's message could quote a key.
    let unreadable =
        |_| error!(InvalidArgument, "{} cannot be read as an AWS profile", path.display());
    let profiles = Ini::load_from_file_noescape(&path).map_err(unreadable)?;
    let settings = profiles.section(Some(section)).into_iter().flat_map(|settings| settings.iter());
    Ok(settings.map(|(key, value)| (key.to_ascii_lowercase(), value.to_owned())).collect())
}
