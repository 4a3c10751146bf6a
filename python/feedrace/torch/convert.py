"""From feedrace's tensors to PyTorch's, which share their memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ..errors import InvalidArgumentError
from ..tensors import RaggedTensor, SparseTensor


def map_leaves(function: Callable[[Any], Any], nest: Any) -> Any:
    """The same dicts, tuples and lists, of what a function makes of all else."""
    if type(nest) is dict:
        return {name: map_leaves(function, value) for name, value in nest.items()}
    if type(nest) in (tuple, list):
        return type(nest)(map_leaves(function, item) for item in nest)
    return function(nest)


def _has_torch_form(tensor: object) -> bool:
    if isinstance(tensor, RaggedTensor):
        return tensor.ragged_rank == 1 and _has_torch_form(tensor.flat_values)
    if isinstance(tensor, SparseTensor):
        return _has_torch_form(tensor.values)
    if not isinstance(tensor, np.ndarray | np.generic):
        return False
    return tensor.dtype.kind in "biuf" or tensor.dtype.name == "bfloat16"


def to_tensor(tensor: Any) -> torch.Tensor:
    """An array as a dense tensor, a `RaggedTensor` as a jagged one, a `SparseTensor` as COO.

    >>> from feedrace.torch import to_tensor
    >>> [row.tolist() for row in to_tensor(fr.RaggedTensor([1, 2, 3], [[0, 1, 3]])).unbind()]
    [[1], [2, 3]]
    """
    if not _has_torch_form(tensor):
        raise InvalidArgumentError("PyTorch has tensors only of numbers, with one ragged level")
    if isinstance(tensor, RaggedTensor):
        values, splits = to_tensor(tensor.flat_values), to_tensor(tensor.row_splits)
        return torch.nested.nested_tensor_from_jagged(values, splits)
    if isinstance(tensor, SparseTensor):
        indices, values = to_tensor(tensor.indices).T, to_tensor(tensor.values)
        return torch.sparse_coo_tensor(indices, values, tensor.dense_shape, check_invariants=False)
    array = np.asarray(tensor)
    if array.dtype.kind == "V":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    # PyTorch has no negative strides, as those of a flipped image, even along an axis of size 1.
    is_shareable = array.flags.forc and min(array.strides, default=0) >= 0
    return torch.from_numpy(array if is_shareable else array.copy())


def to_torch(element: Any) -> Any:
    """Applies `to_tensor` throughout a nest. Byte strings and deeper ragged tensors stay.

    >>> from feedrace.torch import to_torch
    >>> to_torch({"x": np.array([1, 2]), "name": b"mill"})
    {'x': tensor([1, 2]), 'name': b'mill'}
    """
    return map_leaves(lambda leaf: to_tensor(leaf) if _has_torch_form(leaf) else leaf, element)
