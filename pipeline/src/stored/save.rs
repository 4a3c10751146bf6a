//! `save` and `load`.

use std::path::Path;

use feedrace_ops::{Result, Savable, ensure, error};

use super::folder::{Folder, Manifest};
use super::record;
use crate::stage::Origin;
use crate::stages::Map;
use crate::{Cardinality, Dataset};

impl<T: Savable> Dataset<T> {
    /// Writes one pass to `folder`, for [`load`](Self::load), and counts its elements. It blocks.
    ///
    /// # Errors
    ///
    /// If the folder holds a dataset already, or at the first failed element. Nothing is kept then.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// # let root = tempfile::tempdir()?;
    /// let folder = root.path().join("batches");
    /// assert_eq!(Dataset::range(0..5).batch(2).save(&folder)?, 3);
    /// assert!(Dataset::range(0..9).save(&folder).is_err());
    /// # Result::<()>::Ok(())
    /// ```
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<u64> {
        let folder = Folder(folder.as_ref().into());
        let taken = || folder.blame(error!(InvalidArgument, "a dataset is saved here already"));
        ensure!(
            !self.outline.whole.is_endless,
            InvalidArgument,
            "an endless dataset cannot be saved"
        );
        if folder.is_complete()? {
            return Err(taken());
        }
        let mut writer = folder.writer(Manifest::of(self))?;
        for element in self.clone().map(|element| record::encode(&element)) {
            writer.write(Ok(&element?), &Origin::default())?;
        }
        writer.publish(Vec::new())?.ok_or_else(taken)
    }

    /// The dataset that was [saved](Self::save) in `folder`, with its length and element spec.
    ///
    /// Like [`tfrecord`](Dataset::tfrecord), it resumes without a replay, and each rank reads only
    /// its share.
    ///
    /// # Errors
    ///
    /// If the folder holds no complete dataset, or one of another type.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// Dataset::range(0..3).map(|n| (n, n.to_string())).save(&folder)?;
    /// let pairs = Dataset::<(i64, String)>::load(&folder)?;
    /// assert_eq!(pairs.cardinality(), Cardinality::Finite(3));
    /// assert_eq!(pairs.iter().last().unwrap()?, (2, "2".into()));
    /// # Result::<()>::Ok(())
    /// ```
    pub fn load(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = Folder(folder.as_ref().into());
        let absent = || folder.blame(error!(NoFiles, "no dataset has been saved here to its end"));
        let manifest = folder.manifest()?.ok_or_else(absent)?;
        manifest.check_type::<T>().map_err(|error| folder.blame(error))?;
        let elements =
            folder.records().mapping("load", |input| Map::new(input, |bytes| record::read(bytes)?));
        Ok(elements.having(Cardinality::Finite(manifest.count)).giving(manifest.spec))
    }
}
