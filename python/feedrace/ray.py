"""TFRecord files as a source and a sink of Ray Data, in Arrow blocks. It needs `ray[data]`.

Every node must see the files under the same paths.
"""

import math
import os
import uuid
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice, pairwise
from typing import Any, NamedTuple

import pyarrow as pa
import ray.data
from ray.data.block import Block, BlockAccessor, BlockMetadata

from . import _tables
from ._paths import Files, Path
from .arrow import to_table
from .data import Dataset, TFRecordDataset
from .io import TFRecordWriter
from .io.specs import Features, Spec

__all__ = ["TFRecordDatasink", "TFRecordDatasource", "read_tfrecords", "write_tfrecords"]

_PIECE_BYTES = 128 << 20
_BLOCK_BYTES = 16 << 20
_BATCH_BYTES = 4 << 20
_MOST_BATCH_ROWS = 1 << 14


class _Piece(NamedTuple):
    path: str
    part: int
    parts: int
    size: int


def _is_url(path: str) -> bool:
    return "://" in path


def _pieces_of(path: str) -> list[_Piece]:
    if _is_url(path):
        return [_Piece(path, 0, 1, 0)]
    size = os.path.getsize(path)
    parts = max(1, math.ceil(size / _PIECE_BYTES))
    return [_Piece(os.path.abspath(path), part, parts, size // parts) for part in range(parts)]


def _read(pieces: list[_Piece], spec: Spec | None) -> Iterator[pa.Table]:
    for path, part, parts, _ in pieces:
        # Ray gives a task one core.
        records = TFRecordDataset(path).for_rank(part, parts).with_pool(1)
        sample = list(islice(records, 16))
        if not sample:
            continue
        rows = min(1 + _BATCH_BYTES // max(1, *map(len, sample)), _MOST_BATCH_ROWS)
        if spec is None:
            yield from _tables.to_tables(records, rows)
        else:
            yield from map(to_table, records.parse(spec).batch(rows))


class TFRecordDatasource(ray.data.Datasource):
    """The datasource of `read_tfrecords`."""

    def __init__(self, files: Files, features: Features | Spec | None = None) -> None:
        super().__init__()
        self._spec = None if features is None else Spec.of(features)
        self._pieces = [piece for path in Dataset.list_files(files) for piece in _pieces_of(path)]

    def estimate_inmemory_data_size(self) -> int | None:
        return sum(piece.size for piece in self._pieces) or None

    def get_read_tasks(
        self, parallelism: int, per_task_row_limit: int | None = None, data_context: Any = None
    ) -> list[ray.data.ReadTask]:
        def task(pieces: list[_Piece]) -> ray.data.ReadTask:
            size, paths = sum(piece.size for piece in pieces), {piece.path for piece in pieces}
            facts = BlockMetadata(None, size or None, None, input_files=tuple(sorted(paths)))
            read = partial(_read, pieces, self._spec)
            return ray.data.ReadTask(read, facts, per_task_row_limit=per_task_row_limit)

        count, tasks = len(self._pieces), min(len(self._pieces), max(1, parallelism))
        borders = [count * number // tasks for number in range(tasks + 1)]
        return [task(self._pieces[start:stop]) for start, stop in pairwise(borders)]


class TFRecordDatasink(ray.data.Datasink[None]):
    """The datasink of `write_tfrecords`."""

    def __init__(self, folder: Path, suffix: str = ".tfrecord") -> None:
        folder = os.fsdecode(folder)
        self._folder = folder if _is_url(folder) else os.path.abspath(folder)
        self._run, self._suffix = uuid.uuid4().hex[:8], suffix

    def write(self, blocks: Iterable[Block], ctx: Any) -> None:
        if not _is_url(self._folder):
            os.makedirs(self._folder, exist_ok=True)
        name = f"part-{self._run}-{ctx.task_idx:06}{self._suffix}"
        # A task that Ray runs again replaces its own file.
        with TFRecordWriter(f"{self._folder.rstrip('/')}/{name}", overwrite=True) as writer:
            for block in blocks:
                _tables.write_table(writer, BlockAccessor.for_block(block).to_arrow())


def _block_count(size: int | None) -> int | None:
    """Ray cuts small inputs into blocks of 1 MiB, which are slower to pass on than to read."""
    blocks = math.ceil((size or 0) / _BLOCK_BYTES)
    if not 0 < blocks < ray.data.DataContext.get_current().read_op_min_num_blocks:
        return None
    if not ray.is_initialized():
        ray.init()  # as reading is about to
    return max(blocks, 2 * int(ray.cluster_resources().get("CPU", 1)))


def read_tfrecords(
    files: Files, features: Features | Spec | None = None, **options: Any
) -> ray.data.Dataset:
    """A row for each record. The `options` are those of `ray.data.read_datasource`.

    With `features`, the columns are those of `feedrace.arrow.to_table`. Without, every key of the
    Examples is a column: of plain values if no record in a file has more than one, else of lists.
    """
    source = TFRecordDatasource(files, features)
    if not options.keys() & {"override_num_blocks", "parallelism"}:
        options["override_num_blocks"] = _block_count(source.estimate_inmemory_data_size())
    return ray.data.read_datasource(source, **options)


def write_tfrecords(
    dataset: ray.data.Dataset, folder: Path, suffix: str = ".tfrecord", **options: Any
) -> None:
    """Adds files with an Example for each row to a folder. A suffix such as `.gz` compresses them.

    The `options` are those of `ray.data.Dataset.write_datasink`.
    """
    dataset.write_datasink(TFRecordDatasink(folder, suffix), **options)
