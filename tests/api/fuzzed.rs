//! What fuzzing has found, each in its smallest form.

use feedrace::prelude::*;
use feedrace::tfds::{Decoder, Info};
use serde_json::{Value, json};

#[test]
fn a_default_string_is_not_repeated_without_limit() {
    let spec = Spec::new().fixed_or::<Bytes>("x", [1 << 16], vec![7_u8; 1 << 16].into());
    let error = Parser::new(&spec).unwrap().parse(&Bytes::new()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
}

#[cfg(feature = "images")]
#[test]
fn a_png_palette_must_hold_whole_colours() {
    let decode = |palette: &[u8]| {
        let mut png = b"\x89PNG\r\n\x1a\n".to_vec();
        let header = b"IHDR\0\0\0\x01\0\0\0\x01\x08\x03\0\0\0";
        let pixel = b"IDAT\x78\x9c\x63\x60\0\0\0\x02\0\x01";
        for chunk in [&header[..], palette, &pixel[..], &b"IEND"[..]] {
            let mut crc = flate2::Crc::new();
            crc.update(chunk);
            let (len, sum) = (chunk.len() as u32 - 4, crc.sum());
            png.extend([&len.to_be_bytes()[..], chunk, &sum.to_be_bytes()[..]].concat());
        }
        feedrace::image::Decoder::new().decode::<u8>(&png)
    };
    assert_eq!(decode(b"PLTErgb").unwrap().as_slice(), b"rgb");
    assert_eq!(decode(b"PLTErgbr").unwrap_err().kind(), ErrorKind::BadImage);
}

/// Puts `value` at `pointer` in a checkpoint after `taken` elements, and gives the error it leads to.
fn refusal(dataset: &Dataset<i64>, taken: usize, pointer: &str, value: Value) -> Option<ErrorKind> {
    let mut elements = dataset.iter();
    elements.by_ref().take(taken).for_each(drop);
    let mut saved = serde_json::to_value(elements.checkpoint().unwrap()).unwrap();
    *saved.pointer_mut(pointer).unwrap() = value;
    let resumed = dataset.resume_iter(&serde_json::from_value(saved).unwrap());
    let read = resumed.and_then(|rest| rest.take(99).collect::<Result<Vec<_>>>());
    read.err().map(|error| error.kind())
}

#[test]
fn a_checkpoint_beyond_the_end_of_a_generator_is_refused() {
    let numbers = Dataset::from_generator(|| 0..3_i64);
    let skipping =
        |count: u64| refusal(&numbers, 1, "/position/anchor/inputs/0/skip", json!(count));
    assert_eq!(skipping(1), None);
    assert_eq!([skipping(9), skipping(1 << 60)], [Some(ErrorKind::Checkpoint); 2]);
}

#[test]
fn a_checkpoint_with_a_count_that_would_overflow_is_refused() {
    // The cache of an input that is never read to its end stays empty.
    for dataset in [Dataset::range(0..3).even(9), Dataset::range(0..i64::MAX).cache()] {
        let found = refusal(&dataset, 1, "/position/anchor/state/0", json!(u64::MAX));
        assert_eq!(found, Some(ErrorKind::Checkpoint), "{dataset:?}");
    }
}

#[test]
fn a_checkpoint_that_inherits_from_impossible_ranks_is_refused() {
    let share = Dataset::range(0..9).for_rank(0, 1).even(9);
    let (position, counts) =
        (json!({"anchor": null, "skip": 0}), json!({"skipped": 0, "dropped": 0, "repeated": 0}));
    let progress = json!({"position": position, "counts": counts, "inherited": []});
    let from = |count: u64| {
        refusal(&share, 0, "/inherited", json!([[{"index": 0, "count": count}, progress]]))
    };
    assert_eq!([from(1), from(1 << 62)], [None, Some(ErrorKind::Checkpoint)]);
}

fn class(name: &str, content: Value) -> Value {
    json!({"type": format!("tensorflow_datasets.core.features.{name}"), "content": content})
}

fn decoder_of(split: Value, features: Value) -> Result<Decoder> {
    let folder = tempfile::tempdir()?;
    let info = json!({"name": "n", "splits": [split]});
    std::fs::write(folder.path().join("dataset_info.json"), info.to_string())?;
    let features = class("FeaturesDict", features);
    std::fs::write(folder.path().join("features.json"), features.to_string())?;
    Decoder::new(&Info::read(folder.path())?.features(|_| Ok(Vec::new()))?)
}

#[test]
fn two_tfds_features_cannot_share_a_name_or_a_key() {
    let text = class("Text", json!({}));
    for features in [
        json!({"a": class("Translation", json!({"languages": ["b", "b"]}))}),
        json!({"a/b": text, "a": class("FeaturesDict", json!({"b": text}))}),
    ] {
        let error = decoder_of(json!({}), features).unwrap_err();
        assert_eq!((error.kind(), error.feature()), (ErrorKind::BadSpec, Some("a/b")));
    }
}

#[test]
fn a_tfds_sequence_of_sequences_must_have_its_length() {
    let inner = class("Sequence", json!({"feature": class("ClassLabel", json!({}))}));
    let outer = class("Sequence", json!({"feature": inner, "length": 2}));
    let mut decoder = decoder_of(json!({}), json!({"x": outer})).unwrap();
    let mut decode = |lengths: Vec<i64>| {
        let record = Example::new().with("x/ragged_flat_values", [7]);
        decoder.decode(&record.with("x/ragged_row_lengths_0", lengths).to_bytes())
    };
    assert!(decode(vec![0, 1]).is_ok());
    assert_eq!(decode(vec![1]).unwrap_err().kind(), ErrorKind::WrongLength);
}

#[test]
fn a_tfds_template_cannot_multiply_without_limit() {
    let split = json!({"name": "{DATASET}".repeat(99), "filepathTemplate": "{SPLIT}".repeat(99)});
    let error = decoder_of(split, json!({"x": class("Text", json!({}))})).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
}
