"""The features to read from a record, with the arguments that they have in `tf.io`."""

import json
import math
import os
from base64 import b64encode
from collections import deque
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, Self, TypeAlias

import numpy as np

from .. import _native
from .._paths import Path
from ..dtypes import DTypeLike, name_of

_SPECS_KEPT = 16


def _dims(shape: int | Sequence[int]) -> list[int]:
    return [int(size) for size in shape] if hasattr(shape, "__iter__") else [int(shape)]


def _default_json(value: Any) -> Any:
    if isinstance(value, np.ndarray | list | tuple):
        array = np.asarray(value, object)
        items = [_default_json(item) for item in array.ravel().tolist()]
        return items[0] if array.ndim == 0 else items
    if isinstance(value, np.generic):
        return _default_json(value.item())
    if isinstance(value, bytes):
        return {"base64": b64encode(value).decode()}
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value


class Feature:
    """One feature of a spec, held as its part of spec JSON."""

    def __init__(self, kind: str, dtype: DTypeLike, **fields: object) -> None:
        self._json = json.dumps({"kind": kind, "dtype": name_of(dtype), **fields})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Feature) and self._json == other._json

    def __hash__(self) -> int:
        return hash(self._json)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._json})"


Features: TypeAlias = Mapping[str, Feature]


class FixedLenFeature(Feature):
    """A dense tensor of a fixed shape. Without a default, every record must have it.

    >>> fr.io.parse_single_example(b"", {"x": fr.io.FixedLenFeature([2], fr.int64, [1, 2])})
    {'x': array([1, 2])}
    """

    def __init__(
        self, shape: int | Sequence[int], dtype: DTypeLike, default_value: Any = None
    ) -> None:
        super().__init__("fixed", dtype, shape=_dims(shape), default=_default_json(default_value))


class FixedLenSequenceFeature(Feature):
    """Any number of rows of a fixed shape, which a batch pads with `default_value`.

    >>> records = [fr.io.serialize_example({"x": x}) for x in ([1], [2, 3])]
    >>> rows = {"x": fr.io.FixedLenSequenceFeature([], fr.int64, allow_missing=True)}
    >>> fr.io.parse_example(records, rows)["x"].tolist()
    [[1, 0], [2, 3]]
    """

    def __init__(
        self,
        shape: int | Sequence[int],
        dtype: DTypeLike,
        allow_missing: bool = False,
        default_value: Any = None,
    ) -> None:
        pad = _default_json(default_value)
        super().__init__(
            "fixed_sequence", dtype, shape=_dims(shape), allow_missing=allow_missing, default=pad
        )


class VarLenFeature(Feature):
    """A list of any length, as a `SparseTensor`.

    >>> record = fr.io.serialize_example({"x": [4, 5]})
    >>> fr.io.parse_single_example(record, {"x": fr.io.VarLenFeature(fr.int64)})["x"].values
    array([4, 5])
    """

    def __init__(self, dtype: DTypeLike) -> None:
        super().__init__("varlen", dtype)


class SparseFeature(Feature):
    """A `SparseTensor` whose indices and values are stored under keys of their own.

    >>> record = fr.io.serialize_example({"at": [2], "value": [7]})
    >>> sparse = {"x": fr.io.SparseFeature("at", "value", fr.int64, 3)}
    >>> fr.io.parse_single_example(record, sparse)["x"].to_dense()
    array([0, 0, 7])
    """

    def __init__(
        self,
        index_key: str | Sequence[str],
        value_key: str,
        dtype: DTypeLike,
        size: int | Sequence[int],
        already_sorted: bool = False,
    ) -> None:
        super().__init__(
            "sparse",
            dtype,
            index_keys=[index_key] if isinstance(index_key, str) else list(index_key),
            value_key=value_key,
            size=_dims(size),
            already_sorted=already_sorted,
        )


class _Partition:
    def __init__(self, how: str) -> None:
        self._how = how

    def __call__(self, key: str | int) -> dict[str, str | int]:
        return {self._how: key}


class RaggedFeature(Feature):
    """A list of any length, which `partitions` divide, outermost first. A batch of it is ragged.

    >>> record = fr.io.serialize_example({"x": [1, 2, 3], "lengths": [1, 2]})
    >>> rows = fr.io.RaggedFeature(fr.int64, partitions=[fr.io.RaggedFeature.RowLengths("lengths")])
    >>> fr.io.parse_single_example(record, {"x": rows})["x"].to_list()
    [[1], [2, 3]]
    """

    RowSplits = _Partition("row_splits")
    RowLengths = _Partition("row_lengths")
    RowStarts = _Partition("row_starts")
    RowLimits = _Partition("row_limits")
    ValueRowIds = _Partition("value_rowids")
    UniformRowLength = _Partition("uniform_row_length")

    def __init__(
        self,
        dtype: DTypeLike,
        value_key: str | None = None,
        partitions: Sequence[dict[str, str | int]] = (),
        row_splits_dtype: DTypeLike = None,
        validate: bool = True,
    ) -> None:
        """Row splits are always `int64`, and always checked."""
        super().__init__("ragged", dtype, value_key=value_key, partitions=list(partitions))


def _group_json(features: Features | None) -> str:
    for name, feature in (features or {}).items():
        if not isinstance(feature, Feature):
            raise TypeError(f"feature {name!r}: expected one of feedrace.io's, found {feature!r}")
    items = (f"{json.dumps(name)}: {feature._json}" for name, feature in (features or {}).items())
    return f"{{{', '.join(items)}}}"


class Spec:
    """A checked set of features. Wherever one goes, a dict of an Example's features will do.

    >>> spec = fr.io.Spec.sequence({}, {"x": fr.io.FixedLenSequenceFeature([], fr.int64)})
    >>> spec.parse(fr.io.serialize_sequence_example({}, {"x": [4, 5]}))["sequence"]
    {'x': array([4, 5])}
    """

    def __init__(self, text: str) -> None:
        """Reads spec JSON."""
        self._native = _native.Spec(text)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Reads a file of spec JSON."""
        with open(os.fspath(path), encoding="utf-8") as file:
            return cls(file.read())

    @staticmethod
    def of(features: "Features | Spec") -> "Spec":
        """The spec of Examples with these features."""
        if isinstance(features, Spec):
            return features
        # A `map` asks for each record, and comparing dicts of the same objects is quickest.
        for known, spec in tuple(_recent):
            if known == features:
                return spec
        spec = _compiled(f'{{"features": {_group_json(features)}}}')
        _recent.appendleft((dict(features), spec))
        return spec

    @staticmethod
    def sequence(context_features: Features | None, sequence_features: Features | None) -> "Spec":
        """The spec of SequenceExamples, which parse to `context`, `sequence` and `lengths`."""
        context, sequence = _group_json(context_features), _group_json(sequence_features)
        return _compiled(f'{{"context": {context}, "sequence": {sequence}}}')

    def to_json(self) -> str:
        """Spec JSON, which the `feedrace` command reads too."""
        return self._native.to_json()

    def parse(self, serialized: Any) -> dict[str, Any]:
        """Parses a record, or a sequence of them as a batch."""
        return self._native.parse(serialized)

    def _argument(self) -> _native.Spec:
        return self._native

    def __reduce__(self) -> tuple[Any, ...]:
        return Spec, (self.to_json(),)


_compiled = lru_cache(_SPECS_KEPT)(Spec)
_recent: deque[tuple[Features, Spec]] = deque(maxlen=_SPECS_KEPT)
