//! Decoding, resizing and jitter, against TensorFlow.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use feedrace::image::{Decoder, Draw, Header, Jitter, Method, Recipe, Resize, Sample};
use feedrace::prelude::*;
use feedrace::{DType, Random};
use serde_json::{Value, from_value};

/// The largest differences from TensorFlow that the manual states, where white is 255.
const RESIZE_TOLERANCE: f32 = 0.003;
const JITTER_TOLERANCE: f32 = 0.001;

pub(crate) fn run(case: &Value) {
    match case["op"].as_str().unwrap() {
        "decode" => {
            let encoded = bytes(&case["image"]);
            for result in case["results"].as_array().unwrap() {
                match result["dtype"].as_str().unwrap() {
                    "uint8" => check_decoding::<u8>(&encoded, result),
                    _ => check_decoding::<u16>(&encoded, result),
                }
            }
        }
        "resize" => {
            let method: Method = case["method"].as_str().unwrap().parse().unwrap();
            let resize = Resize::to(from_value(case["size"].clone()).unwrap()).method(method);
            let recipe = Recipe::new().resize(resize.antialias(case["antialias"] == true));
            check_pixels(case, recipe, Draw::default(), RESIZE_TOLERANCE);
        }
        change => {
            let (mut jitter, amount) = (Jitter::default(), case["amount"].as_f64().unwrap());
            *match change {
                "brightness" => &mut jitter.brightness,
                "contrast" => &mut jitter.contrast,
                "saturation" => &mut jitter.saturation,
                _ => &mut jitter.hue,
            } = 0.5;
            let draw = Draw::new(|| 0.5 + amount);
            check_pixels(case, Recipe::new().jitter(jitter), draw, JITTER_TOLERANCE);
        }
    }
}

fn bytes(text: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(text.as_str().unwrap()).unwrap()
}

fn check_decoding<T: Sample>(encoded: &[u8], expected: &Value) {
    let channels = expected["channels"].as_u64().unwrap() as usize;
    let decoder = Decoder::new().channels(channels);
    let whole = decoder.decode::<T>(encoded).unwrap();
    let shape: [usize; 3] = from_value(expected["shape"].clone()).unwrap();
    assert_eq!(whole.shape(), shape);
    assert!(channels > 0 || Header::read(encoded).unwrap().shape() == shape);
    let mut crc = flate2::Crc::new();
    whole.as_slice().iter().for_each(|&value| crc.update(&(value.into() as u16).to_le_bytes()));
    assert_eq!(crc.sum(), expected["crc"], "{expected}");

    let mut random = Random::new(1);
    for _ in 0..20 {
        let [top, left] = [0, 1].map(|axis| random.below(shape[axis]));
        let [height, width] = [shape[0] - top, shape[1] - left].map(|most| 1 + random.below(most));
        let window = decoder.decode_window::<T>(encoded, [top, left, height, width]).unwrap();
        let part = feedrace::ndarray::s![top..top + height, left..left + width, ..];
        assert_eq!(window.view(), whole.view().slice(part).into_dyn(), "at {top}, {left}");
    }
}

fn check_pixels(case: &Value, recipe: Recipe, draw: Draw, tolerance: f32) {
    let shape: [usize; 3] = from_value(case["shape"].clone()).unwrap();
    let pixels = Dense::<u8>::new(shape, bytes(&case["pixels"])).unwrap().into();
    let expected = bytes(&case["expected"]);
    let expected = expected.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
    let floats = recipe.clone().dtype(DType::Float32).transform(&pixels, || draw).unwrap();
    let rounded = recipe.transform(&pixels, || draw).unwrap();
    let (floats, rounded) = (floats.dense::<f32>().unwrap(), rounded.dense::<u8>().unwrap());
    assert_eq!(floats.len(), expected.len());
    for (index, expected) in expected.enumerate() {
        let (float, byte) = (255.0 * floats[index], f32::from(rounded[index]));
        assert!((float - expected).abs() <= tolerance, "{float} for {expected}");
        assert!(
            (byte - expected.clamp(0.0, 255.0)).abs() <= 0.5 + tolerance,
            "{byte} for {expected}"
        );
    }
}
