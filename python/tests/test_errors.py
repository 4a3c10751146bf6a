"""Bad data and wrong calls."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import feedrace as fr
from feedrace import errors
from support import ID, ids_of, write_ids


def test_a_corrupt_record_is_named_and_costs_only_itself():
    content = bytearray(Path(write_ids("ids", [0, 4, 8])).read_bytes())
    content[len(content) // 2] ^= 1
    Path("ids").write_bytes(content)
    batches = iter(fr.TFRecordDataset("ids").parse(ID).batch(9))
    with pytest.raises(errors.DataLossError) as raised:
        next(batches)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.kind, error.file, error.record) == ("BadDataCrc", "ids", 1)
    assert error.offset == len(content) // 3
    assert ids_of(batches) == [0, 8]


@pytest.mark.parametrize("is_in_function", [False, True])
def test_a_record_that_does_not_fit_is_named(is_in_function):
    records = fr.TFRecordDataset(write_ids("ids", [1, 2]))
    spec = {"steps": fr.io.FixedLenFeature([1], fr.int64)}
    in_function = records.map(lambda record: fr.io.parse_single_example(record, spec))
    with pytest.raises(ValueError) as raised:
        list(in_function if is_in_function else records.parse(spec))
    assert (raised.value.file, raised.value.record, raised.value.feature) == ("ids", 1, "steps")


@pytest.mark.parametrize("files", ["absent", "absent-*", Path("absent")])
def test_a_missing_file_is_not_found(files):
    with pytest.raises(FileNotFoundError, match="absent") as raised:
        list(fr.TFRecordDataset(files))
    assert pickle.loads(pickle.dumps(raised.value)).file == str(files)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda d: d.batch(0), "at least 1"),
        (lambda d: d.batch(-2), "negative"),
        (lambda d: d.map(int, 0), "at least 1"),
        (lambda d: d.map(int, -3), "negative"),
        (lambda d: d.for_rank(2, 2), "no rank 2"),
        (lambda d: d.parse(ID), "int64"),
        (lambda d: d.parse({"x": fr.io.FixedLenFeature([], "int8")}), '"x"'),
        (lambda d: d.map(lambda n: np.zeros(n)).batch(3), "shape"),
        (lambda d: d.pack(4, overlong="drop"), "overlong"),
        (lambda d: fr.Dataset.zip(), "empty"),
        (lambda d: fr.pad([1], [[1, 1]], constant_values=0.5), "does not fit int64"),
        (lambda d: d.from_tensors("x").decode_csv({"age": "int64"}), "not a valid int64"),
        (lambda d: d.from_tensor_slices([1, "a"]), "mixed with int"),
        (lambda d: d.from_tensor_slices({"x": [[b"a"], [0.5]]}), '"x".*mixed with float'),
        (lambda d: d.from_tensor_slices({"x": [[1], [2, 3]]}), '"x".*differ in length'),
        (lambda d: d.from_tensor_slices([["a"], ["b", "c"]]), "differ in length"),
        (lambda d: d.from_tensor_slices([-1, 1 << 63]), "does not fit int64"),
        (lambda d: d.from_tensor_slices([0.5, 1e39]), "does not fit float32"),
        (lambda d: fr.TFRecordDataset("x", "LZ4"), "LZ4"),
    ],
)
def test_a_wrong_call_says_why(call, words):
    with pytest.raises(errors.InvalidArgumentError, match=words):
        list(call(fr.Dataset.range(3)))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda d: d.zip({"x": d}), "no dict"),
        (lambda d: d.zip(d, [1, 2]), "expected a Dataset, found list"),
        (lambda d: d.concatenate([1]), "expected a Dataset, found list"),
        (lambda d: d.sample_from_datasets({"x": d}), "a list of datasets"),
        (lambda d: d.resume(iter(d).checkpoint().to_json()), "from_json"),
        (lambda d: d.resume({}), "from_json"),
    ],
)
def test_an_argument_of_the_wrong_type_says_why(call, words):
    with pytest.raises(TypeError, match=words):
        call(fr.Dataset.range(3))


@pytest.mark.parametrize(
    "value", [1 << 63, 1e39, np.array([1e39]), [1, "a"], {}, fr.sparse.from_dense([1])]
)
def test_a_value_that_no_record_can_hold_is_named(value):
    with pytest.raises(errors.InvalidArgumentError, match='"x"'):
        fr.io.serialize_example({"x": value})


def test_a_string_is_not_taken_for_steps():
    with pytest.raises(errors.InvalidArgumentError, match='"x".*found bytes'):
        fr.io.serialize_sequence_example({}, {"x": b"mill"})


def test_a_writer_can_be_flushed_while_it_is_open():
    with fr.io.TFRecordWriter("a") as writer:
        writer.write(b"one")
        writer.flush()
    assert list(fr.TFRecordDataset("a")) == [b"one"]
    with pytest.raises(errors.InvalidArgumentError, match="closed"):
        writer.flush()


def test_a_checkpoint_of_another_pipeline_is_refused():
    saved = iter(fr.Dataset.range(9).batch(2)).checkpoint()
    with pytest.raises(errors.CheckpointError, match="another pipeline"):
        fr.Dataset.range(9).batch(3).resume(saved)
    with pytest.raises(errors.CheckpointError):
        fr.data.Checkpoint.from_json("{}")


def test_a_file_appears_only_when_its_writer_is_closed():
    with pytest.raises(errors.InvalidArgumentError, match='"x"'), fr.io.TFRecordWriter("a") as file:
        file.write({"x": np.array([1 << 63], np.uint64)})
    with pytest.warns(RuntimeWarning, match="never closed"):
        fr.io.TFRecordWriter("b").write(b"lost")
    assert not list(Path().iterdir())
    with pytest.raises(errors.StorageError):
        fr.io.TFRecordWriter(write_ids("c", []))
