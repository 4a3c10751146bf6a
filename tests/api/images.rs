//! Recipes and `decode_images`. The pixels themselves are checked in `tests/conformance`.

use std::assert_matches;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use feedrace::image::{Crop, Decoder, Draw, Header, Jitter, Recipe, Window, encode_png};
use feedrace::prelude::*;
use feedrace::{DType, Random, bf16, f16};

use crate::support::{all, only_error, outcomes};

/// The names and bytes of the JPEGs and PNGs among the conformance cases.
fn samples() -> Vec<(String, Vec<u8>)> {
    let sample = |line| {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        Some((case["name"].to_string(), BASE64_STANDARD.decode(case["image"].as_str()?).unwrap()))
    };
    include_str!("../conformance/cases/images.jsonl").lines().filter_map(sample).collect()
}

fn noise(seed: u64, shape: [usize; 3]) -> Dense<u8> {
    let mut random = Random::new(seed);
    Dense::new(
        shape,
        (0..shape.iter().product()).map(|_: usize| random.bits() as u8).collect::<Vec<_>>(),
    )
    .unwrap()
}

fn png(seed: u64) -> Bytes {
    encode_png(&noise(seed, [20, 30, 3])).unwrap()
}

fn augmenting() -> Recipe {
    let jitter = Jitter { brightness: 0.1, contrast: 0.2, saturation: 0.3, hue: 0.1 };
    Recipe::new().crop(Crop::random_resized()).resize([9, 11]).random_flip().jitter(jitter)
}

fn parsed(images: impl IntoIterator<Item = Bytes>) -> Dataset<Features> {
    let records: Vec<_> =
        images.into_iter().map(|image| Example::new().with("image", image).to_bytes()).collect();
    Dataset::from_iter(records).parse(Spec::new().fixed::<Bytes>("image", []))
}

#[test]
fn decoding_a_crop_gives_what_cropping_the_decoded_image_does() {
    for (seed, (name, encoded)) in (0..).zip(samples()) {
        let draw = Draw::from(&mut Random::new(seed));
        let whole = Decoder::new().decode::<u8>(&encoded).unwrap().into();
        let fused = augmenting().decode(&Dense::scalar(encoded.into()), || draw).unwrap();
        assert_eq!(fused, augmenting().transform(&whole, || draw).unwrap(), "{name}");
    }
}

#[test]
fn a_cut_image_is_an_error_whatever_the_window() {
    for (name, encoded) in samples().iter().filter(|(name, _)| !name.contains("stray")) {
        for len in (0..encoded.len()).rev().step_by(7) {
            let error = Decoder::new().decode_window::<u8>(&encoded[..len], [0, 0, 1, 1]);
            assert_eq!(error.err().map(|e| e.kind()), Some(ErrorKind::BadImage), "{name} at {len}");
        }
    }
}

#[test]
fn a_jpeg_that_ends_properly_but_lacks_data_is_an_error() {
    for (name, encoded) in samples().iter().filter(|(name, _)| name.contains("progressive=False")) {
        let closed = [&encoded[..encoded.len() - 12], b"\xff\xd9"].concat();
        let error = Decoder::new().decode::<u8>(&closed).expect_err(name);
        assert_eq!(error.kind(), ErrorKind::BadImage);
    }
}

#[test]
fn damaged_images_give_an_error_or_the_shape_of_their_header() {
    let rounds =
        std::env::var("FEEDRACE_FUZZ_ROUNDS").map_or(100, |rounds| rounds.parse().unwrap());
    let mut random = Random::new(1);
    for (name, original) in samples() {
        for _ in 0..rounds {
            let mut encoded = original.clone();
            for _ in 0..=random.below(3) {
                let at = random.below(encoded.len());
                match random.below(5) {
                    0 => encoded[at] = [0, 1, 0x11, 0x22, 0x44, 0xff][random.below(6)],
                    1 => _ = encoded.remove(at),
                    2 => encoded.insert(at, random.bits() as u8),
                    _ => encoded[at] ^= 1 << random.below(8),
                }
            }
            let draw = Draw::from(&mut random);
            let decoded = Header::read(&encoded).and_then(|header| {
                let window = Crop::random_resized().window([header.height, header.width], &draw)?;
                let decoder = Decoder::new().channels(1 + random.below(4));
                let pixels = decoder.decode_window::<u8>(&encoded, window)?;
                assert_eq!(pixels.shape()[..2], [window.height, window.width], "{name}");
                Ok(())
            });
            let kind = decoded.err().map(|error| error.kind());
            assert_matches!(kind, None | Some(ErrorKind::BadImage | ErrorKind::Limit), "{name}");
        }
    }
}

#[test]
fn absurd_sizes_are_refused() {
    let (_, mut jpeg) = samples().swap_remove(0);
    let size = jpeg.windows(2).position(|marker| marker == b"\xff\xc0").unwrap() + 5;
    let mut claiming = |side: u16| {
        jpeg[size..size + 4].copy_from_slice([side.to_be_bytes(); 2].as_flattened());
        Decoder::new().decode::<u8>(&jpeg).unwrap_err()
    };
    assert_eq!(claiming(u16::MAX).kind(), ErrorKind::Limit);
    assert_eq!(
        claiming(10_000).message().split_once(' ').unwrap().1,
        "bytes are too few for a JPEG of 10000x10000"
    );
    let huge = Recipe::new().resize([1 << 20; 2]).decode(&Dense::scalar(png(0)), Draw::default);
    assert_eq!(huge.unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn random_crops_fit_and_cover_their_ranges() {
    let mut random = Random::new(1);
    let mut windows = |crop: Crop, size| -> Vec<Window> {
        (0..2000).map(|_| crop.window(size, &Draw::from(&mut random)).unwrap()).collect()
    };
    let resized = windows(Crop::random_resized(), [400, 400]);
    let areas = resized.iter().map(|window| window.height * window.width / 1600);
    assert_matches!((areas.clone().min(), areas.max()), (Some(7 | 8), Some(97..=100)));
    assert!(resized.iter().all(|w| (0.74..1.35).contains(&(w.width as f64 / w.height as f64))));
    let central = Window { top: 0, left: 493, height: 10, width: 13 };
    assert!(windows(Crop::random_resized(), [10, 1000]).iter().all(|&window| window == central));
    let corners = windows(Crop::Random([3, 3]), [4, 5]).into_iter().map(|w| (w.top, w.left));
    assert_eq!(corners.collect::<std::collections::BTreeSet<_>>().len(), 6);
}

#[test]
fn dtypes_layouts_and_normalizing_follow_their_definitions() {
    for channels in 1..=4 {
        let image = noise(1, [5, 37, channels]);
        let run = |recipe: Recipe| recipe.transform(&image.clone().into(), Draw::default).unwrap();
        let (mean, std) = (&[0.1, 0.2, 0.3, 0.4][..channels], &[0.5, 1.0, 2.0, 4.0][..channels]);
        let normalizing = Recipe::new().normalize(mean, std).channels_first().flip(1.0);
        let floats =
            run(normalizing.clone().jitter(Jitter::default())).into_dense::<f32>().unwrap();
        for ((y, x, c), &byte) in
            image.view().into_dimensionality::<feedrace::ndarray::Ix3>().unwrap().indexed_iter()
        {
            let expected = (f32::from(byte) / 255.0 - mean[c]) / std[c];
            assert!((floats.view()[[c, y, 36 - x]] - expected).abs() < 1e-6);
        }
        assert_eq!(
            run(normalizing.clone().dtype(DType::Float16)),
            floats.cast::<f16>().unwrap().into()
        );
        assert_eq!(run(normalizing.dtype(DType::BFloat16)), floats.cast::<bf16>().unwrap().into());
        let wide = run(Recipe::new().dtype(DType::UInt16)).into_dense::<u16>().unwrap();
        assert_eq!(wide.view(), image.view().mapv(|byte| 257 * u16::from(byte)));
    }
}

#[test]
fn the_frames_of_a_window_share_a_draw_only_if_asked() {
    let windows = Dense::<Bytes>::new([2, 2], vec![png(0); 4]).unwrap();
    let frames = |recipe: Recipe| -> Vec<Vec<u8>> {
        let mut random = Random::new(1);
        let decoded = recipe.decode(&windows, || Draw::from(&mut random)).unwrap();
        decoded.dense::<u8>().unwrap().as_slice().chunks(9 * 11 * 3).map(Vec::from).collect()
    };
    let (shared, own) = (frames(augmenting().share_draws()), frames(augmenting()));
    assert!(shared[0] == shared[1] && shared[2] == shared[3] && shared[0] != shared[2]);
    assert!(own[0] != own[1] && own[1] == shared[2]);
}

#[test]
fn draws_are_the_same_with_any_threads_and_after_a_resume_but_new_in_each_epoch() {
    let batches = parsed(vec![png(0); 40]).decode_images("image", augmenting(), 7).batch(3);
    let on = |threads, epoch| batches.clone().epoch(epoch).with_pool(Pool::new(threads));
    let expected = all(&on(1, 0));
    assert_eq!(all(&on(5, 0)), expected);
    assert_ne!(all(&on(1, 1)), expected);
    assert_ne!(expected[0], expected[1]);
    let mut first = on(3, 0).iter();
    for taken in 0..expected.len() {
        let rest = on(2, 0).resume_iter(&first.checkpoint().unwrap()).unwrap();
        assert_eq!(outcomes(rest), outcomes(expected[taken..].iter().cloned().map(Ok)));
        first.next();
    }
}

#[test]
fn a_bad_image_costs_one_element_and_says_where() {
    let batches = parsed([png(0), "GIF89a".into(), png(1)]).decode_images("image", augmenting(), 7);
    let batches = batches.batch(2);
    let expected = r#"record 1, feature "image": expected a JPEG or PNG, found a GIF"#;
    assert_eq!(only_error(&batches).to_string(), expected);
    let [batch] = &all(&batches.ignore_errors(None))[..] else { panic!("expected one batch") };
    assert_eq!(batch.dense::<u8>("image").unwrap().shape(), [2, 9, 11, 3]);
}

#[test]
fn images_in_groups_are_found_and_described() {
    let frames = Features::new().with("rgb", Dense::<Bytes>::vector([png(0), png(1)]));
    let spec = ElementSpec::features().with("rgb", TensorSpec::dense::<Bytes>([2]));
    let recipe = Recipe::from(Decoder::new().channels(1)).resize([4, 5]).channels_first();
    let decoded = Dataset::from_iter([Features::new().with("camera", frames)])
        .ensure_spec(ElementSpec::features().with("camera", spec))
        .decode_images("camera/rgb", recipe, 0);
    let camera = decoded.element_spec().unwrap().get("camera").unwrap();
    assert_eq!(camera.tensor("rgb").unwrap(), &TensorSpec::dense::<u8>([2, 1, 4, 5]));
    let element = all(&decoded).remove(0);
    assert_eq!(element.group("camera").unwrap().dense::<u8>("rgb").unwrap().shape(), [2, 1, 4, 5]);
}

#[test]
fn senseless_recipes_fail_before_anything_is_read() {
    let fault =
        |name, recipe| parsed([]).decode_images(name, recipe, 0).element_spec().unwrap_err().kind();
    for recipe in [
        Recipe::new().resize([0, 4]),
        Recipe::new().flip(f64::NAN),
        Recipe::new().crop(Crop::Central(1.5)),
        Recipe::new().crop(Crop::RandomResized { area: [0.5, 0.1], ratio: [1.0, 1.0] }),
        Recipe::new().jitter(Jitter { hue: 0.6, ..Jitter::default() }),
        Recipe::new().dtype(DType::Int64),
        Recipe::new().normalize([0.5], [0.0]),
        Recipe::new().normalize([0.5], [1.0]).dtype(DType::UInt8),
        Decoder::new().channels(5).into(),
    ] {
        assert_eq!(fault("image", recipe), ErrorKind::InvalidArgument);
    }
    assert_eq!(fault("photo", Recipe::new()), ErrorKind::MissingFeature);
}

/// Stored checkpoints hold the label, which hashes the recipe's debug form.
#[test]
fn a_recipe_keeps_its_label() {
    let recipe = Recipe::from(Decoder::new().channels(3)).crop(Crop::random_resized());
    let recipe = recipe.resize([8, 8]).random_flip().jitter(Jitter::default());
    let images = Dataset::from_tensors(Features::new());
    let label = format!("{:?}", images.decode_images("image", recipe.normalize([0.5], [0.25]), 1));
    assert_eq!(label, "Dataset(collection(1).decode_images(1, recipe ca033048ef38))");
}
