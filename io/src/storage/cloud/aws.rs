//! The options for S3 that the environment and the files of `aws configure` give.

use std::env;
use std::path::PathBuf;

use feedrace_ops::{Result, ensure, error};
use ini::Ini;
use object_store::aws::AmazonS3ConfigKey as Key;

/// Settings of a profile whose keys only Amazon's own tools can get.
const INDIRECT: [&str; 4] = ["role_arn", "sso_session", "sso_start_url", "credential_process"];
const FROM_PROFILE: [Key; 5] =
    [Key::AccessKeyId, Key::SecretAccessKey, Key::Token, Key::Region, Key::Endpoint];

type Settings = Vec<(String, String)>;

/// What is set as a whole, so that one source's token never goes with another's keys.
#[derive(PartialEq)]
enum Topic {
    Identity,
    Endpoint,
    Region,
    Other(Key),
}

fn key_of(name: &str) -> Option<Key> {
    name.to_ascii_lowercase().parse().ok()
}

fn topic_of(name: &str) -> Option<Topic> {
    Some(match key_of(name)? {
        Key::AccessKeyId | Key::SecretAccessKey | Key::Token | Key::WebIdentityTokenFile => {
            Topic::Identity
        }
        Key::Endpoint | Key::S3Endpoint => Topic::Endpoint,
        Key::Region | Key::DefaultRegion => Topic::Region,
        other => Topic::Other(other),
    })
}

/// Adds the settings on topics that `options` leave open.
fn fill_in(options: &mut Settings, mut further: Settings) {
    let mut settled: Vec<_> = options.iter().filter_map(|(name, _)| topic_of(name)).collect();
    let is_somebody = |(name, _): &(String, _)| {
        matches!(key_of(name), Some(Key::AccessKeyId | Key::WebIdentityTokenFile))
    };
    // A token that is left over from other keys is nobody's.
    settled.extend((!further.iter().any(is_somebody)).then_some(Topic::Identity));
    further.retain(|(name, _)| topic_of(name).is_some_and(|topic| !settled.contains(&topic)));
    options.extend(further);
}

/// What `given` leaves open, from the environment or else from the profile.
pub(super) fn usual_options<'a>(
    given: impl Iterator<Item = &'a (String, String)>,
) -> Result<Settings> {
    let chosen = env::var("AWS_PROFILE").ok().filter(|name| !name.is_empty());
    let name = chosen.as_deref().unwrap_or("default");
    let heading = if name == "default" { name.into() } else { format!("profile {name}") };
    let profile = [
        read_section("AWS_SHARED_CREDENTIALS_FILE", "credentials", name)?,
        read_section("AWS_CONFIG_FILE", "config", &heading)?,
    ];
    let mut names = profile.iter().flatten().map(|(name, _)| name.as_str()).peekable();
    let is_missing = chosen.is_some() && names.peek().is_none();
    ensure!(!is_missing, InvalidArgument, "there is no AWS profile {name:?}");
    let is_indirect = names.any(|name| INDIRECT.contains(&name));

    let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        Some((name.into_string().ok()?, value.into_string().ok()?))
    };
    let variables = env::vars_os().filter_map(text).filter(|(name, _)| name.starts_with("AWS_"));
    let mut options: Settings = given.cloned().collect();
    let given = options.len();
    fill_in(&mut options, variables.collect());
    for mut file in profile {
        file.retain(|(name, _)| key_of(name).is_some_and(|key| FROM_PROFILE.contains(&key)));
        fill_in(&mut options, file);
    }
    let is_known = options.iter().any(|(name, _)| {
        matches!(topic_of(name), Some(Topic::Identity | Topic::Other(Key::SkipSignature)))
    });
    ensure!(
        is_known || !is_indirect,
        InvalidArgument,
        "the AWS profile {name:?} has no keys of its own; export them with `aws configure \
         export-credentials --format env`"
    );
    Ok(options.split_off(given))
}

fn read_section(variable: &str, file: &str, section: &str) -> Result<Settings> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn given_keys_and_endpoints_take_nothing_of_their_kind_from_elsewhere() {
        let settings =
            |names: &[&str]| names.iter().map(|&name| (name.into(), "x".into())).collect();
        let mut options: Settings = settings(&["access_key_id", "endpoint"]);
        let variables = ["AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3", "AWS_REGION", "AWS_PAGER"];
        fill_in(&mut options, settings(&variables));
        assert_eq!(options, settings(&["access_key_id", "endpoint", "AWS_REGION"]));

        let mut options = Settings::new();
        fill_in(&mut options, settings(&["AWS_SESSION_TOKEN"]));
        fill_in(&mut options, settings(&["aws_access_key_id"]));
        assert_eq!(options, settings(&["aws_access_key_id"]));
    }
}
