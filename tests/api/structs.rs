//! Records to and from serde types.

use std::collections::BTreeMap;

use feedrace::prelude::*;
use feedrace::{Feature, from_record, to_record};
use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Split {
    Train,
    Test,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Image {
    encoded: Vec<u8>,
    size: (u16, u16),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Episode {
    id: u64,
    grade: u8,
    is_done: bool,
    split: Split,
    note: Option<String>,
    tags: Vec<String>,
    masks: Vec<Vec<u8>>,
    image: Image,
    positions: Vec<Vec<f32>>,
    counts: BTreeMap<String, i32>,
}

fn episode(tags: &[&str], encoded: &[u8], masks: &[&[u8]]) -> Episode {
    Episode {
        id: i64::MAX as u64,
        grade: 200,
        is_done: true,
        split: Split::Test,
        note: tags.first().map(|&tag| tag.into()),
        tags: tags.iter().map(|&tag| tag.into()).collect(),
        masks: masks.iter().map(|&mask| mask.into()).collect(),
        image: Image { encoded: encoded.into(), size: (640, 480) },
        positions: vec![vec![0.5, -1.0], vec![], vec![2.0]],
        counts: tags.iter().map(|_| ("left".into(), -3)).collect(),
    }
}

#[test]
fn structs_round_trip_with_lists_of_every_length() {
    let masks: [&[&[u8]]; 6] = [&[], &[b""], &[b"a"], &[b"", b"ab"], &[b"ab", b""], &[b"", b""]];
    for tags in [&[][..], &[""], &["one"], &["one", "two"]] {
        for encoded in [&b""[..], b"\xff", b"\xff\xd8"] {
            for masks in masks {
                let episode = episode(tags, encoded, masks);
                assert_eq!(from_record::<Episode>(&to_record(&episode).unwrap()).unwrap(), episode);
            }
        }
    }
}

#[test]
fn fields_are_stored_as_tensorflow_users_would_store_them() {
    let stored =
        SequenceExample::decode(to_record(&episode(&["a"], b"jpeg", &[])).unwrap()).unwrap();
    let expected = SequenceExample::new()
        .with("id", i64::MAX)
        .with("grade", 200)
        .with("is_done", 1)
        .with("split", "Test")
        .with("note", "a")
        .with("tags", "a")
        .with("masks", Feature::default())
        .with("image/encoded", "jpeg")
        .with("image/size", [640, 480])
        .with("counts/left", -3)
        .with_steps("positions", [[0.5, -1.0].into(), Feature::default(), 2.0.into()]);
    assert_eq!(stored, expected);
}

#[test]
fn a_record_that_does_not_fit_names_the_field() {
    #[derive(Debug, Deserialize)]
    struct Photo {
        #[expect(dead_code, reason = "only the errors matter")]
        image: Image,
    }
    let fault = |size: Feature| {
        let record = Example::new().with("image/encoded", "x").with("image/size", size).to_bytes();
        let error = from_record::<Photo>(&record).unwrap_err();
        assert_eq!(error.feature(), Some("image/size"));
        error.kind()
    };
    assert_eq!(fault([1, 2, 3].into()), ErrorKind::WrongLength);
    assert_eq!(fault([1.0, 2.0].into()), ErrorKind::WrongType);
    assert_eq!(fault([1, 70_000].into()), ErrorKind::WrongType);

    let error =
        from_record::<Photo>(&Example::new().with("image/encoded", "x").to_bytes()).unwrap_err();
    assert_eq!((error.kind(), error.feature()), (ErrorKind::MissingFeature, Some("image/size")));
    assert_eq!(from_record::<Photo>(&"\n\x7f".into()).unwrap_err().kind(), ErrorKind::Malformed);
}

#[test]
fn values_that_would_change_are_refused() {
    fn refusal(value: impl Serialize) -> Option<String> {
        to_record(&BTreeMap::from([("x", value)])).err().map(|error| error.to_string())
    }
    assert!(refusal(u64::MAX).unwrap().contains(r#"feature "x": a record cannot hold 1844"#));
    assert!(refusal(0.1_f64).unwrap().contains("f32"));
    assert!(refusal(vec![Some(1), None]).unwrap().contains("None"));
    assert!(refusal(Some(Vec::<u8>::new())).unwrap().contains("empty"));
    assert_eq!(refusal(0.5_f64), None);
}
