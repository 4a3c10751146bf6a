"""The stages of `Dataset` that parse, join and change tensors, all without the GIL.

They take a copy of what a Python function has returned.
"""

from collections.abc import Callable, Mapping
from typing import Any, Self

from .. import _native
from .._tracing import trace
from ..io.specs import Features, Spec
from ._core import Recorded

Key = str | int | tuple[str | int, ...]
"""A feature's name or a tuple's index; several for a nested one, and none for a lone tensor."""


def path_of(key: Key) -> list[str | int]:
    return list(key) if isinstance(key, tuple) else [key]


class Batching(Recorded):
    def parse(self, features: Features | Spec) -> Self:
        """Parses each record, or each batch of them, into a dict of tensors, on all threads.

        It is much faster than `parse_example` in a `map`, and fastest next to `batch`.

        >>> records = fr.Dataset.range(3).map(lambda n: fr.io.serialize_example({"n": n}))
        >>> list(records.parse({"n": fr.io.FixedLenFeature([], fr.int64)}).batch(3))
        [{'n': array([0, 1, 2])}]
        """
        return self._then(_native.parse, Spec.of(features))

    def batch(
        self,
        batch_size: int,
        drop_remainder: bool = False,
        num_parallel_calls: int | None = None,
        deterministic: bool | None = None,
    ) -> Self:
        """Stacks consecutive elements. It is always parallel and in order.

        >>> list(fr.Dataset.range(3).batch(2))
        [array([0, 1]), array([2])]
        """
        return self._then(_native.batch, batch_size, drop_remainder)

    def ragged_batch(self, batch_size: int, drop_remainder: bool = False) -> Self:
        """Stacks elements that differ in shape into ragged tensors.

        >>> fr.Dataset.range(3).map(np.arange).ragged_batch(3).get_single_element().to_list()
        [[], [0], [0, 1]]
        """
        return self._then(_native.ragged_batch, batch_size, drop_remainder)

    def map_features(self, functions: Mapping[Key, Callable[[Any], Any]]) -> Self:
        """Replaces tensors by what feedrace's own ops make of them, on all threads.

        Each function is called once, now, with a placeholder that only those ops accept.

        >>> lines = fr.Dataset.from_tensors({"text": ["3 1", "4"]})
        >>> numbers = lambda text: fr.strings.to_number(fr.strings.split(text), fr.int64)
        >>> lines.map_features({"text": numbers}).get_single_element()["text"].to_list()
        [[3, 1], [4]]
        """
        dataset = self
        for key, function in functions.items():
            dataset = dataset._then(_native.map_tensor, path_of(key), trace(function))
        return dataset

    def ensure_spec(self, spec: Any) -> Self:
        """Declares the elements by a nest of `TensorSpec`. One that does not fit is an error.

        >>> pairs = fr.Dataset.range(4).map(lambda n: np.full(2, n))
        >>> pairs.ensure_spec(fr.TensorSpec([2], fr.int64)).batch(2).element_spec.shape
        (None, 2)
        """
        return self._then(_native.ensure_spec, spec)
