//! The recipes of `feedrace.image`, and the image ops of the table.

use feedrace::image::{Crop, Decoder, Draw, Header, Jitter, Recipe, Resize, encode_png};
use feedrace::{Bytes, DType, Dense, Random, Result, Tensor};
use pyo3::prelude::*;

use crate::argument::Argument;
use crate::dtype;
use crate::error::{Failure, invalid};
use crate::plan::Plan;
use crate::plan::batching::Key;
use crate::structure::ALONE;

/// The attributes of a `Recipe`.
#[derive(FromPyObject)]
struct Fields<'py> {
    channels: usize,
    crop: Option<Bound<'py, PyAny>>,
    size: Option<[usize; 2]>,
    method: String,
    antialias: bool,
    flip: f64,
    brightness: f64,
    contrast: f64,
    saturation: f64,
    hue: f64,
    #[pyo3(attribute("_dtype_name"))]
    dtype: Option<String>,
    #[pyo3(attribute("_normalization"))]
    normalization: Option<(Vec<f32>, Vec<f32>)>,
    channels_first: bool,
    share_draws: bool,
    max_pixels: usize,
    empty_as_zeros: bool,
}

impl Argument for Recipe {
    fn from_python(value: &Bound<'_, PyAny>) -> Result<Self, Failure> {
        let fields: Fields<'_> = value.extract()?;
        let Fields { brightness, contrast, saturation, hue, .. } = fields;
        let (jitter, method) =
            (Jitter { brightness, contrast, saturation, hue }, fields.method.parse()?);
        let decoder = Decoder::new().channels(fields.channels).max_pixels(fields.max_pixels);
        let decoder = if fields.empty_as_zeros { decoder.empty_as_zeros() } else { decoder };
        let mut recipe = Self::from(decoder).flip(fields.flip);
        if let Some(crop) = &fields.crop {
            recipe = recipe.crop(Crop::from_python(crop)?);
        }
        if let Some(size) = fields.size {
            recipe = recipe.resize(Resize::to(size).method(method).antialias(fields.antialias));
        }
        if jitter != Jitter::default() {
            recipe = recipe.jitter(jitter);
        }
        if let Some(name) = &fields.dtype {
            recipe = recipe.dtype(dtype::named(name)?);
        }
        if let Some((mean, std)) = fields.normalization {
            recipe = recipe.normalize(mean, std);
        }
        if fields.channels_first {
            recipe = recipe.channels_first();
        }
        if fields.share_draws {
            recipe = recipe.share_draws();
        }
        recipe.check()?;
        Ok(recipe)
    }
}

impl Argument for Crop {
    fn from_python(crop: &Bound<'_, PyAny>) -> Result<Self, Failure> {
        let kind = crop.get_type().name()?;
        Ok(match &*kind.to_cow()? {
            "Window" => Self::Window(crop.extract::<[usize; 4]>()?.into()),
            "CenterCrop" => Self::Center(crop.getattr("size")?.extract()?),
            "CentralCrop" => Self::Central(crop.getattr("fraction")?.extract()?),
            "CentralSquare" => Self::CentralSquare(crop.getattr("fraction")?.extract()?),
            "RandomCrop" => Self::Random(crop.getattr("size")?.extract()?),
            "RandomResizedCrop" => Self::RandomResized {
                area: crop.getattr("area")?.extract()?,
                ratio: crop.getattr("ratio")?.extract()?,
            },
            other => return Err(invalid(format_args!("{other} is no crop of feedrace.image"))),
        })
    }
}

/// Decodes byte strings, and takes anything else for pixels.
pub(crate) fn prepare(images: &Tensor, recipe: &Recipe, seed: u64) -> Result<Tensor> {
    let mut random = Random::new(seed);
    match images.dtype() {
        DType::Bytes => recipe.decode(images.dense()?, || Draw::from(&mut random)),
        _ => recipe.transform(images, || Draw::from(&mut random)),
    }
}

pub(crate) fn shapes(images: &Dense<Bytes>) -> Result<Dense<i64>> {
    let shapes = images.values().iter().map(|image| Ok(Header::read(image)?.shape()));
    let sides = shapes.collect::<Result<Vec<_>>>()?.into_flattened().into_iter();
    Dense::new([images.shape(), &[3]].concat(), sides.map(|side| side as i64).collect::<Vec<_>>())
}

pub(crate) fn to_png(image: &Tensor) -> Result<Dense<Bytes>> {
    Ok(Dense::scalar(match image.dtype() {
        DType::UInt16 => encode_png(image.dense::<u16>()?)?,
        _ => encode_png(image.dense::<u8>()?)?,
    }))
}

#[pyfunction]
pub(crate) fn decode_images(
    plan: Plan,
    path: Vec<Key>,
    recipe: &Bound<'_, PyAny>,
    seed: u64,
) -> Result<Plan, Failure> {
    let names: Vec<_> = path.into_iter().map(Key::into_name).collect();
    let name = if names.is_empty() { ALONE.into() } else { names.join("/") };
    Ok(Plan::of_tensors(plan.tensors.decode_images(name, Recipe::from_python(recipe)?, seed)))
}
