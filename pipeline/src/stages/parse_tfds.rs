//! `parse_tfds`: from records to the features of a TFDS folder.

use feedrace_io::tfds::{Decoder, Feature};
use feedrace_ops::{Bytes, Features};

use super::parse::Parse;
use super::record_parser::Schema;
use crate::random::fingerprint;
use crate::{Dataset, Tfds};

impl Dataset<Bytes> {
    /// Decodes the [`records`](Tfds::records) of a TFDS folder, as [`Tfds::split`] does.
    ///
    /// A shuffle of records takes less memory than one of tensors, and resumes faster.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// # let folder = feedrace::tfds::sample()?;
    /// let reach = Tfds::open(folder.path())?.select(["id", "task"])?;
    /// let batches = reach.records("train").shuffle(1000, 7).parse_tfds(&reach).batch(10);
    /// assert_eq!(batches.get_single_element()?.dense::<i64>("task")?.shape(), [10]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn parse_tfds(self, tfds: &Tfds) -> Dataset<Features> {
        let features = tfds.features().to_vec();
        let facts: String = features.iter().map(|feature| format!("{feature};")).collect();
        let label = format!("parse_tfds(features {:012x})", fingerprint(facts.bytes()));
        let element = Decoder::new(&features).map(|_| Feature::spec_of_all(&features));
        self.mapping(label, |input| Parse::new(input, Schema::Tfds(features)))
            .giving_or_failing(element)
    }
}
