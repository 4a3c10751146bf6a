"""What crosses between Python and Rust."""

import gc
import pickle

import numpy as np
import pytest

import feedrace as fr
from support import ID, plain, write_ids

NUMBERS = ["bool", "float16", "float32", "float64"]
NUMBERS += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def through_rust(value):
    return fr.Dataset.from_tensors(value).get_single_element()


@pytest.mark.parametrize("dtype", NUMBERS)
def test_arrays_of_any_dtype_and_layout_keep_their_values(dtype):
    array = np.arange(24).reshape(2, 3, 4).astype(dtype)
    swapped = array.astype(array.dtype.newbyteorder())
    unaligned = np.frombuffer(b"\0" + array.tobytes(), dtype, offset=1)
    for given in array, array.T, array[:, ::-1], array[:0], array[0, 1, 1], swapped, unaligned:
        found = through_rust(given)
        assert (found.dtype, found.shape, found.tolist()) == (dtype, given.shape, given.tolist())


@pytest.mark.parametrize(
    ("value", "dtype"),
    [(1, "int64"), (0.5, "float32"), (True, "bool"), ([[1, 2.5]], "float32"), ([True], "bool")],
)
def test_python_numbers_get_tensorflows_widths(value, dtype):
    assert (through_rust(value).dtype, through_rust(value).tolist()) == (dtype, value)


def test_strings_keep_every_byte():
    strings = [[b"a\0", b""], [b"\xff" * 20_000, "é".encode()]]
    assert through_rust(strings).tolist() == strings
    assert through_rust(np.array(["é", ""])).tolist() == ["é".encode(), b""]
    assert pickle.loads(pickle.dumps(through_rust(strings))) == fr.ByteStrings(strings)
    assert [row.tolist() for row in fr.ByteStrings(strings)] == strings
    assert fr.ByteStrings(strings)[1:].tolist() == strings[1:]


def test_nests_keep_their_structure():
    nest = {"a": (1, {"b": [2]}), "wide": tuple(range(12))}
    assert plain(through_rust(nest)) == nest
    assert plain(fr.Dataset.from_tensors(nest).repeat(2).batch(2).unbatch()) == [nest, nest]


@pytest.mark.parametrize("value", [None, object(), 1j, {1: 2}, [b"a", 1]])
def test_what_is_no_tensor_is_refused_by_name(value):
    with pytest.raises(fr.errors.InvalidArgumentError, match='feature "x"'):
        through_rust({"x": value})


def test_a_nest_that_holds_itself_is_refused():
    nest = {}
    nest["again"] = nest
    with pytest.raises(fr.Error, match="deep"):
        through_rust(nest)


def test_a_batch_that_is_kept_is_never_overwritten():
    with fr.io.TFRecordWriter("wide") as writer:
        for n in range(400):
            writer.write({"x": np.full(2000, n)})
    batches = fr.TFRecordDataset("wide").parse({"x": fr.io.FixedLenFeature([2000], fr.int64)})
    views = {}
    for number, batch in enumerate(batches.batch(8).repeat(3)):
        assert not batch["x"].flags.owndata and batch["x"].flags.writeable
        if number % 7 == 0:
            views[number] = batch["x"][1]
    gc.collect()
    assert all((view == (8 * number + 1) % 400).all() for number, view in views.items())


def test_ragged_tensors_index_like_lists():
    rows = [[[1], []], [], [[2, 3], [4]]]
    ragged = fr.RaggedTensor([1, 2, 3, 4], [[0, 2, 2, 4], [0, 1, 1, 3, 4]])
    assert (ragged.to_list(), ragged.shape, ragged.bounding_shape()) == (
        rows,
        (3, None, None),
        (3, 2, 2),
    )
    assert [plain(row) for row in ragged] == rows
    assert (ragged[1:].to_list(), ragged[2:1].to_list()) == (rows[1:], [])
    assert ragged[:, 1:].to_list() == [row[1:] for row in rows]
    assert pickle.loads(pickle.dumps(ragged)).to_list() == rows
    with pytest.raises(fr.Error, match="row splits"):
        fr.RaggedTensor([1, 2], [[0, 3]])


def test_specs_are_known_until_a_function_and_can_be_declared():
    batches = fr.TFRecordDataset(write_ids("ids", range(4))).parse(ID).filter(bool).batch(2, True)
    assert batches.element_spec == {"id": fr.TensorSpec([2], fr.int64)}
    assert batches.enumerate().element_spec == (fr.TensorSpec([], fr.int64), batches.element_spec)
    assert batches.map(dict).element_spec is None
    with pytest.raises(fr.Error, match="id"):
        list(batches.map(dict).ensure_spec({"id": fr.TensorSpec([3], fr.int64)}))


def test_an_example_is_stored_in_one_way_whatever_stands_for_its_values():
    plain_values = {"a": [1, 0], "b": 0.5, "c": ["x", b"y"], "d": [0.5, 2.0]}
    others = {"d": np.array([0.5, 2]), "c": ("x", "y"), "b": np.float64(0.5), "a": [True, False]}
    assert fr.io.serialize_example(plain_values) == fr.io.serialize_example(others)
