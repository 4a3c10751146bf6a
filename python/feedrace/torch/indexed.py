"""A map-style dataset."""

from collections.abc import Callable
from typing import Any

import torch.utils.data

from .._paths import Files
from ..data import Dataset, RecordIndex
from ..errors import Error
from ..io.specs import Features, Spec
from .convert import to_torch


class IndexedDataset(torch.utils.data.Dataset[Any]):
    """The records of uncompressed files by number, for samplers. Streaming is much faster.

    An item is the record's `bytes`, or its `features` as tensors, or what `transform` makes of it.

    >>> from feedrace.torch import IndexedDataset
    >>> with fr.io.TFRecordWriter("numbers") as writer:
    ...     for n in range(5):
    ...         writer.write({"n": n})
    >>> IndexedDataset("numbers", {"n": fr.io.FixedLenFeature([], fr.int64)})[3]
    {'n': tensor(3)}
    """

    def __init__(
        self,
        files: Files | RecordIndex,
        features: Features | Spec | None = None,
        transform: Callable[[Any], Any] | None = None,
    ) -> None:
        self.index = files if isinstance(files, RecordIndex) else RecordIndex(files)
        self._spec = None if features is None else Spec.of(features)
        self._transform = transform

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, number: int) -> Any:
        item = self.index[number]
        if self._spec is not None:
            try:
                item = to_torch(self._spec.parse(item))
            except Error:
                # A pipeline fails alike, and also knows the file and the offset.
                one = Dataset.from_tensors(int(number) % len(self))
                self.index.select(one).parse(self._spec).get_single_element()
                raise
        return item if self._transform is None else self._transform(item)
