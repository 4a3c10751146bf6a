//! The parser and the unpacker against `prost`, for Example and SequenceExample alike.

use feedrace_io::proto::{BytesList, Feature, FloatList, Int64List, Kind, SequenceExample};
use feedrace_io::{FeatureKind, FeatureSpec, List, Parser, Spec, Unpacker};
use feedrace_ops::{Bytes, Described, ErrorKind, Features, Result, Tensor};
use prost::Message;

use crate::{assert_same, base64, conformance_cases};

#[derive(Message)]
pub struct Case {
    /// In JSON.
    #[prost(bytes, tag = 1)]
    pub spec: Vec<u8>,
    #[prost(bytes = "bytes", repeated, tag = 2)]
    pub records: Vec<Bytes>,
}

/// The conformance cases of one of the two messages, which have specs of every kind.
pub fn seeds(are_sequences: bool) -> Vec<Case> {
    let cases = conformance_cases("parse").into_iter();
    let cases = cases.filter(|case| case["spec"]["features"].is_null() == are_sequences);
    let seed = |case: serde_json::Value| Case {
        spec: case["spec"].to_string().into(),
        records: case["records"].as_array().into_iter().flatten().filter_map(base64).collect(),
    };
    cases.map(seed).collect()
}

pub fn check(Case { spec, records }: Case) {
    let mut unpacker = Unpacker::default();
    let messages: Vec<_> = records.iter().map(|record| unpack(&mut unpacker, record)).collect();
    let Ok(spec) = Spec::from_json(&String::from_utf8_lossy(&spec)) else { return };
    let mut parser = Parser::new(&spec).unwrap();

    let singles: Vec<_> = records.iter().map(|record| parser.parse(record)).collect();
    for (parsed, message) in singles.iter().zip(&messages) {
        let Some(message) = message else { continue };
        // However oddly a record is encoded, it means what prost writes for it.
        assert_same(&outcome(parsed), &outcome(&parser.parse(&message.to_bytes())));
        match parsed {
            Ok(parsed) => check_values(&spec, parsed, message),
            Err(fault) => assert_ne!(fault.kind(), ErrorKind::Malformed, "{fault}"),
        }
    }

    let batch = parser.parse_batch(&records);
    match singles.iter().map(Result::as_ref).collect::<std::result::Result<Vec<_>, _>>() {
        Err(first) => assert_eq!(outcome(&batch), Err((first.kind(), first.feature()))),
        // Rows within a limit can be over it together.
        Ok(_) if batch.as_ref().is_err_and(|fault| fault.kind() == ErrorKind::Limit) => {}
        Ok(rows) if rows.is_empty() => drop(batch.unwrap()),
        Ok(rows) => assert_same(&batch.unwrap(), &Features::stack(&rows).unwrap()),
    }
}

fn outcome(parsed: &Result<Features>) -> std::result::Result<&Features, (ErrorKind, Option<&str>)> {
    parsed.as_ref().map_err(|fault| (fault.kind(), fault.feature()))
}

/// What prost makes of a record, having compared the unpacker with that.
fn unpack(unpacker: &mut Unpacker, record: &Bytes) -> Option<SequenceExample> {
    match (unpacker.unpack(record), SequenceExample::decode(record.clone())) {
        (Ok(()), Ok(expected)) => {
            assert_eq!(unpacked(unpacker).to_bytes(), expected.to_bytes());
            Some(expected)
        }
        (Err(fault), Ok(expected)) => {
            assert!(fault.message().contains("another message"), "{fault}");
            Some(expected)
        }
        // As in protobuf's own parser, a field of the wrong type is unknown, and surplus bits drop.
        (Ok(()), Err(fault)) => {
            let is_strict = ["invalid wire type:", "invalid varint", "recursion limit", "UTF-8"];
            assert!(is_strict.iter().any(|text| fault.to_string().contains(text)), "{fault}");
            None
        }
        (Err(_), Err(_)) => None,
    }
}

fn unpacked(unpacker: &Unpacker) -> SequenceExample {
    let feature = |list| Feature {
        kind: match list {
            List::None => None,
            List::Ints(ints) => Some(Kind::Int64List(Int64List { value: ints.into() })),
            List::Floats(floats) => Some(Kind::FloatList(FloatList { value: floats.into() })),
            List::Strings(strings) => {
                let value = strings.iter().map(Bytes::copy_from_slice).collect();
                Some(Kind::BytesList(BytesList { value }))
            }
        },
    };
    let mut message = SequenceExample::new();
    for entry in unpacker.entries() {
        if entry.is_feature_list() {
            let list = message.feature_lists.entry(entry.name().into()).or_default();
            list.steps.extend(entry.lists().map(feature));
        } else {
            message.context.insert(entry.name().into(), feature(entry.list()));
        }
    }
    message
}

/// Each output must fit the spec, and hold the values that prost finds under its key.
fn check_values(spec: &Spec, parsed: &Features, message: &SequenceExample) {
    parsed.check(&spec.element_spec()).unwrap();
    let context = parsed.group("context").unwrap_or(parsed);
    for (number, (name, FeatureSpec { kind, .. })) in spec.outputs().enumerate() {
        let key = match kind {
            FeatureKind::Sparse { value_key: key, .. }
            | FeatureKind::Ragged { value_key: Some(key), .. } => key,
            _ => name,
        };
        let (group, lists) = if number < context.len() {
            (context, message.context.get(key).map(std::slice::from_ref))
        } else {
            let steps = message.feature_lists.get(key).map(|list| &list.steps[..]);
            (parsed.group("sequence").unwrap(), steps)
        };
        let lists = lists.into_iter().flatten().filter_map(|feature| feature.kind.as_ref());
        if matches!(kind, FeatureKind::Fixed { .. }) && lists.clone().next().is_none() {
            continue;
        }
        let mut expected: Vec<_> = lists.flat_map(stored_values).collect();
        let mut found = parsed_values(group.tensor(name).unwrap());
        if matches!(kind, FeatureKind::Sparse { already_sorted: false, .. }) {
            expected.sort();
            found.sort();
        }
        assert_eq!(found, expected, "{name}");
    }
}

/// The bytes of each value.
fn stored_values(list: &Kind) -> Vec<Vec<u8>> {
    match list {
        Kind::BytesList(list) => list.value.iter().map(|value| value.to_vec()).collect(),
        Kind::FloatList(list) => list.value.iter().map(|v| v.to_le_bytes().into()).collect(),
        Kind::Int64List(list) => list.value.iter().map(|v| v.to_le_bytes().into()).collect(),
    }
}

fn parsed_values(tensor: &Tensor) -> Vec<Vec<u8>> {
    match tensor {
        Tensor::Bytes(typed) => typed.values().iter().map(<[u8]>::to_vec).collect(),
        Tensor::Float32(typed) => typed.values().iter().map(|v| v.to_le_bytes().into()).collect(),
        Tensor::Int64(typed) => typed.values().iter().map(|v| v.to_le_bytes().into()).collect(),
        other => panic!("no record holds {}", other.dtype()),
    }
}
