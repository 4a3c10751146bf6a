"""From what a user gives as files to a list of entries."""

import os
from collections.abc import Iterable
from typing import TypeAlias

Path: TypeAlias = str | bytes | os.PathLike[str]
Files: TypeAlias = Path | Iterable[Path]
"""Paths, folders, globs and shard patterns such as `train@8.gz`: one, or several in order."""


def entries(files: Files) -> list[str]:
    if isinstance(files, str | bytes | os.PathLike):
        return [os.fsdecode(files)]
    return [os.fsdecode(entry) for entry in files]
