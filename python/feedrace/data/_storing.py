"""The stages of `Dataset` that keep elements, in memory or in a folder."""

import os
from typing import Self

from .. import _native, _workers
from .._paths import Path
from ._core import Recorded


class Storing(Recorded):
    def cache(self, filename: Path = "") -> Self:
        """Keeps a copy of the elements in memory, or in a folder where later processes find them.

        Shuffle after this and not before. Delete the folder when you change a function.

        >>> calls = []
        >>> cached = fr.Dataset.range(3).map(lambda n: calls.append(n) or n).cache()
        >>> len(list(cached.repeat(2))), len(calls)
        (6, 3)
        """
        return self._then(_native.cache, os.fsdecode(filename) or None)

    def save(self, path: Path) -> int:
        """Writes one pass to a folder for `load`, and counts its elements.

        >>> fr.Dataset.range(5).batch(2).save("batches")
        3
        >>> len(fr.Dataset.load("batches"))
        3
        """
        _workers.start()
        return _native.save(self._plan, os.fsdecode(path))

    @classmethod
    def load(cls, path: Path) -> Self:
        """The elements that `save` wrote."""
        return cls._build(_native.load, os.fsdecode(path))
