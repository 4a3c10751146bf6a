"""Random access to records."""

import operator
from typing import Any

from .. import _native
from .._paths import Files, entries
from ._core import datasets_of
from .dataset import Dataset


class RecordIndex:
    """The place of every record in some uncompressed TFRecord files, as a sequence of `bytes`.

    Indexing takes as long as reading, unless an index has been saved beside each file, or
    `indexes` names one for each, in DALI's format.

    >>> with fr.io.TFRecordWriter("letters") as writer:
    ...     for letter in b"a", b"b", b"c":
    ...         writer.write(letter)
    >>> index = fr.data.RecordIndex("letters")
    >>> len(index), index[-1], sorted(index.global_shuffle(7))
    (3, b'c', [b'a', b'b', b'c'])
    """

    def __init__(self, files: Files, indexes: Files | None = None) -> None:
        self._indexes = None if indexes is None else entries(indexes)
        self._native = _native.RecordIndex(entries(files), self._indexes)

    def __len__(self) -> int:
        return len(self._native)

    def __getitem__(self, number: int) -> bytes:
        return self._native.get(range(len(self))[operator.index(number)])

    def global_shuffle(self, seed: int | None = None) -> Dataset:
        """All records in a uniformly random order, which is new in each epoch."""
        return Dataset._build(_native.global_shuffle, self, seed or 0)

    def select(self, numbers: Dataset) -> Dataset:
        """The records with these numbers, read on all threads."""
        return Dataset._build(_native.select, *datasets_of([numbers]), self)

    def save(self, indexes: Files | None = None) -> None:
        """Writes the index of each `FILE` to `FILE.idx`, or to its own of `indexes`."""
        self._native.save(None if indexes is None else entries(indexes))

    def _argument(self) -> _native.RecordIndex:
        return self._native

    def __reduce__(self) -> tuple[Any, ...]:
        return RecordIndex, (self._native.paths(), self._indexes)
