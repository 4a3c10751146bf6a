"""The stages of `Dataset` that pad, pack and group elements."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np

from .. import _native
from ..errors import InvalidArgumentError
from ._core import Recorded, optional
from ._functions import Functions
from ._jobs import Sort, WindowSorter

PaddingTree = tuple[list[int | None] | None, Any, list[tuple[str | int, Any]]]
"""A shape, a value, and the paddings of parts."""


def _parts(nest: Any) -> dict[str | int, Any]:
    if isinstance(nest, tuple):
        return dict(enumerate(nest))
    return dict(nest) if isinstance(nest, Mapping) else {}


def _dims(shape: Any) -> list[int | None] | None:
    """The sizes in a shape, or `None` if this is a nest of shapes, or nothing."""
    sizes: Any = [shape] if isinstance(shape, int | np.integer) else shape
    if not isinstance(sizes, list | tuple) or any(
        isinstance(size, Mapping | list | tuple) or np.ndim(size) for size in sizes
    ):
        return None
    return [optional(size) for size in sizes]


def _padding(shapes: Any, values: Any) -> PaddingTree:
    dims, value_parts = _dims(shapes), _parts(values)
    shape_parts = _parts(shapes) if dims is None else {}
    keys = shape_parts | value_parts
    parts = [(key, _padding(shape_parts.get(key), value_parts.get(key))) for key in keys]
    return dims, None if value_parts else values, parts


class Grouping(Functions):
    def padded_batch(
        self,
        batch_size: int,
        padded_shapes: Any = None,
        padding_values: Any = None,
        drop_remainder: bool = False,
    ) -> Self:
        """Stacks elements, padded to the batch's largest or to a shape, by default with zeros.

        A shape or a value holds for all tensors of an element, or you give a nest of them.

        >>> fr.Dataset.range(1, 3).map(np.arange).padded_batch(2, [3], -1).get_single_element()
        array([[ 0, -1, -1],
               [ 0,  1, -1]])
        """
        padding = _padding(padded_shapes, padding_values)
        return self._then(_native.padded_batch, batch_size, drop_remainder, padding)

    def sparse_batch(self, batch_size: int, row_shape: Sequence[int | None]) -> Self:
        """Stacks tensors that differ in shape into a `SparseTensor` with rows of this shape.

        >>> fr.Dataset.range(3).map(np.arange).sparse_batch(3, [5]).get_single_element().shape
        (3, 5)
        """
        return self._then(_native.sparse_batch, batch_size, [optional(size) for size in row_shape])

    def bucket_by_sequence_length(
        self,
        element_length_func: Callable[..., int],
        bucket_boundaries: Sequence[int],
        bucket_batch_sizes: Sequence[int],
        padded_shapes: Any = None,
        padding_values: Any = None,
        pad_to_bucket_boundary: bool = False,
        *,
        drop_remainder: bool = False,
    ) -> Self:
        """Gives padded batches of elements of about the same length.

        >>> sequences = fr.Dataset.from_tensor_slices([1, 9, 2, 8]).map(np.arange)
        >>> [batch.shape for batch in sequences.bucket_by_sequence_length(len, [5], [2, 2])]
        [(2, 2), (2, 9)]
        """
        buckets = list(bucket_boundaries), list(bucket_batch_sizes)
        padding = _padding(padded_shapes, padding_values)
        options = pad_to_bucket_boundary, drop_remainder
        length = Sort(element_length_func)
        return self._then(_native.bucket_by_sequence_length, length, buckets, padding, options)

    def pack(
        self,
        lengths: int | Mapping[str, int],
        *,
        overlong: Literal["refuse", "split", "truncate"] = "refuse",
        padding_value: Any = None,
        open_rows: int | None = None,
    ) -> Self:
        """Lays sequences end to end in rows of a fixed length, for each key of a dict.

        A row also has `{key}_segment_ids` and `{key}_positions`. A lone sequence's key is `tokens`.

        >>> row = fr.Dataset.range(1, 3).map(lambda n: [7] * n).pack(4).get_single_element()
        >>> row["tokens"].tolist(), row["tokens_segment_ids"].tolist()
        ([7, 7, 7, 0], [1, 2, 2, 0])
        """
        keys = list(lengths.items()) if isinstance(lengths, Mapping) else [("tokens", lengths)]
        return self._then(_native.pack, keys, overlong, padding_value, open_rows)

    def window(
        self, size: int, shift: int | None = None, stride: int = 1, drop_remainder: bool = False
    ) -> Self:
        """Gives windows, each a `Dataset` of whole elements. To a later `batch` they are stacked.

        >>> windows = fr.Dataset.range(3).window(2, shift=1, drop_remainder=True)
        >>> list(windows.flat_map(lambda window: window.batch(2)))
        [array([0, 1]), array([1, 2])]
        """
        steps = size if shift is None else shift, stride
        return self._then(_native.window, size, *steps, drop_remainder)

    def group_by_window(
        self,
        key_func: Callable[..., int],
        reduce_func: Callable[[int, Self], Recorded],
        window_size: int | None = None,
        window_size_func: Callable[[int], int] | None = None,
    ) -> Self:
        """Gathers elements by an integer key, and reads the dataset made of each full window.

        >>> by_parity = fr.Dataset.range(4).group_by_window(
        ...     lambda n: n % 2, lambda key, window: window.batch(2), window_size=2
        ... )
        >>> list(by_parity)
        [array([0, 2]), array([1, 3])]
        """
        if (window_size is None) == (window_size_func is None):
            raise InvalidArgumentError("give either window_size or window_size_func")
        sort = Sort(WindowSorter(key_func, window_size_func or window_size or 0))
        return self._then(_native.group_by_window, sort).flat_map(reduce_func)
