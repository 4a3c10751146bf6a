//! From a URL to a client and a key.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use feedrace_ops::credentials::split_query;
use feedrace_ops::{Result, ensure, error};
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::client::{HttpClient, HttpConnector, ReqwestConnector};
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::http::HttpBuilder;
use object_store::path::Path as Key;
use object_store::{ClientOptions, ObjectStore};
use url::Url;

use super::aws;
use super::faults::explain;
use crate::PerProcess;
use crate::storage::at;

type Options = Vec<(String, String)>;
type Clients = Arc<Mutex<BTreeMap<String, (Arc<dyn ObjectStore>, Connections)>>>;

/// By bucket, as `s3://name`.
static OPTIONS: Mutex<BTreeMap<String, Options>> = Mutex::new(BTreeMap::new());

/// Sets options for a bucket, such as `s3://name`, over those of the environment.
///
/// They are [`object_store`'s](https://docs.rs/object_store): `endpoint`, `region`,
/// `access_key_id`, `secret_access_key`, `timeout` and so on. `skip_signature` is anonymous access.
///
/// # Errors
///
/// If an option is unknown. Nothing is sent yet.
///
/// ```
/// feedrace::storage::configure("gs://open-data", [("skip_signature", "true")])?;
/// assert!(feedrace::storage::configure("gs://open-data", [("anonymous", "yes")]).is_err());
/// # feedrace::Result::<()>::Ok(())
/// ```
pub fn configure(
    bucket: &str,
    options: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
) -> Result<()> {
    let options: Options =
        options.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
    let set = || {
        let (root, connections) =
            (Location::split(bucket)?.root.to_string(), Connections::default());
        let client = (connect(&root, &options, &connections)?, connections);
        OPTIONS.lock().unwrap_or_else(PoisonError::into_inner).insert(root.clone(), options);
        clients()?.lock().unwrap_or_else(PoisonError::into_inner).insert(root, client);
        Ok::<_, feedrace_ops::Error>(())
    };
    set().map_err(at(bucket.as_ref()))
}

/// A child of a `fork` must not use its parent's connections.
fn clients() -> Result<Clients> {
    static CLIENTS: PerProcess<Clients> = PerProcess::new();
    CLIENTS.get(|| Ok(Clients::default()), Clients::clone)
}

/// The connections to a web server, which all of its URLs share however they are signed.
#[derive(Clone, Debug, Default)]
struct Connections(Arc<OnceLock<HttpClient>>);

impl HttpConnector for Connections {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        if let Some(client) = self.0.get() {
            return Ok(client.clone());
        }
        let client = ReqwestConnector::default().connect(options)?;
        Ok(self.0.get_or_init(|| client).clone())
    }
}

/// It may hold credentials, and so is not `Debug`.
#[derive(Clone)]
pub(super) struct Location {
    root: Arc<str>,
    /// As it was typed, for a bucket. Wildcards are still in it.
    key: String,
    /// That of a web server's URL, which it may sign.
    query: Option<Arc<str>>,
}

impl Location {
    pub(super) fn parse(url: &Path) -> Result<Self> {
        Self::split(&url.to_string_lossy()).map_err(at(url))
    }

    fn split(url: &str) -> Result<Self> {
        let (scheme, rest) =
            url.split_once("://").ok_or_else(|| error!(InvalidArgument, "not a URL"))?;
        if let "http" | "https" = scheme {
            let mut url = Url::parse(url)
                .map_err(|error| error!(InvalidArgument, "not a valid URL: {error}"))?;
            let key = Key::from_url_path(url.path())
                .map_err(|error| error!(InvalidArgument, "{error}"))?;
            let query = url.query().map(Arc::from);
            url.set_path("");
            url.set_query(None);
            url.set_fragment(None);
            return Ok(Self { root: url.as_str().into(), key: key.into(), query });
        }
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        ensure!(
            !bucket.contains(':'),
            InvalidArgument,
            "a bucket's credentials do not go in its URL"
        );
        ensure!(
            split_query(url).1.is_empty(),
            InvalidArgument,
            "a bucket's URL takes no query; give a signed one as https://"
        );
        let (root, key) = (format!("{scheme}://{bucket}"), key.trim_end_matches('/'));
        Ok(Self { root: root.into(), key: key.into(), query: None })
    }

    pub(super) fn with_key(&self, key: impl Into<String>) -> Self {
        Self { root: self.root.clone(), key: key.into(), query: self.query.clone() }
    }

    pub(super) fn text(&self) -> &str {
        &self.key
    }

    pub(super) fn key(&self) -> Result<Key> {
        Key::parse(&self.key).map_err(|error| error!(InvalidArgument, "{error}"))
    }

    /// Only for a bucket, which [`can_list`](Self::can_list).
    pub(super) fn url(&self) -> PathBuf {
        format!("{}/{}", self.root, self.key).into()
    }

    pub(super) fn can_list(&self) -> bool {
        !self.root.starts_with("http")
    }

    pub(super) fn client(&self) -> Result<Arc<dyn ObjectStore>> {
        let clients = clients()?;
        let mut clients = clients.lock().unwrap_or_else(PoisonError::into_inner);
        let options = || {
            let options = OPTIONS.lock().unwrap_or_else(PoisonError::into_inner);
            options.get(&*self.root).cloned().unwrap_or_default()
        };
        if !clients.contains_key(&*self.root) {
            let connections = Connections::default();
            let client = connect(&self.root, &options(), &connections)?;
            clients.insert(self.root.to_string(), (client, connections));
        }
        match (&self.query, &clients[&*self.root]) {
            (None, (client, _)) => Ok(client.clone()),
            (Some(query), (_, connections)) => {
                connect(&format!("{}?{query}", self.root), &options(), connections)
            }
        }
    }
}

fn connect(
    root: &str,
    options: &[(String, String)],
    connections: &Connections,
) -> Result<Arc<dyn ObjectStore>> {
    // A program that has chosen its own provider keeps it.
    #[expect(deprecated, reason = "it lacks only post-quantum key exchange, and builds in seconds")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    macro_rules! build {
        ($builder:expr, $options:expr) => {{
            let mut builder = $builder.with_url(root);
            for (key, value) in $options {
                builder =
                    builder.with_config(key.to_ascii_lowercase().parse().map_err(explain)?, value);
            }
            Ok(Arc::new(builder.build().map_err(explain)?))
        }};
    }
    // No store is reached without TLS unless its endpoint says `http://`.
    let plain_http = [("allow_http".to_owned(), "true".to_owned())];
    let options = plain_http.iter().chain(options);
    let web = || HttpBuilder::new().with_http_connector(connections.clone());
    match root.split_once("://").map_or("", |(scheme, _)| scheme) {
        "s3" | "s3a" => {
            let usual = aws::usual_options(options.clone())?;
            build!(AmazonS3Builder::new(), usual.iter().chain(options))
        }
        "gs" => build!(GoogleCloudStorageBuilder::from_env(), options),
        "az" | "abfs" | "abfss" => build!(MicrosoftAzureBuilder::from_env(), options),
        "http" => build!(web(), options),
        "https" => build!(web(), options.skip(1)),
        scheme => {
            Err(error!(InvalidArgument, "expected s3, gs, az, http or https, found {scheme}://"))
        }
    }
}
