"""Copies of what a function may go on to change, since its calls run ahead of the consumer."""

import copy
import dataclasses
import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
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


class Results:
    """Takes over the results of one function, and notices whether it keeps any."""

    def __init__(self) -> None:
        self._keeps_results = False
        # By process, since a fork may find a lock held.
        self._locks: dict[int, threading.Lock] = {}

    def take(self, holder: list[Any]) -> Any:
        """The one result in a list, copied unless only the list holds it."""
        holders = _native.other_holders(holder)
        if holders is None:
            return holder.pop()
        self._keeps_results |= holders == "others"
        return detached(holder.pop())

    def turn(self) -> AbstractContextManager[Any]:
        """Keeps other threads out of a function that may fill the same buffer for each."""
        if not self._keeps_results:
            return nullcontext()
        return self._locks.setdefault(os.getpid(), threading.Lock())

    def __reduce__(self) -> tuple[Any, ...]:
        return Results, ()
