//! A folder to work in, and records to put there.

use std::path::PathBuf;

use feedrace::prelude::*;
use feedrace::proto::{BytesList, Feature, FeatureList, FloatList, Int64List, Kind, Map};
use feedrace::records::{Conversion, Source, Target};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

pub(crate) struct Folder(tempfile::TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn names(&self) -> Vec<String> {
        let entries = self.0.path().read_dir().unwrap();
        let mut names =
            Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().display().to_string()));
        names.sort();
        names
    }

    pub(crate) fn source(&self, name: &str) -> Source {
        Source::new(self.path(name))
    }

    pub(crate) fn target(&self, name: &str) -> Target {
        Target::new(self.path(name)).overwrite(true)
    }

    pub(crate) fn put(&self, name: &str, content: impl AsRef<[u8]>) -> Source {
        std::fs::write(self.path(name), content).unwrap();
        self.source(name)
    }

    pub(crate) fn write(
        &self,
        name: &str,
        records: impl IntoIterator<Item: AsRef<[u8]>>,
    ) -> Source {
        let mut writer = RecordWriter::create(self.path(name)).unwrap();
        records.into_iter().for_each(|record| writer.write(record).unwrap());
        writer.finish().unwrap();
        self.source(name)
    }

    pub(crate) fn read(&self, name: &str) -> Vec<Bytes> {
        Dataset::tfrecord(self.path(name)).iter().collect::<Result<_>>().unwrap()
    }

    pub(crate) fn convert(&self, from: &str, to: &str) -> Result<()> {
        self.source(from).convert(&Conversion::default(), self.target(to)).map(drop)
    }
}

/// The JSON Lines that a file converts to, or the error with the folder left out.
pub(crate) fn converted(
    name: &str,
    content: impl AsRef<[u8]>,
    how: &Conversion,
) -> Result<String, String> {
    let folder = Folder::new();
    match folder.put(name, content).convert(how, folder.target("out.jsonl")) {
        Ok(_) => Ok(std::fs::read_to_string(folder.path("out.jsonl")).unwrap()),
        Err(error) => {
            assert_eq!(folder.names(), [name]);
            Err(error.to_string().replace(folder.path("").to_str().unwrap(), ""))
        }
    }
}

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Text that looks like something else to a reader of CSV, or to a spreadsheet.
const TRICKY: &[&str] = &[
    "",
    " ",
    "a",
    "mill",
    "12",
    "007",
    "-1",
    "1.5",
    "1,5",
    "1e5",
    "NaN",
    "true",
    "NA",
    "=1+1",
    "@x",
    " =x",
    "+1",
    "\t",
    "\r\n",
    "a\nb",
    "a,b",
    "a;b",
    "a|b",
    "\"",
    "\"a\"",
    "'",
    "[]",
    "[1]",
    "[\"a\"]",
    "[\"=\"]",
    "[[1]]",
    "{}",
    "null",
    "Total",
    "#",
    "# x",
    "sep=;",
    " a ",
    "\0",
    "é\u{9b}",
    "\u{feff}a",
    "context",
    "sequence",
    "index",
    "base64",
    "int64",
    "bytes",
];

fn string() -> impl Strategy<Value = Bytes> {
    prop_oneof![9 => select(TRICKY).prop_map(Bytes::from), 1 => vec(any::<u8>(), 0..4).prop_map(Bytes::from)]
}

fn feature(dtype: u8, lens: std::ops::Range<usize>) -> BoxedStrategy<Feature> {
    let int = (any::<i64>(), 0..64).prop_map(|(int, shift)| int >> shift);
    let unusual = select(
        &[f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -0.0, 1.0, 7.038_531e-26, 123_456_792.0][..],
    );
    let kind = match dtype {
        0 => vec(int, lens).prop_map(|value| Kind::Int64List(Int64List { value })).boxed(),
        1 => vec(prop_oneof![any::<f32>(), unusual], lens)
            .prop_map(|value| Kind::FloatList(FloatList { value }))
            .boxed(),
        _ => vec(string(), lens).prop_map(|value| Kind::BytesList(BytesList { value })).boxed(),
    };
    prop::option::weighted(0.9, kind).prop_map(|kind| Feature { kind }).boxed()
}

/// Records in which each key keeps to one dtype. Those with no feature lists are Examples.
pub(crate) fn messages() -> impl Strategy<Value = Vec<SequenceExample>> {
    let keys = btree_map(
        select(TRICKY),
        (0..3_u8, select(vec![1..2, 1..2, 0..4]), prop::bool::weighted(0.15)),
        1..5,
    );
    keys.prop_flat_map(|keys| {
        let entry = |(key, (dtype, lens, is_list))| {
            let steps = vec(feature(dtype, lens), if is_list { 0..3 } else { 1..2 });
            prop::option::weighted(
                0.85,
                steps.prop_map(move |steps| (String::from(key), is_list, steps)),
            )
        };
        vec(Vec::from_iter(keys.into_iter().map(entry)).prop_map(message), 1..7)
    })
}

fn message(entries: Vec<Option<(String, bool, Vec<Feature>)>>) -> SequenceExample {
    let mut message = SequenceExample::new();
    for (key, is_list, mut steps) in entries.into_iter().flatten() {
        match is_list {
            true => _ = message.feature_lists.insert(key, FeatureList { steps }),
            false => _ = message.context.insert(key, steps.remove(0)),
        }
    }
    message
}

pub(crate) fn encode(message: &SequenceExample) -> Bytes {
    match message.feature_lists == Map::default() {
        true => Example { features: message.context.clone() }.to_bytes(),
        false => message.to_bytes(),
    }
}
