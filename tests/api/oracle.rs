//! The parser against prost, on random records, whole and damaged.

use feedrace::Feature;
use feedrace::prelude::*;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::seeded;

/// Of any width as a varint.
fn integer() -> impl Strategy<Value = i64> {
    (any::<i64>(), 0..64).prop_map(|(bits, shift)| bits >> shift)
}

/// Of all the lengths that are looked up differently, and often alike but for one byte.
fn key() -> impl Strategy<Value = String> {
    "k{0,34}[ab\\x00]?k{0,3}"
}

fn example() -> impl Strategy<Value = Example> {
    let values = prop_oneof![vec(integer(), 1), vec(integer(), 0..60)];
    btree_map(key(), values, 1..12).prop_map(|lists| {
        lists.into_iter().fold(Example::new(), |all, (key, list)| all.with(key, list))
    })
}

fn ints(example: &Example, key: &str) -> Option<Vec<i64>> {
    match example.features.get(key) {
        None | Some(Feature { kind: None }) => Some(Vec::new()),
        Some(feature) => feature.ints().map(Vec::from),
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn concatenated_records_parse_as_prost_merges_them(parts in vec(vec(example(), 1..3), 1..4)) {
        let records: Vec<Bytes> = parts.iter().map(|parts| parts.iter().flat_map(Example::to_bytes).collect()).collect();
        let merged: Vec<_> = records.iter().map(|record| Example::decode(record.clone()).unwrap()).collect();
        let keys = || merged[0].features.keys().step_by(2);
        let spec = keys().fold(Spec::new(), |spec, key| spec.ragged::<i64>(key, []));
        let batch = Parser::new(&spec).unwrap().parse_batch(&records).unwrap();
        for key in keys() {
            let expected = Ragged::from_rows(merged.iter().map(|example| ints(example, key).unwrap()));
            prop_assert_eq!(batch.ragged::<i64>(key).unwrap(), &expected);
        }
    }

    #[test]
    fn a_damaged_record_never_parses_to_other_values_than_prost_finds(
        example in example(),
        damage in vec((any::<Index>(), any::<u8>()), 20),
    ) {
        let output = |spec: Spec, (key, feature): (&String, &Feature)| match feature.ints() {
            Some([_]) => spec.fixed::<i64>(key, []),
            _ => spec.ragged::<i64>(key, []),
        };
        let mut parser = Parser::new(&example.features.iter().fold(Spec::new(), output)).unwrap();
        for (place, byte) in damage {
            let mut record = example.encode_to_vec();
            *place.get_mut(&mut record) = byte;
            if let (Ok(parsed), Ok(decoded)) = (parser.parse(&record.clone().into()), Example::decode(&record[..])) {
                for key in example.features.keys() {
                    let values = parsed.dense::<i64>(key).unwrap().values();
                    prop_assert_eq!(Some(values.to_vec()), ints(&decoded, key));
                }
            }
        }
    }
}
