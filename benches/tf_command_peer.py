"""The TensorFlow scripts that the `feedrace` command replaces, as people write them.

Like the command, they need no spec. They do less than it does: they infer no types over the whole
input, tag no lists and guard no cells. The seconds that are printed leave out loading TensorFlow.
"""

import csv
import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import tensorflow as tf

Row = dict[str, Any]
BATCH = 4096


def read_tfrecord(path: str) -> Iterator[Row]:
    for batch in tf.data.TFRecordDataset(path).batch(256).as_numpy_iterator():
        for record in batch:
            features = tf.train.Example.FromString(record).features.feature
            yield {key: values_of(feature) for key, feature in features.items()}


def values_of(feature: tf.train.Feature) -> list[Any]:
    kind = feature.WhichOneof("kind")
    values = getattr(feature, kind).value
    return [value.decode() for value in values] if kind == "bytes_list" else list(values)


def read_jsonl(path: str) -> Iterator[Row]:
    with open(path) as lines:
        yield from map(json.loads, lines)


def read_csv(path: str) -> Iterator[Row]:
    csv.field_size_limit(sys.maxsize)
    with open(path, newline="") as table:
        for row in csv.DictReader(table):
            yield {key: read_cell(cell) for key, cell in row.items() if cell}


def read_cell(cell: str) -> Any:
    if cell[0] == "[":
        return json.loads(cell)
    return float(cell) if "." in cell or "e" in cell else int(cell)


def read_parquet(path: str) -> Iterator[Row]:
    for batch in pq.ParquetFile(path).iter_batches(BATCH):
        yield from batch.to_pylist()


def write_tfrecord(rows: Iterable[Row], path: str) -> None:
    kinds = {int: "int64_list", float: "float_list", str: "bytes_list"}
    with tf.io.TFRecordWriter(path) as writer:
        for row in rows:
            example = tf.train.Example()
            features = example.features.feature
            for key, cell in row.items():
                values = cell if isinstance(cell, list) else [cell]
                if values and (kind := kinds.get(type(values[0]))):
                    encoded = map(str.encode, values) if kind == "bytes_list" else values
                    getattr(features[key], kind).value.extend(encoded)
            writer.write(example.SerializeToString())


def write_jsonl(rows: Iterable[Row], path: str) -> None:
    with open(path, "w") as lines:
        lines.writelines(json.dumps(row) + "\n" for row in rows)


def batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    rest = iter(rows)
    while batch := [row for _, row in zip(range(BATCH), rest, strict=False)]:
        yield batch


def write_csv(rows: Iterable[Row], path: str) -> None:
    with open(path, "w", newline="") as table:
        writer, keys = csv.writer(table), list[str]()
        for batch in batches(rows):
            if not keys:
                writer.writerow(keys := sorted(set().union(*batch)))
            for row in batch:
                cells = (row.get(key, [""]) for key in keys)
                writer.writerow(cell[0] if len(cell) == 1 else json.dumps(cell) for cell in cells)


def write_parquet(rows: Iterable[Row], path: str) -> None:
    writer = None
    for batch in batches(rows):
        table = pa.Table.from_struct_array(pa.array(batch, writer and pa.struct(writer.schema)))
        writer = writer or pq.ParquetWriter(path, table.schema)
        writer.write_table(table)
    if writer:
        writer.close()


def write_stats(rows: Iterable[Row], path: str) -> None:
    stats: dict[str, list[Any]] = {}
    for row in rows:
        for key, values in row.items():
            if values:
                low, high = min(values), max(values)
                seen = stats.get(key) or stats.setdefault(key, [0, 0, low, high])
                seen[:] = seen[0] + 1, seen[1] + len(values), min(seen[2], low), max(seen[3], high)
    write_jsonl([stats], path)


READERS = {"tfrecord": read_tfrecord, "jsonl": read_jsonl, "csv": read_csv, "parquet": read_parquet}
WRITERS: dict[str, Callable[[Iterable[Row], str], None]] = {
    "tfrecord": write_tfrecord,
    "jsonl": write_jsonl,
    "csv": write_csv,
    "parquet": write_parquet,
    "stats": write_stats,
}


def seconds_to_convert(source: str, target: str) -> float:
    """The suffixes tell the formats."""
    start = time.perf_counter()
    WRITERS[target.rsplit(".")[-1]](READERS[source.rsplit(".")[-1]](source), target)
    return time.perf_counter() - start
