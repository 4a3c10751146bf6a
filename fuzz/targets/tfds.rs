//! `dataset_info.json`, `features.json`, split strings, and records decoded as those describe.

#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use feedrace_fuzz::assert_same;
use feedrace_io::proto::Example;
use feedrace_io::tfds::{Decoder, Feature, Info};
use feedrace_ops::image::encode_png;
use feedrace_ops::{Bytes, Dense, Described, Features};
use serde_json::{Value, json};
use tempfile::TempDir;

feedrace_fuzz::target!(seeds, check);

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

#[derive(prost::Message)]
struct Case {
    #[prost(bytes, tag = 1)]
    info: Vec<u8>,
    #[prost(bytes, optional, tag = 2)]
    features: Option<Vec<u8>>,
    #[prost(bytes, tag = 3)]
    split: Vec<u8>,
    #[prost(bytes = "bytes", repeated, tag = 4)]
    records: Vec<Bytes>,
}

fn check(case: Case) {
    let (folder, features) = (FOLDER.path(), FOLDER.path().join("features.json"));
    std::fs::write(folder.join("dataset_info.json"), case.info).unwrap();
    match case.features {
        Some(text) => std::fs::write(features, text).unwrap(),
        None => _ = std::fs::remove_file(features),
    }
    let Ok(info) = Info::read(folder) else { return };
    check_split(&info, &String::from_utf8_lossy(&case.split));

    let Ok(features) = info.features(|_: &Path| Ok(case.records.clone())) else { return };
    for feature in &features {
        assert!(feature.to_string().starts_with(&feature.path()));
        check_decoding(&[feature.clone().raw()], &case.records);
    }
    check_decoding(&features, &case.records);
}

fn check_split(info: &Info, split: &str) {
    let Ok(stretches) = info.stretches(split) else { return };
    for stretch in &stretches {
        assert!(!stretch.records.is_empty() && stretch.records.end <= stretch.shard_len);
    }
    // What comes before a bound and what comes after it make up the whole.
    let halves = split.trim().split_once("[:").filter(|_| !split.contains('+'));
    if let Some((name, bound)) = halves.and_then(|(name, end)| Some((name, end.strip_suffix(']')?)))
        && let (Ok(rest), Ok(whole)) = (info.len(&format!("{name}[{bound}:]")), info.len(name))
        && !bound.trim_end_matches("shard").trim_end_matches('%').is_empty()
        && name == name.trim()
    {
        assert_eq!(info.len(split).unwrap() + rest, whole);
    }
}

fn check_decoding(features: &[Feature], records: &[Bytes]) {
    let spec = Feature::spec_of_all(features);
    let Ok(mut decoder) = Decoder::new(features) else { return };
    let singles: Vec<_> = records.iter().filter_map(|record| decoder.decode(record).ok()).collect();
    singles.iter().for_each(|decoded| decoded.check(&spec).unwrap());
    if let Ok(batch) = decoder.decode_batch(records)
        && !records.is_empty()
    {
        assert_same(&batch, &Features::stack(&Vec::from_iter(&singles)).unwrap());
    }
}

/// A feature in one of the three forms that TFDS has written.
fn feature(form: usize, class: &str, content: Value) -> Value {
    let class = format!("tensorflow_datasets.core.features.{class}");
    match form {
        0 => json!({"type": class, "content": content}),
        1 => json!({"pythonClassName": class, "content": content}),
        _ => json!({"pythonClassName": class, "jsonFeature": {"json": content.to_string()}}),
    }
}

/// Each class of feature with a record of it, under the name `x`.
fn described_records(form: usize) -> Vec<(Value, Example)> {
    const ZLIB_OF_TWO_BYTES: &[u8] = b"\x78\x9c\x63\x64\x02\x00\x00\x06\x00\x04";
    let (of, record) = (|class, content| feature(form, class, content), Example::new);
    let tensor = |dtype, shape: &[i64], encoding| {
        let shape = if form == 1 { json!({"dimensions": shape}) } else { json!(shape) };
        of("Tensor", json!({"dtype": dtype, "shape": shape, "encoding": encoding}))
    };
    let many = |class, item| of(class, json!({"feature": item, "length": "-1"}));
    let png = |channels| encode_png(&Dense::<u8>::zeros([1, 2, channels]).unwrap()).unwrap();
    let ragged = record().with("x/ragged_flat_values", [1, 2, 3, 4]);
    let varying = record().with("x/value", ["abcd", "ef"]).with("x/shape", [2, 2, 1, 2]);
    let texts = record().with("x/language", ["en"]).with("x/translation", ["mill"]);
    vec![
        (tensor("int32", &[2, -1], "none"), record().with("x", [1, 2, 3, 4])),
        (tensor("float16", &[-1, 1], "bytes"), record().with("x", "abcd")),
        (tensor("uint8", &[2], "zlib"), record().with("x", Bytes::from(ZLIB_OF_TWO_BYTES))),
        (of("Scalar", json!({"dtype": "float64", "shape": [2], "optional": true})), record()),
        (of("Audio", json!({"dtype": "bool", "lazyDecode": false})), record().with("x", 1)),
        (of("Text", json!({"use_encoder": false})), record().with("x", "mill")),
        (of("ClassLabel", json!({"numClasses": "3"})), record().with("x", 2)),
        (of("BBoxFeature", json!({})), record().with("x", [0.0, 0.0, 0.5, 0.5])),
        (of("Image", json!({"shape": [-1, 2, 1], "dtype": "float32"})), record().with("x", png(4))),
        (of("Video", json!({"shape": [-1, 1, 2, 3]})), record().with("x", [png(3), png(1)])),
        (of("Translation", json!({"languages": ["en"]})), record().with("x/en", "mill")),
        (of("TranslationVariableLanguages", json!({})), texts),
        (many("Dataset", tensor("int8", &[-1, -1], "bytes")), varying),
        (
            many("Sequence", many("Sequence", tensor("int64", &[2], "none"))),
            ragged.with("x/ragged_row_lengths_0", [0, 2]),
        ),
    ]
}

fn seeds() -> Vec<Case> {
    let template = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}";
    let info = json!({"name": "n", "fileFormat": "tfrecord", "splits": [
        {"name": "a", "shardLengths": ["6", 0, 4], "filepathTemplate": template},
        {"name": "b", "shard_lengths": [1], "numShards": "1"},
    ]});
    let splits = ["all", "a[:90%]", "a[1:-2]+b", "a[:-1shard]", "a[2shard]", "a[:1_0]"];
    let mut cases = Vec::new();
    for form in 0..3 {
        for (described, record) in described_records(form) {
            let members = json!({"x": described});
            let members = if form == 1 { json!({"features": members}) } else { members };
            let features = Some(feature(form, "FeaturesDict", members).to_string().into());
            let split = splits[cases.len() % splits.len()].into();
            let (info, records) = (info.to_string().into(), vec![record.to_bytes(); 2]);
            cases.push(Case { info, features, split, records });
        }
    }
    // The oldest folders have a schema in place of features.
    let mut info = info;
    let shape = json!({"dim": [{"size": "-1"}, {"size": "2"}, {"size": "1"}]});
    info["schema"] = json!({"feature": [{"name": "x", "type": "INT", "shape": shape}]});
    cases.extend(described_records(0).into_iter().map(|(_, record)| Case {
        info: info.to_string().into(),
        records: vec![record.to_bytes()],
        ..Case::default()
    }));
    cases
}
