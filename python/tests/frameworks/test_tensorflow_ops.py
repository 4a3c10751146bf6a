"""One program, under both imports."""

import sys

import numpy as np
import pytest
import tensorflow as tf

import feedrace as fr
from support import plain, run, write_ids

ROWS = [3, 1, 4, 1, 5], [0, 2, 2, 5]


def ragged(lib):
    return lib.RaggedTensor.from_row_splits(*ROWS)


def parsed(lib):
    features = {
        "id": lib.io.FixedLenFeature([], lib.int64),
        "name": lib.io.FixedLenFeature((), lib.string, "none"),
        "absent": lib.io.VarLenFeature(lib.int64),
        "rows": lib.io.RaggedFeature(lib.int64, "steps"),
    }
    records = lib.data.Dataset.list_files("ids", shuffle=False).interleave(lib.data.TFRecordDataset)
    return records.map(lambda record: lib.io.parse_single_example(record, features))


PROGRAMS = [
    lambda lib: parsed(lib).filter(lambda row: row["id"] % 3 != 1).ragged_batch(4),
    lambda lib: parsed(lib).map(lambda row: (row["rows"], row["name"])).padded_batch(3),
    lambda lib: lib.data.Dataset.range(7).window(3, 2).flat_map(lambda window: window.batch(3)),
    lambda lib: lib.data.Dataset.range(9).group_by_window(
        lambda n: n % 3, lambda _, window: window.batch(9), window_size_func=lambda key: key + 1
    ),
    lambda lib: lib.data.Dataset.range(5).interleave(lib.data.Dataset.range, 2, 2).enumerate(3),
    lambda lib: lib.RaggedTensor.from_row_lengths([1, 2, 3], [2, 0, 1]),
    lambda lib: lib.RaggedTensor.from_value_rowids([1, 2, 3], [0, 2, 2], 4),
    lambda lib: lib.RaggedTensor.from_tensor([[1, 0], [0, 2]], padding=0),
    lambda lib: lib.RaggedTensor.from_tensor([[1, 0], [0, 2]], lengths=[0, 1]),
    lambda lib: lib.RaggedTensor.from_sparse(ragged(lib).to_sparse()),
    lambda lib: ragged(lib).to_tensor(9, shape=[None, 4]),
    lambda lib: ragged(lib).merge_dims(0, 1),
    lambda lib: ragged(lib)[1:, -2:],
    lambda lib: lib.concat([ragged(lib), ragged(lib)], 1),
    lambda lib: lib.cast(ragged(lib), lib.float32),
    lambda lib: lib.sparse.reshape(ragged(lib).to_sparse(), [-1]),
    lambda lib: lib.strings.to_hash_bucket_fast(lib.strings.split(["a,b", ""], ","), 1000),
    lambda lib: lib.io.decode_raw([b"abcd"], tf.int16, little_endian=False),
    lambda lib: lib.io.serialize_tensor(np.eye(2, dtype=np.float16)),
]


def from_tensorflow(value):
    if isinstance(value, tf.data.Dataset):
        return [tf.nest.map_structure(from_tensorflow, element) for element in value]
    if isinstance(value, tf.SparseTensor):
        value = tf.sparse.to_dense(value)
    return value.to_list() if isinstance(value, tf.RaggedTensor) else plain(value.numpy())


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_change_of_imports_changes_no_result(program):
    write_ids("ids", range(10))
    assert plain(program(fr)) == from_tensorflow(program(tf))


def test_tensorflow_reads_what_python_values_become():
    example = tf.train.Example.FromString(fr.io.serialize_example({"x": [0.5], "flag": True}))
    assert example.features.feature["x"].float_list.value == [0.5]
    assert example.features.feature["flag"].int64_list.value == [1]


@pytest.mark.parametrize("order", ["feedrace, tensorflow", "tensorflow, feedrace"])
def test_it_imports_before_and_after_tensorflow(order):
    count = "print([len(list(lib.data.TFRecordDataset('ids'))) for lib in (feedrace, tensorflow)])"
    write_ids("ids", range(3))
    assert run(sys.executable, "-c", f"import {order}; {count}") == "[3, 3]\n"
