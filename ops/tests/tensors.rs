//! Tensor ops on what the conformance cases leave out: hostile sizes, damage and long strings.

use feedrace::prelude::*;
use feedrace::{ByteOrder, ByteStrings, f16};

const HUGE: usize = 1 << 40;

#[track_caller]
fn assert_limit<T: std::fmt::Debug>(outcome: Result<T>) {
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn a_size_that_cannot_be_allocated_is_an_error() -> Result<()> {
    let one = Dense::from(vec![1_i64]);
    let ragged = Ragged::from_rows([[1_i64]]);
    let sparse = Sparse::<i64>::new([0, 0], [1], [HUGE, HUGE])?;
    assert_limit(one.pad([[usize::MAX, usize::MAX]], &0));
    assert_limit(one.one_hot::<f32>(HUGE));
    assert_limit(one.clone().reshape([isize::MAX, isize::MAX]));
    assert_limit(ragged.to_dense_with_shape([None, Some(HUGE)], &0));
    assert_limit(Ragged::from_value_rowids(one.clone(), [i64::MAX], None));
    assert_limit(Ragged::from_value_rowids(one, [0], Some(usize::MAX)));
    assert_limit(sparse.to_dense(&0));
    assert_limit(sparse.clone().reshape([-1]));
    assert_limit(Ragged::from_sparse(sparse));
    let long = Sparse::<i64>::new([0], [1], [i64::MAX as usize])?;
    assert_limit(Sparse::concat(&[&long, &long], 0));
    Ok(())
}

#[test]
fn an_empty_tensor_with_a_huge_axis_takes_no_time() -> Result<()> {
    let hollow = Dense::<i64>::zeros([HUGE, 2, 0])?;
    assert_eq!(Dense::concat(&[&hollow, &hollow], 1)?.shape(), [HUGE, 4, 0]);
    assert_eq!(Dense::stack_along(&[&hollow], -1)?.shape(), [HUGE, 2, 0, 1]);
    assert_eq!(hollow.slice(1.., 1)?.shape(), [HUGE, 1, 0]);
    assert_eq!(hollow.gather(&Dense::scalar(1_u8), 1)?.shape(), [HUGE, 0]);
    assert_eq!(hollow.pad([[0, 0], [1, 0], [0, 0]], &0)?.shape(), [HUGE, 3, 0]);
    assert_eq!(Sparse::from_dense(&hollow)?.to_dense(&0)?, hollow);
    assert_eq!(hollow.to_string(), "[]");
    assert_limit(Ragged::from_padded(&hollow, &0));
    assert_limit(Dense::<Bytes>::zeros([HUGE, 0])?.split(",", None));

    let ragged = Ragged::from_row_splits(hollow, [0, HUGE as i64])?;
    assert_eq!(ragged.to_dense(&0)?.shape(), [1, HUGE, 2, 0]);
    assert_eq!(ragged.reduce_sum()?.into_dense()?.shape(), [1, 2, 0]);
    assert_eq!(ragged.into_sparse().dense_shape(), [1, HUGE, 2, 0]);
    Ok(())
}

#[test]
fn a_tensor_proto_that_is_cut_short_never_gives_other_values() -> Result<()> {
    let numbers = Dense::<f32>::new([2, 2], [1.0, 2.0, 3.0, 4.0])?;
    let proto = numbers.to_proto();
    // Cut between fields, it is a valid message with no values, which stands for zeros.
    for read in (0..proto.len()).filter_map(|len| Dense::<f32>::from_proto(&proto[..len]).ok()) {
        assert!(read.as_slice().iter().all(|&value| value == 0.0), "{read}");
    }
    Ok(())
}

#[test]
fn the_shape_of_a_tensor_proto_follows_the_rules_of_protobuf() -> Result<()> {
    let read = |shape: &[u8]| Dense::<i64>::from_proto(&[&[0x08, 9], shape].concat());
    // A message may come in parts, and with fields that mean nothing here, such as a name.
    let named = [0x12, 9, 0x12, 5, 0x08, 2, 0x12, 1, b'x', 0x48, 1];
    assert_eq!(read(&[&named[..], &[0x12, 4, 0x12, 2, 0x08, 3]].concat())?.shape(), [2, 3]);
    assert_eq!(read(&[0x12, 4, 0x18, 1, 0x18, 0])?.rank(), 0);

    let negative = [&[0x12, 13, 0x12, 11, 0x08][..], &[0xff; 9], &[1]].concat();
    let (unknown_rank, not_a_message, cut) = ([0x12, 2, 0x18, 1], [0x10, 0], [0x12, 2, 0x12, 2]);
    for shape in [&negative[..], &unknown_rank, &not_a_message, &cut] {
        assert_eq!(read(shape).unwrap_err().kind(), ErrorKind::Malformed, "{shape:?}");
    }
    Ok(())
}

#[test]
fn strings_that_share_their_record_work_like_any_others() -> Result<()> {
    let record = Bytes::from("ab,".repeat(10_000));
    let mut shared = ByteStrings::default();
    shared.push_slice_of(&record, &record);
    shared.push_slice_of(&record, &record);
    let (shared, copied) = (Dense::<Bytes>::vector(shared), Dense::<Bytes>::vector([&record; 2]));
    assert_eq!(shared.fingerprint64(), copied.fingerprint64());
    assert_eq!(shared.split(",", None)?, copied.split(",", None)?);
    assert_eq!(shared.decode_raw::<u16>(ByteOrder::Big)?, copied.decode_raw(ByteOrder::Big)?);
    assert_eq!(Dense::from_proto(&shared.to_proto())?, copied);
    assert_eq!(shared.gather(&Dense::scalar(1_i32), 0)?[0].as_ptr(), record.as_ptr());
    Ok(())
}

#[test]
fn byte_strings_move_as_the_numbers_that_they_spell_do() -> Result<()> {
    let numbers =
        (0..24).map(|at| at * at % 5 * 1001).collect::<Dense<i64>>().reshape([2, 3, 4])?;
    let spell = |numbers: Dense<i64>| {
        let text = |&number: &i64| if number == 0 { String::new() } else { number.to_string() };
        Dense::<Bytes>::new(numbers.shape(), numbers.values().iter().map(text).collect::<Vec<_>>())
    };
    let (text, picks) = (spell(numbers.clone())?, Dense::from(vec![1_i64, 1, 0]));
    for axis in 0..3 {
        assert_eq!(text.gather(&picks, axis)?, spell(numbers.gather(&picks, axis)?)?);
        assert_eq!(text.slice(1.., axis)?, spell(numbers.slice(1.., axis)?)?);
        assert_eq!(Dense::concat(&[&text; 2], axis)?, spell(Dense::concat(&[&numbers; 2], axis)?)?);
    }
    assert_eq!(Sparse::from_dense(&text)?.to_dense(b"")?, text);
    assert_eq!(Ragged::from_padded(&text, b"")?.to_dense(b"")?, text);
    Ok(())
}

#[test]
fn a_long_tensor_survives_the_trip_through_its_sparse_form() -> Result<()> {
    let value = |at: i64| if at % 61 == 3 || at % 64 == 63 { at } else { 0 };
    let dense = (0..30_030).map(value).collect::<Dense<i64>>().reshape([-1, 7, 11])?;
    let sparse = Sparse::from_dense(&dense)?;
    assert!(sparse.entries().all(|(at, &value)| value == at[0] * 77 + at[1] * 11 + at[2]));
    assert_eq!(sparse.to_dense(&0)?, dense);
    Ok(())
}

#[test]
fn half_precision_sums_are_kept_in_full_precision() -> Result<()> {
    let ones = Ragged::from_rows([vec![f16::ONE; 5000]]);
    assert_eq!(ones.reduce_sum()?.values()[0].to_f32(), 5000.0);
    assert_eq!(ones.reduce_mean()?.values()[0], f16::ONE);
    Ok(())
}
