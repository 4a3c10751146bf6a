"""Copies of what a function may go on to change, since its calls run ahead of the consumer."""

import copy
import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _native
from ..tensors import ByteStrings

_IMMUTABLE = bytes, np.generic, str, int, float, ByteStrings


def copied(value: Any, of_other: Callable[[Any], Any] = copy.deepcopy) -> Any:
    """What `deepcopy` gives, much faster for nests of tensors."""
    if isinstance(value, _IMMUTABLE):
        return value
    if type(value) is dict:
        return {name: copied(item, of_other) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)([copied(item, of_other) for item in value])
    return value.copy() if type(value) is np.ndarray else of_other(value)


def detached(result: Any) -> Any:
    """A copy of the arrays in a result, and of the nests round them. Other objects stay."""
    return copied(result, _detached_other)


def _detached_other(value: Any) -> Any:
    if isinstance(value, np.ndarray | bytearray):
        return copy.copy(value)
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(map(detached, value))
    if isinstance(value, dict):
        value = copy.copy(value)
        for name, item in list(value.items()):
            value[name] = detached(item)
    elif dataclasses.is_dataclass(type(value)):
        value = copy.copy(value)
        for name in (each.name for each in dataclasses.fields(value) if hasattr(value, each.name)):
            object.__setattr__(value, name, detached(getattr(value, name)))
    elif hasattr(value, "__dlpack__") and hasattr(value, "clone"):
        return value.clone()
    return value


def taken(holder: list[Any]) -> Any:
    """The one result in a list, copied unless only the list holds it."""
    return detached(holder.pop()) if _native.may_be_shared(holder) else holder.pop()
