//! `cat`, `head`, `get`, `stats` and `schema`.

use feedrace::Feature;
use feedrace::prelude::*;
use feedrace::records::{Lines, Selection};

use crate::support::Folder;

fn text(lines: Result<Lines>) -> String {
    String::from_utf8(lines.unwrap().flat_map(Result::unwrap).collect()).unwrap()
}

fn field(number: u8, content: &[u8]) -> Vec<u8> {
    [&[number << 3 | 2, content.len() as u8], content].concat()
}

#[test]
fn lists_that_json_tools_would_spoil_are_tagged() {
    let mut example = Example::new()
        .with("big", [1, (1_i64 << 53) + 1])
        .with("blob", Bytes::from_static(b"\xff"))
        .with("empty", Vec::<f32>::new())
        .with("nan", [1.0, f32::NAN])
        .with("safe", 1_i64 << 53)
        .with("text", "\u{1b}\u{7f}\u{9b}");
    example.features.insert("none".into(), Feature::default());
    let episode = SequenceExample::new().with_steps("x", [vec![1.0], vec![]]);
    let folder = Folder::new();
    let source = folder.write("in", [example.to_bytes(), episode.to_bytes(), Bytes::new()]);
    let expected = concat!(
        r#"{"big":{"int64":["1","9007199254740993"]},"blob":[{"base64":"/w=="}],"empty":{"float32":[]},"#,
        r#""nan":{"float32":[1.0,"NaN"]},"none":null,"safe":[9007199254740992],"text":["\u001b\u007f\u009b"]}"#,
        "\n",
        r#"{"context":{},"sequence":{"x":[[1.0],{"float32":[]}]}}"#,
        "\n{}\n",
    );
    assert_eq!(text(source.json_lines(&Selection::default())), expected);
}

#[test]
fn the_last_entry_for_a_key_wins() {
    let folder = Folder::new();
    let parts =
        [Example::new().with("b", 1).with("c", 1), Example::new().with("a", 2).with("b", "x")];
    let source = folder.write("in", [parts.map(|part| part.to_bytes()).concat()]);
    assert_eq!(
        text(source.json_lines(&Selection::default())),
        "{\"a\":[2],\"b\":[\"x\"],\"c\":[1]}\n"
    );
    assert_eq!(source.stats().unwrap().features["b"].present, 1);
}

#[test]
fn another_payload_points_to_raw_after_the_records_before_it() {
    let example = Example::new().with("x", 1).to_bytes();
    let list_of_examples = [field(1, &example), field(2, &example)].concat();
    let event = [&[9][..], &1.5_f64.to_le_bytes()].concat();
    for other in [list_of_examples, event, field(5, b"text"), b"plain text".into()] {
        let folder = Folder::new();
        let source = folder.write("in", [&example[..], &other]);
        let lines = Vec::from_iter(source.json_lines(&Selection::default()).unwrap());
        let [Ok(first), Err(error)] = &lines[..] else { panic!("{lines:?}") };
        assert_eq!((&first[..], error.record()), (&b"{\"x\":[1]}\n"[..], Some(1)));
        assert!(error.message().contains("--raw") && source.stats().is_err());
    }
}

#[test]
fn previews_shorten_describe_and_escape() {
    let png =
        feedrace::image::encode_png(&feedrace::Dense::<u8>::zeros([2, 3, 1]).unwrap()).unwrap();
    let png_len = png.len();
    let example = Example::new()
        .with("\u{1b}[2J", "x".repeat(99))
        .with("blob", Bytes::from(vec![0; 2000]))
        .with("image", png)
        .with("many", Vec::from_iter(1000..1099));
    let folder = Folder::new();
    let source = folder.write("in", [Bytes::new(), example.to_bytes()]);
    let expected = format!(
        r#"record 1: Example
  "\u{{1b}}[2J"  bytes[1]   "{}"… (99 B)
  blob         bytes[1]   <2.0 kB: 00 00 00 00 00 00 00 00 …>
  image        bytes[1]   <PNG image, 3×2, {png_len} B>
  many         int64[99]  1000, 1001, 1002, 1003, 1004, 1005, 1006, 1007, 1008, 1009, …
"#,
        "x".repeat(60)
    );
    assert_eq!(text(source.previews(&Selection { skip: 1, ..Selection::default() })), expected);
}

#[test]
fn get_gives_the_same_with_and_without_an_index() {
    let folder = Folder::new();
    _ = (folder.write("part-0", ["a", "b"]), folder.write("part-1", ["c"]));
    let source = folder.source("part-?");
    for _ in 0..2 {
        assert_eq!(source.get(&[2, 0, 2]).unwrap(), ["c", "a", "c"]);
        assert_eq!(source.get(&[1, 3]).unwrap_err().message(), "there is no record 3 among 3");
        source.index(true).unwrap();
    }
    assert!(source.index(false).unwrap_err().message().contains("--force"));
}

#[test]
fn stats_add_up_over_many_blocks() {
    let record = |id: i64| {
        let example =
            Example::new().with("id", id).with("side", ["left", "right"][id as usize % 2]);
        if id % 4 == 0 { example.with("x", [id as f32, f32::NAN]) } else { example }.to_bytes()
    };
    let folder = Folder::new();
    let stats = folder.write("in", (0..40_000).map(record)).stats().unwrap();
    let [id, side, x] = ["id", "side", "x"].map(|key| &stats.features[key]);
    let ids = id.ints.as_ref().unwrap();
    assert_eq!(
        (ids.min, ids.max, ids.mean.round(), ids.deviation().round()),
        (0, 39_999, 20_000.0, 11_547.0)
    );
    assert_eq!(ids.histogram().counts, [&[2048; 19][..], &[1088]].concat());
    assert_eq!(side.strings.distinct().unwrap(), [(&b"left"[..], 20_000), (b"right", 20_000)]);
    assert_eq!(
        (x.present, x.values, x.non_finite, x.length_range()),
        (10_000, 20_000, 10_000, (2, 2))
    );
}

fn spec_of<const N: usize>(keys: [&str; N], records: &[[&[i64]; N]]) -> Spec {
    let record = |lists: &[&[i64]; N]| {
        keys.iter()
            .zip(lists)
            .fold(Example::new(), |all, (&key, &list)| all.with(key, list))
            .to_bytes()
    };
    let (folder, records) = (Folder::new(), Vec::from_iter(records.iter().map(record)));
    let spec = folder.write("in", &records).stats().unwrap().schema().spec;
    Parser::new(&spec).unwrap().parse_batch(&records).unwrap();
    spec
}

#[test]
fn row_splits_are_recognised_only_if_every_record_agrees() {
    let ragged =
        |splits: &[&str]| Spec::new().ragged::<i64>("v", splits.iter().map(|&key| RowSplits(key)));
    assert_eq!(
        spec_of(["v", "s"], &[[&[7, 8, 9], &[0, 0, 3]], [&[], &[0]], [&[], &[]]]),
        ragged(&["s"])
    );
    assert_eq!(spec_of(["v", "v_splits"], &[[&[7], &[0, 1]]]), ragged(&["v_splits"]));

    let nested = ["v.row_splits_0", "v.row_splits_1"];
    assert_eq!(
        spec_of(["v", nested[0], nested[1]], &[[&[7, 8, 9], &[0, 2], &[0, 1, 3]]]),
        ragged(&nested)
    );

    let apart = Spec::new().varlen::<i64>("v").fixed::<i64>("s", [2]);
    assert_eq!(spec_of(["v", "s"], &[[&[7, 8, 9], &[0, 3]], [&[7], &[0, 0]]]), apart);
    let mask = Spec::new().fixed::<i64>("label", []).fixed::<i64>("segment", [2]);
    assert_eq!(spec_of(["label", "segment"], &[[&[7], &[0, 1]], [&[8], &[0, 1]]]), mask);
}

#[test]
fn a_key_with_two_dtypes_is_a_conflict() {
    let folder = Folder::new();
    let records =
        [Example::new().with("x", 1).with("y", 1), Example::new().with("x", "a").with("y", 2)];
    let schema =
        folder.write("in", records.map(|record| record.to_bytes())).stats().unwrap().schema();
    assert_eq!(schema.spec, Spec::new().fixed::<i64>("y", []));
    assert_eq!(Vec::from_iter(schema.conflicts.iter().map(Error::feature)), [Some("x")]);
}
