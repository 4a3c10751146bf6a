"""Batches as Arrow arrays and tables. It needs `pyarrow`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from .errors import InvalidArgumentError
from .sparse import reorder
from .tensors import ByteStrings, RaggedTensor, SparseTensor

__all__ = ["to_array", "to_table"]


def to_table(batch: Mapping[str, Any]) -> pa.Table:
    """A table with a row for each element of a batch, and a column from `to_array` for each name.

    >>> import feedrace.arrow
    >>> feedrace.arrow.to_table({"x": np.array([[1, 2], [3, 4]])}).to_pylist()
    [{'x': [1, 2]}, {'x': [3, 4]}]
    """
    return pa.table(
        {name: to_array(value) for name, value in batch.items() if not _is_hollow(value)}
    )


def to_array(tensor: Any) -> pa.Array:
    """An array with an item for each row of a tensor. Numbers and row splits are not copied.

    Dense dimensions become lists of a fixed size, ragged ones large lists, and a dict a struct. A
    row of a sparse tensor becomes a struct of its `values` and of their `indices` within it.

    >>> fr.RaggedTensor([1, 2, 3], [[0, 1, 3]]).to_arrow().to_pylist()
    [[1], [2, 3]]
    """
    if isinstance(tensor, Mapping):
        table = to_table(tensor)
        return pa.StructArray.from_arrays([one.chunk(0) for one in table], table.column_names)
    if isinstance(tensor, RaggedTensor):
        return pa.LargeListArray.from_arrays(tensor.row_splits, to_array(tensor.values))
    if isinstance(tensor, SparseTensor):
        return _sparse_rows(tensor)
    if isinstance(tensor, ByteStrings):
        offsets, data = tensor._native.buffers()
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
        array = pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)
    else:
        tensor = np.asarray(tensor)
        array = pa.array(tensor.ravel())
    if not tensor.shape:
        raise InvalidArgumentError("a scalar has no rows; batch it first")
    for axis in reversed(range(1, len(tensor.shape))):
        lists, rows = pa.list_(array.type, tensor.shape[axis]), math.prod(tensor.shape[:axis])
        array = pa.Array.from_buffers(lists, rows, [None], children=[array])
    return array


def _is_hollow(value: object) -> bool:
    """Whether this is a group with no tensor in it, and so with no rows."""
    return isinstance(value, Mapping) and all(map(_is_hollow, value.values()))


def _sparse_rows(sparse: SparseTensor) -> pa.Array:
    if np.any(np.diff(sparse.indices[:, 0]) < 0):
        sparse = reorder(sparse)
    splits = np.searchsorted(sparse.indices[:, 0], np.arange(sparse.dense_shape[0] + 1))
    parts = [to_array(sparse.indices[:, 1:]), to_array(sparse.values)]
    rows = [pa.LargeListArray.from_arrays(splits, part) for part in parts]
    return pa.StructArray.from_arrays(rows, ["indices", "values"])
