//! `decode_tfds_images`: decoding late what [`Tfds::keep_images_encoded`] has left.

use std::mem::take;
use std::sync::Arc;

use feedrace_io::tfds::Feature;
use feedrace_ops::{DType, ElementSpec, Error, Features, Result, Sliceable, Tensor, ensure};

use crate::exec::{Parallel, Work};
use crate::stage::{Cursor, Origin, Pass, Plan, Position};
use crate::{Dataset, Tfds};

impl Dataset<Features> {
    /// Decodes the images of `tfds` that were [kept encoded](Tfds::keep_images_encoded).
    ///
    /// The elements may be examples or [`steps`](Self::steps), or batches of either. After `batch`
    /// each image is decoded straight into its place, and one that several windows share is decoded
    /// once. There, a bad image costs its whole batch.
    ///
    /// ```
    /// use feedrace::prelude::*;
    ///
    /// # let folder = feedrace::tfds::sample()?;
    /// let reach = Tfds::open(folder.path())?.keep_images_encoded();
    /// let steps = reach.split("train").steps(Steps::new().history("observation", 2, Fill::Zeros));
    /// let batches = steps.shuffle(10_000, 7).batch(30).decode_tfds_images(&reach);
    /// let batch = batches.get_single_element()?;
    /// assert_eq!(batch.group("observation")?.dense::<u8>("image")?.shape(), [30, 2, 1, 1, 3]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn decode_tfds_images(self, tfds: &Tfds) -> Self {
        let images =
            Images(tfds.encoded_images().map(|image| Image::new(image, tfds.features())).collect());
        let element = images.element_spec(self.outline.element().clone());
        self.mapping("decode_tfds_images", |input| Decode { input, images })
            .giving_or_failing(element)
    }
}

struct Image {
    feature: Feature,
    /// Where it may lie: in a step's episode, in a step, or in an example.
    places: Vec<Vec<String>>,
}

impl Image {
    fn new(feature: &Feature, all: &[Feature]) -> Self {
        let names = feature.names();
        let mut places = vec![[&["episode".into()], names].concat(), names[1..].to_vec()];
        // The name of another feature stands for that one.
        places.retain(|place| !place.is_empty() && all.iter().all(|other| other.names() != place));
        places.push(names.to_vec());
        Self { feature: feature.clone(), places }
    }

    /// Names the row at fault, which in a batch tells the record.
    #[cold]
    fn blame(&self, error: Error, encoded: &Tensor) -> Error {
        let fault = |row| {
            let fault = self.feature.decode_images(&encoded.one_row(row).ok()?).err()?;
            Some(fault.at_record(row as u64))
        };
        let error = (0..encoded.row_count().unwrap_or(0)).find_map(fault).unwrap_or(error);
        error.in_feature(self.feature.path())
    }
}

#[derive(Clone)]
struct Images(Arc<[Image]>);

const NONE_FOUND: &str = "no image of the TFDS folder is here, and still encoded";

impl Images {
    fn places(&self) -> impl Iterator<Item = (&Image, &[String])> {
        self.0.iter().flat_map(|image| image.places.iter().map(move |place| (image, &place[..])))
    }

    fn element_spec(&self, mut spec: ElementSpec) -> Result<ElementSpec> {
        ensure!(!self.0.is_empty(), InvalidArgument, "{NONE_FOUND}");
        for (image, place) in self.places() {
            let found = place.iter().try_fold(&mut spec, |spec, name| match spec {
                ElementSpec::Features(members) => members.get_mut(name),
                _ => None,
            });
            if let Some(found) = found
                && matches!(found, ElementSpec::Tensor(tensor) if tensor.dtype == DType::Bytes)
            {
                *found = image.feature.decoded_spec(found);
            }
        }
        Ok(spec)
    }
}

fn encoded_at<'a>(mut features: &'a mut Features, place: &[String]) -> Option<&'a mut Tensor> {
    let (name, groups) = place.split_last()?;
    // Looking first spares making an error for each place that is not used.
    for group in groups {
        features.get(group)?;
        features = features.group_mut(group).ok()?;
    }
    features.get(name)?;
    features.tensor_mut(name).ok().filter(|tensor| matches!(tensor, Tensor::Bytes(_)))
}

impl Work<Features> for Images {
    type Output = Features;
    type Scratch = ();

    fn scratch(&self) {}

    fn apply(&self, (): &mut (), mut features: Features) -> Result<Option<Features>> {
        let mut is_any_found = false;
        for (image, place) in self.places() {
            if let Some(tensor) = encoded_at(&mut features, place) {
                let decoded = image.feature.decode_images(tensor);
                *tensor = decoded.map_err(|error| image.blame(error, tensor))?;
                is_any_found = true;
            }
        }
        ensure!(is_any_found, MissingFeature, "{NONE_FOUND}");
        Ok(Some(features))
    }

    fn locate(pass: &Pass, error: Error, origin: &Origin) -> Error {
        let member = origin.member_named_by(&error);
        pass.locate(error.without_record(), member)
    }
}

struct Decode {
    input: Dataset<Features>,
    images: Images,
}

impl Plan<Features> for Decode {
    fn open(&self, pass: &Pass, start: &mut Position) -> Result<Box<dyn Cursor<Features>>> {
        Ok(Box::new(Parallel::new(self.input.open(pass, take(start)), self.images.clone(), pass)))
    }
}
