"""Folders that TensorFlow Datasets wrote, read with no spec and no TensorFlow.

>>> episodes = fr.tfds.load(fr.tfds.write_sample("reach"), split="train[:90%]")
>>> len(episodes), next(iter(episodes))["steps"]["action"].shape
(9, (3, 2))
"""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from . import _native
from ._paths import Path
from .data import Dataset
from .dtypes import TensorSpec
from .errors import InvalidArgumentError

__all__ = ["Folder", "load", "write_sample"]


def _listed(paths: str | Iterable[str]) -> list[str]:
    if isinstance(paths, Mapping):
        raise InvalidArgumentError('features are named by a list of paths such as "steps/action"')
    return [paths] if isinstance(paths, str) else list(paths)


def _expanded(path: Path) -> str:
    return os.path.expanduser(os.fsdecode(path))


class Folder:
    """A TFDS folder, and how to read it. Nothing is downloaded.

    `name` is a path or a URL, or `name/config:version` under `data_dir`, which is by default that
    of TFDS. `features`, `without` and `raw` are paths such as `steps/observation`: the only ones
    to read, those to leave out, and those to give as they are stored. Without `decode_images`,
    images stay `bytes` until `Dataset.decode_tfds_images`. The other arguments set the order, which
    is by default that of `tfds.load`.

    >>> reach = fr.tfds.Folder(fr.tfds.write_sample("reach"), features=["task", "steps/action"])
    >>> reach.splits, list(reach.features), reach.class_names("task")
    ({'train': 10}, ['steps/action', 'task'], ['push', 'lift'])
    """

    def __init__(
        self,
        name: Path,
        data_dir: Path | None = None,
        *,
        features: str | Iterable[str] | None = None,
        without: str | Iterable[str] = (),
        raw: str | Iterable[str] = (),
        decode_images: bool = True,
        shuffle_files: bool = False,
        seed: int | None = None,
        cycle_length: int | None = None,
        block_length: int = 16,
    ) -> None:
        paths = None if features is None else _listed(features), _listed(without), _listed(raw)
        order = (seed or 0) if shuffle_files else None, cycle_length, block_length
        self._options = paths, decode_images, order
        self._open(_expanded(name), None if data_dir is None else _expanded(data_dir))

    def _open(self, name: str, data_dir: str | None) -> None:
        self._native = _native.Tfds(name, data_dir, *self._options)
        self.path, self.name, self.config, self.version, self.description = self._native.facts()
        # In another working folder, a relative path would be taken for a name.
        self._anchored_path = self.path if "://" in self.path else os.path.abspath(self.path)

    @property
    def splits(self) -> dict[str, int]:
        """The number of examples in each split."""
        return dict(self._native.splits())

    @property
    def features(self) -> dict[str, TensorSpec | None]:
        """What each feature is decoded to, by its path. A raw or unsupported one has `None`."""
        return dict(self._native.features())

    def num_examples(self, split: str) -> int:
        """The length of a split such as `train[:90%]`, from the metadata."""
        return self._native.num_examples(split)

    def class_names(self, feature: str) -> list[str]:
        """The names of a label's classes, in order."""
        return self._native.class_names(feature)

    def split(self, split: str) -> Dataset:
        """The examples of `train`, `train[:90%]`, `train[:500]`, `train+test`, `all` and so on.

        A nested dataset, such as the steps of an episode, is a dict of arrays with a row for each.
        """
        return self.records(split).parse_tfds(self)

    def records(self, split: str) -> Dataset:
        """The records of a split as `bytes`, to shuffle before `Dataset.parse_tfds`."""
        return Dataset._build(_native.tfds_records, self, split)

    def _argument(self) -> _native.Tfds:
        return self._native

    def __getstate__(self) -> tuple[Any, ...]:
        return self._anchored_path, self._options

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        path, self._options = state
        self._open(path, None)

    def __repr__(self) -> str:
        # The path may be a URL with a password.
        return f"<TFDS folder of {self.name}:{self.version} with the splits {self.splits}>"


def load(name: Path, *, split: str, data_dir: Path | None = None, **options: Any) -> Dataset:
    """One split of a `Folder`, which is given the other arguments."""
    return Folder(name, data_dir, **options).split(split)


def write_sample(folder: Path) -> str:
    """Writes ten tiny robot episodes to a new folder, to try things on, and gives its path."""
    os.makedirs(folder)
    _native.write_tfds_sample(os.fsdecode(folder))
    return os.fsdecode(folder)
