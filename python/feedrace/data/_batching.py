"""The stages of `Dataset` that parse, join and change tensors, all without the GIL.

They take a copy of what a Python function has returned.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from .. import _native
from .._tracing import trace
from ..dtypes import name_of
from ..image import Recipe
from ..io.specs import Features, Spec
from ._core import Recorded

_DTYPE_NAME = re.compile(r"u?int(8|16|32|64)|b?float(16|32|64)|bool|bytes")

Key = str | int | tuple[str | int, ...]
"""A feature's name or a tuple's index; several for a nested one, and none for a lone tensor."""


def path_of(key: Key) -> list[str | int]:
    return list(key) if isinstance(key, tuple) else [key]


def _column(name: str, what: Any) -> tuple[str, str | None, Any]:
    """A column of CSV as its name, its dtype and its default."""
    is_dtype_name = isinstance(what, str) and _DTYPE_NAME.fullmatch(name_of(what))
    if what is None or np.isscalar(what) and not is_dtype_name:
        return name, None, what
    return name, name_of(what), None


class Batching(Recorded):
    def parse(self, features: Features | Spec) -> Self:
        """Parses each record, or each batch of them, into a dict of tensors, on all threads.

        It is much faster than `parse_example` in a `map`, and fastest next to `batch`.

        >>> records = fr.Dataset.range(3).map(lambda n: fr.io.serialize_example({"n": n}))
        >>> list(records.parse({"n": fr.io.FixedLenFeature([], fr.int64)}).batch(3))
        [{'n': array([0, 1, 2])}]
        """
        return self._then(_native.parse, Spec.of(features))

    def decode_csv(
        self,
        columns: Mapping[str, Any],
        field_delim: str = ",",
        use_quote_delim: bool = True,
        na_value: str = "",
    ) -> Self:
        """Decodes each line, or each batch of them, into a dict of tensors, on all threads.

        Each column, from left to right, has a dtype, a default for empty cells, or `None` to be
        passed over. A `str` that names a dtype is one.

        >>> lines = fr.Dataset.from_tensor_slices(["Ada,f,36", "Anon,m,"])
        >>> list(lines.decode_csv({"name": fr.string, "sex": None, "age": -1}).batch(2))
        [{'age': array([36, -1]), 'name': ByteStrings([b'Ada', b'Anon'])}]
        """
        described = [_column(name, what) for name, what in columns.items()]
        return self._then(_native.decode_csv, described, field_delim, use_quote_delim, na_value)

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

    def unbatch(self) -> Self:
        """Gives the rows of each element, one by one.

        >>> len(list(fr.Dataset.range(5).batch(2).unbatch()))
        5
        """
        return self._then(_native.unbatch)

    def rebatch(self, batch_size: int | Sequence[int], drop_remainder: bool = False) -> Self:
        """Cuts and joins batches into others, of one size or of several in rotation.

        >>> list(fr.Dataset.range(4).batch(2).rebatch(3))
        [array([0, 1, 2]), array([3])]
        """
        return self._then(_native.rebatch, np.ravel(batch_size).tolist(), drop_remainder)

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

    def decode_images(self, key: Key = (), recipe: Recipe | None = None, seed: int = 0) -> Self:
        """Replaces a tensor of JPEGs and PNGs by what a recipe makes of them, on all threads.

        Draws are new in each epoch, and the same with any threads and after a resume. Before
        `batch`, a bad image costs only its own element.

        >>> png = fr.image.encode_png(np.zeros((30, 40, 3), np.uint8))
        >>> recipe = fr.image.Recipe(crop=fr.image.RandomResizedCrop(), size=(8, 8), flip=0.5)
        >>> photos = fr.Dataset.from_tensor_slices({"image": [png, png]})
        >>> photos.decode_images("image", recipe).batch(2).get_single_element()["image"].shape
        (2, 8, 8, 3)
        """
        return self._then(_native.decode_images, path_of(key), recipe or Recipe(), seed)

    def ensure_spec(self, spec: Any) -> Self:
        """Declares the elements by a nest of `TensorSpec`. One that does not fit is an error.

        >>> pairs = fr.Dataset.range(4).map(lambda n: np.full(2, n))
        >>> pairs.ensure_spec(fr.TensorSpec([2], fr.int64)).batch(2).element_spec.shape
        (None, 2)
        """
        return self._then(_native.ensure_spec, spec)
