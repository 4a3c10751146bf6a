//! `decode_images`: from encoded images to a model's input.

use feedrace_ops::image::{Draw, Recipe};
use feedrace_ops::{
    DType, ElementSpec, Features, Layout, Result, Stacking, Tensor, TensorSpec, Value, ensure,
};

use crate::random::fingerprint;
use crate::{Dataset, Random};

impl From<&mut Random> for Draw {
    fn from(random: &mut Random) -> Self {
        Self::new(|| random.uniform())
    }
}

impl Dataset<Features> {
    /// Replaces a feature of JPEGs and PNGs with what `recipe` makes of them, on all threads.
    ///
    /// The feature is a dense tensor of bytes of any shape. A `/` in its name leads into a group.
    /// Draws are those of [`map_seeded`](Self::map_seeded): new in each epoch, and the same with
    /// any number of threads and after a resume.
    ///
    /// Before `batch`, a bad image costs only its own element. After `batch` it costs the batch,
    /// and the pixels are written straight into that.
    ///
    /// ```
    /// use feedrace::image::{Crop, Recipe, encode_png};
    /// use feedrace::prelude::*;
    ///
    /// let png = encode_png(&Dense::<u8>::zeros([30, 40, 3])?)?;
    /// let record = Example::new().with("image", png).to_bytes();
    /// let recipe = Recipe::new().crop(Crop::random_resized()).resize([16, 16]).random_flip();
    /// let batches = Dataset::from_iter(vec![record; 4])
    ///     .parse(Spec::new().fixed::<Bytes>("image", []))
    ///     .decode_images("image", recipe, 7)
    ///     .batch(4);
    /// assert_eq!(batches.iter().next().unwrap()?.dense::<u8>("image")?.shape(), [4, 16, 16, 3]);
    /// # Result::<()>::Ok(())
    /// ```
    pub fn decode_images(
        self,
        name: impl Into<String>,
        recipe: impl Into<Recipe>,
        seed: u64,
    ) -> Self {
        let (name, recipe): (String, Recipe) = (name.into(), recipe.into());
        // Stored checkpoints hold this, so a recipe's debug form must stay as it is.
        let settings = fingerprint(format!("{name} {recipe:?}").bytes());
        let label = format!("decode_images({seed}, recipe {settings:012x})");
        let mut element = self.outline.element().clone();
        let check = recipe.check().and_then(|()| describe(&mut element, &name, &recipe));
        let check = check.map_err(|error| error.in_feature(&name));
        let decode = move |mut features, random: &mut Random| {
            let mut decode =
                |images: &Tensor| recipe.decode(images.dense()?, || Draw::from(&mut *random));
            replace(&mut features, &name, &mut decode).map_err(|error| error.in_feature(&name))?;
            Ok(features)
        };
        self.seeded(label, seed, decode).giving(element).provided(check)
    }
}

/// The name of a group and the rest of `path`, unless `path` as a whole is a name.
fn descend(path: &str, is_name: impl Fn(&str) -> bool) -> Option<(&str, &str)> {
    let mut cuts = path.match_indices('/').map(|(at, _)| (&path[..at], &path[at + 1..]));
    if is_name(path) { None } else { cuts.find(|(group, _)| is_name(group)) }
}

fn replace(
    features: &mut Features,
    path: &str,
    change: &mut dyn FnMut(&Tensor) -> Result<Tensor>,
) -> Result<()> {
    if let Some((name, rest)) = descend(path, |name| features.get(name).is_some())
        && let Some(Value::Group(mut group)) = features.remove(name)
    {
        replace(&mut group, rest, change)?;
        features.insert(name, group, Stacking::Equal);
    } else {
        let tensor = features.tensor_mut(path)?;
        *tensor = change(tensor)?;
    }
    Ok(())
}

/// Changes `element` as [`replace`] changes the features that it describes.
fn describe(element: &mut ElementSpec, path: &str, recipe: &Recipe) -> Result<()> {
    let step = descend(path, |name| element.get(name).is_some());
    let name = step.map_or(path, |(group, _)| group);
    if *element == ElementSpec::Unknown || element.get(name) == Some(&ElementSpec::Unknown) {
        return Ok(());
    }
    let mut part = element.get(name).cloned().unwrap_or_default();
    if let Some((_, rest)) = step {
        describe(&mut part, rest, recipe)?;
    } else {
        let encoded = element.tensor(name)?;
        ensure!(
            (encoded.dtype, encoded.layout) == (DType::Bytes, Layout::Dense),
            WrongType,
            "expected a dense tensor of bytes, found {encoded}"
        );
        let (TensorSpec { dtype, shape, .. }, mut decoded) =
            (recipe.output_spec(&encoded.shape), encoded.clone());
        (decoded.dtype, decoded.shape) = (dtype, shape);
        part = decoded.into();
    }
    *element = std::mem::take(element).with(name, part);
    Ok(())
}
