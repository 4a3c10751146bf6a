"""Tensor ops under TensorFlow's names. They run in Rust; for arithmetic, use NumPy."""

from collections.abc import Sequence
from typing import Any

from . import _native
from ._tracing import apply
from .dtypes import DTypeLike, float32, name_of
from .tensors import TensorLike


def cast(x: TensorLike, dtype: DTypeLike) -> Any:
    """Converts the values of any layout. A float that an integer dtype cannot hold is an error.

    >>> fr.cast([1.9, -1.9], "int32")
    array([ 1, -1], dtype=int32)
    """
    return apply("cast", x, name_of(dtype))


def reshape(tensor: TensorLike, shape: Sequence[int]) -> Any:
    """Gives a dense or a sparse tensor another shape, in which one size may be -1.

    >>> fr.reshape([1, 2, 3, 4], [-1, 2]).tolist()
    [[1, 2], [3, 4]]
    """
    return apply("reshape", tensor, list(shape))


def pad(
    tensor: TensorLike, paddings: Sequence[Sequence[int]], *, constant_values: TensorLike = None
) -> Any:
    """Adds elements before and after each dimension.

    >>> fr.pad([1, 2], [[1, 2]], constant_values=9).tolist()
    [9, 1, 2, 9, 9]
    """
    return apply("pad", tensor, paddings, constant_values)


def gather(params: TensorLike, indices: TensorLike, *, axis: int = 0) -> Any:
    """Takes the slices of a dense tensor at `indices`.

    >>> fr.gather(["a", "b", "c"], [2, 0]).tolist()
    [b'c', b'a']
    """
    return apply("gather", params, indices, axis)


def one_hot(indices: TensorLike, depth: int, *, dtype: DTypeLike = float32) -> Any:
    """Adds a last dimension with a one at each index.

    >>> fr.one_hot([1, 0], 2).tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """
    return apply("one_hot", indices, depth, name_of(dtype))


def bucketize(x: TensorLike, boundaries: Sequence[float]) -> Any:
    """How many of the sorted `boundaries` each value has reached.

    >>> fr.bucketize([-1.0, 0.0, 50.0], [0, 10]).tolist()
    [0, 1, 2]
    """
    return apply("bucketize", x, list(boundaries))


def concat(values: Sequence[TensorLike], axis: int) -> Any:
    """Joins tensors of one layout along an axis.

    >>> fr.concat([[1], [2, 3]], 0).tolist()
    [1, 2, 3]
    """
    return _native.join_tensors("concat", list(values), axis)


def stack(values: Sequence[TensorLike], axis: int = 0) -> Any:
    """Joins dense tensors along a new axis.

    >>> fr.stack([[1, 2], [3, 4]], 1).tolist()
    [[1, 3], [2, 4]]
    """
    return _native.join_tensors("stack", list(values), axis)


def to_dense(
    tensor: TensorLike, default_value: TensorLike = None, shape: Sequence[int | None] | None = None
) -> Any:
    """Fills a ragged or a sparse tensor with a value, by default zero or the empty string.

    A `shape` pads or cuts each dimension that it gives a size for.

    >>> fr.to_dense(fr.RaggedTensor([1, 2, 3], [[0, 1, 3]]), -1, [None, 3]).tolist()
    [[1, -1, -1], [2, 3, -1]]
    """
    return apply("to_dense", tensor, default_value, shape)


def reduce_sum(ragged: TensorLike) -> Any:
    """The sum along the innermost ragged axis.

    >>> fr.reduce_sum(fr.RaggedTensor([1, 2, 3], [[0, 1, 3]])).tolist()
    [1, 5]
    """
    return apply("reduce_sum", ragged)


def reduce_mean(ragged: TensorLike) -> Any:
    """The mean along the innermost ragged axis.

    >>> fr.reduce_mean(fr.RaggedTensor([1, 2, 3], [[0, 1, 3]])).tolist()
    [1.0, 2.5]
    """
    return apply("reduce_mean", ragged)


def reduce_max(ragged: TensorLike) -> Any:
    """The largest value along the innermost ragged axis.

    >>> fr.reduce_max(fr.RaggedTensor([1, 2, 3], [[0, 1, 3]])).tolist()
    [1, 3]
    """
    return apply("reduce_max", ragged)
