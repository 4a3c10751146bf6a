//! TFDS folders. `tests/interop` compares each type of feature with TFDS itself.

use std::io::Write;
use std::path::{Path, PathBuf};

use feedrace::prelude::*;
use feedrace::tfds::sample;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::resume::assert_resumes_everywhere;
use crate::support::{all, edit, ids, only_error, record, sorted, write};

fn class(name: &str, content: Value) -> Value {
    json!({"type": format!("tensorflow_datasets.core.features.{name}"), "content": content})
}

fn write_json(folder: &Path, name: &str, content: Value) {
    std::fs::write(folder.join(name), content.to_string()).unwrap();
}

fn write_lengths(folder: &Path, lengths: &[usize]) {
    let splits = json!([{"name": "train", "shardLengths": lengths}]);
    write_json(folder, "dataset_info.json", json!({"name": "n", "splits": splits}));
}

fn shard(folder: &Path, index: usize, count: usize) -> PathBuf {
    folder.join(format!("n-train.tfrecord-{index:05}-of-{count:05}"))
}

fn folder_of(features: Value, shards: Vec<Vec<Bytes>>) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    write_lengths(folder.path(), &shards.iter().map(Vec::len).collect::<Vec<_>>());
    write_json(folder.path(), "features.json", class("FeaturesDict", features));
    for (index, records) in shards.iter().enumerate() {
        let path = shard(folder.path(), index, shards.len());
        write(folder.path(), path.to_str().unwrap(), records.clone());
    }
    folder
}

/// Shards of these lengths, whose records count their `id` from zero.
fn numbered(lengths: &[usize], padding: usize) -> TempDir {
    let mut records = (0..).map(|id| record(id, padding));
    let shards = lengths.iter().map(|&len| records.by_ref().take(len).collect()).collect();
    folder_of(json!({"id": class("Tensor", json!({"dtype": "int64", "shape": []}))}), shards)
}

fn ids_of(dataset: &Dataset<Features>) -> Vec<i64> {
    all(dataset).into_iter().flat_map(ids).collect()
}

#[test]
fn slices_round_and_count_as_in_tfds() {
    let folder = numbered(&[10, 0, 10, 5], 0);
    let tfds = Tfds::open(folder.path()).unwrap().interleave(1, 1);
    for (split, expected) in [
        ("all", 0..25),
        ("train[:10%]", 0..2),
        ("train[:30%]", 0..8),
        ("train[-20%:]", 20..25),
        ("train[8:-3]", 8..22),
        ("train[2shard]", 10..20),
        ("train[-1shard:]", 20..25),
        ("train[:3] + train[3:12]", 0..12),
    ] {
        let dataset = tfds.split(split);
        assert_eq!(dataset.cardinality().finite(), Some(expected.clone().count() as u64));
        assert_eq!(ids_of(&dataset), Vec::from_iter(expected), "{split}");
    }
    for (split, message) in [
        ("test", r#"there are ["train"]"#),
        ("train[:26]", "beyond its 25 examples"),
        ("train[:101%]", "beyond 100%"),
        ("train[:nan%]", "beyond 100%"),
        ("train[5]", "needs a colon"),
        ("train[4shard]", "there are 4 shards"),
        ("train[1%:2shard]", "different units"),
        ("train[a:]", "not a bound"),
        ("train[9:3]", "no examples"),
        ("all[:5]", "cannot be sliced"),
    ] {
        let error = only_error(&tfds.split(split));
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        assert!(error.message().contains(message), "{error}");
    }
}

#[test]
fn ranks_get_each_record_once_and_know_how_many() {
    for padding in [0, 5000] {
        let folder = numbered(&[30, 1, 12], padding);
        let tfds = Tfds::open(folder.path()).unwrap().shuffle_files(3);
        for ranks in [1, 2, 5, 50] {
            let share = |rank| {
                let share = tfds.split("train[3:-2]").for_rank(rank, ranks).epoch(1);
                let found = ids_of(&share);
                assert_eq!(share.cardinality().finite(), Some(found.len() as u64));
                found
            };
            assert_eq!(sorted((0..ranks).flat_map(share).collect()), Vec::from_iter(3..41));
        }
    }
}

#[test]
fn a_rank_opens_only_its_own_shards() {
    let folder = numbered(&[10, 10, 10], 0);
    std::fs::remove_file(shard(folder.path(), 0, 3)).unwrap();
    let examples = Tfds::open(folder.path()).unwrap().interleave(1, 1).split("train[:28]");
    assert_eq!(ids_of(&examples.clone().for_rank(1, 2)), Vec::from_iter(14..28));
    let error = only_error(&examples.for_rank(0, 2));
    assert!(error.kind() == ErrorKind::Io && error.file().unwrap().ends_with("00000-of-00003"));
}

#[test]
fn files_are_shuffled_anew_in_each_epoch() {
    let folder = numbered(&[1; 20], 0);
    let dataset = Tfds::open(folder.path()).unwrap().shuffle_files(7).split("train");
    let (first, second) = (ids_of(&dataset), ids_of(&dataset));
    assert_ne!(first, second);
    assert_eq!(ids_of(&dataset.epoch(1)), second);
    assert_eq!(sorted(first), Vec::from_iter(0..20));
}

#[test]
fn splits_resume_everywhere_even_past_faults() {
    let folder = numbered(&[9, 4, 7], 3000);
    let open = || Tfds::open(folder.path()).unwrap().interleave(2, 3).shuffle_files(1);
    assert_resumes_everywhere(|| open().split("train[6:-1]").shuffle(5, 1).repeat(2).batch(2));
    assert_resumes_everywhere(|| open().split("train").for_rank(1, 3));
    write_lengths(folder.path(), &[8, 6, 7]);
    edit(&shard(folder.path(), 2, 3), |bytes| bytes[100] ^= 1);
    assert_resumes_everywhere(|| open().split("train[2:]"));
}

#[test]
fn a_checkpoint_is_refused_for_other_files_lengths_or_features() {
    let folder = sample().unwrap();
    let open = || Tfds::open(folder.path()).unwrap();
    let mut examples = open().split("train").iter();
    examples.next();
    let saved = examples.checkpoint().unwrap();
    let refusal = |dataset: Dataset<_>| dataset.resume_iter(&saved).err().map(|error| error.kind());
    assert_eq!(refusal(open().split("train")), None);
    assert_eq!(refusal(open().split("train[1:]")), Some(ErrorKind::Checkpoint));
    assert_eq!(refusal(open().keep_images_encoded().split("train")), Some(ErrorKind::Checkpoint));
    write(folder.path(), "reach-train.tfrecord-00001-of-00002", []);
    assert_eq!(refusal(open().split("train")), Some(ErrorKind::Checkpoint));
}

#[test]
fn a_shard_that_disagrees_with_the_metadata_is_named() {
    let folder = numbered(&[4, 4], 0);
    for (length, split, good, message) in [
        (6, "train", 8, "6 records, but it has no record 4"),
        (6, "train[5:]", 4, "6 records, but it has no record 5"),
        (3, "train", 7, "3 records, but it has more"),
    ] {
        write_lengths(folder.path(), &[length, 4]);
        let dataset = Tfds::open(folder.path()).unwrap().split(split);
        let error = only_error(&dataset);
        assert_eq!(error.kind(), ErrorKind::BadMetadata);
        assert!(error.message().ends_with(message), "{error}");
        assert!(error.file().unwrap().ends_with("00000-of-00002"));
        assert_eq!(dataset.iter().flatten().count(), good);
    }
}

#[test]
fn a_bad_record_costs_itself_and_keeps_its_origin() {
    let features = json!({"id": class("Tensor", json!({"dtype": "int32", "shape": [2]}))});
    let pair = |ids: &[i64]| Example::new().with("id", ids.to_vec()).to_bytes();
    let folder =
        folder_of(features, vec![vec![pair(&[0, 1]), pair(&[2, 3]), pair(&[4]), pair(&[6, 7])]]);
    let tfds = Tfds::open(folder.path()).unwrap();
    let batches = tfds.records("train[1:]").shuffle(9, 1).parse_tfds(&tfds).batch(9);
    let error = only_error(&batches);
    assert_eq!((error.record(), error.feature()), (Some(2), Some("id")));
    assert_eq!(
        batches.iter().flatten().next().unwrap().dense::<i32>("id").unwrap().shape(),
        [2, 2]
    );
}

#[test]
fn a_packed_tensor_must_have_its_size() {
    let zlib = |len| {
        let mut packer = flate2::write::ZlibEncoder::new(Vec::new(), Default::default());
        packer.write_all(&vec![1; len]).unwrap();
        packer.finish().unwrap()
    };
    let content = json!({"dtype": "uint16", "shape": [3], "encoding": "zlib"});
    let stored = [zlib(6), zlib(4), zlib(1 << 20), zlib(6)[..5].to_vec(), b"junk".to_vec()];
    let records = stored.map(|bytes| Example::new().with("x", bytes).to_bytes());
    let folder = folder_of(json!({"x": class("Tensor", content)}), vec![records.into()]);
    let mut examples = Tfds::open(folder.path()).unwrap().split("train").iter();
    assert_eq!(examples.next().unwrap().unwrap().dense::<u16>("x").unwrap().as_slice(), [257; 3]);
    let kinds: Vec<_> = examples.map(|example| example.unwrap_err().kind()).collect();
    use ErrorKind::{BadCompression, Limit, WrongLength};
    assert_eq!(kinds, [WrongLength, Limit, BadCompression, BadCompression]);
}

#[test]
fn a_folder_without_features_json_goes_by_its_schema_and_its_records() {
    let example = |answers: &[&str]| {
        let example = Example::new().with("title", "Mills").with("answers/text", answers.to_vec());
        example
            .with("size", [1, 2])
            .with("grid/ragged_flat_values", [1.0])
            .with("grid/ragged_row_lengths_0", [0, 1])
    };
    let records = [example(&["a"]), example(&["b", "c"])].map(|example| example.to_bytes());
    let folder = folder_of(json!({}), vec![records.into()]);
    std::fs::remove_file(folder.path().join("features.json")).unwrap();
    let size = json!({"name": "size", "type": "INT", "shape": {"dim": [{"size": "2"}]}});
    let schema =
        json!({"feature": [{"name": "answers"}, {"name": "title", "type": "BYTES"}, size]});
    let splits = json!([{"name": "train", "numShards": "1", "shardLengths": ["2"]}]);
    write_json(
        folder.path(),
        "dataset_info.json",
        json!({"name": "n", "schema": schema, "splits": splits}),
    );

    let dataset = Tfds::open(folder.path()).unwrap().split("train");
    assert_eq!(
        dataset.element_spec().unwrap().to_string(),
        "{answers: {text: dense bytes [?]}, grid: ragged float32 [?, ?], size: dense int64 [2], \
         title: dense bytes []}"
    );
    let last = all(&dataset).remove(1);
    assert_eq!(
        last.group("answers").unwrap().dense("text").unwrap(),
        &Dense::<Bytes>::vector(["b", "c"])
    );
}

#[test]
fn an_unsupported_feature_is_named_and_can_be_left_out_or_read_raw() {
    let custom = json!({"type": "lab.features.Graph", "content": {}});
    let record = Example::new().with("id", 7).with("graph/edges", [1, 2]).with("graph/name", "g");
    let features = json!({"id": class("ClassLabel", json!({"num_classes": 9})), "graph": custom});
    let folder = folder_of(features, vec![vec![record.to_bytes()]]);
    let tfds = Tfds::open(folder.path()).unwrap();
    let error = only_error(&tfds.split("train"));
    assert!(error.feature() == Some("graph") && error.message().contains("lab.features.Graph"));
    assert_eq!(ids_of(&tfds.clone().without(["graph"]).unwrap().split("train")), [7]);
    let raw = all(&tfds.raw(["graph"]).unwrap().split("train")).remove(0);
    assert_eq!(raw.group("graph").unwrap().dense::<i64>("edges").unwrap().as_slice(), [1, 2]);
}

#[test]
fn bad_metadata_names_its_file_and_its_cause() {
    let info = |split: Value| json!({"name": "n", "splits": [split]});
    let feature = |content| class("FeaturesDict", json!({"x": class("Tensor", content)}));
    let deep = (0..40).fold(json!({}), |inner, _| class("FeaturesDict", json!({"a": inner})));
    for (file, content, message) in [
        ("dataset_info.json", json!("text"), "invalid type"),
        ("dataset_info.json", json!({"name": "n"}), "no splits"),
        ("dataset_info.json", json!({"name": "n", "fileFormat": "array_record"}), "array_record"),
        ("dataset_info.json", info(json!({"shardLengths": [-1]})), "length -1"),
        ("dataset_info.json", info(json!({"shardLengths": [i64::MAX, 1]})), "more than"),
        ("dataset_info.json", info(json!({"numShards": "3"})), "no shardLengths"),
        ("dataset_info.json", info(json!({"filepathTemplate": "{WHAT}"})), "template"),
        ("features.json", json!({}), "does not name its class"),
        ("features.json", class("Text", json!({})), "expected a FeaturesDict"),
        ("features.json", feature(json!({"shape": []})), "no dtype"),
        ("features.json", feature(json!({"dtype": "int8", "shape": [-2]})), "-2 is not a size"),
        ("features.json", deep, "nest more than 32"),
    ] {
        let folder = numbered(&[1], 0);
        write_json(folder.path(), file, content);
        let error = Tfds::open(folder.path()).unwrap_err();
        assert!(
            error.file().unwrap().ends_with(file) && error.message().contains(message),
            "{error}"
        );
    }
}

#[test]
fn a_name_finds_the_default_configuration_and_the_latest_version() {
    let data = tempfile::tempdir().unwrap();
    for path in ["reach/a/1.9.0", "reach/a/1.10.0", "reach/a/2.0.0", "reach/b/3.0.0"] {
        std::fs::create_dir_all(data.path().join(path)).unwrap();
        feedrace::tfds::write_sample(&data.path().join(path)).unwrap();
    }
    let found = |name| Tfds::find(name, data.path()).map(|tfds| tfds.info().folder.clone());
    assert!(found("reach").unwrap_err().message().ends_with("but a, b"));
    assert!(found("reach/a:1.*.*").unwrap().ends_with("a/1.10.0"));
    assert!(found("reach/b:1.0.0").unwrap_err().message().ends_with("there is 3.0.0"));
    std::fs::create_dir(data.path().join("reach/.config")).unwrap();
    write_json(data.path(), "reach/.config/metadata.json", json!({"default_config_name": "a"}));
    assert!(found("reach").unwrap().ends_with("a/2.0.0"));
    assert!(found("reach:1.9.0").unwrap().ends_with("a/1.9.0"));
}

#[cfg(feature = "images")]
#[test]
fn a_bad_image_in_a_batch_is_traced_to_its_record() {
    let folder = sample().unwrap();
    let tfds = Tfds::open(folder.path()).unwrap().keep_images_encoded();
    let spoil = |mut episode: Features| {
        if ids(episode.clone()) == [8] {
            let observation = episode.group_mut("steps")?.group_mut("observation")?;
            *observation.tensor_mut("image")? = Dense::<Bytes>::vector(["junk"; 3]).into();
        }
        Result::<_>::Ok(episode)
    };
    let steps = tfds.split("train").try_map(spoil).steps(Steps::new());
    let error = only_error(&steps.shuffle(30, 1).batch(30).decode_tfds_images(&tfds));
    assert_eq!((error.kind(), error.record()), (ErrorKind::BadImage, Some(2)));
    assert!(error.file().unwrap().ends_with("00001-of-00002"));
}
