//! TensorArrays and Variables.

use std::assert_matches;
use std::borrow::Cow;

use feedrace::Element;
use feedrace::prelude::*;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::seeded;

#[test]
fn writing_1_2_3_to_a_growing_array_stacks_to_them() {
    let mut array = TensorArray::<i64>::growing();
    (0..3).for_each(|index| array.write(index, index as i64 + 1).unwrap());
    assert_eq!(*array.stack().unwrap(), Dense::from(vec![1, 2, 3]));
}

#[test]
fn unwritten_slots_are_zeros() {
    let mut array = TensorArray::<f32>::new(10);
    array.write(2, 5.0).unwrap();
    assert_eq!(
        array.stack().unwrap().as_slice(),
        [0.0, 0.0, 5.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
    );
    assert_eq!(array.read_scalar(9).unwrap(), 0.0);
}

#[test]
fn stack_borrows_and_into_stacked_moves_the_one_buffer() {
    let scope = Scope::new();
    let mut array = scope.tensor_array::<f32>(3);
    [2, 0, 1].into_iter().for_each(|index| array.write(index, [1.0, 2.0]).unwrap());
    let Cow::Borrowed(stacked) = array.stack().unwrap() else { panic!("it was copied") };
    let address = stacked.as_slice().as_ptr();
    assert_eq!(array.read_values(0).unwrap().as_ptr(), address);
    let moved = array.into_stacked().unwrap();
    assert_eq!(moved.as_slice().as_ptr(), address);

    let mut words = TensorArray::<Bytes>::new(2);
    (0..2).for_each(|index| words.write(index, Bytes::from("word")).unwrap());
    assert_matches!(words.stack().unwrap(), Cow::Borrowed(_));
}

#[test]
fn a_scope_reuses_memory_and_none_of_its_contents() {
    let scope = Scope::new();
    let mut first = scope.growing_array::<i64>().infer_shape(false).with_byte_limit(1000);
    (0..100).for_each(|n| first.push(n + 1).unwrap());
    let address = first.stack().unwrap().as_slice().as_ptr();
    drop(first);

    let mut second = scope.tensor_array::<i64>(2);
    second.write(1, [5, 6]).unwrap();
    assert_eq!(second.stack().unwrap().as_slice(), [0, 0, 5, 6]);
    assert_eq!(second.stack().unwrap().as_slice().as_ptr(), address);
    assert!(second.write(0, 1).is_err() && second.push([1, 2]).is_err());
}

#[test]
fn growing_past_the_limit_is_an_error_that_changes_nothing() {
    fn fill<T: Element>(
        mut array: TensorArray<T>,
        push: fn(&mut TensorArray<T>, usize) -> Result<()>,
    ) {
        let error = (0..100_000).find_map(|n| push(&mut array, n).err()).unwrap();
        assert_eq!(error.kind(), ErrorKind::Limit);
        assert!((10..=10_000).contains(&array.size()) && array.read(array.size() - 1).is_ok());
    }
    fn small<T: Element>() -> TensorArray<T> {
        TensorArray::growing().infer_shape(false).with_byte_limit(10_000)
    }
    fill(small::<u8>(), |array, _| array.push(1));
    fill(small::<f32>(), |array, _| array.push([1.0; 9]));
    fill(small::<f32>(), |array, _| array.push([]));
    fill(small::<i64>(), |array, n| array.push(vec![1; n % 3]));
    fill(small::<Bytes>(), |array, _| array.push(Bytes::from("twenty bytes of text")));

    let mut far = TensorArray::<f32>::growing();
    assert_eq!(far.write(1 << 40, 1.0).unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!(far.write(usize::MAX, 1.0).unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!((far.size(), far.slot_shape()), (0, Shape::unknown()));
    assert!(
        TensorArray::<f32>::new(100).element_shape([100]).with_byte_limit(2048).stack().is_err()
    );
    let mut strings = small::<Bytes>();
    assert!(strings.push(Bytes::from(vec![0; 20_000])).is_err());
    assert!(strings.scatter(&[0, 1], &Dense::vector([vec![0; 20_000], vec![]])).is_err());
    assert_eq!(strings.size(), 0);
    let huge = TensorArray::<f32>::new(usize::MAX).element_shape([1]);
    assert!(huge.stack().is_err() && huge.concat().is_err());
}

#[test]
fn overwriting_for_ever_stays_within_the_limit() {
    let mut array = TensorArray::<i64>::new(2).infer_shape(false).with_byte_limit(2000);
    (0..10_000).for_each(|n| array.write(n % 2, vec![n as i64; n % 5]).unwrap());
    assert_eq!(array.concat().unwrap().as_slice(), [9998, 9998, 9998, 9999, 9999, 9999, 9999]);
}

fn assert_acts_like_a_vec<T: Element>(writes: &[(usize, usize)], value: fn(usize) -> T) {
    let mut array = TensorArray::<T>::growing().infer_shape(false);
    let mut model: Vec<Option<Vec<T>>> = Vec::new();
    for (step, &(index, len)) in writes.iter().enumerate() {
        model.resize(model.len().max(index + 1), None);
        array.write(index, &*model[index].insert(vec![value(step); len])).unwrap();
        for (index, slot) in model.iter().enumerate() {
            slot.iter()
                .for_each(|slot| assert_eq!(array.read(index).unwrap(), slot.clone().into()));
        }
        if let Some(rows) = model.iter().cloned().collect::<Option<Vec<_>>>() {
            assert_eq!(array.stack_ragged().unwrap(), Ragged::from_rows(rows));
        }
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn an_array_holds_what_a_vec_of_vecs_would(writes in vec((0..5_usize, prop_oneof![5 => Just(2), 1 => 0..9_usize]), 1..40)) {
        assert_acts_like_a_vec(&writes, |step| step as u16);
        assert_acts_like_a_vec(&writes, |step| Bytes::from(step.to_string()));
    }
}

#[test]
fn a_variable_in_an_object_keeps_what_two_calls_appended() {
    struct History(Variable<i64>);
    impl History {
        fn call(&mut self, value: i64) {
            self.0.append(value).unwrap();
        }
    }
    let mut history = History(Variable::growing([]));
    history.call(1);
    history.call(2);
    assert_eq!(history.0.read(), &Dense::from(vec![1, 2]));
}

#[test]
fn appending_to_a_variable_rarely_moves_it() {
    let mut rows = Variable::<f32>::growing([2]);
    let mut capacities: Vec<_> = (0..100_000)
        .map(|_| rows.append([1.0, 2.0]).map(|()| rows.read().values().capacity()).unwrap())
        .collect();
    capacities.dedup();
    assert!(capacities.len() < 25);
    assert_eq!((rows.read().shape(), rows.shape()), (&[100_000, 2][..], shape![_, 2]));
}

#[test]
fn a_variable_keeps_its_shape() {
    let mut fixed = Variable::<i64>::new([1, 2]);
    let mut growing = Variable::<i64>::growing([2]);
    for refused in [
        fixed.assign([1]),
        fixed.add([1, 2, 3]),
        fixed.append(3),
        growing.append([1]),
        growing.extend(1),
    ] {
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::WrongShape);
    }
    growing.assign(Dense::new([2, 2], [1, 2, 3, 4]).unwrap()).unwrap();
    growing.add(fixed.read()).unwrap();
    assert_eq!(growing.read().as_slice(), [2, 4, 4, 6]);
}
