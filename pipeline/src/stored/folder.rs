//! The folder of a saved dataset: its elements, and a manifest that is written last.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use feedrace_io::storage::is_url;
use feedrace_io::{Compression, Draft, RecordWriter};
use feedrace_ops::{Bytes, ElementSpec, Error, Result, Savable, ensure, error};
use serde::{Deserialize, Serialize};

use super::record;
use crate::Dataset;
use crate::sources::Summary;
use crate::stage::Origin;

const VERSION: u32 = 1;
const MANIFEST: &str = "manifest.json";
const ELEMENTS: &str = "elements.tfrecord";
const LOCK: &str = ".lock";

/// What a folder holds, and what made it.
#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    version: u32,
    #[serde(rename = "type")]
    type_name: String,
    pub(super) spec: ElementSpec,
    stages: Vec<String>,
    pub(super) files: Vec<Summary>,
    pub(super) count: u64,
    bytes: u64,
    /// The files that origins refer to.
    pub(super) sources: Vec<String>,
}

impl Manifest {
    /// That of `dataset` before any element is written, and with no files.
    pub(super) fn of<T: Savable>(dataset: &Dataset<T>) -> Self {
        Self {
            version: VERSION,
            type_name: T::type_name(),
            spec: dataset.outline.element().clone(),
            stages: dataset.outline.labels(),
            files: Vec::new(),
            count: 0,
            bytes: 0,
            sources: Vec::new(),
        }
    }

    /// A rank's share of files depends on whether `even` has counted them.
    pub(super) fn divided_by_records(mut self, is_so: bool) -> Self {
        self.stages.extend(is_so.then(|| "even()".into()));
        self
    }

    pub(super) fn check_type<T: Savable>(&self) -> Result<()> {
        let (saved, own) = (&self.type_name, T::type_name());
        ensure!(*saved == own, WrongType, "it holds elements of type {saved}, not {own}");
        Ok(())
    }

    /// Checks that the pipeline of `own` would write the same.
    pub(super) fn check_made_by(&self, own: &Self) -> Result<()> {
        let files = |manifest: &Self| {
            manifest.files.iter().map(Summary::to_string).collect::<Vec<_>>().join(" and ")
        };
        let facts = [
            ("another pipeline", self.stages.join("."), own.stages.join(".")),
            ("another type of element", self.type_name.clone(), own.type_name.clone()),
            ("another spec", self.spec.to_string(), own.spec.to_string()),
            ("files whose names or sizes have changed", files(self), files(own)),
        ];
        facts.into_iter().find(|(_, saved, own)| saved != own).map_or(Ok(()), |(what, saved, own)| {
            Err(error!(InvalidArgument, "the cache is of {what}: {saved}, where this is {own}; delete it, or name another folder"))
        })
    }
}

#[derive(Clone)]
pub(super) struct Folder(pub(super) PathBuf);

impl Folder {
    /// Names this folder as the place of an error.
    pub(super) fn blame(&self, error: impl Into<Error>) -> Error {
        error.into().in_file(self.0.display())
    }

    fn check_local(&self) -> Result<()> {
        let refusal =
            || self.blame(error!(InvalidArgument, "datasets are kept in local folders only"));
        if is_url(&self.0) { Err(refusal()) } else { Ok(()) }
    }

    pub(super) fn is_complete(&self) -> Result<bool> {
        self.check_local()?;
        self.0.join(MANIFEST).try_exists().map_err(|error| self.blame(error))
    }

    /// The manifest, if the folder is complete.
    pub(super) fn manifest(&self) -> Result<Option<Manifest>> {
        self.check_local()?;
        match fs::read(self.0.join(MANIFEST)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            json => json.map_err(Error::from).and_then(|json| self.check(&json)).map(Some),
        }
        .map_err(|error| self.blame(error))
    }

    fn check(&self, json: &[u8]) -> Result<Manifest> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let malformed = |error| error!(Malformed, "{MANIFEST} is not that of a dataset: {error}");
        let Versioned { version } = serde_json::from_slice(json).map_err(malformed)?;
        ensure!(version == VERSION, Malformed, "format version {version} needs a newer feedrace");
        let manifest: Manifest = serde_json::from_slice(json).map_err(malformed)?;
        ensure!(
            self.0.join(ELEMENTS).metadata().is_ok_and(|found| found.len() == manifest.bytes),
            Truncated,
            "{ELEMENTS} is missing, or does not have the {} bytes that were written",
            manifest.bytes
        );
        Ok(manifest)
    }

    pub(super) fn records(&self) -> Dataset<Bytes> {
        Dataset::tfrecord_as(self.0.join(ELEMENTS), Compression::None).hidden()
    }

    pub(super) fn writer(&self, manifest: Manifest) -> Result<Writer> {
        fs::create_dir_all(&self.0).map_err(|error| self.blame(error))?;
        let (draft, file) = Draft::create(&self.0.join(ELEMENTS), true)?;
        let records = RecordWriter::new(file, Compression::None);
        Ok(Writer { folder: self.clone(), manifest, draft, records, record: Vec::new() })
    }
}

/// Fills a folder. Dropping it leaves no element behind.
pub(super) struct Writer {
    folder: Folder,
    manifest: Manifest,
    draft: Draft,
    records: RecordWriter,
    record: Vec<u8>,
}

impl Writer {
    pub(super) fn write(&mut self, element: Result<&[u8], &Error>, origin: &Origin) -> Result<()> {
        self.record.clear();
        record::write(element, origin, &mut self.record);
        self.manifest.count += 1;
        self.records.write(&self.record).map_err(|error| self.folder.blame(error))
    }

    /// Completes the folder and counts its elements, unless another writer has been first.
    pub(super) fn publish(self, sources: Vec<String>) -> Result<Option<u64>> {
        let Self { folder, manifest, draft, records, .. } = self;
        let publish = || -> Result<_> {
            records.finish()?;
            draft.sync()?;
            // Two writers must not each publish one of the two files.
            let _lock = lock(&folder.0.join(LOCK))?;
            if folder.is_complete()? {
                return Ok(None);
            }
            draft.publish()?;
            let bytes = folder.0.join(ELEMENTS).metadata()?.len();
            let manifest = Manifest { bytes, sources, ..manifest };
            let (draft, mut file) = Draft::create(&folder.0.join(MANIFEST), true)?;
            file.write_all(&serde_json::to_vec_pretty(&manifest).expect("a manifest serializes"))?;
            draft.sync()?;
            draft.publish().map(|()| Some(manifest.count))
        };
        publish().map_err(|error| folder.blame(error))
    }
}

/// Holds a lock until the file is dropped, or the process ends.
fn lock(path: &Path) -> io::Result<File> {
    let file = File::options().create(true).read(true).append(true).open(path)?;
    file.lock().map(|()| file)
}
