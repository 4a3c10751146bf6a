"""The tensors that NumPy has no type for: byte strings, ragged and sparse.

A dense tensor of numbers is a NumPy array, a scalar a NumPy scalar, and one byte string `bytes`.
"""

from __future__ import annotations

import operator
import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from .errors import InvalidArgumentError

if TYPE_CHECKING:
    import pyarrow
    import torch

TensorLike: TypeAlias = Any
"""An array, one of the types here, or anything that `np.asarray` takes."""


def _apply(op: str, tensor: TensorLike, *arguments: object) -> Any:
    return _native.apply_op(op, tensor, arguments)


def _bounds(rows: slice, count: int) -> tuple[int, int]:
    start, stop, step = rows.indices(count)
    if step != 1:
        raise IndexError("a slice of this tensor takes no step")
    return start, max(start, stop)


def _position(row: int, count: int) -> int:
    if not -count <= operator.index(row) < count:
        raise IndexError(f"there is no row {row} among {count}")
    return operator.index(row) % count


class ByteStrings:
    """A dense tensor of byte strings, in one buffer. No `bytes` is made until you ask for it.

    >>> words = fr.ByteStrings([b"mill", "race"])
    >>> words[1], words.shape, words.tolist()
    (b'race', (2,), [b'mill', b'race'])
    """

    __slots__ = ("_native",)

    def __init__(self, strings: TensorLike) -> None:
        if not isinstance(strings, _native.Strings):
            array = np.asarray(strings, object)
            strings = _native.Strings(array.ravel().tolist(), array.shape)
        self._native: _native.Strings = strings

    @property
    def shape(self) -> tuple[int, ...]:
        """The dimensions, outermost first."""
        return self._native.shape

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: int | slice) -> Any:
        if isinstance(rows, slice):
            return ByteStrings(self._native.rows(*_bounds(rows, len(self))))
        return self._native.row(_position(rows, len(self)))

    def __iter__(self) -> Iterator[Any]:
        is_flat = len(self.shape) == 1
        return iter(self._native.flat()) if is_flat else map(self._native.row, range(len(self)))

    def tolist(self) -> list[Any]:
        """The strings as nested lists of `bytes`."""
        return self._native.flat() if len(self.shape) == 1 else self.numpy().tolist()

    def numpy(self) -> NDArray[np.object_]:
        """The strings as an array of `bytes` objects, as TensorFlow gives them."""
        return np.array(self._native.flat(), object).reshape(self.shape)

    def to_ragged(self) -> RaggedTensor:
        """The `uint8` values of each string, flat, as a row. `to_tensor` pads them.

        >>> fr.ByteStrings([b"ab", b"c"]).to_ragged().to_tensor().tolist()
        [[97, 98], [99, 0]]
        """
        offsets, data = self._native.buffers()
        return _ragged(data, (offsets,))

    def to_arrow(self) -> pyarrow.Array:
        """See `feedrace.arrow.to_array`."""
        from .arrow import to_array

        return to_array(self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.numpy(), dtype)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ByteStrings):
            return NotImplemented
        return self.shape == other.shape and self._native.flat() == other._native.flat()

    def __reduce__(self) -> tuple[Any, ...]:
        return _strings_of, (*self._native.buffers(), self.shape)

    def __repr__(self) -> str:
        return f"ByteStrings({np.array2string(self.numpy(), separator=', ')})"


def _strings_of(offsets: NDArray[Any], data: NDArray[Any], shape: Sequence[int]) -> ByteStrings:
    return ByteStrings(_native.Strings.from_buffers(offsets, data, shape))


class RaggedTensor:
    """A tensor whose rows differ in length: flat values, and row splits for each ragged level.

    >>> rows = fr.RaggedTensor.from_row_splits([1, 3, 5], [0, 0, 2, 3])
    >>> rows.to_list(), rows.to_tensor(-1).tolist()
    ([[], [1, 3], [5]], [[-1, -1], [1, 3], [5, -1]])
    """

    __slots__ = ("flat_values", "nested_row_splits")
    flat_values: Any
    nested_row_splits: tuple[NDArray[np.int64], ...]
    """Outermost first."""

    def __init__(self, flat_values: TensorLike, nested_row_splits: Sequence[TensorLike]) -> None:
        splits = tuple(np.asarray(level, np.int64) for level in nested_row_splits)
        checked = _apply("identity", _ragged(flat_values, splits))
        self.flat_values, self.nested_row_splits = checked.flat_values, checked.nested_row_splits

    @staticmethod
    def from_nested_row_splits(
        flat_values: TensorLike, nested_row_splits: Sequence[TensorLike]
    ) -> RaggedTensor:
        """The same as the constructor."""
        return RaggedTensor(flat_values, nested_row_splits)

    @staticmethod
    def from_row_splits(values: TensorLike, row_splits: TensorLike) -> RaggedTensor:
        """Row `i` is `values[row_splits[i]:row_splits[i + 1]]`. The values may be ragged."""
        if isinstance(values, RaggedTensor):
            return RaggedTensor(values.flat_values, (row_splits, *values.nested_row_splits))
        return RaggedTensor(values, (row_splits,))

    @staticmethod
    def from_row_lengths(values: TensorLike, row_lengths: TensorLike) -> RaggedTensor:
        """Divides dense values into rows of these lengths."""
        return _apply("from_row_lengths", values, row_lengths)

    @staticmethod
    def from_value_rowids(
        values: TensorLike, value_rowids: TensorLike, nrows: int | None = None
    ) -> RaggedTensor:
        """Puts each of the dense values in the row that its id names."""
        return _apply("from_value_rowids", values, value_rowids, nrows)

    @staticmethod
    def from_tensor(
        tensor: TensorLike, lengths: TensorLike = None, padding: TensorLike = None
    ) -> RaggedTensor:
        """The rows of a dense tensor, cut to `lengths` or stripped of trailing `padding`."""
        if lengths is not None and padding is not None:
            raise InvalidArgumentError("give lengths or padding, not both")
        if lengths is not None:
            return _apply("from_lengths", tensor, lengths)
        if padding is not None:
            return _apply("from_padded", tensor, padding)
        return _apply("from_tensor", tensor)

    @staticmethod
    def from_sparse(sparse: SparseTensor) -> RaggedTensor:
        """The rows of a sparse matrix that has no gaps within them."""
        return _apply("from_sparse", sparse)

    @property
    def row_splits(self) -> NDArray[np.int64]:
        """Those of the outermost level."""
        return self.nested_row_splits[0]

    @property
    def values(self) -> Any:
        """What the outermost level divides."""
        inner = self.nested_row_splits[1:]
        return _ragged(self.flat_values, inner) if inner else self.flat_values

    @property
    def ragged_rank(self) -> int:
        """The number of ragged levels."""
        return len(self.nested_row_splits)

    @property
    def shape(self) -> tuple[int | None, ...]:
        """The dimensions, with `None` for the ragged ones."""
        return (len(self), *[None] * self.ragged_rank, *self.flat_values.shape[1:])

    def row_lengths(self) -> NDArray[np.int64]:
        """The length of each outermost row."""
        return np.diff(self.row_splits)

    def bounding_shape(self) -> tuple[int, ...]:
        """The smallest dense shape that holds every row."""
        return self.to_sparse().dense_shape

    def __len__(self) -> int:
        return len(self.row_splits) - 1

    def __getitem__(self, key: int | slice | tuple[slice, slice]) -> Any:
        """`[i]`, `[a:b]` or `[a:b, c:d]`."""
        if isinstance(key, tuple):
            rows, each = key
            _bounds(each, 0)
            stop = sys.maxsize if each.stop is None else each.stop
            return _apply("slice_each_row", self[rows], each.start or 0, stop)
        if isinstance(key, slice):
            start, stop = _bounds(key, len(self))
            splits = self.row_splits[start : stop + 1]
            return self.from_row_splits(self.values[splits[0] : splits[-1]], splits - splits[0])
        row = _position(key, len(self))
        return self.values[self.row_splits[row] : self.row_splits[row + 1]]

    def merge_dims(self, outer_axis: int, inner_axis: int) -> Any:
        """Makes one dimension of these and those between."""
        return _apply("merge_dims", self, outer_axis, inner_axis)

    def to_list(self) -> list[Any]:
        """The rows as nested lists."""
        rows = self.flat_values.tolist()
        for splits in reversed(self.nested_row_splits):
            rows = [rows[start:stop] for start, stop in pairwise(splits.tolist())]
        return rows

    def to_tensor(
        self, default_value: TensorLike = None, *, shape: Sequence[int | None] | None = None
    ) -> Any:
        """A padded array; see `feedrace.to_dense`."""
        return _apply("to_dense", self, default_value, shape)

    def to_sparse(self) -> SparseTensor:
        """The same elements, in the bounding shape."""
        return _apply("to_sparse", self)

    def to_torch(self) -> torch.Tensor:
        """A nested tensor of the jagged layout, which has one ragged level, with no copy."""
        from .torch import to_tensor

        return to_tensor(self)

    def to_arrow(self) -> pyarrow.Array:
        """See `feedrace.arrow.to_array`."""
        from .arrow import to_array

        return to_array(self)

    def __repr__(self) -> str:
        return f"RaggedTensor({self.flat_values!r}, {self.nested_row_splits!r})"


def _ragged(flat_values: Any, nested_row_splits: tuple[Any, ...]) -> RaggedTensor:
    """Takes its parts as they are."""
    ragged = object.__new__(RaggedTensor)
    ragged.flat_values, ragged.nested_row_splits = flat_values, nested_row_splits
    return ragged


class SparseTensor:
    """A tensor that stores only some elements, each with a row of `indices`.

    >>> fr.SparseTensor([[0, 1], [1, 2]], [7, 9], [2, 3]).to_dense().tolist()
    [[0, 7, 0], [0, 0, 9]]
    """

    __slots__ = ("dense_shape", "indices", "values")
    indices: NDArray[np.int64]
    values: Any
    dense_shape: tuple[int, ...]

    def __init__(self, indices: TensorLike, values: TensorLike, dense_shape: Sequence[int]) -> None:
        parts = np.asarray(indices, np.int64), values, tuple(dense_shape)
        checked = _apply("identity", _sparse(*parts))
        self.indices, self.values = checked.indices, checked.values
        self.dense_shape = checked.dense_shape

    @property
    def shape(self) -> tuple[int, ...]:
        """The same as `dense_shape`."""
        return self.dense_shape

    def to_dense(self, default_value: TensorLike = None) -> Any:
        """A padded array; see `feedrace.to_dense`."""
        return _apply("to_dense", self, default_value, None)

    def to_torch(self) -> torch.Tensor:
        """A sparse COO tensor, with no copy."""
        from .torch import to_tensor

        return to_tensor(self)

    def to_arrow(self) -> pyarrow.Array:
        """See `feedrace.arrow.to_array`."""
        from .arrow import to_array

        return to_array(self)

    def __repr__(self) -> str:
        return f"SparseTensor({self.indices!r}, {self.values!r}, {self.dense_shape})"


def _sparse(indices: Any, values: Any, dense_shape: tuple[int, ...]) -> SparseTensor:
    """Takes its parts as they are."""
    sparse = object.__new__(SparseTensor)
    sparse.indices, sparse.values, sparse.dense_shape = indices, values, dense_shape
    return sparse


def _as_array(value: object) -> NDArray[Any]:
    """An array of anything else, in which Python's floats are `float32` as in TensorFlow."""
    first = value
    while isinstance(first, list | tuple) and first:
        first = first[0]
    if first is value:
        return np.asarray(value)
    try:
        # NumPy's own string types would drop trailing zero bytes, and make strings of numbers.
        array = np.asarray(value, object if isinstance(first, bytes | str) else None)
    except ValueError:
        raise ValueError(
            "the rows of a list differ in length; make a RaggedTensor of them"
        ) from None
    if array.dtype.kind in "SU":
        return np.asarray(value, object)
    is_widened = isinstance(first, int | np.integer) and array.dtype.kind in "fO"
    if is_widened and all(isinstance(n, int | np.integer) for n in np.asarray(value, object).flat):
        return _narrowed(np.asarray(value, object), np.int64)
    is_plain = type(first) in (int, float) and array.dtype == np.float64
    return _narrowed(array, np.float32) if is_plain else array


def _narrowed(array: NDArray[Any], dtype: type[np.generic]) -> NDArray[Any]:
    try:
        with np.errstate(over="raise", under="ignore"):
            return array.astype(dtype)
    except ArithmeticError:
        raise ValueError(f"a number does not fit {dtype.__name__}") from None
