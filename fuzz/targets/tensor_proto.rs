//! Serialized tensors, against `prost`.

#![no_main]

use feedrace_fuzz::{base64, conformance_cases};
use feedrace_ops::{Bytes, ErrorKind, Tensor};
use prost::Message;

feedrace_fuzz::target!(seeds, check);

#[derive(Message)]
struct Case {
    #[prost(bytes = "bytes", tag = 1)]
    proto: Bytes,
}

#[derive(Message)]
struct TensorProto {
    #[prost(int32, tag = 1)]
    dtype: i32,
    #[prost(message, required, tag = 2)]
    shape: ShapeProto,
    #[prost(bytes, tag = 4)]
    content: Vec<u8>,
    #[prost(float, repeated, tag = 5)]
    floats: Vec<f32>,
    #[prost(double, repeated, tag = 6)]
    doubles: Vec<f64>,
    #[prost(int32, repeated, tag = 7)]
    ints: Vec<i32>,
    #[prost(bytes, repeated, tag = 8)]
    strings: Vec<Vec<u8>>,
    #[prost(int64, repeated, tag = 10)]
    int64s: Vec<i64>,
    #[prost(bool, repeated, tag = 11)]
    bools: Vec<bool>,
    #[prost(int32, repeated, tag = 13)]
    halves: Vec<i32>,
    #[prost(uint32, repeated, tag = 16)]
    uint32s: Vec<u32>,
    #[prost(uint64, repeated, tag = 17)]
    uint64s: Vec<u64>,
}

#[derive(Message, PartialEq)]
struct ShapeProto {
    #[prost(message, repeated, tag = 2)]
    dimensions: Vec<Dimension>,
    #[prost(bool, tag = 3)]
    unknown_rank: bool,
}

#[derive(Message, PartialEq)]
struct Dimension {
    #[prost(int64, tag = 1)]
    size: i64,
}

fn seeds() -> Vec<Case> {
    let cases = conformance_cases("tensors");
    let fields = cases.iter().flat_map(|case| [&case["args"]["proto"], &case["expect"]]);
    fields.filter_map(base64).map(|proto| Case { proto }).collect()
}

fn check(Case { proto }: Case) {
    let read = rewritten(&proto);
    // Prost refuses these two fields if their wire type is wrong, where we take them for unknown.
    let given = match TensorProto::decode(proto) {
        Err(fault) if fault.to_string().contains("invalid wire type:") => return,
        Err(_) => return assert_eq!(read, Err(ErrorKind::Malformed)),
        Ok(given) => given,
    };
    assert_eq!(rewritten(&given.encode_to_vec()), read);
    let Ok(read) = read else { return };
    assert_eq!(rewritten(&read).as_ref(), Ok(&read));

    let found = TensorProto::decode(read).unwrap();
    assert_eq!((found.dtype, &found.shape), (given.dtype, &given.shape));
    match given.dtype {
        7 if given.content.is_empty() => assert!(found.strings.starts_with(&given.strings)),
        7 => assert!(given.content.ends_with(&found.strings.concat())),
        _ => assert!(found.content.starts_with(&given.content)),
    }
    if given.content.is_empty() {
        let listed: Vec<u8> = match given.dtype {
            1 => given.floats.iter().flat_map(|value| value.to_le_bytes()).collect(),
            3 => given.ints.iter().flat_map(|value| value.to_le_bytes()).collect(),
            9 => given.int64s.iter().flat_map(|value| value.to_le_bytes()).collect(),
            _ => return,
        };
        assert!(found.content.starts_with(&listed));
    }
}

fn rewritten(proto: &[u8]) -> Result<Bytes, ErrorKind> {
    Tensor::from_proto(proto).map(|tensor| tensor.to_proto().unwrap()).map_err(|fault| fault.kind())
}
