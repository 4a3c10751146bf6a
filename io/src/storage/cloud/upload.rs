//! Writing an object, which appears whole or not at all.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use feedrace_ops::{Bytes, Result};
use futures_util::stream::{FuturesUnordered, TryStreamExt};
use object_store::{MultipartUpload, ObjectStoreExt};

use super::faults::explain;
use super::{Location, Object, wait};
use crate::draft::taken;

const LEAST_PART: u64 = 8 << 20;
/// Stores allow ten thousand.
const MOST_PARTS: u64 = 9000;
const CONCURRENT_PARTS: usize = 8;

pub(crate) fn upload(local: &Path, url: &Path, overwrite: bool) -> Result<()> {
    let (location, file) = (Location::parse(url)?, File::open(local)?);
    let size = file.metadata()?.len();
    wait(async move {
        let (client, key) = (location.client()?, location.key()?);
        let check_free = async || match overwrite || Object::find(&location).await?.is_none() {
            true => Ok(()),
            false => Err(taken()),
        };
        if size <= LEAST_PART {
            check_free().await?;
            return client
                .put(&key, read_part(&file, size)?.into())
                .await
                .map(drop)
                .map_err(explain);
        }
        let mut upload = client.put_multipart(&key).await.map_err(explain)?;
        let send = async {
            send_parts(&mut *upload, &file, size).await?;
            check_free().await?;
            upload.complete().await.map(drop).map_err(explain)
        };
        let sent = send.await;
        if sent.is_err() {
            // Parts that are left behind are charged for.
            _ = upload.abort().await;
        }
        sent
    })
}

async fn send_parts(upload: &mut dyn MultipartUpload, file: &File, size: u64) -> Result<()> {
    let (part, mut sending) = (size.div_ceil(MOST_PARTS).max(LEAST_PART), FuturesUnordered::new());
    for _ in 0..size.div_ceil(part) {
        if sending.len() == CONCURRENT_PARTS {
            sending.try_next().await.map_err(explain)?;
        }
        sending.push(upload.put_part(read_part(file, part)?.into()));
    }
    sending.try_collect().await.map_err(explain)
}

fn read_part(file: &File, len: u64) -> Result<Bytes> {
    let mut part = Vec::with_capacity(len as usize);
    tokio::task::block_in_place(|| file.take(len).read_to_end(&mut part))?;
    Ok(part.into())
}
