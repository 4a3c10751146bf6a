"""Dtypes and tensor specs. Wherever a dtype goes, NumPy's, TensorFlow's or a name will do."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeAlias

import numpy as np

DTypeLike: TypeAlias = Any
Layout: TypeAlias = Literal["dense", "ragged", "sparse"]

int64 = np.dtype(np.int64)
float32 = np.dtype(np.float32)
string = np.dtype(np.bytes_)

_ALIASES = {"string": "bytes", "object": "bytes", "str": "bytes"}


@cache
def name_of(dtype: DTypeLike) -> str:
    """What the Rust crates call a dtype."""
    if isinstance(dtype, type):
        dtype = np.dtype(dtype)
    name = str(getattr(dtype, "name", dtype))
    return _ALIASES.get(name, name)


@dataclass(frozen=True, init=False)
class TensorSpec:
    """What is known of a tensor before it is read. `None` is an unknown size, or rank.

    >>> fr.Dataset.range(9).batch(4).element_spec
    TensorSpec(shape=(None,), dtype='int64', layout='dense')
    """

    shape: tuple[int | None, ...] | None
    dtype: str
    layout: Layout

    def __init__(
        self,
        shape: Sequence[int | None] | None,
        dtype: DTypeLike = float32,
        layout: Layout = "dense",
    ) -> None:
        dims = None if shape is None else tuple(shape)
        vars(self).update(shape=dims, dtype=name_of(dtype), layout=layout)
