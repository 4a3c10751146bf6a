"""The ops of `tf.sparse`."""

from collections.abc import Sequence

from . import _native
from ._tracing import apply
from .ops import reshape, to_dense
from .tensors import SparseTensor, TensorLike

__all__ = ["SparseTensor", "concat", "from_dense", "reorder", "reshape", "to_dense"]


def from_dense(tensor: TensorLike) -> SparseTensor:
    """The elements that are not zero or empty.

    >>> fr.sparse.from_dense([0, 7]).indices.tolist()
    [[1]]
    """
    return apply("to_sparse", tensor)


def reorder(sp_input: SparseTensor) -> SparseTensor:
    """Sorts the elements into row-major order.

    >>> fr.sparse.reorder(fr.SparseTensor([[2], [0]], [7, 9], [3])).values.tolist()
    [9, 7]
    """
    return apply("reorder", sp_input)


def concat(
    axis: int, sp_inputs: Sequence[SparseTensor], expand_nonconcat_dims: bool = False
) -> SparseTensor:
    """Joins sparse tensors along an axis.

    >>> fr.sparse.concat(0, [fr.sparse.from_dense([0, 7])] * 2).to_dense().tolist()
    [0, 7, 0, 7]
    """
    op = "concat_expanding" if expand_nonconcat_dims else "concat"
    return _native.join_tensors(op, list(sp_inputs), axis)
