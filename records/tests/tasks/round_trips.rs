//! What is written in any format is read back.

use feedrace::Feature;
use feedrace::prelude::*;
use feedrace::prost::Message;
use feedrace::records::Conversion;
use proptest::prelude::*;

use crate::support::{Folder, encode, messages, seeded};

/// The records after a trip through `name`, in one encoding, so that NaN equals NaN.
fn after_trip(records: &[Bytes], name: &str) -> Vec<Bytes> {
    let folder = Folder::new();
    _ = folder.write("in", records);
    folder.convert("in", name).and_then(|()| folder.convert(name, "out")).unwrap();
    folder.read("out").into_iter().map(|record| encode(&Message::decode(record).unwrap())).collect()
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn json_lines_lose_nothing(messages in messages()) {
        let records = Vec::from_iter(messages.iter().map(encode));
        prop_assert_eq!(after_trip(&records, "trip.jsonl"), records);
    }

    #[test]
    fn tables_lose_only_that_a_key_with_no_kind_was_there(mut messages in messages()) {
        prop_assume!(messages.iter().any(|message| encode(message).len() > 2));
        let records = Vec::from_iter(messages.iter().map(encode));
        messages.iter_mut().for_each(|message| message.context.retain(|_, feature| feature.kind.is_some()));
        let expected = Vec::from_iter(messages.iter().map(encode));
        for name in ["trip.csv", "trip.tsv.gz", "trip.parquet"] {
            prop_assert_eq!(&after_trip(&records, name), &expected, "{}", name);
        }
    }

    #[test]
    fn the_schema_parses_every_record_and_converts_them_back(messages in messages()) {
        let (folder, records) = (Folder::new(), Vec::from_iter(messages.iter().map(encode)));
        let spec = folder.write("in", &records).stats().unwrap().schema().spec;
        Parser::new(&spec).unwrap().parse_batch(&records).unwrap();
        folder.convert("in", "trip.jsonl").unwrap();
        let conversion = Conversion { spec: Some(spec), ..Conversion::default() };
        folder.source("trip.jsonl").convert(&conversion, folder.target("out")).unwrap();
        let read = folder.read("out").into_iter().map(|record| encode(&Message::decode(record).unwrap()));
        prop_assert_eq!(Vec::from_iter(read), records);
    }
}

#[test]
fn files_of_many_blocks_and_row_groups_come_back_in_order() {
    let record = |id: i64| {
        let text = format!("line {id}\n\"{}\"", "mill ".repeat(id as usize % 700));
        let example = Example::new().with("id", id).with("text", text);
        // Only late records show that this key is floats, and that it is a list.
        example
            .with("x", vec![if id < 11_000 { 1.0 } else { 0.5 }; 1 + id as usize / 11_500])
            .to_bytes()
    };
    let records = Vec::from_iter((0..12_000).map(record));
    for name in ["trip.jsonl.gz", "trip.csv", "trip.parquet", "trip.tfrecord.zlib"] {
        assert!(after_trip(&records, name) == records, "{name}");
    }
}

#[test]
fn no_cell_is_a_formula() {
    let folder = Folder::new();
    let texts = ["=1+1", "+x", "-x", "@x", "\t=x", " =x", "plain", "text"];
    _ = folder.write("in", texts.map(|text| Example::new().with("=key", text).to_bytes()));
    folder.convert("in", "out.csv").unwrap();
    let table = std::fs::read_to_string(folder.path("out.csv")).unwrap();
    let bare = Vec::from_iter(table.lines().filter(|line| !line.starts_with("\"[\"\"")));
    assert_eq!((table.lines().count(), bare), (9, vec!["plain", "text"]));
}

#[test]
fn a_table_refuses_a_key_with_two_dtypes() {
    let folder = Folder::new();
    _ = folder.write(
        "in",
        [Example::new().with("x", 1), Example::new().with("x", 0.5)].map(|x| x.to_bytes()),
    );
    for name in ["out.csv", "out.parquet"] {
        let error = folder.convert("in", name).unwrap_err();
        assert_eq!((error.record(), error.feature()), (Some(1), Some("x")));
    }
    assert_eq!(folder.names(), ["in"]);
}

#[test]
fn text_that_is_mostly_numbers_or_repeats_the_header_comes_back() {
    let texts = ["1", "2", "3", "4", "5", "weir", "mill"];
    let mostly_numbers = texts.map(|text| Example::new().with("a", text));
    let rows = [["x", "y"], ["a", "b"], ["z", "w"], ["[\"a\"]", "b"]];
    let header = rows.map(|[a, b]| Example::new().with("a", a).with("b", b));
    for examples in [&mostly_numbers[..], &header] {
        let records = Vec::from_iter(examples.iter().map(|example| example.to_bytes()));
        assert_eq!(after_trip(&records, "trip.csv.zlib"), records);
    }
}

#[test]
fn no_file_is_written_that_belies_its_suffix() {
    let folder = Folder::new();
    let source = folder.write("in", [Example::new().with("x", 1).to_bytes()]);
    assert!(folder.convert("in", "out.parquet.gz").is_err());
    assert!(source.copy(folder.target("out@2.tfrecord.zst")).is_err());
    assert_eq!(folder.names(), ["in"]);
}

#[test]
fn keys_that_are_named_like_dtypes_come_back() {
    let features: [Feature; 5] =
        [1.into(), "NaN".into(), f32::NAN.into(), Vec::<i64>::new().into(), Feature::default()];
    for (feature, name) in features.iter().flat_map(|it| ["int64", "float32"].map(|n| (it, n))) {
        let context = SequenceExample::new().with(name, feature.clone());
        let episode = |steps| context.clone().with_steps("bytes", vec![feature.clone(); steps]);
        let example = Example::new().with("context", feature.clone()).with("sequence", [0; 0]);
        let records = [encode(&episode(0)), encode(&episode(2)), example.to_bytes()];
        assert_eq!(after_trip(&records, "trip.jsonl"), records);
    }
}
