//! One version of one object.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use feedrace_ops::{Buffer, Bytes, Result, ensure, error};
use futures_util::TryStreamExt;
use object_store::{Error as Fault, GetOptions, ObjectMeta, ObjectStoreExt};

use super::faults::explain;
use super::{Location, runtime, wait};
use crate::Spawned;
use crate::storage::at;

/// An object in storage, as it was when it was found. Reading it fails once it has changed.
#[derive(Clone)]
pub struct Object(Arc<(Location, ObjectMeta)>);

impl Object {
    /// Finds the object at a URL.
    pub fn open(url: &Path) -> Result<Self> {
        let location = Location::parse(url)?;
        let found = wait(async move { Self::find(&location).await });
        found.and_then(|found| found.ok_or_else(missing)).map_err(at(url))
    }

    pub(super) fn listed(bucket: &Location, facts: ObjectMeta) -> Self {
        Self(Arc::new((bucket.with_key(facts.location.as_ref()), facts)))
    }

    pub(super) async fn find(location: &Location) -> Result<Option<Self>> {
        let (client, key) = (location.client()?, location.key()?);
        if key.is_root() {
            return Ok(None);
        }
        let mut facts = client.head(&key).await;
        if let (Err(Fault::PermissionDenied { .. }), false) = (&facts, location.can_list()) {
            // A signed URL is good for GET alone.
            facts = client.get_opts(&key, ranged(0..1)).await.map(|found| found.meta);
        }
        match facts {
            Err(Fault::NotFound { .. }) => Ok(None),
            facts => Ok(Some(Self(Arc::new((location.clone(), facts.map_err(explain)?))))),
        }
    }

    pub(super) fn location(&self) -> &Location {
        &self.0.0
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.0.1.size
    }

    /// Starts a request for some bytes at once, and retries it as needed. Dropping it cancels it.
    pub fn fetch(&self, range: Range<u64>) -> impl Future<Output = Result<Bytes>> + Send + use<> {
        let object = self.clone();
        let request = runtime().map(|runtime| Spawned::on(&runtime, object.get(range)));
        async move { request?.await? }
    }

    async fn get(self, range: Range<u64>) -> Result<Bytes> {
        let (location, known) = &*self.0;
        let len = (range.end - range.start) as usize;
        if len == 0 {
            return Ok(Bytes::new());
        }
        // A web server that serves no ranges can still serve a small file.
        let options = if range == (0..known.size) { GetOptions::default() } else { ranged(range) };
        let response = location.client()?.get_opts(&location.key()?, options).await;
        let response = match response {
            Ok(response) => response,
            // An object that has shrunk refuses the range, which would be a puzzling thing to say.
            Err(fault) => {
                return Err(self.check_unchanged().await.err().unwrap_or_else(|| explain(fault)));
            }
        };
        self.check_same(&response.meta)?;
        let (mut body, mut bytes) = (response.into_stream(), Buffer::<u8>::with_capacity(len));
        while let Some(piece) = body.try_next().await.map_err(explain)? {
            ensure!(
                piece.len() <= len - bytes.len(),
                Io,
                "the server sent more than was asked for"
            );
            bytes.extend_from_slice(&piece);
        }
        ensure!(bytes.len() == len, Io, "the server sent {} of {len} bytes", bytes.len());
        Ok(Bytes::from_owner(bytes))
    }

    async fn check_unchanged(&self) -> Result<()> {
        match Self::find(self.location()).await {
            Ok(Some(now)) => self.check_same(&now.0.1),
            _ => Ok(()),
        }
    }

    fn check_same(&self, now: &ObjectMeta) -> Result<()> {
        // Listings and responses differ in how they quote a tag.
        fn tag(facts: &ObjectMeta) -> Option<&str> {
            facts.e_tag.as_deref().map(|tag| tag.trim_start_matches("W/").trim_matches('"'))
        }
        let known = &self.0.1;
        let is_same = match tag(known).zip(tag(now)) {
            Some((known, now)) => known == now,
            None => known.last_modified.timestamp() == now.last_modified.timestamp(),
        };
        ensure!(
            is_same && known.size == now.size,
            Io,
            "the object has changed since it was listed"
        );
        Ok(())
    }
}

fn ranged(range: Range<u64>) -> GetOptions {
    GetOptions { range: Some(range.into()), ..GetOptions::default() }
}

pub(super) fn missing() -> feedrace_ops::Error {
    error!(Io, "there is no such object or folder")
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Object({}, {} bytes)", self.0.1.location, self.size())
    }
}
